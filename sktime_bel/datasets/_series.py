"""Put a file's rows in order and on regular steps, one series for each column."""

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from sktime_bel.datasets import _steps
from sktime_bel.datasets._base import DataError, Options, Piece, Rows, Standing, option, show
from sktime_bel.datasets._values import clean
from sktime_bel.quantities import quantity
from sktime_bel.timegrid import MAX_ROWS, infer_step

#: Most values (rows times columns) in one frame: 2 GB.
MAX_CELLS = 250_000_000
MAX_COLUMNS = 1000
#: A wide table has a column for each time.
MAX_TIMES_ACROSS = 10_000
#: The years that every supported version of pandas can index.
FIRST_YEAR, LAST_YEAR = 1682, 2257


def to_pieces(rows: Rows, options: Options, published: bool) -> list[Piece]:
    """Return each column as a regular series on its own steps."""
    if len(rows.times) == 0:
        raise DataError("There are no rows of data.")
    if not rows.values:
        raise DataError("There is no column of numbers beside the times.")
    times, order = _utc(rows), np.argsort(rows.times.to_numpy(), kind="stable")
    days = 0.0
    if not published and isinstance(times, pd.DatetimeIndex) and len(times) > 1:
        days = np.median(np.diff(times.asi8[order])) / 1e6 / _steps.DAY
    columns: dict[str, np.ndarray] = {}
    for label, raw in rows.values.items():
        name, values = clean(label, raw, rows.numbers, published, days)
        columns.setdefault(name, values)
    table = pd.DataFrame(columns, times).iloc[order]
    keep = rows.duplicates or options.duplicates
    table, numbers = _drop_duplicates(table, rows.numbers[order], keep)
    if options.step is None and not published:
        _check_strays(table.index, numbers)

    if isinstance(table.index, pd.DatetimeIndex):
        step = rows.step
        if step is None and len(table) == 1 and (step := options.usual_step):
            by_month = _steps.seconds(step) > 27 * _steps.DAY and table.index[0].day > 1
            table = table.set_axis(_steps.floor(table.index, step)) if by_month else table
        table = _on_steps(table, numbers, step, options.step, published)
        series = [_unrepeat(column, published) for _, column in table.items()]
    else:
        series = [column for _, column in _spread(table, numbers, None).items()]
    standing = pd.Series(np.broadcast_to(rows.standing, len(order)), times).iloc[order]
    changes = None if (standing == Standing.RECORD).all() else standing[standing.diff() != 0]
    return [Piece(one, changes, rows.runs_ahead) for one in series]


def _on_steps(
    table: pd.DataFrame,
    numbers: np.ndarray,
    fixed: str | pd.DateOffset | None,
    wanted: pd.DateOffset | None,
    published: bool,
) -> pd.DataFrame:
    """Put the rows on their own step, or average them onto the wanted one."""
    if wanted is None or published or fixed:
        try:
            if fixed:
                return _spread(table, numbers, to_offset(fixed))
            starts, step = _find_step(table.index)
            return _spread(table.set_axis(_from_middle(starts, step, table)), numbers, step)
        except DataError:
            if wanted is None:
                raise
    starts = _steps.floor(table.index, wanted)
    return _spread(table.groupby(starts).mean(), numbers[~starts.duplicated()], wanted)


def _from_middle(
    times: pd.DatetimeIndex, step: pd.DateOffset, table: pd.DataFrame
) -> pd.DatetimeIndex:
    """The indices cover whole intervals of UTC, so a stamp in the middle of one means its start."""
    if _steps.seconds(step) > _steps.DAY or not isinstance(step, offsets.Tick | offsets.Day):
        return times
    starts = _steps.floor(times, step)
    centred = ((times - starts).total_seconds() == _steps.seconds(step) / 2).all()
    ours = any(quantity(name).solar or name in ("by", "bz") for name in table)
    return starts if centred and ours else times


def check_cells(n_rows: int, n_columns: int, most_columns: int = MAX_COLUMNS) -> None:
    """Raise before a frame would fill the memory."""
    if n_columns > most_columns:
        raise DataError(f"{n_columns:,} columns are past the limit of {most_columns:,}.")
    if n_rows > MAX_ROWS or n_rows * n_columns > MAX_CELLS:
        raise DataError(
            f"{n_rows:,} rows of {n_columns} columns are past the limit of {MAX_ROWS:,} rows "
            f"or {MAX_CELLS:,} values. Read a shorter span."
        )


def _utc(rows: Rows) -> pd.Index:
    if not isinstance(rows.times, pd.DatetimeIndex):
        return rows.times
    inside = (rows.times.year >= FIRST_YEAR) & (rows.times.year <= LAST_YEAR)
    if not inside.all():
        raise DataError(
            f"Row {rows.numbers[np.argmin(inside)]}: the time is missing or past the limit of "
            f"the years {FIRST_YEAR} to {LAST_YEAR}. Is it mistyped?"
        )
    return rows.times.as_unit("us").tz_localize("UTC")


