"""From errors on a scale to outcomes in the series' own unit, of which some may be 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from sktime_bel.distributions._link import Link
from sktime_bel.distributions._shapes import Mixture
from sktime_bel.distributions._support import Support
from sktime_bel.kernels.mixture import LOGISTIC_DEVIATION

# A logistic component stands in a mean at log-odds up to this, as far as a thousand equally likely
# outcomes reach: a logarithm's tail has no mean without an end. A count's rounding needs finer
# steps.
_LAST_ODDS = 7
_NODES_PER_UNIT = 1
_NODES_FOR_COUNTS = 4


@dataclass
class Warp:
    """An outcome is 0 by some chance, and else link⁻¹(location + error), but not below the floor.

    Every array is (origin, lead).
    """

    link: Link
    location: np.ndarray
    chance_of_zero: np.ndarray
    floor: np.ndarray

    @classmethod
    def of(
        cls, link: Link, location: np.ndarray, chance_of_zero: Any = 0.0, floor: Any = -np.inf
    ) -> Self:
        """Return the warp of fields that only broadcast to the locations."""
        return cls(link, location, chance_of_zero, floor).changed(
            lambda field: np.broadcast_to(field, location.shape)
        )

    @classmethod
    def identity(cls, forecast: np.ndarray) -> Self:
        return cls.of(Link(), Link().forward(forecast))

    @classmethod
    def joined(cls, parts: Sequence[Self], join: Callable[[list[np.ndarray]], np.ndarray]) -> Self:
        """Return the warp whose every array is made of the parts'."""
        link = Link(**{name: join([getattr(p.link, name) for p in parts]) for name in vars(Link())})
        names = "location", "chance_of_zero", "floor"
        return cls(link, *(join([getattr(part, name) for part in parts]) for name in names))

    def changed(self, change: Callable[[Any], np.ndarray]) -> Self:
        """Return the warp with its origins and leads chosen or arranged anew."""
        return self.joined([self], lambda arrays: change(arrays[0]))

    def _amounts(self, errors: np.ndarray) -> np.ndarray:
        """Return the outcomes other than 0, for errors as (origin, lead, case)."""
        link = self.link.changed(lambda field: field[..., None])
        return np.maximum(link.back(self.location[..., None] + errors), self.floor[..., None])

    def quantiles(self, spread: np.ndarray, errors: Mixture, odds: np.ndarray) -> np.ndarray:
        """Return the quantiles at log-odds: the same for all, or (origin, lead, quantile)."""
        if not self.chance_of_zero.any():
            return self._amounts(spread[..., None] * errors.quantiles(odds))
        zero = self.chance_of_zero[..., None]
        among_amounts = (expit(odds) - zero) / np.maximum(1 - zero, 1e-300)
        odds = logit(np.clip(among_amounts, 1e-6, 1 - 1e-9))
        amounts = self._amounts(spread[..., None] * errors.quantiles(odds))
        return np.where(among_amounts > 0, amounts, np.minimum(amounts, 0.0))

    def mean(self, spread: np.ndarray, errors: Mixture, support: Support) -> np.ndarray:
        per_unit = _NODES_FOR_COUNTS if np.any(support.whole) else _NODES_PER_UNIT
        odds = np.linspace(-_LAST_ODDS, _LAST_ODDS, 2 * _LAST_ODDS * per_unit + 1)
        weights = expit(odds) * expit(-odds)
        weights /= weights.sum()
        total = np.zeros(spread.shape)
        for k in range(errors.weights.shape[2]):
            nodes = errors.means[..., [k]] + errors.deviations[..., [k]] * odds / LOGISTIC_DEVIATION
            amounts = support.as_quantiles(self._amounts(spread[..., None] * nodes))
            total += errors.weights[..., k] * (amounts @ weights)
        return support.clip((1 - self.chance_of_zero) * total)

    def beyond(
        self, spread: np.ndarray, errors: Mixture, edge: np.ndarray, sign: int
    ) -> np.ndarray:
        """Return the probability of the edge or more, or if the sign is -1 of the edge or less."""
        needed = (self.link.forward(edge) - self.location) / np.maximum(spread, 1e-250)
        of_amounts = errors.beyond(np.clip(needed, -1e100, 1e100), sign)
        of_amounts = np.where(
            edge <= self.floor if sign > 0 else edge < self.floor, sign > 0, of_amounts
        )
        return self.chance_of_zero * (sign * edge <= 0) + (1 - self.chance_of_zero) * of_amounts

    def in_unit(self, moves: np.ndarray) -> np.ndarray:
        """Return moves on the scale, as (origin, lead, case), as they move the median."""
        return self._amounts(moves) - self._amounts(0 * moves)

    def on_scale(self, moves: np.ndarray) -> np.ndarray:
        """Return moves of the median, as (origin, lead, case), as they are on the scale."""
        link = self.link.changed(lambda field: field[..., None])
        location = self.location[..., None]
        moved = np.maximum(link.back(location) + moves, self.floor[..., None])
        return np.where(moves == 0, 0.0, link.forward(moved) - location)
