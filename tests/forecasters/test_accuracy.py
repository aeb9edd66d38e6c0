"""The accuracy that the docs claim for the default settings."""

import numpy as np
import pandas as pd
import pytest
from sktime.split import ExpandingWindowSplitter

import sktime_bel
from sktime_bel import BELFISForecaster, BELRFSForecaster, DBELForecaster, backtest, metrics
from sktime_bel.benchmark import ARBaseline, Task, run
from sktime_bel.datasets import align, load_kp, load_sunspots, make_lorenz, read

FUZZY = [
    getattr(sktime_bel, f"{name}Forecaster")
    for name in ("ANFIS", "BELFIS", "BELRFS", "ELFIS", "LOLIMOT")
]
WIND = ["b", "by", "bz", "density", "speed", "pressure"]


def score(metric, forecaster, y, n_fit):
    table = backtest(forecaster, ExpandingWindowSplitter(1, n_fit), y)
    return metric(table.y_true, table.y_pred)


def rmse_by_lead(forecaster, cv, y):
    table = backtest(forecaster, cv, y)
    return ((table.y_true - table.y_pred) ** 2).groupby(table.lead).mean() ** 0.5


@pytest.mark.parametrize(("cls", "most"), [(BELFISForecaster, 0.098), (BELRFSForecaster, 0.099)])
def test_sunspots_and_lorenz(cls, most):
    def median(y, n_fit):
        return np.median([score(metrics.nmse, cls(random_state=s), y, n_fit) for s in range(5)])

    assert median(load_sunspots()[:"1955"], 221) <= most
    # A few rare windows set this error, so it varies fivefold between seeds around 1.5e-10.
    assert median(make_lorenz(), 1500) <= 1e-9


@pytest.mark.parametrize("cls", FUZZY)
def test_every_window_beats_persistence_on_sunspots(cls):
    y = load_sunspots()
    for window in range(2, 13):
        table = backtest(cls(window), ExpandingWindowSplitter(1, 221), y)
        for part in (table[:35], table[35:]):
            assert metrics.skill(part.y_true, part.y_pred, y[part.cutoff]) > 0, window


@pytest.mark.parametrize("cls", FUZZY)
@pytest.mark.parametrize("window", [2, 4, 9, 12])
def test_200_steps_begin_with_skill_and_stay_near_the_range(cls, window):
    for whole, n_fit in ((load_sunspots(), 221), (load_kp()[:3500], 3000), (make_lorenz(), 1500)):
        y = whole[:n_fit]
        f = cls(window, calibrate=False).fit(y)
        found = f.forecast_origins(whole, None, whole.index[n_fit:-1], [1])["y_pred"][:, 0]
        assert metrics.nmse(whole[n_fit + 1 :], found) < 0.6, y.name
        forecast = f.predict(range(1, 201))
        margin = np.ptp(y) / 2
        assert forecast.between(y.min() - margin, y.max() + margin).all(), y.name


@pytest.mark.parametrize(
    ("name", "linear", "fuzzy"),
    [
        ("dst", 3.85, 3.79),
        pytest.param("kp", 0.490, 0.480, marks=pytest.mark.thorough),
        pytest.param("ae", 124, 120.8, marks=pytest.mark.thorough),
    ],
)
def test_hourly_task(data_dir, name, linear, fuzzy):
    y = read(data_dir / "indices_1976_1996.csv")[name]
    y = y.bfill(limit=2) if name == "kp" else y
    for cls, most in (
        (DBELForecaster, linear),
        (BELFISForecaster, fuzzy),
        (BELRFSForecaster, fuzzy),
    ):
        assert score(metrics.rmse, cls(), y, len(y) - 27_615) <= most


@pytest.fixture(scope="module")
def omni(data_dir):
    return read(sorted(data_dir.glob("omni2/omni2_*.dat")))


def wind_task(omni, name, leads, **asked):
    y, X = align(omni["1998":], name, WIND)
    cv = ExpandingWindowSplitter(leads, len(y[:"2011"]))
    table = backtest(BELFISForecaster(), cv, y, X, **asked)
    whole = pd.concat([y, X], axis=1).notna().all(axis=1).rolling(4).min() == 1
    return table.assign(now=y[table.cutoff].to_numpy())[whole[table.cutoff].to_numpy()]


def test_wind_task(omni):
    table = wind_task(omni, "dst", [1, 3, 6], coverage=0.9, threshold=-50, side="below")
    for lead, most, brier in ((1, 3.04, 0.84), (3, 6.75, 0.6), (6, 9.10, 0.48)):
        rows = table[table.lead == lead]
        covered = rows.y_true.between(rows.lower, rows.upper)
        assert metrics.rmse(rows.y_true, rows.y_pred) <= most
        assert 0.87 <= covered.mean() <= 0.93
        assert covered[rows.now <= -50].mean() >= 0.84
        assert metrics.brier_skill(rows.y_true, rows.probability, -50, "below") >= brier
    rows = wind_task(omni, "ae", [1])
    assert metrics.rmse(rows.y_true, rows.y_pred) <= 83.3


def test_kp_with_hourly_wind(omni):
    y, X = align(omni["1998":], "kp", WIND, detail=True)
    task = Task("kp", y, len(y[:"2011"]), X)
    assert run([task], ["BELFIS"]).scores["rmse"].item() <= 0.672


def test_kp_alone():
    kp = load_kp()
    cv = ExpandingWindowSplitter([1, 8, 24], len(kp[:"2015-05-19"]))
    assert (rmse_by_lead(BELFISForecaster(), cv, kp) <= [0.783, 1.154, 1.198]).all()


@pytest.mark.parametrize("strategy", ["auto", "recursive"])
def test_dst_does_not_drift(omni, strategy):
    y = omni["dst"]["1998":"2002"]
    cv = ExpandingWindowSplitter([24, 48], len(y[:"2001"]))
    linear = rmse_by_lead(ARBaseline(strategy="direct", context=None), cv, y)
    assert (rmse_by_lead(BELFISForecaster(strategy=strategy), cv, y) <= linear).all()


def test_fitted_on_1992_it_forecasts_every_hour_of_1998(omni):
    y, X = align(omni[:"1998"], "dst", WIND)
    f = BELFISForecaster(strategy="direct").fit(y[:"1992"], X[:"1992"], fh=1)
    found = f.forecast_origins(y["1998":], X["1998":], y["1998":].index, [1], coverage=0.9)
    assert all(np.isfinite(values).all() for values in found.values())
    assert metrics.skill(y["1998":][1:], found["y_pred"][:-1], y["1998":][:-1]) > 0.2


@pytest.mark.parametrize("cls", FUZZY)
def test_a_trend_is_not_held_back(cls):
    y = pd.Series(np.arange(100.0) + np.sin(np.arange(100)))
    assert cls().fit(y).predict([200]).item() == pytest.approx(299 + np.sin(299), abs=0.1)


def test_storms_stay_covered_when_the_magnetic_field_is_out(omni):
    y, X = align(omni["1998":"2005"], "dst", WIND)
    X.loc["2003":, ["b", "by", "bz"]] = np.nan
    table = backtest(
        BELFISForecaster(), ExpandingWindowSplitter(1, len(y[:"2002"])), y, X, coverage=0.9
    )
    storm = table[y[table.cutoff].to_numpy() <= -50]
    assert storm.y_true.between(storm.lower, storm.upper).mean() >= 0.84


def test_a_runaway_recursion_is_not_silent():
    doubling = pd.Series(2.0 ** np.arange(20))
    with pytest.warns(UserWarning, match="run away"):
        sktime_bel.WindowForecaster(window_length=1).fit(doubling).predict([40])
