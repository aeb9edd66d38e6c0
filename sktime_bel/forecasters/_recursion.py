"""Forecasting the leads that have no model of their own."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from sktime_bel.regressors._base import extreme
from sktime_bel.regressors._scaling import Affine
from sktime_bel.state import Part

# A recursion this many ranges beyond the fitted range has run away.
_RUNAWAY = 10.0


@dataclass
class Envelope(Part):
    """How far a recursion may go: around the fitted range, which a trend widens step by step."""

    low: float
    high: float
    drift: float

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        times = np.flatnonzero(~np.isnan(y))
        observed, centred = y[times], times - times.mean()
        slope = centred @ (observed - observed[0]) / (centred @ centred)
        return cls(observed.min(), observed.max(), 2 * abs(slope))

    @classmethod
    def around_anchor(cls, errors: np.ndarray) -> Self:
        """Corrections to an anchor may grow by a quarter of its one-step errors' range a step."""
        return cls(errors.min(), errors.max(), np.ptp(errors) / 4)

    def hold(
        self, y_pred: np.ndarray, lags: np.ndarray, lead: int, margin: float | None
    ) -> np.ndarray:
        """Keep forecasts within a margin, in ranges, of the fitted range and the origins' lags.

        Without a margin they stay as in ``make_reduction``, but a runaway is not silent.
        """
        low = np.minimum(extreme(np.minimum, lags), self.low)
        high = np.maximum(extreme(np.maximum, lags), self.high)
        if margin is not None:
            reach = margin * (self.high - self.low) + self.drift * lead
            return y_pred.clip(low - reach, high + reach)
        reach = _RUNAWAY * (high - low) + self.drift * lead
        if self.high > self.low and ((y_pred < low - reach) | (y_pred > high + reach)).any():
            warnings.warn(
                "The recursive forecast has run away from the series' range. "
                "Use strategy='auto', or set bounds.",
                stacklevel=2,
            )
        return y_pred


@dataclass
class LinearRecursion(Part):
    """Least squares from a row to the shared columns of the next: lags, inputs and context alike.

    A nonlinear model that is fed its own forecasts drifts, since those lack the noise that it was
    fitted to. A linear one does not. It also lets each input fade as it really does.
    """

    #: A row's next shared columns, and last the next target, are ``following + transition(row)``.
    transition: Affine
    following: np.ndarray
    #: How much each of them moves for each unit by which the target differs from its forecast.
    response: np.ndarray
    #: The variance of the target's error one step ahead.
    variance: float
    #: The largest variance that any lead can have: the target's own.
    ceiling: float
    #: Up to this step the model of lead 1 forecasts better than least squares, and takes over.
    reach: int = 1

    @classmethod
    def fit(cls, rows: np.ndarray, following: np.ndarray, n_lags: int) -> Self:
        whitening, mean = Affine.whitening(rows, n_lags), following.mean(axis=0)
        z, centred = whitening(rows), following - mean
        slopes = np.linalg.lstsq(z.T @ z, z.T @ centred)[0]
        errors, matrix = centred - z @ slopes, whitening.matrix @ slopes
        square, ceiling = errors[:, -1] @ errors[:, -1], float(centred[:, -1].var())
        if square <= 1e-20 * ceiling * len(rows):
            # An error that is mere rounding says nothing about the other columns.
            response = np.isin(np.arange(len(mean)), [n_lags - 1, len(mean) - 1]).astype(np.float64)
        else:
            response = errors[:, -1] @ errors / square
            # An explosive fit is slowed until it is not.
            matrix /= max(np.abs(np.linalg.eigvals(matrix[: len(mean) - 1, :-1])).max(), 1.0)
        transition = Affine(whitening.origin, matrix)
        return cls(transition, mean, response, float(square / len(rows)), ceiling)

    def step(self, rows: np.ndarray) -> np.ndarray:
        # The target is held by the caller. This keeps the rest finite until it is.
        return (self.following + self.transition(rows)).clip(-1e150, 1e150)

    def responses(self) -> Iterator[np.ndarray]:
        """Yield, lead by lead, how the next row goes with the target's whole error at that lead."""
        covariance = np.zeros(len(self.response))
        for effect in self._effects():
            covariance = covariance + effect * effect[-1]
            yield covariance / covariance[-1]

    def _effects(self) -> Iterator[np.ndarray]:
        """Yield what one step's error does to the row, at that step and at each later one."""
        effect = self.response
        while True:
            yield effect
            effect = np.clip(effect[:-1] @ self.transition.matrix[: len(effect) - 1], -1e100, 1e100)

    def variances(self, n_steps: int) -> np.ndarray:
        """Return the variance of the target's error at each lead from 1 on."""
        squares = [effect[-1] ** 2 for effect in islice(self._effects(), n_steps)]
        return np.minimum(self.variance * np.cumsum(squares), self.ceiling)
