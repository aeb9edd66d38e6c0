"""Lone values that come back each year, such as a sales day. They are no glitches.

A table of *spikes* is (series, spike, 2): the step and the jump of each of a series' lone values,
filled up with NaN.
"""

import numpy as np

from sktime_bel.context import CYCLES

# A feast may move by a week from year to year.
_SLACK_DAYS = 7
# Two jumps are alike if neither is more than so many times the other.
_LIKE_SIZE = 3.0


def spike_table(n_series: int, series: np.ndarray, spikes: np.ndarray) -> np.ndarray:
    """Return the table of (step, jump) pairs that belong to these series, in increasing order."""
    places = np.arange(len(series)) - series.searchsorted(series)
    table = np.full((n_series, places.max(initial=-1) + 1, 2), np.nan)
    table[series, places] = spikes
    return table


def joined(known: np.ndarray, new: np.ndarray, ends: np.ndarray, step_days: float) -> np.ndarray:
    """Return the spikes of two tables that lie within two years of each series' end."""
    table = np.concatenate([known, new], axis=1)
    if table.size == 0:
        return table
    is_recent = table[..., 0] >= ends[:, None] - 2 * CYCLES["year"] / step_days
    distinct = np.unique(np.column_stack([is_recent.nonzero()[0], table[is_recent]]), axis=0)
    return spike_table(len(table), distinct[:, 0].astype(np.int64), distinct[:, 1:])


def recurs(
    series: np.ndarray, spikes: np.ndarray, known: np.ndarray, step_days: float
) -> np.ndarray:
    """Mark the new spikes that lie a year from a like one: a known one, or an earlier new one."""
    steps, jumps = spikes.T[..., None]
    earlier = spike_table(len(known), series, spikes)[series]
    earlier[earlier[..., 0] >= steps] = np.nan
    others = np.concatenate([known[series], earlier], axis=1)
    ratio = others[..., 1] / jumps
    is_alike = (ratio > 1 / _LIKE_SIZE) & (ratio < _LIKE_SIZE)
    off_by = np.abs(np.abs(others[..., 0] - steps) - CYCLES["year"] / step_days)
    return (is_alike & (off_by <= max(_SLACK_DAYS / step_days, 0.5))).any(axis=1)
