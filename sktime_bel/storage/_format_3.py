"""Making today's parts from the plain data of format 3."""

from dataclasses import replace
from typing import Any

import numpy as np

from sktime_bel import engine
from sktime_bel.engine import Features, Policy, Predictor, Reduction
from sktime_bel.panels import Stretch
from sktime_bel.regressors import MixtureModel, likelihood
from sktime_bel.storage._format_3_series import days_from, series_state_from, stretch_from


def reduction_from(old: Any) -> Reduction:
    first = old.states[0]
    series = stretch_from(first.rows)
    predictors = []
    for predictor, context in zip(old.predictors, first.contexts, strict=True):
        predictors.append(_predictor(predictor, _layout(predictor.layout, context.pieces, series)))
    state = series_state_from(old.states, predictors)
    if any(predictor.layout.policy.is_structural for predictor in predictors):
        rows = replace(state.recent, days=days_from(old.states))
        all_features = state.features([p.layout for p in predictors], state.screen.apply(rows))
        for predictor, features in zip(predictors, all_features, strict=True):
            if predictor.layout.policy.is_structural:
                _to_anchor_s_deviation(predictor, features)
    return Reduction(predictors, state, old.nowcasts)


def _to_anchor_s_deviation(predictor: Predictor, features: Features) -> None:
    """Errors were in the unit of an answer, times the activity. Now the anchor has a deviation."""
    layout = predictor.layout
    rows = predictor.row_model.rows(features, features.rows.lasts, 1)

    def answers_per_error(knots: np.ndarray) -> np.ndarray:
        steps = np.tile(knots, (len(rows.origins), 1))
        inputs = np.full((*steps.shape, len(layout.known)), np.nan)
        baseline = features.anchor.baseline(rows.origins, steps, knots, inputs, 0.0, 0.0)
        return np.median(baseline.answers_per_error, axis=0)

    if errors := predictor.errors:
        unstructured = replace(layout, policy=replace(layout.policy, is_structural=False))
        activity = np.exp(np.median(engine.ActivityFactor.of(unstructured, np.ones(2)).log(rows)))
        ratios = answers_per_error(errors.knots)
        errors.sizes = errors.sizes / ratios
        errors.mean_squares = errors.mean_squares / ratios**2
        errors.activity = replace(errors.activity, constant=float(activity))
    if blend := predictor.blend:
        blend.weights = blend.weights / answers_per_error(blend.knots)[:, None]


def _layout(old: Any, settled_pieces: Any, series: Stretch) -> engine.Layout:
    layout = engine.Layout(
        window_length=old.length,
        windowed=old.windowed,
        known=old.known,
        sources=old.sources,
        source_schema=series.schema.select(old.sources),
        pieces=old.pieces,
        first_tracks=old.first_tracks,
        common=[engine.Column(**vars(column)) for column in old.shared or []],
        policy=Policy.of(old.pieces or [], old.pooled),
    )
    if old.shared is None:  # It comes from format 2.
        return replace(
            replace(layout, pieces=settled_pieces).with_columns(series), pieces=old.pieces
        )
    # A trend had the size of the noise as its second track, which is gone.
    gone = layout.level_track + 1 if layout.level_track else np.inf
    return replace(
        layout,
        first_tracks=[track - (track > gone) for track in layout.first_tracks],
        common=[
            replace(
                column,
                track=column.track - (column.track > gone),
                part_of=column.part_of and column.part_of - (column.part_of > gone),
            )
            for column in layout.common
        ],
    )


def _predictor(old: Any, layout: engine.Layout) -> Predictor:
    dynamics = old.row_model.dynamics and _dynamics(old.row_model.dynamics)
    head = engine.Head(
        strategy=old.head.strategy,
        envelope=engine.Envelope(**vars(old.head.envelope)),
        models=old.head.models,
        unrequested=old.head.spare,
        weights=np.ones(1) if old.head.weights is None else old.head.weights,
        feeds_back=dynamics is None or (layout.is_bare and old.head.strategy != "auto"),
        waypoints=sorted({*old.head.models, *old.head.spare}),
        interpolates=bool(old.head.spare),
        recursion_steps=old.head.own_steps,
        sample=old.head.sample,
    )
    blend = old.blend and _blend(old.blend)
    return Predictor(
        layout=layout,
        row_model=engine.RowModel(_gaussian(old.row_model.row), dynamics, old.head.nowcaster),
        head=head,
        blend=blend,
        errors=old.errors and _error_model(old.errors, layout, blend),
    )


def _gaussian(old: Any) -> engine.Gaussian:
    return engine.Gaussian(**vars(old))


def _dynamics(old: Any) -> engine.Dynamics:
    news = old.news
    return engine.Dynamics(
        transition=old.transition,
        mean=old.mean,
        response=old.response,
        variance=old.variance,
        ceiling=old.ceiling,
        innovations=news
        and engine.Innovations(news.columns, _gaussian(news.surprises), news.effects),
    )


def _blend(old: Any) -> engine.Blend:
    return engine.Blend(**vars(old) | {"guides": [engine.Guide(**vars(g)) for g in old.guides]})


def _leaning(member: MixtureModel) -> MixtureModel:
    """Give a member the output for its lean, which is 0. Its gates have none for the mean."""
    names = "linear", "own", "constants"
    arrays = {name: np.insert(getattr(member, name), likelihood.LEAN, 0, axis=0) for name in names}
    return replace(member, gated=np.insert(member.gated, likelihood.LEAN - 1, 0, axis=0), **arrays)


def _error_model(old: Any, layout: engine.Layout, blend: engine.Blend | None) -> engine.ErrorModel:
    features = old.features
    to_leverage = features.leverage
    activity = replace(engine.ActivityFactor.of(layout, features.activity), chance=0.0)
    if to_leverage is None and not layout.policy.corrects_anchor:  # Formats 1 and 2 had no factor.
        activity = engine.ActivityFactor(np.ones(2), np.zeros(2), constant=1.0)
    if to_leverage is None or layout.policy.corrects_anchor:
        to_leverage = np.empty((len(layout.common), 0))
    inputs = engine.ErrorInputs(
        window_scales=features.scales,
        usual_activity=features.activity,
        column_scales=features.columns,
        state_filler=_gaussian(features.filler),
        to_leverage=to_leverage,
        blend=blend,
    )
    return engine.ErrorModel(
        inputs=inputs,
        standardise_common=engine.Standardiser(**vars(old.standard_shared)),
        standardise_per_lead=engine.Standardiser(**vars(old.standard_own)),
        activity=activity,
        members=[_leaning(member) for member in old.members],
        knots=old.knots,
        sizes=old.sizes,
        mean_squares=old.mean_squares,
        sensitivity=old.sensitivity,
        sides=old.sides,
        corrects=old.corrects,
        reward_unit=old.reward_unit,
        ranks=old.ranks,
        centred=old.centred,
        sample=old.sample,
    )
