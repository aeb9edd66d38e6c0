"""The seasons of a series: which it has, and in what form."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Self

import numpy as np

from sktime_bel.context._calendar import CYCLES
from sktime_bel.context._indices import Indices, by_phase, indices_of, without
from sktime_bel.context._pause import launch, pause
from sktime_bel.context._periods import find_periods
from sktime_bel.context._piece import BatchedPiece, check_whole
from sktime_bel.panels import Stretch

# Without dates, these usual periods are tried beside those that the autocorrelation shows.
_USUAL = (4, 7, 12, 24, 52)
# A period that the index suggests needs this product of its two p-values, which one random walk in
# a hundred reaches. A guessed one needs each below the second number, and so many turns.
_SUGGESTED = 3e-6
_GUESSED = 0.002
_GUESSED_TURNS = 3
# A guessed season must also look alike in both halves of the series, which a cycle does not.
_ALIKE = 0.6
_TURNS_FOR_HALVES = 6
# A year of more steps than this is left to `Calendar`'s smooth waves.
_LONGEST_YEAR = 60
_LONGEST = 2100
# Amounts mostly have a season that scales, so a term must fit better by this share to be taken.
_FACTOR_FIRST = 0.02


@dataclass(frozen=True, repr=False)
class Season(BatchedPiece):
    """Seasonal indices, shrunk as far as they may be noise. Beside a `Trend` they evolve.

    Parameters
    ----------
    periods : tuple of int or None
        None takes the forecaster's ``sp``, or those that the index suggests and a test confirms.
    multiplicative : bool or None
        Whether the season is a factor and not a term. None takes the one that fits better.
    """

    periods: tuple[int, ...] | None = None
    multiplicative: bool | None = None
    #: Those of the fitting rows, for each period, by step number.
    indices: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)

    def settled(self, series: Stretch) -> Self:
        given = np.atleast_1d(() if self.periods is None else self.periods).tolist()
        periods = sorted({check_whole(p, "Each seasonal period") for p in given} - {1})
        longest = max(periods, default=1)
        factor = self.multiplicative
        tables = []
        series = series.cut(launch(series.values[:, 0], longest))
        y = series.column(0).copy()
        y[zeros := pause(y, longest)] = np.nan
        if factor is None and zeros.stop and y.all():
            factor = True  # The season has paused with the level.
        fitted = cache(partial(Indices, y))
        amounts = not (y < 0).any() and (y > 0).any()
        if self.multiplicative and not amounts:
            raise ValueError("A multiplicative Season needs a positive series.")
        if self.periods is None:
            periods = _tested(y, series.step, fitted)
        else:
            if too_long := [period for period in periods if period > len(y)]:
                warnings.warn(
                    f"A series is shorter than its period of {too_long[0]}, which is left out.",
                    stacklevel=2,
                )
            periods = [period for period in periods if period <= len(y)]
        if factor is None and periods and amounts:
            as_factor, as_term = (fitted(max(periods), k) for k in (True, False))
            factor = as_factor.error * (1 - _FACTOR_FIRST) < as_term.error
            tables = [(as_factor if factor else as_term).values]
        if len(tables) != len(periods):
            tables = indices_of(y, periods, bool(factor))[0]
        indices = tuple(np.roll(table, series.start) for table in tables)
        return self.but(periods=tuple(periods), multiplicative=bool(factor), indices=indices)


def _tested(y: np.ndarray, step: float | None, fitted: Callable[..., Indices]) -> list[int]:
    """Return the periods that the series really has, each judged without the shorter ones.

    ``fitted`` gives the `Indices` of the series as it stands.
    """
    if np.count_nonzero(~np.isnan(y)) < 5:
        return []
    factor = not (y <= 0).any()
    periods = []
    for cycle, days in CYCLES.items() if step else ():
        steps = days / (step or 1)
        period = round(steps)
        longest = _LONGEST_YEAR if cycle == "year" else _LONGEST
        if 2 <= period <= min(longest, len(y) / 2) and abs(steps - period) < 0.02 * period:
            fit = fitted(period, factor)
            if fit.p_values.prod() < _SUGGESTED:
                periods.append(period)
                fitted = partial(Indices, y := without(y, fit.values, factor))
    if periods:
        return periods
    guesses = sorted({*find_periods(y), *(() if step else _USUAL)})
    for period in (period for period in guesses if len(y) >= _GUESSED_TURNS * period):
        fit = fitted(period, factor)
        if (fit.p_values < _GUESSED).all() and _halves_are_alike(fit):
            periods.append(period)
            fitted = partial(Indices, y := without(y, fit.values, factor))
    # A period that divides a longer one is part of it, and on few turns is better fitted with it.
    return [
        p for p in periods if not any(q > p and q % p == 0 and q <= _LONGEST_YEAR for q in periods)
    ]


def _halves_are_alike(fit: Indices) -> bool:
    period = fit.period
    n = len(fit.departures)
    if n < _TURNS_FOR_HALVES * period:
        return True
    halves = np.array_split(np.arange(n), 2)
    first, second = (by_phase(fit.departures[at], at % period, period)[0] for at in halves)
    return bool(2 * first @ second > _ALIKE * (first @ first + second @ second))
