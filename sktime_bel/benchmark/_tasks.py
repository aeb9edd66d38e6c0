"""What a benchmark forecasts, and from which origins."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sktime.split import ExpandingWindowSplitter

from sktime_bel import timegrid
from sktime_bel.benchmark._issued import COVERAGE, Against, Issued, read_all, shared_coverage
from sktime_bel.datasets import load
from sktime_bel.datasets.toolkit import (
    IssuedSource,
    load_guidance,
    seconds,
    step_name,
    with_earlier_flux,
    with_guidance,
)
from sktime_bel.engine import whole_origins
from sktime_bel.forecasters import known_as
from sktime_bel.outlook import choose_target, storm_event, target_and_inputs
from sktime_bel.panels import guidance_columns, guidance_of, without_parts
from sktime_bel.quantities import check_side

#: The bundled series, each with the first and last time that its paper scores.
BUNDLED: dict[str, tuple[str | None, str | None]] = {
    "kp": (None, None),
    "sunspots": ("1921", "1955"),
    "lorenz": ("1500", None),
}
_TEST_SHARE = 0.15


@dataclass
class Task:
    """Fit on the first ``n_fit`` rows of a regular series, then forecast from each later one."""

    name: str
    y: pd.Series
    n_fit: int
    X: pd.DataFrame | None = None
    leads: Sequence[int] = (1,)
    window_length: int = 4
    threshold: float | None = None
    #: None is that of the quantity's storms.
    side: str | None = None
    #: Issued forecasts by name, as a backtest's table. Only their origins and leads are scored.
    issued: dict[str, pd.DataFrame] = field(default_factory=dict)
    #: How many of the first rows were not measured, but estimated from the sunspot number.
    n_estimated: int = 0
    #: That of the intervals which are scored.
    coverage: float = COVERAGE
    #: How each table of issued forecasts was understood.
    notes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.side = check_side(self.side, known_as(self.y))
        if not timegrid.regular_index(self.y.index).equals(self.y.index):
            raise ValueError(f"{self.name} lacks rows: pass it through timegrid.regularize.")
        if self.n_fit <= self.window_length + 1:
            raise ValueError(f"{self.name} has only {self.n_fit} rows before the test starts.")
        if len(self.y) - self.n_fit < max(self.leads):
            raise ValueError(
                f"{self.name} has {len(self.y) - self.n_fit} rows from the test's start on, too "
                f"few for a lead of {max(self.leads)}. The series ends at {self.y.index[-1]}."
            )

    @property
    def inputs(self) -> list[Hashable]:
        """The inputs' names, without the columns of their finer parts."""
        return [] if self.X is None else without_parts(self.X)

    @property
    def guidance(self) -> list[str]:
        """The quantities of which ``X`` holds guidance."""
        return [] if self.X is None else list(guidance_of(self.X))

    def unguided(self) -> "Task":
        X = None if self.X is None else self.X.drop(columns=list(guidance_columns(self.X)))
        return replace(self, X=None if X is None or X.empty else X)

    @property
    def splitter(self) -> ExpandingWindowSplitter:
        return ExpandingWindowSplitter(fh=list(self.leads), initial_window=self.n_fit)

    def whole_origins(self) -> pd.Index:
        """Return the origins whose window has no gap, in the target or in an input."""
        missing = pd.concat(
            [self.y, None if self.X is None else self.X[self.inputs]], axis=1
        ).isna()
        return self.y.index[whole_origins(missing.any(axis=1).to_numpy(), self.window_length)]

    def time_at(self, row: int) -> str:
        return timegrid.format_time(self.y.index[row], self.y.index)

    def lead_name(self, lead: int) -> str:
        """Return a lead in steps and in time, as in "8 (24 h)", or as "6 h" where they agree."""
        span = timegrid.format_span(lead, self.y.index)
        if span.startswith(f"{lead} "):
            return span
        return f"{lead} ({span})" if span else str(lead)

    def describe(self) -> dict[str, Any]:
        """Return the settings as plain values, with a fingerprint of the data."""
        rows = pd.util.hash_pandas_object(pd.concat([self.y, self.X], axis=1))
        issued = {
            k: f"{pd.util.hash_pandas_object(t).to_numpy().sum():016x}"
            for k, t in self.issued.items()
        }
        return {
            "name": self.name,
            "inputs": list(map(str, self.inputs)),
            "start": self.time_at(0),
            "test_start": self.time_at(self.n_fit),
            "test_end": self.time_at(-1),
            "leads": [int(lead) for lead in self.leads],
            "window_length": self.window_length,
            "threshold": self.threshold,
            "side": self.side,
            "data_fingerprint": f"{rows.to_numpy().sum():016x}",
            **({"guidance": self.guidance} if self.guidance else {}),
            **({"against": issued, "coverage": self.coverage} if issued else {}),
        }


