"""Fitting a regressor for each lead. Its held-out errors come from refits without each fold."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from sktime_bel.engine._sample_sizes import FEWEST_EXAMPLES, LONG, SHORT, PerColumn, sample
from sktime_bel.engine._settings import Settings
from sktime_bel.engine._workers import Job, Workers
from sktime_bel.engine.features import Features
from sktime_bel.engine.heads._head import Head
from sktime_bel.engine.heads._held_out import HeldOut
from sktime_bel.engine.heads._leads import Examples, knots_among, measured_leads, per_lead_examples
from sktime_bel.engine.heads._online import Learner
from sktime_bel.engine.heads._recursion import recursion_steps
from sktime_bel.engine.heads._trainer import MOST_IN_BAND, Trained, Trainer
from sktime_bel.engine.heads._training_set import TrainingSet
from sktime_bel.engine.heads._weights import anchor_weights
from sktime_bel.engine.row_model import RowModel, Rows
from sktime_bel.protocols import ChoosesSettings, FitsBands, offers
from sktime_bel.regressors import Folds, MixtureLearner

# A band reaches to so many times its first lead: leads further apart need other directions.
_BAND_RATIO = 8
# A lead joins a band only if each lead keeps this share of its examples.
_KEPT = 0.9
_RUNS_PER_FOLD = 6
# These bound the time: a fold's examples, the origins whose errors are measured, and those errors.
_MOST_EXAMPLES = 30_000
_MOST_ORIGINS = 30_000
_MOST_ERRORS = 2_000_000
# So many origins show at which level the final model's forecasts lie.
_LEVEL_ORIGINS = 2000
# On a short series, least squares must save this share of the anchor's squared error, on rows that
# it has not seen, for the regressor to be tried at all.
_PROMISING = 0.25


@dataclass
class _Fit:
    """The models of one set of examples: all of them, or those outside one fold."""

    examples: Examples
    row_model: RowModel
    models: dict[int, Any] = field(default_factory=dict)


class PerLeadTrainer(Trainer):
    def __init__(self, features: Features, settings: Settings) -> None:
        super().__init__(features, settings)
        examples, waypoints = per_lead_examples(features, settings)
        self.empty_head.waypoints = waypoints
        self.empty_head.feeds_back = self.layout.is_bare and settings.strategy != "auto"
        self.final = _Fit(examples, self.row_model)

        # The folds are cut by the targets' times, so that no lead learns what another is judged on.
        first_lead, origins = next(iter(examples.items()))
        self.target_times = origins + first_lead
        self.folds = Folds(len(origins), 2 if len(origins) >= LONG else 4, _RUNS_PER_FOLD)
        corrects_anchor = self.layout.policy.corrects_anchor
        is_guided = bool(features.rows.schema.guidance) and not settings.passive
        self.needs_errors = settings.calibrate or is_guided or features.state.anchor.is_linked
        needs_folds = self._is_promising() if corrects_anchor else self.needs_errors
        self.without_fold = self._without_each_fold() if needs_folds else {}
        #: With no held-out errors to support them, corrections are known to count for nothing.
        self.is_idle = corrects_anchor and not self.without_fold

    def _is_promising(self) -> bool:
        """Tell whether the anchor may leave something to learn."""
        if self.settings.strategy == "direct" or len(self.final.examples[1]) >= SHORT:
            return True
        origins = self.final.examples[1]
        X = self.row_model.example_rows(self.features, origins, [1])
        errors = self.features.targets(origins, 1)
        if len(X) < PerColumn.TO_JUDGE_A_FIT.needs(X.shape[1] + 1):
            return False
        left = Folds.leave_one_out(X, errors)
        return bool(left @ left < (1 - _PROMISING) * (errors @ errors))

    def _without_each_fold(self) -> dict[int, _Fit]:
        fits = {}
        for fold in range(self.folds.n_folds):
            examples = {}
            for lead, origins in self.final.examples.items():
                is_outside = self.folds.at_times(self.target_times, origins + lead) != fold
                examples[lead] = _thinned(origins[is_outside])
            if min(map(len, examples.values())) >= 2 * FEWEST_EXAMPLES:
                fits[fold] = _Fit(examples, self.row_model)
        return fits

    def jobs(self) -> list[Job]:
        jobs: list[Job] = []
        for fit in (self.final, *self.without_fold.values()):
            jobs.append(partial(self._fit_dynamics, fit))
            if self.is_idle:
                continue
            if self._fits_bands(fit.examples):
                jobs += [partial(self._fit_band, fit, *band) for band in self._bands(fit.examples)]
            else:
                jobs += [partial(self._fit_lead, fit, lead) for lead in fit.examples]
        return jobs

    def _first_lead_examples(self, fit: _Fit) -> np.ndarray:
        return fit.examples[1] if 1 in fit.examples else self.features.origins.examples(1)

    def _fit_dynamics(self, fit: _Fit) -> None:
        fit.row_model = self.row_model.with_dynamics(self.features, self._first_lead_examples(fit))

    def _regressor(self, fit: _Fit, lead: int) -> Any:
        if fit is not self.final and offers(self.settings.regressor, ChoosesSettings):
            return self.final.models[lead].with_chosen_settings()
        return self.unfitted(lead)

    def _training_set(self, fit: _Fit, lead: int) -> TrainingSet:
        origins = fit.examples[lead]
        X = self.row_model.example_rows(self.features, origins, [lead])
        y = self.features.targets(origins, lead)
        if self.layout.policy.robust:
            y = self.drawn_in(X, y)
        return TrainingSet(self._regressor(fit, lead), X, y, self.features.rows.times(origins))

    def _fit_lead(self, fit: _Fit, lead: int) -> None:
        fit.models[lead] = self._training_set(fit, lead).model

    def _fits_bands(self, examples: Examples) -> bool:
        regressor = self.settings.regressor
        if self.layout.is_bare or not offers(regressor, FitsBands):
            return False
        return regressor.shares_work(min(map(len, examples.values())), self.layout.width)

    def _bands(self, examples: Examples) -> list[tuple[list[int], np.ndarray]]:
        """Group neighbouring leads, and give each group the origins that all of them have."""
        bands: list[tuple[list[int], np.ndarray]] = []
        for lead, origins in examples.items():
            # Lead 1 matters most, and the rules must see an input that is known ahead.
            if bands and bands[-1][0] != [1] and not self.layout.known:
                leads, common = bands[-1]
                common = common[np.isin(common, origins, kind="table")]
                is_near = lead <= _BAND_RATIO * leads[0] and len(leads) < MOST_IN_BAND
                if is_near and len(common) >= _KEPT * max(len(origins), len(examples[leads[0]])):
                    bands[-1] = ([*leads, lead], common)
                    continue
            bands.append(([lead], origins))
        return bands

    def _fit_band(self, fit: _Fit, leads: list[int], origins: np.ndarray) -> None:
        models = [self._regressor(fit, lead) for lead in leads]
        self.settings.regressor.fit_band(models, self.band(leads, origins))
        fit.models.update(zip(leads, models, strict=True))

    def finish(self, workers: Workers) -> Trained:
        head, *heads = workers.map(self._head, [self.final, *self.without_fold.values()])
        fold_heads = dict(zip(self.without_fold, heads, strict=True))
        if self.layout.policy.corrects_anchor:
            head.weights = self._weights(fold_heads, workers)
            for fold_head in heads:
                fold_head.weights = head.weights
        held_out = self._held_out(head, fold_heads, workers) if self.needs_errors else None
        return Trained(self.final.row_model, head, held_out, MixtureLearner())

    def _head(self, fit: _Fit) -> Head:
        head = replace(self.empty_head, models=dict(sorted(fit.models.items())))
        if self.is_idle:
            head.postponed = {lead: self._training_set(fit, lead) for lead in fit.examples}
        continues = not head.feeds_back and head.strategy != "direct"
        if continues and not self.layout.policy.corrects_anchor:
            origins = self._first_lead_examples(fit)
            head.recursion_steps = recursion_steps(head, fit.row_model, self.features, origins)
        return head

    def _weights(self, fold_heads: dict[int, Head], workers: Workers) -> np.ndarray:
        """Return how far the corrections to the anchor should count, at each lead from 1 on."""
        leads = measured_leads(self.settings)
        weights = np.zeros(leads.max())
        if fold_heads:
            rows = self._measured_rows(leads)
            forecasts = self._cross_forecasts(fold_heads, rows, leads, workers)
            weights[leads - 1] = anchor_weights(rows, leads, forecasts)
        return weights

    def _held_out(self, head: Head, fold_heads: dict[int, Head], workers: Workers) -> HeldOut:
        """Return the folds' forecasts at the knots, as they would stand for the final head's."""
        knots = knots_among(measured_leads(self.settings, self.features.rows.sizes.max()))
        rows = self._measured_rows(knots)
        if not head.weights.any():  # The anchor stands alone, and has learned none of the targets.
            return HeldOut(rows, knots, self._forecast(head, self.final, rows, knots))
        forecasts = self._cross_forecasts(fold_heads, rows, knots, workers)
        # A long recursion of the final model may settle at another level than the folds' do.
        some = slice(None, None, 1 + len(forecasts) // _LEVEL_ORIGINS)
        finals = self._forecast(head, self.final, rows.take(some), knots)
        of_some = rows.take(some).baseline(knots)
        differences = of_some.standard(finals) - of_some.standard(forecasts[some])
        bias = np.ma.masked_invalid(differences).mean(axis=0).filled(0.0)
        forecasts = rows.baseline(knots).moved(forecasts, bias)
        return HeldOut(rows, knots, rows.support.clip(forecasts))

    def _measured_rows(self, leads: np.ndarray) -> Rows:
        """Return the rows of the origins whose errors are measured."""
        origins = self.features.origins.examples(0)
        if self.is_idle:  # An anchor alone needs no whole window.
            origins = np.flatnonzero(~np.isnan(self.features.rows.values[:, 0]))[1:]
        origins = sample(origins, min(_MOST_ORIGINS, _MOST_ERRORS // int(leads.max()) + 1))
        return self.row_model.rows(self.features, origins, leads.max())

    def _cross_forecasts(
        self, fold_heads: dict[int, Head], rows: Rows, leads: np.ndarray, workers: Workers
    ) -> np.ndarray:
        """Forecast each observed target with the head that has not learned it; others are NaN."""
        folds = self.folds.at_times(self.target_times, rows.origins[:, None] + leads)
        folds[np.isnan(rows.observed(leads))] = -1
        found = np.full(folds.shape, np.nan)

        def forecast_fold(fold: int) -> None:
            is_held = folds == fold
            at = np.flatnonzero(is_held.any(axis=1))
            if len(at):
                fit = self.without_fold[fold]
                forecasts = self._forecast(fold_heads[fold], fit, rows.take(at), leads)
                found[is_held] = forecasts[is_held[at]]

        list(workers.map(forecast_fold, fold_heads))
        return found

    def _forecast(self, head: Head, fit: _Fit, rows: Rows, leads: np.ndarray) -> np.ndarray:
        watching = Learner(self.features, fit.row_model).observe_all(head).as_of_origins
        return watching.forecast(rows, fit.row_model.dynamics, leads)["y_pred"]


def _thinned(origins: np.ndarray) -> np.ndarray:
    """Keep enough runs of examples, from all over, for a model nearly as good as the full one."""
    share = min(_MOST_EXAMPLES / max(len(origins), 1), 1.0)
    return origins[np.arange(len(origins)) % 1000 < 1000 * share]
