"""Turning the plain data of format 2 into that of format 3.

Format 3 also held what follows from a row's pieces: its columns, a standing anchor, and the first
state of tracks that format 2 lacked. Those are left as None, to be worked out on opening.
"""

from collections.abc import Hashable
from types import SimpleNamespace as Old
from typing import Any

import numpy as np

from sktime_bel import timegrid
from sktime_bel.context import Season, Trend
from sktime_bel.panels import Stretch
from sktime_bel.quantities import quantity
from sktime_bel.storage import _old_screen
from sktime_bel.storage._format_2_errors import error_model_from
from sktime_bel.storage._tables import index_from, index_state


def from_format_2(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return a forecaster's attributes as format 3 has them."""
    new = dict(attributes)
    if "_reduction" in new:
        new["_fitted"] = _fitted(new.pop("_reduction"), new.get("sp", "auto"))
    elif "_member" in new:  # A baseline that is a rule.
        new["_history"], new["_kept"] = _series(new.pop("_member"))
    elif "_screen" in new:  # ARIMA, which kept no rows.
        history = Old(index=new["_cutoff"], values=np.full((1, 1), np.nan), inputs=[])
        history.name = new.pop("_name")
        member = Old(history=history, screen=new.pop("_screen"), layouts=[], older=None)
        new["_history"], new["_kept"] = _series(member, new.pop("_bounds"), new.pop("_lattice"))
    elif "_history" in new:  # The stand-in for a short series.
        new["_history"] = _history(new["_history"])
    return new


def _fitted(old: Any, sp: Any) -> Old:
    fitted = old.fitted
    levels = getattr(old, "levels", None)
    members: dict[Hashable, Any] = {None: old.member} if levels is None else old.members
    first = fitted.tiers[0]
    histories = {}
    states = []
    for key, member in members.items():
        histories[key], state = _series(member, first.bounds, fitted.lattice)
        state.assumed = first.bounds_assumed
        states.append(state)
    predictors = [_predictor(fitted, number) for number in range(len(fitted.tiers))]
    if levels is not None:  # A series that joins the pool gets a season of its own.
        periods = None if isinstance(sp, str) else tuple(np.atleast_1d(sp or ()).tolist())
        for layout in (predictor.layout for predictor in predictors):
            layout.pooled = True
            layout.pieces = [Season(periods) if isinstance(p, Season) else p for p in layout.pieces]
    reduction = Old(states=states, predictors=predictors, nowcasts=bool(fitted.nowcasters))
    return Old(reduction=reduction, histories=histories, levels=levels, newcomers={})


def _predictor(fitted: Any, number: int) -> Old:
    tier = fitted.tiers[number]
    layout = Old(
        length=tier.layout.length,
        windowed=tier.layout.columns,
        known=tier.layout.known,
        sources=tier.layout.sources,
        pieces=tier.layout.pieces,
        first_tracks=None,
        shared=None,
        pooled=False,
    )
    head = Old(
        models=tier.models,
        strategy=tier.strategy,
        envelope=tier.envelope,
        weights=tier.weights,
        own_steps=1,
        nowcaster=None,
        sample=tier.sample,
        spare={},
    )
    dynamics = None
    if tier.recursion is not None:
        dynamics = Old(**vars(tier.recursion), mean=tier.recursion.following, news=None)
        head.own_steps = tier.recursion.reach
        if fitted.nowcasters:
            old = fitted.nowcasters[number]
            dynamics.news = Old(columns=old.news, surprises=old.surprises, effects=old.effects)
            head.nowcaster = old.model
    errors = None
    if fitted.calibrators:
        n_inputs = len(layout.windowed) - 1
        errors = error_model_from(fitted.calibrators[number], len(tier.filler.mean), n_inputs)
    row_model = Old(row=tier.filler, dynamics=dynamics)
    return Old(layout=layout, row_model=row_model, head=head, errors=errors, blend=None)


def _history(old: Any) -> Old:
    index = index_from(old.index) if isinstance(old.index, dict) else old.index
    rows = Old(
        values=old.values,
        names=[old.name, *old.inputs],
        start=getattr(old, "start", 0),
        days=timegrid.days(index, quantity(old.name).solar),
        as_named=True,
    )
    return Old(index=index_state(index), rows=rows, categories={})


def _series(
    member: Any, bounds: tuple[float, float] = (-np.inf, np.inf), lattice: Any = None
) -> tuple[Old, Old]:
    """Return the history and the state of what was kept of one series."""
    history = _history(member.history)
    lattice = lattice or Old(origin=0.0, step=0.0)
    state = Old(
        rows=history.rows,
        screen=_screen(member.screen, Stretch(**vars(history.rows)).step or 1.0),
        support=Old(low=bounds[0], high=bounds[1], **vars(lattice), whole=False),
        assumed=False,
        contexts=[_context(layout) for layout in member.layouts],
        older=member.older,
        habits=None,
    )
    return history, state


def _context(old: Any) -> Old:
    """A trend's state was that of its filters, which were judged one step ahead. Seasons stood."""
    context = Old(pieces=old.pieces, states=list(old.states), anchor=None, filters=None)
    for at, piece in enumerate(old.pieces or []):
        if isinstance(piece, Trend):
            context.filters = None if piece.fixed else old.states[at]
            context.states[at] = np.empty(0)
    return context


def _screen(old: Any, step_days: float) -> Old:
    """Format 2 kept no extremes, so they are put a range either side of the last level."""
    slots = _old_screen
    limits = np.pad(old.limits, [(0, 0), (0, slots.N_LIMITS - old.limits.shape[1])])
    state = np.pad(old.state, [(0, 0), (0, slots.STATE_SIZE - old.state.shape[1])])
    level = np.nan_to_num(state[:, slots.LAST] - state[:, slots.OFFSET])
    limits[:, slots.LOW] = level - limits[:, slots.RANGE]
    limits[:, slots.HIGH] = level + limits[:, slots.RANGE]
    limits[:, slots.EXTREME] = limits[:, slots.JUMP]
    limits[1:, slots.STICKS] = limits[1:, slots.USUAL] > 0
    return Old(
        limits=limits,
        state=state,
        known=old.known,
        step=step_days,
        spikes=np.empty((0, 2)),
        physical=[at for at in range(1, len(limits)) if np.isfinite(limits[at, slots.MOST])],
        passive=False,
        shifts=True,
        launch=None,
    )
