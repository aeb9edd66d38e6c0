"""Long and wide tables, in which one column names each row's series."""

import glob
import os
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from sktime_bel.datasets._base import DataError, Options
from sktime_bel.datasets._formats import table
from sktime_bel.datasets._formats.times import holds_dates
from sktime_bel.datasets._names import find
from sktime_bel.datasets._read import (
    Content,
    File,
    blame,
    check_options,
    combine,
    known_by,
    zone_of,
)
from sktime_bel.datasets._series import to_pieces
from sktime_bel.datasets._source import open_source


def read_long(path: File | Iterable[File], series_column: str, **options: Any) -> dict[str, Any]:
    """Read tables of many series, and return what `read` would give for each, by name.

    A long table has a row for each series and time. A wide one has its times in the header, and
    its values are called ``value``. ``series_column`` may list several with commas, whose names are
    then joined by slashes. Paths may hold wildcards. The ``options`` are those of `read`.
    """
    checked, contents = check_options(**options), dict[str, list[Content]]()
    for given in map(os.path.expanduser, [path] if isinstance(path, str | os.PathLike) else path):
        for file in [given] if os.path.exists(given) else sorted(glob.glob(given)) or [given]:
            with blame(file):
                for key, content in _by_series(file, series_column, checked).items():
                    contents.setdefault(key, []).append(content)
    if checked.as_of is not None:  # A series may not have begun by then.
        contents = {
            key: own
            for key, own in contents.items()
            if any(known_by(content.pieces, checked.as_of) for content in own)
        }
    if not contents:
        raise DataError("No series has a row that was known by then.")
    _warn_of_alike(contents)
    # All series keep one clock, although only some files may show it.
    zone = zone_of(content for own in contents.values() for content in own)
    found = {}
    for key in sorted(contents):
        own = [content._replace(zone=zone) for content in contents[key]]
        found[key] = combine(own, None, checked.as_of, checked.step)
    return found


def _warn_of_alike(names: Iterable[str]) -> None:
    """Such names may be a slip of the hand, or the codes of two series."""
    first: dict[str, str] = {}
    for name in names:
        other = first.setdefault(unicodedata.normalize("NFKC", name).casefold().strip(" ."), name)
        if other != name:
            warnings.warn(
                f"{other!a} and {name!a} are read as two series. If they are one, spell it so.",
                stacklevel=3,
            )
            return


def _by_series(file: str, series_column: str, options: Options) -> dict[str, Content]:
    source = open_source(Path(file), options.sheet)
    cells = table.cells_of(source)
    is_wide = table.is_wide(cells)
    names = [
        cells.pop(find(name, cells.columns)).astype("string") for name in series_column.split(",")
    ]
    others = (column for _, column in cells.items())
    if holds_dates(names[0]) and not is_wide and not any(map(holds_dates, others)):
        raise DataError(
            f"{names[0].name!r} holds the times, and not the series' names. If each other column "
            "is a series, choose one with --target, or stack them into a long table."
        )
    keys = reduce(lambda outer, inner: outer + "/" + inner, names)
    if keys.isna().any():
        raise DataError(
            f"Row {keys.isna().idxmax()} names no series in {series_column!r}: it is empty, or NA."
        )
    found: dict[str, Content] = {}
    # The times and the decimal mark are worked out once, from all rows.
    given = cells, options, table.usual_decimal(source)
    for rows in [table.across(*given)] if is_wide else table.to_rows(*given):
        by_key = pd.Series(rows.numbers).groupby(keys[rows.numbers].to_numpy()).indices
        for key, at in sorted(by_key.items(), key=lambda pair: -len(pair[1])):
            values = {name: column[at] for name, column in rows.values.items()}
            own = replace(rows, times=rows.times[at], values=values, numbers=rows.numbers[at])
            with blame(f"the series {key!r}"):
                pieces = to_pieces(own, options, published=False)
            found.setdefault(str(key), Content(file, "table", [], rows.zone)).pieces.extend(pieces)
            # The longest comes first, and tells the step of a series with one row.
            if options.usual_step is None and pieces:
                options = replace(options, usual_step=getattr(pieces[0].series.index, "freq", None))
    return found
