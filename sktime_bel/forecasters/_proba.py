"""One origin's predictive distribution as an skpro object. Only `predict_proba` imports this."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, log_expit, logit
from skpro.distributions.base import BaseDistribution

from sktime_bel.forecasters._distribution import LOG_ODDS, N_OUTCOMES, Lattice

# Quantiles of a sample are rough, so the density averages their slope over so many of them.
_SMOOTHING = 7


class Predictive(BaseDistribution):
    """A distribution for each lead, given by its quantiles, with exponential tails beyond them.

    Mass beyond a bound lies on it. On a lattice the mass lies on its points, and the density is
    the nearest point's mass over the step.
    """

    _tags: ClassVar[dict[str, Any]] = {
        "capabilities:approx": ["mean", "var", "energy", "pdfnorm"],
        "capabilities:exact": ["cdf", "ppf", "pdf", "log_pdf"],
        "broadcast_params": ["row"],
        "broadcast_init": "on",
    }

    def __init__(
        self,
        row: Any,
        quantiles: np.ndarray,
        bounds: tuple[float, float],
        lattice: Lattice | None,
        index: pd.Index | None = None,
        columns: pd.Index | None = None,
    ) -> None:
        self.row = row  # Which row of the quantiles each entry has.
        self.quantiles = quantiles
        self.bounds = bounds
        self.lattice = lattice
        super().__init__(index=index, columns=columns)

    def _get_dist_params(self) -> dict[str, Any]:
        return {"row": self.row}

    def _subset_params(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        common = {"quantiles": self.quantiles, "bounds": self.bounds, "lattice": self.lattice}
        return super()._subset_params(*args, **kwargs) | common

    def _each(self, function: Any, values: Any) -> np.ndarray:
        rows, values = np.broadcast_arrays(self._bc_params["row"], values)
        found = [
            function(self.quantiles[int(k)], v) for k, v in zip(rows.flat, values.flat, strict=True)
        ]
        return np.reshape(found, rows.shape)

    def _outcomes(self, quantiles: np.ndarray, p: Any = None) -> np.ndarray:
        p = (np.arange(N_OUTCOMES) + 0.5) / N_OUTCOMES if p is None else p
        values = np.interp(logit(p), LOG_ODDS, quantiles)
        return np.clip(self.lattice.snap(values) if self.lattice else values, *self.bounds)

    def _ppf(self, p: Any) -> np.ndarray:
        return self._each(self._outcomes, p)

    def _cdf(self, x: Any) -> np.ndarray:
        edge = x
        if self.lattice:
            counts = np.floor((x - self.lattice.origin) / self.lattice.step + 1e-12)
            edge = self.lattice.origin + (counts + 0.5) * self.lattice.step
        below = expit(self._each(_log_odds, edge))
        return np.where(x < self.bounds[0], 0.0, np.where(x >= self.bounds[1], 1.0, below))

    def _log_pdf(self, x: Any) -> np.ndarray:
        density = self._each(_log_density, x)
        if self.lattice:
            point, step = self.lattice.snap(x), self.lattice.step
            mass = self._cdf(point + step / 2) - self._cdf(point - step / 2)
            density = np.where(mass > 1e-9, np.log(np.maximum(mass, 1e-9) / step), density)
        return np.where((x < self.bounds[0]) | (x > self.bounds[1]), -np.inf, density)

    def _pdf(self, x: Any) -> np.ndarray:
        return np.exp(self._log_pdf(x))

    def _mean(self) -> np.ndarray:
        return self._each(lambda quantiles, _: self._outcomes(quantiles).mean(), 0.0)

    def _var(self) -> np.ndarray:
        return self._each(lambda quantiles, _: self._outcomes(quantiles).var(), 0.0)

    def _energy_x(self, x: Any) -> np.ndarray:
        return _by_row(self._each(lambda q, value: np.abs(self._outcomes(q) - value).mean(), x))

    def _energy_self(self) -> np.ndarray:
        # The mean distance between two of n sorted values.
        weights = 2 * (2 * np.arange(N_OUTCOMES) + 1 - N_OUTCOMES) / N_OUTCOMES**2
        return _by_row(self._each(lambda quantiles, _: self._outcomes(quantiles) @ weights, 0.0))


def _by_row(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=1) if values.ndim else values


def _slopes(quantiles: np.ndarray) -> np.ndarray:
    """Return how far the quantiles move for each unit of log-odds: never nothing."""
    slopes = uniform_filter1d(np.gradient(quantiles, LOG_ODDS), _SMOOTHING, mode="nearest")
    return np.maximum(slopes, max(1e-3 * slopes.mean(), 1e-12 * np.abs(quantiles).max(), 1e-100))


def _log_odds(quantiles: np.ndarray, x: float) -> float:
    slopes = _slopes(quantiles)
    beyond = min(x - quantiles[0], 0.0) / slopes[0] + max(x - quantiles[-1], 0.0) / slopes[-1]
    return float(np.interp(x, quantiles, LOG_ODDS) + beyond)


def _log_density(quantiles: np.ndarray, x: float) -> float:
    odds = _log_odds(quantiles, x)
    slope = np.interp(odds, LOG_ODDS, _slopes(quantiles))
    return float(log_expit(odds) + log_expit(-odds) - np.log(slope))
