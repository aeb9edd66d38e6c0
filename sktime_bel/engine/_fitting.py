"""Fitting the predictors and their error models, with the jobs spread over threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any

from joblib import cpu_count

from sktime_bel._progress import report
from sktime_bel._threads import one_thread
from sktime_bel.engine._crossfit import LONG, CrossFit
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._plan import Plan
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._series import Screened
from sktime_bel.engine._training import Training
from sktime_bel.protocols import LearnsAlongPath, offers

# With so many leads, threads pay from so many rows on. On fewer they wait for Python's lock.
_MANY_LEADS, _ENOUGH_ROWS = 20, 1500


def fit_predictors(members: Sequence[Screened], plan: Plan) -> tuple[list[Predictor], list[Frame]]:
    """Return the fitted predictors, and the frame that each has learned from."""
    with _mapper(plan, sum(len(member.rows.values) for member in members)) as mapper:
        trainings = [plan.training(frame) for frame in plan.frames(members)]
        crossfits = [CrossFit(training, plan) for training in trainings]
        folds = [fold for crossfit in crossfits for fold in crossfit.folds.values()]
        fitted = iter(_train([*trainings, *folds], mapper))
        predictors = list(islice(fitted, len(trainings)))
        if len(predictors) > 1:
            predictors = list(map(Training.with_news, trainings, predictors))
        for at, (final, crossfit) in enumerate(zip(predictors, crossfits, strict=True)):
            report("Calibrating", at, len(crossfits))
            own = list(islice(fitted, len(crossfit.folds)))
            if final.layout.anchor is not None:
                weights = crossfit.weights(final, own, mapper)
                for predictor in (final, *own):
                    predictor.head.weights = weights
            if plan.calibrate:
                final.errors = crossfit.error_model(final, own, mapper)
    return predictors, [training.frame for training in trainings]


def _train(trainings: list[Training], mapper: Any) -> list[Predictor]:
    jobs = [training.jobs() for training in trainings]
    flat, results = [job for own in jobs for job in own], []
    report("Fitting", 0, len(flat))
    for result in mapper(lambda job: job(), flat):
        results.append(result)
        report("Fitting", len(results), len(flat))
    remaining = iter(results)
    fitted = [list(islice(remaining, len(own))) for own in jobs]
    return list(mapper(Training.finished, trainings, fitted))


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
