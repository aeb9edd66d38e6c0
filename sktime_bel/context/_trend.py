"""The piece that puts an anchor under the target, so that a model learns only what is left."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sktime_bel.context._piece import Piece, Stretch, Tap
from sktime_bel.kernels.anchor import T_LEVEL, T_SEASONS, T_SHIFTS, T_SIZE, T_SLOPES
from sktime_bel.kernels.filters import DAMPINGS


@dataclass(frozen=True, repr=False)
class Trend(Piece):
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

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        """Return the level without its shifts, the size of its noise, and the next step's rise."""
        assert series.anchor is not None, "The piece runs within a context."
        level, size = series.anchor[T_LEVEL] - series.anchor[T_SHIFTS], series.anchor[T_SIZE]
        return [level, size, rise(series.anchor[T_SLOPES:T_SEASONS], 1) / size]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        # One column for all slopes: each can be 0 for years, and then nothing is known of it.
        return [Tap(2, 0, f"trend({series.names[0]})", "trend")]


def rise(slopes: np.ndarray, lead: Any) -> np.ndarray:
    """Return how far the anchor at a lead lies from its level, given each damping's slope."""
    total = slopes[0] * lead
    for slope, phi in zip(slopes[1:], DAMPINGS[1:], strict=True):
        total = total + slope * (phi * (1 - phi**lead) / (1 - phi))
    return total
