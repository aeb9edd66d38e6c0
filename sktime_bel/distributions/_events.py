"""Widening a distribution for what the fitting rows never showed: an event, or a value in doubt."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from sktime_bel.distributions._distribution import Distribution
from sktime_bel.distributions._shapes import Mixture

#: So many equally likely cases stand for a value in doubt.
N_CASES = 40
# They fall into so many groups, each of which becomes a component.
_N_GROUPS = 10
# An event's next move, in its recent moves: mostly a pause, and else it goes on. Its mean is 0.
# Four steps into invented surges, it takes a fifth off the pinball loss.
_EVENT = Mixture(
    weights=np.array([[[0.7, 0.3]]]),
    means=np.array([[[-0.21, 0.49]]]),
    deviations=np.array([[[0.42, 1.2]]]),
)
_EVENT_DEVIATION = 0.8
# The chance that an undecided jump is real. Below a half, so that the median stays by the
# forecast, and high enough that an interval of 80% reaches well past the jump.
_REAL = 0.4
# In deviations: a distribution has outcomes of the first size already, and a tail lies no further
# out than the second. The tail's own deviation is a share of that distance.
_COVERED = 1.6
_FARTHEST = 7.0
_TAIL_WIDTH = 0.35


def with_events(usual: Distribution, sizes: np.ndarray, steps: np.ndarray) -> Distribution:
    """Return the distribution that allows for events to go on.

    ``sizes`` has the signed size of an event's recent moves at each origin, or 0. Such moves add up
    over so many ``steps`` by each lead, given as (origin, lead) or for all origins alike.
    """
    origins = np.flatnonzero(sizes)
    if len(origins) == 0:
        return usual
    spread = usual.spread.copy()
    steps = np.broadcast_to(np.maximum(steps, 1), spread.shape)
    moves = sizes[origins, None]
    if usual.warp:  # The moves that have been are shares of where the series was, if that is more.
        warp = usual.warp.changed(lambda array: array[origins])
        moves = np.sign(moves) * warp.on_scale(np.abs(moves)[..., None])[..., 0]
    moves = moves * np.sqrt(steps[origins])
    spread[origins] = np.hypot(spread[origins], _EVENT_DEVIATION * moves)
    shape = _EVENT.changed(lambda array: np.tile(array, (*moves.shape, 1)))
    errors = usual.mixture.with_origins(origins, shape.scaled(np.sign(moves) / _EVENT_DEVIATION))
    return replace(usual, spread=spread, errors=errors)


def with_tail(usual: Distribution, chance: np.ndarray, moves: np.ndarray) -> Distribution:
    """Return the distribution with the same mean, and with a chance of a far move to one side.

    Both broadcast to (origin, lead). The moves are in the series' unit, and there is no warp.
    """
    moves = usual.support.clip(usual.forecast + moves) - usual.forecast
    size = np.clip(np.abs(moves) / np.maximum(usual.spread, 1e-150), _COVERED, _FARTHEST)
    chance = chance * (1 - (_COVERED / size) ** 2)
    moves = np.sign(moves) * size
    mixture = usual.mixture
    errors = Mixture(
        weights=np.dstack([mixture.weights * (1 - chance[..., None]), chance]),
        means=np.dstack([mixture.means, mixture.moments()[0] + moves]),
        deviations=np.dstack([mixture.deviations, _TAIL_WIDTH * size]),
    )
    return replace(usual, errors=errors.scaled(1.0, -chance * moves))


def jump_cases(jumps: np.ndarray) -> np.ndarray:
    """Return what may come of undecided jumps, along a new last axis.

    Either nothing, or a multiple of the jump that is 1 in the median and never turns back past 0.
    """
    n_real = round(_REAL * N_CASES)
    odds = logit((np.arange(n_real) + 0.5) / n_real)
    return jumps[..., None] * np.pad(np.log2(1 + np.exp(odds / 2)), (N_CASES - n_real, 0))


def with_cases(usual: Distribution, origins: np.ndarray, cases: np.ndarray) -> Distribution:
    """Return the distribution in which some origins' forecasts may be moved by a value in doubt.

    ``cases`` holds how far each case moves them, as (origin, lead, case).
    """
    if usual.warp:
        cases = usual.warp.changed(lambda array: array[origins]).on_scale(cases)
    is_moved = (np.abs(cases) > 1e-9 * usual.spread[origins, :, None]).any(axis=(1, 2))
    if not is_moved.any():
        return usual
    origins = origins[is_moved]
    cases = cases[is_moved]
    mean, variance = usual.mixture.changed(lambda array: array[origins]).moments()
    # One unit for the error and the moves, of which either may be 0.
    unit = np.maximum(usual.spread[origins] + np.abs(cases).max(axis=2), 1e-300)
    groups = np.sort(cases / unit[..., None]).reshape(*unit.shape, _N_GROUPS, -1)
    share = (usual.spread[origins] / unit)[..., None]
    mixed = Mixture(
        weights=np.full(groups.shape[:3], 1 / _N_GROUPS),
        means=share * mean[..., None] + groups.mean(axis=3),
        deviations=np.sqrt(share**2 * variance[..., None] + groups.var(axis=3) + 1e-24),
    )
    spread = usual.spread.copy()
    spread[origins] = unit
    return replace(usual, spread=spread, errors=usual.mixture.with_origins(origins, mixed))
