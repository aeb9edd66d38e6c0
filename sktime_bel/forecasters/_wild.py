"""Telling the user of the values that were set aside."""

import warnings
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from sktime_bel._text import listed
from sktime_bel.context import without_parts
from sktime_bel.engine import Screened, SeriesState
from sktime_bel.forecasters._history import History
from sktime_bel.kernels.screen import UNDECIDED

_MOST_NAMED = 3
_FATES = (", and treated as missing", " until the next value")


def warn_of_wild(each: Iterable[tuple[Hashable, History, Screened]]) -> None:
    """Name what is set aside in the series of these keys, unless their kept rows had it too."""
    texts: tuple[list[str], ...] = ([], [])
    for key, history, (rows, _, findings, state) in each:
        if not (wild := findings.set_aside).any():
            continue
        if state.rows is not rows:
            n_kept = len(state.rows.values)
            same = state.rows.values == rows.values[:n_kept]
            wild[:n_kept] &= ~(same & state.screened().findings.set_aside)
        names = ["y" if history.name is None else history.name, *history.owners]
        # Where an input is wild, its part need not be named too.
        whole = np.array([name in without_parts(names) for name in names])
        wild[wild[:, whole].any(axis=1)] &= whole
        for row, column in np.argwhere(wild):
            text = f"{names[column]} = {rows.values[row, column]:g} at {history.index[row]}"
            text += "" if key is None else f" in {key!r}"
            texts[int(findings.verdicts[row, column] == UNDECIDED)].append(text)
    for fate, own in zip(_FATES, texts, strict=True):
        if own:  # The latest first.
            warnings.warn(f"Taken for wild{fate}: {listed(own[::-1], _MOST_NAMED)}.", stacklevel=2)


def count_set_aside(y: pd.Series, X: pd.DataFrame | None, n_fit: int) -> pd.Series:
    """Return how many values of each column a forecaster fitted to the first rows sets aside."""
    fitting = History.of(y.iloc[:n_fit], None if X is None else X.iloc[:n_fit])
    found = SeriesState.fit(fitting.rows).state.screened(fitting.extended(y, X).rows)
    counts = pd.Series(found.findings.set_aside.sum(axis=0), found.rows.names)
    return counts[without_parts(found.rows.names)]
