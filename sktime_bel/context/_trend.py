"""The piece that puts an anchor under the target, so that a model learns only what is left."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sktime_bel.context._piece import BatchedPiece, Sources, Tap
from sktime_bel.panels import Stretch


@dataclass(frozen=True, repr=False)
class Trend(BatchedPiece):
    """Forecast by a structural anchor, and let the model correct that.

    The anchor chooses a scale, follows the level and its slope, lets any `Season` evolve, and
    learns the effect of each input that is known ahead. The model sees the target's columns
    relative to the level, in units of the anchor's mean error. Its correction counts only as far as
    held-out errors support it. With ``fixed``, the anchor is the series' mean, and the unit its
    mean step.
    """

    fixed: bool = False
    #: For a fixed trend: its unit and its mean, and in a pool the unit, as a share of its size, of
    #: a series whose steps cannot give one.
    unit: float = field(default=1.0, repr=False, compare=False)
    mean: float = field(default=0.0, repr=False, compare=False)
    usual_share: float = field(default=1e-12, repr=False, compare=False)

    @classmethod
    def from_older_format(cls, version: int, state: dict[str, Any]) -> Self:
        return cls.from_state({k: value for k, value in state.items() if k != "usual_effects"})

    def settled(self, series: Stretch) -> Self:
        y = series.values[~np.isnan(series.values[:, 0]), 0]
        mean = float(y.mean()) if len(y) else 0.0
        unit = float(np.abs(np.diff(y)).mean()) if len(y) > 2 else 0.0
        if unit <= 1e-14 * abs(mean):  # The longer it has stood still, the less it will move.
            unit = self.usual_share * (abs(mean) or 1.0) / max(len(y) - 1, 1)
        return self.but(unit=unit, mean=mean)

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        """Return the level without its shifts, and the next step's rise."""
        return list(sources.trend)

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        # One column for all slopes: each can be 0 for years, and then nothing is known of it.
        return [Tap(1, 0, f"trend({series.names[0]})", "trend")]
