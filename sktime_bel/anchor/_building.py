"""From the pieces `Scale`, `Season` and `Trend` to the anchor of a panel."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from sktime_bel._progress import report
from sktime_bel.anchor._anchor import Anchor
from sktime_bel.anchor._fitting import fit_series
from sktime_bel.anchor._series import SeriesAnchor
from sktime_bel.anchor._structural import StructuralAnchor
from sktime_bel.context import Piece, Scale, Season, Trend, closed
from sktime_bel.kernels.anchor import T_CALM
from sktime_bel.panels import Panel, Stretch

#: The pieces that change the target itself, in the order in which they do.
TRANSFORMS = (Scale, Season, Trend)
# A pool's usual effects are the median of so many series at most.
_SOME_SERIES = 200

_Kind = TypeVar("_Kind", bound=Piece)


class SeriesError(ValueError):
    """One series of a panel cannot be used. The arguments are its id, and the reason."""


def settled(pieces: Sequence[Piece], series: Stretch) -> list[Piece]:
    """Settle the transforms among the pieces on a series, each on the last one's result."""
    scale = _only(Scale, pieces)
    season = _only(Season, pieces)
    trend = _only(Trend, pieces)
    seen = Stretch(
        series.values[:, :1], series.names[:1], series.start, series.days, series.as_named
    )
    if scale:
        scale = scale.settled(seen)
        seen = seen.with_target(scale.forward(seen.values[:, 0]))
    if season:
        season = season.settled(seen)
    if season and trend:
        adjusted = SeriesAnchor.of(season, None).run(seen)[0][T_CALM]
        if season.multiplicative:  # No factor brings back a closed season's level.
            adjusted[closed(series.values[:, 0], season.periods or ())] = np.nan
        seen = seen.with_target(adjusted)
    if trend:
        trend = trend.settled(seen)
    done: dict[type, Piece] = {type(piece): piece for piece in (scale, season, trend) if piece}
    return [done.get(type(piece), piece) for piece in pieces]


def standing_anchor(pieces: Sequence[Piece]) -> Anchor:
    """Return one series' anchor that stands still at what these settled pieces found."""
    season = _only(Season, pieces)
    trend = _only(Trend, pieces)
    members = [SeriesAnchor.of(season, trend)] if season or trend else []
    return _anchor_of([_only(Scale, pieces)], members)


def fit_anchor(pieces: Sequence[Piece], rows: Panel, known: list[int], settle: bool) -> Anchor:
    """Return the anchor before each series' first row.

    ``known`` are the columns whose effects it learns. With ``settle`` the transforms are first
    settled on each series, as a pool needs. Without it they have been.
    """
    transforms = [piece for piece in pieces if isinstance(piece, TRANSFORMS)]
    if not transforms:
        return Anchor(None, np.zeros(rows.n_series))
    scales = []
    members = []
    for at in range(rows.n_series):
        if settle:
            report("Preparing the series", at, rows.n_series)
        series = rows.stretch(at)
        try:
            own = settled(transforms, series) if settle else transforms
        except ValueError as error:
            raise SeriesError(rows.ids[at], error) from None
        scale = _only(Scale, own)
        season = _only(Season, own)
        trend = _only(Trend, own)
        scales.append(scale)
        if trend and not trend.fixed:
            scaled = series.with_target(scale.forward(series.values[:, 0])) if scale else series
            members.append(fit_series(season, trend, scaled, known).restarted())
        elif season or trend:
            members.append(SeriesAnchor.of(season, trend))
    return _anchor_of(scales, members)


def with_usual_effects(pieces: list[Piece], rows: Panel, known: list[int]) -> list[Piece]:
    """Let each series of a pool start from the effects that the known inputs have on most."""
    trend = _only(Trend, pieces)
    if not known or trend is None or trend.fixed:
        return pieces
    some = rows.take(np.arange(0, rows.n_series, 1 + rows.n_series // _SOME_SERIES))
    anchor = fit_anchor(pieces, some, known, settle=True)
    assert isinstance(anchor, StructuralAnchor)
    effects = np.array([one.effects[: len(known), 0] / one.magnitude for one in anchor.members])
    # A series in which an input has not moved says nothing about it.
    usual = np.ma.median(np.ma.masked_equal(effects, 0.0), axis=0).filled(0.0)
    informed = replace(trend, usual_effects=tuple(usual.tolist()))
    return [informed if piece is trend else piece for piece in pieces]


def _anchor_of(scales: list[Scale | None], members: list[SeriesAnchor]) -> Anchor:
    knees = np.array([scale.knee if scale else 0.0 for scale in scales])
    if not members:
        return Anchor(scales[0], knees)
    return StructuralAnchor(scales[0], knees, np.fromiter(members, object))


def _only(kind: type[_Kind], pieces: Sequence[Piece]) -> _Kind | None:
    found = [piece for piece in pieces if isinstance(piece, kind)]
    if len(found) > 1:
        raise ValueError(f"A context can have one {kind.__name__} only.")
    return found[0] if found else None
