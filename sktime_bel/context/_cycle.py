"""The age of the solar cycle."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sktime_bel.context._memory import FRESH
from sktime_bel.context._piece import Piece, Stretch, Tap
from sktime_bel.kernels import cycle, running

#: The ages, in years, between which the columns interpolate. An older cycle has none of them.
_AGES = (0.5, 2.5, 4.5, 6.5, 8.5, 10.5)
_APART = 2.0
# In years. A series that is not smoothed yet would otherwise have its minimum in any quiet month.
_HALF_LIFE = 1 / 3
# In years. The rise is that above an exponential mean.
_RISE_HALF_LIFE = 1 / 6


@dataclass(frozen=True, repr=False)
class Cycle(Piece):
    """The time since the last known solar minimum, alone and times the target.

    A model can then learn the mean cycle, and how far a deviation from it lasts at each age, as
    McNish and Lincoln's method does. A minimum is known six months after it.

    Parameters
    ----------
    rise : bool
        Also multiply the age by the target's rise in the last months: a young cycle that rises fast
        will be a high one (Waldmeier's rule).
    """

    rise: bool = False
    steps_a_year: float = field(default=12.0, repr=False, compare=False)
    rate: float = field(default=1.0, repr=False, compare=False)

    def settled(self, series: Stretch) -> Self:
        if series.step is None:
            raise ValueError("Cycle needs dates or periods as the index.")
        steps = round(365.25 / series.step, 1)
        smooth = series.quantity.known_after or steps < 2
        rate = 1 if smooth else 1 - 0.5 ** (1 / _HALF_LIFE / steps)
        return replace(self, steps_a_year=steps, rate=rate)

    def start(self, series: Stretch) -> np.ndarray:
        return np.append(cycle.start(), np.zeros(3 * bool(self.rise)))

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        y = series.column(0)
        own = y if series.unscaled is None else np.ascontiguousarray(series.unscaled)
        of_age, of_mean = np.split(state, [len(cycle.start())])
        years = cycle.ages(own, self.steps_a_year, float(self.rate), of_age) / self.steps_a_year
        factors = [y]
        if self.rise:
            half_life = _RISE_HALF_LIFE * self.steps_a_year
            factors.append(y - running.exponential_mean(y, half_life, FRESH, of_mean))
        # Before the first minimum every age is equally likely.
        shares = [
            np.nan_to_num(np.maximum(1 - np.abs(years - age) / _APART, 0), nan=1 / len(_AGES))
            for age in _AGES
        ]
        return [*shares, *(share * factor for factor in factors for share in shares)]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        names = [f"age({age:g} yr)" for age in _AGES]
        factors = [series.names[0], "rise"] if self.rise else [series.names[0]]
        names += [f"{name}*{factor}" for factor in factors for name in names]
        return [Tap(k, 0, name, "solar cycle") for k, name in enumerate(names)]
