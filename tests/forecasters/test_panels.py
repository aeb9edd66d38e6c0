"""A panel has all that one series has, with shared models or without."""

import pickle
import warnings
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sktime.datasets import load_airline
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELRFSForecaster, DBELForecaster, WindowForecaster, backtest, load
from sktime_bel.baselines import ARIMABaseline
from sktime_bel.context import Memory, Scale

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit|Taken for wild|.*too short")
poolings = pytest.mark.parametrize("pooling", ["local", "global"])


def stacked(parts):
    return pd.concat({k: pd.DataFrame(part) for k, part in parts.items()}, names=["shop", "time"])


def up_to(panel, end):
    return panel[panel.index.get_level_values(-1) <= end]


@pytest.fixture(scope="module")
def shops(driven):
    """Three series of other sizes, whose input moves them within the hour."""
    parts = {key: driven(260, seed) for seed, key in enumerate("cab")}
    X = stacked({key: own[["b"]].shift(fill_value=0) for key, (_, own) in parts.items()})
    return stacked({k: y * 10.0**n for n, (k, (y, _)) in enumerate(parts.items())}), X


def test_each_series_of_a_pool_keeps_its_own_scale_and_lattice():
    rng = np.random.default_rng(0)
    parts = {"small": 10 + rng.random(80), "large": 1000 + 100 * rng.random(80)}
    panel = stacked(
        {k: pd.Series(v, name="y") for k, v in (parts | {"count": rng.poisson(30, 80)}).items()}
    )
    f = DBELForecaster(pooling="global", context=[Scale("log")]).fit(panel, fh=1)
    assert_allclose(f.predict()["y"], [10.5, 1050, 30], rtol=0.1)
    paths = f.sample_paths(50, random_state=0)
    assert (paths == paths.round()).all(axis=1).tolist() == [False, False, True]
    assert f.predict_proba().ppf(0.3).iloc[2, 0] % 1 == 0


def test_belrfs_has_each_series_own_errors(shops):
    f = BELRFSForecaster(pooling="global", n_rules=2, calibrate=False).fit(shops[0], fh=1)
    before, last = f.predict_components()["rew"], shops[0].loc[["a"]].iloc[-1:]
    last.index = last.index.set_levels(last.index.levels[1] + pd.Timedelta("1h"), level=1)
    rewards = [
        deepcopy(f).update(last + error, update_params=False).predict_components()["rew"]
        for error in (-20, 20)
    ]
    for reward in rewards:
        assert reward[["c", "b"]].equals(before[["c", "b"]])
    assert abs(rewards[0]["a"].item() - rewards[1]["a"].item()) > 1


@poolings
@pytest.mark.parametrize(("strategy", "delay"), [("no-update_params", 2), ("update", 0)])
def test_a_backtest_is_a_loop_of_updates(shops, pooling, strategy, delay):
    y, X = shops[0].copy(), shops[1]
    y.iloc[[253, 254]] += 100  # An event, which the origin before its second value cannot know.
    f = DBELForecaster(pooling=pooling, context=[Memory((2,))])
    cv = ExpandingWindowSplitter([1, 2], 250)
    table = backtest(f, cv, y, X, strategy, coverage=0.9, target_delay=delay)
    assert list(table)[:3] == ["shop", "cutoff", "time"]
    assert_allclose(table["y_true"], y["y"][pd.MultiIndex.from_frame(table[["shop", "time"]])])
    for cutoff, rows in table.groupby("cutoff"):
        known = cutoff - pd.Timedelta(hours=delay)
        if not f.is_fitted:
            f.fit(up_to(y, known), up_to(X, known), [1, 2])
        f.update(up_to(y, known), up_to(X, known), strategy == "update")
        g = deepcopy(f).update(up_to(y, cutoff) * np.nan, up_to(X, cutoff), False)
        expected = pd.concat([g.predict(), g.predict_interval()], axis=1)
        found = rows.set_index(["shop", "time"]).loc[expected.index, ["y_pred", "lower", "upper"]]
        assert_allclose(found, expected, rtol=1e-6)


