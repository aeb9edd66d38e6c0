"""The scale on which the flux varies alike at minimum and at maximum, and joining paths by rank."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from sktime_bel.quantities import QUIET_SUN

# A little below the quiet Sun, so that its own small changes do not count as great ones.
_BASE = QUIET_SUN - 4


def excess(flux: Any) -> Any:
    """Return the logarithm of what the active regions add. No error on it passes the quiet Sun."""
    return np.log(np.maximum(flux, QUIET_SUN) - _BASE)


def flux_of(logarithm: Any) -> Any:
    return _BASE + np.exp(logarithm)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Return standard normal values with the same ranks, along the first axis."""
    return ndtri((values.argsort(axis=0).argsort(axis=0) + 0.5) / len(values))


def paired(
    values: np.ndarray, others: np.ndarray, correlation: float, rng: np.random.RandomState
) -> np.ndarray:
    """Return the order in which the values' ranks have this correlation with the others'."""
    noise = np.sqrt(1 - correlation**2) * rng.normal(size=len(others))
    wanted = correlation * normal_scores(others) + noise
    return values.argsort()[wanted.argsort().argsort()]
