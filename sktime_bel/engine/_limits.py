"""What the fitting rows, and physics, say that each column can do: the screen's limits."""

import numpy as np

from sktime_bel.context import Stretch, guidance_columns
from sktime_bel.kernels import running, screen
from sktime_bel.quantities import Quantity, quantity

# A burst lasts hours, so it stands out in steps of a day or less.
_BURST_DAYS = 1.5
_PART_JUMP = 1.75
# The latest fifth of the values, up to so many, set no limit. An event that is under way is then
# judged by what came before it, in `fit` as in `update`.
_LATEST_PART, _LATEST_ROWS = 5, 50
# A series is steady if its level kept within so many usual jumps. With so many values, a later
# level well outside that range is a shift.
_STEADY_JUMPS, _BAND_ROWS = 3, 160


def open_limits() -> np.ndarray:
    """Return limits under which every value is believed."""
    limits = np.zeros(screen.N_LIMITS)
    limits[[screen.JUMP, screen.EXTREME, screen.USUAL, screen.RANGE, screen.BAND]] = np.inf
    limits[[screen.LEAST, screen.LOW]], limits[[screen.MOST, screen.HIGH]] = -np.inf, np.inf
    limits[screen.CENTRE] = np.nan
    return limits


def fitted_limits(series: Stretch, wholes: dict[int, int]) -> tuple[np.ndarray, list[int]]:
    """Return a row of limits for each column, and the columns whose limits are physical.

    ``wholes`` gives, for the column of each finer part, that of its input.
    """
    limits, physical, step = [], [], series.step or 1.0
    guidance = guidance_columns(series.names[1:])
    for at in range(len(series.names)):
        if at and series.names[at] in guidance:  # A forecast of a storm is no glitch.
            limits.append(open_limits())
            continue
        values = observations(series.column(at))
        known = quantity(series.names[wholes.get(at, at)]) if at else series.quantity
        if at and not known.has_values(values):
            known = Quantity("")
        values = values[: len(values) - min(len(values) // _LATEST_PART, _LATEST_ROWS)]
        own = _limits(values, known)
        own[screen.BURSTS] *= step < _BURST_DAYS
        if at in wholes:  # Other parts lie between its values, so it can move further.
            own[screen.JUMP] *= _PART_JUMP
        if at:  # A price or a setting repeats itself, and a measurement does not.
            own[screen.STICKS] = 2 * np.count_nonzero(np.diff(values)) > len(values)
        else:
            own[screen.SHIFTS] = not known.solar  # An index's extremes pass.
            own[screen.CENTRE], band = _band(values, own[screen.USUAL])
            # With inputs, a moderate shift may be one that they explain.
            if len(series.names) == 1 + len(guidance):
                own[screen.BAND] = band if len(values) >= _BAND_ROWS else _short_band(values, own)
        limits.append(own)
        physical += [at] if known.jump is not None else []
    return np.array(limits), physical


def observations(values: np.ndarray) -> np.ndarray:
    """Return the values that are neither missing nor marks for gaps."""
    others = screen.without_marks(values, 0.0, 0.0)  # Far from 0 is every run of nines.
    if len(others) in (0, np.count_nonzero(~np.isnan(values))):
        return values[~np.isnan(values)]
    n_left_out = len(others) // 100
    ends = [n_left_out, len(others) - 1 - n_left_out]
    return screen.without_marks(values, *np.partition(others, ends)[ends])


def _band(values: np.ndarray, usual_jump: float) -> tuple[float, float]:
    """Return the centre of a steady series' running level, and how far it may stray from there.

    A series that wanders or swings has no such limit: its models follow it by themselves.
    """
    if len(values) < 2 * screen.LEVEL_VALUES:
        return np.nan, np.inf
    half_life = np.log(0.5) / np.log(1 - 2 / (screen.LEVEL_VALUES + 1))
    levels = running.exponential_mean(values, half_life, 0.0, np.zeros(3))
    levels = levels[int(screen.LEVEL_VALUES) :]
    extent = np.ptp(levels)
    return (levels.mean(), extent) if 0 < extent <= _STEADY_JUMPS * usual_jump else (np.nan, np.inf)


def _short_band(values: np.ndarray, limits: np.ndarray) -> float:
    """Few values tell little of a level's range. But that of noise never leaves the values' own."""
    low, centre, high = limits[[screen.LOW, screen.CENTRE, screen.HIGH]]
    is_noise = np.isfinite(centre) and np.diff(values).var() > values.var()
    return max(high - centre, centre - low) if is_noise else np.inf


def _limits(values: np.ndarray, known: Quantity) -> np.ndarray:
    """Return a column's limits, given its observations."""
    limits = open_limits()
    if len(values) < 4:
        return limits
    changes = np.diff(values)
    sizes, n = np.abs(changes), len(changes)
    jumps = np.sort(sizes)[::-1]
    # The largest jump of a short series says less about the next one.
    factor = 2 + 20 / np.sqrt(n)
    # A few jumps that stand far above all others are those of glitches and events. Any more
    # often, and they are what the series does.
    most = min(2 * min(max(n // 100, 1), 3 + n // 2000), n // 2 - 1)
    apart = np.flatnonzero(jumps[:most] > factor * jumps[1 : most + 1])
    n_wild = apart[-1] + 1 if len(apart) else 0
    ordinary = changes[sizes <= jumps[n_wild]]
    if np.ptp(ordinary) <= 1e-9 * jumps[n_wild]:  # Those few are all that the series does.
        n_wild = 0
    limits[[screen.JUMP, screen.EXTREME]] = factor * jumps[n_wild]
    if known.jump is not None:
        limits[screen.JUMP] = max(known.jump, 2 * jumps[n_wild + n // 1000])
    ordered, n_left_out = np.sort(values), max(n_wild, n // 100)
    limits[screen.RANGE] = ordered[-1 - n_left_out] - ordered[n_left_out]
    limits[[screen.LOW, screen.HIGH]] = ordered[[n_wild, -1 - n_wild]]
    limits[screen.USUAL], limits[screen.DRIFT] = jumps[n_wild + n // 20], abs(ordinary.mean())
    limits[[screen.LEAST, screen.MOST]], limits[screen.BURSTS] = known.possible, known.bursts
    return limits
