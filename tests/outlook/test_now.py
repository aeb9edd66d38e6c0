import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from sktime_bel import _files
from sktime_bel.cli import main
from sktime_bel.datasets import read
from sktime_bel.outlook import now

pytestmark = pytest.mark.filterwarnings("ignore:The models are fitted without some years")

HOUR = pd.Timedelta(hours=1)
# In January, for which OMNI has no file yet.
ONSET = pd.Timestamp("2004-01-12 09:00", tz="UTC")
BEFORE, DURING = ONSET - 5.5 * HOUR, ONSET + 1.5 * HOUR
WIND, DST, KP, GFZ = (
    *("propagated-solar-wind.json", "kyoto-dst.json"),
    *("noaa-planetary-k-index.json", "Kp_ap_nowcast.txt"),
)
ALL = [WIND, DST, KP, GFZ, "rtsw_mag_1m.json", "rtsw_wind_1m.json"]


@pytest.fixture(scope="module")
def fitted(serve, invent, tmp_path_factory):
    """A mirror, and the cache after a first run."""
    mirror = serve(invent("2003-09-01", "2004-01-25", ONSET), "2003-12-20")
    mirror.clock, cache = BEFORE, tmp_path_factory.mktemp("cache")
    now(BEFORE, base_url=mirror.url, cache_dir=cache)
    return mirror, cache


@pytest.fixture
def mirror(fitted, tmp_path, monkeypatch):
    mirror, cache = fitted
    mirror.faults, mirror.asked = {}, []
    monkeypatch.setenv("SKTIME_BEL_BASE_URL", mirror.url)
    monkeypatch.setenv("SKTIME_BEL_CACHE_DIR", str(shutil.copytree(cache, tmp_path / "cache")))
    return mirror


def issue(mirror, time, faults=(), **options):
    mirror.clock, mirror.faults = time, dict(faults)
    return now(time, **options)


def states(bulletin):
    return {reply.feed.file: reply.state for reply in bulletin.sources}


def test_the_command_writes_its_files(mirror, tmp_path, capsys):
    out = tmp_path / "out"
    for time in (BEFORE, DURING, DURING):
        mirror.clock = time
        assert main(["now", "--as-of", f"{time:%Y-%m-%dT%H:%M}", "--output", str(out)]) == 0
    assert sorted(set(mirror.asked)) == sorted(ALL[:4])
    assert capsys.readouterr().out.endswith((out / "outlook.csv").read_text())

    table = pd.read_csv(out / "outlook.csv", parse_dates=["time"])
    assert list(table) == ["quantity", "time", "lead", "forecast", "lower", "upper", "probability"]
    assert table.groupby("quantity")["time"].max().to_dict() == {
        "dst": ONSET + 13 * HOUR,
        "kp": ONSET + 72 * HOUR,
    }
    assert table["forecast"].between(table["lower"], table["upper"]).all()

    written = json.loads((out / "outlook.json").read_text())
    assert (written["schema_version"], written["issued"]) == (1, "2004-01-12T10:30:00Z")
    assert written["sources"][DST]["last_observation"] == "2004-01-12T09:00:00Z"
    for described in written["quantities"].values():
        chances = pd.DataFrame(described["within_hours"])
        assert (chances.diff(axis=1).fillna(0) >= 0).all(axis=None)
        assert (chances.diff().fillna(0) <= 0).all(axis=None)
        assert chances.iloc[0, 0] > 0.9
    assert written["scores"][-1]["quantity"] == "dst"

    page = (out / "outlook.html").read_text()
    assert all(text in page for text in (written["headline"], "storm (G", "persistence", "Kyoto"))
    assert "http" not in page
    log = pd.read_csv(out / "log.csv")
    assert log["issued"].nunique() == 2
    assert not log.duplicated().any()


def test_a_late_dst_is_nowcast_from_the_wind(mirror):
    dst = issue(mirror, DURING, {DST: 3 * HOUR}).outlooks[1]
    rows = dst.rows.set_index("time")
    assert dst.last_time == ONSET - 2 * HOUR
    assert rows.index[rows["nowcast"]].tolist() == [ONSET + k * HOUR for k in (-1, 0, 1, 2)]
    assert rows.loc[ONSET + 3 * HOUR, "moderate"] > 0.9


def test_a_replay_sees_nothing_after_its_time_in_any_order(mirror, monkeypatch):
    def stepping_back():
        mirror.clock = DURING + 20 * HOUR  # The feeds hold its future.
        now(DURING + 9 * HOUR)
        return now(DURING).table()

    first, other = stepping_back(), mirror.hours.copy()
    other.loc[ONSET:, "kp"] *= 0
    other.loc[ONSET + HOUR :, "dst"] -= 30
    other.loc[ONSET + 3 * HOUR :, "bz"] += 9
    monkeypatch.setattr(mirror, "hours", other)
    pd.testing.assert_frame_equal(stepping_back(), first)
    assert not any(name.startswith("omni") for name in mirror.asked)


