"""Find the column or columns that hold a table's times."""

import re

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, option, quote
from sktime_bel.datasets._formats.dates import CLOCK, DATE, parse_dates
from sktime_bel.datasets._formats.floats import is_numeric, share, to_floats
from sktime_bel.datasets._formats.lines import to_times
from sktime_bel.datasets._names import find, is_known, words
from sktime_bel.datasets._series import FIRST_YEAR, LAST_YEAR

# The strongest claim to be the time comes first.
_ROLES = {
    "time": r"(date_?)?time(_?(stamp|tag))?|dates?|datum|epoch|utc?|unix(_?time)?|period|ds|m?jd"
    r"|(decimal|frac|fractional)_?(year|date)|(time|epoch)\w*_yyyy\w*",
    "year": r"years?|yr|yyyy",
    "quarter": r"quarter|qtr",
    "month": r"month|mon?|mm",
    "day": r"day|dd|dy",
    "doy": r"doy|day_of_year",
    "hour": r"hour|hr|hh",
    "minute": r"minute|mi?n",
    "second": r"second|sec|ss",
    "count": r"|t|n|i|k|step|index|idx|id|row|no|sample|week|unnamed_0",
}


def _role(label: object) -> str | None:
    key = re.sub(r"(?<=.)_(utc?|gmt|s|ms)$", "", words(label))
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, key)), None)


def is_time_name(label: object) -> bool:
    """Tell whether a label names a time or a part of one."""
    return _role(label) is not None


def find_times(cells: pd.DataFrame, options: Options) -> tuple[pd.Index, list[int]]:
    """Return the times, and the positions of the columns that hold no values."""
    columns = [cells.iloc[:, k] for k in range(cells.shape[1])]
    roles: dict[str, int] = {}
    for k, label in enumerate(cells.columns):
        role = _role(label) if isinstance(label, str) else None
        if role and columns[k].notna().any() and (role != "count" or _is_counter(columns[k], k)):
            roles.setdefault(role, k)
    if not any(isinstance(label, str) for label in cells.columns):
        roles = _unnamed_parts(columns)
    dates = [k for k, column in enumerate(columns) if _holds_dates(column)]
    clocks = [k for k, column in enumerate(columns) if _share(column, CLOCK) > 0.5]
    has_parts = not roles.keys().isdisjoint(("quarter", "month", "doy"))
    if options.time_column is not None:
        main = list(cells.columns).index(find(options.time_column, cells.columns))
    elif dates:
        main = roles["time"] if roles.get("time") in dates else dates[0]
    elif "year" in roles and has_parts:
        main = roles["year"]
    else:
        claims = [roles[role] for role in _ROLES if role in roles and roles[role] not in clocks]
        main = claims[0] if claims else 0
        if not claims and not _is_unnamed_time(columns):
            if clocks:
                raise DataError("The table has times of day but no dates. Add the date to them.")
            return pd.RangeIndex(len(cells)), []

    if main == roles.get("year") and has_parts:
        times, used = _from_parts(columns, roles), [k for r, k in roles.items() if r != "count"]
    else:
        times, used = _from_column(columns[main], options), [main]
    if isinstance(times, pd.DatetimeIndex) and (times == times.normalize()).all():
        if clocks:
            stamps = times.strftime("%Y-%m-%d ") + _filled(columns[clocks[0]]).to_numpy(object)
            times = parse_dates(pd.Series(stamps, cells.index, "string[pyarrow]"), None)
        elif clock := _clock_parts(roles, main):
            times = times + np.round(3600 * _hours(columns, clock)).astype("m8[s]")
            used += clock.values()
    return times, [*used, *dates, *clocks, *([roles["count"]] if "count" in roles else [])]


def _unnamed_parts(columns: list[pd.Series]) -> dict[str, int]:
    """Find year, month, day and hour at the start of a table that has no header."""
    roles: dict[str, int] = {}
    parts = {"year": (FIRST_YEAR, LAST_YEAR), "month": (1, 12), "day": (1, 31), "hour": (0, 24)}
    keys = pd.DataFrame(index=columns[0].index)
    for k, (column, (role, (low, high))) in enumerate(
        zip(columns[:-1], parts.items(), strict=False)
    ):
        if _share(column, r"\d{1,4}([.]0)?") < 1 or not low <= np.median(_numbers(column)) <= high:
            break
        roles[role], keys[role] = k, column
        if keys.duplicated().mean() < 0.2:  # These parts tell the rows apart.
            return roles if k else {}
    return {}


