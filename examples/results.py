"""Run every task of docs/results.md, and print its tables.

    python examples/results.py DATA

DATA is a folder with ``indices_1976_1996.csv`` (hourly time, Kp, Dst and AE),
``omni2/omni2_YYYY.dat`` for 1998-2017 and ``silso/SN_m_tot_V2.0.csv``.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sktime_bel import metrics
from sktime_bel.benchmark import Task, make_tasks, run
from sktime_bel.datasets import read

WIND = ["b", "by", "bz", "density", "speed", "pressure"]


def markdown(title, table):
    rows = [[table.index.name or "", *table.columns], ["---"] + ["---:"] * table.shape[1]]
    rows += [[name, *cells] for name, cells in zip(table.index, table.to_numpy(), strict=True)]
    print(
        f"\n<!-- {title} -->", *("| " + " | ".join(map(str, row)) + " |" for row in rows), sep="\n"
    )
    sys.stdout.flush()


def leaderboard(title, results, score="rmse", digits=4):
    """A column for each task and lead: the best in bold, and a tie with it in italics."""
    scores = results.scores.dropna(subset=score)
    marks = scores["verdict"].map({"best": "**", "tie": "*", "unclear": "*"}).fillna("")
    scores = scores.assign(
        cell=marks + scores[score].map(lambda v: f"{v:#.{digits}g}".rstrip(".")) + marks,
        column=scores["task"] + ", lead " + scores["lead"].astype(str),
    )
    table = scores.pivot(index="model", columns="column", values="cell")
    table = table.loc[results.ranks().index, scores["column"].unique()]
    table.loc["origins"] = scores.groupby("column")["n"].first().map("{:,}".format)
    markdown(title, table)


def storms(task, results):
    """BELFIS's intervals and alerts, and what ELFIS trades."""
    level, side = task.threshold, task.side
    # The alert's cut is chosen on the last third of the fitting years.
    early = replace(task, y=task.y[: task.n_fit], X=task.X[: task.n_fit], n_fit=2 * task.n_fit // 3)
    trial = run([early], ["BELFIS"]).forecasts[task.name]["BELFIS"]
    columns = {}
    for lead in task.leads:
        at = {
            model: t[(t.lead == lead) & t.cutoff.isin(task.whole_origins())].dropna()
            for model, t in results.forecasts[task.name].items()
        }
        t, past = at["BELFIS"], trial[trial.lead == lead]
        cut = metrics.best_alert_probability(past.y_true, past.probability, level, side)
        covered = t.y_true.between(t.lower, t.upper)
        now, event = task.y[t.cutoff].to_numpy(), metrics.is_event(t.y_true, level, side)
        column = {
            "90% interval covers, all hours": covered.mean(),
            "90% interval covers, storm at the origin": covered[now <= level].mean(),
            "Brier skill against climatology": metrics.brier_skill(
                t.y_true, t.probability, level, side
            ),
            "Alert at a probability of": cut,
            "Heidke skill of those alerts": metrics.Contingency.of(
                event, t.probability >= cut
            ).heidke,
            "Heidke skill of persistence": metrics.contingency(t.y_true, now, level, side).heidke,
        }
        for model in ("ANFIS", "ELFIS"):
            stormy = at[model][at[model].y_true <= level]
            column[f"RMSE of {model} in storm hours"] = metrics.rmse(stormy.y_true, stormy.y_pred)
        columns[f"lead {lead}"] = column
    markdown("storms", pd.DataFrame(columns).map("{:#.3g}".format))


def with_best_window(task, name):
    """Return the model's spec with the window that is best on the last of the fitting years."""
    early = replace(task, y=task.y[: task.n_fit], n_fit=int(0.85 * task.n_fit))
    return run([early], [f"{name}(window_length={n})" for n in (4, 16, 32, 64)]).ranks().index[0]


def main(folder):
    hours = read(folder / "indices_1976_1996.csv")
    hours["kp"] = hours["kp"].bfill(limit=2)  # As in the paper, each value stands three times.
    tasks = [Task(name, hours[name], len(hours) - 27_615) for name in ("kp", "dst", "ae")]
    leaderboard("hourly", run(tasks))

    years = [folder / f"omni2/omni2_{year}.dat" for year in range(1998, 2018)]
    dst, ae = make_tasks(years, target=["dst", "ae"], inputs=WIND, test_start="2012")
    dst = replace(dst, leads=(1, 3, 6))
    results = run([dst, ae])
    leaderboard("wind", results)
    storms(dst, results)

    leaderboard("sunspots and Lorenz", run(make_tasks(["sunspots", "lorenz"])), "nmse", 3)

    (kp,) = make_tasks(["kp"])
    kp = replace(kp, leads=(1, 2, 4, 8))
    leaderboard("3-hourly Kp", run([kp]))
    models = [with_best_window(kp, name) for name in ("BELFIS", "MLP", "AR")]
    leaderboard("3-hourly Kp, windows chosen", run([kp], [*models, "ARIMA"]))

    (monthly,) = make_tasks([folder / "silso/SN_m_tot_V2.0.csv"], window_length=24)
    leaderboard("monthly sunspots", run([replace(monthly, leads=(1, 6, 12))]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
