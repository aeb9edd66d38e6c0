"""CelesTrak's space-weather file, as text or as a table of any kind, without its predictions."""

import re
from datetime import UTC, datetime

import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows, option
from sktime_bel.datasets._formats import table
from sktime_bel.datasets._formats.lines import data_lines, through_day, to_numbers, to_times
from sktime_bel.datasets._names import KP_CODES, words
from sktime_bel.datasets._source import TRUNCATED, Source

_TEXT = re.compile(r"(?i)DATATYPE +CssiSpaceWeather|BEGIN +OBSERVED")
_MARKS = re.compile(r"(?i)\bBSRN\W+ND\W+KP1\b|\bF10\W7_(OBS|ADJ)_(CENTER|LAST)81\b")
_TYPE = "f10_7_data_type"
_WANTED = re.compile(rf"date|[ka]p[1-8]|isn|f10_7_(obs|adj)|{_TYPE}")


def recognise(source: Source) -> bool:
    head = " ".join(table.parquet_labels(source)) if source.is_parquet else source.head
    return bool(_MARKS.search(head) or _TEXT.search(head))


def is_text(source: Source) -> bool:
    return not source.is_parquet and _TEXT.search(source.head) is not None


def parse(source: Source, options: Options) -> list[Rows]:
    if is_text(source):
        return _text(source)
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
        if _TYPE not in cells and rows.times.max().date() > datetime.now(UTC).date():
            raise DataError(
                "CelesTrak's table runs on into predictions, and without its column "
                "F10.7_DATA_TYPE they cannot be told from observations. Keep that column, or "
                f"read every row with {option('format', 'table')}."
            )
        rows.values = {KP_CODES if name == "kp" else name: v for name, v in rows.values.items()}
        rows.step = rows.step or "1D"
    return found


def _text(source: Source) -> list[Rows]:
    end = re.search(r"(?i)END +OBSERVED", source.text)
    if not end:
        raise DataError(f"The line END OBSERVED is missing. {TRUNCATED}")
    lines, numbers = data_lines(source.text[: end.start()])
    fields = to_numbers(lines, numbers, [33])
    days = to_times(numbers, *fields[:3])
    indices = {KP_CODES: fields[5:13].T.ravel(), "ap": fields[14:22].T.ravel()}
    solar = {"sunspots": fields[25], "f107_observed": fields[30], "f107": fields[26]}
    return [
        Rows(through_day(days, 8), indices, numbers.repeat(8), "3h"),
        Rows(days, solar, numbers, "1D"),
    ]
