"""NOAA's Space Weather Prediction Center: JSON as arrays under a header, or as objects."""

import re

import numpy as np

from sktime_bel.datasets._base import DataError, Options, Rows
from sktime_bel.datasets._formats.cells import from_records
from sktime_bel.datasets._formats.dates import parse_dates
from sktime_bel.datasets._formats.floats import to_floats
from sktime_bel.datasets._names import words
from sktime_bel.datasets._source import Source

# Where two keys give one name the later wins: Kp was once an integer beside Kp_fraction.
_NAMES = {
    "kp_index": "kp",
    "kp": "kp",
    "kp_fraction": "kp",
    "dst": "dst",
    "ssn": "sunspots",
    "f10_7": "f107_observed",  # Not adjusted to 1 AU, as f107 is.
    "bt": "b",
    "by_gsm": "by",
    "bz_gsm": "bz",
    "density": "density",
    "speed": "speed",
}


def recognise(source: Source) -> bool:
    return source.is_json and re.search(r'(?i)"time[-_ ]?tag"', source.head) is not None


def parse(source: Source, options: Options) -> list[Rows]:
    records = _records(source.json())
    # The forecast product lists its estimates and predictions after the observations.
    records = [r for r in records if str(r.get("observed", "observed")).lower() == "observed"]
    if not records:
        return []
    present = set().union(*records)
    keys = {name: key for key, name in _NAMES.items() if key in present}
    if "estimated_kp" in present:
        keys = {"kp_estimated": "estimated_kp"}  # A running estimate, minute by minute.
    if not keys:
        raise DataError(f"This SWPC product has none of {', '.join(_NAMES)}.")
    columns = ["time_tag", *keys.values()]
    cells = from_records([[record.get(key) for key in columns] for record in records], columns)
    values = {name: to_floats(cells[key], name, ".") for name, key in keys.items()}
    if "f107_observed" in values:
        values["f107_observed"][values["f107_observed"] < 0] = np.nan
    times = parse_dates(cells["time_tag"], options.dayfirst)
    step = "3h" if "kp" in values else "1h" if "dst" in values else None
    return [Rows(times, values, cells.index.to_numpy(), step)]


def _records(content: object) -> list[dict[str, object]]:
    if isinstance(content, list) and all(isinstance(row, dict) for row in content):
        pairs = [row.items() for row in content]
    elif isinstance(content, list) and all(
        isinstance(row, list) and len(row) == len(content[0]) for row in content
    ):
        pairs = [zip(content[0], row, strict=True) for row in content[1:]]
    else:
        raise DataError("SWPC's JSON is a list of objects, or of arrays as long as its header.")
    return [{words(key): value for key, value in row} for row in pairs]
