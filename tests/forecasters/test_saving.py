import inspect
import io
import json
import os
import pickle
import pickletools
import re
import subprocess
import sys
from copy import deepcopy
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sktime.base import load as sktime_load
from sktime.datatypes._dtypekind import DtypeKind

from sktime_bel import BELFISForecaster, DBELForecaster, WindowForecaster, load, registry
from sktime_bel.context import Trend
from sktime_bel.datasets import align, load_kp
from sktime_bel.state import _PARTS, rebuild
from sktime_bel.storage import _archive

STORED = Path(__file__).parent / "stored"
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*has no partial_fit|Trying to unpickle|Until three cycles|Without the inputs"
)


@pytest.fixture(scope="module")
def everything(driven, brief_mlp):
    """One of each forecaster that holds nothing of another package's."""
    y, X = driven(100)
    quick = {"window_length": 2, "max_iter": 1, "n_rules": 2}
    built = [
        registry.build(name, calibrate=name not in ("MLPBaseline", "RBFBaseline"), **quick)
        for name in registry.registered()
        if name != "BoostingBaseline"
    ]
    return [f.fit(y[:90].round(), X[:90], [1, 2]) for f in built]


@pytest.fixture
def saved(driven, tmp_path):
    DBELForecaster().fit(driven()[0], fh=1).save(tmp_path / "model")
    return tmp_path / "model.zip"


def rewritten(path, **changes):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["state.json"] = json.dumps(json.loads(members["state.json"]) | changes)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_file_opens_without_pickle_and_goes_on_as_its_forecaster(
    everything, driven, tmp_path, monkeypatch
):
    y, X = driven(100)
    for f in everything:
        f.save(tmp_path / "model")
        twins = [sktime_load(str(tmp_path / "model")), pickle.loads(pickle.dumps(f))]
        with monkeypatch.context() as patch:
            for name in ("load", "loads", "Unpickler"):
                patch.delattr(pickle, name)
            twins.append(load(tmp_path / "model"))
        expected = deepcopy(f).update(y, X).predict()
        for twin in twins:
            assert repr(twin) == repr(f)
            if f.get_tag("capability:pred_int") and getattr(f, "calibrate", True):
                pd.testing.assert_frame_equal(twin.predict_interval(), f.predict_interval())
            pd.testing.assert_series_equal(twin.update(y, X).predict(), expected, check_exact=True)


def test_pickles_name_no_module_that_may_move(everything):
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(everything))}
    modules = {word for word in words if str(word).startswith(("sktime", "pandas", "sklearn"))}
    assert modules == {"sktime_bel.state"}
    assert "class BELFISForecaster" in inspect.getsource(BELFISForecaster)


def test_new_process_gives_the_same_forecasts(everything):
    script = (
        "import pickle, sys; fitted = pickle.load(sys.stdin.buffer); "
        "pickle.dump([f.predict() for f in fitted], sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(everything),
        capture_output=True,
        check=True,
    )
    for f, forecast in zip(everything, pickle.loads(done.stdout), strict=True):
        pd.testing.assert_series_equal(forecast, f.predict())


def test_save_takes_a_dotted_name_and_replaces_an_older_file(driven, tmp_path):
    y, _ = driven()
    for rows in (100, 200):
        f = DBELForecaster().fit(y[:rows], fh=1)
        f.save(tmp_path / "m_v1.2")
    assert [path.name for path in tmp_path.iterdir()] == ["m_v1.2.zip"]
    pd.testing.assert_series_equal(sktime_load(str(tmp_path / "m_v1.2")).predict(), f.predict())


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2021-03-20", periods=30, freq="D", tz="Europe/Paris", name="day"),
        pd.date_range("2021", periods=30, freq="3h", tz="+05:30", unit="s"),
        pd.date_range("2021-01-15", periods=30, freq=pd.DateOffset(months=3)),
        pd.date_range("2021-01-04 08:00", periods=30, freq=pd.offsets.BusinessHour(start="08:00")),
        pd.bdate_range("2021", periods=30, freq="C", holidays=["2021-02-15"]),
        pd.period_range("1700", periods=30, freq="Q-NOV"),
        pd.RangeIndex(5, 35),
    ],
    ids=range(7),
)
def test_every_kind_of_index_comes_back(index, tmp_path):
    y = pd.Series(np.sin(np.arange(30.0)), index, name=("a", 1))
    f = WindowForecaster(calibrate=False).fit(
        y[:28], fh=index[28:] if index.dtype.kind != "i" else 2
    )
    f.save(tmp_path / "model")
    twin = load(tmp_path / "model")
    pd.testing.assert_series_equal(twin.predict(), f.predict())
    pd.testing.assert_series_equal(twin.update(y).predict([3]), f.update(y).predict([3]))


