"""Which pieces may help a series, going by its step, its length and its physics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sktime_bel.context import (
    CYCLES,
    FEWEST_TURNS,
    Calendar,
    Coupling,
    Cycle,
    Detail,
    Memory,
    Piece,
    Recurrence,
    Window,
    find_periods,
)
from sktime_bel.panels import Stretch
from sktime_bel.quantities import SOLAR_CYCLE_DAYS, SOLAR_ROTATION_DAYS

# With fewer examples, one short memory is offered before all of them.
_EXAMPLES_FOR_MEMORIES = 1000
# In cycles: a season changes more slowly than the Sun's face does.
_SEASON_HALF_LIFE = 8
# A mean cycle needs so many solar cycles.
_FEWEST_SOLAR_CYCLES = 4
# In days. Yearly steps leave too few rows for a `Cycle`'s columns.
_LONGEST_CYCLE_STEP = 100
# A `Recurrence` keeps a value for each phase, and a whole cycle of rows.
_LONGEST_PERIOD = 2000
_LONGER_WINDOWS = (2, 5, 9)


@dataclass
class Offer:
    """Pieces of which at most one is taken. A later one is a larger one."""

    pieces: Sequence[Piece]
    #: Whether physics says that one will help.
    expected: bool = False


def offers_for(seen: Stretch, window_length: int, n_examples: int) -> Iterator[Offer]:
    """Yield what may help a series as the pieces see it, the likeliest and the cheapest first."""
    known = seen.quantity
    has_inputs = len(seen.names) > 1
    memories = [Memory()] if n_examples >= _EXAMPLES_FOR_MEMORIES else [Memory((2,)), Memory()]
    yield Offer(memories, expected=known.solar)
    if has_inputs:
        yield Offer([Coupling()], expected=known.geomagnetic)
        yield Offer([Detail()], expected=True)
    shows_cycles = _shows_solar_cycles(seen)
    if shows_cycles:
        # Only a smoothed series shows its rise clearly.
        yield Offer([Cycle(), Cycle(rise=True)] if known.known_after else [Cycle()], expected=True)
    yield from _recurrences(seen)
    yield from _calendars(seen)
    # By the month, the cycle's age says what older lags would, and few cycles bear few columns.
    if not (shows_cycles and (seen.step or 0) > SOLAR_ROTATION_DAYS / 2):
        yield Offer([Window(window_length + more) for more in _LONGER_WINDOWS])
    if has_inputs:
        yield Offer([Memory((8,), inputs=True)])


def _shows_solar_cycles(series: Stretch) -> bool:
    step = series.step
    if not (series.quantity.cyclic and step and step < _LONGEST_CYCLE_STEP):
        return False
    return len(series.values) * step > _FEWEST_SOLAR_CYCLES * SOLAR_CYCLE_DAYS


def _recurrences(series: Stretch) -> Iterator[Offer]:
    known = series.quantity
    step = series.step

    def fits(period: float) -> bool:
        return 2 <= round(period) <= len(series.values) / FEWEST_TURNS

    if not known.solar:
        periods = set(find_periods(series.values[:, 0]))
        for period in [days / step for days in CYCLES.values()] if step else []:
            is_whole = abs(period - round(period)) < 0.005 * period
            if fits(period) and is_whole and period < _LONGEST_PERIOD:
                periods.add(round(period))
        for period in sorted(periods):
            yield Offer([Recurrence(period, _SEASON_HALF_LIFE, (1,)), Recurrence(period)])
    elif step and step < SOLAR_ROTATION_DAYS / 4:
        if fits(SOLAR_ROTATION_DAYS / step):
            yield Offer([Recurrence()], expected=True)
        if known.geomagnetic and fits(1 / step):
            yield Offer([Recurrence(round(1 / step), _SEASON_HALF_LIFE, (1,))], expected=True)


def _calendars(series: Stretch) -> Iterator[Offer]:
    known = series.quantity
    step = series.step
    if not step:
        return

    def shows(cycle: str) -> bool:
        # Two harmonics need five steps a cycle, and a year's weather must not pass for its season.
        return 5 * step < CYCLES[cycle] < len(series.values) * step / 3

    if known.geomagnetic or not known.solar:
        calendars = []
        if shows("day"):
            calendars.append(Calendar(day=2))
        if shows("year"):
            calendars.append(Calendar(year=2))
        if shows("day") and shows("year"):
            calendars.append(Calendar(day=2, year=2))
            if known.geomagnetic:
                calendars.append(Calendar(day=2, year=2, joint=True))
        if calendars:
            yield Offer(calendars, expected=known.geomagnetic)
        if shows("week") and not known.solar:
            yield Offer([Calendar(week=2)])
    if known.varies_with_distance and shows("year"):
        yield Offer([Calendar(year=1)], expected=True)
