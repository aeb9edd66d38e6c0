"""Fitting a reduction: its tiers and their calibration, with the jobs spread over threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from joblib import cpu_count

from sktime_bel._progress import report
from sktime_bel._threads import one_thread
from sktime_bel.context import Frame, Screen
from sktime_bel.forecasters._crossfit import LONG, CrossFit
from sktime_bel.forecasters._distribution import Lattice
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._plan import Plan
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._training import Training
from sktime_bel.forecasters._wild import report_wild


def fit_reduction(history: History, plan: Plan) -> Reduction:
    screen = Screen.fit(history.stretch(), plan.known)
    series = screen(history.stretch())
    with _mapper(plan, len(series.values)) as mapper:
        trainings = plan.trainings(series)
        leads = plan.calibrated_leads(len(series.values))
        crossfits = [CrossFit(training, leads) for training in trainings if plan.calibrate]
        folds = [fold for crossfit in crossfits for fold in crossfit.folds.values()]
        fitted = iter(_train([*trainings, *folds], mapper))
        tiers, calibrators = list(islice(fitted, len(trainings))), []
        for done, (tier, crossfit) in enumerate(zip(tiers, crossfits, strict=False)):
            report("Calibrating", done, len(crossfits))
            own = list(islice(fitted, len(crossfit.folds)))
            calibrators.append(crossfit.calibrate(tier, own, mapper))
    believed = history.values[~np.isnan(series.values[:, 0]), 0]
    lattice = Lattice.find(believed) if plan.calibrate else None
    if series.wild is not None:
        report_wild(screen, history)
    reduction = Reduction(history, screen, tiers, calibrators, lattice).keeping(history)
    kept = reduction.screen(reduction.history.stretch())
    reduction.tiers = [
        tier.having_observed(Frame(tier.layout, kept))[0] for tier in reduction.tiers
    ]
    return reduction


def _train(trainings: list[Training], mapper: Any) -> list[LeadModels]:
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
    if n_rows < LONG or not hasattr(plan.regressor, "partial_fit_path"):
        yield map
        return
    pool = ThreadPoolExecutor(min(cpu_count(), 4))
    with one_thread():
        try:
            yield pool.map
        finally:  # After Ctrl-C or a failure, the jobs that are still waiting are dropped.
            pool.shutdown(cancel_futures=True)
