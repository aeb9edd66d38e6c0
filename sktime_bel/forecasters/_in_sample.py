"""Forecasts of rows that have already been observed, each from the rows before it."""

import warnings

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.engine import REMEMBERED
from sktime_bel.forecasters._categories import encoded
from sktime_bel.forecasters._fitted import Fitted
from sktime_bel.forecasters._horizon import Horizon
from sktime_bel.forecasters._labels import Labels, key_at, naming


def past_rows(fitted: Fitted, horizon: Horizon) -> np.ndarray:
    """Return the forecasts of the horizon's rows up to the cutoff, and NaN for the others."""
    rows = fitted.remembered(np.arange(len(fitted.last_steps))).rows
    series = horizon.series
    is_older = -horizon.steps >= rows.sizes[series]
    if (is_older & (rows.first_steps[series] > 0)).any():
        warnings.warn(
            f"The forecaster keeps the last {REMEMBERED:,} rows, so earlier in-sample forecasts "
            "are NaN. For all of them, pass the series to predict_residuals.",
            stacklevel=4,
        )
    forecasts = fitted.reduction.in_sample(rows).take(
        rows.lasts[series] + horizon.steps, mode="clip"
    )
    return np.where(is_older | (horizon.steps > 0), np.nan, forecasts)


def remembered_residuals(fitted: Fitted) -> pd.Series:
    """Return the observations that are still at hand, less their forecasts."""
    history = fitted.remembered(np.arange(len(fitted.last_steps)))
    if history.rows.first_steps.any():
        warnings.warn(
            f"The forecaster keeps only the last {history.rows.sizes.max():,} rows, and these are "
            "their residuals. For all of them, pass the series: predict_residuals(y, X).",
            stacklevel=3,
        )
    errors = history.rows.values[:, 0] - fitted.reduction.in_sample(history.rows)
    is_panel = fitted.index.levels is not None
    index = history.labels(np.arange(len(errors))) if is_panel else history.times()
    return pd.Series(errors, index, name=fitted.columns.target)


def horizon_of(fitted: Fitted, index: pd.Index) -> Horizon:
    """Return a table's rows as steps after their series' last."""
    labels = Labels.of(index)
    fitted.ids_of(labels, "y has the series {key}, which fit did not have.")
    timegrid.check_kind(labels.times, fitted.index.cutoff)
    ids = fitted.index.ids_of(labels.keys)
    wide = fitted.index.reaching(ids, labels, backward=True)
    steps, is_exact = wide.steps(ids, labels)
    for series in labels.series[~is_exact][:1]:
        with naming(key_at(labels.keys, series)):
            timegrid.locate(labels.times_of(series), wide.grids[wide.grid_of[ids[series]]])
    in_table_order = labels.table_rows.argsort()
    series = ids[labels.series][in_table_order]
    return Horizon(series, steps[in_table_order] - fitted.last_steps[series], index)


def past_forecasts(
    fitted: Fitted, horizon: Horizon, y: pd.Series, X: pd.DataFrame | None
) -> np.ndarray:
    """Forecast the rows of ``y`` up to the cutoff, from those and the rows at hand. Others are NaN.

    An input that is not given counts as out.
    """
    found = np.full(len(y), np.nan)
    is_past = horizon.steps <= 0
    if not is_past.any():
        return found
    ids, series = np.unique(horizon.series[is_past], return_inverse=True)
    history = fitted.remembered(ids)
    n_needed = np.zeros(len(ids), dtype=np.int64)
    np.maximum.at(n_needed, series, 1 - horizon.steps[is_past])
    history = history.padded(before=np.maximum(n_needed - history.rows.sizes, 0))
    y = y[is_past]
    if X is None:
        X = pd.DataFrame(np.nan, y.index, history.rows.schema.names[1:])
    rows = history.extended(y, encoded(X, fitted.categories).reindex(y.index)).rows
    found[is_past] = fitted.reduction.in_sample(rows)[rows.lasts[series] + horizon.steps[is_past]]
    return found
