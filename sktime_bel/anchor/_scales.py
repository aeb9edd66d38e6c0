"""Each series' scale: which values it is for, and how they are put on it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import inv_boxcox

from sktime_bel.distributions import FAR_ABOVE, Link
from sktime_bel.panels import PerSeries, Ragged

#: The logarithm, the root, and the plain scale.
POWERS = (0.0, 0.5, 1.0)
# A scale is curved down to this share of the least amount that was fitted.
_LOW = 0.01


@dataclass
class Scales(PerSeries):
    #: Whether the series was never negative. Its zeros then have a model of their own.
    is_amount: np.ndarray
    #: The fields of a `Link`. The unit is the series' usual size, so that a small difference on any
    #: scale is a share of that size, and effects are alike from series to series.
    powers: np.ndarray
    units: np.ndarray
    lows: np.ndarray

    @classmethod
    def plain(cls, y: Ragged) -> Self:
        y = y.observed()
        is_amount = ~(y.min() < 0)
        sizes = y.like(np.abs(y.values)).where(y.values != 0)
        geometric_mean = np.exp(sizes.like(np.log(sizes.values)).mean())
        units = np.nan_to_num(np.where(is_amount, geometric_mean, sizes.mean()), nan=1.0)
        lows = _LOW * np.nan_to_num(sizes.min() / units, nan=1.0)
        return cls(is_amount, np.ones(len(units)), units, lows)

    def with_powers(self, powers: np.ndarray | float) -> Self:
        """Only amounts can have a curved scale."""
        return self.but(powers=np.where(self.is_amount, powers, 1.0))

    def link(self, series: Any, top: Any = np.inf) -> Link:
        """Return these series' link, which is curved up to ``top`` on the scale."""
        powers = self.powers[series]
        is_plain = powers == 1
        low = np.where(is_plain, 1.0, self.lows[series])
        high = np.fmin(np.fmax(inv_boxcox(top, powers), low), FAR_ABOVE)
        return Link(powers, self.units[series], low, np.where(is_plain, 1.0, high))

    def forward(self, y: Ragged) -> np.ndarray:
        """Return the values on their scales, with NaN for an amount's zeros."""
        series = y.each(np.arange(len(self.units))) if len(self.units) > 1 else 0
        z = self.link(series).forward(y.values)
        z[(y.values == 0) & self.is_amount[series]] = np.nan
        return z
