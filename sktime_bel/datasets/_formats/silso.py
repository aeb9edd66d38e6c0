"""WDC-SILSO: the daily, monthly, smoothed and yearly sunspot number, in all and by hemisphere."""

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import Options, Rows, Standing
from sktime_bel.datasets._formats import layouts
from sktime_bel.datasets._formats.layouts import Layout, Row
from sktime_bel.datasets._source import Source
from sktime_bel.quantities import quantity

_TOTAL = ["sunspots"]
_HEMISPHERES = ["sunspots", "sunspots_north", "sunspots_south"]


def _layout(time: str, step: str, names: list[str]) -> Layout:
    """After the date and the decimal year come values, deviations, counts and, in CSV, a flag."""
    decimal_year = 1 if step == "YS" else len(time.split()) + 1
    count = decimal_year + 3 * len(names)

    def fits(row: Row) -> bool:
        dated = row[1] % 1 == 0.5 if step == "YS" else 0 < row[decimal_year] - row[1] < 1
        return (
            1700 < row[1] < 2100
            and dated
            and row[count] % 1 == 0
            and row.get(count + 1, 0) in (0, 1)
        )

    words = {name: word for word, name in enumerate(names, decimal_year + 1)}
    return Layout((count, count + 1), time, step, words, fits, fill=-1, flag=(count + 1, 1))


def _is_estimate(row: Row) -> bool:
    """The running month's rows end with the numbers of stations used and heard from."""
    return 0 < row[4] - row[1] < 1 and row[7] % 1 == row[8] % 1 == 0 and row[8] > max(1, row[7] - 1)


_LAYOUTS = [
    *(_layout("year month day", "1D", names) for names in (_TOTAL, _HEMISPHERES)),
    *(_layout("year month", "MS", names) for names in (_TOTAL, _HEMISPHERES)),
    _layout("year", "YS", _TOTAL),
    Layout((2,), "year", "YS", {"sunspots": 2}, lambda row: row[1] == 1700.5, -1),
    Layout((8,), "year month day", "1D", {"sunspots": 5}, _is_estimate, -1, Standing.ESTIMATE),
]


def recognise(source: Source) -> bool:
    return layouts.recognise(source.head.replace("*", " "), _LAYOUTS)


def parse(source: Source, options: Options) -> list[Rows]:
    rows, *_ = layouts.parse(source.text.replace("*", " "), _LAYOUTS)
    # In the text layout a star marks a provisional value.
    starred = [number for number, line in enumerate(source.text.split("\n"), 1) if "*" in line]
    rows.standing = np.where(np.isin(rows.numbers, starred), Standing.PRELIMINARY, rows.standing)
    if rows.step == "MS" and _is_smoothed(source.path.name, rows.values["sunspots"]):
        # A centred 13-month mean: it is known, and so stamped, six months after its label.
        rows.values = {f"{name}_smoothed": values for name, values in rows.values.items()}
        rows.times += pd.DateOffset(months=quantity("sunspots_smoothed").known_after)
    return [rows]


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
