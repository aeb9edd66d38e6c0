"""Telling a feed's measurements from what only looks like them: impossible and frozen values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sktime_bel.quantities import quantity

# An index is frozen once it has stood still for longer than it ever has: Kp has for 63 hours since
# 1957, and Dst for 9 hours from 1976 to 2017.
_LONGEST_STEADY = {"kp": pd.Timedelta(hours=72), "dst": pd.Timedelta(hours=12)}
# The wind's instruments freeze one by one. A real one repeats all its values for a minute or two.
_INSTRUMENTS = (["b", "by", "bz"], ["density", "speed"])
_LONGEST_STEADY_WIND = pd.Timedelta(minutes=15)
# A single value repeats by chance for longer than several do together.
_ALONE = 4
_HOUR = pd.Timedelta(hours=1)
_MINUTE = pd.Timedelta(minutes=1)
_AT_ONCE = pd.Timedelta(0)


class Freeze(NamedTuple):
    """Values, by column, that stood still from one row to another."""

    values: pd.Series
    first: pd.Timestamp
    last: pd.Timestamp


def possible(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows without the values that their quantity cannot have."""
    inside = {name: rows[name].between(*quantity(name).possible) for name in rows}
    return _without(rows, rows.notna() & ~pd.DataFrame(inside, rows.index, dtype=bool))


def freezes(rows: pd.DataFrame) -> list[Freeze]:
    """Return the stretches in which an index, or a part of the wind, stood still for too long."""
    found = []
    for name, longest in _LONGEST_STEADY.items():
        if name in rows:
            found += _longer_than(_runs(rows[[name]]), longest, rows[[name]])
    for instrument in _INSTRUMENTS:
        names = [name for name in instrument if name in rows and rows[name].notna().any()]
        if not names:
            continue
        runs = _runs(rows[names])
        # A mirror may repeat hourly means by the minute, and two of those can be equal.
        longest = max(_LONGEST_STEADY_WIND, 2 * min(_HOUR, runs["length"].median()))
        if len(names) > 1:
            found += _longer_than(runs, longest, rows[names])
        for name in names:
            found += _longer_than(_runs(rows[[name]]), _ALONE * longest, rows[[name]])
    return found


def thawed(
    rows: pd.DataFrame, frozen: list[Freeze], later: pd.Timedelta = _AT_ONCE
) -> pd.DataFrame:
    """Return the rows without the frozen values, which may stand up to so much ``later`` here."""
    wrong = pd.DataFrame(False, rows.index, rows.columns)
    for values, first, last in frozen:
        during = (rows.index >= first) & (rows.index <= last + later)
        same = np.isclose(rows[values.index], values.to_numpy(float)).all(axis=1)
        wrong.loc[during & same, values.index] = True
    return _without(rows, wrong)


def step_of(times: pd.DatetimeIndex) -> pd.Timedelta:
    """Return the usual distance between rows."""
    return times.diff().median() if len(times) > 2 else _MINUTE


def _without(rows: pd.DataFrame, wrong: pd.DataFrame) -> pd.DataFrame:
    if "pressure" in rows:  # It is worked out from these two.
        wrong["pressure"] |= wrong.filter(["density", "speed"]).any(axis=1)
    return rows.mask(wrong).dropna(how="all")


def _runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each stretch of equal rows, with a length to which gaps do not add."""
    rows = rows.dropna().round(6)  # A minute's mean of equal readings may differ in its last bit.
    starts = np.flatnonzero((rows != rows.shift()).any(axis=1))
    counts = np.diff(starts, append=len(rows))
    return pd.DataFrame(
        {
            "first": rows.index[starts],
            "last": rows.index[starts + counts - 1],
            "length": pd.to_timedelta(counts * min(step_of(rows.index), 3 * _HOUR)),
        }
    )


def _longer_than(runs: pd.DataFrame, longest: pd.Timedelta, rows: pd.DataFrame) -> list[Freeze]:
    runs = runs[runs["length"] > longest]
    return [Freeze(rows.loc[run.first], run.first, run.last) for run in runs.itertuples()]
