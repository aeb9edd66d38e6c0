"""Eight tasks of fev-bench (Shchur et al., 2025) and nine others, with and without the rules.

    python examples/fev_bench.py DATA [TASK ...]

DATA is a folder whose ``tasks/`` holds a long Parquet table for each task, with the columns id,
time and target and any inputs. Its ``tasks.csv`` has each protocol, and the published scores.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from results import markdown
from scipy.special import ndtri
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_limits

from sktime_bel import BELFISForecaster, WindowForecaster
from sktime_bel.context import Season, Trend

LEVELS = np.arange(1, 10) / 10
PUBLISHED = {"chronos_2": "Chronos-2", "tirex": "TiRex", "statistical_ensemble": "Ensemble"}
# A regressor that always answers 0 leaves the anchor as it is.
NO_RULES = DummyRegressor(strategy="constant", constant=0)
MODELS = {
    "BELFIS": BELFISForecaster,
    "Anchor alone": partial(WindowForecaster, NO_RULES, context=[Season(), Trend()]),
}
# The seasonal naive forecast's errors are measured on so many of the latest rows.
NAIVE_ROWS = 1000


def splits(table, task):
    """Yield the rows before and after each origin. Origins count back from each series' end."""
    to_end = table.groupby("id").cumcount(ascending=False)
    for n_later in task.horizon + task.step * np.arange(task.windows):
        past = table[to_end >= n_later]
        future = table[to_end.between(n_later - task.horizon, n_later - 1)]
        yield past, future[future.index.isin(past.index.unique("id"), level="id")]


def seasonal_naive(past, task):
    """Return normal quantiles around the last cycle, as (row of the future, level)."""
    cycles, phases = np.divmod(np.arange(task.horizon), task.season)
    parts = []
    for _, series in past["target"].groupby("id"):
        y = series.ffill().fillna(0).tail(NAIVE_ROWS)
        deviation = np.nan_to_num(np.sqrt((y.diff(task.season) ** 2).mean()))
        last_cycle = y.tail(task.season).to_numpy().take(phases, mode="wrap")
        parts.append(last_cycle[:, None] + deviation * np.outer(np.sqrt(cycles + 1), ndtri(LEVELS)))
    return np.vstack(parts)


def scaled_loss(quantiles, past, future, task):
    """Return the mean quantile loss, over each series' mean change in a seasonal cycle."""
    scales = past["target"].groupby("id").diff(task.season).abs().groupby("id").mean()
    errors = future[["target"]].to_numpy() - quantiles
    losses = pd.Series(((LEVELS - (errors < 0)) * errors).mean(axis=1), future.index)
    return losses.div(scales[scales > 0], level="id").mean()


def scores(folder, task):
    table = pd.read_parquet(folder / f"{task.name}.parquet").astype({"id": str, "target": float})
    table = table.set_index(["id", "time"]).sort_index()
    known = task.known.split("|") if pd.notna(task.known) else None
    rows = []
    for past, future in splits(table, task):
        row = {"naive": scaled_loss(seasonal_naive(past, task), past, future, task)}
        for name, make in MODELS.items():
            began = time.process_time()
            forecaster = make(pooling=task.pooling, known_ahead=known)
            forecaster.fit(past[["target"]], known and past[known], task.horizon)
            found = forecaster.predict_quantiles(X=known and future[known], alpha=list(LEVELS))
            found = found.sort_index().to_numpy()
            row[name] = scaled_loss(found, past, future, task)
            if name == "BELFIS":
                row["Seconds"] = time.process_time() - began
                inside = future["target"].between(found[:, 0], found[:, -1])
                row["Covers"] = inside[future["target"].notna()].mean()
        rows.append(row)
    totals = pd.DataFrame(rows).sum()
    published = task[list(PUBLISHED)].rename(PUBLISHED) / task.seasonal_naive
    return {
        **totals[list(MODELS)] / totals["naive"],
        **published,
        "80% covers": totals["Covers"] / len(rows),
        "Seconds": totals["Seconds"],
    }


def quietly():
    warnings.simplefilter("ignore")
    threadpool_limits(1)


def overall(table):
    row = np.exp(np.log(table).mean(skipna=False))
    row["80% covers"] = table["80% covers"].mean()
    row["Seconds"] = table["Seconds"].sum()
    return row


def main(folder, names):
    tasks = pd.read_csv(folder / "tasks.csv", index_col="task")
    names = names or list(tasks.index)
    with ProcessPoolExecutor(2, initializer=quietly) as pool:
        found = pool.map(partial(scores, folder), [tasks.loc[name] for name in names])
        table = pd.DataFrame(list(found), names)
    of_all = overall(table)
    table.loc["The tasks of fev-bench"] = overall(table.dropna())
    table.loc["All"] = of_all
    text = table.map("{:.3f}".format, na_action="ignore").fillna("")
    text["80% covers"] = table["80% covers"].map("{:.2f}".format)
    text["Seconds"] = table["Seconds"].map("{:.0f}".format)
    markdown("fev-bench", text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", metavar="TASK")
    given = parser.parse_args()
    main(given.data / "tasks", given.tasks)
