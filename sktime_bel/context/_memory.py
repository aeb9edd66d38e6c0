"""Exponential memories."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context._piece import BatchedPiece, Sources, Tap
from sktime_bel.kernels.running import MEAN_STATE, exponential_mean
from sktime_bel.panels import Schema, Stretch

#: A memory counts as missing once a gap at its end has left less than this share of its weight.
FRESH = 0.9
_HALF_LIVES = (2, 8, 32, 128, 1024)
# A memory can be learned from only if the series holds several independent values of it.
_HALF_LIVES_IN_A_SERIES = 12


@dataclass(frozen=True, repr=False)
class Memory(BatchedPiece):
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

    def _memories(self, schema: Schema) -> list[tuple[int, float]]:
        """Return each track's column and half-life."""
        columns = schema.inputs if self.inputs else [0]
        return [(column, half_life) for column in columns for half_life in self.half_lives or ()]

    def start_all(self, sources: Sources) -> np.ndarray:
        rows = sources.rows
        return np.zeros((rows.n_series, MEAN_STATE * len(self._memories(rows.schema))))

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        rows = sources.rows
        tracks = []
        for track, (column, half_life) in enumerate(self._memories(rows.schema)):
            values = rows.column(column).values
            at = track * MEAN_STATE
            tracks.append(
                exponential_mean(values, rows.offsets, float(half_life), FRESH, states, at)
            )
        return tracks

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        taps = []
        for track, (column, half_life) in enumerate(self._memories(series.schema)):
            name = f"memory({series.names[column]}, {half_life:g})"
            taps.append(Tap(track, 0, name, "memory", level=column == 0, source=column or None))
        return taps


def check_half_lives(half_lives: Any, piece: str) -> tuple[float, ...]:
    """Return one or several half-lives as a tuple."""
    given = np.atleast_1d(half_lives)
    if given.dtype.kind not in "iuf" or given.ndim > 1 or not (0 < given.size == (given > 0).sum()):
        raise ValueError(f"{piece}'s half-lives must be positive numbers, got {half_lives!r}.")
    return tuple(given.tolist())
