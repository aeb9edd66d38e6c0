"""Replay the drag file over past years, and print the tables of docs/results.md.

    python examples/drag.py DATA

DATA is the folder that ``issued.py`` takes. This needs ``pymsis``, from the ``peers`` extra.
"""

import sys
import warnings
from dataclasses import replace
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


# Two satellites' drag coefficient times their area over their mass, in m²/kg.
BALLISTIC = {"A small satellite": 0.022, "A light one": 0.1}
STRIDE = 5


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
    file = replace(file.updated(record.as_of(time)), until=time.tz_localize(None) + n_days * DAY)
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
    file = replace(file, until=file.dates[0] + pd.DateOffset(years=leads[-1]))
    rows, paths = [], [path[COLUMNS] for path in file.each_path(N_PATHS)]
    for lead in leads:
        first, end = (file.dates[0] + pd.DateOffset(years=k) for k in (lead - 1, lead))
        if end > record.observed.index[-1]:
            break
        last_year = file.observed[-365:]
        for name, label in (("Flux", "F10.7_OBS"), ("Ap", "AP_AVG")):
            own = np.array([path.loc[first:end, label].mean() for path in paths])
            observed = record.observed.loc[first:end, label].mean()
            found = [observed, own.mean(), last_year[label].mean(), *np.quantile(own, [0.05, 0.95])]
            rows.append(pd.Series(found, name=f"{name}, year {lead}"))
    names = ["observed", "Ours", "Persistence of the last year's mean", "lower", "upper"]
    return pd.DataFrame(rows, columns=range(5)).set_axis(names, axis=1)


def lifetimes(futures, dates, ballistic):
    """Return the years from a circular orbit at 500 km to 200 km, or NaN if the dates end first."""
    indices = np.array([rows.reindex(dates)[COLUMNS].rolling(STRIDE).mean() for rows in futures])
    heights = np.full(len(futures), 500.0)
    years = np.full(len(futures), np.nan)
    for at in range(STRIDE - 1, len(dates), STRIDE):
        (up,) = np.nonzero((heights > 200) & ~np.isnan(indices[:, at]).any(axis=1))
        if len(up) == 0:
            break
        flux, mean, ap = np.repeat(indices[up, at], len(LATITUDES), axis=0).T
        places = np.tile([LONGITUDES, LATITUDES], len(up))
        air = pymsis.calculate(
            np.full(len(ap), dates[at].to_datetime64()),
            *places,
            np.repeat(heights[up], len(LATITUDES)),
            flux,
            mean,
            np.repeat(ap[:, None], 7, axis=1),
        )
        air = air[:, pymsis.Variable.MASS_DENSITY].reshape(len(up), -1).mean(axis=1)
        heights[up] -= 86.4 * STRIDE * ballistic * air * np.sqrt(3.986e17 * (6378 + heights[up]))
        years[up[heights[up] <= 200]] = at / 365.25
    return years


def marshall(issue, percentile, dates):
    """Marshall's forecast as days. Our copy reaches three years."""
    months = issue.set_index(issue["month"] + 14 * DAY)[[f"f107_p{percentile}", "ap_p50"]]
    flux, ap = months.resample("D").interpolate().reindex(dates).bfill().to_numpy().T
    return pd.DataFrame(dict(zip(COLUMNS, [flux, flux, ap], strict=True)), dates)


def replayed_lifetimes(record, file, issues):
    rows = []
    for time in pd.date_range("2000-07", "2024-07", freq="6MS"):
        file = replace(file.updated(record.as_of(time)), until=time + pd.DateOffset(years=12))
        before = record.observed.loc[: time - DAY, COLUMNS].shift(4018, freq="D")
        issue = issues[issues["issued"] == issues["issued"][issues["issued"] <= time].max()]
        theirs = [marshall(issue, p, file.dates).fillna(before) for p in ("50", "95", "05")]
        futures = [record.observed, before, *theirs, *file.paths(100)]
        for satellite, ballistic in BALLISTIC.items():
            real, *others = lifetimes(futures, file.dates, ballistic)
            others = np.nan_to_num(others, nan=12.0)
            rows.append([satellite, real, *others[:4], *np.quantile(others[4:], [0.5, 0.05, 0.95])])
    names = ["real", "repeated", "Marshall", "its low", "its high", "ours", "low", "high"]
    table = pd.DataFrame(rows, columns=["satellite", *names]).dropna(subset="real")
    columns = {}
    for satellite, own in table.groupby("satellite", sort=False):
        real = own["real"]
        errors = (own[["ours", "Marshall", "repeated"]].div(real, axis=0) - 1).abs().mean()
        columns[satellite] = {
            "Origins": str(len(own)),
            "Its real lifetime, years": f"{real.min():.1f} to {real.max():.1f}",
            "Our 90% range holds it": f"{real.between(own['low'], own['high']).mean():.2f}",
            "Marshall's does": f"{real.between(own['its low'], own['its high']).mean():.2f}",
            "Mean error of our median": f"{errors['ours']:.0%}",
            "Of Marshall's": f"{errors['Marshall']:.0%}",
            "Of the days 11 years before": f"{errors['repeated']:.0%}",
        }
    markdown("lifetimes", pd.DataFrame(columns))


def likeness(record):
    """Set the paths from the record's end beside the record."""
    futures = {"200 paths": DragFile.fit(record).paths(N_PATHS), "The record": [record.observed]}
    columns = {}
    for name, paths in futures.items():
        flux, ap = (pd.concat([rows[k] for rows in paths], axis=1) for k in ("F10.7_ADJ", "AP_AVG"))
        months = flux.resample("MS").mean()[1:-1]
        smoothed = months.rolling(13, center=True).mean().dropna()
        is_lowest = smoothed == smoothed.rolling(97, 1, center=True).min()
        minima = smoothed[12:-24].to_numpy()[is_lowest[12:-24]]
        ends = np.quantile(ap[-22 * 365 :].mean(), [0.05, 0.95])
        columns[name] = {
            "Days a year with Ap of 50 or more": f"{365.25 * (ap >= 50).mean(axis=None):.1f}",
            "Smoothed minima of 66 to 78 sfu": f"{((minima >= 66) & (minima <= 78)).mean():.0%}",
            "With a month at 65 sfu or less": f"{(months.min() <= 65).mean():.0%}",
            "With a month above 285 sfu": f"{(months.max() > 285).mean():.0%}",
            "The last 22 years' mean Ap, 90%": " to ".join(
                dict.fromkeys(map("{:.1f}".format, ends))
            ),
        }
    markdown("likeness", pd.DataFrame(columns))


def main(folder, fitted_to="2000", end="2026-04"):
    record = DragRecord.read([folder / "celestrak/SW-All.csv", folder / "silso/SN_m_tot_V2.0.csv"])
    likeness(record)
    file, days, years = DragFile.fit(record, as_of=fitted_to), [], []
    issues = pd.read_csv(folder / "issued/msfc_f107_smoothed.csv", parse_dates=["issued", "month"])
    replayed_lifetimes(record, file, issues)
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
            file = replace(file.updated(record.as_of(time)), until=time + 3 * DAY)
            error = (file.predicted()["AP_AVG"][:3] - record.observed["AP_AVG"]).dropna()
            errors[name] += error.tolist()
    markdown("Ap, days 1-3", (pd.DataFrame(errors).pow(2).mean() ** 0.5).round(2).to_frame("RMSE"))


def _flux_first(names):
    return names.str.startswith("Ap") * 100 + names.str.split().str[-1].astype(int)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Taken for wild")
    main(Path(sys.argv[1]))
