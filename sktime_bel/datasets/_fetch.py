"""Download the publishers' files, and read them."""

import re
import warnings
from datetime import UTC, date, datetime

import pandas as pd

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._cache import Cache
from sktime_bel.datasets._read import Content, File, combine, parse_step, step_name

_OMNI_URL = "https://spdf.gsfc.nasa.gov/pub/data/omni/"
GFZ_URL = "https://kp.gfz.de/app/files/"
_SILSO_URL = "https://www.sidc.be/SILSO/DATA/"
_SILSO_CODES = {"yearly": "y", "monthly": "m", "daily": "d", "smoothed": "ms"}
#: For each step: the folder, a year's file, its format, and the first year.
_OMNI_FILES = {
    "1h": ("low_res_omni", "omni2_{}.dat", "omni2", 1963),
    "5min": ("high_res_omni", "omni_5min{}.asc", "omni_min", 1981),
    "1min": ("high_res_omni", "omni_min{}.asc", "omni_min", 1981),
}


def fetch_omni(
    start: int | str | date,
    end: int | str | date | None = None,
    *,
    step: str = "1h",
    base_url: str | None = None,
    cache_dir: File | None = None,
    refresh: bool | None = None,
    timeout: float = 30,
) -> pd.DataFrame:
    """Download whole years of OMNI data from NASA's SPDF, and read them.

    Parameters
    ----------
    start, end : int
        The first and the last year; one year if ``end`` is left out. A date stands for its year.
    step : {"1h", "5min", "1min"}
        The finer files start in 1981. They have SYM-H, the AE indices and the solar wind.
    base_url : str, optional
        The address of a mirror's folder. By default ``SKTIME_BEL_BASE_URL``, or the publisher's.
    cache_dir : path, optional
        Where copies are kept. By default ``SKTIME_BEL_CACHE_DIR``, or the user's cache folder.
    refresh : bool, optional
        Always or never ask whether a cached file has changed. By default one that may still change
        is asked for after an hour. If that fails, the copy is used with a warning.
    timeout : float
        Seconds for which the server may stay silent.

    Returns
    -------
    pandas.DataFrame
        As from `read`.

    Raises
    ------
    errors.DownloadError
        If a file is neither in the cache nor to be had; the message says where to place it.
    """
    cache = Cache(base_url, cache_dir, refresh, timeout)
    return combine(omni_years(start, end, cache, step))


def fetch_kp(
    *,
    base_url: str | None = None,
    cache_dir: File | None = None,
    refresh: bool | None = None,
    timeout: float = 30,
) -> pd.Series:
    """Download Kp from 1932 to the latest nowcast from GFZ (CC BY 4.0), and read it.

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
    contents = [cache.get(GFZ_URL, "Kp_ap_since_1932.txt", "gfz")]
    try:  # The long file lags the last month's.
        contents.append(cache.get(GFZ_URL, "Kp_ap_nowcast.txt", "gfz", rolling=True))
    except DataError as error:
        warnings.warn(f"Kp may lack its last days. {str(error).splitlines()[0]}", stacklevel=2)
    return combine(contents, "kp")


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
    return combine([content], content.pieces[0].series.name)


def omni_years(
    start: int | str | date, end: int | str | date | None, cache: Cache, step: str = "1h"
) -> list[Content]:
    """Return the content of each yearly OMNI file."""
    if (key := step_name(parse_step(step))) not in _OMNI_FILES:
        raise DataError(f"OMNI has the steps {', '.join(_OMNI_FILES)}, got {step!r}.")
    folder, name, format, earliest = _OMNI_FILES[key]
    years = [re.match(r"\d{4}(?!\d)", str(t)) for t in (start, start if end is None else end)]
    first, last = (int(year[0]) if year else 0 for year in years)
    this_year = datetime.now(UTC).year
    if not earliest <= first <= last <= this_year:
        raise DataError(
            f"OMNI at {key} has the years {earliest} to {this_year}, to be given in that order; "
            f"got {start}{'' if end is None else f' to {end}'}."
        )
    url = _OMNI_URL + folder
    return [cache.get(url, name.format(year), format, year) for year in range(first, last + 1)]
