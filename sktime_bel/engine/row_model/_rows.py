"""Some origins' rows, made whole and ready to forecast from."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sktime_bel.anchor import Baseline
from sktime_bel.distributions import Support
from sktime_bel.engine._durations import Hours
from sktime_bel.engine.features import Features, Layout


class Propagation(NamedTuple):
    """How each row was moved on from the last observed target to its origin."""

    #: Through how many missing targets.
    steps: np.ndarray
    #: The common columns that were missing in the row that it started from.
    missing_at_start: np.ndarray
    #: How far the estimated targets have moved the anchor's level.
    level_shift: np.ndarray
    #: As (origin, step): how many times the usual one each step's variance was.
    variance_ratios: np.ndarray

    @classmethod
    def none(cls, missing: np.ndarray) -> Self:
        """Describe rows that were read at their origins."""
        return cls(
            steps=np.zeros(len(missing), dtype=np.int64),
            missing_at_start=missing,
            level_shift=np.zeros(len(missing)),
            variance_ratios=np.ones((len(missing), 1)),
        )


@dataclass
class Rows:
    """Every array has the origins along its first axis."""

    features: Features
    origins: np.ndarray
    #: The common columns with their gaps filled, and which entries those were.
    common: np.ndarray
    missing: np.ndarray
    #: The inputs that are known ahead, as (origin, step, input) from one step on, and the variance
    #: of each that was missing and has been filled.
    known_ahead: np.ndarray
    known_variance: np.ndarray
    propagation: Propagation
    #: As (origin, column): 0 where an explanation switches off a piece's per-lead column.
    pieces_shown: np.ndarray | float = 1.0
    #: 0 for an origin whose guidance is switched off.
    guidance_shown: np.ndarray | float = 1.0
    #: 0 for one whose past values are hidden from the rules that correct an anchor.
    past_shown: np.ndarray | float = 1.0

    @property
    def layout(self) -> Layout:
        return self.features.layout

    @property
    def steps(self) -> np.ndarray:
        """Through how many missing targets each row was propagated."""
        return self.propagation.steps

    @property
    def latest(self) -> np.ndarray:
        """The last positions at which the target may be read."""
        return self.origins - self.steps

    @property
    def times(self) -> np.ndarray:
        return self.features.rows.times(self.latest)

    @property
    def windows(self) -> np.ndarray:
        """As (origin, column, lag), with the target first."""
        return self.layout.windows(self.common)

    @property
    def support(self) -> Support:
        return self.features.support(self.latest)

    @property
    def offsets(self) -> np.ndarray:
        """The shift of level that the screen had taken off the target, as (origin, 1)."""
        return self.features.findings.offsets[self.latest, None]

    def baseline(self, leads: np.ndarray) -> Baseline:
        """Return what a model's answers at these leads are relative to."""
        key = leads.tobytes()
        if key not in self._baselines:
            self._baselines[key] = self._baseline(leads)
        return self._baselines[key]

    @cached_property
    def _baselines(self) -> dict[bytes, Baseline]:
        return {}

    def _baseline(self, leads: np.ndarray) -> Baseline:
        inputs = self.known_ahead
        if self.layout.known:  # The origin's own values serve for the lead 0.
            at_origin = self.windows[:, None, self.layout.known_windows, -1]
            inputs = np.concatenate([at_origin, inputs], axis=1)[:, leads]
            if self.known_variance.any():
                inputs = np.where(self._is_lacking()[:, None], np.nan, inputs)
        return self.features.anchor.baseline(
            positions=self.latest,
            steps=self.steps[:, None] + leads,
            leads=leads,
            inputs=inputs,
            shift=self.propagation.level_shift[:, None],
            offset=self.offsets,
        )

    def _is_lacking(self) -> np.ndarray:
        """Mark, as (origin, input), the known inputs that a series has long been without.

        Its level has taken up their usual effect, so a filled value would count that twice.
        """
        rows = self.features.rows
        lately = np.arange(1 - Hours.LATE.steps(self.features.step_days), 1)
        is_out = np.isnan(rows.later(self.origins, lately, self.layout.known)).all(axis=1)
        return is_out & self.known_variance.all(axis=1)

    def observed(self, leads: np.ndarray) -> np.ndarray:
        """Return the targets that came, as (origin, lead), without any shift that began since.

        A zero that has a model of its own is NaN.
        """
        values = self.features.rows.later(self.origins, leads, 0) + self.offsets
        return self.features.anchor.amounts(values, self.latest)

    def rise(self, lead: int) -> np.ndarray:
        """Return how far the anchor at a lead lies from its level at the origin."""
        anchor = self.features.anchor
        return anchor.rise(self.latest, self.steps + lead) - anchor.rise(self.latest, self.steps)

    def for_lead(self, lead: int, common: np.ndarray | None = None) -> np.ndarray:
        """Return what a lead's regressor is shown, with other common columns if those are given."""
        layout = self.layout
        parts = [self.common if common is None else common]
        if layout.n_piece_columns:
            of_pieces = np.empty((len(self.origins), layout.n_piece_columns))
            for steps in np.unique(self.steps).tolist():
                at = self.steps == steps
                columns = layout.per_lead(steps + lead)[: layout.n_piece_columns]
                of_pieces[at] = self.features.read(self.latest[at], columns)
            parts.append(of_pieces * self.pieces_shown)
        if layout.known:
            parts.append(self.known_ahead[:, lead - 1])
        return np.column_stack(parts) if len(parts) > 1 else parts[0]

    def take(self, at: np.ndarray | slice) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: own for name, own in values.items() if isinstance(own, np.ndarray)}
        taken: dict[str, Any] = {name: own[at] for name, own in arrays.items()}
        propagation = Propagation(*(array[at] for array in self.propagation))
        return replace(self, propagation=propagation, **taken)
