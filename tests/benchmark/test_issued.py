import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sktime_bel.benchmark import benchmark, make_tasks
from sktime_bel.cli import main
from sktime_bel.datasets import DataError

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
