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

#: Given each rehearsal's age and whether its inputs are hidden too: the errors' size over their
#: spread, as (rehearsal, lead), from lead 0 on.
Sizes = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass
class Widening(Part):
    """Factors on the spread, as (inputs seen or not, age, lead). Lead 0 is the nowcast itself."""

    leads: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(cls, leads: np.ndarray, sizes: Sizes, has_inputs: bool) -> Self:
        """Rehearse whole rows, then each age with the inputs, and each without them."""
        ages = np.append(0, [*_AGES[:-1], FORGOTTEN] * (1 + has_inputs))
        found = sizes(ages, np.arange(len(ages)) > len(_AGES))
        whole = np.append(found[0, 1], found[0, 1:])
        factors = np.array([found[1 : 1 + len(_AGES)], found[-len(_AGES) :]]) / whole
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
