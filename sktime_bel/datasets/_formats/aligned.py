"""Columns set apart by blanks, where an empty field leaves no trace but its place."""

import io
import re

import pandas as pd

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._formats.dates import CLOCK
from sktime_bel.datasets._formats.decimals import share
from sktime_bel.datasets._source import TRUNCATED


def fit(
    header_line: str, header: list[str], cells: pd.DataFrame, lines: list[str]
) -> tuple[list[str], pd.DataFrame]:
    """Return labels and cells that match, given both as they were cut at every blank."""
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
