"""A user's own table: CSV, TSV or Parquet."""

import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa

from sktime_bel.datasets._base import DataError, Options, Rows, option
from sktime_bel.datasets._formats.cells import TEXT, split, tidy
from sktime_bel.datasets._formats.floats import find_decimal, is_numeric, to_floats
from sktime_bel.datasets._formats.times import find_times
from sktime_bel.datasets._names import is_known, standard_names
from sktime_bel.datasets._series import check_cells
from sktime_bel.datasets._source import TRUNCATED, Source


def is_parquet(source: Source) -> bool:
    return source.data.startswith(b"PAR1")


def parse(source: Source, options: Options) -> list[Rows]:
    if is_parquet(source):
        return [to_rows(_parquet(source), options, ".")]
    return [to_rows(split(source), options, _usual_decimal(source.head))]


def _usual_decimal(head: str) -> str | None:
    """Return the mark that the separator implies, for a table whose numbers do not settle it."""
    if re.search(r'[\d"] *;|; *[-\d]', re.sub(r"(?m)^#.*", "", head)[-2000:]):
        return "," if re.search(r"\d,\d", head) else None
    return None if re.search(r'["\t][-+]?\d+,\d', head) else "."


def to_rows(cells: pd.DataFrame, options: Options, decimal: str | None = None) -> Rows:
    """Split cells into times and columns of numbers; columns of words are left out."""
    if cells.empty:
        raise DataError("There are no rows of data.")
    times, used = find_times(cells, options)
    if len(cells) == 1 and not used:
        raise DataError("One row without a time is not a series. Is this a table?")
    others = [cells.iloc[:, k] for k in range(cells.shape[1]) if k not in used]
    others = [c for c in others if c.name != "" or c.notna().any()]
    columns = [c for c in others if is_numeric(c) or (is_known(c.name) and c.dtype == TEXT)]
    names = standard_names(_labels(columns, options))
    numeric = [c for c in (cells.iloc[:, k] for k in range(cells.shape[1])) if is_numeric(c)]
    decimal = options.decimal or find_decimal(numeric) or decimal
    values = {n: to_floats(c, n, decimal) for n, c in zip(names, columns, strict=True)}
    return Rows(times, values, cells.index.to_numpy())


def _labels(columns: list[pd.Series], options: Options) -> list[str]:
    if all(isinstance(column.name, str) for column in columns):
        return [column.name or f"value{k}" for k, column in enumerate(columns, 1)]
    if options.columns is None:
        return ["value"] if len(columns) == 1 else [f"value{k + 1}" for k in range(len(columns))]
    if len(options.columns) != len(columns):
        raise DataError(
            f"The table has {len(columns)} columns of values, but {len(options.columns)} names "
            f"were given with {option('columns', ','.join(options.columns))}."
        )
    return list(options.columns)


def _parquet(source: Source) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(source.data))
        check_cells(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read(use_threads=False).to_pandas(date_as_object=False)
    except DataError:
        raise
    # pandas trusts the description of the index that it finds in the file.
    except (pa.ArrowException, OSError, LookupError, TypeError, ValueError):
        raise DataError(f"It is not valid Parquet. {TRUNCATED}") from None
    # A plain index is left over from filtering or sorting, unless someone has named it.
    frame = frame.reset_index(
        drop=frame.index.dtype.kind in "iu" and frame.index.name is None, allow_duplicates=True
    )
    columns = [_parquet_column(frame.iloc[:, k]) for k in range(frame.shape[1])]
    cells = pd.concat(columns, axis=1).set_axis([str(label) for label in frame.columns], axis=1)
    cells = cells.set_axis(np.arange(1, len(cells) + 1))
    return cells.dropna(how="all") if cells.shape[1] > 1 else cells


def _parquet_column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    return column if column.dtype.kind in "biufM" else tidy(column.astype(TEXT))
