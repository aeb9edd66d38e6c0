"""What `fit` learns: which models forecast each origin, and how sure they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.context import Alarms, Frame
from sktime_bel.forecasters._calibration import Calibrator, NotCalibratedError
from sktime_bel.forecasters._distribution import Distribution, Lattice
from sktime_bel.forecasters._events import with_events
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import CHUNK, LeadModels
from sktime_bel.forecasters._nowcast import LONGEST, Nowcaster, ages_at
from sktime_bel.forecasters._queries import Queries
from sktime_bel.forecasters._recalibration import factors_for, recalibrated
from sktime_bel.forecasters._training import Examples
from sktime_bel.protocols import LearnsAlongPath, LearnsOnline, WatchesErrors
from sktime_bel.state import Part

# Rows kept beyond those needed, so that values up to this late are still learned.
_LATENESS = 24


@dataclass
class Forecasts:
    """Forecasts as (origin, lead), NaN where there is none, with what their spread depends on."""

    leads: np.ndarray
    parts: dict[str, np.ndarray]
    #: The tier that forecast each origin, or -1.
    tier: np.ndarray
    #: What each tier was asked.
    queries: dict[int, Queries]
    #: What recalibration multiplies each spread by.
    factors: np.ndarray
    alarms: Alarms


@dataclass
class Tiers(Part):
    """Methods take a frame for each tier. They return new tiers and leave these as they are."""

    #: The models with inputs, if there are any, and last those of the target alone.
    tiers: list[LeadModels]
    #: One for each tier, or none without calibration.
    calibrators: list[Calibrator]
    lattice: Lattice | None
    #: One for each tier, or none.
    nowcasters: list[Nowcaster] = field(default_factory=list)

    @property
    def n_kept(self) -> int:
        """How many of a series' latest rows can still be needed."""
        needed = max(tier.layout.lookback + 1 + max(tier.models) for tier in self.tiers)
        return needed + (LONGEST if self.nowcasters else _LATENESS)

    def fresh(self, frames: Sequence[Frame], earlier: Sequence[Frame]) -> list[Examples]:
        """Return, by tier and lead, the origins whose example is complete now and was not before.

        An observed value is never erased, so each example is fresh exactly once.
        """
        found: list[Examples] = []
        for tier, frame, before in zip(self.tiers, frames, earlier, strict=True):
            found.append({})
            for lead in tier.models:
                is_fresh = np.zeros(len(frame.series.values), dtype=bool)
                is_fresh[frame.complete(lead)] = True
                is_fresh[frame.positions(before.times(before.complete(lead)))] = False
                found[-1][lead] = np.flatnonzero(is_fresh)
        return found

    def updated(self, frames: Sequence[Frame], fresh: list[Examples], learn: bool) -> Self:
        """Take in the fresh examples."""
        nowhere, tiers, calibrators = np.empty(0, dtype=np.int64), [], list(self.calibrators)
        for at, (tier, frame, due) in enumerate(zip(self.tiers, frames, fresh, strict=True)):
            if learn and calibrators:
                calibrators[at] = recalibrated(calibrators[at], tier, frame, due, nowhere)[0]
            tiers.append(tier.follow(frame, due, nowhere, learn)[0])
        return replace(self, tiers=tiers, calibrators=calibrators)

    def ahead(self, history: History, X: pd.DataFrame | None, leads: np.ndarray) -> np.ndarray:
        """Return, as (step, column), what these leads need of the inputs that are known ahead."""
        first = self.tiers[0]
        ahead = np.full((leads.max(), len(first.layout.known)), np.nan)
        if first.layout.known:
            times = timegrid.steps_after(history.index, leads.max())
            steps = leads - 1 if set(leads) <= set(first.models) else np.arange(len(times))
            ahead[steps] = history.ahead(X, first.layout.known, times[steps])
        return ahead

    def forecast(
        self,
        frames: Sequence[Frame],
        origins: np.ndarray,
        leads: np.ndarray,
        ahead: np.ndarray | None = None,
        components: bool = False,
        fresh: list[Examples] | None = None,
        learn: bool = False,
        delay: int = 0,
    ) -> Forecasts:
        """Forecast from increasing origins, each after any ``fresh`` examples that precede it.

        What is known ahead is taken from the frames, unless it is given as (origin, step, column).
        ``delay`` hides so many of each origin's last targets, which takes nowcasters.
        """
        first = self.tiers[0]
        if first.strategy == "direct" and not set(leads) <= set(first.models):
            raise ValueError(
                f"The direct strategy was fitted for the leads {sorted(first.models)}, "
                f"but this needs {leads.tolist()}. Fit again with that fh."
            )
        ahead = frames[0].ahead(origins, leads.max()) if ahead is None else ahead
        tier_of, ages = self._assign(frames[0], origins, delay)

        parts, asked = {"y_pred": np.full((len(origins), len(leads)), np.nan)}, {}
        factors = np.ones((len(origins), len(leads)))
        for at, (tier, frame) in enumerate(zip(self.tiers, frames, strict=True)):
            rows = np.flatnonzero(tier_of == at)
            if len(rows) == 0:
                continue
            known = ahead[rows, :, : len(tier.layout.known)]
            queries = tier.queries(frame, origins[rows], known)
            if self.nowcasters:
                queries = self.nowcasters[at].carried(tier, queries, ages[rows])
            asked[at] = queries
            calibrator = self.calibrators[at] if self.calibrators else None
            if fresh is not None and (learn or tier.offers(WatchesErrors)):
                y_pred, factors[rows] = _in_turn(tier, calibrator, queries, leads, fresh[at], learn)
                found = {"y_pred": y_pred}
            else:
                found = tier.forecast(queries, leads, components)
                factors[rows] = factors_for(leads, calibrator.factors if calibrator else {}, 1)
            for name, part in found.items():
                parts.setdefault(name, np.full_like(parts["y_pred"], np.nan))[rows] = part
        alarms = frames[0].series.alarms_at(origins, delay)
        return Forecasts(leads, parts, tier_of, asked, factors, alarms)

    def _assign(self, frame: Frame, origins: np.ndarray, delay: int) -> tuple[np.ndarray, ...]:
        """Return the tier that forecasts each origin, or -1, and its number of missing targets."""
        out, ages = frame.empty_windows(origins), np.zeros(len(origins), dtype=np.int64)
        alone, none = out[:, 1:].all(axis=1), out[:, 0]
        if self.nowcasters:
            ages = ages_at(frame, origins, delay)
            none = alone & (ages >= max(frame.layout.length, 2))
            if frame.layout.trend:  # The inputs cannot tell where a wandering level has gone.
                none |= ages > LONGEST
        none = none & ~frame.screened(origins, delay)  # The screen never costs a forecast.
        return np.where(none, -1, np.where(alone, len(self.tiers) - 1, 0)), ages

    def nowcast(self, frames: Sequence[Frame], origins: np.ndarray) -> Distribution:
        """Return the distribution of the missing target at each of these origins, as one lead."""
        first = np.array([min(self.tiers[0].models)])
        found = self.forecast(frames, origins, first)
        values, spread = np.full((2, len(origins), 1), np.nan)
        for at, queries in found.queries.items():
            values[found.tier == at, 0] = own = self.tiers[at].nowcast(queries)
            if self.calibrators:
                spreads = self.calibrators[at].nowcast_spreads(queries, self.tiers[at].filler, own)
                spread[found.tier == at, 0] = spreads
        if not self.calibrators:
            return Distribution(values, spread, np.empty(0), found.tier, np.empty(0), None)
        usual = replace(self._usual(found), forecast=values, spread=spread * found.factors)
        return with_events(usual, first, found.alarms.surprise, self._jumps(found))

    def in_sample(self, frames: Sequence[Frame]) -> np.ndarray:
        """Return each row's forecast by the model of the shortest lead; NaN where there is none."""
        lead, fitted = min(self.tiers[0].models), np.full(len(frames[0].series.values), np.nan)
        origins = np.arange(frames[0].layout.length - 1, len(fitted) - lead)
        origins = origins[frames[0].reaches_back(origins)]
        if len(origins):
            found = self.forecast(frames, origins, np.array([lead]))
            fitted[origins + lead] = found.parts["y_pred"][:, 0]
        return fitted

    def distribution(self, forecasts: Forecasts) -> Distribution:
        """Return the forecasts' distribution, with what the screen's alarms add to it."""
        usual, surprise = self._usual(forecasts), forecasts.alarms.surprise
        return with_events(usual, forecasts.leads, surprise, self._jumps(forecasts))

    def _jumps(self, forecasts: Forecasts) -> np.ndarray:
        """Return how far each forecast would move, as (origin, lead), if the jumps were real."""
        jumps, leads, tier = forecasts.alarms.jumps, forecasts.leads, self.tiers[0]
        moves, inputs = jumps[:, :1] + np.zeros(len(leads)), tier.layout.columns[1:]
        if jumps[:, inputs].any() and 0 in forecasts.queries:
            rows, queries = forecasts.tier == 0, forecasts.queries[0]
            newest = tier.layout.newest + tier.layout.length * np.arange(1, 1 + len(inputs))
            deviation = tier.filler.deviation[newest]
            z = jumps[rows][:, inputs] / np.where(deviation > 0, deviation, np.inf)
            slopes = np.array(
                [e.sensitivity[newest] for e in self.calibrators[0].errors_for(leads)[0]]
            )
            moves[rows] += (
                z @ slopes.T * queries.standard(leads, forecasts.parts["y_pred"][rows])[1]
            )
        return moves

    def _usual(self, forecasts: Forecasts) -> Distribution:
        """Give each forecast the errors of the tier that made it."""
        leads, y_pred = forecasts.leads, forecasts.parts["y_pred"]
        self._check_calibrated(leads)
        spread, bounds = np.full(y_pred.shape, np.nan), np.full((2, len(y_pred), 1), np.nan)
        for at, queries in forecasts.queries.items():
            rows, tier = forecasts.tier == at, self.tiers[at]
            spread[rows] = self.calibrators[at].spreads(queries, tier.filler, leads, y_pred[rows])
            bounds[:, rows, 0] = tier.bounds_at(queries)
        shapes = np.array([[e.shape for e in c.errors_for(leads)[0]] for c in self.calibrators])
        ranks = [calibrator.ranks_for(leads) for calibrator in self.calibrators]
        spread *= forecasts.factors
        bounds[0, :, 0] = np.maximum(bounds[0, :, 0], forecasts.alarms.floor)
        return Distribution(y_pred, spread, shapes, forecasts.tier, bounds, self.lattice, ranks)

    def _check_calibrated(self, leads: np.ndarray) -> None:
        if not self.calibrators:
            raise NotCalibratedError("Intervals and probabilities need a fit with calibrate=True.")
        if not all(calibrator.leads for calibrator in self.calibrators):
            raise NotCalibratedError(
                "The series is too short for intervals: it leaves too few held-out errors."
            )
        if leads.max() > (reach := self.calibrators[0].reach):
            raise NotCalibratedError(
                f"The forecaster is calibrated up to lead {reach}, the longest that fit was told "
                f"of. Fit again with max_lead={leads.max()} or with that fh."
            )


