"""Fitting the predictors: first their heads, and then what is learned from their errors."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from sktime_bel.distributions import MOST_PATHS, Ranks
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._sample_sizes import LONG, sample
from sktime_bel.engine._settings import Settings
from sktime_bel.engine._workers import Job, workers_for
from sktime_bel.engine.correction import fit_correction
from sktime_bel.engine.error_model import fit_errors
from sktime_bel.engine.features import Features
from sktime_bel.engine.heads import (
    HeldOut,
    Learner,
    Trainer,
    described_origins,
    measured_leads,
    trainer_for,
)
from sktime_bel.regressors import MixtureLearner

# Neighbouring origins make much the same errors, so a shorter series has no more paths than this.
_FEW_PATHS = 500


def fit_predictors(all_features: list[Features], settings: Settings) -> list[Predictor]:
    """Return a predictor for each set of features, of which the first is the main one."""
    n_rows = len(all_features[0].rows.values)
    with workers_for(settings, n_rows) as workers, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The recursive forecast has run away")
        trainers = [trainer_for(own, settings, own is all_features[0]) for own in all_features]
        workers.run("Fitting", [job for trainer in trainers for job in trainer.jobs()])

        # Each of the next jobs completes one field of a predictor, in place.
        predictors = []
        error_jobs: list[Job] = []
        nowcast_jobs: list[Job] = []
        for trainer in trainers:
            row_model, head, held_out, learner, booster = trainer.finish(workers)
            predictor = Predictor(trainer.layout, row_model, head)
            if held_out and booster:
                predictor.correction, held_out = fit_correction(held_out, booster)
            if held_out and not settings.passive:
                held_out = held_out.guided()
                predictor.blend = held_out.blend
            predictors.append(predictor)
            # On a curved scale, even a point forecast is the mean of the errors.
            is_linked = trainer.features.state.anchor.is_linked
            if held_out and (settings.calibrate or learner.corrects or is_linked):
                error_jobs.append(partial(_learn_errors, predictor, held_out, learner, settings))
            if len(trainers[0].layout.windowed) > 1:  # Inputs may be newer than the target.
                nowcast_jobs.append(partial(_learn_nowcasts, predictor, trainer))
        workers.run("Calibrating", error_jobs + nowcast_jobs)
    return predictors


def _learn_nowcasts(predictor: Predictor, trainer: Trainer) -> None:
    predictor.row_model = predictor.row_model.with_nowcasts(trainer.features, trainer.unfitted(1))


def _learn_errors(
    predictor: Predictor, held_out: HeldOut, learner: MixtureLearner, settings: Settings
) -> None:
    errors = fit_errors(held_out, predictor.row_model, learner, settings.passive)
    if errors is None:
        return
    predictor.errors = errors
    if errors.corrects and predictor.head.sample is not None:
        errors.sample = _sample_to_describe(predictor, held_out.rows.features, errors.knots)
    if settings.calibrate:
        errors.ranks = _ranks(predictor, held_out, settings)


def _sample_to_describe(
    predictor: Predictor, features: Features, knots: np.ndarray
) -> list[np.ndarray]:
    """Return what `ErrorModel.sample` holds."""
    rows = predictor.row_model.rows(features, described_origins(features), knots[-1])
    case = predictor.forecast_errors(rows, knots, predictor.forecast(rows, knots))
    arrays = (
        case.mixture_inputs.common,
        case.mixture_inputs.per_lead,
        case.terms.scales.log_activity,
    )
    # They are of order 1, and only describe. More digits would be a third of a small file.
    return [array.astype(np.float16) for array in arrays]


def _ranks(predictor: Predictor, held_out: HeldOut, settings: Settings) -> Ranks:
    """Measure how the leads' errors go together.

    The final models serve for that, since ranks hardly tell whether a model has seen the rows.
    """
    features = held_out.rows.features
    leads = measured_leads(settings, features.rows.sizes.max())
    origins = held_out.rows.origins
    origins = sample(origins, MOST_PATHS if len(origins) >= LONG else _FEW_PATHS)
    rows = predictor.row_model.rows(features, origins, leads.max())
    head = Learner(features, predictor.row_model).observe_all(predictor.head).as_of_origins
    watching = replace(predictor, head=head)
    if features.state.anchor.is_linked:  # Its unit of errors is near enough to their spread.
        baseline = rows.baseline(leads)
        response = watching.response(rows, leads)["y_pred"]
        return Ranks.of(
            leads, baseline.standard(rows.observed(leads)) - baseline.standard(response)
        )
    parts = watching.forecast(rows, leads)
    spread = watching.forecast_errors(rows, leads, parts).usual_distribution(parts["y_pred"]).spread
    with np.errstate(over="ignore"):
        errors = (rows.observed(leads) - parts["y_pred"]) / np.maximum(spread, 1e-300)
    return Ranks.of(leads, errors)
