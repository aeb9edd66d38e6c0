"""CelesTrak's space-weather file as a whole table, in its CSV and its text layout."""

import io
import math
import re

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
#: Those that have one decimal. The others are whole.
DECIMALS = ["CP", *_OBS, *_ADJ]
# CelesTrak predicts 45 days, and a few more while its observations are late.
_MOST_OF_CELESTRAK = 60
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


def is_ours(source: Source, rows: pd.DataFrame) -> bool:
    """Tell whether we wrote a file. A CSV does not say, but CelesTrak's predicts fewer days."""
    return "sktime-bel" in source.head or (rows[KIND] == DAILY).sum() > _MOST_OF_CELESTRAK


def lines(rows: pd.DataFrame, as_text: bool) -> bytes:
    """Return the rows in one of the two layouts. The lines end as CelesTrak's do."""
    days = rows.index.to_numpy().astype("M8[D]").astype("S10")
    fields = [np.char.replace(days, b"-", b" ") if as_text and len(days) else days]
    for label in _TEXT if as_text else COLUMNS:
        # A column has few distinct values, and each is spelled once.
        codes, values = pd.factorize(rows[label].to_numpy(), use_na_sentinel=False)
        if label != KIND:
            width = _TEXT[label] if as_text else 0
            form = f"%{width}.{int(label in DECIMALS)}f"
            values = [" " * width if math.isnan(value) else form % value for value in values]
        fields.append(np.array([value if as_text else f",{value}" for value in values], "S")[codes])
    fields.append(np.full(len(rows), b"\r\n"))
    # Fields that are shorter than their column's longest are filled up with zero bytes.
    return np.rec.fromarrays(fields).tobytes().replace(b"\0", b"")


def document(observed: bytes, predicted: bytes, as_text: bool, made: pd.Timestamp) -> bytes:
    """Join what `lines` gives into a file."""
    if not as_text:
        return ",".join(["DATE", *COLUMNS]).encode() + b"\r\n" + observed + predicted
    # We have no monthly rows, but Orekit takes the days to end where MONTHLY_FIT begins, and GMAT
    # stops where it ends.
    blocks = {"OBSERVED": observed, "DAILY_PREDICTED": predicted}
    blocks |= {"MONTHLY_PREDICTED": b"", "MONTHLY_FIT": b""}
    header = _TEXT_HEADER.format(made).replace("\n", "\r\n").encode()
    return header + b"\r\n".join(_marked(name.encode(), own) for name, own in blocks.items())


def _marked(name: bytes, own: bytes) -> bytes:
    count = b"NUM_%s_POINTS %d" % (name, own.count(b"\n"))
    return b"%s\r\nBEGIN %s\r\n%sEND %s\r\n" % (count, name, own, name)
