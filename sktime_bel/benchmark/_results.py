"""What a benchmark found, and its files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from sktime.benchmarking.analysis import AverageRank

from sktime_bel._files import write_together
from sktime_bel.benchmark import _storm_days
from sktime_bel.benchmark._document import FIGURES, Document, to_csv
from sktime_bel.benchmark._report import report, summary
from sktime_bel.benchmark._scores import COLUMNS, Run, score_task, shared_rows
from sktime_bel.benchmark._tasks import Task

FILES = ("scores.csv", "forecasts.csv", "settings.json", "report.html")


@dataclass
class Results:
    """The scores of a benchmark, with the forecasts and settings behind them."""

    #: A row for each task, lead and model, and one for each model that failed on a task.
    scores: pd.DataFrame
    #: The tables of `backtest`, by task and then by model.
    forecasts: dict[str, dict[str, pd.DataFrame]]
    tasks: list[Task]
    settings: dict[str, Any]

    @classmethod
    def of(cls, tasks: Sequence[Task], runs: Sequence[Run], settings: dict[str, Any]) -> Self:
        rows, forecasts = [], {}
        for task in tasks:
            own = [run for run in runs if run.task == task.name]
            own += [Run(task.name, name, table) for name, table in task.issued.items()]
            rows += score_task(task, own)
            forecasts[task.name] = {run.model: run.table for run in own if run.table is not None}
        scores = pd.DataFrame(rows, columns=COLUMNS).astype({"lead": "Int64", "n": "Int64"})
        return cls(scores, forecasts, list(tasks), settings)

    def ranks(self) -> pd.Series:
        """Return each model's mean rank by RMSE, over tasks and within them over leads.

        A model that failed on any task that others could do is left out.
        """
        scored = self.scores.dropna(subset="rmse")
        scored = scored[
            scored.groupby("model")["task"].transform("nunique") == scored["task"].nunique()
        ]
        names = {"lead": "validation_id", "model": "model_id", "rmse": "rmse_mean"}
        by_task = [
            AverageRank(metric="rmse")
            .evaluate(rows.rename(columns=names))
            .set_index("model_id")["rank"]
            for _, rows in scored.groupby("task")
        ]
        ranks = pd.concat(by_task, axis=1).mean(axis=1) if by_task else pd.Series(dtype=float)
        return ranks.sort_values().rename_axis("model").rename("mean rank")

    def storm_days(self) -> pd.DataFrame:
        """Return, for tasks against issued forecasts, each model's scores on storm days.

        If an issued forecast has no probability, all are judged by their point forecasts. Rows
        whose model ends in "(by its probability)" then have the alerts of those that have one.
        """
        found: dict[tuple[str, str], pd.DataFrame] = {}
        for task in (task for task in self.tasks if self.forecasts[task.name]):
            tables = self.forecasts[task.name]
            shared = shared_rows(task, list(tables.values()))
            scored = _storm_days.scores(task, {name: t[shared] for name, t in tables.items()})
            found |= {(task.name, name): own for name, own in scored.items()}
        return pd.concat(found, names=["task", "model", "score"]) if found else pd.DataFrame()

    def summary(self) -> Document:
        """Return a short verdict on each task, and the leading models' errors."""
        return summary(self.tasks, self.scores, self.forecasts, self.ranks())

    def report(self, figures: bool = True) -> Document:
        """Return the verdict, the leaderboards and, unless turned off, the figures."""
        return report(self.tasks, self.scores, self.forecasts, self.ranks(), self.settings, figures)

    def write(self, folder: str | Path) -> None:
        """Write the scores, the forecasts, the settings, ``report.html`` and its figures."""
        tables = []
        for task in (task for task in self.tasks if self.forecasts[task.name]):
            models = self.forecasts[task.name]
            scored = shared_rows(task, list(models.values()))
            for model, table in models.items():
                table = table.assign(task=task.name, model=model, scored=scored)
                tables.append(table.astype({"cutoff": object, "time": object}))
        forecasts = pd.concat(tables).set_index(["task", "model"]).reset_index()
        settings = json.dumps(self.settings, indent=2, default=str) + "\n"
        report = self.report()
        texts = to_csv(self.scores), to_csv(forecasts), settings, report.to_html()
        files: dict[str, str | bytes] = dict(zip(FILES, texts, strict=True))
        write_together(Path(folder), files | report.vector_figures(), outdated=FIGURES)
