"""The examples of several leads that have the same origins."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np


@dataclass
class Band:
    """Rows that several leads have in common, so that work on them is done once."""

    #: Every column that any of the leads is shown. The target's lags come first.
    X: np.ndarray
    #: For each lead, where its own row's columns stand in `X`.
    columns: list[np.ndarray]
    #: A column of targets for each lead.
    Y: np.ndarray
    #: The origins' step numbers.
    times: np.ndarray
    #: The errors of so many consecutive rows overlap.
    longest_lead: int = 1

    @classmethod
    def single(cls, X: np.ndarray, y: np.ndarray) -> Self:
        return cls(X, [np.arange(X.shape[1])], y[:, None], np.arange(len(y)))

    @property
    def shared(self) -> np.ndarray:
        """The columns that all leads are shown."""
        return reduce(np.intersect1d, self.columns)

    def examples(self, at: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the targets of the lead at this position."""
        whole = len(self.columns[at]) == self.X.shape[1]
        return self.X if whole else self.X.take(self.columns[at], axis=1), self.Y[:, at].copy()
