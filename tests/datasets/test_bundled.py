import numpy as np
import pandas as pd
import pytest

from sktime_bel.datasets import DataError, load, load_kp, load_sunspots, make_lorenz


def test_kp_is_regular_and_in_exact_thirds():
    kp = load_kp()
    assert kp.name == "kp"
    assert kp.index.freq == "3h"
    assert kp.index[0] == pd.Timestamp("1957-10-01", tz="UTC")
    assert kp.index[-1] == pd.Timestamp("2025-07-20 21:00", tz="UTC")
    assert set(kp) == {k / 3 for k in range(28)}


def test_sunspots_are_yearly_periods():
    sunspots = load_sunspots()
    assert sunspots.index.equals(pd.period_range("1700", "2008", freq="Y"))
    assert sunspots.idxmax().year == 1957


def test_lorenz_spans_are_parts_of_one_path():
    assert make_lorenz().index.equals(pd.RangeIndex(2500))
    np.testing.assert_allclose(make_lorenz(1, 2), make_lorenz(0, 3)[100:200], atol=1e-8)
    with pytest.raises(ValueError, match="start < start"):
        make_lorenz(5, 2)


def test_load_merges_bundled_series_with_files(save):
    recent = save("time,kp\n2025-07-20 21:00,4.0\n2025-07-21 00:00,5.0\n")
    data = load(["KP", "sunspots", recent])
    assert data["kp"].iloc[-2:].tolist() == [4, 5]
    assert data.loc["1957-12-31 21:00", "sunspots"] == 190.2
    assert data.attrs["steps"] == {"kp": "3h", "sunspots": "YS"}
    assert load("sunspots").index.freq == "YS"


def test_load_keeps_counted_series_apart_from_dated_ones():
    pd.testing.assert_series_equal(load(["lorenz"])["lorenz"], make_lorenz())
    with pytest.raises(DataError, match="without dates"):
        load(["lorenz", "sunspots"])


def test_load_expands_wildcards(save, layouts, tmp_path):
    for year in (2004, 2003):
        save(layouts["omni"](year), f"omni2_{year}.dat")
    assert load([str(tmp_path / "omni2_*.dat")])["dst"].count() == 96
    with pytest.raises(DataError, match="No file matches"):
        load([str(tmp_path / "*.csv")])


@pytest.mark.parametrize(
    ("source", "message"),
    [("sunspot", "kp, sunspots, lorenz"), ("omni:98", "omni:1998-2017"), ("omni:1900", "1963")],
)
def test_load_explains_unknown_sources(source, message, tmp_path, monkeypatch):
    monkeypatch.setenv("SKTIME_BEL_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("SKTIME_BEL_CACHE_DIR", str(tmp_path))
    with pytest.raises(DataError, match=message):
        load([source])


def test_changing_a_lorenz_series_leaves_the_next_one_whole():
    first = make_lorenz(0, 0.03)
    first.iloc[0] = 0
    assert make_lorenz(0, 0.03).iloc[0] == -15
