"""Parse dates as people and spreadsheets spell them."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sktime_bel.datasets._base import DataError, quote

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?i:{'|'.join(_MONTHS)})[A-Za-z]*"
#: How a date starts, and a time of day. Both serve Python's ``re`` and Arrow.
DATE = (
    r"(?:\d{4}[-/]\d\d?|\d{1,5}[-/.] ?\d\d?[-/.] ?\d\d?|\d\d?/\d{4}|\d{8}[Tt ]\d\d"
    r"|\d{4}[- ]?[QqM]\d"
    rf"|(?:[A-Za-z]{{3,9}},? )?(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*\d"
    rf"|{_MONTH}[-/., ]+\d)|\d{{4}}[- ]{_MONTH})"
)
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC?|GMT)?(?:[-+]\d\d:?\d\d)?"

_TIME = (
    r"^(?P<date>.*?)(?:(?:,? +(?:at )?|t|_)(?P<h>\d\d?)"
    r"(?::(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?)"
    r" ?(?P<half>[ap]m)? ?(?:z|utc?|gmt)? ?(?:(?P<sign>[-+])(?P<oh>\d\d?):?(?P<om>\d\d)?)?)?$"
)
# Spellings that are first brought to the form above.
_REWRITES = (
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", ""),
    (r"(\d)(st|nd|rd|th)\b", r"\1"),
    (r"^(\d{4})(\d\d)(\d\d)($|[t _])", r"\1-\2-\3\4"),
    (r"(-\d\d[t _]\d\d)(\d\d)(\d\d)", r"\1:\2:\3"),
    (r"(-\d\d[t _]\d\d)(\d\d)", r"\1:\2"),
    (r"(\d[-/.]\d+[-/.]\d+[t ]\d\d?)h?( ?[ap]m|z)?$", r"\1:00\2"),
    (r" ?(z|utc?|gmt)$", ""),
)
_GAP = r"[-/., ]+"
_NAME = r"(?P<name>[a-z]{3})[a-z]*"
# "a" and "b" are the day and the month, in an order that the whole column decides.
_FORMS = (
    rf"(?P<y>\d{{4}}){_GAP}(?P<m>\d\d?)(?:{_GAP}(?P<d>\d\d?))?",
    rf"(?P<a>\d\d?){_GAP}(?P<b>\d\d?){_GAP}(?P<y>\d{{4}}|\d\d)",
    rf"(?P<d>\d\d?)[-/. ]*{_NAME}[-/., ]*(?P<y>\d{{4}}|\d\d)",
    rf"{_NAME}{_GAP}(?P<d>\d\d?){_GAP}(?P<y>\d{{4}}|\d\d)",
    rf"(?P<y>\d{{4}})[-/. ]*{_NAME}(?:[-/. ]*(?P<d>\d\d?))?",
    rf"{_NAME}{_GAP}(?P<y>\d{{4}}|\d\d)",
    rf"(?P<m>\d\d?){_GAP}(?P<y>\d{{4}})",
    r"(?P<y>\d{4})(?:[- ]?q(?P<q>[1-4])|m(?P<m>\d\d?)|[-/ ](?P<doy>\d{3}))?",
)


def parse_dates(cells: pd.Series, dayfirst: bool | None) -> pd.DatetimeIndex:
    """Return a column of dates as UTC times without a zone; a time with no offset is UTC."""
    if cells.isna().any():
        raise DataError(f"Row {cells.isna().idxmax()} has no time. Fill it in or delete the row.")
    if cells.dtype.kind == "M":
        times = pd.DatetimeIndex(cells).as_unit("us")
        wall = times.tz_localize(None)
        return wall if times.tz is None else _to_utc(wall, times.tz_convert(None))
    text = pa.array(cells.str.removesuffix("Z"))
    try:
        return pd.DatetimeIndex(np.array(text.cast(pa.timestamp("us"))))
    except pa.ArrowInvalid:
        pass  # Not plain ISO 8601.
    text = pc.utf8_lower(pc.replace_substring_regex(text, "[\\s\xa0\u202f]+", " "))
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    parts = pc.extract_regex(text, _TIME)
    days = _days(pc.struct_field(parts, "date"), cells, dayfirst)
    hour, minute, second, zone_hour, zone_minute = (
        np.nan_to_num(_field(parts, name)) for name in ("h", "m", "s", "oh", "om")
    )
    _check((hour <= 24) & (minute < 60) & (second <= 60) & (zone_hour <= 14), cells)
    hour = np.where(_is(parts, "half", ""), hour, hour % 12 + 12 * _is(parts, "half", "pm"))
    wall = days + _duration(3600 * hour + 60 * minute + second)
    zone = np.where(_is(parts, "sign", "-"), -60, 60) * (60 * zone_hour + zone_minute)
    return _to_utc(pd.DatetimeIndex(wall), pd.DatetimeIndex(wall - _duration(zone)))


def _to_utc(wall: pd.DatetimeIndex, utc: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Local months, and local days across summer time, are regular only by their own dates."""
    by_date = (wall == wall.normalize()).all()
    return wall if by_date and ((wall - utc).nunique() > 1 or (wall.day == 1).all()) else utc


