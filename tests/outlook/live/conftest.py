"""A loopback mirror that plays out hourly observations in the feeds' own layouts."""

import gzip
import json
import shutil
import threading
import warnings
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from sktime_bel.outlook import now

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
ONSET = pd.Timestamp("2004-01-12 09:00", tz="UTC")
BEFORE = ONSET - 5.5 * HOUR
TRANSIT = pd.Timedelta(minutes=50)
WIND = {"b": "bt", "by": "by", "bz": "bz", "density": "density", "speed": "speed"}
OMNI_WORDS = {"b": 9, "by": 16, "bz": 17, "density": 24, "speed": 25, "pressure": 29, "dst": 41}
OMNI_FILLS = {"speed": 9999, "pressure": 99.99, "dst": 99999}


def invented_hours(first, last, storm):
    """Return a wind, and the indices that it drives, with a storm from the given hour on."""
    index, rng = pd.date_range(first, last, freq="h", tz="UTC"), np.random.default_rng(0)
    by, bz, gust = lfilter([1], [1, -0.8], rng.normal(size=(3, len(index))))
    bz = 3 * bz - 22 * ((index >= storm) & (index < storm + 6 * HOUR))
    speed, density = 450 + 20 * gust, 5 + rng.random(len(index))
    drive = np.maximum(-bz, 0) * speed / 450
    dst = lfilter([-0.8, -0.8], [1, -0.88], drive) + 12 + rng.normal(0, 1.5, len(index))
    wind = {"b": np.hypot(by, bz) + 2, "by": by, "bz": bz, "density": density, "speed": speed}
    hours = pd.DataFrame(wind | {"pressure": 2e-6 * density * speed**2}, index).round(1)
    kp = pd.Series(drive, index).resample("3h").mean() ** 0.65 + 0.7
    kp = (3 * (kp + rng.normal(0, 0.3, len(kp)))).round().clip(0, 27) / 3
    return hours.assign(dst=dst.round(), kp=kp)


