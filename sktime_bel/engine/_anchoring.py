"""Whether a series needs its season and its trend taken out."""

import warnings

import numpy as np

from sktime_bel.context import Piece, Season, Trend
from sktime_bel.engine._frame import Frame
from sktime_bel.regressors import Affine

#: A series with fewer values than this is short.
SHORT = 150
# With fewer examples than this for each coefficient, no regressor can be left to itself.
_EXAMPLES_PER_COLUMN = 8
_N_PARTS = 8
# A series wanders if the means of its parts hold this share of its variance. A random walk's hold
# about 0.8. A short one gets the benefit of the doubt, since its regression is the weaker too.
_WANDERING, _WANDERING_IF_SHORT = 0.5, 0.3
# Dickey and Fuller's critical value at 5%.
_RETURNING = -2.9
# And it has a trend if those means lie this close to a line.
_STRAIGHT = 0.9
# Least squares that leaves this share of the steps' variance has found the series' exact rule.
_EXACT = 1e-8


def anchors(frame: Frame, periods: tuple[int, ...] | None) -> list[Piece]:
    """Return the `Season` and the `Trend` that a bare frame's series calls for."""
    series, origins = frame.panel.members[0].series, frame.complete(1)
    few = len(origins) < _EXAMPLES_PER_COLUMN * (frame.layout.length + 1)
    if not periods and _is_exact(frame, origins):
        return []
    solar, pieces, y = series.quantity.solar, list[Piece](), series.values[:, 0]
    if periods is not None or not solar:
        season = Season(periods).settled(series)
        term, factor = season.at(series.start + np.arange(len(y)))
        y, pieces = (y - term) / factor, [season] if season.periods else []
    # The Sun's indices come back to their range, however they look over a few turns or years.
    return [*pieces, Trend()] if few or (not solar and _wanders(y[~np.isnan(y)])) else pieces


def _is_exact(frame: Frame, origins: np.ndarray) -> bool:
    origins, length = origins[:: 1 + len(origins) // 5000], frame.layout.length
    if len(origins) < 2 * (frame.layout.width + 1):
        return False
    rows = frame.shared(origins, frame.layout.own(1))
    steps = frame.targets(origins, 1) - rows[:, frame.layout.newest]
    z, centred = Affine.whitening(rows, length)(rows), steps - steps.mean()
    left = centred - z @ np.linalg.lstsq(z, centred)[0]
    # A straight line's steps do not vary, so their size counts a little too.
    return bool(left.var() <= _EXACT * steps.var() + _EXACT**2 * steps.mean() ** 2)


def _wanders(y: np.ndarray) -> bool:
    means = np.array([part.mean() for part in np.array_split(y - y[0], _N_PARTS)])
    if not means.var():
        return False
    share = means.var() / (y - y[0]).var()
    straight = abs(np.corrcoef(means, np.arange(_N_PARTS))[0, 1]) > _STRAIGHT
    if straight or len(y) >= SHORT:
        return bool(straight or share > _WANDERING)
    # A short series' parts are too short to tell, so it must be seen to return to its mean.
    return bool(share > _WANDERING_IF_SHORT and _dickey_fuller(y) > _RETURNING)


def _dickey_fuller(y: np.ndarray) -> float:
    """Return the t statistic of the pull toward the mean, allowing for the step before."""
    from statsmodels.tsa.stattools import adfuller  # Slow to import, and few series need it.

    with warnings.catch_warnings(action="ignore"):  # An exact rule divides by 0.
        return float(adfuller((y - y.mean()) / y.std(), maxlag=1, autolag=None)[0])
