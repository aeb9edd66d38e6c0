"""Keeping BLAS and OpenMP to one thread where more would only fight over the cores."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the libraries takes milliseconds, so it is done once.


def one_thread() -> AbstractContextManager[Any]:
    return _pools().limit(limits=1)
