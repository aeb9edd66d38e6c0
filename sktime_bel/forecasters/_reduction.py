"""A fitted reduction, on arrays: which models forecast each origin, and how sure they are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.forecasters._calibration import (
    Calibrator,
    Distribution,
    Lattice,
    NotCalibratedError,
)
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._leads import LeadModels, Queries
from sktime_bel.forecasters._outages import OutageFiller
from sktime_bel.forecasters._windows import bridge

# Origins forecast at once while learning online: each holds its own copy of the weights.
_CHUNK = 4096
# Rows kept beyond those needed, so that values up to this late are still learned.
_LATENESS = 24


@dataclass
class Forecasts:
    """Forecasts as (origin, lead), NaN where there is none, with what their spread depends on."""

    leads: np.ndarray
    parts: dict[str, np.ndarray]
    #: The bridged windows, NaN for the columns that are out.
    windows: np.ndarray
    #: The tier that forecast each origin, or -1.
    tier: np.ndarray
    #: Steps since the target was last observed.
    age: np.ndarray


@dataclass
class Reduction:
    """Everything that `fit` learns. Methods return a new one and leave this one as it is."""

    history: History
    #: The models with inputs, if there are any, and last those of the target alone.
    tiers: list[LeadModels]
    #: One for each tier, or none without calibration.
    calibrators: list[Calibrator]
    filler: OutageFiller | None
    lattice: Lattice | None

    def keeping(self, history: History) -> Self:
        """Return the reduction with as many of these rows as it can still need."""
        first = self.tiers[0]
        needed = first.windows.length + max(first.models)
        return replace(self, history=history.tail(needed + _LATENESS))

    def updated(self, history: History, learn: bool) -> Self:
        """Move on to the end of a history that extends the kept one."""
        nowhere = np.empty(0, dtype=np.int64)
        tiers = [
            tier.follow(history.values, history.start, self._fresh(tier, history), nowhere, learn)[
                0
            ]
            for tier in self.tiers
        ]
        return replace(self, tiers=tiers).keeping(history)

    def _fresh(self, tier: LeadModels, history: History) -> dict[int, np.ndarray]:
        """Return, by lead, the origins whose example is complete now and was not before.

        An observed value is never erased, so each example is fresh exactly once.
        """
        fresh = {}
        for lead in tier.models:
            is_fresh = np.zeros(len(history.values), dtype=bool)
            is_fresh[tier.windows.complete(history.values, lead)] = True
            is_fresh[tier.windows.complete(self.history.values, lead)] = False
            fresh[lead] = np.flatnonzero(is_fresh)
        return fresh

    def forecast(
        self,
        history: History,
        origins: np.ndarray,
        leads: np.ndarray,
        ahead: np.ndarray,
        *,
        learn: bool = False,
        components: bool = False,
    ) -> Forecasts:
        """Forecast from increasing positions in a history that is, or extends, the kept one."""
        first = self.tiers[0]
        if not first.recursive and not set(leads) <= set(first.models):
            raise ValueError(
                f"The direct strategy was fitted for the leads {sorted(first.models)}, "
                f"not {leads.tolist()}. Fit again with that fh."
            )
        windows = first.windows.at(history.values, origins)
        age = np.argmin(np.isnan(windows[:, 0, ::-1]), axis=1)
        bridge(windows)
        out = np.isnan(windows[:, :, 0])
        alone = out[:, 1:].all(axis=1)
        tier_of = np.where(out[:, 0], -1, np.where(alone, len(self.tiers) - 1, 0))

        parts = {"y_pred": np.full((len(origins), len(leads)), np.nan)}
        for number, tier in enumerate(self.tiers):
            rows = np.flatnonzero(tier_of == number)
            if len(rows) == 0:
                continue
            shown = windows[rows, : len(tier.windows.columns)]
            if number == 0 and self.filler:
                self.filler.fill(shown, out[rows])
            queries = Queries.of(tier.windows, shown, ahead[rows], history.start + origins[rows])
            for name, part in self._run(tier, history, queries, leads, learn, components).items():
                parts.setdefault(name, np.full_like(parts["y_pred"], np.nan))[rows] = part
        return Forecasts(leads, parts, windows, tier_of, age)

    def _run(
        self,
        tier: LeadModels,
        history: History,
        queries: Queries,
        leads: np.ndarray,
        learn: bool,
        components: bool,
    ) -> dict[str, np.ndarray]:
        """Forecast the queries in order, each with the examples observed by its origin."""
        learn = learn and tier.offers("partial_fit")
        if history is self.history or not (learn or tier.offers("observe")):
            return tier.forecast(queries, leads, components)
        size = len(queries.times)
        if learn:
            size = _CHUNK if tier.offers("partial_fit_path") else 1
        waiting, chunks = self._fresh(tier, history), []
        for first in range(0, len(queries.times), size):
            chunk = queries.take(slice(first, first + size))
            origins = chunk.times - history.start
            due = {}
            for lead, rows in waiting.items():
                n_due = np.searchsorted(rows, origins[-1] - lead, "right")
                due[lead], waiting[lead] = rows[:n_due], rows[n_due:]
            tier, along = tier.follow(history.values, history.start, due, origins, learn)
            chunks.append(along.forecast(chunk, leads, components))
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    def distribution(self, forecasts: Forecasts) -> Distribution:
        """Give each forecast the errors of the tier that made it."""
        leads, y_pred = forecasts.leads, forecasts.parts["y_pred"]
        self._check_calibrated(leads)
        spread = np.full(y_pred.shape, np.nan)
        for number, calibrator in enumerate(self.calibrators):
            rows = np.flatnonzero(forecasts.tier == number)
            windows = forecasts.windows[rows, : len(self.tiers[number].windows.columns)]
            spread[rows] = calibrator.spreads(windows, leads, y_pred[rows])
        if self.filler:
            out = np.isnan(forecasts.windows[:, :, 0])
            rows = np.flatnonzero((forecasts.tier == 0) & out.any(axis=1))
            squares = [[c.leads[lead].mean_square for lead in leads] for c in self.calibrators]
            full, alone = np.maximum(squares, 1e-300)
            now = full + self.filler.lost_variance(out[rows], leads)
            # The inputs that are out may have been what showed the storm, so the spread that the
            # target alone suggests counts too.
            plain = self.calibrators[1].spreads(forecasts.windows[rows, :1], leads, y_pred[rows])
            widened = spread[rows] * np.sqrt(now) / np.sqrt(full)
            spread[rows] = np.maximum(widened, plain * np.sqrt(np.minimum(now, alone) / alone))
        # A stale last value makes the true lead longer; errors grow about as in a random walk.
        spread *= np.sqrt(1 + forecasts.age[:, None] / leads)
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
