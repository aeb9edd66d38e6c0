"""One model for all leads, and a distribution that keeps to what the series can be."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sktime.split import ExpandingWindowSplitter

from sktime_bel import (
    BELFISForecaster,
    BELRFSForecaster,
    DBELForecaster,
    WindowForecaster,
    backtest,
)
from sktime_bel.benchmark import ARBaseline, NetworkBaseline
from sktime_bel.datasets import align, read
from sktime_bel.metrics import rmse

WIND = ["b", "by", "bz", "density", "speed", "pressure"]
FAMILIES = [BELFISForecaster, DBELForecaster, ARBaseline]


@pytest.mark.parametrize("cls", [BELFISForecaster, BELRFSForecaster, NetworkBaseline])
def test_a_lead_does_not_depend_on_the_others(driven, cls):
    found = [cls().fit(*driven(2500), fh=fh).predict_quantiles([7]) for fh in ([7], range(1, 41))]
    np.testing.assert_allclose(*found, rtol=1e-4)


def test_long_forecasts_of_a_smooth_cycle_are_smooth_whatever_was_asked(data_dir):
    y = read(data_dir / "silso/SN_ms_tot_V2.0.csv").squeeze().dropna()[:"2008"]
    asked, unasked = (BELFISForecaster().fit(y, fh=fh).predict(range(1, 97)) for fh in (96, None))
    assert BELFISForecaster().fit(y, fh=[43]).predict().item() == pytest.approx(
        asked.iloc[42], 1e-3
    )
    assert (asked - unasked).abs().max() < 3
    assert max(np.abs(np.diff(one, 2)).max() for one in (asked, unasked)) < 2


@pytest.mark.parametrize("cls", [BELFISForecaster, NetworkBaseline])
def test_the_cortex_corrects_the_response_and_learns_its_spread(driven, cls):
    y, X = driven(9000)
    y += np.random.default_rng(1).normal(size=9000) * (X["b"].shift() > 1) * 0.8
    cv = ExpandingWindowSplitter(1, 6000)
    table, linear = backtest(cls(), cv, y, X, coverage=0.9), backtest(ARBaseline(), cv, y, X)
    assert rmse(table.y_true, table.y_pred) < 0.98 * rmse(linear.y_true, linear.y_pred)
    rough = (X["b"][table.cutoff] > 1).to_numpy()
    quiet, wide = (table.upper - table.lower).groupby(rough).mean()
    assert wide > 1.4 * quiet
    assert table.y_true.between(table.lower, table.upper).groupby(rough).mean().min() > 0.8


def test_the_forecast_is_the_response_and_what_the_firing_rules_add(driven):
    f = BELFISForecaster().fit(*driven(3000), fh=2)
    parts = f.predict_components()
    np.testing.assert_allclose(parts["r_a"] + parts["r_o"], f.predict())
    np.testing.assert_allclose(
        f.sample_paths(20_000, random_state=0).mean(axis=1), f.predict(), atol=0.01
    )
    said = " ".join(f.active_rules().split())
    expected = float(said.split("expect to be off by ")[1].split()[0])
    assert expected == pytest.approx(f.predict_var().iloc[0, 0] ** 0.5, rel=0.03)
    assert f.format_rules(2, full=True).count("the spread is multiplied") == 2 * 2


@pytest.mark.parametrize("cls", FAMILIES)
def test_rain_has_its_share_of_dry_days(cls):
    rng = np.random.default_rng(0)
    wet = rng.random(3000) < 0.28
    y = pd.Series(
        wet * (0.1 + rng.gamma(0.8, 6, 3000).round(1)), pd.date_range("2000", periods=3000)
    )
    f = cls().fit(y)
    np.testing.assert_allclose(f.predict_exceedance(0.1, fh=[1, 7, 40]), wet.mean(), atol=0.035)
    low, median, high = f.predict_quantiles([1], alpha=[0.01, 0.5, 0.95]).iloc[0]
    assert low == median == 0
    assert high == pytest.approx(y.quantile(0.95), rel=0.25)


@pytest.mark.parametrize("cls", FAMILIES)
@pytest.mark.parametrize("rate", [0.2, 3])
def test_counts_are_whole_and_not_negative(cls, rate):
    y = pd.Series(
        np.random.default_rng(0).poisson(rate, 40), pd.period_range("2000-01", periods=40)
    )
    f = cls().fit(y.astype(float), fh=12)
    for values in (f.predict_interval(coverage=0.99), f.sample_paths(200)):
        assert (values == values.round()).all(axis=None)
        assert values.min(axis=None) == 0


def test_a_line_on_its_way_through_zero_is_not_held_above_it():
    y = pd.Series(np.linspace(30, 1, 200) + np.random.default_rng(0).normal(0, 0.1, 200))
    assert BELFISForecaster().fit(y).predict_quantiles([40], alpha=[0.05]).squeeze() < -1


def test_a_biased_regressor_s_interval_follows_its_errors_and_holds_its_forecast():
    y = pd.Series(np.random.default_rng(0).normal(size=2000))
    too_low = WindowForecaster(DummyRegressor(strategy="constant", constant=-0.8)).fit(y, fh=[1])
    np.testing.assert_allclose(too_low.predict_interval(), [[-1.64, 1.64]], atol=0.2)
    far_off = WindowForecaster(DummyRegressor(strategy="constant", constant=-9)).fit(y, fh=[1])
    lower, upper = far_off.predict_interval().iloc[0]
    assert -14 < lower < -9 < 1.64 < upper < 6


@pytest.mark.parametrize(
    ("name", "hour", "level", "possible"),
    [("dst", 17, -250, (-750, 60)), ("dst", 22, -250, (-500, 0)), ("kp", 18, 7, (0, 9))],
)
def test_a_superstorm_far_outside_the_fitted_range(data_dir, name, hour, level, possible):
    y, X = align(read(sorted(data_dir.glob("omni2/omni2_200[3-9].dat"))), name, WIND)
    f = BELFISForecaster().fit(y["2007":], X["2007":], fh=24 if name == "dst" else 8)
    storm = (part["2003-09" : f"2003-11-20 {hour}:00"].shift(2557, "D") for part in (y, X))
    f.update(*storm, update_params=False)
    interval, paths = f.predict_interval(), f.sample_paths(4000, random_state=0)
    assert possible[0] <= interval.min(axis=None) < interval.max(axis=None) <= possible[1]
    assert abs(interval.iloc[0]).min() > 0.7 * abs(level)
    np.testing.assert_allclose(paths.mean(axis=1), f.predict(), rtol=0.02)
    reached = (paths * np.sign(level) >= abs(level) - 1e-9).mean(axis=1)
    np.testing.assert_allclose(reached, f.predict_exceedance(level), atol=0.01)


def test_a_pool_of_rare_sales_is_forecast_at_their_rate():
    rng, months = np.random.default_rng(0), pd.period_range("2000-01", periods=45)
    sales = {k: pd.Series(rng.poisson(rng.uniform(0.02, 0.3), 45), months) for k in range(400)}
    y = pd.concat(sales | {400: pd.Series(3, months)}).astype(float).to_frame("sales")
    y_pred = BELFISForecaster(pooling="global").fit(y, fh=6).predict()["sales"]
    assert y_pred.drop(400).mean() == pytest.approx(0.16, rel=0.1)
    np.testing.assert_allclose(y_pred[400], 3, atol=0.1)


def test_rare_events_are_forecast_at_their_rate():
    found = []
    for rng in map(np.random.default_rng, range(6)):
        y = pd.Series((rng.random(3000) < 0.01) * rng.integers(1, 20, 3000), dtype=float)
        f = BELFISForecaster().fit(y, fh=[6])
        found.append([f.predict().item(), f.predict_exceedance(1).item()])
    np.testing.assert_allclose(np.mean(found, axis=0), [0.1, 0.01], rtol=0.15)
    np.testing.assert_allclose(np.array(found)[:, 1], 0.01, rtol=0.5)


@pytest.mark.parametrize("cls", [BELFISForecaster, BELRFSForecaster, NetworkBaseline])
def test_intervals_of_a_nowcast_and_of_origins_that_the_stand_by_model_serves(driven, cls):
    y, X = driven(1540)
    f = cls().fit(y[:1500], X[:1500], fh=3)
    assert f.predict_scenario(X[1500:1503], coverage=0.9).notna().all(axis=None)
    f, out = cls(known_ahead=["b"]).fit(y[:1500], X[:1500], fh=3), X[:1510].reindex(X.index)
    found = f.forecast_origins(y[1500:], out[1500:], y.index[[1500, 1525]], [1, 3], coverage=0.9)
    assert (found["lower"] < found["y_pred"]).all()
