"""Resolve what a command line names: files, wildcards, OMNI years and bundled series."""

import glob
import os
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Piece
from sktime_bel.datasets._bundled import load_kp, load_sunspots, make_lorenz
from sktime_bel.datasets._cache import Cache
from sktime_bel.datasets._fetch import omni_years
from sktime_bel.datasets._read import Content, File, check_options, combine, read_file

_BUNDLED = {"kp": load_kp, "sunspots": load_sunspots, "lorenz": make_lorenz}


def load(sources: File | Iterable[File], **options: Any) -> pd.DataFrame:
    """Read and merge files, downloads and bundled series, as the commands do.

    Parameters
    ----------
    sources : list of str or path
        Files, wildcards, ``omni:2003``, ``omni:1998-2017``, ``omni_5min:2015``, ``omni_min:2015``,
        ``kp``, ``sunspots`` or ``lorenz``. A file goes before a bundled series of the same name.
    **options
        The keywords of `read`.

    Returns
    -------
    pandas.DataFrame
        As from `read`.

    Examples
    --------
    >>> load(["kp"]).attrs
    {'formats': ['bundled kp'], 'steps': {'kp': '3h'}}
    """
    checked = check_options(**options)
    if isinstance(sources, str | os.PathLike):
        sources = [sources]
    contents = [c for source in sources for c in _resolve(os.fspath(source), checked)]
    return combine(contents, as_of=checked.as_of, step=checked.step)


def _resolve(source: str, options: Options) -> list[Content]:
    path, word = os.path.expanduser(source), source.strip().lower()
    if os.path.isfile(path):
        return [read_file(source, options)]
    if word in _BUNDLED:
        return [_bundled(word)]
    if omni := re.fullmatch(r"omni(?:2|_?([15]?min))?:(.*)", word):
        years = re.fullmatch(r" *(\d{4})(?: *[-:] *(\d{4}))?", omni[2])
        if not years:
            raise DataError(f"{source}: Give the years as omni:2003 or omni:1998-2017.")
        return omni_years(years[1], years[2], Cache(), omni[1] or "1h")
    if re.search(r"[*?[]", source):
        paths = matches(source)
        # A listing's .fmt file is read with the listing.
        data = [match for match in paths if not match.lower().endswith(".fmt")]
        return [read_file(match, options) for match in data or paths]
    if re.fullmatch(r"\w+", source) and not os.path.exists(path):
        raise DataError(f"{source}: No such file. The bundled series are {', '.join(_BUNDLED)}.")
    return [read_file(source, options)]


def matches(source: str) -> list[str]:
    """Return the files that a wildcard names, or else the name itself."""
    path = os.path.expanduser(source)
    if os.path.isfile(path) or not re.search(r"[*?[]", source):
        return [source]
    if not (paths := sorted(glob.glob(path))):
        raise DataError(f"{source}: No file matches.")
    return paths


def _bundled(name: str) -> Content:
    series = _BUNDLED[name]()
    if isinstance(series.index, pd.PeriodIndex):
        first = series.index[0].start_time
        series.index = pd.date_range(first, periods=len(series), freq="YS", tz="UTC")
    if isinstance(series.index, pd.DatetimeIndex):
        series.index = series.index.as_unit("us")
    return Content(name, f"bundled {name}", [Piece(series)])