def _clock_parts(roles: dict[str, int], main: int) -> dict[str, int]:
    if "hour" not in roles:
        return {}
    return {r: k for r, k in roles.items() if r in ("hour", "minute", "second") and k != main}


def _share(column: pd.Series, pattern: str) -> float:
    return share(column, pattern) if isinstance(column.dtype, pd.StringDtype) else 0.0


def _holds_dates(column: pd.Series) -> bool:
    thousands = r"\d{1,3}([.]\d{3})+(,\d+)?"
    return column.dtype.kind == "M" or _share(column, f"{DATE}.*") > 0.5 > _share(column, thousands)


def _filled(column: pd.Series) -> pd.Series:
    if column.isna().any():
        raise DataError(f"Row {column.isna().idxmax()} has no time. Fill it in or delete the row.")
    return column


def _numbers(column: pd.Series) -> np.ndarray:
    # No time is written with a thousands mark, so a comma can only be a decimal one.
    decimal = "," if _share(column, r"-?\d+,\d+") else "."
    values = to_floats(_filled(column), str(column.name), decimal)
    if not (valid := np.abs(values) < 9e18).all():
        raise DataError(f"Row {column.index[np.argmin(valid)]} has no valid time.")
    return values


def _is_counter(column: pd.Series, position: int) -> bool:
    """Tell a first column that runs one way in even steps from a series named t or n."""
    if position > 0 or not is_numeric(column):
        return False
    steps = np.diff(_numbers(column.dropna()))
    if words(column.name) in ("", "step", "index", "unnamed_0"):
        return True
    return bool(
        steps.any() and np.isclose(steps, np.median(steps)).mean() > 0.6 and np.median(steps)
    )


def _is_unnamed_time(columns: list[pd.Series]) -> bool:
    """Tell whether a first column with no telling name holds years, dates or step counts."""
    first = columns[0]
    if len(columns) < 2 or is_known(first.name) or not _is_counter(first, 0):
        return False
    values = _numbers(first)
    return not isinstance(first.name, str) or _from_number(values, first, "") is not None


def _hours(columns: list[pd.Series], roles: dict[str, int]) -> np.ndarray:
    hours = np.zeros(len(columns[0]))
    for role, per_hour in (("hour", 1), ("minute", 60), ("second", 3600)):
        if role in roles:
            part = _numbers(columns[roles[role]])
            wrong = (part < 0) | (part > (24 if role == "hour" else 60))
            if wrong.any():
                at = np.argmax(wrong)
                raise DataError(f"Row {columns[0].index[at]}: {part[at]:g} is not a valid {role}.")
            hours += part / per_hour
    return hours


def _from_parts(columns: list[pd.Series], roles: dict[str, int]) -> pd.DatetimeIndex:
    numbers, year = columns[0].index.to_numpy(), _numbers(columns[roles["year"]])
    if "doy" in roles:
        return to_times(numbers, year, None, _numbers(columns[roles["doy"]]))
    if "month" not in roles:
        quarter = _filled(columns[roles["quarter"]]).astype("string[pyarrow]").str.lstrip("Qq")
        return to_times(numbers, year, 3 * _numbers(quarter) - 2)
    month = columns[roles["month"]]
    if is_numeric(month):
        months = _numbers(month)
    else:
        months = parse_dates(_filled(month) + " 2000", None).month.to_numpy()
    return to_times(numbers, year, months, _numbers(columns[roles["day"]]) if "day" in roles else 1)


def _from_column(column: pd.Series, options: Options) -> pd.Index:
    dotted_months = _share(column, r"[01]?\d[.](1[789]|20)\d\d") == 1
    if _holds_dates(column) or dotted_months or not is_numeric(column):
        return parse_dates(column, options.dayfirst)
    values, role = _numbers(column), _role(column.name)
    plain = role == "count" and words(column.name) not in ("", "t")
    times = None if plain else _from_number(values, column, words(column.name))
    if times is None and words(column.name).startswith("date") and np.median(values) > 1e5:
        raise DataError(
            f"Row {column.index[0]}: {values[0]:.0f} is not a date that can be read. Write it "
            "with a year of four digits, as in 2024-05-10."
        )
    return _counts(values, column) if times is None else times


