"""A row model and a head: a frame goes in, and forecasts with their distribution come out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv

from sktime_bel.context import Layout, Scale
from sktime_bel.distributions import N_CASES, Mixture, count_errors
from sktime_bel.engine._blend import Blend
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._error_model import ErrorModel, Shown
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._gap_errors import roughness, with_gaps
from sktime_bel.engine._head import DIRECT_MARGIN, Head
from sktime_bel.engine._row_model import RowModel
from sktime_bel.engine._rows import Rows
from sktime_bel.regressors import MEMORY, reward_of
from sktime_bel.state import Part


@dataclass
class Predictor(Part):
    layout: Layout
    row_model: RowModel
    head: Head
    #: None if no intervals were asked for and it corrects nothing, or if errors were too few.
    errors: ErrorModel | None = None
    blend: Blend | None = None

    def examples(self, frame: Frame, origins: np.ndarray, leads: list[int]) -> np.ndarray:
        """Return complete origins' shared columns, followed by each of these leads' own."""
        X = frame.shared(origins, [column for lead in leads for column in self.layout.own(lead)])
        if not self.layout.bare:
            self.row_model.row.fill(X)
        return X

    def forecast(self, rows: Rows, leads: np.ndarray, components: bool = False) -> dict:
        """Return ``y_pred``, and the components if asked, each as (origin, lead).

        A model for all leads always gives its components, which its distribution needs.
        """
        errors = self.errors
        if errors is None or not errors.corrects or leads.max() == 0:
            return self._response(rows, leads, components)
        r_a = self._response(rows, leads, False)["y_pred"]
        parts = {}
        if errors.reward_unit is not None:
            reward = np.nan_to_num(self.reward(rows, errors.reward_unit), nan=1.0)
            parts["rew"] = reward + np.zeros(len(leads))
        shown, support = errors.shown(rows, leads, r_a, parts.get("rew")), rows.support
        unit = rows.transform(leads).standard(r_a)[1]
        unbounded = np.isinf(support.low).all() and np.isinf(support.high).all()
        # An anchor's errors grow without end, and far ahead a bound would then raise every mean.
        if unbounded or self.layout.anchor is not None:
            r_o = unit * errors.mean(shown.x, shown.own, leads)
        else:  # Near a bound, the mean is that of the mass on it and the rest.
            sizes = np.maximum(errors.size(leads, rows.frame, self.row_model), 1e-300)
            mixture, unit = errors.mixture(shown, leads, sizes)[0], unit * sizes
            with np.errstate(over="ignore"):
                ends = [(end[:, None] - r_a) / unit for end in (support.low, support.high)]
            r_o = unit * mixture.mean_within(*ends)
        if self.layout.follows:  # Its errors in an event were left out of the fit.
            r_o[rows.frame.panel.findings.surprise[rows.latest] != 0] = 0.0
        r_f = support.clip(r_a + r_o)
        return {"r_a": r_a, "r_o": r_o, **parts, "r_f": r_f, "y_pred": r_f}

    def _response(self, rows: Rows, leads: np.ndarray, components: bool) -> dict[str, np.ndarray]:
        """Return the head's forecast, with any guidance taken into account."""
        parts = self.head.forecast(rows, self.row_model.dynamics, leads, components)
        if self.blend is None or leads.max() == 0:
            return parts
        own = parts["y_pred"]
        guided = rows.support.clip(own + self.blend.correction(rows, leads, own))
        return parts | ({"guidance": guided - own} if components else {}) | {"y_pred": guided}

    def shown(self, rows: Rows, leads: np.ndarray) -> Shown:
        """Return what the orbitofrontal rules see of these rows."""
        assert self.errors is not None
        parts = self.forecast(rows, leads)
        return self.errors.shown(rows, leads, parts["r_a"], parts.get("rew"))

    @property
    def corrects(self) -> bool:
        """Whether the head's forecast is a first response, to which its mean error is added."""
        return self.errors is not None and self.errors.corrects

    @property
    def lookback(self) -> int:
        """How many rows before an origin a forecast needs. A reward needs some earlier origins."""
        rewarded = self.errors is not None and self.errors.reward_unit is not None
        return self.layout.lookback + MEMORY * rewarded

    def reward(self, rows: Rows, unit: float) -> np.ndarray:
        """Return BELRFS's reward as (origin, 1), from the response's latest errors at lead 1."""
        frame, one, errors = rows.frame, np.array([1]), []
        for back in range(1, MEMORY + 1):
            known = frame.panel.n_before(rows.latest) - back >= self.layout.lookback
            earlier = self.row_model.rows(frame, rows.latest - back * known, 1)
            response = self.head.forecast(earlier, self.row_model.dynamics, one)["y_pred"]
            standard = earlier.transform(one).standard
            error = standard(earlier.observed(one))[0] - standard(response)[0]
            errors.append(np.where(known, error[:, 0] / unit, np.nan))
        return reward_of(np.array(errors))[:, None]

    def carried(self, rows: Rows, ages: np.ndarray, least: int, most: int) -> Rows:
        """Carry the rows through their last ``ages`` targets, by at least and at most so many."""
        panel = rows.frame.panel
        room = panel.n_before(rows.origins) - self.layout.lookback
        steps = np.minimum(ages, np.clip(room, least, most))
        if not steps.any():
            return rows
        forget = ages >= max(Hours.FORGOTTEN.steps(panel.step), most + 1)
        return self.row_model.carried(rows, steps, forget, self._refine)

    def _refine(
        self,
        start: Rows,
        X: np.ndarray,
        news: np.ndarray,
        target: np.ndarray,
        step: int,
    ) -> tuple[np.ndarray, Any]:
        """Put the head's estimate of one step's target in place of the row model's."""
        frame, starts = start.frame, start.origins
        if self.head.nowcaster is not None:
            target = np.ravel(self.head.nowcaster.predict(np.column_stack([X, news])))
        lags, rise = self.layout.windows(X)[:, 0], frame.rise(starts, 1)
        target = rise + self.head.envelope.hold(target - rise, lags, step, DIRECT_MARGIN)
        if frame.anchors is None and not frame.contexts[0].find(Scale):
            # The row is in the series' unit, less any shift.
            support, shift = frame.panel.support(starts, 1), frame.panel.findings.offsets[starts]
            low = np.minimum(lags.min(axis=1), support.low - shift)
            target = np.clip(target, low, np.maximum(lags.max(axis=1), support.high - shift))
        if self.errors is None or self.errors.ranks is None:
            return target, 1.0
        forecasts, scale = (target - rise)[:, None], frame.scale(starts)
        if scale and self.layout.anchor is None:
            forecasts = scale.back(forecasts)
        before = replace(start, origins=starts + step - 1, steps=start.steps + step - 1)
        return target, roughness(self.errors, before, np.array([1]), forecasts)[:, 0]

    def spread(
        self, rows: Rows, leads: np.ndarray, parts: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, Mixture]:
        """Return the deviation of each of `forecast`'s errors, and their mixture in that unit.

        Those of lead 0 have the shape of the first lead's.
        """
        errors, y_pred = self.errors, parts["y_pred"]
        assert errors is not None
        response = parts.get("r_a", y_pred) if errors.corrects else y_pred
        sizes = errors.size(leads, rows.frame, self.row_model)
        shown = errors.shown(rows, leads, response, parts.get("rew"))
        (mixture, relative), transform = errors.mixture(shown, leads, sizes), rows.transform(leads)
        (forecasts, unit), deviations = transform.standard(response), relative * sizes
        correction = (y_pred - response) / np.maximum(deviations * unit, 1e-300)
        if len(at := np.flatnonzero(rows.lost.any(axis=1))):
            broken = rows.take(at), leads, forecasts[at], deviations[at]
            deviations[at] = with_gaps(errors, self.row_model, *broken)
        deviations, mixture = deviations * unit, mixture.scaled(1 / relative, -correction)
        # A rate tells more of an intermittent count's distribution than its few errors can.
        habits = rows.frame.habits[rows.frame.panel.series_at(rows.origins)]
        if self.layout.follows and len(at := np.flatnonzero(habits[:, 0] > 0)):
            counts = count_errors(y_pred[at], habits[at])
            deviations[at] = np.sqrt(counts.moments()[1])
            mixture = mixture.with_origins(at, counts.scaled(1 / deviations[at]))
        return deviations, mixture

    def moved_by(
        self, jumps: np.ndarray, rows: Rows, leads: np.ndarray, forecasts: np.ndarray
    ) -> np.ndarray:
        """Return how far each forecast would move if the columns' ``jumps`` were real."""
        assert self.errors is not None
        layout = self.layout
        newest = layout.newest + layout.length * np.arange(1, len(layout.windowed))
        slopes = self.errors.slopes(self.row_model, leads)[:, newest]
        unit = rows.transform(leads).standard(forecasts)[1]
        return jumps[:, :1] + jumps[:, layout.windowed[1:]] @ slopes.T * unit

    def with_possible_inputs(self, rows: Rows) -> Rows:
        """Repeat each row, with each input missing ahead spread as a beta over its fitted range.

        An input that is on or off then has cases at both ends, and none between.
        """
        row = self.row_model.row
        at = self.layout.newest + self.layout.length * np.array(self.layout.known_at)
        low, extent = row.low[at], np.maximum(row.high[at] - row.low[at], 1e-300)
        mean = np.clip((rows.ahead - low) / extent, 1e-6, 1 - 1e-6)[:, None]
        variance = rows.ahead_variance[:, None]
        size = np.clip(mean * (1 - mean) * extent**2 / np.maximum(variance, 1e-300) - 1, 1e-3, 1e6)
        # Each step and input takes the cases in an order of its own.
        draws = np.random.default_rng(0).random((*rows.ahead.shape[1:], N_CASES))
        chances = (draws.argsort(axis=2).transpose(2, 0, 1) + 0.5) / N_CASES
        values = low + extent * betaincinv(mean * size, (1 - mean) * size, chances)
        ahead = np.concatenate(np.where(variance > 0, values, rows.ahead[:, None]))
        return replace(rows.take(np.arange(len(values)).repeat(N_CASES)), ahead=ahead)
