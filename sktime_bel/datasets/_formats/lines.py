"""Rows of numbers with no header: as publishers write them, or as spreadsheets save them again."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sktime_bel.datasets._base import DataError, quote
from sktime_bel.datasets._formats.decimals import SPACE
from sktime_bel.datasets._source import TRUNCATED

_YEAR, _NUMBER = r"(\d{4}(\.\d*)?|\d\.\d+[eE]\+0?3)", r"-?\d[\d.]*([eE][-+]\d+)?"
# A year and a figure, and then the end or, past any damaged cell, a number.
_STARTS_ROW = re.compile(rf"\s*{_YEAR}\s+[-\d]\S*(\s*$|(\s+\S+){{0,2}}\s+{_NUMBER}(\s|$))")
_DECIMAL_COMMA = re.compile(r"(?!-?[1-9]\d{0,2},\d{3}$)-?[\d.]+,\d+([eE][-+]\d+)?")
# The header over the row numbers that pandas and R write.
_NUMBERED = re.compile(r'(?m)^(?:"")?([,;\t])"?(?:0|V1)"?\1')
#: So many characters hold the first row, and show how a file was saved.
SAMPLE = 30_000


def _sample_rows(text: str) -> list[str]:
    return re.findall(r'(?m)^[ \t",;|]*\d.*', text[:SAMPLE]) or [""]


def separator(text: str) -> str:
    """Return what stands between the numbers of a typical row."""
    rows = _sample_rows(text)
    row = rows[len(rows) // 2]
    marks = ";|" if re.search(r"[\d.] +[-\d]", row) and '",' not in row else ";|\t,"
    return next((mark for mark in marks if mark in row), " ")


def spaced(text: str) -> str:
    """Rewrite rows as their publishers do: blanks between the numbers, and decimal points."""
    if numbered := _NUMBERED.search(text[:SAMPLE]):
        text = re.sub(rf'(?m)^"?\d*"?{numbered[1]}', "", text)
    mark = separator(text)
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
    try:
        table = np.loadtxt(lines, kinds, comments=None, ndmin=1)
    except ValueError:
        for number, row in zip(numbers, map(str.split, lines), strict=True):
            cure = TRUNCATED if number == numbers[-1] else "Is the file damaged?"
            if len(row) != width:
                raise DataError(
                    f"Row {number} has {len(row)} fields, not {width}. {cure}"
                ) from None
            if wrong := [row[word - 1] for word in use if np.isinf(to_number(row[word - 1]))]:
                raise DataError(
                    f"Row {number}: {quote(wrong[0])} is not a number. {cure}"
                ) from None
        raise
    return {word: table[str(word)].copy() for word in use}


def fixed_width(text: str, width: int, use: Collection[int]) -> dict[int, np.ndarray] | None:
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


def to_number(word: str) -> float:
    """Return infinity for a word that is no number."""
    try:
        return float(word.encode())
    except ValueError:
        return np.inf


def to_times(
    numbers: np.ndarray,
    year: np.ndarray,
    month: np.ndarray | None = None,
    day: np.ndarray | int = 1,
    hour: np.ndarray | float = 0,
    minute: np.ndarray | float = 0,
) -> pd.DatetimeIndex:
    """Build times from their parts; without a month, ``day`` is the day of the year."""
    unit = "Y" if month is None else "M"
    y, m, d, h = np.broadcast_arrays(year, 1 if month is None else month, day, hour)
    valid = (h >= 0) & (h <= 24) & (minute >= 0) & (minute < 60)
    for part, top in ((y, 9999), (m, 12), (d, 366)):
        valid &= (part >= 1) & (part <= top) & (part == np.floor(part))
    if valid.all():
        start = ((y - 1970) * 12 + m - 1).astype(np.int64).astype("M8[M]")
        days = start.astype("M8[D]") + (d - 1).astype(np.int64).astype("m8[D]")
        valid = days.astype(f"M8[{unit}]") == start.astype(f"M8[{unit}]")
    if not valid.all():
        row = numbers[np.argmin(valid)]
        raise DataError(f"Row {row}: this date or hour does not exist. Is it mistyped?")
    clock = np.round(h * 3600 + minute * 60).astype(np.int64).astype("m8[s]")
    return pd.DatetimeIndex((days + clock).astype("M8[us]"))


def through_day(days: pd.DatetimeIndex, per_day: int) -> pd.DatetimeIndex:
    """Return the start of each of a day's equal intervals, day after day."""
    clock = (np.arange(per_day) * (24 // per_day)).astype("m8[h]")
    return pd.DatetimeIndex((days.to_numpy()[:, None] + clock).ravel())
