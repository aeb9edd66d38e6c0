"""Put a target and its inputs on the target's own steps."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from sktime_bel.datasets import _steps
from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._issued.columns import guidance_beside
from sktime_bel.datasets._issued.reading import IssuedSource, read_issued
from sktime_bel.datasets._names import find
from sktime_bel.panels import part_names
from sktime_bel.timegrid import regularize

_MOST_PARTS = 6


def align(
    data: pd.DataFrame | pd.Series,
    target: Hashable,
    inputs: str | Iterable[Hashable] | None = None,
    *,
    detail: bool = False,
    guidance: IssuedSource | Iterable[IssuedSource] | None = None,
    made: Any = None,
) -> tuple[pd.Series, pd.DataFrame | None]:
    """Put a target and its inputs on the target's own steps, with no look-ahead.

    A row is known when its interval ends. A coarser input shows from the row that ends with
    its interval until its next value is due; a finer one is averaged. Gaps stay gaps.

    Parameters
    ----------
    data : pandas.DataFrame or pandas.Series
        From `read`, or your own, with times that mark the start of each interval.
    target : str
        The column to forecast, in any letter case.
    inputs : list of str, optional
        The columns to forecast it from.
    detail : bool
        After the inputs, add each finer one's means over up to six equal parts of a step, as
        ``bz[1/3]``, ``bz[2/3]`` and ``bz[3/3]``. A forecaster's context makes use of them.
    guidance : pandas.DataFrame, optional
        Forecasts that others have issued, from `read_issued` or as it takes them. Each row of ``X``
        then holds what had been issued when that row's forecast is made.
    made : duration or pandas.Series, optional
        How long after the end of its interval a row's forecast is made, such as ``"1h"``, or each
        row's time. By default it is made as the interval ends.

    Returns
    -------
    y : pandas.Series
        The target, from its first observation to its last. Where an input goes on after that, so
        does the target, with NaN.
    X : pandas.DataFrame or None
        The inputs on the index of ``y``; None without inputs and guidance.

    Raises
    ------
    DataError
        If a column is absent or has no observation, or the times are not regular.

    Examples
    --------
    >>> hours = pd.date_range("2024-05-10", periods=6, freq="h", tz="UTC")
    >>> data = pd.DataFrame({"dst": [-1, -2, -3, -4, -5, -6], "kp": [2, 2, 2, 5, 5, 5]}, hours)
    >>> align(data, "dst", ["kp"])[1]["kp"].tolist()
    [nan, nan, 2.0, 2.0, 2.0, 5.0]
    >>> y, X = align(data, "Kp", ["Dst"])
    >>> y.tolist(), X["dst"].tolist()
    ([2.0, 5.0], [-2.0, -5.0])
    """
    if isinstance(data, pd.Series):
        data = data.to_frame(target if data.name is None else data.name)
    if not data.columns.is_unique:
        raise DataError(f"Two columns are named {data.columns[data.columns.duplicated()][0]!r}.")
    wanted = [] if inputs is None else [inputs] if isinstance(inputs, str) else list(inputs)
    target = find(target, data.columns)
    names = list(dict.fromkeys(find(name, data.columns) for name in wanted))
    if target in names:
        raise DataError(f"{target} is the target, whose past is always used: drop it as an input.")
    y, X = _aligned(data, target, names, detail)
    return y, X if guidance is None else with_guidance(y, X, read_issued(guidance), made)


def with_guidance(
    y: pd.Series, X: pd.DataFrame | None, issued: pd.DataFrame, made: Any = None
) -> pd.DataFrame:
    """Return the inputs of an aligned target, followed by the columns of its guidance."""
    if y.index.dtype.kind in "iu":
        raise DataError(f"{y.name} has no dates, so guidance cannot be set beside it.")
    if isinstance(made, pd.Series):
        if (made := made.reindex(y.index)).isna().any():
            raise DataError(f"made has no time for the row of {made.isna().idxmax()}.")
    elif isinstance(made, int | float) or pd.isna(made := pd.Timedelta(made or 0)):
        raise DataError(f"made must be a duration such as '1h', or a Series, got {made!r}.")
    columns = guidance_beside(_working_index(y.index), y.name, issued, made).set_axis(y.index)
    return columns if X is None else pd.concat([X, columns], axis=1)


def _aligned(
    data: pd.DataFrame, target: Hashable, names: list[Hashable], detail: bool
) -> tuple[pd.Series, pd.DataFrame | None]:
    table = _regular(data[[target, *names]])
    if table.index.dtype.kind in "iu":
        table = table.loc[table[target].first_valid_index() : table.last_valid_index()]
        return table[target], table[names] if names else None

    hints = data.attrs.get("steps", {})
    work = table.set_axis(_working_index(table.index))
    y, *others = (_steps.on_own_steps(work[name], hints.get(name)) for name in table)
    y = y.loc[y.first_valid_index() : y.last_valid_index()]
    y = y.reindex(_reaching(y.index, others))
    X = on_steps(others, y.index, detail)
    index = _like(y.index, table.index, same_step=y.index.freq == work.index.freq)
    return y.set_axis(index), X.set_axis(index) if names else None


def align_after(
    cutoff: pd.Index, data: pd.DataFrame, target: Hashable, inputs: list[Hashable]
) -> tuple[pd.Series, pd.DataFrame]:
    """Align inputs that come without any value of the target, on the steps from a cutoff on."""
    if not isinstance(cutoff, pd.DatetimeIndex) or not isinstance(data.index, pd.DatetimeIndex):
        raise DataError(f"{target} has no observation in this data.")
    hints = data.attrs.get("steps", {})
    table = _regular(data[[find(name, data.columns) for name in inputs]])
    work = table.set_axis(_working_index(table.index))
    others = [_steps.on_own_steps(work[name], hints.get(name)) for name in work]
    index = _reaching(_working_index(cutoff), others)
    return pd.Series(float("nan"), index, name=target), on_steps(others, index, detail=True)


def _reaching(index: pd.DatetimeIndex, inputs: list[pd.Series]) -> pd.DatetimeIndex:
    """Carry a regular index on to the row in which the inputs' last observation ends."""
    if not inputs:
        return index
    ends = [_steps.trimmed(series).index[-1] + series.index.freq for series in inputs]
    longer = _steps.cover(index, index[-1], max([index[-1], *ends]))
    longer = longer[longer.get_loc(index[0]) :]
    return longer[: max([len(index), *longer.searchsorted(ends)])]


