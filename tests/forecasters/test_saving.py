import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sktime.base import load

from sktime_bel import DBELForecaster, forecasters, registry

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def everything(driven):
    y, X = driven(60)
    return [
        registry.build(name, window_length=2, calibrate=name[:3] not in ("MLP", "Boo")).fit(
            y.round(), X, [1, 2]
        )
        for name in registry.registered()
    ]


def test_pickles_name_only_public_paths(everything):
    words = {
        word for _, word, _ in pickletools.genops(pickle.dumps(everything)) if isinstance(word, str)
    }
    ours = {word for word in words if word.startswith("sktime_bel.")}
    assert ours == {
        f"sktime_bel.{p}" for p in ("benchmark", "context", "forecasters", "regressors")
    }


def test_new_process_gives_the_same_forecasts(everything):
    script = (
        "import pickle, sys; fitted = pickle.load(sys.stdin.buffer); "
        "pickle.dump([f.predict() for f in fitted], sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(everything),
        capture_output=True,
        check=True,
    )
    for f, forecast in zip(everything, pickle.loads(done.stdout), strict=True):
        pd.testing.assert_series_equal(forecast, f.predict())


def test_save_takes_a_dotted_name_and_replaces_an_older_file(driven, tmp_path):
    y, _ = driven()
    for rows in (100, 200):
        f = DBELForecaster().fit(y[:rows], fh=1)
        f.save(tmp_path / "m_v1.2")
    assert [path.name for path in tmp_path.iterdir()] == ["m_v1.2.zip"]
    pd.testing.assert_series_equal(load(str(tmp_path / "m_v1.2")).predict(), f.predict())


def test_newer_format_is_refused(driven, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(forecasters._stream, "FORMAT_VERSION", 99)
        saved = pickle.dumps(DBELForecaster().fit(driven()[0]))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        pickle.loads(saved)


@pytest.mark.filterwarnings("ignore:.*has no partial_fit", "ignore:Trying to unpickle")
@pytest.mark.parametrize("version", range(1, forecasters.FORMAT_VERSION))
def test_files_of_every_earlier_format_open_whole(version):
    """Never write these files again: they stand for what users have stored."""
    stored = pickle.loads((STORED / f"format_{version}.pkl").read_bytes())
    for f, before, after in stored["cases"]:
        assert getattr(f, "context_", None) is None
        assert repr(f.clone()) == repr(f)
        np.testing.assert_allclose(f.predict_quantiles(alpha=[0.1, 0.9]), before, rtol=1e-7)
        np.testing.assert_allclose(f.update(stored["y"], stored["X"]).predict(), after, rtol=1e-7)
