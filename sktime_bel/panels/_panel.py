"""The rows of any number of series, end to end in one array."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from sktime_bel.panels._ragged import Ragged, offsets_of
from sktime_bel.panels._schema import Schema
from sktime_bel.panels._stretch import Stretch
from sktime_bel.panels._timetable import Timetable
from sktime_bel.regressors import SERIES_APART
from sktime_bel.state import Part


@dataclass
class Panel(Part):
    """Consecutive rows of some of a forecaster's series. One series is a panel of one.

    A *position* is a row of ``values``. A *series* is a place in this panel, and its *id* is its
    number among all of the forecaster's. A *step* counts a series' rows from the first ever seen.
    """

    #: As (position, column), with NaN in the gaps.
    values: np.ndarray
    schema: Schema
    #: Series k has the positions from ``offsets[k]`` up to ``offsets[k + 1]``.
    offsets: np.ndarray
    #: By series: its id, in increasing order, and the step of its first row here.
    ids: np.ndarray
    first_steps: np.ndarray
    #: By position: the time in days since 1970. None where the index is no time.
    days: np.ndarray | None = None
    #: By series: what is added to its steps to put all on one clock. See `arrivals`.
    clock_shifts: np.ndarray | None = None
    #: With ``days``: the times of these steps, and of as many later ones as are to be forecast.
    timetable: Timetable | None = None

    @classmethod
    def of(cls, series: Stretch) -> Self:
        """Return the panel of one series."""
        zeros = np.array([-series.start], dtype=np.int64)
        return cls(
            values=series.values,
            schema=series.schema,
            offsets=np.array([0, len(series.values)]),
            ids=np.zeros(1, dtype=np.int64),
            first_steps=np.array([series.start], dtype=np.int64),
            days=series.days,
            timetable=None if series.days is None else Timetable(series.days, zeros),
        )

    def stretch(self, series: int = 0) -> Stretch:
        """Return the rows of one series."""
        rows = slice(self.offsets[series], self.offsets[series + 1])
        return Stretch(
            values=self.values[rows],
            names=self.schema.names,
            start=int(self.first_steps[series]),
            days=None if self.days is None else self.days[rows],
            as_named=self.schema.as_named,
        )

    def typical(self) -> Stretch:
        """Return the series of median length."""
        return self.stretch(self.sizes.argsort(kind="stable")[self.n_series // 2])

    @property
    def n_series(self) -> int:
        return len(self.ids)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def usual_size(self) -> int:
        """The size of the median row's series, which many short ones hardly change."""
        sizes = np.sort(self.sizes)
        return int(sizes[sizes.cumsum().searchsorted(len(self.values) / 2)])

    @property
    def firsts(self) -> np.ndarray:
        """The position of each series' first row."""
        return self.offsets[:-1]

    @property
    def lasts(self) -> np.ndarray:
        """The position of each series' last row."""
        return self.offsets[1:] - 1

    @property
    def last_steps(self) -> np.ndarray:
        return self.first_steps + self.sizes - 1

    @property
    def step_days(self) -> float | None:
        """The mean length of a step in days, if the index is a time."""
        return self.stretch(int(self.sizes.argmax())).step

    def column(self, at: int) -> Ragged:
        return Ragged(np.ascontiguousarray(self.values[:, at]), self.offsets)

    def each(self, by_series: np.ndarray) -> np.ndarray:
        """Repeat each series' entry for each of its rows."""
        return by_series.repeat(self.sizes, axis=0)

    def series_at(self, positions: np.ndarray) -> np.ndarray:
        return self.offsets.searchsorted(positions, "right") - 1

    def _at(self, by_series: np.ndarray, positions: np.ndarray) -> Any:
        """Return the entry of each position's series, ready to broadcast against the positions."""
        return by_series[0] if len(by_series) == 1 else by_series[self.series_at(positions)]

    def rows_before(self, positions: np.ndarray) -> np.ndarray:
        """Return how many rows of its own series precede each position."""
        return positions - self._at(self.firsts, positions)

    def rows_after(self, positions: np.ndarray) -> np.ndarray:
        """Return how many rows of its own series follow each position."""
        return self._at(self.lasts, positions) - positions

    def in_head(self, sizes: np.ndarray | int) -> np.ndarray:
        """Mark so many of each series' first rows."""
        return np.arange(len(self.values)) < self.each(self.firsts + sizes)

    def steps(self, positions: np.ndarray) -> np.ndarray:
        return positions + self._at(self.first_steps - self.firsts, positions)

    def positions(self, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return where these steps of these series stand."""
        return steps + (self.firsts - self.first_steps)[series]

    def times(self, positions: np.ndarray) -> np.ndarray:
        """Return numbers that stay the same as rows come and go, and that no two series share."""
        return self.steps(positions) + SERIES_APART * self._at(self.ids, positions)

    def shared_times(self, positions: np.ndarray) -> np.ndarray:
        """Return numbers that are equal on a date. Without dates, all series end together."""
        return -self.rows_after(positions) if self.days is None else self.days[positions]

    def arrivals(self, positions: np.ndarray) -> np.ndarray:
        """Return when each row arrives: on the common clock, or without one series by series."""
        if self.clock_shifts is None:
            return self.times(positions)
        return self.steps(positions) + self._at(self.clock_shifts, positions)

    def later(self, origins: np.ndarray, leads: np.ndarray, columns: Any) -> np.ndarray:
        """Return columns at some leads, as (origin, lead, ...). Outside a series they are NaN."""
        if np.size(columns) == 0:
            return np.empty((len(origins), len(leads), 0))
        values = self.values[:, columns].take(origins[:, None] + leads, axis=0, mode="clip")
        values[leads > self.rows_after(origins)[:, None]] = np.nan
        if (leads < 0).any():
            values[-leads > self.rows_before(origins)[:, None]] = np.nan
        return values

    def ages(self, origins: np.ndarray, delay: int, most: int) -> np.ndarray:
        """Return how many of each origin's last targets are missing, or hidden by a delay."""
        observed = np.flatnonzero(~np.isnan(self.values[:, 0]))
        latest = np.append(-1, observed)[observed.searchsorted(origins - delay, "right")]
        ages = origins - latest
        return np.where(ages > self.rows_before(origins), most, np.minimum(ages, most))

    def with_values(self, values: np.ndarray) -> Self:
        return self.but(values=values)

    def cut(self, n_dropped: np.ndarray, sizes: np.ndarray | int) -> Self:
        """Drop so many of each series' first rows, and keep at most so many of the others."""
        kept = np.minimum(sizes, self.sizes - n_dropped)
        return self._gathered(np.arange(self.n_series), n_dropped, kept)

    def head(self, sizes: np.ndarray | int) -> Self:
        """Keep at most so many of each series' first rows."""
        return self.cut(np.zeros(self.n_series, dtype=np.int64), sizes)

    def tail(self, sizes: np.ndarray | int) -> Self:
        """Keep at most so many of each series' last rows."""
        return self.cut(np.maximum(self.sizes - sizes, 0), sizes)

    def take(self, series: np.ndarray) -> Self:
        """Return the series at these places, which must be increasing."""
        if len(series) == self.n_series:
            return self
        return self._gathered(series, np.zeros(len(series), dtype=np.int64), self.sizes[series])

    def _gathered(self, series: np.ndarray, n_dropped: np.ndarray, sizes: np.ndarray) -> Self:
        offsets = offsets_of(sizes)
        starts = self.offsets[series] + n_dropped
        rows: Any
        if len(series) == 1:  # A view, since one series may be very long.
            rows = slice(starts[0], starts[0] + sizes[0])
        else:
            rows = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(sizes)
        return type(self)(
            values=self.values[rows],
            schema=self.schema,
            offsets=offsets,
            ids=self.ids[series],
            first_steps=self.first_steps[series] + n_dropped,
            days=None if self.days is None else self.days[rows],
            clock_shifts=None if self.clock_shifts is None else self.clock_shifts[series],
            timetable=self.timetable,
        )

    def padded(self, before: np.ndarray | int = 0, after: np.ndarray | int = 0) -> Self:
        """Return a copy with so many empty rows around each series, and without its times."""
        offsets = offsets_of(before + self.sizes + after)
        values = np.full((offsets[-1], self.values.shape[1]), np.nan)
        moves = offsets[:-1] + before - self.firsts
        values[np.arange(len(self.values)) + self.each(moves)] = self.values
        return type(self)(values, self.schema, offsets, self.ids, self.first_steps - before)

    def append(self, later: Self) -> Self:
        """Return each series followed by its rows in another panel, without their times."""
        longer = self.padded(after=later.sizes)
        longer.values[~longer.in_head(self.sizes)] = later.values
        return longer

    def put(self, ids: np.ndarray, other: Self) -> Self:
        """Return the panel of all series with these replaced, or added after the last."""
        sizes = np.zeros(max(self.n_series, ids[-1] + 1), dtype=np.int64)
        first_steps = sizes.copy()
        sizes[: self.n_series] = self.sizes
        sizes[ids] = other.sizes
        first_steps[: self.n_series] = self.first_steps
        first_steps[ids] = other.first_steps

        # The rows between the replaced series are copied in whole blocks.
        blocks = []
        resume = 0
        for series, at in enumerate(np.minimum(ids, self.n_series).tolist()):
            blocks.append(self.values[resume : self.offsets[at]])
            blocks.append(other.values[other.offsets[series] : other.offsets[series + 1]])
            resume = self.offsets[min(at + 1, self.n_series)]
        values = np.concatenate([*blocks, self.values[resume:]])
        ids = np.arange(len(sizes))
        return type(self)(values, self.schema, offsets_of(sizes), ids, first_steps)
