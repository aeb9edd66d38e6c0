"""The anchor's pass over each series.

    z = terms · effects + evolving seasons + level + noise

where z is the series on its scale. `effects` learns the first part, and `filters` the third.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sktime_bel._threads import share_series
from sktime_bel.kernels import effects, filters, seasons
from sktime_bel.kernels._compile import compiled, inner, scalar, stepwise
from sktime_bel.kernels.effects import Regression
from sktime_bel.kernels.terms import Design, dot, fill

# A series' settings: what is kept of a filter's record at each step; the last step that its effects
# were fitted to, and that fit's noise variance. The rate of each evolving season follows.
KEEP, FITTED_UNTIL, NOISE, RATES = range(4)

# Its running numbers: the weight of the filters' errors, which is NaN until the first value, and
# how many there were; a slow level that no season moves; the mean sizes of the errors and of the
# departures from that level; the last error if it was an outlier, and 1 if it shifted the level;
# the sum of the shifts; what the effects' changes have passed on to the level; and the highest z.
COUNT, N_SEEN, SLOW, ERROR, DEPARTURE, OUTLIER, SHIFTED, SHIFTS, PASSED_ON, RECORD = range(10)
N_RUNNING = 10

# A horizon is a row of the bank: for how many steps a forecast is held; the lead that stands for
# those; how many errors of one step count at most, and how much each of its own does; and as how
# many held forecasts theory counts in the errors' size.
HELD_FOR, LEAD, MOST_NEAR, FAR, THEORY = range(5)
# Its running numbers: the age of the held forecast, and the log of the errors' variance over
# theory.
AGE, EXCESS = range(2)

# The tracks: terms · effects; z without those and the seasons, as it came and as far as it is
# accepted; its error, its `effects.correct` surplus, and its departure with the seasons; some
# running numbers after it; and the logarithm of the errors' variance at a lead beyond all horizons.
T_EXPLAINED, T_VALUE, T_ACCEPTED, T_ERROR, T_SURPLUS, T_DEPARTURE = range(6)
T_N_SEEN, T_SHIFTS, T_PASSED_ON, T_RECORD, T_FAR_VARIANCE = range(6, 11)
N_TRACKS = 11
# Each horizon's tracks: the level, the log of the errors' variance, and a slope for each damping.
H_LEVEL, H_VARIANCE, H_SLOPES = range(3)

# The running size of the errors is a mean of about so many, and has this share in the next ones'.
_ERROR_VALUES = 12.0
_RECENT_SHARE = 0.3
# An error of so many mean sizes is an outlier, once so many have been seen.
_OUTLIER = 5.5
_FEWEST_ERRORS = 4
# A shift goes on for as long as errors of so many follow it on the same side.
_SHIFT_GOES_ON = 1.5
# The likelihood of one step counts to this power, since no filter is quite true.
_NEAR = 0.5
# A horizon's first forecasts were held for fewer steps, so their errors say nothing of its size.
_FIRST_FORECASTS = 3
#: A normal error's variance, over its squared mean size.
SQUARE_OF_SIZE = np.pi / 2


class Bank(NamedTuple):
    #: As `filters` lays them out, and their distinct dampings.
    filters: np.ndarray
    dampings: np.ndarray
    horizons: np.ndarray
    #: For `filters.variance`, as (lead, filter): at each horizon's lead, and at one beyond. Without
    #: them the horizons have no tracks.
    ramps: np.ndarray
    added: np.ndarray


class Level(NamedTuple):
    """All but the regression: of one series, or along a first axis of each."""

    settings: np.ndarray
    running: np.ndarray
    filters: np.ndarray
    #: By horizon: the filters' records, and the running numbers.
    records: np.ndarray
    horizons: np.ndarray
    #: As (season, reading).
    seasons: np.ndarray


class Tracks(NamedTuple):
    """Each has the positions along its first axis."""

    main: np.ndarray
    horizons: np.ndarray
    season_moves: np.ndarray


@inner(scalar)
def _judge(error: float, unsure: float, lasting: float, running: np.ndarray) -> tuple[float, float]:
    """Return the share of an error that is accepted, and its `effects.correct` surplus.

    The effects are ``unsure`` by that variance. One outlier is cut down, unless the series' moves
    are ``lasting``, as a random walk's. A second on the same side is a shift, as is each further
    one.
    """
    usual = np.sqrt(running[ERROR] ** 2 + unsure / SQUARE_OF_SIZE) + 1e-12
    goes_on = running[SHIFTED] > 0 and error * running[OUTLIER] > 0
    limit = _SHIFT_GOES_ON if goes_on else _OUTLIER
    is_outlier = running[N_SEEN] > _FEWEST_ERRORS and abs(error) > limit * usual
    is_shift = is_outlier and (error * running[OUTLIER] > 0 or running[SHIFTED] > 0)
    running[OUTLIER] = error if is_outlier else 0.0
    running[SHIFTED] = is_shift
    if not is_outlier:
        return 1.0, 0.0
    surplus = min((error / usual) ** 2 / SQUARE_OF_SIZE, 1e8)
    if is_shift:
        return 1.0, -surplus
    share = _OUTLIER * usual / abs(error)
    share += (1 - share) * lasting**2
    return share, -surplus if lasting**2 > 1 / 2 else surplus


@inner(stepwise)
def _learn_effects(
    r: Regression,
    row: np.ndarray,
    unsure: float,
    surplus: float,
    running: np.ndarray,
    room: np.ndarray,
) -> float:
    """Learn from a row's innovations, and return how much more of the row the effects explain.

    The level has taken up a part of each term. It keeps that part as it was, so it need not jump.
    """
    taken_up = room[2]
    for j in range(len(row)):
        taken_up[j] = r.columns[effects.LEVEL, j]
    variance = effects.correct(r.filter, r.state, r.columns, row, surplus)
    of_level = dot(r.effects, taken_up)
    before = dot(r.effects, row)
    effects.learn(r, row, room[1, : len(r.effects)], variance + unsure)
    running[PASSED_ON] += dot(r.effects, taken_up) - of_level
    return dot(r.effects, row) - before


@inner(stepwise)
def _move_level(bank: Bank, own: Level, value: float, room: np.ndarray) -> None:
    """Take an accepted value into the filters, and weigh them anew for each horizon."""
    running = own.running
    filters.correct(bank.filters, own.filters, own.records, value, own.settings[KEEP])
    count = running[COUNT] = own.settings[KEEP] * running[COUNT] + 1.0
    filters.misfits(own.filters, count, room)
    for h in range(len(own.records)):
        horizon = bank.horizons[h]
        if own.horizons[h, AGE] >= min(horizon[HELD_FOR], running[N_SEEN]):
            filters.hold(own.filters, own.records[h])
            own.horizons[h, AGE] = 0
        near = _NEAR * min(count, horizon[MOST_NEAR])
        filters.weigh(own.filters, own.records[h], room, near, count * horizon[FAR])


@inner(stepwise)
def _track_horizons(bank: Bank, own: Level, is_seen: bool, tracks: np.ndarray) -> float:
    """Write each horizon's tracks, and return the log of the errors' variance beyond them.

    That variance is theory's, put right by the held forecasts' errors as far as there are enough.
    """
    state = own.filters
    count = own.running[COUNT] if own.running[N_SEEN] else 1.0
    excess = 0.0
    recent = 0.0
    for h in range(len(tracks)):
        weights = own.records[h, filters.WEIGHT]
        theory = np.log(filters.variance(state, weights, count, bank.ramps[h], bank.added[h]))
        if is_seen:  # Through a gap, only theory's part grows.
            size = dot(weights, own.records[h, filters.ERRORS]) / count + 1e-12
            n_forecasts = max(count / bank.horizons[h, HELD_FOR] - _FIRST_FORECASTS, 0.0)
            share = n_forecasts / (n_forecasts + bank.horizons[h, THEORY])
            excess += share * (np.log(SQUARE_OF_SIZE * size**2) - theory - excess)
            if h == 0:
                recent = 2 * np.log(1 + _RECENT_SHARE * (own.running[ERROR] / size - 1))
            own.horizons[h, EXCESS] = excess + recent
        tracks[h, H_LEVEL] = dot(weights, state[filters.LEVEL])
        tracks[h, H_VARIANCE] = theory + own.horizons[h, EXCESS]
        for k, phi in enumerate(bank.dampings):
            tracks[h, H_SLOPES + k] = filters.slope(bank.filters, state, weights, phi)
    weights = own.records[-1, filters.WEIGHT]
    theory = np.log(filters.variance(state, weights, count, bank.ramps[-1], bank.added[-1]))
    return theory + own.horizons[-1, EXCESS]


@inner(stepwise)
def _follow_series(
    design: Design,
    series: int,
    z: np.ndarray,
    bank: Bank,
    own: Level,
    r: Regression,
    slow_rate: float,
    tracks: Tracks,
    room: np.ndarray,
) -> None:
    running = own.running
    weights = own.records[0, filters.WEIGHT]
    row = room[0, : len(r.effects) + 1]
    first = design.offsets[series]
    for t in range(first, design.offsets[series + 1]):
        step = design.first_steps[series] + t - first
        track = tracks.main[t]
        track[T_ERROR] = track[T_DEPARTURE] = np.nan

        # What is expected of the row?
        fill(design, series, step, design.inputs[t], row)
        row[-1] = z[t]
        track[T_EXPLAINED] = dot(r.effects, row) - running[PASSED_ON]
        seasonal = seasons.total(design, own.seasons, series, step)
        value = accepted = z[t] - track[T_EXPLAINED] - seasonal
        has_begun = not np.isnan(running[COUNT])
        if has_begun:
            filters.predict(bank.filters, own.filters, own.records)
            effects.predict(r.filter, r.state, r.columns)
            for h in range(len(own.horizons)):
                own.horizons[h, AGE] += 1
        expected = dot(weights, own.filters[filters.LEVEL])

        if np.isnan(z[t]):
            pass
        elif not has_begun:
            filters.begin(bank.filters, own.filters, own.records, value)
            effects.begin(r.filter, r.state, r.columns, row)
            running[COUNT] = 0.0
            running[SLOW] = value
            running[RECORD] = z[t]
        else:
            # Is it an outlier, given what is unknown of the effects?
            running[N_SEEN] += 1.0
            track[T_ERROR] = value - expected
            effects.innovate(r.columns, row)
            is_new = step > own.settings[FITTED_UNTIL]
            unsure = effects.parameter_variance(r.covariance, row, room[1]) if is_new else 0.0
            lasting = dot(weights, bank.filters[filters.LASTING])
            share, surplus = _judge(
                value - expected, unsure * own.settings[NOISE], lasting, running
            )
            track[T_SURPLUS] = surplus

            # The effects learn first, so that the level does not take a new one for its own move.
            if is_new:
                value -= _learn_effects(r, row, unsure, surplus, running, room)
            else:
                effects.correct(r.filter, r.state, r.columns, row, surplus)

            # Then the level.
            error = value - expected
            size = min(abs(error), _OUTLIER * running[ERROR]) if surplus else abs(error)
            running[ERROR] += (size - running[ERROR]) / min(running[N_SEEN], _ERROR_VALUES)
            if running[SHIFTED]:
                filters.shift(bank.filters, own.filters, own.records, error)
                running[SLOW] += error
                running[SHIFTS] += error
                running[RECORD] += min(error, 0.0)
            accepted = expected + share * error
            _move_level(bank, own, accepted, room[3])
            running[RECORD] = max(running[RECORD], z[t] - value + accepted)

            # Last the seasons. Errors of one step could not tell their change from the level's.
            departure = accepted - running[SLOW]
            track[T_DEPARTURE] = departure + seasonal
            running[SLOW] += slow_rate * departure
            move, running[DEPARTURE] = seasons.limited(
                departure, running[N_SEEN], running[DEPARTURE]
            )
            for k in range(len(own.seasons)):
                tracks.season_moves[t, k] = own.settings[RATES + k] * move
            seasons.move(design, own.seasons, series, step, tracks.season_moves[t])

        running[SLOW] += filters.slope(bank.filters, own.filters, weights, 1.0)
        track[T_VALUE] = value
        track[T_ACCEPTED] = accepted
        track[T_N_SEEN] = running[N_SEEN] - np.isnan(running[COUNT])
        track[T_SHIFTS] = running[SHIFTS]
        track[T_PASSED_ON] = running[PASSED_ON]
        track[T_RECORD] = running[RECORD]
        if len(bank.ramps):
            is_seen = not np.isnan(track[T_ERROR])
            track[T_FAR_VARIANCE] = _track_horizons(bank, own, is_seen, tracks.horizons[t])


@compiled
def _follow_some(
    design: Design,
    z: np.ndarray,
    bank: Bank,
    level: Level,
    every: Regression,
    slow_rate: float,
    tracks: Tracks,
    first: int,
    end: int,
) -> None:
    room = np.zeros((4, max(every.columns.shape[2], bank.filters.shape[1])))
    for k in range(first, end):
        own = Level(
            level.settings[k],
            level.running[k],
            level.filters[k],
            level.records[k],
            level.horizons[k],
            level.seasons[k],
        )
        _follow_series(
            design, k, z, bank, own, effects.of_series(every, k), slow_rate, tracks, room
        )


def follow(
    design: Design, z: np.ndarray, bank: Bank, level: Level, every: Regression, slow_rate: float
) -> Tracks:
    """Return the tracks, and move the level and the regression past these rows in place.

    Before a series' first value, its track of the errors that were seen is -1.
    """
    tracks = Tracks(
        np.zeros((len(z), N_TRACKS)),
        np.zeros((len(z), max(len(bank.ramps) - 1, 0), H_SLOPES + len(bank.dampings))),
        np.zeros((len(z), level.seasons.shape[1])),
    )
    job = partial(_follow_some, design, z, bank, level, every, slow_rate, tracks)
    share_series(job, design.offsets)
    return tracks
