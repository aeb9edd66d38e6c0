"""A bank of Kalman filters for a level and its slope, averaged by how well each has forecast.

Variances are in units of the noise, which is estimated along the way.
"""

import numpy as np

from sktime_bel.kernels._compile import inner, scalar, stepwise
from sktime_bel.kernels.elementary import LEAST_EXPONENT, exp, log

# A filter is a column of the bank. It has the variances of the level's lasting moves, of those that
# the slope sets out to undo, and of the slope's own moves; what the first two leave of 1 is noise.
# Then come the slope's variance at the start, and what is left of a slope after a step.
LASTING, PASSING, TURNING, FIRST_SLOPE, DAMPING = range(5)

# A filter's state is a column too, so that loops over the filters vectorise. It has the level
# and the slope, and their covariance; the fading sums of its squared errors and log variances one
# step ahead; and its log prior.
LEVEL, SLOPE, P_LEVEL, P_BOTH, P_SLOPE, SQUARES, LOGS, PRIOR = range(8)
STATE_SIZE = 8
# A filter that is best for the next step may be poor further out, so it has a record for each of
# some horizons: a forecast that is held for so many steps, the fading sum of the sizes of that
# one's errors, and the filter's weight.
HELD_LEVEL, HELD_SLOPE, ERRORS, WEIGHT = range(4)
RECORD_SIZE = 4


@inner(scalar, inline="always")
def _noise(bank: np.ndarray, k: int) -> float:
    return 1.0 - bank[LASTING, k] - bank[PASSING, k]


@inner(scalar)
def begin(bank: np.ndarray, s: np.ndarray, records: np.ndarray, value: float) -> None:
    for k in range(s.shape[1]):
        for horizon in range(len(records)):
            records[horizon, HELD_LEVEL, k] = value
        s[LEVEL, k] = value
        s[P_LEVEL, k] = _noise(bank, k)
        s[P_SLOPE, k] = bank[FIRST_SLOPE, k]


@inner(stepwise)
def slope(bank: np.ndarray, s: np.ndarray, weights: np.ndarray, phi: float) -> float:
    """Return the part of the mean slope that has this damping."""
    total = 0.0
    for k in range(s.shape[1]):
        total += weights[k] * s[SLOPE, k] * (bank[DAMPING, k] == phi)
    return total


@inner(scalar, inline="always")
def predicted_covariance(
    lasting: float,
    passing: float,
    turning: float,
    phi: float,
    of_level: float,
    of_both: float,
    of_slope: float,
) -> tuple[float, float, float]:
    """Return one filter's covariance a step later."""
    undone = (1 - phi) / phi
    of_both *= phi
    of_slope *= phi * phi
    return (
        of_level + 2 * of_both + of_slope + lasting + passing,
        of_both + of_slope - undone * passing,
        of_slope + turning + undone * undone * passing,
    )


@inner(stepwise)
def predict(bank: np.ndarray, s: np.ndarray, records: np.ndarray) -> None:
    """Move each filter on by a step, and each forecast that is held."""
    for k in range(s.shape[1]):
        s[SLOPE, k] *= bank[DAMPING, k]
        s[LEVEL, k] += s[SLOPE, k]
    for horizon in range(len(records)):
        record = records[horizon]
        for k in range(s.shape[1]):
            record[HELD_SLOPE, k] *= bank[DAMPING, k]
            record[HELD_LEVEL, k] += record[HELD_SLOPE, k]
    for k in range(s.shape[1]):
        s[P_LEVEL, k], s[P_BOTH, k], s[P_SLOPE, k] = predicted_covariance(
            bank[LASTING, k],
            bank[PASSING, k],
            bank[TURNING, k],
            bank[DAMPING, k],
            s[P_LEVEL, k],
            s[P_BOTH, k],
            s[P_SLOPE, k],
        )


