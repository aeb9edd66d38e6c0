"""sktime's interface for a baseline that is a fixed rule on the latest rows."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.context import Screen, Stretch
from sktime_bel.forecasters import History, StreamForecaster, check_flag, leads_of
from sktime_bel.forecasters._member import Member
from sktime_bel.forecasters._wild import warn_of, wild_values


class RuleBaseline(StreamForecaster):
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
        history = History.of(y, X)
        if y.isna().all():
            raise ValueError("The series has no observation.")
        screen = Screen.fit(history.stretch(), active=check_flag(self.screen, "screen"))
        self._n_kept = self._prepare(screen(history.stretch()))
        self._member = Member.of(history, screen, []).keeping(history, self._n_kept)
        warn_of(wild_values(screen, history))
        return self

    @property
    def _history(self) -> History:
        return self._member.history

    def _extended(self, y: pd.Series, X: pd.DataFrame | None) -> History:
        history = self._history.extended(y, X if self.inputs_ else None)
        warn_of(wild_values(self._member.screen, history, self._history))
        return history

    def _forecast(self, history: History, origins: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Apply the rule to the rows that are believed, as our own models see them."""
        series = self._member.screen(history.stretch())
        values = self._rule(series, origins, leads)
        return values if series.offsets is None else values + series.offsets[origins, None]

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._history.name

    @property
    def known_as_(self) -> Hashable:
        """The name of the series' quantity; None if its step or values are not that quantity's."""
        return self._history.known_as

    @property
    def inputs_(self) -> list[Hashable]:
        """The columns of X that ``update`` must be given."""
        return list(self._history.inputs)

    def _update(self, y: pd.Series, X: pd.DataFrame | None, update_params: bool = True) -> Self:
        self._member = self._member.keeping(self._extended(*self._with_times(y, X)), self._n_kept)
        self._set_cutoff(self._history.index[-1:])
        return self

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.Series:
        index = self._history.index
        leads = leads_of(fh, index)
        values = self._forecast(self._history, np.array([len(index) - 1]), leads)[0]
        return pd.Series(values, timegrid.times_at(index, leads), name=self.target_)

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
        history = self._extended(y, X)
        at = timegrid.locate(origins, history.index)
        runs = self._member.as_known(history, at)
        return {"y_pred": np.vstack([self._forecast(*run, np.asarray(leads)) for run in runs])}

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks."""
        return [{}, {"screen": False}]


def held(values: np.ndarray, most: int) -> np.ndarray:
    """Carry each value over the gap that follows it, while it is among the ``most`` latest rows."""
    series = pd.Series(values)
    return (series.ffill(limit=most - 1) if most > 1 else series).to_numpy()
