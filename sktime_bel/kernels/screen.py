"""Telling a wild value from a real one, by the values before it alone."""

import numpy as np

from sktime_bel.kernels._compile import compiled

#: A value's verdict. `CONFIRMS` is a believed one which shows that the wild one before it was real.
BELIEVED, WILD, CONFIRMS = 0, 1, 2

# Where each of a column's limits stands.
JUMP = 0  # The largest believable jump.
USUAL = 1  # A jump that one step in twenty makes.
RANGE = 2  # From the least to the largest usual value.
DRIFT = 3  # The size of the mean step.
LEAST, MOST = 4, 5  # The possible values.
BURSTS, SHIFTS = 6, 7  # 1 if it has radio bursts; 1 if shifts of level are taken off it.
CENTRE = 8  # The level of a steady series; NaN for one that wanders or swings.
BAND = 9  # A running level further than this from the centre has shifted.

# Where each part of its state stands.
LAST, AGE = 0, 1  # The last believed value, and the steps since.
SUSPECT = 2  # A wild value since then which the next one may confirm, or NaN.
ACTIVITY, LEVEL = 3, 4  # Running means of the jumps, and of the values less their offset.
OFFSET, BEFORE, SINCE = 5, 6, 7  # A shift's size, the level before it, and the values since.
LATEST = 8  # The three latest values.
STATE_SIZE = LATEST + 3

#: A level is a mean of about so many values.
LEVEL_VALUES = 12.0
# In a storm larger jumps are believed: this many times the size of the recent ones.
_STORM, _ACTIVITY_RATE = 8.0, 1 / 8
_LEAP = 3.0  # In usual jumps.
# A radio burst is this many times the median of the three days before, plus this many sfu. Two
# such days that differ by less than the last share are a real rise.
_BURST_RATIO, _BURST_MARGIN, _STEADY = 1.3, 10.0, 0.15


@compiled
def is_nines(value: float) -> bool:
    """Tell whether a value looks like a publisher's mark for a gap, such as 999.9 or -9999."""
    size, nines = abs(value), 999.0
    if size < 99.8 or (size < 1e9 and np.int64(size) % 100 != 99):
        return False
    for _ in range(7):
        for shift in (1.0, 10.0, 100.0):
            if abs(size * shift - nines) < 1e-7 * nines:
                return True
        nines = 10.0 * nines + 9.0
    return False


@compiled
def without_nines(values: np.ndarray) -> np.ndarray:
    """Return the observed values that do not look like marks for gaps."""
    kept, n = np.empty(len(values)), 0
    for value in values:
        if not (np.isnan(value) or is_nines(value)):
            kept[n] = value
            n += 1
    return kept[:n]


@compiled
def _is_burst(value: float, state: np.ndarray) -> bool:
    a, b, c = state[LATEST], state[LATEST + 1], state[LATEST + 2]
    state[LATEST], state[LATEST + 1], state[LATEST + 2] = b, c, value
    median = max(min(a, b), min(max(a, b), c))
    # After a gap the flux may really have risen that much.
    return state[AGE] <= 3 and value > _BURST_RATIO * median + _BURST_MARGIN


@compiled
def _follow(value: float, jumped: bool, limits: np.ndarray, state: np.ndarray) -> None:
    """Keep the offset in step with a believed value. ``jumped`` says that it confirms a shift."""
    if jumped and np.isnan(limits[CENTRE]):  # Such a series goes on from its last value.
        state[BEFORE], state[SINCE] = state[LAST] - state[OFFSET], 0.0
        state[OFFSET] = state[SUSPECT] - state[BEFORE]
    elif jumped:
        state[BEFORE], state[SINCE] = state[LEVEL], 2.0
        state[OFFSET] = (value + state[SUSPECT]) / 2 - state[LEVEL]
    elif 0.0 < state[SINCE] < LEVEL_VALUES:
        state[SINCE] += 1.0
        state[OFFSET] += (value - state[BEFORE] - state[OFFSET]) / state[SINCE]
        if state[SINCE] == LEVEL_VALUES and abs(state[OFFSET]) < limits[BAND] / 2 < np.inf:
            state[OFFSET] = 0.0  # It was a passing excursion.
    elif abs(state[LEVEL] - limits[CENTRE]) > limits[BAND]:
        state[BEFORE], state[LEVEL], state[SINCE] = limits[CENTRE], limits[CENTRE], 2.0
        state[OFFSET] = (value + state[LAST]) / 2 - limits[CENTRE]
    state[LEVEL] += (value - state[OFFSET] - state[LEVEL]) * 2 / (LEVEL_VALUES + 1)


@compiled
def judge(
    values: np.ndarray,
    excused: np.ndarray,
    limits: np.ndarray,
    state: np.ndarray,
    verdicts: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Write each value's verdict and the offset of any level shift, and move the state in place.

    A value is wild if it lies too far from the last believed one, unless it is ``excused``. If the
    next one lies near it, the jump was real. Where shifts are followed, the offset is then the
    change of level, until the values are back at the old one.
    """
    for t in range(len(values)):
        value = values[t]
        state[AGE] += 1.0
        offsets[t] = state[OFFSET]
        if np.isnan(value):
            continue
        age, jump, near = state[AGE], abs(value - state[LAST]), abs(value - state[SUSPECT])
        step = max(limits[JUMP], _STORM * state[ACTIVITY])
        far = jump > min(step * age, step * np.sqrt(age) + limits[RANGE]) + limits[DRIFT] * age
        # A series that walks out of the possible range is no such quantity after all.
        fake = jump > _LEAP * limits[USUAL] * age and not limits[LEAST] <= value <= limits[MOST]
        fake = fake or (is_nines(value) and (far or jump > limits[RANGE] + limits[USUAL] * age))
        if fake:
            verdicts[t], state[SUSPECT] = WILD, np.nan
            continue
        # A stuck sensor repeats itself exactly. An offset makes that harmless, and nothing else.
        confirms = near <= min(step, jump) and (near > 0.0 or limits[SHIFTS] > 0.0)
        if limits[BURSTS] and _is_burst(value, state):
            far, confirms = True, near < _STEADY * value
        offset, away = state[OFFSET], value - state[BEFORE]
        back = abs(offset) > limits[JUMP] and abs(away) < abs(away - offset)
        if jump >= 0.0 and near != 0.0:  # A column's very first value has no jump.
            state[ACTIVITY] += _ACTIVITY_RATE * (min(jump / age, step) - state[ACTIVITY])
        if far and not (confirms or excused[t] or back):
            verdicts[t], state[SUSPECT] = WILD, value
            continue
        verdicts[t] = CONFIRMS if confirms else BELIEVED
        if back or np.isnan(state[LEVEL]):
            state[OFFSET], state[LEVEL], state[SINCE] = 0.0, value, 0.0
        elif limits[SHIFTS]:
            _follow(value, confirms and not excused[t], limits, state)
        state[LAST], state[AGE], state[SUSPECT], offsets[t] = value, 0.0, np.nan, state[OFFSET]
