"""The rows that a horizon asks for: which series, how many steps on, and under which label."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.forecasters._panels import stacked_index
from sktime_bel.forecasters._settings import steps_of


@dataclass
class Horizon:
    #: Each row's series, by its place among them, and its steps after that series' last row.
    series: np.ndarray
    steps: np.ndarray
    index: pd.Index

    @classmethod
    def of(
        cls,
        fh: ForecastingHorizon,
        indexes: Mapping[Hashable, pd.Index],
        levels: Sequence[Hashable] | None = None,
    ) -> Self:
        """Count each series' rows from its own end. ``levels`` names those of a panel's index."""
        # Most series of a panel end alike.
        ends = {(index[-1], timegrid.step_of(index)): index for index in indexes.values()}
        found = {
            end: (own := steps_of(fh, i), timegrid.times_at(i, own)) for end, i in ends.items()
        }
        steps, times = zip(
            *(found[i[-1], timegrid.step_of(i)] for i in indexes.values()), strict=True
        )
        series = np.repeat(np.arange(len(steps)), len(fh))
        return cls(series, np.concatenate(steps), stacked_index(list(indexes), list(times), levels))

    @property
    def leads(self) -> np.ndarray:
        """The steps into the future that any row has."""
        return np.unique(self.steps[self.steps > 0])

    def pick(self, values: np.ndarray, leads: np.ndarray | None = None) -> np.ndarray:
        """Return each row's entry of an array of (series, lead, ...)."""
        at = np.searchsorted(self.leads if leads is None else leads, self.steps)
        return values[self.series, at]
