"""How much wider an interval is after a nowcast, found by hiding targets on the fitting rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.forecasters._nowcast import FORGOTTEN, LONGEST
from sktime_bel.forecasters._queries import Queries
from sktime_bel.state import Part

# The numbers of missing targets that are rehearsed. The last stands for any longer gap, and so is
# rehearsed with the inputs alone.
_AGES = np.array([1, 2, 4, 12, LONGEST])


@dataclass
class Widening(Part):
    """Factors on the spread, as (inputs seen or not, age, lead). Lead 0 is the nowcast itself."""

    leads: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(
        cls, leads: np.ndarray, sizes: Callable[[int, bool], np.ndarray], has_inputs: bool
    ) -> Self:
        """``sizes(age, blind)`` gives the errors' size over their spread, from lead 0 on."""
        whole = sizes(0, False)
        whole[0] = whole[1]
        ages = [*_AGES[:-1], FORGOTTEN]
        seen = [sizes(age, False) for age in ages]
        factors = np.array([seen, [sizes(age, True) for age in ages] if has_inputs else seen])
        factors /= whole
        factors[..., 1:] = np.maximum(factors[..., 1:], 1.0)
        return cls(np.append(0, leads), np.maximum.accumulate(np.maximum(factors, 1e-3), axis=0))

    def at(self, queries: Queries, leads: np.ndarray) -> np.ndarray:
        """Return the factors as (origin, lead)."""
        logs = np.log(self.factors[..., np.searchsorted(self.leads, leads, "right") - 1])
        place = np.interp(np.log(np.maximum(queries.ages, 1)), np.log(_AGES), range(len(_AGES)))
        below = np.minimum(place.astype(np.int64), len(_AGES) - 2)
        between = (place - below)[:, None]
        seen, blind = (1 - between) * logs[:, below] + between * logs[:, below + 1]
        mixed = seen + queries.unseen[:, None] * (blind - seen)
        return np.where(queries.ages[:, None] > 0, np.exp(mixed), 1.0)
