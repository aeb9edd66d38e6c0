"""Some series' rows with their keys and times: where pandas ends."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.engine import observations
from sktime_bel.forecasters._categories import Categories, decoded, encoded
from sktime_bel.forecasters._columns import Columns
from sktime_bel.forecasters._index import PanelIndex
from sktime_bel.forecasters._labels import Labels, key_at, naming
from sktime_bel.panels import Panel, Ragged, offsets_of
from sktime_bel.quantities import QUANTITIES, consistent_wind, is_known, quantity
from sktime_bel.state import Part


class GapError(ValueError):
    """The latest window holds no observation of the target."""


def known_as(y: pd.Series) -> Hashable:
    """Return a series' name if its step and values agree with that quantity's, and else None."""
    if not is_known(y.name):
        return y.name
    y = timegrid.regularize(y) if len(y) > 1 else y
    days = timegrid.days(y.index[[0, -1]], utc=True)
    step_days = None if days is None or len(y) < 2 else (days[1] - days[0]) / (len(y) - 1)
    values = observations(Ragged.of(timegrid.numbers(y, "y"))).values
    return y.name if quantity(y.name).agrees(values, step_days) else None


def as_series(y: pd.Series | pd.DataFrame) -> pd.Series:
    return y if isinstance(y, pd.Series) else y.iloc[:, 0]


@dataclass
class History(Part):
    """Methods return a new one. The index knows every series, and the rows are those of some."""

    index: PanelIndex
    categories: Categories
    rows: Panel

    @classmethod
    def of(cls, y: pd.Series | pd.DataFrame, X: pd.DataFrame | None, step: Any = None) -> Self:
        """Return all of one series or of a panel. A ``step`` is taken if the times lie on it."""
        y = as_series(y)
        labels = Labels.of(y.index)
        levels = list(y.index.names) if y.index.nlevels > 1 else None
        labels.check_order("y")
        if levels is not None:
            step = labels.common_step()
        for series in labels.leaping():
            with naming(key_at(labels.keys, series)):
                timegrid.check_leaps(labels.times_of(series))
        index = PanelIndex.of(labels, levels, step)

        ids = np.arange(len(labels.keys))
        steps, _ = index.steps(ids, labels)
        offsets = offsets_of(steps[labels.offsets[1:] - 1] + 1)
        columns = Columns.of(y.name, X)
        values = np.full((offsets[-1], len(columns.owners)), np.nan)
        history = cls(
            index, columns.categories, Panel(values, columns.schema, offsets, ids, 0 * ids)
        )
        history._write(y, labels, [0], "y")
        history._write_inputs(X, labels, must_cover=False)
        history = history.dated()

        rows = history.rows
        named = rows.schema.quantity
        if is_known(y.name) and not named.agrees(
            observations(rows.column(0)).values, rows.step_days
        ):
            return history.with_schema(as_named=False).dated()
        return history

    @property
    def columns(self) -> Columns:
        return Columns(self.rows.schema, self.categories)

    @property
    def known_as(self) -> Hashable:
        return self.rows.schema.known_as

    def with_schema(self, **changes: Any) -> Self:
        return replace(self, rows=replace(self.rows, schema=replace(self.rows.schema, **changes)))

    def dated(self, n_ahead: int = 0) -> Self:
        """Return the history whose rows know their times, and those of so many later steps."""
        rows = self.rows
        index = self.index.holding(rows.ids, rows.first_steps, rows.last_steps)
        reaching = (
            index.holding(rows.ids, rows.first_steps, rows.last_steps + n_ahead)
            if n_ahead
            else index
        )
        timetable = reaching.timetable(utc=rows.schema.quantity.solar)
        days = None
        if timetable is not None:
            to_time = timetable.zeros[rows.ids] + rows.first_steps - rows.firsts
            days = timetable.days[np.arange(len(rows.values)) + rows.each(to_time)]
        return replace(self, index=index, rows=replace(rows, days=days, timetable=timetable))

    def labels(self, positions: np.ndarray) -> pd.Index:
        """Return the index of a table with these rows."""
        rows = self.rows
        return self.index.labels(rows.ids[rows.series_at(positions)], rows.steps(positions))

    def times(self, series: int = 0) -> pd.Index:
        """Return one series' regular index."""
        rows = self.rows
        return self.index.span(rows.ids[series], rows.first_steps[series], rows.last_steps[series])

    def tables(self) -> tuple[pd.Series, pd.DataFrame | None]:
        """Return the first series as ``y`` and ``X``."""
        series = self.rows.stretch()
        y = pd.Series(series.values[:, 0], self.times(), name=series.names[0])
        if len(series.names) == 1:
            return y, None
        X = pd.DataFrame(series.values[:, 1:], y.index, series.names[1:])
        return y, decoded(X, self.columns.inputs, self.categories) if self.categories else X

    def locate(
        self, labels: Labels, name: str
    ) -> tuple[Labels, np.ndarray, np.ndarray, np.ndarray]:
        """Return the labels of the series that are here, and each row's series and step.

        Last comes whether that step is exact, as in `PanelIndex.steps`.
        """
        labels, ids = self._own(labels, name)
        steps, is_exact = self.index.steps(ids, labels)
        return labels, self.rows.ids.searchsorted(ids)[labels.series], steps, is_exact

    def _own(self, labels: Labels, name: str) -> tuple[Labels, np.ndarray]:
        """Return the labels of the series that are here, and their ids."""
        if len(labels.times):
            timegrid.check_kind(labels.times, self.index.grids[0], name)
        ids = self.index.ids_of(labels.keys)
        is_here = self.rows.ids.take(self.rows.ids.searchsorted(ids), mode="clip") == ids
        return labels.of_keys(is_here), ids[is_here]

    def extended(self, y: pd.Series | pd.DataFrame, X: pd.DataFrame | None) -> Self:
        """Return the history with these rows: a value replaces the old one, a NaN does not."""
        y = as_series(y)
        target = self.rows.schema.names[0]
        if len({str(y.name).lower(), str(target).lower()} & QUANTITIES.keys()) > 1:
            raise ValueError(f"y is {y.name}, but the forecaster was fitted to {target}.")
        labels, ids = self._own(Labels.of(y.index), "y")
        labels.check_order("y")
        self._check_leaps(labels, ids)
        index = self.index.reaching(ids, labels)
        steps, _ = index.steps(ids, labels)
        series = self.rows.ids.searchsorted(ids)
        n_after = np.zeros(self.rows.n_series, dtype=np.int64)
        n_after[series] = np.maximum(
            steps[labels.offsets[1:] - 1] - self.rows.last_steps[series], 0
        )
        longer = replace(self, index=index, rows=self.rows.padded(after=n_after))
        longer._write(y, labels, [0], "y")
        longer._write_inputs(X, labels, must_cover=True)
        return longer.dated()

    def _check_leaps(self, labels: Labels, ids: np.ndarray) -> None:
        rows = self.rows
        series = rows.ids.searchsorted(ids)
        ends = self.index.places(ids, rows.last_steps[series])
        for k in labels.leaping(after=ends):
            with naming(self.index.key(ids[k])):
                n_earlier = int(rows.first_steps[series[k]])
                timegrid.continued(self.times(int(series[k])), labels.times_of(k), n_earlier)

    def padded(self, before: np.ndarray | int = 0, after: np.ndarray | int = 0) -> Self:
        """Return the history with so many empty rows around each series."""
        return replace(self, rows=self.rows.padded(before, after)).dated()

    def with_future(self, X: pd.DataFrame | None, columns: list[int], n_steps: int) -> Self:
        """Return the history with so many more rows, which hold these columns of X."""
        longer = self.padded(after=n_steps)
        X = self.columns.select(X, columns)
        positions, table_rows = longer._future_rows(X, self.rows.last_steps)
        longer.rows.values[positions[:, None], columns] = timegrid.numbers(X.iloc[table_rows], "X")
        return longer

    def future_given(self, X: pd.DataFrame, n_steps: int) -> np.ndarray:
        """Mark, as (series, step), those of the next steps for which X has a row."""
        longer = self.padded(after=n_steps)
        is_given = np.zeros(len(longer.rows.values), dtype=bool)
        is_given[longer._future_rows(X, self.rows.last_steps)[0]] = True
        return is_given[~longer.rows.in_head(self.rows.sizes)].reshape(-1, n_steps)

    def _future_rows(self, X: pd.DataFrame, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions after each series' ``ends`` that X has, and its rows for them."""
        labels, series, steps, is_exact = self.locate(Labels.of(X.index), "X")
        is_wanted = is_exact & (ends[series] < steps) & (steps <= self.rows.last_steps[series])
        return self.rows.positions(series, steps)[is_wanted], labels.table_rows[is_wanted]

    def supposing(self, X: pd.DataFrame) -> Self:
        """Return the history with supposed inputs after its end. Any others stay as they were."""
        inputs = self.columns.inputs
        if len(X) == 0 or not set(X.columns) & set(inputs) or set(X.columns) - set(inputs):
            raise ValueError(
                f"A scenario needs rows of some of the inputs {inputs}, and no others."
            )
        if X.index.nlevels == 1:
            timegrid.check_order(X.index, "X")
        labels, series, steps, _ = self.locate(Labels.of(X.index), "X")
        for early in series[steps <= self.rows.last_steps[series]][:1]:
            with naming(self.index.key(self.rows.ids[early])):
                raise ValueError(
                    f"A scenario must begin after the cutoff, {self.times(early)[-1]}."
                )

        schema = self.rows.schema
        given = encoded(X, self.categories).iloc[labels.table_rows]
        columns = {}
        for column, name in enumerate(schema.names[1:], 1):
            observed = self.rows.column(column).observed()
            held = pd.Series(observed.nth(observed.sizes - 1)[series], given.index)
            columns[name] = given.get(name, held)
        columns = consistent_wind(columns, given.columns)
        for part, parent in schema.parents.items():
            if schema.names[part] not in given:
                columns[schema.names[part]] = columns[schema.names[parent]]
        return self.extended(pd.Series(np.nan, given.index), pd.DataFrame(columns, given.index))

    def _write_inputs(self, X: pd.DataFrame | None, of_y: Labels, must_cover: bool) -> None:
        """With ``must_cover``, X must have rows of every series that y has."""
        columns = list(range(1, len(self.rows.schema.names)))
        if not columns:
            return
        X = self.columns.select(X, columns)
        labels, ids = self._own(Labels.of(X.index), "X")
        ids_of_y = self.index.ids_of(of_y.keys)
        for lacking in np.setdiff1d(ids_of_y, ids)[:1] if must_cover else ():
            with naming(self.index.key(lacking)):
                self.columns.select(None, columns)
        labels = labels.of_keys(np.isin(ids, ids_of_y))
        if len(labels.series):
            self._check_aligned(labels, of_y)
            self._write(X, labels, columns, "X")

    def _check_aligned(self, of_X: Labels, of_y: Labels) -> None:
        """Tell misdated inputs from an outage: the first spill over one end and miss the other."""
        _, series, steps, _ = self.locate(of_y, "y")
        # Rows of y from before those that are kept do not count.
        n_older = of_y.by_series(steps).count(steps < self.rows.first_steps[series])
        y_lasts = of_y.offsets[1:] - 1
        y_firsts = np.minimum(of_y.offsets[:-1] + n_older, y_lasts)
        partners = of_y.keys.get_indexer(of_X.keys) if self.index.levels else [0]
        y_ends = of_y.time_codes[np.array([y_firsts, y_lasts])[:, partners]]
        X_ends = of_X.time_codes[np.array([of_X.offsets[:-1], of_X.offsets[1:] - 1])]
        y_times = timegrid.ticks(of_y.times)[y_ends]
        X_times = timegrid.ticks(of_X.times)[X_ends]
        is_misdated = (X_times < y_times).all(axis=0) | (X_times > y_times).all(axis=0)
        for k in np.flatnonzero(is_misdated)[:1]:
            with naming(key_at(of_X.keys, k)):
                timegrid.check_covers(of_X.times[X_ends[:, k]], of_y.times[y_ends[:, k]])

    def _write(self, data: Any, labels: Labels, columns: list[int], name: str) -> None:
        """Put a table's values that fall within the rows into these columns, in place."""
        rows = self.rows
        labels, series, steps, is_exact = self.locate(labels, name)
        first_steps = rows.first_steps[series]
        is_inside = (first_steps <= steps) & (steps <= rows.last_steps[series])
        for row in np.flatnonzero(is_inside & ~is_exact & (steps > first_steps))[:1]:
            with naming(self.index.key(rows.ids[series[row]])):
                timegrid.locate(
                    labels.times[labels.time_codes[[row]]], self.times(series[row]), name
                )
        is_inside &= is_exact
        table_rows = _as_slice(labels.table_rows[is_inside])
        is_whole = isinstance(table_rows, slice) and table_rows == slice(0, len(data))
        new = timegrid.numbers(data if is_whole else data.iloc[table_rows], name)
        new = new.reshape(-1, len(columns))
        positions = _as_slice(rows.positions(series, steps)[is_inside])
        values = rows.values[:, columns[0] : columns[-1] + 1]
        values[positions] = np.where(np.isnan(new), values[positions], new)


def _as_slice(places: np.ndarray) -> np.ndarray | slice:
    """Return places as a slice if they are consecutive, as most are. That is far quicker to use."""
    if len(places) and (np.diff(places) == 1).all():
        return slice(places[0], places[-1] + 1)
    return places
