"""GFZ: Kp and its relatives, as text with a row per interval or per day, WDC text or JSON."""

import io
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows, Standing, quote
from sktime_bel.datasets._formats import layouts
from sktime_bel.datasets._formats.dates import parse_dates
from sktime_bel.datasets._formats.decimals import to_floats
from sktime_bel.datasets._formats.layouts import Layout
from sktime_bel.datasets._formats.records import from_records
from sktime_bel.datasets._names import KP_CODES
from sktime_bel.datasets._source import TRUNCATED, Source
from sktime_bel.quantities import FIRST_ROTATION, SOLAR_ROTATION_DAYS

# After the date come the interval's start and middle: in hours, or in days since 1932.
_interval = partial(Layout, (10,), "year month day hour", fill=-1)
_day = partial(Layout, (28,), "year month day", fits=lambda row: row[5] - row[4] == 0.5, fill=-1)
_LAYOUTS = [
    _interval("3h", {"kp": 8, "ap": 9}, lambda row: _is_middle(row, 1.5), flag=(10, 1)),
    _interval("1h", {"hp60": 8, "ap60": 9}, lambda row: _is_middle(row, 0.5)),
    _interval("30min", {"hp30": 8, "ap30": 9}, lambda row: _is_middle(row, 0.25)),
    # The last word counts what is definitive: first Kp, then the sunspot number too.
    _day("3h", {"kp": range(8, 16), "ap": range(16, 24)}, flag=(28, 1)),
    _day("1D", {"sunspots": 25, "f107_observed": 26, "f107": 27}, flag=(28, 2)),
]
# Letter case matters: Ap is the daily mean of ap.
_JSON_NAMES = {"Ap": "ap_daily", "SN": "sunspots", "Fadj": "f107", "Fobs": "f107_observed"}
# Year, month and day; the Sun's rotation and its day; eight Kp, their sum, eight ap, Ap and Cp.
_WDC = re.compile(
    r"(?m)^[ \d]\d[ 01]\d[ 0-3]\d[12]\d{3}[ 0-2]\d[ \d]{16}(?:[ \d]{30}\d\.\d|[ \d]*$)"
)
_WDC_WIDTHS = [2, 2, 2, 4, 2, *[2] * 8, 3, *[3] * 8]
_WDC_LAYOUT = Layout((22,), "year month day", "3h", {KP_CODES: range(6, 14), "ap": range(15, 23)})


def _is_middle(row: layouts.Row, hours: float) -> bool:
    return row[5] - row[4] == hours and 0 <= row[7] - row[6] < 1


def recognise(source: Source) -> bool:
    if source.is_json:
        return re.search(r'(?i)"datetime"\s*:\s*\[', source.text) is not None
    return bool(
        layouts.recognise(source.head, _LAYOUTS)
        or _WDC.search(source.head)
        or re.match(r"\s*# PURPOSE: This file distrib", source.head)
    )


def parse(source: Source, options: Options) -> list[Rows]:
    if source.is_json:
        return _parse_json(source.json(), options)
    if _WDC.search(source.head):
        return _parse_wdc(source)
    return layouts.parse(source.text, _LAYOUTS)


def _parse_wdc(source: Source) -> list[Rows]:
    lines = dict(enumerate(source.text.split("\n"), 1))
    body = {n: line for n, line in lines.items() if line.lstrip()[:1].isdigit()}
    for number, line in body.items():
        # Only the running day is short, and it ends with its line.
        if not _WDC.match(line) or (len(line) < 61 and number == len(lines)):
            raise DataError(f"Row {number}, {quote(line)}, is not a WDC record. {TRUNCATED}")
    table = pd.read_fwf(io.StringIO("\n".join(body.values())), widths=_WDC_WIDTHS, header=None)
    fields = dict(enumerate(table.to_numpy(float).T, 1))
    # The year has two digits, so the rotation's number gives the century.
    year = pd.Timestamp(FIRST_ROTATION).year + (fields[4] - 1) * SOLAR_ROTATION_DAYS / 365.25
    fields[1] = fields[1] + 100 * np.round((year - fields[1]) / 100)
    rows = layouts.to_rows(fields, np.array(list(body)), _WDC_LAYOUT)
    rows.values["ap"][rows.values[KP_CODES] == 99] = np.nan
    nowcast = re.search(r"(?i)now|ql", source.path.name)  # Only the file's name says so.
    return [replace(rows, standing=Standing.PRELIMINARY if nowcast else Standing.RECORD)]


def _parse_json(content: object, options: Options) -> list[Rows]:
    items = content.items() if isinstance(content, dict) else ()
    arrays = {_JSON_NAMES.get(k, k.lower()): v for k, v in items if isinstance(v, list)}
    if "datetime" not in arrays or len(set(map(len, arrays.values()))) > 1:
        raise DataError("GFZ's JSON needs a 'datetime' array and values of the same length.")
    cells = from_records(list(zip(*arrays.values(), strict=True)), list(arrays))
    times = parse_dates(cells.pop("datetime"), options.dayfirst)
    status = cells.filter(like="status")
    values = {name: to_floats(cells[name], name, ".") for name in cells if name not in status}
    values = {name: np.where(v == -1, np.nan, v) for name, v in values.items()}
    step = "3h" if "kp" in values or "ap" in values else None
    standing = np.where(status.eq("pre").any(axis=1), Standing.PRELIMINARY, Standing.RECORD)
    return [Rows(times, values, cells.index.to_numpy(), step, standing)]
