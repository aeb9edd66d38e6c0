"""From the outputs of an error model's members to one mixture."""

import numpy as np

from sktime_bel.distributions import Mixture
from sktime_bel.kernels.mixture import LOGISTIC_DEVIATION
from sktime_bel.regressors import likelihood

# The mass on a bound is a narrow component so many of its widths beyond it, where it is cut off.
_NARROW, _BEYOND = 0.02, 20.0
# A forecast lies at most so many deviations from its distribution's mean.
_MOST_BIAS = 0.9


def components(
    main: np.ndarray,
    shape: np.ndarray,
    doubt: np.ndarray,
    bounds: np.ndarray,
    sides: list[int],
    centred: bool,
) -> np.ndarray:
    """Return one member's weights, means, deviations, and means once the bounds have cut them.

    Each is (component, lead, origin). ``doubt`` and ``bounds`` are those of `Shown`.
    """
    # A bound that is open, or that the series has left far behind, holds no mass.
    far = ~(np.abs(bounds[0]) < 1e6)
    main[likelihood.ODDS][far], (bounds, edges) = -np.inf, np.where(far, 0.0, bounds)
    outward = (2 * np.array(sides) - 1)[:, None, None]
    found = likelihood.Components.of(main, shape, bounds, centred)
    if sides:
        found = found.allowing_for_tails(main[likelihood.MEAN], bounds, edges, outward)
    means = found.centre + found.scale * found.offsets
    weights = found.weights * (1 - found.masses.sum(axis=0))
    squares = (LOGISTIC_DEVIATION * found.widths) ** 2
    squares += doubt * (found.weights * (squares + found.offsets**2)).sum(axis=0)
    inside = np.stack([weights, means, found.scale * np.sqrt(squares), means])
    if not sides:
        return inside
    width = _NARROW * (found.scale + np.abs(bounds))
    beyond = bounds + outward * _BEYOND * width
    return np.concatenate([inside, np.stack([found.masses, beyond, width, bounds])], axis=1)


def joined(parts: np.ndarray, n_members: int, leans: bool) -> tuple[Mixture, np.ndarray]:
    """Return the mixture of the members' `components`, and its deviation.

    One that ``leans`` is of an uncorrected forecast. If its errors were all on one side, it is
    stretched to reach the forecast.
    """
    weights, means, deviations, landings = parts.transpose(0, 3, 2, 1)
    weights = weights / n_members
    mean, variance = Mixture(weights, landings, deviations * (means == landings)).moments()
    found, deviation = Mixture(weights, means, deviations), np.sqrt(variance)
    if not leans:
        return found, deviation
    short = np.maximum(np.abs(mean) - _MOST_BIAS * deviation, 0.0) / 2
    factor = 1 + short / (_MOST_BIAS * deviation)
    return found.scaled(factor, (1 - factor) * mean - np.sign(mean) * short), factor * deviation
