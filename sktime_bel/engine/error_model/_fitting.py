"""Fitting an error model to held-out forecasts. While those are few, it stays near the theory."""

from dataclasses import replace

import numpy as np

from sktime_bel.engine._durations import Hours
from sktime_bel.engine._sample_sizes import SHORT, sample
from sktime_bel.engine.error_model._inputs import ActivityFactor, ErrorInputs, Standardiser
from sktime_bel.engine.error_model._measured import Measured
from sktime_bel.engine.error_model._model import ErrorModel
from sktime_bel.engine.error_model._storms import StormTail
from sktime_bel.engine.heads import HeldOut
from sktime_bel.engine.row_model import RowModel
from sktime_bel.regressors import Errors, MixtureLearner, likelihood

# A later lead counts for itself to this power, since the near ones have most to be learned.
_LEAD_POWER = -1.5
# With so many independent errors, a knot's own size counts as much as the theory's.
_AS_GOOD_AS_THEORY = 10.0
# From so many on, its size is known to a sixth, and the theory for later knots starts from it.
_SOUND = 20.0
# Guidance that narrows an anchor's errors by this logarithm leaves rules nothing to learn. Errors
# with it and without it are then so unlike that learning from both diverges.
_TRANSFORMING = -0.7
# So many rows are enough for slopes and means that only serve to correct a variance.
_SOME_ROWS = 5000
# The inputs of so many rows are made at a time, to save memory.
_BLOCK = 4096


def fit_errors(
    held: HeldOut, row_model: RowModel, learner: MixtureLearner, passive: bool
) -> ErrorModel | None:
    """Return the model of these forecasts' errors, or None if they are too few."""
    measured = Measured.of(held)
    if measured is None:
        return None
    rows = held.rows
    knots = measured.knots
    n_rows = rows.features.rows.usual_size

    # 1. The factors on the errors that need no learning: the series' activity, and any guidance.
    inputs = ErrorInputs.fit(rows, held.blend, passive)
    activity = ActivityFactor.of(rows.layout, inputs.usual_activity)
    log_factors = activity.log(rows)[:, None] + inputs.log_narrowing(rows, knots)
    if held.log_spread is not None:
        log_factors = log_factors + held.log_spread[:, np.isin(held.knots, knots)]

    # 2. The size of what they leave at each knot. Where errors are few, theory fills in.
    bias = measured.clear_bias()
    if learner.corrects or rows.layout.policy.is_structural:  # Those follow a bias themselves.
        bias = np.zeros(len(knots))
    growth = row_model.growth(rows.features, knots[-1])[knots - 1]
    own_weight = measured.n_independent / (measured.n_independent + _AS_GOOD_AS_THEORY)
    own_sizes = measured.sizes(bias, np.exp(log_factors))
    is_sound = measured.n_independent >= _SOUND
    last_sound = np.maximum.accumulate(np.where(is_sound, np.arange(len(knots)), 0))
    theory = own_sizes[last_sound] * growth / growth[last_sound]
    if rows.layout.policy.is_structural:  # Its own word counts until errors say otherwise.
        theory = 1 + own_weight[last_sound] * (theory - 1)
    sizes = own_weight * own_sizes + (1 - own_weight) * theory
    squares = own_weight * np.nanmean(measured.errors**2, axis=0) + (1 - own_weight) * sizes**2

    # 3. What gaps have added is allowed for when forecasting, so it is not learned here.
    in_answers = rows.baseline(knots).answers_per_error
    sensitivity = _sensitivity(row_model, rows.common, measured.responses * in_answers)
    of_gaps = row_model.variance(rows, row_model.row.per_column(sensitivity)) / in_answers**2
    squares = np.maximum(squares - of_gaps.mean(axis=0), squares / 4)
    log_factors = log_factors + np.log1p(of_gaps / np.maximum(squares, 1e-300)) / 2

    # 4. The mixture learns the rest, from the errors in units of their size.
    common, per_lead = _all_inputs(inputs, held, measured)
    model = ErrorModel(
        inputs=inputs,
        standardise_common=Standardiser.fit(common),
        standardise_per_lead=Standardiser.fit(per_lead),
        activity=activity,
        members=[],
        knots=knots,
        sizes=sizes,
        mean_squares=squares,
        sensitivity=sensitivity,
        sides=measured.sides,
        corrects=learner.corrects,
        reward_unit=held.reward_unit,
        shared=measured.shared(rows) if rows.features.rows.n_series > 1 else None,
        storms=StormTail.of(rows, measured.responses, measured.errors),
    )
    learner = replace(learner, for_storms=model.storms is not None)
    values, bounds, half_steps = _in_sizes(measured, sizes)
    near = Hours.NEAR.steps(rows.features.step_days)
    examples = Errors(
        leads=knots,
        importance=np.maximum(knots / near, 1.0) ** _LEAD_POWER,
        x=model.standardise_common(common),
        own=model.standardise_per_lead(per_lead),
        values=values,
        bounds=bounds.swapaxes(0, 1),
        log_unit=log_factors,
    )
    first_mean = bias / np.where(sizes > 0, sizes, 1.0)
    first_outputs = np.vstack([first_mean, np.zeros((2, len(knots))), measured.log_odds(bounds)])
    first_shape = likelihood.first_shape(_skew(measured, values, bounds, half_steps))
    model.members = _restrained(learner, held, measured).fit(examples, first_outputs, first_shape)

    # 5. The models were fitted to the very swings that their errors were measured on, and a series
    # shows no swing as long as itself. So errors that build up over much of it are understated.
    steps_built_up = np.minimum(knots, growth**2)
    small_sample_inflation = (1 + np.minimum(steps_built_up / n_rows, 0.5)) ** 2
    if rows.layout.policy.is_structural:
        # The same holds for its effects. Where its errors were less than it expected, meet halfway.
        of_anchor = measured.anchor_sizes()
        small_sample_inflation *= (
            np.maximum(1 + own_weight * (of_anchor - 1), 0.5).clip(max=1) ** -0.5
        )
    for member in model.members:
        member.constants[likelihood.LOG_SCALE] += np.log(small_sample_inflation)
        if learner.corrects:
            member.shrink_mean(rows.layout.policy.share_across_time(n_rows, knots))
    if learner.corrects and not measured.sides:  # The usual error is what the correction leaves.
        model.mean_squares *= _share_left(model, examples, measured)
    return model


