"""What the fitting rows, and physics, say that each column can do: the screen's limits.

Like those of `kernels.screen`, the ratios here are guards that clean data cannot price.
"""

import numpy as np

from sktime_bel.kernels import running, screen
from sktime_bel.panels import Panel, Ragged
from sktime_bel.quantities import Quantity, quantity

# A radio burst lasts hours, so it stands out in steps of a day or less.
_BURST_DAYS = 1.5
# Other parts lie between a part's values, so it can move this many times as far as its input.
_PART_JUMP = 1.75
# The latest fifth of the values, up to so many, set no limit. An event that is under way is then
# judged by what came before it, in `fit` as in `update`.
_LATEST_PART = 5
_LATEST_ROWS = 50
# A series is steady if its level kept within so many usual jumps.
_STEADY_JUMPS = 3
# With so many values, a later level well outside that range is a shift.
_BAND_ROWS = 160
# A series is often 0 if this share of it is. It may then jump by so many times its median amount.
_OFTEN = 0.1
_AMOUNTS = 5
# Fewer values set no limits at all.
_FEWEST_VALUES = 4


def open_limits(*shape: int) -> np.ndarray:
    """Return limits under which every value is accepted, along a further last axis."""
    limits = np.zeros((*shape, screen.N_LIMITS))
    limits[..., [screen.JUMP, screen.EXTREME, screen.USUAL, screen.RANGE, screen.BAND]] = np.inf
    limits[..., [screen.LEAST, screen.LOW]] = -np.inf
    limits[..., [screen.MOST, screen.HIGH]] = np.inf
    limits[..., screen.CENTRE] = np.nan
    return limits


def fitted_limits(rows: Panel) -> tuple[np.ndarray, list[int]]:
    """Return the limits as (series, column, limit), and the inputs whose limits are physical."""
    schema = rows.schema
    limits = open_limits(rows.n_series, len(schema.names))
    limits[:, 0] = _target_limits(rows)
    physical = []
    for column in range(1, len(schema.names)):
        if column in schema.guidance_columns:  # A forecast of a storm is no glitch.
            continue
        values = observations(rows.column(column))
        known = quantity(schema.names[schema.parents.get(column, column)])
        if not known.has_values(values.values):
            known = Quantity("")
        values = _without_latest(values)
        limits[:, column] = _limits(values, known, rows.step_days)
        if column in schema.parents:
            limits[:, column, screen.JUMP] *= _PART_JUMP
        # A price or a setting repeats itself, and a measurement does not.
        changes = values.diff()
        limits[:, column, screen.STICKS] = 2 * changes.count(changes.values != 0) > values.sizes
        if known.jump is not None:
            physical.append(column)
    return limits, physical


def observations(column: Ragged) -> Ragged:
    """Return the values that are neither missing nor fill values."""
    observed = column.observed()
    zeros = np.zeros(len(observed.sizes))
    others = without_fill_values(observed, zeros, zeros)  # Far from 0 is every run of nines.
    if others is observed:
        return observed
    n_left_out = others.sizes // 100
    low, high = others.sorted().nth(np.array([n_left_out, others.sizes - 1 - n_left_out]))
    # A series of nothing but such runs keeps them.
    low[others.sizes == 0] = -np.inf
    high[others.sizes == 0] = np.inf
    return without_fill_values(observed, low, high)


def without_fill_values(column: Ragged, low: np.ndarray, high: np.ndarray) -> Ragged:
    """Leave out the fill values, given the range of each series' data."""
    return column.where(~screen.fill_values(column.values, column.offsets, low.copy(), high.copy()))


