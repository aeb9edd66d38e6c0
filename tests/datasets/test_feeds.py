"""Today's feeds, and the line between a record and an estimate or a prediction."""

import io
import json

import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from sktime_bel.datasets import DataError, read


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def test_only_the_active_spacecraft_counts(samples, save):
    data = read(save(samples["swpc_rtsw"]))
    assert data.index[0] == utc("2020-02-01 00:01")
    expected = [[500, 4, 2], [nan] * 3, [500, nan, nan]]
    assert_array_equal(data[["speed", "density", "pressure"]].round(9), expected)


def test_the_propagated_wind_stands_at_its_time_at_earth(samples, save):
    data = read(save(samples["swpc_propagated"]))
    assert data.index[0] == utc("2020-02-01 00:50")
    assert_array_equal(data["bz"], [-3, nan, -3])
    assert data.iloc[0][["by", "b", "pressure"]].tolist() == pytest.approx([2, 9, 2])


@pytest.mark.parametrize("name", ["swpc_flux", "penticton"])
def test_the_days_flux_is_the_noon_reading(name, samples, save):
    flux = read(save(samples[name]), "f107_observed")
    assert flux.to_dict() == {utc("2020-02-01"): 101, utc("2020-02-02"): 102}


def test_hapi_fills_come_from_its_header(samples, save):
    assert_array_equal(read(save(samples["hapi_csv"]), "t")[:3], [nan, 1, 2])


def test_a_listing_is_named_by_the_file_beside_it(samples, save):
    items = ["YEAR", "DOY", "Hour", "Kp index", "Dst-index, nT"]
    lines = [f"{k:2d} {item:30} I4\n" for k, item in enumerate(items, 1)]
    save("  FORMAT OF THE SUBSETTED FILE\n\n    ITEMS   FORMAT\n" + "".join(lines), "a.fmt")
    assert list(read(save(samples["listing"], "a.lst"))) == ["kp", "dst"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_record_outranks_an_estimate_in_any_order(order, samples, save):
    times = pd.date_range("2020-02-01 21:00", periods=2, freq="3h")
    feed = json.dumps([{"time_tag": t.isoformat(), "Kp": 5} for t in times])
    for record in ("gfz", "celestrak_csv"):
        files = [save(samples[record], "record"), save(feed, "feed")][::order]
        assert read(files, "kp").tolist()[-2:] == [9, 5]


@pytest.mark.parametrize(
    "resave",
    [
        lambda table: table.to_parquet(),
        lambda table: table.to_csv(index=False, sep=";", decimal=","),
        lambda table: table[["DATE", "F10.7_OBS", "F10.7_DATA_TYPE"]].to_csv(),
        lambda table: (table.to_excel(book := io.BytesIO(), index=False), book.getvalue())[1],
    ],
    ids=["parquet", "semicolons", "three columns", "workbook"],
)
def test_celestraks_predictions_stay_out_however_it_is_saved(resave, samples, save):
    table = pd.read_csv(io.StringIO(samples["celestrak_csv"]))
    table = pd.concat([table[:1].assign(DATE="2020-01-31"), table], ignore_index=True)
    flux = read(save(resave(table)), "f107_observed")
    assert flux.to_dict() == {utc("2020-01-31"): 72.5, utc("2020-02-01"): 72.5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (":Product: 27-day Space Weather Outlook Table 27DO.txt\n2020 Feb 01 70 5 2\n", "27-day"),
        ('[{"time-tag": "2030-01", "predicted_ssn": 5}]', "not read as observations"),
        ((" " * 12 + "160101H00SYM" + " " * 10 + "   -12" * 61 + "\n") * 3, "one-minute WDC"),
    ],
    ids=["outlook", "predicted cycle", "one-minute WDC"],
)
def test_forecasts_and_unread_layouts_are_refused_by_name(content, message, save):
    with pytest.raises(DataError, match=message):
        read(save(content))


def test_a_real_minus_99_stays_in_an_unknown_cdaweb_column(save):
    rows = "".join(f"2020-02-01T0{h}:30:00.000Z,{v}\n" for h, v in enumerate([-5, -99, 999.9, 3]))
    data = read(save(f"TIME_AT_CENTER_OF_HOUR_yyyy-mm-ddThh:mm:ss.sssZ,VY_km/s\n{rows}"))
    assert_array_equal(data.iloc[:, 0], [-5, -99, nan, 3])


def test_step_averages_a_publishers_file(samples, save):
    assert read(save(samples["swpc_propagated"]), "bz", step="1h").tolist() == [-3]
    assert read(save(samples["omni2"]), "dst", step="1D").tolist() == [-11.5, -111.5]


def test_as_of_keeps_ended_intervals_and_measured_wind(samples, save):
    assert len(read(save(samples["gfz"]), "kp", as_of="2020-02-01 08:59")) == 2
    wind = read(save(samples["swpc_propagated"]), "bz", as_of="2020-02-01 00:02")
    assert_array_equal(wind, [-3, nan, -1])
