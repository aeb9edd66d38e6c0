"""One set of models across a panel."""

import pickle
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import sktime_bel
from sktime_bel import BELFISForecaster, BELRFSForecaster, DBELForecaster, WindowForecaster

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")


def series(seed, n):
    """A walk whose steps swing, in a unit of its own."""
    steps = lfilter([1], [1, -1.1, 0.7], np.random.default_rng(seed).normal(size=n))
    months = pd.period_range("2000", periods=n, freq="M", name="month")
    return pd.Series(10.0 ** (seed % 5) * (100 + steps.cumsum()), months, name="sales")


def panel(parts):
    return pd.concat(parts, names=["shop"]).to_frame()


@pytest.fixture(scope="module")
def shops():
    return {seed: series(seed, 30 + seed % 9) for seed in range(150)}


@pytest.fixture(scope="module")
def fitted(shops):
    return BELFISForecaster(pooling="global").fit(
        panel({k: y[:-2] for k, y in shops.items()}), fh=2
    )


def test_the_panel_teaches_what_no_series_could_alone(shops, fitted):
    truth = panel({k: y[-2:] for k, y in shops.items()})
    assert fitted.predict().index.equals(truth.index)
    local = DBELForecaster(calibrate=False).fit(panel({k: y[:-2] for k, y in shops.items()}), fh=2)
    unit = 10.0 ** (truth.index.get_level_values(0).to_numpy() % 5)
    errors = [((f.predict() - truth)["sales"] / unit).abs().mean() for f in (fitted, local)]
    assert errors[0] < 0.9 * errors[1]
    lower, upper = fitted.predict_interval().to_numpy().T
    assert 0.84 < truth["sales"].between(lower, upper).mean() < 0.96
    for table in (
        fitted.sample_paths(3),
        fitted.predict_exceedance(0),
        fitted.predict_components(),
    ):
        assert table.index.equals(truth.index)
    np.testing.assert_allclose(fitted.predict_proba().var(), fitted.predict_var(), rtol=1e-3)


def test_a_series_unit_changes_its_own_forecast_and_no_other(shops):
    some = {k: shops[k] for k in range(20)}
    first, second = (
        DBELForecaster(pooling="global").fit(panel(some | {3: scale * some[3]}), fh=2).predict()
        for scale in (1, 1e6)
    )
    second.loc[[3]] /= 1e6
    pd.testing.assert_frame_equal(first, second, rtol=1e-6)


@pytest.mark.parametrize("learn", [False, True])
def test_any_series_can_be_updated_and_rows_are_learned_once(shops, fitted, learn):
    new = panel({k: shops[k][-2:] for k in (7, 3)})
    f = pickle.loads(pickle.dumps(fitted)).update(new, update_params=learn)
    before, after = fitted.predict(), f.predict()
    assert after.loc[7].index[0] == shops[7].index[-1] + 1
    assert after.loc[5].equals(before.loc[5]) != learn
    pd.testing.assert_frame_equal(deepcopy(f).update(new).predict(), after)


@pytest.mark.parametrize("cls", [DBELForecaster, BELRFSForecaster, WindowForecaster])
def test_series_that_are_too_short_are_named_and_still_forecast(shops, cls):
    parts = {"one": shops[0][:1], "a": shops[1], "b": shops[2], "three": shops[3][:3]}
    with pytest.warns(UserWarning, match="'one', 'three' are too short"):
        f = cls(pooling="global").fit(panel(parts), fh=2)
    np.testing.assert_allclose(
        f.predict().loc[["one", "three"], "sales"], [100, 100, 1e5, 1e5], 0.1
    )
    assert (np.diff(f.predict_interval()) > 1e-3 * f.predict()).all(axis=None)
    with pytest.raises(ValueError, match="Every series is too short"):
        cls(pooling="global").fit(panel({k: shops[k][:3] for k in (0, 1)}))