def _restrained(learner: MixtureLearner, held: HeldOut, measured: Measured) -> MixtureLearner:
    """Return the learner, held back where it would only disturb an anchor."""
    if not held.rows.layout.policy.corrects_anchor:
        return learner
    if measured.sides:  # The errors of a series that often sits on a bound have too wild a mean.
        learner = replace(learner, corrects=False)
    if held.blend and held.blend.narrowing.min() < _TRANSFORMING:
        return replace(learner, corrects=False, n_passes=0)
    if len(measured.errors) < SHORT:  # Few errors teach nothing that the anchor has not said.
        learner = replace(learner, n_passes=0)
    return learner


def _all_inputs(
    inputs: ErrorInputs, held: HeldOut, measured: Measured
) -> tuple[np.ndarray, np.ndarray]:
    """Return the common and the per-lead inputs, in single precision."""
    common = []
    per_lead = []
    for first in range(0, len(measured.errors), _BLOCK):
        at = slice(first, first + _BLOCK)
        rows = held.rows.take(at)
        reward = None if held.reward is None else held.reward[at]
        common.append(inputs.common(rows).astype(np.float32))
        of_leads = inputs.per_lead(rows, measured.knots, measured.responses[at], reward)
        per_lead.append(of_leads.astype(np.float32, order="C"))
    return np.concatenate(common), np.concatenate(per_lead)


def _in_sizes(measured: Measured, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the errors, the bounds and half the lattice's step, in units of each knot's size."""
    # A rounded value stands for any that would round to it, or a component could shrink onto it.
    steps = np.minimum(measured.lattice_steps, 4 * sizes)
    rounding = np.random.default_rng(0).random(measured.errors.shape) - 0.5
    errors = measured.errors + steps * rounding
    for landed, bound in zip(measured.landed, measured.bounds, strict=True):
        errors[landed] = bound[landed]
    unit = np.where(sizes > 0, sizes, 1.0)
    errors = np.clip(errors / unit, -1e6, 1e6)
    return errors, np.clip(measured.bounds / unit, -1e6, 1e6), steps / unit / 2


def _skew(
    measured: Measured, errors: np.ndarray, bounds: np.ndarray, half_steps: np.ndarray
) -> np.ndarray:
    """Return how far the errors that are on no bound lean away from those that hold a mass.

    That is their deviation, 1, over their mean distance from it, as in a gamma distribution.
    """
    is_inside = ~measured.landed.any(axis=0) & ~np.isnan(errors)
    room = np.where(is_inside, np.abs(errors - bounds) - half_steps, 0.0).sum(axis=1)
    leaning = np.minimum((is_inside.sum(axis=0) + 1) / (room + 1), 1.0)
    upward = 1 - 2 * np.array(measured.sides)
    return upward @ leaning


def _sensitivity(row_model: RowModel, common: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Return how each knot's responses follow each column, and so what a gap in it costs them."""
    some = sample(np.arange(len(common)), _SOME_ROWS)
    z = row_model.row.standardised(common[some])
    slopes = []
    for at_knot in responses[some].T:
        seen = ~np.isnan(at_knot)
        centred = z[seen] - z[seen].sum(axis=0) / max(seen.sum(), 1)
        gram = centred.T @ centred + 1e-6 * len(z) * np.eye(z.shape[1])
        slopes.append(np.linalg.solve(gram, at_knot[seen] @ centred))
    return np.array(slopes)


def _share_left(model: ErrorModel, examples: Errors, measured: Measured) -> np.ndarray:
    """Return the share of each knot's squared errors that is left after the learned mean."""
    some = sample(np.arange(len(measured.errors)), _SOME_ROWS)
    means = model.mean(examples.x[some], examples.own[some], measured.knots)
    before = np.nansum(measured.errors[some] ** 2, axis=0)
    after = np.nansum((measured.errors[some] - means) ** 2, axis=0)
    return after / np.maximum(before, 1e-300)
