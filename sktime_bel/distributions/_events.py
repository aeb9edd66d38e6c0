"""Widening a distribution for what the fitting rows never showed: an event, or a value in doubt."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from sktime_bel.distributions._distribution import Distribution
from sktime_bel.distributions._shapes import Mixture

#: So many equally likely cases stand for a value in doubt, in groups that share a component.
N_CASES, _N_GROUPS = 40, 10
# An event's next move, in its recent moves: mostly a pause, and else it goes on. Its mean is 0.
_EVENT = Mixture(*np.array([[0.7, 0.3], [-0.21, 0.49], [0.42, 1.2]])[:, None, None])
_EVENT_DEVIATION = 0.8
# The chance that an undecided jump is real. Below a half, so that the median stays by the
# forecast, and high enough that an interval of 80% reaches well past the jump.
_REAL = 0.4


def jump_cases(jumps: np.ndarray) -> np.ndarray:
    """Return what may come of undecided jumps, along a new last axis.

    Either nothing, or a multiple of the jump that is 1 in the median and never turns back past 0.
    """
    n_real = round(_REAL * N_CASES)
    odds = logit((np.arange(n_real) + 0.5) / n_real)
    return jumps[..., None] * np.pad(np.log2(1 + np.exp(odds / 2)), (N_CASES - n_real, 0))


def with_events(
    usual: Distribution,
    steps: np.ndarray,
    surprise: np.ndarray,
    in_doubt: np.ndarray,
    cases: np.ndarray,
) -> Distribution:
    """Return the distribution that also allows for events, and for values in doubt.

    ``surprise`` is the signed size of an event's recent moves at each origin, which go on for so
    many ``steps`` by each lead. For the origins ``in_doubt``, ``cases`` holds how far each case
    moves the forecast, as (origin, lead, case).
    """
    if not surprise.any() and len(in_doubt) == 0:
        return usual
    errors, spread = usual.mixture, usual.spread.copy()
    if len(rows := np.flatnonzero(surprise)):
        moves = surprise[rows, None] * np.sqrt(
            np.broadcast_to(np.maximum(steps, 1), spread.shape)[rows]
        )
        spread[rows] = np.hypot(spread[rows], _EVENT_DEVIATION * moves)
        event = _EVENT.changed(lambda array: np.tile(array, (*moves.shape, 1)))
        errors = errors.with_origins(rows, event.scaled(np.sign(moves) / _EVENT_DEVIATION))
    moved = (np.abs(cases) > 1e-9 * spread[in_doubt, :, None]).any(axis=(1, 2))
    if len(rows := in_doubt[moved]):
        mean, variance = errors.changed(lambda array: array[rows]).moments()
        # One unit for the error and the moves, of which either may be 0.
        unit = np.maximum(spread[rows] + np.abs(cases[moved]).max(axis=2), 1e-300)
        groups = np.sort(cases[moved] / unit[..., None]).reshape(*unit.shape, _N_GROUPS, -1)
        share = (spread[rows] / unit)[..., None]
        means = share * mean[..., None] + groups.mean(axis=3)
        deviations = np.sqrt(share**2 * variance[..., None] + groups.var(axis=3) + 1e-24)
        mixed = Mixture(np.full(means.shape, 1 / _N_GROUPS), means, deviations)
        errors, spread[rows] = errors.with_origins(rows, mixed), unit
    return replace(usual, spread=spread, errors=errors)
