"""A series' rows as one array on a regular index: where pandas ends."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.context import Stretch, guidance_columns, parts_of
from sktime_bel.engine import SeriesState, observations
from sktime_bel.forecasters._categories import (
    Categories,
    categories_of,
    columns_of,
    decoded,
    encoded,
)
from sktime_bel.quantities import QUANTITIES, consistent_wind, is_known, quantity
from sktime_bel.state import Part
from sktime_bel.storage import index_from, index_state


class GapError(ValueError):
    """The latest window holds no observation of the target."""


def known_as(y: pd.Series) -> Hashable:
    """Return a series' name if its step and values agree with that quantity's, and else None."""
    if not is_known(y.name):
        return y.name
    y = timegrid.regularize(y) if len(y) > 1 else y
    rows = Stretch(timegrid.numbers(y, "y")[:, None], [y.name], 0, timegrid.days(y.index, True))
    return y.name if _agrees(rows) else None


def _agrees(rows: Stretch) -> bool:
    return rows.quantity.agrees(observations(rows.column(0)), rows.step)


@dataclass
class Grids:
    """Finds each series' regular index. Most of a panel's series have the same times."""

    #: The panel's step.
    step: Any = None
    found: dict[bytes, tuple[pd.Index, np.ndarray, np.ndarray | None]] = field(default_factory=dict)

    def of(self, y: pd.Series) -> tuple[pd.Index, np.ndarray, np.ndarray | None]:
        """Return the index, the places of the series' rows in it, and its times in days."""
        key = b"" if self.step is None else timegrid.fingerprint(y.index)
        if key not in self.found:
            timegrid.check_leaps(y.index)
            index = timegrid.on_step(y.index, self.step)
            days = timegrid.days(index, quantity(y.name).solar)
            self.found[key] = index, timegrid.locate(y.index, index), days
        return self.found[key]


