"""Merge the series of several files, and lay them side by side in one frame."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sktime_bel.datasets import _steps
from sktime_bel.datasets._base import DataError, Piece, Standing, show
from sktime_bel.datasets._series import check_cells


def merge(pieces: Iterable[Piece]) -> dict[str, pd.Series]:
    """Join the pieces of each name. The value of higher standing wins, and then the later one."""
    named: dict[str, list[Piece]] = {}
    for piece in pieces:
        named.setdefault(piece.series.name, []).append(piece)
    if len({_is_dated(piece.series) for group in named.values() for piece in group}) > 1:
        raise DataError("A series without dates cannot be merged with one that has them.")
    return {name: _join(group) for name, group in named.items()}


def _is_dated(series: pd.Series) -> bool:
    return isinstance(series.index, pd.DatetimeIndex)


def _join(pieces: list[Piece]) -> pd.Series:
    pieces = [piece for piece in pieces if not np.isnan(piece.series.values).all()] or pieces[:1]
    if len(pieces) == 1:
        return pieces[0].series
    parts = [piece.series for piece in pieces]
    name, step = parts[0].name, None
    if _is_dated(parts[0]):
        # A monthly mean cannot pass for a day's value, but days can be averaged to months.
        like = max((part.index for part in parts), key=lambda i: _steps.seconds(i.freq))
        step = like.freq
        parts = [_steps.coarsen(p, like) if _steps.is_finer(p, step) else p for p in parts]
    elif len({part.index[0] for part in parts}) < len(parts):
        raise DataError(f"Several files hold {name}, but no times to put them in order.")
    first = min(part.index[0] for part in parts if len(part))
    index = _steps.grid(first, max(part.index[-1] for part in parts if len(part)), step)
    values, held = np.full(len(index), np.nan), np.zeros(len(index), int)
    for part, piece in zip(parts, pieces, strict=True):
        if part.empty:
            continue
        at = index.searchsorted(part.index[0])
        if at == len(index) or index[at] != part.index[0]:
            raise DataError(
                f"The files' steps for {name} do not line up: {show(part.index[0])} is not a "
                f"whole number of steps after {show(first)}. Stamp each interval at its start."
            )
        rows, standing = slice(at, at + len(part)), _standing(piece, part.index)
        wins = ~np.isnan(part.to_numpy()) & (standing >= held[rows])
        np.copyto(values[rows], part.to_numpy(), where=wins)
        np.copyto(held[rows], standing, where=wins)
    return pd.Series(values, index, name=name)


def _standing(piece: Piece, times: pd.Index) -> np.ndarray | int:
    if piece.standing is None:
        return Standing.RECORD
    latest = piece.standing.index.searchsorted(times, side="right") - 1
    return piece.standing.to_numpy()[latest.clip(0)]


def to_frame(columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Use the finest step, and put each coarser value in its interval's last row."""
    series = list(columns.values())
    observed = [s for s in map(_steps.trimmed, series) if len(s)]
    if not observed:
        raise DataError("There is no observation: every value is missing.")
    if _is_dated(series[0]):
        finest = min((s.index for s in series), key=lambda i: _steps.seconds(i.freq))
        first = min(s.index[0] + s.index.freq for s in observed)
        last = max(s.index[-1] + s.index.freq for s in observed)
        index = _steps.cover(finest, first, last)
        rows = [_steps.rows_known(s, index) for s in observed]
        start = min(index.get_loc(finest[0]), *(r[0] for r in rows))
    else:
        first, last = min(s.index[0] for s in observed), max(s.index[-1] for s in observed)
        index = _steps.grid(first, last, None)
        rows, start = [s.index.to_numpy() - first for s in observed], 0
    index = index[start : max(r[-1] for r in rows) + 1]
    check_cells(len(index), len(columns))
    values = np.full((len(columns), len(index)), np.nan)
    for s, r in zip(observed, rows, strict=True):
        values[list(columns).index(s.name), r - start] = s.to_numpy()
    return pd.DataFrame(values.T, index, list(columns), copy=False)
