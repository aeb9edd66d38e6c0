"""The anchor of formats 2 and 3, as today's. For each series that was

    scale(y) = factor * (mean + unit * level) + term + unit * size * effects · x

where the seasons made up the factor or the term, and the size was a power of the level. Factors
alone are terms on the logarithm, around the level as it stands. Beside effects that added, they
become terms of the size that they have at that level. The filters go on as they were, and are
weighed as they were.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sktime_bel import anchor
from sktime_bel.anchor import Anchor, FixedAnchor, StructuralAnchor, Transforms
from sktime_bel.context import LEAST_FACTOR
from sktime_bel.engine import Gaussian, Layout
from sktime_bel.kernels import anchor as kernel
from sktime_bel.kernels import effects, filters, ridge
from sktime_bel.kernels.terms import ABOVE, LINEAR
from sktime_bel.panels import Panel

# Where the parts of an old state stood: among each filter's numbers, and among the running ones.
_N_KEPT = 7
_FAR_ERRORS, _HELD_LEVEL, _HELD_SLOPE, _PRIOR, _WEIGHT = range(7, 12)
_COUNT, _LEVEL, _SLOW, _ERROR, _DEPARTURE, _N_SEEN, _OUTLIER, _SHIFTED, _SHIFTS = range(9)
# Format 2's filters are the first of format 3's, as those are of today's. These were their priors.
_FORMAT_2_PRIORS = [0.0, 0.0, 0.0, -3.0, -6.0, -3.0] * 5 + [0.5, 0.5]
# A level counted as at least this share of the mean.
_LEAST_LEVEL = 0.02
# A closed season's factor of 0 becomes this, which has a logarithm.
_CLOSED = 1e-3
# The old anchor was sure of its closed hours, so the few rows that show them are seen so often.
_N_PASSES = 8
# An input's old effect is copied at so many values of its range.
_N_VALUES = 200
# The series of a pool each bent at values of their own. So many stand for all.
_MOST_KNOTS = 12
# The effects go on as if they rested on so many rows.
_MEMORY = 500.0


@dataclass
class _Old:
    """One series' anchor. The first fields are its settings, in their saved order."""

    mean: float
    unit: float
    multiplicative: bool
    least_factor: float
    gain: float
    power: float
    wild: float
    keep: float
    held: int
    near: float
    far: float
    periods: list[int]
    seasons: Sequence[np.ndarray]
    filters: np.ndarray
    running: np.ndarray
    #: A row for each term: its input, its knot, its side, and its effect.
    terms: np.ndarray
    transforms: Transforms
    #: The level, in the old unit, at which factors and sizes are taken.
    reference: float = 0.0

    @property
    def level(self) -> float:
        return max(self.mean + self.unit * self.reference, _LEAST_LEVEL * self.mean)

    @property
    def size(self) -> float:
        return (self.level / self.mean) ** self.power if self.power else 1.0

    @property
    def is_rate(self) -> bool:
        """An intermittent count's level was its mean with the zeros, which tells no amount."""
        return bool(np.isinf(self.wild) and self.far)

    @property
    def takes_logarithm(self) -> bool:
        adds = self.transforms.scale or len(self.terms)
        return self.multiplicative and not adds

    @property
    def line(self) -> tuple[float, float]:
        """Today's z is the first plus the second times the old level."""
        scale = self.transforms.scale
        if self.takes_logarithm:
            return self.mean / self.level - 1, self.unit / self.level
        if scale is None:
            return self.mean / self.unit - 1, 1.0
        return (
            (2 * self.mean - 2, 2 * self.unit) if scale.kind == "sqrt" else (self.mean, self.unit)
        )

    def season_tables(self) -> list[np.ndarray]:
        """Return each season as terms on today's scale."""
        tables = [own[:period] for period, own in zip(self.periods, self.seasons, strict=True)]
        if self.takes_logarithm:
            return [np.log(np.maximum(1 + table, _CLOSED)) for table in tables]
        if self.multiplicative:  # A longer season also takes its product with the shorter ones.
            for at, table in reversed(list(enumerate(tables))):
                shorter = [
                    1 + np.resize(own, len(table))
                    for own in tables[:at]
                    if len(table) % len(own) == 0
                ]
                tables[at] = self.level * table * np.prod(shorter, axis=0)
        return [self.line[1] / self.unit * table for table in tables]

    def effect(self, at: int, x: np.ndarray) -> np.ndarray:
        _, knots, sides, values = self.terms[self.terms[:, 0] == at].T
        distances = x[:, None] - knots
        terms = np.where(sides, np.maximum(sides * distances, 0.0), distances)
        return self.line[1] * self.size * terms @ values


