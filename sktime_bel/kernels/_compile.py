"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

from numba import njit
from numba.core import event

Kernel = Callable[..., Any]


class _CompileTime(event.TimingListener):
    """Adds up how long the kernels have taken to compile, or to load from the cache."""

    @property
    def seconds(self) -> float:
        return self.duration if self.done else 0.0


_compiling = _CompileTime()
event.register("numba:compiler_lock", _compiling)


def working_clock() -> float:
    """Return seconds on a clock that stands still while kernels compile, to time models by."""
    return perf_counter() - _compiling.seconds


def compiled(function: Kernel, fastmath: tuple[str, ...] = ("contract",), **options: Any) -> Kernel:
    """Compile on first call, and cache beside the source or else in the user's cache folder."""
    options |= {"fastmath": set(fastmath), "error_model": "numpy", "nogil": True}
    options["no_cfunc_wrapper"] = True  # No kernel is passed to another as a value.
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


def scalar(function: Kernel, **options: Any) -> Kernel:
    """Compile a kernel that makes no array, without counting references to those that it is given.

    That counting costs more than the work of a function that is called for every value.
    """
    return compiled(function, _nrt=False, **options)


def vectorised(function: Kernel, **options: Any) -> Kernel:
    """Compile with sums free to be reordered, which pays on long loops and costs on short ones.

    NaN and infinity keep their meaning, so that divergence still shows.
    """
    return compiled(function, ("contract", "reassoc", "nsz"), **options)


def stepwise(function: Kernel, **options: Any) -> Kernel:
    """Compile a kernel that runs at every step of a series: both `scalar` and `vectorised`."""
    return vectorised(function, _nrt=False, **options)


def inner(decorator: Callable[..., Kernel], **options: Any) -> Callable[[Kernel], Kernel]:
    """Make a decorator for kernels that only other kernels call, which compile sooner."""
    return partial(decorator, no_cpython_wrapper=True, **options)
