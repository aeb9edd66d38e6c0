"""From a forecaster's parameters to a plan, with an error that names whatever is wrong."""

from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.context import Piece
from sktime_bel.forecasters._leads import Bounds

#: The longest lead, so that a mistyped horizon is refused before it fills the memory.
MAX_LEAD = 100_000


def check_count(value: Any, name: str, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, got {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} is {value:,}, past the limit of {most:,}.")
    return int(value)


def check_context(context: Any) -> list[Piece] | str | None:
    if context is None or (isinstance(context, str) and context == "auto"):
        return context
    pieces = list(context) if isinstance(context, list | tuple) else [context]
    if not all(isinstance(piece, Piece) for piece in pieces):
        raise ValueError(
            "context must be 'auto', None, or a list of pieces from sktime_bel.context such as "
            f"[Memory(), Calendar()], got {context!r}."
        )
    return pieces


def check_bounds(bounds: Any) -> Bounds:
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


def known_columns(known_ahead: Any, inputs: list[Hashable]) -> list[int]:
    """Return the history's columns that ``known_ahead`` names."""
    if known_ahead is None:
        return []
    names = list(known_ahead) if pd.api.types.is_list_like(known_ahead) else [known_ahead]
    missing = [name for name in names if name not in inputs]
    if missing:
        raise ValueError(f"known_ahead names {missing}, but X has the columns {inputs}.")
    return sorted({1 + inputs.index(name) for name in names})


def leads_of(fh: ForecastingHorizon, index: pd.Index) -> np.ndarray:
    """Return the horizon in steps after the end of a regular index."""
    values = fh.to_pandas()
    if fh.is_relative and values.dtype.kind in "iu":
        leads = values.to_numpy(dtype=np.int64)
    else:
        times = pd.Index([index[-1] + value for value in values]) if fh.is_relative else values
        timegrid.check_kind(times, index, "fh")
        leads = timegrid.locate(times, timegrid.extend(index[-1:], times[-1]), "fh")
    check_count(int(leads.min()), "Each lead of fh")
    check_count(int(leads.max()), "The longest lead of fh", MAX_LEAD)
    return leads


def steps_for(leads: np.ndarray, within: bool) -> np.ndarray:
    """Return the leads that must be forecast: for an event at any time, all up to the longest."""
    return np.arange(1, leads.max() + 1) if within else leads
