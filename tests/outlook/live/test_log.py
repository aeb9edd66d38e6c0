"""The log loses no row, whatever has saved it."""

import csv
import gzip

import pandas as pd
import pytest

from sktime_bel.outlook.live import _log
from sktime_bel.outlook.live._wind import HOUR

START = pd.Timestamp("2024-05-20 16:40", tz="UTC")


def entries(hours_on):
    issued = START + hours_on * HOUR
    return pd.DataFrame(
        {
            "issued": issued,
            "replay": False,
            "quantity": ["kp", "dst", "dst"],
            "time": pd.date_range(issued.ceil("h"), periods=3, freq="h"),
            "lead": [1, 1, 2],
            "forecast": [7.125, -103.25, -1200.5],
            "lower": [5.5, -150.0, -1300.0],
            "upper": [9.0, -60.125, -1000.0],
            "probability": [0.999, 1.5e-7, 1.0],
            "persistence": [3.66667, 25.0, 25.0],
        }
    )


def resave(path, change=lambda rows: rows, encoding="utf-8", **layout):
    rows = pd.read_csv(path, parse_dates=["issued", "time"]).assign(replay="FALSE")
    layout = {"date_format": _log.ISO} | layout
    path.write_bytes(change(rows).to_csv(index=False, **layout).encode(encoding))


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": ";", "decimal": ",", "change": lambda rows: rows.assign(replay="FALSCH")},
        {"decimal": ","},
        {"sep": "\t", "encoding": "utf-16"},
        {"quoting": csv.QUOTE_ALL},
        {"date_format": "%m/%d/%Y %I:%M %p"},
        {"date_format": "%d.%m.%Y %H:%M", "sep": ";", "decimal": ","},
        {"change": lambda rows: rows.assign(note="geprüft").iloc[:, ::-1], "encoding": "cp1252"},
    ],
)
def test_a_log_that_a_spreadsheet_saved_carries_on(layout, tmp_path):
    path = tmp_path / "log.csv"
    untouched = tmp_path / "untouched.csv"
    for hours in (0, 1):
        _log.append(path, entries(hours))
    resave(path, **layout)
    resaved = path.read_bytes()
    for hours in (2, 3):
        _log.append(path, entries(hours))
    for hours in range(4):
        _log.append(untouched, entries(hours))
    assert path.read_bytes() == untouched.read_bytes()
    assert [copy.read_bytes() for copy in tmp_path.glob("log-resaved-*.csv")] == [resaved]


@pytest.mark.parametrize(
    "change", [lambda rows: rows.assign(issued="05/06/2024 16:40"), lambda rows: rows.iloc[:, :-1]]
)
def test_rows_that_cannot_be_read_for_certain_stay_in_the_copy(change, tmp_path):
    path = tmp_path / "log.csv"
    _log.append(path, entries(0))
    resave(path, change)
    resaved = path.read_bytes()
    with pytest.warns(UserWarning, match="starts anew, and its rows are in log-resaved-"):
        _log.append(path, entries(1))
    assert path.read_text() == _log.to_csv(entries(1))
    assert [copy.read_bytes() for copy in tmp_path.glob("log-resaved-*.csv")] == [resaved]


def test_another_program_s_log_is_left_alone(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("day,visitors\n2024-05-10,3\n")
    with pytest.raises(ValueError, match="not this outlook's log"):
        _log.append(path, entries(0))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["day,visitors\n2024-05-10,3\n"]


def test_a_long_log_is_packed_and_stays_bounded(tmp_path, monkeypatch):
    path = tmp_path / "log.csv"
    monkeypatch.setattr(_log, "_MOST_BYTES", 500)
    for hours in range(100):
        _log.append(path, entries(hours))
        if hours == 20:
            packed = [gzip.decompress(file.read_bytes()).decode() for file in tmp_path.glob("*.gz")]
            assert sum(text.count("\n") - 1 for text in [*packed, path.read_text()]) == 21 * 3
    assert path.stat().st_size < 1500
    assert len(list(tmp_path.iterdir())) == 21
