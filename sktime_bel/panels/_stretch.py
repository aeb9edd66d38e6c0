"""One series' rows, as a piece of context or a baseline's rule is given them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sktime_bel.panels._schema import Schema
from sktime_bel.quantities import Quantity


@dataclass
class Stretch:
    """Consecutive rows of a series: the target in column 0, then the inputs, NaN in the gaps."""

    values: np.ndarray
    names: list[Hashable]
    #: Steps from the first row that was ever seen to the first row here.
    start: int = 0
    #: Each row's time in days since 1970. None where the index is no time.
    days: np.ndarray | None = None
    #: Whether the step and the values agree with the quantity that the target is named as.
    as_named: bool = True

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.names, self.as_named)

    @property
    def quantity(self) -> Quantity:
        return self.schema.quantity

    @property
    def step(self) -> float | None:
        """The mean length of a step in days, if the index is a time."""
        if self.days is None or len(self.days) < 2:
            return None
        return float(self.days[-1] - self.days[0]) / (len(self.days) - 1)

    def find(self, name: str) -> int | None:
        """Return the column of the input that has this name, in any letter case."""
        return self.schema.find(name)

    def column(self, at: int) -> np.ndarray:
        return np.ascontiguousarray(self.values[:, at])

    def cut(self, first: int, end: int | None = None) -> Self:
        """Return the rows from one position up to another."""
        days = None if self.days is None else self.days[first:end]
        return replace(self, values=self.values[first:end], start=self.start + first, days=days)

    def with_target(self, y: np.ndarray) -> Self:
        """Return a copy with other values in column 0."""
        values = self.values.copy(order="K")
        values[:, 0] = y
        return replace(self, values=values)
