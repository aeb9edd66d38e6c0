"""Whether further columns help: cross-validated least squares on the fitting rows."""

from itertools import combinations_with_replacement

import numpy as np

from sktime_bel.regressors import Affine, Folds

# Enough folds for their gains to have a standard error.
_N_FOLDS = 12
# A gain counts as shown when it is so many standard errors, and this share of the squared error.
_SIGNIFICANT = 2.0
_WORTHWHILE = 0.001
# Rounding, as a share of the target's variance: no column can improve on this.
_EXACT = 1e-22
# The curved stand-in for a nonlinear model is a polynomial in so many of the latest lags.
_CURVED_LAGS = 4


def evidence_folds(n_rows: int) -> Folds:
    # Neither rounding is better, but a row can tip a close choice, and the docs' scores use this.
    return Folds(n_rows, _N_FOLDS, rounds_up=False)


def gain(before: np.ndarray, after: np.ndarray, expected: bool = False) -> float:
    """Return the share of squared errors, given as (lead, fold), that is saved; 0 if in doubt.

    A gain that physics makes ``expected`` need not be significant.
    """
    saved = ((before - after) / before.sum(axis=1, keepdims=True)).mean(axis=0)
    standard_error = saved.std(ddof=1) * np.sqrt(len(saved))
    needed = _WORTHWHILE / 5 if expected else max(_SIGNIFICANT * standard_error, _WORTHWHILE)
    return float(saved.sum()) if saved.sum() > needed else 0.0


def curved(lags: np.ndarray, degree: int) -> np.ndarray:
    """Return the products of ``degree`` of the latest lags."""
    latest = lags[:, -_CURVED_LAGS:]
    z = Affine.whitening(latest, latest.shape[1])(latest)
    z = np.clip(z, -4, 4).T.copy()  # Powers of a storm would outweigh all other rows.
    products = [np.prod(factors, axis=0) for factors in combinations_with_replacement(z, degree)]
    return np.array(products).reshape(-1, len(lags)).T


def gain_of_curves(lags: np.ndarray, y: np.ndarray) -> float:
    """Return the share of a linear model's squared error that products of the lags save."""
    products = np.hstack([curved(lags, 2), curved(lags, 3)])
    evidence = Evidence(lags, lags.shape[1], [products], y[:, None])
    return gain(evidence.errors([[]]), evidence.errors([list(range(products.shape[1]))]))


class Evidence:
    """Held-out errors of least squares on the base columns and any choice of the others."""

    def __init__(self, base: np.ndarray, n_lags: int, others: list[np.ndarray], Y: np.ndarray):
        z = np.column_stack([np.ones(len(base)), Affine.whitening(base, n_lags)(base)])
        n_base = z.shape[1]
        self.n_base = n_base
        self.n_leads = Y.shape[1]
        self.ridge = 1e-10 * len(z)
        # Fold by fold, the rows stay in the processor's cache.
        runs = evidence_folds(len(z)).runs
        blocks = [np.hstack([part[rows] for part in (z, *others, Y)]) for rows, _ in runs]
        first = np.append(np.zeros(n_base), blocks[0][0, n_base:])
        for block in blocks:  # A level far from 0 must not count as a column's size.
            block -= first

        # What the base explains is taken out first, or a smooth series would be lost to rounding.
        with_base = sum(block[:, :n_base].T @ block for block in blocks)
        gram, moments = np.split(with_base, [n_base], axis=1)
        slopes = np.linalg.solve(gram, moments)
        for block in blocks:
            block[:, n_base:] -= block[:, :n_base] @ slopes
        products = np.array([block.T @ block for block in blocks])

        left = products.sum(axis=0).diagonal()[n_base:]
        is_informative = left > _EXACT * (left + (slopes * moments).sum(axis=0))
        #: Whether the base columns already explain some lead's target to the last digit.
        self.is_exact = not is_informative[-self.n_leads :].all()
        precisions = len(z) / np.where(is_informative, left, np.inf)
        scales = np.sqrt(np.append(np.ones(n_base), precisions))
        self.products = products * np.outer(scales, scales)

    def errors(self, chosen: list[list[int]]) -> np.ndarray:
        """Return the squared errors as (lead, fold), given each lead's choice among the others."""
        errors = []
        for lead, others in enumerate(chosen):
            used = [*range(self.n_base), *(self.n_base + k for k in others), lead - self.n_leads]
            errors.append(Folds.ridge_errors(self.products[:, used][:, :, used], self.ridge))
        return np.maximum(errors, self.ridge)
