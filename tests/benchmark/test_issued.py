import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sktime.split import ExpandingWindowSplitter

from sktime_bel import backtest
from sktime_bel.benchmark import ARBaseline, benchmark, make_tasks
from sktime_bel.cli import main
from sktime_bel.datasets import DataError, read_issued

TIMES = pd.date_range("2020", periods=8 * 120, freq="3h", name="time")
AP = pd.Series(np.random.default_rng(0).integers(0, 40, len(TIMES)), TIMES, name="ap")


@pytest.fixture
def source(tmp_path):
    AP.to_csv(tmp_path / "ap.csv")
    return tmp_path / "ap.csv"


def issues(at, times):
    """A service that is always 2 too high."""
    rows = [
        (day + pd.Timedelta(at), day + pd.Timedelta(time))
        for day in TIMES[800::24]
        for time in times
    ]
    table = pd.DataFrame(rows, columns=["Issued", "Valid"])
    return table.assign(Ap=AP.reindex(table["Valid"]).to_numpy() + 2).fillna({"Ap": 5})


def test_ours_start_from_the_last_interval_that_had_ended(source):
    table = issues("22h", ["18h", "24h", "27h", "20D"])
    results = benchmark([source], against=table, models=["persistence"])
    ours, theirs = results.forecasts["ap"].values()
    assert ours[["cutoff", "lead"]].equals(theirs[["cutoff", "lead"]])
    assert set(ours["cutoff"].dt.hour) == {18}
    assert set(ours["lead"]) == {2, 3}
    assert_allclose(ours["y_pred"], AP[ours["cutoff"].dt.tz_localize(None)])
    assert results.scores.groupby("model")["rmse"].max()["issued"] == 2
    assert results.tasks[0].y.index[results.tasks[0].n_fit - 1] == ours["cutoff"][0]


def test_daily_forecasts_are_set_beside_daily_means(source):
    (task,) = make_tasks([source], against=issues("0h", ["0D", "1D"]))
    assert (task.y.index.freq, task.leads) == ("D", [1, 2])
    assert task.y.iloc[0] == AP[:8].mean()


def test_the_command_takes_a_file_as_people_save_it(source, tmp_path, capsys):
    table = issues("22h", ["24h", "27h"]).assign(other=1.5).iloc[:, ::-1]
    table.to_csv(tmp_path / "Ours.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    arguments = ["benchmark", str(source), "--against", str(tmp_path / "Ours.csv")]
    assert main([*arguments, "--models", "ar", "--output", str(tmp_path / "report")]) == 0
    assert "Ours has the lowest RMSE, 2.000" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="Issued"), "needs two"),
        (lambda t: t.rename(columns={"Ap": "ae"}), "--against-column"),
        (lambda t: t.assign(Valid=t["Issued"] - pd.Timedelta("1D")), "later time"),
    ],
)
def test_unclear_tables_are_refused(source, change, message):
    with pytest.raises(DataError, match=message):
        make_tasks([source], against=change(issues("22h", ["24h"])))


def test_several_tables_are_scored_on_their_common_origins(source, tmp_path, capsys):
    first, second = issues("22h", ["24h", "27h"]), issues("22h", ["27h", "30h"])[4:]
    second["Ap"] += 1
    arguments = ["benchmark", str(source), "--models", "ar", "--full"]
    for folder, table in (("a", first), ("b", second)):
        (tmp_path / folder).mkdir()
        table.to_csv(tmp_path / folder / "theirs.csv", index=False)
        arguments += ["--against", str(tmp_path / folder / "theirs.csv")]
    assert main(arguments) == 0
    assert "theirs 2" in capsys.readouterr().out
    results = benchmark([source], against={"AR": first, "b": second}, models=["ar"])
    scores = results.scores.set_index("model")
    assert scores["rmse"][["AR (issued)", "b"]].tolist() == [2, 3]
    assert set(zip(scores["lead"], scores["n"], strict=True)) == {(3, 5)}
    (tests,) = (own.table for own in results.report(False).sections if "each pair" in own.title)
    ratios = tests.set_index(["model", "against"])["RMSE ratio"]
    assert len(ratios) == 3
    assert ratios["AR (issued)", "b"] == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match="no origin and lead in common"):
        make_tasks([source], against=[first, issues("10h", ["24h", "27h"])])


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    """A stormy series, and the backtest that our own AR gives on it."""
    rng = np.random.default_rng(0)
    times = pd.date_range("2020", periods=3000, freq="3h", name="time", tz="UTC")
    y = pd.Series(lfilter([1], [1, -0.9], rng.normal(size=3000)), times, name="load").round(3)
    path = tmp_path_factory.mktemp("twin") / "load.csv"
    y.to_csv(path)
    cv = ExpandingWindowSplitter([1, 2, 3, 4], 2000, 8)
    return path, backtest(ARBaseline(), cv, y, coverage=0.9, threshold=4, side="above")


