"""Small fuzzy systems that are added up, each fitted to what the earlier ones have left.

A system has a few inputs. Each is *high* to a degree that rises from 0 to 1 along a ramp, and *low*
to the rest. There is a rule for each choice of low or high: in rule k, input j is high if k has
bit j. A rule's strength is the product of those degrees, and its consequent is a constant.

``X`` is (column, row) in single precision, so that eight rows are worked on at a time.
"""

from typing import NamedTuple

import numpy as np

from sktime_bel.kernels._compile import compiled, inner, scalar, stepwise

# The strengths of so many rows stay in the processor's fastest cache.
_BLOCK = 256


class Systems(NamedTuple):
    """Each has the systems along its first axis."""

    #: By input: its column, and where its ramp starts and ends.
    columns: np.ndarray
    ramps: np.ndarray
    #: By rule: its constant, and its mean strength in the fitting rows.
    consequents: np.ndarray
    shares: np.ndarray


class Search(NamedTuple):
    """Where the inputs of some new systems are looked for."""

    #: As (column, row): which of the column's bins each value is in.
    bins: np.ndarray
    #: As (column, bin, 2): the ramp from each bin to the next. A column may have fewer bins.
    ramps: np.ndarray
    n_bins: np.ndarray
    #: By system: the columns that are tried for each input, and the first of the rows that judge.
    candidates: np.ndarray
    first_rows: np.ndarray
    n_rows: int


@inner(scalar)
def _fire(X: np.ndarray, systems: Systems, at: int, first: int, n: int, out: np.ndarray) -> None:
    """Write the rules' strengths in some rows as (rule, row). The last of ``out`` is spare room."""
    high = out[-1]
    out[0, :n] = 1.0
    for j, column in enumerate(systems.columns[at]):
        start, end = systems.ramps[at, j, 0], systems.ramps[at, j, 1]
        slope = np.float32(1.0) / (end - start)
        x = X[column, first : first + n]
        for i in range(n):
            high[i] = min(max((x[i] - start) * slope, np.float32(0.0)), np.float32(1.0))
        for rule in range(1 << j):
            if_low = out[rule]
            if_high = out[rule + (1 << j)]
            for i in range(n):
                if_high[i] = if_low[i] * high[i]
                if_low[i] -= if_high[i]


@inner(scalar)
def _add_system(
    X: np.ndarray, systems: Systems, at: int, first: int, total: np.ndarray, room: np.ndarray
) -> None:
    """Add one system's output to the ``total`` of a block of rows."""
    _fire(X, systems, at, first, len(total), room)
    for rule, consequent in enumerate(systems.consequents[at]):
        strengths = room[rule]
        for i in range(len(total)):
            total[i] += consequent * strengths[i]


@compiled
def outputs(X: np.ndarray, systems: Systems) -> np.ndarray:
    """Return the sum of all systems in each row."""
    total = np.zeros(X.shape[1], dtype=np.float32)
    room = np.empty((systems.consequents.shape[1] + 1, _BLOCK), dtype=np.float32)
    for first in range(0, len(total), _BLOCK):
        for at in range(len(systems.columns)):
            _add_system(X, systems, at, first, total[first : first + _BLOCK], room)
    return total


@inner(stepwise)
def _best_cut(sums: np.ndarray, n_bins: int, n_cells: int, ridge: float) -> tuple[float, int]:
    """Return the most that a cut after some bin explains, and that bin.

    ``sums`` is (bin, 2, cell): the errors' sum and their number. It is added up in place.
    """
    for b in range(1, n_bins):
        for cell in range(n_cells):
            sums[b, 0, cell] += sums[b - 1, 0, cell]
            sums[b, 1, cell] += sums[b - 1, 1, cell]
    whole = sums[n_bins - 1]
    most = -1.0
    best = 0
    for b in range(n_bins - 1):
        explained = 0.0
        for cell in range(n_cells):
            below, n_below = sums[b, 0, cell], sums[b, 1, cell]
            explained += below**2 / (n_below + ridge)
            explained += (whole[0, cell] - below) ** 2 / (whole[1, cell] - n_below + ridge)
        if explained > most:
            most = explained
            best = b
    return most, best


@inner(compiled)
def _choose_inputs(
    search: Search, errors: np.ndarray, ridge: float, systems: Systems, at: int
) -> None:
    """Choose a system's inputs one by one, as if the ramps were steps that cut rows into cells."""
    rows = slice(search.first_rows[at], search.first_rows[at] + search.n_rows)
    errors = errors[rows]
    cells = np.zeros(search.n_rows, dtype=np.uint8)
    sums = np.empty((search.ramps.shape[1] + 1, 2, systems.consequents.shape[1] // 2), np.float32)
    for j in range(systems.columns.shape[1]):
        most = -1.0
        chosen = cut = 0
        for column in search.candidates[at, j]:
            sums[:] = 0.0
            bins = search.bins[column, rows]
            for i in range(len(bins)):
                sums[bins[i], 0, cells[i]] += errors[i]
                sums[bins[i], 1, cells[i]] += np.float32(1.0)
            explained, after = _best_cut(sums, search.n_bins[column], 1 << j, ridge)
            if explained > most:
                most = explained
                chosen = column
                cut = after
        systems.columns[at, j] = chosen
        systems.ramps[at, j, 0] = search.ramps[chosen, cut, 0]
        systems.ramps[at, j, 1] = search.ramps[chosen, cut, 1]
        bins = search.bins[chosen, rows]
        for i in range(len(bins)):
            cells[i] += (bins[i] > cut) << j


@inner(stepwise)
def _add_evidence(
    X: np.ndarray, errors: np.ndarray, systems: Systems, at: int, room: np.ndarray
) -> None:
    """Add up each rule's strengths in its share, and those times the errors in its consequent."""
    for first in range(0, len(errors), _BLOCK):
        block = errors[first : first + _BLOCK]
        _fire(X, systems, at, first, len(block), room)
        for rule in range(len(room) - 1):
            strengths = room[rule]
            pull = np.float32(0.0)
            weight = np.float32(0.0)
            for i in range(len(block)):
                pull += strengths[i] * block[i]
                weight += strengths[i]
            systems.consequents[at, rule] += pull
            systems.shares[at, rule] += weight


@compiled
def grow(
    X: np.ndarray,
    y: np.ndarray,
    total: np.ndarray,
    search: Search,
    settings: tuple[float, float, float],
    systems: Systems,
) -> None:
    """Fill in blank systems, and add their outputs to ``total``.

    ``y`` has the targets of the first rows, and later rows are only forecast. The settings are the
    rate, the ridge in rows, and the largest error that counts in full.
    """
    rate, ridge, limit = settings
    room = np.empty((systems.consequents.shape[1] + 1, _BLOCK), dtype=np.float32)
    errors = np.empty(len(y), dtype=np.float32)
    for at in range(len(systems.columns)):
        for i in range(len(y)):
            errors[i] = min(max(y[i] - total[i], np.float32(-limit)), np.float32(limit))
        _choose_inputs(search, errors, ridge, systems, at)
        _add_evidence(X, errors, systems, at, room)
        for rule in range(len(room) - 1):
            systems.consequents[at, rule] *= rate / (systems.shares[at, rule] + ridge)
            systems.shares[at, rule] /= len(y)
        for first in range(0, len(total), _BLOCK):
            _add_system(X, systems, at, first, total[first : first + _BLOCK], room)
