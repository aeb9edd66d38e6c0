"""Boosted rules against hand-worked and slow references."""

import itertools

import numpy as np
import pytest

from sktime_bel.kernels import running
from sktime_bel.regressors import BoostedRules, Booster, Examples


def slow_output(rules, x):
    total = 0.0
    for columns, ramps, consequents in zip(*rules.arrays()[:3], strict=True):
        highs = [np.interp(x[at], ramp, [0, 1]) for at, ramp in zip(columns, ramps, strict=True)]
        for wanted in itertools.product([0, 1], repeat=len(columns)):
            degrees = [h if is_high else 1 - h for h, is_high in zip(highs, wanted, strict=True)]
            total += np.prod(degrees) * consequents[np.dot(wanted, 2 ** np.arange(len(columns)))]
    return total


def test_the_output_is_the_sum_of_all_rules():
    rng = np.random.default_rng(0)
    rules = BoostedRules.blank(5, 3)
    rules.columns[:] = rng.integers(6, size=rules.columns.shape)
    rules.ramps[:] = np.sort(rng.normal(size=rules.ramps.shape))
    rules.consequents[:] = rng.normal(size=rules.consequents.shape)
    X = rng.normal(size=(6, 300))
    np.testing.assert_allclose(rules.predict(X), [slow_output(rules, x) for x in X.T], atol=1e-4)
    by_strengths = (rules.strengths(X[:, 0]) * rules.consequents).sum()
    assert by_strengths == pytest.approx(slow_output(rules, X[:, 0]), abs=1e-4)


def test_a_first_system_on_a_flag_as_worked_by_hand():
    # Each member learns 50 rows with the flag, whose error of 4 pulls as 1.5, and 50 of -1 without.
    flag = np.tile([0, 1], 100).astype(np.float32)
    examples = Examples.of(flag[None], np.repeat([0, 1], 100))
    found = Booster(n_systems=1, n_inputs=1, rate=0.5).fit(examples, 5 * flag - 1)
    expected = 0.5 * np.array([-1, 1.5]) * 50 / (50 + 30)
    np.testing.assert_allclose(found.members[0].consequents, [expected], rtol=1e-6)
    np.testing.assert_allclose(found.held_out, np.tile(expected, 100), rtol=1e-6)


@pytest.mark.parametrize("has_signal", [True, False])
def test_a_product_is_learned_and_noise_is_not(has_signal):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 6000)).astype(np.float32)
    truth = has_signal * np.tanh(X[2]) * (X[5] > 0)
    examples = Examples.of(X, np.arange(6000) % 3)
    found = Booster(100, 3, 0.3).fit(examples, truth + 0.3 * rng.normal(size=6000))
    assert np.std(found.held_out - truth) < (0.09 if has_signal else 0.04)


def test_latest_means_skip_gaps_and_keep_to_their_series():
    values = np.array([100, 1, np.nan, 3, 8.0])
    found = running.latest_means(values, np.array([4]), np.array([3]), np.array([1, 3, 9]))
    np.testing.assert_allclose(found[:, 0], [8, 5.5, 4])
