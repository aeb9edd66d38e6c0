"""Measure each speed ratio side by side, and print the tables of docs/speed.md.

    pip install ".[peers]"
    python examples/speed.py [DATA [PART...]]

DATA is a folder of the publishers' files. Without it the bundled Kp stands in for hourly Dst, and
the jobs on files are left out. `PARTS` names the tables. Run it on an idle Linux machine.
"""

import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import anfis_toolbox
import numpy as np
import pandas as pd
import speed_commands
import speed_features
from numpy.lib.stride_tricks import sliding_window_view
from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
from skforecast.recursive import ForecasterRecursive
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale
from sktime.forecasting.base import BaseForecaster
from sktime.split import ExpandingWindowSplitter
from timing import duration, faster, header, importing, once, process, python, seconds, share, show

import sktime_bel
from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster, backtest
from sktime_bel.baselines import MLPBaseline
from sktime_bel.datasets import align, load_kp, read
from sktime_bel.metrics import rmse
from sktime_bel.regressors import ANFISRegressor, BELFISRegressor, DBELRegressor

N_SCORED = 27_615
WIND = ["b", "by", "bz", "density", "speed", "pressure"]


def mlp_seconds(X, change):
    mlp = MLPRegressor(hidden_layer_sizes=(32,), early_stopping=True, n_iter_no_change=5)
    fits = [once(lambda s=s: mlp.set_params(random_state=s).fit(X, change))[0] for s in range(5)]
    return float(np.median(fits))


def training(X, y):
    scaled, change = scale(X), scale(y - X[:, -1])

    def epochs(makers, n, repeats):
        """Return what one more epoch costs each model, free of its checks and set-up."""
        extra = [
            [once(lambda m=m: m(n + 1))[0] - once(lambda m=m: m(1))[0] for m in makers]
            for _ in range(repeats)  # In turns, so that a busy moment hits all alike.
        ]
        return np.median(extra, axis=0) / n

    def sgd(n):
        SGDRegressor(max_iter=n, tol=None, shuffle=False).fit(scaled, change)

    ours, theirs = epochs([lambda n: DBELRegressor(max_iter=n).fit(X, y), sgd], 20, 21)
    faster("DBEL kernel, an epoch", ours, "`SGDRegressor`", theirs, "2.5")

    theirs = mlp_seconds(scaled, change)
    for cls, target in ((DBELRegressor, "100"), (BELFISRegressor, "3")):
        ours = seconds(lambda cls=cls: cls().fit(X, y))
        faster(f"`{cls.__name__}.fit`", ours, "the MLP", theirs, target)

    n = 128_000
    (ours,) = epochs(
        [lambda k: ANFISRegressor(partition="grid", max_iter=k).fit(X[:n], y[:n])], 8, 9
    )
    peers = [anfis_toolbox.ANFISRegressor(n_mfs=2, epochs=k) for k in (1, 3)]
    first, third = (once(lambda p=p: p.fit(scaled[:n], y[:n]))[0] for p in peers)
    faster("Grid ANFIS, a hybrid epoch", ours, "anfis-toolbox", (third - first) / 2, "150")
    anfis = ANFISRegressor(partition="grid", max_iter=3).fit(X[:n], y[:n])
    errors = rmse(y[n:], anfis.predict(X[n:])), rmse(y[n:], peers[1].predict(scaled[n:]))
    return (
        "After three epochs our ANFIS has an RMSE of {:.4g} on later rows, theirs {:.4g}.".format(
            *errors
        )
    )


def backtesting(y):
    n_fit = len(y) - N_SCORED
    default, bare = (
        seconds(lambda f=f: backtest(f, ExpandingWindowSplitter(1, n_fit), y))
        for f in (DBELForecaster(), DBELForecaster(context=None))
    )
    cv = TimeSeriesFold(steps=1, initial_train_size=n_fit, refit=False)
    peer = ForecasterRecursive(LinearRegression(), lags=4)
    theirs, _ = once(
        lambda: backtesting_forecaster(peer, y, cv, "mean_squared_error", show_progress=False)
    )
    faster("DBEL fit and `backtest`, no settings", default, "skforecast", theirs, "50")
    faster("The same on the bare window", bare, "skforecast", theirs, "100")


