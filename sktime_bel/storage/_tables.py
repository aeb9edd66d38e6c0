"""Indexes and tables as plain data, so that a saved file does not depend on pandas's insides."""

from datetime import time, timedelta
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import timegrid


def index_state(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.MultiIndex):
        return {"levels": [index_state(index.get_level_values(k)) for k in range(index.nlevels)]}
    state: dict[str, Any] = {"name": index.name}
    if isinstance(index, pd.RangeIndex):
        return state | {"range": range(index.start, index.stop, index.step)}
    if isinstance(index, pd.PeriodIndex):
        return state | {"periods": index.asi8, "step": step_state(index.freq)}
    if isinstance(index, pd.DatetimeIndex):
        state |= {"times": index.asi8, "unit": index.unit, "zone": _zone_state(index.tz)}
        return state | {"step": step_state(index.freq)}
    if isinstance(index, pd.TimedeltaIndex):
        return state | {"spans": index.asi8, "unit": index.unit}
    return state | {"labels": index.to_numpy(), "as_objects": index.dtype == object}


def index_from(state: dict[str, Any]) -> pd.Index:
    if "levels" in state:
        return pd.MultiIndex.from_arrays([index_from(level) for level in state["levels"]])
    if "range" in state:
        index = pd.RangeIndex(state["range"])
        if len(index) > timegrid.MAX_ROWS:
            raise ValueError("an index is too long")
    elif "periods" in state:
        index = pd.PeriodIndex.from_ordinals(state["periods"], freq=step_from(state["step"]))
    elif "times" in state:
        index = pd.DatetimeIndex(state["times"].view(f"M8[{state['unit']}]"))
        if state["zone"] is not None:
            index = index.tz_localize("UTC").tz_convert(state["zone"])
        index = pd.DatetimeIndex(index, freq=step_from(state["step"]))
    elif "spans" in state:
        index = pd.TimedeltaIndex(state["spans"].view(f"m8[{state['unit']}]"))
    else:
        index = pd.Index(
            state["labels"], object if state["as_objects"] else None, tupleize_cols=False
        )
    return index.rename(state["name"])


def table_state(table: Any) -> Any:
    """Describe a series or a frame. Anything else, such as an array, stays as it is."""
    if isinstance(table, pd.Series):
        return {"index": index_state(table.index), "name": table.name, "values": table.to_numpy()}
    if isinstance(table, pd.DataFrame):
        columns = [column.to_numpy() for _, column in table.items()]
        return {
            "index": index_state(table.index),
            "names": index_state(table.columns),
            "columns": columns,
        }
    return table


def table_from(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    if "values" in state:
        return pd.Series(state["values"], index_from(state["index"]), name=state["name"])
    table = pd.DataFrame(dict(enumerate(state["columns"])), index_from(state["index"]))
    return table.set_axis(index_from(state["names"]), axis=1)


def step_state(step: Any) -> Any:
    """Describe a step in full: its short name would lose opening hours and holidays."""
    if not isinstance(step, pd.offsets.BaseOffset):
        return step
    settings = {name: _setting_state(v) for name, v in step.kwds.items() if name != "calendar"}
    return {"kind": type(step).__name__, "n": step.n, "normalize": step.normalize, **settings}


def step_from(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    if state["kind"] not in pd.offsets.__all__:
        raise ValueError(f"there is no step named {state['kind']!r}")
    settings = {k: timedelta(**v) if isinstance(v, dict) else v for k, v in state.items()}
    del settings["kind"]
    return getattr(pd.offsets, state["kind"])(**settings)


def _setting_state(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_setting_state(item) for item in value]
    if isinstance(value, timedelta):
        return {"seconds": value.total_seconds()}
    if isinstance(value, time):
        return f"{value:%H:%M}"
    return str(value) if isinstance(value, np.datetime64) else value


def _zone_state(zone: Any) -> Any:
    """Return a zone's name, or its offset if that is fixed; else the zone itself."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if zone is None or name:
        return name
    offset = zone.utcoffset(None)
    return zone if offset is None else int(offset.total_seconds()) or "UTC"
