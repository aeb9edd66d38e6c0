"""Least squares for the wide systems of a band, whose leads share their normal equations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from sktime_bel.regressors._band import Band
from sktime_bel.regressors._fuzzy.least_squares import (
    FREE,
    N_FOLDS,
    Equations,
    folds_of,
    left_out,
    linear_left_out,
    solve_folds,
)
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.steering import Steering
from sktime_bel.regressors._fuzzy.system import ceiling_of, inverse_root, largest_error_of
from sktime_bel.regressors._fuzzy.wide import WideSystem, design, rule_inputs
from sktime_bel.regressors._scaling import Affine, mean_and_covariance, spread, whitening_matrix

# With fewer independent errors than this, directions can learn them by heart. One fold is then
# kept from the directions, and it alone judges the ridge.
_FEW_ERRORS = 40_000
# Rows at a time, so that their design matrix stays in the processor's cache.
_BLOCK = 1024
# A direction of the cortex's variables with less than this share of their variance is left out.
_DEPENDENT = 1e-10


@dataclass
class Solved:
    """A system for each lead of a band, with what their outputs for its rows are made of."""

    systems: list[WideSystem]
    strengths: np.ndarray
    projections: np.ndarray
    #: By lead: the design's columns that it uses, and its consequents without each fold.
    used: list[np.ndarray]
    left_out: list[np.ndarray]
    #: The same if there were no rules.
    linear_left_out: list[np.ndarray]


class WideFit:
    """A band's rows, whitened once, with each lead's linear model.

    The columns after every lead's own are the thalamus's, which only rules that are told so see.
    The first ``n_teachers`` leads teach the directions.
    """

    def __init__(
        self, band: Band, weight: np.ndarray, n_lags: int, n_teachers: int | None = None
    ) -> None:
        self.band = band
        self.weight = weight
        self.teachers = slice(n_teachers)
        self.folds = folds_of(len(weight))
        self.held = self.folds.labels == self.folds.middle
        # Each block lies within one run of rows, and so within one fold.
        self.blocks = [
            (slice(first, min(first + _BLOCK, run.stop)), fold)
            for run, fold in self.folds.runs
            for first in range(run.start, run.stop, _BLOCK)
        ]
        self.extremes = np.arange(max(map(max, band.columns)) + 1, band.X.shape[1])
        #: The columns that the premises may read.
        self.visible = np.append(band.shared, self.extremes)
        self.mean, self.covariance = mean_and_covariance(band.X)
        self.cortex = Affine(self.mean, _cortex(band.shared, self.covariance, n_lags))
        self.z = self.cortex(band.X)
        self.missing = [np.flatnonzero(np.isnan(y)) for y in band.Y.T]
        self.linear = self._linear_models()
        self.residuals = np.nan_to_num(band.Y - self.linear[0] - self.z @ self.linear[1:])
        self.plenty = len(weight) / band.leads[self.teachers][-1] >= _FEW_ERRORS

    @cached_property
    def steering(self) -> Steering:
        errors = self.residuals[:, self.teachers]
        at = self.visible
        return Steering(
            self.band.X.take(at, axis=1),
            self.mean[at],
            self.covariance[np.ix_(at, at)],
            errors / [spread(column) for column in errors.T],
            self.weight,
            np.flatnonzero(~self.held | self.plenty),
        )

    def _variables(self, columns: np.ndarray) -> np.ndarray:
        """Return the cortex's variables that are made of these columns alone."""
        return np.flatnonzero(~np.delete(self.cortex.matrix, columns, axis=0).any(axis=0))

    def _linear_models(self) -> np.ndarray:
        """Return a column for each lead: a constant, then slopes on all the cortex's variables."""
        Y = self.band.Y
        matrix = self.cortex.matrix
        gram = block_diag(1.0, matrix.T @ self.covariance @ matrix) * len(Y)
        linear = np.zeros((len(gram), Y.shape[1]))
        linear[0] = np.nanmean(Y, axis=0)
        moments = np.pad(self.z.T @ np.nan_to_num(Y - linear[0]), [(1, 0), (0, 0)])
        for at, own in enumerate(map(self._variables, self.band.columns)):
            lacking = np.insert(self.z[np.ix_(self.missing[at], own)], 0, 1.0, axis=1)
            own = np.append(0, 1 + own)
            equations = gram[np.ix_(own, own)] - lacking.T @ lacking
            linear[own, at] += np.linalg.lstsq(equations, moments[own, at], _DEPENDENT)[0]
        return linear

    def solve(
        self,
        premises: Premises,
        ridge: Callable[[int, list[WideSystem]], float | None] | float | None,
        *,
        thalamus: bool = False,
        errors: np.ndarray | None = None,
    ) -> Solved:
        """Fit each lead's consequents, under premises on the `visible` columns.

        ``ridge`` may be a function of the lead and the systems before it. With ``errors`` as
        (row, lead), the systems forecast those, and have no linear model.
        """
        residuals = self.residuals if errors is None else errors
        linear = self.linear if errors is None else np.zeros_like(self.linear)
        scales = np.array([spread(column) for column in residuals.T])
        matrix = np.zeros((len(self.mean), premises.scaling.matrix.shape[1]))
        matrix[self.visible] = premises.scaling.matrix
        premises = replace(premises, scaling=Affine(self.mean, matrix))
        solved = Solved([], *rule_inputs(premises, self.band.X), [], [], [])
        sums = self._sums(solved, residuals / scales)
        n_terms = premises.n_rules * solved.projections.shape[1]
        for at, columns in enumerate(self.band.columns):
            columns = np.append(columns, self.extremes) if thalamus else columns
            own = self._variables(columns)
            used = np.append(np.arange(n_terms + 1), n_terms + 1 + own)
            target = at - len(scales)
            grams = sums.take(used, axis=1).take(used, axis=2) - self._lacking(solved, at, own)
            folds = Equations(grams, sums[:, used, target], sums[:, target, target])
            solution = solve_folds(
                folds,
                folds if self.plenty else folds.only(self.folds.middle),
                len(residuals),
                lambda k, rules=used < n_terms: np.diag(np.where(rules, k, min(k, FREE))),  # type: ignore[misc]
                ridge(self.band.leads[at], solved.systems) if callable(ridge) else ridge,
                solved.systems[-1].ridge if at else None,
            )
            root = inverse_root(solution.factor)
            solved.used.append(used)
            solved.left_out.append(left_out(solution.theta, root, folds))
            linear_part = Equations(
                grams[:, n_terms:, n_terms:], folds.moment[:, n_terms:], folds.square
            )
            solved.linear_left_out.append(linear_left_out(linear_part))
            targets = np.delete(self.band.Y[:, at], self.missing[at])
            system = WideSystem(
                Affine(self.cortex.origin[columns], self.cortex.matrix[np.ix_(columns, own)]),
                replace(premises, scaling=Affine(self.mean[columns], matrix[columns])),
                linear[np.append(0, 1 + own), at],
                scales[at],
                solution.theta,
                solution.theta,
                root,
                ceiling_of(root),
                largest_error_of(residuals[:, at], targets),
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

    def _lacking(self, solved: Solved, at: int, own: np.ndarray) -> np.ndarray | float:
        """Return each fold's products over the rows whose target a lead lacks."""
        if len(rows := self.missing[at]) == 0:
            return 0.0
        matrix = design(solved.strengths[rows], solved.projections[rows], self.z[np.ix_(rows, own)])
        parts = (matrix[self.folds.labels[rows] == fold] for fold in range(N_FOLDS))
        return np.array([part.T @ part for part in parts])

    def corrections(self, solved: Solved) -> tuple[np.ndarray, np.ndarray]:
        """Return what the systems add to their linear models, as (row, lead).

        In the second array, each row gets consequents that have not seen its fold.
        """
        n_terms = solved.strengths.shape[1] * solved.projections.shape[1]
        theta = np.zeros((N_FOLDS + 1, n_terms + len(self.linear), len(solved.systems)))
        for at, system in enumerate(solved.systems):
            each = np.vstack([solved.left_out[at], system.consequents])
            each *= system.share - system.withheld
            each[:-1, n_terms:] += system.withheld * solved.linear_left_out[at]
            theta[:, :, at][:, solved.used[at]] = system.scale * each
        fitted, unseen = np.empty((2, *self.residuals.shape))
        for rows, fold in self.blocks:
            matrix = design(solved.strengths[rows], solved.projections[rows], self.z[rows])
            fitted[rows] = matrix @ theta[-1]
            unseen[rows] = matrix @ theta[fold]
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
