"""The one windowing routine: from rows in time to a regressor's rows."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np


class GapError(ValueError):
    """The latest window holds no observation of the target."""


@dataclass
class Windows:
    """Which values a regressor is shown.

    A row is each column's window up to the origin, oldest first and the target's before the
    others, followed by the value at the target's time of each column that is known ahead.
    """

    length: int
    columns: list[int]
    known: list[int]

    @property
    def known_at(self) -> list[int]:
        """Where the columns that are known ahead stand among the windows."""
        return [self.columns.index(column) for column in self.known]

    def at(self, values: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Return the windows that end at the origins, with shape (origin, column, lag)."""
        windows = np.empty((len(origins), len(self.columns), self.length))
        for lag in range(self.length):
            rows = origins - (self.length - 1 - lag)
            for at, column in enumerate(self.columns):
                windows[:, at, lag] = values[:, column][rows]
        return windows

    def ahead(self, values: np.ndarray, origins: np.ndarray, n_steps: int) -> np.ndarray:
        """Return the known columns after each origin: (origin, step, column), NaN past the end."""
        if not self.known:
            return np.empty((len(origins), n_steps, 0))
        padded = np.pad(values[:, self.known], [(0, n_steps), (0, 0)], constant_values=np.nan)
        return padded[origins[:, None] + np.arange(1, n_steps + 1)]

    def rows(self, windows: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        flat = windows.reshape(len(windows), len(self.columns) * self.length)
        return np.column_stack([flat, ahead]) if self.known else flat

    def labels(self, names: list[Hashable], lead: int) -> list[str]:
        """Name a row's entries, given the names of the history's columns."""
        lags = [f"t-{lag}" if lag else "t" for lag in reversed(range(self.length))]
        past = [f"{names[column]}[{lag}]" for column in self.columns for lag in lags]
        return past + [f"{names[column]}[t+{lead}]" for column in self.known]

    def examples(
        self, values: np.ndarray, origins: np.ndarray, lead: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the targets that the origins give for this lead."""
        ahead = values[:, self.known][origins + lead]
        return self.rows(self.at(values, origins), ahead), values[:, 0][origins + lead]

    def complete(self, values: np.ndarray, lead: int) -> np.ndarray:
        """Return the origins that have no gap in their window, nor at their target's time."""
        n = len(values) - self.length - lead + 1
        if n <= 0:
            return np.empty(0, dtype=np.int64)
        missing = np.isnan(values)
        gaps = np.append(0, np.cumsum(missing[:, self.columns].any(axis=1)))
        whole = gaps[self.length : self.length + n] == gaps[:n]
        observed = ~missing[-n:, [0, *self.known]].any(axis=1)
        return np.flatnonzero(whole & observed) + self.length - 1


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
