"""The report's comparison with other people's forecasts: who knew what, and each pair's test."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sktime_bel import metrics
from sktime_bel.benchmark._document import Section
from sktime_bel.benchmark._scores import SIGNIFICANCE, UNGUIDED, interval_scores, overlap
from sktime_bel.benchmark._tasks import Task
from sktime_bel.evaluation import diebold_mariano

_N_SAMPLES = 2000
# A block of origins is at least so many times as long as their errors overlap.
_OVERLAPS_A_BLOCK = 4

Tables = dict[str, pd.DataFrame]


class Pair(NamedTuple):
    """One model's RMSE over another's, on all leads."""

    ratio: float
    lower: float
    upper: float
    p_value: float
    #: The numbers of leads at which its error is significantly lower, not so, or higher.
    won: int
    tied: int
    lost: int

    @classmethod
    def of(cls, task: Task, first: pd.DataFrame, second: pd.DataFrame) -> Self:
        squares = pd.DataFrame(
            {k: (own["y_pred"] - own["y_true"]) ** 2 for k, own in enumerate((first, second))}
        )
        outcomes = []
        for lead, own in squares.groupby(first["lead"]):
            p = _p_value(own, overlap(task, first["cutoff"][own.index], lead))
            outcomes.append(np.sign(own[0].sum() - own[1].sum()) if p < SIGNIFICANCE else 0)
        by_origin = squares.groupby(first["cutoff"]).sum()
        n_overlapping = overlap(task, by_origin.index, first["lead"].max())
        length = max(round(len(by_origin) ** 0.5), _OVERLAPS_A_BLOCK * n_overlapping)
        n_blocks = max(len(by_origin) // length, 1)
        blocks = np.add.reduceat(by_origin.to_numpy(), length * np.arange(n_blocks))
        draws = np.random.default_rng(0).multinomial(
            n_blocks, [1 / n_blocks] * n_blocks, _N_SAMPLES
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = np.sqrt(np.divide(*blocks.sum(axis=0)))
            ends = np.quantile(np.sqrt(np.divide(*(draws @ blocks).T)), [0.025, 0.975])
        lower, upper = ends if n_blocks > 1 else (np.nan, np.nan)
        counts = map(outcomes.count, (-1, 0, 1))
        return cls(ratio, lower, upper, _p_value(by_origin, n_overlapping), *counts)

    @property
    def range(self) -> str:
        return (
            "too few origins" if np.isnan(self.lower) else f"{self.lower:.3f} to {self.upper:.3f}"
        )


def _p_value(squares: pd.DataFrame, n_overlapping: int) -> float:
    first, second = np.sqrt(squares.to_numpy().T)
    return diebold_mariano(np.zeros(len(squares)), first, second, n_overlapping)


def pairs(task: Task, tables: Tables) -> dict[tuple[str, str], Pair]:
    """Set each model beside each issued forecast, and those beside one another."""
    names = [*(name for name in tables if name not in task.issued), *task.issued]
    return {
        (first, second): Pair.of(task, tables[first], tables[second])
        for at, second in enumerate(names)
        for first in names[: at * (second in task.issued)]
    }


def finding(task: Task, tables: Tables, issued: str) -> str:
    """Say how the best of our models compares. If one also ran without guidance, that one."""
    plain = next((model for model in tables if model.endswith(UNGUIDED)), "")
    ours = next((model for model in tables if model not in task.issued), None)
    ours = plain.removesuffix(UNGUIDED) if plain.removesuffix(UNGUIDED) in tables else ours
    if ours is None:
        return ""
    pair = Pair.of(task, tables[ours], tables[issued])
    text = f"The RMSE of {ours} is {pair.ratio:.3f} times that of {issued} ({pair.range})"
    if task.guidance:
        text += f" with issued forecasts of {', '.join(task.guidance)} as an input"
    if plain:
        without = Pair.of(task, tables[plain], tables[issued])
        text += f", and {without.ratio:.3f} times without them ({without.range})"
    if pair.won + pair.tied + pair.lost == 1:
        return f"{text}. That is {'a tie' if pair.tied else 'significant'}."
    return (
        f"{text}. Taken lead by lead, {ours} is significantly better at {pair.won}, {issued} at "
        f"{pair.lost}, and {pair.tied} {'is a tie' if pair.tied == 1 else 'are ties'}."
    )


def knowledge(task: Task, tables: Tables) -> list[str]:
    """Say what each side knew, and what was taken of each table."""
    inputs = f", and {', '.join(map(str, task.inputs))}" if task.inputs else ""
    guidance = " They also knew the guidance that had been issued by then." * bool(task.guidance)
    ours = (
        f"All are scored on the {next(iter(tables.values()))['cutoff'].nunique():,} origins that "
        f"they share. Our models were fitted up to {task.time_at(task.n_fit - 1)}. They knew "
        f"{task.name}{inputs} up to the origin's row, as the data hold them now.{guidance}"
    )
    return [ours, *(f"{name}: {task.notes[name]}" for name in task.issued if name in task.notes)]


def sections(task: Task, title: str, tables: Tables) -> list[Section]:
    if not task.issued:
        return []
    rows = []
    for model, table in tables.items():
        y = table["y_true"]
        row = {"model": model, "RMSE": metrics.rmse(y, table["y_pred"])}
        names = f"in {task.coverage:.0%}", "interval score"
        row |= dict(zip(names, interval_scores(table, task.coverage).values(), strict=False))
        if task.threshold is not None:
            event = task.threshold, task.side
            counts = metrics.contingency(y, table["y_pred"], *event)
            row |= {"POD": counts.pod, "FAR": counts.far, "Heidke": counts.heidke}
            if "probability" in table:
                row["Brier skill"] = metrics.brier_skill(y, table["probability"], *event)
        rows.append(row)
    labels = (
        "model",
        "against",
        "RMSE ratio",
        "its interval",
        "p-value",
        "leads won",
        "tied",
        "lost",
    )
    tests = [
        [*pair, own.ratio, own.range, own.p_value, own.won, own.tied, own.lost]
        for pair, own in pairs(task, tables).items()
    ]
    heading = f"{title}: against {', '.join(task.issued)}"
    return [
        Section(heading, knowledge(task, tables), pd.DataFrame(rows)),
        Section(
            f"{title}: each pair",
            ["Over all leads. A ratio below 1 favours the first."],
            pd.DataFrame(tests, columns=labels),
        ),
    ]
