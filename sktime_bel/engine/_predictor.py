"""One path from features to a distribution: the row model, the head, guidance and the errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sktime_bel.anchor import LinkedBaseline
from sktime_bel.engine._durations import Hours
from sktime_bel.engine.correction import Correction
from sktime_bel.engine.error_model import ErrorModel, ForecastErrors, variance_ratio
from sktime_bel.engine.features import Layout
from sktime_bel.engine.guidance import Blend
from sktime_bel.engine.heads import DIRECT_MARGIN, Head, reward
from sktime_bel.engine.row_model import RowModel, Rows
from sktime_bel.regressors import MEMORY
from sktime_bel.state import Part

#: ``y_pred`` and any components, each as (origin, lead) in the series' unit.
Parts = dict[str, np.ndarray]
#: The part that the errors are measured from, where that is no component.
RESPONSE = "response"
#: The part that holds `Corrected.log_spread`.
LOG_SPREAD = "log spread"
#: Those are no components.
HIDDEN = (RESPONSE, LOG_SPREAD)


@dataclass
class Predictor(Part):
    layout: Layout
    row_model: RowModel
    head: Head
    #: None without guidance.
    blend: Blend | None = None
    #: None if no intervals were asked for and it corrects nothing, or if errors were too few.
    errors: ErrorModel | None = None
    #: Under a structural anchor, BELFIS's orbitofrontal rules.
    correction: Correction | None = None

    @property
    def corrects(self) -> bool:
        """Whether the head's forecast is a first response, to which its mean error is added."""
        return self.errors is not None and self.errors.corrects

    @property
    def has_intervals(self) -> bool:
        return self.errors is not None and self.errors.ranks is not None

    @property
    def lookback(self) -> int:
        """How many rows before an origin a forecast needs. A reward needs some earlier origins."""
        is_rewarded = self.errors is not None and self.errors.reward_unit is not None
        return self.layout.lookback + MEMORY * is_rewarded

    def rules_weight(self, leads: np.ndarray) -> np.ndarray:
        """Return how far the regressors count at each lead, beside any anchor."""
        of_head = self.head.weights_at(leads)
        if self.correction is None:
            return of_head
        return of_head + (1 - of_head) * self.correction.weights_at(
            leads, self.correction.mean_weights
        )

    def forecast(self, rows: Rows, leads: np.ndarray, components: bool = False) -> Parts:
        """Return ``y_pred``, and the components if asked.

        A model for all leads always gives its components, which its distribution needs: the
        amygdala's response r_a, the orbitofrontal correction r_o, and their sum r_f.
        """
        if isinstance(baseline := rows.baseline(leads), LinkedBaseline):
            return self._mean_on_scale(rows, leads, baseline, components)
        if self.errors is None or not self.corrects or leads.max() == 0:
            return self.response(rows, leads, components)
        r_a = self.response(rows, leads)["y_pred"]
        rewards = self.rewards(rows, leads)
        r_o = self.forecast_errors(rows, leads, {"r_a": r_a, **rewards}).mean()
        if not self.layout.policy.corrects_in_events:
            r_o[rows.features.findings.events[rows.latest] != 0] = 0.0
        r_f = rows.support.clip(r_a + r_o)
        return {"r_a": r_a, "r_o": r_o, **rewards, "r_f": r_f, "y_pred": r_f}

    def rewards(self, rows: Rows, leads: np.ndarray) -> Parts:
        if self.errors is None or self.errors.reward_unit is None or leads.max() == 0:
            return {}
        rew = reward(self.head, self.row_model, rows, self.errors.reward_unit)
        return {"rew": np.tile(rew, len(leads))}

    def _mean_on_scale(
        self, rows: Rows, leads: np.ndarray, baseline: LinkedBaseline, components: bool
    ) -> Parts:
        """Return the forecast where errors add on a scale: the mean of their outcomes."""
        rewards = self.rewards(rows, leads)
        has_own_parts = (self.corrects or self.correction is not None) and leads.max() > 0
        parts = self.response(rows, leads, components and not has_own_parts, rewards.get("rew"))
        response = parts["y_pred"]
        parts |= {RESPONSE: response, **rewards}
        if self.errors is None:
            y_pred = baseline.mean(response, rows.support)
        else:
            case = self.forecast_errors(rows, leads, parts)
            y_pred = case.mean_outcome()
        if has_own_parts:
            r_o = parts.get("r_o", 0.0)
            if self.corrects:
                r_o = baseline.moved(response, case.correction) - response
            r_o = (1 - baseline.chance_of_zero) * r_o
            hidden = {name: parts[name] for name in HIDDEN if name in parts}
            parts = {"r_a": y_pred - r_o, "r_o": r_o, **rewards, "r_f": y_pred, **hidden}
        elif components:
            parts = self.head.with_level_moved(parts, y_pred - response)
        return parts | {"y_pred": y_pred}

    def response(
        self,
        rows: Rows,
        leads: np.ndarray,
        components: bool = False,
        reward: np.ndarray | None = None,
    ) -> Parts:
        """Return the head's forecast, as any rules under an anchor and any guidance correct it."""
        parts = self.head.forecast(rows, self.row_model.dynamics, leads, components)
        if leads.max() == 0:
            return parts
        if self.correction:
            r_a = parts["y_pred"]
            parts["y_pred"], parts[LOG_SPREAD] = self.correction.apply(rows, leads, r_a, reward)
            parts["r_o"] = parts["y_pred"] - r_a
        if self.blend:
            unguided = parts["y_pred"]
            parts["y_pred"] = rows.support.clip(self.blend.corrected(rows, leads, unguided))
            if components:
                parts["guidance"] = parts["y_pred"] - unguided
        return parts

    def forecast_errors(
        self, rows: Rows, leads: np.ndarray, parts: Parts, delay: int = 0
    ) -> ForecastErrors:
        """Return the errors of what `forecast` gave for these rows."""
        assert self.errors is not None
        response = "r_a" if self.corrects and "r_a" in parts else "y_pred"
        if rows.features.state.anchor.is_linked:
            response = RESPONSE
        return ForecastErrors(
            model=self.errors,
            row_model=self.row_model,
            rows=rows,
            leads=leads,
            response=parts[response],
            reward=parts.get("rew"),
            log_spread=parts.get(LOG_SPREAD) if self.correction else None,
            delay=delay,
        )

    def propagated(self, rows: Rows, ages: np.ndarray, least: int, most: int) -> Rows:
        """Propagate rows through their last ``ages`` targets, by at least and at most so many."""
        features = rows.features
        room = features.rows.rows_before(rows.origins) - self.layout.lookback
        steps = np.minimum(ages, np.clip(room, least, most))
        if not steps.any():
            return rows
        forget = ages >= max(Hours.FORGOTTEN.steps(features.step_days), most + 1)
        return self.row_model.propagate(rows, steps, forget, self._check_step)

    def _check_step(
        self, start: Rows, X: np.ndarray, target: np.ndarray, step: int
    ) -> tuple[np.ndarray, Any]:
        """Hold one step's estimated targets as forecasts are held. See `rows.StepCheck`."""
        features = start.features
        anchor = features.anchor
        lags = self.layout.windows(X)[:, 0]
        rise = anchor.rise(start.origins, 1)
        target = rise + self.head.envelope.hold(target - rise, lags, step, DIRECT_MARGIN)
        support = features.screened.support(start.origins, window_length=1)
        offsets = features.findings.offsets[start.origins]
        low, high = anchor.answer_bounds(support.low - offsets, support.high - offsets)
        target = np.clip(
            target, np.minimum(lags.min(axis=1), low), np.maximum(lags.max(axis=1), high)
        )
        if self.errors is None or not self.has_intervals:
            return target, 1.0

        standard = anchor.in_error_unit((target - rise)[:, None], start.origins)
        propagation = start.propagation._replace(steps=start.steps + step - 1)
        before = replace(start, origins=start.origins + step - 1, propagation=propagation)
        ratio = variance_ratio(self.errors, self.row_model, before, np.array([1]), standard)
        return target, ratio[:, 0]
