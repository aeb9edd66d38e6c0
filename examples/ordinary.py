"""Quantile loss on four data sets that are not indices, beside statsforecast.

    pip install ".[peers]"
    python examples/ordinary.py DATA [--chronos]

DATA is a folder whose ``ordinary/`` holds the four tables that `data_sets` names. Each model is
fitted with no settings at each origin. ``--chronos`` adds the pretrained Chronos-2, which needs
``pip install chronos-forecasting`` and is downloaded from Hugging Face.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from results import markdown
from statsforecast.models import MSTL, AutoETS, SeasonalNaive
from threadpoolctl import threadpool_limits

from sktime_bel import BELFISForecaster, DBELForecaster

LEVELS, COVERAGES = np.arange(1, 10) / 10, [20, 40, 60, 80]


class DataSet(NamedTuple):
    series: list[pd.Series]
    periods: list[int]
    horizon: int
    n_origins: int
    #: Steps between the origins, which are counted back from the end.
    stride: int
    n_kept: int

    def cases(self):
        for y in self.series:
            for back in range(self.n_origins):
                end = len(y) - self.horizon - back * self.stride
                yield y.iloc[max(end - self.n_kept, 0) : end], y.iloc[end : end + self.horizon]


def data_sets(folder):
    flights = pd.read_csv(folder / "uk_daily_flights.csv", index_col=0).squeeze().astype(float)
    flights.index = pd.to_datetime(flights.index, dayfirst=True)
    load = pd.read_csv(folder / "vic_electricity.csv", index_col=0, parse_dates=[0])["Demand"]
    trips = pd.read_csv(folder / "australia_tourism.csv", parse_dates=[0])
    trips = trips.pivot_table("Trips", "date_time", ["State", "Purpose"], "sum").to_period("Q")
    parts = pd.read_csv(folder / "carparts.csv", index_col=0, parse_dates=[0]).to_period("M")
    parts = parts.dropna(axis=1).iloc[:, ::40].astype(float)
    return {
        "UK flights": DataSet([flights.sort_index()], [7], 14, 16, 45, 2000),
        "Hourly load": DataSet([load.resample("h").mean()], [24, 168], 48, 8, 1003, 2500),
        "Tourism": DataSet([trips[k].rename("y") for k in trips], [4], 8, 2, 8, len(trips)),
        "Car parts": DataSet([parts[k] for k in parts], [12], 12, 1, 1, len(parts)),
    }


def ours(cls):
    def quantiles(y, data):
        return cls().fit(y, fh=data.horizon).predict_quantiles(alpha=list(LEVELS)).to_numpy()

    return quantiles


def theirs(model, y, horizon):
    found = model.forecast(y.to_numpy(), horizon, level=COVERAGES)
    names = [*(f"lo-{c}" for c in COVERAGES[::-1]), "mean", *(f"hi-{c}" for c in COVERAGES)]
    return np.column_stack([found[name] for name in names])


def statsforecast(y, data):
    model = MSTL(data.periods) if len(data.periods) > 1 else AutoETS(data.periods[0])
    return theirs(model, y, data.horizon)


def seasonal_naive(y, data):
    return theirs(SeasonalNaive(max(data.periods)), y, data.horizon)


def chronos(name):
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(name, device_map="cpu")

    def quantiles(y, data):
        past = [y.to_numpy(np.float32)]
        found, _ = pipeline.predict_quantiles(past, data.horizon, list(LEVELS))
        return found[0].numpy().reshape(data.horizon, -1)

    return quantiles


def loss(model, data):
    """Sum the cases' pinball losses, each over the mean size of its fitting values."""
    total = 0.0
    for y, future in data.cases():
        if y.any():
            errors = future.to_numpy()[:, None] - model(y, data)
            total += np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean() / y.abs().mean()
    return total


def main(folder, pretrained):
    sets, table = data_sets(folder / "ordinary"), {}
    naive = pd.Series({name: loss(seasonal_naive, data) for name, data in sets.items()})
    models = {"BELFIS": ours(BELFISForecaster), "DBEL": ours(DBELForecaster)}
    models["statsforecast"] = statsforecast
    if pretrained:
        models["Chronos-2"] = chronos(pretrained)
    for label, model in models.items():
        for data in sets.values():  # So that no compiling is timed.
            model(next(data.cases())[0] + 1, data)
        began = time.process_time()
        scores = pd.Series({name: loss(model, data) for name, data in sets.items()}) / naive
        scores["Overall"] = np.exp(np.log(scores).mean())
        table[label] = {
            **scores.map("{:.2f}".format),
            "Seconds": f"{time.process_time() - began:.0f}",
        }
    markdown("ordinary", pd.DataFrame(table).T)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--chronos", nargs="?", const="amazon/chronos-2", metavar="NAME_OR_FOLDER")
    given = parser.parse_args()
    with threadpool_limits(1):
        main(given.data, given.chronos)
