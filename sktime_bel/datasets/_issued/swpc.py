"""SWPC's forecasts as text: the daily report, the three-day products and the 27-day outlook."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from sktime_bel.datasets._base import DataError
from sktime_bel.quantities import quantity

#: The time of issue, the time that is forecast, the quantity and its value.
Entry = tuple[datetime, datetime, str, float]

_FLUX = "f107_observed"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_DAY, _BEFORE_MIDNIGHT = timedelta(days=1), timedelta(hours=2)
# Some of NCEI's copies lack the leading colon.
_STAMP = re.compile(rf"issued: *(\d{{4}}) +({_MONTH}) +(\d\d?) +(\d\d)(\d\d)")
_ANY_SPAN = r"\d+ ?[a-z]+ ?- ?\d+ ?[a-z]+"
# Three values follow each of these. In the report, each Ap stands behind Fredericksburg's A.
_DAILY = (
    ("ap", r"predicted afr/ap +{span} +[^/]+/([^-]+)-[^/]+/([^-]+)-[^/]+/(.+)"),
    ("ap", r"predicted ap +{span} +(\d+)-(\d+)-(\d+)"),
    ("ap", r"a_planetary +(\d+) +(\d+) +(\d+)"),
    (_FLUX, r"predicted +{span} +(\d+)/(\d+)/(\d+)"),
    (_FLUX, r":10cm_flux:\s+(\d+) +(\d+) +(\d+)"),
)
_PATTERNS = [(name, re.compile(text.format(span=_ANY_SPAN))) for name, text in _DAILY]
# The days of those values stand before them on their line, or else once above all sections.
_DAILY_SPAN = re.compile(
    rf"predicted(?: afr/ap| ap)? +(\d\d?) ?({_MONTH}) ?- ?(\d\d?) ?({_MONTH}) +\S+[-/]"
)
_DAILY_DATES = re.compile(rf":prediction_dates: +\d{{4}} +({_MONTH}) +(\d\d?)")
_KP_HEADER = re.compile(rf"({_MONTH}) +(\d\d?)\s+" * 3 + "00-03ut")
_KP_ROW = re.compile(r"^ *(\d\d)-\d\dut" + r" +(\d(?:\.\d+)?)(?: *\(g\d\))?" * 3, re.M)
_OUTLOOK_ROW = re.compile(rf"^(\d{{4}}) +({_MONTH}) +(\d\d) +(\d+) +(\d+) +\d+ *$", re.M)


def recognise(text: str) -> bool:
    return _STAMP.search(text[:2000].lower()) is not None


def entries(text: str) -> list[Entry]:
    """Return the forecasts of one product, or of several that follow one another."""
    text = text.lower()
    stamps = list(_STAMP.finditer(text))
    found: list[Entry] = []
    for stamp, end in zip(stamps, [*(s.start() for s in stamps[1:]), len(text)], strict=False):
        year, month, day, hour, minute = stamp.groups()
        issued = datetime(int(year), _MONTHS.index(month) + 1, int(day), int(hour), int(minute))
        found += _product(text[stamp.end() : end], issued)
    return [
        (issued, time, name, value)
        for issued, time, name, value in found
        if quantity(name).possible[0] <= value <= quantity(name).possible[1]  # Some are slips.
    ]


def _product(text: str, issued: datetime) -> Iterator[Entry]:
    """Yield the values of each table under that table's own dates. The prose names other days."""
    yield from _outlook(text, issued)
    yield from _daily(text, issued)
    yield from _three_hourly(text, issued)


def _outlook(text: str, issued: datetime) -> Iterator[Entry]:
    for year, month, day, flux, ap in _OUTLOOK_ROW.findall(text):
        time = datetime(int(year), _MONTHS.index(month) + 1, int(day))
        yield issued, time, _FLUX, float(flux)
        yield issued, time, "ap", float(ap)


def _daily(text: str, issued: datetime) -> Iterator[Entry]:
    if (first := _first_day(text, issued)) is None:
        return
    # A few reports are stamped earlier than they can have come out.
    issued = max(issued, first - _BEFORE_MIDNIGHT) if "afr/ap" in text else issued
    for name, pattern in _PATTERNS:
        for k, value in enumerate(found.groups() if (found := pattern.search(text)) else ()):
            if value.strip().isdecimal():
                yield issued, first + k * _DAY, name, float(value)


def _first_day(text: str, issued: datetime) -> datetime | None:
    """Return the first of the three days for which Ap and the flux are given."""
    if dates := _DAILY_DATES.search(text):
        return _nearest(dates[1], int(dates[2]), issued)
    # The report gives the days twice. Now and then one span is garbled, or is yesterday's.
    starts = []
    for first_day, first_month, last_day, last_month in _DAILY_SPAN.findall(text):
        with suppress(DataError):
            first = _nearest(first_month, int(first_day), issued)
            if first + 2 * _DAY == _nearest(last_month, int(last_day), issued):
                starts.append(first)
    return max(starts, default=None)


def _three_hourly(text: str, issued: datetime) -> Iterator[Entry]:
    if not (rows := _KP_ROW.findall(text)):
        return
    if not (header := _KP_HEADER.search(text)):
        raise DataError("Its table of Kp has no dates above it. Download the file again.")
    months = header.groups()[::2]
    numbers = map(int, header.groups()[1::2])
    days = [_nearest(month, day, issued) for month, day in zip(months, numbers, strict=True)]
    for hour, *values in rows:
        for day, value in zip(days, values, strict=True):
            yield issued, day + timedelta(hours=int(hour)), "kp", round(3 * float(value)) / 3


def _nearest(month: str, day: int, issued: datetime) -> datetime:
    """Give a date the year that brings it nearest to the issue."""
    number = _MONTHS.index(month) + 1
    year = issued.year + round((issued.month - number) / 12)
    try:
        return datetime(year, number, day)
    except ValueError:
        raise DataError(f"It forecasts {day} {month.title()} {year}, which is no date.") from None