def test_a_pools_backtest_keeps_to_the_calendar(shops):
    """A series that begins late, or ends early, tells no other of its future."""
    y = shops[0].drop(shops[0].index[:245]).drop(shops[0].index[-12:])
    f, cv = DBELForecaster(pooling="global"), ExpandingWindowSplitter(1, 240)
    table, cutoff = backtest(f, cv, y, strategy="update"), y.index.levels[1][250]
    assert table.groupby("shop").size().to_dict() == {"a": 20, "b": 8, "c": 14}
    later = y.index.get_level_values(-1) > cutoff
    other = backtest(f, cv, y.mul(np.where(later, 1.1, 1), axis=0), strategy="update")
    assert table["y_pred"].notna().all()
    assert (table["y_pred"] == other["y_pred"]).equals(table["cutoff"] <= cutoff)


def test_any_forecaster_and_a_hierarchy_can_be_backtested(shops):
    y = pd.concat({"x": shops[0], "y": shops[0][:3]}, names=["region"])
    f, cv = ARIMABaseline((1, 0, 0)), ExpandingWindowSplitter(1, 255)
    with pytest.warns(UserWarning, match=r"1 series are left out. In \('y', 'c'\)"):
        table = backtest(f, cv, y)
    own = table[(table["region"] == "x") & (table["shop"] == "a")]
    assert_allclose(own["y_pred"], backtest(f, cv, shops[0].loc["a"])["y_pred"])


@poolings
def test_forecast_origins_takes_times_or_rows(shops, pooling):
    y, times = shops[0], shops[0].index.levels[1][[252, 255]]
    f = DBELForecaster(pooling=pooling, calibrate=False).fit(up_to(y, times[0]), fh=1)
    every = f.forecast_origins(y, None, times, [1])["y_pred"]
    assert_allclose(every[::2], f.predict())
    some = pd.MultiIndex.from_tuples([("b", times[1]), ("c", times[0])])
    assert_allclose(f.forecast_origins(y, None, some, [1])["y_pred"], every[[5, 0]])
    with pytest.raises(ValueError, match="origins must be"):
        f.forecast_origins(y, None, times - pd.Timedelta("1h"), [1])


@poolings
def test_nowcasts_and_scenarios(shops, pooling):
    y, X = shops
    late = y.copy()
    late.iloc[[258, 259, 779]] = np.nan
    f = DBELForecaster(pooling=pooling).fit(late, X, 1)
    rows = f.nowcast(coverage=0.999)
    assert rows.index.equals(y.index[[258, 259, 779]])
    assert y["y"][rows.index].between(rows["lower"], rows["upper"]).all()
    index = f.predict().index[1:]
    low, high = (f.predict_scenario(pd.DataFrame({"b": push}, index)) for push in (-2, 2))
    assert high.index.equals(index)
    assert_allclose(high - low, [20, 200], rtol=0.35)


@poolings
def test_update_takes_a_new_series_and_it_grows_up(shops, pooling, tmp_path):
    f = DBELForecaster(pooling=pooling).fit(shops[0], fh=[1, 2, 3])
    before, hours = f.predict(), pd.date_range("2020-01-11", periods=150, freq="h", tz="UTC")
    new = pd.Series(500 + 100 * np.sin(np.arange(150) * 2 * np.pi / 24), hours, name="y")
    new += np.random.default_rng(0).normal(size=150)
    f.update(stacked({"new": new[:2]}), update_params=False)
    pd.testing.assert_frame_equal(f.predict().loc[["c", "a", "b"]], before, check_index_type=False)
    assert_allclose(f.predict().loc["new"], new.iloc[1], rtol=0.1)
    f.save(tmp_path / "model")
    f = load(tmp_path / "model")
    for first, end in [(2, 3), (3, 30), (30, 147)]:
        f.update(stacked({"new": new[first:end]}), update_params=False)
    assert_allclose(f.predict().loc["new", "y"], new[147:], atol=12)


