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
#: What follows a model's name where it alerts by its probability, and the others cannot.
BY_PROBABILITY = " (by its probability)"
TERMS = (
    "POD, the probability of detection, is the share of the storms that were called. FAR, the "
    "false alarm ratio, is the share of the calls that were false. Heidke skill is 0 by chance, "
    "and 1 at best."
)
RELIABILITY = "Larger dots stand for more forecasts. Bars hold 95%, counting each day once."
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


def sides(task: Task, tables: dict[str, pd.DataFrame]) -> dict[str, tuple[DayAlert, pd.DataFrame]]:
    """Return each model's alert, and the table that it acts on. Nothing if no day had a storm.

    A tuned probability calls more storms than any point forecast. So where an issued forecast has
    no probability, all are judged by their point forecasts, and the probabilities stand apart.
    """
    if not applies_to(task) or task.threshold is None:
        return {}
    if not np.nansum(
        metrics.is_event(next(iter(tables.values())).y_true, task.threshold, task.side)
    ):
        return {}
    # Issued probabilities have had no trial, and take the alert of our most accurate model.
    trials = {name: table.attrs[ALERT] for name, table in tables.items() if table.attrs.get(ALERT)}
    shared: dict[str, float] = next(iter(trials.values()), {})
    tuned = {
        name: (DayAlert(**trials.get(name, shared)), table)
        for name, table in tables.items()
        if "probability" in table
    }
    plain = {
        name: (DayAlert(), table.drop(columns="probability", errors="ignore"))
        for name, table in tables.items()
    }
    if task.issued.keys() <= tuned.keys():
        return plain | tuned
    return plain | {name + BY_PROBABILITY: own for name, own in tuned.items()}


def scores(task: Task, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return the `DayAlert.scores` of all `sides`."""
    if task.threshold is None:
        return {}
    found = sides(task, tables).items()
    return {name: alert.scores(table, task.threshold, task.side) for name, (alert, table) in found}


def findings(task: Task, tables: dict[str, pd.DataFrame]) -> list[str]:
    """Say how our most accurate model and the issued forecasts call storm days."""
    ours = [name for name in tables if name not in task.issued][:1]
    found = scores(task, {name: tables[name] for name in [*ours, *task.issued]})
    if not found:
        return []
    skills = {name: own.loc["heidke"] for name, own in found.items()}
    alike = [name for name in skills if name in tables]
    alike.sort(key=lambda name: -np.nan_to_num(skills[name]["value"]))
    listed = ", ".join(f"{name} {_with_range(*skills[name])}" for name in alike)
    by = (
        "probabilities"
        if len(alike) == len(skills) and "probability" in tables[alike[0]]
        else "point forecasts"
    )
    sentences = [f"On storm days {alike[0]} has the highest Heidke skill, by the {by}: {listed}."]
    return sentences + [
        f"By its probability, {name.removesuffix(BY_PROBABILITY)} has {_with_range(*own)}."
        for name, own in skills.items()
        if name not in alike
    ]


def section(
    task: Task, title: str, tables: dict[str, pd.DataFrame], models: list[str] | None
) -> list[Section]:
    """Return the scores, and given the order of the ``models``' colours, the reliability plot."""
    if not (found := sides(task, tables)):
        return []
    assert task.threshold is not None
    rows = [
        {"model": name, "cut": found[name][0].cut}
        | {_NAMES[score]: _with_range(*row) for score, row in own.iterrows()}
        for name, own in scores(task, tables).items()
    ]
    days = {name: alert.days(table, task.side) for name, (alert, table) in found.items()}
    cases = next(iter(days.values()))
    is_stormy = metrics.is_event(cases["y_true"], task.threshold, task.side) > 0
    text = [
        f"{cases['time'][is_stormy].nunique():,} of the {cases['time'].nunique():,} days had a "
        f"storm. Each origin's forecast of a day is a case, which makes {len(cases):,} cases, "
        f"{is_stormy.sum():,} of them stormy. {TERMS}",
        "A row with a cut calls a day if its probability reaches that. The cut was chosen within "
        "the fitting rows, and issued probabilities take that of our most accurate model. Without "
        "a cut, the forecast itself must be a storm. Compare only rows of one kind. Brier skill is "
        "over these days' own frequency, and the ranges hold 95%.",
    ]
    days = {k.removesuffix(BY_PROBABILITY): own for k, own in days.items() if "probability" in own}
    shown = {k: own for at, (k, own) in enumerate(days.items()) if at < 3 or k in task.issued}
    figures = {}
    if models is not None and shown:
        figure, ax = canvas(5, 5.2)
        plotting.plot_reliability(shown, task.threshold, task.side, task.y.name, 1, ax, models)
        figures[f"Reliability on storm days. {RELIABILITY}"] = figure
    return [Section(f"{title}: storm days", text, pd.DataFrame(rows), figures=figures)]


def _with_range(value: float, lower: float, upper: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:z.2f}" + ("" if np.isnan(lower) else f" ({lower:z.2f} to {upper:z.2f})")
