"""The report's sections that a referee would ask for: onsets, timing, and how sure scores are."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from sktime_bel import metrics, timegrid
from sktime_bel.benchmark import _against, _storm_days
from sktime_bel.benchmark._document import Section, cell
from sktime_bel.benchmark._scores import shared_rows
from sktime_bel.benchmark._tasks import Task
from sktime_bel.evaluation import (
    best_lag,
    bootstrap,
    coverage_by_activity,
    storm_scores,
    storm_table,
)
from sktime_bel.quantities import quantity

_MOST_STORMS = 12


@dataclass
class Verification:
    task: Task
    scores: pd.DataFrame
    #: Each model's scored rows, the most accurate over all leads first.
    tables: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, task: Task, scores: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> Self:
        shared = shared_rows(task, list(tables.values()))
        scored = {model: table[shared] for model, table in tables.items()}
        order = sorted(scored, key=lambda model: _rmse(scored[model]))
        return cls(task, scores, {model: scored[model] for model in order})

    @property
    def title(self) -> str:
        return quantity(self.task.name).label

    @property
    def leads(self) -> list[int]:
        """The leads that get tables of their own."""
        return sorted({int(self.scores["lead"].min()), int(self.scores["lead"].max())})

    def _at(self, lead: int) -> dict[str, pd.DataFrame]:
        order = self.scores.loc[self.scores["lead"] == lead, "model"]
        return {model: self.tables[model].query(f"lead == {lead}") for model in order}

    def _storm_scores(self, table: pd.DataFrame) -> pd.DataFrame:
        task = self.task
        return storm_scores(table, task.y, task.threshold, task.side).set_index("origins")

    def findings(self) -> list[str]:
        """Say in a few sentences who won, and where."""
        best, table = next(iter(self.tables.items()))
        sentences = [self._by_lead(best)]
        sentences += [_against.finding(self.task, self.tables, name) for name in self.task.issued]
        sentences += _storm_days.findings(self.task, self.tables)
        if self.task.threshold is not None:
            lead = self.leads[-1]
            whole, onset = self._storm_scores(table[table["lead"] == lead]).itertuples()
            if onset.events:
                sentences.append(
                    f"At lead {self.task.lead_name(lead)}, the forecast of {best} reaches the "
                    f"storm level in {whole.pod:.0%} of {self.title}'s {whole.events:,} storm "
                    f"steps, and in {onset.pod:.0%} of the {onset.events:,} that had not begun at "
                    "the origin."
                )
        return [text] if (text := " ".join(filter(None, sentences))) else []

    def _by_lead(self, best: str) -> str:
        scores = self.scores
        winners = scores[scores["verdict"] == "best"]
        if len(winners) < 2:
            return ""
        wins = winners["model"].value_counts()
        counts = ", ".join(f"{model} is lowest at {n}" for model, n in wins.items())
        n_open = scores.loc[scores["verdict"].isin(["tie", "unclear"]), "lead"].nunique()
        ties = (
            f", but at {n_open} the lowest is in a tie" if n_open else ", each time significantly"
        )
        return (
            f"On {self.title}, {best} has the lowest RMSE over the {len(winners)} leads. Taken one "
            f"by one, {counts}{ties * (len(self.tables) > 1)}."
        )

    def heading(self, lead: int) -> str:
        return f"{self.title}, lead {self.task.lead_name(lead)}"

    def in_storms(self, lead: int) -> list[Section]:
        if self.task.threshold is None:
            return []
        rows = []
        for model, table in self._at(lead).items():
            whole, onset = self._storm_scores(table).itertuples()
            rows.append(
                [
                    model,
                    whole.storm_rmse,
                    whole.storm_bias,
                    onset.storm_rmse,
                    onset.pod,
                    onset.far,
                    onset.heidke,
                    onset.roc_area,
                ]
            )
        if not whole.events:
            return []
        names = ["storm RMSE", "storm bias", "onset RMSE", "onset POD", "onset FAR", "onset Heidke"]
        text = f"{whole.events:,} steps are in a storm, and {onset.events:,} of them are onsets."
        table = pd.DataFrame(rows, columns=["model", *names, "onset ROC area"])
        return [Section(f"{self.heading(lead)}: storms and onsets", [text], table)]

    def details(self) -> list[Section]:
        sections = [self._confidence(lead) for lead in self.leads]
        return sections + self._coverage(self.leads[-1]) + self._each_storm(self.leads[-1])

    def _confidence(self, lead: int) -> Section:
        tables, rows = self._at(lead), []
        best = next(iter(tables))
        for model, table in tables.items():
            own, more = (bootstrap(table, other=other).iloc[0] for other in (None, tables[best]))
            lag = best_lag(table, self.task.y).iloc[0]
            behind = "" if model == best else f"{cell(more['value'])} ({_range(more)})"
            rows.append(
                [model, own["value"], _range(own), behind, int(lag["lag"]), lag["shifted_rmse"]]
            )
        names = ["model", "RMSE", "its interval", f"above {best}", "best lag", "RMSE at that lag"]
        text = (
            "The best lag is how many steps earlier the observations are that the forecasts fit "
            f"best. A forecast that is on time has 0, and persistence has {lead}."
        )
        title = f"{self.heading(lead)}: confidence and lag"
        return Section(title, [text], pd.DataFrame(rows, columns=names))

    def _coverage(self, lead: int) -> list[Section]:
        found = {
            model: coverage_by_activity(table, self.task.y, self.task.side).set_index("activity")
            for model, table in self._at(lead).items()
            if "lower" in table
        }
        if not found:
            return []
        counts = ", ".join(f"{n:,} {name}" for name, n in next(iter(found.values()))["n"].items())
        table = pd.DataFrame({model: own["coverage"] for model, own in found.items()}).T
        table = table.set_axis(list(table), axis=1).rename_axis("model").reset_index()
        text = f"What the {self.task.coverage:.0%} interval covers, "
        text += f"by the value at the origin: {counts}."
        return [Section(f"{self.heading(lead)}: coverage by activity", [text], table)]

    def _each_storm(self, lead: int) -> list[Section]:
        task, (best, table) = self.task, next(iter(self.tables.items()))
        if task.threshold is None or task.issued:
            return []
        storms = storm_table(table, task.y, task.threshold, task.side, lead=lead)
        if storms.empty:
            return []
        largest = storms.sort_values("peak", ascending=task.side == "below")[:_MOST_STORMS]
        shown = largest.drop(columns=["start", "end", "warned"])
        shown = shown.rename(columns=lambda name: name.replace("_", " "))
        shown["peak time"] = [timegrid.format_time(t, task.y.index) for t in largest["peak_time"]]
        unit = "steps" if task.y.index.dtype.kind in "iu" else "hours"
        text = (
            f"The largest of {len(storms):,} storms, as {best} forecast them at lead "
            f"{task.lead_name(lead)}. Over "
            f"them all its peak is a median of {storms['peak_delay'].median():g} {unit} late, "
            f"and {storms['warned'].mean():.0%} get an alert before they begin. Delays are "
            f"in {unit}. The warning runs from the first forecast of the storm level, at any lead, "
            "to the storm's start. A forecast at lead 1 is issued as its step begins, and so "
            "gives none."
        )
        return [Section(f"{self.title}: storm by storm", [text], shown)]


def _rmse(table: pd.DataFrame) -> float:
    return metrics.rmse(table["y_true"], table["y_pred"])


def _range(row: pd.Series) -> str:
    return (
        "too few origins"
        if pd.isna(row["lower"])
        else f"{cell(row['lower'])} to {cell(row['upper'])}"
    )
