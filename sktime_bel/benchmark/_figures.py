"""The figures of one task in the benchmark's report."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from sktime_bel import plotting, timegrid
from sktime_bel.benchmark._document import canvas
from sktime_bel.benchmark._scores import shared_rows
from sktime_bel.benchmark._tasks import Task

# Steps shown either side of a storm's peak.
_STORM = 36


def task_figures(
    task: Task, scores: pd.DataFrame, tables: dict[str, pd.DataFrame]
) -> dict[str, Figure]:
    """Return skill by lead, the largest storms, reliability, and accuracy against fit time."""
    shared, name = shared_rows(task, list(tables.values())), task.y.name
    order = list(scores.groupby("model")["rmse"].mean().sort_values().index)
    first, last = scores["lead"].min(), scores["lead"].max()
    figures = {}

    if last > first:
        figure, ax = canvas(height=4.2)
        plotting.plot_skill({m: tables[m][shared] for m in order[:7]}, task.y, ax=ax)
        figures["Skill by lead of the most accurate models. Persistence is at 0."] = figure

    best = {model: tables[model] for model in order[:2]}
    for peak in _peaks(task):
        figure, ax = canvas(height=3.3)
        plotting.plot_storm(best, name, last, peak, _STORM, ax=ax)
        kind = "extreme" if task.threshold is None else "storm"
        figures[
            f"The {kind} of {timegrid.format_time(peak, task.y.index)}, forecast at lead {last}."
        ] = figure

    probabilistic = {m: tables[m][shared] for m in order if "probability" in tables[m]}
    if probabilistic and task.threshold is not None:
        figure, ax = canvas(5, 5.2)
        shown = dict(list(probabilistic.items())[:3])
        plotting.plot_reliability(shown, task.threshold, task.side, name, last, ax=ax)
        figures[f"Reliability at lead {last}. Larger dots stand for more forecasts."] = figure

    figures[f"Accuracy at lead {first} against fit time."] = _cost(scores[scores["lead"] == first])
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


def _cost(scores: pd.DataFrame) -> Figure:
    """Draw a row for each model: close scores would hide each other's labels in a scatter."""
    figure, (error, time) = canvas(height=1 + 0.25 * len(scores), columns=2)
    rows = range(len(scores))
    colours = [
        plotting.COLOURS[0 if verdict in ("best", "tie") else -1] for verdict in scores["verdict"]
    ]
    error.scatter(scores["rmse"], rows, color=colours, zorder=3)
    time.scatter(scores["fit_time"], rows, color=colours, zorder=3)
    error.set_yticks(rows, [plotting.plain(model[:30]) for model in scores["model"]])
    error.set_xlabel("RMSE (blue: best, or tied with it)")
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
