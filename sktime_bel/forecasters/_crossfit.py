"""Errors to calibrate on: each run of targets is forecast by models fitted to the other runs."""

import warnings
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sktime_bel.context import Frame
from sktime_bel.forecasters._calibration import Calibrator
from sktime_bel.forecasters._leads import LeadModels, Queries
from sktime_bel.forecasters._plan import FEWEST_EXAMPLES
from sktime_bel.forecasters._rehearsal import Trial, rehearsed
from sktime_bel.forecasters._training import Training, sample

#: From here on a series is long: half of it fits nearly as well as all, and threads pay.
LONG = 5000
# Over ten or more leads, so that a long horizon costs no more memory.
_MOST_ERRORS = 2_000_000
# Rows with context take longer to forecast, and neighbouring errors say much the same.
_MOST_ORIGINS_WITH_CONTEXT = 40_000
_MOST_EXAMPLES = 30_000
_RUNS_PER_FOLD = 6


class CrossFit:
    """The folds of one tier."""

    def __init__(self, training: Training, leads: np.ndarray) -> None:
        # The errors are those of the series as the models see it, without any shift of level.
        self.frame, self.leads = copy(training.frame), leads
        self.frame.series = replace(self.frame.series, offsets=None)
        # Runs are of equally many examples, so that a long gap cannot leave a fold empty.
        times = next(rows + lead for lead, rows in training.examples.items())
        n_folds = 2 if len(times) >= LONG else 4
        n_runs = min(n_folds * _RUNS_PER_FOLD, len(times))
        edges = times[np.arange(1, n_runs) * len(times) // n_runs]
        steps = np.arange(len(self.frame.series.values) + leads.max())
        self.fold_at = np.searchsorted(edges, steps, "right") % n_folds
        self.folds: dict[int, Training] = {}
        for fold in range(n_folds):
            kept = {
                lead: _thinned(rows[self.fold_at[rows + lead] != fold])
                for lead, rows in training.examples.items()
            }
            if min(map(len, kept.values())) >= 2 * FEWEST_EXAMPLES:
                self.folds[fold] = replace(training, examples=kept)

    def calibrate(self, final: LeadModels, folds: list[LeadModels], mapper: Any) -> Calibrator:
        """Learn the errors of the folds' tiers, for use with the final one."""
        frame, leads = self.frame, self.leads
        origins = frame.complete(0)
        most = min(len(origins), _MOST_ERRORS // max(len(leads), 10))
        origins = origins[np.arange(most) * len(origins) // most]
        if not frame.layout.bare:
            origins = sample(origins, _MOST_ORIGINS_WITH_CONTEXT)
        queries = self._queries(final, frame, origins)
        some = slice(None, None, 1 + len(origins) // LONG)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The recursive forecast has run away")
            final, *folds = mapper(lambda tier: tier.having_observed(frame)[1], [final, *folds])
            forecasts = self._held_out(folds, queries, mapper)
            finals = final.forecast(queries.take(some), leads)["y_pred"]
            # The errors will be added to the final model's forecasts, and a long recursion of that
            # model may settle at another level than the folds' do.
            shift = np.ma.masked_invalid(finals - forecasts[some]).mean(axis=0).filled(0.0)
            forecasts += shift
            errors = self._observed(origins) - forecasts
            sensitivity = _sensitivity(final.filler.standardised(queries.shared[some]), finals)
            calibrator = Calibrator.fit(queries, leads, forecasts, errors, sensitivity, mapper)

            def trial(damaged: Frame, origins: np.ndarray) -> Trial:
                queries = self._queries(final, damaged, origins)
                forecasts = self._held_out(folds, queries, mapper) + shift
                return Trial(queries, forecasts, self._observed(origins) - forecasts)

            return rehearsed(calibrator, final.filler, frame, leads, trial)

    def _observed(self, origins: np.ndarray) -> np.ndarray:
        padded = np.pad(
            self.frame.series.values[:, 0], (0, self.leads.max()), constant_values=np.nan
        )
        return padded[origins[:, None] + self.leads]

    def _queries(self, final: LeadModels, frame: Frame, origins: np.ndarray) -> Queries:
        return final.queries(frame, origins, self.frame.ahead(origins, self.leads.max()))

    def _held_out(self, folds: list[LeadModels], queries: Queries, mapper: Any) -> np.ndarray:
        """Forecast each observed target with the fold that has not learned it; others are NaN."""
        fold_of = self.fold_at[queries.origins[:, None] + self.leads]
        seen = ~np.isnan(self._observed(queries.origins))

        def forecast(fold: int, tier: LeadModels) -> np.ndarray:
            forecasts, held = np.full(seen.shape, np.nan), (fold_of == fold) & seen
            if len(rows := np.flatnonzero(held.any(axis=1))):
                forecasts[rows] = tier.forecast(queries.take(rows), self.leads)["y_pred"]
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
