"""Known values in the publishers' own files."""

import pandas as pd
import pytest

from sktime_bel.datasets import align, load_kp, read


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def test_the_storm_of_march_1989(data_dir):
    table = read(data_dir / "indices_1976_1996.csv")
    assert list(table) == ["kp", "dst", "ae"]
    assert len(table) == 184_104
    kyoto = read(data_dir / "kyoto/dst_1970_1989.wdc", "dst")
    assert len(kyoto) == kyoto.count() == 175_320
    assert kyoto["1989-03-14 01:00"] == table.loc["1989-03-14 01:00", "dst"] == -589
    kp, _ = align(table, "kp")
    assert kp["1989-03-13 21:00":"1989-03-14 02:00"].tolist() == [9, 9]
    assert kp.equals(load_kp()["1976":"1996"])


def test_twenty_omni_years(data_dir):
    data = read([data_dir / f"omni2/omni2_{year}.dat" for year in range(2017, 1997, -1)])
    assert data.index.equals(pd.date_range("1998", "2017-12-31 23:00", freq="h", tz="UTC"))
    assert (data["dst"].idxmin(), data["dst"].min()) == (utc("2003-11-20 20:00"), -422)
    assert (data["ae"] == 999).any()


def test_the_fast_omni_parser_equals_the_general_one(data_dir, save):
    path = data_dir / "omni2/omni2_1992.dat"
    general = read(save("# Not of fixed width\n" + path.read_text()))
    pd.testing.assert_frame_equal(read(path), general, check_exact=True)


@pytest.mark.parametrize(
    ("file", "name", "count", "peak", "at"),
    [
        ("kyoto/AE_AL_AU_AO_2014_2019.wdc", "ae", 52_584, 1811, "2015-09-07 16:00"),
        ("gfz/Kp_ap_nowcast.txt", "kp", 238, 9, "2024-05-10 21:00"),
        ("silso/SN_y_tot_V2.0.csv", "sunspots", 325, 269.3, "1957"),
        ("silso/SN_y_tot_V2.0.txt", "sunspots", 322, 269.3, "1957"),
        ("silso/yearly_two_columns.csv", "sunspots", 326, 269.3, "1957"),
        ("silso/SN_m_tot_V2.0.csv", "sunspots", 3321, 398.2, "1778-05"),
        ("silso/SN_m_tot_V2.0.txt", "sunspots", 3309, 398.2, "1778-05"),
        ("swpc/observed-solar-cycle-indices.json", "sunspots", 3303, 398.2, "1778-05"),
        ("gfz/Kp_2024-05.json", "kp", 40, 9, "2024-05-11 00:00"),
        ("omniweb/omni2_Kp_Index.lst", "kp", 8, 9, "2024-05-11 00:00"),
    ],
)
def test_peaks(file, name, count, peak, at, data_dir):
    series = read(data_dir / file, name, columns=[name])
    assert len(series) == series.count() == count
    assert series.max() == series[utc(at)] == peak


@pytest.mark.parametrize(
    ("file", "name", "count", "last"),
    [
        ("kyoto/dst2304.for.request", "dst", 482, "2023-04-21 01:00"),
        ("kyoto/dst_2000_iaga2002.txt", "dst", 8784, "2000-12-31 23:00"),
        ("celestrak/SW-All.csv", "kp", 201_176, "2026-08-06 21:00"),
        ("omni2/extended_sample.dat", "dst", 24, "2000-01-01 23:00"),
        ("omni2/omni_27_av.dat", "dst", 714, "2016-07-17"),
        ("silso/SN_d_tot_V2.0.csv", "sunspots", 72_755, "2026-01-31"),
        ("silso/SN_ms_tot_V2.0.csv", "sunspots_smoothed", 3305, "2025-05"),
        ("swpc/kyoto-dst_2022.json", "dst", 168, "2022-07-21 01:00"),
        ("swpc/kyoto-dst_2026-10-15.json", "dst", 168, "2026-10-15 17:00"),
        ("swpc/noaa-planetary-k-index_2022-09-22.json", "kp", 62, "2022-09-22 15:00"),
        ("swpc/noaa-planetary-k-index_2026-10-15.json", "kp", 61, "2026-10-15 12:00"),
    ],
)
def test_last_observations(file, name, count, last, data_dir):
    series = read(data_dir / file, name)
    assert (series.count(), series.index[-1]) == (count, utc(last))


