"""Cut delimited text into cells: find the separator and the header, and skip the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._formats.dates import CLOCK, DATE
from sktime_bel.datasets._formats.floats import NUMERIC, share
from sktime_bel.datasets._formats.times import is_time_name
from sktime_bel.datasets._names import is_known
from sktime_bel.datasets._series import check_cells
from sktime_bel.datasets._source import TRUNCATED, Source

TEXT = "string[pyarrow]"
_MISSING = "(?i:|na|n/a|n[.]a[.]|#n/a|-?nan|nat|null|none|nil|missing|<na>|[-.?*\u2013\u2014]+)"
_VALUE = re.compile(rf"{NUMERIC}|\d[-+o]|{DATE}.*|{CLOCK}")
_UNIT = re.compile(r"(?i)|-+|[(\[].*[)\]]|utc?|nt|km/s|npa|sfu|units?|%|yyyy.*")
_BLANK = r"\s+"


def split(source: Source) -> pd.DataFrame:
    """Return the cells as stripped text, indexed by row number, with NA for what is missing.

    The columns carry the header's labels, or integers if there is no header.
    """
    lines = source.head.split("\n")
    separator = _find_separator([line for line in lines if _is_content(line)])
    sample = {i: _cut(line, separator) for i, line in enumerate(lines[:2000])}
    header, start = _find_header({i: row for i, row in sample.items() if any(row)})
    width = max(len(header), *(len(row) for i, row in sample.items() if _is_row(i, start, row)))
    cells = _read_cells(source, separator, start, width)
    if header:
        if len(header) == width - 1 and share(cells[1], CLOCK) > 0.5:
            header.insert(1, "time of day")  # Blanks cut one label's date and time in two.
        _check_widths(source, separator, cells, len(header))
        cells = cells.iloc[:, : len(header)].set_axis(header, axis=1)
        # Files that were pasted together repeat their header.
        label = next(i for i, name in enumerate(header) if name)
        cells = cells[(cells.iloc[:, label] != header[label]).fillna(True)]
    else:
        cells = cells.dropna(axis=1, how="all")
    return _without_footer(cells)


def _is_content(line: str) -> bool:
    return line.strip(' \t,;"')[:1] not in ("", "#") or line.startswith("#N/A")


def _is_row(number: int, start: int, row: list[str]) -> bool:
    return number == start or (number > start and bool(row) and not row[0].startswith("#"))


def _cut(line: str, separator: str) -> list[str]:
    delimiter = " " if separator == _BLANK else separator
    line = " ".join(line.split()) if separator == _BLANK else line
    try:
        return [
            c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        ]
    except csv.Error as error:
        raise DataError(f"This is not a table ({error}).") from None


def _find_separator(lines: list[str]) -> str:
    rows = [line for line in lines[:2000] if re.search(r"\d", line)][-200:]
    if not rows:
        raise DataError("There are no rows of data.")
    if all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", row) for row in rows):
        # One column with decimal commas, unless the header or a counter says it is two.
        steps = np.diff([float(row.split(",")[0]) for row in rows])
        counted = all("," in row for row in rows) and max(
            sum(steps > 0), sum(steps < 0)
        ) > 0.9 * len(steps)
        if not counted and not any("," in line for line in lines if re.search("[A-Za-z]", line)):
            return ";"
    for separator in ("\t", ";", "|", ",", _BLANK):
        cut = [_cut(row, separator) for row in rows]
        values = [len(row) > 1 and any(map(_VALUE.fullmatch, row)) for row in cut]
        if 2 * sum(values) >= len(rows):
            return separator
    return ";"


def _find_header(rows: dict[int, list[str]]) -> tuple[list[str], int]:
    """Return the header's labels, if any, and the line at which the data starts."""
    content = {i: row for i, row in rows.items() if not row[0].startswith("#")}
    data = _data_rows(content)
    width = Counter(len(_trim(rows[i])) for i in data).most_common(1)[0][0]
    # A title may look like data, so a header that names what we know may follow a few such rows.
    named = [i for i in content if i < data[:3][-1] and _names_much(rows[i], width)]
    start = next(i for i in data if not named or i > named[0])
    headers = [
        i
        for i, row in content.items()
        if i < start
        and len(_trim(row)) >= width - _has_clock(rows[start])
        and (i in named or _is_wordy(row))
    ]
    headers = [i for i in headers if not _is_units(rows[i])] or headers
    if not headers and start - 1 in rows and _names_much(_uncomment(rows[start - 1]), width):
        headers = [start - 1]  # NumPy writes its header as a comment.
    if not headers:
        # A first row whose time is mistyped is no title.
        full = (i for i in content if len(rows[i]) == width > 1 and _VALUE.fullmatch(rows[i][-1]))
        return [], min(start, next(full, start))
    timed = [i for i in headers if any(cell and is_time_name(cell) for cell in rows[i])]
    at = headers[-1] if headers[-1] in named or not timed else timed[-1]
    below = (i for i in content if i > at and not _is_units(rows[i]))
    return _trim(_uncomment(rows[at])), min(start, next(below, start))


