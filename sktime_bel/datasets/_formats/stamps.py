"""Times that are written as numbers: years, 20240510, Unix times, day serials and counts."""

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, option, quote
from sktime_bel.datasets._formats.dates import filled, to_times
from sktime_bel.datasets._formats.decimals import is_numeric, share, to_floats
from sktime_bel.datasets._formats.periods import week_starts
from sktime_bel.datasets._series import FIRST_YEAR, LAST_YEAR

# Compact dates, by their number of digits.
_COMPACT = {6: "%Y%m", 7: "%Y%j", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
#: Steps as words with a number, such as W0, d_1 and "Week 12". M4's files have V2, V3 and so on.
NUMBERED = r"(?i:w|wk|week|d|day|m|month|q|t|v|period|step)[-_. ]?\d{1,6}"
# Where 1 January 1970 lies in Julian days, modified Julian days and a spreadsheet's serials.
_UNIX_DAY = {"jd": 2440587.5, "mjd": 40587, "serial": 25569}


def _numbers(column: pd.Series) -> np.ndarray:
    # No time is written with a thousands mark, so a comma can only be a decimal one.
    values = to_floats(column, str(column.name), "," if share(column, r"-?\d+,\d+") else ".")
    return values.clip(-9e18, 9e18)


def is_even(times: pd.Index) -> bool:
    """Tell whether most steps between distinct times are the usual one, as months are."""
    steps = np.diff(np.unique(times.to_numpy())).astype(float)
    return (
        not len(steps)
        or (np.abs(steps / np.quantile(steps, 0.5, method="lower") - 1) < 0.12).mean() >= 0.5
    )


def is_axis(times: pd.Index, strictly: bool) -> bool:
    """Tell whether times run in order or form a grid; ``strictly`` asks for both."""
    steps = np.sign(np.diff(times.to_numpy()).astype(float))
    ordered = max((steps >= 0).mean(), (steps <= 0).mean()) if len(steps) else 1
    grid = is_even(times) and times.duplicated().mean() < 0.3
    if strictly:
        return grid and ordered > (0.7 if isinstance(times, pd.DatetimeIndex) else 0.95)
    return grid or ordered > 0.7


def runs(column: pd.Series) -> bool:
    """Tell whether a column counts the rows."""
    return is_numeric(column) and is_axis(pd.Index(_numbers(column.dropna())), strictly=True)


def to_part(column: pd.Series, part: str) -> np.ndarray | None:
    """Return a column as months, days, hours and so on, if it can be that."""
    if part in ("quarter", "week") and share(column, NUMBERED):
        column = column.str.replace(r"^\D+", "", regex=True)
    if not is_numeric(column):
        months = pd.to_datetime(column.astype(str).str[:3], format="%b", errors="coerce").dt.month
        return months.to_numpy(float) if part == "month" and months.notna().any() else None
    values = _numbers(column)
    if part == "hour" and np.nanmedian(values) > 100 and (values % 100 < 60).all():
        clock = values * (100 if values.max() <= 2400 else 1)  # As 1830, or as 183000.
        return clock // 10_000 + clock // 100 % 100 / 60 + clock % 100 / 3600
    return values


def to_dates(column: pd.Series, name: str) -> pd.DatetimeIndex | None:
    """Return the dates that a column's numbers stand for; None if they are no dates."""
    values, numbers = _numbers(column), column.index.to_numpy()
    usual, whole = np.nanquantile(values, 0.5, method="lower"), not np.nansum(values % 1)
    digits, dated = len(f"{usual:.0f}"), "date" in name or "datum" in name
    if FIRST_YEAR <= usual <= LAST_YEAR and np.nanmin(values) not in (0, 1):
        # Years that start too early for pandas keep their numbers.
        return None if (values < FIRST_YEAR).sum() > 1 else _from_years(filled(column), values)
    if whole and digits in _COMPACT and "1800" <= f"{usual:.0f}" < "2101":
        text = pd.Series(values).map("{:.0f}".format)
        times = pd.DatetimeIndex(pd.to_datetime(text, format=_COMPACT[digits], errors="coerce"))
        if times.notna().mean() > 0.8:
            if times.hasnans:
                raise DataError(
                    f"Row {numbers[times.isna()][0]} has no valid date. Is it mistyped?"
                )
            return times.as_unit("us")
        if digits == 6 and np.nanmax(values % 100) <= 53:
            return week_starts(filled(column).index.to_numpy(), values // 100, values % 100, name)
    name = "jd" if "julian" in name and usual > _UNIX_DAY["jd"] / 2 else name
    serial = 1e4 < usual < 8e4 and (dated or (name.startswith("time") and not whole))
    per_second = next((n for n in (1, 1e3, 1e6, 1e9) if 1e8 < abs(usual) / n < 5e9), None)
    if name in _UNIX_DAY or serial:
        seconds = np.round((values - _UNIX_DAY.get(name, _UNIX_DAY["serial"])) * 86400)
    elif name and per_second:
        seconds = values / per_second
    elif dated and usual > 1e5:
        raise DataError(
            f"Row {numbers[0]}: {values[0]:.0f} is not a date that can be read. Write it with a "
            "year of four digits, as in 2024-05-10."
        )
    else:
        return None
    return pd.to_datetime(np.round(seconds.clip(-9e9, 9e9) * 1e3), unit="ms").as_unit("us")


def _from_years(column: pd.Series, values: np.ndarray) -> pd.DatetimeIndex | None:
    """A decimal year such as 1749.042 lies anywhere in the year, month or day that it means."""
    steps, numbers, year = np.diff(np.unique(values)), column.index.to_numpy(), np.floor(values)
    step = np.median(steps) if len(steps) else 1
    if step > 0.9:
        return to_times(numbers, year)
    if 0.07 < step < 0.09 or 0.24 < step < 0.26:
        months = 1 if step < 0.09 else 3
        # A month's first day, rounded to three decimals, may fall this far short of it.
        return to_times(numbers, year, (values - year + 0.006) * 12 // months * months + 1)
    if 0.0019 < step < 0.0031:
        days = 365 + to_times(numbers, year).is_leap_year
        return to_times(numbers, year, None, np.floor((values - year) * days + 0.25) + 1)
    if not is_axis(pd.Index(values), strictly=True):
        return None
    raise DataError(
        f"Row {numbers[0]}: decimal years such as {values[0]:g} are read only for years, quarters, "
        f"months and days. Write dates, or name another {option('time_column', 'NAME')}."
    )


def to_counts(column: pd.Series, required: bool) -> pd.Index | None:
    """Number evenly spaced values such as 0, 1, 2 or 0.00, 0.01, 0.02."""
    values = _numbers(column)
    if not is_axis(pd.Index(values[~np.isnan(values)]), strictly=False):
        return None
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    step = np.quantile(steps, 0.5, method="lower") if len(steps) else 1
    counts = (values - np.nanmin(values)) / step
    off = ~(np.abs(counts - np.round(counts)) < 0.05) | (np.abs(values / step) > 1e15)
    if not off.any():
        return pd.Index(np.round(counts).astype(np.int64) + int(np.round(values.min() / step)))
    if not required and off.mean() > 0.2:
        return None
    row = filled(column).index[off][0]
    raise DataError(
        f"Row {row}: the steps are irregular, for {quote(column[row])} is off the usual step of "
        f"{step:g}. Correct it, or name another {option('time_column', 'NAME')}."
    )
