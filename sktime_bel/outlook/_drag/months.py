"""The drag file's months: paths of the solar cycle, and the flux and Ap that go with each.

Everything is done on scales that even out the noise. A month is its level, plus a deviation that
some month of the record really had. Flux and Ap take theirs from the same run of months, so they
keep their dependence. Each path begins where its own days have ended.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sktime_bel.outlook._cycle import cycle_paths
from sktime_bel.outlook._outlook import model_for
from sktime_bel.quantities import QUIET_SUN, SOLAR_ROTATION_DAYS

#: Two cycles, which from any time reach to the end of the next one.
N_MONTHS = 22 * 12
# A 13-month mean is known six months late, and the months begin after the days.
_HORIZON = N_MONTHS + 10
_FEWEST_MONTHS = 33 * 12
# The fourth root of the flux's excess over this varies about equally at minimum and at maximum.
_BASE = QUIET_SUN - 4
# In months. Storms follow the cycle, and again after a delay, as coronal holes grow.
_AP_LAGS = (0, 30)
# What is learned from a record counts as if so many months more had shown nothing.
_PRIOR_MONTHS = 12
# In days: for how long a day's flux, a rotation's flux and a rotation's Ap leave their mark.
_DAY_FADES, _FLUX_FADES, _AP_FADES = 7, 3 * SOLAR_ROTATION_DAYS, SOLAR_ROTATION_DAYS


@dataclass
class Months:
    """A forecaster of the smoothed flux, with the record's months."""

    #: As `DragRecord.months` gives them.
    past: pd.DataFrame
    #: None if the record is too short to learn the cycle from. Then ``predicted`` stands for it.
    cycle: Any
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

    def following(
        self, dates: pd.DatetimeIndex, flux: np.ndarray, ap: np.ndarray, rng: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the adjusted flux and Ap around each date but the first, as (path, date).

        The first date is the last of the days, whose paths are given as (path, day).
        """
        history = self._history()
        times, levels = self._levels(len(flux), rng)
        present = _at(times, levels, dates[:1])[:, 0]
        levels = levels[paired(present, flux.mean(axis=1), self.correlation("level"), rng)]
        lagged = [_at(times, levels, dates - pd.DateOffset(months=lag)) for lag in _AP_LAGS]
        # Each path's months of the record. Past its end they go on from its beginning.
        starts = rng.permutation(np.linspace(0, len(history), len(flux), endpoint=False))
        run = (starts.astype(int)[:, None] + np.arange(len(dates))) % len(history)
        days, last = (dates - dates[0]).days.to_numpy(), slice(-SOLAR_ROTATION_DAYS, None)

        deviations = (history["flux"] - history["level"]).to_numpy()[run]
        rotation = _excess(flux[:, last].mean(axis=1))
        months = _joined(lagged[0], deviations, rotation, days / _FLUX_FADES)
        months += np.outer(_excess(flux[:, -1]) - rotation, np.exp(-days / _DAY_FADES))

        level, deviations = _ap_given(history, lagged, dates, run)
        activity = _joined(level, deviations, _log(ap[:, last].mean(axis=1)), days / _AP_FADES)
        return _BASE + months[:, 1:].clip(0) ** 4, np.exp(activity[:, 1:])

    def correlation(self, name: str) -> float:
        """Return how surprises in the coming flux went with those in ``"ap"`` or ``"level"``."""
        history = self._history()
        known = [history[["flux", "ap"]].rolling(n, min_periods=1).mean() for n in (1, 3, 12)]
        X = np.column_stack([np.ones(len(history)), *known])[:-2]
        Y = history[["flux", name]].rolling(2).mean().to_numpy()[2:]
        surprises = Y - X @ np.linalg.lstsq(X, Y)[0]
        (own, shared), (_, other) = surprises.T @ surprises + 1e-9 * np.eye(2)
        return shared / np.sqrt(own * other) * len(X) / (len(X) + _PRIOR_MONTHS)

    def _history(self) -> pd.DataFrame:
        """Return the measured months' flux, Ap and centred level, and that level's lags."""
        past = self.past
        level = past["f107_smoothed"].shift(-6)
        level = _excess(level.fillna(past["f107"].rolling(13, 1, center=True).mean()))
        lags = {f"lag {lag}": level.shift(lag).fillna(level) for lag in _AP_LAGS}
        own = {"flux": _excess(past["f107"]), "ap": _log(past["ap"]), "level": level}
        return pd.DataFrame({**own, **lags}).dropna()

    def _levels(self, n_paths: int, rng: np.random.RandomState) -> tuple[pd.Index, np.ndarray]:
        """Return the times of the cycle's level, and its past and future as (path, time)."""
        if self.cycle is None:
            known = self._history()["level"].tz_localize(None)
            ahead = _excess(self.predicted.loc[self.predicted.index > known.index[-1]])
            last_year = _excess(self.past["f107"].iloc[-12:].mean())
            held = pd.Series(last_year, [known.index[-1] + pd.offsets.MonthBegin()])
            level = pd.concat([known, ahead if len(ahead) else held])
            return level.index, np.tile(level, (n_paths, 1))
        y = self.past["f107_smoothed"]
        known, paths = cycle_paths(self.cycle, y, _HORIZON, n_paths, rng)
        known = known[-max(_AP_LAGS) :]
        levels = np.hstack([np.tile(known, (n_paths, 1)), paths.T])
        first = y.index[-len(known)].tz_localize(None) - pd.DateOffset(months=6)
        centres = pd.date_range(first, periods=levels.shape[1], freq="MS") + pd.Timedelta(days=15)
        return centres, _excess(levels)


def paired(
    values: np.ndarray, others: np.ndarray, correlation: float, rng: np.random.RandomState
) -> np.ndarray:
    """Return the order in which the values' ranks have this correlation with the others'."""
    scores = ndtri((others.argsort().argsort() + 0.5) / len(others))
    wanted = correlation * scores + np.sqrt(1 - correlation**2) * rng.normal(size=len(scores))
    return values.argsort()[wanted.argsort().argsort()]


def _ap_given(
    history: pd.DataFrame, lagged: list[np.ndarray], dates: pd.DatetimeIndex, run: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return Ap's level and deviations as (path, date), for these levels of the flux."""
    middles = history.index + pd.Timedelta(days=15)
    X = np.column_stack([history.filter(like="lag"), *_equinoxes(middles)])
    centre, y = X.mean(axis=0), history["ap"].to_numpy()
    X = X - centre
    weights = np.linalg.solve(X.T @ X + _PRIOR_MONTHS * np.eye(X.shape[1]), X.T @ y)
    errors = y - y.mean() - X @ weights
    columns = [*lagged, *_equinoxes(dates)]
    level = y.mean() + sum(w * (x - c) for w, x, c in zip(weights, columns, centre, strict=True))
    # Ap can stay above or below what the flux suggests for years. The record says for how long.
    year = pd.Series(errors).rolling(12, min_periods=1).mean().to_numpy()
    later = np.array([year @ np.roll(errors, -lead - 2) for lead in range(len(dates))])
    lasts = np.minimum.accumulate(np.clip(later / (year @ year + 1e-9), 0, 1))
    return level + lasts * year[-1], errors[run] - lasts * year[run[:, :1] - 2]


def _equinoxes(dates: pd.DatetimeIndex) -> list[np.ndarray]:
    """Return the half-yearly wave on which storms peak at the equinoxes."""
    angle = 4 * np.pi * dates.dayofyear.to_numpy() / 365.25
    return [np.cos(angle), np.sin(angle)]


def _joined(
    level: np.ndarray, deviations: np.ndarray, start: np.ndarray, ages: np.ndarray
) -> np.ndarray:
    """Return levels plus deviations that grow out of the start's own, and keep its variance."""
    kept = np.exp(-ages)
    return level + np.outer(start - level[:, 0], kept) + np.sqrt(1 - kept**2) * deviations


def _at(times: pd.Index, values: np.ndarray, dates: pd.DatetimeIndex) -> np.ndarray:
    """Interpolate each path in time, and hold it at both ends."""
    places = np.interp(dates.to_julian_date(), times.to_julian_date(), np.arange(len(times)))
    before, share = np.floor(places).astype(int), places % 1
    return (1 - share) * values[:, before] + share * values[:, np.ceil(places).astype(int)]


def _excess(flux: Any) -> Any:
    return (np.maximum(flux, QUIET_SUN) - _BASE) ** 0.25


def _log(ap: Any) -> Any:
    return np.log(np.maximum(ap, 1.0))
