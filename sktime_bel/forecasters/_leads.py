"""The regressors of one forecaster, and how each lead is forecast with them."""

from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numpy as np

from sktime_bel.context import Filler, Frame, Layout, bridge
from sktime_bel.forecasters._queries import Queries
from sktime_bel.forecasters._recursion import Envelope, LinearRecursion
from sktime_bel.protocols import (
    HasUnits,
    LearnsAlongPath,
    LearnsOnline,
    LimitsRecursion,
    WatchesErrors,
    offers,
)
from sktime_bel.state import Part

Bounds = tuple[float, float]

#: Origins forecast at once while learning online: each holds its own copy of the weights.
CHUNK = 4096
# How far beyond the fitted range, as a share of it, a recursion may go, and a lead's own model.
_MARGIN, _DIRECT_MARGIN = 0.25, 1.0
# With fewer fitting rows for each column, a regression fills gaps worse than a straight line does.
_ROWS_PER_COLUMN = 10


class Step(NamedTuple):
    """One lead's forecasts on the model's scale, and the model and rows that stand behind them."""

    y_pred: np.ndarray
    model: Any
    rows: np.ndarray
    timing: dict[str, np.ndarray]


def timing(model: Any, times: np.ndarray) -> dict[str, np.ndarray]:
    """A regressor that watches its own errors must know when each row was."""
    return {"times": times} if offers(model, WatchesErrors) else {}


