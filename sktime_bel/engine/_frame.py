"""The tracks of any number of series, from which any origin's row can be read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from sktime_bel.context import OF_INPUTS, OF_TARGET, Column, Context, Layout, Run, Scale, Stretch
from sktime_bel.engine._anchors import Anchors
from sktime_bel.engine._panel import Panel
from sktime_bel.engine._series import SeriesState
from sktime_bel.kernels import running


def whole_origins(missing: np.ndarray, length: int) -> np.ndarray:
    """Mark the rows that end a run of ``length`` rows of which none is missing."""
    gaps = np.append(0, np.cumsum(missing))
    whole = np.zeros(len(missing), dtype=bool)
    whole[length - 1 :] = gaps[length:] == gaps[:-length]
    return whole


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
    def _runs(self) -> tuple[np.ndarray, Anchors | None, list[Context]]:
        """The tracks, the anchors, and each series' context after its rows."""
        runs: list[Run] = []
        each = []
        for context, member in zip(self.contexts, self.panel.members, strict=True):
            run = context.run(member.series)
            target, *others = run.tracks
            inputs = member.series.values.T[self.layout.windowed[1:]]
            each.append(np.array([target, *inputs, *others], dtype=np.float64).T)
            runs.append(run._replace(tracks=[]))
        before = [context.anchor for context in self.contexts if context.anchor]
        tracks = [run.anchor for run in runs if run.anchor is not None]
        anchors = Anchors(self.panel, before, tracks) if before else None
        joined = np.ascontiguousarray(self.panel.joined(each, np.nan).T)
        return joined, anchors, [run.after for run in runs]

    @property
    def tracks(self) -> np.ndarray:
        """Every track, a row each: the target, the inputs, and those of the pieces."""
        return self._runs[0]

    @property
    def anchors(self) -> Anchors | None:
        """None without a season and a trend."""
        return self._runs[1]

    def scale(self, positions: np.ndarray) -> Scale | None:
        """Return the scale of these positions' series, for arrays that have a row for each."""
        if (scale := self.contexts[0].find(Scale)) is None:
            return None
        knees = np.array([(context.find(Scale) or scale).knee for context in self.contexts])
        return replace(scale, knee=knees[self.panel.series_at(positions), None])

    def rise(self, origins: np.ndarray, lead: int | np.ndarray) -> np.ndarray:
        """Return how far the anchor at a lead lies from its level, which rows are relative to."""
        if self.anchors is None:
            return np.zeros(origins.shape) * lead
        return self.anchors.rise(origins, lead)

    def anchor_variances(self, n_steps: int) -> np.ndarray:
        """Return the variance of the anchor's error at each lead from 1 on, in a typical series."""
        some = self._runs[2][:: 1 + len(self.contexts) // 200]
        return np.median([c.anchor.variances(n_steps) for c in some if c.anchor], axis=0)

    @cached_property
    def habits(self) -> np.ndarray:
        """A row for each series: the `count_habits` of an intermittent one, and else NaN."""
        found = np.full((len(self.contexts), 2), np.nan)
        for row, context, member in zip(found, self.contexts, self.panel.members, strict=True):
            # Only a rate's anchor knows no wild value. Any other has a season for the zeros.
            rate = context.anchor is None or np.isinf(context.anchor.settings.wild)
            if rate and member.state.habits is not None:
                row[:] = member.state.habits
        return found

    def alone_in_season(self) -> np.ndarray:
        """Mark the rows whose value is the only one at its phase of a season."""
        each = []
        for context, member in zip(self.contexts, self.panel.members, strict=True):
            seen = ~np.isnan(member.series.values[:, 0])
            period = context.anchor.periods.max(initial=1) if context.anchor else 1
            phases = np.arange(len(seen)) % period
            each.append(np.bincount(phases, seen)[phases] == 1)
        return self.panel.joined(each, False)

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
        if (first := self.layout.anchor) is not None:
            (level, size), levels = (
                self.tracks[first : first + 2, origins, None],
                self.layout.levels,
            )
            rows[:, levels] = (rows[:, levels] - level) / size
        return rows

    def targets(self, origins: np.ndarray, lead: int | np.ndarray) -> np.ndarray:
        """Return what a model should learn to say."""
        at = origins + lead
        if self.anchors is None:
            y = self.tracks[0].take(at, mode="clip")
        else:
            later = self.panel.values.take(at, axis=0, mode="clip")
            scale = self.scale(origins.ravel())
            y = later[..., 0].reshape(len(origins), -1)
            y = (scale.forward(y) if scale else y).reshape(at.shape)
            forecast, unit = self.anchors.forecast(origins, lead, later[..., self.layout.known])
            y = (y - forecast) / unit
        return np.where(at < len(self.panel.values), y, np.nan)
