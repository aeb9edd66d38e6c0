"""Learning from held-out errors: a spread that follows the state, and their shape."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from sktime_bel.context import Filler
from sktime_bel.forecasters._distribution import LOG_ODDS, MOST_PATHS, ranks_of
from sktime_bel.forecasters._leads import Queries
from sktime_bel.forecasters._training import sample

FEWEST_ERRORS = 4
# Ridge on the spread's slopes, in rows: with few errors the spread stays nearly constant.
_RIDGE = 40.0
_PASSES = 10
# Features are of order 1. One that hardly varies must not be magnified until it matters.
_LEAST_DEVIATION = 0.3
# Added to a step's size, as a share of the usual one, so that a step of 0 has a logarithm.
_STILL = 0.3
# The square of a normal error's mean size, as a share of its variance.
_SHIFT_SHARE = 2 / np.pi
# The probability that each of `LOG_ODDS` stands for.
_MASSES = np.gradient(expit(LOG_ODDS))
# The forecast always lies within its interval of 80%.
_OUTER_ODDS = logit(0.9)


class NotCalibratedError(ValueError):
    """An interval or a probability was asked for at a lead that has no held-out errors."""


@dataclass
class LeadErrors:
    """The held-out errors of one lead."""

    #: Mean, deviation, least and largest value of each feature of the state.
    summary: np.ndarray
    #: Slopes of the log spread on the standardised features, after a constant.
    slopes: np.ndarray
    #: Quantiles of error over spread, at `LOG_ODDS`.
    shape: np.ndarray
    mean_square: float
    #: Slopes of the forecast on the row's standardised shared columns.
    sensitivity: np.ndarray
    #: What rehearsed gaps, in the target and in the inputs, showed: see `_rehearsal`.
    gap_powers: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def fit(cls, state: np.ndarray, errors: np.ndarray, lead: int, sensitivity: np.ndarray) -> Self:
        """Model the absolute error by a gamma regression with a log link.

        Errors ``lead`` steps ahead overlap, so only every ``lead``-th counts as evidence.
        """
        ridge, evidence = _RIDGE * lead, len(errors) / lead
        mean, deviation = state.mean(axis=0), np.maximum(state.std(axis=0), _LEAST_DEVIATION)
        summary = np.stack([mean, deviation, state.min(axis=0), state.max(axis=0)])
        z, size = (state - mean) / deviation, np.abs(errors)
        slopes = np.zeros(1 + z.shape[1])
        slopes[0] = np.log(size.mean() or 1.0)
        inverse = np.linalg.inv(z.T @ z + ridge * np.eye(z.shape[1]))
        for _ in range(_PASSES if size.any() else 0):
            # Fisher scoring. The cap keeps one spike from throwing a step.
            excess = np.minimum(size * np.exp(-slopes[0] - z @ slopes[1:]), 8.0) - 1
            slopes[0] += excess.mean()
            slopes[1:] += inverse @ (excess @ z - ridge * slopes[1:])
        scaled = errors * np.exp(-slopes[0] - z @ slopes[1:])
        # Keep as much of the errors' bias as stands out from chance, and widen for what is unsure.
        bias, chance = scaled.mean(), 4 * scaled.var() / evidence
        shift = bias * chance / (bias**2 + chance) if chance else 0.0
        shape = bias - shift + (_quantiles(scaled) - bias) * np.sqrt(1 + 3 / evidence)
        return cls(summary, slopes, _around_zero(shape), float(np.mean(errors**2)), sensitivity)

    def spread(self, state: np.ndarray) -> np.ndarray:
        """Return the expected size of the error."""
        mean, deviation, low, high = self.summary
        margin = (high - low) / 4
        z = (np.clip(state, low - margin, high + margin) - mean) / deviation
        return np.exp(self.slopes[0] + z @ self.slopes[1:])

    def usual_size(self, cap: float) -> float:
        """Return the mean size of an error over its spread, if none counts as more than ``cap``."""
        sizes = np.abs(self.shape)
        return float(np.minimum(sizes, cap * sizes @ _MASSES) @ _MASSES)


def _around_zero(shape: np.ndarray) -> np.ndarray:
    """Stretch one side of the quantiles, if the errors were nearly all on the other."""
    low, high = np.interp([-_OUTER_ODDS, _OUTER_ODDS], LOG_ODDS, shape)
    ramp = np.clip(LOG_ODDS / _OUTER_ODDS, -1, 1)
    return shape + np.where(ramp < 0, max(low, 0.0), max(-high, 0.0)) * ramp


def _quantiles(errors: np.ndarray) -> np.ndarray:
    """Put the k-th of n errors at k / (n + 1), and go on past the ends with Laplace tails."""
    ordered = np.sort(errors)
    odds = logit(np.arange(1, len(errors) + 1) / (len(errors) + 1))
    beyond = LOG_ODDS - np.clip(LOG_ODDS, odds[0], odds[-1])
    return np.interp(LOG_ODDS, odds, ordered) + beyond * np.abs(errors - np.median(errors)).mean()


@dataclass
class Calibrator:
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
    #: For the leads that have a model, what `update` has learned to multiply the spread by.
    factors: dict[int, float] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        queries: Queries,
        leads: np.ndarray,
        forecasts: np.ndarray,
        errors: np.ndarray,
        sensitivity: np.ndarray,
        mapper: Any,
    ) -> Self:
        """Learn from forecasts and errors given as (origin, lead), NaN where there is none."""
        windows, running = queries.windows_in_units, queries.frame.activity(queries.origins)
        last = windows[:, :, -1]
        scales = np.stack([last.mean(axis=0), last.std(axis=0), _activity(windows).mean(axis=0)])
        scales[1:] = np.where(scales[1:] > 1e-14 * np.abs(scales[0]), scales[1:], 1.0)
        activity = np.nan_to_num(running).mean(axis=0)
        activity[activity <= 0] = 1.0
        state = _state(windows, scales, running / activity)
        enough = np.flatnonzero((~np.isnan(errors)).sum(axis=0) >= FEWEST_ERRORS)
        scaled = np.full(errors.shape, np.nan)

        def fit_lead(at: int) -> LeadErrors:
            seen = ~np.isnan(errors[:, at])
            features = _features(state[seen], last[seen, 0], forecasts[seen, at], scales)
            own = LeadErrors.fit(features, errors[seen, at], leads[at], sensitivity[at])
            scaled[seen, at] = errors[seen, at] / own.spread(features)
            return own

        by_lead = dict(zip(leads[enough].tolist(), mapper(fit_lead, enough), strict=True))
        return cls(scales, activity, by_lead, Filler.fit(state), _joint_ranks(scaled[:, enough]))

    def ranks_for(self, leads: np.ndarray) -> np.ndarray:
        return self.ranks[np.searchsorted(list(self.leads), leads)]

    def spreads(
        self, queries: Queries, filler: Filler, leads: np.ndarray, forecasts: np.ndarray
    ) -> np.ndarray:
        """Return the spread of each forecast. ``filler`` is that of the queries' rows."""
        windows, by_lead = queries.windows_in_units, [self.leads[lead] for lead in leads]
        running = queries.frame.activity(queries.origins) / self.activity
        state, last = _state(windows, self.scales, running), windows[:, 0, -1]
        forecasts = forecasts - queries.offsets[:, None]
        spreads = self._spreads(by_lead, state, last, forecasts, np.zeros(forecasts.shape))
        if queries.lost.any():
            broken = np.flatnonzero(queries.lost.any(axis=1))
            parts = (state[broken], last[broken], forecasts[broken])
            spreads[broken] = self._with_gaps(queries.take(broken), filler, by_lead, *parts)
        return spreads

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