@pytest.mark.parametrize("kind", ["frame", "array", "columns", "panel", "hierarchy", "pooled"])
def test_every_form_of_series_comes_back(kind, driven, tmp_path):
    y, X = driven(40)
    panel = pd.concat({"a": y.to_frame(), "b": 2 * y.to_frame()}, names=["key", "time"])
    forms = {"frame": y.to_frame(), "array": y.to_numpy(), "columns": X}
    forms["hierarchy"] = pd.concat({1: panel, 2: panel + 1}, names=["top"])
    f = DBELForecaster(pooling="global" if kind == "pooled" else "local")
    f.set_config(remember_data=kind == "frame").fit(forms.get(kind, panel), fh=[1, 2])
    f.save(tmp_path / "model")
    twin = load(tmp_path / "model")
    pd.testing.assert_frame_equal(pd.DataFrame(twin.predict()), pd.DataFrame(f.predict()))
    pd.testing.assert_frame_equal(twin.predict_interval(), f.predict_interval())


def test_a_foreign_estimator_takes_a_yes(driven, tmp_path):
    f = WindowForecaster(Ridge()).fit(driven()[0], fh=1)
    f.save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"another package's Ridge.*allow_pickle=True"):
        load(tmp_path / "model")
    assert load(tmp_path / "model", allow_pickle=True).predict().equals(f.predict())
    # A file that hides its pickle does not get it run.
    with pytest.raises(ValueError, match="damaged"):
        load(rewritten(tmp_path / "model.zip", foreign=[]))


def test_a_pickle_that_would_run_code_is_not_run(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "model").write_bytes(pickle.dumps(Maker()))
    with pytest.raises(ValueError, match="can run any code"):
        load(tmp_path / "model")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("allow_pickle", [False, True])
def test_only_saved_objects_are_returned(saved, allow_pickle):
    (plain := saved.with_name("list")).write_bytes(pickle.dumps([1, 2, 3]))
    for path in (plain, rewritten(saved, state=[1, 2, 3])):
        with pytest.raises(ValueError, match="not a saved forecaster"):
            load(path, allow_pickle=allow_pickle)


@pytest.mark.parametrize(
    ("target", "shared"),
    [
        (b"csktime_bel.forecasters\nDBELForecaster\n", DBELForecaster),
        (b"csktime_bel.state\nrebuild\n", rebuild),
        (b"csktime.datatypes._dtypekind\nDtypeKind\nK\x02\x85R", DtypeKind(2)),
    ],
    ids=["class", "function", "enum"],
)
def test_a_pickle_changes_only_what_it_makes(tmp_path, target, shared):
    set_marked = b"N}Vmarked\nK\x01s\x86b."
    (tmp_path / "model").write_bytes(pickle.PROTO + b"\x02" + target + set_marked)
    with pytest.raises(ValueError, match="not its own"):
        load(tmp_path / "model")
    assert not hasattr(shared, "marked")


def test_a_damaged_file_is_named_as_such(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    expected = load(saved).predict()
    for at in rng.integers(2, len(whole), 60):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]):
            saved.write_bytes(content)
            try:
                opened = load(saved)
            except ValueError as error:
                opened = str(error)
            # A zip has bytes that mean nothing, such as a member's date.
            assert (
                "model.zip: It is" in opened
                if isinstance(opened, str)
                else opened.predict().equals(expected)
            )


