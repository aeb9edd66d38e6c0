"""A scale on which large and small values of the target are equally uncertain."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context._piece import BatchedPiece
from sktime_bel.panels import Stretch

# The exponential of more than this overflows.
_LARGEST_LOG = 600.0


@dataclass(frozen=True, repr=False)
class Scale(BatchedPiece):
    """Show and teach the model the target's ``"log"`` or ``"sqrt"``.

    Every other piece sees the target on this scale. Forecasts come back in the series' unit, as
    means and not medians. None takes the quantity's own scale, or else the square root.
    """

    kind: str | None = None
    #: Below this the logarithm goes on as a straight line, so that a later 0 does no harm.
    knee: Any = field(default=0.0, repr=False, compare=False)

    def settled(self, series: Stretch) -> Self:
        kind = self.kind or series.quantity.scale or "sqrt"
        y = series.values[:, 0]
        if kind not in ("log", "sqrt"):
            raise ValueError(f"Scale's kind must be 'log' or 'sqrt', got {kind!r}.")
        if (y < 0).any() or not (y > 0).any():
            raise ValueError(f"Scale({kind!r}) needs a positive series, but it has {np.nanmin(y)}.")
        return replace(self, kind=kind, knee=float(y[y > 0].min()))

    def forward(self, y: np.ndarray) -> np.ndarray:
        if self.kind == "sqrt":
            return np.sign(y) * np.sqrt(np.abs(y))
        return np.log(np.maximum(y, self.knee)) + np.minimum(y / self.knee - 1, 0.0)

    def back(self, z: np.ndarray, variance: np.ndarray | float = 0.0) -> np.ndarray:
        """Return the mean in the series' unit, given the mean and the variance on this scale."""
        if self.kind == "sqrt":
            return np.maximum(z, 0.0) ** 2 + variance
        above = np.minimum(z + variance / 2 - np.log(self.knee), _LARGEST_LOG)
        return self.knee * np.where(above > 0, np.exp(above), np.maximum(1 + above, 0.0))

    def slope(self, y: np.ndarray) -> np.ndarray:
        """Return how much the series changes for each unit of this scale, at these values."""
        return 2 * np.sqrt(np.abs(y)) if self.kind == "sqrt" else np.maximum(y, self.knee)
