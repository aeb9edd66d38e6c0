"""The way between a model's answer and the series' own unit."""

from typing import Any, NamedTuple

import numpy as np

from sktime_bel.context import Scale


class Baseline(NamedTuple):
    """What a model's answer is relative to, for arrays of (origin, lead).

        forecast = scale⁻¹(term + factor * answer) + offset

    Without an anchor the term is 0 and the factor 1.
    """

    term: Any
    factor: Any
    scale: Scale | None
    #: The shift of level that the screen had taken off.
    offset: Any
    #: Whether errors are measured in the series' own unit, and not in that of an answer.
    errors_in_series_unit: bool

    def back(self, answers: Any, variance: Any = 0.0) -> np.ndarray:
        """Return the mean in the series' unit, given the mean and the variance of an answer."""
        values = self.term + self.factor * answers
        if self.scale:
            values = self.scale.back(values, variance * self.factor**2)
        return values + self.offset

    def slope(self, y: np.ndarray) -> Any:
        """Return how far the series moves, at these values, for each unit of an answer."""
        return self.factor * (self.scale.slope(y - self.offset) if self.scale else 1.0)

    @property
    def error_unit(self) -> Any:
        """The unit in which errors are measured, in the series' unit."""
        if self.errors_in_series_unit:
            return 1.0
        return np.maximum(self.slope(self.back(0.0)), 1e-300)

    def standard(self, y: np.ndarray) -> np.ndarray:
        """Return values as errors are measured: from the anchor's forecast, in `error_unit`."""
        if self.errors_in_series_unit:
            return y - self.offset
        return (y - self.back(0.0)) / self.error_unit
