"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit

Kernel = Callable[..., Any]


def compiled(function: Kernel, fastmath: tuple[str, ...] = ("contract",), **options: Any) -> Kernel:
    """Compile on first call, and cache beside the source or else in the user's cache folder."""
    options |= {"fastmath": set(fastmath), "error_model": "numpy", "nogil": True}
    try:
        kernel = njit(cache=True, **options)(function)
    except RuntimeError:  # Neither place is writable: compile in each process.
        return njit(**options)(function)
    if cache := getattr(kernel, "_cache", None):  # There is none if NUMBA_DISABLE_JIT is set.
        cache.load_overload = _forgiving(cache.load_overload, cache)
        cache.save_overload = _forgiving(cache.save_overload, cache)
    return kernel


def _forgiving(method: Kernel, cache: Any) -> Kernel:
    """Make a cache that is damaged or cannot be written cost a compilation, and no more."""

    def forgiving(*args: Any) -> Any:
        try:
            return method(*args)
        except Exception:  # A damaged file is a pickle, and can raise nearly anything.
            with suppress(OSError):
                cache.flush()
            return None

    return forgiving


def scalar(function: Kernel) -> Kernel:
    """Compile a kernel that makes no array, without counting references to those that it is given.

    That counting costs more than the work of a function that is called for every value.
    """
    return compiled(function, _nrt=False)


def vectorised(function: Kernel) -> Kernel:
    """Compile with sums free to be reordered, which pays on long loops and costs on short ones.

    NaN and infinity keep their meaning, so that divergence still shows.
    """
    return compiled(function, ("contract", "reassoc", "nsz"))
