import os
import time
from datetime import UTC, datetime

import pytest

from sktime_bel.datasets import DataError, fetch_kp, fetch_omni, fetch_sunspots, load

KP_FILE, NOWCAST = "Kp_ap_since_1932.txt", "Kp_ap_nowcast.txt"
pytestmark = pytest.mark.filterwarnings("ignore:Kp may lack its last days")


def age(folder):
    for path in folder.iterdir():
        os.utime(path, (time.time() - 7200,) * 2)


def test_old_years_are_downloaded_once(server, layouts, tmp_path):
    server.files = {f"omni2_{year}.dat": layouts["omni"](year) for year in (2003, 2004)}
    data = fetch_omni(2003, "2004-06-01")
    assert data["dst"].count() == 96
    age(tmp_path)
    assert load(["omni:2003-2004"]).equals(data)
    assert server.asked == list(server.files)


def test_the_running_year_is_refreshed(server, layouts, tmp_path):
    year = datetime.now(UTC).year
    server.files[f"omni2_{year}.dat"] = layouts["omni"](year, days=1)
    assert len(fetch_omni(year)) == 24
    server.files[f"omni2_{year}.dat"] = layouts["omni"](year, days=2)
    assert len(fetch_omni(year)) == 24
    age(tmp_path)
    assert len(fetch_omni(year, refresh=False)) == 24
    assert len(fetch_omni(year)) == 48


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("absent", "404"),
        ("page", "HTML page"),
        ("dropped", "truncated"),
        ("mid-row", "truncated"),
        ("fewer rows", "truncated"),
        ("silence", "timed out"),
    ],
)
def test_a_failed_download_never_replaces_a_good_copy(failure, reason, server, layouts, tmp_path):
    good = server.files[KP_FILE] = layouts["gfz"](8)
    before = fetch_kp()
    server.withheld = 10 if failure == "dropped" else 0
    server.files[KP_FILE] = {
        "page": "<html>Down for maintenance</html>",
        "dropped": layouts["gfz"](12),
        "mid-row": layouts["gfz"](12)[:-9],
        "fewer rows": layouts["gfz"](4),
        "silence": "silence",
    }.get(failure)
    with pytest.warns(UserWarning, match=f"{reason}.*Using the copy"):
        after = fetch_kp(refresh=True, timeout=0.2 if failure == "silence" else 30)
    assert after.equals(before)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(KP_FILE, good)]


def test_offline_the_error_says_which_file_to_place_where(server, layouts, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(DataError, match="no connection") as error:
        fetch_omni(2003)
    assert f"{server.url}/omni2_2003.dat" in str(error.value)
    assert str(tmp_path / "omni2_2003.dat") in str(error.value)
    (tmp_path / "omni2_2003.dat").write_text(layouts["omni"](2003))
    assert len(fetch_omni(2003)) == 48


def test_the_wrong_year_is_not_kept(server, layouts, tmp_path):
    server.files["omni2_2003.dat"] = layouts["omni"](2004)
    with pytest.raises(DataError, match="does not hold the year 2003"):
        fetch_omni(2003)
    assert not list(tmp_path.iterdir())


def test_a_damaged_copy_is_replaced(server, layouts, tmp_path):
    server.files[KP_FILE] = layouts["gfz"](8)
    (tmp_path / KP_FILE).write_text("<html></html>")
    assert len(fetch_kp()) == 8


def test_keywords_go_before_the_environment(server, samples, tmp_path):
    server.files["mirror/SN_y_tot_V2.0.csv"] = samples["silso_yearly"]
    sunspots = fetch_sunspots("yearly", base_url=f"{server.url}/mirror/", cache_dir=tmp_path / "a")
    assert sunspots.tolist() == [17.5, 13.5]
    assert (tmp_path / "a" / "SN_y_tot_V2.0.csv").exists()
    with pytest.raises(DataError, match="yearly, monthly, daily"):
        fetch_sunspots("hourly")


def test_progress_goes_to_a_terminals_stderr(server, layouts, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    server.files[KP_FILE] = layouts["gfz"](8)
    fetch_kp()
    output = capsys.readouterr()
    assert KP_FILE in output.err
    assert output.out == ""


@pytest.mark.parametrize(
    ("step", "file", "width", "source"),
    [("5min", "omni_5min2015.asc", 49, "omni_5min"), ("1min", "omni_min2015.asc", 46, "omni_min")],
)
def test_omni_by_the_minute(step, file, width, source, server, layouts):
    minutes = range(60 - 2 * int(step[0]), 60, int(step[0]))
    rows = [layouts["omni_minute"](2015, 365, 23, minute, width=width) for minute in minutes]
    server.files, server.withheld = {file: "".join(rows)}, None
    data = fetch_omni(2015, step=step)
    assert (data["sym-h"].tolist(), data.attrs["steps"]["sym-h"]) == ([42, 42], step)
    assert load([f"{source}:2015"]).equals(data)
    with pytest.raises(DataError, match="years 1981 to"):
        fetch_omni(1980, step=step)
    with pytest.raises(DataError, match="steps 1h, 5min, 1min"):
        fetch_omni(2015, step="10min")


def test_a_reply_of_unstated_length_is_not_taken_for_whole(server, layouts, tmp_path):
    server.withheld = None
    server.files = {"omni2_2003.dat": layouts["omni"](2003), KP_FILE: layouts["gfz"](4)}
    with pytest.raises(DataError, match="ends before its year does"):
        fetch_omni(2003)
    assert not list(tmp_path.iterdir())
    assert len(fetch_kp()) == 4
    server.files[KP_FILE] = layouts["gfz"](8)
    assert len(fetch_kp()) == 8


def test_kp_goes_on_into_the_nowcast(server, layouts):
    server.files[KP_FILE] = layouts["gfz"](8)
    with pytest.warns(UserWarning, match="may lack its last days"):
        assert len(fetch_kp()) == 8
    server.files[NOWCAST] = layouts["gfz"](11)
    assert len(fetch_kp()) == 11
