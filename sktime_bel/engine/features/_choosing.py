"""``context="auto"``: the step, the length and physics propose, and the fitting rows decide."""

from collections.abc import Sequence

import numpy as np

from sktime_bel.anchor import TRANSFORMS, Anchor
from sktime_bel.context import Calendar, Memory, Piece, Scale, Season, Trend, Window
from sktime_bel.engine._sample_sizes import FEWEST_TO_VALIDATE, SHORT, PerColumn
from sktime_bel.engine._settings import Settings
from sktime_bel.engine.features._anchoring import Anchors, anchor_pieces
from sktime_bel.engine.features._candidates import Offer, offers_for
from sktime_bel.engine.features._evidence import Evidence, curved, evidence_folds, gain
from sktime_bel.engine.features._layout import Layout
from sktime_bel.engine.features._tracks import Tracks
from sktime_bel.panels import Panel, Stretch
from sktime_bel.regressors import Affine

# To bound the time, the evidence is so many examples.
_MOST_EXAMPLES = 25_000
# Pieces are judged up to this lead whichever were asked for, so that none depends on the others.
_LONGEST_PROBE = 12
# From this length on, a pool's typical series is asked what else would help.
_LONG_MEMBER = 500
# A scale also changes what the rules can learn, which least squares cannot show. So it must save
# this share of the squared error.
_SCALE_GAIN = 0.02
# Over a range of less than this ratio, every scale is nearly straight.
_WIDE_RANGE = 3
# The usual values of amounts that span decades have at least this ratio.
_DECADES = 30

# The owners of the columns that belong to no piece, and the probe of a column that all leads have.
_KNOWN_AHEAD = -1
_SQUARES = -2
_CUBES = -3
_EVERY_PROBE = -1


def pieces_for_series(anchors: Anchors, bare: Layout, settings: Settings) -> list[Piece] | None:
    if isinstance(settings.context, str):
        return _choose(anchors, bare, settings.periods, settings.anchoring)
    return settings.context


def pieces_for_pool(typical: Stretch, bare: Layout, settings: Settings) -> list[Piece]:
    """Return the pieces for every series of a pool, given the one of median length.

    Each series gets a `Trend` of its own, which frees it of its unit. All get the same columns.
    """
    if not isinstance(settings.context, str):
        measured = Trend().settled(typical)
        # A series of a value or two is taken to move as the typical one does.
        share = min(measured.unit / (abs(measured.mean) or measured.unit), 1.0)
        pieces = list(settings.context or [])
        if not any(isinstance(piece, Trend) for piece in pieces):
            pieces.append(Trend(fixed=True, usual_share=share))
        return pieces
    columns = []
    if len(typical.values) >= _LONG_MEMBER:
        chosen = _choose(Anchors(Panel.of(typical)), bare, settings.periods, anchoring=True)
        columns = [piece for piece in chosen if not isinstance(piece, TRANSFORMS)]
    # The series together can teach what no single one could, so memory needs no evidence.
    if not any(isinstance(piece, Memory) for piece in columns):
        columns.insert(0, Memory((2, 8, 32)))
    return [Season(settings.periods), Trend(), *columns]


def _choose(
    anchors: Anchors, bare: Layout, periods: tuple[int, ...] | None, anchoring: bool
) -> list[Piece]:
    """Return the pieces that help the windows of a bare layout to forecast.

    ``periods`` are those of the season, if they are known. Without ``anchoring``, neither it nor
    a trend is looked for.
    """
    whole = anchors.rows.stretch()
    anchors = anchors.of_latest
    windows = Tracks.of(bare, anchors.rows)
    n_examples = windows.origins.n_examples

    # The pieces that change the target itself are settled first, and the others judged on that.
    transforms: list[Piece] = [Season(periods)] if periods else []
    if anchoring:
        transforms = anchor_pieces(windows, anchors, periods)
    has_trend = any(isinstance(piece, Trend) for piece in transforms)
    if n_examples < (SHORT if has_trend else FEWEST_TO_VALIDATE):
        return [Window(bare.window_length), *transforms]
    probes = _probes(windows)
    transforms = transforms or _choose_scale(windows, probes, whole)

    anchor = anchors.of(transforms, bare.known)
    layout = _with_pieces(windows, transforms)
    seen = anchor.run(windows.rows).sources(layout.sources, layout.source_schema).rows.stretch()
    offers = list(offers_for(seen, bare.window_length, n_examples))
    if has_trend and anchor.has_season:  # The anchor has read the calendar.
        offers = [offer for offer in offers if not isinstance(offer.pieces[0], Calendar)]
    taken = _take(windows, transforms, anchor, offers, probes)
    longer = [piece for piece in taken if isinstance(piece, Window)]
    others = [piece for piece in taken if not isinstance(piece, Window)]
    return [*(longer or [Window(bare.window_length)]), *transforms, *others]


