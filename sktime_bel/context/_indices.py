"""Seasonal indices: each phase's mean departure from its turn, shrunk as far as it may be noise."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from sktime_bel.kernels.anchor import LEAST_FACTOR

# Noise alone gives a harmonic an F ratio of 1. It keeps the share by which its own exceeds this.
_SHRINKAGE = 1.5
# Its noise and its ratio are pooled with its neighbours', each of which counts so much.
_NEIGHBOURS = 0.4
# What is a step's own, and no season's, is wild at so many times its mean size.
_WILD = 8


class Indices:
    """Each phase's mean departure from the centred mean of one turn, as a factor or a term."""

    def __init__(self, y: np.ndarray, period: int, factor: bool) -> None:
        means = np.zeros(period)
        self._phases = np.arange(len(y)) % period
        self._factor = factor
        shifts = _shifts(np.log(np.where(y > 0, y, np.nan)) if factor else y, period)
        y = y / np.exp(shifts) if factor else y - shifts
        # With gaps the mean of a turn holds some of the season, so it is taken again without that.
        for _ in range(3 if np.isnan(y).any() else 1):
            if len(y) < 2 * period:
                level = _line(y, period, factor)
            else:
                level = _centred_mean(without(y, means, factor), period, factor)
            size = level if factor else level + shifts
            self._size = np.where(size > 0, size, np.nan)
            self.departures = y / self._size - 1 if factor else y - level
            means, self._p_value = by_phase(self.departures, self._phases, period)
            means = self._possible(means)
        self.period = period
        self._means = means
        self._remainder = self.departures - means[self._phases]

    @cached_property
    def values(self) -> np.ndarray:
        return self._possible(_shrunk(self._means, self._remainder))

    @property
    def p_values(self) -> np.ndarray:
        """From F tests on the departures, and on their steps."""
        # Departures of a wandering series run together and can pass for a season; its steps do not.
        of_steps = by_phase(np.diff(self.departures), self._phases[1:], self.period)[1]
        return np.array([self._p_value, of_steps])

    @property
    def error(self) -> float:
        """For amounts: the mean size of the remainder, as a share of the level."""
        shares = np.abs(self._remainder if self._factor else self._remainder / self._size)
        shares = shares[~np.isnan(shares)]
        return float(shares.sum() / max(len(shares), 1))

    def _possible(self, indices: np.ndarray) -> np.ndarray:
        return np.maximum(indices, -1.0) if self._factor else indices


