"""Forecasts by models that had not seen their targets. The error model learns from these."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.engine.guidance import Blend
from sktime_bel.engine.row_model import Rows

# Of so many runs of rows, every so many-th is left without its guidance.
_N_RUNS = 80
_OUTAGE_EVERY = 8


@dataclass
class HeldOut:
    rows: Rows
    knots: np.ndarray
    #: As (origin, knot), in the series' unit. NaN where there is none.
    forecasts: np.ndarray
    #: For BELRFS: the reward as (origin, 1), and the unit of the errors that made it.
    reward: np.ndarray | None = None
    reward_unit: float | None = None
    blend: Blend | None = None
    #: As (origin, knot): the logarithm of the factor that rules put on the errors' size.
    log_spread: np.ndarray | None = None

    def guided(self) -> Self:
        """Return the forecasts as any guidance corrects them.

        Some runs of rows go without it, so that the errors of an outage are learned too.
        """
        blend = Blend.fit(self.rows, self.knots, self.forecasts)
        if blend is None:
            return self
        runs = np.arange(len(self.forecasts)) * _N_RUNS // len(self.forecasts)
        is_shown = runs % _OUTAGE_EVERY != _OUTAGE_EVERY // 2
        rows = replace(self.rows, guidance_shown=is_shown.astype(np.float64))
        forecasts = blend.corrected(rows, self.knots, self.forecasts)
        return replace(self, rows=rows, forecasts=rows.support.clip(forecasts), blend=blend)
