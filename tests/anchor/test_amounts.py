"""Amounts: rare counts, launches, closures, ends, and values that span decades."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import nbinom, norm, poisson
from sktime.split import ExpandingWindowSplitter, SingleWindowSplitter

from sktime_bel import BELFISForecaster, DBELForecaster, backtest, load
from sktime_bel.context import Season, Trend


def wrong(*case, why):
    return pytest.param(*case, marks=pytest.mark.xfail(strict=True, reason=why))


def sales(n_before, n_since, blank=0.0, seed=0):
    months = np.arange(n_before + n_since)
    values = np.random.default_rng(seed).normal(100, 8, len(months))
    values *= 1 + 0.25 * np.sin(months * np.pi / 6 + seed)
    values[:n_before] = blank
    return pd.Series(values.round(), pd.period_range("2000", periods=len(months), freq="M"))


def test_counts_that_fall_toward_zero_stay_above_it():
    y = pd.Series(np.random.default_rng(0).poisson(np.linspace(300, 5, 60)).astype(float))
    f = BELFISForecaster().fit(y, fh=36)
    assert f.predict().between(0, 20).all()
    assert f.predict_quantiles(alpha=0.01).to_numpy().min() >= 0


@pytest.mark.parametrize("has_input", [False, True])
def test_a_flux_that_spans_decades_is_forecast_on_its_logarithm(has_input):
    rng = np.random.default_rng(0)
    days = pd.date_range("2015", periods=2000)
    wind = rng.normal(size=2000)
    push = 0.6 * np.roll(wind, 1) + 0.4 * rng.normal(size=2000)
    logs = 6 + lfilter([1], [1, -0.9], push)
    y = pd.Series(np.exp(logs), days, name="electrons")
    X = pd.DataFrame({"wind": wind}, days) if has_input else None
    cv = ExpandingWindowSplitter(1, initial_window=1500)
    table = backtest(BELFISForecaster(), cv, y, X, coverage=0.9, threshold=1000, side="above")

    means = 6 + 0.9 * (logs[1499:-1] - 6) + 0.6 * wind[1499:-1] * has_input
    deviation = 0.4 if has_input else np.hypot(0.4, 0.6)
    true_chance = norm.sf(np.log(1000), means, deviation)
    is_high = table.y_true >= 1000
    best = np.mean((true_chance - is_high) ** 2)
    assert np.mean((table.probability - is_high) ** 2) < 1.2 * best
    assert table.y_true.between(table.lower, table.upper).mean() == pytest.approx(0.9, abs=0.05)
    assert table.lower.min() > 0


@pytest.mark.parametrize(
    "truth",
    [poisson(0.3), poisson(1), nbinom(0.3, 0.3), nbinom(0.2, 0.005)],
)
def test_a_forecast_has_the_mean_and_the_tails_of_the_counts(truth):
    y = pd.Series(truth.rvs(3000, random_state=0).astype(float))
    f = BELFISForecaster().fit(y, fh=[5])
    assert f.predict().item() == pytest.approx(truth.mean(), rel=0.25)
    assert f.predict_exceedance(1).item() == pytest.approx(truth.sf(0), abs=0.08)
    high = truth.ppf(0.9)
    assert f.predict_exceedance(high + 1).item() == pytest.approx(truth.sf(high), abs=0.03)


def test_rare_sales_have_their_chance_at_any_lead():
    chances = []
    shares = []
    for seed in range(30):
        y = pd.Series(np.random.default_rng(seed).poisson(0.4, 48).astype(float))
        f = BELFISForecaster().fit(y, fh=[1, 12, 100])
        shares.append(np.mean(y > 0))
        chances.append(f.predict_exceedance(1))
    np.testing.assert_allclose(np.mean(chances, axis=0), np.mean(shares), atol=0.04)


@pytest.mark.xfail(strict=True, reason="It is too low at first, and too high far out")
def test_rare_sales_need_the_same_stock_at_any_lead():
    uppers = []
    for seed in range(30):
        y = pd.Series(np.random.default_rng(seed).poisson(0.4, 48).astype(float))
        f = BELFISForecaster().fit(y, fh=[1, 12, 100])
        uppers.append(f.predict_quantiles(alpha=0.97).iloc[:, 0])
    np.testing.assert_array_equal(np.median(uppers, axis=0), poisson(0.4).ppf(0.97))


def test_the_forecast_follows_a_part_that_stops_selling():
    y = pd.Series(np.r_[np.random.default_rng(0).poisson(1.0, 60), np.zeros(30)])
    f = BELFISForecaster().fit(y[:60], fh=1)
    assert f.predict_exceedance(1).item() > 0.4
    f.update(y)
    assert 0 <= f.predict().item() < 0.2
    assert f.predict_exceedance(1).item() < 0.2


def test_zeros_before_a_launch_count_as_no_values(tmp_path):
    y = sales(20, 42)
    f = BELFISForecaster().fit(y[:-12], fh=12)
    assert (f.predict() - y[-12:]).abs().mean() < 12  # The last value is off by 25.
    empty = BELFISForecaster().fit(sales(20, 42, np.nan)[:-12], fh=12)
    np.testing.assert_allclose(f.predict_interval(), empty.predict_interval(), rtol=0.1)
    f.save(tmp_path / "f")
    pd.testing.assert_series_equal(load(tmp_path / "f.zip").update(y[:-12]).predict(), f.predict())
    table = backtest(BELFISForecaster(), SingleWindowSplitter(range(1, 13)), y)
    np.testing.assert_allclose(table.y_pred, f.predict())


@pytest.mark.filterwarnings("ignore:.*shorter than its period")
@pytest.mark.parametrize(("n_since", "blank"), [(3, 0.0), (8, 0.0), (8, np.nan)])
def test_a_season_is_not_made_of_the_time_before_a_launch(n_since, blank):
    forecast = DBELForecaster(sp=12).fit(sales(20, n_since, blank)).predict(12)
    assert forecast.between(40, 200).all()


@pytest.mark.parametrize("n", [12, wrong(13, why="It covers 0.8"), 15, 18])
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
    f = BELFISForecaster().fit(y, fh=12)
    assert f.predict_quantiles(alpha=0.75).to_numpy().max() == 0
    assert f.predict().max() < 15


def test_a_shop_opens_again_after_two_closed_days():
    days = pd.date_range("2023-01-02", "2023-12-26")
    y = pd.Series(np.random.default_rng(0).poisson(100 + 50 * (days.dayofweek == 5)), days)
    y.iloc[-2:] = 0
    assert BELFISForecaster().fit(y, fh=[7]).predict().item() > 50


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


@pytest.mark.parametrize(
    ("n", "first", "n_open"),
    [
        wrong(14, 6, 6, why="Closed months get 60"),
        wrong(30, 7, 3, why="Closed months get up to 40"),
        (72, 3, 9),
        (72, 6, 6),
    ],
)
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


@pytest.mark.xfail(strict=True, reason="It is from 0 to 4")
def test_a_short_series_that_is_all_one_event_has_an_interval():
    y = pd.Series([46.0, 48, 8, 5, 5, 4, 3, 7, 7, 4, 8, 9, 4, 6])
    lower, upper = BELFISForecaster(sp=12).fit(y, fh=1).predict_interval().to_numpy()[0]
    assert 0 <= lower < 6 < upper < 48


def test_the_level_outlasts_a_long_closed_season():
    is_open = np.arange(7 * 52) % 52 >= 39
    y = pd.Series(np.random.default_rng(0).poisson(50.0 * is_open)).astype(float)
    f = BELFISForecaster(context=[Season(52, multiplicative=True), Trend()]).fit(y[:-52])
    assert f.predict(52)[is_open[-52:]].mean() == pytest.approx(50, rel=0.1)
