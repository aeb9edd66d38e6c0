"""A user's own table: text, a workbook's sheet or Parquet."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from sktime_bel.datasets._base import DataError, Options, Rows, option, quote
from sktime_bel.datasets._formats.cells import TEXT, split, tidy
from sktime_bel.datasets._formats.dates import through_day
from sktime_bel.datasets._formats.decimals import find_decimal, is_numeric, share, to_floats
from sktime_bel.datasets._formats.records import json_cells
from sktime_bel.datasets._formats.stamps import NUMBERED
from sktime_bel.datasets._formats.times import find_times, holds_dates, is_time_name
from sktime_bel.datasets._formats.wide import time_labels
from sktime_bel.datasets._formats.zones import local_zone
from sktime_bel.datasets._names import names_quantity, standard_name, standard_names, words
from sktime_bel.datasets._source import Source
from sktime_bel.quantities import quantity

# What CelesTrak's and SWPC's tables, and people's own, call their rows in a column of words.
_OBSERVED = "obs|int|observed|observation|measured|actual|final|definitive|provisional|quick"
_PREDICTED = "prd|prm|predicted|prediction|forecast|estimated"
# A part of a day has a stem and a number, as in Kp1, dst_00, 03:00, "Kp 00-03 UT" and 21h.
_LABEL = re.compile(r"(.*?)_?(?<!\d)(\d\d?)(?:_?00)*(?:_\d\d?(?:_?00)*)?_?(?:h|utc?)?")
_ONLY_HOURS = ("", "h", "hr", "hour", "he", "ut", "utc")
_BY_THE_CLOCK = [list(range(first, first + 24, step)) for step in (1, 3) for first in (0, step)]
_BY_NUMBER = [list(range(first, first + 8)) for first in (0, 1)]


def parse(source: Source, options: Options) -> list[Rows]:
    cells = cells_of(source)
    if is_wide(cells):
        first, *_, last = time_labels(cells.columns)
        raise DataError(
            f"The times {first} to {last} stand in the header, so each row is a series. Name the "
            f"column that tells them apart, with read_long (--series-column {cells.columns[0]})."
        )
    return to_rows(cells, options, usual_decimal(source))


def cells_of(source: Source) -> pd.DataFrame:
    if source.is_parquet:
        return frame_cells(source.parquet)
    return json_cells(source.json()) if source.is_json else split(source.text)


def is_wide(cells: pd.DataFrame) -> bool:
    """Tell whether times stand in the header. Numbered columns beside dates are something else."""
    labels = time_labels(cells.columns)
    if labels.empty or labels.index[0] == 0 or cells.empty:
        return False
    if share(labels, NUMBERED) == 0:
        return True
    others = cells.iloc[:, : labels.index[0]]
    return not any(is_time_name(name) or holds_dates(own) for name, own in others.items() if name)


def across(cells: pd.DataFrame, options: Options, decimal: str | None) -> Rows:
    """Return a wide table's values, one row after another. Its other columns are left out."""
    labels = time_labels(cells.columns)
    columns = [cells.iloc[:, at] for at in labels.index]
    name = (options.columns or ["value"])[0]
    header = pd.DataFrame({"time": labels.set_axis(labels.index + 1)})
    try:
        times, _ = find_times(header, replace(options, time_column="time"))
    except DataError as error:
        raise DataError(f"In the header, {str(error).replace('Row', 'column')}") from None
    decimal = options.decimal or find_decimal(columns) or decimal
    values = np.column_stack([to_floats(own, str(own.name), decimal) for own in columns])
    at = np.tile(np.arange(len(times)), len(cells))
    return Rows(times[at], {name: values.ravel()}, cells.index.to_numpy().repeat(len(times)))


def usual_decimal(source: Source) -> str | None:
    """Return the mark that the separator implies, for a table whose numbers do not settle it."""
    head = "" if source.is_parquet or source.is_json else re.sub(r"(?m)^#.*", "", source.head)
    if re.search(r'[\d"] *;|; *[-\d]', head[-2000:]):
        return "," if re.search(r"\d,\d", head) else None
    return None if re.search(r'["\t][-+]?\d+,\d', head) else "."


