"""Rules on learned directions, and the work that leads share."""

from copy import deepcopy

import numpy as np
import pytest

from sktime_bel.kernels import directions, fuzzy
from sktime_bel.regressors import (
    ANFISRegressor,
    BELFISRegressor,
    BELRFSRegressor,
    ELFISRegressor,
    LOLIMOTRegressor,
)
from sktime_bel.regressors._band import Band

FAMILY = [ANFISRegressor, BELFISRegressor, BELRFSRegressor, ELFISRegressor, LOLIMOTRegressor]


@pytest.mark.parametrize("bell", [False, True])
def test_gradient_is_the_numerical_one(bell):
    rng = np.random.default_rng(0)
    x, targets, weight = rng.normal(size=(40, 5)), rng.normal(size=(40, 2)), rng.random(40)
    learned = [0.4 * rng.normal(size=shape) for shape in ((4, 5), (6, 3), (3, 6))]
    rules = np.tile(np.arange(2), 3), np.repeat(np.eye(3, dtype=bool), 2, axis=0), bell

    def loss():
        maps, consequents, premises = learned
        v = x @ maps[:2].T
        strengths = fuzzy.firing_strengths(np.arcsinh(v), np.arange(40), premises, *rules)
        outputs = (np.column_stack([v, np.ones(40)]) @ consequents.T).reshape(40, 2, 3)
        errors = np.abs((outputs * strengths[:, None]).sum(axis=2) + x @ maps[2:].T - targets)
        return weight @ np.where(errors < 1, errors**2 / 2, errors - 0.5).sum(axis=1) / 40

    found = directions.gradient(x, targets, weight, *learned, *rules, 1.0)
    for values, slopes in zip(learned, found, strict=True):
        for at in np.ndindex(values.shape):
            before = loss()
            values[at] += 1e-7
            assert slopes[at] == pytest.approx((loss() - before) / 1e-7, abs=3e-4)


@pytest.fixture(scope="module")
def needle():
    """Three of 40 columns matter, and two of them only together."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 40))
    return X, X[:, 3] * X[:, 17] + X[:, 30] + 0.2 * rng.normal(size=len(X))


@pytest.mark.parametrize("cls", FAMILY)
def test_directions_find_an_interaction_among_many_columns(needle, cls):
    X, y = needle
    assert cls(n_lags=2).fit(X[:10_000], y[:10_000]).score(X[10_000:], y[10_000:]) > 0.8


@pytest.mark.parametrize("cls", [cls for cls in FAMILY if cls is not ELFISRegressor])
def test_directions_do_not_learn_noise(needle, cls):
    X = needle[0]
    y = X[:, 30] + np.random.default_rng(1).normal(size=len(X))
    assert cls(n_lags=2).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.44  # 0.47 is linear.


def test_online_learning_reaches_every_column_and_its_path_is_each_state(needle):
    X, y = needle
    model, changed = BELFISRegressor(n_lags=2).fit(X[:2000], y[:2000]), y + 2 * X[:, 9]
    early = deepcopy(model).partial_fit(X[2000:2100], changed[2000:2100])
    path = model.partial_fit_path(X[2000:10_000], changed[2000:10_000], [100, 8000])
    np.testing.assert_allclose(path.predict(X[:2]), [early.predict(X)[0], model.predict(X)[1]])
    assert model.score(X[10_000:], changed[10_000:]) > 0.8


@pytest.mark.parametrize("cls", FAMILY)
def test_each_lead_of_a_band_sees_its_own_columns_only(needle, cls):
    X, y = needle
    Y = np.column_stack([y + 3 * X[:, 38], X[:, 39] - y + X[:, 38]])
    band = Band(
        X,
        np.arange(38),
        [np.arange(39), np.delete(np.arange(40), 38)],
        Y,
        np.arange(len(y)),
        [1, 2],
    )
    models = [cls(n_lags=2), cls(n_lags=2)]
    cls.fit_band(models, band)
    first, second = (np.var(m.predict(band.examples(k)[0]) - Y[:, k]) for k, m in enumerate(models))
    assert first < 0.5
    assert 1 < second < 1.5


def test_printed_consequents_are_the_model_s(needle):
    X, y = needle[0][:3000], needle[1][:3000]
    system = ANFISRegressor(n_lags=2).fit(X, y).system_
    outputs = np.column_stack([c + X[:9] @ s for c, s in map(system.consequent, range(12))])
    np.testing.assert_allclose(
        (system.premises.fire(X[:9]) * outputs).sum(1), system.predict(X[:9])
    )


def test_with_fixed_rules_the_linear_model_learns_as_least_squares_would():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 40))
    y = np.tanh(X[:, 0]) + 0.1 * rng.normal(size=3000) + X[:, 1] * (np.arange(3000) >= 2000) / 4
    system = ANFISRegressor(n_rules=3, ridge=1e-6).fit(X[:2000], y[:2000]).system_
    after = system.with_fixed_rules().adapt(
        X[2000:], y[2000:], np.ones(1000), 1.0, np.array([1000])
    )[0]
    n_linear, design = len(system.linear), np.column_stack([np.ones(3000), X])
    assert (after.consequents[:-n_linear] == system.consequents[:-n_linear]).all()
    expected = system.predict(X) + design @ np.linalg.lstsq(design, y - system.predict(X))[0]
    np.testing.assert_allclose(after.predict(X), expected, atol=1e-3)
