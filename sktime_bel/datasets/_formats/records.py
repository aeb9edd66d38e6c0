"""JSON that holds a table."""

from collections.abc import Sequence

import pandas as pd

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._formats.cells import TEXT, tidy
from sktime_bel.datasets._series import check_cells


def json_cells(content: object) -> pd.DataFrame:
    """Return records as cells, numbered from 1. They may stand under one key of an object."""
    if isinstance(content, dict):
        lists = {key: own for key, own in content.items() if isinstance(own, list) and own}
        tables = [own for own in lists.values() if isinstance(own[0], dict)]
        if len(tables) == 1:
            content = tables[0]
        elif not tables and len(set(map(len, lists.values()))) == 1:  # A list for each column.
            content = [list(lists), *map(list, zip(*lists.values(), strict=True))]
    if isinstance(content, list) and all(isinstance(row, dict) for row in content):
        keys = list(dict.fromkeys(key for row in content for key in row))
        check_cells(len(content), len(keys))
        records = [[row.get(key) for key in keys] for row in content]
    elif isinstance(content, list) and all(
        isinstance(row, list) and len(row) == len(content[0]) for row in content
    ):
        keys, *records = content
    else:
        raise DataError(
            "This JSON is no table. That is a list of objects, or of arrays as long as its header."
        )
    return from_records(records, list(map(str, keys)))


def from_records(records: Sequence[Sequence[object]], columns: list[str]) -> pd.DataFrame:
    rows = [[str(value).encode(errors="replace").decode() for value in row] for row in records]
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), columns, TEXT)
    return cells.apply(tidy) if rows else cells
