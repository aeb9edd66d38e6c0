"""From the outputs of an error model's members to one mixture."""

from typing import NamedTuple

import numpy as np

from sktime_bel.distributions import Mixture
from sktime_bel.kernels.mixture import LOGISTIC_DEVIATION
from sktime_bel.regressors import likelihood

# The mass on a bound is a component so narrow, and so many of its widths beyond the bound, that
# the support cuts all of it back onto the bound.
_NARROW = 0.02
_BEYOND = 20.0
# A bound that is so many deviations away, as an open one is, holds no mass.
_FAR = 1e6
# A forecast lies at most so many deviations from its distribution's mean.
_MOST_BIAS = 0.9


class Components(NamedTuple):
    """Each is (component, lead, origin)."""

    weights: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    #: The means once the bounds have cut them.
    landings: np.ndarray


def components(
    main: np.ndarray,
    shape: np.ndarray,
    parameter_variance: np.ndarray,
    bounds: np.ndarray,
    sides: list[int],
    centred: bool,
) -> np.ndarray:
    """Return one member's `Components`, stacked. ``bounds`` are those of `MixtureInputs`."""
    is_far = ~(np.abs(bounds[0]) < _FAR)
    main[likelihood.ODDS][is_far] = -np.inf
    bounds, rounding_edges = np.where(is_far, 0.0, bounds)
    outward = (2 * np.array(sides) - 1)[:, None, None]
    found = likelihood.Components.of(main, shape, bounds, centred)
    if sides:
        found = found.allowing_for_tails(main[likelihood.MEAN], bounds, rounding_edges, outward)

    variances = (LOGISTIC_DEVIATION * found.widths) ** 2
    total_variance = (found.weights * (variances + found.offsets**2)).sum(axis=0)
    means = found.centre + found.scale * found.offsets
    inside = Components(
        weights=found.weights * (1 - found.masses.sum(axis=0)),
        means=means,
        deviations=found.scale * np.sqrt(variances + parameter_variance * total_variance),
        landings=means,
    )
    if not sides:
        return np.stack(inside)
    width = _NARROW * (found.scale + np.abs(bounds))
    on_bounds = Components(
        weights=found.masses,
        means=bounds + outward * _BEYOND * width,
        deviations=width,
        landings=bounds,
    )
    return np.concatenate([np.stack(inside), np.stack(on_bounds)], axis=1)


def joined(stacked: np.ndarray, n_members: int, leans: bool) -> tuple[Mixture, np.ndarray]:
    """Return the mixture of all members' `components`, and its deviation within the bounds."""
    parts = Components(*stacked.transpose(0, 3, 2, 1))
    weights = parts.weights / n_members
    is_inside = parts.means == parts.landings
    mean, variance = Mixture(weights, parts.landings, parts.deviations * is_inside).moments()
    found = Mixture(weights, parts.means, parts.deviations)
    deviation = np.sqrt(variance)
    if not leans:
        return found, deviation
    short = np.maximum(np.abs(mean) - _MOST_BIAS * deviation, 0.0) / 2
    factor = 1 + short / (_MOST_BIAS * deviation)
    return found.scaled(factor, (1 - factor) * mean - np.sign(mean) * short), factor * deviation
