"""What must hold for every forecaster."""

import pickle
import warnings
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sktime.split import ExpandingWindowSplitter

from sktime_bel import AmygdalaForecaster, BELRFSForecaster, DBELForecaster, backtest, registry
from sktime_bel.context import Memory, Piece, Tap
from sktime_bel.datasets import load_kp

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit", "ignore:Taken for wild")
seeds, strategies = st.integers(0, 10**6), st.sampled_from(["auto", "recursive", "direct"])
SLOW = ("MLPBaseline", "RBFBaseline", "BoostingBaseline")


@pytest.mark.usefixtures("brief_mlp")  # NetworkBaseline's direct strategy is the MLP.
@pytest.mark.parametrize("name", [name for name in registry.registered() if name not in SLOW])
@given(seed=seeds, strategy=strategies, online=st.booleans(), origin=st.integers(119, 150))
def test_nothing_after_an_origin_changes_its_forecast(driven, name, seed, strategy, online, origin):
    y, X = driven(160, seed, gaps=0.03)
    other_y, other_X = (50 * data for data in driven(160, seed + 1, gaps=0.3))
    later = pd.Series(np.arange(160) > origin, y.index)
    f = registry.build(name, strategy=strategy, window_length=3, n_rules=2, max_iter=2)
    asked = {"coverage": 0.8, "threshold": 11} if f.get_tag("capability:pred_int") else {}
    first, second = (
        backtest(
            f,
            ExpandingWindowSplitter([1, 3], 120),
            *data,
            "update" if online else "no-update_params",
            **asked,
        ).drop(columns="y_true")
        for data in ((y, X), (y.mask(later, other_y), X.mask(later, other_X, axis=0)))
    )
    early = first.cutoff <= y.index[origin]
    pd.testing.assert_frame_equal(first[early], second[early], rtol=1e-10)
    assert not first[~early].equals(second[~early])


@dataclass(frozen=True, repr=False)
class Copy(Piece):
    """A user's piece that shows the target again, whatever it says of itself."""

    admits: bool = True

    @property
    def reads_target(self):
        return self.admits

    def tracks(self, series, state):
        return [np.nan_to_num(series.values[:, 0], nan=10.0)]

    def taps(self, series, window_length):
        return [Tap(0, 0, "copy", "mine")]


@pytest.mark.parametrize("kind", ["series", "local", "global"])
@given(
    seed=seeds,
    cls=st.sampled_from([DBELForecaster, BELRFSForecaster]),
    online=st.booleans(),
    delay=st.integers(0, 3),
    admits=st.booleans(),
    origin=st.integers(203, 215),
)
def test_nothing_that_is_hidden_changes_a_distribution(
    driven, kind, seed, cls, online, delay, admits, origin
):
    tables, times = [], driven(220)[0].index
    for spoilt in (False, True):
        parts = []
        for own in (seed, seed + 1)[: 1 if kind == "series" else 2]:
            (y, X), (other_y, other_X) = driven(220, own, 0.02), driven(220, own + 2, 0.2)
            y.iloc[origin - delay] += 100 * (seed % 2)  # A jump, which the hidden values decide.
            if spoilt:
                y.iloc[origin - delay + 1 :] = 50 * other_y.iloc[origin - delay + 1 :]
                X.iloc[origin + 1 :] = 50 * other_X.iloc[origin + 1 :]
            parts.append((y.to_frame(), X))
        y, X = (
            parts[0]
            if kind == "series"
            else (pd.concat(dict(enumerate(p))) for p in zip(*parts, strict=True))
        )
        f = cls(2, context=[Copy(admits), Memory((2,))], pooling=kind.replace("series", "local"))
        f.set_params(**{k: 1 for k in ("n_rules", "max_iter") if k in f.get_params()})
        strategy = "update" if online else "no-update_params"
        asked = {"coverage": 0.8, "threshold": 11, "target_delay": delay}
        table = backtest(f, ExpandingWindowSplitter([1, 3], 200), y, X, strategy, **asked)
        tables.append(table.drop(columns="y_true"))
    early = tables[0].cutoff <= times[origin]
    pd.testing.assert_frame_equal(tables[0][early], tables[1][early], rtol=1e-9)
    assert not tables[0][~early].equals(tables[1][~early])


def outputs(f):
    return np.column_stack([f.predict(), f.predict_interval()])


@given(seed=seeds, strategy=strategies, power=st.integers(-12, 12), offset=st.floats(-100, 100))
def test_unit_and_offset_carry_through(driven, quick, seed, strategy, power, offset):
    if isinstance(quick(), AmygdalaForecaster):
        offset = 0  # Zero means no stimulus to it.
    y, X = driven(150, seed, gaps=0.01)
    X, scale = X + 5, 3.7 * 10.0**power
    f = quick(strategy=strategy, sp=None)  # Only a positive series can have a season as a factor.
    found = [
        outputs(f.clone().fit(v[:130], x[:130], [1, 2]).update(v, x))
        for v, x in ((y, X), (scale * (y + offset), scale * X))
    ]
    np.testing.assert_allclose(found[1] / scale - offset, found[0], atol=1e-5)


