"""Where a series really begins: tables often give a product zeros before it is first sold."""

import numpy as np

# Leading zeros are taken to come before the launch if chance would seldom have put them there.
_BY_CHANCE = 0.01


def launch(y: np.ndarray) -> int:
    """Return the position of the first value, or of the first after zeros that are no chance."""
    seen = np.flatnonzero(~np.isnan(y))
    if not len(seen):
        return 0
    if y[seen[0]] != 0 or not (amounts := y[seen]).min() == 0 < amounts.max():
        return int(seen[0])
    n_zeros, n_leading = np.count_nonzero(amounts == 0), np.argmax(amounts > 0)
    drawn = np.arange(n_leading)
    chance = np.prod((n_zeros - drawn) / (len(seen) - drawn))
    # A season can close for as long, and then does so again.
    longest_later = np.diff(np.flatnonzero(np.append(amounts, 1))).max() - 1
    return int(seen[n_leading if chance < _BY_CHANCE and n_leading > 2 * longest_later else 0])