def _duration(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype(np.int64).astype("m8[us]")


def _field(parts: pa.Array, name: str) -> np.ndarray:
    text = pc.replace_substring(pc.struct_field(parts, name), ",", ".")
    return np.array(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()), float)


def _is(parts: pa.Array, name: str, value: str) -> np.ndarray:
    return np.array(pc.equal(pc.struct_field(parts, name), value), bool)


def _check(valid: np.ndarray, cells: pd.Series) -> None:
    if not valid.all():
        at = int(np.argmin(valid))
        raise DataError(
            f"Row {cells.index[at]}: {quote(cells.iloc[at])} is not a valid date or time. Write "
            "it like 2024-05-10 18:00, with any time zone as an offset like +02:00."
        )


def _days(text: pa.Array, cells: pd.Series, dayfirst: bool | None) -> np.ndarray:
    part = {name: np.full(len(cells), np.nan) for name in ("y", "m", "d", "a", "b", "q", "doy")}
    for form in _FORMS:
        todo = np.isnan(part["y"])
        if not todo.any():
            break
        found = pc.extract_regex(text, f"^{form}\\.?$")
        todo &= np.array(found.is_valid(), bool)
        for name in (field.name for field in found.type):
            if name == "name":
                months = pc.index_in(pc.struct_field(found, name), pa.array(_MONTHS))
                part["m"][todo] = np.array(months.fill_null(-1))[todo] + 1
            else:
                part[name][todo] = _field(found, name)[todo]
    year, a, b = part["y"], part["a"], part["b"]
    _check(~np.isnan(year), cells)
    if not np.isnan(a).all():
        day, month = (a, b) if _is_dayfirst(a, b, year, cells, dayfirst) else (b, a)
        part["d"], part["m"] = np.fmax(part["d"], day), np.fmax(part["m"], month)
    # Two digits mean the latest such year that is not far in the future.
    latest = datetime.now(UTC).year + 1
    year = np.where(year < 100, latest - (latest - year) % 100, year)
    month = np.nan_to_num(np.fmax(part["m"], 3 * part["q"] - 2), nan=1)
    day = np.nan_to_num(np.fmax(part["d"], part["doy"]), nan=1)
    start = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    days = start.astype("M8[D]") + (day - 1).astype(np.int64).astype("m8[D]")
    in_year = days.astype("M8[Y]") == start.astype("M8[Y]")
    exists = np.where(np.isnan(part["doy"]), days.astype("M8[M]") == start, in_year)
    _check(exists & (month >= 1) & (month <= 12), cells)
    return days.astype("M8[us]")


def _is_dayfirst(
    a: np.ndarray, b: np.ndarray, year: np.ndarray, cells: pd.Series, given: bool | None
) -> bool:
    if given is not None:
        return given
    row = int(np.argmax(np.abs(a - b) > 0))
    cure = "Say which: dayfirst=True (--dayfirst) or dayfirst=False (--monthfirst)."
    changes = [np.count_nonzero(np.diff(part)) for part in (a, b, year)]
    if (year < 100).all() and changes[2] > max(changes[:2]) and (a > 1).any():
        raise DataError(
            f"Row {cells.index[row]}: {quote(cells.iloc[row])} is ambiguous, for it may start with "
            f"its year; if so, write years in full. Or is it the day or the month? {cure}"
        )
    if (a > 12).any() and (b > 12).any():
        one, other = int(np.argmax(a > 12)), int(np.argmax(b > 12))
        raise DataError(
            f"Row {cells.index[one]} has the day first, {quote(cells.iloc[one])}, and row "
            f"{cells.index[other]} the month, {quote(cells.iloc[other])}. Write them one way."
        )
    if not (a > 12).any() and not (b > 12).any() and (np.abs(a - b) > 0).any():
        raise DataError(
            f"Row {cells.index[row]}: {quote(cells.iloc[row])} is ambiguous, for the day or the "
            f"month may come first. {cure}"
        )
    return not (b > 12).any()
