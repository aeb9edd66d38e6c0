"""What a user can set of an anchor, and read of it."""

import numpy as np
import pandas as pd
import pytest
from sktime.datasets import load_airline

from sktime_bel import BELFISForecaster
from sktime_bel.context import Season, Trend


def shop(size=100.0, seed=0):
    """Weekends and promotions each multiply the sales by 1.5."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2023-01-02", periods=357)
    X = pd.DataFrame({"promotion": rng.random(357) < 0.2}, days)
    y = size * 1.5 ** (1 * X["promotion"] + (days.dayofweek > 4)) * rng.lognormal(0, 0.03, 357)
    return y.to_frame("sales"), X


def repeating(pattern, n=120):
    truth = pd.Series(100.0 + np.resize(pattern, n))
    return truth, truth + np.random.default_rng(0).normal(size=n)


def test_the_forecast_is_the_mean_of_its_distribution():
    pytest.importorskip("skpro")
    f = BELFISForecaster().fit(load_airline(), fh=24)
    np.testing.assert_allclose(f.predict_proba().mean().squeeze(), f.predict(), rtol=1e-3)


def test_the_forecast_is_the_mean_of_its_quantiles():
    f = BELFISForecaster().fit(load_airline(), fh=24)
    quantiles = f.predict_quantiles(alpha=list((np.arange(200) + 0.5) / 200))
    np.testing.assert_allclose(quantiles.mean(axis=1), f.predict(), rtol=1e-3)


def test_the_table_shows_the_scale_the_season_and_the_effect():
    table = BELFISForecaster(known_ahead=True).fit(*shop(), fh=1).anchor_
    assert list(table.index) == ["scale", "level", "week", "promotion"]
    assert list(table["is"]) == ["logarithm", "level", "season", "from 0 to 1"]
    level = table.loc["level", "size"]
    assert 100 < level < 150
    assert table.loc["week", "size"] == pytest.approx(50, rel=0.1)
    assert table.loc["promotion", "size"] == pytest.approx(level / 2, rel=0.05)


@pytest.mark.parametrize("pooling", ["local", "global"])
def test_a_panel_s_table_has_each_series_in_its_own_unit(pooling):
    small_y, small_X = shop(100.0, seed=1)
    large_y, large_X = shop(5000.0, seed=2)
    y = pd.concat({"small": small_y, "large": large_y}, names=["shop", "day"])
    X = pd.concat({"small": small_X, "large": large_X}, names=["shop", "day"])
    table = BELFISForecaster(known_ahead=True, pooling=pooling).fit(y, X, fh=1).anchor_
    sizes = table["size"].unstack()
    np.testing.assert_allclose(sizes.loc[["small", "large"], "week"], [50, 2500], rtol=0.1)
    np.testing.assert_allclose(sizes["promotion"], sizes["level"] / 2, rtol=0.05)


def test_a_pool_s_table_keeps_the_name_of_its_level():
    y = pd.concat({"a": shop()[0], "b": shop(seed=1)[0]}, names=["shop", "day"])
    assert BELFISForecaster(pooling="global").fit(y, fh=1).anchor_.index.names == ["shop", "part"]


@pytest.mark.parametrize("on_sundays", [1.0, 0.0])
def test_the_parts_add_up_to_the_forecast(on_sundays):
    y, X = shop()
    y[y.index.dayofweek == 6] *= on_sundays
    X[-7:] = True
    f = BELFISForecaster(known_ahead=True).fit(y[:-7], X[:-7], fh=7)
    parts = f.explain(X=X)
    forecast = f.predict(X=X)["sales"]
    np.testing.assert_allclose(parts.sum(axis=1), forecast, atol=1e-9)
    np.testing.assert_allclose(parts["promotion"], forecast / 3, atol=3)


@pytest.mark.parametrize("settings", [{"sp": 5}, {"context": [Season(5), Trend()]}])
def test_a_period_that_is_given_is_used(settings):
    truth, y = repeating([0, 20, -10, 5, -15])
    forecast = BELFISForecaster(**settings).fit(y[:-10], fh=10).predict()
    np.testing.assert_allclose(forecast, truth[-10:], atol=1.5)


def test_two_periods_that_are_given_are_both_used():
    truth, y = repeating(np.resize([0, 20, -10, 5, -15], 15) + np.resize([9, 0, -9], 15))
    forecast = BELFISForecaster(sp=[3, 5]).fit(y[:-15], fh=15).predict()
    np.testing.assert_allclose(forecast, truth[-15:], atol=1.5)


def test_a_usual_period_is_found_without_dates():
    y = load_airline().reset_index(drop=True)
    assert "12 steps" in BELFISForecaster().fit(y, fh=1).anchor_.index


@pytest.mark.parametrize("settings", [{"sp": None}, {"context": [Trend()]}])
def test_no_season_is_taken_if_none_is_wanted(settings):
    table = BELFISForecaster(**settings).fit(load_airline(), fh=1).anchor_
    assert list(table.index) == ["scale", "level"]


@pytest.mark.parametrize(("multiplicative", "scale"), [(True, "logarithm"), (False, "plain")])
def test_a_season_s_kind_sets_the_scale(multiplicative, scale):
    f = BELFISForecaster(context=[Season(12, multiplicative), Trend()]).fit(load_airline(), fh=1)
    assert f.anchor_.loc["scale", "is"] == scale


def test_there_is_no_table_without_a_trend():
    assert BELFISForecaster(context=[Season(12)]).fit(load_airline(), fh=1).anchor_ is None