def _without_latest(values: Ragged) -> Ragged:
    return values.head(values.sizes - np.minimum(values.sizes // _LATEST_PART, _LATEST_ROWS))


def _target_limits(rows: Panel) -> np.ndarray:
    schema = rows.schema
    values = _without_latest(observations(rows.column(0)))
    limits = _limits(values, schema.quantity, rows.step_days)
    if not schema.quantity.solar:
        # In a pool, first amounts among the latest rows are a launch, and no event.
        _allow_for_zeros(limits, observations(rows.column(0)) if rows.n_series > 1 else values)
    limits[:, screen.SHIFTS] = not schema.quantity.solar  # An index's extremes pass.
    centre, extent = _steady_level(values, limits[:, screen.USUAL])
    limits[:, screen.CENTRE] = centre
    if schema.inputs:  # A moderate shift may be one that they explain.
        return limits
    # Few values tell little of a level's range. But that of noise never leaves the values' own.
    is_noise = np.isfinite(centre) & (values.diff().var() > values.var())
    reach = np.maximum(limits[:, screen.HIGH] - centre, centre - limits[:, screen.LOW])
    if_few = np.where(is_noise, reach, np.inf)
    limits[:, screen.BAND] = np.where(values.sizes >= _BAND_ROWS, extent, if_few)
    return limits


def _allow_for_zeros(limits: np.ndarray, values: Ragged) -> None:
    """Let a series that is often 0 jump from there to any of its usual amounts, in place."""
    is_often_zero = values.count(values.values == 0) >= _OFTEN * values.sizes
    if is_often_zero.any():
        usual = np.where(is_often_zero, values.where(values.values > 0).median(), np.nan)
        for limit in (screen.JUMP, screen.EXTREME):
            limits[:, limit] = np.fmax(limits[:, limit], _AMOUNTS * usual)


def _steady_level(values: Ragged, usual_jump: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre of each steady series' running level, and how far it may stray from there.

    A series that wanders or swings has no such limit: its models follow it by themselves.
    """
    half_life = np.log(0.5) / np.log(1 - 2 / (screen.LEVEL_VALUES + 1))
    states = np.zeros((len(usual_jump), running.MEAN_STATE))
    means = running.exponential_mean(values.values, values.offsets, half_life, 0.0, states, 0)
    levels = values.like(means).where(values.places() >= screen.LEVEL_VALUES)
    extent = levels.max() - levels.min()
    is_steady = (extent > 0) & (extent <= _STEADY_JUMPS * usual_jump)
    is_steady &= levels.sizes >= screen.LEVEL_VALUES
    return np.where(is_steady, levels.mean(), np.nan), np.where(is_steady, extent, np.inf)


def _limits(values: Ragged, known: Quantity, step_days: float | None) -> np.ndarray:
    """Return one column's limits for each series, given its observations."""
    changes = values.diff()
    n = changes.sizes
    jumps = changes.like(np.abs(changes.values)).sorted()

    def largest(rank: np.ndarray) -> np.ndarray:
        return jumps.nth(n - 1 - rank)

    # The largest jump of a short series says less about the next one.
    factor = 2 + 20 / np.sqrt(np.maximum(n, 1))
    # A few jumps that stand far above all others are those of glitches and events. Any more
    # often, and they are what the series does.
    most_outliers = np.minimum(2 * np.minimum(np.maximum(n // 100, 1), 3 + n // 2000), n // 2 - 1)
    ranks = np.arange(most_outliers.max())[:, None]
    stands_apart = (ranks < most_outliers) & (largest(ranks) > factor * largest(ranks + 1))
    n_outliers = (stands_apart * (ranks + 1)).max(axis=0, initial=0)
    ordinary = changes.where(np.abs(changes.values) <= changes.each(largest(n_outliers)))
    # Or those few are all that the series does.
    n_outliers[ordinary.max() - ordinary.min() <= 1e-9 * largest(n_outliers)] = 0

    ordered = values.sorted()
    n_left_out = np.maximum(n_outliers, n // 100)
    limits = open_limits(len(n))
    limits[:, screen.EXTREME] = factor * largest(n_outliers)
    limits[:, screen.JUMP] = limits[:, screen.EXTREME]
    if known.jump is not None:
        limits[:, screen.JUMP] = np.maximum(known.jump, 2 * largest(n_outliers + n // 1000))
    limits[:, screen.USUAL] = largest(n_outliers + n // 20)
    limits[:, screen.DRIFT] = np.abs(ordinary.mean())
    limits[:, screen.RANGE] = ordered.nth(n - n_left_out) - ordered.nth(n_left_out)
    limits[:, screen.LOW] = ordered.nth(n_outliers)
    limits[:, screen.HIGH] = ordered.nth(n - n_outliers)
    limits[:, [screen.LEAST, screen.MOST]] = known.possible
    limits[:, screen.BURSTS] = known.bursts and (step_days or 1.0) < _BURST_DAYS
    limits[values.sizes < _FEWEST_VALUES] = open_limits()
    return limits
