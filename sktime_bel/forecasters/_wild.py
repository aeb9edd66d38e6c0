"""Telling the user of the values that were set aside."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from sktime_bel._text import listed
from sktime_bel.context import Screen, without_parts
from sktime_bel.forecasters._history import History
from sktime_bel.kernels.screen import FALSE, UNDECIDED

_MOST_NAMED = 3


class Wild(NamedTuple):
    text: str
    undecided: bool


def wild_values(screen: Screen, history: History, before: History | None = None) -> list[Wild]:
    """Describe the values that are set aside, apart from those that an earlier history had too."""
    verdicts = screen.verdicts(history.stretch())
    wild = verdicts >= FALSE
    if wild.any() and before is not None:
        n_rows = len(before.values)
        known = screen.verdicts(before.stretch()) >= FALSE
        wild[:n_rows] &= ~(known & (before.values == history.values[:n_rows]))
    if not wild.any():
        return []
    names = ["y" if history.name is None else history.name, *history.inputs]
    # Where an input is wild, its part need not be named too.
    whole = np.array([name in without_parts(names) for name in names])
    wild[wild[:, whole].any(axis=1)] &= whole
    return [
        Wild(
            f"{names[column]} = {history.values[row, column]:g} at {history.index[row]}",
            verdicts[row, column] == UNDECIDED,
        )
        for row, column in np.argwhere(wild)
    ]


def warn_of(values: list[Wild]) -> None:
    for undecided, fate in ((False, ", and treated as missing"), (True, " until the next value")):
        if texts := [value.text for value in reversed(values) if value.undecided == undecided]:
            warnings.warn(f"Taken for wild{fate}: {listed(texts, _MOST_NAMED)}.", stacklevel=2)


def count_set_aside(y: pd.Series, X: pd.DataFrame | None, n_fit: int) -> pd.Series:
    """Return how many values of each column a forecaster fitted to the first rows sets aside."""
    fitting = History.of(y.iloc[:n_fit], None if X is None else X.iloc[:n_fit])
    series = fitting.extended(y, X).stretch()
    wild = Screen.fit(fitting.stretch())(series).wild
    counts = pd.Series(0 if wild is None else wild.sum(axis=0), series.names)
    return counts[without_parts(series.names)]
