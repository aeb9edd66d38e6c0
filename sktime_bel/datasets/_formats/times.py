"""Find the columns that hold a table's times: by their names and their values together."""

import re

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, option, quote
from sktime_bel.datasets._formats import stamps
from sktime_bel.datasets._formats.dates import CLOCK, DATE, filled, parse_dates, to_times
from sktime_bel.datasets._formats.decimals import is_numeric, share
from sktime_bel.datasets._formats.periods import MONTH, PERIOD, parse_periods, week_starts
from sktime_bel.datasets._names import find, words

# Patterns for a label's words. The strongest claim to be the time comes first.
_ROLES = {
    "time": r"(\w*_)?(date_?)?time(_?(stamp|tag))?|\w*date|dates|datum|fecha|zeit|epoch|utc?|unix"
    r"|ds|m?jd|(decimal|frac|fractional)_?year|(time|epoch)\w*_yyyy\w*|yyyy_?mm\w*|year_?month"
    r"|time_\w*seconds_since_1970\w*",
    "year": r"(\w+_)?year(_(ad|ce))?|years|yr|yyyy|jahr|ann[ée]e|a[nñ]n?o|jaar|år|rok",
    "quarter": r"quarter|qtr",
    "month": r"month|mon?|mm|monat|mois|mes",
    "day": r"day(_?of_?month)?|dd|dy|tag|jour|d[ií]a",
    "doy": r"doy|day_?of_?(the_)?year|ddd",
    "hour": r"(time_)?(hours?|hrs?)|hh|hhmm(ss)?|stunde|heure|hora",
    "minute": r"minute|mi?n",
    "second": r"second|sec|ss",
    "step": r"|step|index|unnamed_0",
    "count": r"period|t|n|i|k|idx|id|row|no|sample",
    "week": r"((iso|mmwr|epi|cdc|calendar|fiscal|report|year)_?)?(week|wk|kw|woche|semaine|semana)"
    r"(_?(no|nr|num|number|of_?year))?|yyyy_?ww",
}
# Cells that tell a time, whether or not they can be read as one.
_TIMELIKE = rf"{MONTH}|.*\b(?:1[7-9]|2[01])\d\d\b.*|.*\d[-_/. ]*{MONTH}.*|(?i:[QHW]\d+\W.*\d)"
# Each part of a time after the year: its range, and the roles whose columns may hold it.
_PARTS = {
    "quarter": (1, 4, ["quarter"]),
    "month": (1, 12, ["month"]),
    "day": (1, 366, ["day", "time", "doy"]),
    "hour": (0, 24, ["hour", "time"]),
    "minute": (0, 60, ["minute"]),
    "second": (0, 60, ["second"]),
}


def _role(label: object) -> str | None:
    key = re.sub(r"(?<=.)_(utc?|gmt|s|ms)$", "", words(label))
    # Backwards, so that "day of year" is no year.
    return next((role for role in reversed(_ROLES) if re.fullmatch(_ROLES[role], key)), None)


def is_time_name(label: object) -> bool:
    """Tell whether a label names a time or a part of one."""
    return _role(label) is not None


def find_times(cells: pd.DataFrame, options: Options) -> tuple[pd.Index, list[int]]:
    """Return the times, and the positions of the columns that hold no values."""
    columns = dict(enumerate(column for _, column in cells.items()))
    dates = [k for k, column in columns.items() if holds_dates(column)]
    clocks = [k for k, column in columns.items() if share(column, CLOCK) > 0.5]
    if named := any(isinstance(label, str) for label in cells):
        roles = {k: _role(c.name) for k, c in columns.items() if k not in clocks and c.count()}
    else:  # Only their places name the columns.
        places = ["year", "month", "day", "hour"][: 0 if dates else len(columns) - 1]
        roles = dict(enumerate(places))
    counters = [0] if roles.get(0) in ("step", "count", "week") and stamps.runs(columns[0]) else []

    claims = sorted(
        (k for k in roles if roles[k]), key=lambda k: list(_ROLES).index(roles[k] or "")
    )
    if given := options.time_column is not None:
        claims = [list(cells).index(find(options.time_column, cells.columns))]
    elif dates:
        claims = [min(dates, key=lambda k: roles.get(k) != "time")]
    elif not named:
        claims = claims[:1]
    else:  # Beside a year, "Date" may be the day of the month.
        claims.sort(key=lambda k: roles[k] != "year" or "month" not in roles.values())
    for main in claims:
        role, column = roles.get(main), columns[main]
        weak = not given and (role not in ("time", "year", "step") or not named)
        times = _labelled(column, are_weeks=role == "week")
        if times is not None:
            weak = False
        elif main in dates or share(column, r"[01]?\d[.](1[789]|20)\d\d") == 1:
            times = parse_dates(column, options.dayfirst)
        elif is_numeric(column):
            times = stamps.to_dates(column, words(column.name) if named else "")
        else:
            times = parse_dates(column, options.dayfirst) if given or role == "time" else None
        used = [main]
        if isinstance(times, pd.DatetimeIndex):
            if clocks and (times == times.normalize()).all():
                text = times.strftime("%Y-%m-%d ") + filled(columns[clocks[0]]).to_numpy(object)
                times = parse_dates(pd.Series(text, cells.index, "string[pyarrow]"), None)
            others = {k: (roles[k], columns[k]) for k in roles if k != main and k not in dates}
            is_year = role == "year" and main not in dates
            times = _refined(times, is_year, others, used, named)
        elif times is None and is_numeric(column) and (given or main == 0 or not weak):
            times = stamps.to_counts(column, required=given or role == "time")
        certain = given or main in dates or (len(used) > 1 and named)
        if times is not None and (certain or stamps.is_axis(times, strictly=weak)):
            return times, [*used, *dates, *clocks, *counters]
    if clocks:
        raise DataError("The table has times of day but no dates. Add the date to them.")
    if share(columns[0], stamps.NUMBERED) == 1 and (steps := _labelled(columns[0])) is not None:
        return steps, [0]
    _check_is_no_time(columns[0], roles.get(0) if named else None)
    return pd.RangeIndex(len(cells)), counters


