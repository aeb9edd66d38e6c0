"""NASA's OMNI data: OMNI2 files, OMNIWeb listings and CDAWeb exports."""

import re

import numpy as np

from sktime_bel.datasets._base import DataError, Options, Rows, option
from sktime_bel.datasets._formats import table
from sktime_bel.datasets._formats.cells import split
from sktime_bel.datasets._formats.lines import (
    data_lines,
    first_row,
    fixed_width,
    to_numbers,
    to_times,
)
from sktime_bel.datasets._formats.times import is_time_name
from sktime_bel.datasets._names import KP_CODES, names_quantity, standard_names
from sktime_bel.datasets._source import TRUNCATED, Source, open_source
from sktime_bel.datasets._values import is_nines

# Each quantity's word in an OMNI2 row, counted from 1 as NASA does.
_WORDS = {
    KP_CODES: 39,
    "ap": 50,
    "dst": 41,
    "ae": 42,
    "al": 53,
    "au": 54,
    "sunspots": 40,
    "f107": 51,
    "b": 9,
    "by": 16,
    "bz": 17,
    "density": 24,
    "speed": 25,
    "pressure": 29,
}
_WIDTHS = (55, 56, 57)
#: How the .fmt file starts that names a listing's columns.
FORMAT_TITLE = "FORMAT OF THE SUBSETTED FILE"


def _starts_with_time(row: list[str]) -> bool:
    match = re.match(r"(19|20)\d\d (\d{1,3}) (\d\d?) [-\d]", " ".join(row))
    return match is not None and 1 <= int(match[2]) <= 366 and int(match[3]) < 24


def is_omni2(source: Source) -> bool:
    row, _ = first_row(source.head)
    return len(row) in _WIDTHS and _starts_with_time(row) and row[3].isdigit()


def parse_omni2(source: Source, options: Options) -> list[Rows]:
    use = [0, 1, 2, *(word - 1 for word in _WORDS.values())]
    fields = fixed_width(source.data, _WIDTHS, use)
    if fields is None:
        lines, numbers = data_lines(source.text)
        fields = to_numbers(lines, numbers, _WIDTHS, use)
    else:
        numbers = np.arange(1, fields.shape[1] + 1)
    year, day, hour, *values = fields
    times = to_times(numbers, year, None, day, hour)
    return [Rows(times, dict(zip(_WORDS, values, strict=True)), numbers, _step(hour))]


def _step(hour: np.ndarray) -> str | None:
    """Daily and 27-day averages share the hourly layout, with every hour 0."""
    return "1h" if hour.any() or len(hour) == 1 else None


def is_listing(source: Source) -> bool:
    row, above = first_row(source.head)
    if not _starts_with_time(row):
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
    lines, numbers = data_lines(re.split(r"(?i)</pre>", source.text)[0])
    year, day, hour, *values = to_numbers(lines, numbers, [max(4, len(lines[0].split()))])
    aligned = len(lines) > 2 and len(set(map(len, lines[:-1]))) == 1
    if aligned and len(lines[-1]) < len(lines[0]) and source.text.endswith(lines[-1]):
        raise DataError(f"Row {numbers[-1]} is cut short. {TRUNCATED}")
    step = _step(hour)
    if len(values) > 1 and len(labels) != len(values) and _are_minutes(values[0], hour):
        hour, step = hour + values.pop(0) / 60, None
    if not labels or len(labels) != len(values):
        raise DataError(
            "An OMNIWeb listing does not name its columns. Keep its .fmt file beside it, under "
            f"the same name. Name the {len(values)} after the time if you have none, as in "
            f"{option('columns', 'kp,dst')}" + (f"; got {len(labels)}." if labels else ".")
        )
    names = [KP_CODES if name == "kp" else name for name in standard_names(labels)]
    times = to_times(numbers, year, None, day, hour)
    return [_drop_other_fills(Rows(times, dict(zip(names, values, strict=True)), numbers, step))]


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


def is_cdaweb(source: Source) -> bool:
    return re.search(r"(?i)yyyy.mm.dd.?Thh.mm.ss.sss.?Z|center.of.hour", source.head) is not None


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
