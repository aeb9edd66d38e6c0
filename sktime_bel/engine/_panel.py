"""Any number of screened series as one array. One series is a panel of one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sktime_bel.distributions import Support
from sktime_bel.engine._screen import Findings
from sktime_bel.engine._series import Screened
from sktime_bel.kernels.screen import CONFIRMS
from sktime_bel.regressors import SERIES_APART


class Panel:
    """Screened series end to end, with a gap between them that no window or lead can cross.

    An origin is a position here. ``shifts`` put the series' step numbers on one clock.
    """

    def __init__(self, members: Sequence[Screened], gap: int = 0, shifts: Any = None) -> None:
        self.members, self.gap = members, gap
        self.sizes = np.array([len(member.series.values) for member in members])
        self.firsts = np.cumsum(self.sizes + gap) - self.sizes - gap
        self.ends = self.firsts + self.sizes - 1
        self.values = self.joined([member.series.values for member in members], np.nan)
        starts = np.array([member.series.start for member in members]) - self.firsts
        self._to_times = starts + SERIES_APART * np.arange(len(members))
        self._to_clock = self._to_times if shifts is None else starts + shifts

    def joined(self, arrays: list[np.ndarray], blank: float) -> np.ndarray:
        """Put together an array of rows for each series."""
        if len(arrays) == 1:
            return arrays[0]
        joined = np.full((self.ends[-1] + 1, *arrays[0].shape[1:]), blank, arrays[0].dtype)
        for first, array in zip(self.firsts, arrays, strict=True):
            joined[first : first + len(array)] = array
        return joined

    @cached_property
    def findings(self) -> Findings:
        each = zip(*(member.findings for member in self.members), strict=True)
        return Findings(*(self.joined(list(arrays), 0) for arrays in each))

    @cached_property
    def step(self) -> float:
        return min(member.state.screen.step for member in self.members)

    def is_new(self, positions: np.ndarray) -> np.ndarray:
        """Mark the positions that come after their series' kept rows."""
        kept = np.array([len(member.state.rows.values) for member in self.members])
        return self.n_before(positions) >= kept[self.series_at(positions)]

    def decisions(self, delay: int) -> np.ndarray:
        """Return the clock times at which a new value shows that the one before it was real."""
        rows, columns = np.nonzero(self.findings.verdicts == CONFIRMS)
        if len(rows) == 0:
            return rows
        return (self.clock(rows) + delay * (columns == 0))[self.is_new(rows)]

    def runs(self, origins: np.ndarray, delay: int = 0) -> list[np.ndarray]:
        """Return the origins' places in the clock's order, in runs that no decision divides."""
        order = np.argsort(clock := self.clock(origins), kind="stable")
        ends = np.unique(np.searchsorted(clock[order], self.decisions(delay)))
        return [run for run in np.split(order, ends) if len(run)]

    def series_at(self, positions: np.ndarray) -> np.ndarray:
        return self.firsts.searchsorted(positions, "right") - 1

    def n_before(self, positions: np.ndarray) -> np.ndarray:
        """Return how many rows of its own series precede each position."""
        return positions - self.firsts[self.series_at(positions)]

    def times(self, positions: np.ndarray) -> np.ndarray:
        """Return step numbers that stay the same as rows come and go, and differ by series."""
        return positions + self._to_times[self.series_at(positions)]

    def clock(self, positions: np.ndarray) -> np.ndarray:
        """Return the order in which rows arrive. Without shifts, it is series by series."""
        return positions + self._to_clock[self.series_at(positions)]

    def ages(self, origins: np.ndarray, delay: int, most: int) -> np.ndarray:
        """Return how many of each origin's last targets are missing, or hidden by a delay."""
        observed = np.flatnonzero(~np.isnan(self.values[:, 0]))
        ages = (
            origins - np.append(-1, observed)[np.searchsorted(observed, origins - delay, "right")]
        )
        return np.where(ages > self.n_before(origins), most, np.minimum(ages, most))

    def later(self, origins: np.ndarray, leads: np.ndarray, columns: Any) -> np.ndarray:
        """Return these columns at some leads, as (origin, lead, ...); NaN past the last row."""
        if np.size(columns) == 0:
            return np.empty((len(origins), len(leads), 0))
        at = origins[:, None] + leads
        values = self.values[:, columns].take(at, axis=0, mode="clip")
        values[(at < 0) | (at >= len(self.values))] = np.nan
        return values

    def support(self, positions: np.ndarray, length: int) -> Support:
        """Return the support at each position, whose window has so many rows."""
        series = self.series_at(positions)
        found = self._supports.take(series)
        if (assumed := self._assumed[series]).any():
            at = np.maximum(positions - np.arange(length)[:, None], 0)
            lags = self.values[at, 0] + self.findings.offsets[at]
            found.low[assumed & (lags < found.low).any(axis=0)] = -np.inf
            found.high[assumed & (lags > found.high).any(axis=0)] = np.inf
        return self.findings.floored(found, positions)

    @cached_property
    def _supports(self) -> Support:
        return Support.stacked([member.state.support for member in self.members])

    @cached_property
    def _assumed(self) -> np.ndarray:
        return np.array([member.state.assumed for member in self.members])
