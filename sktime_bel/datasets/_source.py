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
from typing import Any

import charset_normalizer
import pyarrow as pa

from sktime_bel.datasets import _workbook
from sktime_bel.datasets._base import DataError

#: Largest file that is read, before and after decompression.
MAX_BYTES = 2**30
_HEAD_CHARACTERS = 2**17
TRUNCATED = "The file looks truncated: download or save it again."
BAD_PARQUET = f"It is not valid Parquet. {TRUNCATED}"
# What publishers and spreadsheets write. A table has too few words to tell more apart.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]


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
            return "Parquet: " + " ".join(self.parquet.schema_arrow.names)
        head = self.text[:_HEAD_CHARACTERS]
        return head if head == self.text else head.rpartition("\n")[0] or head

    @property
    def is_parquet(self) -> bool:
        return self.data.startswith(b"PAR1")

    @cached_property
    def parquet(self) -> "pa.parquet.ParquetFile":
        import pyarrow.parquet as pq

        try:
            return pq.ParquetFile(io.BytesIO(self.data))
        except (pa.ArrowException, OSError, ValueError):
            raise DataError(BAD_PARQUET) from None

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


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if _workbook.is_zipped_workbook(names):
            return path.open("rb")
        if len(names) != 1:
            raise DataError(f"The archive holds {len(names)} files, not one. Unpack it first.")
        return archive.open(names[0])


_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _open_zip,
}
# zipfile raises RuntimeError for a password or an unknown method, ValueError for a bad offset.
_DAMAGED = (
    *(EOFError, OSError, RuntimeError, ValueError),
    *(lzma.LZMAError, zipfile.BadZipFile, zlib.error),
)


def open_source(path: Path, sheet: str | None = None) -> Source:
    """Read a file's bytes, or say why that cannot be done."""
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            magic = file.peek(8)
            opener = next((f for start, f in _OPENERS.items() if magic.startswith(start)), None)
            data = b"" if opener else _read_all(file)
    except OSError as error:
        raise DataError(f"{error.strerror or error}.") from None
    try:
        if opener:
            with opener(path) as file:
                data = _read_all(file)
        if data.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_size(sum(member.file_size for member in archive.infolist()))
                _workbook.check_extent(archive)
    except DataError:
        raise
    except _DAMAGED as error:
        raise DataError(f"It cannot be decompressed ({error}). {TRUNCATED}") from None
    if data.startswith(_workbook.SIGNATURES):
        data = _workbook.to_csv(data, sheet).encode()
    return Source(path, data)


def _read_all(file: Any) -> bytes:
    buffer = io.BytesIO()
    while chunk := file.read(2**22):
        buffer.write(chunk)
        check_size(buffer.tell())
    return buffer.getvalue()


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"Its content is past the limit of {MAX_BYTES:,} bytes. Split the file.")
