"""Evolving seasons: a table with an entry for each reading of a clock, which follows the rows."""

import numpy as np

from sktime_bel.kernels._compile import inner, scalar
from sktime_bel.kernels.terms import Design, reading

# The mean size of the departures is of about so many.
_DEPARTURE_VALUES = 30.0
# A season learns from a departure of so many mean sizes at most.
_MOST_DEPARTURE = 3.0


@inner(scalar, inline="always")
def total(design: Design, tables: np.ndarray, series: int, step: int) -> float:
    found = 0.0
    for k in range(len(tables)):
        found += tables[k, reading(design, len(design.widths) + k, series, step)]
    return found


@inner(scalar, inline="always")
def move(design: Design, tables: np.ndarray, series: int, step: int, moves: np.ndarray) -> None:
    for k in range(len(tables)):
        tables[k, reading(design, len(design.widths) + k, series, step)] += moves[k]


@inner(scalar)
def limited(departure: float, n_seen: float, size: float) -> tuple[float, float]:
    """Return a departure within limits, and the departures' mean size with it."""
    size += (abs(departure) - size) / min(n_seen, _DEPARTURE_VALUES)
    most = _MOST_DEPARTURE * size
    return min(max(departure, -most), most), size


@scalar
def add_losses(
    design: Design,
    departures: np.ndarray,
    rates: np.ndarray,
    tables: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Add to ``losses``, as (series, choice), the steps of what seasons leave of the departures.

    By steps, a season gets no credit for making up the lag of the level that they depart from.
    ``rates`` is (choice, season), and ``tables`` is room for each choice's seasons.
    """
    for series in range(len(losses)):
        first = design.offsets[series]
        for choice in range(len(rates)):
            for k in range(len(tables)):
                for j in range(tables.shape[1]):
                    tables[k, j] = 0.0
            n_seen = 0.0
            size = 0.0
            before = 0.0
            for t in range(first, design.offsets[series + 1]):
                if np.isnan(departures[t]):
                    continue
                step = design.first_steps[series] + t - first
                left = departures[t] - total(design, tables, series, step)
                losses[series, choice] += abs(left - before)
                before = left
                n_seen += 1.0
                left, size = limited(left, n_seen, size)
                for k in range(len(tables)):
                    tables[k, reading(design, k, series, step)] += rates[choice, k] * left
