import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import sktime_bel
from sktime_bel.kernels._compile import compiled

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


def test_a_cache_that_is_damaged_or_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "kernel.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("numba.core.config.CACHE_DIR", "")
    double = import_module("kernel").double
    assert compiled(double)(2) == 4
    for pattern in ("*.nbc", "*.nbi"):
        (cached,) = tmp_path.rglob(pattern)
        cached.write_bytes(b"")
        assert compiled(double)(2) == 4
        assert cached.stat().st_size
    cached.unlink()
    cached.mkdir()
    assert compiled(double)(2) == 4
