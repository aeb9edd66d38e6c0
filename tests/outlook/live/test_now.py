import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from sktime_bel import _files
from sktime_bel.cli import main
from sktime_bel.datasets import read
from sktime_bel.outlook import now
from sktime_bel.outlook.live._quality import freezes

pytestmark = pytest.mark.filterwarnings("ignore:The models are fitted without some years")

MINUTE, HOUR, DAY = (pd.Timedelta(1, unit) for unit in ("min", "h", "D"))
# In January, for which OMNI has no file yet.
ONSET = pd.Timestamp("2004-01-12 09:00", tz="UTC")
BEFORE, DURING = ONSET - 5.5 * HOUR, ONSET + 1.5 * HOUR
WIND, DST, KP, GFZ = (
    *("propagated-solar-wind.json", "kyoto-dst.json"),
    *("noaa-planetary-k-index.json", "Kp_ap_nowcast.txt"),
)
FIELD, PLASMA = "rtsw_mag_1m.json", "rtsw_wind_1m.json"
FORECASTS = ["3-day-geomag-forecast.txt", "3-day-forecast.txt"]
ALL = [WIND, DST, KP, GFZ, FIELD, PLASMA]
DOWN = dict.fromkeys(ALL, "absent")


def issue(mirror, time, faults=(), **options):
    mirror.clock, mirror.faults = time, dict(faults)
    return now(time, **options)


def changed(since, until=None, **values):
    """Make a fault that gives these values to the records from one time up to another."""

    def change(records):
        if isinstance(records[0], list):
            records = [dict(zip(records[0], row, strict=True)) for row in records[1:]]
        first, last = (f"{t:%Y-%m-%dT%H:%M}" for t in (since, until or since + 99 * DAY))
        return [row | values if first <= row["time_tag"][:16] < last else row for row in records]

    return change


def frozen_wind(since):
    field, plasma = {"bt": 4.01, "by": 1.01, "bz": 2.01}, {"speed": 351.01, "density": 3.01}
    return {
        WIND: changed(since, **field, **plasma),
        FIELD: changed(since, bt=4.01, by_gsm=1.01, bz_gsm=2.01),
        PLASMA: changed(since, proton_speed=351.01, proton_density=3.01),
    }


def states(bulletin):
    return {reply.feed.file: reply.state for reply in bulletin.sources}


def test_the_command_writes_its_files(mirror, tmp_path, capsys):
    out = tmp_path / "out"
    for time in (BEFORE, DURING, DURING):
        mirror.clock = time
        assert main(["now", "--as-of", f"{time:%Y-%m-%dT%H:%M}", "--output", str(out)]) == 0
    assert sorted(set(mirror.asked)) == sorted([*ALL[:4], *FORECASTS, "CME"])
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
    mirror.faults = DOWN
    assert main(["now", "--as-of", str(BEFORE + 4 * HOUR)]) == 0
    said = capsys.readouterr().err
    assert all(text in said for text in ("no current solar wind", f"{DST} is absent", "No current"))
    assert "State: unknown" in said
    assert main(["now", "--as-of", str(BEFORE + 100 * HOUR)]) == 1
    said = capsys.readouterr().err
    assert all(text in said for text in ("No forecast reaches past the present", "State: unknown"))


def test_the_page_and_the_json_follow_the_state(live, tmp_path):
    no_wind, colours = dict.fromkeys((WIND, FIELD, PLASMA), "absent"), {}
    for time, faults, state, words in (
        (BEFORE, {}, "quiet", "none is expected"),
        (BEFORE + 2 * HOUR, no_wind, "unknown", "cannot be ruled out"),
        # The wind alone raises a warning, and so does Dst alone.
        (ONSET - 20 * MINUTE, dict.fromkeys((DST, KP, GFZ), "absent"), "watch", "likely within"),
        (ONSET + 8.5 * HOUR, DOWN | {DST: None}, "storm", "Dst is at storm level"),
    ):
        bulletin = live(time, faults, output=tmp_path)
        written = json.loads((tmp_path / "outlook.json").read_text())
        page = (tmp_path / "outlook.html").read_text()
        assert bulletin.state == written["state"] == state
        assert words in written["headline"]
        assert f'class="state">{state}<' in page
        assert ("G1 or more within 24 h" in page) == (state == "quiet")
        colours[state] = re.search(r"header \{ background: (#\w+)", page)[1]
    assert len(set(colours.values())) == 4


