"""People's own tables, in which a header alone would mislead. The values are invented."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sktime_bel.datasets import DataError, read

INPUTS = Path(__file__).parent / "inputs"


@pytest.mark.parametrize(
    ("file", "name", "at", "value"),
    [
        ("eight_kp_columns.csv", "kp", "2021-03-01 12:00", 14 / 3),
        ("iso_weeks_newest_first.csv", "units", "2021-12-13", 253),
        ("year_week.csv", "units", "2021-01-04", 204),
        ("yyyyww.csv", "units", "2021-01-04", 204),
        ("quarters_newest_first.csv", "sales", "2021-10-01", 139),
        ("hyphens_in_the_time.csv", "visits", "2021-06-17 06:00", 106),
        ("hyphens_without_seconds.csv", "visits", "2021-06-17 06:15", 125),
        ("date_in_four_columns.csv", "dst", "1981-02-03 00:00", -21),
        ("hr_is_a_heart_rate.csv", "hr", "2022-06-02", 71),
        ("long_name_with_fills.csv", "sunspots", "1831-04-02", np.nan),
        ("month_ends_long_name.csv", "sunspots", "1901-02-01", 4.1),
        ("aligned_blank_fields.txt", "total", "1950-01-01", 140.2),
        ("period_is_a_measurement.csv", "amplitude", 0, 0.9),
        ("sales_look_like_years.csv", "sales", 1, 2001),
        ("own_table_with_data_type.csv", "f107", "2022-01-03", 97.8),
        ("decimal_years_no_header.csv", "value", "1990-02-01", 180.1),
        ("hourly_stamped_at_half_past.csv", "dst", "2019-08-05 01:00", -9),
        ("workbook.xlsx", "dst", "2020-09-27 02:00", -41),
        ("unicode_text_export.txt", "dst", "2020-09-27 02:00", -41),
    ],
)
def test_tables_that_invite_a_wrong_guess(file, name, at, value):
    at = at if isinstance(at, int) else pd.Timestamp(at, tz="UTC")
    assert_allclose(read(INPUTS / file, name).loc[at], value)


def test_json_under_a_comment_is_called_invalid():
    with pytest.raises(DataError, match="not valid JSON"):
        read(INPUTS / "comment_line.json")


@pytest.mark.parametrize("labels", ["{:02d}", "dst_{}", "{:02d}:00", "Dst {:02d} UT"])
def test_a_column_for_each_hour(labels, save):
    days = pd.Index(["2020-01-01", "2020-01-02"], name="date")
    wide = pd.DataFrame(-np.arange(48).reshape(2, 24), days, map(labels.format, range(24)))
    series = read(save(wide.to_csv())).iloc[:, 0]
    assert_array_equal(series, -np.arange(48))
    assert series.index.freq == "h"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_spreadsheets_encodings(encoding, save):
    text = "Jahr\tTemperatur °C\r\n2000\t1,5\r\n2001\t2,5\r\n"
    assert read(save(text.encode(encoding)), "temperatur °c").tolist() == [1.5, 2.5]


def test_a_workbook_with_several_sheets_needs_a_choice(save):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name, level in (("North", 1), ("South", 2)):
            table = pd.DataFrame({"year": [2000, 2001], "x": level})
            table.to_excel(writer, sheet_name=name, index=False)
    path = save(book.getvalue(), "book.xlsx")
    with pytest.raises(DataError, match=r"'North', 'South'.*--sheet"):
        read(path)
    assert read(path, "x", sheet="south").tolist() == [2, 2]


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Number of Sunspots", "sunspots"),
        ("F10.7obs", "f107_observed"),
        ("F10.7adj", "f107"),
        ("SYM/H, nT", "sym-h"),
    ],
)
def test_long_names(label, name, save):
    series = read(save(f'date,"{label}"\n2020-01-01,70\n2020-01-02,99999\n2020-01-03,80\n'), name)
    assert_array_equal(series, [70, np.nan, 80])


def test_quoted_numbers_and_a_last_column_without_a_name(save):
    assert read(save('"1990","1"\n"1991","2"\n"1992","4"\n'), "value").tolist() == [1, 2, 4]
    assert read(save("x,year,\n5,1990,0\n7,1991,1\n"), "x").tolist() == [5, 7]
