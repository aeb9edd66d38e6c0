"""The outlook days and minutes ahead, and a year without anyone."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from sktime_bel import load
from sktime_bel.outlook import Bulletin, now
from sktime_bel.outlook.live import _models
from sktime_bel.outlook.live._models import Models

pytestmark = pytest.mark.filterwarnings("ignore:The models are fitted without some years")

MINUTE, HOUR, DAY = (pd.Timedelta(1, unit) for unit in ("min", "h", "D"))
ONSET = pd.Timestamp("2004-01-12 09:00", tz="UTC")
BEFORE, DURING = ONSET - 5.5 * HOUR, ONSET + 1.5 * HOUR


def test_swpc_s_forecast_moves_ours_from_its_issue_on(live, mirror, tmp_path):
    blind = live(BEFORE)
    mirror.foresees = True
    told = live(BEFORE + HOUR, output=tmp_path)
    assert told.outlooks[0].within[24]["G1"] > blind.outlooks[0].within[24]["G1"] + 0.05
    written, page = json.loads((tmp_path / "outlook.json").read_text()), tmp_path / "outlook.html"
    assert written["cmes"] == [
        {"issued": "2004-01-10T00:00:00Z", "time": "2004-01-12T08:00:00Z", "kp": 7.0}
    ]
    assert written["swpc"]["ap"][0]["value"] > 30
    assert "A CME is expected on 12 Jan at 08:00" in page.read_text()
    assert 'class="swpc"' in page.read_text()


@pytest.mark.parametrize(
    ("hours", "kp", "state", "words"),
    [
        (5, 9, "watch", "strong CME is due"),
        (40, 9, "quiet", "strong CME is expected"),
        (5, 3, "quiet", "none is expected"),
    ],
)
def test_a_strong_cme_moves_the_tail_and_has_no_all_clear_above_it(hours, kp, state, words, live):
    def catalogue(_):
        run = {"modelCompletionTime": f"{BEFORE - DAY:%Y-%m-%dT%H:%MZ}", "kp_135": kp}
        run["estimatedShockArrivalTime"] = f"{BEFORE + hours * HOUR:%Y-%m-%dT%H:%MZ}"
        return [{"activityID": "1", "cmeAnalyses": [{"enlilList": [run | {"cmeIDs": ["1"]}]}]}]

    without = live(BEFORE - 2 * HOUR).outlooks[0]
    told = live(BEFORE, {"CME": catalogue})
    assert told.state == state
    assert words in told.headline
    gain = told.outlooks[0].within[72]["G4"] - without.within[72]["G4"]
    assert (gain > 0.01) == (kp == 9)


def test_a_replay_uses_no_later_forecast(mirror):
    mirror.clock, mirror.foresees = BEFORE, True
    bulletin = now(BEFORE - 3 * DAY)
    assert bulletin.guidance.issued["issued"].max() <= bulletin.issued
    assert (bulletin.guidance.cmes["issued"] <= bulletin.issued).all()


def test_without_the_archive_swpc_still_raises_a_watch_until_it_can_be_had(live, mirror, tmp_path):
    mirror.foresees, bare = True, {"cache_dir": tmp_path / "bare"}
    bulletin = live(BEFORE, {"RSGA": True}, **bare)
    assert (bulletin.state, bulletin.guided) == ("watch", False)
    assert bulletin.headline == "SWPC expects a storm within 24 hours"
    assert "lack the archive of SWPC's forecasts" in bulletin.warnings[0]
    for note in bare["cache_dir"].glob(".*.absent-*"):  # As if the day had really passed.
        note.unlink()
    assert [live(BEFORE + 2 * DAY, **bare).guided for _ in range(2)] == [False, True]


def test_without_the_archives_the_days_come_after_the_outlook_and_a_few_at_a_run(
    live, mirror, tmp_path, monkeypatch
):
    def days_asked():
        return [name for name in mirror.asked if name.endswith("RSGA.txt")]

    def write(bulletin, folder):
        asked_before_outlook.append(len(days_asked()))

    asked_before_outlook = []
    monkeypatch.setattr(Bulletin, "write", write)
    monkeypatch.setattr(_models, "_DAYS_AT_A_RUN", 100)
    options = {"cache_dir": tmp_path / "bare", "output": tmp_path / "out"}
    with pytest.warns(UserWarning, match="no archive of 1998"):
        guided = [live(BEFORE, {"archives": True}, **options).guided for _ in range(3)]
    assert guided == [False, False, True]
    assert asked_before_outlook[:2] == [3, 103]
    assert days_asked() == sorted(set(days_asked()), reverse=True)


@pytest.mark.parametrize("minute", [25, 45, 75])
def test_five_minutes_after_a_shock_there_is_a_watch(live, shocked, minute):
    passed = BEFORE.floor("h") + minute * MINUTE
    bulletin = live(passed + 5 * MINUTE, shocked(passed))
    assert bulletin.state == "watch"
    assert bulletin.outlooks[0].within[6]["G1"] > 0.6
    assert bulletin.shocks == [(passed, passed + 35 * MINUTE)]
    assert bulletin.arrivals[0].startswith(f"Shock at L1 at {passed:%H:%M}, at Earth about")


def test_one_bad_minute_is_no_shock(live, shocked):
    for later in (1, 2, 6):
        bulletin = live(BEFORE + later * MINUTE, shocked(BEFORE, BEFORE + MINUTE))
        assert (bulletin.state, bulletin.shocks) == ("quiet", [])


def test_a_few_minutes_of_an_hour_say_less_than_all_of_it(live, shocked):
    passed, hour = BEFORE.floor("h") + 25 * MINUTE, BEFORE.ceil("h")
    widths = []
    for later in (5, 59):
        rows = live(passed + later * MINUTE, shocked(passed)).outlooks[1].rows.set_index("time")
        widths.append((rows["upper"] - rows["lower"])[hour + HOUR])
    assert widths[0] > 1.1 * widths[1]


def test_headline_colour_table_and_chart_tell_one_story(live, tmp_path):
    seen = set()
    for time in pd.date_range(ONSET - 100 * MINUTE, ONSET + 22 * HOUR, freq="70min"):
        bulletin = live(time, output=tmp_path)
        written = json.loads((tmp_path / "outlook.json").read_text())
        page, state = (tmp_path / "outlook.html").read_text(), written["state"]
        seen.add(state)
        assert f'class="state">{state}<' in page
        assert ("#92d050" in re.search(r"header \{[^}]*", page)[0]) == (state == "quiet")
        day = [own["within_hours"]["24"] for own in written["quantities"].values()]
        chance = round(max(day[0]["G1"], day[1]["moderate"]), 2)
        assert state == "storm" or (chance >= 0.2) == (state == "watch")
        assert ("none is expected" in written["headline"]) == (state == "quiet")
        if level := re.search(r"\(G(\d)\) likely within (\d+)", written["headline"]):
            assert written["quantities"]["kp"]["within_hours"][level[2]][f"G{level[1]}"] >= 0.495
        for outlook in bulletin.outlooks:
            # The drivers add up to the forecast for three hours on. No interval outbids its day.
            then = outlook.rows[outlook.rows["time"] <= time + 3 * HOUR]["forecast"].iloc[-1]
            assert np.isclose(then, sum(outlook.parts.values()))
            rows = outlook.rows[outlook.rows["time"].between(time, time + 23 * HOUR)]
            name, within = next(iter(outlook.within[24].items()))
            assert rows[name].max() <= within + 1e-9
        bars = re.findall(r'<rect class="observed"[^>]*fill="(#\w+)"', page)
        assert bars[-1] == "#92d050" or state == "storm"
    assert seen == {"quiet", "watch", "storm"}


def test_the_models_are_written_only_when_they_have_learned(live, tmp_path):
    path = tmp_path / "cache/live/models.zip"
    files = []
    for time in (BEFORE, DURING, DURING + DAY):
        live(time)
        files.append(path.read_bytes())
    assert files[0] == files[1] != files[2]
    assert len(files[2]) < 10_000_000


def test_a_refit_waits_for_omni_to_grow_and_for_the_outlook_to_be_out(
    serve, invent, live, tmp_path, monkeypatch
):
    later = serve(invent("2003-09-01", "2004-04-25", ONSET), "2003-12-20")
    fit, out, options = Models.fit, [], {"base_url": later.url, "output": tmp_path / "out"}

    def watched(cache, time, replay):
        issued = json.loads((tmp_path / "out/outlook.json").read_text())["issued"]
        out.append((issued[:10], now(**options).state))  # Another run is not held up.
        return fit(cache, time, replay)

    monkeypatch.setattr(Models, "fit", watched)
    for day, until in (("2004-04-01", "2003-12-20"), ("2004-04-03", "2004-03-20")):
        later.clock, later.omni_until = pd.Timestamp(day, tz="UTC"), until
        for path in (tmp_path / "cache").glob("omni2_*"):
            path.unlink()
        bulletin = live(later.clock, **options)
    assert out == [("2004-04-03", bulletin.state)]
    assert load(tmp_path / "cache/live/models.zip").fitted_for == later.clock
