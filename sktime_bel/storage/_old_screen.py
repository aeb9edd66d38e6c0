"""Where the screen's limits and state stood in the formats up to 3, whatever becomes of today's."""

import numpy as np

from sktime_bel.kernels.screen import fill_values

JUMP, USUAL, RANGE, DRIFT, LEAST, MOST, BURSTS, SHIFTS, CENTRE, BAND = range(10)
N_LIMITS_IN_FORMAT_2 = 10
LOW, HIGH, STICKS, EXTREME = range(10, 14)
N_LIMITS = 14

LAST, AGE, SUSPECT, ACTIVITY, LEVEL, OFFSET, BEFORE, SINCE, LATEST = range(9)
STATE_SIZE = 15


def first_state(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Start each column at the median of its first five values, given the range of its data."""
    state = np.zeros((values.shape[1], STATE_SIZE))
    for at, column in enumerate(values.T):
        seen = column[~np.isnan(column)]
        seen = seen[~fill_values(seen, np.array([0, len(seen)]), low[[at]], high[[at]])]
        start = np.median(seen[:5]) if len(seen) else np.nan
        state[at, [LAST, LEVEL, LATEST, LATEST + 1, LATEST + 2]] = start
    state[:, SUSPECT] = np.nan
    state[:, AGE] = 1.0
    return state
