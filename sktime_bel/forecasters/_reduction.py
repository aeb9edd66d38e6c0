"""A fitted reduction, on arrays: which models forecast each origin, and how sure they are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context import Frame
from sktime_bel.forecasters._calibration import (
    Calibrator,
    Distribution,
    Lattice,
    NotCalibratedError,
)
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import LeadModels, Queries
from sktime_bel.forecasters._training import Examples

# Origins forecast at once while learning online: each holds its own copy of the weights.
_CHUNK = 4096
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


@dataclass
class Reduction:
    """Everything that `fit` learns. Methods return a new one and leave this one as it is."""

    history: History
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
        tiers = [replace(tier, layout=tier.layout.past(dropped)) for tier in self.tiers]
        return replace(self, history=kept, tiers=tiers)

    def updated(self, history: History, learn: bool) -> Self:
        """Move on to the end of a history that extends the kept one."""
        series, nowhere, tiers = history.stretch(), np.empty(0, dtype=np.int64), []
        for tier in self.tiers:
            frame = Frame(tier.layout, series)
            tiers.append(tier.follow(frame, self._fresh(tier, frame), nowhere, learn)[0])
        return replace(self, tiers=tiers).keeping(history)

    def _fresh(self, tier: LeadModels, frame: Frame) -> Examples:
        """Return, by lead, the origins whose example is complete now and was not before.

        An observed value is never erased, so each example is fresh exactly once.
        """
        before, fresh = Frame(tier.layout, self.history.stretch()), {}
        for lead in tier.models:
            is_fresh = np.zeros(len(frame.series.values), dtype=bool)
            is_fresh[frame.complete(lead)] = True
            is_fresh[before.complete(lead)] = False
            fresh[lead] = np.flatnonzero(is_fresh)
        return fresh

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
        first, series = self.tiers[0], history.stretch()
        if first.strategy == "direct" and not set(leads) <= set(first.models):
            raise ValueError(
                f"The direct strategy was fitted for the leads {sorted(first.models)}, "
                f"not {leads.tolist()}. Fit again with that fh."
            )
        frames = [Frame(tier.layout, series) for tier in self.tiers]
        ahead = frames[0].ahead(origins, leads.max()) if ahead is None else ahead
        out = frames[0].empty_windows(origins)
        alone = out[:, 1:].all(axis=1)
        tier_of = np.where(out[:, 0], -1, np.where(alone, len(self.tiers) - 1, 0))

        parts, asked = {"y_pred": np.full((len(origins), len(leads)), np.nan)}, {}
        for number, (tier, frame) in enumerate(zip(self.tiers, frames, strict=True)):
            rows = np.flatnonzero(tier_of == number)
            if len(rows) == 0:
                continue
            known = ahead[rows, :, : len(tier.layout.known)]
            asked[number] = queries = tier.queries(frame, origins[rows], known)
            if history is self.history:
                found = tier.forecast(queries, leads, components)
            else:
                found = self._run(tier, queries, leads, learn)
            for name, part in found.items():
                parts.setdefault(name, np.full_like(parts["y_pred"], np.nan))[rows] = part
        return Forecasts(leads, parts, tier_of, asked)

    def _run(
        self, tier: LeadModels, queries: Queries, leads: np.ndarray, learn: bool
    ) -> dict[str, np.ndarray]:
        """Forecast the queries in order, each with the examples observed by its origin."""
        learn = learn and tier.offers("partial_fit")
        if not (learn or tier.offers("observe")):
            return tier.forecast(queries, leads)
        size = len(queries.origins)
        if learn:
            size = _CHUNK if tier.offers("partial_fit_path") else 1
        waiting, chunks = self._fresh(tier, queries.frame), []
        for first in range(0, len(queries.origins), size):
            chunk, due = queries.take(slice(first, first + size)), {}
            for lead, rows in waiting.items():
                n_due = np.searchsorted(rows, chunk.origins[-1] - lead, "right")
                due[lead], waiting[lead] = rows[:n_due], rows[n_due:]
            tier, at_origins = tier.follow(queries.frame, due, chunk.origins, learn)
            chunks.append(at_origins.forecast(chunk, leads)["y_pred"])
        return {"y_pred": np.concatenate(chunks)}

    def distribution(self, forecasts: Forecasts) -> Distribution:
        """Give each forecast the errors of the tier that made it."""
        leads, y_pred = forecasts.leads, forecasts.parts["y_pred"]
        self._check_calibrated(leads)
        spread = np.full(y_pred.shape, np.nan)
        for number, queries in forecasts.queries.items():
            rows, filler = forecasts.tier == number, self.tiers[number].filler
            spread[rows] = self.calibrators[number].spreads(queries, filler, leads, y_pred[rows])
        shapes = np.array([[c.leads[lead].shape for lead in leads] for c in self.calibrators])
        bounds = self.tiers[0].bounds
        return Distribution(y_pred, spread, shapes, forecasts.tier, bounds, self.lattice)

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
