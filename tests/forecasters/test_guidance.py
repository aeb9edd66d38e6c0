"""Others' forecasts correct ours, as far as they had been issued."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sktime.split import ExpandingWindowSplitter

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster, backtest, load
from sktime_bel.baselines import PersistenceBaseline
from sktime_bel.benchmark import benchmark
from sktime_bel.cli import main
from sktime_bel.context import Trend
from sktime_bel.datasets import align
from sktime_bel.evaluation import DayAlert
from sktime_bel.metrics import Contingency, brier_skill, rmse, roc_area

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")

N_FIT, LEADS = 3200, [1, 4, 8]


def storms(n_days=1200):
    """Six-hourly values that follow each day's own drive, which a service foresees at 22:00."""
    rng, days = np.random.default_rng(0), pd.date_range("2020", periods=n_days + 3, tz="UTC")
    drive = pd.Series(2 * rng.normal(size=len(days)), days)
    values = drive[:n_days].repeat(4) + lfilter([0.8], [1, -0.5], rng.normal(size=4 * n_days))
    y = pd.Series(values.to_numpy(), pd.date_range(days[0], periods=len(values), freq="6h"))
    time = days[(np.arange(n_days)[:, None] + [1, 2, 3]).ravel()]
    said = 50 + 10 * (drive[time].to_numpy() + 0.5 * rng.normal(size=len(time)))
    issued = days[:n_days].repeat(3) + pd.Timedelta("22h")
    return y.rename("y"), pd.DataFrame({"issued": issued, "time": time, "drive": said})


Y, ISSUED = storms()
X = align(Y, "y", guidance=ISSUED)[1]


@pytest.fixture(scope="module", params=[BELFISForecaster, DBELForecaster, WindowForecaster])
def fitted(request):
    return [request.param().fit(Y[:N_FIT], own, LEADS) for own in (X[:N_FIT], None)]


def scored(f, X, leads=LEADS):
    at = np.arange(N_FIT + 20, len(Y) - 40)
    found = f.forecast_origins(Y, X, Y.index[at], leads, coverage=0.9)
    truth = Y.to_numpy()[at[:, None] + leads]
    covered = (found["lower"] <= truth) & (truth <= found["upper"])
    return found["y_pred"], ((found["y_pred"] - truth) ** 2).mean(0) ** 0.5, covered.mean(0)


def test_guidance_helps_and_the_interval_is_true(fitted):
    (_, guided, covered), plain = scored(fitted[0], X), scored(fitted[1], None)[1]
    assert (guided < [0.8, 0.55, 0.55] * plain).all()
    np.testing.assert_allclose(covered, 0.9, atol=0.04)


def test_without_it_and_past_its_end_the_forecast_is_the_model_s_own(fitted):
    for own, leads in ((X * np.nan, LEADS), (X, [36])):
        (y_pred, _, covered), plain = scored(fitted[0], own, leads), scored(fitted[1], None, leads)
        assert rmse(y_pred.ravel(), plain[0].ravel()) < 0.25  # The series' deviation is 2.2.
        np.testing.assert_allclose(covered, plain[2], atol=0.06)


def test_old_guidance_fades(fitted):
    weekly = align(Y, "y", guidance=ISSUED[ISSUED["issued"].dt.day_of_week == 0])[1]
    (_, errors, covered), plain = scored(fitted[0], weekly), scored(fitted[1], None)[1]
    assert (errors < plain).all()
    np.testing.assert_allclose(covered, 0.9, atol=0.06)


@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), origin=st.integers(N_FIT, len(Y) - 20))
def test_a_later_or_revised_issue_changes_no_earlier_forecast(fitted, seed, origin):
    rng, made = np.random.default_rng(seed), Y.index[origin + 1]
    revised = ISSUED[(ISSUED["time"] - made).abs() < "4D"].assign(issued=made + pd.Timedelta("1s"))
    other = pd.concat([ISSUED, revised.drop_duplicates("time")])
    other.loc[other["issued"] > made, "drive"] = 500 * rng.random()
    origins = Y.index[[N_FIT, origin, origin + 1]]
    before, after = (
        fitted[0].forecast_origins(Y, own, origins, LEADS, coverage=0.9)
        for own in (X, align(Y, "y", guidance=other)[1])
    )
    for name in before:
        np.testing.assert_array_equal(before[name][:2], after[name][:2])
    assert (before["y_pred"][2] != after["y_pred"][2]).all()


def test_update_a_saved_file_the_backtest_and_explain_agree(fitted, tmp_path):
    fitted[0].save(tmp_path / "f.zip")
    f, end = load(tmp_path / "f.zip"), N_FIT + 43
    latest = align(Y[:end], "y", guidance=ISSUED[ISSUED["issued"] < Y.index[end]][-9:])[1]
    f.update(Y[:end], latest, update_params=False)
    table = backtest(f, ExpandingWindowSplitter(LEADS, N_FIT, 43), Y, X)
    np.testing.assert_allclose(f.predict(), table["y_pred"][3:6], atol=1e-6)
    parts = f.explain()
    np.testing.assert_allclose(parts.sum(axis=1), f.predict())
    assert parts["guidance"].abs().max() > 0.5


