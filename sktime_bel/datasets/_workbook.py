"""Turn a spreadsheet's sheet into CSV, so that it is read like any other file."""

import io
import re
import zipfile
from datetime import datetime

import pandas as pd

from sktime_bel.datasets._base import DataError, option
from sktime_bel.datasets._series import check_cells


def check_extent(archive: zipfile.ZipFile) -> None:
    """Refuse a sheet with a stray cell far out, since all the cells up to it would be built."""
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+", name):
            filled = re.findall(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>', archive.read(name))
            letters = max({column for column, _ in filled}, key=lambda c: (len(c), c), default=b"")
            width = sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))
            check_cells(int(filled[-1][1]) if filled else 0, width)


def to_csv(workbook: bytes, sheet: str | None) -> str:
    """Return the named sheet, or the only one that holds rows of numbers."""
    try:
        sheets = pd.read_excel(
            io.BytesIO(workbook),
            None,
            header=None,
            dtype=object,
            na_filter=False,
            engine="calamine",
        )
    except Exception as error:  # The engine has errors of its own for each kind of damage.
        raise DataError(f"The workbook cannot be opened ({error}). Save it again.") from None
    if sheet is None:
        names = [name for name, cells in sheets.items() if _holds_data(cells)] or list(sheets)[:1]
    else:
        names = [name for name in sheets if name.strip().lower() == str(sheet).strip().lower()]
    if len(names) != 1:
        raise DataError(
            f"The workbook has the sheets {', '.join(map(repr, sheets))}. Choose one, as in "
            f"{option('sheet', next(iter(names or sheets), ''))}."
        )
    cells = sheets[names[0]].map(_as_text)
    if cells.shape[1] == 1:  # Perhaps the lines of a text file, which must not be quoted.
        return "".join(f"{line}\n" for line in cells[0])
    return cells.to_csv(header=False, index=False, lineterminator="\n")


def _holds_data(cells: pd.DataFrame) -> bool:
    numeric = cells.head(1000).map(lambda cell: bool(re.match(r"\s*-?\d", str(cell))))
    return numeric.any(axis=1).sum() > 1


def _as_text(cell: object) -> str:
    # Times that were filled down by adding 1/24 drift by some milliseconds.
    return str(pd.Timestamp(cell).round("s") if isinstance(cell, datetime) else cell)
