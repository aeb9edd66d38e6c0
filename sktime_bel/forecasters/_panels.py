"""Taking a panel apart and putting results together, also over sktime's table ``forecasters_``."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import timegrid


def split(data: Any) -> dict[Hashable, Any]:
    """Return each series of a panel or hierarchy under its key. One series has the key None."""
    if data is not None and data.index.nlevels == 1:
        return {None: data}
    if data is None or len(data) == 0:
        return {}
    keys, flat = data.index.droplevel(-1), data.set_axis(data.index.get_level_values(-1))
    codes, distinct = pd.factorize(keys)
    flat, edges = flat.iloc[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))
    spans = pairwise([0, *edges.tolist()])
    return {key: flat.iloc[first:end] for key, (first, end) in zip(distinct, spans, strict=True)}


def common_step(y: pd.DataFrame) -> Any:
    """Return the step of a panel: that of its longest series."""
    keys = y.index.droplevel(-1)
    codes = pd.factorize(keys)[0]
    longest = y.index.get_level_values(-1)[codes == np.bincount(codes).argmax()]
    return timegrid.step_of(timegrid.regular_index(longest))


def stacked_index(
    keys: list[Hashable], times: list[pd.Index], levels: Sequence[Hashable] | None
) -> pd.Index:
    """Return the index of these series' times. One series has no levels."""
    if levels is None:
        return times[0]
    outer = pd.Index(keys).repeat(list(map(len, times)))
    arrays = [outer.get_level_values(level) for level in range(outer.nlevels)]
    return pd.MultiIndex.from_arrays([*arrays, times[0].append(times[1:])], names=levels)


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
    parts, columns = {name: split(table) for name, table in data.items() if table is not None}, {}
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


def with_all_series(forecasters: pd.DataFrame, y: pd.DataFrame, X: Any) -> tuple[Any, Any]:
    """Give each series that an update lacks an empty row at its cutoff, which changes nothing."""
    absent = forecasters.iloc[~forecasters.index.isin(y.index.droplevel(-1)), 0]
    if len(absent) == 0:
        return y, X
    index = stacked_index(list(absent.index), [f.cutoff for f in absent], y.index.names)
    if X is not None:
        X = X.reindex(X.index.union(index, sort=False))
    return y.reindex(y.index.append(index)), X


def origins_by_series(y: Any, origins: pd.Index) -> dict[Hashable, pd.Index]:
    """Return each series' origins, given as an index like that of ``y`` or as times for all."""
    if isinstance(origins, pd.MultiIndex):
        return {key: own.index for key, own in split(pd.Series(0, origins)).items()}
    keys = [None] if y.index.nlevels == 1 else y.index.droplevel(-1).unique()
    return dict.fromkeys(keys, origins)


def forecast_origins(
    forecasters: pd.DataFrame,
    y: Any,
    X: Any,
    origins: dict[Hashable, pd.Index],
    leads: Any,
    **asked: Any,
) -> dict[str, np.ndarray]:
    """Join what each series' own forecaster gives."""
    if forecasters.shape[1] > 1:
        raise TypeError("forecast_origins takes one column as y.")
    series, inputs, own = split(pd.DataFrame(y).iloc[:, 0]), split(X), forecasters.iloc[:, 0]
    found = [
        own[key].forecast_origins(series[key], inputs.get(key), times, leads, **asked)
        for key, times in origins.items()
    ]
    return {name: np.concatenate([one[name] for one in found]) for name in found[0]}
