"""Fitting the rules that correct an anchor, and finding how far held-out errors support them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktime_bel.engine._sample_sizes import sample
from sktime_bel.engine.correction._correction import Correction
from sktime_bel.engine.correction._cues import Cues
from sktime_bel.engine.heads import HeldOut
from sktime_bel.engine.row_model import Rows
from sktime_bel.regressors import BoostedRules, Booster, Examples, Folds

# An origin teaches the knots times one of these. The knots alone would mislead: on hours, all the
# later ones are in the origin's own phase.
_STRETCHES = 2 ** (-np.arange(4) / 4)
# Twice as many examples gain about half a percent on 17 real tasks.
_MOST_EXAMPLES = 28_000
# Folds hold out long runs of time, which all series of a pool share.
_N_FOLDS = 3
_RUNS_PER_FOLD = 2
# In the anchor's deviations: an error counts as this at most, and its size as this much more.
_OUTLIER = 4.0
_SMALL = 0.3
# Errors must grow by the power of so much, for the mean of log(size + _SMALL) to rise by 1.
_PER_LOG_SIZE = 1.6
# The errors' size has less to teach. It gets this share of the systems, and one input less.
_FOR_SPREAD = 1 / 5
# A weight's standard error comes from so many runs of time, and each knot counts this much in the
# next one's. The weight is 0 until the rules help by the root of so many standard errors.
_N_BLOCKS = 24
_NEIGHBOUR = 0.5
_SQUARED_STANDARD_ERRORS = 2.0


class Lessons(NamedTuple):
    """Examples in a random order: the cues as (cue, example), and what belongs to each."""

    cues: np.ndarray
    leads: np.ndarray
    errors: np.ndarray
    times: np.ndarray


def fit_correction(held: HeldOut, booster: Booster) -> tuple[Correction, HeldOut]:
    """Return the rules, and the forecasts as corrected by those that had not seen their targets."""
    rows = held.rows
    knots = held.knots
    cues = Cues.of(rows.features, is_rewarded=held.reward is not None)
    none = BoostedRules.blank(0, 1)
    idle = Correction(
        cues, cues.names(rows.take(slice(1))), none, none, knots, 0 * knots, 0 * knots
    )
    lessons = _lessons(held, cues)
    times = np.sort(lessons.times)
    if len(np.unique(times)) < 2 * _N_FOLDS * _RUNS_PER_FOLD:
        return idle, held
    folds = Folds(len(times), _N_FOLDS, _RUNS_PER_FOLD)
    examples = Examples.of(lessons.cues, folds.at_times(times, lessons.times))

    # The rules are judged at the knots, where the amygdala's held-out responses are known.
    at_knots = cues.read(rows, knots, held.reward)
    knot_times = _target_times(rows, knots)
    labels = folds.at_times(times, knot_times)
    blocks = Folds(len(times), _N_BLOCKS).at_times(times, knot_times)
    responses = rows.baseline(knots).standard(held.forecasts)
    errors = _errors(rows, knots) - responses

    # First the anchor's error.
    mean = booster.fit(examples, lessons.errors)
    means = mean.unseen(at_knots, labels)
    mean_weights = _supported(means - responses, errors, blocks)

    # Then the size of what is left.
    weights = idle.weights_at(lessons.leads, mean_weights)
    sizes = _log_sizes(lessons.errors - weights * mean.held_out, lessons.leads)
    smaller = replace(
        booster,
        n_systems=round(booster.n_systems * _FOR_SPREAD),
        n_inputs=max(booster.n_inputs - 1, 1),
    )
    spread = smaller.fit(examples, sizes)
    spreads = spread.unseen(at_knots, labels)
    sizes = _log_sizes(errors - mean_weights * (means - responses), knots + 0 * labels)

    correction = replace(
        idle,
        mean=BoostedRules.mean_of(mean.members),
        spread=BoostedRules.mean_of(spread.members),
        mean_weights=mean_weights * (len(mean.members[0].columns) > 0),
        spread_weights=_PER_LOG_SIZE * _supported(spreads, sizes, blocks),
    )
    forecasts, log_spread = correction.combined(rows, knots, held.forecasts, means, spreads)
    return correction, replace(held, forecasts=forecasts, log_spread=log_spread)


def _lessons(held: HeldOut, cues: Cues) -> Lessons:
    rng = np.random.default_rng(0)
    n_wanted = _MOST_EXAMPLES // len(held.knots)
    origins = rng.permutation(sample(np.arange(len(held.forecasts)), n_wanted))
    # Where origins are few, each serves for more than one stretch.
    n_each = min(len(origins), n_wanted // len(_STRETCHES))
    parts = []
    for k, stretch in enumerate(_STRETCHES):
        some = np.sort(origins.take(k * n_each + np.arange(n_each), mode="wrap"))
        rows = held.rows.take(some)
        leads = np.unique(np.ceil(held.knots * stretch).astype(np.int64))
        errors = _errors(rows, leads)
        shown = cues.read(rows, leads, None if held.reward is None else held.reward[some])
        arrays = shown, np.broadcast_to(leads, errors.shape), errors, _target_times(rows, leads)
        parts.append([array.reshape(*array.shape[:-2], -1) for array in arrays])
    found = Lessons(*(np.concatenate(own, axis=-1) for own in zip(*parts, strict=True)))
    order = rng.permutation(np.flatnonzero(~np.isnan(found.errors)))
    return Lessons(*(array.take(order, axis=-1) for array in found))


def _errors(rows: Rows, leads: np.ndarray) -> np.ndarray:
    """Return the anchor's errors in its deviations. They are NaN in an event, as in a gap."""
    errors = np.clip(rows.baseline(leads).standard(rows.observed(leads)), -_OUTLIER, _OUTLIER)
    events = rows.features.findings.events
    in_event = events.take(rows.origins[:, None] + leads, mode="clip") != 0
    return np.where(in_event | (events[rows.origins, None] != 0), np.nan, errors)


def _log_sizes(errors: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """Return the logarithm of each error's size, less the mean of those at its lead."""
    sizes = np.log(np.abs(errors) + _SMALL)
    is_seen = ~np.isnan(sizes)
    sums = np.bincount(leads[is_seen], sizes[is_seen], leads.max() + 1)
    counts = np.bincount(leads[is_seen], minlength=len(sums))
    return sizes - (sums / np.maximum(counts, 1))[leads]


def _target_times(rows: Rows, leads: np.ndarray) -> np.ndarray:
    panel = rows.features.rows
    steps = np.minimum(leads, panel.rows_after(rows.origins)[:, None])
    return panel.shared_times(rows.origins[:, None] + steps)


def _supported(outputs: np.ndarray, errors: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Return each knot's slope of the errors on the outputs, less what may be chance.

    All three are (origin, knot). Errors within one block of time share their luck.
    """
    knots = np.arange(errors.shape[1])
    is_seen = ~np.isnan(outputs + errors)
    cells = (blocks * len(knots) + knots)[is_seen]
    with_neighbours = _NEIGHBOUR ** np.abs(knots[:, None] - knots)

    def by_block(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(cells, values[is_seen], _N_BLOCKS * len(knots))
        return sums.reshape(_N_BLOCKS, -1) @ with_neighbours

    products = by_block(outputs * errors)
    squares = by_block(outputs**2)
    size = np.maximum(squares.sum(axis=0), 1e-100)
    slope = np.maximum(products.sum(axis=0) / size, 1e-100)
    variance = ((products - slope * squares) ** 2).sum(axis=0) / size**2
    return np.clip(slope - _SQUARED_STANDARD_ERRORS * variance / slope, 0.0, 1.0).round(6)
