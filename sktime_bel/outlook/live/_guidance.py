"""What others expect: SWPC's forecasts, and the CMEs that NASA's DONKI has on their way."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel.datasets import DataError
from sktime_bel.datasets.toolkit import (
    Cache,
    blame,
    donki,
    merged,
    open_source,
    read_issued_file,
    recent_reports,
)
from sktime_bel.outlook.live._cmes import expected
from sktime_bel.outlook.live._feeds import SWPC_URL, Feed, Reply, ask
from sktime_bel.outlook.live._wind import DAY, HOUR
from sktime_bel.quantities import AP_OF_THIRDS

_NO_AP = "The models lack SWPC's newest Ap, by which they foresee an eruption."
_NO_KP = "SWPC's update of the day is missed."
_TEXTS = f"{SWPC_URL}text"
_forecast = partial(Feed, is_forecast=True)
_REPORTS = _forecast("Daily reports (SWPC)", "", "RSGA.txt", ("ap",), 48 * HOUR, _NO_AP)
_PRODUCTS = (
    _forecast(
        "Ap forecast (SWPC)", _TEXTS, "3-day-geomag-forecast.txt", ("ap",), 30 * HOUR, _NO_AP
    ),
    _forecast("Kp forecast (SWPC)", _TEXTS, "3-day-forecast.txt", ("kp",), 18 * HOUR, _NO_KP),
)
_CMES = _forecast(
    title="CMEs (NASA DONKI)",
    folder="https://ccmc.gsfc.nasa.gov/DONKI-API/get",
    file="CME",
    needs=(),
    patience=0 * HOUR,
    loss="A CME that is on its way is not shown, and raises no watch.",
)
# A CME reaches the Earth within so long.
_CME_DAYS = 8 * DAY
_SHOWN_FOR = 48 * HOUR


@dataclass
class Guidance:
    sources: list[Reply]
    #: SWPC's recent issues, with the columns ``issued``, ``time``, ``ap`` and ``kp``.
    issued: pd.DataFrame
    #: The expected ones' ``time`` of arrival and ``cme_kp``, with their run's time as ``issued``.
    cmes: pd.DataFrame
    time: pd.Timestamp

    @classmethod
    def fetch(cls, cache: Cache, time: pd.Timestamp) -> Self:
        """Return what had been issued by a time."""
        with ThreadPoolExecutor(2 + len(_PRODUCTS)) as pool:
            reports = pool.submit(_reports, cache, time)
            cmes = pool.submit(_runs, cache, time)
            products = pool.map(lambda feed: _product(feed, cache), _PRODUCTS)
            swpc = [_judged(reply, time) for reply in (reports.result(), *products)]
        blank = pd.DataFrame(columns=["issued", "time", "ap", "kp"])
        issued = merged([blank, *(reply.rows for reply in swpc)]).reindex(columns=blank.columns)
        issued = issued[issued["issued"] > time - _CME_DAYS].astype({"ap": float, "kp": float})
        return cls(
            sources=[*swpc, cmes.result()],
            issued=issued,
            cmes=expected(cmes.result().rows, time),
            time=time,
        )

    @property
    def of_ap(self) -> pd.DataFrame:
        """The guidance for the models. An issue that has Kp alone gives the Ap that it implies."""
        kp = self.issued.dropna(subset="kp")
        ap = pd.Series(np.take(AP_OF_THIRDS, (3 * kp["kp"]).round().astype(int)), kp.index, float)
        days = ap.groupby([kp["issued"], kp["time"].dt.floor("D")])
        implied = days.mean()[days.size() == 8].rename("ap").reset_index()
        return merged([implied, self.issued[["issued", "time", "ap"]]])

    def latest(self, name: str) -> pd.DataFrame:
        """Return SWPC's newest ``value`` and its ``issued``, for each interval not yet over."""
        rows = self.issued.dropna(subset=name).rename(columns={name: "value"})
        ends = rows["time"] + (DAY if name == "ap" else 3 * HOUR)
        rows = rows[(ends > self.time) & (rows["issued"] > self.time - _SHOWN_FOR)]
        return rows.sort_values("issued").groupby("time")[["value", "issued"]].last()


def _product(feed: Feed, cache: Cache) -> Reply:
    return ask(feed, cache, lambda path: Reply(feed, "ok", rows=read_issued_file(path)))


def _reports(cache: Cache, time: pd.Timestamp) -> Reply:
    try:
        return Reply(_REPORTS, "ok", rows=recent_reports(time, cache))
    except DataError as error:
        return Reply(_REPORTS, "absent", str(error).splitlines()[0].rstrip("."))


def _judged(reply: Reply, time: pd.Timestamp) -> Reply:
    if reply.state != "ok":
        return reply
    rows = reply.rows[reply.rows["issued"] <= time]
    if rows.empty:
        return Reply(reply.feed, "absent", "it has no forecast that had been issued by this time")
    last = rows["issued"].max()
    state = "stale" if time - last > reply.feed.patience else "ok"
    return replace(reply, state=state, rows=rows, last=last, until=last)


def _runs(cache: Cache, time: pd.Timestamp) -> Reply:
    """Return the last days' runs. The catalogue is slow to change, so it is asked once an hour."""

    def read(path: Path) -> Reply:
        with blame(str(path)):
            if not donki.recognise(document := open_source(path).json()):
                raise DataError("It is not a list of CMEs.")
            runs = donki.arrivals(document)
        return Reply(_CMES, "ok", rows=runs[runs["issued"] <= time], last=time, until=time)

    copy = cache.folder / "feeds" / _CMES.file
    query = f"?startDate={time - _CME_DAYS:%Y-%m-%d}&endDate={time:%Y-%m-%d}"
    asked = copy.with_name(f".{_CMES.file}.asked")
    hour = f"{time:%Y-%m-%d %H}".encode()
    with suppress(OSError, DataError):
        if asked.read_bytes() == hour:
            return read(copy)
    if (reply := ask(_CMES, cache, read, query)).state == "ok" and not reply.reason:
        with suppress(OSError):  # That costs a request at the next run.
            asked.write_bytes(hour)
    return reply
