"""A path's later days: runs of real days from like times, brought to the path's own levels.

The flux and Kp come from the same run. So they have the Sun's rotation, its storms and its
recurring streams as they were at such a level, phase of the cycle and time of year.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.spatial import KDTree

from sktime_bel.outlook._drag.activity import YEAR
from sktime_bel.outlook._drag.levels import Levels, SolarCycle
from sktime_bel.outlook._drag.record import DragRecord
from sktime_bel.outlook._drag.scales import excess, flux_of
from sktime_bel.quantities import AP_OF_THIRDS
from sktime_bel.quantities import SOLAR_ROTATION_DAYS as ROTATION

#: A run has so many days.
RUN = 3 * ROTATION
# Runs begin so many days apart.
_STRIDE = 8
# A day so far above its week's median, as `excess`, is a radio burst. That heats no air.
_BURST = 0.5
# Two times differ by about this before they are unlike: in the flux's level, its change in a year,
# Ap's level, and the two waves of the equinoxes.
_UNLIKE = np.array([0.15, 0.3, 0.2, 0.6, 0.6])
# In days: for how long the flux of the day before a run, and of a rotation, leave their mark.
_DAY_FADES = 5
_ROTATION_FADES = 2 * ROTATION
# For each of these logarithms of a factor on ap, and each Kp in thirds: the Kp that it becomes.
_FACTORS = np.linspace(-2, 2, 201)
_SCALED = np.searchsorted(
    np.convolve(AP_OF_THIRDS, [0.5, 0.5], "valid"), np.outer(np.exp(_FACTORS), AP_OF_THIRDS)
).astype(np.int8)


@dataclass
class RealDays:
    """The record's days, each beside its own levels."""

    #: The flux less its level, as `excess`.
    swings: np.ndarray
    thirds: np.ndarray
    #: The logarithm of Ap's level.
    activity: np.ndarray
    #: The days after which a run may begin, and what each such time was like.
    starts: np.ndarray
    likeness: KDTree

    @classmethod
    def of(cls, record: DragRecord, cycle: SolarCycle) -> Self:
        days = record.days
        times = days.index.to_julian_date().to_numpy()
        flux = excess(days["f107"].interpolate(limit_direction="both").to_numpy())
        usual = median_filter(flux, 7, mode="mirror")
        flux = np.where(flux > usual + _BURST, usual, flux)
        kp = record.kp.iloc[: 8 * len(days)]
        thirds = np.round(3 * kp.ffill().bfill().to_numpy()).astype(np.int8).reshape(-1, 8)
        ap = np.take(AP_OF_THIRDS, thirds).mean(axis=1)
        activity = np.log(uniform_filter1d(ap, round(YEAR)).clip(1))
        level = Levels.of_months(cycle.known)

        starts = np.arange(0, len(days) - RUN, _STRIDE)
        is_missing = (days["f107"].isna() | days["ap"].isna()).to_numpy()
        n_missing = is_missing[starts[:, None] + np.arange(RUN + 1)].sum(axis=1)
        starts = starts[n_missing <= np.quantile(n_missing, 0.75)]
        like = _likeness(level, Levels(times, activity[None]), times[starts] + RUN / 2)[0]
        return cls(flux - level.at(times)[0], thirds, activity, starts, KDTree(like))


