"""Run every task of docs/results.md, and print its tables.

    python examples/results.py DATA

DATA is a folder with ``indices_1976_1996.csv`` (hourly time, Kp, Dst and AE),
``omni2/omni2_YYYY.dat`` for 1998-2017 and ``silso/SN_m_tot_V2.0.csv``.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, backtest, metrics
from sktime_bel.benchmark import ARBaseline, Task, make_tasks, run
from sktime_bel.datasets import read
from sktime_bel.evaluation import best_lag, storm_scores, storm_table

WIND = ["b", "by", "bz", "density", "speed", "pressure"]


def markdown(title, table):
    rows = [[table.index.name or "", *table.columns], ["---"] + ["---:"] * table.shape[1]]
    rows += [[name, *cells] for name, cells in zip(table.index, table.to_numpy(), strict=True)]
    print(
        f"\n<!-- {title} -->", *("| " + " | ".join(map(str, row)) + " |" for row in rows), sep="\n"
    )
    sys.stdout.flush()


def leaderboard(title, results, score="rmse", digits=4):
    """A column for each task and lead: the best in bold, a tie in italics, CRPS in brackets."""
    scores = results.scores.dropna(subset=score)
    marks = scores["verdict"].map({"best": "**", "tie": "*", "unclear": "*"}).fillna("")
    first, crps = (scores[k].map(lambda v: f"{v:#.{digits}g}".rstrip(".")) for k in (score, "crps"))
    scores = scores.assign(
        cell=marks + first + marks + (" (" + crps + ")").where(scores["crps"].notna(), ""),
        column=scores["task"] + ", lead " + scores["lead"].astype(str),
    )
    table = scores.pivot(index="model", columns="column", values="cell")
    order = list(dict.fromkeys([*results.ranks().index, *table.index]))
    table = table.loc[order, scores["column"].unique()].fillna("")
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
            f"The same, from the {(now < -150).sum()} origins below -150 nT": covered[
                now < -150
            ].mean(),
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


def onsets(task, results):
    """Scores from origins without a storm, and the timing of whole storms."""
    tables, columns = results.forecasts[task.name], {}
    for model in ("BELFIS", "ANFIS", "ELFIS", "OBrienMcPherron", "Persistence"):
        t = tables[model][tables[model].cutoff.isin(task.whole_origins())]
        scores = storm_scores(t, task.y).set_index(["origins", "lead"])
        lags, column = best_lag(t, task.y).set_index("lead"), {}
        for lead in task.leads:
            whole, onset = scores.loc["all", lead], scores.loc["onset", lead]
            column[f"{lead} h: POD in all {whole.events:,.0f} storm hours"] = f"{whole.pod:.2f}"
            column[f"{lead} h: POD in {onset.events:,.0f} onsets"] = f"{onset.pod:.2f}"
            column[f"{lead} h: FAR in onsets"] = f"{onset.far:.2f}".replace("nan", "")
            column[f"{lead} h: RMSE in onsets"] = f"{onset.storm_rmse:.1f}"
            column[f"{lead} h: best lag, hours"] = lags.loc[lead, "lag"]
        each = storm_table(t, task.y, lead=3)
        column[f"Of {len(each)} storms, warned of in time"] = f"{each.warned.mean():.2f}"
        column["Median delay of the peak at 3 h, hours"] = f"{each.peak_delay.median():g}"
        columns[model] = column
    markdown("onsets", pd.DataFrame(columns))


def errors(forecaster, task):
    """RMSE by lead, on the task's origins."""
    t = backtest(forecaster, task.splitter, task.y, task.X)
    t = t[t.cutoff.isin(task.whole_origins())]
    return ((t.y_true - t.y_pred) ** 2).groupby(t.lead).mean() ** 0.5


