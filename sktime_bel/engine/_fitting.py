"""Fitting the predictors and their error models, with the jobs spread over threads."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from joblib import cpu_count

from sktime_bel._progress import report
from sktime_bel._threads import one_thread
from sktime_bel.distributions import MOST_PATHS, Ranks
from sktime_bel.engine._all_leads import AllLeadsTraining
from sktime_bel.engine._crossfit import LONG, CrossFit
from sktime_bel.engine._error_fitting import HeldOut, fit_errors
from sktime_bel.engine._error_model import ErrorModel
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._learning import having_observed
from sktime_bel.engine._plan import Plan
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._rows import sample
from sktime_bel.engine._rule_text import described_origins
from sktime_bel.engine._series import Screened
from sktime_bel.engine._training import Training
from sktime_bel.protocols import ChoosesSettings, LearnsAlongPath, offers
from sktime_bel.regressors import MixtureLearner

# With so many leads, threads pay from so many rows on. On fewer they wait for Python's lock.
_MANY_LEADS, _ENOUGH_ROWS = 20, 1500
# Neighbouring origins make much the same errors, so a shorter series has no more paths than this.
_FEW_PATHS = 500


def fit_predictors(members: Sequence[Screened], plan: Plan) -> tuple[list[Predictor], list[Frame]]:
    """Return the fitted predictors, and the frame that each has learned from."""
    n_rows = sum(len(member.rows.values) for member in members)
    with _mapper(plan, n_rows) as mapper, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The recursive forecast has run away")
        trainings = [plan.training(frame) for frame in plan.frames(members)]
        crossfits = {
            at: CrossFit(training, plan)
            for at, training in enumerate(trainings)
            if not isinstance(training, AllLeadsTraining)
        }
        finals, folds = _with_folds(trainings, crossfits, mapper)
        jobs: list[Callable[[], Any]] = []
        for at, (final, training) in enumerate(zip(finals, trainings, strict=True)):
            held, learner = None, MixtureLearner()
            if isinstance(training, AllLeadsTraining):
                held, learner = training.held_out(final), training.learner(main=at == 0)
            else:
                held = _crossfitted(crossfits[at], final, folds[at], mapper)
            if held is not None and plan.is_guided(training.frame):
                held = held.guided()
                final.blend = held.blend
            jobs.append(partial(_with_errors, final, held, learner, plan))
        if len(finals) > 1:
            jobs += [
                partial(Training.with_news, *pair) for pair in zip(trainings, finals, strict=True)
            ]
        done = _run("Calibrating", jobs, mapper)
    errors, predictors = done[: len(finals)], done[len(finals) :] or finals
    pairs = zip(predictors, errors, strict=True)
    return [replace(p, errors=own) for p, own in pairs], [t.frame for t in trainings]


def _with_folds(
    trainings: list[Training], crossfits: dict[int, CrossFit], mapper: Any
) -> tuple[list[Predictor], dict[int, list[Predictor]]]:
    """Return the final predictors, and the folds' of those that have any."""
    folds = [(at, fold) for at, crossfit in crossfits.items() for fold in crossfit.folds.values()]
    if offers(trainings[0].regressor, ChoosesSettings):
        finals = _train(trainings, mapper)
        settled = [replace(fold, settled_by=finals[at].head.models) for at, fold in folds]
        fitted = iter(_train(settled, mapper))
    else:  # Side by side, they keep the threads busier.
        fitted = iter(_train([*trainings, *(fold for _, fold in folds)], mapper))
        finals = list(islice(fitted, len(trainings)))
    return finals, {at: list(islice(fitted, len(own.folds))) for at, own in crossfits.items()}


def _crossfitted(
    crossfit: CrossFit, final: Predictor, folds: list[Predictor], mapper: Any
) -> HeldOut | None:
    if final.layout.anchor is not None:
        weights = crossfit.weights(final, folds, mapper)
        for predictor in (final, *folds):
            predictor.head.weights = weights
    return crossfit.held_out(final, folds, mapper) if crossfit.needs_errors else None


def _with_errors(
    final: Predictor, held: HeldOut | None, learner: MixtureLearner, plan: Plan
) -> ErrorModel | None:
    """Return the error model, with how the leads go together if intervals were asked for."""
    if not (plan.calibrate or learner.corrects):
        return None
    if held is None or (errors := fit_errors(held, final.row_model, learner, plan.passive)) is None:
        return None
    frame, final = held.rows.frame, replace(final, errors=errors)
    if errors.corrects and final.head.sample is not None:
        rows = final.row_model.rows(frame, described_origins(frame), errors.knots[-1])
        errors.sample = [array.astype(np.float32) for array in final.shown(rows, errors.knots)[:3]]
    if plan.calibrate:
        leads = plan.ranked_leads(frame.panel.sizes.max())
        n_paths = MOST_PATHS if len(held.rows.origins) >= LONG else _FEW_PATHS
        rows = final.row_model.rows(frame, sample(held.rows.origins, n_paths), leads.max())
        # Ranks hardly tell whether the models have seen these rows.
        predictor = having_observed(final, frame)[1]
        parts = predictor.forecast(rows, leads)
        spread = np.maximum(predictor.spread(rows, leads, parts)[0], 1e-300)
        with np.errstate(over="ignore"):
            errors.ranks = Ranks.of(leads, (rows.observed(leads) - parts["y_pred"]) / spread)
    return errors


def _run(title: str, jobs: list[Callable[[], Any]], mapper: Any) -> list[Any]:
    results = []
    report(title, 0, len(jobs))
    for result in mapper(lambda job: job(), jobs):
        results.append(result)
        report(title, len(results), len(jobs))
    return results


def _train(trainings: list[Training], mapper: Any) -> list[Predictor]:
    jobs = [[training.dynamics, *training.jobs()] for training in trainings]
    remaining = iter(_run("Fitting", [job for own in jobs for job in own], mapper))
    fitted = [list(islice(remaining, len(own))) for own in jobs]
    return list(mapper(lambda training, own: training.finished(*own), trainings, fitted))


@contextmanager
def _mapper(plan: Plan, n_rows: int) -> Iterator[Callable[..., Any]]:
    """Yield a ``map`` for the fits: threaded for our regressors, whose kernels free the GIL."""
    if not offers(plan.regressor, LearnsAlongPath):
        yield map
        return
    pool = ThreadPoolExecutor(min(cpu_count(), 4))
    with one_thread():  # On their small matrices, more BLAS threads are many times slower.
        try:
            yield (
                map if n_rows < (LONG if plan.horizon < _MANY_LEADS else _ENOUGH_ROWS) else pool.map
            )
        finally:  # After Ctrl-C or a failure, the jobs that are still waiting are dropped.
            pool.shutdown(cancel_futures=True)
