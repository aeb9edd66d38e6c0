import pickle
import warnings
from copy import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sktime.datasets import load_airline
from sktime.split import ExpandingWindowSplitter

from sktime_bel import (
    BELFISForecaster,
    DBELForecaster,
    WindowForecaster,
    backtest,
)


class Pupil(LinearRegression):
    """Keeps the rows that it is taught online, and refuses a target of 13."""

    def partial_fit(self, X, y):
        self.taught_ = getattr(self, "taught_", []) + np.column_stack([X, y]).tolist()
        if 13 in y:
            raise RuntimeError("unlucky")
        return self


COUNT = pd.Series(np.arange(100.0, 140.0))


def taught(f, lead=1):
    return getattr(f.regressors_[lead], "taught_", [])


def test_each_row_is_learned_once_when_its_target_arrives():
    f = WindowForecaster(Pupil(), 2, "direct").fit(COUNT[:20], fh=[1, 3])
    f.update(COUNT[:21]).update(COUNT[:21]).update(COUNT[15:22])
    assert taught(f, 1) == [[118, 119, 120], [119, 120, 121]]
    assert taught(f, 3) == [[116, 117, 120], [117, 118, 121]]
    assert len(taught(f.update(COUNT[:25], update_params=False).update(COUNT[:25]))) == 2


def test_revised_value_replaces_without_being_learned_again():
    f = WindowForecaster(Pupil(), 2, screen=False).fit(COUNT[:20]).update(COUNT[20:21])
    f.update(pd.Series([500.0], [20])).update(pd.Series([np.nan], [20])).update(COUNT[21:22])
    assert taught(f) == [[118, 119, 120], [119, 500, 121]]


def test_late_value_is_learned_once():
    f = WindowForecaster(Pupil(), 2).fit(COUNT[:20]).update(COUNT[21:23])
    assert taught(f) == []
    f.update(COUNT[20:21]).update(COUNT[20:21])
    assert taught(f) == [[118, 119, 120], [119, 120, 121], [120, 121, 122]]
    assert f.cutoff[0] == 22


def test_old_rows_do_not_rewind(driven):
    y, X = driven()
    f = DBELForecaster().fit(y, X, fh=1)
    expected = f.predict()
    pd.testing.assert_series_equal(f.update(y[:50], X[:50]).predict(), expected)


def test_array_rows_continue_the_series():
    f = WindowForecaster(Pupil(), 2).fit(COUNT[:20].to_numpy()).update(np.array([120.0]))
    assert taught(f) == [[118, 119, 120]]


def test_rows_in_another_time_zone_are_the_same_instants(driven):
    y, _ = driven()
    first = DBELForecaster().fit(y[:150]).update(y[150:]).predict(1)
    second = DBELForecaster().fit(y[:150]).update(y[150:].tz_convert("Asia/Tokyo")).predict(1)
    pd.testing.assert_series_equal(first, second)
    with pytest.raises(ValueError, match="without a time zone"):
        DBELForecaster().fit(y[:150]).update(y[150:].tz_localize(None))


def test_failure_in_one_series_leaves_the_whole_panel():
    panel = pd.concat({"a": COUNT, "b": COUNT.replace(125, 13)}).to_frame()
    early = panel.index.get_level_values(1) < 20
    f = WindowForecaster(Pupil(), 2, screen=False).fit(panel[early], fh=1)
    expected = f.predict()
    with pytest.raises(RuntimeError, match="unlucky"):
        f.update(panel[~early])
    pd.testing.assert_frame_equal(f.predict(), expected)
    assert f.cutoff[0] == 19
    assert taught(f.forecasters_.iloc[0, 0]) == []


def test_fixed_regressor_says_so_once(driven):
    y, _ = driven()
    f = WindowForecaster(LinearRegression()).fit(y[:100])
    with pytest.warns(UserWarning, match="UpdateRefitsEvery"):
        f.update(y[100:110])
    with warnings.catch_warnings(action="error"):
        f.update(y[110:])
    assert f.predict(1).index[0] == y.index[-1] + y.index.freq


@pytest.mark.parametrize("cls", [DBELForecaster, BELFISForecaster])
def test_updates_learn_a_new_regime(cls):
    noise = np.random.default_rng(0).normal(size=6000)
    y = np.zeros(6000)
    for t in range(1, 6000):
        y[t] = (0.8 if t < 1000 else -0.8) * y[t - 1] + noise[t]
    cv = ExpandingWindowSplitter(fh=1, initial_window=1000)
    fixed, online = (
        backtest(cls(), cv, pd.Series(y), strategy=s)[-1000:]
        for s in ("no-update_params", "update")
    )
    assert (online.y_true - online.y_pred).std() < 1.25 < 2 < (fixed.y_true - fixed.y_pred).std()


