"""Ridge least squares for the THEN parts, from normal equations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.linalg import lapack

from sktime_bel.kernels import fuzzy
from sktime_bel.regressors._folds import Folds
from sktime_bel.regressors._fuzzy.premises import Premises

N_FOLDS = 5
#: The normal equations have this many rows and columns at most.
MAX_CONSEQUENTS = 4096
# Ridges are powers of sqrt(10). The weakest still lifts the equations above their rounding.
_STRONGEST = 16
_WEAKEST_PER_ROW = 1e-13
#: The ridge on what all rules have in common, where that is meant to be free.
FREE = 0.1
_LUCK = 0.3
# Leads and folds try the same few ridges. Penalties under this size are kept for them.
_PENALTIES_KEPT = 8
_SMALL = 500


def folds_of(n_rows: int) -> Folds:
    """Return the folds by which the ridge and the epoch are chosen."""
    return Folds(n_rows, N_FOLDS, runs_per_fold=4)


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
        return folds_of(len(self.z)).members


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
        n_rules = premises.n_rules
        size = n_rules * rows.z.shape[1]
        n = len(subsets)
        found = cls(gram=np.zeros((n, size, size)), moment=np.zeros((n, size)), square=np.zeros(n))
        for at, subset in enumerate(subsets):
            if len(subset) == 0:
                continue
            sums = fuzzy.moments(*rows.arrays, subset, *premises.layout)
            found.square[at] = fuzzy.unpack(sums, n_rules, found.gram[at], found.moment[at])
        return found

    def only(self, at: int) -> Self:
        return type(self)(self.gram[at, None], self.moment[at, None], self.square[at, None])

    def none(self) -> Self:
        return type(self)(self.gram[:0], self.moment[:0], self.square[:0])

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
    #: The consequents without each fold that judged the ridge.
    left_out: np.ndarray


def left_out(theta: np.ndarray, root: np.ndarray, folds: Equations) -> np.ndarray:
    """Return the consequents without each fold, given a root of their covariance with all."""
    # In the coordinates of the root, the information of all folds is the identity.
    remaining = np.eye(len(theta)) - root.T @ folds.gram @ root
    pull = (folds.moment - folds.gram @ theta) @ root
    return theta - np.linalg.solve(remaining, pull[..., None])[..., 0] @ root.T


def linear_left_out(folds: Equations) -> np.ndarray:
    """Return the least-squares slopes without each fold."""
    grams = folds.gram.sum(axis=0) - folds.gram
    moments = folds.moment.sum(axis=0) - folds.moment
    return np.linalg.solve(grams + FREE * np.eye(grams.shape[1]), moments[..., None])[..., 0]


def rule_penalty(n_rules: int, width: int, free_mean: bool) -> Callable[[float], np.ndarray]:
    """Return the penalty by its strength: toward the rules' mean if that is free, else toward 0."""
    mean = np.tile(np.eye(width) / n_rules, (n_rules, n_rules))
    deviation = np.eye(len(mean)) - mean

    @lru_cache(maxsize=_PENALTIES_KEPT if len(mean) < _SMALL else 0)
    def penalty(strength: float) -> np.ndarray:
        return strength * deviation + (min(strength, FREE) if free_mean else strength) * mean

    return penalty


def solve(
    rows: Rows, premises: Premises, ridge: float | None, guess: float | None, free_mean: bool
) -> Solution:
    """Fit the consequents of one target."""
    folds = Equations.of(rows, rows.folds, premises)
    penalty = rule_penalty(premises.n_rules, rows.z.shape[1], free_mean)
    return solve_folds(folds, folds, len(rows.z), penalty, ridge, guess)


def solve_folds(
    folds: Equations,
    judges: Equations,
    n_rows: int,
    penalty: Callable[[float], np.ndarray],
    ridge: float | None,
    guess: float | None,
) -> Solution:
    """Solve the folds' joint equations, and score each ridge by leaving out the ``judges``.

    A ``ridge`` of None is chosen by that score, downhill from ``guess`` if there is one.
    """
    gram = folds.gram.sum(axis=0)
    moment = folds.moment.sum(axis=0)
    weakest = _WEAKEST_PER_ROW * np.trace(gram)

    @cache
    def without_each_judge(strength: float) -> tuple[np.ndarray, float]:
        """Return the consequents, and their total error on what was left out."""
        theta = moment - judges.moment
        if len(theta) == 0:
            return theta, 0.0
        matrix = gram + penalty(strength)
        for at, own in enumerate(judges.gram):
            # The matrix is symmetric, and LAPACK takes its transpose without a copy.
            _, theta[at], failed = lapack.dposv(
                (matrix - own).T, theta[at], lower=True, overwrite_a=True
            )
            if failed:
                return np.zeros_like(theta), np.inf
        return theta, judges.error(theta)

    def held_out_error(strength: float) -> float:
        return without_each_judge(strength)[1]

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
        power = _STRONGEST if guess is None else round(2 * np.log10(guess))
        if guess is None or cost(power) == np.inf:
            power = min(range(_STRONGEST, -30, -4), key=cost)
        while (better := min(power, power + 1, power - 1, key=cost)) != power:
            power = better
        ridge = 10 ** (power / 2)
    ridge = max(ridge, weakest)
    factor = np.linalg.cholesky(gram + penalty(ridge))
    theta = lapack.dpotrs(factor.T, moment)[0]
    left_out, error = without_each_judge(ridge)
    return Solution(theta, factor, ridge, error / baseline, left_out)
