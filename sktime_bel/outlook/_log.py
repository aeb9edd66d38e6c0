"""The log of every forecast issued, and the running score that comes of it."""

import gzip
import io
from pathlib import Path

import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.outlook._wind import DAY, HOUR

COLUMNS = [
    *("issued", "replay", "quantity", "time", "lead"),
    *("forecast", "lower", "upper", "probability", "persistence"),
]
ISO = "%Y-%m-%dT%H:%M:%SZ"
SCORED_FOR = 30 * DAY
# Hourly runs write less than this in that time, and a longer log must not slow a run.
_MOST_BYTES = 5_000_000
# At twice that size the older rows are packed. So many such files hold years of hourly runs.
_MOST_PACKED = 20
# Forecasts are scored in groups, by the hours from their issue to their interval's start.
_HOURS_AHEAD = {"kp": [0, 6, 24, 72], "dst": [0, 3, 12]}


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    options = {"date_format": ISO, "float_format": "%.6g", "lineterminator": "\n"}
    return table.to_csv(index=False, header=header, **options)


def append(path: Path, entries: pd.DataFrame) -> None:
    """Add an issue's rows, unless the log ends with these very rows."""
    header, rows = f"{','.join(COLUMNS)}\n".encode(), to_csv(entries[COLUMNS], False).encode()
    old = (path.read_bytes() if path.exists() else b"") or header
    if not old.startswith(header):
        raise ValueError(f"{path} is not this outlook's log. Move it, or choose another folder.")
    if old.endswith(rows) and path.exists():
        return
    if len(old) > 2 * _MOST_BYTES:
        cut = old.index(b"\n", len(old) - _MOST_BYTES) + 1
        _set_aside(path, old[:cut])
        old = header + old[cut:]
    with replacing(path) as draft:
        draft.write_bytes(old.rstrip(b"\n") + b"\n" + rows)


def _set_aside(path: Path, older: bytes) -> None:
    """Pack rows as ``log.1.csv.gz``. Earlier ones move up a number, and the last is dropped."""
    names = [path.with_suffix(f".{k}.csv.gz") for k in range(1, _MOST_PACKED + 1)]
    for newer, next_one in zip(names[-2::-1], names[::-1], strict=False):
        if newer.exists():
            newer.replace(next_one)
    with replacing(names[0]) as draft:
        draft.write_bytes(gzip.compress(older))


def scores(path: Path, hours: pd.DataFrame, time: pd.Timestamp) -> pd.DataFrame:
    """Return the RMSE of the forecasts that have come due, beside that of persistence."""
    lines = path.read_bytes()[-_MOST_BYTES:].partition(b"\n")[2]
    log = pd.read_csv(io.BytesIO(lines), names=COLUMNS, on_bad_lines="skip")
    for name in ("issued", "time"):
        log[name] = pd.to_datetime(log[name], format="ISO8601", utc=True, errors="coerce")
    log = log[log["issued"].between(time - SCORED_FOR, time)]
    log = log.drop_duplicates(["issued", "quantity", "time"], keep="last")
    found = []
    for name, edges in _HOURS_AHEAD.items():
        own = log[log["quantity"] == name]
        own = own.assign(observed=hours[name].reindex(own["time"]).to_numpy()).dropna()
        ahead = pd.cut((own["time"] - own["issued"]) / HOUR, edges, include_lowest=True)
        for span, rows in own.groupby(ahead, observed=True):
            errors = rows[["forecast", "persistence"]].sub(rows["observed"], axis=0)
            rmse, persistence = (errors**2).mean() ** 0.5
            covered = rows["observed"].between(rows["lower"], rows["upper"]).mean()
            found.append(
                [name, round(span.left), int(span.right), len(rows), rmse, persistence, covered]
            )
    columns = ["quantity", "from_hours", "to_hours", "n", "rmse", "persistence_rmse", "coverage"]
    return pd.DataFrame(found, columns=columns)