def indices_of(
    y: np.ndarray, periods: Sequence[int], factor: bool
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each period's indices, found without those before it, and the series without all."""
    tables = []
    for period in periods:
        tables.append(Indices(y, period, factor).values)
        y = without(y, tables[-1], factor)
    return tables, y


def without(y: np.ndarray, indices: np.ndarray, factor: bool) -> np.ndarray:
    season = indices[np.arange(len(y)) % len(indices)]
    return y / np.maximum(1 + season, LEAST_FACTOR) if factor else y - season


def by_phase(values: np.ndarray, phases: np.ndarray, period: int) -> tuple[np.ndarray, float]:
    """Return each phase's mean about the mean of all, and the p-value of their F test."""
    # On a short series, scikit-learn's F test takes 60 times as long.
    seen = ~np.isnan(values)
    values = values[seen]
    phases = phases[seen]
    counts = np.bincount(phases, minlength=period)
    n_phases = np.count_nonzero(counts)
    if n_phases < 2:
        return np.zeros(period), 1.0
    means = np.bincount(phases, values, period) / np.maximum(counts, 1)
    freedom = len(values) - n_phases
    noise = ((values - means[phases]) ** 2).sum() / max(freedom, 1)
    means = np.where(counts, means - means.sum() / n_phases, 0.0)
    ratio = max(float(counts @ means**2) / (n_phases - 1) / max(float(noise), 1e-300), 1e-300)
    return means, float(fdtrc(n_phases - 1, freedom, ratio)) if freedom else 1.0


def _shrunk(indices: np.ndarray, remainder: np.ndarray) -> np.ndarray:
    """Shrink each harmonic by its noise, so that a long season on few turns comes out smooth."""
    period = len(indices)
    seen = ~np.isnan(remainder)
    n_turns = seen.sum() / period
    if n_turns <= 1:
        return indices
    turns = np.zeros(-(-len(remainder) // period) * period)
    turns[: len(seen)][seen] = remainder[seen] - remainder[seen].mean()
    spectra = np.abs(np.fft.rfft(turns.reshape(-1, period))[:, 1:]) ** 2
    harmonics = np.fft.rfft(indices)
    noise = _with_neighbours(spectra.sum(axis=0)) / (n_turns * (n_turns - 1))
    ratios = np.abs(harmonics[1:]) ** 2 / np.maximum(noise, 1e-200 + 1e-20 * indices @ indices)
    harmonics[1:] *= 1 - _SHRINKAGE / np.maximum(_with_neighbours(ratios), _SHRINKAGE)
    return np.fft.irfft(harmonics, period)


def _with_neighbours(values: np.ndarray) -> np.ndarray:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (values + _NEIGHBOURS * (padded[:-2] + padded[2:])) / (1 + 2 * _NEIGHBOURS)


def _line(y: np.ndarray, period: int, factor: bool) -> np.ndarray:
    """Return the level of under two turns: a line that rises as values a turn apart do."""
    z = np.log(np.where(y > 0, y, np.nan)) if factor else y
    seen = np.flatnonzero(~np.isnan(z))
    rises = z[period:] - z[:-period]
    slope = np.nansum(rises) / max(np.count_nonzero(~np.isnan(rises)), 1) / period
    line = slope * np.arange(len(y))
    line += (z - line)[seen].sum() / max(len(seen), 1)
    return np.exp(line) if factor else line


def _centred_mean(y: np.ndarray, period: int, factor: bool) -> np.ndarray:
    """Return the mean of the turn around each value, NaN where most of that turn is lacking."""
    seen = ~np.isnan(y)
    half = period // 2
    # Taken off, so that the running sums keep their digits.
    base = y[seen][0] if seen.any() else 0.0
    sums = np.cumsum(np.column_stack([[0, 0], [np.where(seen, y - base, 0.0), seen]]), axis=1)
    turns = sums[:, period:] - sums[:, :-period]
    total, count = turns if period % 2 else (turns[:, 1:] + turns[:, :-1]) / 2
    means = base + total / np.where(count >= period / 2, count, np.nan)
    # The first and the last half turn go on as the turn beside them does. An amount stays above 0.
    span = min(period, len(means) - 1)
    ends = means[[0, -1], None]
    inner = means[[span, -1 - span], None]
    out = np.arange(1, half + 1) / span
    if factor:
        before, after = ends * (ends / np.where((inner > 0) & (ends > 0), inner, np.nan)) ** out
    else:
        before, after = ends + (ends - inner) * out
    return np.concatenate([before[::-1], means, after])


def _shifts(y: np.ndarray, period: int) -> np.ndarray:
    """Sum the wild steps that the turns before and after lack: one would drown the season."""
    steps = np.diff(y)
    # A step's own part is the least of itself and of its differences from those two. Without
    # either, it may be the season's.
    own = steps.copy()
    apart = steps[period:] - steps[:-period]
    judged = np.zeros(len(steps), dtype=bool)
    for rows, difference in ((slice(period, None), apart), (slice(-period), -apart)):
        np.copyto(own[rows], difference, where=np.abs(difference) < np.abs(own[rows]))
        judged[rows] |= ~np.isnan(difference)
    wild = judged & (np.abs(own) * judged.sum() > _WILD * np.abs(own[judged]).sum())
    shifts = np.append(0.0, np.cumsum(np.where(wild, own, 0.0)))
    # They are shifts only if the turns are more alike without them. A peak that came early is none.
    before, after = (np.abs(z[period:] - z[:-period]) for z in (y, y - shifts))
    return (shifts - shifts[-1]) * (np.nansum(after) < np.nansum(before))