def test_a_hierarchy_with_an_input_that_is_known_ahead():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([["north", "south"], list("abcde"), range(62)])
    X = pd.DataFrame({"promotion": (rng.random(620) < 0.3).astype(float)}, index)
    y = (8 * X["promotion"] + rng.normal(50, 1, 620)).to_frame("sales")
    past = index.get_level_values(-1) < 60
    f = DBELForecaster(pooling="global", known_ahead=["promotion"]).fit(y[past], X[past], 2)
    assert (f.predict(X=X[~past]) - y[~past]).abs().mean(axis=None) < 1.6


@pytest.mark.parametrize("cls", [BELFISForecaster, DBELForecaster])
@pytest.mark.parametrize("n_rows", [30, 400])
def test_a_pool_of_one_is_that_series(cls, n_rows):
    y = series(0, n_rows + 3)
    alone = cls().fit(y[:-3], fh=[1, 4])
    pooled = cls(pooling="global").fit(panel({"only": y[:-3]}), fh=[1, 4])
    np.testing.assert_array_equal(pooled.predict_interval(), alone.predict_interval())
    alone.update(y[-3:])
    pooled.update(panel({"only": y[-3:]}))
    np.testing.assert_array_equal(pooled.predict()["sales"], alone.predict())
    np.testing.assert_array_equal(pooled.predict_interval(), alone.predict_interval())


def test_a_pool_of_one_takes_in_others():
    f = DBELForecaster(pooling="global").fit(panel({0: series(0, 60)}), fh=1)
    both = panel({0: series(0, 60), 3: series(3, 60)})
    pd.testing.assert_frame_equal(
        f.update(both.loc[[3]]).predict(), f.clone().fit(both, fh=1).predict()
    )


@pytest.mark.parametrize("pooling", ["global", "local"])
def test_an_item_without_its_future_inputs_is_named_and_the_others_are_forecast(pooling):
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([list("abc"), range(62)])
    X = pd.DataFrame({"promotion": (rng.random(186) < 0.3).astype(float)}, index)
    y = (8 * X["promotion"] + rng.normal(50, 1, 186)).to_frame("sales")
    past = index.get_level_values(-1) < 60
    f = DBELForecaster(pooling=pooling, known_ahead=["promotion"]).fit(y[past], X[past], [1, 2])
    for method in (f.predict, f.predict_interval):
        with pytest.warns(UserWarning, match="'b'"):
            found = method(X=X[~past].drop("b"))
        assert found.loc["b"].isna().all(axis=None)
        pd.testing.assert_frame_equal(found.drop("b"), method(X=X[~past]).drop("b"))
    with pytest.raises(ValueError, match="promotion"):
        f.predict(X=X[past])


def count_calls(work):
    """Count the calls of our Python functions, apart from the anchor's and all that those make."""
    ours = str(Path(sktime_bel.__file__).parent)
    n_calls = 0
    depth_in_anchor = 0

    def count(frame, event, _):
        nonlocal n_calls, depth_in_anchor
        file = frame.f_code.co_filename
        if file.startswith(str(Path(ours, "anchor"))):
            depth_in_anchor += (event == "call") - (event == "return")
        elif event == "call" and file.startswith(ours) and not depth_in_anchor:
            n_calls += 1

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return n_calls


def walks(n_series):
    values = 100 + np.random.default_rng(0).normal(size=(n_series, 30)).cumsum(axis=1)
    index = pd.MultiIndex.from_product([range(n_series), range(30)])
    return pd.DataFrame({"y": values.ravel()}, index)


def test_a_pool_s_work_is_done_on_arrays():
    def n_calls(n_series):
        f = BELFISForecaster(pooling="global")
        y = walks(n_series)
        return count_calls(lambda: f.fit(y, fh=1).predict_interval())

    n_calls(5)  # The first fit loads the kernels.
    few = n_calls(200)
    assert few > 0
    assert n_calls(400) < few + 10 * 200


def test_an_update_does_no_work_for_other_series():
    def n_calls(n_series):
        f = BELFISForecaster(pooling="global").fit(walks(n_series), fh=1)
        row = pd.DataFrame({"y": [100.0]}, pd.MultiIndex.from_tuples([(7, 30)]))
        return count_calls(lambda: f.update(row))

    n_calls(20)
    assert n_calls(300) == pytest.approx(n_calls(20), abs=50)
