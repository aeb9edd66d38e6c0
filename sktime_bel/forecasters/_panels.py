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


def residuals(forecasters: pd.DataFrame, scitype: str, y: Any, X: Any) -> pd.DataFrame:
    """Return each forecaster's residuals for its own part of ``y``."""
    is_panel, columns = scitype != "Series", {}
    for column, by_row in forecasters.items():
        parts = {}
        for row, f in by_row.items():
            own_y, own_X = (d.loc[row] if is_panel and d is not None else d for d in (y, X))
            if own_y is not None:
                own_y = own_y[column] if forecasters.shape[1] > 1 else own_y.iloc[:, 0]
            parts[row] = f.predict_residuals(own_y, own_X)
        names = forecasters.index.names
        joined = pd.concat(parts, names=names) if is_panel else parts.popitem()[1]
        columns[column if forecasters.shape[1] > 1 else f.target_] = joined
    table = pd.DataFrame(columns)
    return table if y is None else table.reindex(y.index)
