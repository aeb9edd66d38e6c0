import bz2
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from sktime_bel.datasets import DataError, _source, read

KP = pd.Series(
    np.array([0, 1, 2, 8, 10, 14, 25, 27]) / 3,
    pd.date_range("2020-02-01", periods=8, freq="3h", tz="UTC", name="time"),
    name="kp",
)
WITH_KP = [
    "listing",
    "cdaweb",
    "gfz",
    "gfz_daily",
    "gfz_json",
    "celestrak_csv",
    "celestrak_txt",
    "swpc_arrays",
    "swpc_integers",
    "swpc_objects",
    "gfz_wdc",
    "swpc_daily_text",
    "hapi_csv",
    "hapi_json",
    "table_wide",
    "table_aligned",
    "workbook",
    "table",
    "table_european",
    "table_parts",
    "parquet",
]


def utc(text):
    return pd.Timestamp(text, tz="UTC")


@pytest.mark.parametrize("name", WITH_KP)
def test_every_layout_gives_the_same_kp(name, samples, save):
    kp = read(save(samples[name]), "Kp", columns="kp,dst")
    pd.testing.assert_series_equal(kp, KP, check_exact=True)


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(samples, save):
    for text in samples.values():
        if isinstance(text, str):
            clean = read(save(text), columns="kp,dst")
            saved = read(save("\ufeff" + text.replace("\n", "\r\n")), columns="kp,dst")
            pd.testing.assert_frame_equal(saved, clean, check_exact=True)


def test_omni_fills_are_per_column_and_padding_is_dropped(samples, save):
    data = read(save(samples["omni2"]))
    assert data.index.equals(pd.date_range("2003-01-01", periods=48, freq="h", tz="UTC"))
    assert data["ae"].iloc[:2].tolist() == [99, 999]
    assert data["bz"].iloc[3] == -1.5
    assert_array_equal(
        data[["speed", "density", "pressure"]].iloc[4:6], [[999, 99.9, 9.99], [nan] * 3]
    )
    assert data[["al", "au", "b", "by"]].isna().all(axis=None)
    assert data.attrs["formats"] == ["OMNI2"]


def test_omni_rows_do_not_hold_their_own_future(samples, save):
    data = read(save(samples["omni2"]))
    assert_array_equal(data["kp"].iloc[6:12], [nan, nan, 2 / 3, nan, nan, 8 / 3])
    assert data["sunspots"].dropna().to_dict() == {
        utc("2003-01-01 23:00"): 10,
        utc("2003-01-02 23:00"): 20,
    }
    assert [data.attrs["steps"][name] for name in ("dst", "ap", "f107")] == ["1h", "3h", "1D"]


@pytest.mark.parametrize("days", [1, 27])
def test_omni_averages_keep_their_step_and_are_not_thirds(days, layouts, save):
    rows = [layouts["omni_row"](2003, 1 + k * days, 0, {39: v}) for k, v in enumerate([25, 27, 11])]
    kp = read(save("".join(rows)), "kp")
    assert kp.tolist() == [2.5, 2.7, 1.1]
    assert kp.index.freq == f"{days}D"


def test_a_listing_needs_the_right_number_of_names(samples, save):
    path = save(samples["listing"])
    for columns in (None, ["kp"]):
        with pytest.raises(DataError, match=r"Name the 2 .*--columns"):
            read(path, columns=columns)
    with pytest.raises(DataError, match="outside 0 to 90"):
        read(path, columns=["dst", "kp"])


def test_a_saved_omniweb_page_names_its_columns(save):
    page = (
        "<HTML><BODY><pre>Selected parameters:\n 1 BZ, nT (GSM)\n 2 SW Plasma Speed, km/s\n\n"
        "YEAR DOY HR    1     2\n2020  32  0  -2.5  400.\n2020  32  1 999.9  410.\n</pre></HTML>"
    )
    assert_array_equal(read(save(page))[["bz", "speed"]], [[-2.5, 400], [nan, 410]])


def test_a_listing_may_have_minutes(save):
    text = "2020  32  0  0   -2.50\n2020  32  0  5 9999.99\n2020  32  0 10    1.25\n"
    bz = read(save(text), "bz", columns=["Bz"])
    assert_array_equal(bz, [-2.5, nan, 1.25])
    assert bz.index.freq == "5min"


def test_cdaweb_solar_wind(samples, save):
    data = read(save(samples["cdaweb"]))
    assert data.index[0] == utc("2020-02-01 00:00")
    assert data.iloc[0].isna().all()
    expected = {"bz": -2.5, "speed": 450, "density": 5.5, "pressure": 2.25, "b": 6.5, "ae": 999}
    assert data.iloc[1][list(expected)].to_dict() == expected


def test_wdc_values_run_together_and_get_their_base(samples, save):
    path = save(samples["wdc"])
    dst = read(path, "dst")
    assert dst.index[0] == utc("1999-12-31")
    assert dst.tolist() == [*range(-500, -524, -1), -1, 1]
    assert read(path, "ae").tolist() == [999] * 24


def test_iaga_fills(samples, save):
    assert_array_equal(
        read(save(samples["iaga"]))[["ae", "al"]], [[999, -20], [nan, nan], [12, -99]]
    )


