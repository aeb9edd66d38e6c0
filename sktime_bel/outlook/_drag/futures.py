"""Equally likely futures: the forecasters' own 45 days, and the later days that go on from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from sktime_bel.forecasters import ProbabilisticForecaster
from sktime_bel.outlook._drag.activity import YEAR, ap_levels
from sktime_bel.outlook._drag.levels import Levels, SolarCycle
from sktime_bel.outlook._drag.record import DragRecord
from sktime_bel.outlook._drag.rows import squared_distance, thirds_for
from sktime_bel.outlook._drag.runs import LaterDays, RealDays
from sktime_bel.outlook._drag.scales import excess, flux_of, normal_scores, paired
from sktime_bel.quantities import AP_OF_THIRDS

#: So many days come from the forecasters of the daily flux and of Kp.
N_DAYS = 45
# So many paths stand for the distribution.
_OUTCOMES = 2000
# In rotations: a smooth file evens out the paths' chance scatter over about so many.
_EVENED_OVER = 1.0

Statistic = Callable[[np.ndarray], np.ndarray]


@dataclass
class Futures:
    """The flux is at 1 AU, and Kp is in thirds."""

    #: As (path, day) and (path, day, interval).
    flux: np.ndarray
    thirds: np.ndarray
    later: LaterDays

    @classmethod
    def draw(
        cls,
        record: DragRecord,
        of_flux: ProbabilisticForecaster,
        of_kp: ProbabilisticForecaster,
        cycle: SolarCycle,
        dates: pd.DatetimeIndex,
        seed: int,
    ) -> Self:
        # With a stream for each part, a later end leaves the earlier days as they are.
        rng, for_ap, for_runs = (np.random.RandomState([seed, part]) for part in range(3))
        flux = of_flux.sample_paths(_OUTCOMES, range(1, N_DAYS + 1), random_state=rng).to_numpy()
        flux = _as_factors(flux.T * squared_distance(dates[:N_DAYS]))
        n_observed = len(record.running_day.observed)
        kp = of_kp.sample_paths(_OUTCOMES, range(1, 8 * N_DAYS - n_observed + 1), random_state=rng)
        thirds = np.pad(np.round(3 * kp.to_numpy().T).astype(np.int8), [(0, 0), (n_observed, 0)])
        thirds = record.running_day.imposed_on(thirds.reshape(-1, N_DAYS, 8))

        # The three forecasters' errors go together as they did in the record.
        mean_flux = flux.mean(axis=1)
        mean_ap = np.take(AP_OF_THIRDS, thirds).mean(axis=(1, 2))
        thirds = thirds[paired(mean_ap, mean_flux, cycle.correlation("ap"), rng)]
        n_years = int(len(dates) / YEAR) + 3
        level = cycle.paths(12 * n_years, _OUTCOMES, rng)
        present = level.at(np.array([dates[N_DAYS].to_julian_date()]))[:, 0]
        level = level.of_paths(paired(present, mean_flux, cycle.correlation("level"), rng))

        known = Levels.of_months(cycle.known)
        activity = ap_levels(cycle.past["ap"].dropna(), known, level, n_years, for_ap)
        real = RealDays.of(record, cycle)
        later = LaterDays.after(flux, dates[N_DAYS:], real, level, activity, for_runs)
        return cls(flux, thirds, later)

    def days(self, paths: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the flux and Kp of these paths."""
        flux, thirds = self.later.days(paths)
        return np.hstack([self.flux[paths], flux]), np.hstack([self.thirds[paths], thirds])

    def smooth(self, statistic: Statistic) -> tuple[np.ndarray, np.ndarray]:
        """Return a statistic over the paths, as one path: of each day, and later of rotations."""
        flux = statistic(self.flux)
        ap = np.take(AP_OF_THIRDS, self.thirds)
        # What is known of a day stays, and the rest keeps the course that it is expected to take.
        least = ap.min(axis=0)
        course = ap.mean(axis=0) - least
        shares = course / np.maximum(course.sum(axis=1, keepdims=True), 1e-9)
        ap = least + shares * (statistic(ap.sum(axis=2)) - least.sum(axis=1))[:, None]

        of_flux, of_ap = self.later.rotations()
        later_flux = self._by_day(flux[-1], of_flux, statistic)
        later_ap = self._by_day(ap[-1].mean(), of_ap, statistic)
        ap = np.vstack([ap, np.repeat(later_ap[:, None], 8, axis=1)])
        return np.append(flux, later_flux)[None], thirds_for(ap)[None]

    def _by_day(self, before: float, rotations: Levels, statistic: Statistic) -> np.ndarray:
        days = self.later.times
        values = gaussian_filter1d(statistic(rotations.values), _EVENED_OVER, mode="nearest")
        return np.interp(days, [days[0] - 1, *rotations.times], [before, *values])


def _as_factors(flux: np.ndarray) -> np.ndarray:
    """Return paths with the same ranks, mean and width, whose errors are factors on `excess`.

    The forecaster's errors add, so its rarest falls end at the quiet Sun from any height.
    """
    level = excess(flux.mean(axis=0))
    low, high = np.quantile(flux, [0.05, 0.95], axis=0)
    deviation = np.arcsinh((high - low) / 2 / np.exp(level)) / ndtri(0.95)
    return flux_of(level + deviation * normal_scores(flux) - deviation**2 / 2)
