"""Learning where the rules of a wide system look, and where they sit."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from sktime_bel.kernels import directions
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.system import HUBER, RADIUS, Training, schedule, shuffled
from sktime_bel.regressors._scaling import Affine

# A direction has a weight for every column, so it needs smaller steps than a premise does.
_DIRECTION_RATE = 1 / 3
# Here the consequents learn by gradient steps too, so an epoch passes over the rows twice.
_PASSES = 2
# So many leads, spread over the band, teach the directions that all of its leads use.
_TEACHING_LEADS = 3


@dataclass
class Shape:
    """The size and kind of a wide system."""

    n_directions: int
    n_rules: int
    bell: bool


class Steering:
    """Standardised rows, and the linear model's standardised errors, a column for each lead."""

    def __init__(
        self,
        X: np.ndarray,
        mean: np.ndarray,
        covariance: np.ndarray,
        errors: np.ndarray,
        weight: np.ndarray,
        rows: np.ndarray,
    ) -> None:
        deviation = np.sqrt(np.diag(covariance))
        self.scale = 1 / np.where(deviation > 0, deviation, np.inf)
        self.correlation = covariance * np.outer(self.scale, self.scale)
        self.X = X
        self.mean = mean
        self.weight = weight
        self.rows = rows
        limit = RADIUS**2 * np.count_nonzero(self.scale)
        self.x = directions.standardised(X, mean, self.scale, float(limit))
        teachers = np.unique(np.linspace(0, errors.shape[1] - 1, _TEACHING_LEADS).round())
        self.errors = errors.take(teachers.astype(int), axis=1)

    def premises(
        self, choices: list[np.ndarray], shape: Shape, training: Training
    ) -> list[Premises]:
        """Learn premises on each choice of columns, side by side: the kernel frees the GIL."""
        descents = [self._descent(columns, shape, training) for columns in choices]
        with ThreadPoolExecutor(len(descents)) as pool:
            return list(pool.map(lambda descend: descend(), descents))

    def _descent(
        self, columns: np.ndarray, shape: Shape, training: Training
    ) -> Callable[[], Premises]:
        """Draw a random start and order of rows, and return the job of descending from there."""
        rng = training.rng
        n_directions = shape.n_directions
        n_targets = self.errors.shape[1]
        allowed = np.isin(np.arange(len(self.scale)), columns).astype(np.float64)
        start = rng.normal(size=(n_directions, len(allowed))) * allowed
        variance = np.einsum("ki,ij,kj->k", start, self.correlation, start)
        start /= np.sqrt(np.where(variance > 0, variance, 1.0))[:, None]
        maps = np.vstack([start, np.zeros((n_targets, len(allowed)))])
        premises = Premises.clustered(self.X, self._scaling(start), shape.n_rules, shape.bell, rng)

        size = int(np.clip(len(self.rows) // 8, min(16, len(self.rows)), 256))
        n_batches = len(self.rows) // size
        batches = np.empty((_PASSES * training.max_iter, n_batches * size), dtype=np.int64)
        for one_pass in batches:
            one_pass[:] = self.rows[shuffled(len(self.rows), rng)[: len(one_pass)]]

        def descend() -> Premises:
            directions.descend(
                self.x,
                self.errors,
                self.weight,
                batches.reshape(-1, size),
                schedule(training, _PASSES * n_batches).ravel(),
                _DIRECTION_RATE,
                allowed,
                maps,
                np.zeros((n_targets * premises.n_rules, n_directions + 1)),
                *premises.layout,
                HUBER,
            )
            return replace(premises, scaling=self._scaling(maps[:n_directions]))

        return descend

    def _scaling(self, maps: np.ndarray) -> Affine:
        return Affine(self.mean, np.ascontiguousarray((maps * self.scale).T))