@pytest.mark.parametrize("name", ["gfz_daily", "celestrak_csv", "celestrak_txt"])
def test_daily_rows_give_both_fluxes_and_nothing_predicted(name, samples, save):
    data = read(save(samples[name]))
    assert data.index.equals(KP.index)
    solar = {"sunspots": 42, "f107": 70.5, "f107_observed": 72.5}
    assert data.iloc[-1].to_dict() == {"kp": 9, "ap": 400, **solar}
    assert data["f107"].count() == 1


def test_gfz_hp_is_not_kp(save):
    text = "".join(
        f"2020 02 01 0{h}.0 0{h}.50 32173.00000 32173.02083 11.333  800 0\n" for h in range(2)
    )
    assert read(save(text)).attrs["steps"] == {"hp60": "1h", "ap60": "1h"}


@pytest.mark.parametrize(
    ("name", "start", "step", "values"),
    [
        ("silso_daily", "2020-02-01", "D", [nan, 0, 99]),
        ("silso_monthly", "2019-12-01", "MS", [11.5, 22.5, 33.5]),
        ("silso_yearly", "2018-01-01", "YS", [17.5, 13.5]),
    ],
)
def test_silso(name, start, step, values, samples, save):
    sunspots = read(save(samples[name]), "sunspots")
    assert_array_equal(sunspots, values)
    assert (sunspots.index[0], sunspots.index.freq) == (utc(start), step)


@pytest.mark.parametrize("form", ["{:.6E}".format, "{:,}".format, lambda v: str(float(v))])
def test_silso_with_its_numbers_in_a_spreadsheets_format(form, save):
    rows = [(2019, 12, 2019.958, 11.5, 1.0, 1700, 1), (2020, 1, 2020.042, 22.5, 1.0, 1800, 1)]
    text = "".join(";".join(map(form, row)) + "\n" for row in rows)
    assert read(save(text), "sunspots").to_dict() == {utc("2019-12"): 11.5, utc("2020-01"): 22.5}


def test_smoothed_sunspots_have_their_own_name_and_show_when_known(save):
    values = [50.5, 51.5, *[-1.0] * 6]
    path = save("".join(f"2020;{m:02d};2020.{m}00;{v};1.0;9;1\n" for m, v in enumerate(values, 1)))
    assert read(path, "sunspots_smoothed").to_dict() == {utc("2020-07"): 50.5, utc("2020-08"): 51.5}
    with pytest.raises(DataError, match="has sunspots_smoothed"):
        read(path, "sunspots")


def test_swpc_integer_kp_is_not_a_code_and_predictions_are_dropped(save):
    rows = [["time_tag", "kp", "observed"]] + [
        [str(time), kp, kind]
        for time, kp, kind in zip(KP.index, "375", ["observed"] * 2 + ["predicted"], strict=False)
    ]
    assert read(save(json.dumps(rows)), "kp").tolist() == [3, 7]


def test_swpc_solar_cycle_leaves_out_smoothed_values(save):
    rows = [
        {"time-tag": f"2020-0{m}", "ssn": m, "smoothed_ssn": 5, "f10.7": flux}
        for m, flux in ((1, -1), (2, 70.5))
    ]
    data = read(save(json.dumps(rows)))
    assert list(data) == ["sunspots", "f107_observed"]
    assert_array_equal(data, [[1, nan], [2, 70.5]])


def zipped(data, names=("a.txt",)):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compressed_files(compress, samples, save, monkeypatch):
    packed = compress(samples["gfz"].encode())
    pd.testing.assert_series_equal(read(save(packed), "kp"), KP)
    with pytest.raises(DataError, match="truncated"):
        read(save(packed[:-30]))
    monkeypatch.setattr(_source, "MAX_BYTES", 1000)
    with pytest.raises(DataError, match="limit of 1,000 bytes"):
        read(save(compress(b"0" * 5000)))


@pytest.mark.parametrize(
    ("name", "cut"),
    {
        **{"omni2": 100, "listing": 2, "cdaweb": 24, "wdc": 60, "iaga": 5, "gfz": 8},
        **{"gfz_daily": 20, "gfz_json": 9, "celestrak_csv": 20, "celestrak_txt": 200},
        **{"silso_daily": 13, "swpc_objects": 9, "table": 9, "parquet": 9},
    }.items(),
)
def test_a_truncated_file_is_named_as_such(name, cut, samples, save):
    with pytest.raises(DataError, match=r"data\.txt: .*truncated"):
        read(save(samples[name][:-cut]), columns="kp,dst")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<!DOCTYPE html><html><title>404 Not Found</title></html>", "HTML page .'404 Not Found'"),
        ("\n\n", "empty"),
        (bytes(range(256)), "not text"),
        ('{"message": "busy"}', "JSON is no table"),
        (zipped(b"", ["[Content_Types].xml", "sheet"]), "workbook cannot be opened"),
        (zipped(b"", ["a", "b"]), "2 files"),
    ],
    ids=range(6),
)
def test_what_is_not_data(content, message, save):
    with pytest.raises(DataError, match=message):
        read(save(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"absent\.dat: No such file"):
        read(tmp_path / "absent.dat")


def test_format_overrides_the_content(samples, save):
    path = save(samples["silso_yearly"])
    assert read(path, format="table").shape == (2, 4)
    with pytest.raises(DataError, match="must be one of 'omni2'"):
        read(path, format="nasa")


def test_a_damaged_row_is_named(samples, save):
    lines = samples["omni2"].splitlines(keepends=True)
    lines[6] = lines[6].replace("  -3.0", "  -3x0")
    with pytest.raises(DataError, match="Row 7: '-3x0' is not a number"):
        read(save("".join(lines)))