def _drop_duplicates(
    table: pd.DataFrame, numbers: np.ndarray, keep: str | None
) -> tuple[pd.DataFrame, np.ndarray]:
    first = ~table.index.duplicated()
    if first.all():
        return table, numbers
    groups = table.groupby(level=0)
    if keep is None:
        differs = (table.notna() & (table != groups.transform("first"))).to_numpy()
        if differs.any():
            at, column = np.argwhere(differs)[0]
            raise DataError(
                f"Rows {numbers[table.index.searchsorted(table.index[at])]} and {numbers[at]} have "
                f"the duplicate time {show(table.index[at])} but differ in {table.columns[column]}"
                ". If another column completes the time, join the two. For many series, use "
                "read_long (--series-column). Else choose with "
                f"{option('duplicates', 'last')}, 'first' or 'mean'."
            )
    return groups.agg(keep or "first"), numbers[first]


def _check_strays(times: pd.Index, numbers: np.ndarray) -> None:
    """Refuse a lone row far from all others, from which a forecast would otherwise start."""
    dated = isinstance(times, pd.DatetimeIndex)
    gaps = np.diff(times.asi8 / 1e6 if dated else times.to_numpy(float))
    if len(gaps) < 3:
        return
    usual, order = np.median(gaps[1:-1]), np.sign(np.diff(numbers))
    far = max(20 * usual, 10 * gaps[1:-1].max(), 300 * _steps.DAY * dated)
    in_order = abs(order[1:-1].sum()) == len(order) - 2 > 2
    for at, neighbour in ((-1, -2), (0, 1)):
        # In a file that is otherwise sorted, a row out of place is a stray at any distance.
        misplaced = in_order and order[at] != order[1] and gaps[at] > 1.5 * usual
        if gaps[at] > far or misplaced:
            keep = f" If not, give the step, as in {option('step', '1h')}." if dated else ""
            raise DataError(
                f"Row {numbers[at]}: {show(times[at])} lies far from all other times, which "
                f"{'end' if at else 'start'} at {show(times[neighbour])}. Is it mistyped?{keep}"
            )


def _find_step(times: pd.DatetimeIndex) -> tuple[pd.DatetimeIndex, pd.DateOffset]:
    """Return the intervals' starts and their step."""
    if len(times) < 2:
        raise DataError(f"One row has no step. Give it, as in {option('step', '1h')}.")
    gaps = np.diff(times.asi8) / 1e6 / _steps.DAY
    if gaps.min() < 28 or (np.ptp(times.day) > 3 and not _near_new_month(times)):
        return times, infer_step(times)
    # Months and years are stamped at their start, middle or end; ours always at the start.
    starts = _steps.floor(times, offsets.MonthBegin())
    step: pd.DateOffset = infer_step(starts)
    yearly = isinstance(step, offsets.YearBegin)
    if (times.day >= 28).all():
        starts = starts - pd.DateOffset(months=step.n * (12 if yearly else 1) - 1)
    elif yearly and (times.day > 1).any():
        starts = _steps.floor(times, offsets.YearBegin())
    return starts, infer_step(starts)


def _near_new_month(times: pd.DatetimeIndex) -> bool:
    """Tell whether these are the first or the last working days of months."""
    return bool((times.day <= 5).all() or (times.day >= 25).all())


def _spread(table: pd.DataFrame, numbers: np.ndarray, step: pd.DateOffset | None) -> pd.DataFrame:
    """Give the absent rows their place."""
    times = table.index
    try:
        index = _steps.grid(times[0], times[-1], step)
    except ValueError as error:
        at = int(np.argmax(times[1:] - times[:-1]))
        raise DataError(
            f"Rows {numbers[at]} and {numbers[at + 1]} lie far apart. {error}"
        ) from None
    check_cells(len(index), table.shape[1])
    if index.equals(times):
        return table.set_axis(index)
    off = index.get_indexer(times) < 0
    if off.any():
        at = 0 if off[1:].all() and len(off) > 2 else int(np.argmax(off))
        raise DataError(
            f"Row {numbers[at]}: the steps are irregular, for {show(times[at])} is off the usual "
            f"step of {index.freqstr}. Correct it, or average onto a step with "
            f"{option('step', _example(index.freq))}."
        )
    return table.reindex(index)


def _example(step: pd.DateOffset) -> str:
    usual = ("1s", "1min", "5min", "15min", "1h", "3h", "1D", "7D", "MS", "YS")
    length = _steps.seconds(step)
    return min(usual, key=lambda s: abs(np.log(_steps.seconds(to_offset(s)) / length)))


def _unrepeat(series: pd.Series, published: bool) -> pd.Series:
    """Keep one value for each interval of a quantity that finer rows repeat."""
    step = _steps.published_step(series)
    if step is None:
        return series
    change = None if published else _steps.first_change(series, step)
    if change is not None:
        raise DataError(
            f"{series.name} has one value for each {step.freqstr} of UTC, but changes at "
            f"{show(change)}. Give local times their offset, or rename the column if it is "
            "another quantity."
        )
    return _steps.collapse(series, step)


def at_least(series: pd.Series, step: pd.DateOffset | None) -> pd.Series:
    """Average a series onto ``step`` if its own step is finer."""
    if step is None:
        return series
    if not isinstance(series.index, pd.DatetimeIndex):
        raise DataError(f"{series.name} has no dates, so it cannot be put on a step.")
    if not _steps.is_finer(series, step):
        return series
    start = _steps.floor(series.index[:1], step)[0]
    coarse = _steps.coarsen(series, _steps.grid(start, start, step))
    if coarse.empty:  # No interval is whole, so the means of the parts are all that there is.
        last = _steps.floor(series.index[-1:], step)[0]
        return _steps.average(series, _steps.grid(start, last, step))
    return coarse
