import io
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from sktime_bel import BELFISForecaster, registry
from sktime_bel.cli import main


@pytest.fixture
def data(driven, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y, X = driven(400)
    frame = pd.DataFrame({"dst": (20 * y - 230).round(), "bz": X["a"].round(1)}).rename_axis("time")
    frame.to_csv("all.csv")
    frame.to_csv("scores.csv")
    frame[:350].to_csv("old.csv")
    frame[340:].to_csv("new.csv")
    return frame


@pytest.fixture
def forecast(capsys):
    def run(line):
        assert main(["forecast", *line.split()]) == 0
        out, err = capsys.readouterr()
        return pd.read_csv(io.StringIO(out)), err

    return run


def test_piped_output_is_the_library_s_forecast(data, forecast):
    table, said = forecast("all.csv --target DST --inputs bz --horizon 2")
    f = BELFISForecaster().fit(data["dst"], data[["bz"]], [1, 2])
    expected = np.column_stack(
        [f.predict(), f.predict_interval(), f.predict_exceedance(-50, "below")]
    )
    np.testing.assert_allclose(table[["forecast", "lower", "upper", "probability"]], expected)
    assert table["time"].tolist() == ["2020-01-17T16:00:00Z", "2020-01-17T17:00:00Z"]
    assert "2020-01-01 00:00 to 2020-01-17 15:00 UTC, 400 steps of 1h" in said
    assert f"bz: 0.0% gaps, last {data['bz'].iloc[-1]:g} at 2020-01-17 15:00" in said


def test_order_of_rows_and_padding_do_not_matter(data, forecast):
    padded = data.reindex(pd.date_range(data.index[0], periods=420, freq="h", name="time"))
    padded[::-1].to_csv("other.csv", sep=";", decimal=",")
    pd.testing.assert_frame_equal(
        *(forecast(f"{name}.csv --target dst")[0] for name in ("all", "other"))
    )


@pytest.mark.parametrize("model", ["DBEL", "DBEL(pooling='global')"])
def test_a_long_table_is_a_panel(data, forecast, model, capsys, monkeypatch):
    sales = (data["dst"].rename("Sales") + 200).iloc[:100]
    parts = {"007": 3 * sales[20:90], "=north": sales, "new": sales[-2:]}
    long = pd.concat(parts, names=["Shop"]).reset_index().sample(frac=1, random_state=0)
    long.to_csv("long.csv", index=False, sep=";")
    options = f"--series-column shop --horizon 2 --model {model} --threshold 150 --explain"
    table, said = forecast(f"long.csv {options} --save m --output out.json --plot out.svg")
    assert "Read 3 series, of up to 100 steps" in said
    assert table["series"].unique().tolist() == ["007", "'=north", "new"]
    expected = registry.build(model).fit(pd.concat(parts).to_frame(), fh=[1, 2]).predict()
    rows = pd.DataFrame(json.loads(Path("out.json").read_text())["forecasts"]).set_index("series")
    np.testing.assert_allclose(rows.loc[list(parts), "forecast"], expected["Sales"], rtol=1e-3)
    assert rows.loc["007", "time"].iloc[0] == "2020-01-04T18:00:00Z"
    np.testing.assert_allclose(table.filter(like="part").sum(axis=1), table["forecast"])
    assert "=north" in Path("out.svg").read_text()

    Path("next.csv").write_text("time,shop,sales\n2020-01-04 18:00,007,500\n2020-01-05,late,7\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["forecast", "next.csv", "--load", "m"]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"007 +2020-01-04 19:00 +1 ", shown)
    assert re.search(r"late +2020-01-05 01:00 +1 +(7\.0|6\.9)", shown)


def test_several_columns_can_name_a_series(data, forecast):
    rows = {(store, item): data["bz"][:30] for store in ("a", "b") for item in (1, 2)}
    pd.concat(rows, names=["store", "item"]).to_csv("long.csv")
    table, _ = forecast("long.csv --series-column store,item --horizon 1 --model persistence")
    assert table["series"].tolist() == ["a/1", "a/2", "b/1", "b/2"]
    assert (table["forecast"] == data["bz"].iloc[29]).all()
    pd.concat({"early": data["bz"], "late": data["bz"][300:]}, names=["key"]).to_csv("long.csv")
    table, _ = forecast("long.csv --series-column key --horizon 1 --model ar --as-of 2020-01-05")
    assert table[["series", "time"]].to_numpy().tolist() == [["early", "2020-01-05T00:00:00Z"]]


def test_terminal_gets_a_table(data, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["forecast", "all.csv", "--target", "dst", "--threshold", "-100"]) == 0
    out = capsys.readouterr().out
    assert all(
        text in out for text in ("Dst (nT)", "90% interval", "P(≤ -100)", "2020-01-17 21:00")
    )


def test_kp_has_its_bounds_and_threshold(data, forecast, tmp_path):
    table, _ = forecast("kp --model dbel --coverage 0.999 --output kp.json --plot kp.png")
    assert table["lower"].min() == 0
    written = json.loads((tmp_path / "kp.json").read_text())
    assert (written["threshold"], written["side"]) == (14 / 3, "above")
    pd.testing.assert_frame_equal(pd.DataFrame(written["forecasts"]), table, check_dtype=False)
    assert (tmp_path / "kp.png").read_bytes().startswith(b"\x89PNG")


def test_scheduled_job_fits_once_then_updates(data, forecast):
    forecast("old.csv --target dst --inputs bz --horizon 3 --save m_v1.2")
    first, _ = forecast("new.csv --load m_v1.2 --save m_v1.2")
    f = BELFISForecaster().fit(data["dst"][:350], data[["bz"]][:350], [1, 2, 3])
    np.testing.assert_allclose(first["forecast"], f.update(data["dst"], data[["bz"]]).predict())
    pd.testing.assert_frame_equal(forecast("new.csv --load m_v1.2 --horizon 2")[0], first[:2])
    stale, said = forecast("old.csv --load m_v1.2")
    pd.testing.assert_frame_equal(stale, first)
    assert "Warning: The data end at" in said


def test_scheduled_job_bears_an_outage_but_not_other_data(data, forecast, capsys):
    forecast("old.csv --target dst --inputs bz --horizon 1 --save model")
    data[340:].assign(bz=np.nan).to_csv("outage.csv")
    table, said = forecast("outage.csv --load model")
    assert table.notna().all(axis=None)
    assert "bz: 100.0% gaps, no observation" in said
    for options, message in (
        ("--target bz", "forecasts dst"),
        ("--step 2h", "steps of"),
        ("--horizon 2", "1 steps"),
    ):
        assert main(["forecast", "new.csv", "--load", "model", *options.split()]) == 1
        assert message in capsys.readouterr().err


def test_short_series_gets_intervals_and_a_shorter_one_a_forecast(data, forecast):
    data[:10].to_csv("short.csv")
    table, _ = forecast("short.csv --target dst")
    assert table["forecast"].between(table["lower"], table["upper"]).all()
    data[:6].to_csv("short.csv")
    table, said = forecast("short.csv --target dst --model WindowForecaster")
    assert list(table) == ["time", "lead", "forecast"]
    assert "too short" in said


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast missing.csv", "missing.csv"),
        ("forecast all.csv", "--target: dst, bz"),
        ("forecast all.csv --target kp", "dst, bz"),
        ("forecast all.csv --target dst --model nonsense", "must be one of"),
        ("forecast all.csv --target dst --horizon 0", "--horizon"),
        ("forecast all.csv --target dst --threshold G1", "moderate, intense"),
        ("forecast all.csv --target dst --output all.csv", "would overwrite a source"),
        ("forecast a*.csv --target dst --save ./all.csv", "would overwrite a source"),
        ("forecast all.csv --target dst --output out.xlsx", ".csv or .json"),
        ("forecast all.csv --target dst --plot no/such.png", "folder that exists"),
        ("forecast all.csv --target dst --save old.csv", "not a saved model"),
        ("benchmark sunspots --output all.csv", "needs a folder"),
        ("benchmark scores.csv --output .", "would overwrite a source"),
        ("reproduce belim --output all.csv/report", "needs a folder"),
        ("forecast all.csv --load all.csv", "all.csv: It is not a saved forecaster"),
        ("forecast all.csv --frobnicate", "--frobnicate"),
        ("benchmark sunspots --models nonsense", "No model could be scored"),
        ("benchmark sunspots --backend spark", "backend must be"),
    ],
)
def test_errors_are_brief(data, capsys, line, message):
    assert main(line.split()) != 0
    out, err = capsys.readouterr()
    lines = [line for line in err.splitlines() if not line.startswith("[")]
    assert out == ""
    assert len(lines) <= 2
    assert message in err


