"""The log of every forecast issued, and the running score that comes of it."""

import gzip
import hashlib
import io
import re
import warnings
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.datasets import DataError
from sktime_bel.datasets.toolkit import (
    Source,
    find_decimal,
    open_source,
    parse_dates,
    table,
    to_floats,
)
from sktime_bel.outlook.live._wind import DAY, HOUR

_TIMES = ["issued", "time"]
_NUMBERS = ["lead", "forecast", "lower", "upper", "probability", "persistence"]
COLUMNS = ["issued", "replay", "quantity", "time", *_NUMBERS]
_HEADER = f"{','.join(COLUMNS)}\n".encode()
# How a log begins as long as no spreadsheet has saved it. They all write TRUE and FALSE.
_AS_WRITTEN = re.compile(_HEADER + rb"(\d{4}-\d\d-\d\dT[\d:]{8}Z,(True|False)?,|\Z)")
_TRUTHS = {
    **dict.fromkeys(["true", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], True),
    **dict.fromkeys(["false", "0", "falsch", "faux", "falso", "onwaar"], False),
}
ISO = "%Y-%m-%dT%H:%M:%SZ"
SCORED_FOR = 30 * DAY
# Hourly runs write less than this in that time, and a longer log must not slow a run.
_MOST_BYTES = 5_000_000
# At twice that size the older rows are packed. So many such files hold years of hourly runs.
_MOST_PACKED = 20
# Forecasts are scored in groups, by the hours from their issue to their interval's start.
_HOURS_AHEAD = {"kp": [0, 6, 24, 72], "dst": [0, 3, 12]}


class _Score(NamedTuple):
    quantity: str
    from_hours: int
    to_hours: int
    n: int
    rmse: float
    persistence_rmse: float
    coverage: float


def to_csv(rows: pd.DataFrame, header: bool = True) -> str:
    options = {"date_format": ISO, "float_format": "%.6g", "lineterminator": "\n"}
    return rows.to_csv(index=False, header=header, **options)


def append(path: Path, entries: pd.DataFrame) -> None:
    """Add an issue's rows, unless the log ends with these very rows."""
    rows = to_csv(entries[COLUMNS], header=False).encode()
    old = (path.read_bytes() if path.exists() else b"") or _HEADER
    if not _AS_WRITTEN.match(old):
        old = _restored(path)
    if old.endswith(rows) and path.exists():
        return
    if len(old) > 2 * _MOST_BYTES:
        cut = old.index(b"\n", len(old) - _MOST_BYTES) + 1
        _pack(path, old[:cut])
        old = _HEADER + old[cut:]
    with replacing(path) as draft:
        draft.write_bytes(old.rstrip(b"\n") + b"\n" + rows)


def _restored(path: Path) -> bytes:
    """Return a log that a spreadsheet has saved, in the log's own layout.

    The file is first copied, for what that layout has no place for, such as a column of notes.
    """
    source = open_source(path)
    if not {"issued", "quantity", "forecast"} <= set(re.findall(r"\w+", source.head)):
        raise ValueError(f"{path} is not this outlook's log. Move it, or choose another folder.")
    content = path.read_bytes()
    # Named by its content, so that a second try makes no second copy.
    copy = path.with_name(f"{path.stem}-resaved-{hashlib.sha256(content).hexdigest()[:8]}.csv")
    with replacing(copy) as draft:
        draft.write_bytes(content)
    try:
        return to_csv(_parsed(source)).encode()
    except (DataError, KeyError) as error:
        message = (
            f"{path} starts anew, and its rows are in {copy.name}. They cannot be read: {error}"
        )
        warnings.warn(message, stacklevel=3)
        return _HEADER


def _parsed(source: Source) -> pd.DataFrame:
    """Read a log's rows, whatever their encoding, separator, decimal mark and way with dates."""
    cells = table.cells_of(source)[COLUMNS].dropna(subset=_TIMES)
    cells = cells[cells["quantity"].isin(list(_HOURS_AHEAD))]
    decimal = find_decimal([cells[name] for name in _NUMBERS]) or table.usual_decimal(source)
    return cells.assign(
        # A spreadsheet translates these two. A word that is not known here leaves a blank.
        replay=cells["replay"].str.lower().map(_TRUTHS),
        **{name: parse_dates(cells[name], dayfirst=None) for name in _TIMES},
        **{name: to_floats(cells[name], name, decimal) for name in _NUMBERS},
    )


def _pack(path: Path, older: bytes) -> None:
    """Pack rows as ``log.1.csv.gz``. Earlier ones move up a number, and the last is dropped."""
    oldest_first = [path.with_suffix(f".{k}.csv.gz") for k in range(_MOST_PACKED, 0, -1)]
    for target, source in pairwise(oldest_first):
        if source.exists():
            source.replace(target)
    with replacing(oldest_first[-1]) as draft:
        draft.write_bytes(gzip.compress(older))


def scores(path: Path, hours: pd.DataFrame, time: pd.Timestamp) -> pd.DataFrame:
    """Return the RMSE of the forecasts that have come due, beside that of persistence."""
    lines = path.read_bytes()[-_MOST_BYTES:].partition(b"\n")[2]
    log = pd.read_csv(io.BytesIO(lines), names=COLUMNS, on_bad_lines="skip")
    for name in _TIMES:
        log[name] = pd.to_datetime(log[name], format="ISO8601", utc=True, errors="coerce")
    log = log[log["issued"].between(time - SCORED_FOR, time)]
    log = log.drop_duplicates(["issued", "quantity", "time"], keep="last")
    found = []
    for name, edges in _HOURS_AHEAD.items():
        due = log[log["quantity"] == name]
        due = due.assign(observed=hours[name].reindex(due["time"]).to_numpy())
        due = due.dropna(subset=[*_TIMES, *_NUMBERS, "observed"])
        ahead = pd.cut((due["time"] - due["issued"]) / HOUR, edges, include_lowest=True)
        for span, rows in due.groupby(ahead, observed=True):
            errors = rows[["forecast", "persistence"]].sub(rows["observed"], axis=0)
            rmse = (errors**2).mean() ** 0.5
            score = _Score(
                quantity=name,
                from_hours=round(span.left),
                to_hours=int(span.right),
                n=len(rows),
                rmse=rmse["forecast"],
                persistence_rmse=rmse["persistence"],
                coverage=rows["observed"].between(rows["lower"], rows["upper"]).mean(),
            )
            found.append(score)
    return pd.DataFrame(found, columns=_Score._fields)
