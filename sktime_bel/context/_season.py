"""The seasons of a series: which it has, and in what form."""

import warnings
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sktime_bel.context._calendar import CYCLES
from sktime_bel.context._indices import Indices, by_phase, without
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
# A year of more steps than this is no table of indices, but smooth waves.
_LONGEST_YEAR = 60
_LONGEST = 2100
# So many of the latest rows are tested, to bound the time.
_MOST_ROWS = 30_000
# Amounts mostly have a season that scales, so a term must fit better by this share to be taken.
_FACTOR_FIRST = 0.02


@dataclass(frozen=True, repr=False)
class Season(BatchedPiece):
    """Seasons, shrunk as far as they may be noise. Beside a `Trend` they evolve.

    Parameters
    ----------
    periods : tuple of int or None
        None takes the forecaster's ``sp``, or those that the index suggests and a test confirms.
    multiplicative : bool or None
        Whether the season is a factor and not a term. None takes the one that fits better.
        Beside a `Trend`, True means a logarithmic scale, on which all effects are factors.
    """

    periods: tuple[int, ...] | None = None
    multiplicative: bool | None = None
    #: Where the season stands still: those of the fitting rows, for each period, by step number.
    indices: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)

    def periods_of(self, series: Stretch) -> tuple[int, ...]:
        """Return the periods that were given and that the series can show, or those that it has."""
        y = series.column(0)
        if self.periods is None:
            return tuple(_tested(y[-_MOST_ROWS:], series.step))
        given = np.atleast_1d(self.periods).tolist()
        periods = sorted({check_whole(period, "Each seasonal period") for period in given} - {1})
        for period in [period for period in periods if period > len(y)][:1]:
            warnings.warn(
                f"A series is shorter than its period of {period}, which is left out.", stacklevel=2
            )
        return tuple(period for period in periods if period <= len(y))

    def settled(self, series: Stretch) -> Self:
        y = series.column(0)
        is_amount = not (y < 0).any() and (y > 0).any()
        if self.multiplicative and not is_amount:
            raise ValueError("A multiplicative Season needs a positive series.")
        periods = self.periods_of(series)
        factor = bool(self.multiplicative)
        if self.multiplicative is None and periods and is_amount:
            as_factor = Indices(y, max(periods), factor=True)
            as_term = Indices(y, max(periods), factor=False)
            factor = as_factor.error * (1 - _FACTOR_FIRST) < as_term.error
        tables = []
        for period in periods:  # Each is found without those before it.
            indices = Indices(y, period, factor).values
            y = without(y, indices, factor)
            tables.append(np.roll(indices, series.start))
        return self.but(periods=periods, multiplicative=factor, indices=tuple(tables))


def without_season(season: Season, series: Stretch) -> np.ndarray:
    """Return the target without a settled season."""
    y = series.column(0)
    for indices in season.indices:
        y = without(y, np.roll(indices, -series.start), bool(season.multiplicative))
    return y


def _tested(y: np.ndarray, step: float | None) -> list[int]:
    """Return the periods that the series really has, each judged without the shorter ones."""
    if np.count_nonzero(~np.isnan(y)) < 5:
        return []
    factor = not (y <= 0).any()
    periods = []
    for cycle, days in CYCLES.items() if step else ():
        steps = days / (step or 1)
        period = round(steps)
        longest = _LONGEST_YEAR if cycle == "year" else _LONGEST
        if 2 <= period <= min(longest, len(y) / 2) and abs(steps - period) < 0.02 * period:
            fit = Indices(y, period, factor)
            if fit.p_values.prod() < _SUGGESTED:
                periods.append(period)
                y = without(y, fit.values, factor)
    if periods:
        return periods
    guesses = sorted({*find_periods(y), *(() if step else _USUAL)})
    for period in (period for period in guesses if len(y) >= _GUESSED_TURNS * period):
        fit = Indices(y, period, factor)
        if (fit.p_values < _GUESSED).all() and _halves_are_alike(fit):
            periods.append(period)
            y = without(y, fit.values, factor)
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