def test_an_unfinished_value_is_not_learned(mirror, tmp_path):
    def after(faults):
        shutil.rmtree(tmp_path / "other", ignore_errors=True)
        cache = shutil.copytree(tmp_path / "cache", tmp_path / "other")
        issue(mirror, BEFORE + 2 * HOUR, faults, cache_dir=cache)
        return issue(mirror, DURING, cache_dir=cache).table()

    # A feed that is an hour behind ends with a wrong value for an hour that is over.
    pd.testing.assert_frame_equal(after({DST: HOUR}), after({}), rtol=1e-6)


def test_the_spacecraft_stand_in_for_the_propagated_wind(mirror):
    backup = issue(mirror, DURING, {WIND: "cut short"})
    assert [states(backup)[name] for name in (WIND, *ALL[4:])] == ["damaged", "ok", "ok"]
    assert backup.hours.loc[ONSET + HOUR, "bz"] == pytest.approx(
        mirror.hours.loc[ONSET + HOUR, "bz"], abs=1.5
    )
    assert backup.outlooks[1].within[6]["moderate"] > 0.9


def test_without_feeds_it_degrades_and_at_last_fails(mirror, capsys):
    mirror.faults = dict.fromkeys(ALL, "absent")
    assert main(["now", "--as-of", str(BEFORE + 8 * HOUR)]) == 0
    said = capsys.readouterr().err
    assert all(text in said for text in ("no current solar wind", f"{DST} is absent", "No current"))
    assert main(["now", "--as-of", str(BEFORE + 100 * HOUR)]) == 1
    assert "No forecast reaches past the present" in capsys.readouterr().err


def test_a_kill_or_a_second_run_loses_nothing(mirror, tmp_path, monkeypatch):
    clean = shutil.copytree(tmp_path / "cache", tmp_path / "clean")
    expected = issue(mirror, DURING, cache_dir=clean).table()
    replace = _files.os.replace
    for name in ("observations.parquet", "models.zip", "log.csv"):

        def killed(draft, target, name=name):
            if target.name == name:
                raise KeyboardInterrupt
            replace(draft, target)

        with monkeypatch.context() as patch:
            patch.setattr(_files.os, "replace", killed)
            with pytest.raises(KeyboardInterrupt):
                now(DURING)
    with ThreadPoolExecutor(2) as pool:
        for bulletin in pool.map(now, [DURING] * 2):
            pd.testing.assert_frame_equal(bulletin.table(), expected)
    logs = [(cache / "replay/log.csv").read_text() for cache in (clean, tmp_path / "cache")]
    assert logs[0] == logs[1]


def test_the_live_state_is_apart_from_a_replays(mirror, invent, serve, tmp_path):
    # The replay's models serve as the live ones, which spares a fit.
    live = tmp_path / "cache/live"
    live.mkdir()
    shutil.copy(tmp_path / "cache/replay/as_fitted.zip", live / "models.zip")
    present = pd.Timestamp.now("UTC").floor("min")
    today = present.tz_localize(None).floor("D")
    feeds = serve(invent(today - 240 * HOUR, today + 48 * HOUR, present + 9 * HOUR), None)
    feeds.clock = present
    bulletin = now(base_url=feeds.url)
    assert not bulletin.replay
    assert bulletin.warnings == []
    assert bulletin.table()["time"].max() > present + 69 * HOUR
    before = {path: path.read_bytes() for path in live.iterdir()}
    issue(mirror, DURING)
    assert {path: path.read_bytes() for path in live.iterdir()} == before


def test_the_storm_of_november_2003_hour_by_hour(serve, data_dir, tmp_path):
    hours = read(data_dir / "omni2/omni2_2003.dat")
    mirror = serve(hours.assign(kp=hours["kp"].shift(-2)), "2003-10-20")
    faults = {10: {DST: "cut short"}, 11: {KP: "absent", GFZ: 9 * HOUR}, 12: {WIND: "absent"}}
    faults |= {13: {DST: "absent"}, 14: {DST: "absent"}}
    start, issued = pd.Timestamp("2003-11-20 00:20", tz="UTC"), {}
    for hour in (2, *range(9, 17)):
        options = {"base_url": mirror.url, "cache_dir": tmp_path}
        issued[hour] = issue(mirror, start + hour * HOUR, faults.get(hour, ()), **options)
        failed = {name for name, state in states(issued[hour]).items() if state != "ok"}
        assert failed == set(faults.get(hour, ()))
    assert issued[2].headline.startswith("No storm now")
    assert issued[2].outlooks[1].within[6]["intense"] < 0.05
    assert issued[14].outlooks[1].last > -100
    assert issued[14].outlooks[1].within[6]["intense"] > 0.9
    assert issued[16].headline[:6] in ("Severe", "Extrem")
    scores = issued[16].scores.set_index(["quantity", "from_hours"])
    assert scores.loc[("dst", 0), "rmse"] < scores.loc[("dst", 0), "persistence_rmse"]
