"""Choosing the anchor's few settings on the fitting rows, and the inputs' first effects."""

from dataclasses import replace

import numpy as np

from sktime_bel.anchor._series import BANK, PRIORS, SeriesAnchor, table_of, terms_of
from sktime_bel.context import Season, Trend, closed, indices_of
from sktime_bel.distributions import INTERMITTENT
from sktime_bel.kernels import filters
from sktime_bel.kernels.anchor import LEAST_FACTOR, T_DEPARTURE, T_ERROR, T_SIZE
from sktime_bel.panels import Stretch

# Likelihoods count to these powers, since no filter is quite true.
_NEAR = 0.5
_FAR = 0.25
# A forecast is held for a turn of the shortest season, and at least for so many steps.
_FEWEST_HELD = 3
# A filter's record fades over a third of the fitting rows or over eight turns, within these limits.
_MEMORY_PARTS = 3
_MEMORY_TURNS = 8
_MEMORY = (50, 1500)
_WILD = 5.5
_LEAST_FACTOR = 0.3
# Settings are tried on so many of the latest rows, or turns.
_TRIAL_ROWS = 2500
_TRIAL_TURNS = 15
# The seasons' gains, and the power to which their likelihood counts.
_GAINS = (0.01, 0.1, 0.2, 0.4)
_GAIN_EVIDENCE = 0.3
# The powers of the level, and the log prior of the one that the season's form suggests. Without
# the search, the pinball loss on 17 real tasks is a tenth higher, and on pooled yearly M3 5%.
_POWERS = (0.0, 0.5, 1.0)
_POWER_PRIOR = 1.0
# An input's range is expected to move the series by about so many mean steps, or in a pool to
# differ from its usual effect by so many.
_EFFECT = 6.0
_OWN_EFFECT = 1.0
# With so many values an input's effect may bend at these quantiles, by about so many mean steps.
_FEWEST_TO_BEND = 300
_KNOTS = (0.2, 0.5, 0.8)
_BEND = 2.0
_FEW_TURNS = 2


def fit_series(
    season: Season | None, trend: Trend, series: Stretch, known: list[int]
) -> SeriesAnchor:
    """Return the anchor that follows a series, whose target is on any `Scale` already."""
    found = SeriesAnchor.of(season, trend)
    y = series.values[:, 0]
    priors = PRIORS
    periods = found.periods.tolist() or [1]
    seen = y[~np.isnan(y)]
    memory = np.clip(max(len(y) / _MEMORY_PARTS, _MEMORY_TURNS * max(periods)), *_MEMORY)
    found = found.using(
        least_factor=_LEAST_FACTOR,
        gain=_GAINS[2],
        wild=_WILD,
        keep=float(1 - 1 / memory),
        held=max(min(periods), _FEWEST_HELD),
        near=_NEAR,
        far=_FAR,
        normalised=True,
    )
    first_seasons, mean_factor = _normalised(found, found.first_seasons)
    found = replace(found, first_seasons=first_seasons)
    found = found.using(mean=trend.mean * mean_factor, unit=trend.unit * mean_factor)
    amounts = len(seen) > 0 and seen.min() >= 0 < trend.mean
    when_open = y[~np.isnan(y) & ~closed(y, periods)]
    if often_nothing := amounts and np.mean(when_open == 0) >= INTERMITTENT:
        # The level is a rate. A sale after many days without is no wild value, and no trend, and
        # one in the low season is still one sale.
        has_trend = (BANK[filters.FIRST_SLOPE] > 0) & (BANK[filters.PASSING] == 0)
        found = found.using(wild=np.inf, least_factor=1.0)
        priors = np.where(has_trend, -np.inf, priors)
    found = found.restarted(priors)
    if known:
        expected = _expecting(found, trend, series, known)
        found = _with_effects(_with_effects(expected, expected, series), expected, series)
    latest = series.cut(max(len(y) - max(_TRIAL_ROWS, _TRIAL_TURNS * max(periods)), 0))
    found = _with_power(found, latest) if amounts and not often_nothing else found
    found = _with_gain(found, latest) if len(found.periods) else found
    return _with_effects(found, expected, series) if known else found


def _normalised(anchor: SeriesAnchor, seasons: np.ndarray) -> tuple[np.ndarray, float]:
    """Return seasons whose factors have the mean of 1 that the kernel keeps, and their old mean."""
    if not anchor.settings.multiplicative:
        return seasons, 1.0
    seasons = seasons.copy()
    whole_mean = 1.0
    for at, period in enumerate(anchor.periods):
        factors = [np.resize(1 + seasons[j, : anchor.periods[j]], period) for j in range(at + 1)]
        mean = max(np.prod(factors, axis=0).mean(), LEAST_FACTOR)
        seasons[at, :period] = factors[at] / mean - 1
        whole_mean *= mean
    return seasons, float(whole_mean)


