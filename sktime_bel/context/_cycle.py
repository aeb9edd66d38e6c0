"""The age of the solar cycle."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sktime_bel.context._memory import FRESH
from sktime_bel.context._piece import BatchedPiece, Sources, Tap
from sktime_bel.kernels import cycle
from sktime_bel.kernels.running import MEAN_STATE, exponential_mean
from sktime_bel.panels import Stretch

# In years. A series that is not smoothed yet would otherwise have its minimum in any quiet month.
_HALF_LIFE = 1 / 3
# In years. The rise is that above an exponential mean.
_RISE_HALF_LIFE = 1 / 6


@dataclass(frozen=True, repr=False)
class Cycle(BatchedPiece):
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
    #: The share of each new value in the series in which minima are looked for.
    rate: float = field(default=1.0, repr=False, compare=False)
    #: In years, equally far apart. The columns interpolate between them; an older cycle has none.
    ages: tuple[float, ...] = field(
        default=(0.5, 2.5, 4.5, 6.5, 8.5, 10.5), repr=False, compare=False
    )

    def settled(self, series: Stretch) -> Self:
        if series.step is None:
            raise ValueError("Cycle needs dates or periods as the index.")
        steps = round(365.25 / series.step, 1)
        smooth = series.quantity.known_after or steps < 2
        rate = 1 if smooth else 1 - 0.5 ** (1 / _HALF_LIFE / steps)
        return replace(self, steps_a_year=steps, rate=rate)

    def start_all(self, sources: Sources) -> np.ndarray:
        n_series = sources.rows.n_series
        of_rise = np.zeros((n_series, MEAN_STATE if self.rise else 0))
        return np.hstack([cycle.start(n_series), of_rise])

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        y = sources.rows.column(0).values
        offsets = sources.rows.offsets
        unscaled = np.ascontiguousarray(sources.unscaled)
        steps = cycle.ages(unscaled, offsets, self.steps_a_year, float(self.rate), states)
        years = steps / self.steps_a_year
        factors = [y]
        if self.rise:
            half_life = _RISE_HALF_LIFE * self.steps_a_year
            mean = exponential_mean(y, offsets, half_life, FRESH, states, cycle.STATE_SIZE)
            factors.append(y - mean)
        apart = self.ages[1] - self.ages[0]
        shares = [np.maximum(1 - np.abs(years - age) / apart, 0) for age in self.ages]
        # Before the first minimum every age is equally likely.
        shares = [np.nan_to_num(share, nan=1 / len(self.ages)) for share in shares]
        return [*shares, *(share * factor for factor in factors for share in shares)]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        names = [f"age({age:g} yr)" for age in self.ages]
        factors = [series.names[0], "rise"] if self.rise else [series.names[0]]
        names += [f"{name}*{factor}" for factor in factors for name in names]
        return [Tap(track, 0, name, "solar cycle") for track, name in enumerate(names)]
