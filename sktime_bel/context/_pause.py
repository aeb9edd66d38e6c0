"""Zeros that measure nothing: those before a product's launch, after its end, or in a closure."""

import numpy as np

# A run of zeros is a pause if chance would so seldom have put them together.
_BY_CHANCE = 0.01


def pause(y: np.ndarray) -> slice:
    """Return the longest run of zeros in a series of amounts, or an empty one if it is usual."""
    if y.all() or not (amounts := y[seen := ~np.isnan(y)]).min() == 0 < amounts.max():
        return slice(0, 0)
    starts, ends = np.flatnonzero(np.diff(amounts == 0, prepend=0, append=0)).reshape(-1, 2).T
    lengths = np.append(ends - starts, 0)
    *_, second, at = np.argsort(lengths)
    drawn, n = np.arange(lengths[at]), len(amounts)
    places = 1 if starts[at] == 0 or ends[at] == n else n
    chance = places * np.prod((lengths.sum() - drawn) / (n - drawn))
    # A season can close for as long, and then does so again.
    if chance > _BY_CHANCE or lengths[at] <= 2 * lengths[second]:
        return slice(0, 0)
    positions = np.append(np.flatnonzero(seen), len(y))
    return slice(positions[starts[at]], positions[ends[at]])


def launch(y: np.ndarray) -> int:
    """Return the position of the first value, or of the first after a pause at the start."""
    first, zeros = np.argmax(~np.isnan(y)), pause(y)
    return int(max(first, zeros.stop) if zeros.start == first else first)
