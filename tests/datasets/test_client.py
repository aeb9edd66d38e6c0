"""How many requests a publisher's server gets, and what its failures are called."""

import json
import os
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

import sktime_bel
from sktime_bel.datasets import _download, errors, fetch_omni, fetch_sunspots

FILE = "SN_y_tot_V2.0.csv"
TWO_YEARS = "2018.5;  17.5;  1.0; 12000;1\n2019.5;  13.5;  1.0; 12000;0\n"
THREE_YEARS = TWO_YEARS + "2020.5;  8.5;  1.0; 12000;0\n"
VALIDATORS = {"ETag": '"a"', "Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}
HOUR = 3600


def fetch(**options):
    return len(fetch_sunspots("yearly", **options))


@pytest.fixture
def server(server):
    server.files[FILE] = TWO_YEARS
    return server


@pytest.fixture
def later(monkeypatch):
    """Put the clock on by some seconds."""
    clock = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: clock() + seconds)


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(_download.time, "sleep", (waits := []).append)
    return waits


def test_the_client_names_itself(server):
    fetch()
    assert server.heard[0]["User-Agent"] == f"sktime-bel/{sktime_bel.__version__}"


@pytest.mark.parametrize(
    ("status", "retry_after", "seconds"),
    [
        (429, "600", 600),
        (503, "120", 120),
        (429, lambda: formatdate(time.time() + 900, usegmt=True), 900),
        (429, "9" * 30, 24 * HOUR),
        (429, "soon", 600),
        (429, None, 600),
    ],
)
def test_a_busy_server_is_left_alone_and_the_copy_serves(
    status, retry_after, seconds, server, later, waits
):
    fetch()
    value = retry_after() if callable(retry_after) else retry_after
    server.answers = [(status, {"Retry-After": value} if value else {})]
    server.files[FILE] = THREE_YEARS
    for elapsed in (0, 1, seconds - 30):
        later(elapsed)
        with pytest.warns(UserWarning, match=f"{status}.*paused until.*Using the copy"):
            assert fetch(refresh=True) == 2
    assert (server.statuses, waits) == ([200, status], [])
    later(seconds + 30)
    assert fetch(refresh=True) == 3


def test_a_pause_holds_for_the_whole_server_and_for_no_other(server, tmp_path):
    server.answers = [(429, {"Retry-After": "600"})]
    for call in (fetch, fetch, lambda: fetch_omni(2003)):
        with pytest.raises(errors.PausedError, match=r"paused until.*\nFetch it") as error:
            call()
        assert error.value.until == pytest.approx(time.time() + 600, abs=30)
    assert server.asked == [FILE]
    with pytest.raises(errors.OfflineError):
        fetch(base_url=f"http://127.0.0.1:{unused_port()}")


def test_a_refusal_pauses_for_hours_unless_refreshed(server, later):
    server.answers = [(403, {})]
    for elapsed in (0, 1, 5 * HOUR):
        later(elapsed)
        with pytest.raises(errors.RefusedError, match=r"403.*6 hours; refresh=True"):
            fetch()
    assert server.statuses == [403]
    assert fetch(refresh=True) == 2
    with pytest.raises(errors.NotFoundError):  # The success has ended the pause.
        fetch_omni(2003)


@pytest.mark.parametrize(
    "note", ["", "{", "[1]", '{"until": "x"}', json.dumps({"until": 1e11}), '{"until": NaN}']
)
def test_a_damaged_or_future_dated_pause_is_ignored(note, server, tmp_path):
    server.answers = [(429, {})]
    with pytest.raises(errors.PausedError):
        fetch()
    (record,) = tmp_path.iterdir()
    record.write_text(note)
    assert fetch() == 2


def test_a_failing_server_is_asked_again_but_never_waited_for_long(server, waits):
    server.answers = [(503, {}), (429, {"Retry-After": "1"}), (500, {})]
    assert fetch() == 2
    assert waits == [0, 1, 1]
    server.answers = [(502, {})] * 9
    with pytest.warns(UserWarning, match="502"):
        fetch(refresh=True)
    assert server.statuses[4:] == [502] * 4


def test_an_unchanged_file_is_not_sent_again(server, tmp_path):
    server.headers = VALIDATORS
    assert [fetch(refresh=True) for _ in range(3)] == [2, 2, 2]
    assert server.statuses == [200, 304, 304]
    assert server.heard[-1]["If-Modified-Since"] == VALIDATORS["Last-Modified"]
    os.utime(tmp_path / FILE, (time.time() - 2 * HOUR,) * 2)
    assert [fetch(), fetch()] == [2, 2]  # The answer is good for another hour.
    assert len(server.asked) == 4
    server.files[FILE], server.headers = THREE_YEARS, {"ETag": '"b"'}
    assert fetch(refresh=True) == 3


