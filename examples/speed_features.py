"""Each feature of the default forecaster beside a peer, on invented data. `speed.py` runs it."""

import pickle
import tempfile
from copy import copy, deepcopy
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.target_transforms import Differences, LocalStandardScaler
from mlforecast.utils import PredictionIntervals
from scipy.signal import lfilter
from sktime.split import ExpandingWindowSplitter
from statsforecast.models import AutoETS
from timing import duration, header, once, seconds, show, with_peak

from sktime_bel import BELFISForecaster, backtest, load
from sktime_bel.datasets import align, load_kp

SMALL, LARGE, LEADS, N_SCORED = 2000, 1_000_000, 6, 10
HOUR = pd.Timedelta(hours=1)


def river(n):
    """An hourly flow that follows the rain of the hours before, and the warmth."""
    rng, hours = np.random.default_rng(7), pd.date_range("1900", periods=n, freq="h", tz="UTC")
    X = pd.DataFrame(lfilter([1], [1, -0.8], rng.normal(size=(n, 2)), axis=0), hours)
    X.columns = ["rain", "warmth"]
    push = X["rain"].clip(0).shift(fill_value=0) ** 1.5 - 0.2 * X["warmth"].shift(fill_value=0)
    return pd.Series(lfilter([1], [1, -0.9], push + rng.normal(size=n)), hours, name="flow"), X


def jobs(n, folder):
    """Return each job of ours, with a peer's or a floor, and that one's name."""
    y, X = river(n + LEADS)
    # mlforecast takes only inputs that are known ahead, so it gets them as many hours late.
    long = X.shift(LEADS).bfill().assign(y=y, unique_id=0).rename_axis("ds").reset_index()
    new, supposed, late = y[n:], X[n:], long[n:].drop(columns="y")
    y, X, ours = y[:n], X[:n], BELFISForecaster()
    theirs = MLForecast(LGBMRegressor(verbose=-1), "h", lags=range(1, 5))
    conformal = {"static_features": [], "prediction_intervals": PredictionIntervals(2, LEADS)}
    ours.fit(y[:SMALL], X[:SMALL], LEADS)
    issued = pd.DataFrame(
        {"issued": y.index - 7 * HOUR, "time": y.index, "said": y.round(-1).values}
    )
    cv = ExpandingWindowSplitter(range(1, LEADS + 1), n - N_SCORED - LEADS + 1)

    def guided():
        BELFISForecaster().fit(*align(X.assign(flow=y), "flow", X.columns, guidance=issued), LEADS)

    def validated():
        copy(theirs).cross_validation(
            long[:n], N_SCORED, LEADS, step_size=1, refit=False, static_features=[]
        )

    def fit():
        ours.fit(y, X, LEADS)

    def predict(**options):
        theirs.predict(LEADS, X_df=late, **options)

    @cache
    def updated():
        return copy(ours).update(new[:1], supposed[:1])

    def saved():
        ours.save(folder / "ours")
        load(folder / "ours.zip")

    peer, floor = "mlforecast", "our `predict`"
    return {
        "`fit`": (fit, lambda: theirs.fit(long[:n], **conformal), peer),
        "`predict`": (ours.predict, predict, peer),
        "`predict_interval`": (ours.predict_interval, lambda: predict(level=[90]), peer),
        "`sample_paths`": (ours.sample_paths, ours.predict, floor),
        "`explain`": (ours.explain, ours.predict, floor),
        "`predict_scenario`": (lambda: ours.predict_scenario(supposed), predict, peer),
        "The first `update`": (
            lambda: copy(ours).update(new[:1], supposed[:1]),
            lambda: copy(theirs.ts).update(long[n : n + 1]),
            "mlforecast, which learns nothing",
        ),
        "A later `update`": (
            lambda: copy(updated()).update(new[1:2], supposed[1:2]),
            lambda: copy(theirs.ts).update(long[n : n + 1]),
            "the same",
        ),
        "`save` and `load`": (saved, lambda: pickle.loads(pickle.dumps(theirs)), "its pickle"),
        "`align` and `fit` with guidance": (guided, fit, "our `fit`"),
        f"`backtest` of {N_SCORED} origins": (lambda: backtest(ours, cv, y, X), validated, peer),
    }


def measured(job):
    """Return the time and the peak memory. A quick job is repeated."""
    first, peak = with_peak(job)
    return (first if first > 1 else seconds(job, 5)), peak


def features():
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        for n in (SMALL, LARGE):
            for name, (job, rival, label) in jobs(n, Path(folder)).items():
                (ours, peak), theirs = measured(job), measured(rival)[0]
                cells.setdefault(name, [label]).extend([duration(ours), f"{ours / theirs:.2f}"])
                cells[name] += [peak] * (n == LARGE)
    header("Job", "Against", f"{SMALL:,} rows", "Ratio", f"{LARGE:,} rows", "Ratio", "Peak memory")
    for name, row in cells.items():
        show(name, *row)


def sales(n_series, n_months):
    """Monthly amounts that wander and grow, each with a season of its own."""
    rng, shape = np.random.default_rng(7), (n_series, n_months)
    size, depth, phase = rng.uniform([50, 0, 0], [500, 0.3, 6], (n_series, 3)).T[..., None]
    season = 1 + depth * np.sin(2 * np.pi * np.arange(n_months) / 12 + phase)
    logs = rng.normal(0.003, 0.02, shape).cumsum(axis=1) + rng.normal(0, 0.05, shape)
    return size * season * np.exp(logs)


