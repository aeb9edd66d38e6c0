"""The observatory at Penticton, which measures F10.7 three times a day."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows
from sktime_bel.datasets._formats import table
from sktime_bel.datasets._names import words
from sktime_bel.datasets._source import Source

_HEADER = re.compile(r"(?i)fluxdate\W+fluxtime\W.*flux(obs|adj)flux")
#: Local noon, in hours of UT. The other readings are two or three hours off.
_NOON = 20


def recognise(source: Source) -> bool:
    return _HEADER.search(source.head) is not None


def parse(source: Source, options: Options) -> list[Rows]:
    cells = table.cells_of(source).rename(columns=words).rename(columns={"fluxtime": "hhmmss"})
    cells = cells.loc[:, cells.columns.isin(["fluxdate", "hhmmss", "fluxobsflux", "fluxadjflux"])]
    rows, *_ = table.to_rows(cells, options, table.usual_decimal(source))
    if not isinstance(rows.times, pd.DatetimeIndex):
        raise DataError("Penticton's table needs its columns fluxdate and fluxtime.")
    return [noon_readings(rows)]


def noon_readings(rows: Rows) -> Rows:
    """Keep the reading at local noon, which is the day's F10.7; the last, if it was repeated."""
    days = rows.times.normalize()
    off = np.abs((rows.times - days) / pd.Timedelta(hours=1) - _NOON).to_numpy()
    near = np.flatnonzero(off < 1)
    near = near[np.argsort(-off[near], kind="stable")]
    keep = np.sort(near[~days[near].duplicated(keep="last")])
    values = {name: values[keep] for name, values in rows.values.items()}
    return replace(rows, times=days[keep], values=values, numbers=rows.numbers[keep], step="1D")
