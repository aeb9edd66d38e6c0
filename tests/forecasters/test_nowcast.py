from copy import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELRFSForecaster, DBELForecaster, backtest
from sktime_bel.baselines import ARBaseline, PersistenceBaseline
from sktime_bel.context import Detail, Memory, Recurrence, Trend
from sktime_bel.datasets import align
from sktime_bel.forecasters import GapError


def pushed(n, keeps=0.9):
    """A level that its input moves within the same hour, beside noise of 0.2."""
    rng, index = np.random.default_rng(0), pd.date_range("2020", periods=n, freq="h")
    X = pd.DataFrame({"push": rng.normal(size=n)}, index)
    return pd.Series(lfilter([1], [1, -keeps], X["push"] + 0.2 * rng.normal(size=n)), index), X


@pytest.mark.parametrize("gap", [1, 3, 30, 300])
def test_missing_last_values_are_told_by_the_inputs(gap):
    y, X = pushed(2500)
    f = ARBaseline().fit(y[:-gap], X[:-gap], [1, 2])
    f.update(y[-gap:] * np.nan, X[-gap:])
    rows = f.nowcast(coverage=0.999)
    assert rows.index.equals(y.index[-min(gap, 24) :])
    assert y[rows.index].between(rows["lower"], rows["upper"]).all()
    assert (rows["y_pred"] - y).abs().max() < 1.5
    assert f.predict().iloc[0] == pytest.approx(0.9 * rows["y_pred"].iloc[-1], abs=0.3)
    assert f.update(y[-1:], X[-1:]).nowcast().empty


def test_inputs_after_the_targets_last_row_stay_unread():
    y, X = pushed(600)
    forecasts = [ARBaseline().fit(y[:-5], rows, [1]).predict() for rows in (X, X[:-5])]
    pd.testing.assert_series_equal(*forecasts)


def test_with_neither_target_nor_inputs_there_is_no_forecast():
    y, X = pushed(600)
    f = ARBaseline().fit(y[:-5], X[:-5], [1]).update(y[-5:] * np.nan, X[-5:] * np.nan)
    with pytest.raises(GapError):
        f.predict()


@pytest.mark.parametrize(
    ("forecaster", "strategy"),
    [
        (DBELForecaster(context=[Memory(), Recurrence(3)]), "update"),
        (BELRFSForecaster(context=[Memory((2,))]), "no-update_params"),
        (ARBaseline(context=[Trend()]), "no-update_params"),
    ],
    ids=["learning", "watching its errors", "anchored"],
)
def test_a_delayed_backtest_is_a_loop_that_never_gets_the_last_values(forecaster, strategy):
    y, X = pushed(420)
    y.iloc[404], X.iloc[408:413] = np.nan, np.nan
    cv, learn = ExpandingWindowSplitter([1, 3], 400), strategy == "update"
    table = backtest(forecaster, cv, y, X, strategy, coverage=0.9, target_delay=2)
    f = forecaster.clone().fit(y[:398], X[:398], [1, 3])
    for end in range(400, 418):
        f.update(y[: end - 2], X[: end - 2], update_params=learn)
        g = copy(f).update(y[end - 2 : end] * np.nan, X[end - 2 : end], update_params=False)
        rows = table.loc[table["cutoff"] == y.index[end - 1], ["y_pred", "lower", "upper"]]
        assert_allclose(rows, np.column_stack([g.predict(), g.predict_interval()]), rtol=1e-6)


@pytest.mark.parametrize("keeps", [0.9, 1.0])
def test_intervals_hold_after_a_nowcast(keeps):
    y, X = pushed(4000, keeps)
    for delay in (1, 8):
        cv = ExpandingWindowSplitter([1], 2500)
        table = backtest(ARBaseline(), cv, y, X, coverage=0.9, target_delay=delay)
        assert 0.85 < table["y_true"].between(table["lower"], table["upper"]).mean() < 0.95
        assert (table["y_true"] - table["y_pred"]).std() < 1.3


@pytest.mark.parametrize("strategy", ["no-update_params", "refit"])
def test_a_model_that_cannot_nowcast_looks_further(strategy):
    y, X = pushed(60)
    cv = ExpandingWindowSplitter([1], 50)
    table = backtest(PersistenceBaseline(), cv, y, X, strategy, target_delay=2)
    assert_allclose(table["y_pred"], y[47:57])


def test_a_running_step_is_renewed_as_its_parts_arrive():
    rng, hours = np.random.default_rng(0), pd.date_range("2020", periods=6000, freq="h", tz="UTC")
    push = pd.Series(rng.normal(size=6000), hours)
    total = push.rolling(3).sum()[2::3] + 0.05 * rng.normal(size=2000)
    push.iloc[-3:] = [2.0, -1.0, 1.0]
    data = pd.DataFrame({"push": push, "total": total[:-1]})
    f = ARBaseline(context=[Detail()]).fit(*align(data[:-3], "total", "push", detail=True), [1])
    rows = pd.concat(
        copy(f).update(*align(data[:end], "total", "push", detail=True)).nowcast(coverage=0.9)
        for end in (-2, -1, None)
    )
    assert_allclose(rows["y_pred"], [2, 1, 2], atol=0.25)
    assert (rows["upper"] - rows["lower"]).is_monotonic_decreasing


@pytest.mark.parametrize(("step", "per_hour"), [("5min", 12), ("h", 1), ("D", 1)])
def test_limits_are_lengths_of_time(step, per_hour):
    y, X = (part.set_axis(pd.date_range("2020", periods=2000, freq=step)) for part in pushed(2000))
    f = ARBaseline(context=[Memory((2,))]).fit(y[:1500], X[:1500], 1)
    assert f.longest_delay_ == 48 * per_hour
    assert len(f.update(y[1500:] * np.nan, X[1500:]).nowcast()) == 24 * per_hour