@dataclass
class LeadModels(Part):
    """Fitted regressors by lead. The recursive strategy has only lead 1."""

    layout: Layout
    filler: Filler
    models: dict[int, Any]
    strategy: str
    bounds: Bounds
    envelope: Envelope
    #: None for the bare window under the recursive or the direct strategy.
    recursion: LinearRecursion | None = None
    #: Whether the bounds come from the series' name alone.
    bounds_assumed: bool = False
    #: With an anchor, how far each lead's correction to it counts. The last serves later leads.
    weights: np.ndarray | None = None
    #: For a regressor with rules: the shared columns of some fitting rows, to describe them by.
    sample: np.ndarray | None = None

    def bounds_at(self, queries: Queries) -> np.ndarray:
        """Return the bounds as (2, origin). An assumed one is open while a window breaks it."""
        bounds = np.repeat(
            np.array(self.bounds, dtype=np.float64)[:, None], len(queries.origins), axis=1
        )
        if self.bounds_assumed:
            series = queries.frame.series
            y = series.values[:, 0] + (0.0 if series.offsets is None else series.offsets)
            lags = y[queries.latest - np.arange(self.layout.length)[:, None]]
            bounds[0, (lags < bounds[0]).any(axis=0)] = -np.inf
            bounds[1, (lags > bounds[1]).any(axis=0)] = np.inf
        bounds[0] = np.maximum(bounds[0], queries.frame.series.alarms_at(queries.latest).floor)
        return bounds

    def offers(self, ability: type) -> bool:
        return all(offers(model, ability) for model in self.models.values())

    def examples(self, frame: Frame, origins: np.ndarray, lead: int) -> tuple[np.ndarray, ...]:
        """Return the rows and the targets that these complete origins give for a lead."""
        return self.rows(frame, origins, [lead]), frame.targets(origins, lead)

    def rows(self, frame: Frame, origins: np.ndarray, leads: list[int]) -> np.ndarray:
        """Return complete origins' shared columns, followed by each of these leads' own."""
        rows = frame.shared(origins, [tap for lead in leads for tap in self.layout.own_taps(lead)])
        if not self.layout.bare:
            self.filler.fill(rows)
        return rows

    def queries(self, frame: Frame, origins: np.ndarray, ahead: np.ndarray) -> Queries:
        """Read the origins' rows, and fill their gaps."""
        shared = frame.shared(origins)
        lost, windows = np.isnan(shared), self.layout.windows(shared)
        if lost.any():
            if self.layout.bare or self.filler.n_rows < _ROWS_PER_COLUMN * shared.shape[1]:
                bridge(windows)
            if self.layout.bare:  # Only whole inputs are left to fill, which keep to their range.
                self.filler.fill(shared, reach=0.0)
            else:
                self.filler.fill(shared)
        if self.layout.known:
            ahead = np.where(np.isnan(ahead), windows[:, None, self.layout.known_at, -1], ahead)
        return Queries.of(frame, origins, shared, lost, ahead)

    def follow(
        self, frame: Frame, fresh: dict[int, np.ndarray], origins: np.ndarray, learn: bool
    ) -> tuple[Self, Self]:
        """Take in, for each lead, the examples of its ``fresh`` origins.

        Return the models afterwards, and models that forecast from each of ``origins`` with only
        the examples whose target was observed by then. These models are left as they are.
        """
        after, at_origins = dict(self.models), dict(self.models)
        learn = learn and self.offers(LearnsOnline)
        for lead, model in self.models.items():
            rows = fresh[lead]
            if len(rows) == 0 or not (learn or offers(model, WatchesErrors)):
                continue
            examples = self.examples(frame, rows, lead)
            times = timing(model, frame.times(rows))
            if not learn:
                after[lead] = copy(model)
                at_origins[lead] = after[lead].observe(*examples, **times)
            elif offers(model, LearnsAlongPath):
                # Such a model replaces its arrays and never writes into them.
                after[lead] = copy(model)
                stops = np.searchsorted(rows + lead, origins, "right")
                at_origins[lead] = after[lead].partial_fit_path(*examples, stops, **times)
            else:
                after[lead] = at_origins[lead] = deepcopy(model)
                after[lead].partial_fit(*examples)
        return replace(self, models=after), replace(self, models=at_origins)

    def having_observed(self, frame: Frame) -> tuple[Self, Self]:
        """Show all these rows, without learning, to regressors that watch their own errors."""
        if not self.offers(WatchesErrors):
            return self, self
        examples = {lead: frame.complete(lead) for lead in self.models}
        return self.follow(frame, examples, np.empty(0), learn=False)

    def forecast(
        self, queries: Queries, leads: np.ndarray, components: bool = False
    ) -> dict[str, np.ndarray]:
        """Return ``y_pred``, and the components if asked, each as (origin, lead)."""
        wanted, scale = set(leads.tolist()), self.layout.scale
        steps: Any = enumerate(islice(self.steps(queries), leads.max()), 1)
        if self.weights is not None and not self.weights.any():
            # The anchor stands alone, so no model need be asked.
            first = min(self.models)
            rows = queries.rows(first) if components else np.empty(0)
            step = Step(np.zeros(len(queries.origins)), self.models[first], rows, {})
            steps = ((lead, step) for lead in wanted)
        elif wanted <= self.models.keys():
            steps = ((lead, self._direct(queries, lead)) for lead in wanted)
        variances = self.recursion.variances(leads.max()) if scale and self.recursion else None
        found, bounds, offsets = {}, self.bounds_at(queries), queries.offsets
        for lead, step in steps:
            if not np.isfinite(step.y_pred).all():
                raise ValueError(
                    f"The regressor diverged: its forecast at lead {lead} is not finite."
                )
            if lead in wanted:
                term, factor = queries.on_scale(lead)
                slope = factor * (1.0 if self.weights is None else self.weights[:lead][-1])
                y_pred = term + slope * step.y_pred
                if scale and variances is not None:
                    y_pred = scale.back(y_pred, variances[lead - 1] * factor**2)
                    slope = slope * scale.slope(y_pred)
                y_pred += offsets
                parts = _components(step, y_pred, slope) if components else {}
                found[lead] = {**parts, "y_pred": np.clip(y_pred, *bounds)}
        return {
            name: np.column_stack([found[lead][name] for lead in leads]) for name in found[leads[0]]
        }

    def nowcast(self, queries: Queries) -> np.ndarray:
        """Return the newest value in each row, in the series' unit."""
        term, factor = queries.on_scale(0)
        value = term + factor * queries.shared[:, self.layout.newest]
        value = self.layout.scale.back(value) if self.layout.scale else value
        return np.clip(value + queries.offsets, *self.bounds_at(queries))

    def steps(self, queries: Queries) -> Iterator[Step]:
        """Yield every lead's forecasts in turn."""
        return self._fed_back(queries) if self.recursion is None else self._continued(queries)

    def _direct(self, queries: Queries, lead: int) -> Step:
        model, rows = self.models[lead], queries.rows(lead)
        times = timing(model, queries.times)
        y_pred = np.ravel(model.predict(rows, **times))
        if self.layout.bare or self.layout.known:  # What is known ahead may call for a record.
            return Step(y_pred, model, rows, times)
        held = self.envelope.hold(y_pred, queries.windows[:, 0], lead, _DIRECT_MARGIN)
        return Step(held, model, rows, times)

    def _fed_back(self, queries: Queries) -> Iterator[Step]:
        """Feed the model of lead 1 its own forecasts, as ``make_reduction`` does."""
        step, windows, known = self._direct(queries, 1), queries.windows, self.layout.known_at
        bounds = self.bounds_at(queries) - queries.offsets
        model, y_pred = step.model, np.clip(step.y_pred, *bounds)
        margin = model.recursion_margin if offers(model, LimitsRecursion) else None
        for lead in count(2):
            yield step
            # The newest lag is doubled, which holds each input at its last observation.
            windows = np.concatenate([windows[:, :, 1:], windows[:, :, -1:]], axis=2)
            windows[:, 0, -1] = y_pred
            windows[:, known, -1] = queries.ahead[:, lead - 2]
            # No times are given: past the first step the latest error has not been observed.
            rows = queries.rows(lead, windows.reshape(len(windows), -1))
            y_pred = np.clip(np.ravel(model.predict(rows)), *bounds)
            y_pred = self.envelope.hold(y_pred, queries.windows[:, 0], lead, margin)
            y_pred = np.clip(y_pred, *bounds)
            step = Step(y_pred, model, rows, {})

    def _continued(self, queries: Queries) -> Iterator[Step]:
        """Carry the row forward linearly, and put it right at each lead that has a model."""
        recursion, shared, first = self.recursion, queries.shared, self.models[1]
        assert recursion is not None
        moved = np.zeros(len(shared))  # How far the anchor's level has gone along the way.
        for lead, response in enumerate(recursion.responses(), 1):
            rows = queries.rows(lead, shared)
            following = recursion.step(rows)
            linear = moved + following[:, -1] - queries.rise(lead)
            if lead in self.models:
                step = self._direct(queries, lead)
            else:
                y_pred = np.ravel(first.predict(rows)) if lead <= recursion.reach else linear
                y_pred = self.envelope.hold(y_pred, queries.windows[:, 0], lead, _MARGIN)
                step = Step(y_pred, first, rows, {})
            yield step
            # A later model's correction has built up over all the steps. Taken for a surprise of
            # the last one, it would set a smooth series swinging.
            if lead <= recursion.reach or self.layout.trend:
                response = recursion.response
            following += np.outer(step.y_pred - linear, response)
            shared = following[:, :-1]
            if self.layout.trend:
                moved += following[:, -1] - shared[:, self.layout.newest]


def _components(step: Step, y_pred: np.ndarray, slope: Any) -> dict[str, np.ndarray]:
    """Return the model's components in the series' unit, centred on the forecast that was made."""
    model = step.model
    parts = model.predict_components(step.rows, **step.timing)
    own = np.ravel(model.predict(step.rows, **step.timing))
    if offers(model, HasUnits) and (own != y_pred).any():
        for name in model.level_components:
            parts[name] = y_pred + slope * (parts[name] - own)
        for name in model.change_components:
            parts[name] = slope * parts[name]
    return parts
