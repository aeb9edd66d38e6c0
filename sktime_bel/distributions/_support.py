"""The values that a series can take."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.panels import PerSeries, Ragged
from sktime_bel.quantities import Quantity

# Values lie on a lattice if they miss its points by less than this share of a step: Kp's thirds
# are published to two decimals.
_ROUNDING = 0.02


@dataclass
class Support(PerSeries):
    """Bounds, and the lattice of a counted quantity such as Kp's thirds.

    Each field is one number, or one for each row of the values that the methods are given.
    """

    low: Any = -np.inf
    high: Any = np.inf
    #: A point of the lattice, and its step: 0 where there is none.
    origin: Any = 0.0
    step: Any = 0.0
    #: Whether it is a count, whose quantiles are whole too. A measurement is only rounded.
    whole: Any = False

    @classmethod
    def of_quantity(cls, known: Quantity, y: Ragged) -> Self:
        """Return a quantity's bounds for each series whose observations keep them."""
        least, most = known.bounds or (None, None)
        low = np.full(len(y.sizes), -np.inf if least is None else least, dtype=np.float64)
        high = np.full(len(y.sizes), np.inf if most is None else most, dtype=np.float64)
        keeps_low = y.min() >= low
        if known.floor is not None:  # One faulty reading in a hundred may lie below it.
            keeps_floor = y.count(y.values < known.floor) <= y.sizes // 100
            low[keeps_floor] = known.floor
            keeps_low |= keeps_floor
        keeps = keeps_low & (y.max() <= high)
        return cls(np.where(keeps, low, -np.inf), np.where(keeps, high, np.inf))

    def with_lattice(self, y: Ragged) -> Self:
        """Return, for each series, the support with the lattice on which its values lie, if any."""
        y = y.observed()
        levels = _distinct(y)
        lowest = levels.min()
        extent = levels.max() - lowest
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            step = extent / np.round(extent / levels.diff().min())
            counts = (levels.values - levels.each(lowest)) / levels.each(step)
            miss = levels.like(np.abs(counts - counts.round())).max()
        # Values that hardly repeat would fit some fine lattice by chance.
        fits = (miss < _ROUNDING) & (levels.sizes <= y.sizes / 2)
        return replace(self, origin=np.where(fits, lowest, 0.0), step=np.where(fits, step, 0.0))

    def of_amounts(self, y: Ragged, allowed: np.ndarray) -> Self:
        """Give a floor of 0 to those ``allowed`` series whose values have sat on top of 0.

        They have if most are near it, or if they have come back from near it. A line that is on its
        way through 0 has done neither. But whole numbers are counts, which stop there.
        """
        allowed = allowed & (y.min() >= 0)
        if not allowed.any():
            return self
        deviation = np.sqrt(y.var())
        near = y.each(deviation)
        lowest = y.running_minimum()
        came_back = y.count((lowest <= 2 * near) & (y.values - lowest > near / 2)) > 0
        is_whole = y.count(y.values != y.values.round()) == 0
        has_sat_on_zero = allowed & (came_back | (y.median() <= deviation))
        is_amount = has_sat_on_zero | (allowed & is_whole)
        is_count = has_sat_on_zero & is_whole
        # A few even numbers may be even by chance.
        keeps_step = (self.step > 0) & (_distinct(y).sizes > 4)
        keeps_step &= self.origin % np.where(self.step, self.step, 1.0) == 0
        return replace(
            self,
            low=np.where(is_amount, 0.0, self.low),
            origin=np.where(is_count, 0.0, self.origin),
            step=np.where(is_count & ~keeps_step, 1.0, self.step),
            whole=is_count,
        )

    def clip(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values, _along(self.low, values), _along(self.high, values))

    def snap(self, values: np.ndarray) -> np.ndarray:
        """Return the nearest possible values."""
        origin = _along(self.origin, values)
        step = _along(self.step, values)
        if np.any(step):
            nearest = origin + np.round((values - origin) / np.where(step, step, 1.0)) * step
            values = np.where(step, nearest, values)
        return self.clip(values)

    def as_quantiles(self, values: np.ndarray) -> np.ndarray:
        """Bring quantiles within the bounds, and those of a count onto its lattice."""
        if not np.any(self.whole):
            return self.clip(values)
        return np.where(_along(self.whole, values), self.snap(values), self.clip(values))

    def edge(self, threshold: Any, sign: int) -> np.ndarray:
        """Return where rounding to the lattice starts to reach the threshold, from that side."""
        steps = sign * (threshold - self.origin) / np.where(self.step, self.step, 1)
        count = np.ceil(steps - _ROUNDING)
        return np.where(self.step, self.origin + sign * (count - 0.5) * self.step, threshold)


def _along(field: Any, values: np.ndarray) -> Any:
    """Lay a field that has an entry for each row along the first axis of the values."""
    return np.reshape(field, (-1, *[1] * (np.ndim(values) - 1))) if np.ndim(field) else field


def _distinct(y: Ragged) -> Ragged:
    """Return each series' distinct values, in increasing order."""
    ordered = y.sorted()
    is_new = ordered.places() == 0
    is_new[1:] |= ordered.values[1:] != ordered.values[:-1]
    return ordered.where(is_new)
