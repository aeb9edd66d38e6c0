"""Horizons in sample and on rare calendars, and the future of X."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.reconcile import ReconcilerForecaster

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster
from sktime_bel.datasets import load_sunspots

CALENDARS = {
    "a change of clocks": {"start": "2021-03-24", "freq": "h", "tz": "Europe/Oslo"},
    "business days": {"start": "2021", "freq": "B"},
    "business hours": {"start": "2021", "freq": "bh"},
    "business month ends": {"start": "2001", "freq": "BME"},
    "half months": {"start": "2021", "freq": "SMS"},
    "half month ends": {"start": "2021", "freq": "SME"},
    "mid-month": {"start": "2001-01-15", "freq": pd.DateOffset(months=1)},
}


@pytest.mark.parametrize("has_freq", [True, False])
@pytest.mark.parametrize("calendar", CALENDARS.values(), ids=CALENDARS)
def test_absolute_horizons_are_the_relative_ones(driven, calendar, has_freq):
    index = pd.date_range(periods=105, **calendar)
    y = driven(105)[0].set_axis(index if has_freq else pd.Index(index.tolist()))
    f = DBELForecaster().fit(y[:95], fh=ForecastingHorizon(index[[96, 104]], is_relative=False))
    assert f.predict_interval().index.equals(index[[96, 104]])
    found = f.predict(ForecastingHorizon(index[[10, 94, 96, 104]], is_relative=False))
    assert found.index.equals(index[[10, 94, 96, 104]])
    pd.testing.assert_series_equal(found.dropna(), f.predict([-84, 0, 2, 10]))


@pytest.mark.parametrize("cls", [BELFISForecaster, DBELForecaster])
@pytest.mark.parametrize("n_rows", [20, 60, 140, 160, 300])
def test_a_lead_s_forecast_does_not_depend_on_the_other_leads(cls, n_rows):
    y = load_sunspots()[:n_rows]
    leads = [1, 2, 3, 5, 11, 30, 200]
    together = cls().fit(y, fh=leads).predict()
    alone = [cls().fit(y, fh=[lead]).predict().item() for lead in leads]
    np.testing.assert_allclose(alone, together, rtol=1e-6)


def test_in_sample_forecasts_are_the_regressor_s_fitted_values(driven):
    y, X = driven(700)
    f = WindowForecaster(window_length=1).fit(y, X)
    expected = y[1:] - f.regressors_[1].predict(np.column_stack([y, X])[:-1])
    pd.testing.assert_series_equal(f.predict_residuals(y, X)[1:], expected)
    pd.testing.assert_series_equal(f.predict_residuals()[1:], expected[-499:])
    pd.testing.assert_series_equal(f.predict_residuals(y[-1:]), expected[-1:])
    with pytest.warns(UserWarning, match="keeps the last 500 rows"):
        found = f.predict([-600, -3])
    np.testing.assert_allclose(found, [np.nan, y.iloc[-4] - expected.iloc[-4]])
    with pytest.raises(NotImplementedError, match="in-sample"):
        f.predict_interval([-3])


def test_residuals_keep_the_season_s_phase_and_later_rows_get_their_leads():
    y = pd.Series(np.tile([9.0, 1, 4, 2, 7], 140) + np.random.default_rng(0).normal(0, 0.1, 700))
    f = DBELForecaster(sp=5).fit(y[:697], fh=3)
    for rows in (y[13:60], y[650:]):
        assert f.predict_residuals(rows).iloc[10:].std() < 0.15
    np.testing.assert_allclose(f.predict_residuals(y[690:])[-3:], y[697:] - f.predict())


@pytest.mark.parametrize("pooling", ["local", "global"])
def test_mint_reconciles(driven, pooling):
    parts = {k: driven(80, k)[0].tz_localize(None).to_period() for k in (0, 1, 2)}
    y = pd.concat({str(k): part for k, part in parts.items()}, names=["site", "time"]).to_frame()
    forecaster = DBELForecaster(pooling=pooling)
    assert forecaster.clone().fit(y).predict_residuals(y).groupby("site").count().eq(76).all(None)
    found = ReconcilerForecaster(forecaster, "mint_shrink").fit(y, fh=2).predict()["y"].unstack()
    np.testing.assert_allclose(found.loc["__total"], found.drop("__total").sum())
    assert found.loc["__total"].between(23, 31).all()  # The total ends at 24.5, and its mean is 30.


def test_unused_future_values_are_named_once(driven):
    y, X = driven()
    X = X.set_axis(["promotion", "bz"], axis=1)
    f = DBELForecaster().fit(y[:150], X[:150], 2)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        f.predict(X=X[:150])
        assert not said
        f.predict(X=X)
        f.predict_interval(X=X)
    assert [str(w.message)[:49] for w in said] == [
        "The future values of ['promotion'] in X are not u"
    ]
