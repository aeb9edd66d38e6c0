"""Let pandas cut text into cells, and find the header and the data among titles and notes."""

import io
import re

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._formats.dates import CLOCK, DATE
from sktime_bel.datasets._formats.decimals import NUMERIC, share
from sktime_bel.datasets._formats.periods import PERIOD
from sktime_bel.datasets._formats.times import is_time_name
from sktime_bel.datasets._formats.wide import time_labels
from sktime_bel.datasets._names import names_quantity
from sktime_bel.datasets._series import MAX_COLUMNS, MAX_TIMES_ACROSS, check_cells
from sktime_bel.datasets._source import TRUNCATED

TEXT = "string[pyarrow]"
_MISSING = "(?i:|na|n/a|n[.]a[.]|#n/a|-?nan|nat|null|none|nil|missing|<na>|[-.?*\u2013\u2014]+)"
_VALUE = re.compile(rf"{NUMERIC}|\d[-+o]|{DATE}.*|{CLOCK}|{PERIOD}")
_UNIT = re.compile(r"(?i)[-=_]*|[(\[].*[)\]]|utc?|nt|km/s|npa|sfu|units?|%|yyyy.*")
_COMMENT = re.compile(r'(?m)^[ "]*#(?!N/A|DIV/0!|REF!|VALUE!|NUM!) *(.*)')
_BLANKS = r"\s+"
#: Titles and notes are looked for in this many lines at either end.
_MARGIN = 300


def split(text: str) -> pd.DataFrame:
    """Return the cells as stripped text, indexed by row number, with NA for what is missing.

    The columns carry the header's labels, or integers if there is no header.
    """
    lines = (_COMMENT.sub("", text) if "#" in text else text).split("\n")
    separator = _find_separator(lines)
    if separator == _BLANKS and "\xa0" in text:  # Between digits it marks thousands.
        lines = [re.sub(r"(?<!\d)\xa0|\xa0(?!\d)", " ", line) for line in lines]
    numbers = [number for number, line in enumerate(lines[:5000], 1) if line.strip()][:_MARGIN]
    top = _cut([lines[number - 1] for number in numbers], separator)
    top = top.set_axis(numbers[: len(top)])  # A quoted cell may span lines.
    at, start = _wide_header(_rows(top)) or _find_header(_rows(top))
    header_line = lines[at - 1] if at else ""
    if not at and start > 1 and (above := _COMMENT.match(text.split("\n", start)[start - 2])):
        named = _rows(_cut([above[1]], separator)).get(0, [])  # NumPy's header is a comment.
        header_line = above[1] if _names_much(named, len(_rows(top)[start])) else ""
    header = _rows(_cut([header_line], separator)).get(0, [])

    most_columns = MAX_TIMES_ACROSS if len(time_labels(header)) else MAX_COLUMNS
    cells = _cut(lines[start - 1 :], separator, most_columns).apply(tidy)
    cells.index += start
    if header:  # Files that were pasted together repeat their header.
        label = next(k for k, name in enumerate(header) if name)
        cells = cells[cells.get(label, cells[0]).ne(header[label]).fillna(True)]
    cells = _without_footer(cells if cells.shape[1] == 1 else cells.dropna(how="all"))
    if separator == _BLANKS:
        header, cells = _aligned(header_line, header, cells, lines)
        cells = cells.astype(TEXT).apply(tidy)
    if not header:
        return cells.dropna(axis=1, how="all")
    if header_line.endswith(separator) and header_line.count(separator) == cells.shape[1] - 1:
        header += [""] * (cells.shape[1] - len(header))
    if (extra := cells.iloc[:, len(header) :].notna().any(axis=1)).any():
        raise DataError(
            f"Row {extra.idxmax()} has more fields than the table's {len(header)} columns. With "
            "decimal commas, separate the columns by semicolons."
        )
    short = separator != _BLANKS and lines[-1].count(separator) < len(header) - 1
    if short and lines[-1][:1].isdigit():
        raise DataError(f"Row {len(lines)} has fewer than {len(header)} fields. {TRUNCATED}")
    return cells.reindex(columns=range(len(header))).astype(TEXT).set_axis(header, axis=1)


