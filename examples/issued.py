"""Set BELFIS beside the forecasts that agencies issued, and print the tables of docs/results.md.

    python examples/issued.py DATA

DATA is a folder with ``celestrak/SW-All.csv``, SILSO's monthly and smoothed files in ``silso/``,
and in ``issued/`` the three tables that the results page describes.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from results import markdown

from sktime_bel import BELFISForecaster, backtest, metrics
from sktime_bel.benchmark import Task, make_tasks, run
from sktime_bel.datasets import read
from sktime_bel.outlook import Outlook

MODELS = ["BELFIS", "AR", "Climatology", "Recurrence", "Persistence"]
CYCLE_MODELS = ["BELFIS", "AR", "McNishLincoln", "Persistence"]


def scored(task, models):
    """Each model's forecasts where there is an observation. The agency's are called Issued."""
    tables = run([task], models).forecasts[task.name]
    names = dict.fromkeys(task.issued, "Issued")
    return {names.get(name, name): t[t.y_true.notna()] for name, t in tables.items()}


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


def by_day(table):
    """A day is stormy, or called so, if any of its intervals is."""
    values = table.columns.intersection(["y_true", "y_pred", "probability"])
    return table.groupby(["cutoff", table.time.dt.floor("D")])[values].max()


def storm_days(task, tables):
    """Alerts on the probability have their cut from the last third of the fitting years."""
    early = replace(task, y=task.y[: task.n_fit], n_fit=2 * task.n_fit // 3, issued={})
    trial = backtest(BELFISForecaster(), early.splitter, early.y, threshold=task.threshold)
    trial = by_day(trial[trial.cutoff.dt.hour == tables["BELFIS"].cutoff.iloc[0].hour])
    cut = metrics.best_alert_probability(trial.y_true, trial.probability, task.threshold)
    ours, theirs = by_day(tables["BELFIS"]), by_day(tables["Issued"])
    events = metrics.is_event(ours.y_true, task.threshold)
    alerts = {
        "SWPC": metrics.is_event(theirs.y_pred, task.threshold),
        "BELFIS, its forecast": metrics.is_event(ours.y_pred, task.threshold),
        f"BELFIS, a probability of {cut:.2f}": ours.probability >= cut,
    }
    counts = {name: metrics.Contingency.of(events, alert) for name, alert in alerts.items()}
    rows = {name: [c.pod, c.far, c.heidke] for name, c in counts.items()}
    title = f"{task.name}: {events.sum():.0f} storm days in {len(events)}"
    markdown(title, pd.DataFrame(rows, ["POD", "FAR", "Heidke"]).T.map("{:.2f}".format))


def extremes(smoothed):
    """From each December since 1964: does the range hold the extreme that came?"""
    outlook, rows = Outlook.fit(smoothed[:"1964"].to_frame(), horizon=102), []
    published = smoothed.shift(-6, freq="MS")
    for year in range(1965, smoothed.index[-1].year - 5):
        outlook = Outlook.continued(outlook.forecaster, smoothed[: str(year)].to_frame())
        if (found := outlook.next_extreme()) is not None:
            half = pd.DateOffset(years=5)
            near = published[found.times[1] - half : found.times[1] + half]
            time = near.idxmax() if found.kind == "maximum" else near.idxmin()
            months, height = (found.times[1] - time).days / 30.44, near[time]
            held = [found.times[0] <= time <= found.times[2]]
            held += [found.heights[0] <= height <= found.heights[2]]
            rows.append([found.kind, 1, abs(months), abs(found.heights[1] - height), *held])
    names = ["kind", "origins", "error, months", "error of height", "time held", "height held"]
    groups = pd.DataFrame(rows, columns=names).groupby("kind")
    markdown("extremes", groups.mean().assign(origins=groups.size()).round(2))


def main(folder):
    def against(target, file, **options):
        source, issued = folder / "celestrak/SW-All.csv", folder / f"issued/{file}.csv"
        return make_tasks([source], target=target, against=issued, **options)[0]

    flux = against("f107_observed", "swpc_27day_outlook", test_start="2020")
    ap = against("ap", "swpc_27day_outlook", test_start="2020", threshold=30)
    kp = against("kp", "swpc_3day_kp", test_start="2022")
    columns = {}
    for task, first in ((flux, [1, 2, 3]), (ap, [1, 2, 3]), (kp, range(1, 9))):
        tables = scored(task, MODELS)
        columns[task.name] = column(tables, "Issued")
        columns[f"{task.name}, first leads"] = column(tables, "Issued", first)
        if task.threshold is not None:
            storm_days(task, tables)
    markdown("SWPC", pd.DataFrame(columns))

    smoothed = read(folder / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed").dropna().asfreq("MS")
    monthly = read(folder / "silso/SN_m_tot_V2.0.csv").reindex(smoothed.index)
    leads = (12, 18, 30, 42)
    tables = scored(Task("cycle", smoothed, len(smoothed[:"1964"]), monthly, leads), CYCLE_MODELS)
    markdown("cycle", pd.DataFrame({k: column(tables, "McNishLincoln", [k]) for k in leads}))
    extremes(smoothed)

    # The last smoothed value that is known at an issue is centred seven months before it.
    tables = scored(against("f107_smoothed", "msfc_f107_smoothed"), CYCLE_MODELS)
    months = np.array([6, 12, 24])
    markdown("Marshall", pd.DataFrame({k: column(tables, "Issued", [k + 7]) for k in months}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
