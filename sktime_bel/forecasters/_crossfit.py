"""Errors to calibrate on: each run of targets is forecast by models fitted to the other runs."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from sktime_bel.context import Frame, PanelFrame
from sktime_bel.forecasters._calibration import Calibrator
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._nowcast import Nowcaster
from sktime_bel.forecasters._plan import FEWEST_EXAMPLES, Plan
from sktime_bel.forecasters._queries import Queries
from sktime_bel.forecasters._rehearsal import Trial, rehearsed, tail_sizes
from sktime_bel.forecasters._training import Training, sample
from sktime_bel.forecasters._weights import across_time, promising, supported
from sktime_bel.forecasters._widening import Widening

#: From here on a series is long: half of it fits nearly as well as all, and threads pay.
LONG = 5000
# Over ten or more leads, so that a long horizon costs no more memory.
_MOST_ERRORS = 2_000_000
# Rows with context take longer to forecast, and neighbouring errors say much the same.
_MOST_ORIGINS_WITH_CONTEXT = 40_000
_MOST_EXAMPLES = 30_000
_RUNS_PER_FOLD = 6
_NOWCAST_ORIGINS, _REHEARSED_AT_ONCE = 1500, 100_000


class CrossFit:
    """The folds of one tier."""

    def __init__(self, training: Training, plan: Plan) -> None:
        # The errors are those of the series as the models see it, without any shift of level.
        self.frame, self.plan = copy(training.frame), plan
        self.frame.series = replace(self.frame.series, offsets=None, alarms=None)
        self.folds: dict[int, Training] = {}
        anchored = self.frame.layout.trend is not None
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

    def weights(self, final: LeadModels, folds: list[LeadModels], mapper: Any) -> np.ndarray:
        """Return how far the corrections to the anchor should count, at each lead from 1 on."""
        leads = self.plan.weighed_leads
        weights = np.zeros(leads.max())
        if folds:
            queries = self._queries(final, self.frame, self._origins(leads), leads)
            folds = list(mapper(lambda tier: tier.having_observed(self.frame)[1], folds))
            forecasts = self._held_out(final, folds, queries, leads, mapper)
            corrections = queries.standard(leads, forecasts)[0]
            errors = queries.standard(leads, self._observed(queries.origins, leads))[0]
            weights[leads - 1] = supported(corrections, errors, leads)
            if isinstance(self.frame, PanelFrame):
                weights[leads - 1] *= across_time(self.frame.typical_length, leads)
        return weights

    def calibrate(
        self, final: LeadModels, folds: list[LeadModels], nowcaster: Nowcaster | None, mapper: Any
    ) -> Calibrator:
        """Learn the errors of the folds' tiers, for use with the final one."""
        frame, leads = self.frame, self.plan.calibrated_leads(len(self.frame.series.values))
        queries = self._queries(final, frame, self._origins(leads), leads)
        some = slice(None, None, 1 + len(queries.origins) // LONG)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The recursive forecast has run away")
            final, *folds = mapper(lambda tier: tier.having_observed(frame)[1], [final, *folds])
            held_out = self._held_out(final, folds, queries, leads, mapper)
            forecasts = queries.standard(leads, held_out)[0]
            few = queries.take(some)
            finals = few.standard(leads, final.forecast(few, leads)["y_pred"])[0]
            # The errors will be added to the final model's forecasts, and a long recursion of that
            # model may settle at another level than the folds' do.
            shift = np.ma.masked_invalid(finals - forecasts[some]).mean(axis=0).filled(0.0)
            forecasts += shift
            errors = queries.standard(leads, self._observed(queries.origins, leads))[0] - forecasts
            sensitivity = _sensitivity(final.filler.standardised(few.shared), finals)
            growth = self._growth(final)
            calibrator = Calibrator.fit(
                queries, leads, forecasts, errors, sensitivity, growth, mapper
            )

            def trial(damaged: Frame, origins: np.ndarray) -> Trial:
                return outcome(self._queries(final, damaged, origins, leads))

            def outcome(queries: Queries) -> Trial:
                forecasts = self._held_out(final, folds, queries, leads, mapper)
                forecasts += shift * queries.standard(leads, forecasts)[1]
                return Trial(queries, forecasts, self._observed(queries.origins, leads) - forecasts)

            calibrator = rehearsed(calibrator, final.filler, frame, leads, trial)
            if nowcaster and calibrator.leads:
                few = queries.take(sample(np.arange(len(queries.origins)), _NOWCAST_ORIGINS))
                calibrator.widening = _widening(calibrator, final, nowcaster, few, leads, outcome)
            return calibrator

    def _growth(self, final: LeadModels) -> np.ndarray:
        """Return how the size of an error should grow with the lead, also across a window's gap."""
        n_steps = self.plan.reach + final.layout.length
        if final.layout.trend:
            variances = self.frame.variances(n_steps)
        elif final.recursion and not final.layout.bare:
            variances = final.recursion.variances(n_steps)
        else:
            variances = np.arange(1.0, n_steps + 1)  # As in a random walk.
        return np.sqrt(variances / variances[0]) if variances[0] > 0 else np.ones(n_steps)

    def _origins(self, leads: np.ndarray) -> np.ndarray:
        frame = self.frame
        origins = frame.complete(0)
        if frame.layout.trend and not self.folds:  # The anchor alone needs no whole window.
            origins = np.flatnonzero(~np.isnan(frame.series.values[:, 0]))[1:]
        most = min(len(origins), _MOST_ERRORS // max(len(leads), 10))
        origins = origins[np.arange(most) * len(origins) // most]
        return origins if frame.layout.bare else sample(origins, _MOST_ORIGINS_WITH_CONTEXT)

    def _observed(self, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        padded = np.pad(self.frame.series.values[:, 0], (0, leads.max()), constant_values=np.nan)
        return padded[origins[:, None] + leads]

    def _queries(
        self, final: LeadModels, frame: Frame, origins: np.ndarray, leads: np.ndarray
    ) -> Queries:
        return final.queries(frame, origins, self.frame.ahead(origins, leads.max()))

    def _held_out(
        self,
        final: LeadModels,
        folds: list[LeadModels],
        queries: Queries,
        leads: np.ndarray,
        mapper: Any,
    ) -> np.ndarray:
        """Forecast each observed target with the fold that has not learned it; others are NaN."""
        seen = ~np.isnan(self._observed(queries.origins, leads))
        if final.weights is not None and not final.weights.any():  # The anchor has learned none.
            return np.where(seen, final.forecast(queries, leads)["y_pred"], np.nan)
        fold_of = self._fold_at(queries.origins[:, None] + leads)

        def forecast(fold: int, tier: LeadModels) -> np.ndarray:
            forecasts, held = np.full(seen.shape, np.nan), (fold_of == fold) & seen
            if len(rows := np.flatnonzero(held.any(axis=1))):
                forecasts[rows] = tier.forecast(queries.take(rows), leads)["y_pred"]
            return np.where(held, forecasts, np.nan)

        return reduce(np.fmax, mapper(forecast, self.folds, folds), np.full(seen.shape, np.nan))


def _widening(
    calibrator: Calibrator,
    tier: LeadModels,
    nowcaster: Nowcaster,
    whole: Queries,
    leads: np.ndarray,
    outcome: Callable[[Queries], Trial],
) -> Widening:
    """Hide the last targets of whole rows, and measure the errors of what follows."""
    by_lead = calibrator.errors_for(np.append(leads[0], leads))[0]
    n_origins = len(whole.origins)
    # On a short series a call costs more than its rows do, so rehearsals share one.
    group = max(_REHEARSED_AT_ONCE // (n_origins * len(leads)), 1)

    def together(ages: np.ndarray, blind: np.ndarray) -> np.ndarray:
        queries = whole.take(np.tile(np.arange(n_origins), len(ages)))
        queries = nowcaster.carried(tier, queries, ages.repeat(n_origins), blind.repeat(n_origins))
        _, forecasts, errors = outcome(queries)
        errors = errors / calibrator.spreads(queries, tier.filler, leads, forecasts)
        values, observed = tier.nowcast(queries), whole.frame.series.values[queries.origins, 0]
        own = (observed - values) / calibrator.nowcast_spreads(queries, tier.filler, values)
        by_rehearsal = np.split(np.column_stack([own, errors]), len(ages))
        return tail_sizes(np.hstack(by_rehearsal), by_lead * len(ages)).reshape(len(ages), -1)

    def sizes(ages: np.ndarray, blind: np.ndarray) -> np.ndarray:
        firsts = range(0, len(ages), group)
        return np.vstack([together(ages[k : k + group], blind[k : k + group]) for k in firsts])

    return Widening.fit(leads, sizes, len(nowcaster.news) > 0)


def _sensitivity(z: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Return how each lead's forecasts follow each column, and so what a gap in it costs them."""
    z = z - z.mean(axis=0)
    gram = z.T @ z + 1e-6 * len(z) * np.eye(z.shape[1])
    return np.linalg.solve(gram, z.T @ (forecasts - forecasts.mean(axis=0))).T


def _thinned(rows: np.ndarray) -> np.ndarray:
    """Keep enough runs of rows, from all over, for a model nearly as good as the full one."""
    share = min(_MOST_EXAMPLES / max(len(rows), 1), 1.0)
    return rows[np.arange(len(rows)) % 1000 < 1000 * share]
