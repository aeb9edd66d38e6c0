"""Columns that are taken to be jointly normal, so that some can stand in for the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.engine._sample_sizes import PerColumn
from sktime_bel.kernels import gaps
from sktime_bel.regressors import mean_and_covariance
from sktime_bel.state import Part

# Keeps the correlation matrix invertible where one column is made of others.
_RIDGE = 1e-6


@dataclass
class Gaussian(Part):
    """Regresses the missing columns of a row on the others.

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
    #: How many rows it was fitted to.
    n_rows: int

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        missing = np.isnan(rows)
        is_whole = ~missing.any(axis=1)
        if is_whole.sum() < min(len(rows), PerColumn.FOR_MORE_COLUMNS.needs(rows.shape[1])):
            # Too few to go by, so every row counts, with means in its gaps.
            means = np.nansum(rows, axis=0) / np.maximum((~missing).sum(axis=0), 1)
            rows = np.where(missing, means, rows)
        elif not is_whole.all():
            rows = rows[is_whole]
        mean, covariance = mean_and_covariance(rows)
        deviation = np.sqrt(np.diag(covariance))
        scale = 1 / np.where(deviation > 0, deviation, np.inf)
        ridge = np.diag(np.where(deviation > 0, _RIDGE, 1.0))
        return cls(
            mean=mean,
            deviation=deviation,
            precision=np.linalg.inv(covariance * np.outer(scale, scale) + ridge),
            low=rows.min(axis=0),
            high=rows.max(axis=0),
            n_rows=len(rows),
        )

    def marginal(self, columns: np.ndarray) -> Self:
        """Return the distribution of these columns alone."""
        correlation = np.linalg.inv(self.precision)[np.ix_(columns, columns)]
        return type(self)(
            mean=self.mean[columns],
            deviation=self.deviation[columns],
            precision=np.linalg.inv(correlation),
            low=self.low[columns],
            high=self.high[columns],
            n_rows=self.n_rows,
        )

    def standardised(self, rows: np.ndarray) -> np.ndarray:
        return self.per_column(rows - self.mean)

    def per_column(self, slopes: np.ndarray) -> np.ndarray:
        """Turn slopes on the standardised columns into those on the columns."""
        return slopes / np.where(self.deviation > 0, self.deviation, np.inf)

    def fill(self, rows: np.ndarray, beyond: float = 2.0) -> None:
        """Replace each NaN among the leading columns by its conditional mean, in place.

        Where a row's other columns have left their fitted range, as on a trend, an estimate may
        leave its own ``beyond`` times as far.
        """
        rows = rows[:, : len(self.mean)]
        missing = np.isnan(rows)
        if not missing.any():
            return
        affected = np.flatnonzero(missing.any(axis=1))
        seen = rows[affected]
        missing = missing[affected]
        z = self.standardised(seen)
        low = self.standardised(self.low)
        high = self.standardised(self.high)
        outside = np.where(missing, 0.0, np.maximum(z - high, low - z))
        margin = beyond * outside.max(axis=1, initial=0.0, keepdims=True)
        gaps.fill(z, self.precision)
        estimates = self.mean + np.clip(z, low - margin, high + margin) * self.deviation
        rows[affected] = np.where(missing, estimates, seen)

    def variance(self, missing: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Return, as (row, sum), the variance that filling leaves in weighted sums of the columns.

        ``missing`` is (row, column). ``slopes`` is (sum, column), or that for each row.
        """
        slopes = np.ascontiguousarray((slopes * self.deviation).reshape(-1, *slopes.shape[-2:]))
        return gaps.variances(np.ascontiguousarray(missing), slopes, self.precision)