def anchor_from(
    contexts: Sequence[Any], layout: Layout, row: Gaussian, rows: Panel, recent: Panel
) -> Anchor:
    """Return the anchor before the recent ones of the remembered rows."""
    settled = [Transforms.among(context.pieces or []) for context in contexts]
    if settled[0] == Transforms():
        return Anchor()
    if not settled[0].is_structural:
        return FixedAnchor.of(Transforms.among(layout.pieces or []), settled, errors_on_scale=False)
    olds = [_old(context, own) for context, own in zip(contexts, settled, strict=True)]
    for old in olds:
        old.reference = old.running[_LEVEL]
    # The state stands before the recent rows, but the forecasts start from the level after them.
    tracks = _converted(olds, layout, row, rows, recent).run(recent).tracks
    for old, latest in zip(olds, tracks.horizons[recent.lasts, 0, kernel.H_LEVEL], strict=True):
        if not (old.takes_logarithm or old.is_rate):
            old.reference = (latest - old.line[0]) / old.line[1]
    return _converted(olds, layout, row, rows, recent)


def _converted(
    olds: list[_Old], layout: Layout, row: Gaussian, rows: Panel, recent: Panel
) -> StructuralAnchor:
    y = rows.column(0)
    values = _input_values(layout, row)
    blueprint = _blueprint(olds, layout.known, values, recent.step_days)
    level = anchor.Level.start(blueprint.bank, blueprint.terms.seasons, 1, rows.sizes)
    regression = _regression(olds, blueprint.terms, values)
    for series, old in enumerate(olds):
        _copy_level(old, level, series, regression.columns[series, effects.LEVEL, -1], blueprint)
    level.settings[:, kernel.FITTED_UNTIL] = rows.last_steps

    scales = _scales(olds, anchor.Scales.plain(y))
    has_zeros = scales.is_amount & (y.count(y.values == 0) > 0)
    units = np.array([old.line[1] * old.size for old in olds])
    level.settings[:, kernel.NOISE] = units**2
    zeros = anchor.Zeros.start(blueprint.zero_model, has_zeros)
    found: Any = StructuralAnchor(
        blueprint, scales, level, regression, zeros, units, freedom=0 * units, naive_sizes=units
    )

    # No old anchor had a chance of zero, and a rate had no amounts. Both are learned from the rows.
    older = rows.head(rows.sizes - recent.sizes)
    for _ in range(_N_PASSES if has_zeros.any() else 1):
        found.zeros = found.run(older).after.zeros
    rates = np.flatnonzero([old.is_rate for old in olds])
    if len(rates):
        found = found.put(rates, found.fitted_alike(rows.take(rates)).run(older.take(rates)).after)
    return found


