"""Scoring several models' backtests of one task on the origins that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import metrics
from sktime_bel.benchmark._tasks import Task
from sktime_bel.evaluation import diebold_mariano

#: What follows the name of a model that is run once more, without the guidance.
UNGUIDED = " (no guidance)"
#: A difference from the best model with a larger p-value than this is a tie.
SIGNIFICANCE = 0.05

COLUMNS = [
    *("task", "lead", "model", "n", "rmse", "mae", "bias", "correlation", "nmse", "skill"),
    *("pod", "far", "pofd", "frequency_bias", "heidke", "brier_skill", "coverage"),
    *("p_value", "verdict", "fit_time", "forecast_time", "error"),
    *("roc_area", "crps", "interval_score"),
]


@dataclass
class Run:
    """One model's backtest of one task, or why there is none."""

    task: str
    model: str
    table: pd.DataFrame | None = None
    error: str = ""


def shared_rows(task: Task, tables: Sequence[pd.DataFrame]) -> np.ndarray:
    """Mark the rows with a whole window, an observed target and a forecast from every model."""
    shared = tables[0]["cutoff"].isin(task.whole_origins()) & tables[0]["y_true"].notna()
    return shared.to_numpy() & np.all([np.isfinite(table["y_pred"]) for table in tables], axis=0)


def score_task(task: Task, runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Return a row for each lead and model, the best first, and one for each failure."""
    tables = {run.model: run.table for run in runs if run.table is not None}
    errors = {run.model: run.error for run in runs if run.table is None}
    rows: list[dict[str, Any]] = []
    if tables:
        shared = shared_rows(task, list(tables.values()))
        leads = next(iter(tables.values()))["lead"].to_numpy()
        for lead in np.unique(leads[shared]):
            at = {model: table[shared & (leads == lead)] for model, table in tables.items()}
            rows += _score_lead(task, int(lead), at)
        if not rows:
            errors |= dict.fromkeys(tables, "no origin of the test has a window without a gap")
    failed = [
        {"model": model, "verdict": "failed", "error": text} for model, text in errors.items()
    ]
    return [{"task": task.name, **row} for row in rows + failed]


def overlap(task: Task, origins: Any, lead: int) -> int:
    """Return over how many of these origins an error builds up. Issues may be many steps apart."""
    steps = np.diff(task.y.index.get_indexer(origins))
    return int(np.ceil(lead / np.median(steps))) if len(steps) else lead


def _score_lead(task: Task, lead: int, tables: dict[str, pd.DataFrame]) -> list[dict[str, Any]]:
    rows = [{"lead": lead, "model": model, **_score(task, t)} for model, t in tables.items()]
    rows.sort(key=lambda row: row["rmse"])
    best = tables[rows[0]["model"]]
    rows[0]["verdict"], undecided = "best", "tie"
    for row in rows[1:]:
        forecasts = best["y_pred"], tables[row["model"]]["y_pred"]
        p = diebold_mariano(best["y_true"], *forecasts, overlap(task, best["cutoff"], lead))
        row |= {"p_value": p, "verdict": "worse" if p < SIGNIFICANCE else undecided}
        # A model behind one that is clearly worse owes its p-value to erratic errors.
        undecided = "unclear" if p < SIGNIFICANCE else undecided
    return rows


def _score(task: Task, table: pd.DataFrame) -> dict[str, Any]:
    y, f = table["y_true"].to_numpy(), table["y_pred"].to_numpy()
    scores = {
        "n": len(y),
        "rmse": metrics.rmse(y, f),
        "mae": float(np.abs(f - y).mean()),
        "bias": metrics.bias(y, f),
        "correlation": metrics.correlation(y, f),
        "nmse": metrics.nmse(y, f),
        "skill": metrics.skill(y, f, task.y.reindex(table["cutoff"])),
        **{name: table.attrs[name] for name in ("fit_time", "forecast_time")},
    }
    if task.threshold is not None:
        counts = metrics.contingency(y, f, task.threshold, task.side)
        scores |= {
            k: getattr(counts, k) for k in ("pod", "far", "pofd", "frequency_bias", "heidke")
        }
        if "probability" in table:
            p = table["probability"]
            scores["brier_skill"] = metrics.brier_skill(y, p, task.threshold, task.side)
            scores["roc_area"] = metrics.roc_area(y, p, task.threshold, task.side)
    if "crps" in table:
        scores["crps"] = float(table["crps"].mean())
    return scores | interval_scores(table, task.coverage)


def interval_scores(table: pd.DataFrame, coverage: float) -> dict[str, float]:
    """Return the interval's coverage, and Winkler's score: its width, plus a penalty for a miss."""
    if "lower" not in table:
        return {}
    y, lower, upper = (table[name].to_numpy() for name in ("y_true", "lower", "upper"))
    missed_by = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    losses = upper - lower + 2 / (1 - coverage) * missed_by
    return {"coverage": float((missed_by == 0).mean()), "interval_score": float(losses.mean())}
