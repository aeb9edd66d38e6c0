"""Telling a glitch from an event, one value at a time.

The ratios here are guards against damaged files, which clean data cannot price. Each is generous
enough that the record storms pass, as ``tests/forecasters/test_events.py`` checks.
"""

import numpy as np

from sktime_bel.kernels._compile import compiled, inner, scalar

# A value's verdict. From `FALSE` on, the value is set aside.
ACCEPTED = 0
CONFIRMS = 1  # Accepted, and shows that the jump before it was real.
FALSE = 2  # A fill value, an impossible value, or a stuck sensor's.
LONE = 3  # A jump that the series then left.
UNDECIDED = 4  # A jump that no value has followed yet.

# Where each of a column's limits stands.
JUMP = 0  # The largest jump that is accepted at once.
USUAL = 1  # A jump that one step in twenty makes.
RANGE = 2  # From the least to the largest usual value.
DRIFT = 3  # The size of the mean step.
LEAST = 4  # The least possible value.
MOST = 5  # The largest possible value.
BURSTS = 6  # 1 if it has radio bursts.
SHIFTS = 7  # 1 if shifts of level are taken off it.
CENTRE = 8  # The level of a steady series; NaN for one that wanders or swings.
BAND = 9  # A running level further than this from the centre has shifted.
LOW = 10  # The least of the fitting rows.
HIGH = 11  # The largest of the fitting rows.
STICKS = 12  # 1 if a jump that is repeated exactly means a stuck sensor.
EXTREME = 13  # A jump that is new to the models. Physics may let a larger one be accepted at once.
N_LIMITS = 14

# Where each part of its state stands.
LAST = 0  # The last accepted value.
AGE = 1  # The steps since that value.
SUSPECT = 2  # An undecided jump's value, or NaN.
ACTIVITY = 3  # The running mean of the jumps.
LEVEL = 4  # The running mean of the values, less their offset.
OFFSET = 5  # A shift's size.
BEFORE = 6  # The level before that shift.
SINCE = 7  # The values since that shift.
LATEST = 8  # The first of the three latest values.
SUSPECT_AGE = 11  # The steps since the undecided jump.
OPEN_JUMP = 12  # That jump's size, or 0 if it is too unlikely to allow for.
MOVE = 13  # The last accepted move.
EVENT = 14  # During an event, the size of its recent moves, with their sign; else 0.
STATE_SIZE = 15

#: The parts of the state that `judge` records after each value.
TRACKED = (OFFSET, OPEN_JUMP, EVENT, LAST)

#: A level is a mean of about so many values.
LEVEL_VALUES = 12.0
# In a storm larger jumps are accepted: this many times the size of the recent ones.
_STORM = 8.0
_ACTIVITY_RATE = 1 / 8
# A move that follows a large one in the same direction may be this many times as large.
_GROWTH = 20.0
# So many usual jumps, or recent ones, make a large move.
_LEAP = 3.0
# A radio burst is this many times the median of the three days before, plus this many sfu.
_BURST_RATIO = 1.3
_BURST_MARGIN = 10.0
# Two such days that differ by less than this share are a real rise.
_STEADY = 0.15
# A fill value lies outside the data by more than this share of its size, or of theirs. So a price
# may double to 99.99.
_FAR = 0.55
# What is left of an event's size after each smaller move.
_FADING = 1 / 3


@inner(scalar)
def _is_fill_value(value: float, low: float, high: float) -> bool:
    """Tell whether a value is a run of nines, such as 999.9 or -9999, far outside a range."""
    size = abs(value)
    nearest = min(max(value, low), high)
    if size < 99.8 or abs(value - nearest) <= _FAR * max(size, abs(nearest)):
        return False
    nines = 999.0
    for _ in range(7):
        for shift in (1.0, 10.0, 100.0):
            if abs(size * shift - nines) < min(1e-7 * nines, 0.5):
                return True
        nines = 10.0 * nines + 9.0
    return False