@pytest.mark.parametrize(
    "file",
    [
        "omni2/omni2_2016.dat",
        "omniweb/OMNI2_H0_MRG1HR_227742.csv.bz2",
        "gfz/Kp_ap_2016.txt",
        "gfz/Kp_ap_Ap_SN_F107_2016.txt",
        "celestrak/SW-All.csv",
        "celestrak/SW-All.txt",
    ],
)
def test_kp_of_2016_is_identical_everywhere(file, data_dir):
    kp = read(data_dir / file, "kp")["2016":"2016"]
    pd.testing.assert_series_equal(kp, load_kp()["2016":"2016"], check_exact=True)


def test_the_auroral_indices_agree_once_the_base_is_added(data_dir):
    data = read(data_dir / "kyoto/AE_AL_AU_AO_2014_2019.wdc")
    assert (data["au"] - data["al"] - data["ae"]).abs().max() <= 2


def test_an_excerpt_of_smoothed_sunspots_is_recognised_by_its_shape(data_dir, save):
    for code, name in (("ms", "sunspots_smoothed"), ("m", "sunspots")):
        lines = (data_dir / f"silso/SN_{code}_tot_V2.0.csv").read_text().splitlines()
        assert list(read(save("\n".join(lines[2400:2700])))) == [name]


@pytest.mark.parametrize(
    ("file", "name", "at", "value"),
    [
        ("swpc/rtsw_mag_1m_2026-10-15.json", "bz", "2026-10-15 17:49", 2.42),
        ("swpc/rtsw_wind_1m_2026-10-15.json", "speed", "2026-10-15 17:51", 466.9),
        ("swpc/rtsw_wind_1m_2026-10-15.json", "speed", "2026-10-15 17:46", float("nan")),
        ("swpc/propagated-solar-wind-1-hour_2026-11-04.json", "bz", "2026-11-04 22:16", -1.91),
        ("swpc/f107_cm_flux_2026-08-06.json", "f107_observed", "2026-08-05", 108),
        ("swpc/daily-geomagnetic-indices_2023-11-01.txt", "kp", "2023-10-05 03:00", 5),
        ("swpc/daily-solar-indices_2026-08-20.txt", "f107_observed", "2026-07-21", 149),
        ("penticton/fluxtable.txt", "f107_observed", "2026-07-08", 115.9),
        ("gfz/Kp_def2009.wdc", "kp", "2009-01-01 06:00", 2.667),
        ("kyoto/dst2000_blank_century.txt", "dst", "2000-01-02 00:00", -24),
        ("omniweb/hapi_omni2_2024-05.csv", "dst", "2024-05-11 02:00", -406),
        ("omniweb/omni2_daily_25800.lst", "f107", "2017-01-31", 73.8),
        ("celestrak/SW-All.csv", "f107_observed", "2024-05-10", 223.4),
    ],
)
def test_feeds_and_further_layouts(file, name, at, value, data_dir):
    assert read(data_dir / file, name)[utc(at)] == pytest.approx(value, abs=5e-4, nan_ok=True)


def test_pentictons_noon_readings_are_celestraks_flux(data_dir):
    noon = read(data_dir / "penticton/fluxtable.txt", "f107_observed").dropna()
    record = read(data_dir / "celestrak/SW-All.csv", "f107_observed").reindex(noon.index)
    assert (noon == record).mean() > 0.95