def _labelled(column: pd.Series, are_weeks: bool = False) -> pd.Index | None:
    """Return the periods or the steps that a column's labels name, if they do."""
    if share(column, stamps.NUMBERED) > 0.9:
        return stamps.to_counts(filled(column).str.replace(r"^\D+", "", regex=True), required=True)
    if are_weeks and column.dtype.kind in "iuf":
        column = column.map("{:.0f}".format, na_action="ignore").astype("string[pyarrow]")
    if are_weeks and share(column, r"\d{3}[,.]\d{3}"):  # As a spreadsheet may show 202150.
        column = column.str.replace("[,.]", "", regex=True)
    return parse_periods(column, are_weeks)


def _check_is_no_time(first: pd.Series, role: str | None) -> None:
    """To count the rows in its place would close up gaps, and could run backwards."""
    is_named = role not in (None, "step", "count") or words(first.name) == "period"
    if (
        not is_numeric(first)
        and (is_named or share(first, _TIMELIKE) > 0.5)
        and first.nunique() > 1
    ):
        raise DataError(
            f"Column {first.name} seems to hold the times, but {quote(first.dropna().iloc[0])} "
            "cannot be read as one. Write them like 2024-05-10, 2024-W19 or 2024Q2, or name "
            f"another {option('time_column', 'NAME')}. If the rows are in order, delete it."
        )


def holds_dates(column: pd.Series) -> bool:
    thousands = r"\d{1,3}([.]\d{3})+(,\d+)?"
    return column.dtype.kind == "M" or share(column, f"{DATE}.*|{PERIOD}") > 0.5 > share(
        column, thousands
    )


def _refined(
    times: pd.DatetimeIndex,
    is_year: bool,
    others: dict[int, tuple[str | None, pd.Series]],
    used: list[int],
    named: bool,
) -> pd.DatetimeIndex:
    """Add the finer parts that other columns hold, and note those columns in ``used``.

    A column is a part only if its values fit, and the rows need it: they would share their
    times without it, or it is constant, or it makes the steps even. A heart rate is no hour.
    """
    parts: dict[str, np.ndarray] = {}
    start, whole_years = times, is_year and times.is_year_start.all()
    for part, (low, high, roles) in list(_PARTS.items())[0 if whole_years else 3 :]:
        k = next((k for r in roles for k in others if others[k][0] == r and k not in used), None)
        if k is None or (part == "hour" and (times != times.normalize()).any()):
            continue
        values = stamps.to_part(others[k][1], part)
        if others[k][0] == "doy":
            parts = {}
        high = 31 if part == "day" and "month" in parts else high
        if values is None or not low <= np.nanmedian(values) <= high:
            continue
        repeats = times.duplicated().mean() > (0 if named else 0.2)
        if repeats or (named and np.all((values >= low) & (values <= high))):
            finer = _assemble(start, parts | {part: values}, filled(others[k][1]).index.to_numpy())
            if repeats or not np.ptp(values) or stamps.is_even(finer):
                times, parts[part] = finer, values
                used.append(k)
    weeks = [column for role, column in others.values() if role == "week"]
    by_week = whole_years and weeks and "day" not in parts and times.has_duplicates
    if by_week and (week := stamps.to_part(filled(weeks[0]), "week")) is not None:
        # Beside months, the weeks may be those of the month.
        by_week = "month" not in parts or week.max() > 6
        if by_week:
            year = np.where(week > 1000, week // 100, start.year)
            times = week_starts(weeks[0].index.to_numpy(), year, week % 100, str(weeks[0].name))
    if "day" in parts or by_week:  # These only say the same again.
        repeated = ("quarter", "month", "doy", "week")
        used += [k for k, (role, _) in others.items() if role in repeated]
    return times


def _assemble(
    start: pd.DatetimeIndex, parts: dict[str, np.ndarray], numbers: np.ndarray
) -> pd.DatetimeIndex:
    month = parts.get("month", 3 * parts["quarter"] - 2 if "quarter" in parts else None)
    if month is not None or "day" in parts:
        start = to_times(numbers, start.year.to_numpy(), month, parts.get("day", 1))
    for part in parts.keys() & {"hour", "minute", "second"}:
        values = parts[part]
        if (wrong := (values < 0) | (values > _PARTS[part][1])).any():
            raise DataError(f"Row {numbers[wrong][0]}: {values[wrong][0]:g} is not a valid {part}.")
        start += pd.to_timedelta(values, part).round("s").to_numpy("m8[us]")
    return start
