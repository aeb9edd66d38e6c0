"""Forecasting from any origins of a panel: which predictor serves each, and how sure it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.distributions import N_CASES, Distribution, Mixture, jump_cases, with_events
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._error_model import NotCalibratedError
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._learning import Examples, in_turn
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows

# Forecasts whose mixtures are held at one time.
_MOST_AT_ONCE = 100_000
# In a series that returns to its mean, an event's moves add up over so many steps.
_EVENT_STEPS = 3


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
    frames: Sequence[Frame]
    origins: np.ndarray
    request: Request
    parts: dict[str, np.ndarray]
    #: The predictor that forecast each origin, or -1, and the rows that each was given.
    served_by: np.ndarray
    rows: dict[int, Rows]
    #: For each predictor, the examples that arrive among the origins.
    fresh: Sequence[Examples] | None

    @classmethod
    def make(
        cls,
        predictors: Sequence[Predictor],
        frames: Sequence[Frame],
        origins: np.ndarray,
        request: Request,
        carries: bool,
        fresh: Sequence[Examples] | None = None,
    ) -> Self:
        """Forecast from origins in the clock's order, each after the ``fresh`` examples before it.

        If it ``carries``, missing last targets are estimated from the inputs that are newer.
        """
        leads, head, panel = request.leads, predictors[0].head, frames[0].panel
        if head.strategy == "direct" and not set(leads) <= {0, *head.models}:
            raise ValueError(
                f"The direct strategy was fitted for the leads {sorted(head.models)}, "
                f"but this needs {leads.tolist()}. Fit again with that fh."
            )
        longest = Hours.CARRIED.steps(panel.step) + request.n_supposed
        ages = np.zeros(len(origins), dtype=np.int64)
        if carries:
            ages = panel.ages(origins, request.delay, Hours.FORGOTTEN.steps(panel.step) + longest)
        served_by = _assign(frames, origins, request, ages if carries else None, longest)
        blank = np.full((len(origins), len(leads)), np.nan)
        parts = {"y_pred": blank.copy()}
        found = cls(predictors, frames, origins, request, parts, served_by, {}, fresh)
        for at, (predictor, frame) in enumerate(zip(predictors, frames, strict=True)):
            if len(own := np.flatnonzero(served_by == at)) == 0:
                continue
            rows = predictor.row_model.rows(frame, origins[own], leads.max())
            found.rows[at] = rows = predictor.carried(rows, ages[own], request.delay, longest)
            for name, part in found._forecast(at, rows).items():
                found.parts.setdefault(name, blank.copy())[own] = part
        return found

    def _forecast(self, at: int, rows: Rows) -> dict[str, np.ndarray]:
        """Return one predictor's forecasts of these rows."""
        predictor, request = self.predictors[at], self.request
        if self.fresh is None:
            return predictor.forecast(rows, request.leads, request.components)
        now = rows.frame.panel.clock(rows.origins) - request.delay
        return in_turn(predictor, rows, request.leads, self.fresh[at], now, request.learn)

    def in_chunks(self) -> Iterator[tuple[slice, Self]]:
        """Yield runs of origins whose distributions take little memory, with their places."""
        size = max(_MOST_AT_ONCE // len(self.request.leads), 1)
        for first in range(0, len(self.origins), size):
            chunk, rows = slice(first, first + size), {}
            for at, own in self.rows.items():
                ends = np.searchsorted(np.flatnonzero(self.served_by == at), [first, first + size])
                if ends[0] < ends[1]:
                    rows[at] = own.take(slice(*ends))
            parts = {name: part[chunk] for name, part in self.parts.items()}
            origins, served_by = self.origins[chunk], self.served_by[chunk]
            yield chunk, replace(self, origins=origins, parts=parts, served_by=served_by, rows=rows)

    def distribution(self) -> Distribution:
        """Give each forecast the errors of its predictor, and allow for what is in doubt."""
        leads, y_pred, panel = self.request.leads, self.parts["y_pred"], self.frames[0].panel
        ranks = []
        for predictor, frame in zip(self.predictors, self.frames, strict=True):
            if predictor.errors is None or predictor.errors.ranks is None:
                raise NotCalibratedError(
                    "Intervals and probabilities need a fit with calibrate=True, on a series that "
                    "is not too short to leave some held-out errors."
                )
            ranks.append(predictor.errors.ranks_at(leads, frame, predictor.row_model))
        known = self.origins - self.request.delay
        jumps = panel.findings.jumps[self.origins]
        jumps[:, 0] = panel.findings.jumps[known, 0]
        spread, errors = np.full(y_pred.shape, np.nan), Mixture.single(y_pred.shape)
        in_doubt, cases = np.empty(0, dtype=np.int64), np.empty((0, len(leads), N_CASES))
        for at, rows in self.rows.items():
            own = np.flatnonzero(self.served_by == at)
            parts = {name: part[own] for name, part in self.parts.items()}
            spread[own], mixture = self.predictors[at].spread(rows, leads, parts)
            errors = mixture if len(own) == len(spread) else errors.with_origins(own, mixture)
            doubts = np.flatnonzero(jumps[own].any(axis=1) | rows.ahead_variance.any(axis=(1, 2)))
            if len(doubts):
                more = self._cases(at, rows.take(doubts), y_pred[own[doubts]], jumps[own[doubts]])
                in_doubt, cases = np.append(in_doubt, own[doubts]), np.concatenate([cases, more])
        support = panel.support(known, self.frames[0].layout.length)
        usual = Distribution(y_pred, spread, errors, support, ranks, self.served_by)
        surprise = np.where(self.served_by < 0, 0.0, panel.findings.surprise[known])
        wanders = (panel.findings.offsets[known] != 0) | (self.frames[0].layout.anchor is not None)
        steps = np.where(wanders[:, None], leads, np.minimum(leads, _EVENT_STEPS))
        return with_events(usual, steps, surprise, in_doubt, cases)

    def _cases(self, at: int, rows: Rows, y_pred: np.ndarray, jumps: np.ndarray) -> np.ndarray:
        """Return how far the values in doubt may move the forecasts, as (origin, lead, case).

        They are undecided ``jumps``, as (origin, column), and inputs missing in the steps ahead.
        """
        predictor = self.predictors[at]
        cases = jump_cases(predictor.moved_by(jumps, rows, self.request.leads, y_pred))
        if rows.ahead_variance.any():
            moved = self._forecast(at, predictor.with_possible_inputs(rows))["y_pred"]
            cases += moved.reshape(len(y_pred), N_CASES, -1).transpose(0, 2, 1) - y_pred[..., None]
        return cases


def _assign(
    frames: Sequence[Frame],
    origins: np.ndarray,
    request: Request,
    ages: np.ndarray | None,
    longest: int,
) -> np.ndarray:
    """Return each origin's predictor: the first if any input tells something, else the last.

    With nothing to forecast from it is -1.
    """
    if request.n_supposed:  # Even after a stretch of unknown inputs, the earlier ones count.
        return np.zeros(len(origins), dtype=np.int64)
    layout, panel = frames[0].layout, frames[0].panel
    window = np.arange(1 - layout.length, 1)
    empty = np.isnan(panel.later(origins, window, layout.windowed)).all(axis=1)
    ahead = panel.later(origins, np.arange(1, request.leads.max() + 1), layout.known)
    alone, none = empty[:, 1:].all(axis=1) & np.isnan(ahead).all(axis=(1, 2)), empty[:, 0]
    if ages is not None:
        none = empty[:, 1:].all(axis=1) & (ages >= max(layout.length, 2))
        if layout.anchor is not None:  # The inputs cannot tell where a wandering level has gone.
            none |= ages > longest
    # The screen never costs a forecast.
    read = np.maximum(origins[:, None] + window[: max(layout.length - request.delay, 0)], 0)
    none = none & ~panel.findings.set_aside[read, 0].any(axis=1)
    return np.where(none, -1, np.where(alone, len(frames) - 1, 0))
