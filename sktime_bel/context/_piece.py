"""What a piece of context is, and what it is given.

A piece turns the rows of a series into *tracks*: further series, each value of which depends on
the rows up to its own time alone. A column of a model's row is a *tap*: one track, read a fixed
number of steps before the origin. No piece can therefore see past an origin.
"""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from sktime_bel.quantities import Quantity, quantity
from sktime_bel.state import Part


@dataclass
class Stretch(Part):
    """Consecutive rows of a series: the target in column 0, then the inputs, NaN in the gaps."""

    values: np.ndarray
    names: list[Hashable]
    #: Steps from the first row that was ever seen to the first row here.
    start: int = 0
    #: Each row's time in days since 1970. None where the index is no time.
    days: np.ndarray | None = None
    #: Whether the step and the values agree with the quantity that the target is named as.
    as_named: bool = True
    #: The target in its own unit, where column 0 holds it as a model sees it.
    unscaled: np.ndarray | None = None
    #: The tracks of the anchor that has made it so, as `kernels.anchor` lays them out.
    anchor: np.ndarray | None = None

    @property
    def quantity(self) -> Quantity:
        return quantity(self.names[0] if self.as_named else None)

    @property
    def step(self) -> float | None:
        """The mean length of a step in days, if the index is a time."""
        if self.days is None or len(self.days) < 2:
            return None
        return float(self.days[-1] - self.days[0]) / (len(self.days) - 1)

    def find(self, name: str) -> int | None:
        """Return the column of the input that has this name, in any letter case."""
        names = [str(other).lower() for other in self.names[1:]]
        return 1 + names.index(name.lower()) if name.lower() in names else None

    def column(self, at: int) -> np.ndarray:
        return np.ascontiguousarray(self.values[:, at])

    def cut(self, first: int, end: int | None = None) -> Self:
        """Return the values from one position up to another."""
        days = None if self.days is None else self.days[first:end]
        return type(self)(
            self.values[first:end], self.names, self.start + first, days, self.as_named
        )

    def copy(self) -> Self:
        days = None if self.days is None else self.days.copy()
        return replace(self, values=self.values.copy(), days=days)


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
    """A piece's settings. Its running state is one array, which the `Context` keeps."""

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

    def __repr__(self) -> str:
        settings = {f.name: getattr(self, f.name) for f in fields(self) if f.repr}
        changed = [f.name for f in fields(self) if f.repr and settings[f.name] != f.default]
        return f"{type(self).__name__}({', '.join(f'{k}={settings[k]!r}' for k in changed)})"


def check_whole(value: Any, name: str, least: int = 1) -> int:
    """Return a setting that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def at_lag(name: Hashable, lag: int) -> str:
    """Name a value so many steps before the origin."""
    return f"{name}[t{-lag:+d}]" if lag else f"{name}[t]"
