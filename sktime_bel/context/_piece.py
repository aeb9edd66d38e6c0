"""What a piece of context is, and what it is given.

A piece turns the rows of a series into *tracks*: further series, each value of which depends on
the rows up to its own time alone. A column of a model's row is a *tap*: one track, read a fixed
number of steps before the origin. No piece can therefore see past an origin.
"""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from sktime_bel.panels import Panel, Stretch
from sktime_bel.state import Part


class Sources(NamedTuple):
    """What the pieces read. Each array has a value for each position of the rows."""

    #: The target as a model sees it, then the inputs and their parts.
    rows: Panel
    #: The target in its own unit.
    unscaled: np.ndarray
    #: The target as a model would see it if the anchor did not cut down its outliers.
    with_outliers: np.ndarray
    #: The tracks that the anchor makes for a `Trend`.
    trend: tuple[np.ndarray, ...] = ()

    def without_target(self) -> "Sources":
        values = self.rows.values.copy(order="K")
        values[:, 0] = np.nan
        return Sources(self.rows.with_values(values), values[:, 0], values[:, 0])


class Tap(NamedTuple):
    """One column of a row."""

    track: int
    #: Steps before the origin.
    delay: int
    name: str
    #: The word under which `explain` shows it.
    group: str
    #: Whether it is a value of the target, from which an anchor's level is taken off.
    level: bool = False
    #: The input's column, if `explain` should count it to that input instead.
    source: int | None = None
    #: For a part of a step: the piece's track that has the whole step, unless the source does.
    part_of: int | None = None


@dataclass(frozen=True, repr=False)
class Piece(Part):
    """A piece's settings. Its running state is one array for each series, kept by the forecaster.

    Write `tracks` and `taps`, and `start` if there is a state. They are given one series at a time.
    """

    def settled(self, series: Stretch) -> Self:
        """Return the piece with each setting checked, and worked out where it was left open."""
        return self

    @property
    def reads_target(self) -> bool:
        """If not, the piece is not shown the target, and its columns go on while that is late."""
        return True

    @property
    def lookback(self) -> int:
        """How many rows before an origin its columns need."""
        return 0

    def start(self, series: Stretch) -> np.ndarray:
        """Return the state before the first row."""
        return np.empty(0)

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        """Return the tracks of any number of rows, and move the state past them in place."""
        return []

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        """Return the columns that are the same for every lead."""
        return []

    def lead_taps(self, name: Hashable, lead: int) -> list[Tap]:
        """Return the columns that depend on the lead: equally many for each."""
        return []

    def start_all(self, sources: Sources) -> np.ndarray:
        """Return the state of every series, along the first axis."""
        rows = sources.rows
        return np.array([self.start(rows.stretch(series)) for series in range(rows.n_series)])

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        """Return the tracks of all series end to end, and move their states in place."""
        rows = sources.rows
        by_series = [self.tracks(rows.stretch(at), state) for at, state in enumerate(states)]
        return [np.concatenate(parts) for parts in zip(*by_series, strict=True)]

    def __repr__(self) -> str:
        shown = [field for field in fields(self) if field.repr]
        changed = [field.name for field in shown if getattr(self, field.name) != field.default]
        settings = ", ".join(f"{name}={getattr(self, name)!r}" for name in changed)
        return f"{type(self).__name__}({settings})"


@dataclass(frozen=True, repr=False)
class BatchedPiece(Piece):
    """A piece that takes all series at once: it writes `run`, and `start_all` if it has a state."""

    def start_all(self, sources: Sources) -> np.ndarray:
        return np.empty((sources.rows.n_series, 0))

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        return []


def check_whole(value: Any, name: str, least: int = 1) -> int:
    """Return a setting that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def at_lag(name: Hashable, lag: int) -> str:
    """Name a value so many steps before the origin."""
    return f"{name}[t{-lag:+d}]" if lag else f"{name}[t]"
