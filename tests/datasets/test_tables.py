import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from sktime_bel.datasets import DataError, read

TIMES = pd.date_range("2021-03-12 22:00", periods=30, freq="h", tz="UTC", name="time")
CLEAN = pd.DataFrame({"load": np.arange(30) * 100.25, "dst": -np.arange(30.0)}, TIMES)
PLAIN = CLEAN.tz_localize(None)
CSV = PLAIN.to_csv()
HEADER, BODY = CSV.split("\n", 1)


def spelled(pattern, **options):
    return PLAIN.to_csv(date_format=pattern, **options)


def with_times(**columns):
    return PLAIN.assign(**columns).to_csv(index=False)


SAVED = {
    "semicolons": PLAIN.to_csv(sep=";", decimal=","),
    "tabs": PLAIN.to_csv(sep="\t", decimal=","),
    "blanks": CSV.replace(",", "  "),
    "quoted": PLAIN.to_csv(quoting=1, decimal=","),
    "title": "My data, March 2021\nExported,2021-04-01\n,,\n" + CSV,
    "title with a quantity": f"Dst, load, hourly\nwhen,load,dst\n{BODY}",
    "comments": "# one; two\n" + CSV + "# end\n",
    "commented header": "# " + CSV,
    "units": f"{HEADER}\nUTC,[MW],nT\n{BODY}",
    "labels": f" Time (UTC) ,LOAD, Dst (nT)\n{BODY}",
    "unknown time label": f"Zeitpunkt,load,dst\n{BODY}",
    "blank rows": CSV.replace("\n", "\n\n,,\n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "no-break spaces": CSV.replace(",", "\xa0\xa0"),
    "footer": CSV + "Total,1,2\nSource: invented\n",
    "pasted twice": CSV + CSV,
    "newest first": PLAIN[::-1].to_csv(),
    "row counter": PLAIN.reset_index().to_csv(),
    "words": PLAIN.assign(station="North").to_csv(),
    "offsets": CLEAN.tz_convert("America/New_York").to_csv(),
    "half-hour offset": CLEAN.tz_convert("Asia/Kolkata").to_csv(date_format="%Y-%m-%dT%H:%M%z"),
    "day first": spelled("%d.%m.%Y %H:%M"),
    "month first": spelled("%m/%d/%Y %I:%M %p"),
    "short year": spelled("%d/%m/%y %H:%M"),
    "slashes": spelled("%Y/%m/%d %H:%M:%S UTC"),
    "slash before the time": spelled("%Y/%m/%d/%H:%M"),
    "slash before the hour": spelled("%Y-%m-%d/%H"),
    "dash before the time": spelled("%d.%m.%Y - %H:%M"),
    "month name": spelled("%a, %d %b %Y %H:%M:%S GMT"),
    "long month": spelled("%B %d, %Y %H:%M"),
    "compact": spelled("%Y%m%dT%H%M%SZ"),
    "digits": spelled("%Y%m%d%H"),
    "date and time": with_times(Date=TIMES.strftime("%d-%b-%Y"), Time=TIMES.strftime("%H:%M")),
    "date and hour": with_times(date=TIMES.date, hour=TIMES.hour),
    "day of year": with_times(YEAR=TIMES.year, DOY=TIMES.day_of_year, HR=TIMES.hour),
    "unix": with_times(timestamp=[int(t.timestamp()) for t in TIMES]),
    "serial": with_times(date=[t.timestamp() / 86400 + 25569 for t in TIMES]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(name, save):
    pd.testing.assert_frame_equal(read(save(SAVED[name])), CLEAN)


@pytest.mark.parametrize(
    "frame", [CLEAN, PLAIN.to_period(), CLEAN.tz_convert("Asia/Tokyo").reset_index()[::-1]]
)
def test_parquet(frame, save):
    pd.testing.assert_frame_equal(read(save(frame.to_parquet())), CLEAN)


def test_a_table_without_a_header(save):
    parts = "".join(f"{t:%Y,%m,%d,%H},{a},{b}\n" for t, a, b in CLEAN.itertuples())
    for text in (BODY, parts):
        pd.testing.assert_frame_equal(read(save(text), columns=["Load", "dst"]), CLEAN)
    assert list(read(save(BODY))) == ["value1", "value2"]


def table(times, values=None, header="time,x"):
    values = range(len(times)) if values is None else values
    return header + "\n" + "".join(f"{t},{v}\n" for t, v in zip(times, values, strict=True))


@pytest.mark.parametrize(
    ("times", "start", "step"),
    [
        ([1999, 2000, 2001], "1999", "YS"),
        ([1999.5, 2000.5, 2001.5], "1999", "YS"),
        (["1999-12-31", "2000-12-31", "2001-12-31"], "1999", "YS"),
        (["2020-01", "2020-02", "2020-03"], "2020", "MS"),
        (["2020-01-31", "2020-02-29", "2020-03-31"], "2020", "MS"),
        (["2020-01-16", "2020-02-15", "2020-03-16"], "2020", "MS"),
        (["Jan-20", "Feb-20", "Mar-20"], "2020", "MS"),
        ([2020.042, 2020.124, 2020.206], "2020", "MS"),
        ([2020.0, 2020.083, 2020.167], "2020", "MS"),
        (["01.2020", "02.2020", "03.2020"], "2020", "MS"),
        ([1700, 1710, 1720], "1700", "10YS"),
        ([202001, 202002, 202003], "2020", "MS"),
        (["2020Q1", "2020Q2", "2020Q3"], "2020", "3MS"),
        (["2020-03-31", "2020-06-30", "2020-09-30"], "2020", "3MS"),
        ([20200228, 20200229, 20200301], "2020-02-28", "D"),
        (["2020-01-06", "2020-01-13", "2020-01-20"], "2020-01-06", "7D"),
        (["2020-01-01 22:00", "2020-01-01 23:00", "2020-01-01 24:00"], "2020-01-01 22:00", "h"),
        (pd.date_range("2021-03-27", periods=3, tz="Europe/Paris"), "2021-03-27", "D"),
        (pd.date_range("2021-01", periods=3, freq="MS", tz="Asia/Tokyo"), "2021", "MS"),
    ],
)
def test_times_mark_the_start_of_their_interval(times, start, step, save):
    x = read(save(table(times)), "x")
    assert x.tolist() == [0, 1, 2]
    assert (x.index[0], x.index.freq) == (pd.Timestamp(start, tz="UTC"), step)


@pytest.mark.parametrize(
    ("text", "start", "values"),
    [
        ("x\n1.5\n\n2.5\n\n", 0, [1.5, nan, 2.5]),
        ("x\n1,5\n7\n2,5\n", 0, [1.5, 7, 2.5]),
        ("step,x\n4,1\n2,3\n1,4\n", 1, [4, 3, nan, 1]),
        ("t,x\n0.00,1\n0.01,2\n0.02,3\n", 0, [1, 2, 3]),
        ("year,x\n1610,1\n1611,2\n1612,3\n", 1610, [1, 2, 3]),
    ],
)
def test_a_table_without_dates_is_numbered(text, start, values, save):
    x = read(save(text))["x"]
    assert_array_equal(x, values)
    pd.testing.assert_index_equal(x.index, pd.RangeIndex(start, start + len(values)), exact=True)


def test_whole_numbers_beside_years_are_not_decimals(save):
    assert_array_equal(read(save("2020,1\n2019,2\n2017,3\n2016,4\n"), "value"), [4, 3, nan, 2, 1])


def test_years_and_quarters(save):
    x = read(save("Year,Quarter,x\n2020,Q4,1\n2021,Q1,2\n"), "x")
    assert x.index.strftime("%Y-%m").tolist() == ["2020-10", "2021-01"]


def test_day_and_month_are_never_guessed(save):
    path = save(table(["01/02/2024", "01/03/2024", "01/04/2024"]))
    with pytest.raises(DataError, match=r"Row 2: '01/02/2024' is ambiguous.*--dayfirst"):
        read(path)
    assert read(path, dayfirst=True).index.freq == "MS"
    assert read(path, dayfirst=False).index.freq == "D"


def test_conflicting_duplicates_need_a_choice(save):
    path = save(table([2000, 2001, 2001, 2002], [1, 2, 4, 5]))
    with pytest.raises(DataError, match=r"Rows 3 and 4 .*duplicate.*--duplicates"):
        read(path)
    kept = [read(path, "x", duplicates=how).iloc[1] for how in ("first", "last", "mean")]
    assert kept == [2, 4, 3]


def test_irregular_steps_need_a_step(save):
    path = save(table([f"2020-01-01 {t}" for t in ("00:00", "01:00", "02:00", "02:20", "04:00")]))
    with pytest.raises(DataError, match=r"Row 5: the steps are irregular.*--step 1h"):
        read(path)
    assert_array_equal(read(path, "x", step="1H"), [0, 1, 2.5, nan, 4])


def test_an_open_decimal_mark_needs_a_choice(save):
    path = save("year\tx\n2000\t1,234\n2001\t987\n")
    with pytest.raises(DataError, match=r"Row 2: '1,234' .*--decimal"):
        read(path)
    assert [read(path, "x", decimal=mark).iloc[0] for mark in ".,"] == [1234, 1.234]
    assert read(save("year;x\n2000;1.234,5\n2001;2.000\n"), "x").tolist() == [1234.5, 2000]


def test_time_column_chooses_among_several(save):
    path = save("issued,Valid,x\n2020-01-01,2020-02-01,1\n2020-01-02,2020-02-02,2\n")
    assert read(path, time_column="valid").index[0] == pd.Timestamp("2020-02-01", tz="UTC")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("2021-03-13 05", "2201-03-13 05"), "Row 9: 2201.*mistyped"),
        (CSV.replace("2021-03-13 05", "2012-03-13 05"), "Row 9: 2012.*mistyped"),
        (CSV.replace("2021-03-13 05", "0221-03-13 05"), "Row 9: .*(mistyped|not a valid date)"),
        (
            table([f"{y}-01-01 00:00:0{s}" for y in (2000, 2020) for s in range(3)]),
            "past the limit",
        ),
        (table([1999, 2000, 20001, 2002, 2003]), "Row 4: .*mistyped"),
        (CSV.replace("2021-03-13 05", "2021-02-30 05"), "Row 9: .* not a valid date"),
        (CSV.replace("2021-03-12 22:00:00", "soon"), "Row 2: 'soon' is not a valid date"),
        (BODY.replace("2021-03-12 22:00:00", "soon"), "Row 1: 'soon' is not a valid date"),
        (CSV.replace("2021-03-13 05:00:00", ""), "Row 9 has no time"),
        (spelled("%Y-%m-%d %H:%M CET"), "offset"),
        (table(["24-01-13", "24-01-14", "24-01-15"]), "may start with its year"),
        (table(["13/01/2024", "01/14/2024"]), "day first"),
        (CSV.replace("200.5", "200.5x"), "Row 4: '200.5x' in column load is not a number"),
        (CSV.replace("200.5", "inf"), "Row 4: load is infinite"),
        (CSV.replace("200.5", "200,5"), "Row 4 has more fields"),
        (f"time,x,X\n{BODY}", "Two columns are named 'x'"),
        (table(TIMES[:3], [1, 2, 3], "time,kp"), "each 3h of UTC, but changes"),
        (",".join(["1"] * 5000), "5,000 columns are past the limit"),
        ("2004,1.5\n,2.5\n2002,3.5\n2001,4.5\n2000,5\n", "Row 2 has no time"),
        ('"019 1" "019.9  1.5  1.0  7\n"0"0 01 "0"0.04"  "".5  1.0  8 *\n', "quotation mark"),
    ],
    ids=range(20),
)
def test_errors_name_the_row_and_the_cause(text, message, save):
    with pytest.raises(DataError, match=message):
        read(save(text))


