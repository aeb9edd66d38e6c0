"""Many series, each with a forecaster of its own in sktime's table ``forecasters_``."""

from typing import Any

import numpy as np
import pandas as pd


def in_order(data: Any, name: str, forecasters: pd.DataFrame) -> Any:
    """Put the series in their forecasters' order: sktime pairs the two by position alone."""
    if not isinstance(data, pd.DataFrame):
        return data
    if name == "y" and forecasters.shape[1] > 1:
        _check_same(data.columns, forecasters.columns, "y has the columns")
        data = data[forecasters.columns]
    if data.index.nlevels > 1:
        series = data.index.droplevel(-1)
        _check_same(series.unique(), forecasters.index, f"{name} has the series")
        data = data.iloc[np.argsort(forecasters.index.get_indexer(series), kind="stable")]
    return data


def _check_same(given: pd.Index, fitted: pd.Index, what: str) -> None:
    if set(given) != set(fitted):
        raise ValueError(
            f"{what} {list(given)}, but the forecaster was fitted to {list(fitted)}. "
            "Pass them all, with NaN where one has no value."
        )


def each(forecasters: pd.DataFrame, is_panel: bool, method: str, X: Any, **kwargs: Any) -> Any:
    """Call a method that sktime does not know on each forecaster, and join the results."""
    columns = {}
    for column, by_row in forecasters.items():
        results = {
            row: getattr(f, method)(X=X.loc[row] if is_panel and X is not None else X, **kwargs)
            for row, f in by_row.items()
        }
        names = forecasters.index.names
        columns[column] = pd.concat(results, names=names) if is_panel else results.popitem()[1]
    return pd.concat(columns, axis=1) if len(columns) > 1 else columns.popitem()[1]