@dataclass
class History(Part):
    index: pd.Index
    rows: Stretch
    #: Those of the inputs that are names, each of which has several of the rows' columns.
    categories: Categories = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        y: pd.Series,
        X: pd.DataFrame | None,
        grids: Grids | None = None,
        categories: Categories | None = None,
    ) -> Self:
        """``grids`` and ``categories`` are those of the series' panel."""
        index, positions, days = (grids or Grids()).of(y)
        categories = categories_of(X) if categories is None else categories
        inputs = [c for name in ([] if X is None else X) for c in columns_of(name, categories)]
        if len(set(inputs)) < len(inputs):
            raise ValueError(f"X has duplicate column names: {inputs}.")
        rows = Stretch(np.full((len(index), 1 + len(inputs)), np.nan), [y.name, *inputs], 0, days)
        rows.values[positions, 0] = timegrid.numbers(y, "y")
        history = cls(index, rows, categories)._with_inputs(y, X)
        if is_known(y.name) and not _agrees(history.rows):
            return history.but(rows=history.rows.but(as_named=False))._on(index)
        return history

    def to_state(self) -> dict[str, Any]:
        return {"index": index_state(self.index), "rows": self.rows, "categories": self.categories}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(index_from(state["index"]), state["rows"], state["categories"])

    @property
    def name(self) -> Hashable:
        return self.rows.names[0]

    @property
    def inputs(self) -> list[Hashable]:
        """The columns of X."""
        return list(dict.fromkeys(self.owners))

    @property
    def owners(self) -> list[Hashable]:
        """For each of the rows' columns after the target, the input that it belongs to."""
        owner = {c: name for name in self.categories for c in columns_of(name, self.categories)}
        return [owner.get(column, column) for column in self.rows.names[1:]]

    @property
    def known_as(self) -> Hashable:
        """The name under which to look up the target's quantity; None for an ordinary series."""
        return self.name if self.rows.as_named else None

    def extended(self, y: pd.Series, X: pd.DataFrame | None) -> Self:
        """Return the history with these rows: a value replaces the old one, a NaN does not."""
        timegrid.check_kind(y.index, self.index)
        if len({str(y.name).lower(), str(self.name).lower()} & QUANTITIES.keys()) > 1:
            raise ValueError(f"y is {y.name}, but the forecaster was fitted to {self.name}.")
        return self._on(timegrid.continued(self.index, y.index, self.rows.start))._with(y, X)

    def like(self, first: pd.Index, step: Any) -> Self:
        """Return the history of another series with these columns, with one empty row at a time."""
        timegrid.check_kind(first, self.index)
        index = timegrid.span(first[0], first[0], step).rename(self.index.name)
        return self.but(rows=replace(self.rows.cut(0, 0), start=0))._on(index)

    def kept_by(self, state: SeriesState) -> Self:
        """Return the last rows, which a series' state has kept."""
        return self.but(
            index=self.index[-len(state.rows.values) :].copy(deep=True), rows=state.rows
        )

    def reaching_back(self, older: np.ndarray | None) -> Self:
        """Return the history with these values in front."""
        if older is None:
            return self
        index = timegrid.steps_before(self.index, len(older))
        values = np.concatenate([older, self.rows.values])
        rows = self.rows.but(values=values, start=self.rows.start - len(older))
        return self.but(rows=rows)._on(index)

    def with_ahead(self, X: pd.DataFrame | None, columns: list[int], steps: np.ndarray) -> Self:
        """Return the history with the columns known in advance, at these steps after its end."""
        names, times = [self.rows.names[c] for c in columns], timegrid.times_at(self.index, steps)
        X = self._select(X, names)
        names = list(dict.fromkeys(self.owners[column - 1] for column in columns))
        positions = X.index.get_indexer(times)
        if (positions < 0).any():
            raise ValueError(
                f"X lacks {times[np.argmax(positions < 0)]}: the columns in known_ahead, {names}, "
                "need a row at each time that is forecast."
            )
        longer = self._on(timegrid.extend(self.index, times[-1]))
        # The rows between those steps are not needed, but help to fill a NaN.
        positions = X.index.get_indexer(longer.index[len(self.index) :])
        rows = len(self.index) + np.flatnonzero(positions >= 0)[:, None]
        longer.rows.values[rows, columns] = timegrid.numbers(X.iloc[positions[positions >= 0]], "X")
        return longer

    def supposing(self, X: pd.DataFrame) -> Self:
        """Return the history with supposed inputs after its end. Any others stay as they were."""
        if (
            len(X) == 0
            or not set(X.columns) & set(self.inputs)
            or set(X.columns) - set(self.inputs)
        ):
            raise ValueError(
                f"A scenario needs rows of some of the inputs {self.inputs}, and no others."
            )
        timegrid.check_order(X.index, "X")
        if timegrid.steps_from(self.index, X.index, "X")[0] < 1:
            raise ValueError(f"A scenario must begin after the cutoff, {self.index[-1]}.")
        X, names = encoded(X, self.categories), self.rows.names[1:]
        last = pd.DataFrame(self.rows.values[:, 1:], columns=names).ffill().iloc[-1]
        columns = consistent_wind({name: X.get(name, last[name]) for name in names}, X.columns)
        for name, parts in parts_of(self.inputs).items():
            columns |= {part: columns[name] for part in parts if part not in X}
        return self.extended(pd.Series(np.nan, X.index), pd.DataFrame(columns, X.index))

    def tables(self) -> tuple[pd.Series, pd.DataFrame | None]:
        y = pd.Series(self.rows.values[:, 0], self.index, name=self.name)
        if not self.inputs:
            return y, None
        X = pd.DataFrame(self.rows.values[:, 1:], self.index, self.rows.names[1:])
        return y, decoded(X, self.inputs, self.categories) if self.categories else X

    def _on(self, index: pd.Index) -> Self:
        """Return a copy on an index that begins where this one does."""
        values = np.full((len(index), len(self.rows.names)), np.nan)
        values[: len(self.rows.values)] = self.rows.values
        days = timegrid.days(index, self.rows.quantity.solar)
        return self.but(index=index, rows=self.rows.but(values=values, days=days))

    def _with(self, y: pd.Series, X: pd.DataFrame | None) -> Self:
        self._write(y, self.rows.values[:, :1], "y")
        return self._with_inputs(y, X)

    def _with_inputs(self, y: pd.Series, X: pd.DataFrame | None) -> Self:
        if self.inputs:
            X = self._select(X, self.rows.names[1:])
            first = min(y.index.searchsorted(self.index[0]), len(y) - 1)
            timegrid.check_covers(X.index, y.index[first:])
            end = X.index.searchsorted(self.index[-1], "right")
            self._write(X.iloc[:end], self.rows.values[:, 1:], "X")
        return self

    def _write(self, data: pd.Series | pd.DataFrame, values: np.ndarray, name: str) -> None:
        if len(data) and data.index[0] < (first := self.index[0]):
            data = data.iloc[data.index.searchsorted(first) :]
        positions = timegrid.locate(data.index, self.index, name)
        new = timegrid.numbers(data, name).reshape(len(data), values.shape[1])
        values[positions] = np.where(np.isnan(new), values[positions], new)

    def _select(self, X: pd.DataFrame | None, names: list[Hashable]) -> pd.DataFrame:
        X = None if X is None else encoded(X, self.categories)
        missing = [name for name in names if X is None or name not in X.columns]
        # Other issues may reach less far than those that were fitted, or lack a quantity.
        if X is not None and guidance_columns(X) and set(missing) <= guidance_columns(names):
            X, missing = X.reindex(columns=names), []
        if X is None or missing:
            missing = list(
                dict.fromkeys(self.owners[self.rows.names.index(m, 1) - 1] for m in missing)
            )
            raise ValueError(
                f"X lacks {missing}, which the forecaster was fitted with. "
                "Where an input is out, pass its column with NaN."
            )
        if len(X):
            timegrid.check_kind(X.index, self.index, "X")
        return X if list(X.columns) == names else X[names]