def _data_rows(content: dict[int, list[str]]) -> list[int]:
    """Return the lines that have a number or a date in the first column that usually does."""
    firsts = Counter(
        next((k for k, cell in enumerate(row) if _VALUE.fullmatch(cell)), -1)
        for row in list(content.values())[-200:]
    )
    del firsts[-1]
    if not firsts:
        raise DataError("There are no rows of numbers. Is this a table?")
    key = min(k for k, n in firsts.items() if 2 * n >= max(firsts.values()))
    return [i for i, row in content.items() if key < len(row) and _VALUE.fullmatch(row[key])]


def _is_wordy(row: list[str]) -> bool:
    unnamed = row == ["", *map(str, range(len(row) - 1))]  # pandas numbers unnamed columns.
    return unnamed or not any(map(_VALUE.fullmatch, row))


def _is_units(row: list[str]) -> bool:
    return all(map(_UNIT.fullmatch, row))


def _names_much(row: list[str], width: int) -> bool:
    knows = any(cell and (is_time_name(cell) or is_known(cell)) for cell in row)
    dated = any(re.fullmatch(f"{DATE}.*", cell) for cell in row)
    return knows and not dated and len(_trim(row)) >= width - 1 and not _VALUE.fullmatch(row[0])


def _has_clock(row: list[str]) -> bool:
    return len(row) > 2 and re.fullmatch(CLOCK, row[1]) is not None


def _trim(row: list[str]) -> list[str]:
    return row[: max((k + 1 for k, cell in enumerate(row) if cell), default=0)]


def _uncomment(row: list[str]) -> list[str]:
    return row[1:] if row[0] == "#" and len(row) > 2 else [row[0].lstrip("# ") or row[0], *row[1:]]


def _read_cells(source: Source, separator: str, start: int, width: int) -> pd.DataFrame:
    check_cells(source.text.count("\n") - start, width)
    body = "".join(source.text.split("\n", start)[start:])
    if "#" in body:
        body = re.sub(r'(?m)^[ "]*#(?!N/A).*', "", body)
    # A first row of the full width keeps pandas from guessing at ragged ones.
    first = separator.replace(_BLANK, " ").join("x" * width)
    try:
        with pd.read_csv(
            io.BytesIO(f"{first}\n{body}".encode()),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=500_000,
            names=range(width),
        ) as reader:
            chunks = [chunk.astype(TEXT).apply(tidy) for chunk in reader]
    except pd.errors.ParserError as error:
        if found := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise DataError(_too_wide(int(found[1]) + start - 1, width)) from None
        raise DataError(f"A quotation mark is never closed. {TRUNCATED}") from None
    cells = pd.concat(chunks).iloc[1:]
    cells.index += start
    # In a single column an empty line is a gap, not a spacer.
    return cells if width == 1 else cells.dropna(how="all")


def _too_wide(row: int, width: int) -> str:
    return (
        f"Row {row} has more fields than the table's {width} columns. With decimal commas, "
        "separate the columns by semicolons."
    )


def _check_widths(source: Source, separator: str, cells: pd.DataFrame, width: int) -> None:
    extra = cells.iloc[:, width:].notna().any(axis=1)
    if extra.any():
        raise DataError(_too_wide(extra.idxmax(), width))
    last = _cut(source.text[-20_000:].rpartition("\n")[2], separator)
    if 0 < len(last) < width and last[0][:1].isdigit():
        raise DataError(f"Row {cells.index[-1]} has {len(last)} of {width} fields. {TRUNCATED}")


def _without_footer(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop notes and totals under the data."""
    end = len(cells)
    while end > max(1, len(cells) - 20):
        row = cells.iloc[end - 1].dropna().tolist()
        total = row and re.match(r"(?i)(grand )?(total|sum|mean|average)\b", row[0])
        if not total and (any(map(_VALUE.fullmatch, row)) or (row and cells.shape[1] == 1)):
            break
        end -= 1
    return cells.iloc[:end]


def tidy(cells: pd.Series) -> pd.Series:
    """Strip text cells, and make the usual words for a missing value NA."""
    cells = cells.str.strip()
    return cells.mask(cells.str.fullmatch(_MISSING).fillna(True))


def from_records(records: Sequence[Sequence[object]], columns: list[str]) -> pd.DataFrame:
    """Return JSON's records as cells, numbered from 1."""
    rows = [[str(value).encode(errors="replace").decode() for value in row] for row in records]
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), columns, TEXT)
    return cells.apply(tidy) if rows else cells
