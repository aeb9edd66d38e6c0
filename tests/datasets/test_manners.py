"""Sparing the servers: NCEI has thousands of small files, and CelesTrak a strict policy."""

import socket
import time
import warnings

import pandas as pd
import pytest

from sktime_bel._progress import listening
from sktime_bel.datasets import errors, fetch_guidance, fetch_sunspots
from sktime_bel.datasets._issued import fetching
from sktime_bel.datasets.toolkit import Cache, archived_guidance, fill_archive

HOUR = 3600
CELESTRAK = "https://celestrak.org/SpaceData/"
END_OF_2020 = pd.Timestamp("2020-12-31 23:00", tz="UTC")


def serve_days(server, first, last):
    """Serve a report for each day, and return their names, the newest first."""
    names = []
    for day in pd.date_range(first, last)[::-1]:
        ahead = pd.date_range(day, periods=4)
        names.append(f"{day:%Y%m%d}RSGA.txt")
        server.files[names[-1]] = (
            f":Issued: {day:%Y %b %d} 2200 UTC\n"
            f"Predicted Ap {ahead[1]:%d %b}-{ahead[3]:%d %b} 005-008-012\n"
        )
    return names


def days_asked(server):
    return [name for name in server.asked if name.endswith("RSGA.txt")]


def test_days_come_newest_first_and_a_bounded_number_at_a_call(server, monkeypatch):
    monkeypatch.setattr(fetching, "_MOST_DAYS", 5)
    names = serve_days(server, "2019-01-01", "2020-12-31")
    shown = []
    for n_fetched in (5, 10):
        with (
            pytest.warns(UserWarning, match=f"{731 - n_fetched} days are left"),
            listening(lambda *progress: shown.append(progress)),
        ):
            assert fetch_guidance(2019, 2020)["issued"].nunique() == n_fetched
        assert days_asked(server) == names[:n_fetched]
    assert shown[-1] == ("Getting SWPC's daily reports", 4, 5)


def test_days_that_replace_a_blocked_archive_are_complete(server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        closed = listener.getsockname()[1]
    monkeypatch.delenv("SKTIME_BEL_BASE_URL")
    monkeypatch.setattr(fetching, "_ARCHIVES", f"ftp://127.0.0.1:{closed}/{{:d}}")
    monkeypatch.setattr(fetching, "_DAYS", server.url)
    serve_days(server, "2020-12-20", "2020-12-31")
    with warnings.catch_warnings(action="error"):
        assert fetch_guidance(2020, 2020)["issued"].nunique() == 12


def test_a_gap_in_the_days_is_stepped_over(server):
    names = serve_days(server, "2020-12-29", "2020-12-31")
    names += serve_days(server, "2020-10-29", "2020-10-31")
    names += serve_days(server, "2019-12-29", "2019-12-31")
    assert fill_archive(1996, END_OF_2020, Cache(), most_days=100) == (0, False)
    assert [name for name in days_asked(server) if name in names] == names
    assert len(days_asked(server)) < 70
    server.asked.clear()
    fill_archive(1996, END_OF_2020, Cache(), most_days=100)
    assert server.asked == []


def test_a_fit_reads_the_days_that_are_there_and_asks_for_none(server):
    serve_days(server, "2020-01-01", "2020-12-31")
    assert fill_archive(2020, END_OF_2020, Cache(), most_days=3) == (363, False)
    server.asked.clear()
    assert archived_guidance(2020, END_OF_2020, Cache())["issued"].nunique() == 3
    assert server.asked == []


def test_a_server_that_asks_for_a_pause_stalls_the_rest(server):
    serve_days(server, "2020-01-01", "2020-12-31")
    server.answers = [(404, {}), (429, {})]
    assert fill_archive(2020, END_OF_2020, Cache(), most_days=100) == (366, True)
    assert len(days_asked(server)) == 1


@pytest.fixture
def celestrak(server):
    """Fetch CelesTrak's file from the mirror."""
    layout = "DATE,BSRN,ND,KP1,KP2,KP3,KP4,KP5,KP6,KP7,KP8,KP_SUM,F10.7_OBS,F10.7_DATA_TYPE\n"
    rows = [f"2020-01-0{day},2542,{day},3,0,0,7,7,13,10,7,47,71.8,OBS\n" for day in (1, 2, 3)]
    server.files["SW-All.csv"] = layout + "".join(rows)
    return lambda: Cache().get(CELESTRAK, "SW-All.csv", "celestrak")


@pytest.fixture
def later(monkeypatch):
    """Put the clock on by some seconds."""
    clock = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: clock() + seconds)


@pytest.mark.parametrize("status", [301, 302, 400, 403, 404, 429, 500, 502, 503, 504])
def test_celestrak_is_left_alone_after_any_reply_but_200(status, celestrak, server, later):
    server.answers = [(status, {"Location": "/SW-All.csv", "Retry-After": "1"})]
    for elapsed in (0, 5 * HOUR):
        later(elapsed)
        with pytest.raises(errors.RefusedError, match=f"{status}.*paused until"):
            celestrak()
    assert server.statuses == [status]
    later(7 * HOUR)
    celestrak()
    assert server.statuses == [status, 200]


def test_celestrak_s_copy_serves_during_a_pause_which_spares_a_mirror_s_other_files(
    celestrak, server, later
):
    server.headers = {"ETag": '"a"'}
    server.files["SN_y_tot_V2.0.csv"] = "2018.5; 17.5; 1.0; 120;1\n2019.5; 13.5; 1.0; 120;0\n"
    celestrak()
    later(2 * HOUR)
    celestrak()
    server.answers = [(503, {})]
    later(4 * HOUR)
    for _ in range(2):
        with pytest.warns(UserWarning, match="503.*paused until.*Using the copy"):
            celestrak()
    assert len(fetch_sunspots("yearly")) == 2
    assert server.statuses == [200, 304, 503, 200]