def indices(name, cells):
    return table(pd.date_range("2020-01-01", periods=len(cells), freq="3h"), cells, f"time,{name}")


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("Kp", [27, 99, 3, 90], [8 / 3, nan, 1 / 3, 9]),
        ("kp", [2.7, -1, 9.9, 2.33, 9], [8 / 3, nan, nan, 7 / 3, 9]),
        ("kp", [2, 99, 3, 9], [2, nan, 3, 9]),
        ("kp", ["3-", "3o", "3+", "0"], [8 / 3, 3, 10 / 3, 0]),
        ("kp", ["3o", "7o", "0"], [3, 7, 0]),
        ("kp", [2.5, 2.7, 1.2], [2.5, 2.7, 1.2]),
        ("Kp*10", [3, 7, 0], [1 / 3, 2 / 3, 0]),
        ("dst", [-1, 9999, 99999, 999.9, -999, -99], [-1, nan, nan, nan, nan, -99]),
        ("AE", [99, 9999, -1, 999.9, 999], [99, nan, nan, nan, 999]),
        ("speed", [400, 9999, 999], [400, nan, 999]),
        ("pressure", [2, 99.99, 3], [2, nan, 3]),
        ("pressure", [1013, 999, 999.9], [1013, 999, 999.9]),
        ("sales", [-1, 9999, 99], [-1, 9999, 99]),
    ],
)
def test_fills_and_codes_in_a_users_columns(name, cells, values, save):
    assert_array_equal(read(save(indices(name, cells))).iloc[:, 0], values)


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("kp", [2.3, 27, 3], "Row 3: kp is 27.*kp_x10"),
        ("kp", [0, 3, 7], "Row 4: .*Kp times ten"),
        ("dst", [-5, 5000, 3], "Row 3: dst is 5000"),
        ("ae", [5, -20, 3], "Row 3: ae is -20"),
    ],
)
def test_impossible_values_are_refused(name, cells, message, save):
    with pytest.raises(DataError, match=message):
        read(save(indices(name, cells)))


