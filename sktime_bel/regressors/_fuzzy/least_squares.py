"""Ridge least squares for the THEN parts, from normal equations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, lapack

from sktime_bel.kernels import fuzzy
from sktime_bel.regressors._fuzzy.premises import Premises

N_FOLDS = 5
#: The normal equations have this many rows and columns at most.
MAX_CONSEQUENTS = 4096
# Ridges are powers of sqrt(10). The weakest still lifts the equations above their rounding.
_STRONGEST, _WEAKEST_PER_ROW = 16, 1e-13
#: The ridge on what all rules have in common, where that is meant to be free.
FREE = 0.1
_LUCK = 0.3


def fold_of(n_rows: int) -> np.ndarray:
    """Deal 20 runs of consecutive rows into folds: single rows would leak through their lags."""
    return np.arange(n_rows) * min(n_rows, 4 * N_FOLDS) // n_rows % N_FOLDS


def held_fold(n_rows: int) -> int:
    """Return the fold that is kept back where one set of unseen rows is needed."""
    return min(N_FOLDS, n_rows) // 2


@dataclass
class Rows:
    """Training rows as the kernels take them."""

    u: np.ndarray
    z: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.u, self.z, self.target, self.weight

    @cached_property
    def folds(self) -> list[np.ndarray]:
        labels = fold_of(len(self.z))
        return [np.flatnonzero(labels == k) for k in range(N_FOLDS)]


@dataclass
class Equations:
    """The weighted squared error ``square - 2 theta @ moment + theta @ gram @ theta``."""

    gram: np.ndarray
    moment: np.ndarray
    square: float

    @classmethod
    def of(cls, rows: Rows, subset: np.ndarray, premises: Premises) -> Self:
        sums = fuzzy.moments(*rows.arrays, subset, *premises.layout)
        n_rules, width = premises.n_rules, rows.z.shape[1]
        full = sums[_pair_index(n_rules)[:, None, :, None], _pair_index(width + 1)[:, None, :]]
        # Firing strengths add up to 1, so summing over a rule's axis removes its factor.
        gram = full[:, :-1, :, :-1].reshape(n_rules * width, -1)
        return cls(gram, full[:, :-1, :, -1].sum(axis=2).ravel(), full[:, -1, :, -1].sum())

    def error(self, theta: np.ndarray) -> float:
        return float(self.square - 2 * theta @ self.moment + theta @ self.gram @ theta)


@cache
def _pair_index(n: int) -> np.ndarray:
    index = np.zeros((n, n), dtype=np.int64)
    index[np.triu_indices(n)] = np.arange(n * (n + 1) // 2)
    return np.maximum(index, index.T)


@dataclass
class Solution:
    """Consequents, with the ridge that gave them and their cross-validated error."""

    theta: np.ndarray
    #: Lower Cholesky factor of the penalised normal equations.
    factor: np.ndarray
    ridge: float
    #: As a share of the error without rules.
    error: float


def solve(
    rows: Rows, premises: Premises, ridge: float | None, guess: float | None, free_mean: bool
) -> Solution:
    """Fit the consequents, shrunk toward their mean if that is free and else toward 0.

    A ``ridge`` of None is chosen by cross-validation, downhill from ``guess`` if there is one.
    """
    n_rules, width = premises.n_rules, rows.z.shape[1]
    folds = [Equations.of(rows, fold, premises) for fold in rows.folds]
    mean = np.tile(np.eye(width) / n_rules, (n_rules, n_rules))
    deviation = np.eye(len(mean)) - mean

    def penalty(strength: float) -> np.ndarray:
        return strength * deviation + (min(strength, FREE) if free_mean else strength) * mean

    return solve_folds(folds, folds, len(rows.z), penalty, ridge, guess)


def solve_folds(
    folds: list[Equations],
    judges: list[Equations],
    n_rows: int,
    penalty: Callable[[float], np.ndarray],
    ridge: float | None,
    guess: float | None,
) -> Solution:
    """Solve the folds' joint equations, and score each ridge by leaving out the ``judges``."""
    gram, moment = sum(fold.gram for fold in folds), sum(fold.moment for fold in folds)
    weakest = _WEAKEST_PER_ROW * np.trace(gram)

    @cache
    def held_out_error(strength: float) -> float:
        matrix, total = gram + penalty(strength), 0.0
        for fold in judges:
            _, theta, failed = lapack.dposv(matrix - fold.gram, moment - fold.moment, lower=True)
            total += np.inf if failed else fold.error(theta)
        return total

    baseline = max(held_out_error(10 ** (_STRONGEST / 2)), 1e-300)

    def cost(power: int) -> float:
        strength = 10 ** (power / 2)
        if power > _STRONGEST or strength < weakest:
            return np.inf
        error = held_out_error(strength) / baseline
        # On few and noisy rows, a tiny ridge that wins has won by luck, and blows up later.
        if strength < min(1.0, _LUCK * error**2 * len(folds[0].moment) / n_rows):
            return np.inf
        # Among errors that differ by rounding only, the stronger ridge wins.
        return error * (1 - 1e-7 * power)

    if ridge is None:
        scan = range(_STRONGEST, -30, -4) if guess is None else [round(2 * np.log10(guess))]
        power = min(scan, key=cost)
        while (better := min(power, power + 1, power - 1, key=cost)) != power:
            power = better
        ridge = 10 ** (power / 2)
    ridge = max(ridge, weakest)
    factor = np.linalg.cholesky(gram + penalty(ridge))
    theta = cho_solve((factor, True), moment, check_finite=False)
    return Solution(theta, factor, ridge, held_out_error(ridge) / baseline)