def make_tasks(
    sources: Sequence[str | Path] = (),
    *,
    target: str | Sequence[str] | None = None,
    inputs: Sequence[str] = (),
    horizon: int = 1,
    test_start: str | None = None,
    test_end: str | None = None,
    window_length: int = 4,
    threshold: float | str | None = None,
    side: str | None = None,
    against: Against | None = None,
    against_column: str | Sequence[str] | None = None,
    guidance: IssuedSource | Sequence[IssuedSource] | None = None,
    **read_options: Any,
) -> list[Task]:
    """Make a task of each target in the sources, or of each bundled series that is named.

    Without sources these are all three bundled series. The last 15% are scored, unless
    ``test_start`` or, for bundled sunspots and Lorenz, the paper says otherwise.

    ``against`` is a table of issued forecasts, or a list or a dictionary of them. Each has the time
    of issue or the ``cutoff``, the time forecast and the value, which is in ``against_column`` if
    the target's name does not tell. The origins and leads that they share are then the ones scored,
    and the models are fitted up to the first, or to ``test_start``.

    ``guidance`` holds issued forecasts for the models to use, as `read_issued` takes them, or
    ``"swpc"`` to download SWPC's. With ``against``, a model knows those up to each of its issues.
    """
    if horizon < 1:
        raise ValueError(f"The horizon must be at least 1, got {horizon}.")
    names = [str(s) for s in ([sources] if isinstance(sources, str | Path) else sources)]
    targets = [target] if isinstance(target, str) else list(target or [])
    if not names:
        names = [t.lower() for t in targets if t.lower() in BUNDLED] or list(BUNDLED)
    apart = set(names) <= BUNDLED.keys() and not inputs
    tasks, dayfirst = [], read_options.get("dayfirst")
    given = None if guidance is None else load_guidance(guidance, dayfirst=dayfirst)
    for group in [[name] for name in names] if apart else [names]:
        data = load(group, **read_options)
        start, end = BUNDLED[group[0]] if apart and not test_start else (test_start, None)
        own = [t for t in targets if t.lower() in data] if apart and len(names) > 1 else targets
        for name in own or [choose_target(data, targets[0] if targets else None)]:
            y, X = target_and_inputs(data, name, inputs)
            issued = read_all(against, y.name, against_column, dayfirst)
            if steps := [step for own in issued if (step := own.coarser_step(y))]:
                coarser = load(group, **read_options | {"step": step_name(max(steps, key=seconds))})
                y, X = target_and_inputs(coarser, name, inputs)
            if given is not None:
                X = with_guidance(y, X, given, _times_made(issued, y))
            observed = y.index.get_loc(y.last_valid_index()) + 1
            last = min(_rows_before(y, test_end or end, "right", observed), observed)
            y, X = y.iloc[:last], None if X is None else X.iloc[:last]
            n_fit = _rows_before(y, start, "left", len(y) - int(_TEST_SHARE * len(y)))
            event = storm_event(known_as(y), threshold, side)
            if not issued:
                leads = range(1, horizon + 1)
                task = Task(str(y.name), y, n_fit, X, leads, window_length, *event)
            else:
                earliest = n_fit if test_start else 0
                task = _against(issued, y, X, earliest, window_length, event)
            tasks.append(_with_earlier_rows(task, data, inputs))
    return tasks


