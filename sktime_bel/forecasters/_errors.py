"""One lead's held-out errors: a spread that follows the state, and the shape of what is left."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from sktime_bel.forecasters._distribution import LOG_ODDS
from sktime_bel.state import Part

# Ridge on the spread's slopes, in rows: with few errors the spread stays nearly constant.
_RIDGE = 40.0
_PASSES = 10
# Features are of order 1. One that hardly varies must not be magnified until it matters.
_LEAST_DEVIATION = 0.3
# The probability that each of `LOG_ODDS` stands for.
_MASSES = np.gradient(expit(LOG_ODDS))
# The forecast always lies within its interval of 80%.
_OUTER_ODDS = logit(0.9)


@dataclass
class LeadErrors(Part):
    """The held-out errors of one lead."""

    #: Mean, deviation, least and largest value of each feature of the state.
    summary: np.ndarray
    #: Slopes of the log spread on the standardised features, after a constant.
    slopes: np.ndarray
    #: Quantiles of error over spread, at `LOG_ODDS`.
    shape: np.ndarray
    mean_square: float
    #: Slopes of the forecast on the row's standardised shared columns.
    sensitivity: np.ndarray
    #: What rehearsed gaps, in the target and in the inputs, showed: see `_rehearsal`.
    gap_powers: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def fit(cls, state: np.ndarray, errors: np.ndarray, lead: int, sensitivity: np.ndarray) -> Self:
        """Model the absolute error by a gamma regression with a log link.

        Errors ``lead`` steps ahead overlap, so only every ``lead``-th counts as evidence.
        """
        ridge, evidence = _RIDGE * lead, len(errors) / lead
        mean, deviation = state.mean(axis=0), np.maximum(state.std(axis=0), _LEAST_DEVIATION)
        summary = np.stack([mean, deviation, state.min(axis=0), state.max(axis=0)])
        z, size = (state - mean) / deviation, np.abs(errors)
        slopes = np.zeros(1 + z.shape[1])
        slopes[0] = np.log(size.mean() or 1.0)
        inverse = np.linalg.inv(z.T @ z + ridge * np.eye(z.shape[1]))
        for _ in range(_PASSES if size.any() else 0):
            # Fisher scoring. The cap keeps one spike from throwing a step.
            excess = np.minimum(size * np.exp(-slopes[0] - z @ slopes[1:]), 8.0) - 1
            slopes[0] += excess.sum() / len(excess)
            slopes[1:] += inverse @ (excess @ z - ridge * slopes[1:])
        scaled = errors * np.exp(-slopes[0] - z @ slopes[1:])
        # Keep as much of the errors' bias as stands out from chance, and widen for what is unsure.
        bias, chance = scaled.mean(), 4 * scaled.var() / evidence
        shift = bias * chance / (bias**2 + chance) if chance else 0.0
        shape = bias - shift + (_quantiles(scaled) - bias) * np.sqrt(1 + 3 / evidence)
        return cls(summary, slopes, _around_zero(shape), float(np.mean(errors**2)), sensitivity)

    def spread(self, state: np.ndarray) -> np.ndarray:
        """Return the expected size of the error."""
        mean, deviation, low, high = self.summary
        margin = (high - low) / 4
        z = (np.clip(state, low - margin, high + margin) - mean) / deviation
        return np.exp(self.slopes[0] + z @ self.slopes[1:])

    def usual_size(self, cap: float) -> float:
        """Return the mean size of an error over its spread, if none counts as more than ``cap``."""
        sizes = np.abs(self.shape)
        return float(np.minimum(sizes, cap * sizes @ _MASSES) @ _MASSES)


def _around_zero(shape: np.ndarray) -> np.ndarray:
    """Stretch one side of the quantiles, if the errors were nearly all on the other."""
    low, high = np.interp([-_OUTER_ODDS, _OUTER_ODDS], LOG_ODDS, shape)
    ramp = np.clip(LOG_ODDS / _OUTER_ODDS, -1, 1)
    return shape + np.where(ramp < 0, max(low, 0.0), max(-high, 0.0)) * ramp


def _quantiles(errors: np.ndarray) -> np.ndarray:
    """Put the k-th of n errors at k / (n + 1), and go on past the ends with Laplace tails."""
    ordered = np.sort(errors)
    odds = logit(np.arange(1, len(errors) + 1) / (len(errors) + 1))
    beyond = LOG_ODDS - np.clip(LOG_ODDS, odds[0], odds[-1])
    return np.interp(LOG_ODDS, odds, ordered) + beyond * np.abs(errors - np.median(errors)).mean()
