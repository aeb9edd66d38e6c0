"""Fetching the live feeds, any of which may be absent, stale or damaged."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from sktime_bel.datasets import DataError
from sktime_bel.datasets._base import Options
from sktime_bel.datasets._cache import Cache
from sktime_bel.datasets._download import download
from sktime_bel.datasets._fetch import GFZ_URL
from sktime_bel.datasets._read import known_by, read_file

WIND = ["b", "by", "bz", "density", "speed", "pressure"]
MINUTE, HOUR, DAY = (pd.Timedelta(1, unit) for unit in ("min", "h", "D"))
_SWPC_URL = "https://services.swpc.noaa.gov/"
#: From the spacecraft to the Earth, in km, and the speed in km/s where none was measured.
_L1_DISTANCE, _USUAL_SPEED = 1.5e6, 400.0


class Feed(NamedTuple):
    title: str
    folder: str
    file: str
    #: The columns that it must bring, and how long after its last interval's end it is stale.
    needs: tuple[str, ...]
    patience: pd.Timedelta


FEEDS = {
    "wind": Feed(
        "Solar wind (SWPC)",
        f"{_SWPC_URL}products/geospace",
        "propagated-solar-wind.json",
        ("bz", "speed"),
        15 * MINUTE,
    ),
    "dst": Feed("Dst (Kyoto)", f"{_SWPC_URL}products", "kyoto-dst.json", ("dst",), 2 * HOUR),
    "kp_swpc": Feed(
        "Kp (SWPC)", f"{_SWPC_URL}products", "noaa-planetary-k-index.json", ("kp",), 4 * HOUR
    ),
    "kp_gfz": Feed("Kp (GFZ)", GFZ_URL, "Kp_ap_nowcast.txt", ("kp",), 6 * HOUR),
}
#: The same wind at the spacecraft. It is fetched only if the propagated wind fails.
STANDBYS = {
    "field": Feed(
        "Field at L1 (SWPC)", f"{_SWPC_URL}json/rtsw", "rtsw_mag_1m.json", ("bz",), 45 * MINUTE
    ),
    "plasma": Feed(
        "Plasma at L1 (SWPC)", f"{_SWPC_URL}json/rtsw", "rtsw_wind_1m.json", ("speed",), 45 * MINUTE
    ),
}


@dataclass
class Reply:
    """What one feed gave."""

    feed: Feed
    #: "ok", "stale", "absent" or "damaged".
    state: str
    reason: str = ""
    #: On the feed's own steps, without the intervals that had not ended.
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The start and the end of its last observed interval.
    last: pd.Timestamp | None = None
    until: pd.Timestamp | None = None


def fetch(cache: Cache, time: pd.Timestamp) -> dict[str, Reply]:
    """Ask all feeds at once for what was known at a time."""
    with ThreadPoolExecutor(len(FEEDS)) as pool:

        def ask(feeds: dict[str, Feed]) -> dict[str, Reply]:
            replies = pool.map(lambda feed: _ask(feed, cache, time), feeds.values())
            return dict(zip(feeds, replies, strict=True))

        replies = ask(FEEDS)
        return replies if replies["wind"].state == "ok" else replies | ask(STANDBYS)


def _ask(feed: Feed, cache: Cache, time: pd.Timestamp) -> Reply:
    with TemporaryDirectory() as folder:
        path = Path(folder, feed.file)
        try:
            download(cache.url(feed.folder, feed.file), path, cache.timeout, quiet=True)
        except (OSError, ValueError) as error:
            return Reply(feed, "damaged" if "truncated" in str(error) else "absent", str(error))
        try:
            options = Options("gfz" if feed.folder == GFZ_URL else "swpc", as_of=time)
            pieces = known_by(read_file(path, options).pieces, time)
        except DataError as error:
            reason = str(error).removeprefix(f"{path}: ").split(". ")[0]
            return Reply(feed, "damaged", reason[:1].lower() + reason[1:])
    rows = pd.DataFrame({piece.series.name: piece.series for piece in pieces})
    lasts = [rows[name].last_valid_index() if name in rows else None for name in feed.needs]
    if None in lasts:
        return Reply(feed, "absent", "it has no observation up to this time", rows)
    last = min(filter(None, lasts))
    until = last + pieces[0].series.index.freq
    return Reply(feed, "ok" if time - until <= feed.patience else "stale", "", rows, last, until)


def at_earth(field: pd.DataFrame, plasma: pd.DataFrame) -> pd.DataFrame:
    """Shift the wind at the spacecraft by distance over speed, and average it by the minute."""
    tables = [rows for rows in (field, plasma) if len(rows)]
    if not tables:
        return pd.DataFrame()
    wind = pd.concat(tables, axis=1, sort=True).reindex(columns=WIND)
    speed = wind["speed"].where(wind["speed"] > 0).ffill().bfill().fillna(_USUAL_SPEED)
    arrival = wind.index + pd.to_timedelta(_L1_DISTANCE / speed.to_numpy(), "s")
    return wind.groupby(arrival.floor("min").as_unit("us")).mean()
