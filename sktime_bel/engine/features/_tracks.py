"""The tracks of a panel, from which any origin's row can be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sktime_bel.anchor import Anchor, AnchorRun
from sktime_bel.distributions import Support
from sktime_bel.engine.features._layout import Column, Layout
from sktime_bel.engine.features._origins import Origins
from sktime_bel.engine.screen import Screened
from sktime_bel.kernels import running
from sktime_bel.panels import Panel, PerSeries


@dataclass
class TrackState(PerSeries):
    """Where each series' tracks stand before some row."""

    anchor: Anchor
    #: An array for each of the layout's running pieces.
    pieces: list[np.ndarray]

    @classmethod
    def start(cls, layout: Layout, anchor: Anchor, rows: Panel) -> Self:
        """Return the state before the first of these rows, given the anchor there."""
        if layout.policy.is_structural:  # Its pass is dear, and the pieces start from few rows.
            rows = rows.head(layout.lookback + 1)
        sources = anchor.run(rows).sources(layout.sources, layout.source_schema)
        return cls(anchor, [piece.start_all(sources) for piece in layout.running_pieces])

    def past(self, layout: Layout, rows: Panel) -> "TrackState":
        """Return the state after these rows."""
        return Tracks(layout, rows, self).state_after


class Tracks:
    """A panel as one layout shows it. A column that a gap has taken is NaN."""

    def __init__(self, layout: Layout, rows: Panel, state: TrackState) -> None:
        self.layout = layout
        self.rows = rows
        self.state = state

    @classmethod
    def of(cls, layout: Layout, rows: Panel, anchor: Anchor | None = None) -> "Tracks":
        """Return the tracks of series from their first rows on."""
        return Tracks(layout, rows, TrackState.start(layout, anchor or Anchor(), rows))

    @cached_property
    def anchor(self) -> AnchorRun:
        return self.state.anchor.run(self.rows)

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.layout, self.rows)

    @cached_property
    def _run(self) -> tuple[np.ndarray, list[np.ndarray]]:
        layout = self.layout
        sources = self.anchor.sources(layout.sources, layout.source_schema)
        # A piece that says it does not read the target is not shown it.
        without_target = sources.without_target()
        tracks = list(sources.rows.values.T[: len(layout.windowed)])
        states = [state.copy() for state in self.state.pieces]
        for piece, state in zip(layout.running_pieces, states, strict=True):
            tracks += piece.run(sources if piece.reads_target else without_target, state)
        return np.array(tracks, dtype=np.float64), states

    @property
    def tracks(self) -> np.ndarray:
        """Every track, as (track, position)."""
        return self._run[0]

    @property
    def state_after(self) -> TrackState:
        """The state after each series' last row."""
        return TrackState(self.anchor.after, self._run[1])

    def read(self, origins: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
        """Return these columns as they stand in the tracks, as (origin, column)."""
        taps = np.array([(c.track, c.delay) for c in columns], dtype=np.int64).reshape(-1, 2)
        origins = np.ascontiguousarray(origins, np.int64)
        series = self.rows.series_at(origins)
        firsts = self.rows.firsts[series]
        return running.read_tracks(self.tracks, origins, firsts, self.rows.lasts[series], taps)

    def common(self, origins: np.ndarray, more: Sequence[Column] = ()) -> np.ndarray:
        """Return the origins' common columns, followed by any others."""
        layout = self.layout
        found = self.read(origins, [*layout.common, *more])
        if layout.relative:
            found[:, layout.relative] -= self.tracks[layout.level_track, origins, None]
        return found

    def targets(self, origins: np.ndarray, leads: int | np.ndarray) -> np.ndarray:
        """Return what a model should learn to say; NaN past a series' last row."""
        answers = self.anchor.targets(origins, leads)
        return np.where(leads <= self.rows.rows_after(origins), answers, np.nan)

    def activity(self, origins: np.ndarray) -> np.ndarray:
        """Return the running sizes of the target's steps, as (origin, half-life)."""
        first = self.layout.first_tracks[-1]
        return self.tracks[first : first + len(self.layout.activity.half_lives), origins].T

    def input_activity(self, origins: np.ndarray) -> np.ndarray:
        """Return the inputs' running values and last their running steps: (origin, input, mean)."""
        layout = self.layout
        first = layout.first_tracks[-1] + len(layout.activity.half_lives)
        means = self.tracks[first:].take(origins, axis=1).T
        return means.reshape(len(origins), -1, layout.input_activity.tracks_per_input)


class Features(Tracks):
    """The tracks of screened rows, with what the screen knows of them."""

    def __init__(self, layout: Layout, screened: Screened, state: TrackState) -> None:
        super().__init__(layout, screened.rows, state)
        self.screened = screened
        self.findings = screened.findings
        self.step_days = screened.screen.step_days

    def support(self, positions: np.ndarray) -> Support:
        return self.screened.support(positions, self.layout.window_length)
