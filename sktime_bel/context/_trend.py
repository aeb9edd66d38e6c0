"""An anchor that follows the level and the trend, so that a model learns only what is left."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context._piece import Piece, Stretch, Tap
from sktime_bel.kernels import trend

_DAMPING = 0.8
# From a level that hardly moves to a random walk.
_MOVING = (0.002, 0.03, 0.12, 0.4, 1.0)
# Each with: no slope; a faint, a clear or a steep drift; a slope that turns slowly; a passing one.
# The columns are those of `kernels.trend` after the first.
_SLOPES = (
    (0.0, 1.0, 0.0, 0.0),
    (0.0, 1.0, 0.02, 0.0),
    (0.0, 1.0, 1.0, 0.0),
    (0.0, 1.0, 100.0, -3.0),
    (0.001, 1.0, 1.0, -6.0),
    (0.3, _DAMPING, 2.0, -3.0),
)
# And a level that returns to its mean: a passing slope undoes each of its moves.
_UNDOING = (1 - _DAMPING) / _DAMPING
_RETURNING = [
    (q, 0, _DAMPING, q * _UNDOING**2 / (1 - _DAMPING**2), 0.5, _UNDOING) for q in (0.4, 1)
]
_BANK = np.array([(moving, *slope, 0) for moving in _MOVING for slope in _SLOPES] + _RETURNING)


@dataclass(frozen=True, repr=False)
class Trend(Piece):
    """Forecast the level and its trend by simple filters, and let the model correct that anchor.

    The model sees the target's columns relative to the level, in units of the series' mean step.
    Its correction counts only as far as held-out errors support it. With ``fixed``, the anchor is
    the series' mean.
    """

    fixed: bool = False
    unit: float = field(default=1.0, repr=False, compare=False)
    mean: float = field(default=0.0, repr=False, compare=False)
    #: The unit, as a share of its size, of a series whose steps cannot give one.
    usual_share: float = field(default=1e-12, repr=False, compare=False)

    def settled(self, series: Stretch) -> Self:
        y = series.values[~np.isnan(series.values[:, 0]), 0]
        mean = float(y.mean()) if len(y) else 0.0
        unit = float(np.abs(np.diff(y)).mean()) if len(y) > 2 else 0.0
        unit = unit if unit > 1e-14 * abs(mean) else self.usual_share * (abs(mean) or 1.0)
        return replace(self, unit=unit, mean=mean)

    def start(self, series: Stretch) -> np.ndarray:
        state = np.zeros((len(_BANK), trend.STATE_SIZE))
        state[:, trend.COUNT] = np.nan
        return state

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        level, drift, slope = trend.follow(series.column(0), _BANK, state) * (not self.fixed)
        return [level, drift, slope, self.rise(drift, slope, 1)]

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        # One column for both slopes: either can be 0 for years, and then nothing is known of it.
        return [Tap(3, 0, f"trend({series.names[0]})", "trend")]

    @staticmethod
    def rise(drift: np.ndarray, slope: np.ndarray, lead: Any) -> np.ndarray:
        """Return how far the anchor at a lead lies from the level."""
        return drift * lead + slope * _DAMPING * (1 - _DAMPING**lead) / (1 - _DAMPING)

    def variances(self, state: np.ndarray, n_steps: int) -> np.ndarray:
        """Return the variance of the anchor's error at each lead from 1 on."""
        return np.ones(n_steps) if self.fixed else trend.variances(_BANK, state, n_steps)
