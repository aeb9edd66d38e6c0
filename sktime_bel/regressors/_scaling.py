"""Affine maps of the inputs, fixed by ``fit``."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.state import Part

# A column is left out when less than this share of its variance is its own.
_DEPENDENT = 1e-11
_SUBSTANTIAL = 3e-3
# Rows at a time: the large block is for up to so many columns.
_SMALL_BLOCK = 1024
_LARGE_BLOCK = 8192
_NARROW = 32


def blocks(X: np.ndarray) -> list[slice]:
    """Cut rows into blocks whose temporaries stay in the processor's cache."""
    size = _LARGE_BLOCK if X.shape[1] <= _NARROW else _SMALL_BLOCK
    return [slice(first, first + size) for first in range(0, len(X), size)]


def spread(values: np.ndarray) -> float:
    """Return the standard deviation, or 1 where the values differ by rounding at most."""
    centred = values - values.sum() / len(values)
    deviation = float(centred @ centred / len(values)) ** 0.5
    return deviation if deviation > 1e-14 * abs(values[0]) else 1.0


def mean_and_covariance(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return those of the columns; a column that varies by rounding alone has a variance of 0."""
    offset = np.zeros(X.shape[1])
    products = np.zeros((X.shape[1], X.shape[1]))
    for rows in blocks(X):
        centred = X[rows] - X[0]  # Exact for a constant column, whatever its size.
        offset += np.ones(len(centred)) @ centred / len(X)
        products += centred.T @ centred / len(X)
    covariance = products - offset[:, None] * offset
    mean = X[0] + offset
    varies = covariance.diagonal() > (1e-14 * mean) ** 2
    return mean, covariance * (varies[:, None] & varies)


@dataclass
class Affine(Part):
    """The map ``(X - origin) @ matrix``."""

    origin: np.ndarray
    matrix: np.ndarray

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if len(X) <= _SMALL_BLOCK:
            return (X - self.origin) @ self.matrix
        result = np.empty((len(X), self.matrix.shape[1]))
        for rows in blocks(X):
            np.matmul(X[rows] - self.origin, self.matrix, out=result[rows])
        return result

    @classmethod
    def standardising(cls, X: np.ndarray, floor: np.ndarray | float = 0.0) -> Self:
        """Centre each column and divide it by its deviation, or by ``floor`` if that is more."""
        mean, covariance = mean_and_covariance(X)
        deviation = np.maximum(np.sqrt(np.diag(covariance)), floor)
        return cls(mean, np.diag(1 / np.where(deviation > 0, deviation, np.inf)))

    @classmethod
    def whitening(cls, X: np.ndarray, n_lags: int, n_optional: int = 0) -> Self:
        """Decorrelate the columns, leaving out the constant and the dependent ones.

        Gram-Schmidt from the newest lag back, then through the other columns. Unlike principal
        components it has no arbitrary signs, so a change of unit changes nothing, and its first
        variables can be read: the level, then roughly the latest change. The last
        ``n_optional`` columns are left out unless they add something substantial.
        """
        mean, covariance = mean_and_covariance(X)
        return cls(mean, whitening_matrix(covariance, n_lags, n_optional))


def whitening_matrix(covariance: np.ndarray, n_lags: int, n_optional: int = 0) -> np.ndarray:
    """Return the matrix of `Affine.whitening`."""
    width = len(covariance)
    basis = np.empty((width, 0))
    axes = np.eye(width)
    for column in [*range(n_lags - 1, -1, -1), *range(n_lags, width)]:
        direction = axes[column]
        for _ in range(2):  # The second pass removes what rounding left of the first.
            direction = direction - basis @ (basis.T @ (covariance @ direction))
        variance = direction @ covariance @ direction
        least = _DEPENDENT if column < width - n_optional else _SUBSTANTIAL
        if variance > least * covariance[column, column]:
            basis = np.concatenate([basis, direction[:, None] / np.sqrt(variance)], axis=1)
    return basis
