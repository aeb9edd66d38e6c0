"""Where each series of a panel really begins."""

import numpy as np

from sktime_bel.context import launch
from sktime_bel.panels import Ragged


def launches(y: Ragged, period: int) -> np.ndarray:
    """Return how many of each series' first rows are zeros, or gaps, from before its launch."""
    found = np.zeros(len(y.sizes), dtype=np.int64)
    first_values = y.observed().nth(found)
    for series in np.flatnonzero(first_values == 0):
        found[series] = launch(y.values[y.offsets[series] : y.offsets[series + 1]], period)
    return found
