"""Series with zeros before their first sale, after their last, or in a closure."""

import numpy as np
import pandas as pd
import pytest
from sktime.split import SingleWindowSplitter

from sktime_bel import BELFISForecaster, DBELForecaster, backtest, load
from sktime_bel.context import Season, Trend, launch


def sales(n_before, n_since, blank=0.0, seed=0):
    months, rng = np.arange(n_before + n_since), np.random.default_rng(seed)
    values = rng.normal(100, 8, len(months)) * (1 + 0.25 * np.sin(months * np.pi / 6 + seed))
    values[:n_before] = blank
    return pd.Series(values.round(), pd.period_range("2000", periods=len(months), freq="M"))


@pytest.mark.parametrize(
    ("values", "first"),
    [
        ([0] * 20 + [5, 6, 4], 20),
        ([np.nan] * 3 + [0, 5, 6], 3),
        ([0] * 20 + [5], 0),  # One sale in 21 may fall anywhere.
        ([0] * 8 + [5] * 30 + [0] * 8 + [5] * 30, 0),  # It closes every so often.
        ([0] * 20 + [5, -6, 4], 0),
        ([0] * 20, 0),
    ],
)
def test_only_zeros_that_are_no_chance_come_before_a_launch(values, first):
    assert launch(np.array(values, dtype=float)) == first


def test_zeros_before_a_launch_count_as_no_values(tmp_path):
    y = sales(20, 42)
    f = BELFISForecaster().fit(y[:-12], fh=12)
    assert (f.predict() - y[-12:]).abs().mean() < 12  # The last value is off by 25.
    empty = BELFISForecaster().fit(sales(20, 42, np.nan)[:-12], fh=12)
    pd.testing.assert_frame_equal(f.predict_interval(), empty.predict_interval())
    f.save(tmp_path / "f")
    pd.testing.assert_series_equal(load(tmp_path / "f.zip").update(y[:-12]).predict(), f.predict())
    table = backtest(BELFISForecaster(), SingleWindowSplitter(range(1, 13)), y)
    np.testing.assert_allclose(table.y_pred, f.predict())


@pytest.mark.parametrize(("n_since", "blank"), [(3, 0.0), (8, 0.0), (8, np.nan)])
def test_a_season_is_not_made_of_the_time_before_a_launch(n_since, blank):
    y = sales(20, n_since, blank)
    with pytest.warns(UserWarning, match="shorter than its period"):
        forecast = DBELForecaster(sp=12).fit(y).predict(12)
    assert forecast.between(40, 200).all()


@pytest.mark.parametrize("n", [12, 13, 15, 18])
def test_a_season_of_one_turn_is_not_taken_for_exact(n):
    covered = []
    for seed in range(20):
        y = sales(0, n + 12, seed=seed)
        lower, upper = DBELForecaster(sp=12).fit(y[:n], fh=12).predict_interval().to_numpy().T
        covered.append(y[n:].between(lower, upper).mean())
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize("seed", range(4))
def test_the_season_ends_with_the_sales(seed):
    y = sales(0, 60, seed=seed)
    y.iloc[-3:] = 0
    assert BELFISForecaster().fit(y).predict(12).max() < 3


def test_the_season_outlasts_a_closure():
    y = sales(0, 72)
    y.iloc[30:35] = 0
    f = BELFISForecaster().fit(y[:60])
    assert (f.predict(12) - y[60:]).abs().mean() < 0.6 * (y.iloc[59] - y[60:]).abs().mean()


def test_a_new_product_in_a_pool_goes_on_as_it_began():
    shelf = {k: sales(57, 3) if k == 0 else sales(0, 60, seed=k) for k in range(30)}
    f = BELFISForecaster(pooling="global").fit(pd.concat(shelf).to_frame("y"), fh=6)
    np.testing.assert_allclose(f.predict().loc[0], shelf[0][-3:].mean(), rtol=0.25)


def test_a_pool_of_new_products_alone_is_still_fitted():
    shelf = pd.concat({k: sales(50, 2, seed=k) for k in range(5)}).to_frame("y")
    forecast = BELFISForecaster(pooling="global").fit(shelf, fh=1).predict()["y"]
    assert forecast.between(1, 3 * shelf["y"].max()).all()


def test_values_that_replace_the_zeros_before_a_launch_count():
    f = DBELForecaster().fit(sales(30, 30))
    assert f.predict_residuals(sales(0, 60))[10:30].notna().all()


@pytest.mark.parametrize(("n", "first", "n_open"), [(14, 6, 6), (30, 7, 3), (72, 3, 9), (72, 6, 6)])
def test_a_closed_season_is_no_launch_and_no_rare_sale(n, first, n_open):
    is_open = np.isin(np.arange(n + 12) % 12, first + np.arange(n_open))
    y = pd.Series(np.random.default_rng(0).poisson(250.0 * is_open)).astype(float)
    f = BELFISForecaster(sp=12).fit(y[:n], fh=12)
    np.testing.assert_allclose(f.predict(), 250 * is_open[n:], rtol=0.2, atol=10)
    if n > 24:  # The noise's own 90% range is 52 wide.
        assert np.ptp(f.predict_interval().to_numpy(), axis=1).max() < 150


def test_the_night_s_zeros_do_not_widen_the_noon_s_interval():
    hours = pd.date_range("2020", periods=1440, freq="h")
    sun = np.maximum(-np.cos(hours.hour * np.pi / 12) - 0.01, 0)
    y = pd.Series(sun * np.random.default_rng(0).uniform(80, 100, len(hours)), hours)
    night, noon = BELFISForecaster().fit(y, fh=[1, 13]).predict_interval().to_numpy()
    assert night[1] < 3
    np.testing.assert_allclose(noon, [80, 98], atol=8)


def test_a_short_series_that_is_all_one_event_has_an_interval():
    y = pd.Series([46.0, 48, 8, 5, 5, 4, 3, 7, 7, 4, 8, 9, 4, 6])
    lower, upper = BELFISForecaster(sp=12).fit(y, fh=1).predict_interval().to_numpy()[0]
    assert 0 <= lower < 6 < upper < 48


def test_the_level_outlasts_a_long_closed_season():
    is_open = np.arange(7 * 52) % 52 >= 39
    y = pd.Series(np.random.default_rng(0).poisson(50.0 * is_open)).astype(float)
    f = BELFISForecaster(context=[Season(52, multiplicative=True), Trend()]).fit(y[:-52])
    assert f.predict(52)[is_open[-52:]].mean() == pytest.approx(50, rel=0.1)
