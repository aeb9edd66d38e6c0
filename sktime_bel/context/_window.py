"""The target's own latest values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.context._piece import BatchedPiece, Sources, Tap, at_lag, check_whole
from sktime_bel.panels import Stretch


@dataclass(frozen=True, repr=False)
class Window(BatchedPiece):
    """The target's latest ``length`` values.

    Every row has the forecaster's ``window_length`` of them, and of each input. A longer `Window`
    adds the target's older ones, and unlike the first a gap among those costs no fitting row.
    """

    length: int

    def settled(self, series: Stretch) -> Self:
        check_whole(self.length, "Window's length")
        return self

    @property
    def lookback(self) -> int:
        return self.length - 1

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        return [sources.rows.values[:, 0]]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        name = series.names[0]
        lags = range(window_length, self.length)
        return [Tap(0, lag, at_lag(name, lag), "recent change", level=True) for lag in lags]