def _in_turn(
    tier: LeadModels,
    calibrator: Calibrator | None,
    queries: Queries,
    leads: np.ndarray,
    fresh: Examples,
    learn: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Forecast the queries in order, each with the examples observed by its origin.

    Return the forecasts, and the factors that recalibration has reached at each origin.
    """
    size, frame = len(queries.origins), queries.frame
    if learn and tier.offers(LearnsOnline):
        size = CHUNK if tier.offers(LearnsAlongPath) else 1
    waiting, forecasts, factors = dict(fresh), [], []
    for first in range(0, len(queries.origins), size):
        chunk, due = queries.take(slice(first, first + size)), {}
        for lead, rows in waiting.items():
            n_due = np.searchsorted(rows, chunk.latest[-1] - lead, "right")
            due[lead], waiting[lead] = rows[:n_due], rows[n_due:]
        by_lead: dict = calibrator.factors if calibrator else {}
        if calibrator and learn:
            calibrator, by_lead = recalibrated(calibrator, tier, frame, due, chunk.latest)
        factors.append(factors_for(leads, by_lead, len(chunk.origins)))
        tier, at_origins = tier.follow(frame, due, chunk.latest, learn)
        forecasts.append(at_origins.forecast(chunk, leads)["y_pred"])
    return np.concatenate(forecasts), np.concatenate(factors)