def pieces(tasks):
    """Add the pieces that "auto" chose, one kind at a time."""
    kinds, columns = ["Window", "Memory", "Recurrence", "Calendar", "Coupling", "Detail"], {}
    for name, task in tasks.items():
        X = None if task.X is None else task.X[: task.n_fit]
        chosen = ARBaseline().fit(task.y[: task.n_fit], X, list(task.leads)).context_
        column = {}
        for k, kind in enumerate(kinds):
            context = [piece for piece in chosen if type(piece).__name__ in kinds[: k + 1]]
            if any(type(piece).__name__ == kind for piece in chosen):
                rmse = errors(BELFISForecaster(context=context), task).iloc[-1]
                column[f"+ {kind}" if k else kind] = f"{rmse:#.4g}"
        columns[name] = column
    markdown("context", pd.DataFrame(columns).fillna(""))


def drift(dst):
    """Dst from its own past at long leads, by each strategy."""
    task = Task("dst", dst["1998":"2002"], len(dst["1998":"2001"]), leads=(6, 24, 48))
    models = [
        BELFISForecaster(),
        BELFISForecaster(strategy="recursive"),
        BELFISForecaster(context=None),
        BELFISForecaster(context=None, strategy="recursive"),
        ARBaseline(context=None, strategy="direct"),
        ARBaseline(context=None, strategy="recursive"),
    ]
    table = pd.DataFrame({f"`{model}`": errors(model, task) for model in models}).T
    markdown("Dst alone", table.add_prefix("lead ").rename_axis(columns=None).map("{:.1f}".format))


def gaps(task):
    """Coverage and width of the 90% interval, with the latest hours hidden at every 13th origin."""
    f = BELFISForecaster().fit(task.y[: task.n_fit], task.X[: task.n_fit], list(task.leads))
    y, X, leads = task.y[task.n_fit :], task.X[task.n_fit :], np.array(task.leads)
    origins, rows = np.arange(12, len(y) - leads[-1], 13), {}
    truth = y.to_numpy()[origins[:, None] + leads]
    cases = [("nothing", 0), *(("wind", n) for n in (1, 2, 3, 6)), *(("Dst", n) for n in (1, 2, 3))]
    for what, n in cases:
        hidden = np.isin(np.arange(len(y)), origins - np.arange(n)[:, None])
        data = (
            (y.mask(hidden), X)
            if what == "Dst"
            else (y, X.mask(pd.Series(hidden, X.index), axis=0))
        )
        found = f.forecast_origins(*data, y.index[origins], leads, coverage=0.9)
        covered = ((found["lower"] <= truth) & (truth <= found["upper"])).mean(axis=0)
        width = (found["upper"] - found["lower"]).mean(axis=0)
        cells = [f"{c:.3f} ({w:.1f})" for c, w in zip(covered, width, strict=True)]
        rows[f"{n} h of {what}" if n else what] = cells
    markdown("gaps", pd.DataFrame(rows, [f"lead {h}" for h in leads]).T.rename_axis("missing"))


def newer_wind(task):
    """RMSE and coverage by steps after the last index, when the wind is so many steps newer."""
    leads = np.arange(1, 7)
    f = BELFISForecaster().fit(task.y[: task.n_fit], task.X[: task.n_fit], list(leads))
    y, X = task.y[task.n_fit - 1 :], task.X[task.n_fit - 1 :]
    last = np.flatnonzero(y.index[:-60].isin(task.whole_origins()))
    rows = {}
    for delay in (0, 1, 2, 5, 47):
        origins = last + delay
        found = f.forecast_origins(y, X, y.index[origins], leads, coverage=0.9, target_delay=delay)
        truth = y.to_numpy()[origins[:, None] + leads]
        rmse = np.sqrt(np.nanmean((found["y_pred"] - truth) ** 2, axis=0))
        covered = ((found["lower"] <= truth) & (truth <= found["upper"])).mean(axis=0)
        cells = [f"{e:.3g} ({c:.2f})" for e, c in zip(rmse, covered, strict=True)]
        rows[delay] = [cells[0], cells[5 - delay] if delay < 6 else ""]
    columns = ["one step after the wind", "six steps after the last index"]
    markdown(f"newer wind: {task.name}", pd.DataFrame(rows, columns).T.rename_axis("wind newer by"))


