"""The columns of a row, which all series of a forecaster share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sktime_bel.context._context import Context, settled
from sktime_bel.context._detail import parts_of
from sktime_bel.context._piece import Piece, Stretch, Tap, at_lag
from sktime_bel.context._trend import Trend
from sktime_bel.state import Part


@dataclass(frozen=True)
class Column(Part):
    """One value of a row: a track, read so many steps before the origin."""

    name: str
    track: int
    #: Negative only for an input that is known ahead.
    delay: int
    #: What an explanation counts it to: an input, by its place among the sources, or a kind of
    #: context, by its word. An input's name can therefore be anything.
    group: int | str
    #: Whether it is made from the target, and so is missing when that is.
    reads_target: bool = False
    #: Whether it is a value of the target, from which an anchor's level is taken off.
    level: bool = False
    #: For a part of a step, the track of the whole step's mean.
    part_of: int | None = None

    @classmethod
    def of(cls, tap: Tap, piece: Piece, first_track: int) -> Self:
        """Place a piece's tap among all tracks."""
        whole = None if tap.part_of is None else tap.source or first_track + tap.part_of
        track, group = first_track + tap.track, tap.source or tap.group
        return cls(tap.name, track, tap.delay, group, piece.reads_target, tap.level, whole)


@dataclass
class Layout(Part):
    """Which values a regressor is shown.

    A row begins with the *shared* columns, which are the same for every lead: the window of the
    target and of each input, oldest first, and then each piece's. The lead's *own* columns
    follow: the pieces', and last the value at the target's time of each input known ahead.
    """

    length: int
    #: The series' columns that get a window, and those of them that are known ahead.
    windowed: list[int]
    known: list[int]
    #: The columns that the pieces may read, which are those and then their finer parts.
    sources: list[int]
    source_names: list[Hashable]
    #: None for the bare window.
    pieces: list[Piece] | None
    #: Where the tracks of each piece begin, and last those of the activity.
    first_tracks: list[int]
    shared: list[Column]
    #: Whether many series share it, each with a scale, a season and an anchor of its own.
    pooled: bool = False

    @classmethod
    def of(
        cls,
        series: Stretch,
        length: int,
        windowed: list[int],
        known: Sequence[int] = (),
        pieces: Sequence[Piece] | None = None,
    ) -> Self:
        """Lay out the rows of a series, with the pieces settled on it."""
        parts = parts_of(series.names[1:])
        finer = [
            series.names.index(p) for c in windowed[1:] for p in parts.get(series.names[c], [])
        ]
        sources = windowed if pieces is None else windowed + finer
        names = ["y" if series.names[c] is None else series.names[c] for c in sources]
        bare = cls(length, windowed, list(known), sources, names, None, [], [])
        if pieces is not None:
            bare.pieces = settled(pieces, series)
        return bare.with_columns(Context.of(sources, names, bare.pieces).restarted(series), series)

    def with_columns(self, context: Context, series: Stretch) -> Self:
        """Return the layout with the columns that its windows and a series' pieces make."""
        shared = [
            Column(at_lag(name, lag), at, lag, at or "recent change", at == 0, at == 0)
            for at, name in enumerate(self.source_names[: len(self.windowed)])
            for lag in reversed(range(self.length))
        ]
        seen, first_tracks = context.seen(series), [len(self.windowed)]
        first_row = context.seen(series.cut(0, 1))
        for piece, state in zip(context.pieces or [], context.states, strict=False):
            shared += [Column.of(t, piece, first_tracks[-1]) for t in piece.taps(seen, self.length)]
            first_tracks.append(first_tracks[-1] + len(piece.tracks(first_row, state.copy())))
        return replace(self, first_tracks=first_tracks, shared=shared)

    def start(self, series: Stretch) -> Context:
        """Return a series' context before its first row."""
        pieces = self.pieces
        if self.pooled and pieces:
            pieces = settled(pieces, series, only_transforms=True)
        return Context.of(self.sources, self.source_names, pieces).fitted(series, self.known)

    @property
    def bare(self) -> bool:
        return self.pieces is None

    @cached_property
    def anchor(self) -> int | None:
        """The first of the anchor's tracks, if there is an anchor."""
        pairs = zip(self.pieces or [], self.first_tracks, strict=False)
        return next((first for piece, first in pairs if isinstance(piece, Trend)), None)

    @property
    def follows(self) -> bool:
        """Whether an anchor follows the level."""
        return any(isinstance(piece, Trend) and not piece.fixed for piece in self.pieces or [])

    @cached_property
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
        return [self.windowed.index(column) for column in self.known]

    @cached_property
    def levels(self) -> list[int]:
        return [at for at, column in enumerate(self.shared) if column.level]

    @cached_property
    def reads_target(self) -> np.ndarray:
        return np.array([column.reads_target for column in self.shared])

    @cached_property
    def parts(self) -> dict[int, list[int]]:
        """For the newest column of each finer input, the columns of its parts but the first."""
        newest = {c.track: at for at, c in enumerate(self.shared) if c.delay == 0}
        found: dict[int, list[int]] = {}
        for at, column in enumerate(self.shared):
            if column.part_of is not None:
                found.setdefault(newest[column.part_of], []).append(at)
        return found

    @property
    def width(self) -> int:
        return len(self.columns(1))

    def own(self, lead: int) -> list[Column]:
        """Return a lead's own columns."""
        names = self.source_names
        of_pieces = [
            Column.of(tap, piece, first)
            for piece, first in zip(self.pieces or [], self.first_tracks, strict=False)
            for tap in piece.lead_taps(names[0], lead)
        ]
        return of_pieces + [Column(at_lag(names[at], -lead), at, -lead, at) for at in self.known_at]

    def columns(self, lead: int) -> list[Column]:
        return self.shared + self.own(lead)

    def names(self, lead: int) -> list[str]:
        return [column.name for column in self.columns(lead)]

    def windows(self, shared: np.ndarray) -> np.ndarray:
        """Return a view of rows' windows, as (origin, column, lag)."""
        n_lags = len(self.windowed) * self.length
        return shared[:, :n_lags].reshape(len(shared), len(self.windowed), self.length)
