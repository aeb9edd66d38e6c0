"""Give `predict_scenario` the real wind of each storm, and print the table of docs/results.md.

    python examples/scenarios.py DATA

DATA is a folder with ``omni2/omni2_YYYY.dat`` for 1998-2017.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_bel import BELFISForecaster
from sktime_bel.baselines import OBrienMcPherronBaseline
from sktime_bel.datasets import align, read

WIND = ["b", "by", "bz", "density", "speed", "pressure"]
HOURS, BEFORE = 36, 12


def storm_origins(dst):
    """The hours 12 before each minimum of -50 nT or less that is the deepest of five days."""
    deepest = dst.rolling(121, center=True, min_periods=1).min()
    peaks = np.flatnonzero((dst == deepest) & (dst <= -50))
    peaks = peaks[np.diff(peaks, prepend=-np.inf) > 60]
    return peaks[(peaks > BEFORE) & (peaks < len(dst) - HOURS)] - BEFORE


def ring_current(y, X, wind):
    """Step O'Brien and McPherron's equation through the wind, on its own forecasts."""
    model, path = OBrienMcPherronBaseline(screen=False).fit(y, X), []
    for time in wind.index:
        path.append(model.predict(1).item())
        model.update(pd.Series(path[-1], [time], name="dst"), wind.loc[[time]])
    return path


def scenarios(y, X, n_fit):
    forecaster, tables = BELFISForecaster().fit(y[:n_fit], X[:n_fit]), []
    for origin in n_fit + storm_origins(y[n_fit:]):
        known, ahead = slice(n_fit - 48, origin + 1), slice(origin + 1, origin + 1 + HOURS)
        forecaster.update(y[known], X[known], update_params=False)
        table = forecaster.predict_scenario(X[ahead], coverage=0.9)
        table["equation"] = ring_current(y[known][-48:], X[known][-48:], X[ahead])
        tables.append(table.assign(truth=y[ahead], hour=range(1, HOURS + 1), storm=origin))
    return pd.concat(tables)


def summary(table):
    def scores(rows):
        covered = rows.truth.between(rows.lower, rows.upper)
        return {
            "BELFIS": f"{np.sqrt(np.mean((rows.y_pred - rows.truth) ** 2)):.1f}",
            "O'Brien-McPherron": f"{np.sqrt(np.mean((rows.equation - rows.truth) ** 2)):.1f}",
            "BELFIS's 90% interval covers": f"{covered.mean():.2f}",
            "Storms": rows.storm.nunique(),
        }

    spans = {f"Hours {a}-{b}": table.hour.between(a, b) for a, b in [(1, 6), (7, 18), (19, 36)]}
    spans["Forecast below -100 nT"] = table.y_pred < -100
    return pd.DataFrame({name: scores(table[rows]) for name, rows in spans.items()})


if __name__ == "__main__":
    files = [Path(sys.argv[1], f"omni2/omni2_{year}.dat") for year in range(1998, 2018)]
    y, X = align(read(files), "dst", WIND)
    print(summary(scenarios(y, X, len(y[:"2011"]))).to_string())