def by_year(task):
    """Coverage over one solar cycle, with and without updates."""
    cv, rows = ExpandingWindowSplitter([1, 6], len(task.y[:"2006"])), {}
    for strategy, label in (("no-update_params", "fixed"), ("update", "updated")):
        t = backtest(BELFISForecaster(), cv, task.y, task.X, strategy, coverage=0.9).dropna()
        covered = t.y_true.between(t.lower, t.upper).groupby([t.lead, t.time.dt.year]).mean()
        rows |= {f"lead {lead}, {label}": 100 * covered[lead] for lead in (1, 6)}
    table = pd.DataFrame(rows).T.sort_index().rename(columns=str)
    markdown("coverage by year", table.map("{:.0f}".format))


def within(task):
    """How often a storm came within six hours, against the probability that was given."""
    cv = ExpandingWindowSplitter(list(range(1, 7)), task.n_fit)
    t = backtest(BELFISForecaster(), cv, task.y, task.X, threshold=-50, within=True)
    deepest, given = t.groupby("cutoff").y_true.min(), t.probability[t.lead == 6]
    bins = metrics.reliability(deepest, given, -50, "below", bins=5).set_index("count")
    markdown("within", bins.map("{:.3f}".format).rename("{:,}".format).T.rename_axis("origins"))


def tails(task):
    """Fit the calm years, and score the great storms of the earlier ones, dated after them."""
    leads = np.array([1, 3, 6, 12])
    f = BELFISForecaster().fit(task.y["2006":], task.X["2006":], leads)
    y, X = task.y[:"2005"], task.X[:"2005"]
    later = pd.date_range("2018", periods=len(y), freq="h", tz="UTC")
    y, X = y.set_axis(later), X.set_axis(later)
    at = np.arange(720, len(y) - leads[-1])
    found = f.forecast_origins(y, X, later[at], leads, coverage=0.9)
    now, truth = y.to_numpy()[at], y.to_numpy()[at[:, None] + leads]
    before_storm = (X["b"].to_numpy()[at] >= 20) & (now > -50)
    is_under = truth < found["lower"]
    rows = {
        "RMSE, nT": np.sqrt(np.mean((found["y_pred"] - truth) ** 2, axis=0)).round(2),
        "The 90% range holds": (~is_under & (truth <= found["upper"])).mean(axis=0).round(2),
        "Its highest upper end, nT": found["upper"].max(axis=0).round(),
        "The same from origins below -150 nT": found["upper"][now < -150].max(axis=0).round(),
        "Share under it, from 20 nT of field and no storm": is_under[before_storm].mean(0).round(2),
    }
    markdown("tails", pd.DataFrame(rows, [f"{h} h" for h in leads]).T.map("{:g}".format))


def main(folder):
    hours = read(folder / "indices_1976_1996.csv")
    hours["kp"] = hours["kp"].bfill(limit=2)  # As in the paper, each value stands three times.
    tasks = [Task(name, hours[name], len(hours) - 27_615) for name in ("kp", "dst", "ae")]
    leaderboard("hourly", run(tasks))

    years = [folder / f"omni2/omni2_{year}.dat" for year in range(1998, 2018)]
    dst, ae, kp_wind = make_tasks(years, target=["dst", "ae", "kp"], inputs=WIND, test_start="2012")
    dst = replace(dst, leads=(1, 3, 6))
    results = run([dst, ae, kp_wind])
    leaderboard("wind", results)
    storms(dst, results)
    onsets(dst, results)
    for table in (gaps, by_year, within, tails, newer_wind):
        table(dst)
    newer_wind(kp_wind)
    drift(dst.y)

    leaderboard("sunspots and Lorenz", run(make_tasks(["sunspots", "lorenz"])), "nmse", 3)

    (kp,) = make_tasks(["kp"])
    kp = replace(kp, leads=(1, 8, 24))
    leaderboard("3-hourly Kp", run([kp]))
    pieces({"Kp alone, 72 h": kp, "Kp with wind, 3 h": kp_wind, "Dst with wind, 6 h": dst})

    (monthly,) = make_tasks([folder / "silso/SN_m_tot_V2.0.csv"], window_length=24)
    leaderboard("monthly sunspots", run([replace(monthly, leads=(1, 6, 12))]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
