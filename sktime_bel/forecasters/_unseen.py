"""Forecasting a pool's series that have no value yet, from those that are like them.

Such a series is only in ``X``. For one forecast it borrows the past of a typical one of its like,
at their mean level, and its interval allows for how much their levels differ.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.distributions import N_CASES, Distribution, with_cases
from sktime_bel.engine import Settings, screen_new
from sktime_bel.forecasters._categories import encoded
from sktime_bel.forecasters._fitted import Fitted
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._labels import Labels
from sktime_bel.panels import Panel, offsets_of

# A series' level is the mean of so many of its latest rows.
_LEVEL_ROWS = 52
# Unless two series have the very same attributes, at least so many of the nearest count as alike.
_FEWEST_ALIKE = 5


def attributes_of(rows: Panel) -> list[int]:
    """Return the inputs that are constant in each series."""
    columns = (rows.column(at).observed() for at in rows.schema.inputs)
    is_constant = [not (column.max() > column.min()).any() for column in columns]
    return [at for at, holds in zip(rows.schema.inputs, is_constant, strict=True) if holds]


@dataclass
class Unseen:
    #: The pool, with those series after its own.
    fitted: Fitted
    #: As (series, case): equally likely factors on each one's forecast, and terms to add to it.
    factors: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, fitted: Fitted, X: pd.DataFrame | None, settings: Settings) -> Self | None:
        """Return None if X has a future for no series but the pool's own."""
        if X is None or X.index.nlevels == 1 or not fitted.reduction.is_pool:
            return None
        labels = Labels.of(X.index)
        timegrid.check_kind(labels.times, fitted.index.cutoff, "X")
        ends = labels.times[labels.time_codes[labels.offsets[1:] - 1]]
        is_new = fitted.index.ids_of(labels.keys) < 0
        labels = labels.of_keys(is_new & (ends > fitted.index.cutoff[0]))
        if len(labels.keys) == 0:
            return None

        # Only a series that has reached the cutoff can lend its past.
        rows = fitted.reduction.state.rows
        levels = rows.tail(_LEVEL_ROWS).column(0).observed().mean()
        can_lend = (fitted.index.steps_behind(rows.last_steps) == 0) & ~np.isnan(levels)
        if not can_lend.any():
            return None
        candidates = np.flatnonzero(can_lend)
        attributes = attributes_of(rows)
        theirs = np.array([rows.column(at).observed().mean() for at in attributes]).T
        theirs = theirs.reshape(rows.n_series, -1)[candidates]
        names = [rows.schema.names[at] for at in attributes]
        given = encoded(X, fitted.categories).reindex(columns=names).iloc[labels.table_rows]
        own = given.astype(np.float64).groupby(labels.series).first().to_numpy()

        pasts = []
        first_rows = []
        factors = np.ones((len(own), N_CASES))
        terms = np.zeros((len(own), N_CASES))
        for k, values in enumerate(own):
            alike = candidates[_nearest(theirs, values)]
            mean = levels[alike].mean()
            lender = alike[np.abs(levels[alike] - mean).argmin()]
            past = rows.stretch(lender).values.copy()
            past[:, attributes] = np.where(np.isnan(values), past[:, attributes], values)
            if levels[alike].min() > 0:
                past[:, 0] = _scaled(past[:, 0], mean / levels[lender])
                factors[k] = np.exp(_cases(np.log(levels[alike])))
                factors[k] /= factors[k].mean()
            else:
                terms[k] = _cases(levels[alike])
            pasts.append(past)
            first_rows.append(rows.firsts[lender])
        first_times = fitted.remembered(rows.ids).labels(np.array(first_rows)).get_level_values(-1)
        return cls(_including(fitted, labels.keys, first_times, pasts, settings), factors, terms)

    def widened(self, usual: Distribution) -> Distribution:
        """Return the pool's distribution, in which these series may have any of their cases."""
        origins = len(usual.forecast) - len(self.factors) + np.arange(len(self.factors))
        moves = usual.forecast[origins, :, None] * (self.factors[:, None] - 1) + self.terms[:, None]
        return with_cases(usual, origins, moves)


def _nearest(theirs: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Mark the series whose attributes are nearest to these, by their ranks."""
    ranks = pd.DataFrame(np.vstack([theirs, own])).rank().to_numpy()
    distances = np.nansum(np.abs(ranks[:-1] - ranks[-1]), axis=1)
    if np.count_nonzero(distances == 0) > 1:
        return distances == 0
    n_alike = min(max(round(np.sqrt(len(theirs)) / 2), _FEWEST_ALIKE), len(theirs))
    return distances <= np.sort(distances)[n_alike - 1]


def _scaled(y: np.ndarray, factor: float) -> np.ndarray:
    is_count = not np.nan_to_num(y % 1).any()
    return np.round(factor * y) if is_count else factor * y


def _cases(values: np.ndarray) -> np.ndarray:
    """Return how far one more value may lie from their mean. Few values show too little of that."""
    cases = np.quantile(values, (np.arange(N_CASES) + 0.5) / N_CASES)
    return (cases - cases.mean()) * (len(values) + 1) / max(len(values) - 1, 1)


def _including(
    fitted: Fitted,
    keys: pd.Index,
    first_times: pd.Index,
    pasts: list[np.ndarray],
    settings: Settings,
) -> Fitted:
    """Return the pool with new series that have these rows."""
    outer = [keys.get_level_values(level) for level in range(keys.nlevels)]
    labels = Labels.of(pd.MultiIndex.from_arrays([*outer, first_times]))
    index = fitted.index.including(labels, timegrid.step_of(fitted.index.cutoff))
    ids = np.arange(len(fitted.index.keys), len(index.keys))
    sizes = np.array([len(past) for past in pasts])
    schema = fitted.reduction.state.rows.schema
    rows = Panel(np.concatenate(pasts), schema, offsets_of(sizes), ids, 0 * ids)
    history = History(index, fitted.categories, rows).dated()
    reduction = fitted.reduction.including(screen_new(history.rows, settings), sizes)
    return replace(fitted, reduction=reduction, index=history.index)
