"""The engine's reduction with its series' keys and times: pandas goes in, and arrays come out."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel._text import listed
from sktime_bel.anchor import SeriesError
from sktime_bel.engine import (
    REMEMBERED,
    Forecasts,
    Hours,
    Reduction,
    Request,
    Screened,
    SeriesState,
    Settings,
    screen_new,
)
from sktime_bel.forecasters._categories import Categories
from sktime_bel.forecasters._columns import Columns
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._index import PanelIndex
from sktime_bel.forecasters._labels import Labels, naming
from sktime_bel.forecasters._set_aside import warn_of_set_aside
from sktime_bel.panels import Panel
from sktime_bel.protocols import LearnsOnline, offers
from sktime_bel.state import Part

_MOST_NAMED = 5


def trimmed(index: PanelIndex, state: SeriesState) -> PanelIndex:
    """Return the index with no more times than the state's recent rows have."""
    last_steps = state.rows.last_steps
    return index.trimmed(last_steps + 1 - state.n_recent, last_steps)


@contextmanager
def _naming_series(index: PanelIndex) -> Iterator[None]:
    try:
        yield
    except SeriesError as error:
        series_id, reason = error.args
        with naming(index.key(series_id)):
            raise reason from None


@dataclass
class Fitted(Part):
    """Methods return a new one, and leave this one as it is."""

    reduction: Reduction
    index: PanelIndex
    categories: Categories
    #: By id: on how many rows a series was settled, if it is to be settled again; else 0.
    settled_on: np.ndarray

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        rows = history.rows
        screened = screen_new(rows, settings)
        with _naming_series(history.index):
            reduction = Reduction.fit(screened, settings)
        if not settings.passive:
            warn_of_set_aside(history, screened)
        short_keys = history.index.keys[rows.sizes < reduction.layouts[-1].lookback + 2]
        if len(short_keys):
            warnings.warn(
                f"The series {listed(list(map(repr, short_keys)), _MOST_NAMED)} are too short to "
                "learn from. They are forecast by what the others teach.",
                stacklevel=2,
            )
        index = trimmed(history.index, reduction.state)
        settled_on = np.zeros_like(rows.ids)
        chooses = settings.context == "auto" and offers(settings.regressor, LearnsOnline)
        if chooses and history.index.levels is None:
            settled_on[0] = rows.sizes[0]
        return cls(reduction, index, history.categories, settled_on)

    @property
    def columns(self) -> Columns:
        return Columns(self.reduction.state.rows.schema, self.categories)

    @property
    def last_steps(self) -> np.ndarray:
        return self.reduction.state.rows.last_steps

    def recent(self, ids: np.ndarray | None = None) -> History:
        """Return the recent rows of these series, or of all, still without their times."""
        state = self.reduction.state
        rows = state.rows if ids is None else state.rows.take(ids)
        return History(self.index, self.categories, rows.tail(state.n_recent[rows.ids]))

    def remembered(self, ids: np.ndarray) -> History:
        """Return all the rows of these series that are still at hand."""
        return History(self.index, self.categories, self.reduction.state.rows.take(ids)).dated()

    def ids_of(self, labels: Labels, refusal: str) -> np.ndarray:
        """Return the sorted ids of a table's series. ``refusal`` is the error for unknown keys."""
        ids = self.index.ids_of(labels.keys)
        for key in labels.keys[ids < 0][:1]:
            raise ValueError(refusal.format(key=repr(key)))
        return np.sort(ids)

    def _ids_in(self, index: pd.Index) -> np.ndarray:
        if (self.index.levels is None) != (index.nlevels == 1):
            raise ValueError("y must be what fit had: one series, or a panel.")
        refusal = "In the series {key}: The forecaster does not know it yet. Give it to update."
        return self.ids_of(Labels.of(index), refusal)

    def _screened(self, history: History) -> Screened:
        screened = self.reduction.screened(history.rows)
        warn_of_set_aside(history, screened, self.reduction.state)
        return screened

    def doublings(self) -> list[int]:
        """Return the steps to come at which a short series is fitted anew: when it has doubled.

        It may then show a season or a trend that it did not. All its rows must still be at hand.
        """
        if self.index.levels is not None or not self.settled_on[0]:
            return []
        sizes = self.settled_on[0] * 2 ** np.arange(1, REMEMBERED.bit_length())
        return (sizes[(self.last_steps[0] + 1 < sizes) & (sizes <= REMEMBERED)] - 1).tolist()

    def refitted(self, y: Any, X: pd.DataFrame | None, settings: Settings) -> Self:
        """Return it fitted anew up to the last of the `doublings` among these rows, if any is."""
        whole = self.remembered(np.zeros(1, dtype=np.int64)).extended(y, X)
        due = [step for step in self.doublings() if step <= whole.rows.last_steps[0]]
        if not due:
            return self
        return self.fit(replace(whole, rows=whole.rows.head(due[-1] + 1)), settings)

    def updated(self, y: Any, X: pd.DataFrame | None, learn: bool) -> Self:
        """Take in rows of any of the series."""
        history = self.recent(self._ids_in(y.index)).extended(y, X)
        reduction = self.reduction.updated(self._screened(history), learn)
        return replace(self, reduction=reduction, index=trimmed(history.index, reduction.state))

    def with_newcomers(self, y: pd.DataFrame, X: pd.DataFrame | None, settings: Settings) -> Self:
        """Settle each new series of a panel on its rows, and again whenever those have doubled."""
        labels = Labels.of(y.index)
        ids = self.index.ids_of(labels.keys)
        young = np.sort(ids[(ids >= 0) & (self.settled_on[ids] > 0) & self.reduction.is_pool])
        index = self.index
        rows = self.reduction.state.rows
        if (ids < 0).any():  # Each begins as one empty row at its first time.
            timegrid.check_kind(labels.times, index.cutoff)
            index = index.including(labels.of_keys(ids < 0), timegrid.step_of(index.cutoff))
            new = np.arange(rows.n_series, len(index.keys))
            empty = np.full((len(new), rows.values.shape[1]), np.nan)
            rows = rows.put(new, Panel(empty, rows.schema, np.arange(len(new) + 1), new, 0 * new))
            young = np.append(young, new)
        if len(young) == 0:
            return self
        if not self.reduction.is_pool:  # Models in the unit of one series can serve no other.
            everything = History(index, self.categories, rows).dated().extended(y, X)
            return self.fit(
                everything, replace(settings, leads=self.reduction.predictors[0].head.leads)
            )

        known = rows.take(young)
        whole = History(index, self.categories, known).dated().extended(y, X)
        settled_on = np.pad(self.settled_on, (0, rows.n_series - len(self.settled_on)))
        due = np.flatnonzero((known.first_steps == 0) & (whole.rows.sizes >= 2 * settled_on[young]))
        if len(due) == 0:
            return self
        with _naming_series(index):
            screened = screen_new(whole.rows.take(due), settings)
            reduction = self.reduction.including(screened, known.sizes[due])
        settled_on[young[due]] = whole.rows.sizes[due]
        settled_on[2 * settled_on > REMEMBERED] = 0
        return replace(self, reduction=reduction, index=whole.index, settled_on=settled_on)

    def _reach(self, leads: np.ndarray) -> int:
        """Return for how many later steps the times are needed: an anchor reads their calendar."""
        reads_calendar = any(layout.policy.is_structural for layout in self.reduction.layouts)
        return int(leads.max()) * reads_calendar

    def from_cutoff(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        """Forecast every series from its own last row."""
        known = self.reduction.layouts[0].known
        history = self.recent()
        history = (
            history.with_future(X, known, leads.max())
            if known
            else history.dated(self._reach(leads))
        )
        screened = self.reduction.screened(history.rows)
        request = Request(leads, components)
        ((_, found),) = self.reduction.forecast(
            screened, history.rows.ids, self.last_steps, request
        )
        return found

    def lacks_known_inputs(self, series: np.ndarray, leads: np.ndarray, X: Any) -> np.ndarray:
        """Return, for these series' leads, the first step for which X lacks a needed row, or 0."""
        known = self.reduction.layouts[0].known
        if not known or leads.max() < 1:
            return np.zeros(len(leads), dtype=np.int64)
        is_given = self.recent().future_given(self.columns.select(X, known), leads.max())
        first_lacking = np.where(is_given.all(axis=1), 0, is_given.argmin(axis=1) + 1)[series]
        # A lead without a model of its own is continued through every step before it.
        is_continued = self.reduction.predictors[0].head.is_continued(np.maximum(leads, 1))
        on_the_way = np.where(first_lacking <= leads, first_lacking, 0)
        at_the_lead = np.where(is_given[series, np.maximum(leads, 1) - 1], 0, np.maximum(leads, 0))
        return np.where(is_continued, on_the_way, at_the_lead)

    def from_origins(
        self, y: Any, X: pd.DataFrame | None, origins: pd.Index, request: Request
    ) -> Iterator[tuple[np.ndarray, Forecasts]]:
        """Forecast from each series' origins, run by run. Yield their places among all, too.

        The origins are an index like that of ``y``, or times that each of its series has.
        """
        ids = self._ids_in(y.index)
        if isinstance(origins, pd.MultiIndex):
            labels = Labels.of(origins)
            ids = np.union1d(ids, self._ids_in(origins))
        else:
            labels = Labels.of_each(Labels.of(y.index).keys, origins)
        history = self.recent(ids).extended(y, X)
        _, series, steps, is_exact = history.locate(labels, "origins")
        shifts = self.index.clock_shifts()[ids]
        is_known = is_exact & (steps <= history.rows.last_steps[series])
        is_early = steps + shifts[series] < request.delay
        goes_back = (np.diff(steps) < 0) & (np.diff(series) == 0)
        if not is_known.all() or is_early.any() or goes_back.any():
            cutoff = self.index.cutoff[0]
            raise ValueError(f"origins must be increasing times of y, from {cutoff} on.")
        if n_ahead := self._reach(request.leads):
            history = history.dated(n_ahead)
        history = replace(history, rows=replace(history.rows, clock_shifts=shifts))
        return self.reduction.forecast(self._screened(history), series, steps, request)

    def nowcast(self) -> tuple[pd.Index, Forecasts | None]:
        """Return the times since each series' last observation, and what the inputs tell."""
        history = self.recent().dated()
        screened = self.reduction.screened(history.rows)
        rows = screened.rows
        most = Hours.LATE.steps(screened.screen.step_days) if self.reduction.nowcasts else 0
        positions = np.flatnonzero(~rows.in_head(rows.sizes - rows.ages(rows.lasts, 0, most)))
        return self._estimates(history, screened, positions, n_supposed=0)

    def scenario(self, X: pd.DataFrame) -> tuple[pd.Index, Forecasts | None]:
        """Return the times of supposed inputs, and the target that would come with them."""
        labels = Labels.of(X.index)
        ids = self.ids_of(labels, "X must be what fit had, but has the series {key}.")
        history = self.recent(ids).supposing(X)
        state = self.reduction.state.of(ids)
        _, series, steps, _ = history.locate(labels, "X")
        positions = np.sort(history.rows.positions(series, steps))
        n_supposed = int((history.rows.sizes - state.n_recent).max())
        return self._estimates(history, state.supposing(history.rows), positions, n_supposed)

    def _estimates(
        self, history: History, screened: Screened, positions: np.ndarray, n_supposed: int
    ) -> tuple[pd.Index, Forecasts | None]:
        """Estimate the missing target in these rows."""
        if len(positions) == 0:
            return history.labels(positions), None
        series = history.rows.series_at(positions)
        request = Request(np.zeros(1, dtype=np.int64), n_supposed=n_supposed)
        ((_, found),) = self.reduction.forecast(
            screened, series, history.rows.steps(positions), request
        )
        return history.labels(positions), found
