"""Seasonal indices: each phase's mean departure from the cycle around it."""

import numpy as np
from scipy.special import fdtrc

#: A closed season's factor is 0, but nothing is divided by less than this.
LEAST_FACTOR = 0.05


class Indices:
    """Each phase's mean departure from the centred mean of one cycle, as a factor or a term."""

    def __init__(self, y: np.ndarray, period: int, factor: bool) -> None:
        self.period = period
        self._phases = np.arange(len(y)) % period
        self._factor = factor
        means = np.zeros(period)
        # With gaps a cycle's mean holds some of the season, so it is taken again without that.
        for _ in range(3 if np.isnan(y).any() else 1):
            level = _centred_mean(without(y, means, factor), period)
            self._level = np.where(level > 0, level, np.nan)
            self.departures = y / self._level - 1 if factor else y - level
            means, self._ratio, self._p_value = by_phase(self.departures, self._phases, period)
        self._means = means

    @property
    def values(self) -> np.ndarray:
        """The means, less the share that noise alone would give them."""
        return self._means * max(1 - 1 / self._ratio, 0.0)

    @property
    def p_values(self) -> np.ndarray:
        """From F tests on the departures, and on their steps."""
        # Departures of a wandering series run together and can pass for a season; its steps do not.
        of_steps = by_phase(np.diff(self.departures), self._phases[1:], self.period)[2]
        return np.array([self._p_value, of_steps])

    @property
    def error(self) -> float:
        """For amounts: the mean size of the remainder, as a share of the level."""
        remainder = self.departures - self._means[self._phases]
        shares = np.abs(remainder if self._factor else remainder / self._level)
        return float(np.nansum(shares) / max(np.count_nonzero(~np.isnan(shares)), 1))


def without(y: np.ndarray, indices: np.ndarray, factor: bool) -> np.ndarray:
    season = indices[np.arange(len(y)) % len(indices)]
    return y / np.maximum(1 + season, LEAST_FACTOR) if factor else y - season


def by_phase(
    values: np.ndarray, phases: np.ndarray, period: int
) -> tuple[np.ndarray, float, float]:
    """Return each phase's mean about the mean of all, and their F ratio with its p-value."""
    # On a short series, scikit-learn's F test takes 60 times as long.
    seen = ~np.isnan(values)
    values = values[seen]
    phases = phases[seen]
    counts = np.bincount(phases, minlength=period)
    n_phases = np.count_nonzero(counts)
    if n_phases < 2:
        return np.zeros(period), 1.0, 1.0
    means = np.bincount(phases, values, period) / np.maximum(counts, 1)
    freedom = len(values) - n_phases
    left = values - means[phases]
    noise = left @ left / max(freedom, 1)
    means = np.where(counts, means - means.sum() / n_phases, 0.0)
    ratio = max(float(counts @ means**2) / (n_phases - 1) / max(float(noise), 1e-300), 1e-300)
    # Where neighbours go together, the phases are fewer separate ones (Greenhouse and Geisser).
    alike = max(left[1:] @ left[:-1] / max(left @ left, 1e-300), 0.0) ** 2
    separate = max((1 - alike) / (1 + alike), min(2 / (n_phases - 1), 1))
    p_value = fdtrc(separate * (n_phases - 1), separate * freedom, ratio) if freedom else 1.0
    return means, ratio, float(p_value)


def _centred_mean(y: np.ndarray, period: int) -> np.ndarray:
    """Return the mean of the cycle around each value, NaN where gaps take most of that."""
    seen = ~np.isnan(y)
    # Taken off, so that the running sums keep their digits.
    base = y[seen][0] if seen.any() else 0.0
    if len(y) < 2 * period:
        return np.full(len(y), base + (y[seen] - base).sum() / max(seen.sum(), 1))
    sums = np.cumsum(np.column_stack([[0, 0], [np.where(seen, y - base, 0.0), seen]]), axis=1)
    cycles = sums[:, period:] - sums[:, :-period]
    total, count = cycles if period % 2 else (cycles[:, 1:] + cycles[:, :-1]) / 2
    means = base + total / np.where(count > seen.mean() * period / 2, count, np.nan)
    # The first and the last half cycle go on as the cycle beside them does.
    span = min(period, len(means) - 1)
    ends = means[[0, -1], None]
    slopes = (ends - means[[span, -1 - span], None]) / span
    before, after = ends + slopes * np.arange(1, period // 2 + 1)
    return np.concatenate([before[::-1], means, after])
