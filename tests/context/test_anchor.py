"""Seasons, trends and short series."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter
from sktime.split import ExpandingWindowSplitter
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.seasonal import seasonal_decompose

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster, backtest
from sktime_bel.context import Season, Stretch, Trend
from sktime_bel.forecasters import NotCalibratedError
from sktime_bel.metrics import rmse

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def airline(n, seed=0):
    months = np.arange(n)
    values = (100 + 2 * months) * (1 + 0.2 * np.sin(months * np.pi / 6)) + 2 * noise(n, seed)
    return pd.Series(values, pd.period_range("2000", periods=n, freq="M"))


@pytest.mark.parametrize("model", ["additive", "multiplicative"])
def test_a_clear_season_is_the_classical_one(model):
    y, factor = airline(120).to_numpy(), model == "multiplicative"
    season = Season(12, factor).settled(Stretch(y[:, None], ["y"]))
    expected = seasonal_decompose(y, model, period=12).seasonal[:12] - factor
    np.testing.assert_allclose(season.indices[0], expected, atol=0.03 * np.ptp(expected))


def test_the_season_comes_from_the_index_a_test_or_sp():
    y, monthly = airline(72), Season((12,), True)
    for series in (y, y.reset_index(drop=True), y.mask(noise(72) > 1)):
        assert monthly in DBELForecaster().fit(series).context_
    assert monthly not in DBELForecaster(sp=None).fit(y).context_
    assert DBELForecaster(sp=[3, 12]).fit(y).context_[1].periods == (3, 12)
    walks = [DBELForecaster().fit(pd.Series(noise(90, seed).cumsum())) for seed in range(20)]
    assert not any(isinstance(piece, Season) for f in walks for piece in f.context_)


@pytest.mark.parametrize(("n", "fall_at"), [(24, None), (36, 20), (36, 32)])
def test_a_season_is_found_in_two_turns_and_through_a_collapse(n, fall_at):
    y = airline(n + 12)
    if fall_at:
        y.iloc[fall_at:] *= 0.3
    forecast = DBELForecaster().fit(y[:n]).predict(12)
    assert (forecast / y[n:] - 1).abs().mean() < 0.06


def test_hourly_data_get_the_day_and_the_week():
    hours = pd.date_range("2020", periods=24 * 7 * 9, freq="h")
    clean = 20 * np.sin(hours.hour * np.pi / 12) ** 3 + 10 * (hours.day_of_week > 4)
    y = pd.Series(clean + np.arange(len(hours)) / 100 + noise(len(hours)), hours)
    f = DBELForecaster().fit(y[:-168])
    assert f.context_[1].periods == (24, 168)
    assert rmse(y[-168:], f.predict(168)) < 1.2


def test_co2_is_at_least_as_good_as_theta():
    y = sm.datasets.co2.load_pandas().data["co2"].resample("MS").mean()
    theta = ThetaModel(y[:-24].interpolate()).fit().forecast(24)
    ours = DBELForecaster().fit(y[:-24], fh=24).predict()
    assert (ours - y[-24:]).abs().mean() < (theta - y[-24:]).abs().mean()


@pytest.mark.parametrize("n", [10, 20, 300])
@pytest.mark.parametrize("kind", ["trend", "walk"])
def test_intervals_grow_and_cover_at_every_lead_that_was_asked_for(n, kind):
    covered, widths, leads = [], [], np.array([1, 6, 40])
    for seed in range(60 if n < 300 else 30):
        e = noise(n + 40, seed)
        y = pd.Series(e.cumsum() if kind == "walk" else np.arange(n + 40) + e)
        lower, upper = DBELForecaster().fit(y[:n], fh=leads).predict_interval().to_numpy().T
        covered.append(y[n - 1 + leads].between(lower, upper).to_numpy())
        widths.append(upper - lower)
    assert (np.mean(covered, axis=0) >= 0.78).all()
    first, _, last = np.median(widths, axis=0)
    assert 3 < first < 3.6 + 40 / n  # It is 3.3 for one who knows the process.
    if n == 300:
        # A walk's interval also allows for the swings that 300 values cannot show.
        expected = 40**0.5 * (1 + 40 / n) ** 2 if kind == "walk" else 1.3
        assert last / first == pytest.approx(expected, rel=0.3)


def test_too_few_errors_are_called_too_short():
    with pytest.raises(NotCalibratedError, match="too short") as error:
        WindowForecaster().fit(pd.Series(noise(6)), fh=3).predict_interval()
    assert "max_lead" not in str(error.value)


@pytest.mark.parametrize("window", [1, 4, 11])
def test_no_forecast_runs_away(forecaster_class, window):
    if forecaster_class is WindowForecaster:
        return
    for seed in range(3):
        y = pd.Series(1000 * np.exp((0.1 + 0.1 * noise(14, seed)).cumsum()))
        for f in (forecaster_class(window, calibrate=False), DBELForecaster.published()):
            reach = np.ptp(y) * (4 + np.array([1, 6, 50]) / 2)
            assert ((f.fit(y, fh=[1, 6, 50]).predict() - y.iloc[-1]).abs() < reach).all()


def test_the_learned_part_counts_where_it_helps_and_not_where_it_cannot():
    cv = ExpandingWindowSplitter([1, 2], 900)
    for steps, counts in ((lfilter([1], [1, -1.2, 0.7], noise(1500)), True), (noise(1500), False)):
        y = pd.Series(steps.cumsum())
        f = BELFISForecaster().fit(y[:900], fh=2)
        assert Trend() in f.context_
        assert (np.ptp(f.predict([1, 2, 3])) > 0.3) == counts
        table = backtest(f, cv, y)[::2]
        assert rmse(table.y_true, table.y_pred) < 1.07  # The noise is 1.


def test_a_promotion_is_learned_on_a_trend():
    X = pd.DataFrame({"promotion": (noise(103, 1) > 1).astype(float)})
    X.iloc[100:, 0] = [0, 1, 0]
    y = np.arange(103) + 15 * X["promotion"] + noise(103)
    f = DBELForecaster(known_ahead=["promotion"]).fit(y[:100], X[:100], 3)
    np.testing.assert_allclose(f.predict(X=X), [100, 116, 102], atol=4)


def test_update_is_the_backtest_and_components_add_up():
    y = airline(260)
    y.iloc[[100, 210, 211, 230]] = np.nan
    y += lfilter([5], [1, -1.2, 0.7], noise(260, 1))
    table = backtest(
        DBELForecaster(), ExpandingWindowSplitter([1, 3], 200, 5), y, None, "update", 0.9
    )
    f = DBELForecaster().fit(y[:200], fh=[1, 3])
    for cutoff, rows in table.groupby("cutoff"):
        found = np.column_stack([f.update(y[:cutoff]).predict(), f.predict_interval()])
        np.testing.assert_allclose(found, rows[["y_pred", "lower", "upper"]], rtol=1e-7)
    np.testing.assert_allclose(f.predict_components(5).sum(axis=1), f.predict(5))


def test_a_gap_widens_an_anchor_s_interval():
    y = pd.Series(noise(4000).cumsum())
    f, origins = DBELForecaster().fit(y[:100], fh=1), np.arange(110, 3990, 10)
    hidden = y.mask(y.index.isin((origins - np.arange(3)[:, None]).ravel()))
    found = f.forecast_origins(hidden, None, y.index[origins], [1], coverage=0.9)
    assert 0.85 < y[origins + 1].between(found["lower"][:, 0], found["upper"][:, 0]).mean() < 0.96


@pytest.mark.parametrize("n_missing", [1, 3])
def test_missing_last_values_widen_the_interval_as_a_longer_lead_does(n_missing):
    y = pd.Series(noise(1000).cumsum())
    f = BELFISForecaster().fit(y)
    expected = np.diff(f.predict_interval([1 + n_missing]))
    f.update(pd.Series(np.nan, range(1000, 1000 + n_missing)))
    np.testing.assert_allclose(np.diff(f.predict_interval([1])), expected, rtol=0.1)


def test_later_rows_do_not_change_an_interval_past_the_last_knot():
    y = pd.Series(noise(400).cumsum())
    calm = y.where(y.index < 120, noise(400, 1))
    f = BELFISForecaster().fit(y[:100])
    found = [
        f.forecast_origins(z, None, y.index[[110, 399]], [80], coverage=0.9) for z in (y, calm)
    ]
    assert found[0]["upper"][0] == found[1]["upper"][0]


def weekly(levels, seed=0):
    days = pd.date_range("2020", periods=len(levels))
    return pd.Series(
        levels * (1 - 0.3 * (days.day_of_week > 4) + 0.01 * noise(len(days), seed)), days
    )


def test_hardly_any_random_walk_is_given_a_season():
    months, found = 30.44 * np.arange(96), []
    for seed in range(300):
        walk = Stretch(100 + noise(96, seed).cumsum()[:, None], ["y"], 0, months)
        found.append(Season().settled(walk).periods)
    assert sum(map(bool, found)) <= 6


def test_a_season_evolves_in_fit_and_in_update():
    months = np.arange(252)
    clean = 10 * np.sin((months - months / 80) * np.pi / 6)  # Its peak slips by three months.
    y = pd.Series(clean + noise(252), pd.period_range("2000", periods=252, freq="M"))
    fitted = DBELForecaster().fit(y[:240], fh=12)
    updated = DBELForecaster().fit(y[:160], fh=12).update(y[:240], update_params=False)
    for f in (fitted, updated):  # The mean of all turns would miss by 5.
        assert rmse(clean[240:], f.predict()) < 2


@pytest.mark.parametrize("n_fitted", [300, 410])
def test_a_season_shrinks_with_a_level_that_collapses(n_fitted):
    y = weekly(np.r_[np.linspace(4000, 6000, 400), 3000, 1000, np.full(22, 500)])
    f = BELFISForecaster().fit(y[:n_fitted], fh=14).update(y[:410])
    np.testing.assert_allclose(f.predict(), y[410:], rtol=0.1)


def test_flights_after_their_collapse_are_no_worse_than_the_last_week(data_dir):
    y = pd.read_csv(data_dir / "ordinary/uk_daily_flights.csv", index_col=0).squeeze()
    y = y.set_axis(pd.to_datetime(y.index, dayfirst=True)).sort_index().astype(float)
    past, future = y[:"2020-04-20"], y["2020-04-21":"2020-05-04"]
    error = (BELFISForecaster().fit(past, fh=14).predict() - future).abs().mean()
    assert error < 1.05 * (np.resize(past[-7:], 14) - future).abs().mean()


@pytest.mark.parametrize(
    ("end", "level"), [([12], 0), ([12, 0], 0), ([12, 12], 12), ([12, 12, 0], 0)]
)
def test_two_wild_values_shift_the_level_and_one_does_not(end, level):
    y = pd.Series(np.r_[noise(200), end])
    f = DBELForecaster(context=[Trend()], screen=False).fit(y[:200], fh=[1, 9]).update(y)
    np.testing.assert_allclose(f.predict(), level, atol=1)


def test_a_random_walk_s_first_large_step_is_believed():
    y = pd.Series(np.append(noise(400), 9).cumsum())
    f = DBELForecaster(screen=False).fit(y[:400], fh=1).update(y)
    assert f.predict().item() == pytest.approx(y.iloc[-1], abs=2)


def test_a_season_with_closed_days_scales_too():
    y = weekly(np.linspace(100, 400, 364))
    y[y.index.day_of_week == 6] = 0
    np.testing.assert_allclose(BELFISForecaster().fit(y[:350], fh=14).predict(), y[350:], atol=15)


def test_two_sales_in_the_low_season_do_not_double_the_high_one():
    y = pd.Series(np.tile([3.0, 0, 0, 0, 0, 2, 0, 1, 0, 0, 0, 0], 4)[:-4])
    y.iloc[-2:] = 2
    assert DBELForecaster(sp=12).fit(y).predict(12).max() < 2 * 3
