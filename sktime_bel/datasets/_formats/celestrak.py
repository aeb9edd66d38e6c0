"""CelesTrak's space-weather file, as text or as a table of any kind, without its predictions."""

import re
from datetime import UTC, datetime

import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows, option
from sktime_bel.datasets._formats import layouts, table
from sktime_bel.datasets._formats.layouts import Layout
from sktime_bel.datasets._names import KP_CODES, words
from sktime_bel.datasets._source import TRUNCATED, Source

_TEXT = re.compile(r"(?i)DATATYPE +CssiSpaceWeather|BEGIN +OBSERVED")
_MARKS = re.compile(rf"{_TEXT.pattern}|\bBSRN\W+ND\W+KP1\b|\bF10\W7_(OBS|ADJ)_(CENTER|LAST)81\b")
_TYPE = "f10_7_data_type"
_WANTED = re.compile(rf"date|[ka]p[1-8]|isn|f10_7_(obs|adj)|{_TYPE}")
_TEXT_LAYOUTS = [
    Layout((33,), "year month day", "3h", {KP_CODES: range(6, 14), "ap": range(15, 23)}),
    Layout((33,), "year month day", "1D", {"sunspots": 26, "f107_observed": 31, "f107": 27}),
]


def recognise(source: Source) -> bool:
    return _MARKS.search(source.head) is not None


def is_text(source: Source) -> bool:
    return _TEXT.search(source.head) is not None


def parse(source: Source, options: Options) -> list[Rows]:
    if is_text(source):
        if not (end := re.search(r"(?i)END\W+OBSERVED", source.text)):
            raise DataError(f"The line END OBSERVED is missing. {TRUNCATED}")
        return layouts.parse(source.text[: end.start()], _TEXT_LAYOUTS)
    cells = table.cells_of(source).rename(columns=words)
    if list(cells).count(_TYPE) == 1:
        unknown = ~cells[_TYPE].astype(str).str.upper().isin(["OBS", "INT", "PRD", "PRM"])
        if unknown.any():
            raise DataError(
                f"Row {unknown.idxmax()} does not say whether it is observed or predicted. "
                + TRUNCATED
            )
    wanted = [bool(_WANTED.fullmatch(label)) for label in cells]
    found = table.to_rows(cells.loc[:, wanted], options, table.usual_decimal(source))
    for rows in found:
        if not isinstance(rows.times, pd.DatetimeIndex):
            raise DataError("CelesTrak's table needs its column DATE.")
        # Today's row is partly a forecast already.
        if _TYPE not in cells and rows.times.max().date() >= datetime.now(UTC).date():
            raise DataError(
                "CelesTrak's table runs on into predictions, and without its column "
                "F10.7_DATA_TYPE they cannot be told from observations. Keep that column, or "
                f"read every row with {option('format', 'table')}."
            )
        rows.values = {KP_CODES if name == "kp" else name: v for name, v in rows.values.items()}
        rows.step = rows.step or "1D"
    return found
