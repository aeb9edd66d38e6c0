"""The fitted regressors of one predictor, and how each lead is forecast with them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numpy as np

from sktime_bel.anchor import Baseline
from sktime_bel.engine.heads._envelope import DIRECT_MARGIN, RECURSION_MARGIN, Envelope
from sktime_bel.engine.heads._training_set import TrainingSet, timing
from sktime_bel.engine.row_model import Dynamics, Rows
from sktime_bel.protocols import HasUnits, LimitsRecursion, offers
from sktime_bel.state import Part


class Step(NamedTuple):
    """One lead's answers, and the model and rows that stand behind them."""

    answers: np.ndarray
    model: Any
    X: np.ndarray
    #: The rows' times, if the model may use the errors that it has observed.
    times: np.ndarray | None = None

    def components(self) -> dict[str, np.ndarray]:
        """Return the model's components, and as ``total`` what it made of them."""
        times = {} if self.times is None else timing(self.model, self.times)
        total = np.ravel(self.model.predict(self.X, **times))
        return self.model.predict_components(self.X, **times) | {"total": total}


@dataclass
class Head(Part):
    """Fitted regressors by lead. A lead that has none is continued from the row."""

    strategy: str
    envelope: Envelope
    #: Those that learn online. The recursive strategy has only lead 1.
    models: dict[int, Any] = field(default_factory=dict)
    #: In a model for all leads, the leads that were not asked for. They do not learn online.
    unrequested: dict[int, Any] = field(default_factory=dict)
    #: Where no answer counts, no model is fitted unless a user wants to read one.
    postponed: dict[int, TrainingSet] = field(default_factory=dict)
    #: How far the answer counts at each lead from 1 on. The last serves all later leads.
    weights: np.ndarray = field(default_factory=lambda: np.ones(1))
    #: Whether later leads come from feeding lead 1's model its own answers, as in make_reduction.
    feeds_back: bool = False
    #: Otherwise the row is continued linearly, and put right by the models of these leads.
    waypoints: list[int] = field(default_factory=lambda: [1])
    #: Whether each of those corrections is spread over the leads since the last.
    interpolates: bool = False
    #: Up to this step the model of lead 1 continues better than least squares, and takes over.
    recursion_steps: int = 1
    #: For a regressor with rules: the common columns of some fitting rows, to describe them by.
    sample: np.ndarray | None = None

    @property
    def by_lead(self) -> dict[int, Any]:
        return self.unrequested | self.models

    @property
    def leads(self) -> list[int]:
        """The leads that were asked for and can have a model, in increasing order."""
        return list(self.models or self.postponed)

    def offers(self, ability: type) -> bool:
        return all(offers(model, ability) for model in self.models.values())

    def readable(self) -> Self:
        """Return the head with any postponed models fitted."""
        fitted = {lead: training_set.model for lead, training_set in self.postponed.items()}
        return replace(self, models=self.models | fitted, postponed={})

    def frozen_after(self, last: int) -> Self:
        """Return the head in which a model for all leads learns no lead after this one."""
        if not self.interpolates:
            return self
        learning = {lead: model for lead, model in self.models.items() if lead <= last}
        frozen = {lead: model.frozen() for lead, model in self.models.items() if lead > last}
        return replace(self, models=learning, unrequested=self.unrequested | frozen)

    def forecast(
        self, rows: Rows, dynamics: Dynamics | None, leads: np.ndarray, components: bool = False
    ) -> dict[str, np.ndarray]:
        """Return ``y_pred``, and the components if asked, as (origin, lead) in the series' unit.

        The lead 0 is the newest value in each row.
        """
        baseline = rows.baseline(leads)
        if leads.max() == 0:
            return {"y_pred": rows.support.clip(baseline.back(rows.windows[:, 0, -1:]))}
        answers = np.zeros((len(rows.origins), len(leads)))
        parts = {}
        counted = leads[self.weights_at(leads) > 0]
        for lead, step in self._steps_at(rows, dynamics, counted):
            if not np.isfinite(step.answers).all():
                raise ValueError(
                    f"The regressor diverged: its forecast at lead {lead} is not finite."
                )
            answers[:, leads == lead] = step.answers[:, None]
            if components:
                parts[lead] = step.components()
        if not rows.layout.policy.corrects_in_events:  # No fitting row was like these.
            answers[rows.features.findings.events[rows.latest] != 0] = 0.0
        y_pred = self.in_units(answers, baseline, dynamics, leads)
        found = self._components(rows, leads, parts, baseline, y_pred) if components else {}
        return found | {"y_pred": rows.support.clip(y_pred)}

    def with_level_moved(self, parts: dict[str, np.ndarray], move: Any) -> dict[str, np.ndarray]:
        """Return the components of a forecast that is so much higher."""
        model = next(iter(self.readable().models.values()))
        names = model.level_components if offers(model, HasUnits) else ()
        return parts | {name: parts[name] + move for name in names if name in parts}

    def is_continued(self, leads: np.ndarray) -> np.ndarray:
        """Mark the leads whose forecast goes through every step before them."""
        return (self.weights_at(leads) > 0) & ~np.isin(leads, list(self.by_lead))

    def weights_at(self, leads: np.ndarray) -> np.ndarray:
        return self.weights.take(leads - 1, mode="clip")

    def in_units(
        self, answers: np.ndarray, baseline: Baseline, dynamics: Dynamics | None, leads: np.ndarray
    ) -> np.ndarray:
        """Return the forecasts that the models' answers stand for."""
        variance: Any = 0.0
        if baseline.scale and dynamics:  # On a curved scale, the mean depends on it.
            variance = dynamics.variances(leads.max())[leads - 1]
        return baseline.back(self.weights_at(leads) * answers, variance)

    def _components(
        self,
        rows: Rows,
        leads: np.ndarray,
        parts: dict[int, dict[str, np.ndarray]],
        baseline: Baseline,
        y_pred: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Join the leads' components. Any that are values or changes get the series' unit."""
        first, model = next(iter(self.readable().models.items()))
        if len(parts) < len(set(leads)):  # The first model stands in where no answer counts.
            uncounted = Step(np.empty(0), model, rows.for_lead(first)).components()
            parts = dict.fromkeys(leads.tolist(), uncounted) | parts
        by_lead = [parts[lead] for lead in leads]
        found = {name: np.column_stack([own[name] for own in by_lead]) for name in by_lead[0]}
        total = found.pop("total")
        if offers(model, HasUnits) and (total != y_pred).any():
            slope = self.weights_at(leads) * baseline.slope(y_pred)
            found |= {
                name: y_pred + slope * (found[name] - total) for name in model.level_components
            }
            found |= {name: slope * found[name] for name in model.change_components}
        return found

    def _steps_at(
        self, rows: Rows, dynamics: Dynamics | None, leads: np.ndarray
    ) -> Iterator[tuple[int, Step]]:
        """Yield each of these leads once, with its step."""
        wanted = set(leads.tolist())
        for lead in wanted & self.by_lead.keys():
            yield lead, self._direct(rows, lead)
        without_model = wanted - self.by_lead.keys()
        if without_model:
            for lead, step in enumerate(islice(self.steps(rows, dynamics), max(without_model)), 1):
                if lead in without_model:
                    yield lead, step

    def steps(self, rows: Rows, dynamics: Dynamics | None) -> Iterator[Step]:
        """Yield the steps from lead 1 on, each continued from the one before."""
        if self.feeds_back:
            return self._fed_back(rows)
        assert dynamics is not None
        steps = self._continued(rows, dynamics)
        return self._interpolated(steps) if self.interpolates else (step for step, _ in steps)

    def _direct(self, rows: Rows, lead: int) -> Step:
        model = self.models[lead] if lead in self.models else self.unrequested[lead]
        X = rows.for_lead(lead)
        times = rows.times
        answers = np.ravel(model.predict(X, **timing(model, times)))
        # The bare window answers as in make_reduction, and a known input may call for a record.
        if not (rows.layout.is_bare or rows.layout.known):
            answers = self.envelope.hold(answers, rows.windows[:, 0], lead, DIRECT_MARGIN)
        return Step(answers, model, X, times)

    def _fed_back(self, rows: Rows) -> Iterator[Step]:
        step = self._direct(rows, 1)
        model = step.model
        support = rows.support
        low = support.low - rows.offsets[:, 0]
        high = support.high - rows.offsets[:, 0]
        answers = np.clip(step.answers, low, high)
        windows = rows.windows
        lags = windows[:, 0]
        for lead in count(2):
            yield step
            # The newest lag is doubled, which holds each input at its last observation.
            windows = np.concatenate([windows[:, :, 1:], windows[:, :, -1:]], axis=2)
            windows[:, 0, -1] = answers
            windows[:, rows.layout.known_windows, -1] = rows.known_ahead[:, lead - 2]
            X = rows.for_lead(lead, windows.reshape(len(windows), -1))
            # No times are given: past the first step the latest error has not been observed.
            answers = np.clip(np.ravel(model.predict(X)), low, high)
            if offers(model, LimitsRecursion):
                answers = self.envelope.hold(answers, lags, lead, model.recursion_margin)
                answers = np.clip(answers, low, high)
            else:
                self.envelope.warn_of_runaway(answers, lags, lead)
            step = Step(answers, model, X)

    def _continued(self, rows: Rows, dynamics: Dynamics) -> Iterator[tuple[Step, np.ndarray]]:
        """Move the row on linearly, and put it right at each waypoint.

        Yield each step with what the linear dynamics alone had said of it.
        """
        layout = rows.layout
        common = rows.common
        first_model = self.models[1]
        waypoints = set(self.waypoints)
        # A tighter margin between a model's waypoints would keep the leads there from joining them.
        margin = DIRECT_MARGIN if self.interpolates else RECURSION_MARGIN
        level_moved = np.zeros(len(common))
        for lead, response in enumerate(dynamics.responses(), 1):
            X = rows.for_lead(lead, common)
            following = dynamics.step(X)
            linear = level_moved + following[:, -1] - rows.rise(lead)
            if lead in waypoints:
                step = self._direct(rows, lead)
            else:
                answers = (
                    np.ravel(first_model.predict(X)) if lead <= self.recursion_steps else linear
                )
                answers = self.envelope.hold(answers, rows.windows[:, 0], lead, margin)
                step = Step(answers, first_model, X)
            yield step, linear
            # A later model's correction has built up over all the steps. Taken for an innovation
            # of the last one alone, it would set a smooth series swinging.
            if lead <= self.recursion_steps or layout.policy.level_wanders:
                response = dynamics.response
            following += np.outer(step.answers - linear, response)
            common = following[:, :-1]
            level_moved += following[:, -1] - common[:, layout.newest]

    def _interpolated(self, steps: Iterator[tuple[Step, np.ndarray]]) -> Iterator[Step]:
        """Spread what each waypoint puts right over the leads since the last one."""
        waypoints = set(self.waypoints)
        last = max(waypoints)
        waiting: list[Step] = []
        for lead, (step, linear) in enumerate(steps, 1):
            if lead < last and lead not in waypoints:
                waiting.append(step)
                continue
            for k, earlier in enumerate(waiting, 1):
                share = k / (len(waiting) + 1)
                yield earlier._replace(answers=earlier.answers + share * (step.answers - linear))
            waiting = []
            yield step
