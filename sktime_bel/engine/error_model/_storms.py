"""What a geomagnetic index's errors do beyond the fitting rows: they grow on the storm's side.

A strong interplanetary field makes a great storm if it turns south, and the fitting years hold too
few such fields to show how often that happens. So a field that they seldom had gets some chance of
an error that is larger than their worst, on that side alone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.engine._sample_sizes import LONG
from sktime_bel.engine.row_model import Rows
from sktime_bel.quantities import quantity
from sktime_bel.state import Part

# This share of the fitting rows has the strong fields, and half of it the worst errors.
_SELDOM = 0.002
# The next were set on Dst of 1998-2005, with a fit on 2006-2017. With them, under a tenth of the
# outcomes after a field of 20 nT lie below the 90% range, and without them a fifth.
# The chance at most, and the power of the field by which it rises.
_MOST_CHANCE = 0.15
_STEEPNESS = 10
# The error's mean, in worst errors.
_REACH = 2.6
# In days: a magnetic cloud passes in about one, so its field says less and less between these.
_PASSING = (0.5, 1.5)


@dataclass
class StormTail(Part):
    """Errors and responses are standardised."""

    #: 1 if storms lie above, and -1 if below.
    sign: int
    #: By knot: the size of the worst errors on that side.
    worst: np.ndarray
    usual_response: float
    #: The window that holds the field's strength, if any does, and what is strong there.
    field: int | None = None
    strong: float = np.inf

    @classmethod
    def of(cls, rows: Rows, responses: np.ndarray, errors: np.ndarray) -> Self | None:
        """Return None but for a long record of an index. The arrays are (origin, knot)."""
        layout = rows.layout
        known = rows.features.rows.schema.quantity
        is_plain = not (layout.policy.corrects_anchor or rows.features.state.anchor.is_linked)
        if not (known.geomagnetic and is_plain and len(errors) >= LONG):
            return None
        sign = 1 if known.side == "above" else -1
        worst = np.nanquantile(sign * errors, 1 - _SELDOM / 2, axis=0).clip(min=1e-9)
        found = cls(sign, worst, usual_response=float(np.nanmean(responses)))
        for at, name in enumerate(layout.names[: len(layout.windowed)]):
            if quantity(name) is quantity("b"):
                found.field = at
                found.strong = max(np.quantile(rows.windows[:, at, -1], 1 - _SELDOM), 1e-9)
        return found

    def chance(self, rows: Rows) -> np.ndarray:
        """Return each origin's chance of such an error."""
        if self.field is None:
            return np.zeros(len(rows.origins))
        odds = np.clip(rows.windows[:, self.field, -1] / self.strong, 0, 10) ** _STEEPNESS
        return _MOST_CHANCE * odds / (1 + odds)

    @staticmethod
    def lasting(days_ahead: np.ndarray) -> np.ndarray:
        """Return the share of that chance which is left at each lead."""
        return np.interp(days_ahead, _PASSING, (1.0, 0.0))

    def moves(self, worst: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Return that error. A storm that is already forecast has so much less to go."""
        depth = np.maximum(self.sign * (responses - self.usual_response), 0.0)
        return self.sign * np.maximum(_REACH * worst - depth, 0.0)
