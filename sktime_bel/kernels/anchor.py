"""The anchor's pass over a series: seasons, the effects of known inputs, and the level.

    y = factor * (mean + unit * level) + term + unit * size * effects · x

The seasons make up either the factor or the term. ``size`` is a power of the level.
"""

from typing import NamedTuple

import numpy as np

from sktime_bel.kernels import filters
from sktime_bel.kernels._compile import compiled, scalar

# The running numbers: the weight of the filters' errors, which is NaN until the first value; the
# level, and a slow one that no season moves; the mean sizes of the errors and of the departures
# from that slow level, and how many there were; the last error if it was wild, and 1 if it shifted;
# and the sum of the shifts.
COUNT, LEVEL, SLOW, ERROR, DEPARTURE, N_SEEN, WILD, SHIFTED, SHIFTS = range(9)
N_RUNNING = 9

# The tracks: the value in units, without seasons and effects; the same as far as it is believed,
# and without the shifts; their sum; the level and the size after the value; its error and its
# departure. A slope for each damping, each season and each effect follow.
T_VALUE, T_CALM, T_SHIFTS, T_LEVEL, T_SIZE, T_ERROR, T_DEPARTURE, T_SLOPES = range(8)
T_SEASONS = T_SLOPES + len(filters.DAMPINGS)

#: A closed season's factor is 0, but nothing is divided by less than this.
LEAST_FACTOR = 0.05
# A level counts as at least this share of the mean, where something is scaled by it.
_LEAST_LEVEL = 0.02
# The mean sizes are of about so many values.
_ERROR_VALUES, _DEPARTURE_VALUES = 12.0, 30.0
# A season learns from a departure of so many mean sizes at most.
_MOST_DEPARTURE = 3.0
# No error is wild before so many have been seen.
_FEWEST_ERRORS = 4
_SQUARE_OF_SIZE = np.pi / 2  # A normal error's variance, over its squared mean size.


class Settings(NamedTuple):
    mean: float
    unit: float
    multiplicative: bool
    #: A factor below this says little of the level, and an error is divided by no less.
    least_factor: float = LEAST_FACTOR
    #: The share of a departure that the season takes in.
    gain: float = 0.0
    #: The noise and the effects grow as the level to this power.
    power: float = 0.0
    #: An error of so many mean sizes is wild.
    wild: float = np.inf
    #: What is kept of a filter's record at each step, and for how many steps a forecast is held.
    keep: float = 1.0
    held: int = 1
    #: The powers to which the likelihoods of one step and of a held forecast count.
    near: float = 1.0
    far: float = 0.0
    #: Whether the seasons' factors are kept at a mean of 1. In files of formats 2 and 3 they drift.
    normalised: bool = False


@scalar
def _size(level: float, s: Settings) -> float:
    if s.power == 0 or np.isnan(level):
        return 1.0
    return max(1 + s.unit * level / s.mean, _LEAST_LEVEL) ** s.power


@scalar
def _regress(x: np.ndarray, error: float, noise: float, wild: float, effects: np.ndarray) -> None:
    """Take a step of recursive least squares, on what the level has not absorbed of the inputs.

    An input's row holds its effect, its absorbed part, room for its gain, and the covariance.
    """
    variance = noise
    for i in range(len(x)):
        effects[i, 2] = 0.0
        for j in range(len(x)):
            effects[i, 2] += effects[i, 3 + j] * (x[j] - effects[j, 1])
        variance += effects[i, 2] * (x[i] - effects[i, 1])
    most = wild * np.sqrt(variance / _SQUARE_OF_SIZE)
    for i in range(len(x)):
        effects[i, 0] += effects[i, 2] / variance * min(max(error, -most), most)
        for j in range(len(x)):
            effects[i, 3 + j] -= effects[i, 2] * effects[j, 2] / variance


@scalar
def _believed(
    error: float, size: float, s: Settings, bank: np.ndarray, state: np.ndarray, running: np.ndarray
) -> float:
    """Return how much of an error is believed.

    One wild error is cut down, unless the series' moves last, as a random walk's do. A second on
    the same side shifts the level to its value, and so does each further one in a row.
    """
    most = s.wild * running[ERROR] * size
    if running[N_SEEN] <= _FEWEST_ERRORS or not most > 0:
        most = np.inf
    cut = min(max(error, -most), most)
    wild = error if cut != error else 0.0
    shifts = wild * running[WILD] > 0 or (wild != 0 and running[SHIFTED] > 0)
    running[WILD], running[SHIFTED] = wild, 1.0 if shifts else 0.0
    running[ERROR] += (abs(cut) / size - running[ERROR]) / min(running[N_SEEN] + 1, _ERROR_VALUES)
    if not shifts:
        return (
            cut + (error - cut) * filters.mean(state, bank[filters.LASTING]) ** 2 if wild else error
        )
    filters.shift(bank, state, error, min(_size(running[LEVEL] + error, s) / size, 1.0))
    running[SLOW] += error
    running[SHIFTS] += error
    return error


@scalar
def _departure(value: float, size: float, rate: float, running: np.ndarray) -> float:
    """Return how far a value lies from the slow level, within limits, and move that level."""
    departure = (value - running[SLOW]) / size
    n_values = min(running[N_SEEN], _DEPARTURE_VALUES)
    running[DEPARTURE] += (abs(departure) - running[DEPARTURE]) / n_values
    running[SLOW] += rate * (value - running[SLOW])
    most = _MOST_DEPARTURE * running[DEPARTURE]
    return size * min(max(departure, -most), most)


