"""Times from their parts, and from text once the order of day and month is beyond doubt."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, quote

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
#: How a date starts, and a time of day. Both serve Python's ``re`` and Arrow.
DATE = (
    r"(?:\d{4}[-/]\d\d?|\d{1,5}[-/.] ?\d\d?[-/.] ?\d\d?|\d\d?/\d{4}|\d{8}[Tt _/]\d\d"
    r"|\d{4}[- ]?[QqM]\d|\d{4} \d\d \d\d"
    rf"|(?:[A-Za-z]{{3,9}},? )?(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*\d"
    rf"|{_MONTH}[-/., ]+\d)|\d{{4}}[- ]{_MONTH})"
)
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC?|GMT)?(?:[-+]\d\d:?\d\d)?"
# Cuts off the zone, which must be an offset: pandas would read UTC+2 as two hours behind.
_ZONE = r"(?:(?:Z|UTC?|GMT)|(?:UTC?|GMT)? ?([-+])(\d\d?):?(\d\d)?)"
# Before a time without seconds, a bare hyphen may as well begin a date's zone.
_JOINT = r"(?:,? (?:AT |- )?| ?[/@] ?|[T_,]|-(?=\d\d:\d\d:))"
_STAMP = rf"^(.*?)(?:{_JOINT}(\d\d?:[\d:.,]+(?: ?[AP]M)?))? ?(?(2){_ZONE}|(?:Z|UTC?))?$"
_REWRITES = (
    # A time as file names have it, which cannot hold a colon.
    (r"(\d[-/.]\d+[-/.]\d+[T _]\d\d?)[-_.H](\d\d)(?:[-_.M](\d\d)S?)?( ?[AP]M|Z)?$", r"\1:\2:\3\4"),
    (r"^(\d{4})(\d\d)(\d\d)([T _/]\d\d):?(\d\d)?:?(\d\d)?", r"\1-\2-\3\4:\5:\6"),
    (r"(\d[-/.]\d+[-/.]\d+[T /]\d\d?)(?:H|::)?( ?[AP]M|Z)?$", r"\1:00\2"),
    (r":(\D|$)", r"\1"),
    (r"^(\d{4})(?:M| (Q))(\d\d?)$", r"\1-\2\3"),
    (r"^(\d\d?)[-/. ](\d{4})$", r"\2-\1"),
    (r"^([A-Z]{3,9}[-/. ]+\d\d)$", r"1 \1"),
)
_DAY_AND_MONTH = r"^(\d\d?)[-/., ]+(\d\d?)[-/., ]+(\d{4}|\d\d)\.?$"


def filled(cells: pd.Series) -> pd.Series:
    if cells.isna().any():
        raise DataError(f"Row {cells.isna().idxmax()} has no time. Fill it in or delete the row.")
    return cells


def parse_dates(cells: pd.Series, dayfirst: bool | None) -> pd.DatetimeIndex:
    """Return a column of dates as UTC times without a zone; a time with no offset is UTC."""
    if filled(cells).dtype.kind == "M":
        times = pd.DatetimeIndex(cells).as_unit("us")
        wall = times.tz_localize(None)
        return wall if times.tz is None else _to_utc(wall, times.tz_convert(None))
    if cells.str.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+Z?)?").all():
        times = pd.to_datetime(cells.str.removesuffix("Z"), format="ISO8601", errors="coerce")
        if times.notna().all():
            return pd.DatetimeIndex(times).as_unit("us")
    text = cells.astype(object).str.upper().str.split().str.join(" ")
    for pattern, replacement in _REWRITES:
        text = text.str.replace(pattern, replacement, regex=True)
    date, clock, sign, hours, minutes = (part for _, part in text.str.extract(_STAMP).items())
    zone = pd.to_timedelta(60 * hours.astype(float) + minutes.astype(float).fillna(0), "min")
    zone = zone.mask(sign == "-", -zone).fillna(pd.Timedelta(0)).dt.as_unit("us")
    wall = _days(date, dayfirst) + _clock(clock.fillna("0:00"))
    if (wrong := wall.isna() | (zone.abs() > pd.Timedelta(hours=14))).any():
        raise DataError(
            f"Row {wrong.idxmax()}: {quote(cells[wrong.idxmax()])} is not a valid date or time. "
            "Write it like 2024-05-10 18:00, with any time zone as an offset like +02:00."
        )
    return _to_utc(pd.DatetimeIndex(wall), pd.DatetimeIndex(wall - zone))


def _to_utc(wall: pd.DatetimeIndex, utc: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Local months, and local days across summer time, are regular only by their own dates."""
    by_date = (wall == wall.normalize()).all()
    return wall if by_date and ((wall - utc).nunique() > 1 or (wall.day == 1).all()) else utc


