"""The command for a change runs, whatever else goes wrong."""

import errno
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

from sktime_bel import _files
from sktime_bel.cli import _now, main
from sktime_bel.outlook.live import _alerts, _command, _folder
from sktime_bel.outlook.live._failures import Failures
from sktime_bel.outlook.live._rules import AlertRule, RaisedRules
from sktime_bel.outlook.live._state import assess
from sktime_bel.outlook.live._wind import HOUR, MINUTE

pytestmark = pytest.mark.filterwarnings("ignore:The models are fitted without some years")

ONSET = pd.Timestamp("2004-01-12 09:00", tz="UTC")
BEFORE = ONSET - 5.5 * HOUR
DURING = ONSET + 1.5 * HOUR
NO_WIND = dict.fromkeys(
    ["propagated-solar-wind.json", "rtsw_mag_1m.json", "rtsw_wind_1m.json"], "absent"
)
INDICES = ["kyoto-dst.json", "noaa-planetary-k-index.json", "Kp_ap_nowcast.txt"]
OUTPUTS = ["log.csv", "outlook.csv", "outlook.html", "outlook.json"]
REPLAY = ["now", "--as-of", f"{DURING:%Y-%m-%dT%H:%M}"]
HANGS = f'"{sys.executable}" -c "import time; time.sleep(600)"'


@dataclass
class Hook:
    """A command that keeps what it is given, or fails while there is a file named broken."""

    command: str
    received: Path

    @property
    def alerts(self):
        return [json.loads(line) for line in self.received.read_text().splitlines()]

    @property
    def states(self):
        return [alert["state"] for alert in self.alerts]


@pytest.fixture
def hook(tmp_path):
    script = tmp_path / "hook.py"
    script.write_text(
        "import json, pathlib, sys\nhere = pathlib.Path(__file__).parent\n"
        "if (here / 'broken').exists(): sys.exit(3)\n"
        "print(json.dumps(json.load(sys.stdin)), file=open(here / 'told', 'a'))\n"
    )
    (tmp_path / "told").touch()
    return Hook(f'"{sys.executable}" "{script}"', tmp_path / "told")


def fill_disk(monkeypatch, *folders):
    replace = os.replace

    def full(draft, target):
        if Path(target).parent in folders:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, target)

    monkeypatch.setattr(_files.os, "replace", full)