@scalar
def _mean_factor(seasons: np.ndarray, periods: np.ndarray, last: int, step: int) -> float:
    """Return the mean, over the next cycle of one season, of its factor times the shorter ones'.

    Only the product of the level and the factors is observed, so one side of it could grow without
    end while the other shrinks to 0. Dividing each new factor by this mean holds it at 1.
    """
    total = 0.0
    for later in range(step, step + periods[last]):
        factor = 1.0
        for j in range(last + 1):
            factor *= 1 + seasons[j, later % periods[j]]
        total += factor
    return max(total / periods[last], LEAST_FACTOR)


@compiled
def follow(
    y: np.ndarray,
    X: np.ndarray,
    start: int,
    s: Settings,
    periods: np.ndarray,
    bank: np.ndarray,
    seasons: np.ndarray,
    state: np.ndarray,
    effects: np.ndarray,
    running: np.ndarray,
) -> np.ndarray:
    """Return the tracks, and move the last four arrays past these rows in place.

    ``seasons`` has a row of indices for each period, by step number. Without filters, the level
    stays at the mean and nothing is learned. NaN in ``y`` is a gap.
    """
    n_seasons, longest, moves = len(periods), 1, state.shape[1] > 0
    for period in periods:
        longest = max(longest, period)
    tracks = np.zeros((T_SEASONS + n_seasons + len(effects), len(y)))
    for t in range(len(y)):
        step, factor, term, effect = start + t, 1.0, 0.0, 0.0
        for j in range(n_seasons):
            if s.multiplicative:
                factor *= 1 + seasons[j, step % periods[j]]
            else:
                term += seasons[j, step % periods[j]]
        for i in range(len(effects)):
            effect += effects[i, 0] * X[t, i]
        begun = not np.isnan(running[COUNT])
        expected = filters.predict(bank, state) if begun else 0.0
        size, divisor = _size(running[LEVEL], s), max(factor, s.least_factor)
        error = (y[t] - term - factor * (s.mean + s.unit * expected)) / s.unit - size * effect
        # A closed season's 0 says nothing of the level.
        closed = y[t] == 0 and factor < LEAST_FACTOR
        error = 0.0 if closed else error / divisor
        value = expected + error
        tracks[T_ERROR, t] = tracks[T_DEPARTURE, t] = np.nan

        if moves and not np.isnan(error) and not begun:
            filters.begin(bank, state, error)
            running[COUNT], running[SLOW], running[ERROR] = 0.0, error, 1.0
            for i in range(len(effects)):
                effects[i, 1] = X[t, i]
        elif moves and not np.isnan(error) and not closed:
            running[N_SEEN] += 1.0
            tracks[T_ERROR, t] = error * divisor
            if len(effects):
                noise = _SQUARE_OF_SIZE * (running[ERROR] * divisor) ** 2 + 1e-12
                _regress(X[t], error * divisor / size, noise, s.wild, effects)
                for i in range(len(effects)):
                    effect -= effects[i, 0] * X[t, i]
                error += size * effect / divisor
            value = expected + _believed(error, size, s, bank, state, running)
            gain = filters.correct(bank, state, value, size, s.keep)
            for i in range(len(effects)):
                effects[i, 1] += gain * (X[t, i] - effects[i, 1])
            running[COUNT] = s.keep * running[COUNT] + 1.0
            if step % s.held == 0 or running[N_SEEN] < s.held:
                filters.hold(state)
            filters.weigh(state, running[COUNT], s.near, s.far)

            tracks[T_DEPARTURE, t] = (value - running[SLOW]) * divisor
            base = max(s.mean + s.unit * running[SLOW], _LEAST_LEVEL * s.mean)
            move = s.gain * s.unit * _departure(value, size, 1 / longest, running)
            for j in range(n_seasons):
                at = step % periods[j]
                if s.multiplicative:
                    own = max(1 + seasons[j, at], s.least_factor)
                    index = max(seasons[j, at] + own * move / base, -1.0)
                    if s.normalised:
                        index = (1 + index) / _mean_factor(seasons, periods, j, step) - 1
                    seasons[j, at] = index
                else:
                    seasons[j, at] += move

        tracks[T_VALUE, t], tracks[T_SHIFTS, t] = expected + error, running[SHIFTS]
        tracks[T_CALM, t] = value - running[SHIFTS]
        running[LEVEL] = tracks[T_LEVEL, t] = filters.mean(state, state[filters.LEVEL])
        for kind, phi in enumerate(filters.DAMPINGS):
            tracks[T_SLOPES + kind, t] = filters.slope(bank, state, phi)
        running[SLOW] += tracks[T_SLOPES, t]
        tracks[T_SIZE, t] = _size(running[LEVEL], s)
        if moves and np.isnan(running[COUNT]):
            tracks[T_LEVEL, t] = np.nan
        for j in range(n_seasons):
            tracks[T_SEASONS + j, t] = seasons[j, step % periods[j]]
        for i in range(len(effects)):
            tracks[T_SEASONS + n_seasons + i, t] = effects[i, 0]
    return tracks