class Mirror(ThreadingHTTPServer):
    """Serves ``hours`` as they stood at ``clock``. ``faults`` maps a file to what ails it.

    That is a word, a status, a delay, or a function that changes the feed's records. Unless it
    ``foresees``, its forecasters expect calm after OMNI's end.
    """

    def __init__(self, hours, omni_until):
        super().__init__(("127.0.0.1", 0), Handler)
        self.hours, self.omni_until = hours, omni_until
        self.clock, self.faults, self.asked, self.unchanged = None, {}, [], []
        self.foresees = False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def body(self, name):
        fault = self.faults.get(name)
        if fault == "absent":
            return None
        if name.startswith("omni2_"):
            return self.omni(int(name[6:10]))
        hours = self.hours
        if not (self.foresees or name in OBSERVED):
            hours = hours[: self.omni_until or hours.index[0]]
        if "RSGA" in name and self.faults.get("RSGA"):
            return None
        if name.endswith("RSGA.tar.gz"):
            return None if self.faults.get("archives") else archive(hours, int(name[:4]))
        if name.endswith("RSGA.txt"):
            issued = pd.Timestamp(name[:8], tz="UTC") + 22 * HOUR
            return forecast_of(expected_ap(hours), issued) if issued > hours.index[0] else None
        clock = self.clock - fault if isinstance(fault, pd.Timedelta) else self.clock
        text = (OBSERVED | FORECAST)[name](hours, clock)
        text = fault(text) if callable(fault) else text
        text = text if isinstance(text, str) else json.dumps(text)
        return text[: len(text) // 2] if fault == "cut short" else text

    def omni(self, year):
        hours = self.hours[: self.omni_until]
        hours = hours[hours.index.year == year]
        words = np.zeros((len(hours), 55))
        words[:, :3] = np.column_stack([hours.index.year, hours.index.dayofyear, hours.index.hour])
        words[:, 38] = (10 * hours["kp"].ffill(limit=2)).round().fillna(99)
        for name, word in OMNI_WORDS.items():
            words[:, word - 1] = hours[name].fillna(OMNI_FILLS.get(name, 999.9))
        return "".join(" ".join(f"{word:g}" for word in row) + "\n" for row in words) or None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.path = self.path.partition("?")[0]
        self.server.asked.append(self.path[1:])
        if isinstance(status := self.server.faults.get(self.path[1:]), int):
            return self.send_error(status)
        if (body := self.server.body(self.path[1:])) is None:
            return self.send_error(404)
        if self.headers["If-None-Match"] == (tag := f'"{hash(body)}"'):
            self.server.unchanged.append(self.path[1:])
            return self.send_error(304)
        self.send_response(200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def log_message(self, *args):
        pass


def minutes(hours, clock, back):
    """Return the wind by its time of measurement, with None in its gaps."""
    times = pd.date_range(clock - back, clock, freq="min", inclusive="left")
    wind = hours.reindex((times + TRANSIT).floor("h"))[list(WIND)].set_axis(times)
    return wind.astype(object).where(wind.notna(), None).rename(columns=WIND)


def propagated(hours, clock):
    wind = minutes(hours, clock, 7 * DAY)
    for name, shift in (("time_tag", 0 * TRANSIT), ("propagated_time_tag", TRANSIT)):
        wind[name] = np.char.add((wind.index + shift).values.astype("M8[s]").astype(str), "Z")
    return [list(wind), *wind.to_numpy().tolist()]


def rtsw(keys):
    def records(hours, clock):
        wind = minutes(hours, clock, DAY)[list(keys)].rename(columns=keys)
        wind = wind.assign(time_tag=wind.index.strftime("%Y-%m-%dT%H:%M:%S"))
        idle = wind.assign(active=False, source="ACE", **dict.fromkeys(keys.values(), 77))
        return pd.concat([idle, wind.assign(active=True, source="SOLAR1")])[::-1].to_dict("records")

    return records


def index_feed(name, key):
    def records(hours, clock):
        # The interval that is still running has a value already, and a wrong one.
        values = hours[name][clock - 7 * DAY : clock].dropna().round(2)
        values.iloc[-1:] = 0
        return [{"time_tag": f"{t:%Y-%m-%dT%H:%M:%S}", key: v} for t, v in values.items()]

    return records


def gfz(hours, clock):
    kp = hours["kp"][clock - 30 * DAY : clock - 3 * HOUR].dropna()
    rows = (f"{t:%Y %m %d %H}.0 {t.hour + 1.5:05.2f} 1.0 1.1 {v:.3f} 9 0\n" for t, v in kp.items())
    return "# PURPOSE: made up\n" + "".join(rows)


def expected_ap(hours):
    """A service that foresees each day's largest Kp, within a third or two."""
    largest = hours["kp"].resample("D").max()
    return (1.8 ** (largest + np.random.default_rng(0).normal(0, 0.3, len(largest)))).round()


def forecast_of(ap, issued, with_kp=False):
    days = pd.date_range(issued.ceil("D"), periods=3)
    values = ap.reindex(days).fillna(5).clip(1, 300).astype(int)
    text = f":Issued: {issued:%Y %b %d %H%M} UTC\nPredicted Ap {days[0]:%d %b}-{days[2]:%d %b} "
    text += "-".join(f"{value:03d}" for value in values) + "\n"
    row = "".join(f"  {min(np.log(value) / np.log(1.8) - 1, 9):z.2f}" for value in values.clip(2))
    if with_kp:
        text += "    ".join(f"{day:%b %d}" for day in days).rjust(40) + "\n"
        text += "".join(f"{hour:02d}-{(hour + 3) % 24:02d}UT{row}\n" for hour in range(0, 24, 3))
    return text


def latest_forecast(hours, clock):
    return forecast_of(expected_ap(hours), (clock - 22 * HOUR).floor("D") + 22 * HOUR, True)


def kp_forecast(hours, clock):
    stamp = f":Issued: {clock.floor('12h'):%Y %b %d %H%M} UTC"
    return f"{stamp}\n" + latest_forecast(hours, clock).partition("\n")[2].replace(
        "Predicted Ap", ""
    )


def archive(hours, year):
    ap = expected_ap(hours)
    days = pd.date_range(f"{year}", f"{year}-12-31", tz="UTC")
    days = days[days >= ap.index[0]]
    text = "".join(forecast_of(ap, day + 22 * HOUR) for day in days).encode()
    return gzip.compress(text, mtime=0) if text else None


def cmes(hours, clock):
    """Each stormy day has a CME, whose run is done two days before it."""
    ap, catalogue = expected_ap(hours), []
    for day in ap.index[(ap > 30) & (ap.index > clock - 8 * DAY) & (ap.index < clock + 8 * DAY)]:
        run = {"modelCompletionTime": f"{day - 2 * DAY:%Y-%m-%dT%H:%MZ}", "kp_135": 7}
        run |= {"estimatedShockArrivalTime": f"{day:%Y-%m-%d}T08:00Z", "cmeIDs": [f"{day:%j}"]}
        catalogue.append({"activityID": "<b>", "cmeAnalyses": [{"enlilList": [run]}]})
    return catalogue


def with_shock(since, until=None):
    """Make fast and southward wind pass the spacecraft, and overtake the wind before it."""

    def change(records):
        rows = [dict(zip(records[0], row, strict=True)) for row in records[1:]]
        for k, row in enumerate(rows[-200:]):
            if since <= (time := pd.Timestamp(row["time_tag"])) < (until or since + DAY):
                row |= {"bt": 25 + k % 3, "bz": -20 - k % 2, "speed": 700 + k % 5, "density": 20}
                arrival = time + pd.Timedelta(minutes=35)
                row["propagated_time_tag"] = f"{arrival:%Y-%m-%dT%H:%M:%SZ}"
        return rows

    return {"propagated-solar-wind.json": change}


FORECAST = {
    "3-day-geomag-forecast.txt": latest_forecast,
    "3-day-forecast.txt": kp_forecast,
    "CME": cmes,
}
OBSERVED = {
    "propagated-solar-wind.json": propagated,
    "rtsw_mag_1m.json": rtsw({"bt": "bt", "by": "by_gsm", "bz": "bz_gsm"}),
    "rtsw_wind_1m.json": rtsw({"speed": "proton_speed", "density": "proton_density"}),
    "kyoto-dst.json": index_feed("dst", "dst"),
    "noaa-planetary-k-index.json": index_feed("kp", "Kp"),
    "Kp_ap_nowcast.txt": gfz,
}


@pytest.fixture(scope="session")
def serve():
    """Start mirrors, which are shut down after the tests."""
    mirrors = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        yield lambda *args: mirrors.append(Mirror(*args)) or mirrors[-1]
    for mirror in mirrors:
        mirror.shutdown()
        mirror.server_close()


@pytest.fixture(scope="session")
def invent():
    return invented_hours


@pytest.fixture(scope="session")
def shocked():
    return with_shock


@pytest.fixture(scope="session")
def fitted(serve, invent, tmp_path_factory):
    """A mirror, and the cache after a first run."""
    mirror = serve(invent("2003-09-01", "2004-01-25", ONSET), "2003-12-20")
    mirror.clock, cache = BEFORE, tmp_path_factory.mktemp("cache")
    with warnings.catch_warnings(action="ignore"):
        now(BEFORE, base_url=mirror.url, cache_dir=cache)
    return mirror, cache


@pytest.fixture
def mirror(fitted, tmp_path, monkeypatch):
    mirror, cache = fitted
    mirror.faults, mirror.asked, mirror.foresees = {}, [], False
    monkeypatch.setenv("SKTIME_BEL_BASE_URL", mirror.url)
    monkeypatch.setenv("SKTIME_BEL_CACHE_DIR", str(shutil.copytree(cache, tmp_path / "cache")))
    return mirror


@pytest.fixture
def live(mirror, tmp_path, monkeypatch):
    """Run live at a true time, with a computer's clock that may be off. It fits nothing."""
    shutil.copytree(tmp_path / "cache/replay", tmp_path / "cache/live")

    def run(time, faults=(), off=0 * HOUR, **options):
        mirror.clock, mirror.faults = time, dict(faults)
        with monkeypatch.context() as patch:
            patch.setattr(pd.Timestamp, "now", lambda tz: time + off)
            return now(**options)

    return run
