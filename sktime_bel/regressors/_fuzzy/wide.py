"""A Takagi-Sugeno system for many columns: all enter its linear part, few directions its rules."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.kernels import directions, fuzzy, rls
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.system import (
    RADIUS,
    FuzzySystem,
    draw_in,
    in_columns,
    inverse_root,
    with_constant,
)
from sktime_bel.regressors._scaling import Affine, blocks
from sktime_bel.state import Part


@dataclass
class WideSystem(Part):
    """One global linear model, plus rules on learned directions that correct it.

    The fields are those of `FuzzySystem`. The directions are the premises' scaling.
    """

    cortex: Affine
    premises: Premises
    linear: np.ndarray
    scale: float
    #: Each rule's constant and slopes on the directions, then a correction to the linear model.
    #: After `adapt`, a path of these has one more axis in front.
    consequents: np.ndarray
    anchor: np.ndarray
    #: Of the last consequents, which alone learn online: all, or only the linear model's.
    root: np.ndarray
    ceiling: float
    largest_error: float
    ridge: float
    loss_curve: list[float]
    share: float = 1.0
    #: How much of the fitted correction is held back. What is learned online counts in full.
    withheld: float = 0.0

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.consequents.ndim == 2:
            matrix = design(*rule_inputs(self.premises, X), self.cortex(X))
            return self._output(matrix, np.einsum("nj,nj->n", matrix, self.consequents))
        if len(parts := blocks(X)) > 1:
            return np.concatenate([self.predict(X[rows]) for rows in parts])
        rules, linear = self._parts()
        strengths, projections = rule_inputs(self.premises, X)
        constant, slopes = in_columns(self.cortex, linear)
        return constant + X @ slopes + np.einsum("nj,nj->n", strengths @ rules, projections)

    def consequent(self, rule: int) -> tuple[float, np.ndarray]:
        """Return a rule's constant and its slopes on the columns, with the linear model's added."""
        rules, linear = self._parts()
        own = in_columns(self.premises.scaling, rules[rule])
        common = in_columns(self.cortex, linear)
        return own[0] + common[0], own[1] + common[1]

    def adapt(
        self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, forgetting: float, stops: np.ndarray
    ) -> tuple[Self, Self, np.ndarray]:
        """Learn rows one by one, as `FuzzySystem.adapt` does."""
        matrix = design(*rule_inputs(self.premises, X), self.cortex(X))
        root = self.root.copy()
        n_fixed = len(self.consequents) - len(self.root)
        fixed, theta = np.split(self.consequents.copy(), [n_fixed])
        path = np.empty((len(stops), len(theta)))
        given = matrix[:, :n_fixed] @ fixed
        before = rls.learn(
            np.ones((len(y), 1)),
            np.ascontiguousarray(matrix[:, n_fixed:]),
            (y - matrix[:, -len(self.linear) :] @ self.linear) / self.scale - given,
            weight,
            theta,
            root,
            float(forgetting),
            self.anchor[n_fixed:],
            self.ceiling,
            self.largest_error,
            stops,
            path,
        )
        after = replace(self, consequents=np.append(fixed, theta), root=root)
        path = np.column_stack([np.tile(fixed, (len(path), 1)), path])
        return after, replace(self, consequents=path[:-1]), self._output(matrix, given + before)

    def with_fixed_rules(self) -> Self:
        """Return the system in which only the linear model, which all rules share, learns on."""
        information = np.linalg.inv(self.root)[:, -len(self.linear) :]
        return replace(self, root=inverse_root(np.linalg.cholesky(information.T @ information)))

    def _output(self, matrix: np.ndarray, correction: np.ndarray) -> np.ndarray:
        correction = self.share * correction - self.withheld * (matrix @ self.anchor)
        return matrix[:, -len(self.linear) :] @ self.linear + self.scale * correction

    def _parts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rules' consequents and the corrected linear model, in the target's unit."""
        theta = self.scale * (self.share * self.consequents - self.withheld * self.anchor)
        n_linear = len(self.linear)
        return theta[:-n_linear].reshape(self.premises.n_rules, -1), self.linear + theta[-n_linear:]


System = FuzzySystem | WideSystem


def design(
    strengths: np.ndarray, projections: np.ndarray, z: np.ndarray, targets: np.ndarray | None = None
) -> np.ndarray:
    """Return what the consequents multiply: the rules' terms, 1, and the cortex's variables ``z``.

    Any ``targets`` follow as further columns.
    """
    n_terms = strengths.shape[1] * projections.shape[1]
    end = n_terms + 1 + z.shape[1]
    matrix = np.empty((len(z), end + (0 if targets is None else targets.shape[1])))
    directions.rule_terms(strengths, projections, matrix)
    matrix[:, n_terms] = 1.0
    matrix[:, n_terms + 1 : end] = z
    if targets is not None:
        matrix[:, end:] = targets
    return matrix


def rule_inputs(premises: Premises, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the firing strengths, and a constant with the projections drawn in to their ball."""
    projections = with_constant(premises.scaling, X)
    u = projections[:, 1:].copy()
    u = np.arcsinh(u, out=u) if premises.compress else u
    strengths = fuzzy.firing_strengths(u, np.arange(len(X)), *premises.layout)
    return strengths, draw_in(projections, RADIUS)
