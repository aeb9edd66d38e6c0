import numpy as np
import pytest
from scipy.special import softmax

from sktime_bel.kernels import fuzzy, rls
from sktime_bel.regressors import Affine, Premises
from sktime_bel.regressors._fuzzy.least_squares import Equations, Rows

N = fuzzy.BLOCK + 37


@pytest.fixture(params=["grid-gaussian", "grid-bell", "cluster-gaussian", "cluster-bell"])
def problem(request):
    rng = np.random.RandomState(0)
    X = rng.normal(size=(N, 3))
    scaling, bell = Affine.standardising(X), request.param.endswith("bell")
    if request.param.startswith("grid"):
        premises = Premises.grid(X, scaling, 2, bell)
    else:
        premises = Premises.clustered(X, scaling, 5, bell, rng)
    premises.params += rng.normal(scale=0.2, size=premises.params.shape)
    z = np.column_stack([np.ones(N), X])
    rows = Rows(premises.variables(X), z, 2 * rng.normal(size=N), rng.uniform(0.5, 2, N))
    return premises, rows, rng.normal(size=(premises.n_rules, 4))


def textbook_strengths(u, premises):
    centre, width, slope = premises.params[0], *np.exp(premises.params[1:])
    x = (u[:, premises.axes] - centre) / width
    membership = 1 / (1 + np.abs(x) ** (2 * slope)) if premises.bell else np.exp(-(x**2) / 2)
    products = np.column_stack([membership[:, used].prod(axis=1) for used in premises.uses.T])
    return products / products.sum(axis=1, keepdims=True)


def test_firing_strengths_are_normalised_products(problem):
    premises, rows, _ = problem
    found = fuzzy.firing_strengths(rows.u, np.arange(N), *premises.layout)
    np.testing.assert_allclose(found, textbook_strengths(rows.u, premises), atol=1e-12)


def test_far_from_every_rule_the_strengths_still_add_up(problem):
    premises, rows, _ = problem
    found = fuzzy.firing_strengths(1e6 * rows.u, np.arange(N), *premises.layout)
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_premise_gradient_matches_differences(problem):
    premises, rows, theta = problem

    def huber_loss():
        forecast = ((textbook_strengths(rows.u, premises) @ theta) * rows.z).sum(axis=1)
        size = np.abs(forecast - rows.target)
        return rows.weight @ np.where(size < 2, size**2 / 2, 2 * size - 2)

    numerical = np.zeros_like(premises.params)
    for at in np.ndindex(numerical.shape):
        for step in (1e-6, -1e-6):
            premises.params[at] += step
            numerical[at] += huber_loss() / (2 * step)
            premises.params[at] -= step
    found = fuzzy.gradient(*rows.arrays, np.arange(N), *premises.layout, theta, 2.0)
    np.testing.assert_allclose(found, numerical, atol=1e-5)


def test_normal_equations_are_the_design_matrix_s(problem):
    premises, rows, _ = problem
    design = (textbook_strengths(rows.u, premises)[:, :, None] * rows.z[:, None]).reshape(N, -1)
    found = Equations.of(rows, [np.arange(N)], premises)
    np.testing.assert_allclose(found.gram[0], design.T * rows.weight @ design, atol=1e-9)
    np.testing.assert_allclose(found.moment[0], design.T * rows.weight @ rows.target, atol=1e-9)
    assert found.square[0] == pytest.approx(rows.weight @ rows.target**2)


@pytest.mark.parametrize("forgetting", [1.0, 0.98])
def test_recursive_least_squares_is_weighted_ridge(forgetting):
    rng = np.random.default_rng(0)
    strengths, z = softmax(rng.normal(size=(80, 3)), axis=1), rng.normal(size=(80, 2))
    target, weight = rng.normal(size=80), rng.uniform(0.5, 2, 80)
    theta, path = np.zeros(6), np.empty((2, 6))
    stops = np.array([30, 80])
    before = rls.learn(
        strengths,
        z,
        target,
        weight,
        theta,
        np.eye(6),
        forgetting,
        np.zeros(6),
        np.inf,
        np.inf,
        stops,
        path,
    )
    design = (strengths[:, :, None] * z[:, None]).reshape(80, -1)
    for n, found in zip(stops, path, strict=True):
        weighted = design[:n].T * weight[:n] * forgetting ** np.arange(n)[::-1]
        gram = weighted @ design[:n] + forgetting**n * np.eye(6)
        np.testing.assert_allclose(found, np.linalg.solve(gram, weighted @ target[:n]))
    assert before[30] == pytest.approx(design[30] @ path[0])
