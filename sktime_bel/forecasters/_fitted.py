"""The engine's reduction with each series' times: pandas goes in, and arrays come out."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel._text import listed
from sktime_bel.engine import (
    REMEMBERED,
    Forecasts,
    Hours,
    Plan,
    Reduction,
    Request,
    Screened,
    SeriesError,
)
from sktime_bel.forecasters._categories import categories_of
from sktime_bel.forecasters._history import GapError, Grids, History
from sktime_bel.forecasters._panels import common_step, split, stacked_index
from sktime_bel.forecasters._wild import warn_of_wild
from sktime_bel.state import Part

Histories = dict[Hashable, History]
_MOST_NAMED = 5


def histories_of(y: Any, X: pd.DataFrame | None) -> Histories:
    """Return each series of a panel under its key. One series has the key None."""
    series, inputs, histories = split(_column(y)), split(X), {}
    step = None if None in series else common_step(y)
    categories, grids = categories_of(X), Grids(step)
    for key, rows in series.items():
        own = inputs.get(key, None if X is None else pd.DataFrame(np.nan, rows.index, X.columns))
        with _naming(key):
            histories[key] = History.of(rows, own, grids, categories)
    return histories


def _column(rows: pd.Series | pd.DataFrame) -> pd.Series:
    return rows if isinstance(rows, pd.Series) else rows.iloc[:, 0]


@contextmanager
def _naming(key: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if key is None:
            raise
        raise ValueError(f"In the series {key!r}: {error}") from None


@contextmanager
def _naming_one_of(keys: list[Hashable]) -> Iterator[None]:
    try:
        yield
    except SeriesError as error:
        with _naming(keys[error.args[0]]):
            raise error.args[1] from None


@dataclass
class Fitted(Part):
    """Methods return a new one, and leave this one as it is."""

    reduction: Reduction
    #: The kept rows of each of its series.
    histories: Histories
    #: The names of a panel's index levels; None for one series.
    levels: list[Hashable] | None = None
    #: For each series that came in an update: on how many rows its scale and season were set.
    newcomers: dict[Hashable, int] = field(default_factory=dict)

    @classmethod
    def fit(cls, histories: Histories, plan: Plan, levels: list[Hashable] | None) -> Self:
        members = plan.screened([history.rows for history in histories.values()])
        with _naming_one_of(list(histories)):
            reduction = Reduction.fit(members, plan)
        if not plan.passive:
            warn_of_wild(zip(histories, histories.values(), members, strict=True))
        needed = reduction.predictors[-1].layout.lookback + 2
        if short := [repr(key) for key, own in histories.items() if len(own.index) < needed]:
            warnings.warn(
                f"The series {listed(short, _MOST_NAMED)} are too short to learn from. "
                "They are forecast by what the others teach.",
                stacklevel=2,
            )
        return cls(reduction, histories, levels)._keeping(reduction, histories)

    @property
    def history(self) -> History:
        """One series' rows, for the names that all of them share."""
        return next(iter(self.histories.values()))

    @property
    def cutoff(self) -> pd.Index:
        """The latest time of any series, with its step."""
        return max(self.histories.values(), key=lambda history: history.index[-1]).index[-1:]

    def remembered(self) -> Histories:
        """Return all the rows that are still at hand."""
        pairs = zip(self.histories.items(), self.reduction.states, strict=True)
        return {key: history.reaching_back(state.older) for (key, history), state in pairs}

    def _keeping(self, reduction: Reduction, histories: Histories) -> Self:
        pairs = zip(histories.items(), reduction.states, strict=True)
        kept = {key: history.kept_by(state) for (key, history), state in pairs}
        return replace(self, reduction=reduction, histories=kept)

    def _extended(self, y: Any, X: pd.DataFrame | None) -> Histories:
        if (self.levels is None) != (y.index.nlevels == 1):
            raise ValueError("y must be what fit had: one series, or a panel.")
        histories, inputs = dict(self.histories), split(X)
        for key, rows in split(y).items():
            with _naming(key):
                if key not in histories:
                    raise ValueError("The forecaster does not know it yet. Give it to update.")
                histories[key] = histories[key].extended(_column(rows), inputs.get(key))
        return histories

    def _screened(self, histories: Histories, warn: bool = False) -> list[Screened]:
        pairs = zip(self.reduction.states, histories.values(), strict=True)
        members = [state.screened(history.rows) for state, history in pairs]
        if warn:
            each = zip(histories, histories.values(), members, strict=True)
            warn_of_wild(one for one in each if one[2].rows is not one[2].state.rows)
        return members

    def updated(self, y: Any, X: pd.DataFrame | None, learn: bool, plan: Plan | None) -> Self:
        """Take in rows of any of the series. With a plan, a panel takes new series too."""
        fitted = self if plan is None else self._with_newcomers(y, X, plan)
        histories = fitted._extended(y, X)
        reduction = fitted.reduction.updated(fitted._screened(histories, warn=True), learn)
        return fitted._keeping(reduction, histories)

    def _with_newcomers(self, y: Any, X: pd.DataFrame | None, plan: Plan) -> Self:
        """Settle each new series on its rows, and again whenever those have doubled."""
        keys = y.index.droplevel(-1)
        young = y[~keys.isin(self.histories.keys() - self.newcomers.keys())]
        before, newcomers, new = dict(self.histories), dict(self.newcomers), {}
        inputs, step = split(X), timegrid.step_of(self.history.index)
        for key, rows in split(young).items():
            with _naming(key):
                if key in before:
                    known = before[key].reaching_back(
                        self.reduction.states[list(before).index(key)].older
                    )
                else:
                    known = self.history.like(rows.index[:1], step)
                whole = known.extended(_column(rows), inputs.get(key))
                if known.rows.start == 0 and len(whole.index) >= 2 * newcomers.get(key, 0):
                    before[key], newcomers[key] = known, len(whole.index)
                    new[list(before).index(key)] = plan.screened([whole.rows], 0)[0], known.rows
        with _naming_one_of(list(before)):
            reduction = self.reduction.including(new)
        newcomers = {key: n_rows for key, n_rows in newcomers.items() if 2 * n_rows <= REMEMBERED}
        return type(self)(reduction, before, self.levels, newcomers)

    def from_cutoff(
        self,
        leads: np.ndarray,
        X: pd.DataFrame | None,
        components: bool = False,
        in_panel: bool = False,
    ) -> Forecasts:
        """Forecast each series from its own last row. In a panel, an empty window gives NaN."""
        first, histories = self.reduction.predictors[0], self.histories
        if first.layout.known:
            direct = set(leads) <= set(first.head.models)
            steps, inputs = np.unique(leads) if direct else np.arange(1, leads.max() + 1), split(X)
            histories = {
                key: history.with_ahead(inputs.get(key), first.layout.known, steps)
                for key, history in histories.items()
            }
        ends = np.array([len(history.index) - 1 for history in self.histories.values()])
        members, request = self._screened(histories), Request(leads, components)
        ((_, found),) = self.reduction.forecast(members, np.arange(len(ends)), ends, request)
        if self.levels is None and found.served_by[0] < 0 and not in_panel:
            index = self.history.index
            raise GapError(
                f"The latest window, {index[-first.layout.length]} to {index[-1]}, is a gap: it "
                "has no observation to forecast from."
            )
        return found

    def from_origins(
        self, y: Any, X: pd.DataFrame | None, origins: dict[Hashable, pd.Index], request: Request
    ) -> Iterator[tuple[np.ndarray, Forecasts]]:
        """Forecast from each series' origins, run by run. Yield their places among all, too."""
        histories, places = self._extended(y, X), {key: at for at, key in enumerate(self.histories)}
        latest = self.cutoff
        # The series are put on one clock, on which the latest cutoff is 0.
        ends = np.array(
            [timegrid.steps_from(latest, h.index[-1:])[0] for h in self.histories.values()]
        )
        firsts = ends + 1 - np.array([len(history.index) for history in self.histories.values()])
        series = np.concatenate([np.full(len(own), places[key]) for key, own in origins.items()])
        rows = np.concatenate(
            [histories[key].index.get_indexer(own) for key, own in origins.items()]
        )
        backwards = (np.diff(rows) < 0) & (np.diff(series) == 0)
        if (rows < 0).any() or (firsts[series] + rows < request.delay).any() or backwards.any():
            raise ValueError(f"origins must be increasing times of y, from {latest[0]} on.")
        shifts = firsts - np.array([history.rows.start for history in histories.values()])
        members = self._screened(histories, warn=True)
        return self.reduction.forecast(members, series, rows, request, shifts)

    def nowcast(self) -> tuple[pd.Index, Forecasts | None]:
        """Return the times since each series' last observation, and what the inputs tell."""
        members, most = self._screened(self.histories), Hours.LATE.steps(self.reduction.step)
        panel, rows = self.reduction.frames(members)[0].panel, []
        for age, size in zip(panel.ages(panel.ends, 0, most), panel.sizes, strict=True):
            rows.append(np.arange(max(size - age, 0) if self.reduction.nowcasts else size, size))
        return self._at_rows(self.histories, members, rows, 0)

    def scenario(self, X: pd.DataFrame) -> tuple[pd.Index, Forecasts | None]:
        """Return the times of supposed inputs, and the target that would come with them."""
        inputs = split(X)
        if unknown := inputs.keys() - self.histories.keys():
            raise ValueError(f"X must be what fit had, but has the series {unknown.pop()!r}.")
        histories, members, rows, longest = dict(self.histories), [], [], 0
        for (key, kept), state in zip(self.histories.items(), self.reduction.states, strict=True):
            if key in inputs:
                with _naming(key):
                    histories[key] = kept.supposing(inputs[key])
            n_supposed = len(histories[key].index) - len(kept.index)
            members.append(state.screened(histories[key].rows, n_supposed))
            rows.append(histories[key].index.get_indexer(inputs[key].index if n_supposed else []))
            longest = max(longest, n_supposed)
        return self._at_rows(histories, members, rows, longest)

    def _at_rows(
        self, histories: Histories, members: list[Screened], rows: list[np.ndarray], n_supposed: int
    ) -> tuple[pd.Index, Forecasts | None]:
        """Estimate the missing target in these rows of each series."""
        times = [history.index[own] for history, own in zip(histories.values(), rows, strict=True)]
        index = stacked_index(list(histories), times, self.levels)
        if len(index) == 0:
            return index, None
        series = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        request = Request(np.zeros(1, dtype=np.int64), n_supposed=n_supposed)
        ((_, found),) = self.reduction.forecast(members, series, np.concatenate(rows), request)
        return index, found