@pytest.mark.parametrize("content", [None, "<html></html>", TWO_YEARS.replace("17.5", "99.9")])
def test_a_copy_that_is_gone_or_changed_is_fetched_whole(content, server, tmp_path):
    server.headers = VALIDATORS
    fetch()
    (tmp_path / FILE).unlink()
    if content:
        (tmp_path / FILE).write_text(content)
    assert fetch_sunspots("yearly", refresh=True).tolist() == [17.5, 13.5]
    assert server.statuses == [200, 200]


def test_a_rejected_reply_leaves_no_validator(server):
    server.headers = VALIDATORS
    fetch()
    server.files[FILE], server.headers = THREE_YEARS[:-20], {"ETag": '"b"'}
    with pytest.warns(UserWarning, match="truncated"):
        fetch(refresh=True)
    server.files[FILE] = THREE_YEARS
    assert fetch(refresh=True) == 3


def test_a_redirect_is_followed_with_the_conditions(server):
    server.headers = VALIDATORS
    server.files["moved"] = TWO_YEARS
    for _ in range(2):
        server.answers = [(301, {"Location": "/moved"})]
        assert fetch(refresh=True) == 2
    assert server.statuses == [301, 200, 301, 304]


def test_calls_at_the_same_time_share_one_request(server):
    server.delay = 0.1
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: fetch(), range(3))) == [2, 2, 2]
    assert server.asked == [FILE]


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_each_failure_has_its_type(server):
    def failure(**options):
        with pytest.raises(errors.DownloadError) as error:
            fetch(**options)
        return error.value

    tls = failure(base_url=server.url.replace("http", "https"))
    assert type(tls) is errors.TLSError
    assert "offline" not in str(tls)
    assert isinstance(tls.__cause__, OSError)
    for body, withheld, kind in [
        (None, 0, errors.NotFoundError),
        ("silence", 0, errors.TimedOutError),
        (TWO_YEARS, 9, errors.DamagedError),
        ("<html>Closed</html>", 0, errors.DamagedError),
    ]:
        server.files[FILE], server.withheld = body, withheld
        assert type(failure(timeout=0.2 if body == "silence" else 30)) is kind
    server.answers = [(304, {})]  # Although nothing was asked on condition.
    assert type(failure()) is errors.DownloadError


class FTPHandler(socketserver.StreamRequestHandler):
    """As much of FTP as fetching one file takes."""

    def handle(self):
        self.server.visits += 1
        self.say(self.server.greeting)
        with socket.create_server(("127.0.0.1", 0)) as data:
            high, low = divmod(data.getsockname()[1], 256)
            replies = {"USER": "230 in", "PWD": '257 "/"', "PASV": f"227 (127,0,0,1,{high},{low})"}
            for line in self.rfile:
                command, _, name = line.decode().strip().partition(" ")
                if command == "RETR" and name == FILE:
                    self.say(f"150 Opening ({len(TWO_YEARS) + self.server.withheld} bytes)")
                    with data.accept()[0] as connection:
                        connection.sendall(TWO_YEARS.encode())
                    self.say("226 Done")
                elif command == "RETR" or name.startswith("omni"):
                    self.say("550 No such file")
                else:
                    self.say(replies.get(command, "200 OK"))

    def say(self, text):
        self.wfile.write(f"{text}\r\n".encode())


@pytest.fixture
def ftp(tmp_path, monkeypatch):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), FTPHandler) as server:
        server.daemon_threads = True
        server.greeting, server.withheld, server.visits = "220 Ready", 0, 0
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SKTIME_BEL_BASE_URL", f"ftp://127.0.0.1:{server.server_address[1]}/pub")
        monkeypatch.setenv("SKTIME_BEL_CACHE_DIR", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_ftp(ftp):
    ftp.withheld = 5
    with pytest.raises(errors.DamagedError, match="truncated"):
        fetch()
    ftp.withheld = 0
    assert fetch() == 2
    with pytest.raises(errors.NotFoundError, match="550"):
        fetch_omni(2003)
    with pytest.raises(errors.OfflineError):
        fetch_omni(2003, base_url=f"ftp://127.0.0.1:{unused_port()}")


def test_a_busy_ftp_server_is_left_alone(ftp):
    ftp.greeting = "421 Too many users"
    for _ in range(2):
        with pytest.raises(errors.PausedError, match="421"):
            fetch()
    assert ftp.visits == 1
