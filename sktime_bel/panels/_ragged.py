"""One value for each row of many series, and statistics of each series without a loop."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sktime_bel.kernels import running


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Return where series of these sizes begin when they lie end to end, and where all end.

    >>> offsets_of(np.array([2, 0, 3]))
    array([0, 2, 2, 5])
    """
    offsets = np.zeros(len(sizes) + 1, dtype=np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


@dataclass
class Ragged:
    """Series end to end: series k has ``values[offsets[k] : offsets[k + 1]]``.

    A statistic has one entry for each series, and is NaN for a series that is empty.

    >>> Ragged(np.array([1.0, 3, 10, 20, 60]), np.array([0, 2, 5])).mean()
    array([ 2., 30.])
    """

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """Return one series."""
        return cls(np.ascontiguousarray(values), np.array([0, len(values)]))

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def each(self, by_series: np.ndarray) -> np.ndarray:
        """Repeat each series' entry for each of its values, or let a single one broadcast."""
        return by_series if len(by_series) == 1 else by_series.repeat(self.sizes)

    def like(self, values: np.ndarray) -> Self:
        """Return other values for the same rows."""
        return type(self)(values, self.offsets)

    def where(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        positions = kept.nonzero()[0]
        return type(self)(self.values[positions], positions.searchsorted(self.offsets))

    def observed(self) -> Self:
        """Leave out the NaN."""
        return self.where(~np.isnan(self.values))

    def places(self) -> np.ndarray:
        """Return how many values of its own series come before each value."""
        return np.arange(len(self.values)) - self.each(self.offsets[:-1])

    def head(self, sizes: np.ndarray) -> Self:
        """Keep at most so many of each series' first values."""
        return self.where(self.places() < self.each(sizes))

    def nth(self, places: np.ndarray) -> np.ndarray:
        """Return each series' values at places, given as (..., series); NaN outside the series."""
        inside = (places >= 0) & (places < self.sizes)
        found = np.full(inside.shape, np.nan)
        found[inside] = self.values[(self.offsets[:-1] + places)[inside]]
        return found

    def previous(self, before_first: np.ndarray | float) -> np.ndarray:
        """Return the value before each value, given that before each series. None may be empty."""
        shifted = np.empty(len(self.values))
        shifted[1:] = self.values[:-1]
        shifted[self.offsets[:-1]] = before_first
        return shifted

    def diff(self) -> Self:
        """Return the steps from one value to the next within each series."""
        steps = self.values[1:] - self.values[:-1]
        if len(self.offsets) == 2:
            return self.of(steps)
        within = self.places()[1:] > 0
        return type(self)(steps[within], offsets_of(np.maximum(self.sizes - 1, 0)))

    def sorted(self) -> Self:
        """Put each series' values in increasing order."""
        if len(self.offsets) == 2:
            return self.like(np.sort(self.values))
        by_value = self.values.argsort()
        series = self.each(np.arange(len(self.sizes)))
        return self.like(self.values[by_value[series[by_value].argsort(kind="stable")]])

    def running_minimum(self) -> np.ndarray:
        return running.minimum(self.values, self.offsets)

    def count(self, marked: np.ndarray) -> np.ndarray:
        """Return how many of each series' values are marked."""
        ends = marked.nonzero()[0].searchsorted(self.offsets)
        return ends[1:] - ends[:-1]

    def sum(self) -> np.ndarray:
        return self._reduced(np.add)

    def min(self) -> np.ndarray:
        return self._reduced(np.minimum)

    def max(self) -> np.ndarray:
        return self._reduced(np.maximum)

    def mean(self) -> np.ndarray:
        return self.sum() / np.maximum(self.sizes, 1)

    def var(self) -> np.ndarray:
        return self.like((self.values - self.each(self.mean())) ** 2).mean()

    def median(self) -> np.ndarray:
        middle = np.array([(self.sizes - 1) // 2, self.sizes // 2])
        return self.sorted().nth(middle).mean(axis=0)

    def _reduced(self, operation: Any) -> np.ndarray:
        has_values = self.sizes > 0
        found = np.full(len(has_values), np.nan)
        found[has_values] = operation.reduceat(self.values, self.offsets[:-1][has_values])
        return found
