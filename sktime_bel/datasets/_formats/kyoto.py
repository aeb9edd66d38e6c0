"""The World Data Center in Kyoto: Dst and the AE indices, as WDC or IAGA-2002 text."""

import re

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows, Standing, quote
from sktime_bel.datasets._formats.dates import parse_dates, through_day, to_times
from sktime_bel.datasets._formats.layouts import to_numbers
from sktime_bel.datasets._names import standard_names
from sktime_bel.datasets._source import TRUNCATED, Source

# Name, year, month, day, version and century; then the base and 24 values, four characters each.
_WDC = re.compile(r"^([A-Z][A-Z ]{2})([ \d]\d)([ \d]\d)\*([ \d]\d).{3}(.)([ \d]{2})", re.I | re.M)
# A line for each hour: a date, the hour and a name, then 60 values and their mean.
_BY_MINUTE = re.compile(r"^.{12}[ \d]{6}.[ \d]\d[A-Za-z].{12}[-+ \d]{360,366}$", re.M)
_VERSIONS = {"0": Standing.ESTIMATE, "1": Standing.PRELIMINARY}
#: No index is older, which gives the century where it is blank.
_FIRST_YEAR = 1957
_FIELD = re.compile(r" *[-+]?\d+")
_IAGA_HEADER = re.compile(r"(?im)^ *DATE\s+TIME\s+DOY\s+(.*?)\s*\|")
WDC_MARKS = re.compile(f"{_WDC.pattern}|{_BY_MINUTE.pattern}", re.I | re.M)
IAGA_MARKS = re.compile(rf"{_IAGA_HEADER.pattern}|\A\s*Format +IAGA")


def parse_wdc(source: Source, options: Options) -> list[Rows]:
    if _BY_MINUTE.search(source.head):
        raise DataError(
            "Kyoto's one-minute WDC layout is not read. Download the same data as IAGA-2002."
        )
    found: dict[str, list[list[int]]] = {}
    for number, line in enumerate(source.text.split("\n"), 1):
        match = _WDC.match(line := line.strip())
        if not match:
            if line[:1] in ("", "#", "[", "<") or not (found or line[7:8] == "*"):
                continue
            raise DataError(f"Row {number}, {quote(line)}, is not a WDC record. {TRUNCATED}")
        if len(line) < 116:
            raise DataError(f"Row {number} has {len(line)} of its 120 characters. {TRUNCATED}")
        base, *hours = (line[at : at + 4] for at in range(16, 116, 4))
        fields = [base.strip() or "0", *hours]
        if len(line) > 120 or not all(map(_FIELD.fullmatch, fields)):
            raise DataError(f"Row {number} does not hold 24 numbers of four characters each.")
        name, year, month, day, version, century = match.groups()
        latest = _FIRST_YEAR + (int(year) - _FIRST_YEAR) % 100
        date = [100 * int(century) + int(year) if century.strip() else latest, int(month), int(day)]
        record = [number, _VERSIONS.get(version, Standing.RECORD), *date, *map(int, fields)]
        found.setdefault(name.strip().lower(), []).append(record)
    return [_wdc_rows(name, np.array(records)) for name, records in found.items()]


def _wdc_rows(name: str, records: np.ndarray) -> Rows:
    numbers, standing, year, month, day, base = records[:, :6].T
    values = np.where(records[:, 6:] == 9999, np.nan, records[:, 6:] + 100 * base[:, None])
    times = through_day(to_times(numbers, year, month, day), 24)
    return Rows(times, {name: values.ravel()}, numbers.repeat(24), "1h", standing.repeat(24))


def parse_iaga(source: Source, options: Options) -> list[Rows]:
    if not (header := _IAGA_HEADER.search(source.head)):
        raise DataError(f"The line DATE TIME DOY is missing. {TRUNCATED}")
    names = standard_names(header[1].split())
    body = {
        number: line.rstrip()
        for number, line in enumerate(source.text.split("\n"), 1)
        if line.lstrip()[:1].isdigit() and "|" not in line
    }
    if not body:
        return []
    lines, numbers = list(body.values()), np.array(list(body))
    fields = to_numbers(lines, numbers, 3 + len(names), range(4, 4 + len(names)))
    values = np.array(list(fields.values()))
    if "." in lines[0][-3:] and "." not in lines[-1][-3:]:
        raise DataError(f"Row {numbers[-1]} is cut short. {TRUNCATED}")
    values[values >= 88888] = np.nan  # 88888 marks what is not recorded, 99999 what is missing.
    stamps = pd.Series([" ".join(line.split()[:2]) for line in lines], numbers, "string[pyarrow]")
    times = parse_dates(stamps, options.dayfirst)
    step = "1h" if re.search(r"(?i)Interval Type +1-hour", source.head) else None
    times = times.floor(step) if step else times
    kind = re.search(r"(?i)Data Type +(?:(quick|real)|(provisional))", source.head)
    standing = _VERSIONS["0" if kind[1] else "1"] if kind else Standing.RECORD
    return [Rows(times, dict(zip(names, values, strict=True)), numbers, step, standing)]
