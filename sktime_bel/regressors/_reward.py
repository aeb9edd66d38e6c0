"""BELRFS's reward signal REW: from observed errors, or else from similar windows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.kernels import neighbours
from sktime_bel.regressors._scaling import Affine, blocks
from sktime_bel.state import Part

# Eq. 13's sums would grow without bound. Here an error's weight halves at each step, for 8 steps.
MEMORY = 8
#: The times of different series lie multiples of this apart, so that each has its own errors.
SERIES_APART = 2**32
# Its two sums, the second one step behind the first, as one weight for each squared error.
_SQUARES = np.convolve(0.5 ** np.arange(1, MEMORY), [1, 1])


def reward_of(errors: np.ndarray) -> np.ndarray:
    """Return REW (Eq. 13), given the `MEMORY` latest scaled errors as (steps back, origin).

    It is NaN where the latest error is.
    """
    return 1 - errors[0] + _SQUARES @ np.nan_to_num(errors) ** 2


@dataclass
class ErrorLog(Part):
    """Scaled errors, under the increasing times at which their targets were observed."""

    times: np.ndarray
    errors: np.ndarray

    def including(self, times: np.ndarray, errors: np.ndarray) -> Self:
        """Return the log with these errors, which replace any that it has for their times."""
        merged, first = np.unique(np.concatenate([times, self.times]), return_index=True)
        return type(self)(merged, np.concatenate([errors, self.errors])[first])

    def latest(self, n: int) -> Self:
        """Keep the last ``n`` errors of each series."""
        series = (self.times + SERIES_APART // 2) // SERIES_APART
        kept = np.searchsorted(series, series, "right") - np.arange(len(series)) <= n
        return type(self)(self.times[kept], self.errors[kept])

    def reward(self, origins: np.ndarray) -> np.ndarray:
        """Return REW (Eq. 13) from the errors up to each origin; NaN if its own is unknown."""
        return np.concatenate([self._reward(origins[rows]) for rows in blocks(origins[:, None])])

    def _reward(self, origins: np.ndarray) -> np.ndarray:
        times = origins - np.arange(len(_SQUARES))[:, None]
        at = np.minimum(np.searchsorted(self.times, times), len(self.times) - 1)
        known = self.times[at] == times
        return reward_of(np.where(known, self.errors[at], np.nan))


@dataclass
class RewardStore(Part):
    """A bounded sample of training windows with their REW."""

    scaling: Affine
    windows: np.ndarray
    rewards: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, rewards: np.ndarray, size: int) -> Self:
        known = np.flatnonzero(np.isfinite(rewards))
        if len(known) == 0:  # No two rows follow each other: all there is is REW without errors.
            return cls(Affine.standardising(X), np.zeros((1, X.shape[1])), np.ones(1))
        known = known[:: -(-len(known) // size)]
        # Equal windows are merged, so that no tie decides which of them is a neighbour.
        windows, group = np.unique(X[known], axis=0, return_inverse=True)
        means = np.bincount(group.ravel(), rewards[known]) / np.bincount(group.ravel())
        scaling = Affine.standardising(X)
        return cls(scaling, scaling(windows), means)

    def estimate(self, X: np.ndarray, n_neighbors: int) -> np.ndarray:
        """Average the nearest windows' REW, with weights that reach 0 at the next nearest."""
        k = min(n_neighbors + 1, len(self.rewards))
        query = self.scaling(X[:, : self.windows.shape[1]])  # Of wide rows, only the lags are kept.
        squares, nearest = neighbours.nearest(query, np.ascontiguousarray(self.windows.T), k)
        distances = np.sqrt(squares)
        weights = distances[:, -1:] - distances
        # The sliver of the overall mean decides where all neighbours are equally far.
        total = (weights * self.rewards[nearest]).sum(axis=1) + 1e-4 * self.rewards.mean()
        return total / (weights.sum(axis=1) + 1e-4)