def test_frozen_feeds_are_damaged_and_their_values_go(live, tmp_path):
    since = BEFORE + 30 * MINUTE
    faults = frozen_wind(since) | {DST: changed(since - 10 * HOUR, dst=-7.5), KP: "absent"}
    faults |= {GFZ: "absent"}
    # At first they cannot be told from a calm.
    assert live(since + 5 * MINUTE, faults).minutes["bz"].iloc[-1] == 2.01
    bulletin = live(DURING, faults)
    assert [states(bulletin)[name] for name in (WIND, DST, FIELD, PLASMA)] == ["damaged"] * 4
    assert f"{WIND} is damaged: it has been frozen since 2004-01-12 04:50 UTC." in bulletin.warnings
    assert bulletin.state == "unknown"
    kept = pd.read_parquet(tmp_path / "cache/live/observations.parquet")
    assert not kept.isin([2.01, 351.01, -7.5]).any(axis=None)
    assert kept.index.max() < since + HOUR


def test_the_standbys_see_a_storm_that_a_frozen_field_hides(live):
    bulletin = live(DURING, {WIND: changed(BEFORE, bt=4.0, by=1.0, bz=2.0)})
    assert [states(bulletin)[name] for name in (WIND, FIELD, PLASMA)] == ["damaged", "ok", "ok"]
    assert bulletin.state == "storm"


@pytest.mark.parametrize(("days", "state"), [(2.7, "ok"), (4, "damaged")])
def test_kp_may_be_as_steady_as_it_has_ever_been(days, state, live):
    bulletin = live(BEFORE, {KP: changed(BEFORE - days * DAY, Kp=0)})
    assert (states(bulletin)[KP], bulletin.state) == (state, "quiet")


def test_real_records_are_not_frozen_but_a_quarter_of_an_hour_is(data_dir):
    tables = [read(path) for path in sorted(data_dir.glob("swpc/[rp][tr][so]*.json"))]
    tables += [read(data_dir / "celestrak/SW-All.csv", "kp").to_frame()]
    tables += [read(data_dir / "indices_1976_1996.csv")[["dst"]]]
    tables += [pd.read_parquet(data_dir / "storms/ace_symh_5min.parquet").droplevel(0)]
    assert [freezes(table) for table in tables] == [[]] * 6
    stuck = tables[0].dropna()
    stuck.iloc[-16:, :3] = stuck.iloc[-16, :3]
    assert [freeze.first for freeze in freezes(stuck)] == [stuck.index[-16]]


@pytest.mark.parametrize("speed", [2, 160])
def test_one_bad_speed_moves_no_minute_far(speed, live):
    time = BEFORE + HOUR
    bad = changed(time - MINUTE, proton_speed=speed)
    bulletin = live(time, {WIND: "absent", PLASMA: bad})
    assert bulletin.minutes.index[-1] < time + 70 * MINUTE
    assert bulletin.minutes["speed"].min() >= 150
    assert bulletin.state == "quiet"


def test_a_clock_that_is_behind_gives_warnings_but_no_all_clear(live):
    calm = live(BEFORE + HOUR, off=-8 * HOUR)
    assert (calm.state, set(states(calm).values())) == ("unknown", {"ok"})
    assert abs(calm.issued - BEFORE - HOUR) < 15 * MINUTE
    assert "clock is about" in calm.warnings[0]
    assert live(BEFORE + HOUR, DOWN, off=-8 * HOUR).state == "unknown"
    assert live(DURING, off=-3000 * DAY).state == "storm"


