"""Finding the few dates that may stand out, so that the regression need not carry them all."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from sktime_bel.anchor._terms import CalendarGroup
from sktime_bel.panels import Panel

# A day is set against the median of so many around it, which a fortnight's rush does not move.
_AROUND = 45
# A candidate's mean departure is so many standard errors, even without its largest.
_PROMISING = 2.0
_MOST_CANDIDATES = 40


def promising(group: CalendarGroup, rows: Panel, rest: np.ndarray) -> CalendarGroup:
    """Return the group with only those readings at which the ``rest`` departs time and again."""
    assert rows.days is not None
    scores = np.zeros(group.clock.size)
    for first, end in zip(rows.firsts, rows.lasts + 1, strict=True):
        seen = first + np.flatnonzero(~np.isnan(rest[first:end]))
        if len(seen) > _AROUND:
            days, of_row = np.unique(np.floor(rows.days[seen]), return_inverse=True)
            daily = np.bincount(of_row, rest[seen]) / np.bincount(of_row)
            scores += _squared_scores(daily, group.clock.read(days), len(scores))
    # Noise alone gives a series' score a mean below 1/2.
    needed = rows.n_series / 2 + _PROMISING**2 * np.sqrt(rows.n_series)
    best = np.argsort(-scores)[:_MOST_CANDIDATES]
    return replace(group, members=tuple(np.sort(best[scores[best] > needed]).tolist()))


def _squared_scores(values: np.ndarray, readings: np.ndarray, size: int) -> np.ndarray:
    departures = values - median_filter(values, _AROUND, mode="mirror")
    departures /= 1.48 * np.median(np.abs(departures)) + 1e-9
    counts = np.bincount(readings, minlength=size)
    sums = np.bincount(readings, departures, size)
    signs = np.sign(sums)
    largest = np.zeros(size)
    np.maximum.at(largest, readings, signs[readings] * departures)
    return np.maximum(np.abs(sums) - largest, 0.0) ** 2 / np.maximum(counts - 1, 1)
