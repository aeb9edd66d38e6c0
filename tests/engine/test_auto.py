"""What context="auto" chooses, and how forecasters fare with context."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, BELRFSForecaster, DBELForecaster, backtest, registry
from sktime_bel.benchmark import ARBaseline
from sktime_bel.context import Calendar, Coupling, Memory, Recurrence, Scale, Season, Trend, Window
from sktime_bel.datasets import load_kp, load_sunspots, make_lorenz
from sktime_bel.metrics import rmse

RICH = [Window(6), Memory((2, 20)), Recurrence(24, widths=(1, 3)), Calendar(day=1), Scale("log")]


def chosen(y, X=None, fh=1):
    return ARBaseline(calibrate=False).fit(y, X, fh).context_


def kinds(y, X=None, fh=1):
    return {type(piece) for piece in chosen(y, X, fh)}


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def error(f, y, n_fit, lead=1, X=None):
    table = backtest(f, ExpandingWindowSplitter([lead], n_fit), y, X).dropna()
    return rmse(table.y_true, table.y_pred)


@pytest.mark.parametrize("n", [30, 300, 5000])
def test_an_autoregression_gets_next_to_nothing(n):
    found = [chosen(pd.Series(lfilter([1], [1, -0.6], noise(n, seed)))) for seed in range(10)]
    assert sum(pieces == [Window(4), Trend()][: 1 + (n < 40)] for pieces in found) >= 9


def test_a_smooth_series_is_not_taken_for_a_seasonal_one():
    rng = np.random.default_rng(0)
    hours = pd.date_range("2020", periods=2000, freq="h")
    for _ in range(8):  # An F test that takes neighbours for independent finds one in a quarter.
        y = pd.Series(lfilter([1], np.poly([0.9, 0.8]), rng.normal(size=2000)), hours)
        assert Trend() not in ARBaseline(calibrate=False).fit(y).context_


def test_a_clean_map_gets_nothing_that_its_rules_do_not_need():
    x = [0.1, 0.1]
    for _ in range(2000):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    assert chosen(pd.Series(x[100:])) == [Window(4)]


def test_a_hidden_period_is_found_without_a_name_or_dates():
    y = pd.Series(np.tile(noise(37, 1), 60) + noise(37 * 60))
    assert Season((37,), False) in chosen(y)
    assert error(DBELForecaster(), y, 1800) < 0.85 * error(DBELForecaster(context=None), y, 1800)


def test_a_slow_level_gets_memory_and_growing_noise_a_scale():
    level = lfilter([0.1], [1, -0.995], noise(5000, 1))
    assert Memory in kinds(pd.Series(level + noise(5000)))
    assert Scale in kinds(pd.Series(np.exp(lfilter([1], [1, -1.5, 0.7], 0.4 * noise(5000)))))


def test_physics_proposes_for_a_known_quantity():
    pieces = chosen(load_kp()[:30_000], fh=8)
    assert {Memory, Calendar} <= set(map(type, pieces))
    assert Recurrence(216, widths=(5, 21)) in pieces
    assert Scale("sqrt") in chosen(load_sunspots())


def test_coupling_is_found_by_the_inputs_names(driven):
    X = driven(2000)[1].set_axis(["Bz", "speed"], axis=1) * [5, 60] + [0, 400]
    y = (X["speed"] * X["Bz"].clip(upper=0)).shift().ewm(span=8).mean() + 30 * noise(2000)
    assert Coupling in kinds(y, X)


def test_baselines_get_what_our_models_get_and_the_choice_can_be_given_back():
    y = load_kp()[:6000]
    ours = DBELForecaster().fit(y, fh=[1, 4])
    assert chosen(y, fh=[1, 4]) == ours.context_
    again = registry.build(f"DBEL(context={ours.context_})").fit(y, fh=[1, 4])
    pd.testing.assert_series_equal(again.predict(), ours.predict())


def test_a_gap_costs_no_more_fitting_rows_than_it_does_the_bare_window(driven):
    y, counts = driven(400)[0], []
    for gap in (slice(0), slice(200, 230)):
        y.iloc[gap] = np.nan
        counts.append(DBELForecaster(context=RICH, max_iter=1).fit(y).regressors_[1].n_seen_)
    assert counts[0] - counts[1] == 30 + 4


@pytest.mark.parametrize(
    "f",
    [
        DBELForecaster(context=RICH),
        BELRFSForecaster(context=RICH, n_directions=3, n_rules=4),
        BELFISForecaster(strategy="recursive", context=RICH, n_rules=2, known_ahead=["b"]),
    ],
    ids=["linear", "directions", "recursive"],
)
def test_update_is_the_backtest_through_gaps_and_keeps_its_size(driven, f):
    y, X = driven(900, gaps=0.02)
    y.iloc[520:760] = X.iloc[800:840, 0] = np.nan
    cv = ExpandingWindowSplitter([1, 2, 3], 500, 13)
    table = backtest(f, cv, y, X, "update", coverage=0.9).dropna(subset="y_pred")
    f = f.clone().fit(y[:500], X[:500], [1, 2, 3])
    size = len(pickle.dumps(f))
    for cutoff, rows in table.groupby("cutoff"):
        new = y[f.cutoff[0] : cutoff]
        f.update(new.dropna(), X.loc[new.index[0] : cutoff]).update(new, X.loc[new.index])
        found = np.column_stack([f.predict(X=X), f.predict_interval(X=X)])
        np.testing.assert_allclose(found, rows[["y_pred", "lower", "upper"]], rtol=1e-7)
    assert len(pickle.dumps(f)) < 1.02 * size


def test_a_revised_value_reaches_the_memories(driven):
    y, _ = driven(400)
    right = DBELForecaster(context=RICH).fit(y[:300], fh=2)
    revised = deepcopy(right).update(y[300:] + (y.index[300:] == y.index[390]), None, False)
    np.testing.assert_allclose(
        revised.update(y[390:391], None, False).predict(), right.update(y, None, False).predict()
    )


def test_auto_fits_the_leads_it_is_told_and_answers_for_any(driven):
    y, X = driven(1500)
    f = DBELForecaster().fit(y, X, fh=[2, 5])
    assert list(f.regressors_) == [1, 2, 5]
    told = f.predict()
    pd.testing.assert_series_equal(f.predict(9).iloc[[1, 4]], told, check_freq=False)
    assert f.predict_interval([3]).notna().all(axis=None)
    assert f.predict([500]).item() == pytest.approx(y.mean(), abs=0.1)
    assert list(DBELForecaster(max_lead=3).fit(y).regressors_) == [1, 2, 3]


def test_recursion_lets_an_input_fade_where_the_bare_one_holds_it(driven):
    y, X = driven(3000)
    direct, fading, held = (
        error(DBELForecaster(4, strategy, context=context), y, 2000, 3, X)
        for strategy, context in (("auto", "auto"), ("recursive", "auto"), ("recursive", None))
    )
    assert fading < 1.02 * direct < 0.9 * held


def test_recursion_does_not_drift_on_skewed_noise():
    shocks = np.random.default_rng(0).lognormal(0, 1.2, 12_000)
    y = np.ones(12_000)
    for t in range(1, len(y)):
        y[t] = 0.9 * y[t - 1] + shocks[t] * (0.2 + 2 * np.tanh(y[t - 1] / 30))
    y = pd.Series(-y)
    linear = error(ARBaseline(4, "recursive", context=None), y, 9000, 40)
    assert error(BELFISForecaster(strategy="recursive"), y, 9000, 40) < 1.02 * linear


def test_recursion_stays_nonlinear_where_that_pays():
    y = make_lorenz()[::5].reset_index(drop=True)
    linear = error(ARBaseline(4, "recursive"), y, 400, 4)
    assert error(BELFISForecaster(strategy="recursive"), y, 400, 4) < 0.5 * linear


def test_components_keep_the_series_unit_and_add_up_at_any_lead():
    f = DBELForecaster().fit(load_sunspots(), fh=[2])
    np.testing.assert_allclose(f.predict_components(4).sum(axis=1), f.predict(4))
    f = BELFISForecaster(calibrate=False).fit(load_sunspots())
    np.testing.assert_allclose(f.predict_components(4)["r_f"], f.predict(4))
    assert f.format_rules().startswith("sunspots stands for its sqrt")


def test_a_grid_keeps_the_paper_s_rules():
    f = BELFISForecaster(2, partition="grid", thalamus="max").fit(load_sunspots())
    assert f.regressors_[1].n_rules_ == 16
