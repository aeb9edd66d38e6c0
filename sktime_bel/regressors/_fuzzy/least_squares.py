"""Ridge least squares for the THEN parts, from normal equations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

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
    """For each subset of the rows, ``square - 2 theta @ moment + theta @ gram @ theta``.

    That is its weighted squared error. The subsets lie along the arrays' first axis.
    """

    gram: np.ndarray
    moment: np.ndarray
    square: np.ndarray

    @classmethod
    def of(cls, rows: Rows, subsets: list[np.ndarray], premises: Premises) -> Self:
        n_rules, width = premises.n_rules, rows.z.shape[1]
        size, n = n_rules * width, len(subsets)
        found = cls(np.empty((n, size, size)), np.zeros((n, size)), np.empty(n))
        for at, subset in enumerate(subsets):
            sums = fuzzy.moments(*rows.arrays, subset, *premises.layout)
            found.square[at] = fuzzy.unpack(sums, n_rules, found.gram[at], found.moment[at])
        return found

    def only(self, at: int) -> Self:
        return type(self)(self.gram[at, None], self.moment[at, None], self.square[at, None])

    def error(self, theta: np.ndarray) -> float:
        """Return the total over the subsets, given a row of consequents for each."""
        slopes = (self.gram @ theta[..., None])[..., 0] - 2 * self.moment
        return float(self.square.sum() + np.vdot(theta, slopes))


@dataclass
class Solution:
    """Consequents, with the ridge that gave them and their cross-validated error."""

    theta: np.ndarray
    #: Lower Cholesky factor of the penalised normal equations.
    factor: np.ndarray
    ridge: float
    #: As a share of the error without rules.
    error: float


def left_out(theta: np.ndarray, root: np.ndarray, folds: Equations) -> np.ndarray:
    """Return the consequents without each fold, given a root of their covariance with all."""
    # In the coordinates of the root, the information of all folds is the identity.
    remaining = np.eye(len(theta)) - root.T @ folds.gram @ root
    pull = (folds.moment - folds.gram @ theta) @ root
    return theta - np.linalg.solve(remaining, pull[..., None])[..., 0] @ root.T


def linear_left_out(folds: Equations) -> np.ndarray:
    """Return the least-squares slopes without each fold."""
    grams, moments = folds.gram.sum(axis=0) - folds.gram, folds.moment.sum(axis=0) - folds.moment
    return np.linalg.solve(grams + FREE * np.eye(grams.shape[1]), moments[..., None])[..., 0]


def solve(
    rows: Rows,
    premises: Premises,
    ridge: float | None,
    guess: float | None,
    free_mean: bool,
    scored: bool = True,
) -> Solution:
    """Fit the consequents, shrunk toward their mean if that is free and else toward 0.

    A ``ridge`` of None is chosen by cross-validation, downhill from ``guess`` if there is one.
    A given one need not be ``scored``.
    """
    n_rules, width = premises.n_rules, rows.z.shape[1]
    folds = Equations.of(rows, rows.folds if scored else [np.arange(len(rows.z))], premises)
    judges = folds if scored else Equations(folds.gram[:0], folds.moment[:0], folds.square[:0])
    mean = np.tile(np.eye(width) / n_rules, (n_rules, n_rules))
    deviation = np.eye(len(mean)) - mean

    def penalty(strength: float) -> np.ndarray:
        return strength * deviation + (min(strength, FREE) if free_mean else strength) * mean

    return solve_folds(folds, judges, len(rows.z), penalty, ridge, guess)


def solve_folds(
    folds: Equations,
    judges: Equations,
    n_rows: int,
    penalty: Callable[[float], np.ndarray],
    ridge: float | None,
    guess: float | None,
) -> Solution:
    """Solve the folds' joint equations, and score each ridge by leaving out the ``judges``."""
    gram, moment = folds.gram.sum(axis=0), folds.moment.sum(axis=0)
    weakest = _WEAKEST_PER_ROW * np.trace(gram)

    @cache
    def held_out_error(strength: float) -> float:
        matrix, theta = gram + penalty(strength), moment - judges.moment
        for at, left_out in enumerate(judges.gram):
            # The matrix is symmetric, and LAPACK takes its transpose without a copy.
            _, theta[at], failed = lapack.dposv(
                (matrix - left_out).T, theta[at], lower=True, overwrite_a=True
            )
            if failed:
                return np.inf
        return judges.error(theta)

    baseline = max(held_out_error(10 ** (_STRONGEST / 2)), 1e-300)

    def cost(power: int) -> float:
        strength = 10 ** (power / 2)
        if power > _STRONGEST or strength < weakest:
            return np.inf
        error = held_out_error(strength) / baseline
        # On few and noisy rows, a tiny ridge that wins has won by luck, and blows up later.
        if strength < min(1.0, _LUCK * error**2 * len(moment) / n_rows):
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
    theta = lapack.dpotrs(factor.T, moment)[0]
    return Solution(theta, factor, ridge, held_out_error(ridge) / baseline)
