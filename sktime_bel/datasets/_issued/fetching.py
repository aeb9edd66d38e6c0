"""Downloading SWPC's forecasts: each yearly archive once, and missing days a few at a time."""

import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pandas as pd

from sktime_bel._progress import report
from sktime_bel._text import listed
from sktime_bel.datasets._base import DataError, to_utc
from sktime_bel.datasets._cache import Cache
from sktime_bel.datasets._issued.reading import IssuedSource, merged, read_issued, read_issued_file
from sktime_bel.datasets._read import File
from sktime_bel.datasets.errors import DamagedError, DownloadError, NotFoundError

FIRST_YEAR = 1996
_ARCHIVES = "ftp://ftp.swpc.noaa.gov/pub/warehouse/{:d}"
_DAYS = (
    "https://www.ngdc.noaa.gov/stp/space-weather/swpc-products/daily_reports/"
    "reports_solar_geophysical_activity/{:%Y/%m}"
)
_LATEST_FOLDER = "https://services.swpc.noaa.gov/text/"
_LATEST_FILE = "3-day-geomag-forecast.txt"
# A report comes out this long after its day begins.
_ISSUED_AFTER = timedelta(hours=22)
# One call asks for no more single days than this. It covers the running year, which has no archive.
_MOST_DAYS = 400
# Once the server lacks so many days in a row, it is asked for one day a month, and then one a year.
_ABSENT_TO_SKIP_MONTHS = 7
_ABSENT_TO_SKIP_YEARS = 10
# The reports that say anything of yesterday or later.
_RECENT_DAYS = 3


class Backlog(NamedTuple):
    """The daily reports that are still to be asked for."""

    n_days: int
    #: Whether their server has failed, so that asking again at once is of no use.
    is_stalled: bool


def fetch_guidance(
    start: int = FIRST_YEAR,
    end: int | None = None,
    *,
    base_url: str | None = None,
    cache_dir: File | None = None,
    refresh: bool | None = None,
    timeout: float = 30,
) -> pd.DataFrame:
    """Download SWPC's daily forecasts of Ap and F10.7, and read them.

    The yearly archives are downloaded once. After that only the latest forecast is asked for, and
    the days that no archive holds: the newest first, and at most 400 at a call.
    What cannot be had is left out, with a warning.

    Parameters
    ----------
    start, end : int
        The first and the last year. By default from 1996 to now.
    base_url, cache_dir, refresh, timeout
        As in `fetch_omni`.

    Returns
    -------
    pandas.DataFrame
        As from `read_issued`.

    Raises
    ------
    errors.DownloadError
        If nothing is in the cache or to be had.
    """
    now = datetime.now(UTC)
    last = now.year if end is None else end
    if not (
        isinstance(start, int) and isinstance(last, int) and FIRST_YEAR <= start <= last <= now.year
    ):
        raise DataError(
            f"SWPC's reports have the years {FIRST_YEAR} to {now.year}; got {start} to {last}."
        )
    reports = _Reports(Cache(base_url, cache_dir, refresh, timeout))
    backlog = reports.collect_years(start, min(_newest_day(now), date(last, 12, 31)), _MOST_DAYS)
    gaps = []
    if backlog.n_days:
        gaps.append(f"{backlog.n_days:,} days are left for later calls.")
    elif empty_years := reports.empty_years(start, last):
        gaps.append(_no_archive_of(empty_years))
    if last == now.year:
        reports.collect(_LATEST_FOLDER, _LATEST_FILE, final=False)
        if reports.has_failed(_LATEST_FOLDER):
            gaps.append("The latest may be missing.")
    table = reports.table()
    reports.warn_of(gaps)
    return table


def archived_guidance(start: int, time: datetime, cache: Cache) -> pd.DataFrame:
    """Return the yearly archives up to a time, and only those single days that the cache holds."""
    reports = _Reports(cache)
    reports.collect_years(start, time.date(), most_days=0)
    table = reports.table()
    if empty_years := reports.empty_years(start, time.year):
        reports.warn_of([_no_archive_of(empty_years)])
    return table


def fill_archive(start: int, time: datetime, cache: Cache, most_days: int) -> Backlog:
    """Download the archives that the cache lacks, and up to so many single days before a time."""
    return _Reports(cache, reads_copies=False).collect_years(start, _newest_day(time), most_days)


def recent_reports(time: pd.Timestamp, cache: Cache) -> pd.DataFrame:
    """Return at least the reports of the last days before a time. Raise if none can be had."""
    reports = _Reports(cache)
    days = [_newest_day(time) - timedelta(days=k) for k in range(_RECENT_DAYS)]
    for year in {day.year for day in days}:
        # A year's archive comes some weeks after its end.
        has_archive = date(year + 1, 3, 1) <= datetime.now(UTC).date()
        if not (has_archive and reports.collect_archive(year)):
            reports.collect_days([day for day in days if day.year == year], _RECENT_DAYS)
    return reports.table()


def _newest_day(time: datetime) -> date:
    return (time - _ISSUED_AFTER).date()


def _no_archive_of(years: list[int]) -> str:
    return f"There is no archive of {listed(list(map(str, years)), 3)}."


