"""Rows of numbers with no header, as most publishers write them."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, quote
from sktime_bel.datasets._source import TRUNCATED

_STARTS_ROW = re.compile(r"\s*\d{4}(\.\d+)?\s+[-\d]")


def first_row(head: str) -> tuple[list[str], list[str]]:
    """Return the words of the first row of numbers, and of the line above it."""
    above: list[str] = []
    for line in head.split("\n", 500)[:500]:
        if _STARTS_ROW.match(line):
            return line.split(), above
        if line.strip() and not line.lstrip().startswith("#"):
            above = line.split()
    return [], above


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
    lines: list[str], numbers: np.ndarray, widths: Collection[int], use: Sequence[int] | None = None
) -> np.ndarray:
    """Parse lines that have one of ``widths`` words; the result has a row for each column."""
    for at, line in enumerate(lines):
        # Lines of one length have one layout, which spares splitting most of them.
        if (at == 0 or len(line) != len(lines[at - 1])) and len(line.split()) not in widths:
            cure = TRUNCATED if at == len(lines) - 1 else "Is the file damaged?"
            raise DataError(
                f"Row {numbers[at]} has {len(line.split())} fields, not {min(widths)}. {cure}"
            )
    use = range(min(widths)) if use is None else use
    try:
        return np.loadtxt(lines, usecols=use, ndmin=2, comments=None).T
    except ValueError as error:
        where = re.search(r"at row (\d+)", str(error))
        at = min(int(where[1]), len(lines) - 1) if where else 0
        word = re.search(r"string '(.*)' to", str(error))
        what = f"{quote(word[1])} is not a number" if word else "a field is missing"
        raise DataError(f"Row {numbers[at - (not word)]}: {what}. Is the file damaged?") from None


def fixed_width(data: bytes, widths: Collection[int], use: Sequence[int]) -> np.ndarray | None:
    """Do as ``to_numbers``, but far faster, if every row has its words in the same columns."""
    length = data.find(b"\n") + 1
    if length < 2 or len(data) % length:
        return None
    chars = np.frombuffer(data, np.uint8).reshape(-1, length)
    filled = chars > ord(" ")
    last = filled[:, :-1] > filled[:, 1:]
    edges = np.append(0, np.flatnonzero(last[0]) + 1)
    if len(edges) - 1 not in widths or (last != last[0]).any() or (chars[:, -1] != 10).any():
        return None
    fields = np.empty((len(use), len(chars)))
    for field, k in zip(fields, use, strict=True):
        word = chars[:, edges[k] : edges[k + 1]].T.copy()
        point = (word == ord(".")).all(axis=1)
        decimals = len(word) - 1 - int(point.argmax()) if point.any() else 0
        word = word[~point]
        digits, blank, minus = word - np.uint8(ord("0")), word == ord(" "), word == ord("-")
        plain = (digits < 10) | blank | minus
        if point.sum() > 1 or not len(word) or not plain.all() or (digits[-1] > 9).any():
            return None
        if (minus[1:] > blank[:-1]).any():
            return None
        size = ((digits * (digits < 10)).T * 10.0 ** np.arange(len(word))[::-1]).sum(axis=1)
        field[:] = np.where(minus.any(axis=0), -size, size) / 10**decimals
    return fields


def to_times(
    numbers: np.ndarray,
    year: np.ndarray,
    month: np.ndarray | None = None,
    day: np.ndarray | int = 1,
    hour: np.ndarray | float = 0,
) -> pd.DatetimeIndex:
    """Build times from their parts; without a month, ``day`` is the day of the year."""
    unit = "Y" if month is None else "M"
    y, m, d, h = np.broadcast_arrays(year, 1 if month is None else month, day, hour)
    valid = (h >= 0) & (h <= 24)
    for part, top in ((y, 9999), (m, 12), (d, 366)):
        valid &= (part >= 1) & (part <= top) & (part == np.floor(part))
    if valid.all():
        start = ((y - 1970) * 12 + m - 1).astype(np.int64).astype("M8[M]")
        days = start.astype("M8[D]") + (d - 1).astype(np.int64).astype("m8[D]")
        valid = days.astype(f"M8[{unit}]") == start.astype(f"M8[{unit}]")
    if not valid.all():
        row = numbers[np.argmin(valid)]
        raise DataError(f"Row {row}: this date or hour does not exist. Is it mistyped?")
    clock = np.round(h * 3600).astype(np.int64).astype("m8[s]")
    return pd.DatetimeIndex((days + clock).astype("M8[us]"))


def through_day(days: pd.DatetimeIndex, per_day: int) -> pd.DatetimeIndex:
    """Return the start of each of a day's equal intervals, day after day."""
    clock = (np.arange(per_day) * (24 // per_day)).astype("m8[h]")
    return pd.DatetimeIndex((days.to_numpy()[:, None] + clock).ravel())