@dataclass
class LaterDays:
    """The days after the forecasters' own, of many paths. They are made only when asked for."""

    real: RealDays
    #: As Julian dates, for whole runs.
    times: np.ndarray
    level: Levels
    activity: Levels
    #: As (path, run): the record's day before the run.
    starts: np.ndarray
    #: By path: how far the last rotation before these days, and the last day, lay from the level.
    last_rotation: np.ndarray
    last_day: np.ndarray

    @classmethod
    def after(
        cls,
        flux: np.ndarray,
        dates: pd.DatetimeIndex,
        real: RealDays,
        level: Levels,
        activity: Levels,
        rng: np.random.RandomState,
    ) -> Self:
        """Choose the runs for these dates, after paths of the flux that end on the day before."""
        n_runs = -(-len(dates) // RUN)
        times = dates[0].to_julian_date() + np.arange(n_runs * RUN)
        wanted = _likeness(level, activity, times[RUN // 2 :: RUN]).swapaxes(0, 1)
        _, nearest = real.likeness.query(wanted + rng.normal(size=wanted.shape), eps=1)
        swings = excess(flux[:, -ROTATION:]) - level.at(times[0] + np.arange(-ROTATION, 0))
        starts = real.starts[nearest.T]
        return cls(real, times, level, activity, starts, swings.mean(axis=1), swings[:, -1])

    def days(self, paths: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the flux as (path, day), and Kp in thirds as (path, day, interval)."""
        real = self.real
        starts = self.starts[paths]
        ages = np.arange(1, RUN + 1)
        sources = (starts[..., None] + ages).reshape(len(starts), -1)

        # Each run is drawn toward where the days before it have ended.
        offsets = self._offsets(paths, np.arange(len(self.times) + 1))
        ends = real.swings[starts[:, :-1] + RUN]
        ends = np.column_stack([self.last_day[paths] - offsets[:, 0], ends])
        seams = (ends - real.swings[starts])[..., None] * np.exp(-ages / _DAY_FADES)
        swings = real.swings[sources] + seams.reshape(sources.shape) + offsets[:, 1:]
        flux = flux_of(self.level.of_paths(paths).at(self.times) + swings)

        factors = self.activity.of_paths(paths).at(self.times) - real.activity[sources]
        places = np.interp(factors, _FACTORS, np.arange(len(_FACTORS))).round().astype(np.int16)
        return flux, _SCALED[places[..., None], real.thirds[sources]]

    def rotations(self) -> tuple[Levels, Levels]:
        """Return each path's mean flux and Ap in each rotation, without making its days."""
        real = self.real
        middles = np.arange(ROTATION // 2, len(self.times), ROTATION)
        times = self.times[middles]
        sources = self.starts[:, middles // RUN] + middles % RUN + 1
        swings = np.log(uniform_filter1d(np.exp(real.swings), ROTATION))[sources]
        flux = flux_of(self.level.at(times) + swings + self._offsets(slice(None), middles + 1))
        shares = np.take(AP_OF_THIRDS, real.thirds).mean(axis=1) / np.exp(real.activity)
        ap = np.exp(self.activity.at(times)) * uniform_filter1d(shares, ROTATION)[sources]
        return Levels(times, flux), Levels(times, ap)

    def _offsets(self, paths: slice, ages: np.ndarray) -> np.ndarray:
        """Return what is added to the runs' swings, so many days on, as (path, age)."""
        swings = self.real.swings
        # The last rotation's lead over the record's fades.
        theirs = uniform_filter1d(swings, ROTATION, origin=ROTATION // 2)
        lead = self.last_rotation[paths] - theirs[self.starts[paths, 0]]
        # Where all paths have much the same run, its own mean must not move their level.
        means = uniform_filter1d(np.exp(swings), RUN)[self.starts + 1 + RUN // 2].mean(axis=0)
        shared = np.interp(ages, RUN * (np.arange(len(means)) + 0.5), np.log(means))
        return np.outer(lead, np.exp(-ages / _ROTATION_FADES)) - shared


def _likeness(level: Levels, activity: Levels, times: np.ndarray) -> np.ndarray:
    """Return what makes times alike, as (path, time, feature)."""
    change = level.at(times + YEAR / 2) - level.at(times - YEAR / 2)
    angle = 4 * np.pi * times / YEAR
    features = level.at(times), change, activity.at(times), np.cos(angle), np.sin(angle)
    return np.stack(np.broadcast_arrays(*features), axis=2) / _UNLIKE
