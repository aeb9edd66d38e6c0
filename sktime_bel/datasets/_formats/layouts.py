"""A publisher's rows of numbers, described as data, and the one reader of them all.

The rows have no header, and stand as publishers write them or as spreadsheets save them again.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sktime_bel.datasets._base import DataError, Rows, Standing, quote
from sktime_bel.datasets._formats.dates import through_day, to_times
from sktime_bel.datasets._formats.decimals import SPACE
from sktime_bel.datasets._formats.times import is_time_name
from sktime_bel.datasets._names import names_quantity, words
from sktime_bel.datasets._source import TRUNCATED

#: The numbers of a row, by their word. Words are counted from 1, as publishers count them.
Row = Mapping[int, float]
#: Over wider rows that blanks set apart, a line of names is the publisher's and not the user's.
_MOST_NAMED = 8
_FIRST_LABELS = ("year", "yr", "date", "time")
_YEAR, _NUMBER = r"(\d{4}(\.\d*)?|\d\.\d+[eE]\+0?3)", r"-?\d[\d.]*([eE][-+]\d+)?"
# A year and a figure, and then the end or, past any damaged cell, a number.
_STARTS_ROW = re.compile(rf"\s*{_YEAR}\s+[-\d]\S*(\s*$|(\s+\S+){{0,2}}\s+{_NUMBER}(\s|$))")
_DECIMAL_COMMA = re.compile(r"(?!-?[1-9]\d{0,2},\d{3}$)-?[\d.]+,\d+([eE][-+]\d+)?")
# The header over the row numbers that pandas and R write.
_NUMBERED = re.compile(r'(?m)^(?:"")?([,;\t])"?(?:0|V1)"?\1')
#: So many characters hold the first row, and show how a file was saved.
_SAMPLE = 30_000


@dataclass(frozen=True)
class Layout:
    """Where the rows of a file without a header hold their time, and the values of one step."""

    #: How many words a row may have.
    widths: tuple[int, ...]
    #: What the first words are, out of year, month, day, hour and minute.
    time: str
    step: str
    #: Each quantity's word, or the range of words that span a day.
    words: Mapping[str, int | range]
    #: What tells a row from others of its width.
    fits: Callable[[Row], bool] = lambda row: True
    #: Marks a gap in any column. The known quantities' runs of nines do so anyway.
    fill: float = np.nan
    standing: Standing = Standing.RECORD
    #: A word that rows may have, and the value below which it calls them preliminary.
    flag: tuple[int, int] = (0, 0)


def _fitting(rows: list[list[str]], layouts: Sequence[Layout]) -> tuple[list[Layout], int]:
    """Return the layouts that the first sound row fits, and its width."""
    for cells in rows:
        row = dict(enumerate(map(_to_number, cells), 1))
        if found := [one for one in layouts if len(row) in one.widths and one.fits(row)]:
            return found, len(row)
    return [], 0


def recognise(head: str, layouts: Sequence[Layout]) -> bool:
    """Tell whether a file starts with such rows, under no header of the user's own."""
    head = head[:_SAMPLE]
    rows, position = first_rows(_spaced(head))
    numeric = [cells for cells in rows if np.inf not in map(_to_number, cells)]
    fitting, width = _fitting(numeric, layouts)
    mark, above = _separator(head), line_above(head, position)
    labels = [label for label in above.split(mark) if words(label)]
    if len(labels) < width or not fitting or (mark == " " and width > _MOST_NAMED):
        return bool(fitting)
    named = words(labels[0]) in _FIRST_LABELS or any(map(names_quantity, labels))
    return not (named and is_time_name(labels[0]))


def parse(text: str, layouts: Sequence[Layout]) -> list[Rows]:
    """Read a file's rows by each of the layouts that they fit."""
    text = _spaced(text)
    layouts, width = _fitting(first_rows(text[:_SAMPLE])[0], layouts)
    if not layouts:
        raise DataError("There are no rows of data in this format.")
    use = sorted({word for one in layouts for word in _words_of(one) if 0 < word <= width})
    if fields := _fixed_width(text, width, use):
        numbers = np.arange(1, len(fields[1]) + 1)
    else:
        body, numbers = data_lines(text)
        fields = to_numbers(body, numbers, width, use)
    return [to_rows(fields, numbers, layout) for layout in layouts]


def _words_of(layout: Layout) -> list[int]:
    time = range(1, len(layout.time.split()) + 1)
    return np.hstack([time, *layout.words.values(), layout.flag[0]]).tolist()


def to_rows(fields: dict[int, np.ndarray], numbers: np.ndarray, layout: Layout) -> Rows:
    """Pick the times and values out of each word's numbers."""
    parts = {part: fields[word] for word, part in enumerate(layout.time.split(), 1)}
    if layout.step == "YS":  # Dated at its middle.
        parts["year"] = np.floor(parts["year"])
    times, values = to_times(numbers, **parts), {}
    for name, own in layout.words.items():
        column = np.column_stack([fields[word] for word in np.atleast_1d(own)])
        values[name] = np.where(column == layout.fill, np.nan, column).ravel()
    standing = np.full(len(numbers), layout.standing)
    word, least = layout.flag
    if word in fields:
        standing[fields[word] < least] = Standing.PRELIMINARY
    per_row = column.shape[1]
    times = through_day(times, per_row)
    return Rows(times, values, numbers.repeat(per_row), layout.step, standing.repeat(per_row))


