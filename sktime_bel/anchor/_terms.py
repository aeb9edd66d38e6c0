"""The terms of the anchor's regression, in groups that share a prior variance."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from sktime_bel.anchor._clocks import DAY_OF_YEAR, STEP, Clock
from sktime_bel.kernels import ridge
from sktime_bel.kernels.terms import FORM, INPUT, LOGARITHM, Design, explained
from sktime_bel.panels import Panel, Schema
from sktime_bel.state import Part

# The forms of a calendar's group: a term for each of some readings; a sine and a cosine for each of
# some harmonics; and for each time of day, a term that sets the weekend against the other days.
READINGS = "readings"
WAVES = "waves"
WEEKEND = "weekend"


@dataclass(frozen=True)
class CalendarGroup(Part):
    clock: Clock
    form: str
    #: The readings, the harmonics, or the times of day.
    members: tuple[int, ...]
    admission: int = ridge.ALWAYS
    #: Whether a reading that the fitting rows never showed may have any effect.
    is_basic: bool = False

    @property
    def width(self) -> int:
        return len(self.members) * (2 if self.form == WAVES else 1)

    @property
    def is_fine_wave(self) -> bool:
        return self.form == WAVES and self.members[0] > 3

    @property
    def glides(self) -> bool:
        return self.form == WAVES and self.clock.name == DAY_OF_YEAR

    def table(self) -> np.ndarray:
        """Return the terms at each reading of the clock."""
        readings = np.arange(self.clock.size)[:, None]
        members = np.array(self.members)
        if self.form == READINGS:
            return 1.0 * (readings == members)
        if self.form == WAVES:
            angles = 2 * np.pi * readings * members / self.clock.size
            return np.hstack([np.sin(angles), np.cos(angles)])
        day, time = np.divmod(readings, self.clock.size // 7)
        return (time == members) * ((day >= 5) - 2 / 7)


@dataclass(frozen=True)
class InputGroup(Part):
    #: A row for each term, as `kernels.terms` has them. All are of one input.
    terms: np.ndarray
    admission: int
    is_basic: bool = False

    @property
    def width(self) -> int:
        return len(self.terms)

    @property
    def input(self) -> int:
        """Its place among the inputs that are known ahead."""
        return int(self.terms[0, INPUT])


@dataclass(frozen=True)
class Terms(Part):
    """What all series of a panel are regressed on."""

    calendar: list[CalendarGroup]
    inputs: list[InputGroup]
    #: The panel's columns that are known ahead.
    known: list[int]
    #: The clocks of the seasons that evolve.
    seasons: list[Clock]

    @property
    def groups(self) -> list[CalendarGroup | InputGroup]:
        return [*self.calendar, *self.inputs]

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each term's group."""
        widths = np.array([group.width for group in self.groups], dtype=np.int64)
        return np.arange(len(widths)).repeat(widths)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def partners(self) -> np.ndarray:
        """An input and its logarithm say much the same, so neither alone need be clear."""
        found = np.arange(len(self.groups))
        for at, (first, second) in enumerate(pairwise(self.inputs), len(self.calendar)):
            if first.input == second.input and second.terms[0, FORM] == LOGARITHM:
                found[[at, at + 1]] = at + 1, at
        return found[self.numbers]

    @property
    def admissions(self) -> np.ndarray:
        return np.array([group.admission for group in self.groups], dtype=np.int64)[self.numbers]

    @property
    def is_basic(self) -> np.ndarray:
        return np.array([group.is_basic for group in self.groups], dtype=bool)[self.numbers]

    @property
    def of_input(self) -> np.ndarray:
        return self.numbers >= len(self.calendar)

    @property
    def inputs_of_terms(self) -> np.ndarray:
        """Each term's place among the inputs that are known ahead, or -1."""
        by_group = [-1] * len(self.calendar) + [group.input for group in self.inputs]
        return np.array(by_group, dtype=np.int64)[self.numbers]

    def keeping(self, is_kept: np.ndarray) -> tuple[Self, np.ndarray]:
        """Leave out what is not marked, as far as groups allow. Also return the terms that stay."""
        stays = is_kept.copy()
        calendar = []
        inputs = []
        for number, group in enumerate(self.groups):
            own = self.numbers == number
            if not is_kept[own].any():
                continue
            if isinstance(group, CalendarGroup) and group.form == READINGS:
                members = tuple(np.array(group.members)[is_kept[own]].tolist())
                calendar.append(replace(group, members=members))
                continue
            stays[own] = True
            if isinstance(group, CalendarGroup):
                calendar.append(group)
            else:
                inputs.append(group)
        return replace(self, calendar=calendar, inputs=inputs), stays

    @cached_property
    def _tables(self) -> np.ndarray:
        tables = [group.table() for group in self.calendar]
        return np.concatenate([[], *(np.append(table, table[0]) for table in tables)])

    def of_values(self, at: int, x: np.ndarray) -> np.ndarray:
        """Return the terms that one input gives at these values, on average over the day."""
        table = np.full((len(x), max(self.known) + 1), np.nan)
        table[:, self.known[at]] = x
        first = np.zeros(1, dtype=np.int64)
        design = self.design(Panel(table, Schema([]), np.array([0, len(x)]), first, first))
        design.day_waves[:, 1:] = 0.0
        return explained(design, np.diag(1.0 * (self.inputs_of_terms == at))[None]).T

    def design(self, rows: Panel) -> Design:
        """Return what the kernels need to make the terms of these rows, and of later times."""
        clocks = [*(group.clock for group in self.calendar), *self.seasons]
        days = np.zeros(1)
        time_zeros = np.zeros(rows.n_series, dtype=np.int64)
        if rows.timetable is not None and (clocks or self.inputs):
            time_zeros = rows.timetable.zeros[rows.ids]
            earliest = max((time_zeros + rows.first_steps).min(), 0)
            days = rows.timetable.days[min(earliest, len(rows.timetable.days) - 1) :]
            time_zeros = time_zeros - earliest
        read = {clock: clock.read(days) for clock in set(clocks)}
        readings = np.empty((len(days), len(clocks)), dtype=np.int64)
        for at, clock in enumerate(clocks):
            readings[:, at] = read[clock]

        day_waves = np.ones((len(days), 4))
        day_waves[:, 3] = days % 1
        if self.inputs:
            day_waves[:, 1] = np.sin(2 * np.pi * (days % 1))
            day_waves[:, 2] = np.cos(2 * np.pi * (days % 1))
        widths = np.array([group.width for group in self.calendar], dtype=np.int64)
        sizes = widths * np.array([group.clock.size + 1 for group in self.calendar], dtype=np.int64)
        return Design(
            offsets=np.array(rows.offsets, dtype=np.int64),
            first_steps=np.array(rows.first_steps, dtype=np.int64),
            time_zeros=time_zeros.astype(np.int64),
            inputs=np.ascontiguousarray(rows.values[:, self.known]),
            readings=readings,
            periods=np.array([c.size * (c.name == STEP) for c in clocks], dtype=np.int64),
            tables=self._tables,
            starts=sizes.cumsum() - sizes,
            widths=widths,
            glides=np.array([group.glides for group in self.calendar], dtype=bool),
            day_waves=day_waves,
            input_terms=np.concatenate([np.empty((0, 7)), *(own.terms for own in self.inputs)]),
        )
