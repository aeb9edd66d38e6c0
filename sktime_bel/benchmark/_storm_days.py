"""Storm days beside issued forecasts: each model's alert, its scores, and their reliability."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sktime.split import ExpandingWindowSplitter

from sktime_bel import metrics, plotting
from sktime_bel.benchmark._document import Section, canvas
from sktime_bel.benchmark._tasks import Task
from sktime_bel.evaluation import DayAlert, backtest
from sktime_bel.panels import guidance_columns

#: Under this key a backtest's ``attrs`` hold its `DayAlert`.
ALERT = "day_alert"
_NAMES = {"pod": "POD", "far": "FAR", "heidke": "Heidke"}
_NAMES |= {"roc_area": "ROC area", "brier_skill": "Brier skill"}


def applies_to(task: Task) -> bool:
    return bool(task.issued) and task.threshold is not None


def trial_alert(model: Any, task: Task) -> dict[str, float]:
    """Choose a model's alert on the last third of the fitting rows, or of those with guidance.

    The model is fitted to the rows before them, and forecasts once a day, when the issues come.
    """
    assert task.threshold is not None
    y, X = task.y.iloc[: task.n_fit], None if task.X is None else task.X.iloc[: task.n_fit]
    first = 0 if X is None else X[list(guidance_columns(X))].notna().any(axis=1).argmax()
    cutoffs = task.y.index.get_indexer(next(iter(task.issued.values()))["cutoff"])
    a_day = max(round(pd.Timedelta(days=1) / (y.index[1] - y.index[0])), 1)
    n_fit = int(first + 2 * (len(y) - first) // 3)
    n_fit += int(np.bincount(cutoffs % a_day).argmax() + 1 - n_fit) % a_day
    try:
        cv = ExpandingWindowSplitter(list(task.leads), n_fit, a_day)
        table = backtest(model, cv, y, X, threshold=task.threshold, side=task.side)
    except ValueError:  # The fitting rows are too few for a trial.
        return {}
    return asdict(DayAlert.fit(table, task.threshold, task.side))


def alert_of(table: pd.DataFrame) -> DayAlert:
    return DayAlert(**table.attrs.get(ALERT, {}))


def scores(task: Task, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return each model's `DayAlert.scores`, or nothing if no day had a storm."""
    if not applies_to(task) or task.threshold is None:
        return {}
    if not np.nansum(
        metrics.is_event(next(iter(tables.values())).y_true, task.threshold, task.side)
    ):
        return {}
    return {name: alert_of(t).scores(t, task.threshold, task.side) for name, t in tables.items()}


def section(
    task: Task, title: str, tables: dict[str, pd.DataFrame], models: list[str] | None
) -> list[Section]:
    """Return the scores, and given the order of the ``models``' colours, the reliability plot."""
    if not (found := scores(task, tables)):
        return []
    assert task.threshold is not None
    rows = [
        {"model": name, "cut": alert_of(tables[name]).cut}
        | {_NAMES[score]: _with_range(*row) for score, row in own.iterrows()}
        for name, own in found.items()
    ]
    days = {name: alert_of(table).days(table, task.side) for name, table in tables.items()}
    events = metrics.is_event(next(iter(days.values()))["y_true"], task.threshold, task.side)
    text = (
        f"{events.sum():,.0f} of the {len(events):,} days that were forecast had a storm. A model "
        "calls a day if its probability reaches the cut, which was chosen within the fitting rows. "
        "Without a cut, the forecast itself must be a storm. Brier skill is over these days' own "
        "frequency, and the ranges hold 95%."
    )
    shown = dict([pair for pair in days.items() if "probability" in pair[1]][:3])
    figures = {}
    if models is not None and shown:
        figure, ax = canvas(5, 5.2)
        plotting.plot_reliability(shown, task.threshold, task.side, task.y.name, 1, ax, models)
        figures["Reliability on storm days. Larger dots stand for more forecasts."] = figure
    return [Section(f"{title}: storm days", [text], pd.DataFrame(rows), figures=figures)]


def _with_range(value: float, lower: float, upper: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.2f}" + ("" if np.isnan(lower) else f" ({lower:.2f} to {upper:.2f})")
