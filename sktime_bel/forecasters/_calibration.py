"""From a row and its forecast to the spread of its error, with or without gaps."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context import Filler, PanelFrame
from sktime_bel.forecasters._distribution import MOST_PATHS, ranks_of
from sktime_bel.forecasters._errors import LeadErrors
from sktime_bel.forecasters._growth import continued_ranks, steadied
from sktime_bel.forecasters._queries import Queries
from sktime_bel.forecasters._training import sample
from sktime_bel.forecasters._widening import Widening
from sktime_bel.state import Part

FEWEST_ERRORS = 4
# Added to a step's size, as a share of the usual one, so that a step of 0 has a logarithm.
_STILL = 0.3
_USUAL_IN_PANEL = 0.1
# The square of a normal error's mean size, as a share of its variance.
_SHIFT_SHARE = 2 / np.pi


class NotCalibratedError(ValueError):
    """An interval or a probability was asked for at a lead that has no held-out errors."""


@dataclass
class Calibrator(Part):
    """The errors of each lead that has enough of them."""

    #: Mean, deviation and mean absolute step of each column.
    scales: np.ndarray
    #: The mean of each running size of the target's steps.
    activity: np.ndarray
    leads: dict[int, LeadErrors]
    #: Stands in for the features of the state that a gap has taken.
    filler: Filler
    #: How the leads' errors came together: a row of ranks for each of `leads`, a column a path.
    ranks: np.ndarray
    #: How large the error should be at each lead from 1 on, over that at lead 1, and the longest
    #: lead that has an interval.
    growth: np.ndarray
    reach: int
    #: For the leads that have a model, what `update` has learned to multiply the spread by.
    factors: dict[int, float] = field(default_factory=dict)
    widening: Widening | None = None

    @classmethod
    def fit(
        cls,
        queries: Queries,
        leads: np.ndarray,
        forecasts: np.ndarray,
        errors: np.ndarray,
        sensitivity: np.ndarray,
        growth: np.ndarray,
        mapper: Any,
    ) -> Self:
        """Learn from standard forecasts and errors as (origin, lead), NaN where there is none."""
        windows, (running, volatility) = queries.windows_in_units, _running(queries)
        last = windows[:, :, -1]
        scales = np.stack([last.mean(axis=0), last.std(axis=0), _activity(windows).mean(axis=0)])
        scales[1:] = np.where(scales[1:] > 1e-14 * np.abs(scales[0]), scales[1:], 1.0)
        activity = np.nan_to_num(running).mean(axis=0)
        activity[activity <= 0] = 1.0
        state = _state(windows, scales, running / activity)
        errors, counts = errors / volatility, (~np.isnan(errors)).sum(axis=0)
        enough = np.flatnonzero(counts >= FEWEST_ERRORS)
        scaled = np.full(errors.shape, np.nan)

        def fit_lead(at: int) -> LeadErrors:
            seen = ~np.isnan(errors[:, at])
            features = _features(state[seen], last[seen, 0], forecasts[seen, at], scales)
            own = LeadErrors.fit(features, errors[seen, at], leads[at], sensitivity[at])
            scaled[seen, at] = errors[seen, at] / own.spread(features)
            return own

        by_lead = dict(zip(leads[enough].tolist(), mapper(fit_lead, enough), strict=True))
        if not queries.frame.layout.bare:
            by_lead = steadied(by_lead, counts[enough], growth)
        ranks, reach = _joint_ranks(scaled[:, enough]), len(growth) - queries.frame.layout.length
        return cls(scales, activity, by_lead, Filler.fit(state), ranks, growth, reach)

    def errors_for(self, leads: np.ndarray) -> tuple[list[LeadErrors], np.ndarray]:
        """Return each lead's errors, or else those of the latest before it, and their growth."""
        known = np.array(list(self.leads))
        sources = known[np.maximum(np.searchsorted(known, leads, "right") - 1, 0)]
        return [self.leads[s] for s in sources], self.growth[leads - 1] / self.growth[sources - 1]

    def ranks_for(self, leads: np.ndarray) -> np.ndarray:
        known, ranks = list(self.leads), self.ranks
        if leads.max() > known[-1]:
            sizes = self.growth[known[-1] : leads.max()] / self.growth[known[-1] - 1]
            ranks = np.concatenate([ranks, continued_ranks(ranks[-1], sizes)])
            known += range(known[-1] + 1, leads.max() + 1)
        return ranks[np.searchsorted(known, leads)]

    def spreads(
        self, queries: Queries, filler: Filler, leads: np.ndarray, forecasts: np.ndarray
    ) -> np.ndarray:
        """Return the spread of each forecast. ``filler`` is that of the queries' rows."""
        windows, (by_lead, growth) = queries.windows_in_units, self.errors_for(leads)
        running, volatility = _running(queries)
        state, last = _state(windows, self.scales, running / self.activity), windows[:, 0, -1]
        forecasts, unit = queries.standard(leads, forecasts)
        spreads = self._spreads(by_lead, state, last, forecasts, np.zeros(forecasts.shape))
        if queries.lost.any():
            broken = np.flatnonzero(queries.lost.any(axis=1))
            parts = (state[broken], last[broken], forecasts[broken])
            spreads[broken] = self._with_gaps(queries.take(broken), filler, by_lead, *parts)
            if queries.frame.layout.trend:  # An anchor that lacks the latest values looks further.
                lost = queries.frame.layout.windows(queries.lost)[:, 0, ::-1]
                age = np.cumprod(lost, axis=1).sum(axis=1)
                spreads *= self.growth[leads - 1 + age[:, None]] / self.growth[leads - 1]
        if self.widening and queries.ages.any():
            spreads *= self.widening.at(queries, leads)
        return spreads * growth * unit * volatility

    def nowcast_spreads(self, queries: Queries, filler: Filler, values: np.ndarray) -> np.ndarray:
        """Return the spread of each nowcast, whose errors take the shape of the first lead's."""
        first = np.array([min(self.leads)])
        plain = replace(self, widening=None).spreads(queries, filler, first, values[:, None])
        return (plain * self.widening.at(queries, 0 * first) if self.widening else plain)[:, 0]

    def _spreads(
        self,
        by_lead: list[LeadErrors],
        state: np.ndarray,
        last: np.ndarray,
        forecasts: np.ndarray,
        blur: np.ndarray,
    ) -> np.ndarray:
        return np.column_stack(
            [
                errors.spread(_features(state, last, forecasts[:, at], self.scales, blur[:, at]))
                for at, errors in enumerate(by_lead)
            ]
        )

    def _with_gaps(
        self,
        queries: Queries,
        filler: Filler,
        by_lead: list[LeadErrors],
        state: np.ndarray,
        last: np.ndarray,
        forecasts: np.ndarray,
    ) -> np.ndarray:
        """Return the spread that whole rows would have had, with what filling adds to the error.

        A filled row looks calm, so the features that rest on filled values are estimated from the
        others. The movement that it does show is the least that there can have been.
        """
        lost = queries.frame.layout.windows(queries.lost)
        level, moves = lost[:, :, -1], [lost.any(axis=2), lost[:, :1, -2:].any(axis=2)]
        running = np.zeros((len(lost), len(self.activity)), dtype=bool)
        unknown = np.column_stack([np.zeros_like(level), level, *moves, running])
        estimate = np.where(unknown, np.nan, state)
        self.filler.fill(estimate)
        state, n = np.maximum(estimate, state), state.shape[1]
        slopes = np.array([e.slopes[1 : 1 + n] / e.summary[1, :n] for e in by_lead])
        doubt = np.exp(self.filler.lost_variance(unknown, slopes * self.filler.deviation) / 2)

        # What no filling can know grows with the state, as the usual error does.
        share = lost_share(queries.lost, filler, by_lead)
        spreads = self._spreads(by_lead, state, last, forecasts, np.zeros(forecasts.shape))
        spreads = doubt * self._spreads(by_lead, state, last, forecasts, spreads * np.sqrt(share))
        # A bridged window also differs from the best estimate, by an amount that is known.
        best = np.where(queries.lost, np.nan, queries.shared)
        filler.fill(best)
        sensitivity = np.array([errors.sensitivity for errors in by_lead])
        shift = (filler.standardised(best) - filler.standardised(queries.shared)) @ sensitivity.T
        spreads = np.sqrt(spreads**2 * (1 + share) + shift**2 * _SHIFT_SHARE)
        of_target = queries.frame.layout.of_target
        powers = np.array([errors.gap_powers for errors in by_lead]).T
        for columns, power in zip((of_target, ~of_target), powers, strict=True):
            spreads *= (1 + lost_share(queries.lost & columns, filler, by_lead)) ** power
        return spreads


