"""The piece that puts an anchor under the target, so that a model learns only what is left."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sktime_bel.context._piece import BatchedPiece, Sources, Tap
from sktime_bel.panels import Stretch


@dataclass(frozen=True, repr=False)
class Trend(BatchedPiece):
    """Forecast by a structural anchor, and let the model correct that.

    The anchor follows the level and its slope, lets any `Season` evolve, and learns the effect of
    each input that is known ahead. The model sees the target's columns relative to the level, in
    units of the series' mean step. Its correction counts only as far as held-out errors support
    it. With ``fixed``, the anchor is the series' mean.
    """

    fixed: bool = False
    unit: float = field(default=1.0, repr=False, compare=False)
    mean: float = field(default=0.0, repr=False, compare=False)
    #: In a pool: the unit, as a share of its size, of a series whose steps cannot give one, and
    #: the effects that the inputs known ahead have on a typical series, over its size.
    usual_share: float = field(default=1e-12, repr=False, compare=False)
    usual_effects: tuple[float, ...] = field(default=(), repr=False, compare=False)

    def settled(self, series: Stretch) -> Self:
        y = series.values[~np.isnan(series.values[:, 0]), 0]
        mean = float(y.mean()) if len(y) else 0.0
        unit = float(np.abs(np.diff(y)).mean()) if len(y) > 2 else 0.0
        if unit <= 1e-14 * abs(mean):  # The longer it has stood still, the less it will move.
            unit = self.usual_share * (abs(mean) or 1.0) / max(len(y) - 1, 1)
        return self.but(unit=unit, mean=mean)

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        """Return the level without its shifts, the size of its noise, and the next step's rise."""
        return list(sources.trend)

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        # One column for all slopes: each can be 0 for years, and then nothing is known of it.
        return [Tap(2, 0, f"trend({series.names[0]})", "trend")]