@poolings
@pytest.mark.parametrize("n_rows", [1, 2])
def test_a_series_of_two_rows_does_not_abort_the_panel(shops, pooling, n_rows):
    y = shops[0][: 520 + n_rows]
    with warnings.catch_warnings(record=True, action="always") as said:
        f = pickle.loads(pickle.dumps(DBELForecaster(pooling=pooling).fit(y, fh=[1, 2])))
    assert any("too short to learn from" in str(warning.message) for warning in said)
    assert f.predict().loc["b"].index.equals(shops[0].loc["b"].index[n_rows : n_rows + 2])
    assert_allclose(f.predict().loc["b"], y["y"].iloc[-1], rtol=0.1)
    lower, upper = f.predict_interval().loc["b"].to_numpy().T
    assert (upper - lower > 30).all()
    assert_allclose(f.explain().sum(axis=1), f.predict()["y"])
    assert f.sample_paths(3).notna().all(axis=None)
    with pytest.raises(ValueError, match="too short"):
        WindowForecaster().fit(shops[0].loc["b"][:2])


@poolings
@pytest.mark.parametrize(
    "times", [pd.date_range("2020", periods=62), pd.Index(range(0, 310, 5))], ids=["days", "fives"]
)
def test_every_series_has_the_panels_step(pooling, times):
    y = pd.Series(10 + np.random.default_rng(0).normal(size=60), times[:60], name="y")
    parts = {"whole": y, "two": y.iloc[[56, 59]], "alternate": y[1::2], "one": y[-1:]}
    f = DBELForecaster(pooling=pooling).fit(stacked(parts), fh=1)
    assert set(f.predict().index.get_level_values(-1)) == {times[60]}


@poolings
def test_a_short_series_or_a_gap_costs_the_others_nothing(shops, pooling):
    y, X = shops[0].drop(shops[0].index[520:-2]), shops[1].drop(shops[1].index[520:-2])
    y.iloc[250:260], X.iloc[250:260] = np.nan, np.nan
    f = DBELForecaster(pooling=pooling).fit(y, X, 1)
    expected = f.predict()["y"]
    is_blank = [pooling == "local", False, False]  # In a pool, an anchor runs through the gap.
    assert expected.isna().tolist() == f.predict_interval().iloc[:, 0].isna().tolist() == is_blank
    found = f.forecast_origins(y, X, y.index.levels[1][-1:], [1], coverage=0.9)
    assert_allclose(found["y_pred"][:, 0], expected)
    supposed = pd.DataFrame({"b": 0.0}, expected.index)
    assert f.predict_scenario(supposed, coverage=0.9).notna().all(axis=None)
    with pytest.raises(ValueError, match="has the series 'z'"):
        f.predict_scenario(supposed.rename({"a": "z"}))


@poolings
def test_periods_are_saved_and_a_new_series_may_not_be_centuries_ahead(pooling, tmp_path):
    y = load_airline()[:40].rename("y")
    DBELForecaster(pooling=pooling).fit(stacked({"a": y, "b": 2 * y}), fh=1).save(tmp_path / "f")
    f = load(tmp_path / "f")
    with pytest.raises(ValueError, match="mistyped"):
        f.update(stacked({"c": y[-1:].set_axis(y.index[-1:] + 2400)}))
    assert f.predict().index.get_level_values(-1).tolist() == [y.index[-1] + 1] * 2


@pytest.mark.parametrize("step", ["7D", "14D", "168h", "3MS", "12MS"])
@pytest.mark.parametrize("f", [DBELForecaster(), DBELForecaster(pooling="global"), ARIMABaseline()])
def test_a_step_may_go_by_another_name_than_pandas_would_give_it(f, step):
    times = pd.date_range("1980", periods=32, freq=step)
    line = pd.Series(10.0 + np.arange(32) + np.resize([0.1, -0.2, 0.1], 32), times, name="y")
    f = f.clone().fit(stacked({"a": line[:30], "b": 2 * line[:30]}), fh=times[30:])
    for fh in (None, f.fh, [1, 2], times[30:]):
        forecasts = f.predict(fh).loc["b", "y"]
        assert list(forecasts.index) == list(times[30:])
        assert_allclose(forecasts, 2 * line[30:], rtol=0.1)
