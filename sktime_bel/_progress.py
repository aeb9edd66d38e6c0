"""Letting a command follow a long fit, which sktime's interface has no argument for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Called with what is being done, how many of its jobs are finished, and their total.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of this thread's fits to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Name what the progress within is about."""
    outer = _listener.get() or (lambda text, done, total: None)
    with listening(lambda text, done, total: outer(f"{text}: {subject}", done, total)):
        yield


def report(text: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener(text, done, total)
