"""Whether a series needs an anchor under it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sktime_bel.anchor import Anchor, StructuralAnchor, Transforms, calendar_periods, fit_anchor
from sktime_bel.context import CYCLES, Piece, Season, Trend
from sktime_bel.engine._sample_sizes import LONG, SHORT, PerColumn, sample
from sktime_bel.engine.features._evidence import curved
from sktime_bel.engine.features._tracks import Tracks
from sktime_bel.panels import Panel
from sktime_bel.regressors import Affine, Folds

# To bound the time, the context is chosen on so many observations.
_MOST_ROWS = 200_000
# A series is cut into so many parts to see whether it keeps its level.
_N_PARTS = 8
# It wanders if their means hold this share of its variance. A random walk's hold about 0.8.
_WANDERING = 0.5
# And it has a trend if those means have this correlation with time.
_STRAIGHT = 0.9
# A window does clearly better than the anchor if it leaves this share of its squared error.
_CLEARLY_BETTER = 0.6
# It tells nothing if it leaves this share of the variance.
_NO_BETTER = 0.97
# Least squares that leaves this share of the steps' variance has found the series' exact rule.
_EXACT = 1e-8
# Amounts are intermittent if this share of them is 0. It is near the usual cut of Syntetos and
# Boylan, a quarter, and above the two days in seven of a closed weekend.
_INTERMITTENT = 1 / 3
# The dates of the year and of the month call for an anchor if they hold this share of the variance.
_DATED = 0.1


class Anchors:
    """The anchors of one panel. Choosing and fitting ask for the same, which is fitted once."""

    def __init__(self, rows: Panel) -> None:
        self.rows = rows
        self._fitted: list[tuple[Transforms, list[int], Anchor]] = []

    @cached_property
    def of_latest(self) -> "Anchors":
        """Those of one series' latest observations, on which its context is chosen."""
        whole = self.rows.stretch()
        latest = np.flatnonzero(~np.isnan(whole.values[:, 0]))[-_MOST_ROWS:]
        if len(latest) < _MOST_ROWS:
            return self
        return Anchors(Panel.of(replace(whole.cut(latest[0]), start=0)))

    @cached_property
    def share_of_dates(self) -> float:
        """The share of the variance that the calendar explains."""
        anchor = self.of([Season(), Trend()], [])
        assert isinstance(anchor, StructuralAnchor)
        return anchor.run(self.rows).share_of_terms()

    def of(self, pieces: Sequence[Piece], known: list[int]) -> Anchor:
        given = Transforms.among(pieces)
        for transforms, columns, anchor in self._fitted:
            if repr(transforms) == repr(given) and columns == known:
                return anchor
        anchor = fit_anchor(pieces, self.rows, known)
        self._fitted.append((given, known, anchor))
        return anchor


def anchor_pieces(bare: Tracks, anchors: Anchors, periods: tuple[int, ...] | None) -> list[Piece]:
    """Return the `Season` and the `Trend` that one series calls for, given its bare windows."""
    series = bare.rows.stretch()
    origins = bare.origins.examples(1)
    if not periods and _is_exact(bare, origins):
        return []
    is_solar = series.quantity.solar
    # The Sun's cycles are no seasons.
    seasons: list[Piece] = (
        [Season(periods)] if periods or (periods is None and not is_solar) else []
    )
    pieces = [*seasons, Trend()]
    if len(origins) < PerColumn.WITHOUT_ANCHOR.needs(bare.layout.window_length + 1):
        return pieces
    if is_solar:  # Its indices come back to their range, however they look over a few years.
        return seasons
    if periods or bare.layout.known or _wanders(bare):
        return pieces
    if seasons and (found := Season().periods_of(series)):
        if set(found) & set(calendar_periods(bare.rows)):
            return pieces
        # An oscillator keeps no time: its window tells its phase far better than a count of steps.
        anchor = anchors.of(pieces, [])
        left = [_share_left(bare, anchor, lead) for lead in (1, max(found[0] // 2, 1))]
        return [] if left[0] <= _CLEARLY_BETTER and left[1] <= 1 else pieces

    y = series.values[:, 0]
    shows_dates = series.step and series.step < 27 and len(y) * series.step > CYCLES["year"] / 2
    if seasons and shows_dates and anchors.share_of_dates > _DATED:
        return pieces
    # A short series cannot show that it is steady, and an intermittent one has only its rate to
    # show. Their windows must be seen to do better than an anchor.
    is_intermittent = np.nanmin(y) == 0 and np.mean(y[~np.isnan(y)] == 0) >= _INTERMITTENT
    if np.count_nonzero(~np.isnan(y)) < SHORT or is_intermittent:
        return [] if _share_left(bare, anchors.of(pieces, []), 1) <= _CLEARLY_BETTER else pieces
    # Where the window tells nothing, an anchor costs little, and follows whatever comes later. A
    # long series has shown that it keeps its level.
    return pieces if len(origins) < LONG and _is_noise(bare) else []


def _is_noise(bare: Tracks) -> bool:
    y = bare.rows.column(0).observed().values
    if np.diff(y).var() < y.var():  # A quick way to see that the last value tells much.
        return False
    origins = bare.origins.examples(1)
    targets = bare.targets(origins, 1)
    return _window_error(bare, origins, targets) > _NO_BETTER * len(targets) * targets.var()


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


def _wanders(bare: Tracks) -> bool:
    """Tell whether a series leaves its level, so that its window alone cannot forecast it."""
    y = bare.rows.column(0).observed().values
    # In an amount that grows by a factor, the last few values would hold all of the variance.
    return _leaves_level(y) or (y.min() >= 0 and _leaves_level(np.log(y + y.mean() / 100 + 1e-300)))


def _leaves_level(y: np.ndarray) -> bool:
    means = np.array([part.mean() for part in np.array_split(y - y[0], _N_PARTS)])
    if not means.var():
        return False
    has_trend = abs(np.corrcoef(means, np.arange(_N_PARTS))[0, 1]) > _STRAIGHT
    return bool(has_trend or means.var() > _WANDERING * (y - y[0]).var())


def _share_left(bare: Tracks, anchor: Anchor, lead: int) -> float:
    """Return the window's squared error at a lead over the anchor's, by least squares."""
    origins = sample(bare.origins.examples(lead), LONG)
    if len(origins) < PerColumn.TO_JUDGE_A_FIT.needs(bare.layout.width + 1):
        return np.inf
    targets = bare.targets(origins, lead)
    steps = np.full((len(origins), 1), lead)
    baseline = anchor.run(bare.rows).baseline(origins, steps, steps[0], np.empty(0), 0.0, 0.0)
    of_anchor = np.sum((baseline.alone()[:, 0] - targets) ** 2)
    return _window_error(bare, origins, targets) / max(float(of_anchor), 1e-300)


def _window_error(bare: Tracks, origins: np.ndarray, targets: np.ndarray) -> float:
    """Return the held-out squared error of least squares on the window."""
    X = bare.common(origins)
    choices = [X]
    if len(origins) >= SHORT:  # Products of lags stand in for the rules.
        for degree in (2, 3):
            lags = X[:, : bare.layout.window_length]
            choices.append(np.hstack([choices[-1], curved(lags, degree)]))
    return min(float(np.sum(Folds.leave_one_out(own, targets) ** 2)) for own in choices)
