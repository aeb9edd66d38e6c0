"""Origins to forecast from: their rows, and the way from a model's answer to the series' unit."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from sktime_bel.context import Scale
from sktime_bel.distributions import Support
from sktime_bel.engine._frame import Frame


class TargetTransform(NamedTuple):
    """Undoes the anchor, unit, season, scale and shift, for values as (origin, lead)."""

    term: Any
    factor: Any
    scale: Scale | None
    offset: np.ndarray
    anchored: bool

    def back(self, values: Any, variance: Any = 0.0) -> np.ndarray:
        """Return the mean in the series' unit, given a model's mean and variance."""
        values = self.term + self.factor * values
        if self.scale:
            values = self.scale.back(values, variance * self.factor**2)
        return values + self.offset

    def slope(self, y: np.ndarray) -> Any:
        """Return how far the series moves, at these values, for each unit of a model's."""
        return self.factor * (self.scale.slope(y - self.offset) if self.scale else 1.0)

    def standard(self, y: np.ndarray) -> tuple[np.ndarray, Any]:
        """Return values as errors are measured, without shift, season and anchor, and the unit."""
        if self.scale and not self.anchored:
            return y - self.offset, 1.0
        base = self.back(0.0)
        unit = np.maximum(self.slope(base), 1e-300)
        return (y - base) / unit, unit


@dataclass
class Rows:
    frame: Frame
    origins: np.ndarray
    #: The shared columns, with gaps filled, and which entries those were.
    shared: np.ndarray
    lost: np.ndarray
    #: The inputs that are known ahead, as (origin, step, column) from one step on, and the
    #: variance of each that was missing and has been filled.
    ahead: np.ndarray
    ahead_variance: np.ndarray
    #: Through how many missing targets the row was carried, the entries that were filled where it
    #: started, and how far that moved the anchor.
    steps: np.ndarray
    lost_at_start: np.ndarray
    shift: np.ndarray
    #: As (origin, step): how many times its usual size each of those steps' variance was.
    roughness: np.ndarray
    #: As (origin, column): 0 where an explanation switches off a piece's column for the lead.
    shown: np.ndarray
    #: For each origin: 0 where its guidance is switched off, and else 1.
    trust: np.ndarray

    @property
    def latest(self) -> np.ndarray:
        """The last positions at which the target may be read."""
        return self.origins - self.steps

    @property
    def times(self) -> np.ndarray:
        return self.frame.panel.times(self.latest)

    @property
    def windows(self) -> np.ndarray:
        return self.frame.layout.windows(self.shared)

    @property
    def support(self) -> Support:
        return self.frame.panel.support(self.latest, self.frame.layout.length)

    @property
    def offsets(self) -> np.ndarray:
        """The shift of level that had been taken off the target, as (origin, 1)."""
        return self.frame.panel.findings.offsets[self.latest, None]

    def transform(self, leads: np.ndarray) -> TargetTransform:
        frame, layout = self.frame, self.frame.layout
        term: Any = 0.0
        factor: Any = 1.0
        if frame.anchors is not None:
            inputs = np.concatenate(
                [self.windows[:, None, layout.known_at, -1], self.ahead], axis=1
            )
            term, factor = frame.anchors.forecast(
                self.latest[:, None],
                self.steps[:, None] + leads,
                inputs[:, leads] if layout.known else inputs,
                self.shift[:, None],
            )
        scale, anchored = frame.scale(self.latest), layout.anchor is not None
        return TargetTransform(term, factor, scale, self.offsets, anchored)

    def observed(self, leads: np.ndarray) -> np.ndarray:
        """Return the targets that came, as (origin, lead), without any shift that began since."""
        return self.frame.panel.later(self.origins, leads, 0) + self.offsets

    def rise(self, lead: int) -> np.ndarray:
        """Return how far the anchor at a lead lies from its level at the origin."""
        rise, latest = self.frame.rise, self.latest
        return rise(latest, self.steps + lead) - rise(latest, self.steps)

    def for_lead(self, lead: int, shared: np.ndarray | None = None) -> np.ndarray:
        """Return what a lead's regressor is shown, with other shared columns if those are given."""
        shared = self.shared if shared is None else shared
        own: np.ndarray = np.empty(self.shown.shape)
        for steps in np.unique(self.steps) if own.size else ():
            at, columns = self.steps == steps, self.frame.layout.own(int(steps) + lead)
            own[at] = self.frame.read(self.latest[at], columns[: own.shape[1]])
        if own.size or self.ahead.size:
            ahead = self.ahead[:, lead - 1] if self.ahead.size else own[:, :0]
            return np.column_stack([shared, own * self.shown, ahead])
        return shared

    def take(self, at: np.ndarray | slice) -> Self:
        return type(self)(self.frame, *(getattr(self, f.name)[at] for f in fields(self)[1:]))


def sample(origins: np.ndarray, most: int) -> np.ndarray:
    """Thin origins evenly, but by no fixed stride, which could meet one phase of a period only."""
    if len(origins) <= most:
        return origins
    edges = np.arange(most + 1) * len(origins) // most
    return origins[np.random.default_rng(0).integers(edges[:-1], edges[1:])]
