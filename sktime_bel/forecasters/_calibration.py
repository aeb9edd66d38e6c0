"""Predictive distributions: a spread that follows the state, times the shape of past errors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from sktime_bel.context import Filler
from sktime_bel.forecasters._leads import Bounds, Queries

#: The log-odds at which a lead's quantiles are kept: 1 in 60,000 at either end.
LOG_ODDS = np.linspace(-11, 11, 221)
FEWEST_ERRORS = 4
# Ridge on the spread's slopes, in rows: with few errors the spread stays nearly constant.
_RIDGE = 40.0
_PASSES = 10
# Features are of order 1. One that hardly varies must not be magnified until it matters.
_LEAST_DEVIATION = 0.3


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
        return cls(summary, slopes, shape, float(np.mean(errors**2)), sensitivity)

    def spread(self, state: np.ndarray) -> np.ndarray:
        """Return the expected size of the error."""
        mean, deviation, low, high = self.summary
        margin = (high - low) / 4
        z = (np.clip(state, low - margin, high + margin) - mean) / deviation
        return np.exp(self.slopes[0] + z @ self.slopes[1:])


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
    leads: dict[int, LeadErrors]
    #: Stands in for the features of the state that a gap has taken.
    filler: Filler

    @classmethod
    def fit(
        cls,
        windows: np.ndarray,
        leads: np.ndarray,
        forecasts: np.ndarray,
        errors: np.ndarray,
        sensitivity: np.ndarray,
        mapper: Any,
    ) -> Self:
        """Learn from forecasts and errors given as (origin, lead), NaN where there is none."""
        last = windows[:, :, -1]
        scales = np.stack([last.mean(axis=0), last.std(axis=0), _activity(windows).mean(axis=0)])
        scales[1:] = np.where(scales[1:] > 1e-14 * np.abs(scales[0]), scales[1:], 1.0)
        state = _state(windows, scales)
        calibrator = cls(scales, {}, Filler.fit(state))

        def fit_lead(at: int) -> LeadErrors:
            seen = ~np.isnan(errors[:, at])
            features = calibrator._features(state[seen], last[seen, 0], forecasts[seen, at])
            return LeadErrors.fit(features, errors[seen, at], leads[at], sensitivity[at])

        enough = np.flatnonzero((~np.isnan(errors)).sum(axis=0) >= FEWEST_ERRORS)
        calibrator.leads = dict(zip(leads[enough].tolist(), mapper(fit_lead, enough), strict=True))
        return calibrator

    def spreads(
        self, queries: Queries, filler: Filler, leads: np.ndarray, forecasts: np.ndarray
    ) -> np.ndarray:
        """Return the spread of each forecast. ``filler`` is that of the queries' rows."""
        windows, by_lead = queries.windows_in_units, [self.leads[lead] for lead in leads]
        state, last = _state(windows, self.scales), windows[:, 0, -1]
        broken = np.flatnonzero(queries.lost.any(axis=1))
        if len(broken):
            lost = queries.frame.layout.windows(queries.lost[broken])
            state[broken], doubt = self._mended(state[broken], lost, by_lead)
        spreads = np.column_stack(
            [
                errors.spread(self._features(state, last, forecast))
                for errors, forecast in zip(by_lead, forecasts.T, strict=True)
            ]
        )
        if len(broken):
            spreads[broken] = _widened(
                spreads[broken] * doubt, queries.take(broken), filler, by_lead
            )
        return spreads

    def _mended(
        self, state: np.ndarray, lost: np.ndarray, by_lead: list[LeadErrors]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the state of windows with gaps, and a factor on the spread for what is unsure.

        A filled window looks calm, so the features that rest on filled values are estimated from
        the others. What movement it does show is the least that there can have been.
        """
        level, moves = lost[:, :, -1], [lost.any(axis=2), lost[:, :1, -2:].any(axis=2)]
        unknown = np.column_stack([np.zeros_like(level), level, *moves])
        mended = np.where(unknown, np.nan, state)
        self.filler.fill(mended)
        n = state.shape[1]
        slopes = np.array([e.slopes[1 : 1 + n] / e.summary[1, :n] for e in by_lead])
        variance = self.filler.lost_variance(unknown, slopes * self.filler.deviation)
        return np.maximum(mended, state), np.exp(variance)

    def _features(self, state: np.ndarray, last: np.ndarray, forecast: np.ndarray) -> np.ndarray:
        mean, deviation, _ = self.scales[:, 0]
        level = np.arcsinh((forecast - mean) / deviation)
        change = np.arcsinh(4 * (forecast - last) / deviation)
        return np.column_stack([state, level, np.abs(level), level**2, change, np.abs(change)])


def _state(windows: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Describe each column by its level and by how much it has been moving."""
    mean, deviation, step = scales
    level = np.arcsinh((windows[:, :, -1] - mean) / deviation)
    activity = np.log(_activity(windows) / step + 0.3)
    latest = np.log(_activity(windows[:, :1, -2:]) / step[0] + 0.3)
    return np.column_stack([level, np.abs(level), activity, latest])


def _widened(
    spreads: np.ndarray, queries: Queries, filler: Filler, by_lead: list[LeadErrors]
) -> np.ndarray:
    """Add the error that comes of forecasting from filled rows."""
    sensitivity = np.array([errors.sensitivity for errors in by_lead])
    usual = np.maximum([errors.mean_square for errors in by_lead], 1e-300)
    # What no filling can know grows with the state, as the usual error does.
    growth = 1 + filler.lost_variance(queries.lost, sensitivity) / usual
    # A bridged window also differs from the best estimate, by an amount that is known.
    best = np.where(queries.lost, np.nan, queries.shared)
    filler.fill(best)
    shift = (filler.standardised(best) - filler.standardised(queries.shared)) @ sensitivity.T
    return np.sqrt(spreads**2 * growth + shift**2 * 2 / np.pi)


def _activity(windows: np.ndarray) -> np.ndarray:
    steps = np.abs(np.diff(windows, axis=2))
    return steps @ np.full(steps.shape[2], 1 / max(steps.shape[2], 1))


@dataclass
class Lattice:
    """The values that a counted quantity can take, such as Kp's thirds."""

    origin: float
    step: float

    @classmethod
    def find(cls, y: np.ndarray) -> Self | None:
        observed = y[~np.isnan(y)]
        levels = np.unique(observed)
        if not 2 <= len(levels) <= len(observed) / 2:
            return None
        extent = levels[-1] - levels[0]
        step = extent / np.round(extent / np.diff(levels).min())
        counts = (levels - levels[0]) / step
        return cls(levels[0], step) if np.abs(counts - counts.round()).max() < 0.02 else None

    def edge(self, threshold: float, sign: int) -> float:
        """Return where rounding to the lattice starts to reach the threshold, from that side."""
        count = np.ceil(sign * (threshold - self.origin) / self.step - 0.02)
        return self.origin + sign * (count - 0.5) * self.step

    def snap(self, values: np.ndarray) -> np.ndarray:
        return self.origin + np.round((values - self.origin) / self.step) * self.step


@dataclass
class Distribution:
    """Forecast plus spread times error, for each origin and lead, held within bounds."""

    forecast: np.ndarray
    spread: np.ndarray
    #: Tables of quantiles as (table, lead, log-odds), and which of them each origin has.
    shapes: np.ndarray
    table: np.ndarray
    bounds: Bounds
    lattice: Lattice | None

    def quantiles(self, probabilities: np.ndarray) -> np.ndarray:
        """Return an array of (origin, lead, probability)."""
        odds = logit(probabilities)
        errors = np.apply_along_axis(lambda shape: np.interp(odds, LOG_ODDS, shape), 2, self.shapes)
        quantiles = self.forecast[..., None] + self.spread[..., None] * errors[self.table]
        return np.clip(quantiles, *self.bounds)

    def sample(self, n: int) -> np.ndarray:
        """Return ``n`` equally likely outcomes for each origin and lead."""
        outcomes = self.quantiles((np.arange(n) + 0.5) / n)
        return np.clip(self.lattice.snap(outcomes), *self.bounds) if self.lattice else outcomes

    def exceedance(self, threshold: float, side: str) -> np.ndarray:
        """Return the probability of the threshold or anything beyond it."""
        sign = 1 if side == "above" else -1
        edge = self.lattice.edge(threshold, sign) if self.lattice else threshold
        # Mirrored where needed, so that the event is always "at or below".
        needed = -sign * (edge - self.forecast) / self.spread
        odds = np.full(needed.shape, np.nan)
        for table, lead in np.ndindex(self.shapes.shape[:2]):
            rows, shape = self.table == table, -sign * self.shapes[table, lead, ::-sign]
            odds[rows, lead] = np.interp(needed[rows, lead], shape, LOG_ODDS, -np.inf, np.inf)
        nearest, farthest = self.bounds[::sign]
        if sign * threshold <= sign * nearest or sign * threshold > sign * farthest:
            certain = float(sign * threshold <= sign * nearest)
            return np.where(np.isnan(self.forecast), np.nan, certain)
        return expit(odds)
