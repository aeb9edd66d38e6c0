"""Errors to calibrate on: each run of targets is forecast by models fitted to the other runs."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sktime_bel.engine._error_model import ErrorModel
from sktime_bel.engine._learning import having_observed
from sktime_bel.engine._plan import FEWEST_EXAMPLES, Plan
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import Rows, sample
from sktime_bel.engine._training import Training
from sktime_bel.engine._weights import across_time, promising, supported

#: From here on a series is long: half of it fits nearly as well as all, and threads pay.
LONG = 5000
# Over ten or more leads, so that a long horizon costs no more memory.
_MOST_ERRORS = 2_000_000
# Rows with context take longer to forecast, and neighbouring errors say much the same.
_MOST_ORIGINS_WITH_CONTEXT = 40_000
_MOST_EXAMPLES = 30_000
_RUNS_PER_FOLD = 6


class CrossFit:
    """The folds of one predictor."""

    def __init__(self, training: Training, plan: Plan) -> None:
        self.frame, self.plan = training.frame, plan
        self.folds: dict[int, Training] = {}
        anchored = self.frame.layout.anchor is not None
        if promising(training) if anchored else plan.calibrate:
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
            transform = rows.transform(leads)
            corrections = transform.standard(self._held_out(folds, rows, leads, mapper))[0]
            errors = transform.standard(rows.observed(leads))[0]
            weights[leads - 1] = supported(corrections, errors, leads)
            if final.layout.pooled:
                weights[leads - 1] *= across_time(float(np.median(self.frame.panel.sizes)), leads)
        return weights

    def error_model(self, final: Predictor, folds: list[Predictor], mapper: Any) -> ErrorModel:
        """Learn the errors of the folds' predictors, for use with the final one."""
        leads = self.plan.calibrated_leads(self.frame.panel.sizes.max())
        rows = self._rows(final, leads)
        transform, some = rows.transform(leads), slice(None, None, 1 + len(rows.origins) // LONG)
        observed, few = rows.observed(leads), rows.take(some)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The recursive forecast has run away")
            if final.head.is_idle:  # The anchor has learned none of the targets.
                held_out = np.where(
                    np.isnan(observed), np.nan, final.forecast(rows, leads)["y_pred"]
                )
            else:
                held_out = self._held_out(folds, rows, leads, mapper)
            finals = having_observed(final, self.frame)[1].forecast(few, leads)["y_pred"]
        forecasts, finals = (
            transform.standard(held_out)[0],
            few.transform(leads).standard(finals)[0],
        )
        # The errors will be added to the final model's forecasts, and a long recursion of that
        # model may settle at another level than the folds' do.
        forecasts += np.ma.masked_invalid(finals - forecasts[some]).mean(axis=0).filled(0.0)
        errors = transform.standard(observed)[0] - forecasts
        # An event gets a widening of its own, and its errors would swamp all others.
        surprise = self.frame.panel.findings.surprise
        errors[surprise.take(rows.origins[:, None] + leads, mode="clip") != 0] = np.nan
        sensitivity = _sensitivity(final.row_model.row.standardised(few.shared), finals)
        growth = self._growth(final)
        return ErrorModel.fit(rows, leads, forecasts, errors, sensitivity, growth, mapper)

    def _growth(self, final: Predictor) -> np.ndarray:
        """Return how the size of an error should grow with the lead, also across a window's gap."""
        n_steps, dynamics = self.plan.horizon + final.layout.length, final.row_model.dynamics
        if final.layout.anchor is not None:
            variances = self.frame.anchor_variances(n_steps)
        elif dynamics and not final.layout.bare:
            variances = dynamics.variances(n_steps)
        else:
            variances = np.arange(1.0, n_steps + 1)  # As in a random walk.
        return np.sqrt(variances / variances[0]) if variances[0] > 0 else np.ones(n_steps)

    def _rows(self, final: Predictor, leads: np.ndarray) -> Rows:
        """Return the rows of the origins whose errors are measured."""
        frame = self.frame
        origins = frame.complete(0)
        if frame.layout.anchor is not None and not self.folds:  # That needs no whole window.
            origins = np.flatnonzero(~np.isnan(frame.panel.values[:, 0]))[1:]
        most = min(len(origins), _MOST_ERRORS // max(len(leads), 10))
        origins = origins[np.arange(most) * len(origins) // most]
        if not frame.layout.bare:
            origins = sample(origins, _MOST_ORIGINS_WITH_CONTEXT)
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


def _sensitivity(z: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Return how each lead's forecasts follow each column, and so what a gap in it costs them."""
    z = z - z.mean(axis=0)
    gram = z.T @ z + 1e-6 * len(z) * np.eye(z.shape[1])
    return np.linalg.solve(gram, z.T @ (forecasts - forecasts.mean(axis=0))).T


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Keep enough runs of rows, from all over, for a model nearly as good as the full one."""
    share = min(_MOST_EXAMPLES / max(len(rows), 1), 1.0)
    return rows[np.arange(len(rows)) % 1000 < 1000 * share]
