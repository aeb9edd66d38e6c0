"""k-means, which places the fuzzy rules."""

import numpy as np

from sktime_bel.kernels._compile import vectorised

# Counted data tie. Each later centre is this much further away, so that rounding never decides.
_TIEBREAK = 1e-9


@vectorised
def refine(u: np.ndarray, weights: np.ndarray, centres: np.ndarray, n_steps: int) -> None:
    """Move the centres in place by Lloyd's steps. Each row of ``u`` has a weight."""
    n_centres, width = centres.shape
    for _ in range(n_steps):
        sums, sizes = np.zeros((n_centres, width)), np.zeros(n_centres)
        for row in range(len(u)):
            nearest, least = 0, np.inf
            for k in range(n_centres):
                distance = _TIEBREAK * k
                for j in range(width):
                    distance += (u[row, j] - centres[k, j]) ** 2
                if distance < least:
                    nearest, least = k, distance
            sizes[nearest] += weights[row]
            for j in range(width):
                sums[nearest, j] += weights[row] * u[row, j]
        moved = False
        for k in range(n_centres):
            for j in range(width if sizes[k] else 0):
                mean = sums[k, j] / sizes[k]
                moved |= mean != centres[k, j]
                centres[k, j] = mean
        if not moved:
            return
