"""What the calendar and the inputs that are known ahead do to a forecast."""

import holidays
import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.compose import ForecastingPipeline
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.series.fourier import FourierFeatures
from sktime.transformations.series.holiday import HolidayFeatures

from sktime_bel import BELFISForecaster, backtest
from sktime_bel.datasets import align, read_issued

WEEK = np.array([1.0, 0.9, 0.9, 1.0, 1.2, 1.6, 0.5])


def noisy(truth, spread=0.03, seed=0):
    return truth * np.random.default_rng(seed).lognormal(-(spread**2) / 2, spread, len(truth))


def fitted(y, X, horizon):
    """Fit to all but the last rows, with every input known ahead."""
    return BELFISForecaster(known_ahead=True).fit(y[:-horizon], X[:-horizon], fh=horizon)


def interval(forecaster, X=None):
    return forecaster.predict_interval(X=X, coverage=0.9).to_numpy().T


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def priced(n_days=400):
    days = pd.date_range("2022", periods=n_days)
    X = pd.DataFrame({"price": np.random.default_rng(1).uniform(8, 12, n_days)}, days)
    return 1000 * WEEK[days.dayofweek] * (X["price"] / 10) ** -2, X


def test_the_interval_covers_a_promotion_that_quadruples_sales():
    weeks = pd.date_range("2020", periods=170, freq="W")
    covered = []
    for seed in range(12):
        on = np.random.default_rng(100 + seed).random(170) < 0.15
        on[-20::2] = True
        X = pd.DataFrame({"promotion": on}, weeks)
        y = noisy(100 + 300 * X["promotion"], 0.1, seed)
        is_inside = y[-20:].between(*interval(fitted(y, X, 20), X))
        covered.extend(is_inside[on[-20:]])
    assert np.mean(covered) == pytest.approx(0.9, abs=0.07)


def test_a_holiday_takes_the_same_share_of_any_weekday():
    days = pd.date_range(end="2023-12-25", periods=1100)
    X = pd.DataFrame({"holiday": days.strftime("%m-%d").isin(["01-01", "05-01", "12-25"])}, days)
    truth = 1000 * WEEK[days.dayofweek] * (1 - 0.7 * X["holiday"])
    f = fitted(noisy(truth), X, 1)
    lower, upper = interval(f, X)
    assert f.predict(X=X).item() == pytest.approx(300, rel=0.05)
    assert lower < 300 < upper


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_demand_follows_a_price_beyond_those_that_were_seen(seed):
    truth, X = priced()
    f = fitted(noisy(truth, seed=seed), X, 7)
    usual = f.predict(X=X[-7:].assign(price=10.0))
    dear = f.predict(X=X[-7:].assign(price=15.0))
    np.testing.assert_allclose(dear / usual, 1.5**-2, atol=0.04)


def test_the_rush_before_christmas_comes_again():
    days = pd.date_range("2018", "2023-12-31")
    is_rush = (days.month == 12) & (days.day >= 18) & (days.day <= 24)
    truth = pd.Series(np.where(is_rush, 320.0, 100.0), days)
    forecast = BELFISForecaster().fit(noisy(truth, 0.05)[:-30], fh=30).predict()
    np.testing.assert_allclose(forecast, truth[-30:], rtol=0.1)


def test_a_yearly_wave_is_found_in_less_than_three_years():
    days = pd.date_range("2020", periods=1060 + 365)
    y = pd.Series(200 + 40 * np.sin(2 * np.pi * np.arange(len(days)) / 365.25), days)
    y += np.random.default_rng(0).normal(0, 4, len(y))
    forecast = BELFISForecaster().fit(y[:1060], fh=365).predict()
    assert rmse(forecast - y[1060:]) < 4.6


@pytest.mark.xfail(strict=True, reason="It is up to 40% of the level")
def test_a_random_walk_is_given_no_large_yearly_season():
    for seed in range(6):
        steps = np.random.default_rng(seed).normal(0, 0.02, 500)
        y = pd.Series(100 * np.exp(steps.cumsum()), pd.date_range("2020", periods=500))
        sizes = BELFISForecaster().fit(y, fh=1).anchor_["size"]
        assert sizes.get("year", 0.0) < 0.1 * sizes["level"]


def test_inputs_that_say_nothing_do_no_harm():
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2020", periods=143, freq="W")
    ratios = []
    for seed in range(6):
        X = pd.DataFrame(100 + rng.normal(size=(143, 5)).cumsum(axis=0), weeks).add_prefix("index")
        for k in range(5):
            X[f"markdown{k}"] = rng.lognormal(7, 2, 143) * (np.arange(143) > 90)
        y = noisy(pd.Series(1e6, weeks), 0.05, seed)
        f = fitted(y, X, 39)
        alone = BELFISForecaster().fit(y[:-39], fh=39).predict()
        ratios.append(rmse(f.predict(X=X) - y[-39:]) / rmse(alone - y[-39:]))
        assert interval(f, X).min() > 0
    assert np.mean(ratios) < 1.1


