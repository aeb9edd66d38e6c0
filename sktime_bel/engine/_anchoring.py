"""Whether a series needs its season and its trend taken out."""

import numpy as np

from sktime_bel.context import INTERMITTENT, Layout, Piece, Season, Trend
from sktime_bel.engine._evidence import left_out
from sktime_bel.engine._frame import Frame
from sktime_bel.regressors import Affine

#: A series with fewer values than this is short.
SHORT = 150
# With fewer examples than this for each coefficient, no regressor can be left to itself.
_EXAMPLES_PER_COLUMN = 8
_N_PARTS = 8
# A series wanders if the means of its parts hold this share of its variance. A random walk's hold
# about 0.8.
_WANDERING = 0.5
# And it has a trend if those means lie this close to a line.
_STRAIGHT = 0.9
# A window does clearly better than the anchor if it leaves this share of its squared error.
_CLEARLY_BETTER = 0.6
# Least squares that leaves this share of the steps' variance has found the series' exact rule.
_EXACT = 1e-8


def anchors(frame: Frame, periods: tuple[int, ...] | None) -> list[Piece]:
    """Return the `Season` and the `Trend` that a bare frame's series calls for."""
    series, origins = frame.panel.members[0].series, frame.complete(1)
    few = len(origins) < _EXAMPLES_PER_COLUMN * (frame.layout.length + 1)
    if not periods and _is_exact(frame, origins):
        return []
    solar = series.quantity.solar
    season = Season(periods).settled(series) if periods is not None or not solar else Season()
    pieces: list[Piece] = [season] if season.periods else []
    # The Sun's indices come back to their range, however they look over a few turns or years.
    if few or (not solar and (pieces or frame.layout.known or not _is_steady(frame, origins))):
        pieces.append(Trend())
    return pieces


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


def _is_steady(frame: Frame, origins: np.ndarray) -> bool:
    """Tell whether a series keeps to its level, so that its window can forecast it as it stands."""
    series = frame.panel.members[0].series
    y = series.values[~np.isnan(series.values[:, 0]), 0]
    means = np.array([part.mean() for part in np.array_split(y - y[0], _N_PARTS)])
    if not means.var():
        return True
    straight = abs(np.corrcoef(means, np.arange(_N_PARTS))[0, 1]) > _STRAIGHT
    if straight or means.var() > _WANDERING * (y - y[0]).var():
        return False
    # An intermittent count is left to its window only if that is seen to know more than its rate.
    counts = y.min() == 0 and np.mean(y == 0) >= INTERMITTENT and (y == y.round()).all()
    if len(y) >= SHORT and not counts:
        return True
    # A short series' parts are too short to tell, so its window must be seen to do better.
    layout = Layout.of(series, 1, [0], (), [Trend()])
    anchored = Frame(layout, frame.panel, [layout.start(series)])
    assert anchored.anchors is not None
    errors = anchored.anchors.forecast(origins, 1, np.empty(0))[0] - series.values[origins + 1, 0]
    left = left_out(frame.shared(origins), frame.targets(origins, 1))
    return bool(left @ left < _CLEARLY_BETTER * (errors @ errors))
