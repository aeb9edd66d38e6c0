"""What a backtest runs over: a splitter's folds, and one series or a panel on one time axis."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.split import CutoffSplitter, ExpandingWindowSplitter, SlidingWindowSplitter
from sktime.split.base import BaseSplitter

from sktime_bel import timegrid
from sktime_bel.forecasters import split


@dataclass
class Folds:
    """A splitter's folds, as positions."""

    #: The first and the last training row of each fold.
    starts: np.ndarray
    cutoffs: np.ndarray
    leads: np.ndarray
    #: How many of each fold's last targets are not yet known.
    delay: int = 0


def folds_of(cv: BaseSplitter, y: pd.Series) -> Folds:
    """Read the folds. Iterating over a splitter is slow, so the usual ones are asked directly."""
    splits = cv.split(y)
    train, test = next(splits, (np.empty(0), np.empty(0)))
    if len(train) == 0 or len(test) == 0:
        raise ValueError("The splitter's first fold has no training rows or no test rows.")
    leads = test - train[-1]
    if leads.min() < 1:
        raise ValueError("backtest forecasts the future only: each lead of fh must be 1 or more.")
    window = getattr(cv, "window_length", None)
    if type(cv) in (ExpandingWindowSplitter, SlidingWindowSplitter, CutoffSplitter) and isinstance(
        window, int
    ):
        cutoffs = np.asarray(cv.get_cutoffs(y))
        capped = getattr(cv, "max_expanding_window_length", np.inf) < np.inf
        if cutoffs.dtype.kind == "i" and cutoffs[0] == train[-1] and not capped:
            expanding = isinstance(cv, ExpandingWindowSplitter)
            starts = np.zeros_like(cutoffs) if expanding else np.maximum(cutoffs - window + 1, 0)
            starts[0] = train[0]
            return Folds(starts, cutoffs, leads)
    edges = [(train[0], train[-1])]
    for train, test in splits:
        if not np.array_equal(test - train[-1], leads) or train[-1] - train[0] >= len(train):
            raise ValueError(
                "backtest needs unbroken training rows and the same leads in all folds."
            )
        edges.append((train[0], train[-1]))
    starts, cutoffs = np.array(edges).T
    return Folds(starts, cutoffs, leads)


@dataclass
class Data:
    """Series on one regular axis. Each has a row at every time from its first on."""

    times: pd.Index
    y: Any
    X: pd.DataFrame | None
    #: Each row's position on the axis.
    positions: np.ndarray
    #: The series' keys, the earliest first, with the position of each one's first and last row.
    keys: list[Hashable]
    spans: np.ndarray

    @classmethod
    def of(cls, y: pd.Series, X: pd.DataFrame | None) -> Self:
        if y.index.nlevels == 1:
            y = timegrid.regularize(y).astype(np.float64)
            spans = np.array([[0, len(y) - 1]])
            return cls(y.index, y, _on(X, y.index), np.arange(len(y)), [None], spans)
        series, inputs = dict(sorted(split(y).items(), key=lambda p: p[1].index[0])), split(X)
        times = timegrid.regular_index(y.index.get_level_values(-1).unique().sort_values())
        spans = np.array([timegrid.locate(own.index, times)[[0, -1]] for own in series.values()])
        axes = {key: times[first:] for key, (first, _) in zip(series, spans, strict=True)}
        names = y.index.names
        y = pd.concat({key: series[key].reindex(own) for key, own in axes.items()}, names=names)
        X = None if X is None else pd.concat(inputs, names=names).reindex(y.index)
        positions = np.concatenate([np.arange(first, len(times)) for first, _ in spans])
        return cls(
            times, y.astype(np.float64).to_frame(y.name or 0), X, positions, list(series), spans
        )

    @property
    def is_panel(self) -> bool:
        return self.y.index.nlevels > 1

    def between(self, first: int, end: int | None = None) -> tuple[Any, pd.DataFrame | None]:
        """Return y and X from one position up to another."""
        rows: Any = slice(first, end)
        if self.is_panel:
            rows = (self.positions >= first) & (self.positions < (end or len(self.times)))
        return self.y.iloc[rows], None if self.X is None else self.X.iloc[rows]

    def inputs_at(self, positions: np.ndarray, begun_by: int) -> pd.DataFrame | None:
        """Return X at some positions, for the series that have begun by another."""
        if self.X is None or not self.is_panel:
            return None if self.X is None else self.X.iloc[positions]
        begun = np.repeat(self.spans[:, 0] <= begun_by, len(self.times) - self.spans[:, 0])
        return self.X[begun & np.isin(self.positions, positions)]

    def values(self, series: np.ndarray, positions: np.ndarray) -> np.ndarray:
        ends = np.cumsum(len(self.times) - self.spans[:, 0])
        return np.ravel(self.y)[ends[series] - len(self.times) + positions]


def _on(X: pd.DataFrame | None, times: pd.Index) -> pd.DataFrame | None:
    if X is None:
        return None
    timegrid.check_order(X.index, "X")
    timegrid.check_kind(X.index, times, "X")
    timegrid.check_covers(X.index, times)
    timegrid.locate(X.loc[times[0] : times[-1]].index, times, "X")
    return X.reindex(times)
