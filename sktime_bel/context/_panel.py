"""Many series' frames as one, so that one model can learn from them all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sktime_bel.context._frame import Frame
from sktime_bel.context._piece import Alarms, Stretch

# A series' step numbers are kept apart from the others' by multiples of this.
_APART = 2**32


class PanelFrame(Frame):
    """The series lie end to end, each followed by a gap that no window or lead can cross.

    Their layouts have the same columns, but each its own season, unit and state.
    """

    def __init__(self, frames: Sequence[Frame], longest_lead: int) -> None:
        self.frames, self.longest_lead, self.layout = frames, longest_lead, frames[0].layout
        gap = max(longest_lead, self.layout.lookback) + 1
        sizes = np.array([len(frame.series.values) for frame in frames])
        self.firsts = np.append(0, np.cumsum(sizes + gap))
        #: The position of each series' last row.
        self.ends = self.firsts[:-1] + sizes - 1
        self.typical_length = float(np.median(sizes))
        n_rows = self.firsts[-1]
        values = np.full((n_rows, frames[0].series.values.shape[1]), np.nan)
        offsets, self._steps = np.zeros(n_rows), np.empty(n_rows, dtype=np.int64)
        self._factors, self._usable = (
            np.empty((2, n_rows)),
            (np.zeros(n_rows, bool), np.zeros(n_rows, bool)),
        )
        wild, alarms = np.zeros(values.shape, dtype=bool), Alarms.none(*values.shape)
        for number, (frame, first, size) in enumerate(
            zip(frames, self.firsts, sizes, strict=False)
        ):
            own, padded = slice(first, first + size), slice(first, first + size + gap)
            values[own] = frame.series.values
            offsets[own] = 0.0 if frame.series.offsets is None else frame.series.offsets
            wild[own] = False if frame.series.wild is None else frame.series.wild
            for track, part in zip(alarms, frame.series.alarms or (), strict=False):
                track[own] = part
            self._steps[padded] = number * _APART + frame.times(np.arange(size + gap))
            self._factors[:, padded] = frame.factors(np.arange(size + gap))
            self._usable[0][own], self._usable[1][own] = frame._usable
        self.series = Stretch(
            values, frames[0].series.names, wild=wild, offsets=offsets, alarms=alarms
        )

    def _tracks(self) -> np.ndarray:
        tracks = np.full((len(self.frames[0]._tracks()), len(self._steps)), np.nan)
        for frame, first, end in zip(self.frames, self.firsts, self.ends, strict=False):
            tracks[:, first : end + 1] = frame._tracks()
        return tracks

    def times(self, origins: np.ndarray) -> np.ndarray:
        return self._steps[origins]

    def factors(self, positions: np.ndarray) -> Any:
        return self._factors[:, positions]

    def with_values(self, values: np.ndarray) -> Self:
        frames = [
            Frame(frame.layout, replace(frame.series, values=values[first : end + 1], offsets=None))
            for frame, first, end in zip(self.frames, self.firsts, self.ends, strict=False)
        ]
        return type(self)(frames, self.longest_lead)

    def reaches_back(self, origins: np.ndarray) -> np.ndarray:
        member = np.searchsorted(self.firsts, origins, "right") - 1
        return origins - self.firsts[member] >= self.layout.lookback

    def variances(self, n_steps: int) -> np.ndarray:
        some = self.frames[:: 1 + len(self.frames) // 200]
        return np.median([frame.variances(n_steps) for frame in some], axis=0)

    def positions(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._steps, times)
