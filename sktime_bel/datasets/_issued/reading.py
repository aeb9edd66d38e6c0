"""Any file of issued forecasts as one table."""

import io
import os
import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._formats import table
from sktime_bel.datasets._formats.dates import DATE, parse_dates
from sktime_bel.datasets._formats.decimals import find_decimal, is_numeric, share, to_floats
from sktime_bel.datasets._issued import donki, swpc
from sktime_bel.datasets._load import matches
from sktime_bel.datasets._names import standard_name, words
from sktime_bel.datasets._read import File, blame
from sktime_bel.datasets._source import TRUNCATED, Source, open_source
from sktime_bel.datasets._values import clean
from sktime_bel.timegrid import infer_step

TIMES = ["issued", "time"]
#: The column of `read_forecasts` with the stamp of the last row used, where a table gives that.
ORIGIN = "origin"
IssuedSource: TypeAlias = File | pd.DataFrame
# What the names of the two columns of dates may hold.
_ISSUE = re.compile(
    "issue|init|origin|made|creat|publi|run|base|updat|modif|revis|releas|generat|produced|retriev"
    "|download|fetch|receiv|saved|vintage|cutoff|as_?of|reference_?time"
)
_IS_ORIGIN = re.compile(r"(forecast_)?(origin|cut_?off)(_(date|time))?(_utc)?")
# A backtest's table also holds what came, which nobody knew at its origin.
_OUTCOME = re.compile(r"y_(true|obs|test)|actuals?|observed|observation|truth")
_VALID = re.compile(r"valid|target|deliver|verif|horizon|(^|_)for(_|$)")
_PLAIN = re.compile(r"(forecast_?)?(date|time|date_?time|day|week|month|year|period|ds)(_utc)?")
_THIRDS = r"\d[-+o]"


def read_issued(
    files: IssuedSource | Iterable[IssuedSource], *, dayfirst: bool | None = None
) -> pd.DataFrame:
    """Read forecasts as they were issued, to use as guidance or to be compared with.

    Parameters
    ----------
    files : path, DataFrame, or a list of them
        SWPC's daily reports and their yearly archives, its three-day products and 27-day outlook,
        DONKI's CMEs, or any table with two columns of dates. Wildcards are expanded.
        The earlier date is the issue. If the names say otherwise, the table is refused: columns
        named ``issued`` and ``time`` settle it. A column ``origin`` or ``cutoff`` holds the
        stamp of the last row used, so the issue is one step later.
    dayfirst : bool, optional
        How to read dates such as 01/02/2024 in your own table.

    Returns
    -------
    pandas.DataFrame
        ``issued``, the ``time`` at which the forecast interval starts, both in UTC, and a column
        for each quantity. Where files give one value twice, the later file wins.

    Examples
    --------
    >>> own = pd.DataFrame({"made": "2024-05-09 22:00", "day": ["2024-05-10"], "Ap": [25]})
    >>> list(read_issued(own))
    ['issued', 'time', 'ap']
    """
    return read_forecasts(files, dayfirst).drop(columns=ORIGIN, errors="ignore")


def read_forecasts(
    files: IssuedSource | Iterable[IssuedSource], dayfirst: bool | None
) -> pd.DataFrame:
    """Return the table of `read_issued`, with any `ORIGIN`."""
    tables = []
    for file in [files] if isinstance(files, str | os.PathLike | pd.DataFrame) else files:
        if isinstance(file, pd.DataFrame):
            with blame("The issued forecasts"):
                tables.append(_table(table.frame_cells(file), dayfirst, "."))
        else:
            tables += [read_issued_file(path, dayfirst) for path in matches(os.fspath(file))]
    if not tables:
        raise DataError("No file of issued forecasts was given.")
    return merged(tables)


