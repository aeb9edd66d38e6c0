"""Download the publishers' files into a cache."""

import os
import re
import tempfile
import time
import warnings
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from sktime_bel.datasets._base import DataError, Options
from sktime_bel.datasets._read import Content, File, combine, read_file

_OMNI_URL = "https://spdf.gsfc.nasa.gov/pub/data/omni/low_res_omni/"
_GFZ_URL = "https://kp.gfz.de/app/files/"
_SILSO_URL = "https://www.sidc.be/SILSO/DATA/"
_SILSO_CODES = {"yearly": "y", "monthly": "m", "daily": "d", "smoothed": "ms"}
_FIRST_OMNI_YEAR = 1963
#: Seconds for which a copy of a growing file is used without asking again.
_MAX_AGE = 3600


def fetch_omni(
    start: int | str | date,
    end: int | str | date | None = None,
    *,
    base_url: str | None = None,
    cache_dir: File | None = None,
    refresh: bool | None = None,
    timeout: float = 30,
) -> pd.DataFrame:
    """Download whole years of hourly OMNI2 data from NASA's SPDF, and read them.

    Parameters
    ----------
    start, end : int
        The first and the last year; one year if ``end`` is left out. A date stands for its year.
    base_url : str, optional
        The address of a mirror's folder. By default ``SKTIME_BEL_BASE_URL``, or the publisher's.
    cache_dir : path, optional
        Where copies are kept. By default ``SKTIME_BEL_CACHE_DIR``, or the user's cache folder.
    refresh : bool, optional
        Always or never download a file that is in the cache. By default a file that may still
        change is downloaded again after an hour. If that fails, the copy is used with a warning.
    timeout : float
        Seconds for which the server may stay silent.

    Returns
    -------
    pandas.DataFrame
        As from `read`.

    Raises
    ------
    DataError
        If a file is neither in the cache nor to be had; the message says where to place it.
    """
    cache = Cache(base_url, cache_dir, refresh, timeout)
    return combine(omni_years(start, end, cache))


def fetch_kp(
    *,
    base_url: str | None = None,
    cache_dir: File | None = None,
    refresh: bool | None = None,
    timeout: float = 30,
) -> pd.Series:
    """Download Kp since 1932 from GFZ (CC BY 4.0), and read it.

    Parameters
    ----------
    base_url, cache_dir, refresh, timeout
        As in `fetch_omni`.

    Returns
    -------
    pandas.Series
        Kp every three hours, up to the last observation.
    """
    cache = Cache(base_url, cache_dir, refresh, timeout)
    return combine([cache.get(_GFZ_URL, "Kp_ap_since_1932.txt", "gfz")], "kp")


def fetch_sunspots(
    resolution: str = "monthly",
    *,
    base_url: str | None = None,
    cache_dir: File | None = None,
    refresh: bool | None = None,
    timeout: float = 30,
) -> pd.Series:
    """Download version 2 of the sunspot number from WDC-SILSO (CC BY-NC 4.0), and read it.

    Parameters
    ----------
    resolution : {"yearly", "monthly", "daily", "smoothed"}
        The smoothed series is stamped at the last of its 13 months, when it becomes known.
    base_url, cache_dir, refresh, timeout
        As in `fetch_omni`.

    Returns
    -------
    pandas.Series
        Named ``sunspots``, or ``sunspots_smoothed``.
    """
    word = str(resolution).lower()
    code = word if word in _SILSO_CODES.values() else _SILSO_CODES.get(word)
    if code is None:
        raise DataError(f"resolution must be one of {', '.join(_SILSO_CODES)}, got {resolution!r}.")
    cache = Cache(base_url, cache_dir, refresh, timeout)
    content = cache.get(_SILSO_URL, f"SN_{code}_tot_V2.0.csv", "silso")
    return combine([content], content.series[0].name)


