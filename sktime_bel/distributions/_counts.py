"""The distribution of an intermittent count: whether anything comes, and if so how much."""

import numpy as np
from scipy.special import betainc

from sktime_bel.distributions._shapes import Mixture
from sktime_bel.panels import Ragged

#: Amounts are intermittent if this share of them is 0. It is near the usual cut of Syntetos and
#: Boylan, a quarter, and above the two days in seven of a closed weekend.
INTERMITTENT = 1 / 3
# The components end so many deviations above the mean size, where next to no mass is left.
_REACH = 8.0
# So many components stand for the sizes.
_N_SIZES = 24
# A component of one whole number is this wide, so that next to none of it is rounded to another.
_NARROW = 0.03


def count_parameters(y: Ragged) -> np.ndarray:
    """Return a row for each series: the arrivals for each unit counted, and the sizes' dispersion.

    The row is NaN for a series that is not intermittent, or has only zeros.
    """
    sizes = y.where(y.values > 0)
    n_zeros = y.count(y.values == 0)
    arrivals = -np.log((n_zeros + 0.5) / (y.sizes + 1)) / np.where(sizes.sizes, y.mean(), np.nan)
    # Until sizes have shown otherwise, they vary as a geometric distribution's do.
    extra = sizes.mean() - 1
    variance = sizes.var() + extra * (1 + extra) / np.maximum(sizes.sizes, 1)
    dispersion = np.maximum(variance / np.where(extra, extra, 1.0), 1.001)
    is_intermittent = n_zeros / np.maximum(y.sizes, 1) >= INTERMITTENT
    return np.where(is_intermittent, [arrivals, dispersion], np.nan).T


def count_errors(means: np.ndarray, parameters: np.ndarray) -> Mixture:
    """Return the errors of counts with these means, as (origin, lead), and `count_parameters`.

    Something comes if a Poisson process has an arrival. Its size is 1 plus a negative binomial.
    """
    arrivals, dispersion = parameters.T[..., None, None]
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
    sizes = (edges[..., 1:] + edges[..., :-1] + 3) / 2
    widths = (np.diff(edges) - 1) / 3
    zero = np.zeros(means.shape)
    return Mixture(
        weights=np.concatenate([1 - chance, weights], axis=2),
        means=np.concatenate([zero, sizes], axis=2) - means,
        deviations=np.concatenate([zero, widths], axis=2) + _NARROW,
    )