def _with_pieces(windows: Tracks, pieces: Sequence[Piece]) -> Layout:
    bare = windows.layout
    return Layout.of(windows.rows.stretch(), bare.window_length, bare.windowed, bare.known, pieces)


def _probes(windows: Tracks) -> list[int]:
    """Return up to three leads that stand for all, and leave plenty of examples."""
    n_examples = windows.origins.n_examples
    longest = max(min(_LONGEST_PROBE, n_examples // 10), 1)
    plenty = max(min(n_examples, _MOST_EXAMPLES) / 2, FEWEST_TO_VALIDATE)
    probes = [1]
    for lead in sorted({round(longest**0.5), longest} - {1}):
        if len(_examples_of_all(windows, [*probes, lead])) >= plenty:
            probes.append(lead)
    return probes


def _examples_of_all(tracks: Tracks, leads: Sequence[int]) -> np.ndarray:
    """Return the origins that are examples for all these leads, or enough of them."""
    origins = tracks.origins.examples(leads[0])
    for lead in leads[1:]:
        origins = origins[np.isin(origins, tracks.origins.examples(lead), kind="table")]
    if len(origins) <= _MOST_EXAMPLES:
        return origins
    # At random, since a fixed stride could meet one phase of a period only.
    return np.sort(np.random.default_rng(0).choice(origins, _MOST_EXAMPLES, replace=False))


def _choose_scale(windows: Tracks, probes: list[int], whole: Stretch) -> list[Piece]:
    """Take the quantity's own scale, or one on which least squares is clearly more accurate."""
    known = whole.quantity
    low = np.nanmin(whole.values[:, 0])
    high = np.nanmax(whole.values[:, 0])
    if low < 0 or high == 0:
        return []
    if known.solar or high <= _WIDE_RANGE * low:
        return [Scale(known.scale)] if known.scale else []
    if _spans_decades(whole.values[:, 0]):
        return [Scale("log")]
    n_lags = windows.layout.window_length
    origins = _examples_of_all(windows, probes)
    common = windows.common(origins)
    Y = windows.targets(origins[:, None], np.array(probes))

    def squared_errors(scale: Scale | None) -> np.ndarray:
        X = common.copy()
        targets = Y
        if scale:
            X[:, :n_lags] = scale.forward(X[:, :n_lags])
            targets = scale.forward(Y)
        z = Affine.whitening(X, n_lags)(X)
        mean = targets.mean(axis=0)
        fitted = mean + z @ (z.T @ (targets - mean)) / len(z)
        if scale:
            fitted = scale.back(fitted, (targets - fitted).var(axis=0))
        starts = evidence_folds(len(Y)).edges[:-1]
        return np.add.reduceat((Y - fitted) ** 2, starts).T + 1e-20 * Y.var()

    plain = squared_errors(None)
    if not plain.all():
        return []
    scales = [Scale(kind).settled(whole) for kind in (["sqrt", "log"] if low > 0 else ["sqrt"])]
    gains = [gain(plain, squared_errors(scale)) for scale in scales]
    return [Scale(scales[np.argmax(gains)].kind)] if max(gains) > _SCALE_GAIN else []


def _spans_decades(y: np.ndarray) -> bool:
    """Tell whether amounts are so skewed that their squared errors judge only the few largest."""
    low, middle, high = np.nanquantile(y, [0.05, 0.5, 0.95])
    return bool(low > 0 and high > _DECADES * low and high > np.cbrt(_DECADES) * middle)


def _take(
    windows: Tracks,
    transforms: Sequence[Piece],
    anchor: Anchor,
    offers: list[Offer],
    probes: list[int],
) -> list[Piece]:
    """Go through the offers in order, and keep each one that adds to those already kept."""
    pieces = [piece for offer in offers for piece in offer.pieces]
    tracks = Tracks.of(_with_pieces(windows, [*pieces, *transforms]), windows.rows, anchor)
    origins = _examples_of_all(tracks, probes)
    if len(origins) < FEWEST_TO_VALIDATE:
        return []
    trial = _Trial(tracks, origins, probes)
    if trial.evidence.is_exact:
        return []

    # Products of lags stand in for the rules: what those learn from the window needs no context.
    rounds = [([[_SQUARES], [_SQUARES, _CUBES]], False)]
    numbers = iter(range(len(pieces)))
    rounds += [([[next(numbers)] for _ in offer.pieces], offer.expected) for offer in offers]
    kept = [_KNOWN_AHEAD, *range(len(pieces), len(pieces) + len(transforms))]
    errors = trial.evidence.errors(trial.columns_of(kept))
    for choices, expected in rounds:
        best: list[int] = []
        for choice in choices:
            columns = trial.columns_of(kept + choice)
            if len(origins) < PerColumn.FOR_MORE_COLUMNS.needs(trial.n_base + len(columns[0])):
                continue
            # A later choice is a larger one, so it has to improve on the earlier.
            with_choice = trial.evidence.errors(columns)
            if gain(errors, with_choice, expected):
                best = choice
                errors = with_choice
        kept += best
    settled = tracks.layout.pieces or []
    return [settled[number] for number in kept if 0 <= number < len(pieces)]


class _Trial:
    """The evidence for every column beside the windows, and which piece each belongs to."""

    def __init__(self, tracks: Tracks, origins: np.ndarray, probes: list[int]) -> None:
        layout = tracks.layout
        per_lead = [column for lead in probes for column in layout.per_lead(lead)]
        X = tracks.common(origins, per_lead)
        missing = np.isnan(X)
        if missing.any():
            # Rough, but a piece that needs more than this to survive the gaps is not worth having.
            means = np.nansum(X, axis=0) / np.maximum((~missing).sum(axis=0), 1)
            X = np.where(missing, means, X)
        self.n_base = len(layout.windowed) * layout.window_length
        self.n_probes = len(probes)
        squares = curved(X[:, : layout.window_length], 2)
        cubes = curved(X[:, : layout.window_length], 3)
        self.evidence = Evidence(
            base=X[:, : self.n_base],
            n_lags=layout.window_length,
            others=[X[:, self.n_base :], squares, cubes],
            Y=tracks.targets(origins[:, None], np.array(probes)),
        )

        common = layout.common[self.n_base :]
        track_numbers = [column.track for column in common + per_lead]
        of_pieces = np.searchsorted(layout.first_tracks, track_numbers, "right") - 1
        of_products = np.repeat([_SQUARES, _CUBES], [squares.shape[1], cubes.shape[1]])
        #: For each column: the number of its piece, and the probe that it belongs to.
        self.owners = np.append(of_pieces, of_products)
        self.probes = np.full(len(self.owners), _EVERY_PROBE)
        of_leads = np.repeat(range(len(probes)), len(per_lead) // len(probes))
        self.probes[len(common) : len(track_numbers)] = of_leads

    def columns_of(self, owners: list[int]) -> list[list[int]]:
        """Return each probe's columns that belong to these owners."""
        is_chosen = np.isin(self.owners, owners)
        return [
            np.flatnonzero(is_chosen & np.isin(self.probes, [_EVERY_PROBE, probe])).tolist()
            for probe in range(self.n_probes)
        ]
