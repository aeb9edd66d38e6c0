"""The one owner of a row: its columns, their names and groups, and the running state."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from sktime_bel.context._activity import Activity
from sktime_bel.context._detail import parts_of, whole_of
from sktime_bel.context._piece import Piece, Stretch, Tap, at_lag
from sktime_bel.context._scale import Scale
from sktime_bel.context._season import Season
from sktime_bel.context._trend import Trend
from sktime_bel.state import Part

_Kind = TypeVar("_Kind", bound=Piece)


@dataclass
class Layout(Part):
    """Which values a regressor is shown.

    A row begins with the *shared* columns, which are the same for every lead: the window of the
    target and of each input, oldest first, and then each piece's. The lead's *own* columns
    follow: the pieces', and last the value at the target's time of each input known ahead.
    """

    length: int
    #: The series' columns that get a window, and those of them that are known ahead.
    columns: list[int]
    known: list[int]
    #: The columns that the pieces may read: those, and then their finer parts.
    sources: list[int]
    #: The sources' names.
    series_names: list[Hashable]
    #: None for the bare window.
    pieces: list[Piece] | None
    #: Each running piece's state before the first row that the forecaster keeps.
    states: list[np.ndarray]
    #: Each running piece's first track. The windowed columns are the tracks before them.
    first_tracks: list[int]
    #: Each shared column's track and delay, its name and its group.
    taps: np.ndarray
    shared_names: list[str]
    shared_groups: list[str]
    #: The shared columns that are values of the target.
    levels: list[int]

    @classmethod
    def of(
        cls,
        series: Stretch,
        length: int,
        columns: list[int],
        known: Sequence[int] = (),
        pieces: Sequence[Piece] | None = None,
    ) -> Self:
        """Lay out the rows of a series, from its first row on."""
        parts = parts_of(series.names[1:])
        finer = [series.names.index(p) for c in columns[1:] for p in parts.get(series.names[c], [])]
        sources = columns + finer * (pieces is not None)
        names = ["y" if series.names[c] is None else series.names[c] for c in sources]
        layout = cls(
            length, columns, list(known), sources, names, None, [], [], np.empty(0), [], [], []
        )
        if pieces is not None:
            layout.pieces = layout._settled(series, pieces)
        taps = [
            Tap(at, lag, at_lag(names[at], lag), str(names[at]) if at else "window", at == 0)
            for at in range(len(columns))
            for lag in reversed(range(length))
        ]
        seen, n_tracks = layout.seen(series), len(columns)
        for piece in layout.running:
            state = piece.start(seen)
            taps += [tap._replace(track=n_tracks + tap.track) for tap in piece.taps(seen, length)]
            layout.states.append(state)
            layout.first_tracks.append(n_tracks)
            n_tracks += len(piece.tracks(seen.cut(0, 1), state.copy()))
        layout.taps = np.array([tap[:2] for tap in taps], dtype=np.int64)
        layout.shared_names = [tap.name for tap in taps]
        layout.shared_groups = [tap.group for tap in taps]
        layout.levels = [at for at, tap in enumerate(taps) if tap.level]
        return layout

    def _settled(self, series: Stretch, pieces: Sequence[Piece]) -> list[Piece]:
        """Settle the pieces. Those that change the target go in turn, each on the last's result."""
        done: dict[int, Piece] = {}
        for kind in (Scale, Season, Trend):
            own = [at for at, piece in enumerate(pieces) if isinstance(piece, kind)]
            if len(own) > 1:
                raise ValueError(f"A context can have one {kind.__name__} only.")
            for at in own:
                done[at] = pieces[at].settled(
                    replace(self, pieces=list(done.values())).seen(series)
                )
        return [done.get(at) or piece.settled(series) for at, piece in enumerate(pieces)]

    def restarted(self, series: Stretch) -> Self:
        """Return the layout with its state begun anew at the first of these rows."""
        seen = self.seen(series)
        return replace(self, states=[piece.start(seen) for piece in self.running])

    @property
    def bare(self) -> bool:
        return self.pieces is None

    @property
    def running(self) -> list[Piece]:
        """The pieces, and last the target's activity, which every context has."""
        return [] if self.pieces is None else [*self.pieces, Activity()]

    @cached_property
    def scale(self) -> Scale | None:
        return self._only(Scale)

    @cached_property
    def season(self) -> Season | None:
        return self._only(Season)

    @cached_property
    def trend(self) -> Trend | None:
        return self._only(Trend)

    def _only(self, kind: type[_Kind]) -> _Kind | None:
        return next((piece for piece in self.pieces or [] if isinstance(piece, kind)), None)

    def place(self, piece: Piece) -> int:
        """Return where a piece stands among the running ones."""
        return next(at for at, other in enumerate(self.running) if other is piece)

    def factors(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the term and factor that bring a model's values at these steps onto the scale."""
        term, factor = (self.season or Season()).at(steps)
        if trend := self.trend:
            return term + factor * trend.mean, factor * trend.unit
        return term, factor

    @property
    def lookback(self) -> int:
        """How many rows before an origin its row needs."""
        return max([self.length - 1, *(piece.lookback for piece in self.pieces or [])])

    @property
    def newest(self) -> int:
        """Where the target's value at the origin stands in a row."""
        return self.length - 1

    @property
    def known_at(self) -> list[int]:
        """Where the columns that are known ahead stand among the windows."""
        return [self.columns.index(column) for column in self.known]

    @cached_property
    def of_target(self) -> np.ndarray:
        """Mark the shared columns that a gap in the target can take."""
        return np.isin(self.shared_groups, ["window", "memory"])

    @cached_property
    def follows_target(self) -> np.ndarray:
        """Mark the shared columns that depend on the target's values."""
        return np.isin(self.shared_groups, ["window", "memory", "recurrence", "cycle", "trend"])

    @cached_property
    def parts(self) -> dict[int, list[int]]:
        """For the newest column of each finer input, the columns of its parts but the first."""
        found: dict[int, list[int]] = {}
        for at, name in enumerate(self.shared_names):
            if (whole := whole_of(name)) and at_lag(whole, 0) in self.shared_names:
                found.setdefault(self.shared_names.index(at_lag(whole, 0)), []).append(at)
        return found

    @property
    def width(self) -> int:
        return len(self.taps) + len(self.own_taps(1))

    def own_taps(self, lead: int) -> list[Tap]:
        """Return a lead's own columns. Only an input known ahead has a negative delay."""
        names = self.series_names
        taps = [
            tap._replace(track=first + tap.track)
            for piece, first in zip(self.running, self.first_tracks, strict=True)
            for tap in piece.lead_taps(names[0], lead)
        ]
        ahead = [Tap(at, -lead, at_lag(names[at], -lead), str(names[at])) for at in self.known_at]
        return taps + ahead

    def names(self, lead: int) -> list[str]:
        return self.shared_names + [tap.name for tap in self.own_taps(lead)]

    def groups(self, lead: int) -> list[str]:
        return self.shared_groups + [tap.group for tap in self.own_taps(lead)]

    def windows(self, shared: np.ndarray) -> np.ndarray:
        """Return a view of rows' windows, as (origin, column, lag)."""
        n_lags = len(self.columns) * self.length
        return shared[:, :n_lags].reshape(len(shared), len(self.columns), self.length)

    def seen(self, series: Stretch) -> Stretch:
        """Return the series as the pieces see it: its sources, with the target as a model does."""
        values = series.values.T[self.sources].T
        if self.scale:
            values[:, 0] = self.scale.forward(values[:, 0])
        if self.season or self.trend:
            term, factor = self.factors(series.start + np.arange(len(values)))
            values[:, 0] = (values[:, 0] - term) / factor
        return replace(series, values=values, names=self.series_names, unscaled=series.values[:, 0])

    def tracks(self, series: Stretch) -> np.ndarray:
        """Return every track, a row each, for rows that begin where the state stands."""
        seen = self.seen(series)
        tracks = list(seen.values.T[: len(self.columns)])
        for piece, state in zip(self.running, self.states, strict=True):
            tracks += piece.tracks(seen, state.copy())
        return np.array(tracks, dtype=np.float64)

    def state_after(self, series: Stretch, piece: Piece) -> np.ndarray:
        state = self.states[self.place(piece)].copy()
        piece.tracks(self.seen(series), state)
        return state

    def past(self, series: Stretch) -> Self:
        """Return the layout with its state moved past these rows."""
        if not any(state.size for state in self.states) or not len(series.values):
            return self
        seen, states = self.seen(series), [state.copy() for state in self.states]
        for piece, state in zip(self.running, states, strict=True):
            if state.size:
                piece.tracks(seen, state)
        return replace(self, states=states)
