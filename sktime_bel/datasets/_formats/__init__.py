"""One reader for each publisher, and the choice among them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sktime_bel.datasets._base import DataError, Options, Rows, quote
from sktime_bel.datasets._formats import (
    celestrak,
    gfz,
    hapi,
    kyoto,
    omni,
    penticton,
    silso,
    swpc,
    table,
)
from sktime_bel.datasets._source import Source


class Format(NamedTuple):
    title: str
    #: What its first lines hold, or a test where no pattern will do.
    marks: re.Pattern[str] | Callable[[Source], bool]
    parse: Callable[[Source, Options], list[Rows]]

    def fits(self, source: Source) -> bool:
        return self.marks(source) if callable(self.marks) else bool(self.marks.search(source.head))


#: Tried in this order.
FORMATS = {
    "omni2": Format("OMNI2", omni.is_omni2, omni.parse_omni2),
    "omni_min": Format("OMNI by the minute", omni.is_fine, omni.parse_fine),
    "hapi": Format("HAPI", hapi.MARKS, hapi.parse),
    "swpc": Format("SWPC", swpc.recognise, swpc.parse),
    "gfz": Format("GFZ", gfz.recognise, gfz.parse),
    "celestrak": Format("CelesTrak", celestrak.recognise, celestrak.parse),
    "penticton": Format("Penticton", penticton.MARKS, penticton.parse),
    "wdc": Format("Kyoto WDC", kyoto.WDC_MARKS, kyoto.parse_wdc),
    "iaga2002": Format("IAGA-2002", kyoto.IAGA_MARKS, kyoto.parse_iaga),
    "cdaweb": Format("CDAWeb CSV", omni.CDAWEB_MARKS, omni.parse_cdaweb),
    "omniweb": Format("OMNIWeb listing", omni.is_listing, omni.parse_listing),
    "silso": Format("SILSO", silso.recognise, silso.parse),
    "table": Format("table", lambda source: True, table.parse),
}
# The formats that keep their marks when they are saved as Parquet.
_TABLES = ("swpc", "celestrak", "penticton", "table")


def recognise(source: Source, given: str | None) -> str:
    """Return the key of a file's format, or say why the file is not data at all."""
    if source.is_parquet:
        return given if given in _TABLES else next(k for k in _TABLES if FORMATS[k].fits(source))
    head = source.head.strip()
    if not head:
        raise DataError("The file is empty.")
    if "\0" in head and not source.is_json:
        raise DataError("This is not text, a workbook or Parquet. Save it as one of those.")
    if re.match(r"<[!?a-z]", head, re.I) and "</" in head and not omni.is_listing(source):
        title = re.search(r"<title>([^<]*)", head, re.I)
        named = f" ({quote(title[1])})" if title else ""
        raise DataError(f"This is an HTML page{named}, not data. Download the file again.")
    if head.startswith(omni.FORMAT_TITLE):
        raise DataError("This only names the columns of an OMNIWeb listing. Give its .lst file.")
    return given or next(key for key, format in FORMATS.items() if format.fits(source))
