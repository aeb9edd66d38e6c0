"""The keys and times of a forecaster's series, which the engine knows only as ids and steps."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.forecasters._labels import ONLY_KEY, Labels, key_at, naming
from sktime_bel.panels import Timetable, offsets_of
from sktime_bel.state import Part
from sktime_bel.storage import index_from, index_state

# A series that begins so many steps after a grid's end gets another, to save building the span.
_REACH = 100_000
# Steps that differ in length by less than this share are alike, as months and weeks each are.
_ALIKE = 0.2


@dataclass
class PanelIndex(Part):
    """Each series lies on a *grid*: a regular index that holds its recent times.

    A panel mostly has one. Series that are out of phase, such as weeks from another day, get more.
    """

    #: By id. One series has the key None.
    keys: pd.Index
    #: The names of a panel's index levels; None for one series.
    levels: list[Hashable] | None
    grids: list[pd.Index]
    #: By id: the series' grid, and the position there of its step 0, which may lie before it.
    grid_of: np.ndarray
    zeros: np.ndarray

    @classmethod
    def of(cls, labels: Labels, levels: list[Hashable] | None, step: Any = None) -> Self:
        """Return the index in which each series' first time is its step 0."""
        none = np.empty(0, dtype=np.int64)
        return cls(labels.keys[:0], levels, [], none, none).including(labels, step)

    def including(self, labels: Labels, step: Any) -> Self:
        """Add new series. Each takes the panel's ``step``, unless its times lie off that."""
        first_codes = labels.time_codes[labels.offsets[:-1]]
        last_codes = labels.time_codes[labels.offsets[1:] - 1]
        grids = list(self.grids)
        grid_of = np.full(len(labels.keys), -1)
        zeros = np.zeros(len(labels.keys), dtype=np.int64)
        for number in range(len(grids) + len(grid_of)):
            waiting = np.flatnonzero(grid_of < 0)
            if len(waiting) and number == len(grids):  # The earliest of them begins a new grid.
                first = waiting[first_codes[waiting].argmin()]
                with naming(key_at(labels.keys, first)):
                    grids.append(timegrid.on_step(labels.times_of(first), step))
                grid_of[first] = number
                waiting = waiting[waiting != first]
            if len(waiting) == 0:
                break
            near = waiting[_may_join(grids[number], step, labels.times[first_codes[waiting]])]
            if len(near):
                grids[number] = timegrid.extend(grids[number], labels.times[last_codes[near].max()])
                positions, is_on_grid = timegrid.find(labels.times, grids[number])
                is_off = ~is_on_grid[labels.time_codes]
                joining = near[labels.by_series(is_off).count(is_off)[near] == 0]
                grid_of[joining] = number
                zeros[joining] = positions[first_codes[joining]]
        return replace(
            self,
            keys=self.keys.append(labels.keys) if len(self.keys) else labels.keys,
            grids=grids,
            grid_of=np.append(self.grid_of, grid_of),
            zeros=np.append(self.zeros, zeros),
        )

    def to_state(self) -> dict[str, Any]:
        keys = None if self.levels is None else index_state(self.keys)
        return super().to_state() | {"keys": keys, "grids": list(map(index_state, self.grids))}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        keys = ONLY_KEY if state["keys"] is None else index_from(state["keys"])
        grids = list(map(index_from, state["grids"]))
        return super().from_state(state | {"keys": keys, "grids": grids})

    @property
    def cutoff(self) -> pd.Index:
        """The latest time of any series, with its step."""
        return max(self.grids, key=lambda grid: grid[-1])[-1:]

    def key(self, series_id: int) -> Hashable:
        return key_at(self.keys, series_id)

    def ids_of(self, keys: pd.Index) -> np.ndarray:
        """Return each key's id, or -1 for one that is unknown."""
        if (self.levels is None) != (keys is ONLY_KEY) or keys.nlevels != self.keys.nlevels:
            return np.full(len(keys), -1)
        return np.zeros(1, dtype=np.int64) if keys is ONLY_KEY else self.keys.get_indexer(keys)

    def steps(self, ids: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's step, rounded up and held to its grid's ends, and whether it is exact.

        ``ids`` are those of the labels' keys.
        """
        if labels.is_one_series:  # Its times are then its rows.
            positions, is_exact = timegrid.find(labels.times, self.grids[self.grid_of[ids[0]]])
            return positions - self.zeros[ids[0]], is_exact
        row_ids = ids[labels.series]
        steps = np.empty(len(row_ids), dtype=np.int64)
        is_exact = np.empty(len(row_ids), dtype=bool)
        for grid, rows in self._by_grid(row_ids):
            positions, is_on_grid = timegrid.find(labels.times, grid)
            steps[rows] = positions[labels.time_codes[rows]]
            is_exact[rows] = is_on_grid[labels.time_codes[rows]]
        return steps - self.zeros[row_ids], is_exact

    def places(self, ids: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return the times of steps that the grids hold, as `timegrid.places` gives them."""
        positions = self.zeros[ids] + steps
        found = np.empty(len(positions))
        for grid, rows in self._by_grid(ids):
            found[rows] = timegrid.places(grid)[positions[rows]]
        return found

    def times(self, ids: np.ndarray, steps: np.ndarray) -> pd.Index:
        """Return the time of each of these series' steps, on the grid or beyond it."""
        positions = self.zeros[ids] + steps
        if len(positions) == 0:
            return self.grids[0][:0]
        parts: list[pd.Index] = []
        places = np.empty(len(positions), dtype=np.int64)
        for grid, rows in self._by_grid(ids):
            distinct = np.unique(positions[rows])
            places[rows] = sum(map(len, parts)) + distinct.searchsorted(positions[rows])
            is_inside = distinct[0] >= 0 and distinct[-1] < len(grid)
            parts.append(
                grid[distinct] if is_inside else timegrid.times_at(grid, distinct + 1 - len(grid))
            )
        times = parts[0].append(parts[1:]) if len(parts) > 1 else parts[0]
        return times if np.array_equal(places, np.arange(len(times))) else times[places]

    def labels(self, ids: np.ndarray, steps: np.ndarray) -> pd.Index:
        """Return the index of a table with a row for each of these series' steps."""
        times = self.times(ids, steps)
        if self.levels is None:
            return times
        keys = self.keys[ids]
        outer = [keys.get_level_values(level) for level in range(keys.nlevels)]
        return pd.MultiIndex.from_arrays([*outer, times], names=self.levels)

    def span(self, series_id: int, first_step: int, last_step: int) -> pd.Index:
        """Return one series' regular index between two steps that its grid holds."""
        zero = self.zeros[series_id]
        return self.grids[self.grid_of[series_id]][zero + first_step : zero + last_step + 1]

    def timetable(self, utc: bool) -> Timetable | None:
        """Return the times that the grids hold, or None if they are no times."""
        by_grid = [timegrid.days(grid, utc) for grid in self.grids]
        days = [own for own in by_grid if own is not None]
        if len(days) < len(by_grid):
            return None
        starts = offsets_of(np.array([len(own) for own in days]))
        return Timetable(np.concatenate(days), starts[self.grid_of] + self.zeros)

    def steps_behind(self, last_steps: np.ndarray) -> np.ndarray:
        """Return by how many steps each series' last row lies before the end of its grid."""
        ends = np.array([len(grid) - 1 for grid in self.grids])
        return ends[self.grid_of] - self.zeros - last_steps

    def clock_shifts(self) -> np.ndarray:
        """Return what to add to each series' steps to count them from the latest cutoff."""
        cutoff = self.cutoff
        ends = np.array([timegrid.steps_from(cutoff, grid[-1:])[0] for grid in self.grids])
        return ends[self.grid_of] - self.steps_behind(np.zeros_like(self.zeros))

    def reaching(self, ids: np.ndarray, labels: Labels, backward: bool = False) -> Self:
        """Return the index whose grids go on to the labels' last times, or back to their first."""
        grids = list(self.grids)
        zeros = self.zeros.copy()
        row_grids = self.grid_of[ids][labels.series]
        for number in self._grids_of(ids):
            codes = labels.time_codes[row_grids == number]
            grids[number] = timegrid.extend(grids[number], labels.times[codes.max()])
            n_before = (
                timegrid.n_steps_before(grids[number], labels.times[codes.min()]) if backward else 0
            )
            if n_before:
                grids[number] = timegrid.steps_before(grids[number], n_before)
                zeros[self.grid_of == number] += n_before
        return replace(self, grids=grids, zeros=zeros)

    def holding(self, ids: np.ndarray, first_steps: np.ndarray, last_steps: np.ndarray) -> Self:
        """Return the index whose grids hold these series' steps too."""
        grids = list(self.grids)
        zeros = self.zeros.copy()
        for number in self._grids_of(ids):
            own = self.grid_of[ids] == number
            n_after = (self.zeros[ids] + last_steps)[own].max() + 1 - len(grids[number])
            if n_after > 0:
                last = timegrid.steps_after(grids[number], n_after)[-1]
                grids[number] = timegrid.extend(grids[number], last)
            n_before = -(self.zeros[ids] + first_steps)[own].min()
            if n_before > 0:
                grids[number] = timegrid.steps_before(grids[number], n_before)
                zeros[self.grid_of == number] += n_before
        return replace(self, grids=grids, zeros=zeros)

    def trimmed(self, first_steps: np.ndarray, last_steps: np.ndarray) -> Self:
        """Return the index whose grids hold no more than these steps of every series."""
        grids = []
        zeros = self.zeros.copy()
        for number, grid in enumerate(self.grids):
            own = self.grid_of == number
            first = max((self.zeros + first_steps)[own].min(), 0)
            last = (self.zeros + last_steps)[own].max()
            grids.append(grid[first : last + 1].copy(deep=True))
            zeros[own] -= first
        return replace(self, grids=grids, zeros=zeros)

    def _grids_of(self, ids: np.ndarray) -> list[int]:
        return np.flatnonzero(np.bincount(self.grid_of[ids])).tolist()

    def _by_grid(self, ids: np.ndarray) -> Iterator[tuple[pd.Index, Any]]:
        """Yield each grid that any of these series has, with their places among the ids."""
        if len(self.grids) == 1:
            yield self.grids[0], slice(None)
            return
        numbers = self.grid_of[ids]
        for number in np.unique(numbers):
            yield self.grids[number], numbers == number


def _may_join(grid: pd.Index, step: Any, first_times: pd.Index) -> np.ndarray:
    """Mark the series that begin near a grid, if its step is like the panel's."""
    length = timegrid.step_length(grid[-1], timegrid.step_of(grid))
    is_alike = abs(length / timegrid.step_length(grid[-1], step) - 1) < _ALIKE
    start, end = timegrid.places(grid[[0, -1]])
    places = timegrid.places(first_times)
    return is_alike & (start <= places) & (places <= end + _REACH * length)
