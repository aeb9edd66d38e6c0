"""Choosing each series' scale, from the errors that the anchor makes on a few."""

import numpy as np
from numpy.polynomial import polynomial
from scipy.special import softmax

from sktime_bel.anchor._scales import Scales
from sktime_bel.panels import Ragged

#: A likelihood counts to this power, since no model is quite true.
TEMPERING = 0.25
# Errors are judged with tails of so many degrees of freedom, so that no one collapse decides. Their
# size is found in so many steps.
_STUDENT = 5.0
_STUDENT_STEPS = 6
# The log prior odds of the logarithm against the root. Without terms the milder scales are safer,
# by 0.4% on M3. But effects mostly scale with an amount: after a steady weekly series had fallen to
# a seventh, the second number took the error from 37% to 7%.
_WITHOUT_TERMS = -1.5
_FOR_TERMS = 8.0


def log_likelihoods(y: Ragged, scales: Scales, errors: np.ndarray) -> np.ndarray:
    """Return each series' in its own unit, given its errors on the scale, NaN where it has none."""
    has_error = ~np.isnan(errors)
    squares = y.like(errors**2).where(has_error)
    variances = squares.mean() + 1e-20
    for _ in range(_STUDENT_STEPS):
        weights = (_STUDENT + 1) / (_STUDENT + squares.values / squares.each(variances))
        variances = squares.like(weights * squares.values).mean() + 1e-20
    misfits = (_STUDENT + 1) * np.log1p(squares.values / squares.each(variances) / _STUDENT)
    slopes = scales.link(y.each(np.arange(len(y.sizes)))).slope(y.values)
    total = squares.like(misfits / 2 + np.log(slopes[has_error])).sum()
    return -np.nan_to_num(total + squares.sizes * np.log(variances) / 2)


def mean_power(powers: tuple[float, ...], evidence: np.ndarray, of_terms: np.ndarray) -> np.ndarray:
    """Return each series' mean power by the evidence, which is a parabola between those tried.

    ``of_terms`` is the share of its steps that the terms explain.
    """
    between = np.linspace(powers[0], powers[-1], 11)
    likelihoods = polynomial.polyval(
        between, polynomial.polyfit(powers, evidence.T, len(powers) - 1)
    )
    leaning = _WITHOUT_TERMS + _FOR_TERMS * np.maximum(of_terms, 0.0)
    log_priors = leaning[:, None] * np.maximum(1 - 2 * between, 0.0)
    return np.round(softmax(log_priors + TEMPERING * likelihoods, axis=1) @ between, 1)
