"""The flux's level, which is its centred 13-month mean: in the record, and along paths."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sktime_bel.outlook._cycle import cycle_paths
from sktime_bel.outlook._drag.cycles import COMPARED, as_real_cycles
from sktime_bel.outlook._drag.scales import excess
from sktime_bel.outlook._outlook import model_for

_HORIZON = int(COMPARED[-1])
_FEWEST_MONTHS = 33 * 12
# What is learned from a record counts as if so many months more had shown nothing.
_PRIOR_MONTHS = 12
# Paths begin so many months before the last known mean.
_LEAD_IN = 48


class Levels(NamedTuple):
    """Slow values, which are straight between their times and held at both ends."""

    #: As Julian dates.
    times: np.ndarray
    #: As (path, time).
    values: np.ndarray

    @classmethod
    def of_months(cls, months: pd.Series) -> Self:
        return cls(months.index.to_julian_date().to_numpy() + 15, months.to_numpy()[None])

    def of_paths(self, paths: slice | np.ndarray) -> Self:
        return self._replace(values=self.values[paths])

    def at(self, times: np.ndarray) -> np.ndarray:
        places = np.interp(times, self.times, np.arange(len(self.times)))
        before = self.values[:, np.floor(places).astype(int)]
        after = self.values[:, np.ceil(places).astype(int)]
        return before + (places % 1) * (after - before)


@dataclass
class SolarCycle:
    """A forecaster of the smoothed flux, with the record's months."""

    #: As `DragRecord.months` gives them.
    past: pd.DataFrame
    #: None if the record is too short to learn the cycle from. Then ``predicted`` stands for it.
    forecaster: Any
    predicted: pd.Series

    @classmethod
    def fit(cls, past: pd.DataFrame, predicted: pd.Series, model: str) -> Self:
        y = past["f107_smoothed"]
        if y.count() >= _FEWEST_MONTHS:
            y = y.loc[y.first_valid_index() :]
            return cls(past, model_for(model, None, 4).fit(y, fh=range(1, _HORIZON + 1)), predicted)
        level = "the source's monthly flux" if len(predicted) else "the last year's mean flux"
        warnings.warn(
            f"The record is too short to forecast the solar cycle, so every path follows {level}. "
            "It takes 33 years of flux, or some years that show how it follows older sunspots.",
            stacklevel=4,
        )
        return cls(past, None, predicted)

    @cached_property
    def known(self) -> pd.Series:
        """Each month's level, as `excess`. The last six have a mean of fewer months."""
        partial = self.past["f107"].rolling(13, 1, center=True).mean()
        return excess(self.past["f107_smoothed"].shift(-6).fillna(partial)).dropna()

    def paths(self, n_months: int, n_paths: int, rng: np.random.RandomState) -> Levels:
        """Return the last years' level and so many months after the record, as `excess`."""
        if self.forecaster is None:
            known = self.known.tz_localize(None)
            ahead = excess(self.predicted.loc[self.predicted.index > known.index[-1]])
            last_year = excess(self.past["f107"].iloc[-12:].mean())
            held = pd.Series(last_year, [known.index[-1] + pd.offsets.MonthBegin()])
            level = Levels.of_months(pd.concat([known, ahead if len(ahead) else held]))
            return level.of_paths(np.zeros(n_paths, int))
        y = self.past["f107_smoothed"]
        past, paths = cycle_paths(self.forecaster, y, _HORIZON, n_paths, rng)
        paths = as_real_cycles(past, paths.T, n_months + 6, self.past["f107"].min(), rng)
        levels = np.hstack([np.tile(past[-_LEAD_IN:], (n_paths, 1)), paths])
        first = y.index[-_LEAD_IN] - pd.DateOffset(months=6)
        months = pd.date_range(first, periods=levels.shape[1], freq="MS")
        return Levels(months.to_julian_date().to_numpy() + 15, excess(levels))

    def correlation(self, name: str) -> float:
        """Return how surprises in the coming flux went with those in ``"ap"`` or ``"level"``."""
        columns = {"flux": excess(self.past["f107"]), "ap": np.log(self.past["ap"].clip(1))}
        history = pd.DataFrame(columns | {"level": self.known}).dropna()
        known = [history[["flux", "ap"]].rolling(n, min_periods=1).mean() for n in (1, 3, 12)]
        X = np.column_stack([np.ones(len(history)), *known])[:-2]
        Y = history[["flux", name]].rolling(2).mean().to_numpy()[2:]
        surprises = Y - X @ np.linalg.lstsq(X, Y)[0]
        (own, shared), (_, other) = surprises.T @ surprises + 1e-9 * np.eye(2)
        return shared / np.sqrt(own * other) * len(X) / (len(X) + _PRIOR_MONTHS)
