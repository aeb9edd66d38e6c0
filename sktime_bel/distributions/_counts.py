"""The distribution of an intermittent count: whether anything comes, and if so how much."""

import numpy as np
from scipy.special import betainc

from sktime_bel.distributions._shapes import Mixture

# The components end so many deviations above the mean size, and this many stand for the sizes.
_REACH, _N_SIZES = 8.0, 24
# A component of one whole number is this wide, so that next to none of it is rounded to another.
_NARROW = 0.03


def count_habits(y: np.ndarray) -> np.ndarray:
    """Return the arrivals for each unit counted, and the sizes' dispersion. Not all may be 0."""
    sizes = y[y > 0]
    arrivals = -np.log((len(y) - len(sizes) + 0.5) / (len(y) + 1)) / y.mean()
    # Until sizes have shown otherwise, they vary as a geometric distribution's do.
    extra = sizes.mean() - 1
    variance = (np.sum((sizes - sizes.mean()) ** 2) + extra * (1 + extra)) / len(sizes)
    return np.array([arrivals, max(variance / (extra or 1.0), 1.001)])


def count_errors(means: np.ndarray, habits: np.ndarray) -> Mixture:
    """Return the errors of counts with these means, as (origin, lead), and each origin's habits.

    Something comes if a Poisson process has an arrival. Its size is 1 plus a negative binomial.
    """
    arrivals, dispersion = habits.T[..., None, None]
    means = np.maximum(means, 1e-12)[..., None]
    chance = np.minimum(-np.expm1(-arrivals * means), means)
    extra = np.maximum(means / chance - 1, 1e-12)
    deviation = np.sqrt(extra * dispersion)
    # A component holds the extras up to its edge. They are 1 apart at first, and then further.
    low = np.floor(np.maximum(extra - _REACH * deviation, 0.0))
    span = np.maximum(extra + _REACH * (deviation + dispersion) - low - _N_SIZES, 0.0)
    places = np.arange(_N_SIZES + 1)
    edges = low - 1 + places + np.round(span * (places / _N_SIZES) ** 3)
    below = betainc(extra / (dispersion - 1), edges[..., 1:-1] + 1, 1 / dispersion)
    weights = chance * np.diff(below, prepend=0.0, append=1.0)
    sizes, widths = (edges[..., 1:] + edges[..., :-1] + 3) / 2, (np.diff(edges) - 1) / 3
    return Mixture(
        np.concatenate([1 - chance, weights], axis=2),
        np.concatenate([0 * means, sizes], axis=2) - means,
        np.concatenate([0 * means, widths], axis=2) + _NARROW,
    )
