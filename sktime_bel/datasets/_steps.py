"""Move a series between steps so that no value shows before its interval has ended.

A time marks the start of an interval, and its row is known when that interval ends.
"""

from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from sktime_bel.datasets._names import standard_name
from sktime_bel.quantities import quantity
from sktime_bel.timegrid import span

DAY = 86_400.0
_YEAR, _QUARTER, _MONTH = offsets.YearBegin(), offsets.MonthBegin(3), offsets.MonthBegin()
_DAY = offsets.Day()


def seconds(step: pd.DateOffset) -> float:
    """Return a step's mean length."""
    if isinstance(step, offsets.Tick | offsets.Day):
        return step.nanos / 1e9
    start = pd.Timestamp("2001-01-01").as_unit("s") + step
    count = max(1, 60 // step.n)
    return ((start + count * step).timestamp() - start.timestamp()) / count


def is_finer(series: pd.Series, step: pd.DateOffset) -> bool:
    return seconds(series.index.freq) < seconds(step)


def floor(times: pd.DatetimeIndex, step: pd.DateOffset) -> pd.DatetimeIndex:
    """Return the start of the calendar interval in which each time lies."""
    starts = pd.DatetimeIndex(_floor(times, step))
    return starts.tz_localize(times.tz, nonexistent="shift_forward")


def _floor(times: pd.DatetimeIndex, step: pd.DateOffset) -> np.ndarray:
    wall = times.tz_localize(None).to_numpy("M8[us]")
    if isinstance(step, offsets.MonthBegin | offsets.YearBegin):
        n = step.n * (12 if isinstance(step, offsets.YearBegin) else 1)
        return (wall.astype("M8[M]").astype(np.int64) // n * n).astype("M8[M]").astype("M8[us]")
    # Counted from the first Monday of 1970, so that weeks start on Mondays.
    monday, length = 4 * 86_400_000_000, step.nanos // 1000
    return ((wall.view(np.int64) - monday) // length * length + monday).view("M8[us]")


def grid(first: Any, last: Any, step: pd.DateOffset | None) -> pd.Index:
    """Return ``span`` in microseconds, in which differences of centuries do not overflow."""
    index = span(first, last, step or 1)
    return index.as_unit("us") if isinstance(index, pd.DatetimeIndex) else index


def ends(index: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Return the moment at which each row of a regular index is known."""
    return index[1:].append(index[-1:] + index.freq)


def trimmed(series: pd.Series) -> pd.Series:
    """Return a series up to its last observation; empty if it has none."""
    seen = np.flatnonzero(~np.isnan(series.to_numpy()))
    return series.iloc[: seen[-1] + 1 if len(seen) else 0]


def rows_known(series: pd.Series, index: pd.DatetimeIndex) -> np.ndarray:
    """Return the first row of ``index`` that may show each value; -1 if before them all."""
    if series.index.freq == index.freq and series.index[0] in index:
        return index.get_loc(series.index[0]) + np.arange(len(series))
    known = ends(series.index)
    return np.where(known <= index[0], -1, ends(index).searchsorted(known))


def cover(index: pd.DatetimeIndex, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    """Continue a regular index both ways, to a little beyond two times."""
    step, length = index.freq, seconds(index.freq)
    before = (index[0].timestamp() - first.timestamp()) / length
    after = (last.timestamp() - index[-1].timestamp()) / length
    # Months and working days vary in length, hence the margin.
    before, after = int(before) + 3 if before >= 0 else 0, int(after) + 3 if after > 1 else 0
    return grid(index[0] - before * step, index[-1] + after * step, step)


def hold(series: pd.Series, index: pd.DatetimeIndex) -> pd.Series:
    """Show each value from the end of its interval until the next one is due."""
    known, now = ends(series.index), ends(index)
    latest = known.searchsorted(now, side="right") - 1
    current = (latest >= 0) & (now < known[-1] + series.index.freq)
    return pd.Series(np.where(current, series.to_numpy()[latest], np.nan), index, name=series.name)


def average(series: pd.Series, index: pd.DatetimeIndex) -> pd.Series:
    """Average, for each row of ``index``, the values whose intervals end within it."""
    rows, values = rows_known(series, index), series.to_numpy()
    use = (rows >= 0) & (rows < len(index)) & ~np.isnan(values)
    counts = np.bincount(rows[use], minlength=len(index))
    sums = np.bincount(rows[use], values[use], len(index))
    return pd.Series(sums / np.where(counts, counts, np.nan), index, name=series.name)


def coarsen(series: pd.Series, like: pd.DatetimeIndex) -> pd.Series:
    """Average onto the steps of ``like``, leaving out intervals that the series cuts short."""
    first, last = series.index[0], (series.last_valid_index() or series.index[0])
    index = cover(like, first, last)
    whole = np.flatnonzero((index >= first) & (ends(index) <= last + series.index.freq))
    return average(series, index).iloc[slice(whole[0], whole[-1] + 1) if len(whole) else slice(0)]


def collapse(series: pd.Series, step: pd.DateOffset) -> pd.Series:
    """Keep the last observation of each calendar interval."""
    starts, values = _floor(series.index, step), series.to_numpy()
    edges = np.flatnonzero(np.append(True, starts[1:] != starts[:-1]))
    last = np.maximum.reduceat(np.where(np.isnan(values), -1, np.arange(len(values))), edges)
    first = floor(series.index[:1], step)[0]
    index = pd.date_range(first, periods=len(edges), freq=step, unit="us")
    return pd.Series(np.where(last < 0, np.nan, values[last]), index, name=series.name)


def first_change(series: pd.Series, step: pd.DateOffset) -> pd.Timestamp | None:
    """Return the first time at which the value changes inside a calendar interval."""
    rows = np.flatnonzero(~np.isnan(series.to_numpy()))
    rows = rows[np.flatnonzero(np.diff(series.to_numpy()[rows])) + np.array([[0], [1]])]
    before, after = _floor(series.index[rows.ravel()], step).reshape(2, -1)
    return series.index[rows[1, np.argmax(before == after)]] if (before == after).any() else None


def published_step(series: pd.Series) -> pd.DateOffset | None:
    """Return the step of a known quantity that stands on finer rows than its own."""
    name, row = standard_name(series.name).removesuffix("_x10"), seconds(series.index.freq)
    if fixed := quantity(name).step:
        return to_offset(fixed) if seconds(to_offset(fixed)) > row else None
    steps = [to_offset(step) for step in quantity(name).repeated_over]
    for step in steps:
        if seconds(step) > 1.01 * row and first_change(series, step) is None:
            if step is steps[-1]:
                return step
            seen = series.dropna()
            starts = floor(seen.index, step).unique()
            fits = len(seen) > 2 * len(starts) or _at_edge(seen.index, series.index.freq, step)
            if fits and seen.nunique() > 2 and _mostly_adjacent(starts, step):
                return step
    return None


def _at_edge(times: pd.DatetimeIndex, row: pd.DateOffset, step: pd.DateOffset) -> bool:
    """Tell whether all times are the first row, or all the last, of calendar intervals."""
    starts = floor(times, step)
    return bool((starts == times).all() or (floor(times + row, step) > starts).all())


def _mostly_adjacent(starts: pd.DatetimeIndex, step: pd.DateOffset) -> bool:
    return len(starts) > 1 and 2 * (starts[:-1] + step == starts[1:]).sum() >= len(starts) - 1


def on_own_steps(column: pd.Series, hint: str | None = None) -> pd.Series:
    """Take a column of a regular frame back to the steps on which it was observed.

    ``hint`` is the step that ``read`` noted. It counts only if the values still agree with it.
    """
    index, seen = column.index, column.dropna()
    row = seconds(index.freq)
    known = seen.index + index.freq
    if hint and seconds(step := to_offset(hint)) > 1.01 * row:
        own = grid(known[0] - step, known[-1] - step, step)
        if (own.get_indexer(known - step) >= 0).all() and (known - step + step).equals(known):
            return seen.set_axis(known - step).reindex(own)
    step = published_step(column)
    sparse = _from_spacing(column, longer_than=0 if step is None else seconds(step))
    if sparse is not None:
        return sparse
    return column if step is None else collapse(column, step)


def _from_spacing(column: pd.Series, longer_than: float) -> pd.Series | None:
    """Return a column on the steps between its values, if it has values only now and then."""
    gaps = np.diff(np.flatnonzero(column.notna()))
    if not len(gaps) or gaps.min() == 1:
        return None
    seen, row, stride = column.dropna(), column.index.freq, int(np.gcd.reduce(gaps))
    # Three equal gaps are seldom chance; with fewer, a coarse series is merely not held.
    regular = (gaps == stride).sum() >= max(3, len(gaps) / 2)
    regular = regular and stride * seconds(row) > longer_than
    within_day = [stride * row] if regular and DAY % seconds(stride * row) == 0 else []
    # Values on the first or the last row of calendar intervals belong to those intervals.
    for step in (_YEAR, _QUARTER, _MONTH, _DAY, *within_day):
        if seconds(step) > max(longer_than, 1.5 * seconds(row)):
            starts = floor(seen.index, step)
            at_edge = _at_edge(seen.index, row, step)
            if at_edge and starts.is_unique and _mostly_adjacent(starts, step):
                return collapse(column, step)
    if not regular:
        return None
    starts = seen.index - (stride - 1) * row
    days, rest = divmod(seconds(stride * row), DAY)
    step = offsets.Day(int(days)) if seconds(row) < DAY and not rest else stride * row
    return seen.set_axis(starts).reindex(grid(starts[0], starts[-1], step))