def test_unit_carries_through_on_counted_data(forecaster_class):
    y = load_kp()[:1500].rename("count")  # Ten times Kp is not Kp.
    first, second = (outputs(forecaster_class().fit(v, fh=[1, 2])) for v in (y, 10 * y))
    np.testing.assert_allclose(second / 10, first, atol=1e-6)


@given(seed=seeds, strategy=strategies, learn=st.booleans())
def test_one_update_of_n_is_n_updates_of_one(driven, quick, seed, strategy, learn):
    y, X = driven(140, seed, gaps=0.02)
    at_once = quick(strategy=strategy).fit(y[:120], X[:120], [1, 3])
    by_row = deepcopy(at_once)
    for t in range(120, 140):
        by_row.update(y[t : t + 1], X[t : t + 1], learn)
    np.testing.assert_allclose(outputs(by_row), outputs(at_once.update(y, X, learn)), atol=1e-8)


def test_same_seed_same_result_and_nothing_is_modified(driven, forecaster_class):
    y, X = driven(gaps=0.02)
    first, second = (forecaster_class().fit(y[:150], X[:150], [1, 2]).update(y, X) for _ in "12")
    first.predict()  # sktime notes the horizon.
    state = pickle.dumps(first)
    np.testing.assert_array_equal(outputs(first), outputs(second))
    assert pickle.dumps(first) == state
    pd.testing.assert_series_equal(y, driven(gaps=0.02)[0])
    pd.testing.assert_frame_equal(X, driven(gaps=0.02)[1])


SPOILT = [
    lambda y, X: (y.mask(y.index == y.index[-1], np.inf), X),
    lambda y, X: (y[::-1], X),
    lambda y, X: (y.shift(freq="30min"), X),
    lambda y, X: (y, X[["a"]]),
    lambda y, X: (y.to_frame("z"), X.shift(freq="9D")),
]


def test_failed_update_changes_nothing(driven, quick):
    y, X = driven()
    untouched = quick().fit(y[:150], X[:150], [1, 2])
    later = outputs(deepcopy(untouched).update(y, X))
    for spoil in SPOILT:
        f = deepcopy(untouched)
        with pytest.raises(ValueError, match=r"infinite|order|steps|lacks|aligned"):
            f.update(*spoil(y[150:], X[150:]))
        pd.testing.assert_series_equal(f.predict(), untouched.predict())
        np.testing.assert_array_equal(outputs(f.update(y, X)), later)


# A ring current decays, whatever it did before.
@pytest.mark.parametrize("name", [n for n in registry.registered() if "OBrien" not in n])
@pytest.mark.parametrize("constant", [0.0, -7.3, 1e12 / 3])
def test_constant_series_forecasts_its_constant(name, constant):
    f = registry.build(name, calibrate=name not in SLOW).fit(
        pd.Series(constant, range(40)), fh=[1, 5]
    )
    np.testing.assert_allclose(f.predict(), constant, rtol=1e-9)
    if f.get_tag("capability:pred_int") and name not in SLOW:
        np.testing.assert_allclose(f.predict_interval(), constant, rtol=1e-9, atol=1e-9)


AWKWARD = {
    "spike": lambda y, X: (y.mask(y.index == y.index[70], 1e9), X),
    "spike at the origin": lambda y, X: (y.mask(y.index == y.index[-1], 1e9), X),
    "long gap": lambda y, X: (y.drop(y.index[40:150]), X.drop(X.index[40:150])),
    "constant input": lambda y, X: (y, X.assign(a=0.1)),
    "input that starts to move": lambda y, X: (y, X.assign(a=np.arange(len(y)) > 190)),
    "duplicated input": lambda y, X: (y, X.assign(a=X["b"], c=y)),
    "tiny steps on a huge level": lambda y, X: (1e12 + y, X),
    "integers": lambda y, X: (y.astype(int), X.astype("int8")),
    "nullable": lambda y, X: (y.round().astype("Int64").mask(y > 12), X.astype("Float64")),
    "single precision": lambda y, X: (y.astype("float32"), X.astype("float32")),
    "two values": lambda y, X: ((y > 10).astype(float), X),
    "straight line": lambda y, X: (y * 0 + np.arange(len(y)), X),
}


@pytest.mark.parametrize("awkward", AWKWARD.values(), ids=AWKWARD)
def test_awkward_data_give_finite_forecasts(driven, forecaster_class, awkward):
    y, X = awkward(*driven())
    with warnings.catch_warnings(category=RuntimeWarning, action="error"):
        f = forecaster_class().fit(y[:-15], X[:-15], [1, 3]).update(y, X)
        assert np.isfinite(outputs(f)).all()
        assert f.predict_exceedance(10).between(0, 1).all()


@pytest.mark.parametrize("n", [6, 7, 9, 14])
def test_series_barely_longer_than_the_window(driven, forecaster_class, n):
    y, _ = driven(n)
    assert np.isfinite(forecaster_class().fit(y, fh=[1, 2]).predict()).all()
