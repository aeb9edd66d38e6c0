"""From files of any known format to one regular frame."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, overload

import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from sktime_bel import quantities
from sktime_bel.datasets._base import DataError, Duplicates, Options, Piece, show, to_utc
from sktime_bel.datasets._formats import FORMATS, recognise
from sktime_bel.datasets._merge import merge, to_frame
from sktime_bel.datasets._names import find
from sktime_bel.datasets._series import at_least, to_pieces
from sktime_bel.datasets._source import open_source
from sktime_bel.datasets._steps import DAY, ends, seconds, trimmed

File = str | os.PathLike[str]

_STEP_UNITS = {
    "s": "s|sec|second",
    "min": "t|min|minute",
    "h": "h|hr|hour|hourly",
    "D": "d|day|daily",
    "W": "w|week|weekly",
    "MS": "ms|me|mo|month|monthly",
    "YS": "y|ys|ye|year|yearly",
}


class Content(NamedTuple):
    """What one source holds: each series is on its own steps."""

    name: str
    format: str
    pieces: list[Piece]
    zone: str | None = None


@overload
def read(path: File | Iterable[File], quantity: None = None, **options: Any) -> pd.DataFrame: ...
@overload
def read(path: File | Iterable[File], quantity: str, **options: Any) -> pd.Series: ...
def read(  # type: ignore[misc]
    path: File | Iterable[File],
    quantity: str | None = None,
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    dayfirst: bool | None = None,
    duplicates: Duplicates | None = None,
    step: str | None = None,
    time_column: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    as_of: str | datetime | None = None,
) -> pd.DataFrame | pd.Series:
    """Read publishers' files or your own tables, compressed or not.

    Parameters
    ----------
    path : path or list of paths
        Several files merge in time order. Where two have a value, a definitive one wins over a
        preliminary one or an estimate, and otherwise the later file wins.
    quantity : str, optional
        Return this column alone, on its own steps and up to its last observation.
    format : str, optional
        One of ``"omni2"``, ``"omni_min"``, ``"omniweb"``, ``"cdaweb"``, ``"hapi"``, ``"wdc"``,
        ``"iaga2002"``, ``"gfz"``, ``"celestrak"``, ``"penticton"``, ``"silso"``, ``"swpc"`` and
        ``"table"``. By default the content decides.
    columns : list of str, optional
        Names for the value columns of an OMNIWeb listing or a table without a header.
    dayfirst : bool, optional
        Whether 01/02/2024 is 1 February; needed only if no date in the table settles it.
    duplicates : {"first", "last", "mean"}, optional
        What to keep where a file gives one time different values. By default it is an error.
    step : str, optional
        Average irregular or finer rows onto this step, such as ``"1h"``, ``"1D"`` or ``"MS"``.
    time_column : str, optional
        The column that holds a table's times.
    decimal : {".", ","}, optional
        A table's decimal mark; needed only if numbers such as 1,234 leave it open.
    sheet : str, optional
        The name of a workbook's sheet; needed only if several hold numbers.
    as_of : time, optional
        Keep only the intervals that had ended, and the solar wind that had been measured, by then.

    Returns
    -------
    pandas.DataFrame or pandas.Series
        Floats under lower-case names, NaN in gaps, on a regular UTC index that marks the start
        of each interval (integers, for a table without times; a local zone, for one whose
        offsets follow summer time). In a frame, a coarser value stands
        only in its interval's last row. ``attrs`` has ``"formats"`` and ``"steps"``.

    Raises
    ------
    DataError
        If a file cannot be read, or not in one way only.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "mine.csv")
    ...     _ = path.write_text("Time;Kp\\n2024-05-10 03:00;27\\n2024-05-10 00:00;40\\n")
    ...     read(path, "kp").round(3).tolist()
    [4.0, 2.667]
    """
    options = check_options(
        format, columns, dayfirst, duplicates, step, time_column, decimal, sheet, as_of
    )
    paths = [path] if isinstance(path, str | os.PathLike) else path
    contents = [read_file(file, options) for file in paths]
    return combine(contents, quantity, options.as_of, options.step)


def check_options(*values: Any, **keywords: Any) -> Options:
    """Check the keywords of `read`, and parse those that are given as text."""
    given = Options(*values, **keywords)
    format = None if given.format is None else str(given.format).lower()
    for name, value, allowed in (
        ("format", format, tuple(FORMATS)),
        ("dayfirst", given.dayfirst, (True, False)),
        ("duplicates", given.duplicates, ("first", "last", "mean")),
        ("decimal", given.decimal, (".", ",")),
    ):
        if value is not None and value not in allowed:
            choices = ", ".join(map(repr, allowed))
            raise DataError(f"{name} must be one of {choices}, got {value!r}.")
    columns = given.columns.split(",") if isinstance(given.columns, str) else given.columns
    names = None if columns is None else tuple(map(str, columns)) or None
    as_of = None if given.as_of is None else to_utc(given.as_of)
    return replace(given, format=format, columns=names, step=parse_step(given.step), as_of=as_of)


def parse_step(step: str | None) -> pd.DateOffset | None:
    if step is None:
        return None
    text = str(step if isinstance(step, str) else to_offset(step).freqstr).strip()
    for unit, spellings in _STEP_UNITS.items():
        match = re.fullmatch(rf"([1-9]\d{{0,3}})? ?({spellings})s?", text, re.IGNORECASE)
        # In lower case, "ms" would be milliseconds.
        if match and not text.endswith("ms"):
            n = int(match[1] or 1)
            return offsets.Day(7 * n) if unit == "W" else to_offset(f"{n}{unit}")
    raise DataError(f"step must be like '10min', '1h', '1D', 'MS' or 'YS', got {step!r}.")


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Name the file in an error, including those of pandas about times it cannot hold."""
    try:
        yield
    except (ValueError, OverflowError) as error:
        cause = None if isinstance(error, DataError) else error
        raise DataError(f"{name}: {' '.join(str(error).split())}") from cause


