"""Sharing a kernel's work among the cores, and keeping BLAS and OpenMP from fighting over them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

# A thread is worth starting for so many rows.
_ROWS_PER_THREAD = 10_000


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the libraries takes milliseconds, so it is done once.


def one_thread() -> AbstractContextManager[Any]:
    return _pools().limit(limits=1)


def share_series(job: Callable[[int, int], None], offsets: np.ndarray) -> None:
    """Call a job that frees Python's lock on runs of series, from a first one up to an end."""
    n_series = len(offsets) - 1
    n_threads = min(offsets[-1] // _ROWS_PER_THREAD, n_series)
    if n_threads < 2:
        job(0, n_series)
        return
    n_threads = min(n_threads, cpu_count())
    firsts = offsets.searchsorted(np.arange(n_threads) * offsets[-1] // n_threads).tolist()
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(job, firsts, [*firsts[1:], n_series]))