def test_help_does_not_import_the_numerical_stack():
    script = (
        "import sys; from sktime_bel.cli import main; main(['forecast', '--help']); "
        "sys.exit(bool({'numpy', 'pandas', 'sktime', 'numba'} & set(sys.modules)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "pickle" in done.stdout


@pytest.mark.filterwarnings("ignore")
def test_saved_foreign_model_takes_in_the_new_rows(data, forecast):
    model = "--target dst --model StatsModelsARIMA(order=(2,0,0))"
    forecast(f"old.csv {model} --save model")
    pd.testing.assert_frame_equal(
        forecast("new.csv --load model --allow-pickle")[0], forecast(f"all.csv {model}")[0]
    )


def test_model_pickled_in_python_keeps_its_leads(data, forecast, tmp_path):
    f = BELFISForecaster().fit(data["dst"], fh=[1, 6])
    (tmp_path / "model").write_bytes(pickle.dumps(f))
    table, _ = forecast("all.csv --load model")
    assert table["lead"].tolist() == [1, 6]
    assert pd.to_datetime(table["time"]).tolist() == f.predict().index.tolist()


def test_foreign_model_keeps_to_the_quantity_s_range(forecast):
    table, said = forecast("sunspots --model NaiveForecaster")
    assert table["lower"].tolist() == [0] * 6
    assert "309 steps of 1 yr" in said


def test_control_characters_in_a_name_stay_text(tmp_path, capsys):
    rows = "".join(f"{1950 + k},{k % 7}\n" for k in range(40))
    (tmp_path / "t.csv").write_text(f"year,a\x1b[2J\x07b\n{rows}")
    plot = tmp_path / "fan.svg"
    assert main(["forecast", str(tmp_path / "t.csv"), "--model", "ar", "--plot", str(plot)]) == 0
    said = capsys.readouterr().err
    assert "\x1b" not in said
    assert r"a\x1b[2j\x07b" in said
    assert ElementTree.parse(plot).getroot().tag.endswith("svg")


def test_newer_inputs_move_the_origin(data, forecast, tmp_path):
    data.assign(dst=data["dst"][:-2]).to_csv("late.csv")
    table, said = forecast("late.csv --target dst --inputs bz --output out.json --plot out.png")
    assert table["time"][0] == "2020-01-17T16:00:00Z"
    assert "dst is nowcast from the newer inputs" in said
    nowcasts = json.loads((tmp_path / "out.json").read_text())["nowcasts"]
    assert [row["lead"] for row in nowcasts] == [-1, 0]
    table, _ = forecast("late.csv --target dst --inputs bz --model persistence")
    assert table["time"][0] == "2020-01-17T14:00:00Z"


def test_as_of_gives_the_forecast_of_that_time(data, forecast, capsys):
    then, said = forecast("all.csv --target dst --as-of 2020-01-15T14:59 --save model")
    earlier, warned = forecast("old.csv --target dst")
    pd.testing.assert_frame_equal(then, earlier)
    assert "stale" not in said
    assert "Warning: The data are stale" in warned
    assert main(["forecast", "all.csv", "--load", "model", "--as-of", "2020-01-15T13:59"]) == 1
    assert "past --as-of" in capsys.readouterr().err


def test_load_keeps_what_was_asked_and_takes_a_single_row(data, forecast):
    asked = "--threshold -30 --threshold intense --coverage 0.5"
    forecast(f"old.csv --target dst --inputs bz {asked} --save model")
    data[350:351].to_csv("row.csv")
    table, _ = forecast("row.csv --load model")
    f = BELFISForecaster().fit(data["dst"][:350], data[["bz"]][:350], range(1, 7))
    f.update(data["dst"][350:351], data[["bz"]][350:351])
    expected = [f.predict_interval(coverage=0.5), *map(f.predict_exceedance, (-30, -100))]
    columns = ["lower", "upper", "probability", "probability_intense"]
    np.testing.assert_allclose(table[columns], np.column_stack(expected))
    data[350:351].assign(dst=np.nan).to_csv("row.csv")
    assert forecast("row.csv --load model")[0]["time"].equals(table["time"])


def test_explain_adds_the_parts(data, forecast):
    table, _ = forecast("all.csv --target dst --inputs bz --model ar --explain --plot why.png")
    assert table["part: last value"].tolist() == [data["dst"].iloc[-1]] * 6
    np.testing.assert_allclose(table.filter(like="part: ").sum(axis=1), table["forecast"])


@pytest.mark.parametrize("slip", ["NORTH", "north."])
def test_a_misspelt_series_is_named(data, forecast, slip):
    pd.concat({"north": data["bz"][:30], slip: data["bz"][30:31]}, names=["key"]).to_csv("long.csv")
    _, said = forecast("long.csv --series-column key --horizon 1 --model persistence")
    assert f"'north' and '{slip}' are read as two series" in said


@pytest.mark.parametrize("shops", ["a", "ab"])
def test_rows_after_the_last_observation_hold_inputs_that_are_known_ahead(data, forecast, shops):
    rng = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([list(shops), data.index[:200]], names=["shop", "time"])
    table = pd.DataFrame({"offer": rng.integers(2, size=len(rows))}, rows)
    is_past = rows.get_level_values("time") < data.index[194]
    table["units"] = (100 + 30 * table["offer"] + rng.normal(size=len(rows))).where(is_past)
    table.to_csv("sales.csv")
    line = "sales.csv --target units --inputs offer" + " --series-column shop" * (len(shops) > 1)
    for options in ("--model BELFIS(known_ahead=True) --save m --plot m.png", "--load m --explain"):
        found, _ = forecast(f"{line} {options}")
        np.testing.assert_allclose(found["forecast"], 100 + 30 * table["offer"][~is_past], atol=2)


@pytest.mark.parametrize("option", ["", "--series-column site --model BELFIS(pooling='global')"])
def test_a_daily_season_keeps_the_local_clock_over_summer_time(data, forecast, option):
    times = pd.date_range("2023-02-01", "2023-03-29", freq="h", tz="Europe/Berlin", name="time")
    load = (
        20 + 80 * times.hour.isin(range(8, 18)) + np.random.default_rng(0).normal(size=len(times))
    )
    table = pd.DataFrame({"site": "a", "load": load}, times)
    table[:-24].to_csv("old.csv")
    table[-24:].to_csv("new.csv")
    forecast(f"old.csv --horizon 8 --save model {option}")
    found, _ = forecast("new.csv --load model --plot out.png")
    # The day begins at 08:00 in Berlin, which has become 06:00 in UTC.
    assert found["time"].iloc[-1] == "2023-03-29T06:00:00Z"
    np.testing.assert_allclose(found["forecast"][-2:], [20, 100], atol=5)


def test_a_column_of_times_names_no_series(data, capsys):
    assert main(["forecast", "all.csv", "--series-column", "time"]) != 0
    assert "holds the times" in capsys.readouterr().err
