"""Set BELFIS beside the forecasts that agencies issued, and print the tables of docs/results.md.

    python examples/issued.py DATA

DATA is a folder with ``celestrak/SW-All.csv``, SILSO's monthly and smoothed files in ``silso/``,
and in ``issued/`` the tables and the archives that the results page describes.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from results import markdown

from sktime_bel import metrics
from sktime_bel.benchmark import Task, make_tasks, run
from sktime_bel.datasets import read, read_issued
from sktime_bel.outlook import Outlook
from sktime_bel.quantities import G_SCALE

MODELS = ["BELFIS", "AR", "Climatology", "Recurrence", "Persistence"]
CYCLE_MODELS = ["BELFIS", "AR", "McNishLincoln", "Persistence"]


def named(results):
    """Each model's forecasts where there is an observation. The agency's are called Issued."""
    (task,) = results.tasks
    names = dict.fromkeys(task.issued, "Issued")
    return {names.get(k, k): t[t.y_true.notna()] for k, t in results.forecasts[task.name].items()}


def scored(task, models):
    return named(run([task], models))


def column(tables, reference, leads=None):
    tables = {k: t if leads is None else t[t.lead.isin(leads)] for k, t in tables.items()}
    rmse = {name: metrics.rmse(t.y_true, t.y_pred) for name, t in tables.items()}
    ours, best = tables["BELFIS"], min(rmse.values())
    cells = {k: f"**{v:#.4g}**" if v == best else f"{v:#.4g}" for k, v in rmse.items()}
    return cells | {
        "BELFIS over the reference": f"{rmse['BELFIS'] / rmse[reference]:.3f}",
        "Its 90% interval covers": f"{ours.y_true.between(ours.lower, ours.upper).mean():.2f}",
        "origins": ours.cutoff.nunique(),
    }


def storm_days(results):
    (task,) = results.tasks
    scores = results.storm_days().loc[task.name]
    cells = scores.apply(lambda s: f"{s.value:.2f} ({s.lower:.2f} to {s.upper:.2f})", axis=1)
    table = cells.where(scores.value.notna(), "").unstack()
    table = table[~table.index.str.startswith(tuple(MODELS[2:]))]
    markdown(f"{task.name} of {task.threshold:.3g}, against {next(iter(task.issued))}", table)


def extremes(smoothed):
    """From each December since 1900: does the range hold the extreme that came?"""
    rows, published = [], smoothed.shift(-6, freq="MS")
    turns = published.rolling(97, center=True, min_periods=60)
    came = {"maximum": published[published == turns.max()]}
    came["minimum"] = published[published == turns.min()].drop_duplicates()
    for year in range(1900, smoothed.index[-1].year - 5):
        known = smoothed[: str(year)].to_frame()
        if year % 25 == 0:
            outlook = Outlook.fit(known, horizon=186)
        outlook = Outlook.continued(outlook.forecaster, known)
        for place, found in enumerate(outlook.next_extremes()):
            if found.times[2] > published.index[-1]:
                continue
            own = came[found.kind]
            time = own.index[np.argmin(abs(own.index - found.times[1]))]
            months, height = (found.times[1] - time).days / 30.44, own[time]
            held = [found.times[0] <= time <= found.times[2]]
            held += [found.heights[0] <= height <= found.heights[2]]
            kind = f"{found.kind}, coming {('first', 'second')[place]}"
            rows.append([kind, 1, abs(months), abs(found.heights[1] - height), *held])
    names = ["kind", "origins", "error, months", "error of height", "time held", "height held"]
    groups = pd.DataFrame(rows, columns=names).groupby("kind")
    markdown("extremes", groups.mean().assign(origins=groups.size()).round(2))


def main(folder):
    reports = read_issued(folder / "issued/rsga/*")

    def against(target, file, **options):
        issued = reports if file is None else next(folder.glob(f"issued/{file}.csv*"))
        return make_tasks(
            [folder / "celestrak/SW-All.csv"], target=target, against=issued, **options
        )[0]

    guided = {"guidance": reports, "test_start": "2022"}
    kp, ap = against("kp", "swpc_3day_kp", **guided), against("ap", None, threshold=30, **guided)
    columns = {}
    for task, parts in ((kp, [None, range(1, 9)]), (ap, [None, [2], [3], [4]])):
        results = run([task], MODELS)
        columns |= {f"{task.name} {part}": column(named(results), "Issued", part) for part in parts}
        storm_days(results)
    markdown("three days", pd.DataFrame(columns))
    storm_days(run([replace(kp, threshold=G_SCALE["G3"])], ["BELFIS"]))

    columns = {}
    for target in ("f107_observed", "ap"):
        tables = scored(against(target, "swpc_27day_outlook", test_start="2020"), MODELS)
        columns[target] = column(tables, "Issued")
        columns[f"{target}, days 1-3"] = column(tables, "Issued", [1, 2, 3])
    for service, label in (("cls", "value"), ("bgs", None)):
        task = against("f107_observed", f"{service}_f107", against_column=label)
        columns[service] = column(scored(task, MODELS), "Issued")
    markdown("27 days", pd.DataFrame(columns))

    smoothed = read(folder / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed").dropna().asfreq("MS")
    monthly = read(folder / "silso/SN_m_tot_V2.0.csv").reindex(smoothed.index)
    leads = (12, 18, 30, 42)
    tables = scored(Task("cycle", smoothed, len(smoothed[:"1964"]), monthly, leads), CYCLE_MODELS)
    markdown("cycle", pd.DataFrame({k: column(tables, "McNishLincoln", [k]) for k in leads}))
    extremes(smoothed)

    # The last smoothed value that is known at an issue is centred seven months before it.
    sources = [folder / "celestrak/SW-All.csv", folder / "silso/SN_m_tot_V2.0.csv"]
    marshall = {"target": "f107_smoothed", "against": folder / "issued/msfc_f107_smoothed.csv"}
    for title, own in (("Marshall", sources), ("Marshall, without sunspots", sources[:1])):
        tables = scored(make_tasks(own, **marshall)[0], CYCLE_MODELS)
        markdown(title, pd.DataFrame({k: column(tables, "Issued", [k + 7]) for k in (6, 12, 24)}))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Taken for wild")
    main(Path(sys.argv[1]))
