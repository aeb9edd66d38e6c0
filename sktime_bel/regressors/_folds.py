"""Cross-validation for time series. Every held-out error in the package comes from here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Folds:
    """Rows in time order, cut into equal runs that are dealt to the folds in turn.

    Single rows would leak into one another through their lags. Several runs to a fold let each
    fold see calm and stormy times alike.

    >>> Folds(n_rows=12, n_folds=3, runs_per_fold=2).labels
    array([0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2])
    """

    n_rows: int
    n_folds: int
    runs_per_fold: int = 1
    #: Whether an edge that falls within a row goes after it, or before it.
    rounds_up: bool = True

    @cached_property
    def edges(self) -> np.ndarray:
        """The first row of each run, and last the number of rows."""
        n_runs = min(self.n_folds * self.runs_per_fold, self.n_rows)
        rounding = n_runs - 1 if self.rounds_up else 0
        return (np.arange(n_runs + 1) * self.n_rows + rounding) // n_runs

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's fold."""
        return (np.arange(len(self.edges) - 1) % self.n_folds).repeat(np.diff(self.edges))

    @property
    def runs(self) -> list[tuple[slice, int]]:
        """The rows of each run, with its fold."""
        limits = zip(self.edges[:-1].tolist(), self.edges[1:].tolist(), strict=True)
        return [(slice(*pair), run % self.n_folds) for run, pair in enumerate(limits)]

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The rows of each fold."""
        return [np.flatnonzero(self.labels == fold) for fold in range(self.n_folds)]

    @property
    def middle(self) -> int:
        """The fold that is kept back where one set of unseen rows is needed."""
        return min(self.n_folds, self.n_rows) // 2

    def at_times(self, row_times: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return the fold of any times, given the increasing times of the rows."""
        return row_times[self.edges[1:-1]].searchsorted(times, "right") % self.n_folds

    def products(self, columns: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
        """Return each fold's sums of products of the columns, as (fold, column, column)."""
        if where is not None:
            columns = np.where(where[:, None], columns, 0.0)
        sums = np.zeros((self.n_folds, columns.shape[1], columns.shape[1]))
        for rows, fold in self.runs:
            sums[fold] += columns[rows].T @ columns[rows]
        return sums

    @staticmethod
    def ridge_errors(products: np.ndarray, ridge: float) -> np.ndarray:
        """Return each fold's squared error in the last column, as fitted on the other folds."""
        others = products.sum(axis=0) - products
        gram = others[:, :-1, :-1] + ridge * np.eye(products.shape[1] - 1)
        slopes = np.linalg.solve(gram, others[:, :-1, -1:])[..., 0]
        weights = np.column_stack([slopes, -np.ones(len(slopes))])
        return np.einsum("fi,fij,fj->f", weights, products, weights)

    @staticmethod
    def leave_one_out(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return each row's error under least squares on the others, where runs are too few."""
        deviation = X.std(axis=0)
        design = np.column_stack([np.ones(len(X)), X / np.where(deviation > 0, deviation, np.inf)])
        basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
        basis = basis[:, sizes > 1e-9 * sizes[0]]
        leverage = (basis**2).sum(axis=1)
        return (y - basis @ (basis.T @ y)) / np.maximum(1 - leverage, 1e-9)
