"""What the readers are given, and what they hand back."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

Duplicates = Literal["first", "last", "mean"]


class DataError(ValueError):
    """Data cannot be read, aligned or downloaded; the message names the cause and the cure."""


@dataclass(frozen=True)
class Options:
    """The keywords of ``read``, checked."""

    format: str | None = None
    columns: tuple[str, ...] | None = None
    dayfirst: bool | None = None
    duplicates: Duplicates | None = None
    step: pd.DateOffset | None = None
    time_column: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    #: In UTC. Only what was known by then is read.
    as_of: pd.Timestamp | None = None
    #: The step of a table that has one row, and so cannot show it.
    usual_step: pd.DateOffset | None = None


class Standing(IntEnum):
    """How far a value is the record. Where files overlap, a higher standing wins in any order."""

    ESTIMATE = 0
    PRELIMINARY = 1
    RECORD = 2


@dataclass
class Rows:
    """Values as a file lists them: in any order, with fills, and with rows absent or doubled."""

    #: UTC times without a zone, or integers for a table that only counts its steps.
    times: pd.Index
    values: dict[str, np.ndarray]
    #: Where each row stands in the file, counted from 1, for messages.
    numbers: np.ndarray
    #: The step, where the format fixes it.
    step: str | None = None
    #: The `Standing` of all rows, or of each.
    standing: np.ndarray | Standing = Standing.RECORD
    #: Whether the values are known before their times, and have been cut at ``as_of`` already.
    runs_ahead: bool = False
    #: What to keep of rows that share a time, where the format settles it.
    duplicates: Duplicates | None = None
    #: The time zone that the file's changing offsets follow.
    zone: str | None = None


class Piece(NamedTuple):
    """One file's regular series of one quantity."""

    series: pd.Series
    #: The `Standing` of its values, from each of these times on; None if all are the record.
    standing: pd.Series | None = None
    runs_ahead: bool = False


def to_utc(time: object) -> pd.Timestamp:
    """Return a time that a user gave, which is UTC unless it says otherwise."""
    try:
        # 01/02/2012 could be either month, and pandas would fill in a missing year.
        stamp = pd.Timestamp(str(time).strip()) if str(time).strip()[:4].isdigit() else pd.NaT
    except ValueError:
        stamp = pd.NaT
    if stamp is pd.NaT:
        raise DataError(f"Cannot read {quote(time)} as a time. Write it like 2003-10-29T18:00.")
    return stamp.tz_localize("UTC") if stamp.tz is None else stamp.tz_convert("UTC")


def option(name: str, value: str) -> str:
    """Spell an option for both Python and the commands."""
    return f"{name}={value!r} (--{name.replace('_', '-')} {value})"


def show(time: pd.Timestamp | int) -> str:
    """Spell a time for a message."""
    if isinstance(time, pd.Timestamp):
        return str(time.tz_localize(None)).removesuffix(":00")
    return str(time)


def quote(text: object) -> str:
    """Quote a cell or a line, shortened to fit a message."""
    text = str(text).strip()
    return repr(text if len(text) <= 40 else text[:37] + "...")
