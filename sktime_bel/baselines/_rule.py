"""sktime's interface for a baseline that is a fixed rule on the latest rows."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.baselines._screened import ScreenedBaseline
from sktime_bel.context import Stretch
from sktime_bel.engine import Screened
from sktime_bel.forecasters import leads_of


class RuleBaseline(ScreenedBaseline):
    """A subclass gives ``_prepare`` and ``_rule``. It learns nothing, and has no intervals."""

    _tags: ClassVar[dict[str, Any]] = {
        "capability:exogenous": False,
        "capability:insample": False,
        "capability:missing_values": True,
    }

    def __init__(self, screen: bool = True) -> None:
        self.screen = screen
        super().__init__()

    @classmethod
    def applies_to(cls, series: Stretch) -> bool:
        """Tell whether the field would expect this baseline beside a forecast of the series."""
        raise NotImplementedError

    def _prepare(self, series: Stretch) -> int:
        """Settle what the rule needs of the series, and return how many rows it looks back."""
        raise NotImplementedError

    def _rule(self, series: Stretch, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return the forecasts as (origin, lead), each from the rows up to its origin."""
        raise NotImplementedError

    def _fit(self, y: pd.Series, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        if y.isna().all():
            raise ValueError("The series has no observation.")
        history, screened = self._start(y, X)
        self._n_kept = self._prepare(screened.rows.stretch())
        self._keep(history, screened, self._n_kept)
        return self

    def _forecast(self, screened: Screened, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        return (
            self._rule(screened.rows.stretch(), origins, leads)
            + screened.findings.offsets[origins, None]
        )

    def _update(self, y: pd.Series, X: pd.DataFrame | None, update_params: bool = True) -> Self:
        self._keep(*self._extended(*self._with_times(y, X)), self._n_kept)
        return self

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.Series:
        leads = leads_of(fh, self.cutoff)
        (values,) = self._forecast(*self._at_cutoff(), leads)
        return pd.Series(values, timegrid.times_at(self.cutoff, leads), name=self.target_)

    def forecast_origins(
        self,
        y: pd.Series,
        X: pd.DataFrame | None,
        origins: pd.Index,
        leads: ArrayLike,
        *,
        coverage: float | None = None,
        threshold: float | None = None,
        **ignored: Any,
    ) -> dict[str, np.ndarray]:
        """Forecast from many origins at once, as `WindowForecaster` does."""
        if coverage is not None or threshold is not None:
            raise NotImplementedError(f"{type(self).__name__} has no intervals or probabilities.")
        runs = self._runs(y, X, origins)
        return {"y_pred": np.vstack([self._forecast(*run, np.asarray(leads)) for run in runs])}

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks."""
        return [{}, {"screen": False}]


def held(values: np.ndarray, most: int) -> np.ndarray:
    """Carry each value over the gap that follows it, while it is among the ``most`` latest rows."""
    series = pd.Series(values)
    return (series.ffill(limit=most - 1) if most > 1 else series).to_numpy()
