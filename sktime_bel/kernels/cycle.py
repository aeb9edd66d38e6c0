"""Following the solar cycle from minimum to minimum, with hindsight of half a year only."""

import numpy as np

from sktime_bel.kernels._compile import compiled, inner, scalar

# In years: a minimum is known once the series has stayed above it for the first, and no cycle has
# been shorter than the second.
_CONFIRMED_AFTER = 0.5
_SHORTEST = 8.0
# As a share of the cycle's height: a minimum lies lower, and the next cycle soon rises higher.
_LOW = 0.2

# The state: the smoothed value; the rows so far; this cycle's peak; the least value ever; the steps
# since a minimum that may yet be taken back, and its value; and the steps since the last final one.
_VALUE, _N_ROWS, _PEAK, _FLOOR, _SINCE_LOW, _LOWEST, _SINCE_FINAL = range(7)
STATE_SIZE = 7


def start(n_series: int = 1) -> np.ndarray:
    """Return each series' state before its first row."""
    return np.tile([np.nan, 0.0, -np.inf, np.inf, np.nan, np.inf, np.nan], (n_series, 1))


@inner(scalar)
def _look_for_minimum(state: np.ndarray, shortest: float) -> None:
    value = state[_VALUE]
    state[_FLOOR] = min(state[_FLOOR], value)
    state[_PEAK] = max(state[_PEAK], value)
    margin = _LOW * (state[_PEAK] - state[_FLOOR])
    if np.isnan(state[_SINCE_FINAL]):
        is_old = state[_N_ROWS] > shortest / 2
    else:
        is_old = state[_SINCE_FINAL] >= shortest
    if is_old and value < min(state[_LOWEST], state[_FLOOR] + margin):
        state[_SINCE_LOW] = 0.0
        state[_LOWEST] = value
    elif value > state[_LOWEST] + margin:  # A new cycle has risen, so its minimum is final.
        state[_SINCE_FINAL] = state[_SINCE_LOW]
        state[_PEAK] = value
        state[_SINCE_LOW] = np.nan
        state[_LOWEST] = np.inf


@compiled
def ages(
    y: np.ndarray, offsets: np.ndarray, steps_a_year: float, rate: float, states: np.ndarray
) -> np.ndarray:
    """Return each row's steps since the latest minimum that was known by then; NaN before any.

    The values are first smoothed at ``rate``, which is 1 for none, and held through gaps. A minimum
    is taken back if the series falls below it before it has risen into a new cycle. The series and
    their states are laid out as in `running`.
    """
    wait = max(round(_CONFIRMED_AFTER * steps_a_year), 1)
    found = np.empty(len(y))
    for series in range(len(states)):
        state = states[series]
        for t in range(offsets[series], offsets[series + 1]):
            if np.isnan(state[_VALUE]):
                state[_VALUE] = y[t]
            elif not np.isnan(y[t]):
                state[_VALUE] += rate * (y[t] - state[_VALUE])
            state[_N_ROWS] += 1
            state[_SINCE_LOW] += 1
            state[_SINCE_FINAL] += 1
            if not np.isnan(state[_VALUE]):
                _look_for_minimum(state, _SHORTEST * steps_a_year)
            found[t] = state[_SINCE_LOW] if state[_SINCE_LOW] >= wait else state[_SINCE_FINAL]
    return found
