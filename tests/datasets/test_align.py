import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from sktime_bel.datasets import DataError, align, load_sunspots, read


def series(name, start, step, values):
    index = pd.date_range(start, periods=len(values), freq=step, tz="UTC", name="time")
    return pd.Series(values, index, float, name)


@pytest.fixture
def merged(save):
    """Save each series as a file, and read them together."""
    return lambda *parts: read([save(s.to_csv(), f"{k}.csv") for k, s in enumerate(parts)])


@pytest.fixture(params=["with attrs", "without attrs"])
def frame(request, merged):
    def frame(*parts):
        data = merged(*parts)
        if request.param == "without attrs":
            data.attrs = {}
        return data

    return frame


def test_the_later_file_wins_where_both_have_a_value(merged):
    early, late = series("x", "2020", "D", [1, 2, 3]), series("x", "2020-01-02", "D", [nan, 8, 9])
    assert merged(early, late)["x"].tolist() == [1, 2, 8, 9]
    assert merged(late, early)["x"].tolist() == [1, 2, 3, 9]


def test_one_quantity_on_two_steps_takes_the_coarser(merged):
    days = series("x", "2020-02-01", "D", [1] * 29 + [7] * 3)
    data = merged(series("x", "2020", "MS", [5, 6, 4]), days)
    assert data.index.freq == "MS"
    assert data["x"].tolist() == [5, 1, 4]


def test_steps_that_do_not_line_up_are_refused(merged):
    with pytest.raises(DataError, match="do not line up"):
        merged(series("x", "2020", "h", [1, 2]), series("x", "2020-01-01 00:30", "h", [1, 2]))


def test_a_coarser_input_is_held_until_the_next_is_due(frame):
    data = frame(series("dst", "2020", "h", range(16)), series("kp", "2020", "3h", [1, nan, 2, 4]))
    y, X = align(data, "DST", ["Kp"])
    assert y.tolist() == list(range(16))
    assert X.index.equals(y.index)
    assert X.index.freq == "h"
    assert_array_equal(X["kp"], [nan, nan, 1, 1, 1, nan, nan, nan, 2, 2, 2, 4, 4, 4, nan, nan])


def test_a_finer_input_is_averaged(frame):
    bz = series("bz", "2020", "h", [1, 2, 6, nan, nan, nan, 4, nan, 8, 100])
    kp = series("kp", "2020", "3h", [1, 2, 4])
    y, X = align(frame(bz, kp), "kp", "bz")
    assert_array_equal(y, [1, 2, 4, nan])
    assert_array_equal(X["bz"], [3, nan, 6, 100])


@pytest.mark.parametrize("name", ["sunspots", "x"])
@pytest.mark.parametrize(
    ("fine", "coarse"),
    [("h", "D"), ("3h", "MS"), ("D", "MS"), ("D", "YS"), ("MS", "YS"), ("h", "27D"), ("D", "7D")],
)
def test_any_two_steps(name, fine, coarse, frame):
    slow = series(name, "2019", coarse, [3, 5, 4, 8, 6])
    ends = slow.index + slow.index.freq
    rows = pd.date_range(slow.index[0], ends[-1], freq=fine, inclusive="left")
    data = frame(series("fast", "2019", fine, np.ones(len(rows))), slow)
    assert (data[name].dropna().index + rows.freq).tolist() == ends.tolist()
    pd.testing.assert_series_equal(align(data, name)[0], slow)
    known = slow.set_axis(ends).reindex(rows + rows.freq, method="ffill")
    assert_array_equal(align(data, "fast", [name])[1][name], known)


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("kp", np.repeat([1, 2, 4, 5], 3)),
        ("kp", [1, nan, nan, 2, nan, nan, 4, nan, nan, 5, nan, nan]),
        ("x", [1, nan, nan, 2, nan, nan, 4, nan, nan, 5, nan, nan]),
    ],
)
def test_a_frame_built_by_hand_leaks_nothing(name, values, zone):
    data = (
        series("dst", "2020", "h", range(12)).to_frame().assign(**{name: values}).tz_convert(zone)
    )
    y, X = align(data, "dst", [name])
    assert y.index.equals(data.index)
    assert_array_equal(X[name], [nan, nan, 1, 1, 1, 2, 2, 2, 4, 4, 4, 5])


def test_slices_and_stale_attrs(samples, save):
    data = read(save(samples["omni2"]))
    assert align(data.iloc[10:15], "kp")[0].tolist() == [8 / 3, 10 / 3]
    daily = data.resample("D").mean()
    daily.attrs = data.attrs
    assert align(daily, "dst", ["sunspots"])[1]["sunspots"].tolist() == [10, 20]
    filled = align(data.ffill(), "dst", ["kp"])[1]
    pd.testing.assert_frame_equal(filled, align(data, "dst", ["kp"])[1])


def test_the_target_runs_from_its_first_observation_to_the_inputs_last():
    data = pd.DataFrame({"a": [nan, 1, nan, 2, nan], "b": [1, 2, 3, 4, 5]})
    y, X = align(data, "a", ["b"])
    assert_array_equal(y, [1, nan, 2, nan])
    assert X["b"].to_dict() == {1: 2, 2: 3, 3: 4, 4: 5}
    assert_array_equal(align(data, "a")[0], [1, nan, 2])
    assert align(data, "a")[1] is None


def test_periods_stay_periods():
    pd.testing.assert_series_equal(align(load_sunspots(), "sunspots")[0], load_sunspots())


@pytest.mark.parametrize(
    ("target", "inputs", "message"),
    [
        ("dsst", None, "no 'dsst'; the data has kp, ap, dst"),
        ("dst", ["al"], "al has no observation"),
        ("dst", ["Dst"], "is the target"),
    ],
)
def test_errors(target, inputs, message, samples, save):
    with pytest.raises(DataError, match=message):
        align(read(save(samples["omni2"])), target, inputs)


def test_step_averages_whole_intervals_of_a_publishers_file(samples, save):
    assert read(save(samples["wdc"]), "dst", step="1D").tolist() == [-511.5]


def test_detail_adds_the_parts_of_each_step():
    hours = pd.date_range("2024-05-10", periods=48, freq="h", tz="UTC")
    data = pd.DataFrame({"kp": np.repeat(np.arange(16) / 3, 3), "bz": np.arange(48.0)}, hours)
    data.iloc[4, 1] = np.nan
    X = align(data, "kp", ["bz"], detail=True)[1]
    assert list(X) == ["bz", "bz[1/3]", "bz[2/3]", "bz[3/3]"]
    np.testing.assert_array_equal(X[:2], [[1, 0, 1, 2], [4, 3, np.nan, 5]])
    daily = data.assign(f107=np.repeat([70.0, 80], 24))
    assert align(daily, "f107", ["bz"], detail=True)[1]["bz[6/6]"].tolist() == [21.5, 45.5]
    assert list(align(data, "bz", ["kp"], detail=True)[1]) == ["kp"]
