"""NASA's OMNI data: hourly and finer files, OMNIWeb listings and CDAWeb exports."""

import re

import numpy as np

from sktime_bel.datasets._base import DataError, Options, Rows, option
from sktime_bel.datasets._formats import layouts, table
from sktime_bel.datasets._formats.cells import split
from sktime_bel.datasets._formats.dates import to_times
from sktime_bel.datasets._formats.layouts import Layout, Row
from sktime_bel.datasets._formats.times import is_time_name
from sktime_bel.datasets._names import KP_CODES, names_quantity, standard_names
from sktime_bel.datasets._source import TRUNCATED, Source, open_source
from sktime_bel.datasets._values import is_nines

#: How the .fmt file starts that names a listing's columns.
FORMAT_TITLE = "FORMAT OF THE SUBSETTED FILE"
CDAWEB_MARKS = re.compile(r"(?i)yyyy.mm.dd.?Thh.mm.ss.sss.?Z|center.of.hour")


def _is_omni(row: Row) -> bool:
    """The time is followed by whole numbers: the spacecraft, and how many points they gave."""
    dated = 1900 <= row[1] < 2100 and 1 <= row[2] <= 366 and row[3] < 24
    return dated and all(row[word] % 1 == 0 for word in range(1, 9))


_INDICES = {KP_CODES: 39, "ap": 50, "dst": 41, "ae": 42, "al": 53, "au": 54}
_SUN = {"sunspots": 40, "f107": 51}
_WIND = {"b": 9, "by": 16, "bz": 17, "density": 24, "speed": 25, "pressure": 29}
_HOURLY = [Layout((55, 56, 57), "year day hour", "1h", _INDICES | _SUN | _WIND, _is_omni)]

_FINE_INDICES = {"sym-h": 42, "ae": 38, "al": 39, "au": 40}
_FINE_WIND = {"b": 14, "by": 18, "bz": 19, "density": 26, "speed": 22, "pressure": 28}
_FINE = [
    Layout((46,), "year day hour minute", "1min", _FINE_INDICES | _FINE_WIND, _is_omni),
    Layout((49,), "year day hour minute", "5min", _FINE_INDICES | _FINE_WIND, _is_omni),
]


def is_omni2(source: Source) -> bool:
    return layouts.recognise(source.head, _HOURLY)


def parse_omni2(source: Source, options: Options) -> list[Rows]:
    return [_hourly_or_longer(rows) for rows in layouts.parse(source.text, _HOURLY)]


def _hourly_or_longer(rows: Rows) -> Rows:
    """Daily and 27-day averages share the hourly layout, with every hour 0."""
    rows.step = None if len(rows.times) > 1 and rows.times.is_normalized else "1h"
    return rows


def is_fine(source: Source) -> bool:
    # A listing may happen to be as wide, but it has names.
    return layouts.recognise(source.head, _FINE) and not _listing_labels(source)


def parse_fine(source: Source, options: Options) -> list[Rows]:
    return layouts.parse(source.text, _FINE)


def is_listing(source: Source) -> bool:
    rows, position = layouts.first_rows(source.head)
    row = rows[0] if rows else []
    above = layouts.line_above(source.head, position).split()
    start = re.match(r"(19|20)\d\d (\d{1,3}) (\d\d?) [-\d]", " ".join(row))
    if not start or not 1 <= int(start[2]) <= 366 or int(start[3]) >= 24:
        return False
    if re.fullmatch(r"(YEAR DOY HR|YYYY DOY HR MN)[ \d]+", " ".join(above).upper()):
        return True
    if sum(map(is_time_name, above)) > 1 or len(above) == len(row):
        return False  # It has a header of the user's own.
    # Year, month and day look alike, but no day is 0 or has OMNIWeb's widths, and none is past 23.
    starts = re.findall(r"(?m)^\s*\d{4}\s+(\d+)\s+(\d+)\s", source.head)
    day, hour = np.array(starts or [(0, 24)], float).T
    widths = re.search(r"(?m)^\d{4} [ \d]{2}\d [ \d]\d[ -]", source.head)
    return bool(hour.max() < 24 and (widths or hour.min() == 0 or day.max() > 12))