def _old(context: Any, transforms: Transforms) -> _Old:
    season = transforms.season
    trend = transforms.trend
    assert trend is not None
    if context.anchor is not None:
        seasons, state, of_terms, running = context.anchor.state
        terms = np.column_stack([context.anchor.terms, of_terms[:, 0]])
        periods = context.anchor.periods.tolist()
        return _Old(*context.anchor.settings, periods, seasons, state, running, terms, transforms)  # type: ignore[call-arg]

    # Format 2 had a row for each filter, with last the count of its errors. Its seasons stood
    # still.
    count = context.filters[0, -1]
    state = np.zeros((_WEIGHT + 1, len(_FORMAT_2_PRIORS)))
    state[:_N_KEPT] = context.filters.T[:-1]
    state[[_HELD_LEVEL, _HELD_SLOPE]] = state[[filters.LEVEL, filters.SLOPE]]
    state[_PRIOR] = _FORMAT_2_PRIORS
    state[_FAR_ERRORS] = np.nan_to_num(count)  # The unit was the mean step.
    state[_WEIGHT] = 1 / len(_FORMAT_2_PRIORS)
    running = np.zeros(_SHIFTS + 1)
    running[[_COUNT, _N_SEEN, _ERROR]] = count, np.nan_to_num(count), 1.0
    running[[_LEVEL, _SLOW]] = np.median(state[filters.LEVEL])
    indices = season.indices if season else ()
    return _Old(
        *(trend.mean, trend.unit, bool(season and season.multiplicative)),
        least_factor=LEAST_FACTOR,
        gain=0.0,
        power=0.0,
        wild=np.inf,
        keep=0.998,
        held=1,
        near=0.6,
        far=0.0,
        periods=[len(own) for own in indices],
        seasons=indices,
        filters=state,
        running=running,
        terms=np.empty((0, 4)),
        transforms=transforms,
    )


def _input_values(layout: Layout, row: Gaussian) -> list[np.ndarray]:
    """Return values from all over each known input's fitted range, or around its only value."""
    newest = layout.newest + layout.window_length * np.array(layout.known_windows, dtype=np.int64)
    ends = zip(row.low[newest], row.high[newest], strict=True)
    return [np.linspace(low, high + (high == low), _N_VALUES) for low, high in ends]


def _blueprint(
    olds: list[_Old], known: list[int], values: list[np.ndarray], step_days: float | None
) -> anchor.Blueprint:
    periods = sorted({period for old in olds for period in old.periods})
    # The old seasons go on as evolving ones. The terms of the commonest serve new series.
    periods.sort(key=lambda period: -sum(period in old.periods for old in olds))
    cycles = anchor.chosen_cycles(None, tuple(periods[:2]), None)
    terms = anchor.Terms(
        calendar=anchor.cycle_groups(cycles, None),
        inputs=[own for at, x in enumerate(values) for own in _input_groups(olds, at, x)],
        known=known,
        seasons=[anchor.chosen_cycles(None, (period,), None)[0].clock for period in periods],
    )
    horizons = anchor.BANK.horizons.copy()
    horizons[:, kernel.HELD_FOR] = np.median([old.held for old in olds])
    horizons[:, kernel.FAR] = olds[0].far
    horizons[:, [kernel.MOST_NEAR, kernel.THEORY]] = np.inf
    return anchor.Blueprint(
        terms=terms,
        zero_model=anchor.ZeroModel.of(terms, step_days),
        bank=anchor.Bank(anchor.BANK.table[:, : olds[0].filters.shape[1]].copy(), horizons),
        powers=anchor.POWERS,
        periods=tuple(olds[0].periods),
        longest_period=max(periods, default=1),
        calendar_memory=_MEMORY,
        usual=None,
    )


def _input_groups(olds: list[_Old], at: int, x: np.ndarray) -> list[anchor.InputGroup]:
    """Return terms that go on straight, as the old ones did, and bend where those did."""
    terms = np.concatenate([old.terms[old.terms[:, 0] == at] for old in olds])
    knots = np.unique(terms[terms[:, 2] != 0, 1])
    if len(knots) > _MOST_KNOTS:
        knots = np.quantile(knots, np.linspace(0, 1, _MOST_KNOTS))
    unit = np.ptp(x) or 1.0
    straight = [[at, LINEAR, np.median(terms[terms[:, 2] == 0, 1]), unit, -np.inf, np.inf, 0]]
    groups = [anchor.InputGroup(np.array(straight), ridge.WIDELY, is_basic=True)]
    if len(knots):
        bends = [[at, ABOVE, knot, unit, -np.inf, np.inf, 0] for knot in knots]
        groups.append(anchor.InputGroup(np.array(bends), ridge.IF_CLEAR))
    return groups


