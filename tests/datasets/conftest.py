"""Small files in the publishers' layouts, with invented values, and a server for them."""

import contextlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

CODES = [0, 3, 7, 27, 33, 47, 83, 90]
THIRDS = [0, 1 / 3, 2 / 3, 8 / 3, 10 / 3, 14 / 3, 25 / 3, 9]
AP = [0, 2, 3, 12, 18, 39, 236, 400]
OMNI_FILLS = {
    **dict.fromkeys((9, 16, 17, 24, 51), "999.9"),
    **{25: "9999.", 29: "99.99", 39: "99", 40: "999", 42: "9999", 50: "999"},
    **dict.fromkeys((41, 53, 54), "99999"),
}


def omni_row(year, day, hour, words=()):
    """One OMNI2 row: fills, but for ``words``, which maps a word's number to its text."""
    given = {**OMNI_FILLS, 1: year, 2: day, 3: hour, **dict(words)}
    return "".join(f"{given.get(k, 0)!s:>7}" for k in range(1, 56))[3:] + "\n"


def omni(year=2003, days=2):
    """Whole days of observations, then the padding of a running year."""
    rows = [
        omni_row(
            year,
            day,
            hour,
            {
                **{39: CODES[hour // 3], 50: AP[hour // 3], 40: 10 * day, 51: f"{100 + day}.5"},
                **{41: -hour - 100 * (day - 1), 42: 999 if hour else 99, 17: f"{-hour / 2:.1f}"},
                **({25: "999.", 24: "99.9", 29: "9.99"} if hour != 5 else {}),
            },
        )
        for day in range(1, days + 1)
        for hour in range(24)
    ]
    return "".join(rows + [omni_row(year, days + 1, hour) for hour in range(24)])


def omni_minute(year, day, hour, minute, words=(), width=46):
    """One row of OMNI's fine files, in which each word is its own number unless it is given."""
    given = {1: year, 2: day, 3: hour, 4: minute, **dict(words)}
    return "".join(f"{given.get(k, k)!s:>8}" for k in range(1, width + 1))[4:] + "\n"


def wdc(name, date, century, base, values):
    hours = "".join(f"{value:4d}" for value in values)
    return f"{name:<3}{date[:4]}*{date[4:]}RRX0{century}{base:4d}{hours}   0\n"


def gfz(n=8):
    rows = [
        f"2020 02 {1 + k // 8:02d} {3 * (k % 8):04.1f} {3 * (k % 8) + 1.5:05.2f} "
        f"{32173 + k / 8:.5f} {32173.0625 + k / 8:.5f} "
        + (f"{THIRDS[k % 8]:6.3f} {AP[k % 8]:4d} 1\n" if k < n else "-1.000   -1 0\n")
        for k in range(n + 2)
    ]
    return "# PURPOSE: made up\n#YYY MM DD hh.h hh._m days days_m Kp ap D\n" + "".join(rows)


def _samples():
    kp, ap = " ".join(f"{k:6.3f}" for k in THIRDS), " ".join(f"{a:4d}" for a in AP)
    times = pd.date_range("2020-02-01", periods=8, freq="3h")
    eight = ",".join(f"KP{k}" for k in range(1, 9))
    cells = [*CODES, 290, *AP, 89, "1.9", 8, 42]
    celestrak = "2020 02 {:02d} 2543 27 " + " ".join(map(str, cells)) + " 70.5 0 1 1 72.5 1 1\n"
    table = pd.DataFrame({"time": times, "kp": CODES, "load": [1.5] * 8})
    table.to_parquet(parquet := io.BytesIO())
    table.to_excel(workbook := io.BytesIO(), index=False)
    hapi = {
        "HAPI": "2.0",
        "parameters": [
            {"name": "Time", "type": "isotime"},
            {"name": "KP1800", "type": "integer", "fill": "99"},
            {"name": "T1800", "type": "double", "fill": "9999999.0"},
        ],
    }
    hours = [[f"2020-02-01T{h:02d}:30:00.000Z", CODES[h // 3], h or 9999999.0] for h in range(24)]
    wind = {"proton_speed": 500, "proton_density": 4}
    return {
        "omni2": omni(),
        "omni_min": "".join(omni_minute(2020, 32, 0, minute) for minute in range(5)),
        "gfz_wdc": "20 2 1254327"
        + "".join(f"{code:2d}" for code in CODES)
        + "290"
        + "".join(f"{a:3d}" for a in AP)
        + " 891.98\n",
        "swpc_daily_text": ":Product: Daily Geomagnetic Data          DGD.txt\n#\n"
        f"2020 02 01     5  1 1 1 1 1 1 1 1    -1 -1-1-1-1-1-1-1-1    89 {kp}\n",
        "swpc_rtsw": json.dumps(
            [
                {"time_tag": f"2020-02-01T00:{stamp}", "active": active, "source": source} | values
                for stamp, active, source, values in [
                    ("03:00", False, "ACE", {"proton_speed": 900, "proton_density": 9}),
                    ("03:02", True, "SOLAR1", wind | {"proton_density": -9999}),
                    ("02:00", False, "ACE", wind),
                    ("01:00", True, "SOLAR1", wind),
                ]
            ]
        ),
        "swpc_propagated": json.dumps(
            [["time_tag", "speed", "density", "bx", "by", "bz", "bt", "propagated_time_tag"]]
            + [
                [f"2020-02-01 00:0{k}:00.000", "500", "4", "1", "2", bz, "9", f"2020-02-01 {at}"]
                for k, (bz, at) in enumerate(
                    [("-1", "00:52:10"), ("-3", "00:50:00"), ("-5", "00:52:50")]
                )
            ]
        ),
        "swpc_flux": json.dumps(
            [
                {
                    "time_tag": f"2020-02-0{day}T{hour}:00:00",
                    "frequency": 2800,
                    "flux": 80 + hour + day,
                }
                for day in (2, 1)
                for hour in (22, 20, 17)
            ]
        ),
        "penticton": "fluxdate    fluxtime    fluxjulian    fluxobsflux  fluxadjflux\n"
        "----------  ----------  ------------  -----------  -----------\n"
        + "".join(
            f"2020020{day}    {hour}0000      2458881.2  000{80 + hour + day:03d}.0     000099.5\n"
            for day in (1, 2)
            for hour in (18, 20, 22)
        ),
        "hapi_csv": "".join(f"#{line}\n" for line in json.dumps(hapi, indent=1).split("\n"))
        + "".join(",".join(map(str, row)) + "\n" for row in hours),
        "hapi_json": json.dumps(hapi | {"data": hours}),
        "table_wide": f"date,{eight},sum\n2020-02-01,{','.join(map(str, CODES))},290\n",
        "table_aligned": "date        time   load   kp\n"
        + "".join(
            f"{t:%Y-%m-%d  %H:%M}  {'1.5' if code % 2 else '':>4}   {code:2d}\n"
            for t, code in zip(times, CODES, strict=True)
        ),
        "workbook": workbook.getvalue(),
        "listing": "".join(f"2020  32{h:3d}{CODES[h // 3]:3d}{-h:6d}\n" for h in range(24)),
        "cdaweb": "#  GLOBAL ATTRIBUTES\n#\nTIME_AT_CENTER_OF_HOUR_yyyy-mm-ddThh:mm:ss.sssZ,"
        "3-H_KP*10_,1AU_IP_BZ,_GSM_nT,1AU_IP_BZ__GSE_nT,1AU_IP_PLASMA_SPEED_Km/s,"
        "1AU_IP_N_(ION)_Per_cc,1AU_IP_FLOW_PRESSURE_nPa,1AU_IP_MAG_AVG_B_nT,1-H_AE_nT\n"
        + "".join(
            f"2020-02-01T{h:02d}:30:00.000Z,{CODES[h // 3]},"
            + ("-2.50000,1.50000,450.000,5.50000,2.25000,6.50000,999\n" if h else "")
            + ("" if h else "999.900,999.900,9999.00,999.900,99.9900,999.900,9999\n")
            for h in range(24)
        )
        + "#\n# Generated by hand\n",
        "wdc": wdc("DST", "991231", "  ", 0, range(-500, -524, -1))
        + wdc("DST", "000101", "20", -10, [999, 1001, *[9999] * 22])
        + wdc("AE", "991231", "19", 0, [999] * 24)
        + "\n[Created at some time]\n",
        "iaga": " Format                 IAGA-2002        |\n Data Interval Type     1-hour     |\n"
        "DATE       TIME         DOY     AE        AL     |\n"
        "2020-02-01 00:00:00.000 032       999.00    -20.00\n"
        "2020-02-01 01:00:00.000 032     99999.00  99999.99\n"
        "2020-02-01 02:00:00.000 032        12.00    -99.00\n",
        "gfz": gfz(),
        "gfz_daily": f"# made up\n2020 02 01 32173 32173.5 2543 27 {kp} {ap} 89  42 72.5 70.5 2\n"
        f"2020 02 02 32174 32174.5 2544  1{' -1.000' * 8}{'   -1' * 8} -1  -1 -1.0 -1.0 0\n",
        "gfz_json": json.dumps(
            {
                "meta": {"source": "made up"},
                "status": ["def"] * 8,
                "Kp": [round(k, 3) for k in THIRDS],
                "datetime": [f"{t:%Y-%m-%dT%H:%M:%SZ}" for t in times],
            }
        ),
        "celestrak_csv": f"DATE,BSRN,ND,{eight},KP_SUM,{eight.replace('KP', 'AP')},AP_AVG,CP,C9,"
        "ISN,F10.7_OBS,F10.7_ADJ,F10.7_DATA_TYPE,F10.7_OBS_CENTER81\n"
        f"2020-02-01,2543,27,{','.join(map(str, cells))},72.5,70.5,INT,1\n"
        f"2020-02-02,2544,1,{','.join(map(str, cells))},72.5,70.5,PRD,1\n"
        f"2020-03-01,2545,2,{',' * 20}42,72.5,70.5,PRM,1\n",
        "celestrak_txt": f"DATATYPE CssiSpaceWeather\nBEGIN OBSERVED\n{celestrak.format(1)}"
        f"END OBSERVED\n\nBEGIN DAILY_PREDICTED\n{celestrak.format(2)}END DAILY_PREDICTED\n",
        "silso_daily": "2020;02;01;2020.086;  -1; -1.0;   0;1\n"
        "2020;02;02;2020.089;   0;  0.0;  20;1\n"
        "2020;02;03;2020.092;  99;  3.5;  21;0\n",
        "silso_monthly": "2019 12 2019.958   11.5   1.0   700  \n"
        "2020 01 2020.042   22.5   1.0   800 *\n"
        "2020 02 2020.124   33.5   1.0   900 *\n",
        "silso_yearly": "2018.5;  17.5;  1.0; 12000;1\n2019.5;  13.5;  1.0; 12000;0\n",
        "swpc_arrays": json.dumps(
            [["time_tag", "Kp", "a_running"]]
            + [[f"{t}.000", f"{k:.2f}", "5"] for t, k in zip(times, THIRDS, strict=True)]
        ),
        "swpc_integers": json.dumps(
            [["time_tag", "Kp", "Kp_fraction"]]
            + [[str(t), str(round(k)), f"{k:.2f}"] for t, k in zip(times, THIRDS, strict=True)]
        ),
        "swpc_objects": json.dumps(
            [
                {"time_tag": t.isoformat(), "Kp": round(k, 2)}
                for t, k in zip(times, THIRDS, strict=True)
            ]
        ),
        "table": table.to_csv(index=False),
        "table_european": "Title\n\n"
        + table.to_csv(index=False, sep=";", decimal=",", date_format="%d %b %Y %H:%M"),
        "table_parts": "year,month,day,hour,kp\n"
        + "".join(f"2020,2,1,{3 * k},{code}\n" for k, code in enumerate(CODES)),
        "parquet": parquet.getvalue(),
    }


@pytest.fixture(scope="session")
def samples():
    """The content of one file in every layout. Those of 1 February 2020 share their Kp."""
    return _samples()


@pytest.fixture(scope="session")
def layouts():
    """Functions that write publishers' rows."""
    return {"omni": omni, "omni_row": omni_row, "omni_minute": omni_minute, "gfz": gfz}


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


class Handler(BaseHTTPRequestHandler):
    """Gives the ``answers`` in turn, as (status, headers), and then ``files`` with ``headers``."""

    def do_GET(self):
        server = self.server
        server.asked.append(self.path[1:])
        server.heard.append(self.headers)
        server.done.wait(server.delay)
        body = server.files.get(self.path[1:])
        if server.answers:
            return self.answer(*server.answers.pop(0))
        if body is None:
            return self.send_error(404)
        if body == "silence":
            return server.done.wait(5)
        if self.headers.get("If-None-Match", "none") == server.headers.get("ETag"):
            return self.answer(304, {})
        length = {} if server.withheld is None else {"Content-Length": len(body) + server.withheld}
        self.answer(200, server.headers | length)
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def answer(self, status, headers):
        self.server.statuses.append(status)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.headers, server.answers = {}, {}, []
        server.asked, server.heard, server.statuses = [], [], []
        server.withheld, server.delay, server.done = 0, 0, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SKTIME_BEL_BASE_URL", server.url)
        monkeypatch.setenv("SKTIME_BEL_CACHE_DIR", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()
