"""The columns of a row, which all series of a forecaster share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sktime_bel.anchor import TRANSFORMS, Anchor
from sktime_bel.context import Activity, InputActivity, Piece, Tap, Trend, at_lag
from sktime_bel.engine._policy import Policy
from sktime_bel.panels import Panel, Schema, Stretch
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
        return cls(
            name=tap.name,
            track=first_track + tap.track,
            delay=tap.delay,
            group=tap.source or tap.group,
            reads_target=piece.reads_target,
            level=tap.level,
            part_of=None if tap.part_of is None else tap.source or first_track + tap.part_of,
        )


@dataclass
class Layout(Part):
    """Which values a regressor is shown.

    A row begins with the *common* columns, which are the same for every lead: the window of the
    target and of each input, oldest first, and then each piece's. The *per-lead* columns follow:
    the pieces', and last the value at the target's time of each input that is known ahead.

    The tracks are the windowed columns themselves, then each piece's, and last the activity's.
    """

    window_length: int
    #: The panel's columns that get a window, and those of them that are known ahead.
    windowed: list[int]
    known: list[int]
    #: The panel's columns that the pieces may read: the windowed ones, then their finer parts.
    sources: list[int]
    source_schema: Schema
    #: None for the bare window.
    pieces: list[Piece] | None
    #: Where the tracks of each piece begin, and last those of the activity.
    first_tracks: list[int]
    common: list[Column]
    policy: Policy
    activity: Activity = Activity()  # noqa: RUF009  It is frozen.
    input_activity: InputActivity = InputActivity()  # noqa: RUF009

    @classmethod
    def of(
        cls,
        series: Stretch,
        window_length: int,
        windowed: Sequence[int] = (0,),
        known: Sequence[int] = (),
        pieces: Sequence[Piece] | None = None,
        pooled: bool = False,
    ) -> Self:
        """Lay out the rows of a series, with the pieces settled on it.

        The transforms stay as they were given, for the anchor to settle.
        """
        sources = list(windowed)
        if pieces is not None:
            sources += [part for c in windowed for part in series.schema.parts.get(c, [])]
        given = [p if isinstance(p, TRANSFORMS) else p.settled(series) for p in pieces or []]
        return cls(
            window_length=window_length,
            windowed=list(windowed),
            known=list(known),
            sources=sources,
            source_schema=series.schema.select(sources),
            pieces=None if pieces is None else given,
            first_tracks=[],
            common=[],
            policy=Policy.of(given, pooled),
        ).with_columns(series)

    def with_columns(self, series: Stretch) -> Self:
        """Return the layout with the columns that its windows and its settled pieces make."""
        common = []
        for at, name in enumerate(self.source_schema.names[: len(self.windowed)]):
            is_target = at == 0
            group = "recent change" if is_target else at
            for lag in reversed(range(self.window_length)):
                common.append(Column(at_lag(name, lag), at, lag, group, is_target, is_target))
        first_tracks = [len(self.windowed)]
        if self.pieces:
            # One row is enough to count each piece's tracks.
            run = Anchor().run(Panel.of(series.cut(0, 1)))
            first_row = run.sources(self.sources, self.source_schema)
            first_row = first_row._replace(trend=(run.scaled, run.scaled))
            seen = replace(series, values=series.values[:, self.sources], names=self.names)
            for piece in self.pieces:
                taps = piece.taps(seen, self.window_length)
                common += [Column.of(tap, piece, first_tracks[-1]) for tap in taps]
                n_tracks = len(piece.run(first_row, piece.start_all(first_row)))
                first_tracks.append(first_tracks[-1] + n_tracks)
        return replace(self, first_tracks=first_tracks, common=common)

    @property
    def is_bare(self) -> bool:
        return self.pieces is None

    @property
    def names(self) -> list:
        """The names of the sources."""
        return self.source_schema.names

    @property
    def running_pieces(self) -> list[Piece]:
        """Every piece that makes tracks, in their order."""
        return [*(self.pieces or []), self.activity, self.input_activity]

    @cached_property
    def level_track(self) -> int:
        """The track of the anchor's level."""
        pairs = zip(self.pieces or [], self.first_tracks, strict=False)
        return next((first for piece, first in pairs if isinstance(piece, Trend)), 0)

    @cached_property
    def levels(self) -> list[int]:
        """The common columns that are values of the target."""
        return [at for at, column in enumerate(self.common) if column.level]

    @property
    def relative(self) -> list[int]:
        """The common columns that are shown relative to the anchor's level."""
        return self.levels if self.level_track else []

    @cached_property
    def lookback(self) -> int:
        """How many rows before an origin its row needs."""
        return max([self.window_length - 1, *(piece.lookback for piece in self.pieces or [])])

    @property
    def newest(self) -> int:
        """Where the target's value at the origin stands in a row."""
        return self.window_length - 1

    @property
    def known_windows(self) -> list[int]:
        """Where the inputs that are known ahead stand among the windows."""
        return [self.windowed.index(column) for column in self.known]

    @cached_property
    def reads_target(self) -> np.ndarray:
        return np.array([column.reads_target for column in self.common])

    @cached_property
    def parts(self) -> dict[int, list[int]]:
        """For the newest column of each finer input, the columns of its parts but the first."""
        newest = {c.track: at for at, c in enumerate(self.common) if c.delay == 0}
        found: dict[int, list[int]] = {}
        for at, column in enumerate(self.common):
            if column.part_of is not None:
                found.setdefault(newest[column.part_of], []).append(at)
        return found

    @cached_property
    def width(self) -> int:
        return len(self.columns(1))

    @property
    def n_piece_columns(self) -> int:
        """How many of a lead's columns are the pieces'."""
        return self.width - len(self.common) - len(self.known)

    def per_lead(self, lead: int) -> list[Column]:
        """Return the columns that one lead has to itself."""
        columns = []
        for piece, first in zip(self.pieces or [], self.first_tracks, strict=False):
            columns += [Column.of(t, piece, first) for t in piece.lead_taps(self.names[0], lead)]
        for at in self.known_windows:
            columns.append(Column(at_lag(self.names[at], -lead), track=at, delay=-lead, group=at))
        return columns

    def columns(self, lead: int) -> list[Column]:
        return self.common + self.per_lead(lead)

    def column_names(self, lead: int) -> list[str]:
        return [column.name for column in self.columns(lead)]

    def windows(self, common: np.ndarray) -> np.ndarray:
        """Return a view of rows' windows, as (origin, column, lag)."""
        n_lags = len(self.windowed) * self.window_length
        return common[:, :n_lags].reshape(len(common), len(self.windowed), self.window_length)
