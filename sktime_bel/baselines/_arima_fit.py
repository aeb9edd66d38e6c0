"""Choosing and estimating an ARIMA model in seconds, however long the series."""

import itertools
import warnings
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter
from statsmodels.tsa.arima.estimators.hannan_rissanen import hannan_rissanen
from statsmodels.tsa.statespace.sarimax import SARIMAX

from sktime_bel._threads import one_thread

Order = tuple[int, int, int]

_ORDERS = list(itertools.product((0, 1, 2, 3, 4, 6, 9), (0, 1), (0, 1, 2)))
# For cycles and seasons. Their large state is too slow to filter on a long series.
_LONG_ORDERS = list(itertools.product((13, 18, 27), (0, 1), (0,)))
# Iterative fits see this many of the latest rows.
_ITERATED_ROWS = 30_000


def state_space(z: np.ndarray, order: Order, **options: Any) -> SARIMAX:
    return SARIMAX(
        z, order=order, enforce_stationarity=False, enforce_invertibility=False, **options
    )


def estimate(z: np.ndarray, order: Order | None) -> tuple[Order, np.ndarray, float]:
    """Return the order, the coefficients and the noise variance.

    Conditional least squares fits every order, and AIC on all rows ranks them. On a short
    series maximum likelihood then refines the best, and is kept if it fits better.
    """
    observed = z[~np.isnan(z)]
    orders = _ORDERS + _LONG_ORDERS * (len(z) < _ITERATED_ROWS)
    orders = [order] if order else [o for o in orders if 10 * (o[0] + o[2]) <= len(observed)]
    skip = min(max(map(sum, orders)) + 10, len(observed) // 2)

    def variance(order: Order, coefficients: np.ndarray) -> float:
        if not _is_stable(order, coefficients):
            return np.inf
        return max(float(np.mean(_errors(coefficients, observed, order, skip) ** 2)), 1e-30)

    def aic(fit: tuple[Order, np.ndarray]) -> float:
        return (len(observed) - skip) * np.log(variance(*fit)) + 2 * len(fit[1])

    with one_thread(), warnings.catch_warnings(action="ignore"):
        best, start = min(((o, c) for o in orders for c in _fits(observed, o, skip)), key=aic)
        candidates = [start]
        # Without MA terms the estimate is exact already, and on many rows it is as good.
        if best[2] and len(z) < _ITERATED_ROWS:
            model = state_space(z, best, concentrate_scale=True)
            candidates.append(model.fit(start, disp=False, return_params=True, low_memory=True))
    coefficients = min(candidates, key=lambda c: variance(best, c))
    if not np.isfinite(variance(best, coefficients)):
        raise ValueError(f"ARIMA{best} has no stable fit to this series: choose another order.")
    return best, coefficients, variance(best, coefficients)


def polynomials(order: Order, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.append(1, -coefficients[: order[0]]), np.append(1, coefficients[order[0] :])


def _is_stable(order: Order, coefficients: np.ndarray) -> bool:
    ar, ma = (np.abs(np.roots(polynomial)) for polynomial in polynomials(order, coefficients))
    return bool((ar <= 1.001).all() and (ma < 1).all())


def _errors(coefficients: np.ndarray, z: np.ndarray, order: Order, skip: int) -> np.ndarray:
    errors = lfilter(*polynomials(order, coefficients), np.diff(z, order[1]))[skip - order[1] :]
    return np.nan_to_num(errors, nan=1e6).clip(-1e6, 1e6)


def _fits(z: np.ndarray, order: Order, skip: int) -> list[np.ndarray]:
    """Return the Hannan-Rissanen estimate and, with MA terms, where least squares takes it."""
    p, d, q = order
    z = z[-_ITERATED_ROWS:] if q else z
    try:
        rough = hannan_rissanen(np.diff(z, d), p, q, demean=False, unbiased=False)[0]
        start = np.nan_to_num(np.append(rough.ar_params, rough.ma_params))
    except (ValueError, np.linalg.LinAlgError):  # Too few rows, or a constant series.
        start = np.zeros(p + q)
    if q == 0:
        return [start]
    stable = start if _is_stable(order, start) else np.zeros(p + q)
    arguments = (z, order, skip)
    return [start, least_squares(_errors, stable, args=arguments, ftol=1e-6, max_nfev=30).x]
