"""The rows that a horizon asks for: which series, how many steps on, and under which label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.forecasters._index import PanelIndex
from sktime_bel.forecasters._settings import check_steps, steps_of


def steps_by_series(
    fh: ForecastingHorizon, index: PanelIndex, last_steps: np.ndarray
) -> np.ndarray:
    """Return the horizon as (series, row), in steps after each series' own last row."""
    steps = np.array([steps_of(fh, grid) for grid in index.grids])[index.grid_of]
    if fh.is_relative:
        return steps
    return check_steps(steps + index.steps_behind(last_steps)[:, None])


@dataclass
class Horizon:
    #: Each row's series, and its steps after that series' last row.
    series: np.ndarray
    steps: np.ndarray
    index: pd.Index
    #: The rows that get NaN, since an input that should be known for them is not.
    is_blank: np.ndarray | None = None

    @classmethod
    def of(cls, fh: ForecastingHorizon, index: PanelIndex, last_steps: np.ndarray) -> Self:
        steps = steps_by_series(fh, index, last_steps).ravel()
        series = np.arange(len(last_steps)).repeat(len(fh))
        return cls(series, steps, index.labels(series, last_steps[series] + steps))

    @classmethod
    def after(cls, fh: ForecastingHorizon, cutoff: pd.Index) -> Self:
        """Return the rows of one series."""
        steps = steps_of(fh, cutoff)
        return cls(np.zeros(len(steps), dtype=np.int64), steps, timegrid.times_at(cutoff, steps))

    @property
    def leads(self) -> np.ndarray:
        """The steps into the future that any row has."""
        return np.unique(self.steps[self.steps > 0])

    def pick(self, values: np.ndarray, leads: np.ndarray | None = None) -> np.ndarray:
        """Return each row's entry of an array of (series, lead, ...)."""
        places = np.searchsorted(self.leads if leads is None else leads, self.steps)
        picked = values[self.series, places]
        if self.is_blank is not None:
            picked[self.is_blank] = np.nan
        return picked
