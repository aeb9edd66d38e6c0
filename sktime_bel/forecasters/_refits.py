"""`update` fits a short series anew when it has doubled, and so a backtest must too."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.forecasters._fitted import Fitted
from sktime_bel.forecasters._settings import steps_of


class Refit(NamedTuple):
    #: The last row that it is fitted to, and the first origin that knows that row's target.
    due: Any
    known_from: Any

    @classmethod
    def by(cls, origins: pd.Index, fitted: Fitted, target_delay: int) -> Self | None:
        """Return the next refit, if it comes by the last of these origins."""
        doublings = fitted.doublings()
        if not doublings or len(origins) == 0:
            return None
        n_steps = doublings[0] - fitted.last_steps[0]
        times = timegrid.steps_after(fitted.index.cutoff, n_steps + target_delay)
        timegrid.check_kind(origins, times, "origins")
        return cls(times[n_steps - 1], times[-1]) if times[-1] <= origins[-1] else None

    def forecast_origins(
        self, forecaster: Any, y: Any, X: Any, origins: pd.Index, leads: Any, **asked: Any
    ) -> dict[str, np.ndarray]:
        """Forecast the earlier origins with the forecaster, and the others with a refitted one."""
        known = y.reindex(y.index[y.index <= self.due].union([self.due]))
        refitted = copy(forecaster).update(known, None if X is None else X.reindex(known.index))
        is_later = origins >= self.known_from
        parts = [
            own.forecast_origins(y, X, origins[chosen], leads, **asked)
            for own, chosen in ((forecaster, ~is_later), (refitted, is_later))
            if chosen.any()
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def leads_to_refit(forecaster: Any, fitted: Fitted) -> np.ndarray:
    """Return the leads that have a model, and those of the horizon, which may have had none."""
    leads = np.array(fitted.reduction.predictors[0].head.leads)
    fh = forecaster._fh
    if forecaster.strategy == "direct" or fh is None or not fh.is_relative:
        return leads
    return np.union1d(leads, steps_of(fh, fitted.index.cutoff))
