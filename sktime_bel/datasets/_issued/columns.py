"""Issued forecasts as columns beside a series: in each row, what had been issued by then."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.datasets import _steps
from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._issued.donki import CME_KP
from sktime_bel.datasets._issued.reading import TIMES
from sktime_bel.panels import guidance_names
from sktime_bel.quantities import quantity

#: When forecasts are made: so long after each row's interval has ended, or by row.
Made: TypeAlias = pd.Timedelta | pd.Series

# A step of the guidance gets so many columns at most, and a quantity so many on either side of 0.
_COLUMNS_A_STEP, _MOST_COLUMNS = 8, 400
_MOST_VALUES = 200_000_000
# The columns reach as far as all but this share of the issues do.
_STRAY = 0.02
# A CME counts for the days from this long before its arrival to this long after it. That none is
# expected counts for so many days after the last run, and is said of so many days ahead.
_EARLY, _LATE, _CME_DAYS, _CME_LEAD = pd.Timedelta("6h"), pd.Timedelta("18h"), 30, 4
_DAY = pd.Timedelta(days=1)


def guidance_beside(
    index: pd.DatetimeIndex, target: Hashable, issued: pd.DataFrame, made: Made
) -> pd.DataFrame:
    """Return the columns for a regular index. Times without a zone are taken for UTC."""
    names = [name for name in issued.columns.drop(TIMES) if issued[name].notna().any()]
    # The flux says nothing of the next days' storms, nor they of it.
    own = quantity(target)
    apart = [
        n for n in names if own.solar and quantity(n).solar and _is_flux(n) != _is_flux(target)
    ]
    names = [name for name in names if name not in apart] or names
    if not names:
        raise DataError("The guidance holds no forecast.")
    ends = _ticks(_steps.ends(index))
    if isinstance(made, pd.Series):
        known_by = _ticks(pd.DatetimeIndex(made))
    else:
        known_by = ends + made // pd.Timedelta(1, "us")
    tables = []
    for name in names:
        rows = issued[[*TIMES, name]].dropna().set_axis([*TIMES, "value"], axis=1)
        rows = _expected_by_day(rows) if name == CME_KP else rows
        tables.append(_columns(name, rows, index, ends, known_by))
    return pd.concat(tables, axis=1)


def _is_flux(name: Hashable) -> bool:
    return not quantity(name).geomagnetic


def _ticks(times: pd.DatetimeIndex | pd.Series) -> np.ndarray:
    return pd.DatetimeIndex(times).as_unit("us").asi8


def step_of_forecasts(rows: pd.DataFrame) -> pd.DateOffset | None:
    """Return the interval that each of some issued values covers, if their times tell."""
    times = pd.DatetimeIndex(rows["time"].unique()).sort_values()
    if len(times) < 2:
        return None
    step = timegrid.infer_step(times)
    # A weekly issue of one value for one day is no weekly mean.
    several = rows["issued"].duplicated().any()
    return step if several or _steps.seconds(step) <= _steps.DAY else None


def _columns(
    name: str, rows: pd.DataFrame, index: pd.DatetimeIndex, ends: np.ndarray, known_by: np.ndarray
) -> pd.DataFrame:
    length, step = _steps.seconds(index.freq), step_of_forecasts(rows) or index.freq
    ratio = round(_steps.seconds(step) / length)
    reach = (rows["time"] + step - rows["issued"]).groupby(rows["issued"]).max()
    n_ahead = max(int(reach.quantile(1 - _STRAY).total_seconds() / length) + 1, 1)
    # What it said of the last day tells how far the series has already followed it.
    n_back = max(ratio, round(_steps.DAY / length), 1)
    stride = max(ratio // _COLUMNS_A_STEP, 1)
    n_back, n_ahead = (min(-(-n // stride), _MOST_COLUMNS) * stride for n in (n_back, n_ahead))
    offsets = range(-n_back, n_ahead + 1, stride)
    if len(offsets) * len(index) > _MOST_VALUES:
        raise DataError(f"The guidance of {name} is past the limit of {_MOST_VALUES:,} values.")
    edges = _ticks(
        timegrid.steps_before(index, n_back).append(timegrid.steps_after(index, n_ahead + 1))
    )
    issued, starts, stops, values = _intervals(
        rows, step, edges, finer=_steps.seconds(step) < length
    )

    # One number orders the values by their interval, and within it by their issue.
    (issues, by_issue), (times, first, by_time) = (
        np.unique(issued, return_inverse=True),
        np.unique(starts, return_index=True, return_inverse=True),
    )
    order = np.argsort(keys := by_time * len(issues) + by_issue)
    keys, values = np.append(-1, keys[order]), np.append(np.nan, values[order])
    middles = edges[:-1] + np.diff(edges) // 2
    intervals = np.searchsorted(times, middles, "right") - 1
    intervals[middles >= np.append(stops[first], 0)[intervals]] = -1
    newest = np.searchsorted(issues, known_by, "right") - 1

    table, at = np.full((1 + len(offsets), len(index)), np.nan), np.flatnonzero(newest >= 0)
    table[0, at] = (ends[at] - issues[newest[at]]) / (1e6 * length)
    for column, offset in zip(table[1:], offsets, strict=True):
        own = intervals[at + n_back + offset]
        found = np.searchsorted(keys, own * len(issues) + newest[at], "right") - 1
        column[at] = np.where(
            (own >= 0) & (keys[found] >= own * len(issues)), values[found], np.nan
        )
    return pd.DataFrame(table.T, index, guidance_names(name, offsets), copy=False)


def _intervals(
    rows: pd.DataFrame, step: pd.DateOffset, edges: np.ndarray, finer: bool
) -> tuple[np.ndarray, ...]:
    """Return each value's issue, start and end, and itself. Finer ones are averaged, if whole."""
    issued, starts, stops = map(_ticks, (rows["issued"], rows["time"], rows["time"] + step))
    if not finer:
        return issued, starts, stops, rows["value"].to_numpy()
    at = np.searchsorted(edges, starts, "right") - 1
    parts = pd.DataFrame({"value": rows["value"].to_numpy(), "length": stops - starts})
    inside = (at >= 0) & (at < len(edges) - 1)
    means = (
        parts[inside].groupby([issued[inside], at[inside]]).agg({"value": "mean", "length": "sum"})
    )
    issued, at = (means.index.get_level_values(level).to_numpy(np.int64) for level in (0, 1))
    whole = means["length"].to_numpy() >= 0.9 * np.diff(edges)[at]
    return issued[whole], edges[at][whole], edges[at + 1][whole], means["value"].to_numpy()[whole]


def _expected_by_day(runs: pd.DataFrame) -> pd.DataFrame:
    """Turn arrivals into the largest Kp that any run so far expects of each day, or else 0."""
    days = pd.DatetimeIndex(runs["issued"]).floor("D").unique()
    later = [days + k * _DAY for k in range(1, _CME_DAYS + 1)]
    issues = pd.DatetimeIndex(runs["issued"]).append(later).unique()
    issued = issues.repeat(_CME_LEAD)
    time = issued.floor("D") + np.tile(np.arange(_CME_LEAD), len(issues)) * _DAY
    rows = pd.DataFrame({"issued": issued, "time": time})
    spans = [(runs["time"] + shift).dt.floor("D") for shift in (-_EARLY, _LATE)]
    hits = pd.concat([runs.assign(time=day) for day in spans]).rename(columns={"issued": "run"})
    known = rows.merge(hits, on="time").query("run <= issued").groupby(TIMES)["value"].max()
    return rows.join(known, on=TIMES).fillna({"value": 0.0})
