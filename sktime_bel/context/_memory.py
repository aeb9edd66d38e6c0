"""Exponential memories."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context._detail import without_parts
from sktime_bel.context._piece import Piece, Stretch, Tap
from sktime_bel.kernels import running

#: A memory counts as lost once a gap at its end has left less than this share of its weight.
FRESH = 0.9
_HALF_LIVES = (2, 8, 32, 128, 1024)
# A memory can be learned from only if the series holds several independent values of it.
_HALF_LIVES_IN_A_SERIES = 12


@dataclass(frozen=True, repr=False)
class Memory(Piece):
    """Exponential means of the target, which skip gaps.

    Parameters
    ----------
    half_lives : tuple of float or None
        In steps. None takes 2, 8, 32, 128 and 1,024, as far as the series is long enough.
    inputs : bool
        Remember each input instead of the target.
    """

    half_lives: tuple[float, ...] | None = None
    inputs: bool = False

    def settled(self, series: Stretch) -> Self:
        if self.half_lives is not None:
            return replace(self, half_lives=check_half_lives(self.half_lives, "Memory"))
        longest = max(len(series.values) / _HALF_LIVES_IN_A_SERIES, _HALF_LIVES[0])
        return replace(self, half_lives=tuple(h for h in _HALF_LIVES if h <= longest))

    @property
    def reads_target(self) -> bool:
        return not self.inputs

    def _pairs(self, series: Stretch) -> list[tuple[int, float]]:
        names = series.names[1:]
        columns = [1 + names.index(name) for name in without_parts(names)] if self.inputs else [0]
        return [(column, half_life) for column in columns for half_life in self.half_lives or ()]

    def start(self, series: Stretch) -> np.ndarray:
        return np.zeros((len(self._pairs(series)), 3))

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        return [
            running.exponential_mean(series.column(column), float(half_life), FRESH, own)
            for (column, half_life), own in zip(self._pairs(series), state, strict=True)
        ]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        return [
            Tap(k, 0, f"memory({series.names[c]}, {h:g})", "memory", level=c == 0, source=c or None)
            for k, (c, h) in enumerate(self._pairs(series))
        ]


def check_half_lives(half_lives: Any, piece: str) -> tuple[float, ...]:
    """Return one or several half-lives as a tuple."""
    given = np.atleast_1d(half_lives)
    if given.dtype.kind not in "iuf" or given.ndim > 1 or not (0 < given.size == (given > 0).sum()):
        raise ValueError(f"{piece}'s half-lives must be positive numbers, got {half_lives!r}.")
    return tuple(given.tolist())
