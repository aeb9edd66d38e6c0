import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sktime_bel import ANFISForecaster, BELFISForecaster, DBELForecaster, WindowForecaster
from sktime_bel.baselines import PersistenceBaseline
from sktime_bel.context import Memory, Recurrence, Scale, Season, Trend


def test_parts_add_up_for_every_forecaster(forecaster_class, driven):
    y, X = driven(150, gaps=0.03)
    f = forecaster_class(calibrate=False).fit(y, X, [1, 2])
    parts = f.explain([1, 2, 7])
    assert parts.index.equals(f.predict().index)
    assert_allclose(parts.sum(axis=1), f.predict())


@pytest.mark.parametrize(
    ("context", "first"),
    [
        ([Scale("log"), Memory(), Recurrence(24)], ["last value", "return to normal"]),
        ([Season((24,))], ["last value", "season"]),
        ([Season((24,)), Trend()], ["anchor", "return to normal"]),
    ],
)
def test_parts_add_up_with_any_context_bounds_and_a_nowcast(context, first, driven):
    y, X = driven(400)
    f = DBELForecaster(context=context, bounds=(9.9, 10.1), known_ahead=["b"], calibrate=False)
    f.fit(y[:390].mask(y.index[:390] > y.index[387]), X[:390], [1, 3])
    parts = f.explain(X=X)
    assert list(parts)[:2] == first
    assert_allclose(parts.sum(axis=1), f.predict(X=X))


@pytest.mark.parametrize("pooling", ["local", "global"])
def test_parts_add_up_in_a_panel(pooling, driven):
    panel = pd.concat({k: driven(80, k)[0].to_frame() for k in range(3)})
    f = DBELForecaster(pooling=pooling, calibrate=False).fit(panel, fh=[1, 2])
    assert_allclose(f.explain().sum(axis=1), f.predict()["y"])


@pytest.mark.parametrize("forecaster", [BELFISForecaster, WindowForecaster])
def test_a_known_cause_is_found(forecaster):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["cause", "bystander"])
    X.iloc[-1] = 2.5
    y = 3 * X["cause"].shift(fill_value=0) + 0.3 * rng.normal(size=1500)
    parts = forecaster(calibrate=False).fit(y.rename("y"), X, [1]).explain().iloc[0]
    assert parts["cause"] == pytest.approx(7.5, abs=0.6)
    assert abs(parts["bystander"]) < 0.4
    assert parts["last value"] == pytest.approx(y.iloc[-1])


@pytest.mark.parametrize("name", ["cycle", "memory", "trend", "recurrence", "anchor", "window"])
def test_an_inputs_name_is_only_a_name(name, driven):
    y, X = driven(400)
    y.iloc[-2:] = np.nan
    f = DBELForecaster(context=[Memory(), Recurrence(24), Trend()])
    plain, named = (f.clone().fit(y, x, [1, 2]) for x in (X, X.rename(columns={"a": name})))
    pd.testing.assert_frame_equal(named.predict_interval(), plain.predict_interval())
    expected = plain.explain().rename(columns={name: f"{name} (ours)", "a": name})
    pd.testing.assert_frame_equal(named.explain(), expected)


def test_persistence_is_its_last_value_alone(driven):
    parts = PersistenceBaseline().fit(*driven(), [1, 2]).explain()
    assert_allclose(parts.drop(columns="last value"), 0, atol=1e-9)


def test_brief_rules_fit_two_screens_and_keep_to_real_ranges(driven):
    y, X = driven(600)
    f = BELFISForecaster(calibrate=False).fit(y, 400 + 30 * X, [1])
    lines = f.format_rules().splitlines()
    assert len(lines) <= 48 < len(f.format_rules(full=True).splitlines())
    assert max(map(len, lines)) <= 100
    ranges = re.findall(r"[ab]\[t\S*\] is (\d+) to (\d+)", "\n".join(lines))
    assert ranges
    assert all(280 < int(low) <= int(high) < 520 for low, high in ranges)


@pytest.mark.parametrize("last", [-2, 2])
def test_active_rules_are_those_of_the_present_regime(last):
    x = np.append(np.random.default_rng(0).normal(size=999), last)
    y = pd.Series(np.abs(np.roll(x, 1)), name="y")
    f = ANFISForecaster(1, context=None, calibrate=False).fit(y, pd.DataFrame({"x": x}), [1])
    strongest = f.active_rules().split("Rule")[1]
    slope = float(re.search(r"([-+][\d.]+) x\[t\]", strongest)[1])
    assert slope * last > 0
