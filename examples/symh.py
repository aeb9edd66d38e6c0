"""SYM-H one and two hours ahead, on the storms of Collado-Villaverde et al. (2023).

    python examples/symh.py DATA

DATA is a folder with their ``storms/ace_symh_5min.parquet`` and ``storms/storms.csv``. Their test
storms lie among the others in time, so this compares models and is no backtest.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from results import markdown

from sktime_bel import metrics, registry

LEADS, LEVELS = np.array([12, 24]), (np.arange(20) + 0.5) / 20
YEAR = pd.Timedelta(days=365.2425)


def scores(forecaster, rows, storm):
    """Return a storm's RMSE, CRPS and coverage by lead, over its scored span."""
    # A forecaster only looks ahead, so the storm is moved past its cutoff, to the same season.
    years = np.ceil((forecaster.cutoff[0] - rows.index[0]) / YEAR + 0.1)
    moved = rows.shift(freq=(max(years, 0) * YEAR).round("D"))
    y, X = moved["sym-h"], moved.drop(columns="sym-h")
    origins = np.arange(LEADS[-1], len(y) - LEADS[-1])
    found = forecaster.forecast_origins(y, X, y.index[origins], LEADS, coverage=0.9, alpha=LEVELS)
    each = []
    for k, lead in enumerate(LEADS):
        scored = rows.index[origins + lead].to_series().between(storm.start, storm.end).to_numpy()
        truth = y.to_numpy()[origins + lead][scored]
        at = {name: values[scored, k] for name, values in found.items()}
        crps = metrics.crps(truth, at["quantiles"], LEVELS).mean()
        covered = np.mean((at["lower"] <= truth) & (truth <= at["upper"]))
        each.append([metrics.rmse(truth, at["y_pred"]), crps, covered])
    return each


def main(folder):
    rows = pd.read_parquet(folder / "storms/ace_symh_5min.parquet")
    storms = pd.read_csv(folder / "storms/storms.csv", index_col=0, parse_dates=["start", "end"])
    test = storms[storms["set"] == "test"]
    fitting = rows.drop(test.index).droplevel(0).sort_index()
    # The margins of neighbouring storms overlap, also with those of the test.
    unseen = ~fitting.index.isin(rows.loc[test.index].index.get_level_values(1))
    fitting = fitting[unseen & ~fitting.index.duplicated()]
    table = {}
    for name in ("BELFIS", "Network", "DBEL", "AR", "Persistence"):
        f = registry.build(name).fit(fitting["sym-h"], fitting.drop(columns="sym-h"), LEADS)
        found = np.mean([scores(f, rows.loc[at], storm) for at, storm in test.iterrows()], axis=0)
        table[name] = [f"{e:.2f} ({crps:.2f})" for e, crps, _ in found]
        table[name].append(", ".join(f"{covered:.2f}" for covered in found[:, 2]))
    published = test[["published_1h", "published_2h"]].mean()
    table["Collado-Villaverde et al."] = [*published.map("{:.2f}".format), ""]
    markdown("SYM-H", pd.DataFrame(table, ["1 h", "2 h", "90% interval covers"]).T)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
