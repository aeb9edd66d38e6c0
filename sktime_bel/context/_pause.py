"""Zeros that measure nothing: those before a product's launch, after its end, or in a closure."""

from collections.abc import Sequence

import numpy as np

# A run of zeros is a pause if chance would so seldom have put them together.
_BY_CHANCE = 0.01


def pause(y: np.ndarray, period: int = 1) -> slice:
    """Return the longest run of zeros in a series of amounts, or an empty one if it is usual."""
    if y.all() or not (amounts := y[seen := ~np.isnan(y)]).min() == 0 < amounts.max():
        return slice(0, 0)
    starts, ends = np.flatnonzero(np.diff(amounts == 0, prepend=0, append=0)).reshape(-1, 2).T
    lengths = np.append(ends - starts, 0)
    *_, second, at = np.argsort(lengths)
    drawn = np.arange(lengths[at])
    n = len(amounts)
    places = 1 if starts[at] == 0 or ends[at] == n else n
    chance = places * np.prod((lengths.sum() - drawn) / (n - drawn))
    # A season can close for as long, and then does so again: elsewhere, or in the next turn.
    if chance > _BY_CHANCE or lengths[at] <= 2 * lengths[second]:
        return slice(0, 0)
    positions = np.append(np.flatnonzero(seen), len(y))
    first, end = positions[[starts[at], ends[at]]]
    turn_away = np.arange(first, end) + np.array([[-period], [period]])
    others = y[turn_away[(turn_away >= 0) & (turn_away < len(y))]]
    seasonal = end - first < period and np.sum(others > 0) <= np.sum(others == 0)
    return slice(0, 0) if seasonal else slice(first, end)


def launch(y: np.ndarray, period: int = 1) -> int:
    """Return the position of the first value, or of the first after a pause at the start."""
    first = np.argmax(~np.isnan(y))
    zeros = pause(y, period)
    return int(max(first, zeros.stop) if zeros.start == first else first)


def closed(y: np.ndarray, periods: Sequence[int]) -> np.ndarray:
    """Mark the rows at whose phase of a season the value is 0 time and again, and nothing else."""
    found = np.zeros(len(y), dtype=bool)
    for period in () if y.all() else periods:
        phases = np.arange(len(y)) % period
        n_zeros, n_others = (np.bincount(phases, own) for own in (y == 0, np.abs(y) > 0))
        found |= ((n_zeros > 1) & (n_others == 0))[phases]
    return found