def _with_power(anchor: SeriesAnchor, series: Stretch) -> SeriesAnchor:
    """Take the power of the level that the errors' size and the inputs' effects follow best."""
    scores = _likelihoods([anchor.using(power=power) for power in _POWERS], series, T_ERROR)
    scores[-1 if anchor.settings.multiplicative else 0] += _POWER_PRIOR
    return anchor.using(power=_POWERS[scores.argmax()])


def _with_gain(anchor: SeriesAnchor, series: Stretch) -> SeriesAnchor:
    """Average the seasons' gains by how near each keeps the values to a slow level.

    Errors of one step would not do: they cannot tell a season's slow change from the level's.
    """
    scores = _likelihoods([anchor.using(gain=gain) for gain in _GAINS], series, T_DEPARTURE)
    weights = np.exp(_GAIN_EVIDENCE * (scores - scores.max()))
    return anchor.using(gain=float(weights @ _GAINS / weights.sum()))


def _likelihoods(anchors: list[SeriesAnchor], series: Stretch, track: int) -> np.ndarray:
    """Return each anchor's log likelihood, for Laplace errors in proportion to its sizes."""
    runs = np.array([anchor.run(series)[0] for anchor in anchors])
    sizes = runs[:, T_SIZE, :-1]
    errors = np.abs(runs[:, track, 1:]) / sizes
    seen = ~np.isnan(errors)
    counts = seen.sum(axis=1)
    means = errors.sum(axis=1, where=seen) / np.maximum(counts, 1)
    return -counts * np.log(means + 1e-12) - np.log(sizes).sum(axis=1, where=seen)


def _expecting(
    anchor: SeriesAnchor, trend: Trend, series: Stretch, known: list[int]
) -> SeriesAnchor:
    """Return the anchor with these inputs, and with the prior of their effects."""
    X = series.values[:, known]
    terms = []
    bends = []
    for at, x in enumerate(X.T):
        x = x[~np.isnan(x)]
        low, centre, high = np.quantile(x, _KNOTS, method="lower") if len(x) else (0, 0, 0)
        terms.append((at, centre, 0))
        if len(x) >= _FEWEST_TO_BEND and low < centre < high:
            bends += [(at, low, -1), (at, centre, 1), (at, high, 1)]
    table = np.array(terms + bends, dtype=np.float64)
    ranges = np.abs(terms_of(X, table[: len(known)])).max(axis=0)
    ranges = np.where(ranges > 0, ranges, np.maximum(np.abs(table[: len(known), 1]), 1.0))
    deviations = np.full(len(table), _BEND)
    deviations[: len(known)] = _OWN_EFFECT if trend.usual_effects else _EFFECT
    deviations /= ranges[table[:, 0].astype(np.int64)]
    deviations *= _irregular_share(terms_of(X, table), anchor.periods.tolist())
    effects = np.hstack([np.zeros((len(table), 3)), np.diag(deviations**2)])
    effects[: len(known), 0] = np.array(trend.usual_effects or 0.0) * anchor.magnitude
    return replace(anchor, known=known, terms=table, first_effects=effects).restarted()


def _irregular_share(terms: np.ndarray, periods: list[int]) -> np.ndarray:
    """Return the share of each term's variance that the seasons do not repeat.

    A term such as the day of the week says only what a season says. Given an effect of its own,
    it and the season could grow without end and cancel.
    """
    whole = terms.var(axis=0)
    irregular = _without_seasons(terms, periods).var(axis=0)
    return np.divide(irregular, whole, out=np.ones(len(whole)), where=whole > 0)


def _with_effects(anchor: SeriesAnchor, expected: SeriesAnchor, series: Stretch) -> SeriesAnchor:
    """Improve the inputs' effects by a pass from their prior, and then the seasons without them."""
    X = terms_of(series.values[:, anchor.known], anchor.terms)
    s = anchor.settings
    periods = anchor.periods.tolist()
    scaled = s.unit * np.append(1.0, anchor.run(series)[0][T_SIZE, :-1])[:, None] * X
    taken = anchor.first_effects[:, 0]
    rest = series.with_target(series.values[:, 0] - scaled @ taken)
    # Only what an input does beside its own season can tell its effect from the series' season.
    irregular = _without_seasons(X, periods)
    prior = expected.first_effects.copy()
    prior[:, 0] -= taken
    effects = replace(anchor, first_effects=prior).restarted().run(rest, irregular)[1].effects
    effects[:, 0] += taken
    seasons = indices_of(series.values[:, 0] - scaled @ effects[:, 0], periods, s.multiplicative)[0]
    table = table_of([np.roll(indices, series.start) for indices in seasons])
    table, _ = _normalised(anchor, table)
    return replace(anchor, first_seasons=table, first_effects=effects).restarted()


def _without_seasons(X: np.ndarray, periods: list[int]) -> np.ndarray:
    """Take off each phase's mean, and on few turns only a part of it.

    Every column gets the same treatment, so that columns that add up to another still do.
    """
    for period in periods:
        phases = np.arange(len(X)) % period
        sums = np.array([np.bincount(phases, x - x.mean(), period) for x in X.T]).T
        X = X - sums[phases] / (len(X) / period + _FEW_TURNS)
    return X
