"""From a forecaster's parameters to the engine's settings, with errors that name what is wrong."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.context import Piece, Season
from sktime_bel.forecasters._columns import Columns
from sktime_bel.panels import Panel

#: The longest lead, so that a mistyped horizon is refused before it fills the memory.
MAX_LEAD = 100_000
# A holiday is on in less than this share of the rows. A promotion's column must be given.
_SELDOM = 0.02
_STRATEGIES = ("auto", "recursive", "direct")


def check_count(value: Any, name: str, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, got {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} is {value:,}, past the limit of {most:,}.")
    return int(value)


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def pieces_of(
    context: Any, periods: tuple[int, ...] | None, regressor: Any
) -> list[Piece] | str | None:
    """Return the context, with a season of any periods that were given."""
    if isinstance(context, str) and context == "auto":
        if getattr(regressor, "partition", None) != "grid":
            return context
        context = []  # A grid doubles its rules with each column.
    if context is None:
        return [Season(periods)] if periods else None
    pieces = list(context) if isinstance(context, list | tuple) else [context]
    if not all(isinstance(piece, Piece) for piece in pieces):
        raise ValueError(
            "context must be 'auto', None, or a list of pieces from sktime_bel.context such as "
            f"[Memory(), Calendar()], got {context!r}."
        )
    if periods and not any(isinstance(piece, Season) for piece in pieces):
        pieces.append(Season())
    return [
        replace(p, periods=periods) if isinstance(p, Season) and p.periods is None else p
        for p in pieces
    ]


def leads_to_fit(steps: np.ndarray, strategy: str, max_lead: Any) -> list[int]:
    """Return the leads that ``fit`` is told of, given the steps of its horizon."""
    if strategy not in _STRATEGIES:
        raise ValueError(f"strategy must be one of {_STRATEGIES}, got {strategy!r}.")
    leads = np.unique(steps[steps > 0]).tolist()
    longest = 0 if max_lead is None else check_count(max_lead, "max_lead", MAX_LEAD)
    if strategy == "direct":
        return leads or [1]
    return sorted({*leads, *range(1, longest + 1)})


def check_bounds(bounds: Any) -> tuple[float, float]:
    if bounds is None:
        return -np.inf, np.inf
    if isinstance(bounds, Sequence) and len(bounds) == 2:
        low = -np.inf if bounds[0] is None else bounds[0]
        high = np.inf if bounds[1] is None else bounds[1]
        if isinstance(low, Real) and isinstance(high, Real) and low < high:
            return float(low), float(high)
    raise ValueError(
        f"bounds must be (low, high) with low < high and None for an open end, got {bounds!r}."
    )


def known_columns(known_ahead: Any, columns: Columns) -> list[int]:
    """Return the panel's columns that ``known_ahead`` names."""
    if known_ahead is None or known_ahead is False:
        return []
    if known_ahead is True:
        return columns.schema.inputs
    names = list(known_ahead) if pd.api.types.is_list_like(known_ahead) else [known_ahead]
    inputs = columns.inputs
    missing = [name for name in names if name not in inputs]
    if missing:
        raise ValueError(f"known_ahead names {missing}, but X has the columns {inputs}.")
    return [column for column, name in enumerate(columns.owners) if column and name in names]


def dummies_among(columns: list[int], rows: Panel) -> list[int]:
    """Return the columns that are 1 in a few rows, and 0 in all others."""
    values = rows.values[:, columns]
    is_dummy = np.isin(values, [0, 1]).all(axis=0) & (values.mean(axis=0) < _SELDOM)
    return np.array(columns, dtype=np.int64)[is_dummy].tolist()


def check_periods(sp: Any) -> tuple[int, ...] | None:
    """Return the seasonal periods; None leaves them to the index and a test."""
    if isinstance(sp, str) and sp == "auto":
        return None
    periods = [] if sp is None else list(sp) if pd.api.types.is_list_like(sp) else [sp]
    return tuple(check_count(period, "Unless it is 'auto' or None, each sp") for period in periods)


def steps_of(fh: ForecastingHorizon, index: pd.Index) -> np.ndarray:
    """Return the horizon in steps after the end of a regular index; in sample, 0 or fewer."""
    values = fh.to_pandas()
    if fh.is_relative and values.dtype.kind in "iu":
        steps = values.to_numpy(dtype=np.int64)
    else:
        times = pd.Index([index[-1] + value for value in values]) if fh.is_relative else values
        steps = timegrid.steps_from(index, times, "fh")
    return check_steps(steps)


def check_steps(steps: np.ndarray) -> np.ndarray:
    check_count(max(int(steps.max()), 1), "The longest lead of fh", MAX_LEAD)
    check_count(max(-int(steps.min()), 1), "The earliest step of fh", timegrid.MAX_ROWS)
    return steps


def leads_of(fh: ForecastingHorizon, index: pd.Index) -> np.ndarray:
    """Return the steps of a horizon that must lie in the future."""
    leads = steps_of(fh, index)
    check_count(int(leads.min()), "Each lead of fh")
    return leads


def steps_for(leads: np.ndarray, within: bool) -> np.ndarray:
    """Return the leads that must be forecast: for an event at any time, all up to the longest."""
    return np.arange(1, leads.max() + 1) if within else leads
