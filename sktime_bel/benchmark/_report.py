"""The benchmark's report: the verdict first, then what it rests on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sktime_bel.benchmark import _against, _storm_days
from sktime_bel.benchmark._document import Document, Section, cell
from sktime_bel.benchmark._figures import task_figures
from sktime_bel.benchmark._scores import SIGNIFICANCE
from sktime_bel.benchmark._tasks import Task
from sktime_bel.benchmark._verification import Verification
from sktime_bel.forecasters import count_set_aside
from sktime_bel.quantities import quantity

_BEL_MODELS = ("BELFIS", "BELRFS", "DBEL", "ELFIS", "Amygdala")
# In the summary, and in a sentence.
_MOST_SHOWN, _MOST_NAMED = 4, 3
_FIT = {
    "rmse": "RMSE",
    "correlation": "corr.",
    "nmse": "NMSE",
    "skill": "skill",
    "verdict": "verdict",
    "fit_time": "fit s",
    "forecast_time": "forecast s",
    "crps": "CRPS",
}
_EVENTS = {
    "pod": "POD",
    "far": "FAR",
    "heidke": "Heidke",
    "brier_skill": "Brier skill",
    "roc_area": "ROC area",
}
_METHOD = (
    "Each model is fitted before the test starts, then forecasts from every origin. All are "
    "scored on the same origins: those whose window has no gap and which every model could "
    "forecast. Errors are pooled. Skill is 1 minus the mean squared error over persistence's.",
    f"A tie is a Diebold-Mariano p-value of {SIGNIFICANCE} or more against the lowest RMSE, or too "
    "few origins for the test. It is called unclear if a more accurate model is worse: then a few "
    "large errors have blunted the test. Event scores are those of the point forecast. Fit times "
    "include the calibration of the intervals.",
    f"{_storm_days.TERMS} The interval score is the interval's width, plus a penalty for each miss "
    "in proportion to its size. Lower is better.",
    "An onset is a storm at the target's time when there was none at the origin. Confidence "
    "intervals hold 95%, and come from resampling blocks of consecutive origins.",
)


def report(
    tasks: Sequence[Task],
    scores: pd.DataFrame,
    forecasts: dict[str, dict[str, pd.DataFrame]],
    ranks: pd.Series,
    settings: dict[str, Any],
    figures: bool,
) -> Document:
    verdict, boards, pictures = Section("Verdict"), [], []
    # The best across the tasks get the first colours, and all keep theirs in every figure.
    models = list(dict.fromkeys([*ranks.index, *scores["model"]]))
    details, findings = [], []
    for task in tasks:
        own = scores[(scores["task"] == task.name) & scores["rmse"].notna()]
        if own.empty:
            verdict.text.append(f"{_title(task)}: no model could be scored.")
            continue
        check = Verification.of(task, own, forecasts[task.name])
        findings += check.findings()
        boards += _against.sections(task, check.title, check.tables)
        boards += _storm_days.section(task, check.title, check.tables, models if figures else None)
        for lead in check.leads:
            rows = own[own["lead"] == lead]
            verdict.text.append(_verdict(task, lead, rows))
            boards += _leaderboards(task, lead, rows) + check.in_storms(lead)
        if own["lead"].nunique() > 1:
            boards.append(_by_lead(task, own))
        if figures:
            details += check.details()
            drawn = task_figures(task, own, forecasts[task.name], models)
            pictures.append(Section(f"{_title(task)}: figures", figures=drawn))

    failures = scores[scores["verdict"] == "failed"]
    if len(failures):
        verdict.text.append(f"{len(failures)} of the backtests failed; see Failures.")
        reasons = [f"{row.model} on {row.task}: {row.error}" for row in failures.itertuples()]
        boards.append(Section("Failures", reasons))
    if len(tasks) > 1 and len(ranks) > 1:
        boards.append(Section("Ranks across tasks", table=ranks.reset_index()))
    versions = ", ".join(f"{name} {number}" for name, number in settings["versions"].items())
    method = Section("Method", [*_METHOD, f"Strategy: {settings['strategy']}. {versions}."])
    if sources := settings["call"].get("sources"):
        method.text.append(f"Sources: {', '.join(Path(s).name for s in sources)}.")
    method.text += map(_set_aside, tasks)
    verdict.text[:0] = findings
    return Document("sktime-bel benchmark", [verdict, *boards, *pictures, *details, method])


def summary(
    tasks: Sequence[Task],
    scores: pd.DataFrame,
    forecasts: dict[str, dict[str, pd.DataFrame]],
    ranks: pd.Series,
) -> Document:
    """Return what fits on a screen."""
    verdict, columns = Section("Verdict"), {}
    for task in tasks:
        own = scores[(scores["task"] == task.name) & scores["rmse"].notna()]
        if own.empty:
            verdict.text.append(f"{_title(task)}: no model could be scored.")
            continue
        check = Verification.of(task, own, forecasts[task.name])
        by_lead = {lead: own[own["lead"] == lead] for lead in check.leads}
        last = check.leads[-1]
        verdict.text.append(" ".join([_verdict(task, last, by_lead[last]), *check.findings()]))
        verdict.text += _against.knowledge(task, check.tables) if task.issued else []
        for lead, rows in by_lead.items():
            columns[check.heading(lead)] = _marked(rows).set_axis(rows["model"])
    failures = scores[scores["verdict"] == "failed"]
    verdict.text += [f"{r.model} failed on {r.task}: {r.error}" for r in failures.itertuples()]
    table = pd.DataFrame(columns)
    order = list(dict.fromkeys([*ranks.index, *table.index]))
    always = {"BELFIS", "Persistence", *(name for task in tasks for name in task.issued)}
    always |= {own.index[0] for own in columns.values()}
    shown = [name for at, name in enumerate(order) if at < _MOST_SHOWN or name in always]
    title = f"RMSE of {len(shown)} of the {len(order)} models" if shown != order else "RMSE"
    board = Section(f"{title}: * lowest, ~ not significantly higher")
    board.table = table.loc[shown].rename_axis("model").reset_index()
    return Document("sktime-bel benchmark", [verdict, board])


def _marked(scores: pd.DataFrame) -> pd.Series:
    marks = scores["verdict"].map({"best": " *", "tie": " ~", "unclear": " ~", "worse": ""})
    return scores["rmse"].map(cell) + marks


def _few(models: pd.Series) -> str:
    return ", ".join(models) if len(models) <= _MOST_NAMED else f"{len(models)} others"


def _title(task: Task) -> str:
    return quantity(task.name).label


def _set_aside(task: Task) -> str:
    counts = count_set_aside(task.y, task.X, task.n_fit)
    inputs = f", and {counts.iloc[1:].sum():,} of the inputs' values" if task.inputs else ""
    return (
        f"{_title(task)}: the screen set aside {counts.iloc[0]:,} of the {task.y.count():,} values"
        f"{inputs}. They are still scored, and persistence or a model with screen=False takes them "
        "as they stand."
    )


def _verdict(task: Task, lead: int, rows: pd.DataFrame) -> str:
    best, ties = rows.iloc[0], rows.loc[rows["verdict"] == "tie", "model"]
    text = f"{_title(task)}, lead {task.lead_name(lead)}: "
    text += f"{best['model']} has the lowest RMSE, {cell(best['rmse'])}"
    if len(ties):
        text += f", in a tie with {_few(ties)}"
    if len(unclear := rows.loc[rows["verdict"] == "unclear", "model"]):
        text += f"; its lead over {_few(unclear)} is not significant"
    elif len(rows) > 1 and ties.empty:
        text += ", significantly below all others"
    is_bel = rows["model"].str.extract(r"^(\w*)")[0].isin(_BEL_MODELS)
    if is_bel.all() or not is_bel.any():
        return f"{text}."
    kind = "baseline" if is_bel.iloc[0] else "BEL model"
    rival = rows[is_bel != is_bel.iloc[0]].iloc[0]
    return f"{text}. The best {kind} is {rival['model']}, with {cell(rival['rmse'])}."


def _leaderboards(task: Task, lead: int, rows: pd.DataFrame) -> list[Section]:
    facts = task.describe()
    inputs = f" Inputs: {', '.join(facts['inputs'])}." if facts["inputs"] else ""
    inputs += f" Guidance: {', '.join(task.guidance)}." if task.guidance else ""
    text = (
        f"Fitted on {facts['start']} to {task.time_at(task.n_fit - 1)}. Scored on "
        f"{rows['n'].iloc[0]:,} origins, {facts['test_start']} to {facts['test_end']}. "
        f"Window of {task.window_length}.{inputs}"
    )
    if quantity(task.y.name).known_after:
        text += " These are the dates when each mean was known, six months after its centre."
    if task.n_estimated:
        text += f" Before {task.time_at(task.n_estimated)} they are estimated from the sunspots."
    title = f"{_title(task)}, lead {task.lead_name(lead)}"
    names = _FIT | {"coverage": f"in {task.coverage:.0%}"}
    sections = [Section(title, [text], _columns(rows, names))]
    if task.threshold is not None:
        event = f"{title}: {'≥' if task.side == 'above' else '≤'} {task.threshold:.3g}"
        sections.append(Section(event, table=_columns(rows, _EVENTS)))
    return sections


def _columns(rows: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    table = rows[["model", *names]].dropna(axis=1, how="all")
    for name in table.columns.intersection(["fit_time", "forecast_time"]):
        table = table.assign(**{name: table[name].map("{:.3f}".format, "ignore")})
    return table.rename(columns=names)


def _by_lead(task: Task, scores: pd.DataFrame) -> Section:
    shown = scores.assign(shown=_marked(scores))
    table = shown.pivot(index="model", columns="lead", values="shown")
    table = table.rename(columns=task.lead_name)
    order = scores.groupby("model")["rmse"].mean().sort_values().index
    return Section(
        f"{_title(task)}: RMSE by lead",
        ["* marks the lowest, and ~ those that are not significantly higher."],
        table.loc[order].reset_index(),
    )
