"""Opening a saved forecaster of any format."""

import os
from io import BufferedReader
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from sktime.forecasting.base import BaseForecaster

from sktime_bel.state import Part
from sktime_bel.storage import _archive
from sktime_bel.storage._unpickling import read_format_1


def load(path: str | os.PathLike[str], *, allow_pickle: bool = False) -> Any:
    """Open a forecaster that ``save`` or ``--save`` has written. No code from the file is run.

    Parameters
    ----------
    path : path
        With or without the ``.zip`` that ``save`` adds.
    allow_pickle : bool
        Also open a file with another package's estimator or function inside. That part is a
        pickle, which can run any code, so say yes only to a file that you trust.

    Raises
    ------
    ValueError
        If the file is damaged, too large, of a newer format, or needs ``allow_pickle``.
    """
    path = Path(path).expanduser()
    if not path.is_file() and (zipped := Path(f"{path}.zip")).is_file():
        path = zipped
    with path.open("rb") as file:
        try:
            if path.stat().st_size > _archive.MAX_BYTES:
                raise ValueError(f"It is past the limit of {_archive.MAX_BYTES:,} bytes.")
            found = _read(file, allow_pickle)
            if not isinstance(found, Part | BaseForecaster):
                raise ValueError("It is not a saved forecaster.")
            return found
        except (BadZipFile, EOFError, NotImplementedError, OSError, RuntimeError) as error:
            raise ValueError(f"Cannot load {path}: It is damaged ({error}).") from error
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {error}") from error


def _read(file: BufferedReader, allow_pickle: bool) -> Any:
    if not file.peek(2).startswith(b"PK"):
        return read_format_1(file.read(), allow_pickle)
    with ZipFile(file) as archive:
        _archive.check_size(archive)
        if _archive.TREE in archive.namelist():
            return _archive.read(archive, allow_pickle)
        if "_obj" not in archive.namelist():
            raise ValueError("It is a zip, but not a saved forecaster.")
        return read_format_1(archive.read("_obj"), allow_pickle)
