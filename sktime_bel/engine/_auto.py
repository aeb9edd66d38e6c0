"""``context="auto"``: the step, the length and physics propose, and the fitting rows decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from sktime_bel.context import (
    CYCLES,
    FEWEST_TURNS,
    TRANSFORMS,
    Calendar,
    Context,
    Coupling,
    Cycle,
    Detail,
    Layout,
    Memory,
    Piece,
    Recurrence,
    Scale,
    Season,
    Stretch,
    Trend,
    Window,
    find_periods,
)
from sktime_bel.engine._anchoring import SHORT, anchors
from sktime_bel.engine._evidence import Evidence, block_edges, curved, gain
from sktime_bel.engine._frame import Frame
from sktime_bel.quantities import SOLAR_CYCLE_DAYS, SOLAR_ROTATION_DAYS
from sktime_bel.regressors import Affine

# The evidence is a sample of the examples among so many of the latest observations.
_MOST_ROWS, _MOST_EXAMPLES = 200_000, 25_000
_FEWEST_EXAMPLES = 48
# Pieces are judged up to this lead whichever were asked for, so that none depends on the others.
_LONGEST_PROBE = 12
# From this length on, a panel's typical series is asked what else would help.
_LONG_MEMBER = 500
_EXAMPLES_PER_COLUMN = 10
# In turns: a season changes more slowly than the Sun's face does.
_SEASON_HALF_LIFE = 8
_FEWEST_CYCLES = 4
# A scale also changes what the rules can learn, which least squares cannot show. So it must save
# this share of the squared error.
_SCALE_GAIN = 0.02


@dataclass
class _Offer:
    """Pieces of which at most one is taken."""

    pieces: Sequence[Piece]
    #: Whether physics says that one will help.
    expected: bool = False


def choose(
    series: Stretch,
    bare: Layout,
    periods: tuple[int, ...] | None,
    anchoring: bool,
) -> list[Piece]:
    """Return the pieces that help the windows of a bare layout to forecast.

    ``periods`` are those of the season, if they are known. Without ``anchoring``, neither it nor
    a trend is looked for.
    """
    latest = np.flatnonzero(~np.isnan(series.values[:, 0]))[-_MOST_ROWS:]
    whole, series = series, series.cut(latest[0] if len(latest) == _MOST_ROWS else 0)
    series = replace(series, start=0)
    window: list[Piece] = [Window(bare.length)]
    frame = Frame.starting(bare, series)
    # The pieces that change the target itself are settled first, and the others judged on that.
    first: list[Piece] = [Season(periods)] if periods else []
    if anchoring:
        first = anchors(frame, periods)
    anchored = any(isinstance(piece, Trend) for piece in first)
    if len(frame.complete(1)) < (SHORT if anchored else _FEWEST_EXAMPLES):
        return window + first
    probes = _probes(frame)
    first = first or list(_choose_scale(frame, probes, whole))
    layout = _with(series, bare, first)
    seen = Context.of(layout.sources, layout.source_names, layout.pieces).seen(series)
    offers = [o for o in _offers(seen, series, bare.length, len(frame.complete(1))) if o.pieces]
    taken = _take(frame, first, offers, probes)
    longer = [piece for piece in taken if isinstance(piece, Window)]
    return (longer or window) + first + [piece for piece in taken if piece not in longer]


def pooled(
    typical: Stretch,
    bare: Layout,
    context: list[Piece] | str | None,
    periods: tuple[int, ...] | None,
) -> list[Piece]:
    """Return the pieces for every series of a panel, given the one of median length.

    Each series gets a `Season` and a `Trend` of its own, and all get the same columns.
    """
    measured = Trend().settled(typical)
    # A series of a value or two is taken to move as the typical one does.
    share = min(measured.unit / (abs(measured.mean) or measured.unit), 1.0)
    if isinstance(context, str):
        chosen = choose(typical, bare, periods, True) if len(typical.values) >= _LONG_MEMBER else []
        columns = [piece for piece in chosen if not isinstance(piece, TRANSFORMS)]
        # The series together can teach what no single one could, so memory needs no evidence.
        memory = [] if any(isinstance(p, Memory) for p in columns) else [Memory((2, 8, 32))]
        return [Season(periods), Trend(usual_share=share), *memory, *columns]
    pieces = [p if isinstance(p, TRANSFORMS) else p.settled(typical) for p in context or []]
    return (
        pieces
        if any(isinstance(p, Trend) for p in pieces)
        else [*pieces, Trend(True, usual_share=share)]
    )


def _with(series: Stretch, bare: Layout, pieces: Sequence[Piece]) -> Layout:
    return Layout.of(series, bare.length, bare.windowed, bare.known, pieces)


def _probes(frame: Frame) -> list[int]:
    """Return up to three leads that stand for all, and leave plenty of examples."""
    probes = [1]
    longest = max(min(_LONGEST_PROBE, len(frame.complete(1)) // 10), 1)
    for lead in sorted({round(longest**0.5), longest} - {1}):
        if len(_common_origins(frame, [*probes, lead])) >= max(
            len(_common_origins(frame, [1])) / 2, _FEWEST_EXAMPLES
        ):
            probes.append(lead)
    return probes


def _common_origins(frame: Frame, leads: Sequence[int]) -> np.ndarray:
    """Return the origins that are examples for all these leads, or enough of them."""
    origins = reduce(lambda a, b: a[np.isin(a, b, kind="table")], map(frame.complete, leads))
    if len(origins) <= _MOST_EXAMPLES:
        return origins
    # At random, since a fixed stride could meet one phase of a period only.
    return np.sort(np.random.default_rng(0).choice(origins, _MOST_EXAMPLES, replace=False))


def _choose_scale(frame: Frame, probes: list[int], whole: Stretch) -> list[Scale]:
    """Take the quantity's own scale, or one on which least squares is clearly more accurate."""
    y, known = whole.values[:, 0], whole.quantity
    low, high = np.nanmin(y), np.nanmax(y)
    if low < 0 or high == 0:
        return []
    if known.solar or high <= 3 * low:  # Over a narrow range every scale is nearly straight.
        return [Scale(known.scale)] if known.scale else []
    origins, layout = _common_origins(frame, probes), frame.layout
    rows, Y = frame.shared(origins), frame.targets(origins[:, None], np.array(probes))

    def errors(scale: Scale | None) -> np.ndarray:
        X, T = rows.copy(), scale.forward(Y) if scale else Y
        if scale:
            X[:, : layout.length] = scale.forward(X[:, : layout.length])
        z = Affine.whitening(X, layout.length)(X)
        fitted = T.mean(axis=0) + z @ (z.T @ (T - T.mean(axis=0))) / len(z)
        if scale:
            fitted = np.column_stack(list(map(scale.back, fitted.T, (T - fitted).var(axis=0))))
        return np.add.reduceat((Y - fitted) ** 2, block_edges(len(Y))[:-1]).T + 1e-20 * Y.var()

    plain = errors(None)
    scales = [Scale(kind).settled(whole) for kind in ("sqrt", "log")[: 1 + (low > 0)]]
    gains = [gain(plain, errors(scale)) for scale in scales] if plain.all() else [0.0]
    return [scales[np.argmax(gains)]] if max(gains) > _SCALE_GAIN else []


