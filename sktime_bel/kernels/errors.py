"""Loops over a forecaster's errors."""

import numpy as np

from sktime_bel.kernels._compile import vectorised


@vectorised
def reached(probabilities: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return, as (origin, lead), the chance that a path has had the event by each lead.

    ``places`` has a row for each lead: every path's place there, from 0 for the most extreme. With
    a probability p among m paths, the event takes the first p·m of them, the last one in part.
    """
    n_paths = places.shape[1]
    result, shares = np.empty(probabilities.shape), np.empty(n_paths)
    for origin in range(len(probabilities)):
        shares.fill(0.0)
        for lead in range(len(places)):
            count, total, place = probabilities[origin, lead] * n_paths, 0.0, places[lead]
            for path in range(n_paths):
                share = count - place[path]
                share = 1.0 if share > 1.0 else share
                shares[path] = share if share > shares[path] else shares[path]
                total += shares[path]
            result[origin, lead] = np.nan if np.isnan(count) else total / n_paths
    return result
