"""Ap's level along paths of the flux's.

    log(a year's mean Ap) = constant + weights · the flux's levels + a drift

The drift swings on every time scale alike, as the Sun's open magnetic flux does. So a record shows
its size from year to year, and that size is allowed for over the decades too, which it cannot show.
"""

import numpy as np
import pandas as pd

from sktime_bel.outlook._drag.levels import Levels

YEAR = 365.25
# In years. Storms follow the cycle, and again after a delay, as coronal holes grow.
_LAGS = (0.0, 2.5)
# In years: the drift is a sum of parts that fade over these, each with the same variance.
_TIME_SCALES = np.array([0.5, 2.0, 8.0, 32.0, 128.0])
# The weights are held to 0 as by one more year, in which the level was 1 above its mean.
_RIDGE = np.diag([0.0, 1.0, 1.0])


def ap_levels(
    ap: pd.Series, known: Levels, paths: Levels, n_years: int, rng: np.random.RandomState
) -> Levels:
    """Return the logarithm of Ap's level, from its months and the flux's known and future level."""
    n_past = max(len(ap) // 12, 1)
    months = ap.to_numpy()[-12 * n_past :].clip(1).reshape(n_past, -1)
    y = np.log(months.mean(axis=1))
    years = np.arange(1 - n_past, n_years + 1)
    times = ap.index[-1].to_julian_date() - YEAR * 5 / 12 + YEAR * years
    past = slice(n_past)
    future = slice(n_past, None)
    X = _terms(known, times[past])[0]
    covariance = np.exp(-np.abs(years[:, None] - years)[..., None] / _TIME_SCALES).sum(axis=2)

    # Generalised least squares. For the drift's size, the months' scatter counts as one more year.
    precision = np.linalg.inv(covariance[past, past])
    of_weights = np.linalg.inv(X.T @ precision @ X + _RIDGE)
    best = of_weights @ X.T @ precision @ y
    left = y - X @ best
    size = np.sqrt((left @ precision @ left + np.log(months).var() / 12) / max(n_past - 2, 1))

    # Each path draws its weights, and then its drift, given the drift that those leave in the past.
    n_paths = len(paths.values)
    weights = best + size * (np.linalg.cholesky(of_weights) @ rng.normal(size=(3, n_paths))).T
    gain = covariance[future, past] @ precision
    unknown = np.linalg.cholesky(covariance[future, future] - gain @ covariance[past, future])
    drift = (y - weights @ X.T) @ gain.T + size * (unknown @ rng.normal(size=(n_years, n_paths))).T
    ahead = np.einsum("pyk,pk->py", _terms(paths, times[future]), weights) + drift
    return Levels(times[n_past - 1 :], np.column_stack([np.full(n_paths, y[-1]), ahead]))


def _terms(level: Levels, times: np.ndarray) -> np.ndarray:
    """Return the regression's terms, as (path, time, term)."""
    lagged = [level.at(times - lag * YEAR) for lag in _LAGS]
    return np.stack([np.ones_like(lagged[0]), *lagged], axis=2)
