"""The observed rows as one array on a regular index: where pandas ends."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.context import Stretch, observations
from sktime_bel.forecasters._tables import index_from, index_state
from sktime_bel.quantities import QUANTITIES, is_known, quantity
from sktime_bel.state import Part


class GapError(ValueError):
    """The latest window holds no observation of the target."""


def known_as(y: pd.Series) -> Hashable:
    """Return a series' name if its step and values agree with that quantity's, and else None."""
    return History.of(y, None).known_as if is_known(y.name) else y.name


@dataclass
class _Clock:
    """An index in days since 1970, worked out only if it is asked for."""

    index: pd.Index
    utc: bool
    days: np.ndarray | None = None

    def __call__(self) -> np.ndarray:
        if self.days is None:
            index = self.index
            if isinstance(index, pd.PeriodIndex):
                seconds = index.asfreq("s", "start").asi8
            else:
                index = index.tz_convert(None) if self.utc and index.tz else index.tz_localize(None)
                seconds = index.asi8 / (np.timedelta64(1, "s") / np.timedelta64(1, index.unit))
            self.days = seconds / 86_400
        return self.days


@dataclass
class History(Part):
    """The target in column 0 and then the inputs, with NaN in the gaps."""

    index: pd.Index
    values: np.ndarray
    name: Hashable
    inputs: list[Hashable]
    #: Steps from the first row that was ever seen to the first row here.
    start: int = 0
    #: Whether the fitting rows' step and values agree with the quantity that the name stands for.
    as_named: bool = True

    @classmethod
    def of(cls, y: pd.Series, X: pd.DataFrame | None, step: Any = None) -> Self:
        """``step`` is that of the dates, for a series too short to show it."""
        if step is not None and len(y) < 3:
            index = timegrid.span(y.index[0], y.index[-1], step).rename(y.index.name)
        else:
            timegrid.check_leaps(y.index)
            index = timegrid.regular_index(y.index)
        inputs = [] if X is None else list(X.columns)
        if len(set(inputs)) < len(inputs):
            raise ValueError(f"X has duplicate column names: {inputs}.")
        history = cls(index, np.full((len(index), 1 + len(inputs)), np.nan), y.name, inputs)
        history._enter(y, X)
        series = history.stretch()
        if is_known(y.name):
            history.as_named = series.quantity.agrees(observations(series.column(0)), series.step)
        return history

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"index": index_state(self.index)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state | {"index": index_from(state["index"])})

    def extended(self, y: pd.Series, X: pd.DataFrame | None) -> Self:
        """Return the history with these rows: a value replaces the old one, a NaN does not."""
        timegrid.check_kind(y.index, self.index)
        if len({str(y.name).lower(), str(self.name).lower()} & QUANTITIES.keys()) > 1:
            raise ValueError(f"y is {y.name}, but the forecaster was fitted to {self.name}.")
        index = timegrid.continued(self.index, y.index, self.start)
        values = np.full((len(index), self.values.shape[1]), np.nan)
        values[: len(self.values)] = self.values
        history = replace(self, index=index, values=values)
        history._enter(y, X)
        return history

    def stretch(self) -> Stretch:
        """Return the rows as the context takes them."""
        clock = None
        if isinstance(self.index, pd.DatetimeIndex | pd.PeriodIndex):
            clock = _Clock(self.index, self.as_named and quantity(self.name).solar)
        return Stretch(self.values, [self.name, *self.inputs], self.start, clock, self.as_named)

    @property
    def known_as(self) -> Hashable:
        """The name under which to look up the target's quantity; None for an ordinary series."""
        return self.name if self.as_named else None

    def cut(self, first: int, end: int | None = None) -> Self:
        """Return a copy of the rows from one position up to another."""
        index, values = self.index[first:end].copy(deep=True), self.values[first:end].copy()
        return replace(self, index=index, values=values, start=self.start + first)

    def tail(self, n: int) -> Self:
        return self.cut(max(len(self.index) - n, 0))

    def ahead(self, X: pd.DataFrame | None, columns: list[int], times: pd.Index) -> np.ndarray:
        """Return the values at ``times`` of the columns that are known in advance."""
        names = [self.inputs[column - 1] for column in columns]
        X = self.select(X, names)
        positions = X.index.get_indexer(times)
        if (positions < 0).any():
            raise ValueError(
                f"X lacks {times[np.argmax(positions < 0)]}: the columns in known_ahead, {names}, "
                "need a row at each time that is forecast."
            )
        return timegrid.numbers(X.iloc[positions], "X")

    def _enter(self, y: pd.Series, X: pd.DataFrame | None) -> None:
        self._write(y, self.values[:, :1], "y")
        if self.inputs:
            X = self.select(X, self.inputs)
            timegrid.check_covers(
                X.index, y.index[min(y.index.searchsorted(self.index[0]), len(y) - 1) :]
            )
            self._write(
                X.iloc[: X.index.searchsorted(self.index[-1], "right")], self.values[:, 1:], "X"
            )

    def _write(self, data: pd.Series | pd.DataFrame, values: np.ndarray, name: str) -> None:
        if len(data) and data.index[0] < self.index[0]:
            data = data.iloc[data.index.searchsorted(self.index[0]) :]
        positions = timegrid.locate(data.index, self.index, name)
        new = timegrid.numbers(data, name).reshape(len(data), values.shape[1])
        values[positions] = np.where(np.isnan(new), values[positions], new)

    def select(self, X: pd.DataFrame | None, names: list[Hashable]) -> pd.DataFrame:
        missing = [name for name in names if X is None or name not in X.columns]
        if X is None or missing:
            raise ValueError(
                f"X lacks {missing}, which the forecaster was fitted with. "
                "Where an input is out, pass its column with NaN."
            )
        if len(X):
            timegrid.check_kind(X.index, self.index, "X")
        return X if list(X.columns) == names else X[names]
