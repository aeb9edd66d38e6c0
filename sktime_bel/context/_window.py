"""The target's own latest values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.context._piece import Piece, Stretch, Tap, at_lag, check_whole


@dataclass(frozen=True, repr=False)
class Window(Piece):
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

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        return [series.values[:, 0]]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        lags = range(window_length, self.length)
        return [Tap(0, lag, at_lag(series.names[0], lag), "window", True) for lag in lags]


def bridge(windows: np.ndarray) -> None:
    """Fill each window's gaps from that window alone, in place; one with no value stays NaN.

    A gap between two values is interpolated, and one at either end holds the nearest value.
    """
    missing = np.isnan(windows)
    if not missing.any():
        return
    broken = missing.any(axis=2) & ~missing.all(axis=2)
    values, missing = windows[broken], missing[broken]
    lags = np.arange(windows.shape[2])
    before = np.maximum.accumulate(np.where(missing, -1, lags), axis=1)
    after = np.minimum.accumulate(np.where(missing, len(lags), lags)[:, ::-1], axis=1)[:, ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == len(lags), before, after)
    low, high = np.take_along_axis(values, before, 1), np.take_along_axis(values, after, 1)
    windows[broken] = low + (high - low) * (lags - before) / np.maximum(after - before, 1)
