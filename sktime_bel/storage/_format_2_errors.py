"""Converting the calibrator of format 2 into plain data for an error model of format 3.

That model has one rule and no correction.
"""

from types import SimpleNamespace as Old
from typing import Any

import numpy as np
from scipy.special import expit

from sktime_bel.distributions import Ranks
from sktime_bel.regressors import MixtureModel, Rules

# The log-odds of its table of quantiles.
_LOG_ODDS = np.linspace(-11, 11, 221)
# Format 3 has so many running means of each input among its features.
_N_OF_INPUT = 3
# It ended each lead's features with so many of the forecast.
_N_OWN = 5
# A component stands for the quantiles between two of these places in the table, which are closest
# together in its middle, and is this share as wide.
_EDGES = np.r_[0:80:4, 80:140, 140:221:4]
_WIDTH = 0.25


def error_model_from(old: Any, n_columns: int, n_inputs: int) -> Old | None:
    """Its spread was log-linear in features that we still have, and its shape a table."""
    if not old.leads:
        return None
    fitted = np.array(list(old.leads))
    knots = np.union1d(fitted, np.geomspace(fitted[-1], old.reach, 8).round().astype(np.int64))
    sources = fitted[np.searchsorted(fitted, knots, "right") - 1]
    leads = [old.leads[lead] for lead in sources]
    growth = old.growth[knots - 1] / old.growth[sources - 1]
    mean, deviation, low, high = np.array([e.summary for e in leads]).swapaxes(0, 1)
    slopes = np.array([e.slopes[1:] for e in leads]) / deviation
    tracked = np.array(sorted(old.factors) or [1])
    nearest = tracked[np.maximum(np.searchsorted(tracked, knots, "right") - 1, 0)]
    factors = [old.factors.get(lead, 1.0) for lead in nearest]
    units = np.array([np.ptp(e.shape[[100, 120]]) or np.ptp(e.shape) for e in leads])
    sizes = np.exp([e.slopes[0] for e in leads]) * growth * factors * units

    n_state = slopes.shape[1] - _N_OWN
    n_shared = n_columns + _N_OF_INPUT * n_inputs  # These were not used.
    body = Rules(np.zeros((0, n_state + n_shared)), np.zeros((1, 0)), np.zeros((1, 0)))
    constants = np.stack([np.zeros(len(knots)), -(slopes * mean).sum(axis=1)])
    shapes = [_components(e.shape / (unit or 1.0)) for e, unit in zip(leads, units, strict=True)]
    member = MixtureModel.constant(body, _N_OWN, constants, np.array(shapes).T)
    member.linear[1, :, :n_state] = slopes[:, :n_state]
    member.own[1] = slopes[:, n_state:]
    margin = (high - low) / 4
    low = (low - margin).min(axis=0)
    high = (high + margin).max(axis=0)
    features = Old(
        scales=old.scales,
        activity=old.activity,
        columns=np.stack([np.zeros(n_columns), np.full(n_columns, np.inf)]),
        filler=old.filler,
        leverage=None,
        blend=None,
    )
    return Old(
        features=features,
        standard_shared=_holding(low[:n_state], high[:n_state], n_unused=n_shared),
        standard_own=_holding(low[n_state:], high[n_state:]),
        members=[member],
        knots=knots,
        sizes=sizes,
        mean_squares=np.array([e.mean_square for e in leads]),
        sensitivity=np.array([e.sensitivity for e in leads]),
        sides=[],
        corrects=False,
        reward_unit=None,
        ranks=Ranks(fitted, old.ranks),
        centred=False,
        sample=None,
    )


def _holding(low: np.ndarray, high: np.ndarray, n_unused: int = 0) -> Old:
    """Return a standardiser that only holds each feature within its range."""
    low = np.pad(low, (0, n_unused))
    high = np.pad(high, (0, n_unused))
    return Old(mean=np.zeros(len(low)), deviation=np.ones(len(low)), low=low, high=high)


def _components(quantiles: np.ndarray) -> np.ndarray:
    """Return the shape outputs of narrow components that together have these quantiles."""
    edges = quantiles[_EDGES]
    chances = expit(_LOG_ODDS[_EDGES])
    widths = np.maximum(_WIDTH * np.diff(edges), 1e-6)
    offsets = np.interp((_EDGES[1:] + _EDGES[:-1]) / 2, range(len(quantiles)), quantiles)
    return np.concatenate([np.log(np.diff(chances)) + 5, offsets, np.log(widths)])
