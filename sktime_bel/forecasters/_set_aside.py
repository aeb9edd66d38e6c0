"""Telling the user of the values that the screen has set aside."""

import warnings

import numpy as np
import pandas as pd

from sktime_bel._text import listed
from sktime_bel.engine import Screen, Screened, SeriesState
from sktime_bel.forecasters._history import History

_MOST_NAMED = 3


def warn_of_set_aside(
    history: History, screened: Screened, state: SeriesState | None = None
) -> None:
    """Name what is set aside, unless the ``state``'s recent rows already had it so."""
    given = screened.given
    is_new = screened.findings.set_aside
    if not is_new.any():
        return
    if state is not None:
        state = state.of(given.ids)
        before = state.screen.apply(state.recent)
        was_there = given.in_head(state.n_recent)
        is_same = before.given.values == given.values[was_there]
        is_new[was_there] &= ~(is_same & before.findings.set_aside)
    # Where an input is set aside, its part need not be named too.
    whole = [0, *given.schema.inputs]
    parts = np.array([*given.schema.parents], dtype=np.int64)
    is_new[np.ix_(is_new[:, whole].any(axis=1), parts)] = False
    undecided = screened.findings.undecided
    _warn(history, is_new & ~undecided, ", and treated as missing")
    _warn(history, is_new & undecided, " until the next value")


def _warn(history: History, marked: np.ndarray, fate: str) -> None:
    rows = history.rows
    latest_first = np.argwhere(marked)[::-1]
    texts = [""] * len(latest_first)
    for k, (position, column) in enumerate(latest_first[:_MOST_NAMED]):
        series = rows.series_at(position)
        name = history.columns.owners[column]
        time = history.times(int(series))[rows.rows_before(position)]
        key = history.index.key(rows.ids[series])
        texts[k] = f"{'y' if name is None else name} = {rows.values[position, column]:g} at {time}"
        texts[k] += "" if key is None else f" in {key!r}"
    if texts:
        warnings.warn(f"Taken for wild{fate}: {listed(texts, _MOST_NAMED)}.", stacklevel=3)


def count_set_aside(y: pd.Series, X: pd.DataFrame | None, n_fit: int) -> pd.Series:
    """Return how many values of each column a forecaster fitted to the first rows sets aside."""
    fitting = History.of(y.iloc[:n_fit], None if X is None else X.iloc[:n_fit])
    screened = Screen.fit(fitting.rows).screen.apply(fitting.extended(y, X).rows)
    schema = fitting.rows.schema
    counts = pd.Series(screened.findings.set_aside.sum(axis=0), schema.names)
    return counts.iloc[[0, *schema.inputs]]
