"""Running the jobs of a fit, in threads where that pays."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from joblib import cpu_count

from sktime_bel._progress import report
from sktime_bel._threads import one_thread
from sktime_bel.engine._sample_sizes import LONG
from sktime_bel.engine._settings import Settings
from sktime_bel.protocols import ChoosesSettings, LearnsAlongPath, offers

Job = Callable[[], Any]

# With so many leads, threads pay from so many rows on. On fewer they wait for Python's lock.
_MANY_LEADS = 20
_ENOUGH_ROWS = 1500
# A fit has few jobs, so more threads would stand idle.
_MOST_THREADS = 4


@dataclass
class Workers:
    map: Callable[..., Iterator[Any]] = map

    def run(self, title: str, jobs: Sequence[Job]) -> list[Any]:
        """Return the jobs' results in their order, and report the progress."""
        results = []
        report(title, 0, len(jobs))
        for result in self.map(lambda job: job(), jobs):
            results.append(result)
            report(title, len(results), len(jobs))
        return results


@contextmanager
def workers_for(settings: Settings, n_rows: int) -> Iterator[Workers]:
    """Yield threads for our own regressors, whose kernels free Python's lock."""
    regressor = settings.regressor
    # A fold of a regressor that searches for its settings must wait for the final model's.
    if not offers(regressor, LearnsAlongPath) or offers(regressor, ChoosesSettings):
        yield Workers()
        return
    enough = LONG if settings.horizon < _MANY_LEADS else _ENOUGH_ROWS
    pool = ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS))
    with one_thread():  # On their small matrices, more BLAS threads are many times slower.
        try:
            yield Workers(pool.map if n_rows >= enough else map)
        finally:  # After Ctrl-C or a failure, the jobs that are still waiting are dropped.
            pool.shutdown(cancel_futures=True)
