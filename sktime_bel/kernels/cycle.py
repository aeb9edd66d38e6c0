"""Following the solar cycle from minimum to minimum, with hindsight of half a year only."""

import numpy as np

from sktime_bel.kernels._compile import compiled

# In years: a minimum is known once the series has stayed above it for the first, and no cycle has
# been shorter than the second.
_CONFIRMED_AFTER, _SHORTEST = 0.5, 8.0
# As a share of the cycle's height: a minimum lies lower, and the next cycle soon rises higher.
_LOW = 0.2


def start() -> np.ndarray:
    """Return the state before the first row, in the order in which `ages` unpacks it."""
    return np.array([np.nan, 0.0, -np.inf, np.inf, np.nan, np.inf, np.nan])


@compiled
def ages(y: np.ndarray, steps_a_year: float, rate: float, state: np.ndarray) -> np.ndarray:
    """Return each row's steps since the latest minimum that was known by then; NaN before any.

    The values are first smoothed at ``rate``, which is 1 for none, and held through gaps. A minimum
    is taken back if the series falls below it before it has risen into a new cycle.
    """
    value, n_rows, peak, floor, since_low, lowest, since_final = state
    wait, shortest = max(round(_CONFIRMED_AFTER * steps_a_year), 1), _SHORTEST * steps_a_year
    result = np.empty(len(y))
    for t in range(len(y)):
        if not np.isnan(y[t]):
            value = y[t] if np.isnan(value) else value + rate * (y[t] - value)
        n_rows, since_low, since_final = n_rows + 1, since_low + 1, since_final + 1
        if not np.isnan(value):
            floor, peak = min(floor, value), max(peak, value)
            old = n_rows > shortest / 2 if np.isnan(since_final) else since_final >= shortest
            if old and value < min(lowest, floor + _LOW * (peak - floor)):
                since_low, lowest = 0.0, value
            elif value > lowest + _LOW * (peak - floor):
                since_final, peak, since_low, lowest = since_low, value, np.nan, np.inf
        result[t] = since_low if since_low >= wait else since_final
    state[0], state[1], state[2], state[3] = value, n_rows, peak, floor
    state[4], state[5], state[6] = since_low, lowest, since_final
    return result
