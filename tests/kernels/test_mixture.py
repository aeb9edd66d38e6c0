import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import logistic, norm

from sktime_bel.distributions import Mixture

TO_SCALE = np.sqrt(3) / np.pi


@pytest.mark.parametrize("normal", [False, True])
def test_quantiles_and_tails_are_those_of_a_plain_search(normal):
    rng, odds = np.random.default_rng(0), np.array([2.0, -9.0, 0.0, 9.0, -0.3])
    weights, means = rng.dirichlet([0.5] * 4, (30, 1)), 5 * rng.normal(size=(30, 1, 4))
    deviations = np.exp(2 * rng.normal(size=means.shape))
    mixture, (law, k) = (
        Mixture(weights, means, deviations, normal),
        [(logistic, TO_SCALE), (norm, 1)][normal],
    )
    found = mixture.quantiles(odds)
    for w, m, d, own in zip(weights[:, 0], means[:, 0], deviations[:, 0], found[:, 0], strict=True):
        expected = [
            brentq(lambda x, *a: a[0] @ law.cdf(x, *a[1:3]) - a[3], -1e5, 1e5, (w, m, k * d, p))
            for p in expit(odds)
        ]
        np.testing.assert_allclose(own, expected, atol=1e-5 * d.max())
    np.testing.assert_allclose(mixture.beyond(found[..., 0], 1), expit(-2), atol=1e-6)


def test_the_mean_within_bounds_is_that_of_clipped_draws():
    rng = np.random.default_rng(0)
    mixture = Mixture(*np.array([[[[0.3, 0.7]]], [[[-1.0, 2.0]]], [[[0.5, 2.0]]]]))
    first = rng.random(400_000) < 0.3
    draws = rng.logistic(np.where(first, -1, 2), TO_SCALE * np.where(first, 0.5, 2))
    found = mixture.mean_within(np.zeros((1, 1)), np.full((1, 1), 3.0)).item()
    assert found == pytest.approx(draws.clip(0, 3).mean(), abs=0.01)
