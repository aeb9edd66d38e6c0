"""Errors to calibrate on: each run of targets is forecast by models fitted to the other runs."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sktime_bel.engine._error_fitting import HeldOut
from sktime_bel.engine._learning import having_observed
from sktime_bel.engine._plan import FEWEST_EXAMPLES, Plan
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows, sample
from sktime_bel.engine._training import Training
from sktime_bel.engine._weights import anchor_weights, promising

#: From here on a series is long: half of it fits nearly as well as all, and threads pay.
LONG = 5000
# Neighbouring errors say much the same, and a long horizon should cost no more time or memory.
_MOST_ORIGINS, _MOST_ERRORS = 30_000, 2_000_000
_MOST_EXAMPLES = 30_000
_RUNS_PER_FOLD = 6


class CrossFit:
    """The folds of one predictor."""

    def __init__(self, training: Training, plan: Plan) -> None:
        self.frame, self.plan = training.frame, plan
        self.folds: dict[int, Training] = {}
        anchored = self.frame.layout.anchor is not None
        self.needs_errors = plan.calibrate or plan.is_guided(self.frame)
        if promising(training) if anchored else self.needs_errors:
            self._deal(training)

    def _deal(self, training: Training) -> None:
        # Runs are of equally many examples, so that a long gap cannot leave a fold empty.
        times = next(rows + lead for lead, rows in training.examples.items())
        n_folds = 2 if len(times) >= LONG else 4
        n_runs = min(n_folds * _RUNS_PER_FOLD, len(times))
        edges = times[np.arange(1, n_runs) * len(times) // n_runs]
        self.edges, self.n_folds = edges, n_folds
        for fold in range(n_folds):
            kept = {
                lead: _thinned(rows[self._fold_at(rows + lead) != fold])
                for lead, rows in training.examples.items()
            }
            if min(map(len, kept.values())) >= 2 * FEWEST_EXAMPLES:
                self.folds[fold] = replace(training, examples=kept)

    def _fold_at(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, positions, "right") % self.n_folds

    def weights(self, final: Predictor, folds: list[Predictor], mapper: Any) -> np.ndarray:
        """Return how far the corrections to the anchor should count, at each lead from 1 on."""
        leads = self.plan.weighed_leads
        weights = np.zeros(leads.max())
        if folds:
            rows = self._rows(final, leads)
            held_out = self._held_out(folds, rows, leads, mapper)
            weights[leads - 1] = anchor_weights(rows, leads, held_out)
        return weights

    def held_out(self, final: Predictor, folds: list[Predictor], mapper: Any) -> HeldOut:
        """Return the folds' forecasts at the knots, as they would stand for the final one's."""
        knots = self.plan.knots(self.frame.panel.sizes.max())
        rows = self._rows(final, knots)
        if final.head.is_idle:  # The anchor has learned none of the targets.
            return HeldOut(rows, knots, final.forecast(rows, knots)["y_pred"])
        forecasts = self._held_out(folds, rows, knots, mapper)
        # A long recursion of the final model may settle at another level than the folds' do.
        transform, some = rows.transform(knots), slice(None, None, 1 + len(forecasts) // 2000)
        finals = having_observed(final, self.frame)[1].forecast(rows.take(some), knots)["y_pred"]
        unit = transform.standard(forecasts)[1] + np.zeros(forecasts.shape)
        offsets = np.ma.masked_invalid((finals - forecasts[some]) / unit[some]).mean(axis=0)
        return HeldOut(rows, knots, rows.support.clip(forecasts + unit * offsets.filled(0.0)))

    def _rows(self, final: Predictor, leads: np.ndarray) -> Rows:
        """Return the rows of the origins whose errors are measured."""
        frame = self.frame
        origins = frame.complete(0)
        if frame.layout.anchor is not None and not self.folds:  # That needs no whole window.
            origins = np.flatnonzero(~np.isnan(frame.panel.values[:, 0]))[1:]
        origins = sample(origins, min(_MOST_ORIGINS, _MOST_ERRORS // int(leads.max()) + 1))
        return final.row_model.rows(frame, origins, leads.max())

    def _held_out(
        self, folds: list[Predictor], rows: Rows, leads: np.ndarray, mapper: Any
    ) -> np.ndarray:
        """Forecast each observed target with the fold that has not learned it; others are NaN."""
        seen, fold_of = (
            ~np.isnan(rows.observed(leads)),
            self._fold_at(rows.origins[:, None] + leads),
        )

        def forecast(fold: int, predictor: Predictor) -> np.ndarray:
            forecasts, held = np.full(seen.shape, np.nan), (fold_of == fold) & seen
            if len(at := np.flatnonzero(held.any(axis=1))):
                watching = having_observed(predictor, self.frame)[1]
                forecasts[at] = watching.forecast(rows.take(at), leads)["y_pred"]
            return np.where(held, forecasts, np.nan)

        return reduce(np.fmax, mapper(forecast, self.folds, folds), np.full(seen.shape, np.nan))


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Keep enough runs of rows, from all over, for a model nearly as good as the full one."""
    share = min(_MOST_EXAMPLES / max(len(rows), 1), 1.0)
    return rows[np.arange(len(rows)) % 1000 < 1000 * share]
