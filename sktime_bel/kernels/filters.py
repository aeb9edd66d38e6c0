"""A bank of Kalman filters for a level and its slope, averaged by how well each has forecast.

Variances are in units of the noise, which is estimated along the way.
"""

from functools import partial

import numpy as np

from sktime_bel.kernels._compile import compiled, inner, scalar, vectorised
from sktime_bel.kernels.elementary import LEAST_EXPONENT, exp, log

# A filter is a column of the bank. It has the variances of the level's lasting moves, of those that
# the slope sets out to undo, and of the slope's own moves; what the first two leave of 1 is noise.
# Then come the slope's variance at the start, and which of the `DAMPINGS` it has.
LASTING, PASSING, TURNING, FIRST_SLOPE, DAMPING = range(5)
#: What is left of a slope after a step.
DAMPINGS = (1.0, 0.95, 0.8)

# A filter's state is a column too, so that loops over the filters vectorise. It has the level
# and the slope, and their covariance.
LEVEL, SLOPE, P_LEVEL, P_BOTH, P_SLOPE = range(5)
# Its record, as fading sums: squared errors and log variances one step ahead, and the sizes of the
# errors of a forecast that is held for some steps, with that forecast's level and slope.
SQUARES, LOGS, FAR_ERRORS, HELD_LEVEL, HELD_SLOPE = range(5, 10)
# Its log prior, and its weight.
PRIOR, WEIGHT = 10, 11
STATE_SIZE = 12


# For the loops that run at every step.
_stepwise = partial(vectorised, _nrt=False)


@inner(scalar)
def _noise(bank: np.ndarray, k: int) -> float:
    return 1.0 - bank[LASTING, k] - bank[PASSING, k]


@inner(scalar)
def begin(bank: np.ndarray, s: np.ndarray, value: float) -> None:
    for k in range(s.shape[1]):
        s[LEVEL, k], s[HELD_LEVEL, k] = value, value
        s[P_LEVEL, k], s[P_SLOPE, k] = _noise(bank, k), bank[FIRST_SLOPE, k]


@inner(_stepwise)
def mean(s: np.ndarray, values: np.ndarray) -> float:
    """Average a value of each filter by their weights."""
    total = 0.0
    for k in range(s.shape[1]):
        total += s[WEIGHT, k] * values[k]
    return total


@inner(_stepwise)
def slope(bank: np.ndarray, s: np.ndarray, phi: float) -> float:
    """Return the part of the mean slope that has this damping."""
    total = 0.0
    for k in range(s.shape[1]):
        total += s[WEIGHT, k] * s[SLOPE, k] * (bank[DAMPING, k] == phi)
    return total


@inner(_stepwise)
def predict(bank: np.ndarray, s: np.ndarray) -> float:
    """Move each filter on by a step, and return their mean level."""
    for k in range(s.shape[1]):
        s[SLOPE, k] *= bank[DAMPING, k]
        s[LEVEL, k] += s[SLOPE, k]
    for k in range(s.shape[1]):
        s[HELD_SLOPE, k] *= bank[DAMPING, k]
        s[HELD_LEVEL, k] += s[HELD_SLOPE, k]
    for k in range(s.shape[1]):
        phi, passing = bank[DAMPING, k], bank[PASSING, k]
        undone, both, own = (1 - phi) / phi, phi * s[P_BOTH, k], phi * phi * s[P_SLOPE, k]
        s[P_LEVEL, k] += 2 * both + own + bank[LASTING, k] + passing
        s[P_BOTH, k] = both + own - undone * passing
        s[P_SLOPE, k] = own + bank[TURNING, k] + undone * undone * passing
    return mean(s, s[LEVEL])


@inner(scalar)
def shift(bank: np.ndarray, s: np.ndarray, move: float, scale: float) -> None:
    """Move every level, which is then known no better than one value tells, and scale its slope."""
    for k in range(s.shape[1]):
        s[LEVEL, k] += move
        s[HELD_LEVEL, k] += move
        s[P_LEVEL, k] += _noise(bank, k)
        s[SLOPE, k] *= scale
        s[HELD_SLOPE, k] *= scale


@inner(_stepwise)
def correct(bank: np.ndarray, s: np.ndarray, value: float, size: float, keep: float) -> float:
    """Take in a value whose noise has this ``size``. Return the level's mean gain."""
    gain, per_size = 0.0, 1 / size
    for k in range(s.shape[1]):
        variance = s[P_LEVEL, k] + _noise(bank, k)
        s[SQUARES, k] = keep * s[SQUARES, k] + ((value - s[LEVEL, k]) * per_size) ** 2 / variance
        s[LOGS, k] = keep * s[LOGS, k] + log(variance)
    for k in range(s.shape[1]):
        s[FAR_ERRORS, k] = keep * s[FAR_ERRORS, k] + abs(value - s[HELD_LEVEL, k]) * per_size
    for k in range(s.shape[1]):
        noise, error, own, both = _noise(bank, k), value - s[LEVEL, k], s[P_LEVEL, k], s[P_BOTH, k]
        precision = 1 / (own + noise)
        gain += s[WEIGHT, k] * own * precision
        s[LEVEL, k] += own * precision * error
        s[SLOPE, k] += both * precision * error
        s[P_SLOPE, k] -= both * both * precision
        s[P_BOTH, k], s[P_LEVEL, k] = both * noise * precision, own * noise * precision
    return gain


@inner(scalar)
def hold(s: np.ndarray) -> None:
    """Make each filter's forecast from here the one on which it is judged for the next steps."""
    for k in range(s.shape[1]):
        s[HELD_LEVEL, k], s[HELD_SLOPE, k] = s[LEVEL, k], s[SLOPE, k]


@_stepwise
def weigh(s: np.ndarray, count: float, near: float, far: float) -> None:
    """Weigh the filters by ``count`` errors. Their two likelihoods count to these powers."""
    best, total = -np.inf, 0.0
    for k in range(s.shape[1]):
        misfit = 0.5 * near * (count * log(s[SQUARES, k] + 1e-20) + s[LOGS, k])
        s[WEIGHT, k] = s[PRIOR, k] - misfit - far * count * log(s[FAR_ERRORS, k] + 1e-10)
    for k in range(s.shape[1]):
        best = max(best, s[WEIGHT, k])
    for k in range(s.shape[1]):
        behind = s[WEIGHT, k] - best
        s[WEIGHT, k] = exp(behind) * (behind > LEAST_EXPONENT)
        total += s[WEIGHT, k]
    for k in range(s.shape[1]):
        s[WEIGHT, k] /= total


@compiled
def variances(bank: np.ndarray, state: np.ndarray, count: float, n_steps: int) -> np.ndarray:
    """Return the error's variance at each lead: within the filters, and between them."""
    s, result = state.copy(), np.zeros(n_steps)
    for step in range(n_steps):
        level = predict(bank, s)
        for k in range(s.shape[1]):
            own = (s[P_LEVEL, k] + _noise(bank, k)) * (s[SQUARES, k] + 1e-20) / max(count, 1.0)
            result[step] += s[WEIGHT, k] * (own + (s[LEVEL, k] - level) ** 2)
    return result