@pytest.mark.parametrize("fh", [[1], [1, 3]])
def test_update_predict_is_the_backtest(driven, fh):
    y, X = driven(130)
    y.iloc[110:116] = np.nan
    f = DBELForecaster().fit(y[:100], X[:100], fh)
    found = f.update_predict(y[100:].dropna(), ExpandingWindowSplitter(fh, initial_window=1), X)
    table = backtest(f, ExpandingWindowSplitter(fh, initial_window=100), y, X, "update")[len(fh) :]
    expected = table.pivot(index="time", columns="cutoff", values="y_pred")
    np.testing.assert_allclose(found, np.diag(expected) if len(fh) == 1 else expected)
    assert f.cutoff[0] == y.index[99]


def test_update_predict_refuses_the_past_and_can_keep_its_progress(driven):
    y, _ = driven(120)
    f = DBELForecaster().fit(y[:100])
    with pytest.raises(ValueError, match="before the cutoff"):
        f.update_predict(y[90:])
    f.update_predict(y[100:], reset_forecaster=False)
    assert f.cutoff[0] == y.index[-2]


def test_size_does_not_grow_with_the_history(driven, quick):
    y, X = driven(12_000)
    # Long enough to get every part, some of which come with the first update.
    with warnings.catch_warnings(action="ignore"):
        short = quick().fit(y[:5990], X[:5990]).update(y[:6000], X[:6000])
    size = len(pickle.dumps(short))
    assert len(pickle.dumps(quick().fit(y, X))) < 1.05 * size
    with warnings.catch_warnings(action="ignore"):
        assert len(pickle.dumps(short.update(y, X))) < 1.05 * size


def test_series_of_a_panel_or_table_go_by_name(driven):
    y, _ = driven(110)
    wide = pd.DataFrame({"u": y, "v": 100 * y})
    expected = DBELForecaster().fit(wide[:100], fh=1).update(wide[100:]).predict()
    f = DBELForecaster().fit(wide[:100], fh=1)
    pd.testing.assert_frame_equal(f.update(wide[100:][["v", "u"]]).predict(), expected)

    def panel(rows, names):
        return pd.concat({name: wide[name][rows] for name in names}).to_frame("y")

    f = DBELForecaster().fit(panel(slice(100), "vu"), fh=1).update(panel(slice(100, None), "uv"))
    np.testing.assert_allclose(f.predict().loc[["u", "v"], "y"], expected.iloc[0])
    unmoved = f.update(panel(slice(100, None), "u")).predict()
    np.testing.assert_allclose(unmoved.loc[["u", "v"], "y"], expected.iloc[0])


def test_another_quantity_is_refused(driven):
    y, _ = driven()
    with pytest.raises(ValueError, match="y is dst, but the forecaster was fitted to kp"):
        DBELForecaster().fit(y[:100].rename("kp")).update(y.rename("dst"))


def test_fit_predict_starts_anew(driven):
    y, _ = driven()
    f = DBELForecaster().fit(y)
    pd.testing.assert_series_equal(
        f.fit_predict(y[:50], fh=2), DBELForecaster().fit(y[:50], fh=2).predict()
    )
    assert f.cutoff[0] == y.index[49]


def test_update_predict_on_arrays_with_the_fitted_horizon():
    f = WindowForecaster(Pupil(), 2, "direct").fit(COUNT[:20].to_numpy(), fh=[2])
    np.testing.assert_allclose(f.update_predict(COUNT[20:25].to_numpy()), [122, 123, 124])


def test_a_short_fit_gains_its_season_as_updates_double_the_series():
    y = load_airline()
    short = BELFISForecaster().fit(y[:20], fh=12)
    at_once = copy(short).update(y[20:132])
    in_turn = copy(short)
    for first in range(20, 132, 7):
        in_turn.update(y[first : first + 7])
    # The seasonal naive forecast is off by 48, and one that has no season by 62.
    assert (at_once.predict() - y[132:]).abs().mean() < 20
    np.testing.assert_allclose(in_turn.predict_interval(), at_once.predict_interval(), rtol=1e-6)
    assert copy(short).update(y[20:132], update_params=False).context_ == short.context_


def test_a_backtest_that_learns_is_refitted_where_updates_are():
    y = load_airline()[:86]
    forecaster = BELFISForecaster().fit(y[:20], fh=2)
    found = forecaster.forecast_origins(y[20:], None, y.index[20:], [2], update_params=True)
    expected = [forecaster.update(y[t : t + 1]).predict().iloc[-1] for t in range(20, 86)]
    np.testing.assert_allclose(found["y_pred"][:, 0], expected, rtol=1e-6)
