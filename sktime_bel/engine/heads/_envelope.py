"""How far a model's answers may leave what it was fitted to. This is a guard, and seldom acts.

Without it, BELFIS's recursion from 16 yearly sunspot numbers has a mean error of 240,000, not 44.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.regressors import extreme
from sktime_bel.state import Part

#: How far beyond the fitted range, as a share of it, a recursion may go, and a lead's own model.
RECURSION_MARGIN = 0.25
DIRECT_MARGIN = 1.0
# A recursion this many ranges beyond the fitted range has run away.
_RUNAWAY = 10.0


@dataclass
class Envelope(Part):
    """The fitted range of the answers, which widens by ``drift`` at each step."""

    low: float
    high: float
    drift: float

    @classmethod
    def of_values(cls, y: np.ndarray) -> Self:
        """A series may go on at twice its mean slope."""
        times = np.flatnonzero(~np.isnan(y))
        observed = y[times]
        centred = times - times.mean()
        slope = centred @ (observed - observed[0]) / (centred @ centred)
        return cls(observed.min(), observed.max(), drift=2 * abs(slope))

    @classmethod
    def of_corrections(cls, errors: np.ndarray) -> Self:
        """Corrections to an anchor may grow by a quarter of its one-step errors' range a step."""
        return cls(errors.min(), errors.max(), drift=np.ptp(errors) / 4)

    def hold(self, answers: np.ndarray, lags: np.ndarray, lead: int, margin: float) -> np.ndarray:
        """Keep answers within a margin, in ranges, of the fitted range and the origins' lags."""
        low, high = self._with_lags(lags)
        room = margin * (self.high - self.low) + self.drift * lead
        return answers.clip(low - room, high + room)

    def warn_of_runaway(self, answers: np.ndarray, lags: np.ndarray, lead: int) -> None:
        low, high = self._with_lags(lags)
        room = _RUNAWAY * (high - low) + self.drift * lead
        if self.high > self.low and ((answers < low - room) | (answers > high + room)).any():
            warnings.warn(
                "The recursive forecast has run away from the series' range. "
                "Use strategy='auto', or set bounds.",
                stacklevel=2,
            )

    def _with_lags(self, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low = np.minimum(extreme(np.minimum, lags), self.low)
        return low, np.maximum(extreme(np.maximum, lags), self.high)
