"""Whether a series needs its season and its trend taken out."""

import numpy as np

from sktime_bel.context import Piece, Season, Trend
from sktime_bel.distributions import INTERMITTENT
from sktime_bel.engine._sample_sizes import LONG, SHORT, PerColumn
from sktime_bel.engine.features._layout import Layout
from sktime_bel.engine.features._tracks import Tracks
from sktime_bel.regressors import Affine, Folds

# A series is cut into so many parts to see whether it keeps its level.
_N_PARTS = 8
# It wanders if their means hold this share of its variance. A random walk's hold about 0.8.
_WANDERING = 0.5
# And it has a trend if those means have this correlation with time.
_STRAIGHT = 0.9
# A window does clearly better than the anchor if it leaves this share of its squared error.
_CLEARLY_BETTER = 0.6
# Least squares that leaves this share of the steps' variance has found the series' exact rule.
_EXACT = 1e-8


def anchor_pieces(bare: Tracks, periods: tuple[int, ...] | None) -> list[Piece]:
    """Return the `Season` and the `Trend` that one series calls for, given its bare windows."""
    series = bare.rows.stretch()
    origins = bare.origins.examples(1)
    if not periods and _is_exact(bare, origins):
        return []
    is_solar = series.quantity.solar
    pieces: list[Piece] = []
    if periods is not None or not is_solar:
        season = Season(periods).settled(series)
        pieces = [season] if season.periods else []
    if len(origins) < PerColumn.WITHOUT_ANCHOR.needs(bare.layout.window_length + 1):
        return [*pieces, Trend()]
    # The Sun's indices come back to their range, however they look over a few rotations or years.
    if not is_solar and (pieces or bare.layout.known or not _is_steady(bare, origins)):
        return [*pieces, Trend()]
    return pieces


def _is_exact(bare: Tracks, origins: np.ndarray) -> bool:
    layout = bare.layout
    origins = origins[:: 1 + len(origins) // LONG]
    if len(origins) < PerColumn.TO_JUDGE_A_FIT.needs(layout.width + 1):
        return False
    X = bare.common(origins, layout.per_lead(1))
    steps = bare.targets(origins, 1) - X[:, layout.newest]
    z = Affine.whitening(X, layout.window_length)(X)
    centred = steps - steps.mean()
    left = centred - z @ np.linalg.lstsq(z, centred)[0]
    # A straight line's steps do not vary, so their size counts a little too.
    return bool(left.var() <= _EXACT * steps.var() + _EXACT**2 * steps.mean() ** 2)


def _is_steady(bare: Tracks, origins: np.ndarray) -> bool:
    """Tell whether a series keeps to its level, so that its window can forecast it as it stands."""
    y = bare.rows.column(0).observed().values
    means = np.array([part.mean() for part in np.array_split(y - y[0], _N_PARTS)])
    if not means.var():
        return True
    has_trend = abs(np.corrcoef(means, np.arange(_N_PARTS))[0, 1]) > _STRAIGHT
    if has_trend or means.var() > _WANDERING * (y - y[0]).var():
        return False
    is_count = y.min() == 0 and (y == y.round()).all()
    is_intermittent = is_count and np.mean(y == 0) >= INTERMITTENT
    if len(y) >= SHORT and not is_intermittent:
        return True

    # A short series' parts are too short to tell, and an intermittent count has only its rate to
    # show. Their windows must be seen to do better than an anchor.
    anchored = Tracks.fit(Layout.of(bare.rows.stretch(), 1, pieces=[Trend()]), bare.rows)
    of_anchor = anchored.anchor.forecast(origins, 1, np.empty(0))[0] - bare.targets(origins, 1)
    of_window = Folds.leave_one_out(bare.common(origins), bare.targets(origins, 1))
    return bool(of_window @ of_window < _CLEARLY_BETTER * (of_anchor @ of_anchor))