def misfortunes(rng, time):
    """Draw the faults of one run, and how far its clock is off."""
    since = time - int(rng.integers(1, 600)) * MINUTE
    minute = (since, since + MINUTE)
    stamp = f"{time + rng.choice([-400, -20, 0.1, 0.4, 9, 400, 72_000]) * DAY:%Y-%m-%dT%H}:00:00"
    speed = float(rng.choice([0, 2, 160, 1e5]))
    usual = [None, "absent", "cut short", 9 * HOUR, -9 * HOUR, lambda _: [], lambda _: "<html>"]
    own = {
        WIND: [changed(*minute, speed=speed, propagated_time_tag=stamp + "Z")],
        PLASMA: [changed(*minute, proton_speed=speed), changed(*minute, time_tag=stamp)],
        FIELD: [changed(*minute, bz_gsm=-900)],
        DST: [changed(since, dst=-2000), changed(since - DAY, dst=3)],
        KP: [changed(since, Kp=9), changed(since - 4 * DAY, Kp=1)],
        GFZ: [],
    }
    own[DST].append(lambda rows: [*rows, {"time_tag": stamp, "dst": -300}])
    for name, fault in frozen_wind(since).items():
        own[name].append(fault)
    choices = {name: usual + 3 * own[name] for name in ALL}
    faults = {name: each[rng.integers(len(each))] for name, each in choices.items()}
    return faults, rng.choice([0, 0, 0, -0.33, 0.33, -30, 30, -3000, 3000]) * DAY


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.thorough)])
def test_a_good_run_mends_whatever_came_before(seed, live, tmp_path):
    rng, cache = np.random.default_rng(seed), tmp_path / "cache"
    expected = live(DURING, cache_dir=shutil.copytree(cache, tmp_path / "clean"))
    for time in pd.date_range(BEFORE + HOUR, DURING, 4).floor("min"):
        log = (cache / "live/log.csv").read_text()
        bulletin = live(time, *misfortunes(rng, time), output=tmp_path / "out")
        assert (cache / "live/log.csv").read_text().startswith(log)
    assert bulletin.state != "quiet"
    mended = live(DURING)
    assert (mended.state, mended.warnings) == ("storm", [])
    pd.testing.assert_frame_equal(mended.hours[-150:], expected.hours[-150:])
    # A late reply also brings older rows than a good one, and those are true.
    pd.testing.assert_frame_equal(mended.table(), expected.table(), rtol=0.05, atol=0.5)


def test_a_folder_that_an_earlier_release_spoiled_carries_on(live, tmp_path):
    expected = live(DURING, cache_dir=shutil.copytree(tmp_path / "cache", tmp_path / "clean"))
    path = tmp_path / "cache/live/observations.parquet"
    kept = pd.read_parquet(path)
    # Release 0.2.0 kept a minute at 2 km/s nine days ahead, and the mean of its hour.
    stray = pd.DataFrame({"bz": 1.0, "speed": 2.0, "by_minute": [False, True]})
    spoiled = pd.concat([kept, stray.set_axis([ONSET + 9 * DAY] * 2)])
    spoiled.attrs = kept.attrs
    spoiled.to_parquet(path)
    assert live(BEFORE, DOWN).state == "quiet"
    pd.testing.assert_frame_equal(live(DURING).table(), expected.table())
    clean = pd.read_parquet(tmp_path / "clean/live/observations.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(path), clean, check_index_type=False)


def test_models_that_learned_the_future_are_fitted_anew(live, mirror):
    live(BEFORE + 6 * DAY)
    live(BEFORE + 12 * DAY)
    bulletin = live(DURING)
    assert "omni2_2004.dat" in mirror.asked
    assert (bulletin.state, bulletin.warnings) == ("storm", [])


def test_the_feeds_are_asked_politely(mirror):
    first, mirror.unchanged = issue(mirror, DURING), []
    refused = issue(mirror, DURING, {DST: 403})
    assert sorted(mirror.unchanged) == sorted([WIND, KP, GFZ, *FORECASTS])
    pd.testing.assert_frame_equal(refused.table(), first.table())
    assert f"{DST} is the last copy: the server answered 403" in " ".join(refused.warnings)

    # The refused feed is not asked again, and one 429 pauses the server's other feeds too.
    issue(mirror, DURING, {KP: 429})
    assert mirror.asked.count(DST) == 2
    mirror.asked.clear()
    later = issue(mirror, DURING + 4 * HOUR)
    assert mirror.asked == []
    assert [states(later)[name] for name in (GFZ, DST, ALL[4])] == ["ok", "stale", "absent"]


def test_a_kill_or_a_second_run_loses_nothing(mirror, tmp_path, monkeypatch):
    clean = shutil.copytree(tmp_path / "cache", tmp_path / "clean")
    expected = issue(mirror, DURING, cache_dir=clean).table()
    replace = _files.os.replace
    models = tmp_path / "cache/replay/models.zip"
    models.unlink()  # So that there are rows to learn, and it is written again.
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
    assert [issued[hour].state for hour in (14, 16)] == ["storm", "storm"]
    assert issued[2].headline.startswith("No storm now")
    assert issued[2].outlooks[1].within[6]["intense"] < 0.05
    assert issued[14].outlooks[1].last > -100
    assert issued[14].outlooks[1].within[6]["intense"] > 0.9
    assert issued[16].headline[:6] in ("Severe", "Extrem")
    scores = issued[16].scores.set_index(["quantity", "from_hours"])
    assert scores.loc[("dst", 0), "rmse"] < scores.loc[("dst", 0), "persistence_rmse"]
