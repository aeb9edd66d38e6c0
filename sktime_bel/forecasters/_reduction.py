"""A fitted reduction, on arrays: which models forecast each origin, and how sure they are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context import Frame, Screen, Stretch
from sktime_bel.forecasters._calibration import Calibrator, NotCalibratedError
from sktime_bel.forecasters._distribution import Distribution, Lattice
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import CHUNK, LeadModels, Queries
from sktime_bel.forecasters._recalibration import factors_for, recalibrated
from sktime_bel.forecasters._training import Examples
from sktime_bel.forecasters._wild import report_wild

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


@dataclass
class Reduction:
    """Everything that `fit` learns. Methods return a new one and leave this one as it is."""

    history: History
    screen: Screen
    #: The models with inputs, if there are any, and last those of the target alone.
    tiers: list[LeadModels]
    #: One for each tier, or none without calibration.
    calibrators: list[Calibrator]
    lattice: Lattice | None

    def keeping(self, history: History) -> Self:
        """Return the reduction with as many of these rows as it can still need."""
        needed = max(tier.layout.lookback + 1 + max(tier.models) for tier in self.tiers)
        kept = history.tail(needed + _LATENESS)
        dropped = history.stretch().cut(0, kept.start - history.start)
        believed, screen = self.screen.past(dropped)
        tiers = [replace(tier, layout=tier.layout.past(believed)) for tier in self.tiers]
        return replace(self, history=kept, screen=screen, tiers=tiers)

    def updated(self, history: History, learn: bool) -> Self:
        """Move on to the end of a history that extends the kept one."""
        series, nowhere = self._believed(history), np.empty(0, dtype=np.int64)
        before, tiers, calibrators = self._believed(self.history), [], list(self.calibrators)
        for number, tier in enumerate(self.tiers):
            frame = Frame(tier.layout, series)
            fresh = _fresh(tier, frame, before)
            if learn and calibrators:
                calibrators[number] = recalibrated(
                    calibrators[number], tier, frame, fresh, nowhere
                )[0]
            tiers.append(tier.follow(frame, fresh, nowhere, learn)[0])
        return replace(self, tiers=tiers, calibrators=calibrators).keeping(history)

    def _believed(self, history: History) -> Stretch:
        """Screen a history, and report the wild values that are new in it."""
        series = self.screen(history.stretch())
        if series.wild is not None and history is not self.history:
            report_wild(self.screen, history, self.history)
        return series

    def forecast(
        self,
        history: History,
        origins: np.ndarray,
        leads: np.ndarray,
        ahead: np.ndarray | None = None,
        *,
        learn: bool = False,
        components: bool = False,
    ) -> Forecasts:
        """Forecast from increasing positions in a history that is, or extends, the kept one.

        What is known ahead is taken from the history, unless it is given as (origin, step, column).
        """
        first, series = self.tiers[0], self._believed(history)
        if first.strategy == "direct" and not set(leads) <= set(first.models):
            raise ValueError(
                f"The direct strategy was fitted for the leads {sorted(first.models)}, "
                f"but this needs {leads.tolist()}. Fit again with that fh."
            )
        frames = [Frame(tier.layout, series) for tier in self.tiers]
        ahead = frames[0].ahead(origins, leads.max()) if ahead is None else ahead
        out = frames[0].empty_windows(origins)
        alone = out[:, 1:].all(axis=1)
        tier_of = np.where(out[:, 0], -1, np.where(alone, len(self.tiers) - 1, 0))

        parts, asked = {"y_pred": np.full((len(origins), len(leads)), np.nan)}, {}
        factors = np.ones((len(origins), len(leads)))
        for number, (tier, frame) in enumerate(zip(self.tiers, frames, strict=True)):
            rows = np.flatnonzero(tier_of == number)
            if len(rows) == 0:
                continue
            known = ahead[rows, :, : len(tier.layout.known)]
            asked[number] = queries = tier.queries(frame, origins[rows], known)
            calibrator = self.calibrators[number] if self.calibrators else None
            factors[rows] = factors_for(leads, calibrator.factors if calibrator else {}, len(rows))
            if history is self.history or not (learn or tier.offers("observe")):
                found = tier.forecast(queries, leads, components)
            else:
                y_pred, tracked = self._run(
                    tier, calibrator if learn else None, queries, leads, learn
                )
                found, factors[rows] = (
                    {"y_pred": y_pred},
                    factors[rows] if tracked is None else tracked,
                )
            for name, part in found.items():
                parts.setdefault(name, np.full_like(parts["y_pred"], np.nan))[rows] = part
        return Forecasts(leads, parts, tier_of, asked, factors)

    def _run(
        self,
        tier: LeadModels,
        calibrator: Calibrator | None,
        queries: Queries,
        leads: np.ndarray,
        learn: bool,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Forecast the queries in order, each with the examples observed by its origin.

        With a calibrator, also return the factors that it has reached at each origin.
        """
        size, frame = len(queries.origins), queries.frame
        if learn and tier.offers("partial_fit"):
            size = CHUNK if tier.offers("partial_fit_path") else 1
        waiting, forecasts, factors = _fresh(tier, frame, self._believed(self.history)), [], []
        for first in range(0, len(queries.origins), size):
            chunk, due = queries.take(slice(first, first + size)), {}
            for lead, rows in waiting.items():
                n_due = np.searchsorted(rows, chunk.origins[-1] - lead, "right")
                due[lead], waiting[lead] = rows[:n_due], rows[n_due:]
            if calibrator:
                calibrator, by_lead = recalibrated(calibrator, tier, frame, due, chunk.origins)
                factors.append(factors_for(leads, by_lead, len(chunk.origins)))
            tier, at_origins = tier.follow(frame, due, chunk.origins, learn)
            forecasts.append(at_origins.forecast(chunk, leads)["y_pred"])
        return np.concatenate(forecasts), np.concatenate(factors) if factors else None

    def distribution(self, forecasts: Forecasts) -> Distribution:
        """Give each forecast the errors of the tier that made it."""
        leads, y_pred = forecasts.leads, forecasts.parts["y_pred"]
        self._check_calibrated(leads)
        spread, bounds = np.full(y_pred.shape, np.nan), np.full((2, len(y_pred), 1), np.nan)
        for number, queries in forecasts.queries.items():
            rows, tier = forecasts.tier == number, self.tiers[number]
            spread[rows] = self.calibrators[number].spreads(
                queries, tier.filler, leads, y_pred[rows]
            )
            bounds[:, rows, 0] = tier.bounds_at(queries)
        shapes = np.array([[c.leads[lead].shape for lead in leads] for c in self.calibrators])
        ranks = [calibrator.ranks_for(leads) for calibrator in self.calibrators]
        spread *= forecasts.factors
        return Distribution(y_pred, spread, shapes, forecasts.tier, bounds, self.lattice, ranks)

    def _check_calibrated(self, leads: np.ndarray) -> None:
        if not self.calibrators:
            raise NotCalibratedError("Intervals and probabilities need a fit with calibrate=True.")
        calibrated = set.intersection(*(set(c.leads) for c in self.calibrators))
        lacking = sorted(set(leads.tolist()) - calibrated)
        if lacking:
            reach = f"up to lead {max(calibrated)}" if calibrated else "for no lead"
            raise NotCalibratedError(
                f"The forecaster is calibrated {reach}, so lead {lacking[0]} has no interval. "
                f"Fit again with max_lead={leads.max()} or with that fh, on a series long enough "
                "to have errors at that lead."
            )


def _fresh(tier: LeadModels, frame: Frame, before: Stretch) -> Examples:
    """Return, by lead, the origins whose example is complete now and was not before.

    An observed value is never erased, so each example is fresh exactly once.
    """
    earlier, fresh = Frame(tier.layout, before), {}
    for lead in tier.models:
        is_fresh = np.zeros(len(frame.series.values), dtype=bool)
        is_fresh[frame.complete(lead)] = True
        is_fresh[earlier.complete(lead)] = False
        fresh[lead] = np.flatnonzero(is_fresh)
    return fresh
