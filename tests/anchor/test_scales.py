"""The way to a scale and back, for values and for distributions."""

import numpy as np
import pytest
from scipy.special import logit

from sktime_bel.distributions import Link, Mixture, Support, Warp

POWERS = [0.0, 0.3, 0.5, 1.0]


@pytest.mark.parametrize("power", POWERS)
def test_every_value_comes_back_from_its_scale(power):
    link = Link(power, unit=20.0, low=0.05, high=30.0, offset=-2.0)
    y = np.array([-1e6, -3.0, -2.0, -1.0, 0.0, 18.0, 598.0, 599.0, 1e9])
    z = link.forward(y)
    assert (np.diff(z) > 0).all()
    np.testing.assert_allclose(link.back(z), y, atol=1e-9)


@pytest.mark.parametrize("power", POWERS)
def test_a_link_s_slope_is_its_derivative_and_has_no_step(power):
    link = Link(power, unit=20.0, low=0.05, high=30.0)
    y = np.array([-5.0, 1.0, 7.0, 600.0, 5000.0])
    z = link.forward(y)
    derivative = (link.back(z + 1e-6) - link.back(z - 1e-6)) / 2e-6
    np.testing.assert_allclose(link.slope(y), derivative, rtol=1e-4)


@pytest.mark.parametrize("chance_of_zero", [0.0, 0.3])
@pytest.mark.parametrize("power", POWERS)
def test_a_warp_agrees_with_simulation(power, chance_of_zero):
    link = Link(power, unit=10.0, low=0.01, high=8.0)
    warp = Warp.of(link, np.array([[0.2]]), chance_of_zero, floor=1.0)
    spread = np.array([[0.6]])
    weights = np.array([0.8, 0.2])
    means = np.array([-0.1, 0.4])
    deviations = np.array([0.7, 1.6])
    errors = Mixture(weights[None, None], means[None, None], deviations[None, None])

    rng = np.random.default_rng(0)
    component = rng.choice(2, 1_000_000, p=weights)
    drawn = rng.logistic(means[component], deviations[component] * np.sqrt(3) / np.pi)
    outcomes = np.maximum(link.back(0.2 + 0.6 * drawn), 1.0)
    outcomes[rng.random(len(outcomes)) < chance_of_zero] = 0.0

    assert warp.mean(spread, errors, Support()).item() == pytest.approx(outcomes.mean(), rel=0.01)
    alpha = np.array([0.02, 0.25, 0.5, 0.9, 0.99])
    quantiles = warp.quantiles(spread, errors, logit(alpha)).ravel()
    np.testing.assert_allclose(quantiles, np.quantile(outcomes, alpha), rtol=0.02)
    for edge in (-1.0, 0.0, 0.5, 5.0, 30.0):
        above = warp.beyond(spread, errors, np.array([[edge]]), 1).item()
        below = warp.beyond(spread, errors, np.array([[edge]]), -1).item()
        assert above == pytest.approx(np.mean(outcomes >= edge), abs=0.002)
        assert below == pytest.approx(np.mean(outcomes <= edge), abs=0.002)


def test_the_chance_of_the_floor_or_less_includes_the_floor():
    warp = Warp.of(Link(), Link().forward(np.array([[1.0]])), floor=1.0)
    one = np.array([[1.0]])
    assert warp.beyond(one, Mixture.single((1, 1)), one, -1).item() == pytest.approx(0.5)
