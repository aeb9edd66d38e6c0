"""Forecasting from any origins of a panel: which predictor serves each, and what comes of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from sktime_bel.distributions import Distribution, Mixture, Warp
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._predictor import Parts, Predictor
from sktime_bel.engine.error_model import NotCalibratedError
from sktime_bel.engine.features import Features
from sktime_bel.engine.heads import Examples, Learner
from sktime_bel.engine.row_model import Rows

# The mixtures of so many forecasts are held in memory at one time.
_MOST_AT_ONCE = 100_000
#: In place of a predictor's number, for an origin that has nothing to forecast from.
UNSERVED = -1


@dataclass(frozen=True)
class Request:
    """What is asked of each origin. A lead of 0 is the origin's own value."""

    leads: np.ndarray
    components: bool = False
    #: Whether the examples that have arrived by an origin are learned before it.
    learn: bool = False
    #: So many of each origin's last targets are hidden.
    delay: int = 0
    #: So many of the last rows hold supposed inputs, which are taken as they stand.
    n_supposed: int = 0


@dataclass
class Forecasts:
    """Forecasts as (origin, lead), NaN where there is none, with what their spread depends on."""

    predictors: Sequence[Predictor]
    #: For each predictor: its features, and any examples that arrive among the origins.
    features: Sequence[Features]
    fresh: Sequence[Examples] | None
    origins: np.ndarray
    request: Request
    #: By origin: the number of the predictor that forecast it, or `UNSERVED`.
    served_by: np.ndarray
    #: By that number: the rows that it was given.
    rows: dict[int, Rows]
    parts: Parts

    @classmethod
    def make(
        cls,
        predictors: Sequence[Predictor],
        features: Sequence[Features],
        origins: np.ndarray,
        request: Request,
        propagates: bool,
        fresh: Sequence[Examples] | None = None,
    ) -> Self:
        """Forecast from origins in the clock's order, each after the ``fresh`` examples before it.

        If it ``propagates``, missing last targets are estimated from the inputs that are newer.
        """
        leads = request.leads
        head = predictors[0].head
        if head.strategy == "direct" and not set(leads) <= {0, *head.leads}:
            raise ValueError(
                f"The direct strategy was fitted for the leads {head.leads}, "
                f"but this needs {leads.tolist()}. Fit again with that fh."
            )
        step_days = features[0].step_days
        most_steps = Hours.PROPAGATED.steps(step_days) + request.n_supposed
        ages = None
        if propagates:
            oldest = Hours.FORGOTTEN.steps(step_days) + most_steps
            ages = features[0].rows.ages(origins, request.delay, oldest)

        blank = np.full((len(origins), len(leads)), np.nan)
        found = cls(
            predictors=predictors,
            features=features,
            fresh=fresh,
            origins=origins,
            request=request,
            served_by=_assign(features, origins, request, ages, most_steps),
            rows={},
            parts={"y_pred": blank.copy()},
        )
        for number, predictor in enumerate(predictors):
            served = np.flatnonzero(found.served_by == number)
            if len(served) == 0:
                continue
            rows = predictor.row_model.rows(features[number], origins[served], leads.max())
            if ages is not None:
                rows = predictor.propagated(rows, ages[served], request.delay, most_steps)
            found.rows[number] = rows
            for name, part in found._forecast(number, rows).items():
                found.parts.setdefault(name, blank.copy())[served] = part
        return found

    def _forecast(self, number: int, rows: Rows) -> Parts:
        """Return one predictor's forecasts of these rows."""
        predictor = self.predictors[number]
        request = self.request
        if self.fresh is None:
            return predictor.forecast(rows, request.leads, request.components)
        learner = Learner(rows.features, predictor.row_model, request.learn)
        now = rows.features.rows.arrivals(rows.origins) - request.delay
        chunks = [
            replace(predictor, head=head).forecast(rows.take(chunk), request.leads)
            for chunk, head in learner.in_turn(predictor.head, self.fresh[number], now)
        ]
        return {name: np.concatenate([parts[name] for parts in chunks]) for name in chunks[0]}

    def _y_pred(self, number: int, rows: Rows) -> np.ndarray:
        return self._forecast(number, rows)["y_pred"]

    def in_chunks(self) -> Iterator[Self]:
        """Yield runs of origins whose distributions take little memory."""
        size = max(_MOST_AT_ONCE // len(self.request.leads), 1)
        served = {number: np.flatnonzero(self.served_by == number) for number in self.rows}
        for first in range(0, len(self.origins), size):
            chunk = slice(first, first + size)
            rows = {}
            for number, all_rows in self.rows.items():
                start, end = served[number].searchsorted([chunk.start, chunk.stop])
                if start < end:
                    rows[number] = all_rows.take(slice(start, end))
            yield replace(
                self,
                origins=self.origins[chunk],
                served_by=self.served_by[chunk],
                rows=rows,
                parts={name: values[chunk] for name, values in self.parts.items()},
            )

    def distribution(self) -> Distribution:
        """Give each forecast the errors of the predictor that made it."""
        leads = self.request.leads
        delay = self.request.delay
        y_pred = self.parts["y_pred"]
        ranks = []
        for predictor, features in zip(self.predictors, self.features, strict=True):
            if predictor.errors is None or not predictor.has_intervals:
                raise NotCalibratedError(
                    "Intervals and probabilities need a fit with calibrate=True, on a series that "
                    "is not too short to leave some held-out errors."
                )
            ranks.append(predictor.errors.ranks_at(leads, features, predictor.row_model))

        spread = np.full(y_pred.shape, np.nan)
        errors = Mixture.single(y_pred.shape)
        warp = None
        for number, rows in self.rows.items():
            served = np.flatnonzero(self.served_by == number)
            parts = {name: values[served] for name, values in self.parts.items()}
            case = self.predictors[number].forecast_errors(rows, leads, parts, delay)
            own = case.distribution(parts["y_pred"], partial(self._y_pred, number))
            spread[served] = own.spread
            serves_all = len(served) == len(spread)
            errors = own.mixture if serves_all else errors.with_origins(served, own.mixture)
            if own.warp and not serves_all:
                places = np.arange(len(spread))
                places[served] = len(spread) + np.arange(len(served))
                both = Warp.joined([warp or Warp.identity(y_pred), own.warp], np.concatenate)
                warp = both.changed(partial(np.take, indices=places, axis=0))
            elif own.warp:
                warp = own.warp
        support = self.features[0].support(self.origins - delay)
        main = self.predictors[0].errors
        shared = main.shared_at(leads) if main else None
        return Distribution(y_pred, spread, errors, support, ranks, self.served_by, warp, shared)


def _assign(
    features: Sequence[Features],
    origins: np.ndarray,
    request: Request,
    ages: np.ndarray | None,
    most_steps: int,
) -> np.ndarray:
    """Return each origin's predictor: the first if any input tells something, else the last."""
    if request.n_supposed:  # Even after a stretch of unknown inputs, the earlier ones count.
        return np.zeros(len(origins), dtype=np.int64)
    layout = features[0].layout
    rows = features[0].rows
    window = np.arange(1 - layout.window_length, 1)
    is_empty = np.isnan(rows.later(origins, window, layout.windowed)).all(axis=1)
    no_past_inputs = is_empty[:, 1:].all(axis=1)
    known_ahead = rows.later(origins, np.arange(1, request.leads.max() + 1), layout.known)
    no_inputs = no_past_inputs & np.isnan(known_ahead).all(axis=(1, 2))

    if layout.policy.is_structural:  # It runs through any gap, and its interval grows.
        has_begun = features[0].anchor.has_begun(origins - request.delay)
        return np.where(has_begun, np.where(no_inputs, len(features) - 1, 0), UNSERVED)
    has_nothing = is_empty[:, 0]
    if ages is not None:
        has_nothing = no_past_inputs & (ages >= max(layout.window_length, 2))
        if layout.policy.level_wanders:  # The inputs cannot tell where the level has gone.
            has_nothing |= ages > most_steps
    # The screen never costs a forecast.
    visible = window[: max(layout.window_length - request.delay, 0)]
    read = origins[:, None] + np.maximum(visible, -rows.rows_before(origins)[:, None])
    has_nothing &= ~features[0].findings.set_aside[read, 0].any(axis=1)
    return np.where(has_nothing, UNSERVED, np.where(no_inputs, len(features) - 1, 0))
