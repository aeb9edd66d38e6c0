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
from sktime_bel.datasets._names import is_known, standard_names
from sktime_bel.datasets._source import TRUNCATED, Source
from sktime_bel.datasets._values import is_nines

# Each quantity's word in an OMNI2 row, counted from 1 as NASA does.
_WORDS = {
    "kp_x10": 39,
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


def _starts_with_time(row: list[str]) -> bool:
    match = re.match(r"(19|20)\d\d (\d{1,3}) (\d\d?) [-\d]", " ".join(row))
    return match is not None and 1 <= int(match[2]) <= 366 and int(match[3]) < 24


def is_omni2(source: Source) -> bool:
    row, _ = first_row(source.head)
    return len(row) in _WIDTHS and _starts_with_time(row)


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
    header = " ".join(above).upper()
    unnamed = len(above) != len(row) or re.fullmatch(r"(YEAR DOY HR|YYYY DOY HR MN)[ \d]+", header)
    # Only year, day and hour are whole numbers in SILSO's daily rows, too.
    decimal_year = len(row) > 3 and row[3].startswith(f"{row[0]}.")
    return _starts_with_time(row) and bool(unnamed) and not decimal_year


def parse_listing(source: Source, options: Options) -> list[Rows]:
    # The page that OMNIWeb shows in a browser names the columns; the .lst file does not.
    page = re.search(r"Selected parameters:(.*?)^\s*Y", source.head, re.S | re.M)
    labels = options.columns or (page and re.findall(r"^ *\d+ +(\S.*)", page[1], re.M))
    lines, numbers = data_lines(re.split(r"(?i)</pre>", source.text)[0])
    year, day, hour, *values = to_numbers(lines, numbers, [max(4, len(lines[0].split()))])
    aligned = len(lines) > 2 and len(set(map(len, lines[:-1]))) == 1
    if aligned and len(lines[-1]) < len(lines[0]) and source.text.endswith(lines[-1]):
        raise DataError(f"Row {numbers[-1]} is cut short. {TRUNCATED}")
    step = _step(hour)
    if len(values) > 1 and _are_minutes(values[0], hour):
        hour, step = hour + values.pop(0) / 60, None
    if not labels or len(labels) != len(values):
        raise DataError(
            f"An OMNIWeb listing does not name its columns. Name the {len(values)} after the time "
            f"in the order of its .fmt file, as in {option('columns', 'kp,dst')}"
            + (f"; got {len(labels)}." if labels else ".")
        )
    names = ["kp_x10" if name == "kp" else name for name in standard_names(labels)]
    times = to_times(numbers, year, None, day, hour)
    return [_drop_other_fills(Rows(times, dict(zip(names, values, strict=True)), numbers, step))]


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
    rows = table.to_rows(split(Source(source.name, source.data.replace(b",_", b"_"))), options)
    if (rows.times.dtype.kind == "M") and (rows.times.minute == 30).all():
        rows.times, rows.step = rows.times.floor("h"), "1h"  # Stamped in the middle of the hour.
    return [_drop_other_fills(rows)]


def _drop_other_fills(rows: Rows) -> Rows:
    """In columns that we do not know, OMNI's fill is all nines and the largest value."""
    for name, values in rows.values.items():
        if not is_known(name):
            size = np.abs(values)
            # CDAWeb rounds the temperature's 9999999 to 1e7.
            fills = (is_nines(values) | (size == 1e7)) & (size > 9)
            largest = size[~fills & ~np.isnan(size)].max(initial=0)
            rows.values[name] = np.where(fills & (size > largest), np.nan, values)
    return rows
