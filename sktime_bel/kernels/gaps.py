"""Regressing a row's lost columns on the others, from the inverse of their correlation matrix."""

import numpy as np

from sktime_bel.kernels._compile import compiled, inner


@inner(compiled)
def _factor(precision: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Return the lower Cholesky factor of the lost columns' block."""
    factor = np.zeros((len(lost), len(lost)))
    for i in range(len(lost)):
        for j in range(i + 1):
            total = precision[lost[i], lost[j]]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = total / factor[j, j] if j < i else np.sqrt(max(total, 1e-12))
    return factor


@inner(compiled)
def _solve_lower(factor: np.ndarray, x: np.ndarray) -> None:
    for i in range(len(x)):
        for k in range(i):
            x[i] -= factor[i, k] * x[k]
        x[i] /= factor[i, i]


@inner(compiled)
def _same(first: np.ndarray, second: np.ndarray) -> bool:
    same = len(first) == len(second)
    for i in range(len(first) if same else 0):
        same &= first[i] == second[i]
    return same


@compiled
def fill(z: np.ndarray, precision: np.ndarray) -> None:
    """Replace each NaN in standardised rows by its expected value, in place."""
    lost, factor = np.empty(0, dtype=np.int64), np.empty((0, 0))
    for row in z:
        missing = np.flatnonzero(np.isnan(row))
        if not _same(missing, lost):  # The rows of one outage follow each other.
            lost, factor = missing, _factor(precision, missing)
        x = np.zeros(len(lost))
        for i in range(len(lost)):
            row[lost[i]] = 0.0
        for i in range(len(lost)):
            for j in range(len(row)):
                x[i] -= precision[lost[i], j] * row[j]
        _solve_lower(factor, x)
        for i in range(len(lost) - 1, -1, -1):
            for k in range(i + 1, len(lost)):
                x[i] -= factor[k, i] * x[k]
            x[i] /= factor[i, i]
            row[lost[i]] = x[i]


@compiled
def variances(masks: np.ndarray, slopes: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return, as (row, sum), the variance that each row's lost columns leave in each sum.

    ``slopes`` is (row, sum, column), with one row if all have the same.
    """
    result = np.zeros((len(masks), slopes.shape[1]))
    lost, factor = np.empty(0, dtype=np.int64), np.empty((0, 0))
    for row in range(len(masks)):
        missing = np.flatnonzero(masks[row])
        if not _same(missing, lost):
            lost, factor = missing, _factor(precision, missing)
        elif row and len(slopes) == 1:
            for k in range(slopes.shape[1]):
                result[row, k] = result[row - 1, k]
            continue
        x = np.empty(len(lost))
        for k in range(slopes.shape[1]):
            for i in range(len(lost)):
                x[i] = slopes[min(row, len(slopes) - 1), k, lost[i]]
            _solve_lower(factor, x)
            for i in range(len(lost)):
                result[row, k] += x[i] * x[i]
    return result
