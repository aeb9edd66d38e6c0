"""Converting the engine's parts of format 2, which arrive as their plain attributes."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.context import Anchor, Context, Layout, Season, Stretch, Trend
from sktime_bel.distributions import Support
from sktime_bel.engine import (
    Dynamics,
    Gaussian,
    Head,
    News,
    Predictor,
    Reduction,
    RowModel,
    Screen,
    SeriesState,
)
from sktime_bel.kernels import anchor, filters, screen
from sktime_bel.storage._format_2_errors import error_model_from
from sktime_bel.storage._tables import index_from

_PRIORS, _TEMPERING, _KEEP = [0.0, 0.0, 0.0, -3.0, -6.0, -3.0] * 5 + [0.5, 0.5], 0.6, 0.998


def reduction_from(
    old: Any, periods: tuple[int, ...] | None
) -> tuple[Reduction, dict[Hashable, pd.Index], list[Hashable] | None]:
    """Return a reduction or a pool as today's, with each series' times and a panel's levels."""
    fitted, levels = old.fitted, getattr(old, "levels", None)
    members = {None: old.member} if levels is None else old.members
    first = fitted.tiers[0]
    series = {key: series_from(m, first.bounds, fitted.lattice) for key, m in members.items()}
    states = [replace(state, assumed=first.bounds_assumed) for _, state in series.values()]
    predictors = []
    for at, tier in enumerate(fitted.tiers):
        layout = _layout(tier.layout, states[0].contexts[at], states[0].rows)
        if levels is not None:  # A series that joins the pool gets a season of its own.
            pieces = [Season(periods) if isinstance(p, Season) else p for p in layout.pieces or []]
            layout = replace(layout, pieces=pieces, pooled=True)
        row_model = RowModel(Gaussian(**vars(tier.filler)))
        head = Head(tier.models, tier.strategy, tier.envelope, tier.weights, sample=tier.sample)
        if (r := tier.recursion) is not None:
            row_model.dynamics = Dynamics(
                r.transition, r.following, r.response, r.variance, r.ceiling
            )
            head.own_steps = r.reach
            if fitted.nowcasters:
                n = fitted.nowcasters[at]
                row_model.dynamics.news = News(n.news, Gaussian(**vars(n.surprises)), n.effects)
                head.nowcaster = n.model
        errors = error_model_from(fitted.calibrators[at], layout) if fitted.calibrators else None
        predictors.append(Predictor(layout, row_model, head, errors))
    indexes = {key: index for key, (index, _) in series.items()}
    return Reduction(states, predictors, bool(fitted.nowcasters)), indexes, levels


def series_from(
    member: Any, bounds: tuple[float, float] = (-np.inf, np.inf), lattice: Any = None
) -> tuple[pd.Index, SeriesState]:
    """Return the times and the state of what was kept of one series."""
    old = member.history
    index = index_from(old.index) if isinstance(old.index, dict) else old.index
    rows = Stretch(old.values, [old.name, *old.inputs], getattr(old, "start", 0))
    rows.days = timegrid.days(index, rows.quantity.solar)
    contexts = [_context(layout, rows) for layout in member.layouts]
    support = Support(*bounds, **vars(lattice) if lattice else {})
    own = _screen(member.screen, rows)
    return index, SeriesState(rows, own, support, False, contexts, member.older)


def _context(old: Any, rows: Stretch) -> Context:
    context = Context.of(old.sources, old.series_names, old.pieces).restarted(rows)
    # It kept no activity of the inputs, and the bare window none at all.
    for at, (piece, state) in enumerate(zip(context.running, old.states, strict=False)):
        if not isinstance(piece, Trend):
            context.states[at] = state
        elif context.anchor and not piece.fixed:
            context.anchor = _anchor(context.anchor, state)
    return context


def _anchor(standing: Anchor, old: np.ndarray) -> Anchor:
    """Its filters are the first of today's, judged one step ahead, under a season that stood."""
    found = standing.using(near=_TEMPERING, keep=_KEEP).restarted(np.array(_PRIORS))
    _, own, _, running = found.state
    own[: filters.FAR_ERRORS], running[anchor.COUNT] = old.T[:-1], old[0, -1]
    if not np.isnan(running[anchor.COUNT]):
        filters.weigh(own, running[anchor.COUNT], _TEMPERING, 0.0)
    return found


def _screen(old: Any, rows: Stretch) -> Screen:
    """Format 2 kept no extremes, so they are put a range either side of the last level."""
    limits = np.pad(old.limits, [(0, 0), (0, screen.N_LIMITS - old.limits.shape[1])])
    state = np.pad(old.state, [(0, 0), (0, screen.STATE_SIZE - old.state.shape[1])])
    level = np.nan_to_num(state[:, screen.LAST] - state[:, screen.OFFSET])
    limits[:, screen.LOW] = level - limits[:, screen.RANGE]
    limits[:, screen.HIGH] = level + limits[:, screen.RANGE]
    limits[:, screen.EXTREME] = limits[:, screen.JUMP]
    limits[1:, screen.STICKS] = limits[1:, screen.USUAL] > 0
    physical = [at for at in range(1, len(limits)) if np.isfinite(limits[at, screen.MOST])]
    return Screen(limits, state, old.known, rows.step or 1.0, physical=physical)


def _layout(old: Any, context: Context, rows: Stretch) -> Layout:
    plain = Layout(
        old.length, old.columns, old.known, old.sources, old.series_names, old.pieces, [], []
    )
    return plain.with_columns(context, rows)
