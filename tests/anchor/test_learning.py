"""What ``update`` teaches an anchor."""

import numpy as np
import pandas as pd
import pytest
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, backtest

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")


def shop(n_days, lift=0.5, spread=0.03):
    rng = np.random.default_rng(0)
    days = pd.date_range("2021-01-04", periods=n_days)
    X = pd.DataFrame({"promotion": rng.random(n_days) < 0.15}, days)
    y = 100 * (1 + lift * X["promotion"]) * np.exp(spread * rng.normal(size=n_days))
    return y.rename("sales"), X


def lift_of(forecaster):
    tomorrow = forecaster.cutoff.shift(1)
    on = forecaster.predict(X=pd.DataFrame({"promotion": True}, tomorrow))
    off = forecaster.predict(X=pd.DataFrame({"promotion": False}, tomorrow))
    return on.item() / off.item() - 1


def test_an_effect_that_changes_is_followed():
    y, X = shop(800, lift=np.where(np.arange(800) < 300, 0.2, 0.8))
    f = BELFISForecaster(known_ahead=True).fit(y[:300], X[:300], fh=1)
    assert lift_of(f) == pytest.approx(0.2, abs=0.03)
    f.update(y[300:], X[300:])
    assert lift_of(f) == pytest.approx(0.8, abs=0.08)


def test_an_input_that_first_moves_after_the_fit_is_learned():
    y, X = shop(300)
    y[:200] /= 1 + 0.5 * X["promotion"][:200]
    X[:200] = False
    f = BELFISForecaster(known_ahead=True).fit(y[:200], X[:200], fh=1)
    f.update(y[200:], X[200:])
    assert lift_of(f) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("saturdays", "before", "after"),
    [
        (100.0, 0.0, 100.0),
        (150.0, 100.0, 0.0),
        (100.0, 100.0, 0.0),
    ],
)
def test_a_shop_that_opens_or_closes_on_sundays(saturdays, before, after):
    y, _ = shop(7 * 180, lift=0.0)
    y[y.index.dayofweek == 5] *= saturdays / 100
    on_sundays = np.where(np.arange(len(y)) < 700, before, after)
    y *= np.where(y.index.dayofweek == 6, on_sundays / 100, 1.0)
    f = BELFISForecaster().fit(y[:700], fh=7)
    assert f.predict().iloc[-1] == pytest.approx(before, abs=4)
    f.update(y[700:])
    np.testing.assert_allclose(f.predict(), [100] * 5 + [saturdays, after], atol=4)
    np.testing.assert_allclose(f.predict_interval().iloc[-1], after, atol=10)


@pytest.mark.parametrize(("before", "after"), [(0.02, 0.1), (0.1, 0.02)])
def test_the_interval_follows_the_errors_size(before, after):
    y, _ = shop(900, lift=0.0, spread=np.where(np.arange(900) < 300, before, after))
    f = BELFISForecaster().fit(y[:300], fh=1)
    found = f.forecast_origins(y[300:], None, y.index[-50:], [1], coverage=0.9, update_params=True)
    width = np.mean(found["upper"] - found["lower"])
    assert width == pytest.approx(2 * 1.645 * 100 * after, rel=0.45)


@pytest.mark.parametrize("strategy", ["no-update_params", "update"])
def test_one_update_of_many_rows_equals_many_of_one_and_the_backtest(strategy):
    y, X = shop(223)
    y[y.index.dayofweek == 6] = 0.0
    y.iloc[203] = np.nan
    y.iloc[206] *= 3
    y.iloc[212:] *= 2
    learns = strategy == "update"
    unfitted = BELFISForecaster(known_ahead=True)
    at_once = unfitted.clone().fit(y[:200], X[:200], fh=3)
    at_once.update(y[200:220], X[200:220], update_params=learns)
    by_row = unfitted.clone().fit(y[:200], X[:200], fh=3)
    forecasts = [by_row.predict(X=X)]
    for row in range(200, 220):
        by_row.update(y[row : row + 1], X[row : row + 1], update_params=learns)
        forecasts.append(by_row.predict(X=X))
    cv = ExpandingWindowSplitter([1, 2, 3], initial_window=200)
    table = backtest(unfitted, cv, y, X, strategy=strategy, coverage=0.9)

    interval = by_row.predict_interval(X=X)
    np.testing.assert_allclose(at_once.predict(X=X), forecasts[-1], rtol=1e-6)
    np.testing.assert_allclose(at_once.predict_interval(X=X), interval, rtol=1e-6)
    np.testing.assert_allclose(table.y_pred, np.concatenate(forecasts), rtol=1e-6)
    np.testing.assert_allclose(table[["lower", "upper"]][-3:], interval, rtol=1e-6)


@pytest.mark.parametrize("factor", [0.1, 0.5, 2])
def test_a_last_value_far_off_leaves_both_levels_in_the_interval(factor):
    days = pd.date_range("2021-01-04", periods=408)
    week = np.array([1, 1, 1.05, 1.1, 1.3, 0.8, 0.6])[days.day_of_week]
    y = pd.Series(200 * week * np.random.default_rng(0).normal(1, 0.04, 408), days)
    seen = y[:401].copy()
    seen.iloc[-1] *= factor
    low, high = BELFISForecaster().fit(seen, fh=1).predict_interval(coverage=0.9).iloc[0]
    assert low < min(1, factor) * 200 * week[401]
    assert high > max(1, factor) * 200 * week[401]


def test_noise_that_begins_to_rise_is_followed():
    steps = np.arange(450)
    y = pd.Series(np.random.default_rng(0).normal(100, 3, 450) + np.maximum(steps - 300, 0))
    cv = ExpandingWindowSplitter(8, 300)
    table = backtest(BELFISForecaster(), cv, y, coverage=0.9)[-100:]
    assert table["y_true"].between(table["lower"], table["upper"]).mean() > 0.8
    assert (table["y_true"] - table["y_pred"]).abs().mean() < 5  # Persistence is off by 8.


@pytest.mark.parametrize("n_after", [5, 15, 40])
@pytest.mark.parametrize("with_input", [False, True])
def test_counts_that_have_shifted_are_forecast_at_their_new_level(n_after, with_input):
    rng = np.random.default_rng(0)
    y = pd.Series(rng.poisson(np.append(np.full(300, 3), np.full(n_after, 50))))
    X = pd.DataFrame({"x": rng.normal(size=len(y))}) if with_input else None
    assert BELFISForecaster().fit(y, X, fh=3).predict().between(35, 65).all()
