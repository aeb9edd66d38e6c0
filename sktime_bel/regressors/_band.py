"""The examples of several leads that have the same origins."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass
class Band:
    """Rows that several leads have in common, so that work on them is done once."""

    #: Every column that any of the leads is shown. The target's lags come first.
    X: np.ndarray
    #: Where the columns that all leads are shown stand in it.
    shared: np.ndarray
    #: For each lead, where its own row's columns stand in `X`.
    columns: list[np.ndarray]
    #: A column of targets for each lead, NaN where one is missing.
    Y: np.ndarray
    #: The origins' step numbers.
    times: np.ndarray
    leads: list[int]

    @classmethod
    def single(cls, X: np.ndarray, y: np.ndarray) -> Self:
        columns = np.arange(X.shape[1])
        return cls(X, columns, [columns], y[:, None], np.arange(len(y)), [1])

    def examples(self, at: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the targets of the lead at this position."""
        seen = np.flatnonzero(~np.isnan(self.Y[:, at]))
        return self.X[np.ix_(seen, self.columns[at])], self.Y[seen, at]