def parse_listing(source: Source, options: Options) -> list[Rows]:
    labels = options.columns or _listing_labels(source)
    body, numbers = layouts.data_lines(re.split(r"(?i)</pre>", source.text)[0])
    words = range(1, max(4, len(body[0].split())) + 1)
    year, day, hour, *values = layouts.to_numbers(body, numbers, len(words), words).values()
    aligned = len(body) > 2 and len(set(map(len, body[:-1]))) == 1
    if aligned and len(body[-1]) < len(body[0]) and source.text.endswith(body[-1]):
        raise DataError(f"Row {numbers[-1]} is cut short. {TRUNCATED}")
    by_minute = len(values) > 1 and len(labels) != len(values) and _are_minutes(values[0], hour)
    times = to_times(numbers, year, None, day, hour, values.pop(0) if by_minute else 0)
    if not labels or len(labels) != len(values):
        raise DataError(
            "An OMNIWeb listing does not name its columns. Keep its .fmt file beside it, under "
            f"the same name. Name the {len(values)} after the time if you have none, as in "
            f"{option('columns', 'kp,dst')}" + (f"; got {len(labels)}." if labels else ".")
        )
    names = [KP_CODES if name == "kp" else name for name in standard_names(labels)]
    rows = _drop_other_fills(Rows(times, dict(zip(names, values, strict=True)), numbers))
    return [rows if by_minute else _hourly_or_longer(rows)]


def _listing_labels(source: Source) -> list[str]:
    """Return the names on the page that OMNIWeb shows, or in the .fmt file beside a listing."""
    if page := re.search(r"Selected parameters:(.*?)^\s*Y", source.head, re.S | re.M):
        return re.findall(r"^ *\d+ +(\S.*)", page[1], re.M)
    stem = re.sub(r"(?i)(\.(lst|txt|dat|gz|bz2|xz|zip))+$", "", source.path.name)
    for ending in (".fmt", ".FMT", ".fmt.txt"):
        if (beside := source.path.with_name(stem + ending)).is_file():
            items = re.findall(r"(?m)^ *\d+ +(\S.*?) +[IFE]\d[\d.]* *$", open_source(beside).text)
            return [label for label in items[3:] if label.lower() != "minute"]
    return []


def _are_minutes(column: np.ndarray, hour: np.ndarray) -> bool:
    within_hour = np.diff(column)[np.diff(hour) == 0]
    in_range = np.isin(column, np.arange(60)).all()
    return bool(in_range and 2 * np.count_nonzero(within_hour) >= len(column) - 1 > 0)


def parse_cdaweb(source: Source, options: Options) -> list[Rows]:
    last_line = source.text[-2000:].rpartition("\n")[2]
    if "GLOBAL ATTRIBUTES" in source.head and last_line[:1].isdigit():
        raise DataError(f"The last row is cut short. {TRUNCATED}")
    # Labels such as "BZ,_GSM" may hold an unquoted comma.
    rows, *_ = table.to_rows(split(source.text.replace(",_", "_")), options)
    if (rows.times.dtype.kind == "M") and (rows.times.minute == 30).all():
        rows.times, rows.step = rows.times.floor("h"), "1h"  # Stamped in the middle of the hour.
    return [_drop_other_fills(rows)]


def _drop_other_fills(rows: Rows) -> Rows:
    """In columns that we do not know, OMNI's fill is all nines, positive and the largest value."""
    for name, values in rows.values.items():
        if not names_quantity(name):
            size = np.abs(values)
            # CDAWeb rounds the temperature's 9999999 to 1e7.
            fills = (is_nines(values) | (values == 1e7)) & ((values > 9) | (size >= 1e30))
            largest = size[~fills & ~np.isnan(size)].max(initial=0)
            rows.values[name] = np.where(fills & (size > largest), np.nan, values)
    return rows
