"""Forecasts that someone has really issued, as one more model of a task."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.datasets import DataError
from sktime_bel.datasets.toolkit import (
    DATE,
    DAY,
    blame,
    clean,
    ends,
    find,
    find_decimal,
    is_numeric,
    open_source,
    parse_dates,
    seconds,
    share,
    standard_name,
    table,
    to_floats,
    words,
)
from sktime_bel.quantities import quantity

_ISSUE = r".*(issue|init|origin|made|created|publish|run|base).*"
# What may follow a quantity's name on the column of its central forecast.
_CENTRAL = r"_?(p50|median|mean|forecast|pred(icted|iction)?|value)$"


@dataclass
class Issued:
    """A table of ``issued``, ``time`` and ``y_pred``, with times in UTC."""

    name: str
    rows: pd.DataFrame

    @classmethod
    def read(
        cls,
        source: str | Path | pd.DataFrame,
        target: Hashable,
        column: str | None = None,
        dayfirst: bool | None = None,
    ) -> Self:
        """Find the time of issue, the valid time and the target's forecast in a file or a frame."""
        if isinstance(source, pd.DataFrame):
            with blame("The issued forecasts"):
                return cls(
                    "issued", _rows(table.frame_cells(source), target, column, dayfirst, ".")
                )
        with blame(str(source)):
            file = open_source(Path(source).expanduser())
            rows = _rows(table.cells_of(file), target, column, dayfirst, table.usual_decimal(file))
        return cls(Path(source).stem, rows)

    def coarser_step(self, y: pd.Series) -> pd.DateOffset | None:
        """Return the step of the forecasts, if it is longer than the series'."""
        times = pd.DatetimeIndex(self.rows["time"].unique()).sort_values()
        if len(times) < 2 or not isinstance(y.index, pd.DatetimeIndex):
            return None
        step = timegrid.infer_step(times)
        whole = seconds(step) >= DAY and (times == times.normalize()).all()
        # A weekly issue of one value for one day is no weekly mean.
        several = self.rows["issued"].duplicated().any()
        longer = seconds(step) > 1.5 * seconds(y.index.freq)
        daily = seconds(step) == DAY
        return step if whole and longer and (several or daily) else None

    def on(self, y: pd.Series) -> pd.DataFrame:
        """Return a backtest's table, whose origins are the last intervals ended at each issue."""
        if not isinstance(y.index, pd.DatetimeIndex):
            raise DataError(f"{y.name} has no dates, so issued forecasts cannot be set beside it.")
        index = y.index if y.index.tz else y.index.tz_localize("UTC")
        rows = self.rows.dropna().sort_values("issued", kind="stable")
        times = pd.DatetimeIndex(rows["time"]) + pd.DateOffset(months=quantity(y.name).known_after)
        at = index.searchsorted(times, "right") - 1
        origin = ends(index).searchsorted(pd.DatetimeIndex(rows["issued"]), "right") - 1
        due = (origin >= 0) & (at > origin) & (times < ends(index)[-1])
        if not due.any():
            raise DataError(f"No forecast of {self.name} is for a later time that the data cover.")
        found = pd.DataFrame(
            {
                "cutoff": y.index[origin[due]],
                "time": y.index[at[due]],
                "lead": (at - origin)[due],
                "y_true": y.to_numpy()[at[due]],
                "y_pred": rows["y_pred"].to_numpy()[due],
                "issued": rows["issued"].to_numpy()[due],
            }
        )
        # Of issues with one origin the last counts, and its values within one step are averaged.
        found = found[
            found["issued"] == found.groupby(["cutoff", "lead"])["issued"].transform("max")
        ]
        found = found.groupby(["cutoff", "time", "lead"], as_index=False)[
            ["y_true", "y_pred"]
        ].mean()
        found.attrs = {"fit_time": np.nan, "forecast_time": np.nan}
        return found


def _rows(
    cells: pd.DataFrame,
    target: Hashable,
    column: str | None,
    dayfirst: bool | None,
    decimal: str | None,
) -> pd.DataFrame:
    if not cells.columns.is_unique:
        raise DataError("Two columns have one name.")
    dated = [k for k, c in cells.items() if c.dtype.kind == "M" or share(c, f"{DATE}.*") > 0.5]
    if len(dated) != 2:
        raise DataError(
            f"It has {len(dated)} columns of dates, and needs two: the time of issue and the time "
            "that is forecast."
        )
    issued, time = (parse_dates(cells[k], dayfirst).tz_localize("UTC") for k in dated)
    named = [bool(re.fullmatch(_ISSUE, words(k))) for k in dated]
    if named == [False, True] or (named[0] == named[1] and (issued > time).mean() > 0.5):
        issued, time = time, issued
    numeric = [
        k for k, c in cells.items() if k not in dated and (is_numeric(c) or share(c, r"\d[-+o]"))
    ]
    label = find(column, numeric) if column else _value_column(numeric, target)
    decimal = find_decimal([cells[k] for k in numeric]) or decimal
    values = to_floats(cells[label], str(target), decimal)
    values = clean(str(target), values, cells.index.to_numpy(), published=False)[1]
    return pd.DataFrame({"issued": issued, "time": time, "y_pred": values})


def _value_column(labels: list[Hashable], target: Hashable) -> Hashable:
    def family(label: Hashable) -> str:
        return standard_name(re.sub(_CENTRAL, "", words(label)))

    own = standard_name(target)
    for wanted in (own, re.sub(r"_(observed|smoothed|daily)$", "", own), ""):
        if len(found := [label for label in labels if family(label) == wanted]) == 1:
            return found[0]
    if len(labels) == 1 and not quantity(family(labels[0])).solar:
        return labels[0]
    raise DataError(
        f"None of {', '.join(map(str, labels)) or 'its columns'} is plainly the forecast of "
        f"{target}. Name it with against_column= (--against-column)."
    )