def omni_years(
    start: int | str | date, end: int | str | date | None, cache: "Cache"
) -> list[Content]:
    """Return the content of each yearly OMNI2 file."""
    years = [re.match(r"\d{4}(?!\d)", str(t)) for t in (start, start if end is None else end)]
    first, last = (int(year[0]) if year else 0 for year in years)
    this_year = datetime.now(UTC).year
    if not _FIRST_OMNI_YEAR <= first <= last <= this_year:
        raise DataError(
            f"OMNI2 has the years {_FIRST_OMNI_YEAR} to {this_year}, to be given in that order; "
            f"got {start}{'' if end is None else f' to {end}'}."
        )
    return [cache.get(_OMNI_URL, f"omni2_{y}.dat", "omni2", y) for y in range(first, last + 1)]


class Cache:
    """A folder of downloads, in which a file is only ever replaced by a good one."""

    def __init__(
        self,
        base_url: str | None = None,
        folder: File | None = None,
        refresh: bool | None = None,
        timeout: float = 30,
    ) -> None:
        import pooch  # With requests it is slow to import, and most runs download nothing.

        folder = folder or os.environ.get("SKTIME_BEL_CACHE_DIR") or pooch.os_cache("sktime_bel")
        self.folder = Path(folder).expanduser()
        self.base_url = base_url or os.environ.get("SKTIME_BEL_BASE_URL")
        self.refresh = refresh
        self.timeout = timeout

    def get(self, publisher: str, name: str, format: str, year: int | None = None) -> Content:
        """Return a file's content, from the cache or from the server."""
        path, url = self.folder / name, f"{(self.base_url or publisher).rstrip('/')}/{name}"
        try:
            copy = _read_checked(path, format, year)
        except DataError:
            copy = None
        if copy and not self._is_stale(path, year):
            return copy
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                fresh = Path(scratch, name)
                _download(url, fresh, self.timeout)
                content = _read_checked(fresh, format, year)
                if copy and _is_shorter(content, copy):
                    raise DataError("it is shorter than the copy, so it looks truncated")
                fresh.replace(path)
                return content._replace(name=str(path))
        except (OSError, ValueError) as error:
            reason = _reason(error, name)
        if copy is None:
            raise DataError(
                f"Cannot download {url}: {reason}.\nFetch it another way and place it at {path}."
            )
        saved = f"{datetime.fromtimestamp(path.stat().st_mtime, UTC):%Y-%m-%d %H:%M} UTC"
        warnings.warn(f"Cannot refresh {url}: {reason}. Using the copy of {saved}.", stacklevel=3)
        return copy

    def _is_stale(self, path: Path, year: int | None) -> bool:
        if self.refresh is not None:
            return self.refresh
        saved = path.stat().st_mtime
        # Provisional values are replaced for a year or two.
        settled = year is not None and datetime.fromtimestamp(saved, UTC).year > year + 2
        return not settled and time.time() - saved > _MAX_AGE


def _read_checked(path: Path, format: str, year: int | None) -> Content:
    content = read_file(path, Options(format=format))
    if year is not None and content.series[0].index[0].year != year:
        raise DataError(f"it does not hold the year {year}")
    return content


def _is_shorter(new: Content, old: Content) -> bool:
    def extent(content: Content) -> tuple[float, float]:
        times = [t.timestamp() for s in content.series for t in s.dropna().index[-1:]]
        return content.series[0].index[0].timestamp(), max(times, default=float("-inf"))

    (new_first, new_last), (old_first, old_last) = extent(new), extent(old)
    return new_first > old_first or new_last < old_last


def _reason(error: Exception, name: str) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "the server timed out"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was truncated"
    if isinstance(error, requests.ConnectionError):
        return "there is no connection (offline?)"
    return str(error).rpartition(f"{name}: ")[2].rstrip(".")


def _download(url: str, path: Path, timeout: float) -> None:
    import pooch
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as p:
        download = pooch.HTTPDownloader(_Bar(p, path.name), chunk_size=2**16, timeout=timeout)
        download(url, str(path), None)


class _Bar:
    """The part of tqdm's interface that pooch calls, drawn by Rich."""

    def __init__(self, progress: Any, name: str) -> None:
        self.progress, self.task = progress, progress.add_task(name, total=None)
        self.total = 0

    def update(self, n_bytes: int) -> None:
        self.progress.update(self.task, advance=n_bytes, total=self.total or None)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.remove_task(self.task)