class Idle(BaseForecaster):
    """The least that a forecaster can do."""

    def _fit(self, y, X, fh):
        return self

    def _update(self, y, X=None, update_params=True):
        return self

    def _predict(self, fh, X):
        return pd.Series(0.0, fh.to_absolute_index(self.cutoff))


def streaming(y):
    for n, context in ((1000, None), (len(y) - 1000, None), (len(y) - 1000, "auto")):
        both = [f.fit(y[:n], fh=1) for f in (DBELForecaster(context=context), Idle())]
        rows = [y[t : t + 1] for t in range(n, n + 1000)]
        times = [[once(lambda f=f, r=r: f.update(r).predict())[0] for f in both] for r in rows]
        job = f"`update` and `predict` after {n:,} rows{', with context' if context else ''}"
        ours, idle = np.median(times, axis=0)
        share(job, ours, "an idle forecaster", idle, "" if context else "2")


class Recorder(DummyRegressor):
    """Keeps the rows that a forecaster makes."""

    def fit(self, X, y):
        self.rows_ = X, y
        return super().fit(X, y)


def wind_task(folder):
    return align(read(sorted(folder.glob("omni2/omni2_*.dat")))["1998":"2011"], "dst", WIND)


def with_context(folder):
    y, X = wind_task(folder)
    recording = WindowForecaster(Recorder(), context="auto", calibrate=False).fit(y, X, 1)
    rows, target = recording.regressors_[1].rows_
    theirs = mlp_seconds(scale(rows), scale(target - rows[:, 3]))
    ours = seconds(lambda: BELFISRegressor(n_lags=4).fit(rows, target), 5)
    faster(
        f"`BELFISRegressor.fit`, wind task, {rows.shape[1]} columns", ours, "the MLP", theirs, "3"
    )

    one, twelve = (seconds(lambda h=h: BELFISForecaster().fit(y, X, h), 3) for h in (1, 12))
    share("`BELFISForecaster.fit`, wind task, 12 leads", twelve, "one lead", one, "4")

    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), 15)), y.index)
    wide = X.iloc[:, 1:].join(noise.ewm(span=6).mean().add_prefix("x"))
    few, many = (
        seconds(lambda k=k: BELFISForecaster().fit(y, wide.iloc[:, :k], 1), 3) for k in (5, 20)
    )
    share("The same, one lead, 20 inputs", many, "5 inputs", few, "5")


def files(folder):
    paths = sorted(folder.glob("omni2/omni2_*.dat"))[-20:]
    ours = seconds(lambda: read(paths), 3)
    bare = seconds(lambda: [pd.read_csv(path, sep=r"\s+", header=None) for path in paths], 3)
    job = f"`read` of {len(paths)} OMNI2 years"
    share(job, ours, "`read_csv`", bare, "1.5")


