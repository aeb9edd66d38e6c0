"""State that has a row for each series."""

from typing import Any, Self

import numpy as np

from sktime_bel.panels._panel import Panel
from sktime_bel.state import Part


class PerSeries(Part):
    """A part in which the first axis of every array is the series.

    A field may also be a `Panel`, another such part, or a list of these. Any other field holds for
    all series alike.
    """

    def take(self, series: Any) -> Self:
        """Return the state of some series."""
        return self.but(**{name: _taken(value, series) for name, value in vars(self).items()})

    def put(self, series: np.ndarray, other: Self) -> Self:
        """Return a copy with these series replaced by the other's, or added after the last."""
        fields = vars(self).items()
        return self.but(**{name: _put(own, series, getattr(other, name)) for name, own in fields})


def _taken(value: Any, series: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value[series]
    if isinstance(value, PerSeries | Panel):
        return value.take(series)
    if isinstance(value, list):
        return [_taken(item, series) for item in value]
    return value


def _put(value: Any, series: np.ndarray, other: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _put_rows(value, series, other)
    if isinstance(value, PerSeries | Panel):
        return value.put(series, other)
    if isinstance(value, list) and len(value) == len(other):
        return [_put(own, series, theirs) for own, theirs in zip(value, other, strict=True)]
    return value


def _put_rows(array: np.ndarray, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
    n_series = max(len(array), series[-1] + 1)
    if len(series) == n_series:
        return rows
    if array.shape[1:] == rows.shape[1:]:
        found = np.empty((n_series, *array.shape[1:]), array.dtype)
        found[: len(array)] = array
        found[series] = rows
        return found
    # The second axis is a list for each series, which NaN fill up to the longest.
    found = np.full((n_series, max(array.shape[1], rows.shape[1]), *array.shape[2:]), np.nan)
    found[: len(array), : array.shape[1]] = array
    found[series] = np.nan
    found[series, : rows.shape[1]] = rows
    return found
