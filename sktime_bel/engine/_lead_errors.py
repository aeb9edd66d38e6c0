"""One lead's held-out errors: a spread that follows the state, and the shape of what is left."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtrit

from sktime_bel.distributions import LOG_ODDS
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
# In independent errors. With the first number, a lead's own errors count as much as the model's
# theory. From the second on they can stand for longer leads, and from the third they stand alone.
_EVEN, _SOUND, _PLENTY = 10.0, 20.0, 100.0
# The theory takes the model to be true, which few errors cannot show.
_MISFIT = 1.15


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

    @classmethod
    def fit(cls, state: np.ndarray, errors: np.ndarray, lead: int, sensitivity: np.ndarray) -> Self:
        """Model the absolute error by a gamma regression with a log link.

        Errors ``lead`` steps ahead overlap, so only every ``lead``-th counts as evidence.
        scikit-learn's regression takes no error of 0, and four times as long on a short series.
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


def shrunk_to_theory(
    by_lead: dict[int, LeadErrors], counts: np.ndarray, growth: np.ndarray
) -> dict[int, LeadErrors]:
    """Blend each lead's quantiles with Student's, as wide as the errors' growth makes them.

    ``counts`` are the leads' numbers of errors, and ``growth[h - 1]`` the size expected at lead h.
    """
    result, sound = {}, None
    for (lead, errors), count in zip(by_lead.items(), counts, strict=True):
        evidence, result[lead] = count / lead, errors
        if sound is None or evidence >= _SOUND:
            sound = np.sqrt(errors.mean_square) / growth[lead - 1], max(evidence - 1, 3.0)
        if evidence < _PLENTY:
            size, freedom = sound[0] * growth[lead - 1], sound[1]
            theory = stdtrit(freedom, expit(LOG_ODDS)) * _MISFIT * size / np.exp(errors.slopes[0])
            own = evidence / (evidence + _EVEN)
            result[lead] = replace(
                errors,
                shape=own * errors.shape + (1 - own) * theory,
                mean_square=own * errors.mean_square + (1 - own) * size**2,
            )
    return result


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
