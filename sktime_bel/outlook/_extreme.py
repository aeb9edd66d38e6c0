"""The time and the height of the solar cycle's next maximum and minimum."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.outlook._cycle import cycle_paths
from sktime_bel.quantities import quantity

# In months. An extreme outdoes so many before it, and a path may have its own so far from the
# forecast's. One within the last few of the horizon, or of the record, may not be one.
_AROUND, _EDGE = 36, 6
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


def next_extremes(forecaster: Any, y: pd.Series, horizon: int, coverage: float) -> list[Extreme]:
    """Find the first of each kind in joint paths that continue a monthly series."""
    if y.count() < _AROUND + 12:
        return []
    past, paths = cycle_paths(forecaster, y, horizon, _N_PATHS, np.random.RandomState(0))
    months = np.vstack([np.repeat(past[-_AROUND:, None], _N_PATHS, axis=1), paths])
    n_known, found = len(months) - horizon, []
    levels = [0.5 - coverage / 2, 0.5, 0.5 + coverage / 2]
    for kind, sign in (("maximum", 1), ("minimum", -1)):
        for at in _expected_peaks(sign * months.mean(axis=1), n_known):
            places, peaks = _peaks(sign * months, at)
            steps = np.quantile(places, levels).round().astype(int) - n_known + 1
            if steps[-1] <= 0:  # Its whole range lies in the record, so it has passed.
                continue
            times = [timegrid.times_at(forecaster.cutoff, np.array([k - 6]))[0] for k in steps]
            heights = np.quantile(sign * peaks, levels).clip(0).round(1).tolist()
            found += [Extreme(kind, tuple(times), tuple(heights), bool(steps[-1] >= horizon - 1))]
            break
    return sorted(found, key=lambda extreme: extreme.times[1])


def _expected_peaks(mean: np.ndarray, n_known: int) -> Iterator[int]:
    """Yield the places that outdo all around them, from the record's last months on."""
    for at in range(n_known - _EDGE, len(mean) - _EDGE):
        if mean[max(at - _AROUND, 0) : at].max() < mean[at] == mean[at : at + _AROUND].max():
            yield at


def _peaks(months: np.ndarray, at: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the place and the height of each path's own peak near the forecast's."""
    first = max(at - _AROUND, 0)
    near = months[first : at + _AROUND + 1]
    # A path may lie at a bound for months, and then the middle one counts.
    tops = near >= near.max(axis=0) - 1e-9
    return first + np.arange(len(near)) @ tops / tops.sum(axis=0), near.max(axis=0)
