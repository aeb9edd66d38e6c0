"""Forecasting while some inputs are out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.forecasters._windows import Windows

_MOST_ROWS = 50_000


@dataclass
class OutageFiller:
    """Stands in for the inputs that are out with their regression on the windows that survive.

    One covariance matrix serves every kind of outage, also kinds that the fitting data lack.
    """

    mean: np.ndarray
    deviation: np.ndarray
    correlation: np.ndarray
    low: np.ndarray
    high: np.ndarray
    #: By lead, the slopes of the target on the standardised windows.
    slopes: dict[int, np.ndarray]

    @classmethod
    def fit(cls, windows: Windows, values: np.ndarray, leads: np.ndarray) -> Self:
        origins = windows.complete(values, 0)
        origins = origins[:: 1 + len(origins) // _MOST_ROWS]
        rows = windows.at(values, origins).reshape(len(origins), -1)
        low, high = rows.min(axis=0), rows.max(axis=0)
        mean, deviation = rows.mean(axis=0), np.where(high > low, rows.std(axis=0), np.inf)
        z = (rows - mean) / deviation
        correlation = z.T @ z / len(z) + 1e-6 * np.eye(z.shape[1])
        slopes = {}
        padded = np.append(values[:, 0], np.full(leads.max(initial=0), np.nan))
        for lead in leads.tolist():
            # The change from the origin: its inputs' slopes are the target's, with less noise.
            change = padded[origins + lead] - padded[origins]
            seen = ~np.isnan(change)
            moment = np.where(seen, change, 0.0) @ z / max(seen.sum(), 1)
            slopes[lead] = np.linalg.solve(correlation, moment)
        return cls(mean, deviation, correlation, low, high, slopes)

    def fill(self, windows: np.ndarray, out: np.ndarray) -> None:
        """Fill, in place, the windows of the columns that ``out`` marks at each origin."""
        flat = windows.reshape(len(windows), -1)
        for rows, lost, gain in self._outages(out):
            z = (flat[np.ix_(rows, ~lost)] - self.mean[~lost]) / self.deviation[~lost]
            deviation = np.nan_to_num(self.deviation[lost], posinf=0.0)
            estimate = self.mean[lost] + z @ gain * deviation
            flat[np.ix_(rows, lost)] = np.clip(estimate, self.low[lost], self.high[lost])

    def lost_variance(self, out: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return, as (origin, lead), how much a linear forecast's squared error grows."""
        variance = np.zeros((len(out), len(leads)))
        for rows, lost, gain in self._outages(out):
            block = self.correlation[lost]
            unexplained = block[:, lost] - block[:, ~lost] @ gain
            slopes = np.array([self.slopes[lead][lost] for lead in leads])
            variance[rows] = np.maximum((slopes @ unexplained * slopes).sum(axis=1), 0.0)
        return variance

    def _outages(self, out: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield each kind of outage's origins, its lost lags, and their slopes on the rest."""
        affected = np.flatnonzero(out.any(axis=1))
        if len(affected) == 0:
            return
        for kind in np.unique(out[affected], axis=0):
            lost = np.repeat(kind, len(self.mean) // len(kind))
            block = self.correlation[~lost]
            rows = affected[(out[affected] == kind).all(axis=1)]
            yield rows, lost, np.linalg.solve(block[:, ~lost], block[:, lost])
