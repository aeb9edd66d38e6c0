"""Forecasting from any origins of a panel: which predictor serves each, and how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.distributions import N_CASES, Distribution, jump_cases, with_events
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._error_model import NotCalibratedError
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._learning import Examples, factors_for, in_turn
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows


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
    #: What recalibration multiplies each spread by.
    factors: np.ndarray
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
        parts, factors = {"y_pred": blank.copy()}, np.ones(blank.shape)
        found = cls(predictors, frames, origins, request, parts, served_by, {}, factors, fresh)
        for at, (predictor, frame) in enumerate(zip(predictors, frames, strict=True)):
            if len(own := np.flatnonzero(served_by == at)) == 0:
                continue
            rows = predictor.row_model.rows(frame, origins[own], leads.max())
            found.rows[at] = rows = predictor.carried(rows, ages[own], request.delay, longest)
            parts, found.factors[own] = found._forecast(at, rows)
            for name, part in parts.items():
                found.parts.setdefault(name, blank.copy())[own] = part
        return found

    def _forecast(self, at: int, rows: Rows) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Return one predictor's forecasts of these rows, and its factors on their spreads."""
        predictor, request = self.predictors[at], self.request
        if self.fresh is None:
            factors = predictor.errors.factors if predictor.errors else {}
            parts = predictor.forecast(rows, request.leads, request.components)
            return parts, factors_for(request.leads, factors, 1)
        now = rows.frame.panel.clock(rows.origins) - request.delay
        found = in_turn(predictor, rows, request.leads, self.fresh[at], now, request.learn)
        return {"y_pred": found[0]}, found[1]

    def distribution(self) -> Distribution:
        """Give each forecast the errors of its predictor, and allow for what is in doubt."""
        leads, y_pred, panel = self.request.leads, self.parts["y_pred"], self.frames[0].panel
        models = [predictor.errors for predictor in self.predictors if predictor.errors]
        if not models:
            raise NotCalibratedError("Intervals and probabilities need a fit with calibrate=True.")
        shapes = np.array([[e.shape for e in model.errors_for(leads)[0]] for model in models])
        known = self.origins - self.request.delay
        jumps = panel.findings.jumps[self.origins]
        jumps[:, 0] = panel.findings.jumps[known, 0]
        spread, in_doubt = np.full(y_pred.shape, np.nan), np.empty(0, dtype=np.int64)
        cases = np.empty((0, len(leads), N_CASES))
        support = panel.support(known, self.frames[0].layout.length)
        for at, rows in self.rows.items():
            own, predictor = np.flatnonzero(self.served_by == at), self.predictors[at]
            spread[own] = predictor.spreads(rows, leads, y_pred[own])
            doubts = np.flatnonzero(jumps[own].any(axis=1) | rows.ahead_variance.any(axis=(1, 2)))
            if len(doubts):
                more = self._cases(at, rows.take(doubts), y_pred[own[doubts]], jumps[own[doubts]])
                in_doubt, cases = np.append(in_doubt, own[doubts]), np.concatenate([cases, more])
        ranks = [model.ranks_for(leads) for model in models]
        usual = Distribution(y_pred, spread * self.factors, shapes, self.served_by, support, ranks)
        surprise = np.where(self.served_by < 0, 0.0, panel.findings.surprise[known])
        return with_events(usual, leads, surprise, in_doubt, cases)

    def _cases(self, at: int, rows: Rows, y_pred: np.ndarray, jumps: np.ndarray) -> np.ndarray:
        """Return how far the values in doubt may move the forecasts, as (origin, lead, case).

        They are undecided ``jumps``, as (origin, column), and inputs missing in the steps ahead.
        """
        predictor = self.predictors[at]
        cases = jump_cases(predictor.moved_by(jumps, rows, self.request.leads, y_pred))
        if rows.ahead_variance.any():
            moved = self._forecast(at, predictor.with_possible_inputs(rows))[0]["y_pred"]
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
