"""Forecasts of rows that have already been observed, each from the rows before it."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._member import REMEMBERED
from sktime_bel.forecasters._pool import Pool, split
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._rows import Rows, stacked_index


def past_rows(reduction: Reduction | Pool, rows: Rows) -> np.ndarray:
    """Return the forecasts of the rows up to the cutoff, and NaN for the others."""
    histories = {key: member.remembered() for key, member in reduction.members.items()}
    values, forgotten = np.full(len(rows.steps), np.nan), False
    steps = rows.steps.reshape(len(histories), -1)
    fitted = reduction.in_sample(histories).values()
    for history, own, found, out in zip(
        histories.values(), steps, fitted, values.reshape(steps.shape), strict=True
    ):
        at_hand = (own <= 0) & (-own < len(found))
        out[at_hand] = found[own[at_hand] - 1]
        forgotten |= history.start > 0 and -own.min() >= len(found)
    if forgotten:
        warnings.warn(
            f"The forecaster keeps the last {REMEMBERED:,} rows, so earlier in-sample forecasts "
            "are NaN. For all of them, pass the series to predict_residuals.",
            stacklevel=4,
        )
    return values


def residuals(reduction: Reduction | Pool, y: Any, X: pd.DataFrame | None) -> Any:
    """Return the observations less their forecasts; without ``y``, for the rows at hand."""
    known = {key: member.remembered() for key, member in reduction.members.items()}
    name, pooled = reduction.history.name, isinstance(reduction, Pool)
    if y is None:
        given = {key: pd.Series(h.values[:, 0], h.index, name=name) for key, h in known.items()}
    else:
        given = {key: rows.iloc[:, 0] for key, rows in split(y).items()} if pooled else {None: y}
    if unknown := given.keys() - known.keys():
        raise ValueError(f"y has the series {unknown.pop()!r}, which fit did not have.")
    inputs: dict[Any, Any] = split(X) if pooled else {None: X}
    steps = {key: timegrid.steps_from(known[key].index, own.index) for key, own in given.items()}
    histories = {k: _merged(known[k], own, inputs.get(k), steps[k]) for k, own in given.items()}
    fitted = reduction.in_sample(histories)
    if len(leads := np.unique(np.concatenate([own[own > 0] for own in steps.values()]))):
        ahead = dict(zip(known, reduction.from_cutoff(leads, X).parts["y_pred"], strict=True))
    errors = []
    for key, own in steps.items():
        future = ahead[key][np.searchsorted(leads, own[own > 0])] if len(leads) else []
        forecasts = np.append(fitted[key][own[own <= 0] - 1], future)
        errors.append(given[key].astype(np.float64) - forecasts)
    if not isinstance(reduction, Pool):
        return errors[0]
    index = stacked_index(list(given), [own.index for own in errors], reduction.levels)
    table = pd.DataFrame({name: np.concatenate(errors)}, index)
    return table if y is None else table.reindex(y.index)


def _merged(known: History, y: pd.Series, X: pd.DataFrame | None, steps: np.ndarray) -> History:
    """Return the rows at hand, with those of ``y`` up to the cutoff. Absent inputs are out."""
    n_before = max(1 - steps[0] - len(known.index), 0)
    values = np.pad(known.values, [(n_before, 0), (0, 0)], constant_values=np.nan)
    known = replace(known, index=timegrid.steps_before(known.index, n_before), values=values)
    y = y[steps <= 0]
    X = pd.DataFrame(np.nan, y.index, known.inputs) if X is None else X.reindex(y.index)
    return known.extended(y, X) if len(y) else known
