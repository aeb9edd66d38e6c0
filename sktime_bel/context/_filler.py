"""Standing in for the columns that a gap has taken."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.regressors._scaling import mean_and_covariance

# Keeps the correlation matrix invertible where one column is made of others.
_RIDGE = 1e-6


@dataclass
class Filler:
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

    def standardised(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) / np.where(self.deviation > 0, self.deviation, np.inf)

    def fill(self, rows: np.ndarray) -> None:
        """Replace each NaN among the leading columns, in place."""
        rows = rows[:, : len(self.mean)]
        for affected, lost in _patterns(np.isnan(rows)):
            block = self.precision[lost]
            gain = np.linalg.solve(block[:, lost], -block[:, ~lost])
            seen = rows[affected]
            estimate = self.standardised(seen)[:, ~lost] @ gain.T * self.deviation[lost]
            # A row whose other columns have left their fitted range may leave it twice as far.
            beyond = np.maximum(seen - self.high, self.low - seen)[:, ~lost]
            beyond /= np.where(self.deviation > 0, self.deviation, np.inf)[~lost]
            margin = 2 * beyond.max(axis=1, initial=0.0)[:, None] * self.deviation[lost]
            rows[np.ix_(affected, lost)] = np.clip(
                self.mean[lost] + estimate, self.low[lost] - margin, self.high[lost] + margin
            )

    def lost_variance(self, lost: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Return, as (row, sum), the variance that filling leaves in sums of standardised columns.

        ``lost`` marks each row's lost columns, and ``slopes`` has a row for each sum.
        """
        variance = np.zeros((len(lost), len(slopes)))
        for affected, columns in _patterns(lost):
            part = slopes[:, columns].T
            unexplained = np.linalg.solve(self.precision[np.ix_(columns, columns)], part)
            variance[affected] = np.maximum((part * unexplained).sum(axis=0), 0.0)
        return variance


def _patterns(lost: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each pattern of lost columns, after the rows that have it."""
    if not lost.any():
        return
    affected = np.flatnonzero(lost.any(axis=1))
    keys = np.packbits(lost[affected], axis=1)
    order = np.lexsort(keys.T)
    changes = np.flatnonzero((np.diff(keys[order], axis=0) != 0).any(axis=1)) + 1
    for rows in np.split(affected[order], changes):
        yield rows, lost[rows[0]]