def _offers(seen: Stretch, series: Stretch, length: int, n_examples: int) -> Iterator[_Offer]:
    """Yield what may help, the likeliest and the cheapest first."""
    known, step, n_rows = series.quantity, series.step, len(series.values)
    yield _Offer([Memory()] if n_examples >= 1000 else [Memory((2,)), Memory()], known.solar)
    if len(seen.names) > 1:
        yield _Offer([Coupling()], known.geomagnetic)
        yield _Offer([Detail()], True)

    # Yearly steps leave too few rows for its columns.
    days = n_rows * step if known.cyclic and step and step < 100 else 0
    if cycles_known := days > _FEWEST_CYCLES * SOLAR_CYCLE_DAYS:
        # Only a smoothed series shows its rise clearly.
        yield _Offer([Cycle(), Cycle(rise=True)] if known.known_after else [Cycle()], True)

    def fits(period: float) -> bool:
        return 2 <= round(period) <= n_rows / FEWEST_TURNS

    periods = set()
    if step and known.solar and step < SOLAR_ROTATION_DAYS / 4:
        if fits(SOLAR_ROTATION_DAYS / step):
            yield _Offer([Recurrence()], True)
        periods = {round(1 / step)} if known.geomagnetic and fits(1 / step) else set()
    elif not known.solar:
        cycles = [days / step for days in CYCLES.values()] if step else []
        periods = {
            round(p) for p in cycles if fits(p) and abs(p - round(p)) < 0.005 * p and p < 2000
        }
        periods |= set(find_periods(seen.values[:, 0]))
    for period in sorted(periods):
        sharp = Recurrence(period, _SEASON_HALF_LIFE, (1,))
        yield _Offer([sharp] if known.solar else [sharp, Recurrence(period)], known.solar)

    if step and (known.geomagnetic or not known.solar):
        # Two harmonics need five steps a turn, and a year's weather must not pass for its season.
        day, week, year = (
            2 if 5 * step < days < n_rows * step / 3 else None for days in CYCLES.values()
        )
        calendars = [Calendar(day=day), Calendar(year=year), Calendar(day, None, year)]
        calendars = calendars if day and year else [Calendar(day, None, year)] * bool(day or year)
        if day and year and known.geomagnetic:
            calendars.append(Calendar(day, None, year, joint=True))
        yield _Offer(calendars, known.geomagnetic)
        if week and not known.solar:
            yield _Offer([Calendar(week=week)])
    if known.varies_with_distance and step and 5 * step < CYCLES["year"] < n_rows * step / 3:
        yield _Offer([Calendar(year=1)], True)
    # By the month, the cycle's age says what older lags would, and few cycles bear few columns.
    if not (cycles_known and (step or 0) > SOLAR_ROTATION_DAYS / 2):
        yield _Offer([Window(length + more) for more in (2, 5, 9)])
    if len(seen.names) > 1:
        yield _Offer([Memory((8,), inputs=True)])


