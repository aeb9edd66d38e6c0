"""Open a file, compressed or not, within the size limit."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sktime_bel.datasets._base import DataError

#: Largest file that is read, before and after decompression.
MAX_BYTES = 2**30
_HEAD_BYTES = 2**17
TRUNCATED = "The file looks truncated: download or save it again."


@dataclass
class Source:
    """The decompressed content of one file."""

    name: str
    data: bytes

    @cached_property
    def text(self) -> str:
        return _decode(self.data)

    @cached_property
    def head(self) -> str:
        """The first whole lines, by which the format is recognised."""
        head = _decode(self.data[:_HEAD_BYTES])
        return head if len(self.data) <= _HEAD_BYTES else head.rpartition("\n")[0] or head

    @property
    def is_json(self) -> bool:
        return "".join(self.head[:200].split()).startswith(('{"', "[{", "[[", "[]", "{}"))

    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise DataError(f"The JSON is broken ({error}). {TRUNCATED}") from None


def _decode(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if "[Content_Types].xml" in names or "mimetype" in names:
            raise DataError("This is a spreadsheet workbook. Save the sheet as CSV.")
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


def open_source(path: Path) -> Source:
    """Read a file's bytes, or say why that cannot be done."""
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            magic = file.peek(8)
            opener = next((f for start, f in _OPENERS.items() if magic.startswith(start)), None)
            data = b"" if opener else _read_all(file)
    except OSError as error:
        raise DataError(f"{error.strerror or error}.") from None
    if opener:
        try:
            with opener(path) as file:
                data = _read_all(file)
        except DataError:
            raise
        except _DAMAGED as error:
            raise DataError(f"It cannot be decompressed ({error}). {TRUNCATED}") from None
    return Source(path.name, data)


def _read_all(file: Any) -> bytes:
    buffer = io.BytesIO()
    while chunk := file.read(2**22):
        buffer.write(chunk)
        _check_size(buffer.tell())
    return buffer.getvalue()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"Its content is past the limit of {MAX_BYTES:,} bytes. Split the file.")
