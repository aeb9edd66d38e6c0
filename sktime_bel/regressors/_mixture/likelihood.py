"""From a model's outputs to a mixture of logistic distributions, and the gradient of its loss.

Arrays end in (lead, row). The *main* outputs are the error's mean, the logarithm of its scale, its
lean, and the log-odds of landing on each bound that holds a mass. The lean stretches the highest
component and shrinks the lowest, so that the spread can grow on one side. The mean moves only the
errors that land on no bound, so where those are rare it can do little harm. The *shape* outputs are
each component's logit, offset and log width.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

MEAN = 0
LOG_SCALE = 1
LEAN = 2
ODDS = slice(3, None)
# Shapes with a deviation of about 1. One is even and can turn either way, and one is exponential.
_EVEN = np.array([0.0, 0.0, 0.0, -0.6, 0.0, 0.6, *np.log([0.4, 0.6, 0.4])])
_SKEWED = np.array([0.2, 0.1, -0.5, -0.78, -0.1, 1.45, *np.log([0.08, 0.22, 0.6])])

# Limits that keep single precision finite: on logarithms, and on an error in widths.
_LARGEST_LOG = 12.0
_FARTHEST = 40.0
# A larger lean would stand in for a bias that the mean may not learn, and make ranges absurd.
_LARGEST_LEAN = 1.5
# One error pulls on a scale, or on the mean, as if it were at most so many widths.
_STRONGEST_PULL = 10.0
# The least that is taken to lie on no bound, and the least of that which stays off their edges.
_LEAST_INSIDE = 0.005
_LEAST_KEPT = 0.3
_ROUNDS = 3


def first_shape(skew: np.ndarray) -> np.ndarray:
    """Return the shape outputs before any learning, for each lead's skew from -1 to 1."""
    shape = _EVEN[:, None] + np.abs(skew) * (_SKEWED - _EVEN)[:, None]
    shape[3:6] *= np.where(skew < 0, -1, 1)
    return shape


class Components(NamedTuple):
    """An error is on a bound, or else ``centre + scale * (offset + width * logistic noise)``."""

    #: The probability of each bound.
    masses: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(
        cls, main: np.ndarray, shape: np.ndarray, bounds: np.ndarray, centred: bool = True
    ) -> Self:
        """Read outputs, given the errors that would land on the ``bounds``.

        The offsets are ``centred``, so that the whole has the mean that the outputs state.
        """
        logits, offsets, log_widths = shape.reshape(3, -1, *shape.shape[1:])
        weights = _exp(logits)
        weights /= weights.sum(axis=0)
        stretch = _stretch(main, shape)
        offsets = offsets * stretch
        if centred:
            offsets = offsets - (weights * offsets).sum(axis=0)
        # Whatever has been learned, a bound that is further off is less likely.
        masses = _exp(main[ODDS] - np.abs(bounds))
        centre = main[MEAN]
        if len(masses):
            masses /= 1 + masses.sum(axis=0)
            centre = centre_of(centre, masses, bounds)
        return cls(
            masses, centre, _exp(main[LOG_SCALE]), weights, offsets, _exp(log_widths) * stretch
        )

    def allowing_for_tails(
        self, mean: np.ndarray, bounds: np.ndarray, edges: np.ndarray, outward: np.ndarray
    ) -> Self:
        """Lessen each mass by what the components put on its bound, by reaching over its edge.

        The centre then moves with the masses, which changes their tails, so it is done again.
        """
        found = self
        for _ in range(_ROUNDS):
            z = (self.offsets - ((edges - found.centre) / self.scale)[:, None]) / self.widths
            tails = (self.weights * expit(outward[:, None] * z)).sum(axis=1)
            rest = (1 - self.masses.sum(axis=0)) / np.maximum(1 - tails.sum(axis=0), _LEAST_KEPT)
            masses = np.maximum(self.masses - rest * tails, 0.0)
            found = self._replace(masses=masses, centre=centre_of(mean, masses, bounds))
        return found


def centre_of(mean: np.ndarray | float, masses: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the mean of the errors on no bound: what makes up for the masses, plus ``mean``."""
    return mean - (masses * bounds).sum(axis=0) / _inside(masses)


def level_off(main: np.ndarray) -> np.ndarray:
    """Make a scale above its usual one linear in its output, in place. Return the slope of that.

    In a storm all features are extreme at once, and their factors must then add and not multiply.
    """
    above = np.maximum(main[LOG_SCALE], 0)
    main[LOG_SCALE] += np.log1p(above) - above
    return 1 / (1 + above)


def _sides(shape: np.ndarray) -> np.ndarray:
    """Return what the lean is multiplied by in each component: from -1 to 1."""
    n = len(shape) // 3
    return (np.arange(n, dtype=np.float32) * (2 / (n - 1)) - 1)[:, None, None]


def _stretch(main: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.exp(_sides(shape) * np.minimum(np.maximum(main[LEAN], -_LARGEST_LEAN), _LARGEST_LEAN))


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(np.maximum(logs, -_LARGEST_LOG), _LARGEST_LOG))


def _inside(masses: np.ndarray) -> np.ndarray:
    return np.maximum(1 - masses.sum(axis=0), _LEAST_INSIDE)


def gradient(
    main: np.ndarray,
    shape: np.ndarray,
    errors: np.ndarray,
    bounds: np.ndarray,
    squares: np.ndarray | float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradient of each error's negative log likelihood, by both kinds of output.

    Three components follow the bulk of a skewed error and miss some of its mean. So the mean also
    gets ``squares`` times the gradient of half its squared error over the scale.
    """
    masses, centre, scale, weights, offsets, widths = Components.of(main, shape, bounds)
    d_main = np.empty_like(main)
    d_shape = np.empty_like(shape)
    d_logits, d_offsets, d_log_widths = d_shape.reshape(3, *weights.shape)

    standard = (errors - centre) / scale
    mean = main[MEAN]
    z = (standard - offsets) / widths
    tail = np.exp(-np.minimum(np.abs(z), _FARTHEST))
    bulk = 1 / (1 + tail)
    # How far each component is responsible for the error, and how the error pulls on it.
    shares = weights * tail * bulk * bulk / widths
    shares /= shares.sum(axis=0)
    pulls = np.copysign(2 * bulk - 1, z) * shares
    by_offset = pulls / widths
    pull = by_offset.sum(axis=0)

    np.subtract(weights * (1 + pull * offsets), shares, out=d_logits)
    np.subtract(weights * pull, by_offset, out=d_offsets)
    np.subtract(shares, np.minimum(z * pulls, _STRONGEST_PULL), out=d_log_widths)
    d_offsets *= _stretch(main, shape)
    d_main[LEAN] = (_sides(shape) * (d_offsets * shape[3:6] + d_log_widths)).sum(axis=0)
    d_main[LEAN] *= (np.abs(main[LEAN]) < _LARGEST_LEAN) | (d_main[LEAN] * main[LEAN] > 0)
    d_main[MEAN] = -pull / scale
    d_main[LOG_SCALE] = 1 - np.minimum(pull * standard, _STRONGEST_PULL)
    if len(masses):
        # The masses learn as a classifier does, and the components from the other errors.
        landed = errors == bounds
        inside = ~landed.any(axis=0)
        d_shape *= inside
        d_main[: LEAN + 1] *= inside
        d_main[ODDS] = masses - landed
        squares = squares * _inside(masses)
        mean = mean * _inside(masses)
    d_main[MEAN] += squares * np.clip((mean - errors) / scale, -_STRONGEST_PULL, _STRONGEST_PULL)
    return d_main, d_shape
