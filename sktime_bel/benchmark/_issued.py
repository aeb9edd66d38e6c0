"""Forecasts that someone has really issued, as one more model of a task."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import pandas as pd

from sktime_bel.benchmark._issued_columns import Columns
from sktime_bel.datasets import DataError
from sktime_bel.datasets.toolkit import (
    DAY,
    ORIGIN,
    IssuedSource,
    blame,
    clean,
    ends,
    read_forecasts,
    seconds,
    step_of_forecasts,
)
from sktime_bel.quantities import quantity

Against: TypeAlias = IssuedSource | Sequence[IssuedSource] | Mapping[str, IssuedSource]
#: That of the intervals which are scored, unless issued forecasts have only others.
COVERAGE = 0.9


def named_sources(against: Against | None) -> list[tuple[str, IssuedSource]]:
    """Name each table after its file, unless it has a name."""
    if isinstance(against, Mapping):
        return list(against.items())
    sources = against if isinstance(against, list | tuple) else [against]
    found = []
    for source in (own for own in sources if own is not None):
        file = "" if isinstance(source, pd.DataFrame) else Path(str(source)).name
        found.append((file.partition(".")[0].strip("*?_- ") or "issued", source))
    return found


def read_all(
    against: Against | None,
    target: Hashable,
    columns: str | Sequence[str] | None,
    dayfirst: bool | None,
) -> "list[Issued]":
    """Read each table. There is one column for each, or one for all, or one table for all."""
    sources = named_sources(against)
    labels: list[str | None] = [columns] if isinstance(columns, str) else [*(columns or ())]
    labels = labels or [None]
    if len(sources) == 1 < len(labels):
        sources = [(f"{sources[0][0]} {label}", sources[0][1]) for label in labels]
    if len(labels) not in (1, len(sources)):
        raise ValueError("Give against_column= (--against-column) once, or once for each table.")
    labels *= len(sources) // len(labels)
    names = [name for name, _ in sources]
    names = [f"{n} {k}" if names.count(n) > 1 else n for k, n in enumerate(names, 1)]
    return [
        Issued.read(name, source, target, label, dayfirst)
        for name, (_, source), label in zip(names, sources, labels, strict=True)
    ]


def shared_coverage(all_issued: "Sequence[Issued]") -> float:
    """Return the coverage that most of the tables have an interval for, or the nearest to ours."""
    levels = [level or COVERAGE for own in all_issued for level in own.columns.intervals]
    return max(
        levels or [COVERAGE], key=lambda level: (levels.count(level), -abs(level - COVERAGE))
    )


@dataclass
class Issued:
    name: str
    #: As `read_forecasts` gives them, with ``y_pred``.
    rows: pd.DataFrame
    columns: Columns

    @classmethod
    def read(
        cls,
        name: str,
        source: IssuedSource,
        target: Hashable,
        column: str | None,
        dayfirst: bool | None,
    ) -> Self:
        """Find the times and the target's forecast in a file or a frame."""
        table = read_forecasts(source, dayfirst)
        with blame("The issued forecasts" if isinstance(source, pd.DataFrame) else str(source)):
            columns = Columns.among(list(table.select_dtypes("number")), target, column)
            raw = table[columns.value].to_numpy()
            _, values = clean(str(target), raw, table.index + 2, published=False)
            if columns.probability is not None:
                chances = table[columns.probability]
                if (chances < 0).any() or (chances > 100).any():
                    raise DataError(f"{columns.probability} is neither 0 to 1 nor in percent.")
                table[columns.probability] /= 100 if chances.max() > 1 else 1
        return cls(name, table.assign(y_pred=values).dropna(subset="y_pred"), columns)

    def scored_columns(self, coverage: float, has_threshold: bool) -> dict[str, Hashable]:
        """Return their labels, under those of a backtest. One with holes would not compare."""
        intervals = self.columns.intervals
        ends = intervals.get(coverage) or intervals.get(None if coverage == COVERAGE else 0)
        groups = [dict(zip(("lower", "upper"), ends or (), strict=False))]
        if has_threshold and self.columns.probability is not None:
            groups.append({"probability": self.columns.probability})
        whole = [own for own in groups if self.rows[list(own.values())].notna().all(axis=None)]
        return {name: label for own in whole for name, label in own.items()}

    def note(self, coverage: float, has_threshold: bool) -> str:
        """Say how the table was understood."""
        text = (
            "its times of issue were given, and an origin is the last row that had ended by then."
        )
        if ORIGIN in self.rows:
            text = "its origins were given, as the stamp of the last row that it used."
        used = self.scored_columns(coverage, has_threshold)
        text += f" Its forecast is the column {self.columns.value}."
        if "lower" in used:
            text += f" {used['lower']} to {used['upper']} is taken for a {coverage:.0%} interval."
        if "probability" in used:
            text += f" {used['probability']} is taken for the chance of the threshold in each step."
        if unused := [str(label) for label in self.columns.others if label not in used.values()]:
            text += f" Not scored: {', '.join(unused)}."
        return text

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
        if ORIGIN in self.rows:
            return made.set_axis(y.index)
        origins = made.searchsorted(issues, "right") - 1
        inside = (origins >= 0) & (origins < len(y) - 1)
        # Of several issues with one origin, each may be scored at some leads.
        first = issues[inside].to_series().groupby(origins[inside]).min()
        if len(first):
            made += (first - made.iloc[first.index].set_axis(first.index)).median()
            made.iloc[first.index] = first.dt.tz_convert(index.tz).array
        return made.set_axis(y.index)

    def on(self, y: pd.Series, others: Mapping[str, Hashable]) -> pd.DataFrame:
        """Return a backtest's table, with these of the table's other columns."""
        if not isinstance(y.index, pd.DatetimeIndex):
            raise DataError(f"{y.name} has no dates, so issued forecasts cannot be set beside it.")
        index = y.index if y.index.tz else y.index.tz_localize("UTC")
        rows = self.rows.sort_values("issued", kind="stable")
        times = pd.DatetimeIndex(rows["time"])
        if ORIGIN in rows:
            origin = index.searchsorted(pd.DatetimeIndex(rows[ORIGIN]), "right") - 1
        else:
            times += pd.DateOffset(months=quantity(y.name).known_after)
            origin = ends(index).searchsorted(pd.DatetimeIndex(rows["issued"]), "right") - 1
        at = index.searchsorted(times, "right") - 1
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
                **{name: rows[label].to_numpy()[due] for name, label in others.items()},
                "issued": rows["issued"].to_numpy()[due],
            }
        )
        # Of issues with one origin the last counts, and its values within one step are averaged.
        found = found[
            found["issued"] == found.groupby(["cutoff", "lead"])["issued"].transform("max")
        ]
        return (
            found.drop(columns="issued").groupby(["cutoff", "time", "lead"], as_index=False).mean()
        )
