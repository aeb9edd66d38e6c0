"""Open a file, compressed or not, within the size limit."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pandas as pd
import pyarrow as pa

from sktime_bel.datasets import _workbook
from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._series import check_cells

#: Largest file that is read, before and after decompression.
MAX_BYTES = 2**30
_HEAD_CHARACTERS = 2**17
TRUNCATED = "The file looks truncated: download or save it again."
# What publishers and spreadsheets write. A table has too few words to tell more apart.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]
#: How archives start, among them .xlsx and .ods files, and how the older .xls does.
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
# zipfile raises RuntimeError for a password or an unknown method, ValueError for a bad offset.
_DAMAGED = (
    *(EOFError, OSError, RuntimeError, ValueError),
    *(lzma.LZMAError, zipfile.BadZipFile, zlib.error),
)


@dataclass
class Source:
    """The decompressed content of one file. That of a workbook is its sheet as CSV."""

    path: Path
    data: bytes

    @cached_property
    def text(self) -> str:
        fitting = charset_normalizer.from_bytes(self.data, cp_isolation=_ENCODINGS, threshold=100)
        text = str(min(fitting, key=lambda match: _ENCODINGS.index(match.encoding)))
        return io.StringIO(text, newline=None).read() if "\r" in text else text

    @cached_property
    def head(self) -> str:
        """The first whole lines, or Parquet's labels, by which the format is recognised."""
        if self.is_parquet:
            return "Parquet: " + " ".join(map(str, [*self.parquet.index.names, *self.parquet]))
        head = self.text[:_HEAD_CHARACTERS]
        return head if head == self.text else head.rpartition("\n")[0] or head

    @property
    def is_parquet(self) -> bool:
        return self.data.startswith(b"PAR1")

    @cached_property
    def parquet(self) -> pd.DataFrame:
        import pyarrow.parquet as pq

        try:
            file = pq.ParquetFile(io.BytesIO(self.data))
            check_cells(file.metadata.num_rows, file.metadata.num_columns)
            return file.read(use_threads=False).to_pandas(date_as_object=False)
        except DataError:
            raise
        # pandas trusts the description of the index that it finds in the file.
        except (pa.ArrowException, OSError, LookupError, TypeError, ValueError):
            raise DataError(f"It is not valid Parquet. {TRUNCATED}") from None

    @property
    def is_json(self) -> bool:
        """Whether it is meant as JSON, even under a comment or a code fence that breaks it."""
        start = r'(\s*(//|```|/\*|#).*\n){0,5}\s*(\{\s*["}]|\[\s*[][{])'
        return re.match(start, self.head[:2000]) is not None

    def json(self) -> Any:
        """Return the document. SWPC may send padding, or the end of an older one, after it."""
        text = self.text.lstrip()
        try:
            document, end = json.JSONDecoder(parse_constant=lambda _: None).raw_decode(text)
        except (ValueError, RecursionError) as error:
            starts = text[0] in "[{"
            cure = TRUNCATED if starts else "JSON has no comments: delete what stands around it."
            raise DataError(f"It is not valid JSON ({error}). {cure}") from None
        first, following = ("".join(text[at : at + 100].split())[:2] for at in (0, end))
        if first == following:
            raise DataError("It holds several JSON documents. Save each in a file of its own.")
        return document


def open_source(path: Path, sheet: str | None = None) -> Source:
    """Read a file's bytes, or say why that cannot be done."""
    try:
        check_size(path.stat().st_size)
        data = _read_all(path.open("rb"))
    except OSError as error:
        raise DataError(f"{error.strerror or error}.") from None
    try:
        if (data := _unpacked(data)).startswith(_ZIP):
            archive = zipfile.ZipFile(io.BytesIO(data))
            check_size(sum(member.file_size for member in archive.infolist()))
            _workbook.check_extent(archive)
    except DataError:
        raise
    except _DAMAGED as error:
        raise DataError(f"It cannot be decompressed ({error}). {TRUNCATED}") from None
    if data.startswith((_ZIP, _XLS)):
        data = _workbook.to_csv(data, sheet).encode()
    return Source(path, data)


def _unpacked(data: bytes) -> bytes:
    """Take off the compression, except that of a workbook."""
    for signature, opener in _OPENERS.items():
        if data.startswith(signature):
            return _read_all(opener(io.BytesIO(data)))
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
    if "[Content_Types].xml" in names or "mimetype" in names:
        return data
    if len(names) != 1:
        raise DataError(f"The archive holds {len(names)} files, not one. Unpack it first.")
    return _read_all(archive.open(names[0]))


def _read_all(file: IO[bytes]) -> bytes:
    with file, io.BytesIO() as buffer:
        while buffer.write(file.read(2**22)):
            check_size(buffer.tell())
        return buffer.getvalue()


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"Its content is past the limit of {MAX_BYTES:,} bytes. Split the file.")
