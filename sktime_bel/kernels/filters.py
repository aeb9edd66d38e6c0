"""A bank of Kalman filters for a level and its slope, averaged by how well each has forecast.

Variances are in units of the noise, which is estimated along the way.
"""

import numpy as np

from sktime_bel.kernels._compile import compiled, scalar

# A filter is a row of the bank. It has the variances of the level's lasting moves, of those that
# the slope sets out to undo, and of the slope's own moves; what the first two leave of 1 is noise.
# Then come the slope's variance at the start, and its place among the `DAMPINGS`.
LASTING, PASSING, TURNING, FIRST_SLOPE, KIND = range(5)
#: What is left of a slope after a step.
DAMPINGS = (1.0, 0.95, 0.8)

# A filter's state: level and slope, and their covariance.
LEVEL, SLOPE, P_LEVEL, P_BOTH, P_SLOPE = range(5)
# Its record, as fading sums: squared errors and log variances one step ahead, and the sizes of the
# errors of a forecast that is held for some steps, with that forecast's level and slope.
SQUARES, LOGS, FAR_ERRORS, HELD_LEVEL, HELD_SLOPE = range(5, 10)
# Its log prior, and its weight.
PRIOR, WEIGHT = 10, 11
STATE_SIZE = 12


@scalar
def _noise(filter_: np.ndarray) -> float:
    return 1.0 - filter_[LASTING] - filter_[PASSING]


@scalar
def begin(bank: np.ndarray, state: np.ndarray, value: float) -> None:
    for k in range(len(bank)):
        s = state[k]
        s[LEVEL], s[HELD_LEVEL] = value, value
        s[P_LEVEL], s[P_SLOPE] = _noise(bank[k]), bank[k, FIRST_SLOPE]


@scalar
def predict(bank: np.ndarray, state: np.ndarray) -> float:
    """Move each filter on by a step, and return their mean level."""
    mean = 0.0
    for k in range(len(bank)):
        s, phi, passing = state[k], DAMPINGS[int(bank[k, KIND])], bank[k, PASSING]
        undone = (1 - phi) / phi
        s[SLOPE] *= phi
        s[LEVEL] += s[SLOPE]
        s[HELD_SLOPE] *= phi
        s[HELD_LEVEL] += s[HELD_SLOPE]
        s[P_LEVEL] += 2 * phi * s[P_BOTH] + phi * phi * s[P_SLOPE] + bank[k, LASTING] + passing
        s[P_BOTH] = phi * s[P_BOTH] + phi * phi * s[P_SLOPE] - undone * passing
        s[P_SLOPE] = phi * phi * s[P_SLOPE] + bank[k, TURNING] + undone * undone * passing
        mean += s[WEIGHT] * s[LEVEL]
    return mean


@scalar
def lasting(bank: np.ndarray, state: np.ndarray) -> float:
    """Return the share of the noise that moves the level for good."""
    share = 0.0
    for k in range(len(bank)):
        share += state[k, WEIGHT] * bank[k, LASTING]
    return share


@scalar
def shift(bank: np.ndarray, state: np.ndarray, move: float, scale: float) -> None:
    """Move every level, which is then known no better than one value tells, and scale its slope."""
    for k in range(len(bank)):
        state[k, LEVEL] += move
        state[k, HELD_LEVEL] += move
        state[k, P_LEVEL] += _noise(bank[k])
        state[k, SLOPE] *= scale
        state[k, HELD_SLOPE] *= scale


@scalar
def correct(bank: np.ndarray, state: np.ndarray, value: float, size: float, keep: float) -> float:
    """Take in a value whose noise has this ``size``. Return the level's mean gain."""
    gain = 0.0
    for k in range(len(bank)):
        s, noise = state[k], _noise(bank[k])
        error, variance = value - s[LEVEL], s[P_LEVEL] + noise
        s[SQUARES] = keep * s[SQUARES] + (error / size) ** 2 / variance
        s[LOGS] = keep * s[LOGS] + np.log(variance)
        s[FAR_ERRORS] = keep * s[FAR_ERRORS] + abs(value - s[HELD_LEVEL]) / size
        gain += s[WEIGHT] * s[P_LEVEL] / variance
        s[LEVEL] += s[P_LEVEL] / variance * error
        s[SLOPE] += s[P_BOTH] / variance * error
        s[P_SLOPE] -= s[P_BOTH] ** 2 / variance
        s[P_BOTH] *= noise / variance
        s[P_LEVEL] *= noise / variance
    return gain


@scalar
def hold(state: np.ndarray) -> None:
    """Make each filter's forecast from here the one on which it is judged for the next steps."""
    for k in range(len(state)):
        state[k, HELD_LEVEL], state[k, HELD_SLOPE] = state[k, LEVEL], state[k, SLOPE]


@scalar
def weigh(state: np.ndarray, count: float, near: float, far: float) -> None:
    """Weigh the filters by ``count`` errors. Their two likelihoods count to these powers."""
    best, total = -np.inf, 0.0
    for k in range(len(state)):
        s = state[k]
        misfit = 0.5 * near * (count * np.log(s[SQUARES] + 1e-20) + s[LOGS])
        s[WEIGHT] = s[PRIOR] - misfit - far * count * np.log(s[FAR_ERRORS] + 1e-10)
        best = max(best, s[WEIGHT])
    for k in range(len(state)):
        state[k, WEIGHT] = np.exp(state[k, WEIGHT] - best)
        total += state[k, WEIGHT]
    for k in range(len(state)):
        state[k, WEIGHT] /= total


@compiled
def variances(bank: np.ndarray, state: np.ndarray, count: float, n_steps: int) -> np.ndarray:
    """Return the error's variance at each lead: within the filters, and between them."""
    state, result = state.copy(), np.zeros(n_steps)
    for step in range(n_steps):
        mean = predict(bank, state)
        for k in range(len(bank)):
            s = state[k]
            own = (s[P_LEVEL] + _noise(bank[k])) * (s[SQUARES] + 1e-20) / max(count, 1.0)
            result[step] += s[WEIGHT] * (own + (s[LEVEL] - mean) ** 2)
    return result