def test_oversized_and_newer_files_are_refused(saved, monkeypatch):
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        load(rewritten(saved, format_version=99))
    monkeypatch.setattr(_archive, "MAX_BYTES", 100_000)
    with pytest.raises(ValueError, match="past the limit of 100,000 bytes"):
        load(rewritten(saved, padding=" " * 200_000))


# Never write the stored files again: they stand for what users have saved.


def is_anchored(f):
    return any(piece == Trend() for piece in getattr(f, "context_", None) or [])


def assert_near_old_anchor(found, expected, old_quantiles):
    """A converted anchor stays within a quarter of its old 90% interval, given its 80% one."""
    quarter = 0.25 * 1.28 * np.ptp(np.array(old_quantiles)[:, :2], axis=1, keepdims=True)
    difference = np.reshape(np.array(found) - expected, (len(quarter), -1))
    assert (np.abs(difference) <= quarter).all()


def assert_same_quantiles(f, expected):
    """Formats 1 and 2 held a table of quantiles, which has become a mixture."""
    difference = np.abs(f.predict_quantiles(alpha=[0.1, 0.9]).to_numpy() - np.array(expected))
    assert (difference <= 0.005 * np.ptp(np.array(expected), axis=1, keepdims=True)).all()


def test_pickles_of_format_1_open_whole_and_save_again(tmp_path):
    stored = pickle.loads((STORED / "format_1.pkl").read_bytes())
    for f, before, after in stored["cases"]:
        assert getattr(f, "context_", None) is None
        assert repr(f.clone()) == repr(f)
        f.save(tmp_path / "again")
        for one in (f, load(tmp_path / "again", allow_pickle=True)):
            assert_same_quantiles(one, before)
            one.update(stored["y"], stored["X"])
            np.testing.assert_allclose(one.predict(), after, rtol=1e-7)


@pytest.mark.skipif(
    pd.__version__ < "3", reason="pandas 3 wrote it, and pandas reads no later pickles"
)
@pytest.mark.parametrize("opener", [load, sktime_load])
def test_a_zip_of_format_1_opens(opener):
    forecast = opener(STORED / "format_1.zip").predict()
    np.testing.assert_allclose(forecast, [9.649212202866341, 9.940340460912442])


def test_stored_files_of_format_2_forecast_and_update_as_they_did():
    folder = STORED / "format_2"
    rows = pd.read_csv(folder / "rows.csv", index_col=0, parse_dates=True)
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        f, y, X = load(folder / name), rows["dst"], rows[["bz"]]
        if name == "pooled":
            y, X = (pd.concat({"a": part, "b": part}) for part in (y.to_frame(), X))
        if is_anchored(f):
            before = expected["before"]
            assert_near_old_anchor(f.predict_quantiles(alpha=[0.1, 0.9]), before, before)
            assert_near_old_anchor(np.ravel(f.update(y, X).predict()), expected["after"], before)
            continue
        assert_same_quantiles(f, expected["before"])
        np.testing.assert_allclose(np.ravel(f.update(y, X).predict()), expected["after"], 1e-6)


@pytest.mark.filterwarnings("ignore:.*has no partial_fit")
def test_stored_files_of_format_3_forecast_and_update_as_they_did():
    folder = STORED / "format_3"
    rows = pd.read_csv(folder / "rows.csv", index_col=0, parse_dates=True)
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        f, y, X = load(folder / name), rows[case["y"]][:-2], rows[case["X"]][:-2]
        ahead = rows[case["X"]] if name == "anchored" else None
        if name == "pooled":
            y = pd.concat({"a": y.to_frame(), "b": y.to_frame()})
        quantiles = f.predict_quantiles(X=ahead, alpha=[0.1, 0.9])
        after = np.ravel(f.update(y, X if case["X"] else None).predict(X=ahead))
        if is_anchored(f):
            assert_near_old_anchor(quantiles, case["before"], case["before"])
            assert_near_old_anchor(after, case["after"], case["before"])
        else:
            np.testing.assert_allclose(quantiles, case["before"], 1e-4)
            np.testing.assert_allclose(after, case["after"], 1e-4)


