"""Regular time axes: find a series' step, and give its absent rows a place."""

from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from sktime_bel.quantities import quantity

#: Longest regular index that is built, so that one mistyped year cannot fill the memory.
MAX_ROWS = 50_000_000

# A leap in time is out of proportion at so many times the rest of the series' length. For dates
# that limit lies between these years: an outage may last nine, and a wrong decade adds ten.
_LEAP_RATIO = 3
_LEAP_YEARS = (9.5, 50)
_LEAP_STEPS = 100
_FEWEST_IN_LEAP = 10  # Steps, however long they are.

Data = TypeVar("Data", pd.Series, pd.DataFrame)


def check_order(index: pd.Index, name: str = "y") -> None:
    """Raise unless the times are all there, distinct and increasing."""
    if index.hasnans:
        raise ValueError(f"{name} has a row without a time.")
    if not index.is_monotonic_increasing:
        at = int(np.argmax(index[1:] < index[:-1]))
        raise ValueError(
            f"The times of {name} are not in increasing order: {index[at + 1]} follows "
            f"{index[at]}. Sort them with sort_index()."
        )
    if not index.is_unique:
        raise ValueError(f"{name} has duplicate times, first at {index[index.duplicated()][0]}.")


def infer_step(index: pd.Index) -> pd.DateOffset | None:
    """Return the step of an increasing index that may lack rows; None for integers."""
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return None
    if index.freq is not None:
        return index.freq
    if len(index) < 2:
        raise ValueError("One time alone has no step: the series is too short.")
    # Days and months are counted on the wall clock, so that summer time does not disturb them.
    wall = index.tz_localize(None)
    clock = wall - wall.normalize()
    if (clock != clock[0]).any():
        step = pd.Timedelta(_commonest(np.diff(index.tz_convert(None) if index.tz else index)))
        hours, rest = divmod(step, pd.Timedelta(hours=1))
        return to_offset(step) if rest else offsets.Hour(hours)  # 24 hours are not a local day.
    months = np.diff(wall.year * 12 + wall.month)
    if wall.is_month_end.all():
        return offsets.MonthEnd(_commonest(months))
    if (wall.day == 1).all():
        n = _commonest(months)
        return offsets.MonthBegin(n) if n % 12 else offsets.YearBegin(n // 12, month=wall[0].month)
    if (wall.day == wall[0].day).all():
        return pd.DateOffset(months=int(_commonest(months)))
    for in_business_days in (offsets.BusinessMonthEnd, offsets.BusinessMonthBegin):
        if months.min() > 0 and (wall + in_business_days(0) == wall).all():
            return in_business_days(_commonest(months))
    if wall.day.isin([1, 15]).all():
        return offsets.SemiMonthBegin()
    if ((wall.day == 15) | wall.is_month_end).all():
        return offsets.SemiMonthEnd()
    days = _commonest(np.diff(wall.values) // np.timedelta64(1, "D"))
    if days == 1 and (wall.day_of_week < 5).all() and (wall[-1] - wall[0]).days > 14:
        return offsets.BusinessDay()
    return offsets.Day(days)


def _commonest(steps: np.ndarray) -> Any:
    values, counts = np.unique(steps, return_counts=True)
    return values[np.argmax(counts)]


def step_of(grid: pd.Index) -> Any:
    """Return the step of a regular index: an offset, or for integers a whole number."""
    return grid.step if isinstance(grid, pd.RangeIndex) else getattr(grid, "freq", None) or 1


def span(first: Any, last: Any, step: Any) -> pd.Index:
    """Return every step from ``first`` to ``last``, or raise if there are too many."""
    n_steps = _count_steps(first, last, step)
    if n_steps > MAX_ROWS:
        raise ValueError(
            f"From {first} to {last} is {n_steps:,} steps, past the limit of {MAX_ROWS:,}. "
            "Is one of these times mistyped?"
        )
    if isinstance(first, pd.Period):
        return pd.period_range(first, last, freq=step)
    if isinstance(first, pd.Timestamp):
        return pd.date_range(first, last, freq=step)
    return pd.RangeIndex(first, last + 1, step or 1)


def _count_steps(first: Any, last: Any, step: Any) -> int:
    if isinstance(first, pd.Period):
        return (last.ordinal - first.ordinal) // step.n
    if isinstance(first, pd.Timestamp):
        return int(
            (last.timestamp() - first.timestamp()) / ((first + step) - first).total_seconds()
        )
    return int(last - first) // (step or 1)


def extend(grid: pd.Index, last: Any) -> pd.Index:
    """Return a regular index carried on to ``last``, unless it reaches that already."""
    if last <= grid[-1]:
        return grid
    if getattr(grid, "tz", None) is not None:
        last = last.tz_convert(grid.tz)
    return span(grid[0], last, step_of(grid)).rename(grid.name)


def continued(grid: pd.Index, times: pd.Index, n_earlier: int = 0) -> pd.Index:
    """Return a series' index carried on over new times. ``n_earlier`` rows came before it."""
    if _count_steps(grid[-1], times[-1], step_of(grid)) > _FEWEST_IN_LEAP:
        new = times[times.searchsorted(grid[-1], "right") :]
        if getattr(grid, "tz", None) is not None:
            new = new.tz_convert(grid.tz)
        check_leaps(grid[-1:].append(new), step_of(grid), n_earlier + len(grid))
    return extend(grid, times[-1])


def check_leaps(times: pd.Index, step: Any = None, n_earlier: int = 0) -> None:
    """Raise at a leap out of all proportion, after which every true row would be in the past.

    ``n_earlier`` rows on this ``step`` came before the times. Without one, it is their least.
    """
    is_whole = isinstance(times, pd.DatetimeIndex) and times.freq is not None and step is None
    if is_whole or len(times) < 2 or _kind(times).endswith("labels"):
        return
    along = places(times)
    leaps = np.diff(along)
    at = int(np.argmax(leaps))
    size = leaps.min() if step is None else step_length(times[0], step)
    limit = _LEAP_RATIO * (along[-1] - along[0] - leaps[at] + n_earlier * size)
    if _kind(times) == "integers":
        limit = max(limit, _LEAP_STEPS * size)
    else:
        limit = max(np.clip(limit, *_LEAP_YEARS), _FEWEST_IN_LEAP * size)
    if leaps[at] > limit:
        raise ValueError(
            f"y leaps from {times[at]} to {times[at + 1]}, out of all proportion to the series. "
            "Is one of these times mistyped? If the gap is real, give y its rows, with NaN."
        )


def harmless_leap(times: pd.Index) -> float:
    """Return a distance in `places` that `check_leaps` lets pass between any of these times."""
    if _kind(times) != "integers":
        return _LEAP_YEARS[0]
    return _LEAP_STEPS * (np.diff(times).min() if len(times) > 1 else 1)


def step_length(time: Any, step: Any) -> float:
    """Return about how long a step is in `places`, near a time."""
    first, second = places(pd.Index([time + step, time + step + step]))
    return second - first


def places(times: pd.Index) -> np.ndarray:
    """Return dates and periods in years, and integers as they are."""
    in_days = days(times, utc=True)
    return times.to_numpy(dtype=np.float64) if in_days is None else in_days / 365.25


def steps_after(index: pd.Index, n: int) -> pd.Index:
    """Return the ``n`` times that follow a regular index."""
    last = index[-1]
    if isinstance(index, pd.PeriodIndex):
        return pd.period_range(last + 1, periods=n, name=index.name)
    if isinstance(index, pd.DatetimeIndex):
        return pd.date_range(last, periods=n + 1, freq=index.freq, name=index.name)[1:]
    step = step_of(index)
    return pd.RangeIndex(last + step, last + step * (n + 1), step, name=index.name)


def steps_before(index: pd.Index, n: int) -> pd.Index:
    """Return a regular index with ``n`` more times in front."""
    size = len(index) + n
    if isinstance(index, pd.PeriodIndex):
        return pd.period_range(end=index[-1], periods=size, name=index.name)
    if isinstance(index, pd.DatetimeIndex):
        # Going back by business hours lands on closing times, which a step forward puts right.
        first = index[0] - (n + 1) * index.freq + index.freq
        if isinstance(index.freq, offsets.Day):  # Days keep their time of day over summer time.
            first = index[0] - pd.DateOffset(days=n * index.freq.n)
        return pd.date_range(first, periods=size, freq=index.freq, name=index.name) if n else index
    step = step_of(index)
    return pd.RangeIndex(index[0] - n * step, index[-1] + 1, step, name=index.name)


def n_steps_before(grid: pd.Index, time: Any, name: str = "y") -> int:
    """Return how many steps in front of a regular index are enough to reach back to a time."""
    if time >= grid[0]:
        return 0
    n_steps = _count_steps(time, grid[0], step_of(grid)) + 1
    if n_steps > MAX_ROWS:
        raise ValueError(f"{name} has the time {time}, far before the series.")
    # Steps of a calendar vary in length, so the count is only a first guess.
    while steps_before(grid[:1], n_steps)[0] > time:
        n_steps *= 2
    return n_steps


def steps_from(index: pd.Index, times: pd.Index, name: str = "y") -> np.ndarray:
    """Return how many steps after the end of a regular index each of increasing times lies."""
    check_kind(times, index, name)
    n_before = n_steps_before(index[-1:], times[0], name)
    grid = steps_before(index[-1:], n_before) if n_before else index[-1:]
    return locate(times, extend(grid, times[-1]), name) - n_before


def times_at(index: pd.Index, steps: np.ndarray) -> pd.Index:
    """Return the times that lie increasing numbers of steps after the end of a regular index."""
    times = steps_after(index, max(steps[-1], 0))
    if steps[0] < 1:
        times = steps_before(index[-1:], -steps[0]).append(times)
    return times if len(times) == len(steps) else times[steps - min(steps[0], 1)]


def ticks(index: pd.Index) -> np.ndarray:
    """Return the times as an array that NumPy can compare with another's of the same kind."""
    return index.asi8 if isinstance(index, pd.PeriodIndex) else np.asarray(index.values)


def find(times: pd.Index, grid: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Return the first position in ``grid`` at or after each time, and whether it is exact."""
    wanted = ticks(times)
    steps = ticks(grid)
    if np.array_equal(wanted, steps):  # Far quicker to check than to look up.
        return np.arange(len(steps)), np.ones(len(steps), dtype=bool)
    positions = steps.searchsorted(wanted)
    return positions, steps.take(positions, mode="clip") == wanted


def check_kind(index: pd.Index, grid: pd.Index, name: str = "y") -> None:
    """Raise unless the times of ``index`` can be compared with those of ``grid``."""
    if _kind(index) != _kind(grid):
        raise ValueError(f"{name} is indexed by {_kind(index)}, but the series by {_kind(grid)}.")


def _kind(index: pd.Index) -> str:
    if isinstance(index, pd.PeriodIndex):
        return f"periods of {index.freqstr}"
    if isinstance(index, pd.DatetimeIndex):
        return "dates without a time zone" if index.tz is None else "dates with a time zone"
    return "integers" if index.dtype.kind in "iu" else f"{index.dtype} labels"


def locate(index: pd.Index, grid: pd.Index, name: str = "y") -> np.ndarray:
    """Return the position in ``grid`` of each time, or raise if one falls between steps."""
    positions, is_on_grid = find(index, grid)
    if not is_on_grid.all():
        raise ValueError(
            f"{name} has the time {index[np.argmin(is_on_grid)]}, which is not on the series' "
            f"steps of {getattr(grid, 'freqstr', step_of(grid))} from {grid[0]}. "
            "Resample it to regular steps. If each row stands for its month, use y.to_period('M'). "
            "If the absent rows are zeros, as days without a sale are, use y.asfreq('D').fillna(0)."
        )
    return positions


def on_step(index: pd.Index, step: Any) -> pd.Index:
    """Return one series' regular index on its panel's step, or on its own if it lies off that."""
    if step is not None and not isinstance(index, pd.PeriodIndex):
        check_order(index)
        grid = span(index[0], index[-1], step).rename(index.name)
        if (grid.get_indexer(index) >= 0).all():
            return grid.as_unit(index.unit) if isinstance(index, pd.DatetimeIndex) else grid
    return regular_index(index)


def regular_index(index: pd.Index, name: str = "y") -> pd.Index:
    """Return the index with its absent rows put in, and its step as ``freq``."""
    if len(index) == 0:
        raise ValueError(f"{name} is empty.")
    if _kind(index).endswith("labels"):
        raise ValueError(f"{name} needs dates, periods or integers as index, not {_kind(index)}.")
    if isinstance(index, pd.DatetimeIndex) and index.freq is not None and index.freq.n > 0:
        return index
    check_order(index, name)
    if _kind(index) == "integers":
        step = int(np.gcd.reduce(np.diff(index))) if len(index) > 1 else step_of(index)
    elif isinstance(index, pd.DatetimeIndex):
        # pandas knows more calendars, but only where no row is absent.
        step = pd.DatetimeIndex(index, freq="infer").freq or infer_step(index)
    else:
        step = infer_step(index)
    grid = span(index[0], index[-1], step).rename(index.name)
    if isinstance(index, pd.DatetimeIndex):
        grid = grid.as_unit(index.unit)
    if not grid.equals(index):
        locate(index, grid, name)
    return grid


def regularize(data: Data, name: str = "y") -> Data:
    """Return the data on a regular index, with NaN in the rows that were absent."""
    grid = regular_index(data.index, name)
    return data.set_axis(grid) if len(grid) == len(data) else data.reindex(grid)


def check_covers(inputs: pd.Index, target: pd.Index) -> None:
    """Tell misdated inputs from an outage: the first spill over one end and miss the other."""
    if len(inputs) == 0:
        return
    early = inputs[0] < target[0] and inputs[-1] < target[-1]
    late = inputs[0] > target[0] and inputs[-1] > target[-1]
    if early or late:
        raise ValueError(
            f"The dates of X, {inputs[0]} to {inputs[-1]}, are not aligned with those of y, "
            f"{target[0]} to {target[-1]}. If the missing rows are an outage, pass "
            "X.reindex(y.index)."
        )


def numbers(data: pd.Series | pd.DataFrame, name: str) -> np.ndarray:
    """Return the values as floats, or raise with the time of an infinite one."""
    values = data.to_numpy(dtype=np.float64, na_value=np.nan)
    if np.isinf(values).any():
        row, *column = np.argwhere(np.isinf(values))[0]
        where = f" in column {data.columns[column[0]]!r}" if column else ""
        raise ValueError(
            f"{name} has an infinite value{where} at {data.index[row]}. Use NaN for a missing one."
        )
    return values


def days(index: pd.Index, utc: bool) -> np.ndarray | None:
    """Return times in days since 1970, in UTC or on their own clock. None if they are no times."""
    if isinstance(index, pd.PeriodIndex):
        return index.asfreq("s", "start").asi8 / 86_400
    if not isinstance(index, pd.DatetimeIndex):
        return None
    counts = index.asi8 if utc or index.tz is None else index.tz_localize(None).asi8
    return counts / (np.timedelta64(1, "s") / np.timedelta64(1, index.unit)) / 86_400


def as_published(times: Any, name: Hashable) -> Any:
    """Move the stamps of a centred mean from when it is known to its centre, as people date it."""
    late = quantity(name).known_after
    if late and isinstance(times, pd.DatetimeIndex | pd.Timestamp):
        return times - pd.offsets.MonthBegin(late)
    return times


def step_in_units(index: pd.Index) -> tuple[float, str] | None:
    """Return the step of a regular index in the unit that people would use, if it has dates."""
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) or len(index) < 2:
        return None
    times = index[:50].start_time if isinstance(index, pd.PeriodIndex) else index[:50]
    seconds = float(np.median((times[1:] - times[:-1]).total_seconds()))
    if seconds >= 28 * 86400:
        months = round(seconds / (30.44 * 86400))
        return (months, "months") if months % 12 else (months // 12, "years")
    units = {"days": 86400, "h": 3600, "min": 60, "s": 1}
    unit = next((name for name, length in units.items() if seconds >= length), "s")
    return seconds / units[unit], unit


def format_span(n_steps: int, index: pd.Index) -> str:
    """Return so many steps as a time, as in "24 h" or "1 day"; nothing if there are no dates."""
    if (step := step_in_units(index)) is None:
        return ""
    length, unit = step
    is_one = n_steps * length == 1 and len(unit) > 1
    return f"{n_steps * length:g} {unit.removesuffix('s') if is_one else unit}"


def format_time(time: Any, index: pd.Index) -> str:
    """Write a time of a regular index as briefly as its step allows, without the zone."""
    if not isinstance(time, pd.Timestamp):
        return str(time)
    if all(t == t.normalize() for t in (time, time + index.freq)):
        return time.strftime("%Y-%m-%d")
    return time.strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00")
