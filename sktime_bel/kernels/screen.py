"""Telling a glitch from an event, one value at a time."""

import numpy as np

from sktime_bel.kernels._compile import compiled, inner, scalar

# A value's verdict. From `FALSE` on, the value is set aside.
BELIEVED = 0
CONFIRMS = 1  # Believed, and shows that the jump before it was real.
FALSE = 2  # A mark for a gap, an impossible value, or a stuck sensor's.
LONE = 3  # A jump that the series then left.
UNDECIDED = 4  # A jump that no value has followed yet.

# Where each of a column's limits stands.
JUMP = 0  # The largest jump that is believed at once.
USUAL = 1  # A jump that one step in twenty makes.
RANGE = 2  # From the least to the largest usual value.
DRIFT = 3  # The size of the mean step.
LEAST, MOST = 4, 5  # The possible values.
BURSTS, SHIFTS = 6, 7  # 1 if it has radio bursts; 1 if shifts of level are taken off it.
CENTRE = 8  # The level of a steady series; NaN for one that wanders or swings.
BAND = 9  # A running level further than this from the centre has shifted.
LOW, HIGH = 10, 11  # The extremes of the fitting rows.
STICKS = 12  # 1 if a jump that is repeated exactly means a stuck sensor.
EXTREME = 13  # A jump that is new to the models. Physics may let a larger one be believed at once.
N_LIMITS = 14

# Where each part of its state stands.
LAST, AGE = 0, 1  # The last believed value, and the steps since.
SUSPECT = 2  # An undecided jump's value, or NaN.
ACTIVITY, LEVEL = 3, 4  # Running means of the jumps, and of the values less their offset.
OFFSET, BEFORE, SINCE = 5, 6, 7  # A shift's size, the level before it, and the values since.
LATEST = 8  # The three latest values.
SUSPECT_AGE = 11  # The steps since the undecided jump.
DOUBT = 12  # That jump's size, or 0 if it is too unlikely to allow for.
MOVE = 13  # The last believed move.
SURPRISE = 14  # During an event, the size of its recent moves, with their sign; else 0.
STATE_SIZE = 15

#: The parts of the state that `judge` records after each value.
TRACKED = (OFFSET, DOUBT, SURPRISE, LAST)

#: A level is a mean of about so many values.
LEVEL_VALUES = 12.0
# In a storm larger jumps are believed: this many times the size of the recent ones.
_STORM, _ACTIVITY_RATE = 8.0, 1 / 8
# A move that follows a large one in the same direction may be this many times as large.
_GROWTH = 20.0
_LEAP = 3.0  # So many usual jumps, or recent ones, make a large move.
# A radio burst is this many times the median of the three days before, plus this many sfu. Two
# such days that differ by less than the last share are a real rise.
_BURST_RATIO, _BURST_MARGIN, _STEADY = 1.3, 10.0, 0.15
# A mark for a gap lies outside the data by more than this share of its size, or of theirs. So a
# price may double to 99.99.
_FAR = 0.55
# What is left of an event's surprise after each smaller move.
_FADING = 1 / 3


