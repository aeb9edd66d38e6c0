"""A table's index as integers: each row's series, and its time."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.panels import Ragged

#: The key of a series that is in no panel.
ONLY_KEY = pd.Index([None], dtype=object)


@contextmanager
def naming(key: Hashable) -> Iterator[None]:
    """Say in which series of a panel an error lies."""
    try:
        yield
    except ValueError as error:
        if key is None:
            raise
        raise ValueError(f"In the series {key!r}: {error}") from None


def key_at(keys: pd.Index, series: int) -> Hashable:
    """Return one key as plain Python values, which a message can show."""
    return keys[series : series + 1].tolist()[0]


@dataclass
class Labels:
    """A table's rows, series by series, and within a series in the table's order."""

    #: The distinct keys, as they first appear, and the distinct times, in increasing order.
    keys: pd.Index
    times: pd.Index
    #: By row: its place among the keys, among the times, and in the table.
    series: np.ndarray
    time_codes: np.ndarray
    table_rows: np.ndarray

    @classmethod
    def of(cls, index: pd.Index) -> Self:
        if not isinstance(index, pd.MultiIndex):
            rows = np.arange(len(index))
            return cls(ONLY_KEY, index, np.zeros(len(index), dtype=np.int64), rows, rows)
        sizes = [len(level) + 1 for level in index.levels[:-1]]
        # A key that is NaN has the code -1, which wraps to a number of its own.
        series = pd.factorize(np.ravel_multi_index(index.codes[:-1], sizes, mode="wrap"))[0]
        rows = series.argsort(kind="stable")
        first_rows = rows[np.diff(series[rows], prepend=-1) > 0]
        time_codes, times = pd.factorize(index.get_level_values(-1), sort=True)
        if (time_codes < 0).any():
            raise ValueError("A row of the panel has no time.")
        keys = pd.Index(index[first_rows].droplevel(-1).tolist())
        return cls(keys, times.rename(index.names[-1]), series[rows], time_codes[rows], rows)

    @classmethod
    def of_each(cls, keys: pd.Index, times: pd.Index) -> Self:
        """Return the same times for each of these series."""
        series, time_codes = np.indices((len(keys), len(times))).reshape(2, -1)
        return cls(keys, times, series, time_codes, np.arange(len(series)))

    @property
    def is_one_series(self) -> bool:
        return self.keys is ONLY_KEY

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each key's rows begin, and last where all end."""
        return self.series.searchsorted(np.arange(len(self.keys) + 1))

    def by_series(self, by_row: np.ndarray) -> Ragged:
        return Ragged(by_row, self.offsets)

    def times_of(self, series: int) -> pd.Index:
        if self.is_one_series:
            return self.times
        return self.times[self.time_codes[self.offsets[series] : self.offsets[series + 1]]]

    def of_keys(self, is_kept: np.ndarray) -> Self:
        """Return the rows of some of the keys."""
        if is_kept.all():
            return self
        rows = is_kept[self.series]
        return replace(
            self,
            keys=self.keys[is_kept],
            series=(is_kept.cumsum() - 1)[self.series[rows]],
            time_codes=self.time_codes[rows],
            table_rows=self.table_rows[rows],
        )

    def common_step(self) -> object:
        """Return the step of a panel: that of its longest series."""
        longest = self.times_of(int(np.diff(self.offsets).argmax()))
        return timegrid.step_of(timegrid.regular_index(longest))

    def check_order(self, name: str) -> None:
        """Raise unless each series' times are distinct and increasing."""
        if self.is_one_series:  # Its codes count its rows, and say nothing of their order.
            return
        goes_back = (np.diff(self.time_codes) <= 0) & (np.diff(self.series) == 0)
        for series in self.series[1:][goes_back][:1]:
            with naming(key_at(self.keys, series)):
                timegrid.check_order(self.times_of(series), name)

    def leaping(self, after: np.ndarray | None = None) -> np.ndarray:
        """Return the series that may hold a mistyped year, for `timegrid.check_leaps` to judge.

        ``after`` has the place, as in `timegrid.places`, of each series' last earlier time.
        """
        places = self.by_series(timegrid.places(self.times)[self.time_codes])
        start = places.values[self.offsets[:-1]] if after is None else after
        leaps = places.values - np.maximum(places.previous(start), places.each(start))
        return np.flatnonzero(places.count(leaps > timegrid.harmless_leap(self.times)))