def _from_number(values: np.ndarray, column: pd.Series, name: str) -> pd.DatetimeIndex | None:
    """Read years, 20240510, 2024131, Unix times and day serials; None for plain counts."""
    numbers, usual = column.index.to_numpy(), float(np.quantile(values, 0.5, method="lower"))
    starts_count = values.min() in (0, 1)
    if FIRST_YEAR <= usual <= LAST_YEAR and not starts_count:
        # Years that start too early for pandas keep their numbers.
        early = np.count_nonzero(values < FIRST_YEAR) > 1
        return None if early else _from_years(values, numbers)
    for digits in (6, 8, 10, 12, 14):
        year, month = divmod(usual // 10 ** (digits - 6), 100)
        if 1800 <= year <= 2100 and 1 <= month <= 12 and (values % 1 == 0).all():
            stamp = values.astype(np.int64) * 10 ** (14 - digits) + (10**6 if digits == 6 else 0)
            y, m, d, h, minute, s = (stamp // 10**p % 100 for p in (10, 8, 6, 4, 2, 0))
            return to_times(numbers, stamp // 10**12 * 100 + y, m, d, h + minute / 60 + s / 3600)
    if 1800 <= usual // 1000 <= 2100 and 1 <= usual % 1000 <= 366 and (values % 1 == 0).all():
        return to_times(numbers, values // 1000, None, values % 1000)
    if name in ("jd", "mjd") or (name.startswith(("date", "time")) and 1e4 < values.min() < 8e4):
        # A spreadsheet counts days from 30 December 1899.
        seconds = (values - {"jd": 2440587.5, "mjd": 40587}.get(name, 25569)) * 86400
        if name not in ("jd", "mjd") and name.startswith("time") and (values % 1 == 0).all():
            return None
        return _from_seconds(np.round(seconds))
    for per_second in (1, 1e3, 1e6, 1e9):
        if name and 1e8 < abs(usual) / per_second < 5e9:
            return _from_seconds(values / per_second)
    return None


def _from_seconds(seconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.round(seconds.clip(-1e11, 1e11) * 1e3).astype("M8[ms]"))


def _from_years(values: np.ndarray, numbers: np.ndarray) -> pd.DatetimeIndex:
    """A decimal year such as 1749.042 lies anywhere in the year, month or day that it means."""
    steps = np.diff(np.unique(values))
    step, year = np.median(steps) if len(steps) else 1, np.floor(values)
    if step > 0.9:
        return to_times(numbers, year)
    if 0.07 < step < 0.09 or 0.24 < step < 0.26:
        months = 1 if step < 0.09 else 3
        return to_times(numbers, year, (values - year + 0.006) * 12 // months * months + 1)
    if 0.0019 < step < 0.0031:
        days = np.where((year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0)), 366, 365)
        return to_times(numbers, year, None, np.floor((values - year) * days + 0.25) + 1)
    raise DataError(
        f"Row {numbers[0]}: decimal years such as {values[0]:g} are read only for years, quarters, "
        f"months and days. Write dates, or name another {option('time_column', 'NAME')}."
    )


def _counts(values: np.ndarray, column: pd.Series) -> pd.Index:
    """Number evenly spaced values such as 0, 1, 2 or 0.00, 0.01, 0.02."""
    steps = np.diff(np.unique(values))
    step = np.quantile(steps, 0.5, method="lower") if len(steps) else 1
    counts = (values - values.min()) / step
    off = (np.abs(counts - np.round(counts)) > 0.05) | (counts > 1e15)
    if off.any():
        at = int(np.argmax(off))
        raise DataError(
            f"Row {column.index[at]}: the steps are irregular, for {quote(column.iloc[at])} is off "
            f"the usual step of {step:g}. Correct it, or name another "
            f"{option('time_column', 'NAME')}."
        )
    return pd.Index(np.round(counts).astype(np.int64) + int(np.round(values.min() / step)))