def against(twin, table, **options):
    return benchmark([twin[0]], against=table, models=["ar"], threshold=4, **options)


@pytest.mark.parametrize("label", ["cutoff", "Origin"])
def test_our_own_backtest_ties_with_itself_in_every_score(label, twin):
    results = against(twin, twin[1].rename(columns={"cutoff": label}))
    scores = results.scores.set_index(["model", "lead"]).sort_index()
    names = ["rmse", "coverage", "interval_score", "brier_skill", "roc_area"]
    assert_allclose(scores.loc["issued", names], scores.loc["AR", names], rtol=1e-6)
    days = results.storm_days().loc["load"]
    assert_allclose(days.loc["issued"], days.loc["AR"], rtol=1e-6)
    text = " ".join(results.summary().sections[0].text)
    assert "1.000 times that of issued (1.000 to 1.000)" in text
    assert "the stamp of the last row that it used" in text
    assert "lead 4 (12 h)" in text


def test_without_their_probability_ours_stands_apart(twin, tmp_path):
    (tmp_path / "report-figure-99-old.pdf").touch()
    results = against(twin, twin[1][["cutoff", "time", "y_pred"]], output=tmp_path)
    pod = results.storm_days().loc["load"].xs("pod", level="score")["value"]
    assert pod["AR"] == pod["issued"] < pod["AR (by its probability)"]
    report = (tmp_path / "report.html").read_text()
    table = twin[1]
    n_stormy = table["time"][table["y_true"] >= 4].dt.date.nunique()
    assert f"{n_stormy} of the {table['time'].dt.date.nunique()} days had a storm" in report
    figures = [path.read_bytes() for path in tmp_path.glob("*.pdf")]
    assert len(figures) == report.count("<img")
    assert all(own.startswith(b"%PDF") and b"/Type3" not in own for own in figures)


@pytest.mark.parametrize(
    ("names", "coverage"),
    [
        (["q0.1", "q0.5", "q0.9"], 0.8),
        (["0.025", "0.5", "0.975"], 0.95),
        (["load_p05", "load_p50", "load_p95"], 0.9),
        (["AutoETS-lo-80", "AutoETS", "AutoETS-hi-80"], 0.8),
        (["yhat_lower", "yhat", "yhat_upper"], 0.9),
    ],
)
def test_ours_get_the_interval_that_theirs_have(names, coverage, twin):
    table = twin[1][["cutoff", "time", "y_true", "lower", "y_pred", "upper"]]
    (task,) = make_tasks([twin[0]], against=table.set_axis(["cutoff", "ds", "y", *names], axis=1))
    assert task.coverage == coverage
    columns = ["lower", "y_pred", "upper"]
    assert_allclose(task.issued["issued"][columns], table[columns])


def test_a_backtest_as_guidance_is_known_a_step_after_its_cutoff_and_without_its_outcomes(twin):
    issued = read_issued(twin[1])
    assert (issued["issued"] - twin[1]["cutoff"] == pd.Timedelta("3h")).all()
    assert "y_true" not in issued
