"""Origins to forecast from, with their rows."""

from dataclasses import dataclass, fields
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
    #: After a nowcast: how many of the last targets were missing, and how many steps the row was
    #: carried; the share of the inputs' news that was lost too; and how far it moved the anchor.
    ages: np.ndarray
    steps: np.ndarray
    unseen: np.ndarray
    shift: np.ndarray
    #: False where an explanation has switched off the pieces' columns that depend on the lead.
    recurs: np.ndarray

    @classmethod
    def of(
        cls,
        frame: Frame,
        origins: np.ndarray,
        shared: np.ndarray,
        lost: np.ndarray,
        ahead: np.ndarray,
    ) -> Self:
        """Return the queries of rows that needed no nowcast."""
        none = np.zeros(len(origins), dtype=np.int64)
        return cls(frame, origins, shared, lost, ahead, none, none, none, none, none == 0)

    @property
    def latest(self) -> np.ndarray:
        """The last positions at which the target may be read."""
        return self.origins - self.steps

    @property
    def times(self) -> np.ndarray:
        """The step numbers of those positions."""
        return self.frame.times(self.latest)

    @property
    def offsets(self) -> np.ndarray:
        """The shift of level that had been taken off the target at each origin."""
        offsets = self.frame.series.offsets
        return np.zeros(len(self.origins)) if offsets is None else offsets[self.latest]

    @property
    def windows(self) -> np.ndarray:
        return self.frame.layout.windows(self.shared)

    @property
    def windows_in_units(self) -> np.ndarray:
        """The windows, with the target's in the unit of `standard` and not on its scale."""
        windows, layout = self.windows, self.frame.layout
        scale = None if layout.trend else layout.scale
        return np.concatenate([scale.back(windows[:, :1]), windows[:, 1:]], 1) if scale else windows

    def on_scale(self, lead: int | np.ndarray) -> tuple[Any, Any]:
        """Return the term and factor that bring a model's answer onto the target's scale.

        For an array of leads they are (origin, lead).
        """
        each = (slice(None), *[None] * np.ndim(lead))
        term, factor = self.frame.on_scale(self.latest[each], self.steps[each] + lead)
        return (term + factor * self.shift[each] if self.frame.layout.trend else term), factor

    def rise(self, lead: int) -> np.ndarray:
        """Return how far the anchor at a lead lies from its level at the origin."""
        rise, latest = self.frame.rise, self.latest
        return rise(latest, self.steps + lead) - rise(latest, self.steps)

    def standard(self, leads: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, Any]:
        """Return values as (origin, lead) without shift, season and anchor, and their new unit."""
        layout, values = self.frame.layout, values - self.offsets[:, None]
        if layout.scale and not layout.trend:
            return values, 1.0
        base, unit = self.on_scale(leads)
        if layout.scale:
            base = layout.scale.back(base)
            unit = np.maximum(unit * layout.scale.slope(base), 1e-300)
        return (values - base) / unit, unit

    def rows(self, lead: int, shared: np.ndarray | None = None) -> np.ndarray:
        """Return a lead's rows, with other shared columns if those are given."""
        shared = self.shared if shared is None else shared
        ahead = self.ahead[:, lead - 1]
        own = self.frame.own(self.origins, lead, ahead)
        if own.shape[1] > ahead.shape[1] and self.steps.any():
            for steps in np.unique(self.steps[self.steps > 0]):
                at = self.steps == steps
                own[at] = self.frame.own(self.latest[at], int(steps) + lead, ahead[at])
        if not self.recurs.all():
            own[~self.recurs, : own.shape[1] - ahead.shape[1]] = 0.0
        return np.column_stack([shared, own]) if own.shape[1] else shared

    def take(self, at: np.ndarray | slice) -> Self:
        return type(self)(self.frame, *(getattr(self, f.name)[at] for f in fields(self)[1:]))