def _parse(text: pd.Series, format: str = "mixed") -> pd.Series:
    codes, distinct = text.factorize(use_na_sentinel=False)
    times = pd.to_datetime(distinct, format=format, errors="coerce").as_unit("us")
    return pd.Series(times[codes], text.index)


def _clock(text: pd.Series) -> pd.Series:
    since = _parse("2000-01-01 " + text.str.replace("^24:", "0:", regex=True))
    days = pd.to_timedelta(text.str.startswith("24:").astype(int), "D")
    return (since - pd.Timestamp("2000-01-01") + days).dt.as_unit("us")


def _days(text: pd.Series, dayfirst: bool | None) -> pd.Series:
    parts = text.str.extract(_DAY_AND_MONTH).dropna()
    short = ~text.str.contains(r"\d{4}")
    # pandas would fill in a missing year, and take what follows a date for a time or a zone.
    text = text.where(text.str.fullmatch(rf"(?:{DATE}|\d{{4}}(?:\.\d)?)[\dSTNDRH/., -]*"))
    text = text.where(text.str.count(r"\d+") <= 3)
    if len(parts):
        day, month = (0, 1) if _is_dayfirst(parts.astype(int), text, dayfirst) else (1, 0)
        year = parts[2].str.rjust(3, "0").str.rjust(4, "2")
        text[parts.index] = year + "-" + parts[month].str.zfill(2) + "-" + parts[day].str.zfill(2)
    ordinal = text.str.fullmatch(r"\d{4}-\d{3}", na=False)
    days = _parse(text.mask(ordinal)).fillna(_parse(text.where(ordinal), "%Y-%j"))
    days = days.where(days.dt.year > 1)
    # Two digits mean the latest such year that is not far in the future.
    future = short & (days.dt.year > datetime.now(UTC).year + 1)
    return days.mask(future, days[future] - pd.DateOffset(years=100))


def _is_dayfirst(parts: pd.DataFrame, text: pd.Series, given: bool | None) -> bool:
    if given is not None:
        return given
    row, (a, b, year) = (parts[0] != parts[1]).idxmax(), (parts[k] for k in parts)
    changes = (parts.diff() != 0).sum()
    if (year < 100).all() and changes[2] > changes[:2].max() and (a > 1).any():
        doubt = "it may start with its year; if so, write years in full. Or is it day or month?"
    elif (a > 12).any() and (b > 12).any():
        one, other = (a > 12).idxmax(), (b > 12).idxmax()
        raise DataError(
            f"Row {one} has the day first, {quote(text[one])}, and row {other} the month, "
            f"{quote(text[other])}. Write them one way."
        )
    elif max(a.max(), b.max()) > 12 or (a == b).all():
        return not (b > 12).any()
    else:
        doubt = "the day or the month may come first."
    raise DataError(
        f"Row {row}: {quote(text[row])} is ambiguous, for {doubt} Say which: dayfirst=True "
        "(--dayfirst) or dayfirst=False (--monthfirst)."
    )


def to_times(
    numbers: np.ndarray,
    year: np.ndarray,
    month: np.ndarray | None = None,
    day: np.ndarray | int = 1,
    hour: np.ndarray | float = 0,
    minute: np.ndarray | float = 0,
) -> pd.DatetimeIndex:
    """Build times from their parts; without a month, ``day`` is the day of the year."""
    unit = "Y" if month is None else "M"
    y, m, d, h = np.broadcast_arrays(year, 1 if month is None else month, day, hour)
    valid = (h >= 0) & (h <= 24) & (minute >= 0) & (minute < 60)
    for part, top in ((y, 9999), (m, 12), (d, 366)):
        valid &= (part >= 1) & (part <= top) & (part == np.floor(part))
    if valid.all():
        start = ((y - 1970) * 12 + m - 1).astype(np.int64).astype("M8[M]")
        days = start.astype("M8[D]") + (d - 1).astype(np.int64).astype("m8[D]")
        valid = days.astype(f"M8[{unit}]") == start.astype(f"M8[{unit}]")
    if not valid.all():
        row = numbers[np.argmin(valid)]
        raise DataError(f"Row {row}: this date or hour does not exist. Is it mistyped?")
    clock = np.round(h * 3600 + minute * 60).astype(np.int64).astype("m8[s]")
    return pd.DatetimeIndex((days + clock).astype("M8[us]"))


def through_day(days: pd.DatetimeIndex, per_day: int) -> pd.DatetimeIndex:
    """Return the start of each of a day's equal intervals, day after day."""
    clock = (np.arange(per_day) * (24 // per_day)).astype("m8[h]")
    return pd.DatetimeIndex((days.to_numpy()[:, None] + clock).ravel())