def test_a_promotion_that_leaves_its_weekday_is_within_the_interval():
    days = pd.date_range("2023-01-02", periods=371)
    on = np.where(np.arange(371) < 364, days.dayofweek == 4, days.dayofweek == 1)
    X = pd.DataFrame({"promotion": on}, days)
    truth = 100.0 + 50 * X["promotion"]
    f = fitted(noisy(truth, 0.01), X, 7)
    assert truth[-7:].between(*interval(f, X)).all()


@pytest.mark.parametrize("row", [200, -8])
def test_a_typo_in_a_past_price_does_not_move_the_forecast(row):
    truth, X = priced()
    X.iloc[row] *= 100
    with pytest.warns(UserWarning, match="price"):
        f = fitted(noisy(truth), X, 7)
    np.testing.assert_allclose(f.predict(X=X), truth[-7:], rtol=0.05)


@pytest.mark.parametrize("price", [np.nan, 1000.0])
def test_a_future_price_that_is_missing_or_wild_warns_and_widens_the_interval(price):
    truth, X = priced()
    f = fitted(noisy(truth), X, 7)
    X.iloc[-1] = price
    with pytest.warns(UserWarning, match="future values of .*price"):
        lower, upper = interval(f, X)
    usual = 1000 * WEEK[X.index[-1].dayofweek]
    # A price of 9 or of 11 is as likely as any.
    assert lower[-1] < usual * 1.1**-2
    assert upper[-1] > usual * 0.9**-2


def test_an_input_that_has_never_moved_warns_and_widens_the_interval():
    X = pd.DataFrame({"strike": np.arange(200) == 199}, pd.date_range("2023", periods=200))
    f = fitted(noisy(pd.Series(100.0, X.index)), X, 2)
    with pytest.warns(UserWarning, match="strike.* not moved"):
        lower, upper = interval(f, X)
    assert upper[0] - lower[0] < 15
    assert upper[1] - lower[1] > 80


def test_a_column_that_mixes_a_zero_with_names_is_a_category():
    names = np.random.default_rng(1).choice(["0", "a", "b"], 300, p=[0.9, 0.05, 0.05])
    names[-3:] = ["0", "a", "b"]
    X = pd.DataFrame({"holiday": names}, pd.date_range("2023", periods=300))
    truth = X["holiday"].map({"0": 100.0, "a": 40.0, "b": 150.0})
    forecast = fitted(noisy(truth), X, 3).predict(X=X)
    np.testing.assert_allclose(forecast, [100, 40, 150], rtol=0.05)


def test_fourier_features_in_a_pipeline():
    days = pd.period_range("2023", periods=330)
    truth = pd.Series(100 + 20 * np.sin(2 * np.pi * np.arange(330) / 29.5), days)
    X = pd.DataFrame(index=days)
    steps = [FourierFeatures([29.5], [1]), BELFISForecaster(known_ahead=True)]
    pipeline = ForecastingPipeline(steps).fit(noisy(truth)[:300], X[:300], fh=range(1, 31))
    np.testing.assert_allclose(pipeline.predict(X=X[300:]), truth[300:], atol=3)


def test_holiday_features_in_a_pipeline():
    calendar = holidays.country_holidays("GB")
    days = pd.date_range("2020", "2024-04-05")
    truth = pd.Series([40.0 if day in calendar else 100.0 for day in days], days)
    X = pd.DataFrame(index=days)
    steps = [HolidayFeatures(calendar), BELFISForecaster(known_ahead=True)]
    pipeline = ForecastingPipeline(steps).fit(noisy(truth)[:-14], X[:-14], fh=range(1, 15))
    np.testing.assert_allclose(pipeline.predict(X=X[-14:]), truth[-14:], rtol=0.08)


@pytest.mark.parametrize("wild_day", [None, 300, 620])
@pytest.mark.parametrize("noise", [5, 20])
def test_good_guidance_on_a_growing_series_is_followed(noise, wild_day):
    rng = np.random.default_rng(0)
    days = pd.date_range("2022", periods=701)
    load = pd.Series(100 + np.arange(701) + rng.normal(0, noise, 701), days, name="load")
    said = load.to_numpy() + rng.normal(size=701)
    if wild_day:
        said[wild_day] = 99_999
    issued = pd.DataFrame({"issued": days - pd.Timedelta("12h"), "time": days, "load": said})
    y, X = align(load[:700], "load", guidance=read_issued(issued))
    cv = ExpandingWindowSplitter(1, initial_window=600)
    table = backtest(BELFISForecaster(), cv, y, X, coverage=0.9)
    errors = table.y_true - table.y_pred
    assert errors.abs().median() < 1.5  # The guidance alone has 0.7.
    assert errors.abs().max() < 3 * noise
    assert table.y_true.between(table.lower, table.upper).mean() > 0.75
