"""The report's sections that a referee would ask for: onsets, timing, and how sure scores are."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from sktime_bel import metrics, timegrid
from sktime_bel.benchmark._document import Section, cell
from sktime_bel.benchmark._scores import COVERAGE, UNGUIDED, shared_rows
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
        winners = self.scores.loc[self.scores["verdict"] == "best", "model"]
        (best, table), wins, sentences = next(iter(self.tables.items())), winners.value_counts(), []
        if len(winners) > 1:
            counts = ", ".join(f"{model} wins {n}" for model, n in wins.items())
            sentences.append(
                f"On {self.title}, {best} has the lowest RMSE over the {len(winners)} leads"
                + (f". Taken one by one, {counts}." if len(wins) > 1 else ", and at each of them.")
            )
        for name in self.task.issued:
            if ours := next((model for model in self.tables if model != name), None):
                sentences.append(self._against(ours, name))
        if self.task.threshold is not None:
            lead = self.leads[-1]
            whole, onset = self._storm_scores(table[table["lead"] == lead]).itertuples()
            if onset.events:
                sentences.append(
                    f"At lead {lead}, the forecast of {best} reaches the storm level in "
                    f"{whole.pod:.0%} of {self.title}'s {whole.events:,} storm steps, and in "
                    f"{onset.pod:.0%} of the {onset.events:,} that had not begun at the origin."
                )
        return [" ".join(sentences)] if sentences else []

    def _against(self, ours: str, issued: str) -> str:
        def ratio(model: str) -> str:
            return f"{_rmse(self.tables[model]) / _rmse(self.tables[issued]):.2f}"

        plain = next((model for model in self.tables if model.endswith(UNGUIDED)), None)
        if plain is not None and plain.removesuffix(UNGUIDED) in self.tables:
            ours = plain.removesuffix(UNGUIDED)
        text = f"The RMSE of {ours} is {ratio(ours)} times that of {issued}"
        if self.task.guidance:
            text += f" with issued forecasts of {', '.join(self.task.guidance)} as an input"
        return text + (f", and {ratio(plain)} times without them." if plain else ".")

    def over_all_leads(self) -> list[Section]:
        """Set the models beside issued forecasts."""
        task, sections = self.task, []
        for name in task.issued:
            rows = []
            for model, t in self.tables.items():
                row = {"model": model, "RMSE": _rmse(t)}
                row["over issued"] = _rmse(t) / (_rmse(self.tables[name]) or float("nan"))
                if "lower" in t:
                    row[f"in {COVERAGE:.0%}"] = t["y_true"].between(t["lower"], t["upper"]).mean()
                if task.threshold is not None:
                    counts = metrics.contingency(
                        t["y_true"], t["y_pred"], task.threshold, task.side
                    )
                    row |= {"POD": counts.pod, "FAR": counts.far, "Heidke": counts.heidke}
                rows.append(row)
            text = (
                f"{t['cutoff'].nunique():,} issues, at all their leads. Each model starts from the "
                "last interval that had ended at the issue, with the values that the data hold now."
            )
            sections.append(Section(f"{self.title}: against {name}", [text], pd.DataFrame(rows)))
        return sections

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
        return [Section(f"{self.title}, lead {lead}: storms and onsets", [text], table)]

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
        title = f"{self.title}, lead {lead}: confidence and lag"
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
        text = f"What the {COVERAGE:.0%} interval covers, by the value at the origin: {counts}."
        return [Section(f"{self.title}, lead {lead}: coverage by activity", [text], table)]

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
            f"The largest of {len(storms):,} storms, as {best} forecast them at lead {lead}. Over "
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
