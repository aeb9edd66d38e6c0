"""The regressors of one predictor, and how each lead is forecast with them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numpy as np

from sktime_bel.engine._row_model import Dynamics
from sktime_bel.engine._rows import Rows, TargetTransform
from sktime_bel.protocols import HasUnits, LimitsRecursion, WatchesErrors, offers
from sktime_bel.regressors import extreme
from sktime_bel.state import Part

# How far beyond the fitted range, as a share of it, a recursion may go, and a lead's own model.
_MARGIN, DIRECT_MARGIN = 0.25, 1.0
# A recursion this many ranges beyond the fitted range has run away.
_RUNAWAY = 10.0


@dataclass
class Envelope(Part):
    """How far a recursion may go: around the fitted range, which a trend widens step by step."""

    low: float
    high: float
    drift: float

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        times = np.flatnonzero(~np.isnan(y))
        observed, centred = y[times], times - times.mean()
        slope = centred @ (observed - observed[0]) / (centred @ centred)
        return cls(observed.min(), observed.max(), 2 * abs(slope))

    @classmethod
    def around_anchor(cls, errors: np.ndarray) -> Self:
        """Corrections to an anchor may grow by a quarter of its one-step errors' range a step."""
        return cls(errors.min(), errors.max(), np.ptp(errors) / 4)

    def hold(
        self, y_pred: np.ndarray, lags: np.ndarray, lead: int, margin: float | None
    ) -> np.ndarray:
        """Keep forecasts within a margin, in ranges, of the fitted range and the origins' lags.

        Without a margin they stay as in ``make_reduction``, but a runaway is not silent.
        """
        low = np.minimum(extreme(np.minimum, lags), self.low)
        high = np.maximum(extreme(np.maximum, lags), self.high)
        if margin is not None:
            room = margin * (self.high - self.low) + self.drift * lead
            return y_pred.clip(low - room, high + room)
        room = _RUNAWAY * (high - low) + self.drift * lead
        if self.high > self.low and ((y_pred < low - room) | (y_pred > high + room)).any():
            warnings.warn(
                "The recursive forecast has run away from the series' range. "
                "Use strategy='auto', or set bounds.",
                stacklevel=2,
            )
        return y_pred


class Step(NamedTuple):
    """One lead's forecasts on the model's scale, and the model and rows that stand behind them."""

    y_pred: np.ndarray
    model: Any
    X: np.ndarray
    timing: dict[str, np.ndarray]


def timing(model: Any, times: np.ndarray) -> dict[str, np.ndarray]:
    """A regressor that watches its own errors must know when each row was."""
    return {"times": times} if offers(model, WatchesErrors) else {}


