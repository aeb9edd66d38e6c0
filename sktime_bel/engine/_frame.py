"""The tracks of any number of series, from which any origin's row can be read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sktime_bel.context import (
    OF_INPUTS,
    OF_TARGET,
    Column,
    Context,
    Layout,
    Scale,
    Season,
    Stretch,
    Trend,
)
from sktime_bel.distributions import Support
from sktime_bel.engine._screen import Findings
from sktime_bel.engine._series import Screened, SeriesState
from sktime_bel.kernels import running
from sktime_bel.kernels.screen import CONFIRMS
from sktime_bel.regressors import SERIES_APART


def whole_origins(missing: np.ndarray, length: int) -> np.ndarray:
    """Mark the rows that end a run of ``length`` rows of which none is missing."""
    gaps = np.append(0, np.cumsum(missing))
    whole = np.zeros(len(missing), dtype=bool)
    whole[length - 1 :] = gaps[length:] == gaps[:-length]
    return whole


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


class Frame:
    """A panel as one layout shows it. A column that a gap has taken is NaN."""

    def __init__(self, layout: Layout, panel: Panel, contexts: Sequence[Context]) -> None:
        self.layout, self.panel, self.contexts = layout, panel, contexts

    @classmethod
    def starting(cls, layout: Layout, panel: Panel | Stretch) -> Self:
        """Return the frame of series from their first rows. One alone is taken as it stands."""
        if isinstance(panel, Stretch):
            panel = Panel([SeriesState.fit(panel, bounds=(-np.inf, np.inf), screen=False)])
        return cls(layout, panel, [layout.start(member.series) for member in panel.members])

    @cached_property
    def tracks(self) -> np.ndarray:
        """Every track, a row each: the target, the inputs, and those of the pieces."""
        each = []
        for context, member in zip(self.contexts, self.panel.members, strict=True):
            target, *others = context.run(member.series)[0]
            inputs = member.series.values.T[self.layout.windowed[1:]]
            each.append(np.array([target, *inputs, *others], dtype=np.float64).T)
        return np.ascontiguousarray(self.panel.joined(each, np.nan).T)

    @cached_property
    def terms(self) -> np.ndarray | None:
        """The term and factor of any season and unit at each position, also after a series."""
        if self.layout.anchor is None and not self.contexts[0].find(Season):
            return None
        pairs = zip(self.contexts, self.panel.members, strict=True)
        steps = [(c, m.series.start, len(m.series.values) + self.panel.gap) for c, m in pairs]
        return np.hstack([c.terms(first + np.arange(n)) for c, first, n in steps])

    def scale(self, positions: np.ndarray) -> Scale | None:
        """Return the scale of these positions' series, for arrays that have a row for each."""
        if (scale := self.contexts[0].find(Scale)) is None:
            return None
        knees = np.array([(context.find(Scale) or scale).knee for context in self.contexts])
        return replace(scale, knee=knees[self.panel.series_at(positions), None])

    def level(self, origins: np.ndarray) -> np.ndarray:
        """Return the anchor's level, which is taken off the row's values of the target."""
        anchor = self.layout.anchor
        return np.zeros(origins.shape) if anchor is None else self.tracks[anchor][origins]

    def rise(self, origins: np.ndarray, lead: int | np.ndarray) -> np.ndarray:
        """Return how far the anchor at a lead lies from that level."""
        if (anchor := self.layout.anchor) is None:
            return np.zeros(origins.shape) * lead
        return Trend.rise(self.tracks[anchor + 1][origins], self.tracks[anchor + 2][origins], lead)

    def anchor_variances(self, n_steps: int) -> np.ndarray:
        """Return the variance of the anchor's error at each lead from 1 on, in a typical series."""
        pairs = list(zip(self.contexts, self.panel.members, strict=True))
        some = pairs[:: 1 + len(pairs) // 200]
        return np.median([c.anchor_variances(m.series, n_steps) for c, m in some], axis=0)

    @cached_property
    def _usable(self) -> tuple[np.ndarray, np.ndarray]:
        """Mark the rows that can be an example's origin, and those that can be its target."""
        layout, missing = self.layout, np.isnan(self.panel.values.T)
        whole = whole_origins(missing[layout.windowed].any(axis=0), layout.length)
        for first in self.panel.firsts:
            whole[first : first + layout.lookback] = False
        return whole, ~missing[[0, *layout.known]].any(axis=0)

    def complete(self, lead: int) -> np.ndarray:
        """Return the origins that have no gap in their windows, nor at their target's time."""
        whole, observed = self._usable
        return np.flatnonzero(whole[: max(len(whole) - lead, 0)] & observed[lead:])

    def served(self) -> np.ndarray:
        """Return the origins with a whole window of the target and a next value, and any input."""
        layout, missing = self.layout, np.isnan(self.panel.values.T)
        usable = whole_origins(missing[0], layout.length) & np.append(~missing[0, 1:], False)
        if len(layout.windowed) > 1:
            usable &= ~missing[layout.windowed[1:]].all(axis=0)
        return np.flatnonzero(
            usable & (self.panel.n_before(np.arange(len(usable))) >= layout.lookback)
        )

    def activity(self, origins: np.ndarray) -> np.ndarray:
        """Return the running sizes of the target's steps."""
        first = self.layout.first_tracks[-1]
        return self.tracks[first : first + len(OF_TARGET), origins].T

    def input_activity(self, origins: np.ndarray) -> np.ndarray:
        """Return the inputs' running values and last their running steps: (origin, input, mean)."""
        means = self.tracks[self.layout.first_tracks[-1] + len(OF_TARGET) :].take(origins, axis=1)
        return means.T.reshape(len(origins), -1, len(OF_INPUTS) + 1)

    def read(self, origins: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
        taps = np.array([(c.track, c.delay) for c in columns], dtype=np.int64).reshape(-1, 2)
        return running.read_tracks(self.tracks, np.ascontiguousarray(origins, np.int64), taps)

    def shared(self, origins: np.ndarray, own: Sequence[Column] = ()) -> np.ndarray:
        """Return the origins' shared columns, followed by any others."""
        rows = self.read(origins, [*self.layout.shared, *own])
        if self.layout.anchor is not None:
            rows[:, self.layout.levels] -= self.level(origins)[:, None]
        return rows

    def targets(self, origins: np.ndarray, lead: int | np.ndarray) -> np.ndarray:
        """Return what a model should learn to say."""
        at = origins + lead
        y = np.where(at < self.tracks.shape[1], self.tracks[0].take(at, mode="clip"), np.nan)
        return (
            y if self.layout.anchor is None else y - self.level(origins) - self.rise(origins, lead)
        )
