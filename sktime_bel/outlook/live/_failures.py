"""Carrying on past a step that fails, so that a full disk cannot silence an alert."""

from collections.abc import Iterator
from contextlib import contextmanager


class Failures:
    """A sentence for each step of a run that has failed."""

    def __init__(self) -> None:
        self.sentences: list[str] = []

    @contextmanager
    def noting(self, step: str) -> Iterator[None]:
        """Note any error within, as "Cannot <step>: <error>.", and go on after the block."""
        try:
            yield
        except Exception as error:
            self.sentences.append(f"Cannot {step}: {str(error).rstrip('.')}.")
