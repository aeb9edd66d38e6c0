"""Panels in which each series has its own forecaster, in sktime's table ``forecasters_``."""

import warnings
from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel._text import listed

_MOST_NAMED = 5


def split(data: Any) -> dict[Hashable, Any]:
    """Return each series of a panel or hierarchy under its key. One series has the key None."""
    if data is not None and data.index.nlevels == 1:
        return {None: data}
    if data is None or len(data) == 0:
        return {}
    codes, distinct = pd.factorize(data.index.droplevel(-1))
    flat = data.set_axis(data.index.get_level_values(-1)).iloc[np.argsort(codes, kind="stable")]
    spans = pairwise([0, *np.cumsum(np.bincount(codes)).tolist()])
    return {key: flat.iloc[first:end] for key, (first, end) in zip(distinct, spans, strict=True)}


def in_order(data: Any, name: str, forecasters: pd.DataFrame, by_series: bool) -> Any:
    """Put the series in their forecasters' order: sktime pairs the two by position alone."""
    if not isinstance(data, pd.DataFrame):
        return data
    if name == "y" and forecasters.shape[1] > 1:
        _check_same(data.columns, forecasters.columns, "y has the columns")
        data = data[forecasters.columns]
    if by_series and data.index.nlevels > 1:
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


def each(
    forecasters: pd.DataFrame, is_panel: bool, method: str, data: dict[str, Any], **kwargs: Any
) -> Any:
    """Call a method that sktime does not know on each forecaster, and join the results.

    Each gets its own rows of the ``data``, and of ``y`` its own column. A series that the data
    lack is left out.
    """
    parts = {name: split(table) for name, table in data.items() if table is not None}
    columns = {}
    for name, given in parts.items() if is_panel else ():
        if unknown := given.keys() - set(forecasters.index):
            what = "is no panel" if None in unknown else f"has the series {unknown.pop()!r}"
            raise ValueError(f"{name} {what}, unlike what the forecaster was fitted to.")
    for column, by_row in forecasters.items():
        results = {}
        for key, f in by_row.items():
            own = {name: rows.get(key if is_panel else None) for name, rows in parts.items()}
            if all(rows is not None for rows in own.values()):
                if isinstance(y := own.get("y"), pd.DataFrame):
                    own["y"] = y[column] if forecasters.shape[1] > 1 else y.iloc[:, 0]
                results[key] = getattr(f, method)(**own, **kwargs)
        names = forecasters.index.names
        columns[column] = pd.concat(results, names=names) if is_panel else results.popitem()[1]
    return pd.concat(columns, axis=1) if len(columns) > 1 else columns.popitem()[1]


def with_all_series(forecasters: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Give each series that a table lacks an empty row at its cutoff, which changes nothing."""
    absent = forecasters.iloc[~forecasters.index.isin(table.index.droplevel(-1)), 0]
    if len(absent) == 0:
        return table
    outer = [absent.index.get_level_values(level) for level in range(absent.index.nlevels)]
    first, *others = (f.cutoff for f in absent)
    rows = pd.MultiIndex.from_arrays([*outer, first.append(others)], names=table.index.names)
    return table.reindex(table.index.append(rows))


def lacking_inputs_error(label: Any, names: Any) -> ValueError:
    return ValueError(
        f"X lacks {label}: the columns in known_ahead, {names}, need a row at each time that is "
        "forecast."
    )


def warn_of_lacking_inputs(rows: pd.MultiIndex) -> None:
    """Name the series of a panel that get NaN in these rows, as a discontinued item does."""
    keys = [repr(key) for key in rows.droplevel(-1).unique()]
    warnings.warn(
        f"X lacks the future of the columns in known_ahead for the series "
        f"{listed(keys, _MOST_NAMED)}. Those forecasts are NaN.",
        stacklevel=3,
    )


def _origins_by_series(y: Any, origins: pd.Index) -> dict[Hashable, pd.Index]:
    """Return each series' origins, given as an index like that of ``y`` or as times for all."""
    if isinstance(origins, pd.MultiIndex):
        return {key: own.index for key, own in split(pd.Series(0, origins)).items()}
    keys = [None] if y.index.nlevels == 1 else y.index.droplevel(-1).unique()
    return dict.fromkeys(keys, origins)


def forecast_origins(
    forecasters: pd.DataFrame,
    y: Any,
    X: Any,
    origins: pd.Index,
    leads: Any,
    **asked: Any,
) -> dict[str, np.ndarray]:
    """Join what each series' own forecaster gives."""
    if forecasters.shape[1] > 1:
        raise TypeError("forecast_origins takes one column as y.")
    series = split(pd.DataFrame(y).iloc[:, 0])
    inputs = split(X)
    own = forecasters.iloc[:, 0]
    found = [
        own[key].forecast_origins(series[key], inputs.get(key), times, leads, **asked)
        for key, times in _origins_by_series(y, origins).items()
    ]
    return {name: np.concatenate([one[name] for one in found]) for name in found[0]}


def check_is_not_long(y: Any) -> None:
    """Refuse a table whose times are a column, as in the frames of Nixtla's libraries."""
    if not isinstance(y, pd.DataFrame):
        return
    times = [
        name
        for name, dtype in y.dtypes.items()
        if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype) or name == "ds"
    ]
    if not times:
        return
    others = y.drop(columns=times)
    keys = [
        name for name, dtype in others.dtypes.items() if dtype.kind in "OU" or name == "unique_id"
    ]
    values = [name for name in others if name not in keys]
    target = "y" if "y" in values else next(iter(values), "value")
    as_dates = "" if y[times[0]].dtype.kind in "Mi" else f" Make {times[0]!r} dates first."
    raise TypeError(
        f"y has its times in the column {times[0]!r}, and sktime takes them from the index, after "
        f"any names of the series. Pass y.set_index({[*keys, times[0]]!r})[[{target!r}]].{as_dates}"
    )
