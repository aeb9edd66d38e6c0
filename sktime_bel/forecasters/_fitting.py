"""Fitting the tiers and their calibration, with the jobs spread over threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from joblib import cpu_count

from sktime_bel._progress import report
from sktime_bel._threads import one_thread
from sktime_bel.forecasters._crossfit import LONG, CrossFit
from sktime_bel.forecasters._distribution import Lattice
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._nowcast import Nowcaster
from sktime_bel.forecasters._plan import Plan
from sktime_bel.forecasters._tiers import Tiers
from sktime_bel.forecasters._training import Training
from sktime_bel.protocols import LearnsAlongPath, offers

# With so many leads, threads pay from so many rows on. On fewer they wait for Python's lock.
_MANY_LEADS, _ENOUGH_ROWS = 20, 1500


def fit_tiers(
    prepare: Callable[[], list[Training]], plan: Plan, n_rows: int, lattice: Lattice | None
) -> Tiers:
    """Fit and calibrate the tiers that ``prepare`` lays out."""
    with _mapper(plan, n_rows) as mapper:
        trainings = prepare()
        crossfits = [CrossFit(training, plan) for training in trainings]
        folds = [fold for crossfit in crossfits for fold in crossfit.folds.values()]
        fitted = iter(_train([*trainings, *folds], mapper))
        tiers, calibrators = list(islice(fitted, len(trainings))), []
        nowcasters = _nowcasters(tiers, trainings) if plan.nowcasting else []
        for at, crossfit in enumerate(crossfits):
            report("Calibrating", at, len(crossfits))
            own = list(islice(fitted, len(crossfit.folds)))
            if tiers[at].layout.trend:
                weights = crossfit.weights(tiers[at], own, mapper)
                tiers[at], *own = (replace(tier, weights=weights) for tier in (tiers[at], *own))
            if plan.calibrate:
                nowcaster = nowcasters[at] if nowcasters else None
                calibrators.append(crossfit.calibrate(tiers[at], own, nowcaster, mapper))
    return Tiers(tiers, calibrators, lattice, nowcasters)


def _nowcasters(tiers: list[LeadModels], trainings: list[Training]) -> list[Nowcaster]:
    """Return one for each tier, or none: it takes inputs, a context and enough rows."""
    if len(tiers) == 1 or tiers[0].layout.bare:
        return []
    fitted = list(map(Nowcaster.fit, tiers, trainings))
    return list(filter(None, fitted)) if all(fitted) else []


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
    if not offers(plan.regressor, LearnsAlongPath):
        yield map
        return
    pool = ThreadPoolExecutor(min(cpu_count(), 4))
    with one_thread():  # On their small matrices, more BLAS threads are many times slower.
        try:
            yield map if n_rows < (LONG if plan.reach < _MANY_LEADS else _ENOUGH_ROWS) else pool.map
        finally:  # After Ctrl-C or a failure, the jobs that are still waiting are dropped.
            pool.shutdown(cancel_futures=True)