def on_steps(inputs: list[pd.Series], index: pd.DatetimeIndex, detail: bool) -> pd.DataFrame:
    """Return regular series, each on its own steps, as the inputs of a target with this index."""
    columns = {}
    for series in inputs:
        move = _steps.average if _steps.is_finer(series, index.freq) else _steps.hold
        columns[series.name] = move(series, index)
    for series in inputs if detail else []:
        columns |= _parts(series, index)
    return pd.DataFrame(columns, index)


def _regular(table: pd.DataFrame) -> pd.DataFrame:
    try:
        table = regularize(table.sort_index(), "The data").astype(float)
    except (TypeError, ValueError) as error:
        raise DataError(str(error)) from None
    table.attrs = {}
    for name in table:
        if table[name].isna().all():
            raise DataError(f"{name} has no observation in this data.")
    return table


def _parts(series: pd.Series, index: pd.DatetimeIndex) -> dict[Hashable, pd.Series]:
    """Average a series over equal parts of each step, if a whole number of its own steps fit."""
    lengths = (_steps.ends(index) - index).unique()
    ratio = lengths[0].total_seconds() / _steps.seconds(series.index.freq)
    n_parts = max((n for n in range(1, _MOST_PARTS + 1) if ratio % n == 0), default=1)
    if n_parts == 1 or len(lengths) > 1:
        return {}
    finer = pd.date_range(index[0], periods=n_parts * len(index), freq=lengths[0] / n_parts)
    means = _steps.average(series, finer.as_unit("us")).to_numpy().reshape(-1, n_parts)
    return dict(pd.DataFrame(means, index, part_names(series.name, n_parts)).items())


def _working_index(index: pd.Index) -> pd.DatetimeIndex:
    if isinstance(index, pd.PeriodIndex):
        edges = pd.period_range(index[0], periods=len(index) + 2, freq=index.freq)
        index = pd.DatetimeIndex(edges.to_timestamp(), freq="infer")[:-2]
    # Kp's intervals are those of UTC, whatever zone the times are shown in.
    if index.tz is not None and _steps.seconds(index.freq) < _steps.DAY:
        index = index.tz_convert("UTC")
    return index.as_unit("us")


def _like(index: pd.DatetimeIndex, original: pd.Index, same_step: bool) -> pd.Index:
    """Give the target's times the form in which the data came."""
    if isinstance(original, pd.PeriodIndex):
        return (index.to_period(original.freq) if same_step else index).rename(original.name)
    if index.tz is not None and _steps.seconds(index.freq) < _steps.DAY:
        index = index.tz_convert(original.tz)
    return index.as_unit(original.unit).rename(original.name)
