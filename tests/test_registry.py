import importlib
import subprocess
import sys

import pytest

import sktime_bel
from sktime_bel import DBELForecaster, WindowForecaster, registry
from sktime_bel.cli import main


def test_every_forecaster_is_registered():
    for name in sktime_bel.__all__:
        if name.endswith("Forecaster"):
            assert registry.registered()[name].load() is getattr(sktime_bel, name)


def test_specs():
    assert registry.build("DBELForecaster(window_length=8)") == DBELForecaster(window_length=8)
    assert registry.build("dbel(8)", window_length=2, bounds=(0, 9)) == DBELForecaster(
        8, bounds=(0, 9)
    )
    nested = registry.build("WindowForecaster(DBELRegressor(alpha=0.1))")
    assert isinstance(nested, WindowForecaster)
    assert nested.regressor.alpha == 0.1
    assert registry.build("NaiveForecaster", strategy="direct").strategy == "last"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("DBELForecaster(windw=8)", "unexpected keyword argument 'windw'"),
        ("DBLE", "must be one of ANFIS"),
        ("DBELForecaster(", "Cannot read"),
        ("DBELRegressor()", "not an sktime forecaster"),
        ("DBELForecaster().get_params()", "plain values"),
        ("print('hello')", "plain values"),
    ],
)
def test_bad_specs_are_explained(spec, message):
    with pytest.raises(ValueError, match=message):
        registry.build(spec)


PLUGIN = '''
from sklearn.linear_model import Ridge
from sktime_bel.forecasters import BaseWindowForecaster

class TinyForecaster(BaseWindowForecaster):
    """Ridge from a plugin."""

    _regressor_class = Ridge
'''
PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "tiny"
version = "1"
[project.entry-points."sktime_bel.forecasters"]
TinyForecaster = "tiny:TinyForecaster"
BrokenForecaster = "tiny:Missing"
"""


def test_a_plugin_is_listed_and_benchmarked(tmp_path, monkeypatch, capsys):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "__init__.py").write_text(PLUGIN)
    (tmp_path / "pyproject.toml").write_text(PROJECT)
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path, check=True
    )
    monkeypatch.syspath_prepend(next(tmp_path.glob("dist/*.whl")))
    importlib.invalidate_caches()

    assert main(["models"]) == 0
    listed = capsys.readouterr().out
    assert "Ridge from a plugin." in listed
    assert "Cannot be loaded" in listed
    assert main(["benchmark", "sunspots", "--models", "tiny,TinyForecaster(window_length=9)"]) == 0
    assert "Tiny(window_length=9) has the lowest RMSE" in capsys.readouterr().out
