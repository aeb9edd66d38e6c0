"""Which groups of terms the calendar offers. The evidence decides how much each counts."""

from typing import NamedTuple

import numpy as np

from sktime_bel.anchor import _clocks
from sktime_bel.anchor._clocks import Clock
from sktime_bel.anchor._terms import READINGS, WAVES, WEEKEND, CalendarGroup
from sktime_bel.context import CYCLES
from sktime_bel.kernels.ridge import IF_IT_STANDS_OUT
from sktime_bel.panels import Panel

# Harmonics in bands, so that a smooth cycle can keep its first and lose the others.
_BANDS = ((1, 2), (2, 4), (4, 10), (10, 27))
# A cycle of up to so many readings gets a term for each, and a longer one gets waves.
_MOST_READINGS = 48
# A cycle of more steps than this is no season: its state would be large, and slow to learn.
_LONGEST_SEASON = 2100
# A cycle is offered once the rows span so many. A year's smooth waves need less.
_FEWEST_CYCLES = 2.0
_FEWEST_YEARS = 1.1
# So many seasons can evolve.
_MOST_SEASONS = 2


class Cycle(NamedTuple):
    clock: Clock
    #: In steps.
    period: int


class Steps(NamedTuple):
    """A panel's steps in days: the usual one, the mean one, and its longest series' span."""

    usual: float
    mean: float
    span: float

    @classmethod
    def of(cls, rows: Panel) -> "Steps | None":
        days = rows.stretch(int(rows.sizes.argmax())).days
        if days is None or len(days) < 2:
            return None
        mean = float(days[-1] - days[0]) / (len(days) - 1)
        return cls(float(np.median(np.diff(days[:1000]))), mean, mean * len(days))


def calendar_cycles(steps: Steps | None) -> list[Cycle]:
    """Return the day, the week and the year, as far as these steps can show each as a season."""
    if steps is None:
        return []
    per_day = max(round(1 / steps.usual), 1)
    months = round(12 * steps.usual / CYCLES["year"])
    found = []
    if per_day > 1:
        found.append((Clock(_clocks.TIME_OF_DAY, per_day), CYCLES["day"]))
    if steps.usual < 2:
        found.append((Clock(_clocks.TIME_OF_WEEK, 7 * per_day), CYCLES["week"]))
    if 6 < steps.usual < 8:
        found.append((Clock(_clocks.WEEK_OF_YEAR, 52), CYCLES["year"]))
    if months in (1, 2, 3, 4, 6) and steps.usual > 27:
        found.append((Clock(_clocks.MONTH, 12 // months), CYCLES["year"]))
    cycles = [Cycle(clock, round(days / steps.mean)) for clock, days in found]
    return [cycle for cycle in cycles if 1 < cycle.clock.size <= _LONGEST_SEASON]


def calendar_periods(rows: Panel) -> list[int]:
    """Return the periods of those cycles, in these rows' steps."""
    return [cycle.period for cycle in calendar_cycles(Steps.of(rows))]


def chosen_cycles(steps: Steps | None, periods: tuple[int, ...], n_rows: int | None) -> list[Cycle]:
    """Return the cycles of these periods, on the calendar's clocks where those have them.

    Given ``n_rows``, those of the calendar that so many rows can show are added.
    """
    of_calendar = {cycle.period: cycle for cycle in calendar_cycles(steps)}
    shown = [period for period in of_calendar if (n_rows or 0) >= _FEWEST_CYCLES * period]
    return [
        of_calendar.get(period, Cycle(Clock(_clocks.STEP, period), period))
        for period in sorted({*periods, *shown})
    ]


def evolving(cycles: list[Cycle]) -> list[Clock]:
    return [cycle.clock for cycle in cycles[:_MOST_SEASONS]]


def cycle_groups(cycles: list[Cycle], steps: Steps | None) -> list[CalendarGroup]:
    """Return the groups of these cycles, and those of the year's waves."""
    groups = []
    for clock, _ in cycles:
        if clock.name == _clocks.TIME_OF_WEEK:
            groups += _week(clock)
        elif clock.name == _clocks.WEEK_OF_YEAR:
            groups += _waves(Clock(_clocks.DAY_OF_YEAR, 366), 26)
        elif clock.size > _MOST_READINGS:
            groups += _waves(clock, clock.size // 2)
            groups += [_each(Clock(clock.name, _MOST_READINGS))] * (clock.name != _clocks.STEP)
        else:
            groups += _waves(clock, min(clock.size // 4, 3))
            groups.append(_each(clock))
    has_year = any(clock.name == _clocks.WEEK_OF_YEAR for clock, _ in cycles)
    if steps and not has_year and steps.usual < 27 and steps.span > _FEWEST_YEARS * CYCLES["year"]:
        groups += _waves(Clock(_clocks.DAY_OF_YEAR, 366), int(CYCLES["year"] / steps.usual / 2))
    return groups


def special_days(steps: Steps | None) -> list[CalendarGroup]:
    """Return the days of the month and of the year, of which a few may stand out."""
    if steps is None:
        return []
    clocks = []
    if steps.usual < 2 and steps.span > CYCLES["year"] / 2:
        clocks.append(Clock(_clocks.DAY_OF_MONTH, 31))
    if steps.usual < 2 and steps.span > CYCLES["year"]:
        clocks.append(Clock(_clocks.DAY_OF_YEAR, 366))
    if 6 < steps.usual < 8 and steps.span > CYCLES["year"]:
        clocks.append(Clock(_clocks.WEEK_OF_YEAR, 52))
    return [CalendarGroup(c, READINGS, tuple(range(c.size)), IF_IT_STANDS_OUT) for c in clocks]


def date_clocks(cycles: list[Cycle], steps: Steps | None) -> list[Clock]:
    """Return the clocks of these cycles, each as coarse as its own, and of any special days."""
    clocks = [Clock(c.name, 7) if c.name == _clocks.TIME_OF_WEEK else c for c, _ in cycles]
    special = [group.clock for group in special_days(steps)] if cycles else []
    return list(dict.fromkeys(clocks + special))


def _each(clock: Clock, is_basic: bool = True) -> CalendarGroup:
    return CalendarGroup(clock, READINGS, tuple(range(clock.size)), is_basic=is_basic)


def _waves(clock: Clock, highest: int) -> list[CalendarGroup]:
    bands = [tuple(range(first, min(end, highest + 1))) for first, end in _BANDS]
    return [CalendarGroup(clock, WAVES, band) for band in bands if band]


def _week(clock: Clock) -> list[CalendarGroup]:
    """Return the weekdays and, to the hour, how the weekend's course and each day's differ."""
    groups = [_each(Clock(clock.name, 7))]
    per_day = min(clock.size // 7, 24)
    if per_day > 1:
        hours = Clock(clock.name, 7 * per_day)
        groups += [CalendarGroup(hours, WEEKEND, tuple(range(per_day))), _each(hours, False)]
    return groups