@pytest.mark.parametrize("cells", [[27, 27, 27, 40, 40, 40], [27, "", "", 40, "", ""]])
def test_kp_in_an_hourly_table_moves_to_its_last_hour(cells, save):
    times = pd.date_range("2020-01-01", periods=6, freq="h")
    data = read(save(table(times, [f"{kp},-5" for kp in cells], "time,kp,dst")))
    assert_array_equal(data["kp"], [nan, nan, 8 / 3, nan, nan, 4])


def test_a_saved_frame_reads_back(samples, save):
    data = read(save(samples["omni2"]))
    pd.testing.assert_frame_equal(read(save(data.to_csv())), data)


@pytest.mark.parametrize(
    ("pattern", "step", "last"),
    [
        ("%Y%m", "MS", "2029"),
        ("%Y%m%d", "D", "2022"),
        ("%Y%m%d%H", "h", "2022"),
        ("%Y%j", "D", "2022"),
    ],
)
def test_compact_dates_in_equal_halves_around_new_year(tmp_path, pattern, step, last):
    first = "2020" if step == "MS" else "2021"
    times = pd.date_range(first, f"{last}-12-31 23:00", freq=step, tz="UTC")
    pd.DataFrame({"Date": times.strftime(pattern), "v": 1.5}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert read(tmp_path / "t.csv").index.tolist() == times.tolist()


def test_compact_dates_without_a_century_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("Date,v\n241230,1\n241231,2\n250101,3\n250102,4\n")
    with pytest.raises(DataError, match="year of four digits"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("right", "typed"), [(2012, 2102), (2012, 2022), (1950, 1895), (2019, 2091)]
)
def test_mistyped_year_never_becomes_the_origin(tmp_path, right, typed, order):
    years = [typed if year == right else year for year in range(1900, 2020)]
    pd.DataFrame({"year": years[::order], "v": 1.5}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match=f"{typed}.*mistyped"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("label", ["DstIndex", "Dst value", "Dst (Kyoto)", "1 H Dst N T"])
def test_more_spellings_of_an_index_are_checked(tmp_path, label):
    pd.Series([-5, 99999, -7], TIMES[:3], name=label).to_csv(tmp_path / "t.csv")
    assert_array_equal(read(tmp_path / "t.csv")["dst"], [-5, nan, -7])


def monthly(name, values):
    months = pd.date_range("2000", periods=len(values), freq="MS", name="month")
    return pd.Series(values, months, name=name).to_csv()


@pytest.mark.parametrize("name", ["AP", "dst", "kp", "AU"])
@pytest.mark.parametrize("scale", [1, 20])
def test_a_column_that_only_shares_an_indexs_name_stands_as_it_is(name, scale, save):
    sales = [*range(104 * scale, 622 * scale, 21 * scale), 999]
    assert read(save(monthly(name, sales)), name).tolist() == sales


@pytest.mark.parametrize(("name", "usual", "wrong"), [("ap", 12, 622), ("kp", 2.4, 27)])
@pytest.mark.parametrize("n", [2, 30])
def test_a_true_indexs_monthly_means_are_still_checked(name, usual, wrong, n, save):
    with pytest.raises(DataError, match=f"Row {n + 2}: {name} is {wrong}, outside"):
        read(save(monthly(name, [usual] * n + [wrong])))


def test_monthly_means_without_a_lull_still_lose_their_fills(save):
    ae = read(save(monthly("AE", [9999, 9999, *range(200, 220)])), "ae")
    assert_array_equal(ae, [nan, nan, *range(200, 220)])


def test_hourly_rows_of_impossible_values_are_refused(save):
    rows = "".join(f"2020-01-01 {hour:02d}:00,{1000 + hour}\n" for hour in range(24))
    with pytest.raises(DataError, match="outside -2500 to 900"):
        read(save(f"time,dst\n{rows}"))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Adelaide"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_offsets_that_follow_summer_time_keep_the_local_clock(tmp_path, zone, suffix):
    times = pd.date_range("2023-03-01", "2023-04-15", freq="h", tz=zone, name="time")
    table = pd.DataFrame({"load": np.arange(len(times)) / 2, "dst": -5.0}, times)
    for name in table:
        getattr(table[[name]], f"to_{suffix}")(tmp_path / f"{name}.{suffix}")
    load = read(tmp_path / f"load.{suffix}", "load")
    assert list(map(str, load.index)) == list(map(str, times))
    assert str(read(tmp_path / f"dst.{suffix}").index.tz) == "UTC"
    assert str(read(tmp_path / f"load.{suffix}", step="1D").index.tz) == "UTC"


def test_offsets_that_fit_no_zone_give_utc(tmp_path):
    rows = [f"2023-01-01 {hour + hour % 2:02}:00+0{hour % 2}:00,{hour}" for hour in range(12)]
    (tmp_path / "mixed.csv").write_text("\n".join(["time,load", *rows]))
    expected = pd.date_range("2023-01-01", periods=12, freq="h", tz="UTC")
    assert list(map(str, read(tmp_path / "mixed.csv").index)) == list(map(str, expected))
