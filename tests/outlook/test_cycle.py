import io
import json

import numpy as np
import pandas as pd
import pytest

from sktime_bel.baselines import ARBaseline
from sktime_bel.benchmark import make_tasks
from sktime_bel.cli import main
from sktime_bel.context import Cycle
from sktime_bel.datasets import read
from sktime_bel.datasets.toolkit import with_smoothed
from sktime_bel.outlook import Outlook, target_and_inputs

MONTHS = pd.date_range("1900", "1990-12", freq="MS", name="date")
# Minima in 1988 and 1999, and a maximum of 150 in July 1993.
SPOTS = 150 * np.sin(np.pi * np.arange(len(MONTHS)) / 132) ** 2
SPOTS = pd.Series(SPOTS + np.random.default_rng(0).gamma(2, 4, len(MONTHS)), MONTHS, name="ssn")


@pytest.mark.parametrize(
    ("options", "first"), [("--horizon 72", "1991-01"), ("--target sunspots_smoothed", "1990-07")]
)
def test_the_next_extreme_has_silsos_dates(options, first, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SPOTS.to_csv("spots.csv")
    assert main(f"forecast spots.csv --model ar --output out.json {options}".split()) == 0
    out, err = capsys.readouterr()
    table = pd.read_csv(io.StringIO(out))
    assert table["time"][0].startswith(first)
    assert table["lower"].min() >= 0
    assert "Next maximum" in err
    found = json.loads((tmp_path / "out.json").read_text())["next_extreme"]
    assert "1993-04" <= found["time"]["median"] <= "1993-10"
    assert found["height"]["lower"] < 165  # From 120 to 162, by the noise's seed.
    assert 160 < found["height"]["upper"] < 240


def test_leads_between_the_models_of_a_smooth_series_do_not_swing(data_dir):
    y = read(data_dir / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed")
    f = ARBaseline().fit(y, fh=range(6, 97, 6))
    assert any(isinstance(piece, Cycle) for piece in f.context_)
    assert f.predict(range(1, 97)).diff().abs().max() < 10


def test_the_cycles_age_is_kept_where_its_rise_adds_nothing(data_dir):
    y = read(data_dir / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed").dropna()[:"1964"]
    monthly = read(data_dir / "silso/SN_m_tot_V2.0.csv").reindex(y.index)
    assert Cycle() in ARBaseline().fit(y, monthly, fh=12).context_


def test_our_smoothing_is_silsos(data_dir):
    ours, _ = target_and_inputs(read(data_dir / "silso/SN_m_tot_V2.0.csv"), "sunspots_smoothed", [])
    theirs = read(data_dir / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed")
    assert (ours - theirs)[:"2020"].abs().max() < 0.11


def test_both_extremes_are_reported(tmp_path):
    SPOTS.to_csv(tmp_path / "spots.csv")
    options = f"--model ar --target sunspots_smoothed --output {tmp_path}/out.json"
    assert main(["forecast", str(tmp_path / "spots.csv"), *options.split()]) == 0
    found = json.loads((tmp_path / "out.json").read_text())
    assert found["next_extreme"] == found["next_maximum"]
    time, height = found["next_minimum"]["time"], found["next_minimum"]["height"]
    assert "1997-06" < time["lower"] <= "1999-01" <= time["upper"] < "2000-06"
    assert 5 < height["lower"] < 9 < height["upper"] < 20


def both(later_gain=1.0):
    flux = (66 + 0.6 * SPOTS)["1960":].rename("f107")
    flux["1980":] *= later_gain
    return pd.concat([SPOTS.rename("sunspots"), flux], axis=1)


@pytest.mark.parametrize("given", ["sunspots", "sunspots_smoothed"])
def test_the_flux_goes_back_as_far_as_the_sunspots(given):
    data = with_smoothed(both(), "sunspots_smoothed")
    y = Outlook.fit(data[["f107", given]], "f107_smoothed", model="ar").y
    np.testing.assert_allclose(y, 66 + 0.6 * data["sunspots_smoothed"].dropna(), atol=0.01)


def test_the_earlier_flux_is_scaled_by_the_fitting_rows_and_never_scored(tmp_path):
    tasks = []
    for gain in (1.0, 1.5):
        both(gain).to_csv(tmp_path / "sun.csv")
        tasks += make_tasks([tmp_path / "sun.csv"], target="f107_smoothed", test_start="1980")
    pd.testing.assert_series_equal(*(task.y[: task.n_fit] for task in tasks))
    task = tasks[0]
    times = [task.time_at(row) for row in (0, task.n_estimated, task.n_fit)]
    assert times == ["1901-01-01", "1961-01-01", "1980-01-01"]


def test_the_flux_stays_above_the_quiet_sun_s(data_dir):
    y = read(data_dir / "celestrak/SW-All.csv", "f107")[:"2008-06"]
    with pytest.warns(UserWarning, match="wild"):
        paths = ARBaseline().fit(y, fh=range(1, 46)).sample_paths(1000, random_state=0)
    assert y.min() < 64 <= paths.min(axis=None)


@pytest.mark.parametrize("time", ["2009-01", "2019-01", "2019-06"])
def test_a_minimum_that_is_under_way_is_not_skipped(time, data_dir):
    data = read(data_dir / "silso/SN_ms_tot_V2.0.csv", as_of=time)
    first = Outlook.fit(data, horizon=186, model="ar").next_extreme()
    assert first.kind == "minimum"
    assert abs(first.times[1].year - int(time[:4])) <= 1


def test_a_maximum_that_has_passed_is_not_the_next(data_dir):
    y = read(data_dir / "silso/SN_ms_tot_V2.0.csv").dropna()[:"2025-05"]
    # About 5% of the paths still top October 2024, so at a coverage of 0.9 the seed would decide.
    minimum, maximum = Outlook.fit(y, horizon=186).next_extremes(coverage=0.8)
    assert minimum.kind == "minimum"
    assert 2032 <= maximum.times[0].year < maximum.times[2].year <= 2040