def _take(
    bare_frame: Frame, first: Sequence[Piece], offers: list[_Offer], probes: list[int]
) -> list[Piece]:
    """Go through the offers in order, and keep each one that adds to those already kept."""
    series, bare = bare_frame.panel.members[0].series, bare_frame.layout
    pieces = [piece for offer in offers for piece in offer.pieces]
    layout = _with(series, bare, [*pieces, *first])
    frame = Frame(layout, bare_frame.panel, [layout.start(series)])
    origins = _common_origins(frame, probes)
    if len(origins) < _FEWEST_EXAMPLES:
        return []
    own = [layout.own(lead) for lead in probes]
    rows = frame.shared(origins, [column for columns in own for column in columns])
    n_base = len(bare.shared)
    if np.isnan(rows).any():
        # Rough, but a piece that needs more than this to survive these gaps is not worth having.
        means = np.nansum(rows, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)
        rows = np.where(np.isnan(rows), means, rows)

    # The owner of each column after the windows: a piece's number, -1 for what is known ahead,
    # and -2 and -3 for the products of lags. And the probe that it belongs to, or -1 for all.
    tracks = [column.track for columns in (layout.shared[n_base:], *own) for column in columns]
    products = [curved(rows[:, : bare.length], degree) for degree in (2, 3)]
    owner = np.searchsorted(layout.first_tracks, tracks, "right") - 1
    owner = np.append(owner, np.repeat([-2, -3], [part.shape[1] for part in products]))
    probe = np.full(len(owner), -1)
    probe[len(layout.shared) - n_base : len(tracks)] = np.repeat(range(len(probes)), len(own[0]))
    evidence = Evidence(
        rows[:, :n_base],
        bare.length,
        [rows[:, n_base:], *products],
        frame.targets(origins[:, None], np.array(probes)),
    )
    if evidence.exact:
        return []

    def columns(owners: list[int]) -> list[list[int]]:
        chosen = np.isin(owner, owners)
        return [np.flatnonzero(chosen & np.isin(probe, [-1, k])).tolist() for k in range(len(own))]

    # The products stand in for the rules: what those can learn from the window needs no context.
    rounds = [([[-2], [-2, -3]], False)]
    numbers = iter(range(len(pieces)))
    rounds += [([[next(numbers)] for _ in offer.pieces], offer.expected) for offer in offers]
    kept = [-1, *range(len(pieces), len(pieces) + len(first))]
    errors = evidence.errors(columns(kept))
    for choices, expected in rounds:
        best: list[int] = []
        for choice in choices:
            chosen = columns(kept + choice)
            if (n_base + len(chosen[0])) * _EXAMPLES_PER_COLUMN > len(origins):
                continue
            # A later choice is a larger one, so it has to improve on the earlier.
            if gain(errors, trial := evidence.errors(chosen), expected):
                best, errors = choice, trial
        kept += best
    return [(layout.pieces or [])[number] for number in kept if 0 <= number < len(pieces)]