@inner(scalar)
def shift(bank: np.ndarray, s: np.ndarray, records: np.ndarray, move: float) -> None:
    """Move every level, which is then known no better than one value tells."""
    for k in range(s.shape[1]):
        s[LEVEL, k] += move
        s[P_LEVEL, k] += _noise(bank, k)
        for horizon in range(len(records)):
            records[horizon, HELD_LEVEL, k] += move


@inner(stepwise)
def correct(
    bank: np.ndarray, s: np.ndarray, records: np.ndarray, value: float, keep: float
) -> None:
    """Take in a value, and ``keep`` so much of each filter's record."""
    for k in range(s.shape[1]):
        variance = s[P_LEVEL, k] + _noise(bank, k)
        s[SQUARES, k] = keep * s[SQUARES, k] + (value - s[LEVEL, k]) ** 2 / variance
        s[LOGS, k] = keep * s[LOGS, k] + log(variance)
    for horizon in range(len(records)):
        record = records[horizon]
        for k in range(s.shape[1]):
            record[ERRORS, k] = keep * record[ERRORS, k] + abs(value - record[HELD_LEVEL, k])
    for k in range(s.shape[1]):
        noise = _noise(bank, k)
        error = value - s[LEVEL, k]
        precision = 1 / (s[P_LEVEL, k] + noise)
        level_gain = s[P_LEVEL, k] * precision
        slope_gain = s[P_BOTH, k] * precision
        s[LEVEL, k] += level_gain * error
        s[SLOPE, k] += slope_gain * error
        s[P_SLOPE, k] -= s[P_BOTH, k] * slope_gain
        s[P_BOTH, k] = noise * slope_gain
        s[P_LEVEL, k] = noise * level_gain


@inner(stepwise)
def hold(s: np.ndarray, record: np.ndarray) -> None:
    """Make each filter's forecast from here the one on which it is judged for the next steps."""
    for k in range(s.shape[1]):
        record[HELD_LEVEL, k] = s[LEVEL, k]
        record[HELD_SLOPE, k] = s[SLOPE, k]


@inner(stepwise)
def misfits(s: np.ndarray, count: float, found: np.ndarray) -> None:
    """Write each filter's mean negative log likelihood of ``count`` errors of one step."""
    for k in range(s.shape[1]):
        found[k] = (log(s[SQUARES, k] + 1e-24) + s[LOGS, k] / count) / 2


@inner(stepwise)
def weigh(
    s: np.ndarray, record: np.ndarray, of_one_step: np.ndarray, near: float, far: float
) -> None:
    """Set a horizon's weights. The `misfits` and its own errors count as so many values each."""
    weights = record[WEIGHT]
    for k in range(len(weights)):
        weights[k] = s[PRIOR, k] - near * of_one_step[k] - far * log(record[ERRORS, k] + 1e-12)
    best = -np.inf
    for k in range(len(weights)):
        best = max(best, weights[k])
    total = 0.0
    for k in range(len(weights)):
        behind = weights[k] - best
        weights[k] = exp(behind) * (behind > LEAST_EXPONENT)
        total += weights[k]
    for k in range(len(weights)):
        weights[k] /= total


@inner(stepwise)
def variance(
    s: np.ndarray, weights: np.ndarray, count: float, ramps: np.ndarray, added: np.ndarray
) -> float:
    """Return the variance that theory gives the error at a lead: within filters, and between them.

    By then each filter's level has risen by its ramp times its slope, and so much has been added.
    """
    within = 0.0
    total = 0.0
    squares = 0.0
    for k in range(s.shape[1]):
        of_state = s[P_LEVEL, k] + ramps[k] * (2 * s[P_BOTH, k] + ramps[k] * s[P_SLOPE, k])
        within += weights[k] * s[SQUARES, k] * (of_state + added[k])
        forecast = s[LEVEL, k] - s[LEVEL, 0] + ramps[k] * s[SLOPE, k]
        total += weights[k] * forecast
        squares += weights[k] * forecast**2
    return within / count + max(squares - total**2, 1e-24)