def _find_separator(lines: list[str]) -> str:
    rows = [re.sub(r'"[^"]*"', "0", line) for line in lines[:2000] if re.search(r"\d", line)][-200:]
    if not rows:
        raise DataError("There are no rows of data.")
    if '",' not in lines[len(lines) // 2] and all(
        re.fullmatch(r"\s*-?\d+(,\d+)?\s*", r) for r in rows
    ):
        # One column with decimal commas, unless the header or a counter says it is two.
        steps = pd.Series([float(row.split(",")[0]) for row in rows]).diff()[1:]
        counted = all("," in row for row in rows) and max(steps.gt(0).mean(), steps.lt(0).mean())
        named = any(re.search("[A-Za-z].*,|,.*[A-Za-z]", line) for line in lines[:_MARGIN])
        return "," if counted > 0.9 or named else ";"
    for separator in ("\t", ";", r"\|", ",", _BLANKS):
        cut = [[cell.strip() for cell in re.split(separator, row.strip(" "))] for row in rows]
        if 2 * sum(len(row) > 1 and any(map(_VALUE.fullmatch, row)) for row in cut) >= len(rows):
            return separator.replace(r"\|", "|")
    return ";"


def _cut(lines: list[str], separator: str, most_columns: int = MAX_TIMES_ACROSS) -> pd.DataFrame:
    if separator == _BLANKS:
        width = max(1, *(len(line.split()) for line in lines))
    else:
        width = 1 + max(line.count(separator) for line in lines)
    check_cells(len(lines), width, most_columns)
    try:
        cells = pd.read_csv(
            io.StringIO("\n".join([*lines, ""])),
            sep=separator,
            names=range(width),
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError:
        raise DataError(f"A quotation mark is never closed. {TRUNCATED}") from None
    if not isinstance(cells.index, pd.RangeIndex):  # pandas has found more fields than there are.
        raise DataError("A quotation mark stands inside a field. Delete it.")
    return cells


def _rows(cells: pd.DataFrame) -> dict[int, list[str]]:
    """Return the rows that hold anything, each up to its last filled cell."""
    rows = {
        number: [cell.strip() for cell in row] for number, *row in cells.fillna("").itertuples()
    }
    ends = {n: max(k for k, cell in enumerate(row) if cell) for n, row in rows.items() if any(row)}
    return {number: rows[number][: end + 1] for number, end in ends.items()}


def _wide_header(rows: dict[int, list[str]]) -> tuple[int, int] | None:
    """Return what `_find_header` does, if the first whole row has times over rows without them."""
    width = np.median([len(row) for row in rows.values()] or [0])
    whole = [number for number, row in rows.items() if len(row) >= width]
    if not whole or not len(times := time_labels(rows[whole[0]])) or times.index[0] == 0:
        return None
    below = [number for number in rows if number > whole[0]]
    if not below or time_labels(rows[below[0]]).index.equals(times.index):
        return None
    return whole[0], below[0]


def _find_header(rows: dict[int, list[str]]) -> tuple[int | None, int]:
    """Return the numbers of the header's row, if there is one, and of the first row of data."""
    values = {n: [bool(_VALUE.fullmatch(cell)) for cell in row] for n, row in rows.items()}
    firsts = pd.Series([row.index(True) for row in values.values() if any(row)]).value_counts()
    if firsts.empty:
        raise DataError("There are no rows of numbers. Is this a table?")
    # Rows of data have a number or a date in the first column that usually does.
    key = firsts.index[2 * firsts >= firsts.max()].min()
    data = [n for n, row in values.items() if any(row[key : key + 1])]
    width = int(pd.Series([len(rows[n]) for n in data]).mode().max())
    # A title may look like data, so a header that names what we know may follow a few such rows.
    named = [n for n in rows if n < data[:3][-1] and _names_much(rows[n], width)]
    start = next(n for n in data if not named or n > named[0])
    least = width - any(re.fullmatch(CLOCK, cell) for cell in rows[start][1:2])
    unnamed = ["", *map(str, range(width - 1))]  # pandas numbers the columns that have no name.
    wordy = [n for n in rows if n in named or rows[n] == unnamed or not any(values[n])]
    headers = [n for n in wordy if n < start and (len(rows[n]) >= least or n in named)]
    headers = [n for n in headers if not all(map(_UNIT.fullmatch, rows[n]))] or headers
    if not headers:  # A first row whose time is mistyped is no title.
        return None, min([start, *(n for n in rows if len(rows[n]) == width > 1 and values[n][-1])])
    timed = [n for n in headers if any(cell and is_time_name(cell) for cell in rows[n])]
    at = headers[-1] if headers[-1] in named or not timed else timed[-1]
    return at, min([start, *(n for n in rows if n > at and not all(map(_UNIT.fullmatch, rows[n])))])


def _names_much(row: list[str], width: int) -> bool:
    knows = any(cell and (is_time_name(cell) or names_quantity(cell)) for cell in row)
    dated = any(re.fullmatch(rf"{DATE}.*", cell) for cell in row)
    return knows and not dated and len(row) >= width - 1 and not _VALUE.fullmatch(row[0])


def _without_footer(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop notes and totals under the data."""
    for number, row in reversed(_rows(cells[-_MARGIN:]).items()):
        total = re.match(r"(?i)(grand )?(total|sum|mean|average)\b", next(filter(None, row)))
        if not total and (any(map(_VALUE.fullmatch, row)) or cells.shape[1] == 1):
            return cells.loc[:number]
    return cells


def _aligned(
    header_line: str, header: list[str], cells: pd.DataFrame, lines: list[str]
) -> tuple[list[str], pd.DataFrame]:
    """Match labels and cells that were cut at every blank, where an empty field leaves no trace."""
    if cells.empty:
        raise DataError("There are no rows of data.")
    body = [lines[number - 1].expandtabs() for number in cells.index]
    counts = pd.Series([len(re.findall(r'"[^"]*"|\S+', line)) for line in body], cells.index)
    width = counts.max()
    if width == 1 and len(header) < 2:
        return header, cells
    if counts.min() == width and (labels := _labels(header_line, header, cells, width)) is not None:
        return labels, cells.iloc[:, :width]
    if counts.index[-1] == len(lines) and (counts[:-1] == width).all() and counts.iloc[-1] < width:
        raise DataError(f"Row {len(lines)} has fewer than {width} fields. {TRUNCATED}")
    # The header shows columns that are empty throughout, but a long label may bridge two.
    for above in ([header_line], []) if header else ([],):
        text = "\n".join(above + body)
        table = pd.read_fwf(
            io.StringIO(text), header=None, dtype=str, na_filter=False, infer_nrows=len(body) + 1
        )
        found = table[len(above) :].set_axis(cells.index)
        labels = (
            list(table.iloc[0]) if above else _labels(header_line, header, found, table.shape[1])
        )
        joined = any(found[k].str.contains(r"\d\s+-?[\d.]+(?:\s|$)").any() for k in found)
        if labels is not None and all(labels) and not joined:
            return labels, found
    raise DataError(
        f"Row {counts.idxmin()} has {counts.min()} fields, not {max(width, len(header))}, and the "
        "columns do not line up. Write NA in empty fields, or separate the columns by commas."
    )


def _labels(line: str, words: list[str], cells: pd.DataFrame, width: int) -> list[str] | None:
    """Return one label for each column, although a label may have blanks in it."""
    with_units = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line)
    for labels in (words, with_units, re.split(r"\s{2,}", line.strip())):
        if len(labels) == width or not words:
            return labels
        if len(labels) == width - 1 and share(cells[1], CLOCK) > 0.5:
            return [labels[0], "time of day", *labels[1:]]  # One label for a date and its time.
    return None


def tidy(cells: pd.Series) -> pd.Series:
    """Strip text cells, and make the usual words for a missing value NA."""
    cells = cells.str.strip()
    return cells.mask(cells.str.fullmatch(_MISSING).fillna(True))