def to_rows(cells: pd.DataFrame, options: Options, decimal: str | None = None) -> list[Rows]:
    """Split cells into times and columns of numbers; words and predictions are left out."""
    cells = _observed(cells)
    if cells.empty:
        raise DataError("There are no rows of data.")
    times, used = find_times(cells, options)
    others = [c for k, (_, c) in enumerate(cells.items()) if k not in used]
    if not used:
        _check_is_table(others)
    others = [c for c in others if c.name != "" or c.notna().any()]
    notation = r"\d\d?[-+o]?"
    columns = [c for c in others if is_numeric(c) or share(c, notation) > 0.9 or _is_ours(c)]
    decimal = options.decimal or find_decimal(columns) or decimal
    daily = isinstance(times, pd.DatetimeIndex) and (times == times.normalize()).all()
    labels = _labels(columns, options, daily)
    by_label, numbers = dict(zip(labels, columns, strict=True)), cells.index.to_numpy()

    found, days = [], _find_days(labels) if daily else {}
    for stem, members in days.items():
        name, n = standard_name(stem or (options.columns or ["value"])[0]), len(members)
        values = np.column_stack([to_floats(by_label[label], name, decimal) for label in members])
        step = f"{24 // n}h"
        found.append(Rows(through_day(times, n), {name: values.ravel()}, numbers.repeat(n), step))
    taken = {name for rows in found for name in rows.values}
    rest = [k for k, label in enumerate(labels) if not any(label in day for day in days.values())]
    single: dict[str, np.ndarray] = {}
    for k, name in zip(rest, standard_names(labels[k] for k in rest), strict=True):
        if not is_numeric(columns[k]) and not _is_ours(columns[k].rename(name)):
            continue
        own = f"{name}_daily" if name in taken else name
        column = {own: to_floats(columns[k], name, decimal)}
        if (late := quantity(name).known_after) and words(labels[k]) != name and daily:
            # Under any name but ours, a centred mean carries its publisher's dates.
            found.append(Rows(times + pd.DateOffset(months=late), column, numbers))
        else:
            single |= column
    if single or not found:
        zone = local_zone(cells.iloc[:, used[0]], times) if used else None
        found.append(Rows(times, single, numbers, "1D" if days else None, zone=zone))
    return found


def _find_days(labels: list[str]) -> dict[str, list[str]]:
    """Return each stem whose columns span a day, with their labels in the day's order.

    >>> _find_days(["sum", *(f"Kp{k}" for k in range(1, 9)), *(f"x{k}" for k in range(1, 9))])
    {'kp': ['Kp1', 'Kp2', 'Kp3', 'Kp4', 'Kp5', 'Kp6', 'Kp7', 'Kp8']}
    """
    families: dict[str, list[tuple[int, str, str]]] = {}
    for label in labels:
        if match := _LABEL.fullmatch(words(label)):
            stem = re.sub(rf"(^|_)({'|'.join(_ONLY_HOURS)})$", "", match[1])
            families.setdefault(stem, []).append((int(match[2]), match[2], label))
    days = {}
    for stem, members in families.items():
        numbers, spelled, ordered = map(list, zip(*sorted(members), strict=True))
        # Numbered sensors are no hours: it takes a known index, no stem, or a first hour of "00".
        known = names_quantity(stem) and stem not in ("b", "speed", "density", "pressure")
        timed = numbers in _BY_THE_CLOCK and (known or not stem or spelled[0] == "00")
        if timed or (known and numbers in _BY_NUMBER):
            days[stem] = ordered
    return days


def _is_ours(column: pd.Series) -> bool:
    return names_quantity(column.name) and column.dtype == TEXT


def _observed(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that a column marks as predicted."""
    for _, column in cells.items():
        if share(column, f"(?i:{_OBSERVED}|{_PREDICTED})") > 0.9:
            predicted = column.str.fullmatch(f"(?i:{_PREDICTED})").fillna(False)
            if predicted.all():
                raise DataError(
                    f"Column {column.name} marks every row as predicted, so there is no "
                    "observation to read. If you do mean these values, delete that column."
                )
            return cells[~predicted.to_numpy(bool)]
    return cells


def _check_is_table(columns: list[pd.Series]) -> None:
    """Without a time, refuse what is more likely a layout that we do not know."""
    if len(columns[0]) == 1:
        raise DataError("One row without a time is not a series. Is this a table?")
    for column in columns:
        unnamed = not isinstance(column.name, str) and not is_numeric(column)
        if unnamed and share(column, r".*\d{6}.*") > 0.5:
            raise DataError(
                f"This layout is not known: it has no header, and fields such as "
                f"{quote(column.dropna().iloc[0])}. Save it as CSV with a header."
            )


def _labels(columns: list[pd.Series], options: Options, daily: bool) -> list[str]:
    if all(isinstance(column.name, str) for column in columns):
        return [column.name or f"value{k}" for k, column in enumerate(columns, 1)]
    if options.columns is None:
        return ["value"] if len(columns) == 1 else [f"value{k + 1}" for k in range(len(columns))]
    if daily and len(options.columns) == 1 and len(columns) in (8, 24):
        return [f"{hour:02d}" for hour in range(0, 24, 24 // len(columns))]
    if len(options.columns) != len(columns):
        raise DataError(
            f"The table has {len(columns)} columns of values, but {len(options.columns)} names "
            f"were given with {option('columns', ','.join(options.columns))}."
        )
    return list(options.columns)


def frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame's columns, and any index that means something, as cells."""
    # A plain index is left over from filtering or sorting, unless someone has named it.
    frame = frame.reset_index(
        drop=frame.index.dtype.kind in "iu" and frame.index.name is None, allow_duplicates=True
    )
    cells = pd.concat([_parquet_column(column) for _, column in frame.items()], axis=1)
    cells = cells.set_axis(list(map(str, frame)), axis=1).set_axis(np.arange(1, len(cells) + 1))
    return cells.dropna(how="all") if cells.shape[1] > 1 else cells


def _parquet_column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    return column if column.dtype.kind in "biufM" else tidy(column.astype(TEXT))
