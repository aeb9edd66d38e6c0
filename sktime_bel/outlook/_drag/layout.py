"""CelesTrak's space-weather file as a whole table, in its CSV and its text layout."""

import io
import math
import re
from itertools import chain

import numpy as np
import pandas as pd

from sktime_bel.datasets import DataError
from sktime_bel.datasets.toolkit import (
    Source,
    celestrak,
    find_decimal,
    parse_dates,
    table,
    to_floats,
)

KP, AP = ([f"{name}{k}" for k in range(1, 9)] for name in ("KP", "AP"))
KIND = "F10.7_DATA_TYPE"
OBSERVED, DAILY, MONTHLY = ["OBS", "INT"], "PRD", "PRM"
_COUNTS = ["BSRN", "ND", *KP, "KP_SUM", *AP, "AP_AVG", "CP", "C9", "ISN"]
_OBS, _ADJ = ([f"F10.7_{k}{mean}" for mean in ("", "_CENTER81", "_LAST81")] for k in ("OBS", "ADJ"))
#: The CSV's columns after the date.
COLUMNS = [*_COUNTS, _OBS[0], _ADJ[0], KIND, *_OBS[1:], *_ADJ[1:]]
# The text has a flag Q on the flux in place of the kind, of which 4 is an interpolated value.
_TEXT = dict(
    zip(
        [*_COUNTS, _ADJ[0], "Q", *_ADJ[1:], *_OBS],
        [5, 3, *[3] * 8, 4, *[4] * 8, 4, 4, 2, 4, 6, 2, *[6] * 5],
        strict=True,
    )
)
INTERPOLATED = 4
#: The flag of a flux that is extrapolated. Orekit needs a number there.
EXTRAPOLATED = 2
_BLOCKS = {"OBSERVED": OBSERVED, "DAILY_PREDICTED": [DAILY], "MONTHLY_PREDICTED": [MONTHLY]}
_TEXT_HEADER = """DATATYPE CssiSpaceWeather
VERSION 1.2
UPDATED {:%Y %b %d %H:%M:%S} UTC
# Observed rows: CelesTrak, from GFZ, SILSO and Natural Resources Canada.
# Predicted rows: sktime-bel.
#
# FORMAT(I4,I3,I3,I5,I3,8I3,I4,8I4,I4,F4.1,I2,I4,F6.1,I2,5F6.1)
#
"""


def parse(source: Source) -> pd.DataFrame:
    """Return every row, predicted ones too, under the CSV's labels and indexed by day."""
    if celestrak.is_text(source):
        return pd.concat([_block(source.text, name) for name in _BLOCKS])
    cells = table.cells_of(source).rename(columns=lambda label: str(label).upper())
    if lacking := [label for label in ["DATE", *COLUMNS] if list(cells).count(label) != 1]:
        raise DataError(f"It needs all of CelesTrak's columns, and lacks {lacking[0]}.")
    numeric = [label for label in COLUMNS if label != KIND]
    decimal = find_decimal([cells[label] for label in numeric]) or "."
    rows = pd.DataFrame({label: to_floats(cells[label], label, decimal) for label in numeric})
    rows[KIND] = cells[KIND].str.upper().to_numpy(object)
    rows["Q"] = rows[KIND].map({"OBS": 0, "INT": INTERPOLATED})
    return rows.set_axis(parse_dates(cells["DATE"], None)).sort_index()


def updated(source: Source) -> pd.Timestamp | None:
    """Return the time in UTC at which a text file says that it was made. A CSV does not say."""
    if not celestrak.is_text(source) or not (
        line := re.search(r"(?m)^UPDATED (.*) UTC", source.head)
    ):
        return None
    time = pd.to_datetime(line[1], format="%Y %b %d %H:%M:%S", errors="coerce")
    return None if pd.isna(time) else time


def _block(text: str, name: str) -> pd.DataFrame | None:
    block = re.search(rf"(?ims)^BEGIN +{name}\s*?\n(\s*\d.*?)^END", text)
    if not block:
        return None
    labels, widths = ["DATE", *_TEXT], [10, *_TEXT.values()]
    rows = pd.read_fwf(io.StringIO(block[1]), widths=widths, names=labels, index_col="DATE")
    rows = rows.astype(float).set_axis(pd.to_datetime(rows.index, format="%Y %m %d"))
    rows[KIND] = np.where(rows["Q"] == INTERPOLATED, "INT", _BLOCKS[name][0])
    return rows


def lines(rows: pd.DataFrame, as_text: bool) -> dict[str, list[str]]:
    """Return the rows as lines of one of the two layouts, under the names of the text's blocks."""
    days = np.datetime_as_string(rows.index.to_numpy(), "D").tolist()
    cells = [[day.replace("-", " ") for day in days] if as_text else days]
    for label in _TEXT if as_text else COLUMNS:
        values, width = rows[label].tolist(), _TEXT[label] if as_text else 0
        if label != KIND:
            spelled = f"%{width}.{int(label == 'CP' or label.startswith('F10'))}f"
            values = [" " * width if math.isnan(value) else spelled % value for value in values]
        cells.append(values)
    joined = np.array(list(map(("" if as_text else ",").join, zip(*cells, strict=True))), object)
    return {name: joined[rows[KIND].isin(kinds)].tolist() for name, kinds in _BLOCKS.items()}


def document(blocks: dict[str, list[str]], as_text: bool, made: pd.Timestamp) -> str:
    """Join what `lines` gives into a file, whose lines end as CelesTrak's do."""
    if not as_text:
        return "\r\n".join([",".join(["DATE", *COLUMNS]), *chain(*blocks.values()), ""])
    parts = [
        *_TEXT_HEADER.format(made).splitlines(),
        *_marked(blocks, "OBSERVED"),
        "",
        *_marked(blocks, "DAILY_PREDICTED"),
        # Orekit takes the days to end where MONTHLY_FIT begins, and GMAT stops where it ends. Other
        # readers know only MONTHLY_PREDICTED, so the months stand inside both.
        "BEGIN MONTHLY_FIT",
        *_marked(blocks, "MONTHLY_PREDICTED"),
        "END MONTHLY_FIT",
        "",
    ]
    return "\r\n".join(parts)


def _marked(blocks: dict[str, list[str]], name: str) -> list[str]:
    own = blocks[name]
    return [f"NUM_{name}_POINTS {len(own)}", f"BEGIN {name}", *own, f"END {name}"]
