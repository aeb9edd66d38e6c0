"""Each of these fails if sktime changes something private that `_sktime` relies on."""

import inspect

import pandas as pd
import pytest
from sktime.forecasting.base import BaseForecaster
from sktime.forecasting.naive import NaiveForecaster

import sktime_bel
from sktime_bel import DBELForecaster
from sktime_bel.forecasters._sktime import SKTIME_ATTRIBUTES, SktimeAdapter

OVERRIDDEN = {
    "_check_fh": ["fh", "pred_int"],
    "_check_X_y": ["X", "y", "y_inner_mtype", "multivariate"],
    "_set_cutoff_from_y": ["y"],
    "_vectorize": ["methodname", "kwargs"],
    "_predict_moving_cutoff": ["y", "cv", "X", "update_params", "reset_forecaster"],
}
# sktime's extension template asks a forecaster to write these.
HOOKS = {"_fit", "_update", "_predict", "_predict_quantiles", "_predict_var", "_predict_proba"}


def test_these_are_the_only_overrides(forecaster_class):
    for cls in forecaster_class.__mro__:
        if cls.__module__.startswith(sktime_bel.__name__):
            private = {name for name in vars(cls) if name[0] == "_" and name[1] != "_"}
            shared = {name for name in private if callable(getattr(BaseForecaster, name, None))}
            assert shared - HOOKS == (set(OVERRIDDEN) if cls is SktimeAdapter else set())


@pytest.mark.parametrize("name", OVERRIDDEN)
def test_sktime_still_calls_each_with_these_arguments(name, driven, monkeypatch):
    assert list(inspect.signature(getattr(BaseForecaster, name)).parameters)[1:] == OVERRIDDEN[name]
    calls, real, (y, _) = [], getattr(SktimeAdapter, name), driven(40)
    monkeypatch.setattr(SktimeAdapter, name, lambda *a, **k: calls.append(name) or real(*a, **k))
    DBELForecaster(calibrate=False).fit(y[:38], fh=[1]).update_predict(y[38:])
    DBELForecaster(calibrate=False).fit(pd.concat({"a": y.to_frame()}))
    assert calls


def test_sktime_keeps_no_attribute_that_we_do_not_save(driven):
    y, _ = driven(20)
    f = NaiveForecaster().fit(pd.concat({"a": y.to_frame(), "b": y.to_frame()}), fh=[1])
    f.predict()
    assert set(vars(f)) - {*f.get_params(), "window_length_"} <= SKTIME_ATTRIBUTES
