"""Least squares for the wide systems of a band, whose leads share their normal equations."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sktime_bel.regressors._band import Band
from sktime_bel.regressors._fuzzy.least_squares import (
    FREE,
    N_FOLDS,
    Equations,
    fold_of,
    held_fold,
    solve_folds,
)
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.steering import Steering
from sktime_bel.regressors._fuzzy.system import inverse_root, online_limits
from sktime_bel.regressors._fuzzy.wide import WideSystem, design, rule_inputs
from sktime_bel.regressors._scaling import Affine, mean_and_covariance, spread, whitening_matrix

# With fewer independent errors than this, directions can learn them by heart. One fold is then
# kept from the directions, and it alone judges the ridge.
_FEW_ERRORS = 40_000
# Rows at a time, so that their design matrix stays in the processor's cache.
_BLOCK = 1024


@dataclass
class Solved:
    """A system for each lead of a band, with what their outputs for its rows are made of."""

    systems: list[WideSystem]
    strengths: np.ndarray
    projections: np.ndarray
    #: By lead: the design's columns that it uses, and its consequents without the held rows.
    used: list[np.ndarray]
    without_held: list[np.ndarray]


class WideFit:
    """A band's rows, whitened once, with each lead's linear model."""

    def __init__(self, band: Band, weight: np.ndarray, n_lags: int) -> None:
        self.band, self.weight = band, weight
        labels = fold_of(len(weight))
        self.held = labels == held_fold(len(weight))
        # Each block lies within one run of rows, and so within one fold.
        edges = [0, *(np.flatnonzero(np.diff(labels)) + 1), len(labels)]
        self.blocks = [
            (slice(first, min(first + _BLOCK, end)), labels[first])
            for start, end in pairwise(edges)
            for first in range(start, end, _BLOCK)
        ]
        mean, covariance = mean_and_covariance(band.X)
        self.cortex = Affine(mean, _cortex(band.shared, covariance, n_lags))
        self.z = self.cortex(band.X)
        self.linear = self._linear_models(self.cortex.matrix.T @ covariance @ self.cortex.matrix)
        self.residuals = band.Y - self.linear[0] - self.z @ self.linear[1:]
        errors = self.residuals / [spread(column) for column in self.residuals.T]
        self.plenty = len(weight) / band.longest_lead >= _FEW_ERRORS
        taught = np.flatnonzero(~self.held | self.plenty)
        self.steering = Steering(band.X, mean, covariance, errors, weight, taught)

    def _variables(self, columns: np.ndarray) -> np.ndarray:
        """Return the cortex's variables that are made of these columns alone."""
        return np.flatnonzero(~np.delete(self.cortex.matrix, columns, axis=0).any(axis=0))

    def _linear_models(self, gram: np.ndarray) -> np.ndarray:
        """Return a column for each lead: a constant, then slopes on all the cortex's variables."""
        Y = self.band.Y
        linear = np.zeros((1 + len(gram), Y.shape[1]))
        linear[0] = Y.mean(axis=0)
        moments = self.z.T @ (Y - linear[0]) / len(Y)
        for at, own in enumerate(map(self._variables, self.band.columns)):
            linear[1 + own, at] = np.linalg.lstsq(gram[np.ix_(own, own)], moments[own, at])[0]
        return linear

    def solve(
        self,
        premises: Premises,
        ridge: float | None,
        *,
        also: np.ndarray | None = None,
        errors: np.ndarray | None = None,
    ) -> Solved:
        """Fit each lead's consequents, on its own columns and those in ``also``.

        With ``errors`` as (row, lead), the systems forecast those, and have no linear model.
        """
        residuals = self.residuals if errors is None else errors
        linear = self.linear if errors is None else np.zeros_like(self.linear)
        scales = np.array([spread(column) for column in residuals.T])
        solved = Solved([], *rule_inputs(premises, self.band.X), [], [])
        sums = self._sums(solved, residuals / scales)
        n_terms = premises.n_rules * solved.projections.shape[1]
        for at, columns in enumerate(self.band.columns):
            columns = columns if also is None else np.append(columns, also)
            own = self._variables(columns)
            used, target = np.append(np.arange(n_terms + 1), n_terms + 1 + own), at - len(scales)
            grams = sums.take(used, axis=1).take(used, axis=2)
            folds = Equations(grams, sums[:, used, target], sums[:, target, target])
            held = folds.only(held_fold(len(residuals)))
            solution = solve_folds(
                folds,
                folds if self.plenty else held,
                len(residuals),
                lambda k, rules=used < n_terms: np.diag(np.where(rules, k, min(k, FREE))),  # type: ignore[misc]
                ridge,
                solved.systems[-1].ridge if at else None,
            )
            gram, root = solution.factor @ solution.factor.T, inverse_root(solution.factor)
            solved.used.append(used)
            solved.without_held.append(
                np.linalg.solve(gram - held.gram[0], gram @ solution.theta - held.moment[0])
            )
            scaling = Affine(premises.scaling.origin[columns], premises.scaling.matrix[columns])
            system = WideSystem(
                Affine(self.cortex.origin[columns], self.cortex.matrix[np.ix_(columns, own)]),
                replace(premises, scaling=scaling),
                linear[np.append(0, 1 + own), at],
                scales[at],
                solution.theta,
                solution.theta,
                root,
                *online_limits(root, residuals[:, at], self.band.Y[:, at]),
                solution.ridge,
                [solution.error],
            )
            solved.systems.append(system)
        return solved

    def _sums(self, solved: Solved, targets: np.ndarray) -> np.ndarray:
        """Return each fold's products of the design's columns and the targets."""
        size = solved.strengths.shape[1] * solved.projections.shape[1] + 1 + self.z.shape[1]
        sums = np.zeros((N_FOLDS, size + targets.shape[1], size + targets.shape[1]))
        for rows, fold in self.blocks:
            matrix = design(
                solved.strengths[rows], solved.projections[rows], self.z[rows], targets[rows]
            )
            if (self.weight[rows] != 1).any():
                matrix *= np.sqrt(self.weight[rows, None])
            sums[fold] += matrix.T @ matrix
        return sums

    def corrections(self, solved: Solved) -> tuple[np.ndarray, np.ndarray]:
        """Return what the systems add to their linear models, as (row, lead).

        In the second array, the held rows get consequents that have not seen them.
        """
        n_terms = solved.strengths.shape[1] * solved.projections.shape[1]
        theta = np.zeros((2, n_terms + len(self.linear), len(solved.systems)))
        for at, system in enumerate(solved.systems):
            both = np.stack([system.consequents, solved.without_held[at]])
            theta[:, :, at][:, solved.used[at]] = system.share * system.scale * both
        fitted = np.empty(self.residuals.shape)
        unseen = np.empty(self.residuals.shape)
        for rows, _ in self.blocks:
            matrix = design(solved.strengths[rows], solved.projections[rows], self.z[rows])
            fitted[rows] = matrix @ theta[0]
            unseen[rows] = matrix @ theta[1] if self.held[rows.start] else fitted[rows]
        return fitted, unseen


def _cortex(shared: np.ndarray, covariance: np.ndarray, n_lags: int) -> np.ndarray:
    """Return the matrix that whitens the shared columns and standardises the others."""
    others = np.setdiff1d(np.flatnonzero(np.diag(covariance) > 0), shared)
    white = whitening_matrix(covariance[np.ix_(shared, shared)], n_lags)
    n_white = white.shape[1]
    matrix = np.zeros((len(covariance), n_white + len(others)))
    matrix[shared, :n_white] = white
    matrix[others, n_white + np.arange(len(others))] = np.diag(covariance)[others] ** -0.5
    return matrix