def _with_earlier_rows(task: Task, data: pd.DataFrame, inputs: Sequence[str]) -> Task:
    """Put the flux that older sunspots stand for before the fitting rows, which alone scale it."""
    if (longer := with_earlier_flux(data, task.name, task.y.index[task.n_fit - 1])) is data:
        return task
    y, X = target_and_inputs(longer, task.name, inputs)
    n = y.index.get_loc(task.y.index[0])
    y = pd.concat([y.iloc[:n], task.y]).asfreq(y.index.freq)
    if task.X is not None:
        X = pd.concat([None if X is None else X.iloc[:n], task.X]).reindex(y.index)
    return replace(task, y=y, X=X, n_fit=task.n_fit + n, n_estimated=n)


def _times_made(issued: list[Issued], y: pd.Series) -> pd.Series | None:
    """Our models know only the guidance that every other side could have known."""
    if not issued or not isinstance(y.index, pd.DatetimeIndex):
        return None
    return pd.concat([own.times_made(y) for own in issued], axis=1).min(axis=1)


def _against(
    issued: list[Issued],
    y: pd.Series,
    X: pd.DataFrame | None,
    earliest: int,
    window_length: int,
    event: tuple[float | None, str],
) -> Task:
    """Return the task of the issues whose origin is no earlier than the last of so many rows."""
    coverage = shared_coverage(issued)
    threshold, side = event
    asked = coverage, threshold is not None
    tables = {own.name: own.on(y, own.scored_columns(*asked)) for own in issued}
    keys = {name: pd.MultiIndex.from_frame(own[["cutoff", "lead"]]) for name, own in tables.items()}
    shared = reduce(pd.MultiIndex.intersection, keys.values())
    if shared.empty:
        raise ValueError(f"{' and '.join(tables)} have no origin and lead in common.")
    shared = shared[y.index.get_indexer(shared.get_level_values("cutoff")) >= earliest - 1]
    if shared.empty:
        raise ValueError(f"There is no issue of {' and '.join(tables)} after the test's start.")
    for name, own in tables.items():
        table = tables[name] = own[keys[name].isin(shared)].reset_index(drop=True)
        table.attrs = {"fit_time": np.nan, "forecast_time": np.nan}
        table.attrs |= {"threshold": threshold, "side": side}
    origins = y.index.get_indexer(table["cutoff"])
    leads = np.unique(table["lead"]).tolist()
    # The last issues may reach past the data, and are scored as far as those go.
    index = y.index.append(timegrid.steps_after(y.index, leads[-1]))[
        : origins.max() + leads[-1] + 1
    ]
    y, X = y.reindex(index), None if X is None else X.reindex(index)
    n_fit = earliest or int(origins.min()) + 1
    task = Task(str(y.name), y, n_fit, X, leads, window_length, threshold, side, tables)
    return replace(task, coverage=coverage, notes={own.name: own.note(*asked) for own in issued})


def _rows_before(y: pd.Series, time: str | None, edge: str, default: int) -> int:
    """Count the rows before a time's left or right edge: "2011" ends with its last hour."""
    if time is None:
        return default
    try:
        label = int(time) if y.index.dtype.kind == "i" else _year_first(str(time))
        return int(y.index.get_slice_bound(label, edge))
    except (ValueError, TypeError, KeyError) as error:
        example = timegrid.format_time(y.index[len(y) // 2], y.index)
        raise ValueError(f"Cannot read {time!r} as a time. Write it like {example}.") from error


def _year_first(time: str) -> str:
    if not time[:4].isdigit():  # 01/02/2012 could be either month.
        raise ValueError(time)
    return time
