"""Fitting the regressors of a tier: lead by lead, or in bands of leads that share the work."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from sktime_bel.context import Frame, PanelFrame
from sktime_bel.forecasters._leads import LeadModels, timing
from sktime_bel.forecasters._recursion import LinearRecursion
from sktime_bel.protocols import FitsBands, offers
from sktime_bel.regressors._band import Band
from sktime_bel.regressors._scaling import Affine

#: By lead, the origins to learn from.
Examples = dict[int, np.ndarray]

# A band reaches to so many times its first lead: leads further apart need other directions.
_BAND_RATIO, _MOST_IN_BAND = 8, 24
# A lead joins a band only if each lead keeps this share of its examples.
_KEPT = 0.9
_JITTER = 0.05  # In mean steps of the series.
_HUBER_PASSES = 12
_RECURSION_ROWS = 50_000
# The model's own recursion is tried on so many origins, and for so many steps at most.
_TRIAL_ORIGINS, _TRIAL_STEPS = 500, 200
# It goes on while it leaves at most this share of the linear recursion's squared error. The trial
# is on rows that the model has learned, so a small gain means nothing.
_TRIAL_SHARE = 0.8


@dataclass
class Training:
    """A tier that is still without models, and what they will learn from."""

    tier: LeadModels
    frame: Frame
    examples: Examples
    regressor: Any

    def jobs(self) -> list[Callable[[], dict[int, Any]]]:
        """Return fits that can run side by side. Each gives the models of some leads."""
        layout, n_rows = self.tier.layout, min(map(len, self.examples.values()))
        in_bands = not layout.bare and offers(self.regressor, FitsBands)
        if not (in_bands and self.regressor.shares_work(n_rows, layout.width)):
            return [partial(self._fit_lead, lead) for lead in self.examples]
        return [partial(self._fit_band, *band) for band in self._bands()]

    def finished(self, fitted: list[dict[int, Any]]) -> LeadModels:
        """Return the tier with the models that the jobs gave."""
        models = {lead: model for job in fitted for lead, model in job.items()}
        tier = replace(self.tier, models=dict(sorted(models.items())))
        if tier.layout.bare and tier.strategy != "auto":
            return tier
        origins = self.examples[1] if 1 in self.examples else self.frame.complete(1)
        origins = sample(origins, _RECURSION_ROWS)
        rows, following = tier.rows(self.frame, origins, [1]), self.frame.shared(origins + 1)
        tier.filler.fill(following)
        target = self.frame.tracks[0][origins + 1] - self.frame.level(origins) - self._jitter(rows)
        tier.recursion = LinearRecursion.fit(
            rows, np.column_stack([following, target]), tier.layout.length
        )
        if tier.strategy != "direct" and not tier.layout.trend:
            tier.recursion.reach = _reach(tier, self.frame, sample(origins, _TRIAL_ORIGINS))
        return tier

    def model(self, lead: int) -> Any:
        """Return an unfitted regressor for a lead."""
        model, told = clone(self.regressor), {"n_lags": self.tier.layout.length, "lead": lead}
        names = {key: key.rpartition("__")[2] for key in model.get_params()}
        return model.set_params(**{key: told[name] for key, name in names.items() if name in told})

    def _fit_lead(self, lead: int) -> dict[int, Any]:
        model, origins = self.model(lead), self.examples[lead]
        X, y = self.tier.examples(self.frame, origins, lead)
        y = y - self._jitter(X)
        model.fit(X, self._taught(X, y), **timing(model, self.frame.times(origins)))
        return {lead: model}

    def _jitter(self, rows: np.ndarray) -> np.ndarray:
        """Shake an anchor's level and trend in these rows, and return what the level was moved by.

        For years the anchor may follow from the window exactly. Any regressor could then give the
        difference a huge weight, and be far off once the anchor changes its ways. This acts as a
        ridge on that weight alone.
        """
        layout = self.tier.layout
        if layout.trend is None:
            return np.zeros(len(rows))
        level, trend = _JITTER * np.random.default_rng(0).normal(size=(2, len(rows)))
        rows[:, layout.levels] -= level[:, None]
        rows[:, layout.shared_groups.index("trend")] += trend
        return level

    def _taught(self, X: np.ndarray, y: np.ndarray, columns: Any = slice(None)) -> np.ndarray:
        """Return the targets. In a panel they are drawn in, or its wildest series would rule.

        Each keeps at most the median distance from a linear fit on ``columns``, which is refitted
        to them: least squares on the result is then Huber's robust regression.
        """
        if not isinstance(self.frame, PanelFrame):
            return y
        X = X[:, columns]
        z, fitted = Affine.whitening(X, self.tier.layout.length)(X), np.zeros(len(y))
        for _ in range(_HUBER_PASSES):
            limit = np.median(np.abs(y - fitted)) or np.inf
            taught = fitted + np.clip(y - fitted, -limit, limit)
            fitted = taught.mean() + z @ (taught @ z) / len(y)
        return taught

    def _bands(self) -> list[tuple[list[int], np.ndarray]]:
        """Group neighbouring leads, and give each group the origins that all of them have."""
        bands: list[tuple[list[int], np.ndarray]] = []
        for lead, origins in self.examples.items():
            # Lead 1 matters most, and the rules must see an input that is known ahead.
            if bands and bands[-1][0] != [1] and not self.tier.layout.known:
                leads, common = bands[-1]
                common = common[np.isin(common, origins, kind="table")]
                most = max(len(origins), len(self.examples[leads[0]]))
                near = lead <= _BAND_RATIO * leads[0] and len(leads) < _MOST_IN_BAND
                if near and len(common) >= _KEPT * most:
                    bands[-1] = ([*leads, lead], common)
                    continue
            bands.append(([lead], origins))
        return bands

    def _fit_band(self, leads: list[int], origins: np.ndarray) -> dict[int, Any]:
        X, n_shared = self.tier.rows(self.frame, origins, leads), len(self.tier.layout.taps)
        own = np.arange(n_shared, X.shape[1]).reshape(len(leads), -1)
        columns = [np.append(np.arange(n_shared), part) for part in own]
        Y = self.frame.targets(origins[:, None], np.array(leads)) - self._jitter(X)[:, None]
        for at, own_columns in enumerate(columns):
            Y[:, at] = self._taught(X, Y[:, at], own_columns)
        models = [self.model(lead) for lead in leads]
        self.regressor.fit_band(models, Band(X, columns, Y, self.frame.times(origins), leads[-1]))
        return dict(zip(leads, models, strict=True))


def sample(origins: np.ndarray, most: int) -> np.ndarray:
    """Thin origins evenly, but by no fixed stride, which could meet one phase of a period only."""
    if len(origins) <= most:
        return origins
    edges = np.arange(most + 1) * len(origins) // most
    return origins[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def _reach(tier: LeadModels, frame: Frame, origins: np.ndarray) -> int:
    """Return up to which step the model, fed its own forecasts, clearly beats least squares."""
    assert tier.recursion is not None
    n_steps = min(_TRIAL_STEPS, len(frame.series.values) // 4)
    queries = tier.queries(frame, origins, frame.ahead(origins, n_steps + 1))
    own, linear = (
        replace(tier, models={1: tier.models[1]}, recursion=replace(tier.recursion, reach=reach))
        for reach in (n_steps, 1)
    )
    observed = np.pad(frame.tracks[0], (0, n_steps), constant_values=np.nan)
    steps = zip(range(1, n_steps + 1), own.steps(queries), linear.steps(queries), strict=False)
    for lead, *both in steps:
        errors = [np.nansum((step.y_pred - observed[origins + lead]) ** 2) for step in both]
        if lead > 1 and not errors[0] < _TRIAL_SHARE * errors[1]:
            return lead - 1
    return max(n_steps, 1)
