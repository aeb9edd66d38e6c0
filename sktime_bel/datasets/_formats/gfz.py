"""GFZ: Kp and its relatives, as text with a row per interval or per day, or as JSON."""

import re

import numpy as np

from sktime_bel.datasets._base import DataError, Options, Rows
from sktime_bel.datasets._formats.cells import from_records
from sktime_bel.datasets._formats.dates import parse_dates
from sktime_bel.datasets._formats.floats import to_floats
from sktime_bel.datasets._formats.lines import (
    data_lines,
    first_row,
    through_day,
    to_numbers,
    to_times,
)
from sktime_bel.datasets._source import Source

# After the date: the hour and mid-hour, or the days and mid-day since 1932.
_ROW = re.compile(r"\d{4} \d\d? \d\d? (\d\d?\.\d+ \d\d?\.\d+ \d+\.\d+ \d+\.|(\d+) \2\.5 \d{4} )")
# Letter case matters: Ap is the daily mean of ap.
_JSON_NAMES = {"Ap": "ap_daily", "SN": "sunspots", "Fadj": "f107", "Fobs": "f107_observed"}


def recognise(source: Source) -> bool:
    if source.is_json:
        return re.search(r'(?i)"datetime"\s*:\s*\[', source.text) is not None
    row = " ".join(first_row(source.head)[0])
    return bool(_ROW.match(row) or re.match(r"\s*# PURPOSE: This file distrib", source.head))


def parse(source: Source, options: Options) -> list[Rows]:
    if source.is_json:
        return _parse_json(source.json(), options)
    lines, numbers = data_lines(source.text)
    daily = len(lines[0].split()) > 10
    fields = to_numbers(lines, numbers, [28 if daily else 10])
    fields[fields == -1] = np.nan
    if daily:
        days = to_times(numbers, *fields[:3])
        indices = {"kp": fields[7:15].T.ravel(), "ap": fields[15:23].T.ravel()}
        return [
            Rows(through_day(days, 8), indices, numbers.repeat(8), "3h"),
            Rows(days, {"sunspots": fields[24], "f107": fields[26]}, numbers, "1D"),
        ]
    # The hourly and half-hourly Hp indices share the layout. The mid-time tells them from Kp.
    minutes = {0.25: 30, 0.5: 60}.get(fields[4, 0] - fields[3, 0], "")
    names = (f"hp{minutes}", f"ap{minutes}") if minutes else ("kp", "ap")
    values = dict(zip(names, fields[7:9], strict=True))
    step = {30: "30min", 60: "1h", "": "3h"}[minutes]
    return [Rows(to_times(numbers, *fields[:4]), values, numbers, step)]


def _parse_json(content: object, options: Options) -> list[Rows]:
    items = content.items() if isinstance(content, dict) else ()
    arrays = {_JSON_NAMES.get(k, k.lower()): v for k, v in items if isinstance(v, list)}
    arrays = {name: array for name, array in arrays.items() if "status" not in name}
    if "datetime" not in arrays or len(set(map(len, arrays.values()))) > 1:
        raise DataError("GFZ's JSON needs a 'datetime' array and values of the same length.")
    cells = from_records(list(zip(*arrays.values(), strict=True)), list(arrays))
    times = parse_dates(cells.pop("datetime"), options.dayfirst)
    values = {name: to_floats(cells[name], name, ".") for name in cells}
    values = {name: np.where(v == -1, np.nan, v) for name, v in values.items()}
    step = "3h" if "kp" in values or "ap" in values else None
    return [Rows(times, values, cells.index.to_numpy(), step)]