def panels():
    header("Series of 60 months", "Model", "Fit and intervals", "Peak memory", "Error")
    updates = {}
    BELFISForecaster().fit(pd.Series(sales(1, 60)[0]), fh=LEADS)
    for n in (1000, 10_000):
        past, future = np.split(sales(n, 60 + LEADS), [60], axis=1)
        months = pd.date_range("2010", periods=60, freq="MS")
        index = pd.MultiIndex.from_product([range(n), months], names=["unique_id", "ds"])
        y, found, fitted = pd.DataFrame({"y": past.ravel()}, index), [], []

        def ours(y=y, found=found, fitted=fitted):
            pool = BELFISForecaster(pooling="global").fit(y, fh=LEADS)
            pool.predict_interval(coverage=0.9)
            found.append(pool.predict()["y"])
            fitted[:] = [pool]

        def theirs(y=y, found=found):
            transforms = [Differences([12]), LocalStandardScaler()]
            model = MLForecast(
                LGBMRegressor(verbose=-1), "MS", lags=range(1, 13), target_transforms=transforms
            )
            intervals = PredictionIntervals(n_windows=2, h=LEADS)
            model.fit(y.reset_index(), max_horizon=LEADS, prediction_intervals=intervals)
            found.append(model.predict(LEADS, level=[90])["LGBMRegressor"])

        for name, job in (("BELFIS", ours), ("mlforecast", theirs)):
            time, peak = with_peak(job)
            errors = np.abs(found[-1].to_numpy().reshape(n, -1) - future)
            show(
                f"{n:,}", name, duration(time), peak, f"{(errors.T / past.mean(axis=1)).mean():.2%}"
            )
        new = pd.MultiIndex.from_product([range(n), [months[-1] + months.freq]], names=index.names)
        new = pd.DataFrame({"y": future[:, 0]}, new)
        updates[n] = [
            min(once(partial(deepcopy(fitted[0]).update, rows))[0] for _ in range(3))
            for rows in (new[:1], new)
        ]
    header("Series in the pool", "`update` with a month of one series", "Of every series")
    for n, times in updates.items():
        show(f"{n:,}", *map(duration, times))


def shops(folder):
    """Rossmann's shops, 48 days ahead, with the inputs that are known."""
    known, n_days = ["DayOfWeek", "Open", "Promo", "SchoolHoliday", "StateHoliday"], 48
    table = pd.read_parquet(folder / "tasks/rossmann_1D.parquet").astype({"id": str})
    table = table.rename(columns={"id": "unique_id", "time": "ds", "target": "y"})
    table = table.set_index(["unique_id", "ds"]).sort_index()[["y", *known]]
    is_past = table.groupby("unique_id").cumcount(ascending=False) >= n_days
    past, future = table[is_past], table[~is_past]

    def ours(past=past, future=future):
        pool = BELFISForecaster(pooling="global", known_ahead=known)
        pool.fit(past[["y"]], past[known], n_days).predict_interval(X=future[known])
        return pool.predict(X=future[known])["y"]

    def theirs():
        coded = table.assign(StateHoliday=table["StateHoliday"].factorize()[0]).fillna({"y": 0})
        model = MLForecast(
            LGBMRegressor(verbose=-1), "D", range(1, 15), target_transforms=[LocalStandardScaler()]
        )
        model.fit(
            coded[is_past].reset_index(),
            static_features=[],
            max_horizon=n_days,
            prediction_intervals=PredictionIntervals(n_windows=2, h=n_days),
        )
        ahead = coded.loc[~is_past, known].reset_index()
        return model.predict(n_days, X_df=ahead, level=[90])["LGBMRegressor"]

    few = list(table.index.unique("unique_id")[:3])
    ours(past.loc[few], future.loc[few])
    header("Rossmann's 1,115 shops", "Fit and intervals", "Peak memory", "MAE")
    for name, job in (("BELFIS", ours), ("mlforecast", theirs)):
        found = []
        time, peak = with_peak(lambda job=job, found=found: found.append(job().to_numpy()))
        show(name, duration(time), peak, f"{(future['y'] - found[0]).abs().mean():.0f}")


def small_calls():
    header("Call", "Ours", "Against", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        each = jobs(900, Path(folder))
        for name in ("`fit`", "`save` and `load`"):
            ours, theirs = (seconds(job, 5) for job in each[name][:2])
            show(f"{name}, 900 rows", duration(ours), each[name][2], f"{ours / theirs:.2f}")
        show("That file's size", f"{Path(folder, 'ours.zip').stat().st_size / 1e6:.2f} MB", "", "")
    months = pd.period_range("2010", periods=120, freq="M")
    series = [pd.Series(values, months) for values in sales(10, 120)]
    ours = seconds(lambda: [BELFISForecaster().fit(y, fh=18).predict_interval() for y in series], 3)
    theirs = seconds(lambda: [AutoETS(12).forecast(y.values, 18, level=[90]) for y in series], 3)
    job = "120 months, with intervals"
    show(job, duration(ours / len(series)), "`AutoETS`", f"{ours / theirs:.2f}")
    forecaster = BELFISForecaster().fit(load_kp()[-20_000:], fh=LEADS)
    time, peak = with_peak(lambda: forecaster.predict_interval(range(1, 30_001)))
    show("`predict_interval` for 30,000 leads", f"{duration(time)}, {peak}", "", "")
