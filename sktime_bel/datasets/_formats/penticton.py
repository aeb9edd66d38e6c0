"""The observatory at Penticton, which measures F10.7 three times a day, and LISIRD's copy."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows
from sktime_bel.datasets._formats import table
from sktime_bel.datasets._names import words
from sktime_bel.datasets._source import Source

_LISIRD = re.compile(r"(?i)\b(observed|adjusted)[_ ]?flux\W+(solar.flux|sfu|adjusted[_ ]?flux)")
MARKS = re.compile(rf"{_LISIRD.pattern}|fluxdate\W+fluxtime\W.*flux(obs|adj)flux")
_NAMES = {"fluxtime": "hhmmss", "observed_flux": "fluxobsflux", "adjusted_flux": "fluxadjflux"}
#: Local noon, in hours of UT. The other readings are two or three hours off.
_NOON = 20


def parse(source: Source, options: Options) -> list[Rows]:
    cells = table.cells_of(source).rename(columns=_name)
    lisird = _LISIRD.search(source.head)
    if not lisird:
        cells = cells.loc[:, cells.columns.isin(["fluxdate", *_NAMES.values()])]
    rows, *_ = table.to_rows(cells, options, table.usual_decimal(source))
    if not isinstance(rows.times, pd.DatetimeIndex):
        raise DataError("Penticton's table needs the date and the time of each reading.")
    if lisird and rows.times.is_normalized:  # Someone's daily or monthly values.
        return [rows]
    # LISIRD's reaches back to the years in Ottawa, whose one reading was at 17 UT.
    return [noon_readings(rows, within=24 if lisird else 1)]


def _name(label: object) -> str:
    key = re.sub(r"(?<=ed)_?flux(_solar_flux_unit.*|_sfu)?$", "_flux", words(label))
    return _NAMES.get(key, key)


def noon_readings(rows: Rows, within: float = 1) -> Rows:
    """Keep each day's reading nearest to noon, ``within`` hours; the last, if it was repeated."""
    days = rows.times.normalize()
    late = ((rows.times - days) / pd.Timedelta(hours=1)).to_numpy() - _NOON
    off = np.abs(late)
    # In a file of noon readings, the last day's may be still to come.
    early = (days == days.max()) & (late <= -1) & (off < 1).any()
    near = np.flatnonzero((off < within) & ~early)
    near = near[np.argsort(-off[near], kind="stable")]
    keep = np.sort(near[~days[near].duplicated(keep="last")])
    values = {name: values[keep] for name, values in rows.values.items()}
    return replace(rows, times=days[keep], values=values, numbers=rows.numbers[keep], step="1D")
