"""From new series to the features that each predictor learns from."""

import warnings
from dataclasses import replace

import numpy as np

from sktime_bel.engine._sample_sizes import FEWEST_EXAMPLES, PerColumn
from sktime_bel.engine._settings import Settings
from sktime_bel.engine.features._anchoring import Anchors
from sktime_bel.engine.features._choosing import pieces_for_pool, pieces_for_series
from sktime_bel.engine.features._layout import Layout
from sktime_bel.engine.features._origins import Origins
from sktime_bel.engine.features._tracks import Features, TrackState
from sktime_bel.engine.screen import Screen, Screened
from sktime_bel.panels import Panel
from sktime_bel.regressors import check_size


class TooShortError(ValueError):
    """A series has too few windows without a gap to learn from."""


def screen_new(rows: Panel, settings: Settings) -> Screened:
    """Screen new series."""
    return Screen.fit(
        rows, active=settings.screen, bounds=settings.bounds, amounts=settings.context is not None
    )


def plan_features(screened: Screened, settings: Settings) -> list[Features]:
    """Return the features with inputs, if any are of use, and last those of the target alone."""
    check_size(np.nan_to_num(screened.rows.values))
    # An anchor follows a shift of level by itself, so the first choice is made with none taken off.
    unshifted = screened.with_screen(replace(screened.screen, shifts=False))
    chosen_on, layouts, anchors = _layouts(unshifted, settings)
    if layouts[0].policy.screen_shifts and screened.findings.offsets.any():
        without_shifts, layouts, their_anchors = _layouts(screened, settings)
        if layouts[0].policy.screen_shifts:
            chosen_on, anchors = without_shifts, their_anchors
    if layouts[0].policy.screen_shifts:
        chosen_on = replace(chosen_on, screen=screened.screen)
    found = []
    for layout in layouts:
        anchor = anchors.of(layout.pieces or [], layout.known)
        _check_enough(layout, chosen_on.rows, settings)
        found.append(Features(layout, chosen_on, TrackState.start(layout, anchor, chosen_on.rows)))
    return found


def _layouts(screened: Screened, settings: Settings) -> tuple[Screened, list[Layout], Anchors]:
    """Return the rows to learn from, each predictor's layout, and the anchors of those rows."""
    alone = _bare(screened.rows, settings, [0])
    if _n_examples(alone, screened.rows, settings) < FEWEST_EXAMPLES:
        screened = _interpolated(screened)
        _check_enough(alone, screened.rows, settings)
    rows = screened.rows
    with_inputs = _with_usable_inputs(alone, rows, settings)
    bare = [with_inputs, alone] if len(with_inputs.windowed) > 1 else [alone]
    anchors = Anchors(rows)
    main = _with_context(bare[0], anchors, settings)
    # An anchor gets by without inputs that it had expected, so none need stand by for it.
    if len(bare) == 1 or (main.policy.is_structural and main.windowed[1:] == main.known):
        return screened, [main], anchors
    # Both see the same screened rows, and an anchor must not have its shifts taken off.
    settings = replace(settings, anchoring=settings.anchoring and main.policy.is_structural)
    return screened, [main, _with_context(bare[1], anchors, settings)], anchors


def _is_pool(rows: Panel) -> bool:
    return rows.n_series > 1


def _bare(rows: Panel, settings: Settings, columns: list[int]) -> Layout:
    known = [column for column in rows.schema.known if column in columns]
    layout = Layout.of(rows.typical(), settings.window_length, columns, known)
    return replace(layout, policy=layout.policy.of([], _is_pool(rows)))


def _with_context(bare: Layout, anchors: Anchors, settings: Settings) -> Layout:
    rows = anchors.rows
    typical = rows.typical()
    if _is_pool(rows):
        pieces = pieces_for_pool(typical, bare, settings)
        return Layout.of(typical, bare.window_length, bare.windowed, bare.known, pieces, True)
    own_pieces = pieces_for_series(anchors, bare, settings)
    return Layout.of(typical, bare.window_length, bare.windowed, bare.known, own_pieces)


def _with_usable_inputs(alone: Layout, rows: Panel, settings: Settings) -> Layout:
    """Leave out the emptiest inputs for as long as they leave too few windows to learn from."""
    columns = [0, *rows.schema.inputs]
    while len(columns) > 1:
        layout = _bare(rows, settings, columns)
        plenty = PerColumn.FOR_MORE_COLUMNS.needs(len(layout.common))
        enough = max(min(plenty, _n_examples(alone, rows, settings) / 2), FEWEST_EXAMPLES)
        if _n_examples(layout, rows, settings) >= enough:
            return layout
        n_missing = np.isnan(rows.values).sum(axis=0)
        emptiest = max(columns[1:], key=n_missing.__getitem__)
        columns.remove(emptiest)
        warnings.warn(
            f"The input {rows.schema.names[emptiest]!r} is not used: with its "
            f"{n_missing[emptiest]:,} missing values, too few windows are free of gaps.",
            stacklevel=2,
        )
    return alone


def _n_examples(layout: Layout, rows: Panel, settings: Settings) -> int:
    """Return the fewest examples that any needed lead has."""
    origins = Origins(layout, rows)
    counts = [len(own) for own in origins.examples_by_lead(settings.needed_leads).values()]
    # With a context the row's dynamics are learned too, from one step to the next.
    return min(counts) if layout.is_bare else min(*counts, origins.n_examples)


def _check_enough(layout: Layout, rows: Panel, settings: Settings) -> None:
    if _n_examples(layout, rows, settings) >= FEWEST_EXAMPLES:
        return
    shown = f"context={layout.pieces}"
    if layout.is_bare:
        shown = f"window_length={layout.window_length}"
    if _is_pool(rows):
        raise TooShortError(f"Every series is too short for {shown}.")
    y = rows.values[:, 0]
    lead = max(settings.needed_leads)
    needed = layout.lookback + lead + FEWEST_EXAMPLES
    asked = f"{shown} and a lead of {lead}"
    if len(y) < needed:
        raise TooShortError(
            f"The series is too short: it has {len(y)} rows, and {asked} need {needed}."
        )
    raise TooShortError(
        f"The series is too short between its gaps: {np.isnan(y).sum():,} of its {len(y):,} "
        f"steps are NaN or absent, and {asked} leave fewer than {FEWEST_EXAMPLES} windows "
        "without a gap. If those steps had none of it, as days without a sale do, they are zeros: "
        "say so with y.asfreq('D').fillna(0), or with 0 in a file's rows."
    )


def _interpolated(screened: Screened) -> Screened:
    """Fill the target where it was set aside, for series too short to spare any window."""
    rows = screened.rows
    values = rows.values.copy()
    y = values[:, 0]
    seen = np.flatnonzero(~np.isnan(y))
    gaps = np.flatnonzero(screened.findings.set_aside[:, 0])
    if len(seen):
        # Each gap is moved into the span of its own series' observations.
        span = rows.column(0).like(np.arange(len(y), dtype=np.float64)).where(~np.isnan(y))
        series = rows.series_at(gaps)
        y[gaps] = np.interp(np.clip(gaps, span.min()[series], span.max()[series]), seen, y[seen])
    return replace(screened, rows=rows.with_values(values))
