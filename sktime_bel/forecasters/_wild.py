"""Telling the user of the values that were not believed."""

import warnings

import numpy as np

from sktime_bel._text import listed
from sktime_bel.context import Screen, without_parts
from sktime_bel.forecasters._history import History

_MOST_NAMED = 3


def wild_values(screen: Screen, history: History, before: History | None = None) -> list[str]:
    """Describe the history's wild values, apart from those that an earlier one had too."""
    wild = screen.unconfirmed(history.stretch())
    if wild.any() and before is not None:
        n_rows = len(before.values)
        known = screen.unconfirmed(before.stretch())
        wild[:n_rows] &= ~(known & (before.values == history.values[:n_rows]))
    if not wild.any():
        return []
    names = ["y" if history.name is None else history.name, *history.inputs]
    # Where an input is wild, its part need not be named too.
    whole = np.array([name in without_parts(names) for name in names])
    wild[wild[:, whole].any(axis=1)] &= whole
    return [
        f"{names[column]} = {history.values[row, column]:g} at {history.index[row]}"
        for row, column in np.argwhere(wild)
    ]


def warn_of(values: list[str]) -> None:
    if values:
        named = listed(values[::-1], _MOST_NAMED)  # The latest first.
        warnings.warn(f"Taken for wild, and treated as missing: {named}.", stacklevel=2)
