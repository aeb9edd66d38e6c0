"""Columns that are taken to be jointly normal, so that some can stand in for the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.kernels import gaps
from sktime_bel.regressors import mean_and_covariance
from sktime_bel.state import Part

# Keeps the correlation matrix invertible where one column is made of others.
_RIDGE = 1e-6


@dataclass
class Gaussian(Part):
    """Regresses the lost columns of a row on those that survive.

    One correlation matrix serves every pattern of gaps, also those that the fitting rows lack.
    """

    mean: np.ndarray
    #: 0 for a constant column.
    deviation: np.ndarray
    #: The inverse of the correlation matrix.
    precision: np.ndarray
    #: Each column's fitted range, which holds its estimates.
    low: np.ndarray
    high: np.ndarray
    #: How many whole rows it was fitted to.
    n_rows: int

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        lost = np.isnan(rows)
        whole = ~lost.any(axis=1)
        if whole.sum() >= min(len(rows), 10 * rows.shape[1]):
            rows = rows if whole.all() else rows[whole]
        else:  # Too few to go by, so every row counts, with means in its gaps.
            means = np.nansum(rows, axis=0) / np.maximum((~lost).sum(axis=0), 1)
            rows = np.where(lost, means, rows)
        mean, covariance = mean_and_covariance(rows)
        deviation = np.sqrt(np.diag(covariance))
        scale = 1 / np.where(deviation > 0, deviation, np.inf)
        ridge = np.diag(np.where(deviation > 0, _RIDGE, 1.0))
        precision = np.linalg.inv(covariance * np.outer(scale, scale) + ridge)
        return cls(mean, deviation, precision, rows.min(axis=0), rows.max(axis=0), len(rows))

    def marginal(self, at: np.ndarray) -> Self:
        """Return the distribution of these columns alone."""
        precision = np.linalg.inv(np.linalg.inv(self.precision)[np.ix_(at, at)])
        low, high = self.low[at], self.high[at]
        return type(self)(self.mean[at], self.deviation[at], precision, low, high, self.n_rows)

    def standardised(self, rows: np.ndarray) -> np.ndarray:
        return self.per_column(rows - self.mean)

    def per_column(self, slopes: np.ndarray) -> np.ndarray:
        """Turn slopes on the standardised columns into those on the columns."""
        return slopes / np.where(self.deviation > 0, self.deviation, np.inf)

    def fill(self, rows: np.ndarray, beyond: float = 2.0) -> None:
        """Replace each NaN among the leading columns, in place.

        Where a row's other columns have left their fitted range, as on a trend, an estimate may
        leave its own ``beyond`` times as far.
        """
        rows = rows[:, : len(self.mean)]
        lost = np.isnan(rows)
        if not lost.any():
            return
        affected = np.flatnonzero(lost.any(axis=1))
        seen, lost = rows[affected], lost[affected]
        z, ends = self.standardised(seen), self.standardised(np.array([self.low, self.high]))
        outside = np.where(lost, 0.0, np.maximum(z - ends[1], ends[0] - z))
        margin = beyond * outside.max(axis=1, initial=0.0, keepdims=True)
        gaps.fill(z, self.precision)
        estimates = self.mean + np.clip(z, ends[0] - margin, ends[1] + margin) * self.deviation
        rows[affected] = np.where(lost, estimates, seen)

    def variance(self, lost: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Return, as (row, sum), the variance that filling leaves in sums of the columns.

        ``lost`` marks each row's lost columns. ``slopes`` is (sum, column), or that for each row.
        """
        slopes = np.ascontiguousarray((slopes * self.deviation).reshape(-1, *slopes.shape[-2:]))
        return gaps.variances(np.ascontiguousarray(lost), slopes, self.precision)
