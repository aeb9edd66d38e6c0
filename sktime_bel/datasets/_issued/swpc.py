"""SWPC's forecasts as text: the daily report, the three-day products and the 27-day outlook."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from sktime_bel.datasets._base import DataError
from sktime_bel.quantities import quantity

#: The time of issue, the time that is forecast, the quantity and its value.
Entry = tuple[datetime, datetime, str, float]

_FLUX = "f107_observed"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_DAY, _BEFORE_MIDNIGHT = timedelta(days=1), timedelta(hours=2)
_STAMP = re.compile(rf":issued: *(\d{{4}}) +({_MONTH}) +(\d\d?) +(\d\d)(\d\d)")
_SPAN = re.compile(rf"(\d\d?) ?({_MONTH}) ?- ?\d\d? ?{_MONTH}")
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
_KP_DAYS = re.compile(rf"^ +({_MONTH}) +(\d\d?) +{_MONTH} +\d\d? +{_MONTH} +\d\d?\s+00-03ut", re.M)
_KP_ROW = re.compile(r"^(\d\d)-\d\dut" + r" +(\d(?:\.\d+)?)(?: *\(g\d\))?" * 3, re.M)
_DATES = re.compile(rf":prediction_dates: +\d{{4}} +({_MONTH}) +(\d\d?)")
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
    for year, month, day, flux, ap in _OUTLOOK_ROW.findall(text):
        time = datetime(int(year), _MONTHS.index(month) + 1, int(day))
        yield from ((issued, time, _FLUX, float(flux)), (issued, time, "ap", float(ap)))
    # The days stand above several sections, and now and then one of them is mistyped.
    days = [pair[::-1] for pair in _SPAN.findall(text)]
    days += _KP_DAYS.findall(text) + _DATES.findall(text)
    if not days:
        return
    first = _nearest(
        *Counter((month, int(day)) for month, day in days).most_common(1)[0][0], issued
    )
    # A few reports are stamped earlier than they can have come out.
    issued = max(issued, first - _BEFORE_MIDNIGHT) if "afr/ap" in text else issued
    for name, pattern in _PATTERNS:
        for k, value in enumerate(found.groups() if (found := pattern.search(text)) else ()):
            if value.strip().isdecimal():
                yield issued, first + k * _DAY, name, float(value)
    for hour, *values in _KP_ROW.findall(text):
        for k, value in enumerate(values):
            time = first + k * _DAY + timedelta(hours=int(hour))
            yield issued, time, "kp", round(3 * float(value)) / 3


def _nearest(month: str, day: int, issued: datetime) -> datetime:
    """Give a date the year that brings it nearest to the issue."""
    number = _MONTHS.index(month) + 1
    year = issued.year + round((issued.month - number) / 12)
    try:
        return datetime(year, number, day)
    except ValueError:
        raise DataError(f"It forecasts {day} {month.title()} {year}, which is no date.") from None
