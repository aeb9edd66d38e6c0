"""Replay the drag file over past years, and print the tables of docs/results.md.

    python examples/drag.py DATA

DATA is the folder that ``issued.py`` takes. This needs ``pymsis``, from the ``peers`` extra.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pymsis
from results import markdown

from sktime_bel.datasets import read_issued
from sktime_bel.outlook import DragFile, DragRecord

N_PATHS = 200
COLUMNS = ["F10.7_OBS", "F10.7_OBS_CENTER81", "AP_AVG"]
DAY = pd.Timedelta(days=1)
# Four local times at two latitudes stand for an orbit.
LONGITUDES, LATITUDES = (grid.ravel() for grid in np.meshgrid([0, 90, 180, 270], [-30, 30]))


def density(rows, flux_before):
    """The mean of NRLMSIS 2.1 at 400 km, at noon of each day, in pg/m³."""
    flux = np.append(flux_before, rows["F10.7_OBS"][:-1])
    daily = [rows.index + DAY / 2, flux, rows["F10.7_OBS_CENTER81"], rows["AP_AVG"]]
    times, flux, mean, ap = (np.repeat(np.asarray(own), len(LATITUDES)) for own in daily)
    places = [np.tile(own, len(rows)) for own in (LONGITUDES, LATITUDES, [400] * len(LATITUDES))]
    found = pymsis.calculate(times, *places, flux, mean, np.repeat(ap[:, None], 7, axis=1))
    return 1e12 * found[:, pymsis.Variable.MASS_DENSITY].mean()


def means(rows, days, flux_before):
    rows = rows.loc[days]
    return [rows["F10.7_OBS"].mean(), rows["AP_AVG"].mean(), density(rows, flux_before)]


def continued(observed, flux, ap):
    """The rows of a rival's forecast. Its last rotation repeats, for the centred means."""
    days = pd.date_range(observed.index[-1] + DAY, periods=len(flux) + 40)
    flux = pd.Series(np.append(flux, np.resize(flux[-27:], 40)), days)
    centred = pd.concat([observed["F10.7_OBS"][-40:], flux]).rolling(81, center=True).mean()
    return pd.DataFrame(dict(zip(COLUMNS, [flux, centred, pd.Series(ap, days[:-40])], strict=True)))


def replay(record, file, time, n_days, issued=None):
    """The means over the first days: observed, of each forecast, and our 90% range."""
    file = file.updated(record.as_of(time))
    past, days = file.observed, file.dates[:n_days]
    flux, ap = past["F10.7_OBS"], past["AP_AVG"]
    forecasts = {
        "observed": record.observed,
        "Ours": file.predicted(),
        "Persistence of the last 27 days' mean": continued(
            past, np.full(45, flux[-27:].mean()), np.full(45, ap[-27:].mean())
        ),
        "Persistence of the last day": continued(
            past, np.full(45, flux.iloc[-1]), np.full(45, ap.iloc[-1])
        ),
    }
    if issued is not None:
        forecasts["SWPC's outlook"] = continued(past, *issued[["f107", "ap"]].to_numpy().T)
    found = {name: means(rows, days, flux.iloc[-1]) for name, rows in forecasts.items()}
    paths = [means(path, days, flux.iloc[-1]) for path in file.paths(N_PATHS)]
    found["lower"], found["upper"] = np.quantile(paths, [0.05, 0.95], axis=0)
    return file, pd.DataFrame(
        found, [f"{name}, {n_days} days" for name in ("Flux", "Ap", "Density")]
    )


def scores(replays):
    table = pd.concat(replays)
    observed, lower, upper = (table.pop(name) for name in ("observed", "lower", "upper"))
    errors = table.sub(observed, axis=0)
    relative = table.index.str.startswith("Density")
    errors[relative] = 100 * errors[relative].div(observed[relative], axis=0)
    rmse = (errors**2).groupby(level=0, sort=False).mean() ** 0.5
    cells = rmse.apply(
        lambda row: row.map(lambda v: f"{'**' * int(v == row.min())}{v:#.3g}"), axis=1
    )
    cells = cells.map(lambda text: text + "**" * text.startswith("*"))
    covered = observed.between(lower, upper).groupby(level=0).mean()
    return cells.assign(**{"Our 90% range holds": covered.map("{:.2f}".format)}).T


def years_ahead(record, file, leads=(1, 2, 5, 11)):
    """The means of the year that ends so many years ahead, where that has been observed."""
    rows, paths = [], file.paths(N_PATHS)
    for lead in leads:
        first, end = (file.dates[0] + pd.DateOffset(years=k) for k in (lead - 1, lead))
        if end > record.observed.index[-1]:
            break
        days, last_year = pd.date_range(first, end), file.observed[-365:]
        for name, label in (("Flux", "F10.7_OBS"), ("Ap", "AP_AVG")):
            own = [np.interp(days.asi8, p.index.as_unit(days.unit).asi8, p[label]) for p in paths]
            own, observed = np.mean(own, axis=1), record.observed.loc[first:end, label].mean()
            found = [observed, own.mean(), last_year[label].mean(), *np.quantile(own, [0.05, 0.95])]
            rows.append(pd.Series(found, name=f"{name}, year {lead}"))
    names = ["observed", "Ours", "Persistence of the last year's mean", "lower", "upper"]
    return pd.DataFrame(rows, columns=range(5)).set_axis(names, axis=1)


def main(folder, fitted_to="2000", end="2026-04"):
    record = DragRecord.read([folder / "celestrak/SW-All.csv", folder / "silso/SN_m_tot_V2.0.csv"])
    file, days, years = DragFile.fit(record, as_of=fitted_to), [], []
    for time in pd.date_range(fitted_to, end, freq="80D")[1:]:
        file, found = replay(record, file, time, 45)
        days.append(found)
        years.append(years_ahead(record, file))
    markdown(f"{len(days)} origins", scores(days))
    markdown(
        "years", scores([own for own in years if len(own)]).sort_index(axis=1, key=_flux_first)
    )

    outlooks = read_issued(folder / "issued/swpc_27day_outlook.csv").groupby("issued")
    file, weeks = DragFile.fit(record, as_of="2020"), []
    for time, issued in outlooks:
        file, found = replay(record, file, time.normalize(), 27, issued)
        weeks.append(found)
    markdown(f"{len(weeks)} of SWPC's outlooks", scores(weeks))

    errors = {}
    for name, guidance in (("alone", None), ("guided", read_issued(folder / "issued/rsga/*"))):
        file, errors[name] = DragFile.fit(record, guidance=guidance, as_of="2022"), []
        for time in pd.date_range("2022-01-02", "2024-12-28", freq="9D"):
            file = file.updated(record.as_of(time))
            error = (file.predicted()["AP_AVG"][:3] - record.observed["AP_AVG"]).dropna()
            errors[name] += error.tolist()
    markdown("Ap, days 1-3", (pd.DataFrame(errors).pow(2).mean() ** 0.5).round(2).to_frame("RMSE"))


def _flux_first(names):
    return names.str.startswith("Ap") * 100 + names.str.split().str[-1].astype(int)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Taken for wild")
    main(Path(sys.argv[1]))