@inner(scalar)
def is_mark(value: float, low: float, high: float) -> bool:
    """Tell whether a value is a run of nines, such as 999.9 or -9999, far outside a range."""
    size, nearest = abs(value), min(max(value, low), high)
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
def without_marks(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the observed values that are not marks for gaps, given the range of the data."""
    kept, n = np.empty(len(values)), 0
    for value in values:
        if not (np.isnan(value) or is_mark(value, low, high)):
            kept[n] = value
            n += 1
    return kept[:n]


@inner(scalar)
def _is_false(value: float, limits: np.ndarray, state: np.ndarray) -> bool:
    last = state[LAST]
    # A series that walks out of the possible range is no such quantity after all.
    leaps = abs(value - last) > _LEAP * limits[USUAL] * state[AGE]
    if leaps and not limits[LEAST] <= value <= limits[MOST]:
        return True
    return is_mark(value, min(limits[LOW], last), max(limits[HIGH], last))


@inner(scalar)
def _is_burst(value: float, state: np.ndarray) -> bool:
    a, b, c = state[LATEST], state[LATEST + 1], state[LATEST + 2]
    state[LATEST], state[LATEST + 1], state[LATEST + 2] = b, c, value
    median = max(min(a, b), min(max(a, b), c))
    # After a gap the flux may really have risen that much.
    return state[AGE] <= 3 and value > _BURST_RATIO * median + _BURST_MARGIN


@inner(scalar)
def _is_jump(value: float, step: float, limits: np.ndarray, state: np.ndarray) -> bool:
    """Tell whether a value is too far from the last believed one, given the largest ``step``."""
    move, age = value - state[LAST], state[AGE]
    if move * state[MOVE] > 0 and abs(state[MOVE]) > _LEAP * limits[USUAL]:
        step = max(step, _GROWTH * abs(state[MOVE]))
    away = value - state[BEFORE]
    if abs(state[OFFSET]) > limits[JUMP] and abs(away) < abs(away - state[OFFSET]):
        return False  # It is back near the level before a shift.
    return abs(move) > min(step * age, step * np.sqrt(age) + limits[RANGE]) + limits[DRIFT] * age


@inner(scalar)
def _follow(value: float, extreme: bool, limits: np.ndarray, state: np.ndarray) -> None:
    """Keep the offset in step with a believed value, so that the models see nothing new to them."""
    offset, steady = state[OFFSET], not np.isnan(limits[CENTRE])
    seen = value - offset
    # A shift that ebbs away slowly would carry what the models see out of their range.
    ebbs = (offset > 0 and seen < min(limits[LOW], state[BEFORE])) or (
        offset < 0 and seen > max(limits[HIGH], state[BEFORE])
    )
    # Where there is a band, that tells the end of a small shift from noise better.
    if extreme or (ebbs and (abs(offset) > limits[JUMP] or limits[BAND] == np.inf)):
        # A steady series goes on from its level, and any other from its last value.
        state[BEFORE] = limits[CENTRE] if steady else state[LAST] - offset
        state[OFFSET], state[SINCE] = value - state[BEFORE], 1.0 if steady else 0.0
        if offset != 0 and abs(state[OFFSET]) <= min(
            max(limits[USUAL], abs(offset) / 4), limits[JUMP]
        ):
            state[OFFSET], state[SINCE] = 0.0, 0.0  # It is back.
        state[LEVEL] = state[BEFORE]
    elif 0.0 < state[SINCE] < LEVEL_VALUES:
        state[SINCE] += 1.0
        state[OFFSET] += (seen - state[BEFORE]) / state[SINCE]
        if state[SINCE] == LEVEL_VALUES and abs(state[OFFSET]) < limits[BAND] / 2 < np.inf:
            state[OFFSET] = 0.0  # It was a passing excursion.
    elif abs(state[LEVEL] - limits[CENTRE]) > limits[BAND]:
        state[BEFORE], state[LEVEL], state[SINCE] = limits[CENTRE], limits[CENTRE], 2.0
        state[OFFSET] = (value + state[LAST]) / 2 - limits[CENTRE]
    state[LEVEL] += (value - state[OFFSET] - state[LEVEL]) * 2 / (LEVEL_VALUES + 1)


@inner(scalar)
def _believe(value: float, extreme: bool, limits: np.ndarray, state: np.ndarray) -> None:
    """Move the state on to a value. An ``extreme`` move is an event's, and new to the models."""
    move = value - state[LAST]
    if np.isnan(move):  # A column's very first value.
        state[LEVEL], move = value, 0.0
    elif limits[SHIFTS]:
        _follow(value, extreme, limits, state)
    if extreme or state[SURPRISE] != 0:
        faded = _FADING * state[SURPRISE]
        surprise = move if abs(move) > abs(faded) else faded
        over = abs(surprise) <= max(limits[USUAL], 1e-3 * abs(state[OFFSET]))
        state[SURPRISE] = 0.0 if over else surprise
    # At a new level a series may stay rough. Its mean jump used to be under half a usual one.
    rougher = state[ACTIVITY] - limits[USUAL] / 2
    if state[OFFSET] != 0 and rougher > max(abs(state[SURPRISE]), limits[USUAL] / 8):
        state[SURPRISE] = np.copysign(rougher, move)
    state[LAST], state[MOVE], state[AGE] = value, move, 0.0
    state[SUSPECT], state[DOUBT] = np.nan, 0.0


@scalar
def judge(
    values: np.ndarray,
    excused: np.ndarray,
    limits: np.ndarray,
    state: np.ndarray,
    verdicts: np.ndarray,
    tracks: np.ndarray,
) -> None:
    """Write each value's verdict and the `TRACKED` state after it, and move the state in place.

    A jump too far from the last believed value is set aside, unless it is ``excused``. The next
    value decides: if it goes the same way, both are believed. So a verdict, and the offset beside
    it, may rest on the next value. All else rests on the values up to its own.
    """
    for t in range(len(values)):
        value = values[t]
        state[AGE] += 1.0
        state[SUSPECT_AGE] += 1.0
        if np.isnan(value):
            pass
        elif _is_false(value, limits, state):
            verdicts[t] = FALSE
        elif limits[STICKS] and value == state[SUSPECT]:
            verdicts[t], state[DOUBT] = FALSE, 0.0
        else:
            step = max(limits[JUMP], _STORM * state[ACTIVITY])
            move, jump = value - state[LAST], state[SUSPECT] - state[LAST]
            confirms = move * jump > 0 and abs(move) > min(step, abs(jump) / 2)
            burst = limits[BURSTS] > 0 and _is_burst(value, state)
            if limits[BURSTS]:
                confirms = confirms and abs(value - state[SUSPECT]) < _STEADY * value
            if not np.isnan(jump):
                first = t - int(state[SUSPECT_AGE])
                if first >= 0:
                    verdicts[first] = BELIEVED if confirms else LONE
                if confirms:
                    _believe(state[SUSPECT], not excused[t], limits, state)
                    state[AGE], move = state[SUSPECT_AGE], value - state[LAST]
                    for since in range(max(first, 0), t):
                        tracks[0, since] = state[OFFSET]
            size, recent = abs(move) / state[AGE], state[ACTIVITY]
            far = burst or _is_jump(value, step, limits, state)
            if size >= 0.0:  # A column's very first value has no move.
                state[ACTIVITY] += _ACTIVITY_RATE * (min(size, step) - recent)
            if far and not (confirms or excused[t]):
                verdicts[t], state[SUSPECT], state[SUSPECT_AGE] = UNDECIDED, value, 0.0
                state[DOUBT] = 0.0 if burst else move
            else:
                verdicts[t] = CONFIRMS if confirms else BELIEVED
                # Moves that have grown by degrees are the series' own, and start no event.
                sudden = state[SURPRISE] != 0 or size > _LEAP * recent
                _believe(value, size > limits[EXTREME] and sudden and not excused[t], limits, state)
        for k in range(len(TRACKED)):
            tracks[k, t] = state[TRACKED[k]]
