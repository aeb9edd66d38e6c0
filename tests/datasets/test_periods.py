"""Weeks, quarters, wide tables and JSON records."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktime_bel import BELFISForecaster
from sktime_bel.cli import main
from sktime_bel.datasets import DataError, read, read_long

INPUTS = Path(__file__).parent / "inputs"


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="table.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return save


def check(series, times):
    """The values count the periods, of which the third is absent."""
    assert series.index.tz_localize(None).tolist() == list(times)
    np.testing.assert_array_equal(
        series, np.where(np.arange(len(times)) == 2, np.nan, range(len(times)))
    )


def rows(labels):
    return [f"{label},{k}" for k, label in enumerate(labels) if k != 2][::-1]


@pytest.mark.parametrize(
    ("header", "spelled"),
    [
        ("period", "%G-W%V"),
        ("", "%GW%V"),
        ("when", "w%V %G"),
        ("date", '"Week %V, %G"'),
        ("kw", "%V/%G"),
        ("week", "%G-%V"),
        ("week", "%G%V"),
        ("date", "%G%V"),
        ("time", "%G-W%V-1"),
        ("Year,Week", "%G,%V"),
        ("week_no,year", "W%V,%G"),
        ("year,month,week", "%G,%m,%V"),
    ],
)
def test_iso_weeks(header, spelled, saved):
    weeks = pd.date_range("2020-11-02", periods=30, freq="W-MON")
    table = read(saved(f"{header},units", *rows(weeks.strftime(spelled))))
    assert list(table) == ["units"]
    check(table["units"], weeks)


@pytest.mark.parametrize(
    ("header", "year", "n_weeks", "first"),
    [
        ("YEAR,WEEK", 2014, 53, "2014-11-30"),  # ISO's 2014 has no week 53,
        ("YEAR,WEEK", 2015, 52, "2015-12-06"),  # and its 2015 has one.
        ("MMWR Year,MMWR Week", 2018, 52, "2018-12-02"),
    ],
)
def test_us_health_weeks(header, year, n_weeks, first, saved):
    labels = [f"{year},{k}" for k in range(49, n_weeks + 1)]
    labels += [f"{year + 1},{k}" for k in range(1, 9)]
    found = read(saved(f"{header},cases", *rows(labels)), "cases")
    check(found, pd.date_range(first, periods=len(labels), freq="W-SUN"))


@pytest.mark.parametrize("spelled", ["Q{q} {y}", "Q{q}_{s}", "{q}Q{s}", "{y}_q{q}", "Qtr {q} '{s}"])
def test_quarters_across_a_century(spelled, saved):
    times = pd.date_range("1998", periods=14, freq="QS")
    labels = [spelled.format(q=t.quarter, y=t.year, s=f"{t:%y}") for t in times]
    check(read(saved("label,sales", *rows(labels)), "sales"), times)


def test_months_as_a_spreadsheet_turns_them_round(saved):
    times = pd.date_range("2018", periods=15, freq="MS")
    check(read(saved("Month,sales", *rows(times.strftime("%y-%b"))), "sales"), times)


@pytest.mark.parametrize("spelled", ["%Y-%m-%d_%H-%M-%S", "%d.%m.%Y %H.%M", "%Y-%m-%d %Hh%M"])
def test_times_without_colons(spelled, saved):
    times = pd.date_range("2021-06-17 22:30", periods=6, freq="h")
    check(read(saved("time,visits", *rows(times.strftime(spelled))), "visits"), times)


def test_numbered_steps_keep_their_order_and_their_gaps(saved):
    found = read(saved("label,sales", *rows(f"Day {k}" for k in range(8))), "sales")
    assert found.dropna().to_dict() == {k: k for k in range(8) if k != 2}


@pytest.mark.parametrize(
    ("header", "labels", "message"),
    [
        ("when", ["Jan", "Feb", "Mar", "Apr"], "Column when seems to hold the times"),
        ("season", ["Spring 2020", "Fall 2020", "Spring 2021"], "Column season seems"),
        ("quarter", ["first", "second", "third"], "Column quarter seems"),
        ("day", ["17-Jan", "18-Jan", "19-Jan", "20-Jan"], "a day without its year"),
        ("week", ["2021-W51", "2021-W52", "2021-W54", "2021-W53"], "2021 has no week 5"),
        ("q", ["Q1 2020", "Q2 2020", "", "Q5 2020"], "does not exist"),
        ("q", ["Q1 2020", "Q2 2020", "", "Q3 2020", "soon"], "'soon' is not a quarter"),
        ("time", ["2021-06-17 06 00 00", "2021-06-17 07 00 00"], "not a valid date"),
    ],
)
def test_times_that_cannot_be_read_are_named(header, labels, message, saved):
    with pytest.raises(DataError, match=message):
        read(saved(f"{header},sales", *rows(labels)))


DAYS = pd.date_range("2024-01-10", periods=1200)


@pytest.mark.parametrize(
    ("labels", "last"),
    [
        (DAYS.strftime("%Y-%m-%d"), DAYS[-1]),
        (DAYS[:20].strftime("%-m/%-d/%y"), DAYS[19]),
        (range(1990, 2010), pd.Timestamp("2009")),
        ([f"2020-W{k:02d}" for k in range(1, 9)], pd.Timestamp("2020-02-17")),
        ([f"W{k}" for k in range(52)], 51),
        ([f"d_{k}" for k in range(1, 31)], 30),
    ],
)
def test_a_wide_table(labels, last, saved):
    n = len(labels)
    lines = ["Sales by shop", "", ";".join(map(str, ["shop", "area", *labels, "total"]))]
    lines += [f"{name};7;" + "".join(f"{k},5;" for k in range(n)) + "0" for name in ("a", "b")]
    lines[-1] = lines[-1].replace(";1,5;", ";;")
    found = read_long(saved(*lines), "Shop")
    assert found["a"]["value"].tolist() == [k + 0.5 for k in range(n)]
    assert np.isnan(found["b"]["value"].iloc[1])
    assert str(found["b"].index[-1]).startswith(str(last))
    with pytest.raises(DataError, match=r"stand in the header.*--series-column shop"):
        read(saved(*lines))


def test_numbered_columns_beside_dates_are_no_times(saved):
    lines = ["date,shop,t1,t2,t3,t4", *(f"2024-01-0{k},a,1,2,3,{k}" for k in range(1, 5))]
    assert read(saved(*lines), "t4").tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("layout", ["records", "under a key", "columns", "arrays"])
def test_json_is_a_table(layout, saved):
    columns = {"date": ["2024-01-01", "2024-01-02", "2024-01-03"], "units": [1.125, None, "3"]}
    arrays = list(zip(*columns.values(), strict=True))
    records = [dict(zip(columns, row, strict=True)) for row in arrays]
    layouts = {"under a key": {"count": 3, "data": records}, "arrays": [list(columns), *arrays]}
    content = (layouts | {"records": records, "columns": columns})[layout]
    np.testing.assert_array_equal(read(saved(json.dumps(content)), "units"), [1.125, np.nan, 3])


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("json_records.json", "--series-column energy --target flux", [3e-8, 2e-6]),
        ("wide_dates.csv", "--series-column shop", [70, 260, 3060]),
    ],
)
def test_the_command_forecasts_each_series(file, options, expected, tmp_path):
    output = tmp_path / "out.csv"
    arguments = [str(INPUTS / file), *options.split(), "--horizon=1", f"--output={output}"]
    assert main(["forecast", *arguments]) == 0
    assert pd.read_csv(output)["forecast"].tolist() == pytest.approx(expected, rel=0.03)


def test_a_long_frame_and_absent_zeros_are_told_their_cure():
    long = pd.DataFrame({"unique_id": "a", "ds": DAYS[:40], "y": np.arange(40.0)})
    with pytest.raises(TypeError, match=r"set_index\(\['unique_id', 'ds'\]\)\[\['y'\]\]"):
        BELFISForecaster().fit(long)
    sold = pd.Series(2.0, DAYS[:300])[np.random.default_rng(0).random(300) < 0.15]
    with pytest.raises(ValueError, match=r"zeros.*fillna\(0\)"):
        BELFISForecaster().fit(sold.cumsum() % 3 + 1)
