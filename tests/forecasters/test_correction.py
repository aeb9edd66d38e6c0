"""The rules that correct an anchor: they find what it cannot, and else keep out."""

import re
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint
from scipy.signal import lfilter
from sklearn.dummy import DummyRegressor
from sktime.split import ExpandingWindowSplitter

from sktime_bel import ANFISForecaster, BELFISForecaster, WindowForecaster, backtest, load
from sktime_bel.context import Season, Trend
from sktime_bel.metrics import rmse

N_FITTED = 1200


@pytest.fixture(scope="module")
def shop():
    """Daily sales. A promotion works only when it is warm, and sales are then also noisier."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2020", periods=1500)
    X = pd.DataFrame({"warmth": rng.normal(size=1500), "promotion": rng.random(1500) < 0.4}, days)
    works = X["promotion"] & (X["warmth"] > 0)
    noise = rng.normal(size=1500) * np.where(works, 6, 2)
    return (100 + 10 * (days.dayofweek == 5) + 30 * works + noise).rename("sales"), X, works


@pytest.fixture(scope="module")
def fitted(shop):
    y, X, _ = shop
    return BELFISForecaster(known_ahead=True).fit(y[:N_FITTED], X[:N_FITTED], fh=7)


def test_the_rules_find_an_effect_that_depends_on_another_input_and_its_spread(shop, fitted):
    y, X, works = shop
    nothing = DummyRegressor(strategy="constant", constant=0)
    anchor = WindowForecaster(nothing, context=[Season(), Trend()], known_ahead=True)
    cv = ExpandingWindowSplitter([3], N_FITTED)
    table, alone = (backtest(f, cv, y, X, coverage=0.9) for f in (fitted, anchor))
    assert rmse(table.y_true, table.y_pred) < 0.7 * rmse(alone.y_true, alone.y_pred)
    assert fitted.rules_weight_.min() > 0.8
    is_noisy = works[table.time].to_numpy()
    calm, noisy = (table.upper - table.lower).groupby(is_noisy).mean()
    assert noisy > 1.5 * calm
    assert table.y_true.between(table.lower, table.upper).groupby(is_noisy).mean().min() > 0.78


def test_the_rules_keep_out_of_a_season_with_noise():
    weights = []
    for rng in map(np.random.default_rng, range(4)):
        days = pd.date_range("2020", periods=600)
        y = pd.Series(100 + 10 * (days.dayofweek > 4) + rng.normal(size=600), days)
        weights.append(BELFISForecaster().fit(y, fh=7).rules_weight_.mean())
    assert np.mean(weights) < 0.1


def test_a_backtest_is_the_updates_and_sees_no_later_row(shop, fitted):
    y, X, _ = shop
    origin = N_FITTED + 39
    later = y[N_FITTED:].mask(np.arange(N_FITTED, len(y)) > origin, 500.0)
    found = fitted.forecast_origins(later, X[N_FITTED:], y.index[[origin]], [1, 7], coverage=0.9)
    rows = slice(N_FITTED, origin + 1)
    updated = deepcopy(fitted).update(y[rows], X[rows], update_params=False)
    np.testing.assert_allclose(found["y_pred"][0], updated.predict([1, 7], X), rtol=1e-5)
    upper = updated.predict_interval([1, 7], X).iloc[:, 1]
    np.testing.assert_allclose(found["upper"][0], upper, rtol=1e-5)


def test_a_corrected_lead_does_not_depend_on_the_others_and_is_saved(shop, fitted, tmp_path):
    y, X, _ = shop
    BELFISForecaster(known_ahead=True).fit(y[:N_FITTED], X[:N_FITTED], fh=[5]).save(tmp_path / "f")
    found = load(tmp_path / "f.zip").predict_quantiles([5], X)
    np.testing.assert_allclose(found, deepcopy(fitted).predict_quantiles([5], X), rtol=1e-4)


def test_the_rules_name_the_inputs_and_the_parts_add_up(shop, fitted):
    X = shop[1]
    first = fitted.format_rules(3).split("Orbitofrontal rule ")[1]
    assert "warmth" in first
    assert "promotion" in first
    assert re.search(r"and \d+% now", fitted.active_rules(3, X))
    assert "System 10: " in fitted.format_rules(3, full=True)
    forecast = fitted.predict(X=X)
    np.testing.assert_allclose(fitted.explain(X=X).sum(axis=1), forecast)
    np.testing.assert_allclose(fitted.predict_components(X=X)[["r_a", "r_o"]].sum(axis=1), forecast)


def oscillators():
    def rossler(s, _):
        return -s[1] - s[2], s[0] + 0.2 * s[1], 0.2 + s[2] * (s[0] - 5.7)

    rng = np.random.default_rng(0)
    yield odeint(rossler, [1, 1, 0], np.arange(700) * 0.7)[100:, 0] + 0.05 * rng.normal(size=600)
    henon = [0.1, 0.1]
    for _ in range(598):
        henon.append(1 - 1.4 * henon[-1] ** 2 + 0.3 * henon[-2])
    yield henon + 0.02 * rng.normal(size=600)
    yield np.abs(lfilter([1], [1, -1.6, 0.9], rng.normal(size=600))) ** 1.5


def test_on_short_nonlinear_series_the_amygdala_is_level_with_anfis():
    ratios = []
    for y in map(pd.Series, oscillators()):
        cv = ExpandingWindowSplitter([1], 300)
        ours, theirs = (backtest(cls(), cv, y) for cls in (BELFISForecaster, ANFISForecaster))
        ratios.append(rmse(ours.y_true, ours.y_pred) / rmse(theirs.y_true, theirs.y_pred))
    assert np.exp(np.log(ratios).mean()) < 1.03


def test_a_very_long_series_is_forecast_from_its_latest_rows_in_their_own_phase():
    hours = pd.date_range("2000", periods=120_007, freq="h")
    wave = pd.Series(10 * np.sin(2 * np.pi * np.arange(len(hours)) / 24), hours)
    y = wave + np.random.default_rng(0).normal(size=len(hours))
    forecaster = BELFISForecaster().fit(y[:-30], fh=24).update(y[-30:-24])
    np.testing.assert_allclose(forecaster.predict(), wave[-24:], atol=0.7)
