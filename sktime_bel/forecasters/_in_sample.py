"""Forecasts of rows that have already been observed, each from the rows before it."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.engine import REMEMBERED
from sktime_bel.forecasters._categories import encoded
from sktime_bel.forecasters._fitted import Fitted
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._horizon import Horizon
from sktime_bel.forecasters._panels import split, stacked_index


def past_rows(fitted: Fitted, horizon: Horizon) -> np.ndarray:
    """Return the forecasts of the rows up to the cutoff, and NaN for the others."""
    stretches = [history.rows for history in fitted.remembered().values()]
    steps = horizon.steps.reshape(len(stretches), -1)
    values, forgotten = np.full(steps.shape, np.nan), False
    for at, found in enumerate(fitted.reduction.in_sample(dict(enumerate(stretches)))):
        at_hand = (steps[at] <= 0) & (-steps[at] < len(found))
        values[at, at_hand] = found[steps[at, at_hand] - 1]
        forgotten |= stretches[at].start > 0 and -steps[at].min() >= len(found)
    if forgotten:
        warnings.warn(
            f"The forecaster keeps the last {REMEMBERED:,} rows, so earlier in-sample forecasts "
            "are NaN. For all of them, pass the series to predict_residuals.",
            stacklevel=4,
        )
    return values.ravel()


def residuals(fitted: Fitted, y: Any, X: pd.DataFrame | None) -> pd.Series:
    """Return the observations less their forecasts; without ``y``, for the rows at hand."""
    known, inputs = fitted.remembered(), split(X)
    given = split(y) or {key: history.tables()[0] for key, history in known.items()}
    if unknown := given.keys() - known.keys():
        raise ValueError(f"y has the series {unknown.pop()!r}, which fit did not have.")
    places = {key: at for at, key in enumerate(known)}
    steps = {key: timegrid.steps_from(known[key].index, own.index) for key, own in given.items()}
    past = fitted.reduction.in_sample(
        {
            places[k]: _merged(known[k], own, inputs.get(k), steps[k]).rows
            for k, own in given.items()
        }
    )
    leads = np.unique(np.concatenate([own[own > 0] for own in steps.values()]))
    ahead = (
        fitted.from_cutoff(leads, X).parts["y_pred"] if len(leads) else np.empty((len(known), 0))
    )
    errors = []
    for (key, own), found in zip(steps.items(), past, strict=True):
        future = ahead[places[key], np.searchsorted(leads, own[own > 0])]
        errors.append(given[key].astype(np.float64) - np.append(found[own[own <= 0] - 1], future))
    index = stacked_index(list(given), [own.index for own in errors], fitted.levels)
    table = pd.Series(np.concatenate(errors), index, name=errors[0].name)
    return table if y is None else table.reindex(y.index)


def _merged(known: History, y: pd.Series, X: pd.DataFrame | None, steps: np.ndarray) -> History:
    """Return the rows at hand, with those of ``y`` up to the cutoff. Absent inputs are out."""
    n_before = max(1 - steps[0] - len(known.index), 0)
    known = known.reaching_back(np.full((n_before, len(known.rows.names)), np.nan))
    y = y[steps <= 0]
    X = (
        pd.DataFrame(np.nan, y.index, known.rows.names[1:])
        if X is None
        else encoded(X, known.categories).reindex(y.index)
    )
    return known.extended(y, X) if len(y) else known
