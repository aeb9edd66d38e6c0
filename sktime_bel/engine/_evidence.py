"""Whether further columns help: cross-validated least squares on the fitting rows."""

from itertools import combinations_with_replacement, pairwise

import numpy as np

from sktime_bel.regressors import Affine

_N_BLOCKS = 12
# A gain counts as shown when it is this many standard errors, and this share of the squared error.
_SIGNIFICANT, _WORTHWHILE = 2.0, 0.001
# Rounding, as a share of the target's variance: no column can improve on this.
_EXACT = 1e-22
# The curved stand-in for a nonlinear model is a polynomial in so many of the latest lags.
_CURVED_LAGS = 4


def block_edges(n_rows: int) -> np.ndarray:
    """Cut rows into runs: single rows would leak into one another through their lags."""
    return np.arange(_N_BLOCKS + 1) * n_rows // _N_BLOCKS


def gain(before: np.ndarray, after: np.ndarray, expected: bool = False) -> float:
    """Return the share of squared errors, given as (lead, block), that is saved; 0 if in doubt.

    A gain that physics makes ``expected`` need not be significant.
    """
    saved = ((before - after) / before.sum(axis=1, keepdims=True)).mean(axis=0)
    error = saved.std(ddof=1) * np.sqrt(len(saved))
    needed = _WORTHWHILE / 5 if expected else max(_SIGNIFICANT * error, _WORTHWHILE)
    return float(saved.sum()) if saved.sum() > needed else 0.0


def left_out(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each row's error under least squares on all the others."""
    spread = X.std(axis=0)
    design = np.column_stack([np.ones(len(X)), X / np.where(spread > 0, spread, np.inf)])
    basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, sizes > 1e-9 * sizes[0]]
    return (y - basis @ (basis.T @ y)) / np.maximum(1 - (basis**2).sum(axis=1), 1e-9)


def curved(lags: np.ndarray, degree: int) -> np.ndarray:
    """Return the products of ``degree`` of the latest lags."""
    z = Affine.whitening(lags[:, -_CURVED_LAGS:], min(lags.shape[1], _CURVED_LAGS))(
        lags[:, -_CURVED_LAGS:]
    )
    z = np.clip(z, -4, 4).T.copy()  # Powers of a storm would outweigh all other rows.
    products = [np.prod(factors, axis=0) for factors in combinations_with_replacement(z, degree)]
    return np.array(products).reshape(-1, len(lags)).T


class Evidence:
    """Held-out errors of least squares on the base columns and any choice of the others."""

    def __init__(self, base: np.ndarray, n_lags: int, others: list[np.ndarray], Y: np.ndarray):
        z = np.column_stack([np.ones(len(base)), Affine.whitening(base, n_lags)(base)])
        self.n_base, self.n_leads, edges = z.shape[1], Y.shape[1], block_edges(len(z))
        # Block by block, the rows stay in the processor's cache.
        blocks = [np.hstack([own[a:b] for own in (z, *others, Y)]) for a, b in pairwise(edges)]
        first = np.append(np.zeros(self.n_base), blocks[0][0, self.n_base :])
        for block in blocks:  # A level far from 0 must not count as a column's size.
            block -= first
        sums = sum(block[:, : self.n_base].T @ block for block in blocks)
        own, shared = np.split(sums, [self.n_base], axis=1)
        # What the base explains is taken out first, or a smooth series would be lost to rounding.
        slopes = np.linalg.solve(own, shared)
        for block in blocks:
            block[:, self.n_base :] -= block[:, : self.n_base] @ slopes
        sums = np.array([block.T @ block for block in blocks])
        left = sums.sum(axis=0).diagonal()[self.n_base :]
        informative = left > _EXACT * (left + (slopes * shared).sum(axis=0))
        self.exact = not informative[-self.n_leads :].all()
        scales = (
            np.append(np.ones(self.n_base), len(z) / np.where(informative, left, np.inf)) ** 0.5
        )
        self.sums, self.ridge = sums * np.outer(scales, scales), 1e-10 * len(z)

    def errors(self, chosen: list[list[int]]) -> np.ndarray:
        """Return the squared errors as (lead, block), given each lead's choice among the others."""
        errors = []
        for at, others in enumerate(chosen):
            used = [*range(self.n_base), *(self.n_base + k for k in others), at - self.n_leads]
            sums = self.sums[:, used][:, :, used]
            rest = sums.sum(axis=0) - sums + self.ridge * np.eye(len(used))
            theta = np.linalg.solve(rest[:, :-1, :-1], rest[:, :-1, -1:])[..., 0]
            theta = np.column_stack([theta, -np.ones(len(theta))])
            errors.append(np.einsum("bi,bij,bj->b", theta, sums, theta))
        return np.maximum(errors, self.ridge)
