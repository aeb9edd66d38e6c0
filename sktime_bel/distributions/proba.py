"""Predictive distributions as an skpro object. Only `predict_proba` imports this."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, log_expit, logit
from skpro.distributions.base import BaseDistribution

from sktime_bel.distributions._distribution import N_OUTCOMES
from sktime_bel.distributions._shapes import LOG_ODDS
from sktime_bel.distributions._support import Support

# Another package's quantiles may be rough, so the density averages so many of their slopes.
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
        support: Support,
        index: pd.Index | None = None,
        columns: pd.Index | None = None,
    ) -> None:
        self.row = row  # Which row of the quantiles and of the support each entry has.
        self.quantiles = quantiles
        self.support = support
        super().__init__(index=index, columns=columns)

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """Read a table in which each target has its quantiles, and then its support's fields."""
        width = len(LOG_ODDS) + len(vars(Support()))
        quantiles, fields = np.split(table.to_numpy().reshape(-1, width), [len(LOG_ODDS)], axis=1)
        rows = np.arange(len(quantiles)).reshape(len(table), -1)
        targets = table.columns.get_level_values(-2)[::width]
        return cls(rows, quantiles, Support(*fields.T), table.index, targets)

    def _get_dist_params(self) -> dict[str, Any]:
        return {"row": self.row}

    def _subset_params(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        common = {"quantiles": self.quantiles, "support": self.support}
        return super()._subset_params(*args, **kwargs) | common

    def _each(self, function: Any, values: Any) -> np.ndarray:
        """Apply a function of one entry's quantiles, support and value."""
        rows, values = np.broadcast_arrays(self._bc_params["row"], values)
        pairs = zip(rows.astype(np.int64).flat, values.flat, strict=True)
        found = [function(self.quantiles[k], self.support.take(k), v) for k, v in pairs]
        return np.reshape(found, rows.shape)

    def _ppf(self, p: Any) -> np.ndarray:
        return self._each(_outcomes, p)

    def _cdf(self, x: Any) -> np.ndarray:
        return self._each(_below, x)

    def _log_pdf(self, x: Any) -> np.ndarray:
        return self._each(_log_density, x)

    def _pdf(self, x: Any) -> np.ndarray:
        return np.exp(self._log_pdf(x))

    def _mean(self) -> np.ndarray:
        return self._each(lambda q, support, _: _outcomes(q, support).mean(), 0.0)

    def _var(self) -> np.ndarray:
        return self._each(lambda q, support, _: _outcomes(q, support).var(), 0.0)

    def _energy_x(self, x: Any) -> np.ndarray:
        return _by_row(
            self._each(lambda q, support, v: np.abs(_outcomes(q, support) - v).mean(), x)
        )

    def _energy_self(self) -> np.ndarray:
        # The mean distance between two of n sorted values.
        weights = 2 * (2 * np.arange(N_OUTCOMES) + 1 - N_OUTCOMES) / N_OUTCOMES**2
        return _by_row(self._each(lambda q, support, _: _outcomes(q, support) @ weights, 0.0))


def _outcomes(quantiles: np.ndarray, support: Support, p: Any = None) -> np.ndarray:
    p = (np.arange(N_OUTCOMES) + 0.5) / N_OUTCOMES if p is None else p
    return support.snap(np.interp(logit(p), LOG_ODDS, quantiles))


def _below(quantiles: np.ndarray, support: Support, x: float) -> float:
    if x < support.low or x >= support.high:
        return float(x >= support.high)
    if support.step:
        count = np.floor((x - support.origin) / support.step + 1e-12)
        x = support.origin + (count + 0.5) * support.step
    return float(expit(_log_odds(quantiles, x)))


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


def _log_density(quantiles: np.ndarray, support: Support, x: float) -> float:
    if not support.low <= x <= support.high:
        return -np.inf
    if support.step:
        ends = support.snap(np.asarray(x)) + np.array([-0.5, 0.5]) * support.step
        if (mass := np.ptp([_below(quantiles, support, end) for end in ends])) > 1e-9:
            return float(np.log(mass / support.step))
    odds = _log_odds(quantiles, x)
    slope = np.interp(odds, LOG_ODDS, _slopes(quantiles))
    return float(log_expit(odds) + log_expit(-odds) - np.log(slope))
