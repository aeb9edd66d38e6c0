"""The distribution of each forecast's error, in units of its spread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, ndtr, ndtri, stdtrit

from sktime_bel.kernels import mixture
from sktime_bel.kernels.mixture import LOGISTIC_DEVIATION

#: The log-odds at which quantiles are tabulated: 1 in 60,000 at either end.
LOG_ODDS = np.linspace(-11, 11, 221)


def student_factor(freedom: Any) -> Any:
    """Return how much wider a 90% interval is if its size rests on so few degrees of freedom."""
    return stdtrit(freedom, 0.95) / ndtri(0.95)


@dataclass
class Mixture:
    """Logistic or normal components, as (origin, lead, component)."""

    weights: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    normal: bool = False

    @classmethod
    def single(cls, shape: tuple[int, ...], normal: bool = False) -> Self:
        """Return one component with a mean of 0 and a deviation of 1."""
        return cls(np.ones((*shape, 1)), np.zeros((*shape, 1)), np.ones((*shape, 1)), normal)

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int) -> Self:
        """Put mixtures end to end. Those with fewer components get some that have no weight."""
        most = max(part.weights.shape[2] for part in parts)
        arrays = zip(*(part._padded(most) for part in parts), strict=True)
        weights, means, deviations = (np.concatenate(own, axis) for own in arrays)
        return cls(weights, means, deviations, parts[0].normal)

    def _padded(self, n: int) -> list[np.ndarray]:
        if (n_more := n - self.weights.shape[2]) == 0:
            return [self.weights, self.means, self.deviations]
        more = [(0, 0), (0, 0), (0, n_more)]
        deviations = np.pad(self.deviations, more, constant_values=1)
        return [np.pad(self.weights, more), np.pad(self.means, more), deviations]

    def changed(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Return the mixture with its origins and leads chosen or arranged anew."""
        weights, means, deviations = map(change, (self.weights, self.means, self.deviations))
        return type(self)(weights, means, deviations, self.normal)

    def with_origins(self, origins: np.ndarray, others: Self) -> Self:
        """Return the mixture with others in the place of these origins'."""
        places = np.arange(len(self.weights))
        places[origins] = len(places) + np.arange(len(origins))
        return self.joined([self, others], axis=0).changed(lambda array: array[places])

    def scaled(self, factor: Any, term: Any = 0.0) -> Self:
        """Return the mixture of a factor, not 0, times the error plus a term, by (origin, lead)."""
        factor = np.asarray(factor)[..., None]
        term = np.asarray(term)[..., None]
        means = factor * self.means + term
        deviations = np.abs(factor) * self.deviations
        return replace(self, means=means, deviations=deviations)

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance."""
        mean = (self.weights * self.means).sum(axis=2)
        squares = self.deviations**2 + (self.means - mean[..., None]) ** 2
        return mean, (self.weights * squares).sum(axis=2)

    def mean_within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return the mean of logistic components when what lies beyond a bound is put on it."""
        scales = self.deviations / LOGISTIC_DEVIATION
        means = self.means
        raised = np.logaddexp(0, (low[..., None] - means) / scales)
        lowered = np.logaddexp(0, (means - high[..., None]) / scales)
        return (self.weights * (means + scales * (raised - lowered))).sum(axis=2)

    def quantiles(self, odds: np.ndarray) -> np.ndarray:
        """Return the quantiles at log-odds: the same for all, or (origin, lead, quantile)."""
        order = np.argsort(odds)
        arrays = self.weights, self.means, self.deviations, np.take_along_axis(odds, order, -1)
        rows = [np.ascontiguousarray(array.reshape(-1, array.shape[-1])) for array in arrays]
        found = mixture.quantiles(*rows, self.normal).reshape(*self.weights.shape[:2], -1)
        return np.take_along_axis(found, np.broadcast_to(np.argsort(order), found.shape), 2)

    def beyond(self, edge: np.ndarray, sign: int) -> np.ndarray:
        """Return the probability of lying above the edge, or below it if the sign is negative."""
        z = sign * (self.means - edge[..., None]) / self.deviations
        chances = ndtr(z) if self.normal else expit(LOGISTIC_DEVIATION * z)
        return np.minimum((self.weights * chances).sum(axis=2), 1.0)


@dataclass
class Tabulated:
    """Another package's distribution, of which only quantiles can be had: (lead, `LOG_ODDS`)."""

    table: np.ndarray

    def quantiles(self, odds: np.ndarray) -> np.ndarray:
        return np.array([[np.interp(odds, LOG_ODDS, row) for row in self.table]])

    def beyond(self, edge: np.ndarray, sign: int) -> np.ndarray:
        # Mirrored where needed, so that the event is always "at or below".
        pairs = zip(-sign * edge[0], -sign * self.table[:, ::-sign], strict=True)
        return expit([[np.interp(at, row, LOG_ODDS, -np.inf, np.inf) for at, row in pairs]])
