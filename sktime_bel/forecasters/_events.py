"""Widening a distribution for what the fitting rows never showed: an event, or a jump in doubt."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from sktime_bel.forecasters._distribution import LOG_ODDS, Distribution

# An event's next move is logistic, on these scales in its recent moves: onward, and back.
_ONWARD, _BACK = 0.6, 0.25
_EVENT_SIZE = (_ONWARD + _BACK) * np.log(2)  # The mean size of such a move.
_EVENT_SHAPE = np.where(LOG_ODDS > 0, _ONWARD, _BACK) * LOG_ODDS / _EVENT_SIZE
# The chance that an undecided jump is real. Below a half, so that the median stays by the
# forecast, and high enough that an interval of 80% reaches well past the jump.
_REAL = 0.4
# If it is real, the series lies at these multiples of it, which never turn back past 0.
_MULTIPLES = np.log1p(np.exp(LOG_ODDS / 2)) / np.log(2)


def with_events(
    usual: Distribution, leads: np.ndarray, surprise: np.ndarray, jumps: np.ndarray
) -> Distribution:
    """Return the distribution that also allows for the screen's alarms.

    ``surprise`` is the signed size of an event's recent moves at each origin. ``jumps`` is how far
    each forecast would move, as (origin, lead), if an undecided jump were real.
    """
    made = ~np.isnan(usual.forecast[:, 0])
    in_event, in_doubt = made & (surprise != 0), np.flatnonzero(made & jumps.any(axis=1))
    if not in_event.any() and len(in_doubt) == 0:
        return usual
    tables, table = list(usual.shapes), usual.table.copy()
    ranks = None if usual.ranks is None else list(usual.ranks)

    def add(shape: np.ndarray, rows: np.ndarray) -> None:
        if ranks is not None:
            ranks.append(ranks[table[rows[0]]])
        table[rows] = len(tables)
        tables.append(np.broadcast_to(shape, usual.shapes.shape[1:]))

    spread = np.hypot(usual.spread, _EVENT_SIZE * surprise[:, None] * np.sqrt(leads))
    for sign in (1, -1):
        if len(rows := np.flatnonzero(in_event & (sign * surprise > 0))):
            add(sign * _EVENT_SHAPE[::sign], rows)
    for row in in_doubt:
        errors = spread[row, :, None] * tables[table[row]]
        add(np.array(list(map(_either, errors, jumps[row]))), np.array([row]))
        spread[row] = 1.0
    return replace(usual, spread=spread, shapes=np.array(tables), table=table, ranks=ranks)


def _either(errors: np.ndarray, jump: float) -> np.ndarray:
    """Return the quantiles of an error that has these quantiles, unless a jump is real."""
    moved = errors + np.sort(jump * _MULTIPLES)
    values, chances = np.union1d(errors, moved), expit(LOG_ODDS)
    below = (1 - _REAL) * np.interp(values, errors, chances, 0, 1)
    below += _REAL * np.interp(values, moved, chances, 0, 1)
    return np.interp(chances, below, values)
