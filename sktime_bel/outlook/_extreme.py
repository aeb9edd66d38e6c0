"""The time and the height of the solar cycle's next maximum or minimum."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from sktime_bel import timegrid
from sktime_bel.datasets.toolkit import thirteen_month_means
from sktime_bel.quantities import quantity

# In months. An extreme outdoes so many before it, and a path may have its own so far from the
# forecast's. One within the last few of the horizon may not be one.
_AROUND, _EDGE = 36, 6
# Each lead is drawn from its own distribution, so a path is rougher than a 13-month mean.
_EVENED_OVER = 7
_N_PATHS = 2000


@dataclass(frozen=True)
class Extreme:
    """An extreme of the 13-month mean, dated at its centre as SILSO does."""

    #: "maximum" or "minimum".
    kind: str
    #: Each is the interval's lower end, the median and the upper end.
    times: tuple[pd.Timestamp, ...]
    heights: tuple[float, ...]
    #: Whether the interval of its time runs on past the horizon.
    open_ended: bool

    def __str__(self) -> str:
        (early, time, late), (low, height, high) = self.times, self.heights
        return (
            f"Next {self.kind} of the 13-month mean: {height:.0f} ({low:.0f} to {high:.0f}), in "
            f"{time:%Y-%m} ({early:%Y-%m} to {late:%Y-%m}{' or later' * self.open_ended})"
        )

    def to_dict(self) -> dict[str, Any]:
        ends = ("lower", "median", "upper")
        return {
            "kind": self.kind,
            "time": {end: f"{time:%Y-%m}" for end, time in zip(ends, self.times, strict=True)},
            "height": dict(zip(ends, self.heights, strict=True)),
            "open_ended": self.open_ended,
        }


def shows_cycle(y: pd.Series) -> bool:
    """Tell whether a series is the sunspot number or the flux, by the month."""
    return quantity(y.name).cyclic and getattr(y.index, "freq", None) == pd.offsets.MonthBegin()


def next_extreme(forecaster: Any, y: pd.Series, horizon: int, coverage: float) -> Extreme | None:
    """Find it in joint paths that continue a monthly series; None if it is past the horizon."""
    paths = forecaster.sample_paths(_N_PATHS, range(1, horizon + 1), random_state=0).to_numpy()
    past = y.loc[: forecaster.cutoff[0]].interpolate().dropna().to_numpy()[-_AROUND - 12 :]
    if len(past) < _AROUND:
        return None
    months = np.vstack([np.repeat(past[:, None], _N_PATHS, axis=1), paths])
    if quantity(y.name).known_after:
        months[len(past) :] = uniform_filter1d(months, _EVENED_OVER, 0, mode="nearest")[len(past) :]
    else:
        months = thirteen_month_means(months)
    n_known, mean = len(months) - horizon, months.mean(axis=1)
    found = []
    for kind, sign in (("maximum", 1), ("minimum", -1)):
        at = n_known + int(np.argmax(sign * mean[n_known:]))
        if at < len(mean) - _EDGE and sign * mean[at] > (sign * mean[:n_known][-_AROUND:]).max():
            found.append((at, kind, sign))
    if not found:
        return None
    at, kind, sign = min(found)
    first = max(at - _AROUND, 0)
    near = sign * months[first : at + _AROUND + 1]
    # A path may lie at 0 for months, and then the middle one counts.
    tops = near >= near.max(axis=0) - 1e-9
    places = first + np.arange(len(near)) @ tops / tops.sum(axis=0)
    levels = [0.5 - coverage / 2, 0.5, 0.5 + coverage / 2]
    steps = np.quantile(places, levels).round().astype(int) - n_known + 1
    times = [timegrid.times_at(forecaster.cutoff, np.array([step - 6]))[0] for step in steps]
    heights = np.quantile(sign * near.max(axis=0), levels).clip(0).round(1)
    return Extreme(kind, tuple(times), tuple(heights.tolist()), bool(steps[-1] >= horizon - 1))