@compiled
def fill_values(
    values: np.ndarray, offsets: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> np.ndarray:
    """Mark the fill values, given the range of each series' data."""
    found = np.zeros(len(values), dtype=np.bool_)
    for series in range(len(lows)):
        for t in range(offsets[series], offsets[series + 1]):
            found[t] = _is_fill_value(values[t], lows[series], highs[series])
    return found


@inner(scalar)
def _is_false(value: float, limits: np.ndarray, state: np.ndarray) -> bool:
    last = state[LAST]
    # A series that walks out of the possible range is no such quantity after all.
    leaps = abs(value - last) > _LEAP * limits[USUAL] * state[AGE]
    if leaps and not limits[LEAST] <= value <= limits[MOST]:
        return True
    return _is_fill_value(value, min(limits[LOW], last), max(limits[HIGH], last))


@inner(scalar)
def _is_burst(value: float, state: np.ndarray) -> bool:
    """Compare a value with the three latest, and put it among them."""
    oldest = state[LATEST]
    middle = state[LATEST + 1]
    newest = state[LATEST + 2]
    state[LATEST] = middle
    state[LATEST + 1] = newest
    state[LATEST + 2] = value
    median = max(min(oldest, middle), min(max(oldest, middle), newest))
    # After a gap the flux may really have risen that much.
    return state[AGE] <= 3 and value > _BURST_RATIO * median + _BURST_MARGIN


@inner(scalar)
def _is_jump(value: float, step: float, limits: np.ndarray, state: np.ndarray) -> bool:
    """Tell whether a value is too far from the last accepted one, given the largest ``step``."""
    move = value - state[LAST]
    age = state[AGE]
    if move * state[MOVE] > 0 and abs(state[MOVE]) > _LEAP * limits[USUAL]:
        step = max(step, _GROWTH * abs(state[MOVE]))
    away = value - state[BEFORE]
    if abs(state[OFFSET]) > limits[JUMP] and abs(away) < abs(away - state[OFFSET]):
        return False  # It is back near the level before a shift.
    return abs(move) > min(step * age, step * np.sqrt(age) + limits[RANGE]) + limits[DRIFT] * age


@inner(scalar)
def _follow(value: float, extreme: bool, limits: np.ndarray, state: np.ndarray) -> None:
    """Keep the offset in step with an accepted value, so that the models see nothing new."""
    offset = state[OFFSET]
    is_steady = not np.isnan(limits[CENTRE])
    seen = value - offset
    # A shift that ebbs away slowly would carry what the models see out of their range.
    ebbs_down = offset > 0 and seen < min(limits[LOW], state[BEFORE])
    ebbs_up = offset < 0 and seen > max(limits[HIGH], state[BEFORE])
    # Where there is a band, that tells the end of a small shift from noise better.
    ebbs = (ebbs_down or ebbs_up) and (abs(offset) > limits[JUMP] or limits[BAND] == np.inf)
    if extreme or ebbs:
        # A steady series goes on from its level, and any other from its last value.
        state[BEFORE] = limits[CENTRE] if is_steady else state[LAST] - offset
        state[OFFSET] = value - state[BEFORE]
        state[SINCE] = 1.0 if is_steady else 0.0
        negligible = min(max(limits[USUAL], abs(offset) / 4), limits[JUMP])
        if offset != 0 and abs(state[OFFSET]) <= negligible:  # It is back.
            state[OFFSET] = 0.0
            state[SINCE] = 0.0
        state[LEVEL] = state[BEFORE]
    elif 0.0 < state[SINCE] < LEVEL_VALUES:
        state[SINCE] += 1.0
        state[OFFSET] += (seen - state[BEFORE]) / state[SINCE]
        if state[SINCE] == LEVEL_VALUES and abs(state[OFFSET]) < limits[BAND] / 2 < np.inf:
            state[OFFSET] = 0.0  # It was a passing excursion.
    elif abs(state[LEVEL] - limits[CENTRE]) > limits[BAND]:
        state[BEFORE] = limits[CENTRE]
        state[LEVEL] = limits[CENTRE]
        state[SINCE] = 2.0
        state[OFFSET] = (value + state[LAST]) / 2 - limits[CENTRE]
    state[LEVEL] += (value - state[OFFSET] - state[LEVEL]) * 2 / (LEVEL_VALUES + 1)


@inner(scalar)
def _accept(value: float, extreme: bool, limits: np.ndarray, state: np.ndarray) -> None:
    """Move the state on to a value. An ``extreme`` move is an event's, and new to the models."""
    move = value - state[LAST]
    if np.isnan(move):  # A column's very first value.
        state[LEVEL] = value
        move = 0.0
    elif limits[SHIFTS]:
        _follow(value, extreme, limits, state)
    if extreme or state[EVENT] != 0:
        faded = _FADING * state[EVENT]
        size = move if abs(move) > abs(faded) else faded
        is_over = abs(size) <= max(limits[USUAL], 1e-3 * abs(state[OFFSET]))
        state[EVENT] = 0.0 if is_over else size
    # At a new level a series may stay rough. Its mean jump used to be under half a usual one.
    rougher = state[ACTIVITY] - limits[USUAL] / 2
    if state[OFFSET] != 0 and rougher > max(abs(state[EVENT]), limits[USUAL] / 8):
        state[EVENT] = np.copysign(rougher, move)
    state[LAST] = value
    state[MOVE] = move
    state[AGE] = 0.0
    state[SUSPECT] = np.nan
    state[OPEN_JUMP] = 0.0


@scalar
def judge(
    values: np.ndarray,
    offsets: np.ndarray,
    excused: np.ndarray,
    all_limits: np.ndarray,
    states: np.ndarray,
    column: int,
    verdicts: np.ndarray,
    tracks: np.ndarray,
) -> None:
    """Write each value's verdict and the `TRACKED` state after it, and move the states in place.

    The values are one column of series that lie end to end. The limits and the states are
    (series, column, part).

    A jump too far from the last accepted value is set aside, unless it is ``excused``. The next
    value decides: if it goes the same way, both are accepted. So a verdict, and the offset beside
    it, may rest on the next value. All else rests on the values up to its own.
    """
    for series in range(len(states)):
        limits = all_limits[series, column]
        state = states[series, column]
        start = offsets[series]
        for t in range(start, offsets[series + 1]):
            value = values[t]
            state[AGE] += 1.0
            state[SUSPECT_AGE] += 1.0
            if np.isnan(value):
                pass
            elif _is_false(value, limits, state):
                verdicts[t] = FALSE
            elif limits[STICKS] and value == state[SUSPECT]:
                verdicts[t] = FALSE
                state[OPEN_JUMP] = 0.0
            else:
                step = max(limits[JUMP], _STORM * state[ACTIVITY])
                move = value - state[LAST]
                jump = state[SUSPECT] - state[LAST]
                confirms = move * jump > 0 and abs(move) > min(step, abs(jump) / 2)
                is_burst = limits[BURSTS] > 0 and _is_burst(value, state)
                if limits[BURSTS]:
                    confirms = confirms and abs(value - state[SUSPECT]) < _STEADY * value

                if not np.isnan(jump):  # This value decides about an earlier one.
                    jumped_at = t - int(state[SUSPECT_AGE])
                    if jumped_at >= start:
                        verdicts[jumped_at] = ACCEPTED if confirms else LONE
                    if confirms:
                        _accept(state[SUSPECT], not excused[t], limits, state)
                        state[AGE] = state[SUSPECT_AGE]
                        move = value - state[LAST]
                        for since in range(max(jumped_at, start), t):
                            tracks[0, since] = state[OFFSET]

                size = abs(move) / state[AGE]
                recent = state[ACTIVITY]
                is_far = is_burst or _is_jump(value, step, limits, state)
                if size >= 0.0:  # A column's very first value has no move.
                    state[ACTIVITY] += _ACTIVITY_RATE * (min(size, step) - recent)
                if is_far and not (confirms or excused[t]):
                    verdicts[t] = UNDECIDED
                    state[SUSPECT] = value
                    state[SUSPECT_AGE] = 0.0
                    state[OPEN_JUMP] = 0.0 if is_burst else move
                else:
                    verdicts[t] = CONFIRMS if confirms else ACCEPTED
                    # Moves that have grown by degrees are the series' own, and start no event.
                    is_sudden = state[EVENT] != 0 or size > _LEAP * recent
                    extreme = size > limits[EXTREME] and is_sudden and not excused[t]
                    _accept(value, extreme, limits, state)
            for k in range(len(TRACKED)):
                tracks[k, t] = state[TRACKED[k]]
