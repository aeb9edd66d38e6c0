"""Origins to forecast from, with their rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sktime_bel.context import Frame


@dataclass
class Queries:
    """Origins to forecast from."""

    frame: Frame
    origins: np.ndarray
    #: Their shared columns, with gaps filled, and which entries those were.
    shared: np.ndarray
    lost: np.ndarray
    #: The columns that are known ahead, as (origin, step, column), from one step on.
    ahead: np.ndarray

    @property
    def times(self) -> np.ndarray:
        """The origins' step numbers."""
        return self.frame.times(self.origins)

    @property
    def offsets(self) -> np.ndarray:
        """The shift of level that had been taken off the target at each origin."""
        offsets = self.frame.series.offsets
        return np.zeros(len(self.origins)) if offsets is None else offsets[self.origins]

    @property
    def windows(self) -> np.ndarray:
        return self.frame.layout.windows(self.shared)

    @property
    def windows_in_units(self) -> np.ndarray:
        """The windows, with the target's in the unit of `standard` and not on its scale."""
        windows, layout = self.windows, self.frame.layout
        scale = None if layout.trend else layout.scale
        return np.concatenate([scale.back(windows[:, :1]), windows[:, 1:]], 1) if scale else windows

    def standard(self, leads: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, Any]:
        """Return values as (origin, lead) without shift, season and anchor, and their new unit."""
        layout, values = self.frame.layout, values - self.offsets[:, None]
        if layout.scale and not layout.trend:
            return values, 1.0
        base, unit = self.frame.on_scale(self.origins[:, None], leads)
        if layout.scale:
            base = layout.scale.back(base)
            unit = np.maximum(unit * layout.scale.slope(base), 1e-300)
        return (values - base) / unit, unit

    def rows(self, lead: int, shared: np.ndarray | None = None) -> np.ndarray:
        """Return a lead's rows, with other shared columns if those are given."""
        shared = self.shared if shared is None else shared
        own = self.frame.own(self.origins, lead, self.ahead[:, lead - 1])
        return np.column_stack([shared, own]) if own.shape[1] else shared

    def take(self, at: np.ndarray | slice) -> Self:
        parts = (self.origins, self.shared, self.lost, self.ahead)
        return type(self)(self.frame, *(part[at] for part in parts))
