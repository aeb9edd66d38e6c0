"""Fitting an error model to held-out forecasts. While those are few, it stays near the theory."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.distributions import Support, student_factor
from sktime_bel.engine._anchoring import SHORT
from sktime_bel.engine._blend import Blend
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._error_model import ErrorModel, errors_at_bounds
from sktime_bel.engine._features import Features, Standardiser
from sktime_bel.engine._row_model import RowModel
from sktime_bel.engine._rows import Rows, sample
from sktime_bel.engine._weights import across_time
from sktime_bel.regressors import Errors, MixtureLearner, likelihood

#: The leads at which errors are learned. They are the same whatever leads are asked for.
KNOTS = (1, 2, 3, 6, 12, 24, 48, 96, 192)
_FEWEST_ERRORS = 4
# A later lead counts for itself to this power, since the near ones have most to be learned.
_LEAD_POWER = -1.5
# In independent errors. With the first number, a knot's own errors count as much as the theory.
# From the second on they can stand for longer leads.
_EVEN, _SOUND = 10.0, 20.0
# A bound holds a mass of its own if this share of the values is on it.
_ON_BOUND = 0.01
_FAR = 30.0  # In deviations.
# A normal error's deviation, over its mean size.
_DEVIATION = np.sqrt(np.pi / 2)
# Of so many runs of rows, every so many-th is left without its guidance.
_N_RUNS, _OUTAGES = 80, 8
_SOME_ROWS, _BLOCK = 5000, 4096


@dataclass
class HeldOut:
    """Forecasts by models that had not seen their targets, in the series' unit: (origin, knot)."""

    rows: Rows
    knots: np.ndarray
    forecasts: np.ndarray
    #: For BELRFS, as (origin, 1), and the unit of the errors that made it.
    reward: np.ndarray | None = None
    reward_unit: float | None = None
    blend: Blend | None = None

    def guided(self) -> Self:
        """Return the forecasts as any guidance corrects them.

        Some runs of rows go without it, so that the errors of an outage are learned too.
        """
        if (blend := Blend.fit(self.rows, self.knots, self.forecasts)) is None:
            return self
        runs = np.arange(len(self.forecasts)) * _N_RUNS // len(self.forecasts)
        rows = replace(self.rows, trust=(runs % _OUTAGES != _OUTAGES // 2).astype(np.float64))
        forecasts = self.forecasts + blend.correction(rows, self.knots, self.forecasts)
        return replace(self, rows=rows, forecasts=rows.support.clip(forecasts), blend=blend)


def fit_errors(
    held: HeldOut, row_model: RowModel, learner: MixtureLearner, passive: bool
) -> ErrorModel | None:
    """Return the model of these forecasts' errors, or None if they are too few."""
    rows, frame, observed = held.rows, held.rows.frame, held.rows.observed(held.knots)
    # An event gets a widening of its own, and its errors would swamp any others.
    surprise = frame.panel.findings.surprise.take(rows.origins[:, None] + held.knots, mode="clip")
    observed[np.isnan(held.forecasts)] = np.nan
    if (np.sum(~np.isnan(observed) & (surprise == 0), axis=0) >= _FEWEST_ERRORS).any():
        observed[surprise != 0] = np.nan
    enough = (~np.isnan(observed)).sum(axis=0) >= _FEWEST_ERRORS
    if not enough.any():
        return None
    knots, observed, response = held.knots[enough], observed[:, enough], held.forecasts[:, enough]
    if frame.layout.anchor is not None:
        # A season has learned such a value by heart, so the one before stands for its forecast.
        alone = frame.alone_in_season().take(rows.origins[:, None] + knots, mode="clip")
        before = rows.observed(knots - 1)
        response = np.where(alone & ~np.isnan(before), before, response)
    transform, support = rows.transform(knots), rows.support
    forecasts, unit = transform.standard(response)
    errors = transform.standard(observed)[0] - forecasts
    sides, landed = _masses(observed, support)
    bounds = np.nan_to_num(errors_at_bounds(rows, knots, forecasts, sides), posinf=0.0, neginf=0.0)

    features = Features.fit(rows, passive)
    features.blend = held.blend
    log_unit = features.log_unit(rows)[:, None] + features.narrowing(rows, knots)
    counts = (~np.isnan(errors)).sum(axis=0)
    odds = (landed.sum(axis=1) + 0.5) / (counts - landed.sum(axis=(0, 1)) + 0.5)
    bias = np.zeros(len(knots)) if learner.corrects else _clear_bias(errors, counts / knots)
    own_sizes = _own_sizes(errors, bias, landed, np.exp(log_unit))
    if sides:
        # The other errors make up for those that land on a bound, which only a near one can take.
        distances = bounds / np.maximum(own_sizes, 1e-150)
        chances = np.exp(_log_odds(odds, distances)[:, None] - np.abs(distances))
        centre = likelihood.centre_of(bias, chances / (1 + chances.sum(axis=0)), bounds)
        own_sizes = _own_sizes(errors, centre, landed, np.exp(log_unit))
    growth, length = row_model.growth(frame, knots[-1])[knots - 1], np.median(frame.panel.sizes)
    sizes, unsure = _with_theory(own_sizes, counts / knots, growth)
    # A series cannot show swings as long as itself, and its model was fitted to those that it does.
    unsure *= (1 + np.minimum(np.minimum(knots, growth**2) / length, 0.5)) ** 2

    weight = _own_weight(counts / knots)
    squares = weight * np.nanmean(errors**2, axis=0) + (1 - weight) * sizes**2
    slopes = _sensitivity(row_model, rows.shared, forecasts)
    # What a gap adds to an error is allowed for when forecasting, so it is not learned here.
    unknown = row_model.variance(rows, row_model.row.per_column(slopes))
    squares = np.maximum(squares - unknown.mean(axis=0), squares / 4)
    log_units = log_unit + np.log1p(unknown / np.maximum(squares, 1e-300)) / 2

    x, own = _shown(features, held, knots, forecasts)
    standard = Standardiser.fit(x), Standardiser.fit(own)
    # A rounded value stands for any that would round to it, or a component could shrink onto it.
    blur = np.minimum(support.step[:, None] / unit, 4 * sizes)
    values = errors + blur * (np.random.default_rng(0).random(errors.shape) - 0.5)
    for on_bound, bound in zip(landed, bounds, strict=True):
        values[on_bound] = bound[on_bound]
    divisor = np.where(sizes > 0, sizes, 1.0)
    values, bounds = np.clip(values / divisor, -1e6, 1e6), np.clip(bounds / divisor, -1e6, 1e6)
    importance = np.maximum(knots / Hours.NEAR.steps(frame.panel.step), 1.0) ** _LEAD_POWER
    shown = standard[0](x), standard[1](own)
    examples = Errors(knots, importance, *shown, values, bounds.swapaxes(0, 1), log_units)
    constants = np.vstack([bias / divisor, 0 * bias, _log_odds(odds, bounds)])
    skew = _skew(values, bounds, landed, blur / divisor / 2, sides)
    taught = learner
    if frame.layout.anchor is not None:
        # Errors of a series that often sits on a bound have too wild a mean, and those of a short
        # one teach nothing that the anchor has not said.
        n_passes = learner.n_passes if len(errors) >= SHORT else 0
        taught = replace(learner, corrects=learner.corrects and not sides, n_passes=n_passes)
    members = taught.fit(examples, constants, likelihood.first_shape(skew))
    for member in members:
        member.constants[likelihood.LOG_SCALE] += np.log(unsure)
        if frame.layout.pooled and learner.corrects:
            member.shrink_mean(across_time(length, knots))

    model = ErrorModel(features, *standard, members, knots, sizes, squares, slopes, sides)
    model.corrects, model.reward_unit = learner.corrects, held.reward_unit
    if learner.corrects and not sides:  # The usual error is what the correction leaves.
        some = sample(np.arange(len(errors)), _SOME_ROWS)
        before = np.nan_to_num(errors[some])
        after = np.nan_to_num(errors[some] - model.mean(x[some], own[some], knots))
        model.mean_squares *= (after**2).sum(axis=0) / np.maximum((before**2).sum(axis=0), 1e-300)
    return model


def _shown(
    features: Features, held: HeldOut, knots: np.ndarray, forecasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the shared and the own features in single precision, made in blocks to save memory."""
    rows, x, own = held.rows, [], []
    for first in range(0, len(forecasts), _BLOCK):
        at = slice(first, first + _BLOCK)
        block = rows.take(at)
        reward = None if held.reward is None else held.reward[at]
        x.append(features.shared(block).astype(np.float32))
        own.append(features.own(block, knots, forecasts[at], reward).astype(np.float32))
    return np.concatenate(x), np.concatenate(own)


def _masses(observed: np.ndarray, support: Support) -> tuple[list[int], np.ndarray]:
    """Return the bounds that hold a mass, and which values are on each: (bound, origin, knot)."""
    on_each = np.array([observed == support.low[:, None], observed == support.high[:, None]])
    common = on_each.sum(axis=(1, 2)) >= _ON_BOUND * np.count_nonzero(~np.isnan(observed))
    return np.flatnonzero(common).tolist(), on_each[common]


def _log_odds(odds: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the log odds of a bound at no distance, such that the mean odds are the given ones."""
    return np.log(odds / np.exp(-np.minimum(np.abs(bounds), _FAR)).mean(axis=1))


def _clear_bias(errors: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Return as much of each knot's mean error as stands out from chance."""
    bias, chance = np.nanmean(errors, axis=0), 4 * np.nanvar(errors, axis=0) / evidence
    return bias * (bias**2 / np.maximum(bias**2 + chance, 1e-300))


def _own_sizes(
    errors: np.ndarray, centre: np.ndarray, landed: np.ndarray, unit: np.ndarray
) -> np.ndarray:
    """Return each knot's deviation of the errors that are on no bound, around their own centre."""
    sizes = np.where(landed.any(axis=0), np.nan, np.abs(errors - centre)) / unit
    # One error of the usual size is added, since all may be on a bound.
    usual = np.nanmean(np.abs(errors) / unit, axis=0)
    return _DEVIATION * (np.nansum(sizes, axis=0) + usual) / ((~np.isnan(sizes)).sum(axis=0) + 1)


def _skew(
    values: np.ndarray,
    bounds: np.ndarray,
    landed: np.ndarray,
    half_step: np.ndarray,
    sides: list[int],
) -> np.ndarray:
    """Return how far the errors that are on no bound lean away from those that hold a mass.

    That is their deviation, 1, over their mean distance from it, as in a gamma distribution.
    """
    inside = ~landed.any(axis=0) & ~np.isnan(values)
    room = np.where(inside, np.abs(values - bounds) - half_step, 0.0).sum(axis=1)
    leaning = np.minimum((inside.sum(axis=0) + 1) / (room + 1), 1.0)
    return (1 - 2 * np.array(sides)) @ leaning


def _own_weight(evidence: np.ndarray) -> np.ndarray:
    return evidence / (evidence + _EVEN)


def _with_theory(
    sizes: np.ndarray, evidence: np.ndarray, growth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Blend each knot's size with the one that its growth implies, from the last sound knot.

    Also return a factor for how unsure the size is, as Student's interval has it.
    """
    sound = np.maximum.accumulate(np.where(evidence >= _SOUND, np.arange(len(sizes)), 0))
    theory, own = sizes[sound] * growth / growth[sound], _own_weight(evidence)
    student = student_factor(np.maximum(evidence[sound] - 1, 3.0))
    return own * sizes + (1 - own) * theory, student


def _sensitivity(row_model: RowModel, shared: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Return how each knot's forecasts follow each column, and so what a gap in it costs them."""
    some, slopes = sample(np.arange(len(shared)), _SOME_ROWS), []
    z = row_model.row.standardised(shared[some])
    for own in forecasts[some].T:
        seen = ~np.isnan(own)
        centred = z[seen] - z[seen].sum(axis=0) / max(seen.sum(), 1)
        gram = centred.T @ centred + 1e-6 * len(z) * np.eye(z.shape[1])
        slopes.append(np.linalg.solve(gram, own[seen] @ centred))
    return np.array(slopes)
