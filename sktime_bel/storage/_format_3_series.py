"""Format 3 had an object for each series. Today's state has a row of each array for it."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from sktime_bel.anchor import BANK, Anchor, SeriesAnchor, StructuralAnchor
from sktime_bel.context import Scale, Season, Trend
from sktime_bel.distributions import Support
from sktime_bel.engine import Domain, Layout, Screen, SeriesState, TrackState
from sktime_bel.kernels import anchor as anchor_kernel
from sktime_bel.kernels import filters
from sktime_bel.panels import Panel, Schema, Stretch, offsets_of

# Format 2's filters are the first of format 3's. These were their log priors, the power to which
# their likelihood counted, and what they kept of their record at each step.
_PRIORS = [0.0, 0.0, 0.0, -3.0, -6.0, -3.0] * 5 + [0.5, 0.5]
_TEMPERING = 0.6
_KEEP = 0.998


def stretch_from(old: Any) -> Stretch:
    return Stretch(old.values, old.names, old.start, old.days, old.as_named)


def series_state_from(states: Sequence[Any], layouts: Sequence[Layout] = ()) -> SeriesState:
    first = states[0]
    schema = Schema(first.rows.names, first.rows.as_named, first.screen.known)
    remembered = [
        state.rows.values
        if state.older is None
        else np.concatenate([state.older, state.rows.values])
        for state in states
    ]
    sizes = np.array([len(values) for values in remembered])
    n_recent = np.array([len(state.rows.values) for state in states])
    rows = Panel(
        values=np.concatenate(remembered),
        schema=schema,
        offsets=offsets_of(sizes),
        ids=np.arange(len(states)),
        first_steps=np.array([state.rows.start for state in states]) + n_recent - sizes,
    )
    recent = rows.tail(n_recent)
    if first.rows.days is not None:
        recent = replace(recent, days=np.concatenate([state.rows.days for state in states]))
    tracks = [
        _track_state([state.contexts[number] for state in states], layout, recent)
        for number, layout in enumerate(layouts)
    ]
    return SeriesState(rows, n_recent, _screen(states), tracks)


def _screen(states: Sequence[Any]) -> Screen:
    screens = [state.screen for state in states]
    spikes = np.full((len(states), max(len(screen.spikes) for screen in screens), 2), np.nan)
    for table, screen in zip(spikes, screens, strict=True):
        table[: len(screen.spikes)] = screen.spikes
    support = {
        field.name: np.array([getattr(state.support, field.name) for state in states], np.float64)
        for field in fields(Support)
    }
    no_count = np.full(2, np.nan)
    domain = Domain(
        support=Support(**support | {"whole": support["whole"] > 0}),
        is_assumed=np.array([state.assumed for state in states], dtype=bool),
        count_parameters=np.array([no_count if s.habits is None else s.habits for s in states]),
    )
    return Screen(
        limits=np.array([screen.limits for screen in screens]),
        state=np.array([screen.state for screen in screens]),
        spikes=spikes,
        launches=np.array([screen.launch or 0 for screen in screens], dtype=np.int64),
        domain=domain,
        step_days=max(states, key=lambda state: len(state.rows.values)).screen.step,
        physical=screens[0].physical,
        passive=screens[0].passive,
        shifts=screens[0].shifts,
    )


def _track_state(contexts: Sequence[Any], layout: Layout, recent: Panel) -> TrackState:
    """Tracks that a file lacks start at its recent rows."""
    state = TrackState.start(layout, _anchor(contexts), recent)
    for number in range(len(contexts[0].states)):
        old = np.array([context.states[number] for context in contexts])
        state.pieces[number] = old.reshape(state.pieces[number].shape)
    return state


def _anchor(contexts: Sequence[Any]) -> Anchor:
    by_kind = [{type(piece): piece for piece in context.pieces or []} for context in contexts]
    scale = by_kind[0].get(Scale)
    knees = np.array([pieces[Scale].knee if scale else 0.0 for pieces in by_kind])
    if not by_kind[0].keys() & {Season, Trend}:
        return Anchor(scale, knees)
    members = [
        _series_anchor(context, pieces.get(Season), pieces.get(Trend))
        for context, pieces in zip(contexts, by_kind, strict=True)
    ]
    return StructuralAnchor(scale, knees, np.fromiter(members, object))


def _series_anchor(context: Any, season: Any, trend: Any) -> SeriesAnchor:
    if context.anchor is not None:
        state = vars(context.anchor) | {"bank": BANK, "season": season, "trend": trend}
        return SeriesAnchor.from_state(state)
    standing = SeriesAnchor.of(season, trend)
    if context.filters is None:
        return standing
    # It comes from format 2, which had a row for each filter, with last the count of its errors.
    found = standing.using(near=_TEMPERING, keep=_KEEP).restarted(np.array(_PRIORS))
    _, bank_state, _, running = found.state
    count = context.filters[0, -1]
    bank_state[: filters.FAR_ERRORS] = context.filters.T[:-1]
    running[anchor_kernel.COUNT] = count
    if not np.isnan(count):
        filters.weigh(bank_state, count, _TEMPERING, 0.0)
    return found
