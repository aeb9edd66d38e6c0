"""McNish and Lincoln's (1949) forecast of the solar cycle."""

import warnings

import numpy as np

from sktime_bel._docs import documented
from sktime_bel.baselines._rule import RuleBaseline, held
from sktime_bel.context import Stretch
from sktime_bel.forecasters import BaseWindowForecaster
from sktime_bel.kernels import cycle
from sktime_bel.timegrid import MAX_ROWS

#: Cycle 8, the first that was observed well, began after this day, counted from 1970.
_WELL_OBSERVED = (1830 - 1970) * 365.25
_APART = 7  # Years. Two minima that are closer belong to one cycle.
# A regression on fewer cycles is a matter of chance. With few good ones, the older ones count too.
_FEWEST_CYCLES = 3
_FEWEST_WELL_OBSERVED = 6


@documented(BaseWindowForecaster)
class McNishLincolnBaseline(RuleBaseline):
    """The mean of the finished solar cycles, plus a share of the present one's deviation from it.

    The cycles are aligned at their minima, from cycle 8 on where the series has them. The share is
    the regression slope, over the cycles, between the origin's age and the target's. It is meant
    for a smoothed series, in which a minimum counts as known after six months.

    Attributes
    ----------
    target_ : hashable
        The series' name.

    Examples
    --------
    >>> from sktime_bel.baselines import McNishLincolnBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> forecast = McNishLincolnBaseline().fit(load_sunspots()[:"1997"]).predict([1, 2, 3, 4, 5])
    >>> forecast.idxmax().year
    2000

    References
    ----------
    McNish, A. G. and Lincoln, J. V. (1949). Prediction of sunspot numbers. Transactions, American
    Geophysical Union 30(5), 673-685.
    """

    @classmethod
    def applies_to(cls, series: Stretch) -> bool:
        smooth = series.quantity.known_after or (
            series.quantity.cyclic and (series.step or 0) > 300
        )
        return bool(smooth) and _n_cycles(series) >= _FEWEST_CYCLES

    def _prepare(self, series: Stretch) -> int:
        if _n_cycles(series) < _FEWEST_CYCLES:
            warnings.warn("Until three cycles are finished, the last value is held.", stacklevel=2)
        return MAX_ROWS

    def _rule(self, series: Stretch, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        y = held(series.values[:, 0], len(series.values))
        forecasts = np.repeat(y[origins, None], len(leads), axis=1)
        minima = _latest_minima(series)
        days = np.zeros(len(y)) if series.days is None else series.days
        for forecast, origin in zip(forecasts, origins, strict=True):
            *starts, present = _cycle_starts(minima[: origin + 1], series) or [0]
            recent = [start for start in starts if days[start] > _WELL_OBSERVED]
            starts = recent if len(recent) >= _FEWEST_WELL_OBSERVED else starts
            if len(starts) < _FEWEST_CYCLES:
                continue
            # A cycle's curve runs on into the next one, as far as that is known.
            at = np.add.outer(starts, origin - present + np.append(0, leads))
            unknown = at[:, 1:] > origin
            now = np.ma.masked_array(y[at[:, :1]] + 0 * leads, unknown)
            later = np.ma.masked_array(y[np.minimum(at[:, 1:], origin)], unknown)
            spread = now - now.mean(axis=0)
            slope = ((spread * later).sum(axis=0) / (spread**2).sum(axis=0)).filled(0.0)
            found = later.mean(axis=0) + slope * (y[origin] - now.mean(axis=0))
            known = y[: origin + 1]
            forecast[:] = found.filled(y[origin]).clip(
                min(np.nanmin(known), 0), 2 * np.nanmax(known)
            )
        return forecasts


def _steps_a_year(series: Stretch) -> float:
    """Rounded, so that it does not depend on where the series ends."""
    return round(365.25 / series.step, 1) if series.step else 12.0


def _latest_minima(series: Stretch) -> np.ndarray:
    """Return the position of the latest minimum that was known at each row, or NaN."""
    offsets = np.array([0, len(series.values)])
    ages = cycle.ages(series.column(0), offsets, _steps_a_year(series), 1.0, cycle.start())
    return np.arange(len(ages)) - ages


def _cycle_starts(minima: np.ndarray, series: Stretch) -> list[int]:
    """Return the minima that stand at the last row: not those that a lower one soon followed."""
    found = np.unique(minima[minima <= minima[-1]]).astype(np.int64)
    return found[np.diff(found, append=np.inf) > _APART * _steps_a_year(series)].tolist()


def _n_cycles(series: Stretch) -> int:
    return len(_cycle_starts(_latest_minima(series), series)) - 1