def test_each_change_is_told_once_and_none_is_lost(live, hook, tmp_path, monkeypatch):
    for time, faults in ((BEFORE, {}), *[(BEFORE + 2 * HOUR, NO_WIND)] * 2):
        live(time, faults, on_change=hook.command)
    assert hook.states == ["unknown"]
    (tmp_path / "broken").touch()
    with pytest.warns(UserWarning, match="status 3"):
        assert live(ONSET - 20 * MINUTE, on_change=hook.command).undelivered == 1
    (tmp_path / "broken").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(_alerts, "run_command", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            live(DURING, on_change=hook.command)
    for _ in range(2):
        assert live(DURING, on_change=hook.command).undelivered == 0
    assert hook.states == ["unknown", "watch", "storm"]


def test_a_chance_that_hovers_at_its_limit_does_not_flap(live, hook, tmp_path):
    bulletin = live(BEFORE)
    bulletin.outlooks[1].last_time = ONSET
    for chance in (0.1, 0.21, 0.19, 0.2, 0.17, 0.22, 0.1, 0.21, 0.1, 0.1, 0.18):
        bulletin.issued += 20 * MINUTE
        bulletin.minutes.index += 20 * MINUTE
        bulletin.outlooks[0].within[24]["G1"] = chance
        assert assess(bulletin).state == ("watch" if chance >= 0.2 else "quiet")
        _alerts.announce(bulletin, hook.command, tmp_path, Failures())
    assert hook.states == ["watch", "quiet"]


def test_a_user_s_rules_replace_the_default_ones(live, hook):
    rules = {"on_change": hook.command, "alert": ["g2 50% 6h", "Dst severe, 99 % 24 hours"]}
    for time, faults in ((BEFORE, {}), (BEFORE + 2 * HOUR, NO_WIND)):
        live(time, faults, **rules)
    assert hook.alerts == []
    for time in (DURING, DURING + HOUR):
        live(time, **rules)
    (alert,) = hook.alerts
    assert (alert["change"]["reasons"], alert["change"]["raised"]) == (["alert"], ["G2 50% 6h"])
    assert [own["holds"] for own in alert["alerts"]] == [True, False]
    # An outage stands nobody down.
    live(DURING + 9 * HOUR, NO_WIND | dict.fromkeys(INDICES, "absent"), **rules)
    assert len(hook.alerts) == 1
    for hours in (30, 31):
        live(DURING + hours * HOUR, **rules)
    assert [own["change"]["cleared"] for own in hook.alerts] == [[], ["G2 50% 6h"]]


def test_a_rule_whose_chance_hovers_at_its_cut_is_raised_once(live):
    bulletin = live(BEFORE)
    rule = AlertRule.parse("G3 30% 24h")
    raised = RaisedRules()
    told = []
    for chance in (0.1, 0.3, 0.28, 0.31, 0.1, 0.29, 0.1, 0.1):
        bulletin.issued += 16 * MINUTE
        bulletin.minutes.index += 16 * MINUTE
        bulletin.outlooks[0].reached["G3"] = chance
        up, down = raised.observe([rule], bulletin)
        told.append(len(up) - len(down))
        raised = RaisedRules.from_dict(json.loads(json.dumps(raised.to_dict())))
    assert told == [0, 1, 0, 0, 0, 0, 0, -1]


@pytest.mark.parametrize("rule", ["G6 30% 24h", "G3 0.3 24h", "G3 130% 6h", "G3 30% 96h", ""])
def test_a_wrong_rule_is_refused_before_anything_is_fetched(rule, mirror, capsys):
    assert main(["now", "--alert", rule, "--on-change", "true"]) != 0
    assert "G3 30% 24h" in capsys.readouterr().err
    assert mirror.asked == []


def test_a_shock_under_a_standing_watch_is_told(live, hook, shocked, tmp_path):
    watch = live(BEFORE)
    watch.outlooks[0].within[24]["G1"] = 0.3
    _alerts.announce(watch, hook.command, tmp_path / "cache/live", Failures())
    passed = BEFORE + 15 * MINUTE
    for minutes in (5, 6):
        live(passed + minutes * MINUTE, shocked(passed), on_change=hook.command)
    assert hook.states == ["watch", "watch"]
    alert = hook.alerts[1]
    assert alert["change"]["reasons"] == ["forecast", "shock"]
    assert "likely within 6 hours" in alert["headline"]
    assert alert["change"]["text"] == (
        f"{alert['headline']}. Shock at L1 at 03:45, at Earth about 04:20."
    )


@pytest.mark.parametrize("note", ["", "[]", '{"told": ["calm", 0]}', '{"told": ["storm", 5]}'])
def test_a_damaged_note_costs_one_alert_too_many(note, live, hook, tmp_path):
    bulletin = live(DURING, on_change=hook.command)
    (path,) = tmp_path.glob("cache/live/told-*.json")
    path.write_text(note)
    for _ in range(2):
        _alerts.announce(bulletin, hook.command, path.parent, Failures())
    assert hook.states == ["storm", "storm"]


def test_the_alert_goes_before_the_files_and_holds_no_other_run_up(live, tmp_path, monkeypatch):
    seen = []

    def command(*_):
        seen.append(((tmp_path / "out").exists(), live(DURING, output=tmp_path / "other").failures))

    monkeypatch.setattr(_alerts, "run_command", command)
    monkeypatch.setattr(_folder, "_LOCK_SECONDS", 0)
    live(DURING, on_change="any", output=tmp_path / "out")
    assert seen == [(False, [])]
    assert sorted(os.listdir(tmp_path / "out")) == OUTPUTS


@pytest.mark.parametrize("blocked", OUTPUTS)
def test_one_output_that_fails_stops_no_other(blocked, mirror, hook, tmp_path, capsys):
    mirror.clock = DURING
    out = tmp_path / "out"
    (out / blocked).mkdir(parents=True)
    assert main([*REPLAY, "--output", str(out), "--on-change", hook.command]) == 1
    printed = capsys.readouterr()
    assert hook.states == ["storm"]
    assert [name for name in OUTPUTS if not (out / name).is_file()] == [blocked]
    assert printed.out.startswith("quantity,time")
    assert blocked in printed.err.splitlines()[-1]


def test_a_file_in_the_output_folder_s_place_stops_no_alert(live, hook):
    with pytest.warns(UserWarning, match="Cannot write to"):
        live(DURING, on_change=hook.command, output=hook.received / "out")
    assert hook.states == ["storm"]


def test_full_folders_stop_no_alert(live, hook, tmp_path, monkeypatch):
    fill_disk(monkeypatch, tmp_path / "out", tmp_path / "cache/live")
    with pytest.warns(UserWarning, match="No space left"):
        bulletin = live(DURING, on_change=hook.command, output=tmp_path / "out")
    assert hook.states == ["storm"]
    assert [sentence.partition(":")[0] for sentence in bulletin.failures] == [
        "Cannot keep observations.parquet",
        "Cannot keep log.csv",
        "Cannot keep what has been told",
        "Cannot write the outlook",
        "Cannot add to the log",
    ]


def test_messages_to_a_full_disk_stop_no_alert(mirror, hook, monkeypatch):
    def full(text):
        raise OSError(errno.ENOSPC, "No space left on device")

    mirror.clock = DURING
    monkeypatch.setattr(_now, "QUICK_FIT", 0)
    with monkeypatch.context() as patch:
        patch.setattr(sys.stderr, "write", full)
        assert main([*REPLAY, "--on-change", hook.command]) == 0
    assert hook.states == ["storm"]


def test_behind_a_stuck_run_the_alert_goes_and_nothing_is_kept(live, hook, tmp_path, monkeypatch):
    monkeypatch.setattr(_folder, "_LOCK_SECONDS", 0.05)
    folder = tmp_path / "cache/live"
    kept = {name: (folder / name).read_bytes() for name in ("observations.parquet", "log.csv")}
    with FileLock(folder / "lock"), pytest.warns(UserWarning, match="another run has held"):
        live(DURING, on_change=hook.command, output=tmp_path / "out")
    assert hook.states == ["storm"]
    assert sorted(os.listdir(tmp_path / "out")) == OUTPUTS
    assert {name: (folder / name).read_bytes() for name in kept} == kept


def test_no_second_fit_starts_beside_the_first(live, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(_folder, "_LOCK_SECONDS", 0.05)
    (tmp_path / "cache/live/models.zip").unlink()
    with (
        FileLock(tmp_path / "cache/live/lock"),
        pytest.raises(ValueError, match=r"no models yet.*another run has held"),
    ):
        live(DURING)
    assert mirror.asked == []


def test_a_command_that_hangs_is_stopped_and_fails_the_run(mirror, tmp_path, monkeypatch, capsys):
    mirror.clock = DURING
    monkeypatch.setattr(_command, "_TIMEOUT_SECONDS", 0.2)
    assert main([*REPLAY, "--on-change", HANGS, "--output", str(tmp_path / "out")]) == 1
    assert "kept for the next run" in capsys.readouterr().err
    assert sorted(os.listdir(tmp_path / "out")) == OUTPUTS


def test_a_command_need_not_read_its_input(tmp_path, monkeypatch):
    more_than_a_pipe_holds = "x" * 2**22
    _command.run_command(f'echo done > "{tmp_path / "done"}"', more_than_a_pipe_holds)
    assert (tmp_path / "done").read_text().strip() == "done"
    monkeypatch.setattr(_command, "_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(_command.CommandError, match="stopped after"):
        _command.run_command(HANGS, more_than_a_pipe_holds)
