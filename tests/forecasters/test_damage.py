"""Gaps, wild values and shifts of level must make no forecaster confidently wrong."""

import warnings
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster, backtest, registry
from sktime_bel.benchmark import ARIMABaseline, PersistenceBaseline
from sktime_bel.datasets import align, read
from sktime_bel.metrics import rmse

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")
# The other learned baselines differ from AR only in a scikit-learn learner that is slow.
SLOW = ("MLP", "RBF", "Boosting")
# These have no intervals, so their wild values are tested with their rules.
RULES = ("Climatology", "McNishLincoln", "OBrienMcPherron", "Recurrence")
QUICK = [name for name in registry.registered() if not name.startswith(SLOW + RULES)]
N_FIT, LEADS = 4000, [1, 3]
WIND = ["b", "by", "bz", "density", "speed", "pressure"]
quiet = pytest.mark.filterwarnings("ignore:Taken for wild")


@pytest.fixture(scope="module", params=QUICK)
def fitted(request, driven):
    y, X = driven(9000)
    f = registry.build(request.param, order=(2, 0, 0), n_rules=4)
    return f.fit(y[:N_FIT], X[:N_FIT], LEADS), y[N_FIT - 1 :], X[N_FIT - 1 :]


def intervals(f, y, X, truth, origins=None, leads=LEADS):
    """Return each lead's coverage and mean width, and the forecasts."""
    at = np.arange(len(y) - max(leads)) if origins is None else origins
    found = f.forecast_origins(y, X, y.index[at], leads, coverage=0.9)
    truth, made = truth.to_numpy()[at[:, None] + leads], ~np.isnan(found["y_pred"][:, 0])
    covered = (found["lower"] <= truth) & (truth <= found["upper"])
    return covered[made].mean(axis=0), (found["upper"] - found["lower"])[made].mean(axis=0), found


@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), in_y=st.floats(0, 0.4), in_X=st.floats(0.05, 0.6))
def test_random_gaps_keep_the_coverage_and_never_narrow_the_interval(fitted, seed, in_y, in_X):
    f, y, X = fitted
    rng = np.random.default_rng(seed)
    damaged = y.mask(rng.random(len(y)) < in_y), X.mask(rng.random(X.shape) < in_X)
    coverage, width, found = intervals(f, *damaged, y)
    # The amygdala's errors lie on one side, and its interval reaches to the forecast. A recursion
    # follows its held inputs too closely, so it loses less with them than it expects.
    odd = {"AmygdalaForecaster": (0.87, 1.0), "WindowForecaster": (0.87, 0.97)}
    # Persistence is narrow where the inputs are calm, which filled ones seem to be.
    odd["PersistenceBaseline"] = 0.78, 0.94
    least, most = odd.get(type(f).__name__, (0.87, 0.94))
    assert ((coverage >= least) & (coverage <= most)).all()
    assert (width >= 0.99 * intervals(f, y, X, y)[1]).all()
    assert not (found["y_pred"] < found["lower"]).any()
    assert not (found["y_pred"] > found["upper"]).any()


@settings(max_examples=4)
@given(spike=st.sampled_from([9999, -999.9, 60, 1e6]), column=st.sampled_from(["y", "a"]))
def test_a_spike_in_an_update_is_a_gap_and_is_reported_once(fitted, spike, column):
    f, y, X = fitted
    if isinstance(f, PersistenceBaseline) or (column == "a" and isinstance(f, ARIMABaseline)):
        return
    results, time, is_mark = [], y.index[30], spike in (9999, -999.9)
    for value in (np.nan, spike):
        data = X[:60].assign(y=y)
        data.loc[time, column] = value
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            g = deepcopy(f).update(data["y"][:31], data[:31])
            # Any other jump may yet be real, so that only the forecast is that of a gap.
            at_origin = g.predict_interval() if is_mark else g.predict().to_frame()
            later = g.update(data["y"], data).update(data["y"], data).predict_interval()
        results.append([at_origin, later])
    reports = [str(warning.message) for warning in said if "wild" in str(warning.message)]
    fate = ", and treated as missing" if is_mark else " until the next value"
    assert reports == [f"Taken for wild{fate}: {column} = {spike:g} at {time}."]
    for found, expected in zip(*results, strict=True):
        pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("name", [name for name in QUICK if name != "PersistenceBaseline"])
@pytest.mark.parametrize("position", [0, 500, 999])
def test_a_spike_in_the_fitting_rows_costs_next_to_nothing(name, position):
    y = pd.Series(np.random.default_rng(0).normal(5, 1, size=1500))
    f, cv = registry.build(name, order=(1, 0, 0), n_rules=4), ExpandingWindowSplitter(1, 1000)
    clean = backtest(f, cv, y, coverage=0.9)
    with pytest.warns(UserWarning, match=f"y = 9999 at {position}") as said:
        spoilt = backtest(f, cv, y.mask(y.index == position, 9999), coverage=0.9)
    assert len(said) == 1
    for score in (lambda t: rmse(t.y_true, t.y_pred), lambda t: (t.upper - t.lower).mean()):
        assert score(spoilt) == pytest.approx(score(clean), rel=0.1)


@quiet
def test_a_corrected_spike_is_learned_as_if_it_had_been_right(driven, forecaster_class):
    y, _ = driven(400)
    right = forecaster_class().fit(y[:300], fh=1)
    corrected = deepcopy(right).update(y[300:301] * 0 + 99999).update(y[300:])
    pd.testing.assert_frame_equal(corrected.predict_interval(), right.update(y).predict_interval())