def merged(tables: list[pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat([own for own in tables if len(own)] or tables[:1], ignore_index=True)
    joined = joined.astype(dict.fromkeys(TIMES, "datetime64[us, UTC]"))
    return joined.groupby(TIMES).last().dropna(how="all").reset_index()


def read_issued_file(path: File, dayfirst: bool | None = None) -> pd.DataFrame:
    with blame(os.fspath(path)):
        source = open_source(Path(path).expanduser())
        if source.data[257:262] != b"ustar":
            found = _published([source])
            if found is None:
                return _table(table.cells_of(source), dayfirst, table.usual_decimal(source))
        elif (found := _published(_members(source))) is None:
            raise DataError("The archive holds none of SWPC's forecasts, nor of DONKI's.")
        return found


def _members(source: Source) -> Iterator[Source]:
    """Yield the files of a tar archive. None is written to disk."""
    try:
        with tarfile.open(fileobj=io.BytesIO(source.data), mode="r:") as archive:
            for member in archive:
                if member.isreg() and not member.issparse() and member.size:
                    file = archive.extractfile(member)
                    yield Source(Path(member.name), file.read() if file else b"")
    except tarfile.TarError as error:
        raise DataError(f"It cannot be unpacked ({error}). {TRUNCATED}") from None


def _published(sources: Iterable[Source]) -> pd.DataFrame | None:
    """Return the forecasts of those files that are a publisher's, or None if none is."""
    entries: list[swpc.Entry] = []
    tables, n_products = [], 0
    for source in sources:
        if source.is_parquet:
            continue
        # Finding the encoding of each of a year's reports would take most of the time.
        text = source.data.decode() if source.data.isascii() and b"Issued:" in source.data else ""
        if swpc.recognise(text := text.replace("\r", "\n") or source.text):
            entries += swpc.entries(text)
            n_products += 1
        elif text.lstrip().startswith("[") and donki.recognise(document := source.json()):
            tables.append(donki.arrivals(document).drop(columns="cmes"))
    if n_products and not entries:
        raise DataError(f"It holds no forecast of Ap, Kp or F10.7. {TRUNCATED}")
    if entries:
        rows = pd.DataFrame(entries, columns=[*TIMES, "name", "value"])
        wide = rows.pivot_table("value", TIMES, "name", "last").rename_axis(columns=None)
        tables.append(wide.tz_localize("UTC", level=0).tz_localize("UTC", level=1).reset_index())
    return merged(tables) if tables else None


def _table(cells: pd.DataFrame, dayfirst: bool | None, decimal: str | None) -> pd.DataFrame:
    cells = cells.loc[:, (cells.columns != "") | cells.notna().any()]  # After a last separator.
    if not cells.columns.is_unique:
        raise DataError("Two columns have one name.")
    dated = [k for k, c in cells.items() if c.dtype.kind == "M" or share(c, f"{DATE}.*") > 0.5]
    if len(dated) != 2:
        raise DataError(
            f"It has {len(dated)} columns of dates, and needs two: the time of issue and the time "
            "that is forecast."
        )
    times = {label: parse_dates(cells[label], dayfirst).tz_localize("UTC") for label in dated}
    labels = _issue_first(times)
    issued, time = (times[label] for label in labels)
    columns: dict[str, pd.DatetimeIndex | np.ndarray] = {"issued": issued, "time": time}
    if _IS_ORIGIN.fullmatch(words(labels[0])):
        step = infer_step(issued.union(time).unique().sort_values())
        columns |= {"issued": issued + step, ORIGIN: issued}
    numeric = [
        k for k, c in cells.items() if k not in dated and (is_numeric(c) or share(c, _THIRDS))
    ]
    if not numeric:
        raise DataError("It has no column of numbers beside its dates.")
    decimal = find_decimal([cells[k] for k in numeric]) or decimal
    for label in numeric:
        is_outcome = _OUTCOME.fullmatch(words(label)) or (words(label) == "y" and ORIGIN in columns)
        if is_outcome and len(numeric) > 1:
            continue
        name = standard_name(label)
        values = to_floats(cells[label], "kp" if share(cells[label], _THIRDS) else name, decimal)
        name, values = clean(name, values, cells.index.to_numpy(), published=False)
        if name in columns:
            raise DataError(f"Two columns stand for {name}. Rename one.")
        columns[name] = values
    return pd.DataFrame(columns)


def _issue_first(times: dict[str, pd.DatetimeIndex]) -> list[str]:
    """Return the labels of the time of issue and of the time that is forecast.

    Taking one for the other would show a backtest the future, so names and order must agree.
    """
    by_name = sorted(times, key=_rank)
    if list(map(words, by_name)) == TIMES:
        return by_name
    first, second = by_name
    is_reversed = (times[first] > times[second]).sum() > (times[first] < times[second]).sum()
    cure = "Name the time of issue 'issued', and the time that is forecast 'time'."
    if _ISSUE.search(words(second)):
        raise DataError(f"Both {first!r} and {second!r} are named like a time of issue. {cure}")
    if is_reversed and _rank(first) != _rank(second):
        raise DataError(
            f"By the names, {first!r} is the time of issue, but it mostly holds a later time than "
            f"{second!r}. {cure}"
        )
    return [second, first] if is_reversed else by_name


def _rank(label: str) -> int:
    """Order names from that of a time of issue to that of a time that is forecast."""
    name = words(label)
    if _ISSUE.search(name):
        return 0
    if _VALID.search(name):
        return 3
    return 2 if _PLAIN.fullmatch(name) else 1
