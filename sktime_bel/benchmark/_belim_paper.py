"""The two experiments of Parsapoor (2018), on brain emotional learning inspired models."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import metrics, plotting
from sktime_bel.baselines import (
    ARBaseline,
    MLPBaseline,
    PersistenceBaseline,
    RBFBaseline,
)
from sktime_bel.benchmark import _quoted
from sktime_bel.benchmark._document import Document, Section, canvas, cell
from sktime_bel.benchmark._tasks import Task, make_tasks
from sktime_bel.evaluation import backtest
from sktime_bel.forecasters import (
    ANFISForecaster,
    BELFISForecaster,
    BELRFSForecaster,
    LOLIMOTForecaster,
)

_SEEDS = range(5)
# The variance by which much of the sunspot literature divides, whatever years it scores.
_FIXED_VARIANCE = 1535

# The paper's models see their window and nothing else.
_BARE: dict[str, Any] = {"context": None, "strategy": "recursive"}
#: The structures whose rule counts are the paper's: 16, 20 and 4.
_AS_PUBLISHED = {
    "BELFIS": BELFISForecaster(2, partition="grid", thalamus="max", **_BARE),
    "BELRFS": BELRFSForecaster(2, partition="grid", thalamus="max", **_BARE),
    "ANFIS": ANFISForecaster(2, partition="grid", **_BARE),
}
_DEFAULTS = {
    "BELFIS": BELFISForecaster(**_BARE),
    "BELRFS": BELRFSForecaster(**_BARE),
    "ANFIS": ANFISForecaster(**_BARE),
    "LOLIMOT": LOLIMOTForecaster(**_BARE),
    "MLP": MLPBaseline(**_BARE),
    "RBF": RBFBaseline(**_BARE),
    "Least squares, 9 lags": ARBaseline(9, **_BARE),
    "Persistence": PersistenceBaseline(),
}


def reproduce_belim(progress: Callable[[str], None] = lambda _: None) -> Document:
    """Run the BELiM paper's Lorenz and sunspot experiments. They need no files."""
    lorenz, sunspots = make_tasks(["lorenz", "sunspots"])
    protocol = [
        "One step ahead. Lorenz: x at steps of 0.01 s from (-15, 0, 0), fitted on seconds 30-45 "
        "and scored on 45-55. Sunspots: yearly, fitted on 1700-1920 and scored on 1921-1955.",
        "The paper gives the wiring and no training procedure, so its structure (two lags, two "
        "memberships an input) is trained in our way. Our defaults have four lags, and no context "
        "here. Each of our figures is the median of five seeds. A row with only the paper's figure "
        "is one that the paper quotes from other work.",
    ]
    sections = [
        Section("Protocol", protocol),
        _table("Table 1: NMSE on the Lorenz series", lorenz, _quoted.LORENZ, progress),
        _windows(lorenz, progress),
        _table("Table 2: NMSE on yearly sunspots", sunspots, _quoted.SUNSPOTS, progress),
        _uncertainty(sunspots),
        _figures(lorenz, sunspots),
    ]
    return Document("Brain emotional learning inspired models (2018), reproduced", sections)


def _median_run(task: Task, model: Any) -> tuple[float, pd.DataFrame]:
    """Return the NMSE and the forecasts of the median seed."""
    seeded = "random_state" in model.get_params()
    models = [model.clone().set_params(random_state=s) for s in _SEEDS] if seeded else [model]
    tables = [backtest(each, task.splitter, task.y) for each in models]
    runs = sorted(((metrics.nmse(t["y_true"], t["y_pred"]), t) for t in tables), key=lambda r: r[0])
    return runs[len(runs) // 2]


def _table(
    title: str, task: Task, quoted: dict[str, float], progress: Callable[[str], None]
) -> Section:
    rows = []
    for name in quoted | _DEFAULTS:
        progress(f"{name} on {task.name}")
        row: dict[str, Any] = {
            "model": name,
            "paper": f"{quoted[name]:g}" if name in quoted else "",
        }
        for column, models in (("paper's structure", _AS_PUBLISHED), ("our default", _DEFAULTS)):
            row[column] = _median_run(task, models[name])[0] if name in models else np.nan
        rows.append(row)
    return Section(title, table=pd.DataFrame(rows))


def _windows(task: Task, progress: Callable[[str], None]) -> Section:
    progress("the Lorenz series by window")
    rows = [
        {
            "lags": window,
            "BELFIS": _median_run(task, BELFISForecaster(window, **_BARE))[0],
            "least squares": _median_run(task, ARBaseline(window, **_BARE))[0],
        }
        for window in (2, 3, 4, 9)
    ]
    text = (
        "The paper states two lags. The Lorenz system has three variables, so two lags do not "
        "determine the next value, whatever the model. With more the task is easy, even for a "
        "linear one."
    )
    return Section("Lorenz by window", [text], pd.DataFrame(rows))


def _uncertainty(task: Task) -> Section:
    nmse, table = _median_run(task, _DEFAULTS["BELFIS"])
    squares, variance = (table["y_true"] - table["y_pred"]) ** 2, table["y_true"].var(ddof=0)
    text = [
        f"There are {len(table)} scored years. Our default BELFIS has an NMSE of {cell(nmse)} "
        f"with a standard error of {squares.sem() / variance:.3f}, so most differences in Table 2 "
        "could be chance.",
        f"We divide by the variance of those years, {variance:.0f}, as Eq. 22 does. Dividing by "
        f"{_FIXED_VARIANCE}, as some quoted work appears to, gives "
        f"{cell(squares.mean() / _FIXED_VARIANCE)} for the same forecasts.",
    ]
    return Section("How far Table 2 can be trusted", text)


def _figures(lorenz: Task, sunspots: Task) -> Section:
    figures = {}
    for caption, task in (("Figures 18-19: Lorenz", lorenz), ("Figures 20-21: sunspots", sunspots)):
        tables = {name: _median_run(task, _DEFAULTS[name])[1] for name in ("BELFIS", "BELRFS")}
        figure, ax = canvas()
        plotting.plot_storm(tables, task.y.name, steps=len(task.y), ax=ax)
        figures[f"{caption}, observed and forecast by our defaults"] = figure
    figure, ax = canvas(height=3)
    ax.plot(30 + 0.01 * np.arange(len(lorenz.y)), lorenz.y, color=plotting.COLOURS[0])
    ax.axvspan(45, 55, color="0.9", zorder=0)
    ax.set(xlabel="Time (s)", ylabel="x", xlim=(30, 55))
    return Section(
        "Figures", figures={"Figure 17: the Lorenz series, scored part shaded": figure} | figures
    )
