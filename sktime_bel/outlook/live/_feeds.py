"""Fetching the live feeds, any of which may be absent, stale or damaged."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sktime_bel.datasets import DataError
from sktime_bel.datasets.errors import DamagedError, DownloadError, PausedError
from sktime_bel.datasets.toolkit import GFZ_URL, Cache, Options, blame, open_source, read_file, swpc
from sktime_bel.outlook.live import _quality
from sktime_bel.outlook.live._wind import HOUR, LONGEST_TRANSIT, MINUTE, WIND, at_earth, transit

STEPS = {"dst": HOUR, "kp": 3 * HOUR}
SWPC_URL = "https://services.swpc.noaa.gov/"
# A feed's own idea of the time is good to about this.
_CLOCKS_AGREE = HOUR


class Feed(NamedTuple):
    title: str
    folder: str
    file: str
    #: The columns that it must bring, and how long after its last interval's end it is stale.
    needs: tuple[str, ...]
    patience: pd.Timedelta
    #: What the outlook lacks if nothing stands in for it.
    loss: str
    is_forecast: bool = False

    @property
    def columns(self) -> list[str]:
        return WIND if self.needs[0] in WIND else list(self.needs)

    @property
    def step(self) -> pd.Timedelta:
        return STEPS.get(self.needs[0], MINUTE)


_NO_KP = "Kp is only estimated since its last value."
FEEDS = {
    "wind": Feed(
        "Solar wind (SWPC)",
        f"{SWPC_URL}products/geospace",
        "propagated-solar-wind.json",
        ("bz", "speed"),
        15 * MINUTE,
        "Without the wind, a storm's onset cannot be seen coming.",
    ),
    "dst": Feed(
        "Dst (Kyoto)",
        f"{SWPC_URL}products",
        "kyoto-dst.json",
        ("dst",),
        2 * HOUR,
        "Dst is only estimated since its last value.",
    ),
    "kp_swpc": Feed(
        "Kp (SWPC)", f"{SWPC_URL}products", "noaa-planetary-k-index.json", ("kp",), 4 * HOUR, _NO_KP
    ),
    "kp_gfz": Feed("Kp (GFZ)", GFZ_URL, "Kp_ap_nowcast.txt", ("kp",), 6 * HOUR, _NO_KP),
}
#: The same wind at the spacecraft. It is fetched only if the propagated wind fails.
STANDBYS = {
    "field": Feed(
        "Field at L1 (SWPC)",
        f"{SWPC_URL}json/rtsw",
        "rtsw_mag_1m.json",
        ("bz",),
        45 * MINUTE,
        "The field, which drives storms, is not known.",
    ),
    "plasma": Feed(
        "Plasma at L1 (SWPC)",
        f"{SWPC_URL}json/rtsw",
        "rtsw_wind_1m.json",
        ("speed",),
        45 * MINUTE,
        "The wind's speed and density are not known.",
    ),
}


@dataclass
class Reply:
    """What one feed gave."""

    feed: Feed
    #: "ok", "stale", "absent" or "damaged".
    state: str
    reason: str = ""
    #: On the feed's own steps, without impossible or frozen values and unfinished intervals.
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The start and the end of its last observed interval.
    last: pd.Timestamp | None = None
    until: pd.Timestamp | None = None
    #: Earlier runs may have kept the start of these, which could not be told from a calm then.
    frozen: list[_quality.Freeze] = field(default_factory=list)
    #: For the propagated wind: its rows by their time at the spacecraft, with their ``arrival``.
    measured: pd.DataFrame = field(default_factory=pd.DataFrame)


def fetch(cache: Cache, clock: pd.Timestamp, replay: bool) -> tuple[pd.Timestamp, dict[str, Reply]]:
    """Ask all feeds at once. Return the present, and what each knew by then.

    The present is the clock's time, unless a live run's feeds show that the clock is behind.
    """
    received: dict[str, Reply] = {}
    with ThreadPoolExecutor(len(FEEDS)) as pool:
        for feeds in (FEEDS, STANDBYS):
            answers = pool.map(lambda feed: _ask(feed, cache, clock, replay), feeds.values())
            received |= zip(feeds, answers, strict=True)
            time = clock if replay else _present(list(received.values()), clock)
            replies = {name: _judged(reply, time, replay) for name, reply in received.items()}
            if replies["wind"].state == "ok":
                break
    return time, replies


def _ask(feed: Feed, cache: Cache, time: pd.Timestamp, replay: bool) -> Reply:
    """Return a feed's possible values. It is "ok" if it can be read, until `_judged` says more."""
    read = _read_wind if feed is FEEDS["wind"] else _read
    return ask(feed, cache, lambda path: read(feed, path, time, replay))


