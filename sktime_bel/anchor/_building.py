"""From the pieces `Scale`, `Season` and `Trend` to the anchor of a panel."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sktime_bel.anchor._anchor import Anchor
from sktime_bel.anchor._fitting import fit_structure
from sktime_bel.anchor._fixed import FixedAnchor, SeriesError
from sktime_bel.anchor._scales import POWERS
from sktime_bel.anchor._transforms import Transforms
from sktime_bel.context import Piece, Season
from sktime_bel.panels import Panel

# A pool's periods are looked for in so many of its series. At most so many count, and each must be
# found in this share of those.
_SOME_SERIES = 20
_MOST_PERIODS = 2
_SHARE_OF_SERIES = 0.1


def fit_anchor(pieces: Sequence[Piece], rows: Panel, known: list[int]) -> Anchor:
    """Return the anchor before each series' first row. It learns the ``known`` columns' effects."""
    given = Transforms.among(pieces)
    if given == Transforms():
        return Anchor()
    if not given.is_structural:
        return FixedAnchor.fit(given, rows)
    season = given.season
    return fit_structure(
        rows,
        known,
        periods=_periods(season, rows) if season else (),
        powers=_powers(given, rows),
        reads_calendar=season is not None and season.periods is None,
    )


def _periods(season: Season, rows: Panel) -> tuple[int, ...]:
    """Return the periods that were given, or those that the series' tests confirm."""
    if season.periods is not None:
        return season.periods_of(rows.stretch(int(rows.sizes.argmax())))
    some = np.unique(np.linspace(0, rows.n_series - 1, _SOME_SERIES).round().astype(np.int64))
    found = Counter(period for at in some for period in season.periods_of(rows.stretch(at)))
    common = found.most_common(_MOST_PERIODS if rows.n_series > 1 else None)
    return tuple(sorted(period for period, n in common if n >= _SHARE_OF_SERIES * len(some)))


def _powers(given: Transforms, rows: Panel) -> tuple[float, ...]:
    """Return the scales that the pieces leave to the evidence."""
    multiplicative = given.season and given.season.multiplicative
    if not given.scale and multiplicative is None:
        return POWERS
    if not given.scale and not multiplicative:
        return (1.0,)
    y = rows.column(0).observed()
    # The pieces themselves say what is wrong with a series that is not positive.
    series = int(np.argmax(~(y.min() >= 0) | (y.max() == 0)))
    try:
        scale = Transforms(given.scale, None if given.scale else given.season)
        settled = scale.settled(rows.stretch(series)).scale
    except ValueError as error:
        raise SeriesError(rows.ids[series], error) from None
    return (0.5,) if settled and settled.kind == "sqrt" else (0.0,)
