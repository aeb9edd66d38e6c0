"""Which rows of a panel can be learned from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sktime_bel.engine.features._layout import Layout
from sktime_bel.panels import Panel


def whole_origins(missing: np.ndarray, length: int) -> np.ndarray:
    """Mark the rows that end a run of ``length`` rows of which none is missing."""
    n_missing = np.append(0, np.cumsum(missing))
    whole = np.zeros(len(missing), dtype=bool)
    whole[length - 1 :] = n_missing[length:] == n_missing[:-length]
    return whole


class Origins:
    """An *example* is an origin with no gap in its windows, nor at its target's time."""

    def __init__(self, layout: Layout, rows: Panel) -> None:
        self._layout = layout
        self._rows = rows
        self._missing = np.isnan(rows.values.T)
        self._has_past = ~rows.in_head(layout.lookback)
        is_broken = self._missing[layout.windowed].any(axis=0)
        #: The origins whose windows have no gap.
        self.whole = np.flatnonzero(whole_origins(is_broken, layout.window_length) & self._has_past)
        self._rows_after = rows.rows_after(self.whole)
        self._is_target = ~self._missing[[0, *layout.known]].any(axis=0)

    def examples(self, lead: int) -> np.ndarray:
        """Return the origins that are examples for a lead."""
        origins = self.whole[self._rows_after >= lead]
        return origins[self._is_target[origins + lead]]

    @cached_property
    def n_examples(self) -> int:
        """How many examples the first lead has."""
        return len(self.examples(1))

    def examples_by_lead(self, leads: Sequence[int]) -> dict[int, np.ndarray]:
        """Return the examples of the leads that a strategy cannot do without."""
        found = {lead: self.examples(lead) for lead in leads}
        if len(leads) == 1 or not self._layout.policy.leads_end_together:
            return found
        return {k: own[self._rows.rows_after(own) >= max(leads)] for k, own in found.items()}

    def partly_seen(self) -> np.ndarray:
        """Return the origins with a whole window of the target, a next value, and any input."""
        layout = self._layout
        usable = whole_origins(self._missing[0], layout.window_length) & self._has_past
        usable[:-1] &= ~self._missing[0, 1:]
        usable[self._rows.lasts] = False
        if len(layout.windowed) > 1:
            usable &= ~self._missing[layout.windowed[1:]].all(axis=0)
        return np.flatnonzero(usable)
