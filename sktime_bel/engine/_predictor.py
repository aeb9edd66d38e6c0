"""A row model and a head: a frame goes in, and forecasts with their distribution come out."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaincinv

from sktime_bel.context import Layout, Scale
from sktime_bel.distributions import N_CASES
from sktime_bel.engine._durations import Hours
from sktime_bel.engine._error_model import ErrorModel
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._head import DIRECT_MARGIN, Head
from sktime_bel.engine._row_model import RowModel
from sktime_bel.engine._rows import Rows
from sktime_bel.state import Part


@dataclass
class Predictor(Part):
    layout: Layout
    row_model: RowModel
    head: Head
    #: None without calibration.
    errors: ErrorModel | None = None

    def examples(self, frame: Frame, origins: np.ndarray, leads: list[int]) -> np.ndarray:
        """Return complete origins' shared columns, followed by each of these leads' own."""
        X = frame.shared(origins, [column for lead in leads for column in self.layout.own(lead)])
        if not self.layout.bare:
            self.row_model.row.fill(X)
        return X

    def forecast(self, rows: Rows, leads: np.ndarray, components: bool = False) -> dict:
        """Return ``y_pred``, and the components if asked, each as (origin, lead)."""
        return self.head.forecast(rows, self.row_model.dynamics, leads, components)

    def carried(self, rows: Rows, ages: np.ndarray, least: int, most: int) -> Rows:
        """Carry the rows through their last ``ages`` targets, by at least and at most so many."""
        panel = rows.frame.panel
        room = panel.n_before(rows.origins) - self.layout.lookback
        steps = np.minimum(ages, np.clip(room, least, most))
        if not steps.any():
            return rows
        forget = ages >= max(Hours.FORGOTTEN.steps(panel.step), most + 1)
        return self.row_model.carried(rows, steps, forget, partial(self._refine, rows.frame))

    def _refine(
        self,
        frame: Frame,
        starts: np.ndarray,
        X: np.ndarray,
        news: np.ndarray,
        target: np.ndarray,
        step: int,
    ) -> tuple[np.ndarray, Any]:
        """Put the head's estimate of one step's target in place of the row model's."""
        if self.head.nowcaster is not None:
            target = np.ravel(self.head.nowcaster.predict(np.column_stack([X, news])))
        windows, rise = self.layout.windows(X), frame.rise(starts, 1)
        lags = windows[:, 0]
        target = rise + self.head.envelope.hold(target - rise, lags, step, DIRECT_MARGIN)
        if frame.terms is None and not frame.contexts[0].find(Scale):
            # The row is in the series' unit, less any shift.
            support, shift = frame.panel.support(starts, 1), frame.panel.findings.offsets[starts]
            low = np.minimum(lags.min(axis=1), support.low - shift)
            target = np.clip(target, low, np.maximum(lags.max(axis=1), support.high - shift))
        if self.errors is None or not self.errors.leads:
            return target, 1.0
        return target, self.errors.roughness(frame, starts, windows, target - rise)

    def spreads(self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
        assert self.errors is not None
        return self.errors.spreads(rows, self.row_model, leads, forecasts)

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
