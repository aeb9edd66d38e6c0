"""Least squares for narrow systems. Leads that see the same columns share the normal equations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sktime_bel.regressors._fuzzy.least_squares import (
    Equations,
    Rows,
    Solution,
    folds_of,
    rule_penalty,
    solve_folds,
)
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.system import (
    CLEAN,
    CLEAN_RADIUS,
    RADIUS,
    FuzzySystem,
    draw_in,
    largest_error_of,
    with_constant,
)
from sktime_bel.regressors._scaling import Affine, spread

_NO_ROOT = np.empty((0, 0))
_TINY_RIDGE = 1e-12


@dataclass
class _Design:
    """The rows as the rules see them within one radius, and each fold's Gram matrix."""

    rows: Rows
    grams: np.ndarray

    @cached_property
    def total(self) -> np.ndarray:
        return self.grams.sum(axis=0)

    @cached_property
    def information(self) -> np.ndarray:
        return self.total[np.triu_indices(self.grams.shape[1])]


@dataclass
class SolvedLead:
    system: FuzzySystem
    solution: Solution
    #: The linear model's error in units of the system's scale, and NaN without a target.
    residual: np.ndarray


class NarrowFit:
    """Rows under given premises. Only the targets, and the few rows without one, differ by lead."""

    def __init__(self, X: np.ndarray, cortex: Affine, premises: Premises) -> None:
        self.cortex = cortex
        self.premises = premises
        self.folds = folds_of(len(X))
        self.z = with_constant(cortex, X)
        self.linear_gram = self.z.T @ self.z
        self.variables = premises.variables(X)
        self.strengths = premises.fire(X)
        self.penalty = rule_penalty(premises.n_rules, self.z.shape[1], free_mean=True)
        self._designs: dict[float, _Design] = {}

    def cross_validated(
        self, y: np.ndarray, ridge: float | None, guess: float | None
    ) -> SolvedLead:
        """Fit a lead, and choose its radius, and its ridge unless that is given."""
        solved = self._solve(y, RADIUS, ridge, guess, is_scored=True)
        if solved.solution.error < CLEAN:
            return self._solve(y, CLEAN_RADIUS, ridge, guess, is_scored=True)
        return solved

    def with_settings(self, y: np.ndarray, radius: float, ridge: float | None) -> SolvedLead:
        """Fit a lead whose settings are known."""
        return self._solve(y, radius, ridge, None, is_scored=False)

    def held_out(self, solved: SolvedLead) -> np.ndarray:
        """Predict each row that has a target, as if its fold had been left out."""
        system = solved.system
        drawn = self._design(system.radius).rows.z
        is_seen = ~np.isnan(solved.residual)
        consequents = solved.solution.left_out.reshape(-1, *system.consequents.shape)

        corrections = np.empty(len(drawn))
        for run, fold in self.folds.runs:
            blend = self.strengths[run] @ consequents[fold]
            corrections[run] = np.einsum("nj,nj->n", blend, drawn[run])
        return np.where(is_seen, self.z @ system.linear + system.scale * corrections, np.nan)

    def _design(self, radius: float) -> _Design:
        if radius not in self._designs:
            n_rows = len(self.z)
            drawn = draw_in(self.z.copy(), radius)
            rows = Rows(self.variables, drawn, target=np.zeros(n_rows), weight=np.ones(n_rows))
            grams = Equations.of(rows, self.folds.members, self.premises).gram
            self._designs[radius] = _Design(rows, grams)
        return self._designs[radius]

    def _linear_model(self, y: np.ndarray) -> np.ndarray:
        lacking = self.z[np.isnan(y)]
        mean = np.nanmean(y)
        moment = np.nan_to_num(y - mean) @ self.z
        # A column may vary only in the rows that lack a target, and must then get no slope.
        ridge = _TINY_RIDGE * len(y) * np.eye(len(moment))
        linear = np.linalg.solve(self.linear_gram - lacking.T @ lacking + ridge, moment)
        linear[0] += mean
        return linear

    def _equations(self, residual: np.ndarray, radius: float, by_fold: bool) -> Equations:
        """Return the shared equations, less the rows that lack a target."""
        design = self._design(radius)
        is_missing = np.isnan(residual)
        target = np.where(is_missing, 0.0, residual)
        weighted = self.strengths * target[:, None]
        if not by_fold:
            grams = Equations.of(design.rows, [np.flatnonzero(is_missing)], self.premises).gram
            moment = (weighted.T @ design.rows.z).reshape(1, -1)
            return Equations(design.total - grams, moment, np.array([target @ target]))
        moments = np.zeros(design.grams.shape[:2])
        for run, fold in self.folds.runs:
            moments[fold] += (weighted[run].T @ design.rows.z[run]).ravel()
        squares = np.bincount(self.folds.labels, target**2, len(moments))
        lacking = [rows[is_missing[rows]] for rows in self.folds.members]
        grams = Equations.of(design.rows, lacking, self.premises).gram
        np.subtract(design.grams, grams, out=grams)
        return Equations(grams, moments, squares)

    def _solve(
        self,
        y: np.ndarray,
        radius: float,
        ridge: float | None,
        guess: float | None,
        is_scored: bool,
    ) -> SolvedLead:
        is_seen = ~np.isnan(y)
        linear = self._linear_model(y)
        residual = y - self.z @ linear
        scale = spread(residual[is_seen])
        folds = self._equations(residual / scale, radius, by_fold=is_scored)
        judges = folds if is_scored else folds.none()
        solution = solve_folds(folds, judges, int(is_seen.sum()), self.penalty, ridge, guess)

        consequents = solution.theta.reshape(self.premises.n_rules, -1)
        system = FuzzySystem(
            cortex=self.cortex,
            premises=self.premises,
            linear=linear,
            scale=scale,
            consequents=consequents,
            anchor=consequents,
            root=_NO_ROOT,
            ceiling=np.inf,
            largest_error=largest_error_of(residual[is_seen], y[is_seen]),
            radius=radius,
            ridge=solution.ridge,
            loss_curve=[solution.error],
            information=self._design(radius).information,
        )
        return SolvedLead(system, solution, residual / scale)
