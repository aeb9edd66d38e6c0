import io
import json

import numpy as np
import pandas as pd
import pytest

from sktime_bel.baselines import ARBaseline
from sktime_bel.cli import main
from sktime_bel.context import Cycle
from sktime_bel.datasets import read
from sktime_bel.outlook import target_and_inputs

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
    assert found["height"]["lower"] < 160 < found["height"]["upper"] < 240


def test_leads_between_the_models_of_a_smooth_series_do_not_swing(data_dir):
    y = read(data_dir / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed")
    f = ARBaseline().fit(y, fh=range(6, 97, 6))
    assert Cycle() in f.context_
    assert f.predict(range(1, 97)).diff().abs().max() < 10


def test_our_smoothing_is_silsos(data_dir):
    ours, _ = target_and_inputs(read(data_dir / "silso/SN_m_tot_V2.0.csv"), "sunspots_smoothed", [])
    theirs = read(data_dir / "silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed")
    assert (ours - theirs)[:"2020"].abs().max() < 0.11