def read_file(path: File, options: Options) -> Content:
    """Read one file."""
    with blame(os.fspath(path)):
        source = open_source(Path(path).expanduser(), options.sheet)
        key = recognise(source, options.format)
        pieces = []
        zone = None
        for rows in FORMATS[key].parse(source, options):
            pieces += to_pieces(rows, options, published=key != "table")
            zone = zone or rows.zone
        if not pieces and options.as_of is None:
            raise DataError("There are no rows of data.")
    return Content(os.fspath(path), FORMATS[key].title, pieces, zone)


def combine(
    contents: list[Content],
    quantity: str | None = None,
    as_of: pd.Timestamp | None = None,
    step: pd.DateOffset | None = None,
) -> pd.DataFrame | pd.Series:
    """Merge what was read into the frame, or the one series, that `read` returns."""
    if not contents:
        raise DataError("No file was given.")
    more = f" and {len(contents) - 1} more" if len(contents) > 1 else ""
    with blame(contents[0].name + more):
        pieces = [p._replace(series=at_least(p.series, step)) for c in contents for p in c.pieces]
        if as_of is not None:
            pieces = known_by(pieces, as_of)
            if not pieces:
                raise DataError(f"Nothing in it was known by {show(as_of)} UTC.")
        if quantity is None:
            columns = merge(pieces)
            result = to_frame(columns)
        else:
            name = str(find(quantity, dict.fromkeys(piece.series.name for piece in pieces)))
            columns = merge(piece for piece in pieces if piece.series.name == name)
            if (result := trimmed(columns[name]).copy()).empty:
                raise DataError(f"{name} has no observation: every value is missing.")
        if isinstance(result.index, pd.DatetimeIndex):
            unit = pd.date_range("2000", periods=1).unit  # What this version of pandas is used to.
            result.index = result.index.as_unit(unit).rename("time")
            result.index = _on_local_clock(result.index, contents, list(columns))
    result.attrs = {
        "formats": list(dict.fromkeys(content.format for content in contents)),
        "steps": {name: step_name(getattr(s.index, "freq", None)) for name, s in columns.items()},
    }
    return result


def zone_of(contents: Iterable[Content]) -> str | None:
    """Return the first time zone that any of these files shows."""
    return next((content.zone for content in contents if content.zone), None)


def _on_local_clock(
    times: pd.DatetimeIndex, contents: list[Content], names: list[str]
) -> pd.DatetimeIndex:
    """People's days follow summer time. The Sun's do not, and whole days have no time of day."""
    zone = zone_of(contents)
    is_within_day = isinstance(times.freq, offsets.Tick) and seconds(times.freq) < DAY
    is_solar = any(quantities.quantity(name).solar for name in names)
    return times.tz_convert(zone) if zone and is_within_day and not is_solar else times


def known_by(pieces: list[Piece], time: pd.Timestamp) -> list[Piece]:
    """Return the pieces without the intervals that had not ended."""
    known = []
    for series, standing, runs_ahead in pieces:
        if not isinstance(series.index, pd.DatetimeIndex):
            raise DataError("It has no dates, so it cannot be read as of a time.")
        if n_rows := len(series) if runs_ahead else ends(series.index).searchsorted(time, "right"):
            known.append(Piece(series.iloc[:n_rows], standing))
    return known


def step_name(step: pd.DateOffset | None) -> str | None:
    """Spell a step as ``step=`` takes it."""
    if step is None:
        return None
    return {"h": "1h", "D": "1D", "min": "1min", "YS-JAN": "YS"}.get(step.freqstr, step.freqstr)
