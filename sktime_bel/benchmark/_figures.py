"""The figures of one task in the benchmark's report."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from sktime_bel import plotting, timegrid
from sktime_bel.benchmark._document import canvas
from sktime_bel.benchmark._scores import shared_rows
from sktime_bel.benchmark._storm_days import RELIABILITY
from sktime_bel.benchmark._tasks import Task

# Steps shown either side of a storm's peak.
_STORM = 36


def task_figures(
    task: Task, scores: pd.DataFrame, tables: dict[str, pd.DataFrame], models: list[str]
) -> dict[str, Figure]:
    """Return skill by lead, the largest storms, probabilities, and accuracy against fit time.

    A model's place in ``models`` sets its colour.
    """
    shared, name = shared_rows(task, list(tables.values())), task.y.name
    order = list(scores.groupby("model")["rmse"].mean().sort_values().index)
    first, last = scores["lead"].min(), scores["lead"].max()
    at_last = task.lead_name(last)
    figures = {}

    if last > first:
        figure, ax = canvas(height=4.2)
        plotting.plot_skill({m: tables[m][shared] for m in order[:7]}, task.y, ax, models)
        figures["Skill by lead of the most accurate models. Persistence is at 0."] = figure

    best = {model: tables[model] for model in order[:2]}
    for peak in [] if task.issued else _peaks(task):  # Issues leave most origins out.
        figure, ax = canvas(height=3.3)
        plotting.plot_storm(best, name, last, peak, _STORM, ax, models)
        kind = "extreme" if task.threshold is None else "storm"
        when = timegrid.format_time(timegrid.as_published(peak, name), task.y.index)
        figures[f"The {kind} of {when}, forecast at lead {at_last}."] = figure

    probabilistic = {m: tables[m][shared] for m in order if "probability" in tables[m]}
    if probabilistic and task.threshold is not None:
        figure, ax = canvas(5, 5.2)
        shown = dict(list(probabilistic.items())[:3])
        plotting.plot_reliability(shown, task.threshold, task.side, name, last, ax, models)
        figures[f"Reliability at lead {at_last}. {RELIABILITY}"] = figure
        figure, ax = canvas(5, 4.8)
        if "Persistence" in probabilistic:
            shown["Persistence"] = probabilistic["Persistence"]
        plotting.plot_roc(shown, last, ax, models)
        figures[f"ROC curves at lead {at_last}."] = figure

    timed = scores[(scores["lead"] == first) & scores["fit_time"].notna()]
    if len(timed):
        figures[f"Accuracy at lead {task.lead_name(first)} against fit time."] = _cost(
            timed, models
        )
    return figures


def _peaks(task: Task) -> list[Any]:
    """Return the times of up to three largest storms that do not share a figure."""
    sign = 1 if task.side == "above" else -1
    strength = (sign * task.y.iloc[task.n_fit + max(task.leads) - 1 :]).copy()
    peaks: list[Any] = []
    while len(peaks) < (1 if task.threshold is None else 3) and strength.notna().any():
        at = int(strength.argmax())
        peaks.append(strength.index[at])
        strength.iloc[max(at - 2 * _STORM, 0) : at + 2 * _STORM] = float("nan")
    return peaks


def _cost(scores: pd.DataFrame, models: list[str]) -> Figure:
    """Draw a row for each model: close scores would hide each other's labels in a scatter."""
    figure, (error, time) = canvas(height=1 + 0.25 * len(scores), columns=2)
    rows = range(len(scores))
    colours = [plotting.style_of(model, models)["color"] for model in scores["model"]]
    sizes = [70 if verdict in ("best", "tie") else 20 for verdict in scores["verdict"]]
    error.scatter(scores["rmse"], rows, sizes, color=colours, zorder=3)
    time.scatter(scores["fit_time"], rows, sizes, color=colours, zorder=3)
    error.set_yticks(rows, [plotting.plain(model[:30]) for model in scores["model"]])
    error.set_xlabel("RMSE (large: best, or tied with it)")
    if 0 < 10 * scores["rmse"].min() < scores["rmse"].max():
        error.set_xscale("log")
    time.set_yticks(rows, [""] * len(scores))
    time.set(xlabel="Fit time (s)", xscale="log")
    time.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    time.xaxis.set_major_formatter("{x:g}")
    for ax in (error, time):
        ax.minorticks_off()
        ax.invert_yaxis()
        ax.grid(alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)
    return figure
