"""Replies of HAPI servers such as CDAWeb's, whose JSON header names the columns and their fills."""

import json
import math
import re
from typing import Any

import numpy as np

from sktime_bel.datasets._base import DataError, Options, Rows
from sktime_bel.datasets._formats.cells import split
from sktime_bel.datasets._formats.dates import parse_dates
from sktime_bel.datasets._formats.decimals import to_floats
from sktime_bel.datasets._formats.records import from_records
from sktime_bel.datasets._names import KP_CODES, standard_names
from sktime_bel.datasets._source import TRUNCATED, Source

MARKS = re.compile(r'"HAPI"+\s*:')
# OMNI2's letters. Its names end in 1800, the seconds from an hour's start to its stamp.
_OMNI = {"N": "density", "V": "speed", "R": "sunspots", "F10_INDEX": "f107", "KP": KP_CODES}


def parse(source: Source, options: Options) -> list[Rows]:
    try:
        commented = "".join(re.findall(r"(?m)^#(.*)", source.text))
        header = json.loads(commented) if commented else source.json()
        if "parameters" not in header:
            raise DataError(f"The HAPI server sent no data: {header['status']['message']}.")
        fills = dict(_columns(header["parameters"][1:]))
        rows = [list(np.hstack(row, dtype=object)) for row in header.get("data", [])]
    except DataError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise DataError(f"Its HAPI header cannot be read. {TRUNCATED}") from None
    cells = split(source.text) if commented else from_records(rows, ["time", *fills])
    if cells.shape[1] != 1 + len(fills) or cells.iloc[-1:, -1].isna().any():
        raise DataError(f"The rows do not have the header's {1 + len(fills)} fields. {TRUNCATED}")
    values = {}
    for k, (name, fill) in enumerate(zip(standard_names(fills), fills.values(), strict=True), 1):
        if fill is not None:
            column = to_floats(cells.iloc[:, k], name, ".")
            values[name] = np.where(np.isclose(column, fill, rtol=1e-7, atol=0), np.nan, column)
    times = parse_dates(cells.iloc[:, 0], None)
    if len(times) and (times.minute == 30).all() and (times.second == 0).all():
        return [Rows(times.floor("h"), values, cells.index.to_numpy(), "1h")]
    return [Rows(times, values, cells.index.to_numpy())]


def _columns(parameters: list[dict[str, Any]]) -> list[tuple[str, float | None]]:
    """Return each column's label and fill: NaN if it has none, and None if it holds no numbers."""
    columns = []
    for parameter in parameters:
        name = parameter["name"]
        if name.endswith("1800"):
            name = _OMNI.get(name[:-4], name[:-4])
        numeric = parameter.get("type", "double") in ("double", "integer")
        fill = float(parameter.get("fill") or "nan") if numeric else None
        size = min(math.prod(parameter.get("size", [1])), 10_000)
        columns += [(name if size == 1 else f"{name}_{k + 1}", fill) for k in range(size)]
    return columns
