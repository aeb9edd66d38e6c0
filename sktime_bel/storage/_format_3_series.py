"""Format 3 had an object for each series. Today's state has a row of each array for it."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from sktime_bel.distributions import Support
from sktime_bel.engine import Domain, Predictor, Screen, SeriesState, TrackState
from sktime_bel.panels import Panel, Schema, Stretch, offsets_of
from sktime_bel.storage._format_3_anchor import anchor_from


def stretch_from(old: Any) -> Stretch:
    return Stretch(old.values, old.names, old.start, old.days, old.as_named)


def days_from(states: Sequence[Any]) -> np.ndarray | None:
    """Return the times of all series' recent rows."""
    if states[0].rows.days is None:
        return None
    return np.concatenate([state.rows.days for state in states])


def series_state_from(states: Sequence[Any], predictors: Sequence[Predictor] = ()) -> SeriesState:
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
    # The zeros before a launch were gaps.
    launches = np.array([state.screen.launch or 0 for state in states], dtype=np.int64)
    rows.values[rows.in_head(launches - rows.first_steps) & (rows.values[:, 0] == 0), 0] = np.nan
    recent = replace(rows.tail(n_recent), days=days_from(states))
    tracks = [
        _track_state([state.contexts[number] for state in states], predictor, rows, recent)
        for number, predictor in enumerate(predictors)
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
    domain = Domain(
        support=Support(**support | {"whole": support["whole"] > 0}),
        is_assumed=np.array([state.assumed for state in states], dtype=bool),
    )
    return Screen(
        limits=np.array([screen.limits for screen in screens]),
        state=np.array([screen.state for screen in screens]),
        spikes=spikes,
        domain=domain,
        step_days=max(states, key=lambda state: len(state.rows.values)).screen.step,
        physical=screens[0].physical,
        passive=screens[0].passive,
        shifts=screens[0].shifts,
    )


def _track_state(
    contexts: Sequence[Any], predictor: Predictor, rows: Panel, recent: Panel
) -> TrackState:
    """Tracks that a file lacks start at its recent rows."""
    layout = predictor.layout
    anchor = anchor_from(contexts, layout, predictor.row_model.row, rows, recent)
    state = TrackState.start(layout, anchor, recent)
    for number in range(len(contexts[0].states)):
        old = np.array([context.states[number] for context in contexts])
        state.pieces[number] = old.reshape(state.pieces[number].shape)
    if layout.policy.is_structural:  # The activity's latest value was on the old anchor's scale.
        state.pieces[len(layout.pieces or [])][:, -1] = np.nan
    return state
