"""Ap's level along paths of the flux's.

    log(a year's mean Ap) = constant + weights · the flux's levels + a drift

The drift swings on every time scale, as the Sun's open magnetic flux does. A record shows its size
from year to year, and only hints at how that grows over decades. So paths differ in that too.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from sktime_bel.outlook._drag.levels import Levels

YEAR = 365.25
# In years. Storms follow the cycle, and again after a delay, as coronal holes grow.
_LAGS = (0.0, 2.5)
# In years: the drift is a sum of parts that fade over these. Their variances go as the time scale
# to one of these powers, from flicker noise to a random walk.
_TIME_SCALES = np.array([0.5, 2.0, 8.0, 32.0, 128.0])
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
# The weights are held to 0 as by one more year, in which the level was 1 above its mean.
_RIDGE = np.diag([0.0, 1.0, 1.0])
_LEAST_FREEDOM = 5
_FARTHEST = np.log(6)


class _Regression(NamedTuple):
    """Generalised least squares for one of those powers. Variances are in units of the drift's."""

    weights: np.ndarray
    of_weights: np.ndarray
    squared_error: float
    freedom: int
    log_evidence: float
    #: From the past drift to the expected one, and from independent noise to the rest of it.
    gain: np.ndarray
    unknown: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, prior: float, n_years: int, power: float) -> Self:
        """``prior`` is the squared error of one more year, which a short record needs."""
        years = np.arange(len(y) + n_years)
        fading = np.exp(-np.abs(years[:, None] - years)[..., None] / _TIME_SCALES)
        covariance = fading @ _TIME_SCALES**power
        covariance /= covariance[0, 0] - covariance[0, 1]
        past = slice(len(y))
        future = slice(len(y), None)
        precision = np.linalg.inv(covariance[past, past])
        of_weights = np.linalg.inv(X.T @ precision @ X + _RIDGE)
        weights = of_weights @ X.T @ precision @ y
        left = y - X @ weights
        squared_error = left @ precision @ left + prior
        freedom = max(len(y) - 2, _LEAST_FREEDOM)
        volume = np.linalg.slogdet(precision)[1] + np.linalg.slogdet(of_weights)[1]
        evidence = (volume - freedom * np.log(squared_error)) / 2
        gain = covariance[future, past] @ precision
        unknown = np.linalg.cholesky(covariance[future, future] - gain @ covariance[past, future])
        return cls(weights, of_weights, squared_error, freedom, evidence, gain, unknown)


def ap_levels(
    ap: pd.Series, known: Levels, paths: Levels, n_years: int, rng: np.random.RandomState
) -> Levels:
    """Return the logarithm of Ap's level, from its months and the flux's known and future level."""
    n_past = max(len(ap) // 12, 1)
    months = ap.to_numpy()[-12 * n_past :].clip(1).reshape(n_past, -1)
    y = np.log(months.mean(axis=1))
    times = ap.index[-1].to_julian_date() + YEAR * (np.arange(1 - n_past, n_years + 1) - 5 / 12)
    X = _terms(known, times[:n_past])[0]
    future_terms = _terms(paths, times[n_past:])
    prior = np.log(months).var() / 4 + 1e-9
    fits = [_Regression.of(X, y, prior, n_years, power) for power in _POWERS]

    # Each path draws a power, a size and weights. Its drift goes on from what those leave.
    n_paths = len(paths.values)
    chosen = rng.choice(len(fits), n_paths, p=softmax([fit.log_evidence for fit in fits]))
    chi_squares = rng.chisquare(fits[0].freedom, (n_paths, 1))
    for_weights = rng.normal(size=(n_paths, X.shape[1]))
    for_drift = rng.normal(size=(n_years, n_paths)).T
    levels = np.full((n_paths, n_years + 1), y[-1])
    for k, fit in enumerate(fits):
        own = chosen == k
        size = np.sqrt(fit.squared_error / chi_squares[own])
        weights = fit.weights + size * for_weights[own] @ np.linalg.cholesky(fit.of_weights).T
        drift = (y - weights @ X.T) @ fit.gain.T + size * for_drift[own] @ fit.unknown.T
        levels[own, 1:] = np.einsum("pyk,pk->py", future_terms[own], weights) + drift
    # A few years say little of the decades, but Ap's yearly mean has kept within a factor of six.
    return Levels(times[n_past - 1 :], levels.clip(y.mean() - _FARTHEST, y.mean() + _FARTHEST))


def _terms(level: Levels, times: np.ndarray) -> np.ndarray:
    """Return the regression's terms, as (path, time, term)."""
    lagged = [level.at(times - lag * YEAR) for lag in _LAGS]
    return np.stack([np.ones_like(lagged[0]), *lagged], axis=2)