def _sample_rows(text: str) -> list[str]:
    return re.findall(r'(?m)^[ \t",;|]*\d.*', text[:_SAMPLE]) or [""]


def _separator(text: str) -> str:
    """Return what stands between the numbers of a typical row."""
    rows = _sample_rows(text)
    row = rows[len(rows) // 2]
    marks = ";|" if re.search(r"[\d.] +[-\d]", row) and '",' not in row else ";|\t,"
    return next((mark for mark in marks if mark in row), " ")


def _spaced(text: str) -> str:
    """Rewrite rows as their publishers do: blanks between the numbers, and decimal points."""
    if numbered := _NUMBERED.search(text[:_SAMPLE]):
        text = re.sub(rf'(?m)^"?\d*"?{numbered[1]}', "", text)
    mark = _separator(text)
    if mark == "," and '"' in text:  # A quoted comma is part of a number.
        text = re.sub(r'("[^"\n]*")|,', lambda match: match[1] or ";", text)
    elif mark != " ":
        text = text.replace(mark, ";")
    text = text.replace('"', " ").replace("\N{MINUS SIGN}", "-")
    if mark != " ":
        text = re.sub(rf"{SPACE}(?<=\d.)(?=\d{{3}})", "", text)  # As in 28 521.
        text = "\n".join(line.strip(" ;") for line in text.split("\n"))
        text = re.sub(r"(?im); *(?:#?N/?A)?(?=;|$)", ";nan", text).replace(";", " ")
    if "," not in text:
        return text
    if any(map(_DECIMAL_COMMA.fullmatch, " ".join(_sample_rows(text)).split()[-1000:])):
        return re.sub(r"\.(?<!\d{4}\.)(?=\d{3}\b)", "", text).replace(",", ".")
    return re.sub(r",(?<!\d{4},)(?=\d{3}\b)", "", text)


def first_rows(head: str) -> tuple[list[list[str]], int]:
    """Return the words of the first three rows of numbers, and how many lines stand before them."""
    lines = head.split("\n")
    start = next((k for k, line in enumerate(lines) if _STARTS_ROW.match(line)), len(lines))
    return [line.split() for line in lines[start : start + 3]], start


def line_above(head: str, position: int) -> str:
    """Return the last line before a position that is neither empty nor a comment."""
    lines = head.split("\n")[:position]
    return next((line for line in reversed(lines) if re.match(r"[^\w#]*\w", line)), "")


def data_lines(text: str) -> tuple[list[str], np.ndarray]:
    """Return the lines of data and their numbers, without titles, comments and notes."""
    lines = text.split("\n")
    start = next((i for i, line in enumerate(lines) if _STARTS_ROW.match(line)), None)
    if start is None:
        raise DataError("There are no rows of data in this format.")
    keep = [i for i in range(start, len(lines)) if lines[i].lstrip()[:1] not in ("", "#")]
    while not lines[keep[-1]].lstrip()[0].isdigit() and len(lines[keep[-1]].split()) < 12:
        keep.pop()
    return [lines[i] for i in keep], np.array(keep) + 1


def to_numbers(
    lines: list[str], numbers: np.ndarray, width: int, use: Collection[int]
) -> dict[int, np.ndarray]:
    """Parse some words, counted from 1, of lines that must all have ``width`` of them."""
    kinds = [(str(word), "f8" if word in use else "U1") for word in range(1, width + 1)]
    with suppress(ValueError):
        table = np.loadtxt(lines, kinds, comments=None, ndmin=1)
        return {word: table[str(word)].copy() for word in use}
    for number, row in zip(numbers, map(str.split, lines), strict=True):
        cure = TRUNCATED if number == numbers[-1] else "Is the file damaged?"
        if len(row) != width:
            raise DataError(f"Row {number} has {len(row)} fields, not {width}. {cure}")
        if wrong := [row[word - 1] for word in use if np.isinf(_to_number(row[word - 1]))]:
            raise DataError(f"Row {number}: {quote(wrong[0])} is not a number. {cure}")
    raise DataError("Its rows cannot be read as numbers. Is the file damaged?")


def _fixed_width(text: str, width: int, use: Collection[int]) -> dict[int, np.ndarray] | None:
    """Do as `to_numbers` three times as fast, if all lines have their words in the same columns."""
    length = text.find("\n") + 1
    if length < 2 or len(text) % length or not text.isascii():
        return None
    chars = np.frombuffer(text.encode(), np.uint8).reshape(-1, length)
    filled = chars > ord(" ")
    last = filled[:, :-1] > filled[:, 1:]
    edges = np.append(0, np.flatnonzero(last[0]) + 1)
    if len(edges) - 1 != width or (last != last[0]).any() or (chars[:, -1] != ord("\n")).any():
        return None
    fields = {}
    for word in use:
        cut = chars[:, edges[word - 1] : edges[word]].copy()
        cells = pa.array(cut.view(f"S{cut.shape[1]}").ravel(), pa.binary(cut.shape[1]))
        try:
            fields[word] = pc.ascii_ltrim_whitespace(cells.cast("str")).cast("f8").to_numpy()
        except pa.ArrowInvalid:
            return None
    return fields


def _to_number(word: str) -> float:
    """Return infinity for a word that is no number."""
    try:
        return float(word.encode())
    except ValueError:
        return np.inf
