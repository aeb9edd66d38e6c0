"""`help()` tells of every parameter, and of nothing that is not there."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

from sktime_bel import registry, regressors
from sktime_bel.datasets import load_sunspots

FORECASTERS = [type(registry.build(name)) for name in registry.registered()]
REGRESSORS = [
    getattr(regressors, f"{name}Regressor")
    for name in ("ANFIS", "Amygdala", "BELFIS", "BELRFS", "DBEL", "ELFIS", "LOLIMOT")
]
each_estimator = pytest.mark.parametrize("cls", FORECASTERS + REGRESSORS)


def entries(cls, title):
    section = re.search(rf"(?s)\n{title}\n-+\n(.*?)\n\n\w+\n---", cls.__doc__)[1]
    found = re.findall(r"(?m)^(\w+) : (.+)\n    \S", section)
    assert len(found) == len(re.findall(r"(?m)^\S", section))  # Each has a type and a text.
    return dict(found)


@each_estimator
def test_the_parameters_are_the_signature_s(cls):
    titles = re.findall(r"(?m)^(\w+)\n---", cls.__doc__)
    assert titles == ["Parameters", "Attributes", "Examples", "References"]
    described = entries(cls, "Parameters")
    parameters = inspect.signature(cls).parameters
    assert list(described) == list(parameters)
    for name, parameter in parameters.items():
        assert described[name].endswith(f"default={parameter.default!r}".replace("'", '"'))


@each_estimator
@pytest.mark.filterwarnings("ignore")
def test_the_attributes_are_there_after_a_fit(cls):
    if cls in REGRESSORS:
        X = np.random.default_rng(0).normal(size=(60, 2))
        fitted = cls().fit(X, X[:, 0])
    elif cls.__name__ == "OBrienMcPherronBaseline":
        hours = {"index": np.arange(0, 5).astype("M8[h]").astype("M8[s]")}
        wind = pd.DataFrame({"bz": -5.0, "speed": 400.0}, **hours)
        fitted = cls().fit(pd.Series(-20.0, name="dst", **hours), wind)
    else:
        quick = {"calibrate": False} if "calibrate" in cls.get_param_names() else {}
        fitted = cls(**quick).fit(load_sunspots()[-50:], fh=1)
    assert [name for name in entries(cls, "Attributes") if not hasattr(fitted, name)] == []
