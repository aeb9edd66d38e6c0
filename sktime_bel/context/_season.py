"""A season that repeats exactly, taken out before anything else looks at the target."""

import warnings
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import fdtrc

from sktime_bel.context._calendar import CYCLES
from sktime_bel.context._periods import find_periods
from sktime_bel.context._piece import Piece, Stretch, check_whole

# Without dates, these usual periods are tried beside those that the autocorrelation shows.
_USUAL = (4, 7, 12, 24, 52)
# The p-values, of the departures and of their steps, that a period needs: one that the index
# suggests, and a guessed one. A guess also needs so many turns.
_SUGGESTED, _GUESSED, _GUESSED_TURNS = (0.05, 0.1), (0.002, 0.002), 3
# A guessed season must also look alike in both halves of the series, which a cycle does not.
_ALIKE, _TURNS_FOR_HALVES = 0.6, 6
# A year of more steps than this is left to `Calendar`'s smooth waves.
_LONGEST_YEAR, _LONGEST = 60, 2100
# Noise alone gives an F ratio of 1. The indices keep the share by which theirs exceeds this.
_SHRINKAGE = 1.5
_LEAST_FACTOR = 0.05


class _Fit(NamedTuple):
    indices: np.ndarray
    #: From F tests on the departures, and on their steps.
    p_values: np.ndarray
    #: The mean squared remainder, in the series' unit, and the correlation of the halves' indices.
    error: float
    alike: float