def ask(feed: Feed, cache: Cache, read: Callable[[Path], Reply], query: str = "") -> Reply:
    """Return what is read of a feed's reply or else of its copy, or why there is neither."""
    url = cache.url(feed.folder, feed.file) + query
    copy = cache.folder / "feeds" / feed.file
    pause = ""
    try:
        if reply := cache.renew(url, copy, lambda path, _: read(path), feed=True):
            return reply
    except PausedError as error:
        pause = str(error)
    except DamagedError as error:
        reason = str(error).split(". ")[0]
        return Reply(feed, "damaged", reason[:1].lower() + reason[1:])
    except DownloadError as error:
        return Reply(feed, "absent", str(error))
    try:  # It is unchanged, or the server is to be left alone.
        return replace(read(copy), reason=pause)
    except DataError:
        return Reply(feed, "absent", pause or "it has no observation up to this time")


def _read(feed: Feed, path: Path, time: pd.Timestamp, replay: bool) -> Reply:
    format = "gfz" if feed.folder == GFZ_URL else "swpc"
    try:  # A live run must see the rows after its clock, to notice that the clock is behind.
        pieces = read_file(path, Options(format, as_of=time if replay else None)).pieces
    except DataError:  # One such row, stamped centuries ahead, must not cost the others.
        pieces = read_file(path, Options(format, as_of=time)).pieces
    tables = [piece.series.dropna().to_frame() for piece in pieces]
    rows = combined(tables, feed.columns)
    return Reply(feed, "ok", "", _quality.possible(rows[rows.index == rows.index.floor(feed.step)]))


def _read_wind(feed: Feed, path: Path, time: pd.Timestamp, replay: bool) -> Reply:
    with blame(str(path)):
        given = swpc.measured_wind(open_source(path))
    if len(given):
        given = given[(given["arrival"] - given.index).between(0 * MINUTE, LONGEST_TRANSIT)]
        given = given[~given.index.duplicated() & ((given.index + MINUTE <= time) | (not replay))]
    wind = _quality.possible(combined([given], WIND))
    if wind.empty:
        return Reply(feed, "ok", "", wind)
    measured = wind.assign(arrival=given["arrival"])
    return Reply(feed, "ok", "", at_earth(measured), measured=measured)


def combined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """Return these columns of all the tables' rows, with the first value that each cell has.

    They are stacked, because pandas 2 loses rows when it joins times with different steps.
    """
    tables = [table.reindex(columns=columns) for table in tables if len(table)]
    if not tables:
        index = pd.DatetimeIndex([], tz="UTC").as_unit("us")
        return pd.DataFrame(columns=columns, index=index, dtype=float)
    return pd.concat(tables).groupby(level=0).first().dropna(how="all")


def _feed_time(reply: Reply) -> pd.Timestamp | None:
    """Return the time that has come by a feed's newest rows, of which a lone one may be a stray."""
    times = reply.rows.index
    if len(times) < 2 or not len(times := times[1:][times.diff()[1:] == reply.feed.step]):
        return None
    if reply.feed is not FEEDS["wind"]:
        return times[-1]
    return times[-1] - transit(reply.rows["speed"])[reply.rows.index.get_loc(times[-1])]


def _present(replies: list[Reply], clock: pd.Timestamp) -> pd.Timestamp:
    """Accept the feeds that are ahead of the clock, unless one stands alone against others."""
    times = [time for time in map(_feed_time, replies) if time is not None]
    ahead = [time for time in times if time > clock + _CLOCKS_AGREE]
    if len(ahead) > 1 or (ahead and len(times) == 1):
        return max(ahead).floor("s")
    return clock


def _judged(reply: Reply, time: pd.Timestamp, replay: bool) -> Reply:
    """Return what a feed knew at a time, with its state."""
    if reply.state != "ok":
        return reply
    feed = reply.feed
    rows = reply.rows
    if not replay and (own_time := _feed_time(reply)) and own_time > time + _CLOCKS_AGREE:
        return Reply(feed, "damaged", f"its times run on to {own_time:%Y-%m-%d %H:%M} UTC")
    latest = time + LONGEST_TRANSIT if feed is FEEDS["wind"] else time
    known = rows[rows.index + feed.step <= latest]
    frozen = _quality.freezes(known)
    rows = _quality.thawed(known, frozen)
    lasts = [rows[name].last_valid_index() for name in feed.needs]
    last = None if None in lasts else min(lasts)
    until = None if last is None else last + feed.step

    state = "ok"
    reason = reply.reason
    if still := [f.first for f in frozen if f.last == known[f.values.index].dropna().index[-1]]:
        state = "damaged"
        reason = f"it has been frozen since {min(still):%Y-%m-%d %H:%M} UTC"
    elif until is None:
        state = "absent"
        reason = reason or "it has no observation up to this time"
    elif time - until > feed.patience:
        state = "stale"
    return Reply(feed, state, reason, rows, last, until, frozen, reply.measured)


def at_spacecraft(replies: dict[str, Reply]) -> pd.DataFrame:
    """Return the wind by its time at L1, with its ``arrival``, or else the standbys'."""
    if "field" not in replies:
        return replies["wind"].measured
    wind = combined([replies["field"].rows, replies["plasma"].rows], WIND)
    return wind.assign(arrival=wind.index + transit(wind["speed"]))
