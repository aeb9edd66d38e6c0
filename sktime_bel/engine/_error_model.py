"""From a row and its forecast to the spread of its error, with or without gaps."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from sktime_bel.distributions import MOST_PATHS, ranks_of
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._gaussian import Gaussian
from sktime_bel.engine._lead_errors import LeadErrors, shrunk_to_theory
from sktime_bel.engine._row_model import RowModel
from sktime_bel.engine._rows import Rows, sample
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
class ErrorModel(Part):
    """The errors of each lead that has enough of them."""

    #: Mean, deviation and mean absolute step of each column.
    scales: np.ndarray
    #: The mean of each running size of the target's steps.
    activity: np.ndarray
    leads: dict[int, LeadErrors]
    #: Stands in for the features of the state that a gap has taken.
    features: Gaussian
    #: How the leads' errors came together: a row of ranks for each of `leads`, a column a path.
    ranks: np.ndarray
    #: How large the error should be at each lead from 1 on, over that at lead 1, and the longest
    #: lead that has an interval.
    growth: np.ndarray
    longest_lead: int
    #: For the leads that have a model, what `update` has learned to multiply the spread by.
    factors: dict[int, float] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        rows: Rows,
        leads: np.ndarray,
        forecasts: np.ndarray,
        errors: np.ndarray,
        sensitivity: np.ndarray,
        growth: np.ndarray,
        mapper: Any,
    ) -> Self:
        """Learn from standard forecasts and errors as (origin, lead), NaN where there is none."""
        windows, (running, volatility) = (
            _in_units(rows.frame, rows.latest, rows.windows),
            _running(rows.frame, rows.latest),
        )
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
        if not rows.frame.layout.bare:
            by_lead = shrunk_to_theory(by_lead, counts[enough], growth)
        ranks, longest = _joint_ranks(scaled[:, enough]), len(growth) - rows.frame.layout.length
        return cls(scales, activity, by_lead, Gaussian.fit(state), ranks, growth, longest)

    def errors_for(self, leads: np.ndarray) -> tuple[list[LeadErrors], np.ndarray]:
        """Return each lead's errors, or else those of the latest before it, and their growth."""
        if not self.leads:
            raise NotCalibratedError(
                "The series is too short for intervals: it leaves too few held-out errors."
            )
        if leads.max() > self.longest_lead:
            raise NotCalibratedError(
                f"The forecaster is calibrated up to lead {self.longest_lead}, the longest that "
                f"fit was given. Fit again with max_lead={leads.max()} or with that fh."
            )
        known, leads = np.array(list(self.leads)), np.maximum(leads, 1)
        sources = known[np.maximum(np.searchsorted(known, leads, "right") - 1, 0)]
        return [self.leads[s] for s in sources], self.growth[leads - 1] / self.growth[sources - 1]

    def ranks_for(self, leads: np.ndarray) -> np.ndarray:
        known, ranks = list(self.leads), self.ranks
        if leads.max() > known[-1]:
            sizes = self.growth[known[-1] : leads.max()] / self.growth[known[-1] - 1]
            ranks = np.concatenate([ranks, _continued_ranks(ranks[-1], sizes)])
            known += range(known[-1] + 1, leads.max() + 1)
        return ranks[np.searchsorted(known, leads)]

    def slopes(self, row_model: RowModel, leads: np.ndarray) -> np.ndarray:
        """Return how each lead's standard forecast follows each shared column."""
        deviation = np.where(row_model.row.deviation > 0, row_model.row.deviation, np.inf)
        return np.array([errors.sensitivity for errors in self.errors_for(leads)[0]]) / deviation

    def spreads(
        self, rows: Rows, row_model: RowModel, leads: np.ndarray, forecasts: np.ndarray
    ) -> np.ndarray:
        """Return the spread of each forecast. That of lead 0 goes with the first lead's errors."""
        frame, (by_lead, growth) = rows.frame, self.errors_for(leads)
        windows = _in_units(frame, rows.latest, rows.windows)
        running, volatility = _running(frame, rows.latest)
        state, last = _state(windows, self.scales, running / self.activity), windows[:, 0, -1]
        forecasts, unit = rows.transform(leads).standard(forecasts)
        spreads = self._spreads(by_lead, state, last, forecasts)
        if len(at := np.flatnonzero(rows.lost.any(axis=1))):
            broken = rows.take(at)
            whole = self._spreads(
                by_lead, self._if_whole(broken, state[at]), last[at], forecasts[at]
            )
            spreads[at] = self._with_gaps(broken, row_model, leads, spreads[at], whole)
        return spreads * growth * unit * volatility

    def roughness(
        self, frame: Frame, starts: np.ndarray, windows: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        """Return the squared spread of a step from these windows, over the usual squared error."""
        windows, first = _in_units(frame, starts, windows), self.leads[min(self.leads)]
        target = _in_units(frame, starts, target[:, None, None])[:, 0, 0]
        state = _state(windows, self.scales, _running(frame, starts)[0] / self.activity)
        spread = first.spread(_features(state, windows[:, 0, -1], target, self.scales))
        return spread**2 / max(first.mean_square, 1e-300)

    def _spreads(
        self, by_lead: list[LeadErrors], state: np.ndarray, last: np.ndarray, forecasts: np.ndarray
    ) -> np.ndarray:
        pairs = zip(by_lead, forecasts.T, strict=True)
        return np.column_stack([e.spread(_features(state, last, f, self.scales)) for e, f in pairs])

    def _if_whole(self, rows: Rows, state: np.ndarray) -> np.ndarray:
        """Estimate the features that rest on filled values, since a filled row looks calm.

        The movement that it does show is the least that there can have been.
        """
        lost = rows.frame.layout.windows(rows.lost)
        level, moves = lost[:, :, -1], [lost.any(axis=2), lost[:, :1, -2:].any(axis=2)]
        running = np.zeros((len(lost), len(self.activity)), dtype=bool)
        unknown = np.column_stack([np.zeros_like(level), level, *moves, running])
        estimate = np.where(unknown, np.nan, state)
        self.features.fill(estimate)
        return np.maximum(estimate, state)

    def _with_gaps(
        self,
        rows: Rows,
        row_model: RowModel,
        leads: np.ndarray,
        filled: np.ndarray,
        whole: np.ndarray,
    ) -> np.ndarray:
        """Add what the row model leaves unknown to the spread that whole rows would have had.

        ``filled`` is the spread that the rows have as they stand.
        """
        layout, slopes = rows.frame.layout, self.slopes(row_model, leads)
        usual = squares = np.maximum([e.mean_square for e in self.errors_for(leads)[0]], 1e-300)
        if leads.max() == 0:
            assert row_model.dynamics is not None
            slopes = np.eye(len(layout.shared))[[layout.newest]]
            usual = np.maximum([row_model.dynamics.variance], 1e-300)
        # What is unknown grows with the state, as the usual error does, so it is a share of that.
        # Each step of a carried row has had a state of its own, in place of the origin's.
        share = np.minimum(row_model.variance(rows, slopes) / usual, 1e30)
        share /= np.where(rows.steps[:, None] > 0, filled**2 / squares, 1.0)
        # An interpolated window also differs from the best estimate, by an amount that is known.
        best = np.where(rows.lost & (rows.steps == 0)[:, None], np.nan, rows.shared)
        row_model.row.fill(best)
        shift = (best - rows.shared) @ slopes.T
        spreads = np.sqrt(whole**2 * ((leads > 0) + share) + shift**2 * _SHIFT_SHARE)
        if layout.anchor is None or leads.max() == 0:
            return spreads
        # An anchor that lacks the latest values looks further.
        age = np.cumprod(layout.windows(rows.lost_at_start)[:, 0, ::-1], axis=1).sum(axis=1)
        return spreads * self.growth[leads - 1 + age[:, None]] / self.growth[leads - 1]


def _in_units(frame: Frame, positions: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return the windows, with the target's in the unit in which errors are measured."""
    scale = frame.scale(positions)
    if scale is None or frame.layout.anchor is not None:
        return windows
    return np.concatenate([scale.back(windows[:, 0])[:, None], windows[:, 1:]], axis=1)


def _running(frame: Frame, positions: np.ndarray) -> tuple[np.ndarray, Any]:
    """Return the running sizes of the target's steps, and a factor on the errors.

    The factor is for an anchor, whose series often grows rougher as it grows, with too few errors
    to learn that from. It is the mean of the series' usual step, 1 here, and of the running ones.
    """
    layout, steps = frame.layout, frame.activity(positions)
    if layout.anchor is None:
        return steps, 1.0
    # In a panel the usual step hardly counts: it holds the very steps that were being forecast.
    usual = _USUAL_IN_PANEL if layout.pooled else 1.0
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
    state: np.ndarray, last: np.ndarray, forecast: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """Add the forecast's level and change."""
    mean, deviation, _ = scales[:, 0]
    level = np.arcsinh((forecast - mean) / deviation)
    change = np.arcsinh(4 * (forecast - last) / deviation)
    return np.column_stack([state, level, np.abs(level), level**2, change, np.abs(change)])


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


def _continued_ranks(last: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the paths' ranks at later leads, whose errors are ``sizes`` times the last known."""
    path, rng = ndtri((last + 0.5) / len(last)), np.random.default_rng(0)
    news = np.sqrt(np.maximum(np.diff(sizes**2, prepend=1.0), 0.0))
    return ranks_of(path[:, None] + np.cumsum(news * rng.normal(size=(len(last), len(sizes))), 1))
