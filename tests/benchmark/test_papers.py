import pandas as pd
import pytest

from sktime_bel.benchmark import _dbel_paper
from sktime_bel.cli import main


def test_dbel_paper(data_dir, tmp_path, monkeypatch):
    monkeypatch.delitem(_dbel_paper._MODELS, "MLP, ours")  # Slow, and tested as a baseline.
    source = data_dir / "indices_1976_1996.csv"
    assert main(["reproduce", "dbel", str(source), "--output", str(tmp_path)]) == 0

    def table(name):
        return pd.read_csv(tmp_path / f"{name}.csv", index_col=0)

    assert table("protocol")["found"].tolist() == [184_100, 135_832, 184_100]
    assert table("table-3").loc["DBEL, as published", "Kp RMSE"] == pytest.approx(0.68, abs=0.06)
    assert table("table-6").loc["Persistence", "Dst RMSE"] == pytest.approx(4.10, abs=0.01)
    assert table("two-readings-of-eq-4-and-6")["Dst RMSE"].iloc[0] > 100
    assert (table("ae-with-the-fill-value-scored")["with fill COR"] > 0.999).all()
    assert table("hourly-against-3-hourly-kp").loc["Persistence", "3-hourly RMSE"] == pytest.approx(
        0.87, abs=0.01
    )
    assert len(list(tmp_path.glob("table-[2-6].csv"))) == 5
    assert len(list(tmp_path.glob("figure-[3-8].png"))) == 6


def test_dbel_paper_needs_its_years(tmp_path, capsys):
    index = pd.date_range("2020", periods=30, freq="h", name="time")
    pd.DataFrame({"kp": 1.0, "dst": 2.0, "ae": 3.0}, index).to_csv(tmp_path / "new.csv")
    assert main(["reproduce", "dbel", str(tmp_path / "new.csv"), "--output", str(tmp_path)]) == 1
    assert "1976 to 1996" in capsys.readouterr().err


def test_belim_paper(tmp_path):
    assert main(["reproduce", "belim", "--output", str(tmp_path)]) == 0
    lorenz, sunspots = (pd.read_csv(tmp_path / f"table-{k}.csv", index_col=0) for k in (1, 2))
    assert lorenz.loc["NARX-Elman"].dropna().tolist() == [1.9e-10]
    assert lorenz.loc["Least squares, 9 lags", "our default"] < 1e-12
    assert sunspots.loc["Least squares, 9 lags", "our default"] == pytest.approx(0.113, abs=0.001)
    assert sunspots.loc[["BELFIS", "BELRFS", "ANFIS"]].notna().all(axis=None)
    assert len(list(tmp_path.glob("*.png"))) == 3
