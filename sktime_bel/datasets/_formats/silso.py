"""WDC-SILSO: the daily, monthly, smoothed and yearly sunspot number."""

import re

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows, Standing
from sktime_bel.datasets._formats.lines import data_lines, first_row, to_numbers, to_times
from sktime_bel.datasets._source import Source
from sktime_bel.quantities import quantity

# The date, the decimal year, then value, deviation, count and, in CSV, a flag.
_TAIL = r"( -?[\d.]+){2} -?\d+( [01])?"
_EXPONENT = r"\b\d(\.\d+)?[eE][-+]\d\d\b"
_LAYOUTS = {
    "1D": re.compile(rf"(\d{{4}}) \d\d? \d\d? \1\.\d+{_TAIL}"),
    "MS": re.compile(rf"(\d{{4}}) \d\d? \1\.\d+{_TAIL}"),
    "YS": re.compile(rf"\d{{4}}\.50*{_TAIL}|1700\.50* [\d.]+"),
}


def _spaced(text: str) -> str:
    """Bring the CSV and text layouts to one; a star only marks a value as provisional."""
    if re.search(r"[;\t] *[12],\d{3}\.", text[:5000]):  # A spreadsheet's 1,749.042.
        text = text.replace(",", "")
    decimal_comma = re.search(r"\d,\d+[;\t]", text[:5000])
    text = text.translate(str.maketrans(',;*"', ".   " if decimal_comma else "    "))
    if re.search(_EXPONENT, text[:5000]):
        text = re.sub(_EXPONENT, lambda number: f"{float(number[0]):.10g}", text)
    return re.sub(r"\.0\b", "", text) if re.search(r"(?m)^\d{4}\.0 ", text[:5000]) else text


def _layout(source: Source) -> str | None:
    row, _ = first_row(_spaced(source.head))
    return next((step for step, form in _LAYOUTS.items() if form.fullmatch(" ".join(row))), None)


def recognise(source: Source) -> bool:
    # With a header of the user's own, it is the user's table.
    above = first_row(_spaced(source.head))[1]
    named = bool(above) and above[0].lower() in ("year", "date", "time", "yr")
    return not named and _layout(source) is not None


def parse(source: Source, options: Options) -> list[Rows]:
    step = _layout(source)
    if step is None:
        raise DataError("The first row is not one of SILSO's daily, monthly or yearly rows.")
    lines, numbers = data_lines(_spaced(source.text))
    fields = to_numbers(lines, numbers, [len(lines[0].split())])
    n_parts = {"1D": 3, "MS": 2, "YS": 0}[step]
    times = to_times(numbers, *(fields[:n_parts] if n_parts else np.floor(fields[:1])))
    values = np.where(fields[n_parts + 1] == -1, np.nan, fields[n_parts + 1])
    # The CSV marks a provisional value with a last field of 0, and the text with a star.
    raw = source.text.split("\n")
    provisional = np.array(["*" in raw[number - 1] for number in numbers])
    provisional |= len(fields) == n_parts + 5 and fields[-1] == 0
    name, standing = "sunspots", np.where(provisional, Standing.PRELIMINARY, Standing.RECORD)
    if step == "MS" and _is_smoothed(source.path.name, values):
        # A centred 13-month mean: it is known, and so stamped, six months after its label.
        name = "sunspots_smoothed"
        times += pd.DateOffset(months=quantity(name).known_after)
    return [Rows(times, {name: values}, numbers, step, standing)]


def _is_smoothed(name: str, values: np.ndarray) -> bool:
    """The layout is the monthly one, so go by the name, the six unknown months or the shape."""
    missing = np.isnan(values)
    if "_ms_" in name.lower() or (len(values) > 6 and (missing[:6].all() or missing[-6:].all())):
        return True
    if "_m_" in name.lower() or (~missing).sum() < 24:
        return False
    # Monthly values jump about: their second differences are 1.6 times their first.
    first = np.diff(values[~missing])
    return bool(0.05 < np.abs(np.diff(first)).sum() / (np.abs(first).sum() or 1) < 0.8)
