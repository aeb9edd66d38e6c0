"""Many paths as one table. A thousand have eight million rows, so it is made a path at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from sktime_bel._files import replacing
from sktime_bel.outlook._drag import layout


def as_frame(paths: Iterable[pd.DataFrame]) -> pd.DataFrame:
    whole = {pa.int16(): pd.Int16Dtype()}
    return pa.concat_tables(_tables(paths)).to_pandas(types_mapper=whole.get)


def write_table(path: Path, paths: Iterable[pd.DataFrame]) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ValueError(f"The ensemble's file must end in .csv or .parquet, not {path.name}.")
    with replacing(path) as draft:
        (_write_csv if path.suffix.lower() == ".csv" else _write_parquet)(draft, paths)


def _write_csv(path: Path, paths: Iterable[pd.DataFrame]) -> None:
    with path.open("wb") as file:
        file.write(",".join(["PATH", "DATE", *layout.COLUMNS]).encode() + b"\r\n")
        for number, rows in enumerate(paths, 1):
            lines = layout.lines(rows, as_text=False).splitlines(keepends=True)
            file.write((b"%d," % number).join([b"", *lines]))


def _write_parquet(path: Path, paths: Iterable[pd.DataFrame]) -> None:
    tables = _tables(paths)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _tables(paths: Iterable[pd.DataFrame]) -> Iterator[pa.Table]:
    for number, rows in enumerate(paths, 1):
        columns = {"PATH": pa.array(np.full(len(rows), number, np.int16)), "DATE": rows.index}
        for label in layout.COLUMNS:
            is_whole = label not in (*layout.DECIMALS, layout.KIND)
            column = pa.array(rows[label].to_numpy(), from_pandas=True)
            columns[label] = column.cast(pa.int16()) if is_whole else column
        yield pa.table(columns)