class _Reports:
    """Collects the files. A server that has failed is not asked again in this call."""

    def __init__(self, cache: Cache, reads_copies: bool = True) -> None:
        self.cache = cache
        self.reads_copies = reads_copies
        self.tables: list[pd.DataFrame] = []
        self.years_found: set[int] = set()
        #: By the server's name.
        self.failures: dict[str, DownloadError] = {}

    def collect_years(self, start: int, last_day: date, most_days: int) -> Backlog:
        """Collect each year's archive, or else its days."""
        years = range(start, last_day.year + 1)
        days: list[date] = []
        for year in years:
            report("Reading SWPC's forecasts", year - start, len(years))
            if year < datetime.now(UTC).year and self.collect_archive(year):
                self._delete_days(year)
            else:
                end = min(date(year, 12, 31), last_day)
                days += list(pd.date_range(date(year, 1, 1), end).date)
        return self.collect_days(days, most_days)

    def collect_archive(self, year: int) -> bool:
        found = self.collect(_ARCHIVES.format(year), f"{year}_RSGA.tar.gz")
        if found:
            self.years_found.add(year)
        return found

    def collect_days(self, days: list[date], most_days: int) -> Backlog:
        """Collect the days that the cache holds, and ask for so many others, the newest first."""
        n_asked = 0
        n_left = 0
        absent: list[date] = []  # The present run of days that the server lacks.
        for day in sorted(days, reverse=True):
            folder = _DAYS.format(day)
            name = f"{day:%Y%m%d}RSGA.txt"
            if not (self.cache.folder / name).is_file():
                if _lies_in_gap(day, absent):
                    continue
                if self.cache.server_lacks(folder, name):
                    absent.append(day)
                    continue
                if n_asked == most_days or self.has_failed(folder):
                    n_left += 1
                    continue
                report("Getting SWPC's daily reports", n_asked, min(most_days, len(days)))
                n_asked += 1
            if self.collect(folder, name):
                self.years_found.add(day.year)
                absent = []
            elif self.has_failed(folder):
                n_left += 1
            else:
                absent.append(day)
        return Backlog(n_days=n_left, is_stalled=self.has_failed(_DAYS))

    def collect(self, publisher: str, name: str, final: bool = True) -> bool:
        """Tell whether a file can be had, from the cache or from its server."""
        url = self.cache.url(publisher, name)
        path = self.cache.folder / name
        if not self.reads_copies and path.is_file():
            return True
        if not self.has_failed(publisher):
            try:
                self.tables.append(self.cache.keep(publisher, name, read_issued_file, final))
                return True
            except DamagedError as error:
                warnings.warn(f"{url} is left out: {error}.", stacklevel=3)
            except NotFoundError:
                pass
            except DownloadError as error:
                self.failures[self._server(publisher)] = error
                error.args = (f"Cannot download {url}: {error}.",)
        with suppress(DataError):
            self.tables.append(read_issued_file(path))
            return True
        return False

    def has_failed(self, publisher: str) -> bool:
        return self._server(publisher) in self.failures

    def empty_years(self, start: int, last: int) -> list[int]:
        """Return the years without any report. Last year's archive may not be out yet."""
        years = range(start, min(last + 1, datetime.now(UTC).year - 1))
        return [year for year in years if year not in self.years_found]

    def table(self) -> pd.DataFrame:
        if not self.tables:
            nothing = NotFoundError("The server has none of SWPC's forecasts.")
            error = next(iter(self.failures.values()), nothing)
            error.args = (
                f"{error}\nFetch the yearly archives another way, into {self.cache.folder}.",
            )
            raise error
        return merged(self.tables)

    def warn_of(self, gaps: list[str]) -> None:
        """A failed server alone is no gap: the days stand in for the archives."""
        if gaps:
            reasons = " ".join([*gaps, *map(str, self.failures.values())])
            warnings.warn(f"SWPC's forecasts are incomplete. {reasons}", stacklevel=3)

    def _server(self, publisher: str) -> str:
        return urlsplit(self.cache.url(publisher, "")).netloc

    def _delete_days(self, year: int) -> None:
        """Delete the single days that an archive has replaced, and the cache's notes on them."""
        for path in self.cache.folder.glob(f"*{year}[01][0-9][0-3][0-9]RSGA.txt*"):
            with suppress(OSError):
                path.unlink()


def _lies_in_gap(day: date, absent: list[date]) -> bool:
    """Tell whether the server surely lacks a day, after lacking these later ones."""
    if len(absent) >= _ABSENT_TO_SKIP_YEARS:
        return day.year == absent[-1].year
    if len(absent) >= _ABSENT_TO_SKIP_MONTHS:
        return day.replace(day=1) == absent[-1].replace(day=1)
    return False


def load_guidance(
    sources: IssuedSource | Iterable[IssuedSource], as_of: Any = None, dayfirst: bool | None = None
) -> pd.DataFrame:
    """Read guidance as the commands do: ``swpc`` is downloaded, unless a file has that name."""
    given = [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else sources
    tables = [
        fetch_guidance() if _names_swpc(source) else read_issued(source, dayfirst=dayfirst)
        for source in given
    ]
    issued = merged(tables)
    return issued if as_of is None else issued[issued["issued"] <= to_utc(as_of)]


def _names_swpc(source: IssuedSource) -> bool:
    return isinstance(source, str) and source.lower() == "swpc" and not os.path.isfile(source)
