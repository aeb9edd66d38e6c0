"""CelesTrak's space-weather file, as CSV or text, without its predictions."""

import re

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows
from sktime_bel.datasets._formats.cells import split
from sktime_bel.datasets._formats.dates import parse_dates
from sktime_bel.datasets._formats.floats import to_floats
from sktime_bel.datasets._formats.lines import data_lines, through_day, to_numbers, to_times
from sktime_bel.datasets._names import words
from sktime_bel.datasets._source import TRUNCATED, Source

_TEXT = re.compile(r"(?i)DATATYPE +CssiSpaceWeather|BEGIN +OBSERVED")
_COLUMNS = [*(f"{name}{i}" for name in ("kp", "ap") for i in range(1, 9)), "isn", "f10_7_adj"]


def recognise(source: Source) -> bool:
    header = re.search(r"(?i)\bF10\W?7.DATA.TYPE|\bBSRN\W+ND\W+KP1\b", source.head)
    return bool(header or _TEXT.search(source.head))


def parse(source: Source, options: Options) -> list[Rows]:
    days, fields, numbers = _text(source) if _TEXT.search(source.head) else _csv(source, options)
    indices = {"kp_x10": fields[:8].T.ravel(), "ap": fields[8:16].T.ravel()}
    return [
        Rows(through_day(days, 8), indices, numbers.repeat(8), "3h"),
        Rows(days, {"sunspots": fields[16], "f107": fields[17]}, numbers, "1D"),
    ]


def _text(source: Source) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
    end = re.search(r"(?i)END +OBSERVED", source.text)
    if not end:
        raise DataError(f"The line END OBSERVED is missing. {TRUNCATED}")
    lines, numbers = data_lines(source.text[: end.start()])
    fields = to_numbers(lines, numbers, [33], [0, 1, 2, *range(5, 13), *range(14, 22), 25, 26])
    return to_times(numbers, *fields[:3]), fields[3:], numbers


def _csv(source: Source, options: Options) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
    cells = split(source).rename(columns=words)
    for name in ("date", "f10_7_data_type", *_COLUMNS):
        if list(cells).count(name) != 1:
            raise DataError(f"CelesTrak's CSV needs one column {name.upper()}.")
    kind = cells["f10_7_data_type"].str.upper()
    unknown = ~kind.isin(["OBS", "INT", "PRD", "PRM"])
    if unknown.any():
        raise DataError(
            f"Row {unknown.idxmax()} does not say whether it is observed or predicted. {TRUNCATED}"
        )
    cells = cells[kind.isin(["OBS", "INT"])]
    fields = np.array([to_floats(cells[name], name, options.decimal) for name in _COLUMNS])
    return parse_dates(cells["date"], options.dayfirst), fields, cells.index.to_numpy()
