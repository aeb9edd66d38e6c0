"""Forecasts that someone has really issued, as one more model of a task."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel.datasets import DataError, read_issued
from sktime_bel.datasets.toolkit import (
    DAY,
    blame,
    clean,
    ends,
    find,
    seconds,
    standard_name,
    step_of_forecasts,
    words,
)
from sktime_bel.quantities import quantity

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
        table, is_frame = read_issued(source, dayfirst=dayfirst), isinstance(source, pd.DataFrame)
        with blame("The issued forecasts" if is_frame else str(source)):
            labels = list(table.columns[2:])
            label = find(column, labels) if column else _value_column(labels, target)
            values = clean(str(target), table[label].to_numpy(), table.index + 2, published=False)[
                1
            ]
        rows = table[["issued", "time"]].assign(y_pred=values).dropna()
        name = "issued" if is_frame else Path(str(source)).name.partition(".")[0].strip("*?_- ")
        return cls(name or "issued", rows)

    def coarser_step(self, y: pd.Series) -> pd.DateOffset | None:
        """Return the step of the forecasts, if it is longer than the series'."""
        if not isinstance(y.index, pd.DatetimeIndex) or not (step := step_of_forecasts(self.rows)):
            return None
        times = pd.DatetimeIndex(self.rows["time"])
        whole = seconds(step) >= DAY and (times == times.normalize()).all()
        return step if whole and seconds(step) > 1.5 * seconds(y.index.freq) else None

    def times_made(self, y: pd.Series) -> pd.Series:
        """Return when each row's forecast is made: at its issue, or as late as issues come."""
        index = y.index if y.index.tz else y.index.tz_localize("UTC")
        made, issues = ends(index).to_series(), pd.DatetimeIndex(self.rows["issued"].unique())
        origins = made.searchsorted(issues, "right") - 1
        inside = (origins >= 0) & (origins < len(y) - 1)
        # Of several issues with one origin, each may be scored at some leads.
        first = issues[inside].to_series().groupby(origins[inside]).min()
        if len(first):
            made += (first - made.iloc[first.index].set_axis(first.index)).median()
            made.iloc[first.index] = first.dt.tz_convert(index.tz).array
        return made.set_axis(y.index)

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
