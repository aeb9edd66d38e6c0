"""The clocks against pandas, and seasons that follow them."""

import numpy as np
import pandas as pd
import pytest

from sktime_bel import BELFISForecaster, DBELForecaster
from sktime_bel.anchor import _clocks
from sktime_bel.anchor._clocks import Clock
from sktime_bel.context import Season, Trend, Window

# 1900 was no leap year, and 2000 was one.
DAYS = pd.date_range("1899-12", "1901").union(pd.date_range("1968", "2025"))


def read(name, size, times):
    days = (times - pd.Timestamp("1970")) / pd.Timedelta("1D")
    return Clock(name, size).read(days.to_numpy())


@pytest.mark.parametrize("start", ["1969-12-25", "2024-02-25"])
@pytest.mark.parametrize("minutes", [1, 5, 30, 60, 180])
def test_the_times_of_the_day_and_of_the_week(start, minutes):
    times = pd.date_range(start, periods=12_000, freq=f"{minutes}min")
    per_day = 1440 // minutes
    of_day = (60 * times.hour + times.minute) // minutes
    of_week = per_day * times.dayofweek + of_day
    np.testing.assert_array_equal(read(_clocks.TIME_OF_DAY, per_day, times), of_day)
    np.testing.assert_array_equal(read(_clocks.TIME_OF_WEEK, 7 * per_day, times), of_week)


def test_months_and_quarters():
    np.testing.assert_array_equal(read(_clocks.MONTH, 12, DAYS), DAYS.month - 1)
    np.testing.assert_array_equal(read(_clocks.MONTH, 4, DAYS), DAYS.quarter - 1)


def test_each_month_s_last_day_reads_the_same():
    expected = np.where(DAYS.is_month_end, 30, DAYS.day - 1)
    np.testing.assert_array_equal(read(_clocks.DAY_OF_MONTH, 31, DAYS), expected)


def test_a_date_reads_the_same_in_every_year():
    in_leap_year = pd.to_datetime({"year": 2000, "month": DAYS.month, "day": DAYS.day})
    expected = in_leap_year.dt.dayofyear - 1
    np.testing.assert_array_equal(read(_clocks.DAY_OF_YEAR, 366, DAYS), expected)


def test_weeks_are_counted_back_from_the_year_s_end():
    days = pd.date_range("2024", "2024-12-31")
    expected = np.maximum(51 - (days[-1] - days).days // 7, 0)
    np.testing.assert_array_equal(read(_clocks.WEEK_OF_YEAR, 52, days), expected)


@pytest.mark.parametrize("end", ["2023-03-28", "2023-10-31"])
def test_a_season_keeps_to_the_local_clock_over_a_change_to_or_from_summer_time(end):
    hours = pd.date_range(end=end, periods=1000, freq="h", tz="Europe/Berlin")
    truth = pd.Series(100.0 + 50 * (hours.hour == 8), hours)
    y = truth + np.random.default_rng(0).normal(size=1000)
    forecast = BELFISForecaster().fit(y[:-96], fh=96).predict()
    np.testing.assert_allclose(forecast, truth[-96:], atol=3)


def test_a_real_load_on_its_local_clock_has_a_year_of_its_own_size(data_dir):
    table = pd.read_csv(data_dir / "ordinary" / "vic_electricity.csv", parse_dates=["Time"])
    y = table.set_index("Time")["Demand"].tz_convert("Australia/Melbourne")[:"2013-06-30"]
    f = DBELForecaster(context=[Window(2), Season(), Trend()]).fit(y, fh=1)
    assert f.anchor_.loc["year", "size"] < np.ptp(y.resample("D").mean())


def test_rows_for_the_opening_hours_only():
    hours = pd.date_range("2023-01-02", periods=10 * 168, freq="h")
    hours = hours[(hours.hour >= 9) & (hours.hour < 18) & (hours.dayofweek < 6)]
    truth = pd.Series(100 + 30 * np.sin(hours.hour.to_numpy() / 2), hours)
    y = truth + np.random.default_rng(0).normal(size=len(hours))
    forecast = BELFISForecaster().fit(y[:-54]).predict(hours[-54:])
    assert np.sqrt(np.mean((forecast - y[-54:]) ** 2)) < 1.3


def test_a_time_of_day_that_was_never_observed_gets_no_confident_value():
    hours = pd.date_range("2023-01-02", periods=40 * 24, freq="h")
    y = pd.Series(100 + 30 * np.sin(hours.hour.to_numpy() / 2), hours)
    y += np.random.default_rng(0).normal(size=len(y))
    f = BELFISForecaster().fit(y.between_time("9:00", "17:00"))
    night_and_noon = pd.DatetimeIndex(["2023-02-11 03:00", "2023-02-11 12:00"])
    night, noon = np.ptp(f.predict_interval(night_and_noon).to_numpy(), axis=1)
    assert noon < 6
    assert night > 60