@dataclass(frozen=True, repr=False)
class Season(Piece):
    """Classical seasonal indices, shrunk as far as they may be noise.

    Parameters
    ----------
    periods : tuple of int or None
        None takes the forecaster's ``sp``, or those that the index suggests and a test confirms.
    multiplicative : bool or None
        Whether the season is a factor and not a term. None takes the one that fits better.
    """

    periods: tuple[int, ...] | None = None
    multiplicative: bool | None = None
    indices: tuple[np.ndarray, ...] = field(default=(), repr=False, compare=False)

    def settled(self, series: Stretch) -> Self:
        y = series.column(0)
        positive = not (y <= 0).any()
        if self.multiplicative and not positive:
            raise ValueError("A multiplicative Season needs a positive series.")
        if self.periods is None:
            periods = _tested(y, series.step)
        else:
            given = np.atleast_1d(self.periods).tolist()
            periods = sorted({check_whole(p, "Each seasonal period") for p in given} - {1})
            if too_long := [period for period in periods if period > len(y)]:
                warnings.warn(
                    f"A series is shorter than its period of {too_long[0]}, which is left out.",
                    stacklevel=2,
                )
            periods = [period for period in periods if period <= len(y)]
        factor = self.multiplicative
        if factor is None:
            errors = [
                _fit(y, max(periods), k).error for k in (True, False)[: 2 * positive] if periods
            ]
            factor = bool(errors) and errors[0] < errors[1]
        tables = []
        for period in periods:
            table = _fit(y, period, factor).indices
            y = _without(y, table, factor)
            tables.append(np.roll(table, series.start))
        return replace(self, periods=tuple(periods), multiplicative=factor, indices=tuple(tables))

    def at(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the term and the factor of the season at these step numbers."""
        term, factor = np.zeros(steps.shape), np.ones(steps.shape)
        for table in self.indices:
            if self.multiplicative:
                factor *= 1 + table[steps % len(table)]
            else:
                term += table[steps % len(table)]
        return term, factor


def _without(y: np.ndarray, indices: np.ndarray, factor: bool) -> np.ndarray:
    season = np.resize(indices, len(y))
    return y / (1 + season) if factor else y - season


def _tested(y: np.ndarray, step: float | None) -> list[int]:
    """Return the periods that the series really has, each judged without the shorter ones."""
    if np.count_nonzero(~np.isnan(y)) < 5:
        return []
    factor, periods = not (y <= 0).any(), []
    for cycle, days in CYCLES.items() if step else ():
        steps = days / (step or 1)
        period, longest = round(steps), _LONGEST_YEAR if cycle == "year" else _LONGEST
        if 2 <= period <= min(longest, (len(y) - 1) / 2) and abs(steps - period) < 0.02 * period:
            fit = _fit(y, period, factor)
            if (fit.p_values < _SUGGESTED).all():
                periods.append(period)
                y = _without(y, fit.indices, factor)
    if periods:
        return periods
    guesses = sorted({*find_periods(y), *(() if step else _USUAL)})
    for period in (period for period in guesses if len(y) >= _GUESSED_TURNS * period):
        fit = _fit(y, period, factor)
        if (fit.p_values < _GUESSED).all() and fit.alike > _ALIKE:
            periods.append(period)
            y = _without(y, fit.indices, factor)
    # A period that divides a longer one is part of it, and on few turns is better fitted with it.
    return [
        p for p in periods if not any(q > p and q % p == 0 and q <= _LONGEST_YEAR for q in periods)
    ]


def _fit(y: np.ndarray, period: int, factor: bool) -> _Fit:
    """Average each phase's departure from the centred mean of one turn."""
    indices, phases = np.zeros(period), np.arange(len(y)) % period
    few_turns = len(y) <= 2 * period
    # With gaps the mean of a turn holds some of the season, so it is taken again without that.
    for _ in range(3 if np.isnan(y).any() else 1):
        if few_turns:
            level = _line(y, period, factor)
        else:
            level = _centred_mean(_without(y, indices, factor), period)
        departures = y / level - 1 if factor else y - level
        indices, ratio, p_value = _by_phase(departures, phases, period)
        indices = np.maximum(indices, _LEAST_FACTOR - 1) if factor else indices
    remainder = (departures - indices[phases]) * (level if factor else 1.0)
    seen = ~np.isnan(remainder)
    # Departures of a wandering series run together and can pass for a season; its steps do not.
    p_of_steps = _by_phase(np.diff(departures), phases[1:], period)[2]
    alike = 1.0
    if len(y) >= _TURNS_FOR_HALVES * period:
        parts = (slice(len(y) // 2), slice(len(y) // 2, None))
        first, second = (_by_phase(departures[part], phases[part], period)[0] for part in parts)
        alike = 2 * first @ second / (first @ first + second @ second or 1.0)
    error = float(remainder[seen] @ remainder[seen] / max(seen.sum(), 1))
    return _Fit(
        indices * max(1 - _SHRINKAGE / ratio, 0.0), np.array([p_value, p_of_steps]), error, alike
    )


def _by_phase(
    values: np.ndarray, phases: np.ndarray, period: int
) -> tuple[np.ndarray, float, float]:
    """Return each phase's mean about the mean of all, with their F ratio and its p-value."""
    # On a short series, scikit-learn's F test takes 60 times as long.
    seen = ~np.isnan(values)
    values, phases = values[seen], phases[seen]
    counts = np.bincount(phases, minlength=period)
    n_phases = np.count_nonzero(counts)
    if n_phases < 2:
        return np.zeros(period), 1.0, 1.0
    means = np.bincount(phases, values, period) / np.maximum(counts, 1)
    freedom = len(values) - n_phases
    noise = ((values - means[phases]) ** 2).sum() / max(freedom, 1)
    means = np.where(counts, means - means.sum() / n_phases, 0.0)
    ratio = max(float(counts @ means**2) / (n_phases - 1) / max(float(noise), 1e-300), 1e-300)
    return means, ratio, float(fdtrc(n_phases - 1, freedom, ratio)) if freedom else 1.0


def _line(y: np.ndarray, period: int, factor: bool) -> np.ndarray:
    """Return the level of two turns or less: a line that rises as values a turn apart do."""
    z, seen = np.log(y) if factor else y, np.flatnonzero(~np.isnan(y))
    rises = z[period:] - z[:-period]
    slope = np.nansum(rises) / max(np.count_nonzero(~np.isnan(rises)), 1) / period
    line = slope * np.arange(len(y))
    line += (z - line)[seen].sum() / max(len(seen), 1)
    return np.exp(line) if factor else line


def _centred_mean(y: np.ndarray, period: int) -> np.ndarray:
    """Return the mean of the turn around each value, NaN where most of that turn is lacking."""
    seen, half = ~np.isnan(y), period // 2
    base = (
        y[seen][0] if seen.any() else 0.0
    )  # Taken off, so that the running sums keep their digits.
    sums = np.cumsum(np.column_stack([[0, 0], [np.where(seen, y - base, 0.0), seen]]), axis=1)
    turns = sums[:, period:] - sums[:, :-period]
    total, count = turns if period % 2 else (turns[:, 1:] + turns[:, :-1]) / 2
    means = np.full(len(y), np.nan)
    means[half : len(y) - half] = base + total / np.where(count >= period / 2, count, np.nan)
    return means
