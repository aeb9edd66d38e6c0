"""A publisher's rows of numbers, described as data, and the one reader of them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sktime_bel.datasets._base import DataError, Rows, Standing
from sktime_bel.datasets._formats import lines
from sktime_bel.datasets._formats.times import is_time_name
from sktime_bel.datasets._names import names_quantity, words

#: The numbers of a row, by their word. Words are counted from 1, as publishers count them.
Row = Mapping[int, float]
#: Over wider rows that blanks set apart, a line of names is the publisher's and not the user's.
_MOST_NAMED = 8
_FIRST_LABELS = ("year", "yr", "date", "time")


@dataclass(frozen=True)
class Layout:
    """Where the rows of a file without a header hold their time, and the values of one step."""

    #: How many words a row may have.
    widths: tuple[int, ...]
    #: What the first words are, out of year, month, day, hour and minute.
    time: str
    step: str
    #: Each quantity's word, or the range of words that span a day.
    words: Mapping[str, int | range]
    #: What tells a row from others of its width.
    fits: Callable[[Row], bool] = lambda row: True
    #: Marks a gap in any column. The known quantities' runs of nines do so anyway.
    fill: float = np.nan
    standing: Standing = Standing.RECORD
    #: A word that rows may have, and the value below which it calls them preliminary.
    flag: tuple[int, int] = (0, 0)


def _fitting(rows: list[list[str]], layouts: Sequence[Layout]) -> tuple[list[Layout], int]:
    """Return the layouts that the first sound row fits, and its width."""
    for cells in rows:
        row = dict(enumerate(map(lines.to_number, cells), 1))
        if found := [one for one in layouts if len(row) in one.widths and one.fits(row)]:
            return found, len(row)
    return [], 0


def recognise(head: str, layouts: Sequence[Layout]) -> bool:
    """Tell whether a file starts with such rows, under no header of the user's own."""
    head = head[: lines.SAMPLE]
    rows, position = lines.first_rows(lines.spaced(head))
    numeric = [cells for cells in rows if np.inf not in map(lines.to_number, cells)]
    fitting, width = _fitting(numeric, layouts)
    mark, above = lines.separator(head), lines.line_above(head, position)
    labels = [label for label in above.split(mark) if words(label)]
    if len(labels) < width or not fitting or (mark == " " and width > _MOST_NAMED):
        return bool(fitting)
    named = words(labels[0]) in _FIRST_LABELS or any(map(names_quantity, labels))
    return not (named and is_time_name(labels[0]))


def parse(text: str, layouts: Sequence[Layout]) -> list[Rows]:
    """Read a file's rows by each of the layouts that they fit."""
    text = lines.spaced(text)
    layouts, width = _fitting(lines.first_rows(text[: lines.SAMPLE])[0], layouts)
    if not layouts:
        raise DataError("There are no rows of data in this format.")
    use = sorted({word for one in layouts for word in _words_of(one) if 0 < word <= width})
    if fields := lines.fixed_width(text, width, use):
        numbers = np.arange(1, len(fields[1]) + 1)
    else:
        body, numbers = lines.data_lines(text)
        fields = lines.to_numbers(body, numbers, width, use)
    return [_to_rows(fields, numbers, layout) for layout in layouts]


def _words_of(layout: Layout) -> list[int]:
    time = range(1, len(layout.time.split()) + 1)
    return np.hstack([time, *layout.words.values(), layout.flag[0]]).tolist()


def _to_rows(fields: dict[int, np.ndarray], numbers: np.ndarray, layout: Layout) -> Rows:
    parts = {part: fields[word] for word, part in enumerate(layout.time.split(), 1)}
    if layout.step == "YS":  # Dated at its middle.
        parts["year"] = np.floor(parts["year"])
    times, values = lines.to_times(numbers, **parts), {}
    for name, own in layout.words.items():
        column = np.column_stack([fields[word] for word in np.atleast_1d(own)])
        values[name] = np.where(column == layout.fill, np.nan, column).ravel()
    standing = np.full(len(numbers), layout.standing)
    word, least = layout.flag
    if word in fields:
        standing[fields[word] < least] = Standing.PRELIMINARY
    per_row = column.shape[1]
    times = lines.through_day(times, per_row)
    return Rows(times, values, numbers.repeat(per_row), layout.step, standing.repeat(per_row))
