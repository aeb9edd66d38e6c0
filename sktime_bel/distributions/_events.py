"""Widening a distribution for what the fitting rows never showed: an event, or a value in doubt."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from sktime_bel.distributions._distribution import LOG_ODDS, Distribution

#: So many equally likely cases stand for a value that is in doubt.
N_CASES = 40
# An event's next move is logistic, on these scales in its recent moves: onward, and back.
_ONWARD, _BACK = 0.6, 0.25
_EVENT_SIZE = (_ONWARD + _BACK) * np.log(2)  # The mean size of such a move.
_EVENT_SHAPE = np.where(LOG_ODDS > 0, _ONWARD, _BACK) * LOG_ODDS / _EVENT_SIZE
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
    leads: np.ndarray,
    surprise: np.ndarray,
    in_doubt: np.ndarray,
    cases: np.ndarray,
) -> Distribution:
    """Return the distribution that also allows for events, and for values in doubt.

    ``surprise`` is the signed size of an event's recent moves at each origin. For the origins
    ``in_doubt``, ``cases`` holds how far each case moves the forecast, as (origin, lead, case).
    """
    if not surprise.any() and len(in_doubt) == 0:
        return usual
    tables, table = list(usual.shapes), usual.table.copy()
    ranks = None if usual.ranks is None else list(usual.ranks)

    def add(shape: np.ndarray, rows: np.ndarray) -> None:
        if ranks is not None:
            ranks.append(ranks[table[rows[0]]])
        table[rows] = len(tables)
        tables.append(np.broadcast_to(shape, usual.shapes.shape[1:]))

    spread = np.hypot(usual.spread, _EVENT_SIZE * surprise[:, None] * np.sqrt(np.maximum(leads, 1)))
    for sign in (1, -1):
        if len(rows := np.flatnonzero(sign * surprise > 0)):
            add(sign * _EVENT_SHAPE[::sign], rows)
    for row, moves in zip(in_doubt, cases, strict=True):
        errors = spread[row, :, None] * tables[table[row]]
        add(np.array(list(map(_mixture, errors, moves))), np.array([row]))
        spread[row] = 1.0
    return replace(usual, spread=spread, shapes=np.array(tables), table=table, ranks=ranks)


def _mixture(errors: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Return the quantiles of an error with these quantiles, plus one of equally likely moves."""
    moves, counts = np.unique(moves, return_counts=True)
    if not moves.any():
        return errors
    chances = expit(LOG_ODDS)
    values = np.unique(errors + moves[:, None])
    below = counts @ np.interp(values - moves[:, None], errors, chances, 0, 1) / counts.sum()
    return np.interp(chances, below, values)
