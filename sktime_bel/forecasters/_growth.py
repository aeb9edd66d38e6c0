"""Errors at the leads where a series shows too few of them: grown from those of shorter leads."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri, stdtrit

from sktime_bel.forecasters._distribution import LOG_ODDS, ranks_of
from sktime_bel.forecasters._errors import LeadErrors

# In independent errors. With the first number, a lead's own errors count as much as the model's
# theory. From the second on they can stand for longer leads, and from the third they stand alone.
_EVEN, _SOUND, _PLENTY = 10.0, 20.0, 100.0
# The theory takes the model to be true, which few errors cannot show.
_MISFIT = 1.15


def steadied(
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


def continued_ranks(last: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the paths' ranks at later leads, whose errors are ``sizes`` times the last known."""
    path, rng = ndtri((last + 0.5) / len(last)), np.random.default_rng(0)
    news = np.sqrt(np.maximum(np.diff(sizes**2, prepend=1.0), 0.0))
    return ranks_of(path[:, None] + np.cumsum(news * rng.normal(size=(len(last), len(sizes))), 1))
