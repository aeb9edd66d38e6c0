"""Bundled series, readers for the publishers' files, and downloads."""

from sktime_bel.datasets import errors, toolkit
from sktime_bel.datasets._align import align
from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._bundled import load_kp, load_sunspots, make_lorenz
from sktime_bel.datasets._fetch import fetch_kp, fetch_omni, fetch_sunspots
from sktime_bel.datasets._issued.fetching import fetch_guidance
from sktime_bel.datasets._issued.reading import read_issued
from sktime_bel.datasets._load import load
from sktime_bel.datasets._long import read_long
from sktime_bel.datasets._read import read

__all__ = [
    "DataError",
    "align",
    "errors",
    "fetch_guidance",
    "fetch_kp",
    "fetch_omni",
    "fetch_sunspots",
    "load",
    "load_kp",
    "load_sunspots",
    "make_lorenz",
    "read",
    "read_issued",
    "read_long",
    "toolkit",
]