def cold_start(folder):
    header("In a new process", "Numba's cache empty", "cache filled")
    timed = "import time; {}; began = time.perf_counter(); {}; print(time.perf_counter() - began)"
    setup = (
        "import sktime_bel as s, sktime_bel.datasets as d; y = d.load_sunspots(); s.DBELForecaster"
    )
    jobs = {
        "Import a forecaster": timed.format("pass", "from sktime_bel import DBELForecaster"),
        "First DBEL fit": timed.format(setup, "s.DBELForecaster().fit(y)"),
        "First BELFIS fit": timed.format(setup, "s.BELFISForecaster().fit(y)"),
    }
    if folder:
        options = "--target dst --inputs bz,speed,density --horizon 6 --plot"
        words = ["forecast", str(folder / "omni2/omni2_20*.dat"), *options.split()]
        command = f"main([*{words}, sys.argv[1]])"
        jobs["`sktime-bel forecast`, 18 OMNI2 years, 3 inputs, 6 leads, a plot"] = timed.format(
            "import sys", f"from sktime_bel.cli import main; assert not {command}"
        )
    for label, code in jobs.items():
        with tempfile.TemporaryDirectory() as cache:
            runs = [python(code, Path(cache, "dst.png"), NUMBA_CACHE_DIR=cache) for _ in range(2)]
        show(label, *(duration(float(out.split()[-1])) for out in runs))
    with tempfile.TemporaryDirectory() as cache:
        runs = [process("sktime-bel", "benchmark", NUMBA_CACHE_DIR=cache)[0] for _ in range(2)]
    floor = importing()
    show(
        "`sktime-bel benchmark`",
        *(f"{duration(t)}, {t / floor:.0f} times the imports" for t in runs),
    )


GROWTH = """
import re, sys, time, numpy as np, pandas as pd, sktime_bel
cls, y = getattr(sktime_bel, sys.argv[1]), pd.Series(np.load(sys.argv[2]))
cls().fit(y[:500])
for n in (len(y) // 10, len(y)):
    began = time.perf_counter()
    cls(context=None, calibrate=sys.argv[3] == "True").fit(y[:n])
    print(time.perf_counter() - began)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def growth(y):
    """Fit at one and at ten times the size, each model in a process of its own (Linux only)."""
    noise = np.random.default_rng(0).normal(0, 0.05 * y.std(), 10 * len(y))
    header(
        "`fit`",
        f"{len(y):,} rows",
        f"{10 * len(y):,} rows",
        "Growth",
        "With calibration",
        "Peak memory",
    )
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "y.npy"), np.tile(y, 10) + noise)
        for name in (name for name in sktime_bel.__all__ if name.endswith("Forecaster")):
            small, big, _ = map(float, python(GROWTH, name, path, False).split())
            _, calibrated, peak = map(float, python(GROWTH, name, path, True).split())
            times = duration(small), duration(big), f"{big / small:.1f}", duration(calibrated)
            show(name, *times, f"{peak * 1024 / 1e9:.2f} GB")


def peers(folder):
    y = read(folder / "indices_1976_1996.csv", "dst") if folder else load_kp()[:184_104]
    rows = sliding_window_view(y.to_numpy()[:-N_SCORED], 5)
    header("Job", "Ours", "Against", "Theirs", "Ratio", "Target")
    accuracy = training(rows[:, :4].copy(), rows[:, 4].copy())
    backtesting(y)
    streaming(y)
    if folder:
        files(folder)
        with_context(folder)
    print(f"\n{accuracy}")


def whole_forecasters(folder):
    y, X = wind_task(folder)
    header("Job", "Ours", "Against", "Theirs", "Ratio", "Target")
    ours = seconds(lambda: BELFISForecaster().fit(y, X, 12).predict_interval(), 1)
    theirs = once(lambda: MLPBaseline().fit(y, X, 12).predict_interval())[0]
    faster("BELFIS with intervals, wind task, 12 leads", ours, "`MLPBaseline`", theirs, "10")


PARTS = {
    "features": lambda folder: speed_features.features(),
    "small": lambda folder: speed_features.small_calls(),
    "panels": lambda folder: speed_features.panels(),
    "shops": speed_features.shops,
    "readers": speed_commands.readers,
    "commands": speed_commands.commands,
    "peers": peers,
    "mlp": whole_forecasters,
    "cold": cold_start,
    "growth": lambda folder: growth(load_kp()[:184_104]),
}
NEED_DATA = {"shops", "readers", "commands", "mlp"}


def run(name, folder):
    warnings.simplefilter("ignore")
    PARTS[name](folder)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    names = sys.argv[2:] or [name for name in PARTS if folder or name not in NEED_DATA]
    for name in names:
        # A process for each, so that none inherits another's memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(run, name, folder).result()
