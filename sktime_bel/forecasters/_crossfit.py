"""Errors to calibrate on: each run of targets is forecast by models fitted to the other runs."""

import warnings
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sktime_bel.forecasters._calibration import Calibrator
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._plan import FEWEST_EXAMPLES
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
        self.frame, self.leads = training.frame, leads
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
        targets = origins[:, None] + leads
        observed = np.pad(frame.series.values[:, 0], (0, leads.max()), constant_values=np.nan)
        observed = observed[targets]
        queries = final.queries(frame, origins, frame.ahead(origins, leads.max()))
        some = slice(None, None, 1 + len(origins) // LONG)

        def forecast(job: tuple[int | None, LeadModels]) -> np.ndarray:
            fold, tier = job
            tier = tier.having_observed(frame)[1]
            if fold is None:
                return tier.forecast(queries.take(some), leads)["y_pred"]
            forecasts = np.full(targets.shape, np.nan)
            held = (self.fold_at[targets] == fold) & ~np.isnan(observed)
            if len(rows := np.flatnonzero(held.any(axis=1))):
                forecasts[rows] = tier.forecast(queries.take(rows), leads)["y_pred"]
            return np.where(held, forecasts, np.nan)

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The recursive forecast has run away")
            *by_fold, finals = mapper(
                forecast, [*zip(self.folds, folds, strict=True), (None, final)]
            )
        forecasts = reduce(np.fmax, by_fold, np.full(targets.shape, np.nan))
        # The errors will be added to the final model's forecasts, and a long recursion of that
        # model may settle at another level than the folds' do.
        forecasts += np.ma.masked_invalid(finals - forecasts[some]).mean(axis=0).filled(0.0)
        z = final.filler.standardised(queries.shared[some])
        z -= z.mean(axis=0)
        # How the forecasts follow each column, and so what they lose when a gap takes it.
        gram = z.T @ z + 1e-6 * len(z) * np.eye(z.shape[1])
        sensitivity = np.linalg.solve(gram, z.T @ (finals - finals.mean(axis=0))).T
        errors = observed - forecasts
        return Calibrator.fit(
            queries.windows_in_units, leads, forecasts, errors, sensitivity, mapper
        )


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Keep enough runs of rows, from all over, for a model nearly as good as the full one."""
    share = min(_MOST_EXAMPLES / max(len(rows), 1), 1.0)
    return rows[np.arange(len(rows)) % 1000 < 1000 * share]