def test_guidance_needs_no_intervals_and_persistence_takes_none():
    quick, whole = (DBELForecaster(calibrate=k).fit(Y[:900], X[:900], LEADS) for k in (False, True))
    np.testing.assert_allclose(quick.predict(), whole.predict())
    assert (PersistenceBaseline().fit(Y[:900], X[:900], LEADS).predict() == Y.iloc[899]).all()


@pytest.mark.parametrize("n", [20, 400])
def test_useless_guidance_does_little_harm(n):
    useless = align(Y, "y", guidance=ISSUED.assign(drive=ISSUED["drive"].to_numpy()[::-1]))[1]
    cv = ExpandingWindowSplitter(LEADS, n)
    tables = [backtest(BELFISForecaster(), cv, Y[:1500], own) for own in (useless, None)]
    guided, plain = (rmse(table["y_true"], table["y_pred"]) for table in tables)
    assert guided < 1.03 * plain


def test_the_command_fits_saves_and_updates_with_guidance(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Y[:900].rename_axis("time").to_csv("old.csv")
    Y[:950].rename_axis("time").to_csv("new.csv")
    ISSUED[:450].to_csv("g1.csv", index=False)
    ISSUED[450:].to_csv("g2.csv", index=False)
    assert main(["forecast", "old.csv", "--guidance", "g*.csv", "--save", "f.zip"]) == 0
    assert "guidance of drive: to lead 12" in capsys.readouterr().err
    again = ["forecast", "new.csv", "--load", "f.zip", "--explain", "--output", "out.csv"]
    assert main([*again, "--guidance", "g1.csv", "--guidance", "g2.csv"]) == 0
    assert pd.read_csv("out.csv")["part: guidance"].abs().max() > 0.5
    assert main(again) == 0
    assert "now has none" in capsys.readouterr().err
    assert pd.read_csv("out.csv")["part: guidance"].abs().max() == 0


def test_against_a_service_its_own_issue_is_known_and_storm_days_are_scored(tmp_path):
    Y.rename_axis("time").to_csv(tmp_path / "y.csv")
    theirs = ISSUED.assign(drive=(ISSUED["drive"] - 50) / 10).rename(columns={"drive": "y"})
    options = {"against": theirs, "guidance": ISSUED, "test_start": "2022-06", "threshold": 2}
    results = benchmark([tmp_path / "y.csv"], models=["ar"], output=tmp_path / "out", **options)
    (task,) = results.tasks
    # Each origin is the day before the issue, which comes 22 hours after that day's end.
    np.testing.assert_allclose(task.X["drive@age"][5:-5], -22 / 24)
    heidke = results.storm_days().loc["y"].xs("heidke", level="score")
    assert heidke.loc["AR", "lower"] > 0.5 > heidke.loc["AR (no guidance)", "upper"]
    page = (tmp_path / "out/report.html").read_text()
    assert "Reliability on storm days" in page
    assert "as an input, and" in page


def test_a_day_s_scores_are_the_plain_metrics_of_its_stormiest_step():
    rng, times = np.random.default_rng(0), pd.date_range("2020", periods=800, freq="12h")
    table = pd.DataFrame({"cutoff": times.floor("D"), "time": times, "y_pred": 0.0})
    table["probability"] = rng.random(800).round(1) / 2
    table["y_true"] = 1.0 * (rng.random(800) < table["probability"])
    alert = DayAlert.fit(table, 1)
    assert alert.exponent > 0.85  # These steps are independent.
    calm = (1 - table["probability"].to_numpy()).reshape(-1, 2)
    p = 1 - np.minimum(calm.prod(1) ** alert.exponent, calm.min(1))
    event = table["y_true"].to_numpy().reshape(-1, 2).max(1)
    counts, found = Contingency.of(event, p >= alert.cut), alert.scores(table, 1)
    expected = [
        counts.pod,
        counts.far,
        counts.heidke,
        roc_area(event, p, 1),
        brier_skill(event, p, 1),
    ]
    np.testing.assert_allclose(found["value"], expected)
    assert (found["lower"] < found["value"]).all()
    assert (found["value"] < found["upper"]).all()


def test_guidance_in_another_unit_helps_under_an_anchor():
    y = Y.resample("D").mean()
    inputs = align(y, "y", guidance=ISSUED)[1]
    cv = ExpandingWindowSplitter(1, 880)
    table = backtest(BELFISForecaster(context=[Trend()]), cv, y, inputs)
    assert rmse(table["y_true"], table["y_pred"]) < y.std() / 2
