"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

Kernel = Callable[..., Any]


def compiled(function: Kernel, fastmath: tuple[str, ...] = ("contract",)) -> Kernel:
    """Compile on first call, and cache beside the source or else in the user's cache folder."""
    options: dict[str, Any] = {"fastmath": set(fastmath), "error_model": "numpy", "nogil": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither place is writable: compile in each process.
        return njit(**options)(function)


def vectorised(function: Kernel) -> Kernel:
    """Compile with sums free to be reordered, which pays on long loops and costs on short ones.

    NaN and infinity keep their meaning, so that divergence still shows.
    """
    return compiled(function, ("contract", "reassoc", "nsz"))
