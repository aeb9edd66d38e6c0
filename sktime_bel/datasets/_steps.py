"""Move a series between steps so that no value shows before its interval has ended.

A time marks the start of an interval, and its row is known when that interval ends.
"""

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from sktime_bel.datasets._names import standard_name
from sktime_bel.quantities import quantity
from sktime_bel.timegrid import span

DAY = 86_400.0
_YEAR, _QUARTER, _MONTH = offsets.YearBegin(), offsets.MonthBegin(3), offsets.MonthBegin()
_DAY, _HOUR = offsets.Day(), offsets.Hour()
# Finer tables repeat these, as they do Kp and ap. The shortest step comes last.
_REPEATED = {
    "sunspots": (_YEAR, _MONTH, _DAY),
    "f107": (_YEAR, _MONTH, _DAY),
    "dst": (_HOUR,),
}


def seconds(step: pd.DateOffset) -> float:
    """Return a step's mean length."""
    if isinstance(step, offsets.Tick | offsets.Day):
        return step.nanos / 1e9
    start = pd.Timestamp("2001-01-01").as_unit("s") + step
    count = max(1, 60 // step.n)
    return ((start + count * step).timestamp() - start.timestamp()) / count


def floor(times: pd.DatetimeIndex, step: pd.DateOffset) -> pd.DatetimeIndex:
    """Return the start of the calendar interval in which each time lies."""
    wall = times.tz_localize(None)
    if isinstance(step, offsets.MonthBegin | offsets.YearBegin):
        n = step.n * (12 if isinstance(step, offsets.YearBegin) else 1)
        months = wall.to_numpy().astype("M8[M]").astype(np.int64) // n * n
        wall = pd.DatetimeIndex(months.astype("M8[M]").astype(wall.dtype))
    elif step.nanos % pd.Timedelta(days=7).value == 0:
        monday = pd.Timedelta(days=4)  # Counted from a Thursday, 1 January 1970.
        wall = (wall - monday).floor(step) + monday
    else:
        wall = wall.floor(step)
    return wall.tz_localize(times.tz, nonexistent="shift_forward").as_unit(times.unit)


def grid(first: pd.Timestamp | int, last: pd.Timestamp | int, step: pd.DateOffset) -> pd.Index:
    """Return ``span`` in microseconds, in which differences of centuries do not overflow."""
    index = span(first, last, step)
    return index.as_unit("us") if isinstance(index, pd.DatetimeIndex) else index


def ends(index: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Return the moment at which each row of a regular index is known."""
    return index[1:].append(index[-1:] + index.freq)


def rows_known(series: pd.Series, index: pd.DatetimeIndex) -> np.ndarray:
    """Return the first row of ``index`` that may show each value; -1 if before them all."""
    known = ends(series.index)
    return np.where(known <= index[0], -1, ends(index).searchsorted(known))


def cover(index: pd.DatetimeIndex, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    """Continue a regular index both ways, to a little beyond two times."""
    step, length = index.freq, seconds(index.freq)
    before = max(0, int((index[0].timestamp() - first.timestamp()) / length) + 3)
    after = max(0, int((last.timestamp() - index[-1].timestamp()) / length) + 3)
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
    seen = series.dropna()
    starts = floor(seen.index, step)
    last = ~starts.duplicated(keep="last")
    bounds = floor(series.index[[0, -1]], step)
    return seen[last].set_axis(starts[last]).reindex(grid(bounds[0], bounds[1], step))


def first_change(seen: pd.Series, step: pd.DateOffset) -> pd.Timestamp | None:
    """Return the first time at which the value changes inside a calendar interval."""
    starts, values = floor(seen.index, step).asi8, seen.to_numpy()
    changes = np.flatnonzero((starts[1:] == starts[:-1]) & (values[1:] != values[:-1]))
    return seen.index[changes[0] + 1] if len(changes) else None


def published_step(series: pd.Series) -> pd.DateOffset | None:
    """Return the step of a known quantity that stands on finer rows than its own."""
    name, row = standard_name(series.name).removesuffix("_x10"), seconds(series.index.freq)
    if fixed := quantity(name).step:
        return to_offset(fixed) if seconds(to_offset(fixed)) > row else None
    steps = _REPEATED.get(name, ())
    for step in steps:
        if seconds(step) > 1.01 * row and first_change(seen := series.dropna(), step) is None:
            starts = floor(seen.index, step).unique()
            if step is steps[-1] or (seen.nunique() > 2 and _mostly_adjacent(starts, step)):
                return step
    return None


def _mostly_adjacent(starts: pd.DatetimeIndex, step: pd.DateOffset) -> bool:
    return len(starts) > 1 and 2 * (starts[:-1] + step == starts[1:]).sum() >= len(starts) - 1


def on_own_steps(column: pd.Series, hint: str | None = None) -> pd.Series:
    """Take a column of a regular frame back to the steps on which it was observed.

    ``hint`` is the step that ``read`` noted. It counts only if the values still agree with it.
    """
    index, seen = column.index, column.dropna()
    row = seconds(index.freq)
    calendar = [s for s in (_YEAR, _QUARTER, _MONTH, _DAY) if seconds(s) > 1.5 * row]
    known = seen.index + index.freq
    if hint and seconds(step := to_offset(hint)) > 1.01 * row:
        own = grid(known[0] - step, known[-1] - step, step)
        if (known - step).isin(own).all() and (known - step + step).equals(known):
            return seen.set_axis(known - step).reindex(own)
    rows = np.flatnonzero(column.notna())
    gaps = np.diff(rows)
    if len(gaps) and gaps.min() > 1:
        for step in calendar:
            starts = floor(seen.index, step)
            at_edge = (starts == seen.index).all() or (floor(known, step) > starts).all()
            if at_edge and starts.is_unique and _mostly_adjacent(starts, step):
                return collapse(column, step)
    step, stride = published_step(column), int(np.gcd.reduce(gaps))
    # Three equal gaps are seldom chance; with fewer, a coarse series is merely not held.
    regular = stride > 1 and (gaps == stride).sum() >= max(3, len(gaps) / 2)
    if regular and (step is None or stride * row > max(seconds(step), DAY - 1)):
        starts = seen.index - (stride - 1) * index.freq
        return seen.set_axis(starts).reindex(grid(starts[0], starts[-1], stride * index.freq))
    return column if step is None else collapse(column, step)


def default_unit(index: pd.Index) -> pd.Index:
    """Give times the resolution that this version of pandas gives a ``date_range``."""
    if isinstance(index, pd.DatetimeIndex):
        return index.as_unit(pd.date_range("2000", periods=1).unit).rename("time")
    return index