@quiet
@pytest.mark.parametrize("stuck", [999.9, 1234.5])
def test_a_stuck_input_stays_out(driven, stuck):
    y, X = driven(600)
    f, late = DBELForecaster().fit(y[:500], X[:500], 1), X.index >= X.index[570]
    found, out = (deepcopy(f).update(y, X.assign(a=X["a"].mask(late, v))) for v in (stuck, np.nan))
    pd.testing.assert_frame_equal(found.predict_interval(), out.predict_interval())


@quiet
def test_a_window_of_one_survives_a_spike_at_the_origin(driven):
    y, _ = driven()
    assert abs(DBELForecaster(1).fit(y.mask(y.index == y.index[-1], 1e6)).predict(1).item()) < 13


@quiet
@pytest.mark.parametrize("f", [BELFISForecaster(), WindowForecaster(), ARIMABaseline((1, 0, 0))])
@pytest.mark.parametrize("shift", [-4, 15, 1e6])
def test_a_true_shift_is_followed_and_so_is_the_way_back(f, shift):
    times = np.arange(1400)
    y = pd.Series(np.random.default_rng(0).normal(size=1400) + shift * (times // 200 == 5))
    table = backtest(f, ExpandingWindowSplitter(1, 900), y, coverage=0.9)
    settled = table[(table.time % 200 >= 15) & (table.time >= 1000)]
    assert rmse(settled.y_true, settled.y_pred) < 1.2
    assert settled.y_true.between(settled.lower, settled.upper).mean() > 0.82


@quiet
def test_shifts_in_updates_are_those_of_the_backtest():
    y = pd.Series(np.random.default_rng(0).normal(size=500) + 50 * (np.arange(500) >= 330))
    table = backtest(DBELForecaster(), ExpandingWindowSplitter(1, 300), y, None, "update", 0.9)
    f = DBELForecaster().fit(y[:300], fh=1)
    for t in (300, 330, 331, 335, 400, 498):
        found = f.update(y[: t + 1]).predict_interval()
        np.testing.assert_allclose(found, table.loc[table.cutoff == t, ["lower", "upper"]])
    assert f.predict_components().sum(axis=1).item() == pytest.approx(f.predict().item())


@pytest.mark.filterwarnings("error")
def test_spikes_that_recur_or_are_announced_are_real():
    rng = np.random.default_rng(0)
    DBELForecaster().fit(pd.Series(rng.normal(size=1000) + 40 * (rng.random(1000) < 0.02)))
    X = pd.DataFrame({"promotion": np.isin(np.arange(1001), [200, 700, 1000]).astype(float)})
    y = 40 * X["promotion"] + rng.normal(size=1001)
    f = WindowForecaster(known_ahead=["promotion"]).fit(y[:1000], X[:1000])
    assert f.predict(1, X).item() == pytest.approx(40, abs=3)


def test_a_radio_burst_at_the_origin_is_left_out_but_a_real_rise_is_not():
    days = pd.date_range("2020", periods=800)
    flux = pd.Series(130 + 25 * np.sin(np.arange(800) * 2 * np.pi / 27), days, name="f107")
    flux += np.random.default_rng(0).normal(0, 3, 800)
    with pytest.warns(UserWarning, match="f107 = 260 at 2022-03-10"):
        f = DBELForecaster().fit(flux.mask(days == days[-1], 260.0), fh=[1, 9])
    np.testing.assert_allclose(f.predict(), f.clone().fit(flux, fh=[1, 9]).predict(), atol=8)
    with warnings.catch_warnings(action="error"):
        assert f.clone().fit(flux.mask(days >= days[-2], 260.0), fh=1).predict().item() > 140


@pytest.mark.filterwarnings("error")
def test_record_storms_are_believed_by_models_of_quiet_years(data_dir):
    hours = read(data_dir / "indices_1976_1996.csv")
    for name in ("dst", "ae"):
        DBELForecaster().fit(hours[name]["1986":"1987"]).update(hours[name]["1988":])
    y, X = align(read(sorted(data_dir.glob("omni2/omni2_200*.dat"))), "dst", WIND)
    f = DBELForecaster().fit(y["2002"], X.loc["2002"], 1)
    assert f.update(y[:"2003-11-20 19:00"], X).predict().item() < -350
    f.update(y, X)


def test_wind_task_with_the_latest_hours_missing_or_wild(data_dir):
    y, X = align(read(sorted(data_dir.glob("omni2/omni2_200[0-5].dat"))), "dst", WIND)
    f = BELFISForecaster().fit(y[:"2003"], X[:"2003"], LEADS)
    y, X, origins = y["2004":], X["2004":], np.arange(20, 17_000, 9)
    whole_width = intervals(f, y, X, y, origins)[1]
    for n_lost in (1, 2, 3):
        lost = pd.Series(np.isin(np.arange(len(y)), origins - np.arange(n_lost)[:, None]), y.index)
        for damaged in ((y.mask(lost), X), (y, X.mask(lost, axis=0))):
            coverage, width, _ = intervals(f, *damaged, y, origins)
            assert ((coverage >= 0.87) & (coverage <= 0.94)).all()
            assert (width > whole_width).all()
    morning = X[:"2004-02-20 06:00"].copy()
    morning.iloc[-1, WIND.index("density")] = 180
    with pytest.warns(UserWarning, match="density = 180 at 2004-02-20 06:00"):
        f.update(y[morning.index], morning)
    assert f.predict_exceedance(-50).max() < 0.01
