"""Downloading SWPC's forecasts: each yearly archive once, and then the days that are missing."""

import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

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
_LATEST = "https://services.swpc.noaa.gov/text/", "3-day-geomag-forecast.txt"
# A report comes out this long after its day begins.
_ISSUED_AFTER = timedelta(hours=22)
# After so many days in a row that the server lacks, it is not asked for the next.
_MOST_ABSENT = 7
# The reports that say anything of yesterday or later.
_RECENT_DAYS = 3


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

    The yearly archives are downloaded once. After that only missing days are asked for, and the
    latest forecast. What cannot be had is left out, with a warning.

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
    return guidance_years(start, last, Cache(base_url, cache_dir, refresh, timeout))


def guidance_years(start: int, last: int, cache: Cache) -> pd.DataFrame:
    asker, now = _Asker(cache), datetime.now(UTC)
    years, archived = range(start, min(last + 1, now.year)), []
    for year in years:
        report("Reading SWPC's forecasts", year - start, len(years))
        if asker.got(_ARCHIVES.format(year), f"{year}_RSGA.tar.gz"):
            archived.append(year)
            for day in asker.cache.folder.glob(f"*{year}[01][0-9][0-3][0-9]RSGA.txt*"):
                with suppress(OSError):
                    day.unlink()
    # A year's archive comes some weeks after its end.
    first = date(archived[-1] + 1 if archived else start, 1, 1)
    n_days = (min((now - _ISSUED_AFTER).date(), date(last, 12, 31)) - first).days + 1
    days = [first + timedelta(days=k) for k in range(n_days)]
    asker.days(reversed(days[asker.days(days) :]))
    if last == now.year:
        asker.got(*_LATEST, final=False)
    return asker.result([year for year in years if year not in archived and year < now.year - 1])


def recent_reports(time: pd.Timestamp, cache: Cache) -> pd.DataFrame:
    """Return at least the reports of the last days before a time. Raise if none can be had."""
    asker, last = _Asker(cache), (time - _ISSUED_AFTER).date()
    days = [last - timedelta(days=k) for k in range(_RECENT_DAYS)]
    for year in {day.year for day in days}:
        settled = date(year + 1, 3, 1) <= datetime.now(UTC).date()
        if not (settled and asker.got(_ARCHIVES.format(year), f"{year}_RSGA.tar.gz")):
            asker.days(day for day in days if day.year == year)
    with warnings.catch_warnings(action="ignore"):  # The caller judges them by their age.
        return asker.result([])


class _Asker:
    """Collects the files. A server that has failed is not asked again in this call."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.tables: list[pd.DataFrame] = []
        self.failures: dict[str, DownloadError] = {}

    def got(self, publisher: str, name: str, final: bool = True) -> bool:
        url, path = self.cache.url(publisher, name), self.cache.folder / name
        server = url.split("/")[2] if "//" in url else url
        if server not in self.failures:
            try:
                self.tables.append(self.cache.keep(publisher, name, read_issued_file, final))
                return True
            except DamagedError as error:
                warnings.warn(f"{url} is left out: {error}.", stacklevel=3)
            except NotFoundError:
                pass
            except DownloadError as error:
                self.failures[server] = error
                error.args = (f"Cannot download {url}: {error}.",)
        with suppress(DataError):
            self.tables.append(read_issued_file(path))
            return True
        return False

    def days(self, days: Iterable[date]) -> int:
        """Go through the days until too many in a row are absent. Return how many that were."""
        n_absent = n_tried = 0
        for day in days:
            found = self.got(_DAYS.format(day), f"{day:%Y%m%d}RSGA.txt")
            n_absent, n_tried = 0 if found else n_absent + 1, n_tried + 1
            if n_absent == _MOST_ABSENT:
                break
        return n_tried

    def result(self, lacking: list[int]) -> pd.DataFrame:
        failure = next(iter(self.failures.values()), None)
        if not self.tables:
            error = failure or NotFoundError("The server has none of SWPC's forecasts.")
            error.args = (
                f"{error}\nFetch the yearly archives another way, into {self.cache.folder}.",
            )
            raise error
        if failure or lacking:
            reason = failure or f"There is no archive of {listed(list(map(str, lacking)), 3)}."
            warnings.warn(f"SWPC's forecasts are incomplete. {reason}", stacklevel=3)
        return merged(self.tables)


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
