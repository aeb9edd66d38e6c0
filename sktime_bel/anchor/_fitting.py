"""Fitting the structural anchor: first what a panel's series share, and then each series."""

from dataclasses import replace

import numpy as np

from sktime_bel._threads import one_thread
from sktime_bel.anchor import _calendar
from sktime_bel.anchor._bank import BANK
from sktime_bel.anchor._blueprint import Blueprint, Usual
from sktime_bel.anchor._estimate import MOST_ROWS, Estimate
from sktime_bel.anchor._inputs import input_groups
from sktime_bel.anchor._special_days import promising
from sktime_bel.anchor._structural import StructuralAnchor
from sktime_bel.anchor._terms import Terms
from sktime_bel.anchor._zeros import ZeroModel
from sktime_bel.context import CYCLES
from sktime_bel.panels import Panel

# What a pool's series share is learned from so many of them: as many as have so many rows in all.
_SOME_SERIES = (10, 200)
_SOME_ROWS = 30_000
# The calendar's effects remember so many years at least, since each date comes once in a year.
_CALENDAR_YEARS = 4
# A pool's prior keeps this share of what its series found alone, so that one can still differ.
_LEAST_KEPT = 0.05


def fit_structure(
    rows: Panel,
    known: list[int],
    periods: tuple[int, ...],
    powers: tuple[float, ...],
    reads_calendar: bool,
) -> StructuralAnchor:
    """Return the anchor before each series' first row.

    It has seasons of these ``periods``, and any more that the calendar suggests if it
    ``reads_calendar``. The ``known`` columns are its inputs, and its scale is among the ``powers``.
    """
    rows = rows.tail(MOST_ROWS)
    steps = _calendar.Steps.of(rows)
    is_fine = steps is not None and steps.usual < 1 / 2
    cycles = _calendar.chosen_cycles(steps, periods, rows.sizes.max() if reads_calendar else None)
    if not (cycles or reads_calendar):
        steps = None
    offered = Terms(
        calendar=_calendar.cycle_groups(cycles, steps),
        inputs=[
            group
            for at, column in enumerate(known)
            for group in input_groups(at, rows.values[:, column], is_fine)
        ],
        known=known,
        seasons=_calendar.evolving(cycles),
    )
    longest_period = max((cycle.period for cycle in cycles), default=1)
    with one_thread():
        found = _with_own_terms(_some_series(rows), offered, longest_period, powers, steps)
        blueprint = Blueprint(
            terms=found.terms,
            zero_model=ZeroModel.of(offered, rows.step_days).in_pool(rows.column(0)),
            bank=BANK,
            powers=powers,
            periods=periods,
            longest_period=longest_period,
            calendar_memory=_CALENDAR_YEARS
            * (CYCLES["year"] / steps.mean if steps else longest_period),
            usual=_usual(found) if rows.n_series > 1 else None,
        )
        if blueprint.usual:
            return StructuralAnchor.fit(blueprint, rows)
        return StructuralAnchor.of(blueprint, found)


def _some_series(rows: Panel) -> Panel:
    """Return series from all over a pool, of those that move and are not much too short."""
    y = rows.column(0)
    n_values = y.count(np.abs(y.values) > 0)
    moves = y.observed().max() > y.observed().min()
    n_values = np.where(moves | ~moves.any(), n_values, 0)
    candidates = np.flatnonzero(n_values >= n_values @ n_values / max(n_values.sum(), 1) / 4)
    n_taken = np.clip(_SOME_ROWS // int(rows.sizes[candidates].mean()), *_SOME_SERIES)
    places = np.linspace(0, len(candidates) - 1, n_taken).round().astype(np.int64)
    return rows.take(candidates[np.unique(places)])


def _with_own_terms(
    rows: Panel,
    offered: Terms,
    longest_period: int,
    powers: tuple[float, ...],
    steps: _calendar.Steps | None,
) -> Estimate:
    """Return the estimate with those terms that any of the series has a use for."""
    # A year's finer waves would ring around a date that stands out, so they wait for those.
    smooth = [group for group in offered.calendar if not group.is_fine_wave]
    found = Estimate.first(rows, replace(offered, calendar=smooth), longest_period, powers)
    special = [promising(group, rows, found.rest) for group in _calendar.special_days(steps)]
    for group in special:  # Those dates were outliers only for want of their terms.
        assert rows.days is not None
        found.surplus[np.isin(group.clock.read(rows.days), group.members)] = 0.0
    calendar = [*offered.calendar, *(group for group in special if group.members)]
    return found.with_terms(replace(offered, calendar=calendar)).next().pruned().next()


def _without_noise(found: Estimate, common: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return how far each series' groups of effects differ from the common ones, beyond chance.

    A series alone keeps a part of every weak group. Were that taken for the pool's prior, each
    would get a season of noise. This is Fay and Herriot's estimate by moments.
    """
    fit = found.fit
    shares = found.determined
    squares = (fit.effects[:, 0] - shares * common) ** 2 / fit.variances
    by_chance = fit.priors * shares * (1 - shares)
    weights = shares**2 @ members
    return np.divide(
        (squares - by_chance) @ members,
        weights,
        out=np.full(shares.shape, np.inf),
        where=weights > 0,
    )


def _usual(found: Estimate) -> Usual:
    """Return the series' common effects, and how far each group's differ from those."""
    fit = found.fit
    own = fit.effects[:, 0]
    # Each effect was shrunk toward 0, as far as its series did not determine it.
    common = np.median(own, axis=0) / np.maximum(np.median(found.determined, axis=0), 0.5)
    posterior = (fit.root**2).sum(axis=1)
    squares = (own - common) ** 2 / fit.variances + posterior
    # A series in which an input has never moved says nothing of it.
    is_unseen = (fit.priors > 0) & (found.determined < 1e-9)
    is_blank = is_unseen & ~is_unseen.all(axis=0)
    if is_blank.any():
        common = np.nanmedian(np.where(is_blank, np.nan, own), axis=0)
        squares = np.where(is_blank, np.nan, (own - common) ** 2 / fit.variances + posterior)

    numbers = found.terms.numbers
    members = numbers[:, None] == numbers
    is_told = ~np.isnan(squares)
    with np.errstate(invalid="ignore"):
        by_group = np.nan_to_num(squares) @ members / (1.0 * is_told @ members)
    by_group = np.clip(_without_noise(found, common, members), _LEAST_KEPT * by_group, by_group)
    return Usual(
        effects=common,
        priors=np.nanmedian(by_group, axis=0) if len(numbers) else common,
        evidence=found.evidence.mean(axis=0),
        error_size=found.error_size_of_another(),
    )
