"""The values that a series can take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sktime_bel.state import Part


@dataclass
class Support(Part):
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
    def stacked(cls, supports: Sequence[Self]) -> Self:
        return cls(*np.array([list(vars(one).values()) for one in supports], dtype=np.float64).T)

    def counting(self, y: np.ndarray) -> Self:
        """Return the support with the lattice on which these values lie, if there is one."""
        observed = y[~np.isnan(y)]
        levels = np.unique(observed)
        if not 2 <= len(levels) <= len(observed) / 2:
            return self
        extent = levels[-1] - levels[0]
        step = extent / np.round(extent / np.diff(levels).min())
        counts = (levels - levels[0]) / step
        fits = np.abs(counts - counts.round()).max() < 0.02
        return replace(self, origin=levels[0], step=step) if fits else self

    def of_amounts(self, y: np.ndarray) -> Self:
        """Return the support from 0 up if these values, in their order, have sat on top of 0.

        They have if most are near it, or if they have come back from near it. A line that is on its
        way through 0 has done neither. Whole amounts are counts.
        """
        near, lowest = y.std(), np.minimum.accumulate(y)
        came_back = ((lowest <= 2 * near) & (y - lowest > near / 2)).any()
        if lowest[-1] < 0 or not (came_back or np.median(y) <= near):
            return self
        if (y != y.round()).any():
            return replace(self, low=0.0)
        # A few even numbers may be even by chance.
        step = self.step if self.origin % (self.step or 1) == 0 and len(np.unique(y)) > 4 else 0
        return replace(self, low=0.0, origin=0.0, step=step or 1.0, whole=True)

    def take(self, rows: Any) -> Self:
        return type(self)(
            *(field[rows] if np.ndim(field) else field for field in vars(self).values())
        )

    def clip(self, values: np.ndarray) -> np.ndarray:
        low, high, *_ = self._along(values)
        return np.clip(values, low, high)

    def snap(self, values: np.ndarray) -> np.ndarray:
        """Return the nearest possible values."""
        _, _, origin, step, _ = self._along(values)
        if np.any(step):
            nearest = origin + np.round((values - origin) / np.where(step, step, 1.0)) * step
            values = np.where(step, nearest, values)
        return self.clip(values)

    def as_quantiles(self, values: np.ndarray) -> np.ndarray:
        """Bring quantiles within the bounds, and those of a count onto its lattice."""
        whole = self._along(values)[-1]
        return (
            np.where(whole, self.snap(values), self.clip(values))
            if np.any(whole)
            else self.clip(values)
        )

    def edge(self, threshold: Any, sign: int) -> np.ndarray:
        """Return where rounding to the lattice starts to reach the threshold, from that side."""
        count = np.ceil(sign * (threshold - self.origin) / np.where(self.step, self.step, 1) - 0.02)
        return np.where(self.step, self.origin + sign * (count - 0.5) * self.step, threshold)

    def _along(self, values: np.ndarray) -> list[Any]:
        shape = (-1, *[1] * (np.ndim(values) - 1))
        return [np.reshape(f, shape) if np.ndim(f) else f for f in vars(self).values()]