FORMAT_4 = json.loads((STORED / "format_4/expected.json").read_text())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FORMAT_4)
def test_stored_files_of_format_4_forecast_and_update_as_they_did(name):
    case = FORMAT_4[name]
    f = load(STORED / "format_4" / name)
    levels = list(range(case["n_levels"]))
    rows = pd.read_csv(io.StringIO(case["rows"]), index_col=levels, parse_dates=levels[-1:])
    ahead = rows.iloc[:, 1:] if getattr(f, "known_ahead", None) else None

    def forecasts():
        has_intervals = f.get_tag("capability:pred_int") and getattr(f, "calibrate", True)
        ends = f.predict_quantiles(X=ahead, alpha=[0.1, 0.9]) if has_intervals else []
        return np.append(ends, f.predict(X=ahead))

    np.testing.assert_allclose(forecasts(), case["before"], rtol=1e-4, atol=1e-4)
    new = rows.groupby(level=0).head(2) if len(levels) > 1 else rows[:2]
    y = new.iloc[:, :1] if len(levels) > 1 else new.iloc[:, 0]
    f.update(y, new.iloc[:, 1:] if new.shape[1] > 1 else None)
    np.testing.assert_allclose(forecasts(), case["after"], rtol=1e-4, atol=1e-4)


def test_the_stored_files_hold_every_kind_of_part():
    stored = set()
    for path in STORED.parents[1].glob("*/stored/format_4/*.zip"):
        with ZipFile(path) as archive:
            stored |= set(re.findall(r'"part": \["(\w+)"', archive.read("state.json").decode()))
    ours = {name for name, cls in _PARTS.items() if ":" not in name and not cls.__subclasses__()}
    # Two hold another package's pickle, and the third is never part of a fitted forecaster.
    assert ours - stored == {"BoostingBaseline", "ForeignForecaster", "NetworkRegressor"}


@pytest.mark.filterwarnings("ignore:.*has no partial_fit")
def test_stored_forecasters_of_an_invented_wind_forecast_and_update_as_they_did(tmp_path):
    def forecasts(f):
        if not f.get_tag("capability:pred_int"):
            return f.predict().to_frame()
        return f.predict_quantiles(alpha=[0.1, 0.9]).assign(mean=f.predict())

    folder = STORED / "format_3_wind"
    rows = pd.read_csv(folder / "rows.csv", index_col=0, parse_dates=True).asfreq("h")
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        y = rows[case["y"]].copy()
        X = None
        if case["X"]:
            y, X = align(rows, case["y"], case["X"], detail=case["detail"])
        y.iloc[-2:] = np.nan
        load(folder / name).save(tmp_path / name)
        for f in (load(folder / name), load(tmp_path / name)):
            before = forecasts(f).to_numpy()
            found = forecasts(f.update(y, X)).to_numpy()
            expected = np.array(case["after"])
            if is_anchored(f):
                assert_near_old_anchor(before, case["before"], case["before"])
                assert (np.diff(found[:, :2]) > np.diff(before[:, :2])).all()  # After a gap.
                assert_near_old_anchor(found[:, 2], expected[:, 2], expected)
                continue
            np.testing.assert_allclose(before, case["before"], rtol=1e-4, atol=1e-5)
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_a_part_that_the_leads_share_is_stored_once_and_comes_back_shared(tmp_path):
    forecaster = BELFISForecaster().fit(load_kp()[:1000], fh=3)
    forecaster.save(tmp_path / "model")
    models = load(tmp_path / "model.zip").regressors_
    assert models[1].system_.premises is models[3].system_.premises
    assert models[1].system_.consequents is not models[3].system_.consequents
