"""Publishers' rows of numbers, however they were saved. The values are invented."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from sktime_bel.datasets import DataError, read
from sktime_bel.quantities import quantity

INPUTS = Path(__file__).parent / "inputs"
GFZ, OMNI, LISIRD = "gfz_daily_saved_as_csv.csv", "omni_5min.asc", "lisird_flux.csv"
MONTHS, ESTIMATE = "silso_monthly_hemispheres.csv", "silso_estimated.csv"


def text_of(file):
    return (INPUTS / file).read_text()


@pytest.mark.parametrize(
    ("file", "name", "at", "value"),
    [
        ("slash_between_date_and_time.csv", "dst", "2021-03-01 05:00", -21),
        (LISIRD, "f107_observed", "2016-04-06", 97.6),
        (LISIRD, "f107", "2016-04-09", 105.9),
        (MONTHS, "sunspots", "2001-03-01", 99.9),
        (MONTHS, "sunspots_north", "2001-03-01", 21.2),
        ("silso_daily_hemispheres.csv", "sunspots", "2001-05-04", 121),
        ("silso_daily_hemispheres.csv", "sunspots_south", "2001-05-04", 88),
        (ESTIMATE, "sunspots", "2025-06-05", 123),
        (GFZ, "kp", "2010-02-03 09:00", 14 / 3),
        (OMNI, "sym-h", "2015-03-17 04:10", 7),
        (OMNI, "sym-h", "2015-03-17 04:05", -1),
        (OMNI, "bz", "2015-03-17 04:35", nan),
        ("feed_padded_with_nul.json", "dst", "2026-02-01 03:00", -59),
        ("feed_with_stray_tail.json", "dst", "2026-02-01 03:00", -59),
        ("feed_with_infinity.json", "dst", "2026-02-01 06:00", nan),
    ],
)
def test_known_values(file, name, at, value):
    assert_allclose(read(INPUTS / file, name)[pd.Timestamp(at, tz="UTC")], value)


def grouped(table, thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    cells = table.astype(object).map(lambda value: f"{value:,}".translate(marks))
    return cells.to_csv(sep=";", header=False, index=False)


def workbook(table):
    table.to_excel(book := io.BytesIO(), header=False, index=False, startrow=2, startcol=1)
    return book.getvalue()


def by_numpy(table):
    np.savetxt(text := io.StringIO(), table)
    return text.getvalue()


SAVED = {
    "stray title": lambda t: "Table 1,,,\n" + t.to_csv(header=False, index=False),
    "numbered columns": lambda t: t.to_csv(index=False),
    "numbered rows": lambda t: t.to_csv(),
    "semicolons": lambda t: t.to_csv(header=False, index=False, sep=";", decimal=","),
    "quoted commas": lambda t: t.to_csv(header=False, index=False, decimal=","),
    "tabs, newest first": lambda t: t[::-1].to_csv(header=False, index=False, sep="\t"),
    "thousands": lambda t: grouped(t, ".", ","),
    "exponents": by_numpy,
    "workbook": workbook,
}


@pytest.mark.parametrize("file", [GFZ, OMNI, MONTHS, ESTIMATE])
def test_rows_read_the_same_however_they_were_saved(file, save):
    text = text_of(file).replace(";", " ").replace(",", " ")
    table, clean = pd.read_csv(io.StringIO(text), sep=r"\s+", header=None), read(INPUTS / file)
    for name, resave in SAVED.items():
        pd.testing.assert_frame_equal(read(save(resave(table))), clean, obj=name)


def test_an_emptied_cell_is_a_gap_and_shifts_nothing(save):
    data = read(save(text_of(MONTHS).replace("100.9; 68.8", "100.9;").replace(" 43.8", "n/a")))
    assert_array_equal(data[:2], [[100.9, nan, 32.1], [65.5, nan, 21.7]])


def test_a_damaged_first_row_is_not_taken_for_a_title(save):
    with pytest.raises(DataError, match="Row 1: '#DIV/0!' is not a number"):
        read(save(text_of(MONTHS).replace("100.9", "#DIV/0!")))


def test_a_row_that_lacks_a_word_is_refused_whatever_its_length(save):
    rows = text_of(OMNI).splitlines(keepends=True)
    rows[5] = rows[5].replace(" 14.2 -2.1", " 14.200001")
    with pytest.raises(DataError, match="Row 6 has 48 fields, not 49"):
        read(save("".join(rows)))


def test_under_the_users_own_header_the_rows_are_the_users_table(save):
    data = read(save("year;month;when;total;n;s;a;b;c;d;e;f;flag\n" + text_of(MONTHS)))
    assert data["total"].iloc[0] == 100.9


def test_one_minute_omni_has_every_words_fill(layouts, save):
    fills = {14: 9999.99, 18: 9999.99, 19: 9999.99, 22: 99999.9, 26: 999.99, 28: 99.99}
    fills |= dict.fromkeys((38, 39, 40, 42), 99999)
    rows = [layouts["omni_minute"](2015, 76, 4, m, fills if m == 1 else {}) for m in range(3)]
    data = read(save("".join(rows)))
    assert data.index.equals(pd.date_range("2015-03-17 04:00", periods=3, freq="min", tz="UTC"))
    assert data.iloc[1].isna().all()
    wind = {"b": 14, "by": 18, "bz": 19, "speed": 22, "density": 26, "pressure": 28}
    assert data.iloc[2].to_dict() == wind | {"ae": 38, "al": 39, "au": 40, "sym-h": 42}


def test_smoothed_hemispheres_show_when_known(save):
    data = read(save(text_of(MONTHS), "SN_ms_hem_V2.0.csv"))
    assert data.index[0] == pd.Timestamp("2001-07", tz="UTC")
    assert list(data) == ["sunspots_smoothed", "sunspots_north_smoothed", "sunspots_south_smoothed"]
    assert [quantity(name).known_after for name in data] == [6, 6, 6]
    pd.testing.assert_frame_equal(read(save(data.to_csv())), data)


@pytest.mark.parametrize("order", [1, -1])
def test_silsos_estimate_yields_to_its_provisional_number(order, save):
    files = [save("2025;06;01;2025.415; 150; 9.0; 30;0\n"), INPUTS / ESTIMATE][::order]
    assert read(files, "sunspots").tolist()[:2] == [150, 64]


@pytest.mark.parametrize(
    ("label", "spell"),
    [
        ("Julian Date", lambda t: f"{t.to_julian_date():.3f}"),
        ("milliseconds since 1970-01-01", lambda t: int(1000 * t.timestamp())),
        ("yyyy-MM-dd'T'HH:mm:ss.SSS", lambda t: t.isoformat()),
    ],
)
def test_lisirds_day_is_its_reading_nearest_noon(label, spell, save):
    # One reading at Ottawa's noon, then three, then a day whose noon has not come.
    hours = [17, 24 + 17, 24 + 20, 24 + 23, 48 + 17]
    times = pd.Timestamp("1991-05-31") + pd.to_timedelta(hours, "h")
    rows = "".join(f"{spell(time)},{100 + k}\n" for k, time in enumerate(times))
    flux = read(save(f"time ({label}),observed_flux (solar flux unit (SFU))\n{rows}"))
    assert flux["f107_observed"].tolist() == [100, 102]
    assert flux.index[0] == pd.Timestamp("1991-05-31", tz="UTC")


def test_monthly_means_under_lisirds_labels_keep_their_step(save):
    rows = "".join(f"2020-0{month}-01,7{month},8{month}\n" for month in (1, 2, 3))
    flux = read(save(f"date,observed_flux,adjusted_flux\n{rows}"), "f107")
    assert (flux.tolist(), flux.index.freq) == ([81, 82, 83], "MS")


def test_json_that_is_cut_short_or_holds_two_documents_is_refused(save):
    whole = json.dumps([{"time_tag": f"2026-02-01T0{h}:00:00", "dst": -h} for h in range(3)])
    with pytest.raises(DataError, match="truncated"):
        read(save(whole[:-20] + "\0" * 20))
    with pytest.raises(DataError, match="several JSON documents"):
        read(save(f"{whole}\n{whole}"))


def test_unnamed_columns_come_with_their_cure(save):
    with pytest.raises(DataError, match=r"value1, value2\..*columns='kp,value2' \(--columns"):
        read(save("2020-01-01,1,2\n2020-01-02,3,4\n"), "kp")