def _regression(
    olds: list[_Old], terms: anchor.Terms, values: list[np.ndarray]
) -> anchor.Regression:
    """Fit today's terms to each input's old effect. What is left is a constant.

    That constant is returned in the place of the series' own column, for the level to take.
    """
    found = np.zeros((len(olds), len(terms)))
    constants = np.zeros(len(olds))
    for at, x in enumerate(values):
        is_own = terms.inputs_of_terms == at
        columns = terms.of_values(at, x).T[is_own]
        old_effects = np.column_stack([old.effect(at, x) for old in olds])
        solution = np.linalg.lstsq(np.column_stack([*columns, np.ones(len(x))]), old_effects)[0]
        found[:, is_own] = solution[:-1].T
        constants += solution[-1]

    best = [old.filters[_WEIGHT].argmax() for old in olds]
    regression = anchor.Regression.known(anchor.BANK.filters.T[best], found)
    regression.columns[:, effects.LEVEL, -1] = constants
    regression.state[:, effects.P_LEVEL] = _MEMORY  # Its filter starts anew at the next row.
    regression.covariance[:] = np.diag(terms.of_input / _MEMORY)
    regression.priors[:, effects.MEAN] = found
    regression.priors[:, effects.VARIANCE] = terms.of_input
    regression.priors[:, effects.FORGETTING] = 1 / _MEMORY
    return regression


def _scales(olds: list[_Old], plain: anchor.Scales) -> anchor.Scales:
    powers = np.ones(len(olds))
    units = np.ones(len(olds))
    for series, old in enumerate(olds):
        if old.transforms.scale:
            powers[series] = 0.5 if old.transforms.scale.kind == "sqrt" else 0.0
        else:
            powers[series] = not old.takes_logarithm
            units[series] = old.level if old.takes_logarithm else old.unit
    return replace(plain, powers=powers, units=units, lows=plain.lows * plain.units / units)


def _copy_level(
    old: _Old, level: anchor.Level, series: int, constant: float, blueprint: anchor.Blueprint
) -> None:
    """Write one series' state into its rows, with a ``constant`` added to its level."""
    intercept, slope = old.line
    intercept += constant
    unit = slope * old.size
    state = level.filters[series]
    state[:_N_KEPT] = old.filters[:_N_KEPT]
    state[filters.LEVEL] = intercept + slope * state[filters.LEVEL]
    state[filters.SLOPE] *= slope
    state[filters.SQUARES] *= unit**2
    state[filters.PRIOR] = old.filters[_PRIOR]
    records = level.records[series]
    records[:, filters.HELD_LEVEL] = intercept + slope * old.filters[_HELD_LEVEL]
    records[:, filters.HELD_SLOPE] = slope * old.filters[_HELD_SLOPE]
    records[:, filters.ERRORS] = unit * old.filters[_FAR_ERRORS]
    records[:, filters.WEIGHT] = old.filters[_WEIGHT]

    running = level.running[series]
    running[[kernel.COUNT, kernel.N_SEEN]] = old.running[[_COUNT, _N_SEEN]]
    running[[kernel.ERROR, kernel.DEPARTURE]] = unit * old.running[[_ERROR, _DEPARTURE]]
    running[[kernel.OUTLIER, kernel.SHIFTED]] = old.running[[_OUTLIER, _SHIFTED]]
    running[[kernel.SLOW, kernel.RECORD]] = intercept + slope * old.running[[_SLOW, _LEVEL]]
    # The pieces remember the level less its shifts, which must come out as it did.
    running[kernel.SHIFTS] = running[kernel.RECORD] - unit * (
        old.running[_LEVEL] - old.running[_SHIFTS]
    )

    level.settings[series, kernel.KEEP] = old.keep
    sizes = [clock.size for clock in blueprint.terms.seasons]
    for period, table in zip(old.periods, old.season_tables(), strict=True):
        level.seasons[series, sizes.index(period), :period] = table
        level.settings[series, kernel.RATES + sizes.index(period)] = old.gain
