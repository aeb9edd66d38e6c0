import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sktime_bel

FIT = "import sktime_bel.regressors as r; print(r.DBELRegressor().fit([[1], [2]], [2, 3]).n_iter_)"


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME places the cache on Linux only")
@pytest.mark.parametrize("home_is_writable", [True, False])
def test_read_only_install(tmp_path, home_is_writable):
    package = tmp_path / "sktime_bel"
    shutil.copytree(
        Path(sktime_bel.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place stops root too, which permissions would not.
    (package / "kernels" / "__pycache__").touch()
    cache = tmp_path / "cache"
    cache.mkdir() if home_is_writable else cache.touch()
    env = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | {
        "XDG_CACHE_HOME": str(cache)
    }
    done = subprocess.run(
        [sys.executable, "-c", FIT], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stdout == "1000\n", done.stderr
    assert any(tmp_path.rglob("*.nbi")) == home_is_writable
