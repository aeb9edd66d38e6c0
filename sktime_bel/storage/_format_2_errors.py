"""Converting the calibrator of format 2 into an error model that has one rule and no correction."""

from typing import Any

import numpy as np
from scipy.special import expit

from sktime_bel.context import OF_INPUTS, Layout
from sktime_bel.distributions import LOG_ODDS, Ranks
from sktime_bel.engine import ErrorModel, Features, Gaussian, Standardiser
from sktime_bel.regressors import MixtureModel, Rules

# It ended each lead's features with so many of the forecast.
_N_OWN = 5
# A component stands for the quantiles between two of these places in the table, which are closest
# together in its middle, and is this share as wide.
_EDGES, _WIDTH = np.r_[0:80:4, 80:140, 140:221:4], 0.25


def error_model_from(old: Any, layout: Layout) -> ErrorModel | None:
    """Its spread was log-linear in features that we still have, and its shape a table."""
    if not old.leads:
        return None
    fitted = np.array(list(old.leads))
    knots = np.union1d(fitted, np.geomspace(fitted[-1], old.reach, 8).round().astype(np.int64))
    sources = fitted[np.searchsorted(fitted, knots, "right") - 1]
    leads, growth = (
        [old.leads[lead] for lead in sources],
        old.growth[knots - 1] / old.growth[sources - 1],
    )
    mean, deviation, low, high = np.array([e.summary for e in leads]).swapaxes(0, 1)
    slopes = np.array([e.slopes[1:] for e in leads]) / deviation
    tracked = np.array(sorted(old.factors) or [1])
    nearest = tracked[np.maximum(np.searchsorted(tracked, knots, "right") - 1, 0)]
    factors = [old.factors.get(lead, 1.0) for lead in nearest]
    units = np.array([np.ptp(e.shape[[100, 120]]) or np.ptp(e.shape) for e in leads])
    sizes = np.exp([e.slopes[0] for e in leads]) * growth * factors * units

    n_state, n_columns = slopes.shape[1] - _N_OWN, len(layout.shared)
    n_shared = n_columns + (len(OF_INPUTS) + 1) * (len(layout.windowed) - 1)  # These were not used.
    body = Rules(np.zeros((0, n_state + n_shared)), np.zeros((1, 0)), np.zeros((1, 0)))
    constants = np.stack([np.zeros(len(knots)), -(slopes * mean).sum(axis=1)])
    shapes = [_components(e.shape / (unit or 1.0)) for e, unit in zip(leads, units, strict=True)]
    member = MixtureModel.constant(body, _N_OWN, constants, np.array(shapes).T)
    member.linear[1, :, :n_state], member.own[1] = slopes[:, :n_state], slopes[:, n_state:]
    low, high = (low - (high - low) / 4).min(axis=0), (high + (high - low) / 4).max(axis=0)
    columns = np.stack([np.zeros(n_columns), np.full(n_columns, np.inf)])
    return ErrorModel(
        Features(old.scales, old.activity, columns, Gaussian(**vars(old.filler))),
        _holding(np.pad(low[:n_state], (0, n_shared)), np.pad(high[:n_state], (0, n_shared))),
        _holding(low[n_state:], high[n_state:]),
        [member],
        knots,
        sizes,
        np.array([e.mean_square for e in leads]),
        np.array([e.sensitivity for e in leads]),
        sides=[],
        ranks=Ranks(fitted, old.ranks),
        centred=False,
    )


def _holding(low: np.ndarray, high: np.ndarray) -> Standardiser:
    return Standardiser(np.zeros(len(low)), np.ones(len(low)), low, high)


def _components(quantiles: np.ndarray) -> np.ndarray:
    """Return the shape outputs of narrow components that together have these quantiles."""
    edges, chances = quantiles[_EDGES], expit(LOG_ODDS[_EDGES])
    widths = np.maximum(_WIDTH * np.diff(edges), 1e-6)
    offsets = np.interp((_EDGES[1:] + _EDGES[:-1]) / 2, range(len(quantiles)), quantiles)
    return np.concatenate([np.log(np.diff(chances)) + 5, offsets, np.log(widths)])