def lost_share(lost: np.ndarray, filler: Filler, by_lead: list[LeadErrors]) -> np.ndarray:
    """Return, as (origin, lead), the share by which the lost columns raise the squared error."""
    sensitivity = np.array([errors.sensitivity for errors in by_lead])
    usual = np.maximum([errors.mean_square for errors in by_lead], 1e-300)
    return np.minimum(filler.lost_variance(lost, sensitivity) / usual, 1e30)


def _running(queries: Queries) -> tuple[np.ndarray, Any]:
    """Return the running sizes of the target's steps, and a factor on the errors.

    The factor is for an anchor, whose series often grows rougher as it grows, with too few errors
    to learn that from. It is the mean of the series' usual step, 1 here, and of the running ones.
    """
    frame, origins = queries.frame, queries.latest
    steps = frame.activity(origins)
    if frame.layout.trend is None:
        return steps, 1.0
    # In a panel the usual step hardly counts: it holds the very steps that were being forecast.
    usual = _USUAL_IN_PANEL if isinstance(frame, PanelFrame) else 1.0
    total = np.nan_to_num(steps, nan=1.0).sum(axis=1, keepdims=True)
    return steps, (usual + total) / (usual + steps.shape[1])


def _state(windows: np.ndarray, scales: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Describe each column by its level and by how much it has been moving."""
    mean, deviation, step = scales
    level = np.arcsinh((windows[:, :, -1] - mean) / deviation)
    latest = _activity(windows[:, :1, -2:]) / step[0]
    moves = np.column_stack([_activity(windows) / step, latest, np.nan_to_num(running, nan=1.0)])
    return np.column_stack([level, np.abs(level), np.log(moves + _STILL)])


def _features(
    state: np.ndarray, last: np.ndarray, forecast: np.ndarray, scales: np.ndarray, blur: Any = 0.0
) -> np.ndarray:
    """Add the forecast's level and change. ``blur`` is how far a whole row might have moved it."""
    mean, deviation, _ = scales[:, 0]
    level = np.arcsinh((forecast - mean) / deviation)
    change = np.arcsinh(4 * (forecast - last) / deviation)
    size = np.arcsinh(4 * np.hypot(forecast - last, blur) / deviation)
    return np.column_stack([state, level, np.abs(level), level**2, change, size])


def _activity(windows: np.ndarray) -> np.ndarray:
    steps = np.abs(np.diff(windows, axis=2))
    return steps @ np.full(steps.shape[2], 1 / max(steps.shape[2], 1))


def _joint_ranks(scaled: np.ndarray) -> np.ndarray:
    """Keep the ranks of a sample of the origins that have the most errors."""
    seen = ~np.isnan(scaled)
    counts = seen.sum(axis=1)
    fewest = np.median(counts[counts > 0]) if seen.any() else 1
    rows = sample(np.flatnonzero(counts >= fewest), MOST_PATHS)
    paths, seen = scaled[rows], seen[rows]
    # A lead without an error takes the nearest earlier one's, or else the path's first.
    latest = np.maximum.accumulate(np.where(seen, np.arange(seen.shape[1]), -1), axis=1)
    first = seen.argmax(axis=1, keepdims=True) if seen.size else 0
    return ranks_of(np.take_along_axis(paths, np.where(latest < 0, first, latest), axis=1))
