"""The way between a model's answer and the series' own unit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sktime_bel.context import Scale
from sktime_bel.distributions import Link, Mixture, Support, Warp


@dataclass(kw_only=True)
class Baseline:
    """What a model's answer is relative to, for arrays of (origin, lead).

        forecast = scale⁻¹(term + factor * answer) + offset

    Without an anchor the term is 0 and the factor 1. Errors add to the forecast.
    """

    term: Any
    factor: Any
    scale: Scale | None = None
    #: The shift of level that the screen had taken off.
    offset: Any = 0.0
    #: Whether errors are measured in the series' own unit, and not in that of an answer.
    errors_in_series_unit: bool = True

    def back(self, answers: Any, variance: Any = 0.0) -> np.ndarray:
        """Return the mean in the series' unit, given the mean and the variance of an answer."""
        values = self.term + self.factor * answers
        if self.scale:
            values = self.scale.back(values, variance * self.factor**2)
        return values + self.offset

    def alone(self) -> np.ndarray:
        """Return the anchor's own forecast."""
        return self.back(0.0)

    def slope(self, y: np.ndarray) -> Any:
        """Return how far the series moves, at these values, for each unit of an answer."""
        return self.factor * (self.scale.slope(y - self.offset) if self.scale else 1.0)

    @property
    def error_unit(self) -> Any:
        """The unit in which errors are measured, in the series' unit."""
        if self.errors_in_series_unit:
            return 1.0
        return np.maximum(self.slope(self.back(0.0)), 1e-300)

    @property
    def spread_unit(self) -> Any:
        """The same in the unit of a `Distribution`'s spread."""
        return self.error_unit

    @property
    def answers_per_error(self) -> Any:
        """The same in answers, where it differs from origin to origin."""
        return 1.0

    def standard(self, y: np.ndarray) -> np.ndarray:
        """Return values as errors are measured: from the anchor's forecast, in `error_unit`."""
        if self.errors_in_series_unit:
            return y - self.offset
        return (y - self.back(0.0)) / self.error_unit

    def moved(self, y: np.ndarray, errors: Any) -> np.ndarray:
        """Return values that are higher by so many of `error_unit`."""
        return y + self.error_unit * errors


@dataclass(kw_only=True)
class LinkedBaseline(Baseline):
    """A baseline whose errors add on its scale, and that may give 0 a chance of its own.

        y = link⁻¹(term + factor * answer + deviation * error)

    So what it gives back is a median of the values other than 0, and no mean yet.
    """

    link: Link
    deviation: Any
    #: The term without the seasons and the effects.
    level: Any = 0.0
    #: Working it out takes a pass over the series, which fitting can do without.
    find_chance_of_zero: Callable[[], Any] = float

    @cached_property
    def chance_of_zero(self) -> Any:
        return self.find_chance_of_zero()

    def back(self, answers: Any, variance: Any = 0.0) -> np.ndarray:
        return self.link.back(self.term + self.factor * answers)

    def alone(self) -> np.ndarray:
        return self.mean(self.back(0.0), Support())

    def mean(self, responses: np.ndarray, support: Support) -> np.ndarray:
        """Return the mean around these responses, with errors of the baseline's own deviation."""
        spread = np.broadcast_to(self.deviation, responses.shape)
        return self.warp(responses, support).mean(spread, Mixture.single(spread.shape), support)

    def slope(self, y: np.ndarray) -> Any:
        return self.factor * self.link.slope(y)

    @property
    def error_unit(self) -> Any:
        return np.maximum(self.deviation * self.link.slope(self.back(0.0)), 1e-300)

    @property
    def spread_unit(self) -> Any:
        return self.deviation

    @property
    def answers_per_error(self) -> Any:
        return self.deviation / self.factor

    def standard(self, y: np.ndarray) -> np.ndarray:
        return (self.link.forward(y) - self.term) / self.deviation

    def moved(self, y: np.ndarray, errors: Any) -> np.ndarray:
        return self.link.back(self.link.forward(y) + self.deviation * errors)

    def warp(self, responses: np.ndarray, support: Support) -> Warp:
        """Return the way from errors on the scale to outcomes, around these responses."""
        # What is on a curved scale stays positive, unless it is already expected not to be.
        is_positive = (self.link.power < 1) & (responses >= 0)
        floor = np.where(is_positive, 0.0, -np.inf)
        least_count = np.where(support.whole, support.step, 0.0).reshape(-1, 1)
        floor = np.where((self.chance_of_zero > 0) & (responses >= 0), least_count, floor)
        return Warp.of(self.link, self.link.forward(responses), self.chance_of_zero, floor)