@dataclass
class Head(Part):
    """Fitted regressors by lead. The recursive strategy has only lead 1."""

    models: dict[int, Any]
    strategy: str
    envelope: Envelope
    #: With an anchor, how far each lead's correction to it counts. The last serves later leads.
    weights: np.ndarray | None = None
    #: Up to this step the model of lead 1 forecasts better than least squares, and takes over.
    own_steps: int = 1
    #: Given enough rows: the regressor from a row and the inputs' surprises to the next target.
    nowcaster: Any = None
    #: For a regressor with rules: the shared columns of some fitting rows, to describe them by.
    sample: np.ndarray | None = None
    #: In a model for all leads: the leads that were not asked for. They do not learn online.
    spare: dict[int, Any] = field(default_factory=dict)

    def offers(self, ability: type) -> bool:
        return all(offers(model, ability) for model in self.models.values())

    @property
    def by_lead(self) -> dict[int, Any]:
        return self.spare | self.models

    @property
    def is_idle(self) -> bool:
        """Whether the anchor stands alone, so that no model need be asked."""
        return self.weights is not None and not self.weights.any()

    def forecast(
        self, rows: Rows, dynamics: Dynamics | None, leads: np.ndarray, components: bool = False
    ) -> dict[str, np.ndarray]:
        """Return ``y_pred``, and the components if asked, as (origin, lead) in the series' unit.

        The lead 0 is the newest value in each row.
        """
        transform = rows.transform(leads)
        if leads.max() == 0:
            return {"y_pred": rows.support.clip(transform.back(rows.windows[:, 0, -1:]))}
        values, parts = np.empty((len(rows.origins), len(leads))), {}
        for lead, step in self._wanted(rows, dynamics, leads, components):
            if not np.isfinite(step.y_pred).all():
                raise ValueError(
                    f"The regressor diverged: its forecast at lead {lead} is not finite."
                )
            for at in np.flatnonzero(leads == lead).tolist():
                values[:, at] = step.y_pred
                parts[at] = _components(step) if components else {}
        y_pred = self.in_units(values, transform, dynamics, leads)
        found = {
            name: np.column_stack([parts[at][name] for at in sorted(parts)]) for name in parts[0]
        }
        model = self.models[min(self.models)]
        if components and offers(model, HasUnits) and (found["own"] != y_pred).any():
            slope = self._weights(leads) * transform.slope(y_pred)
            found |= {k: y_pred + slope * (found[k] - found["own"]) for k in model.level_components}
            found |= {k: slope * found[k] for k in model.change_components}
        found.pop("own", None)
        return found | {"y_pred": rows.support.clip(y_pred)}

    def _weights(self, leads: np.ndarray) -> Any:
        return 1.0 if self.weights is None else self.weights.take(leads - 1, mode="clip")

    def in_units(
        self,
        values: np.ndarray,
        transform: TargetTransform,
        dynamics: Dynamics | None,
        leads: np.ndarray,
    ) -> np.ndarray:
        """Return the forecasts that the models' answers stand for."""
        variance = dynamics.variances(leads.max())[leads - 1] if transform.scale and dynamics else 0
        return transform.back(self._weights(leads) * values, variance)

    def _wanted(
        self, rows: Rows, dynamics: Dynamics | None, leads: np.ndarray, components: bool
    ) -> Iterator[tuple[int, Step]]:
        """Yield these leads' steps, and those between them only if they are on the way."""
        wanted, first = set(leads.tolist()), min(self.models)
        if self.is_idle:
            X = rows.for_lead(first) if components else np.empty(0)
            step = Step(np.zeros(len(rows.origins)), self.models[first], X, {})
            return ((lead, step) for lead in wanted)
        if wanted <= self.by_lead.keys():
            return ((lead, self._direct(rows, lead)) for lead in wanted)
        return enumerate(islice(self.steps(rows, dynamics), leads.max()), 1)

    def steps(self, rows: Rows, dynamics: Dynamics | None) -> Iterator[Step]:
        """Yield every lead's forecasts in turn."""
        if dynamics is None or (rows.frame.layout.bare and self.strategy != "auto"):
            return self._fed_back(rows)
        steps = self._continued(rows, dynamics)
        return self._ramped(steps) if self.spare else (step for step, _ in steps)

    def _direct(self, rows: Rows, lead: int) -> Step:
        model, X, layout = self.by_lead[lead], rows.for_lead(lead), rows.frame.layout
        times = timing(model, rows.times)
        y_pred = np.ravel(model.predict(X, **times))
        if not (layout.bare or layout.known):  # What is known ahead may call for a record.
            y_pred = self.envelope.hold(y_pred, rows.windows[:, 0], lead, DIRECT_MARGIN)
        return Step(y_pred, model, X, times)

    def _fed_back(self, rows: Rows) -> Iterator[Step]:
        """Feed the model of lead 1 its own forecasts, as ``make_reduction`` does."""
        step, windows, known = self._direct(rows, 1), rows.windows, rows.frame.layout.known_at
        support, offsets = rows.support, rows.offsets[:, 0]
        bounds = support.low - offsets, support.high - offsets
        model, y_pred = step.model, np.clip(step.y_pred, *bounds)
        margin = model.recursion_margin if offers(model, LimitsRecursion) else None
        for lead in count(2):
            yield step
            # The newest lag is doubled, which holds each input at its last observation.
            windows = np.concatenate([windows[:, :, 1:], windows[:, :, -1:]], axis=2)
            windows[:, 0, -1] = y_pred
            windows[:, known, -1] = rows.ahead[:, lead - 2]
            # No times are given: past the first step the latest error has not been observed.
            X = rows.for_lead(lead, windows.reshape(len(windows), -1))
            y_pred = np.clip(np.ravel(model.predict(X)), *bounds)
            y_pred = np.clip(self.envelope.hold(y_pred, rows.windows[:, 0], lead, margin), *bounds)
            step = Step(y_pred, model, X, {})

    def _continued(self, rows: Rows, dynamics: Dynamics) -> Iterator[tuple[Step, np.ndarray]]:
        """Carry the row forward linearly, and put it right at each lead that has a model.

        Yield each step with its linear forecast.
        """
        layout, shared, first = rows.frame.layout, rows.shared, self.models[1]
        by_lead = self.by_lead
        moved = np.zeros(len(shared))  # How far the anchor's level has gone along the way.
        for lead, response in enumerate(dynamics.responses(), 1):
            X = rows.for_lead(lead, shared)
            following = dynamics.step(X)
            linear = moved + following[:, -1] - rows.rise(lead)
            if lead in by_lead:
                step = self._direct(rows, lead)
            else:
                y_pred = np.ravel(first.predict(X)) if lead <= self.own_steps else linear
                margin = DIRECT_MARGIN if self.spare else _MARGIN  # Or it could not join them.
                y_pred = self.envelope.hold(y_pred, rows.windows[:, 0], lead, margin)
                step = Step(y_pred, first, X, {})
            yield step, linear
            # A later model's correction has built up over all the steps. Taken for a surprise of
            # the last one, it would set a smooth series swinging.
            if lead <= self.own_steps or layout.anchor is not None:
                response = dynamics.response
            following += np.outer(step.y_pred - linear, response)
            shared = following[:, :-1]
            if layout.anchor is not None:
                moved += following[:, -1] - shared[:, layout.newest]

    def _ramped(self, steps: Iterator[tuple[Step, np.ndarray]]) -> Iterator[Step]:
        """Spread what each model puts right over the leads since the last one, which have none."""
        waiting: list[Step] = []
        by_lead = self.by_lead
        last = max(by_lead)
        for lead, (step, linear) in enumerate(steps, 1):
            if lead < last and lead not in by_lead:
                waiting.append(step)
                continue
            for k, earlier in enumerate(waiting, 1):
                share = k / (len(waiting) + 1)
                yield earlier._replace(y_pred=earlier.y_pred + share * (step.y_pred - linear))
            waiting = []
            yield step


def _components(step: Step) -> dict[str, np.ndarray]:
    """Return the model's components, and as ``own`` what it made of them."""
    own = np.ravel(step.model.predict(step.X, **step.timing))
    return step.model.predict_components(step.X, **step.timing) | {"own": own}
