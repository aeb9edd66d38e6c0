"""A stand-in for one series of a panel, for as long as that is too short to learn from."""

import warnings
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.distributions import (
    MOST_PATHS,
    Distribution,
    Mixture,
    Support,
    ranks_of,
    student_factor,
)
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.forecasters._settings import check_bounds
from sktime_bel.quantities import check_side

# Before any step has been seen, one is taken to be this share of the value.
_FIRST_STEP = 0.1


class ShortSeriesForecaster(ProbabilisticForecaster):
    """A random walk from the last value. Each ``update`` tries the real forecaster again."""

    _tags: ClassVar[dict[str, Any]] = {
        "capability:exogenous": True,
        "capability:categorical_in_X": True,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "X-y-must-have-same-index": False,
    }

    def __init__(self, forecaster: Any) -> None:
        self.forecaster = forecaster
        super().__init__()

    def _fit(self, y: pd.Series, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        self._history = History.of(y, X, timegrid.step_of(self.cutoff))
        warnings.warn(
            "A series is too short to learn from, so its last value is held.", stacklevel=2
        )
        return self

    def update(self, y: Any, X: Any = None, update_params: bool = True) -> Any:
        """Return the forecaster of the longer series, which sktime puts in this one's place."""
        rows, inputs = self._history.extended(pd.DataFrame(y).iloc[:, 0], X).tables()
        for name in self._history.categories:  # The new rows may have names that the old had not.
            assert inputs is not None
            given = X[name].astype(object).reindex(inputs.index)
            inputs[name] = given.where(given.notna(), inputs[name].astype(object)).astype(
                "category"
            )
        y = rows.to_frame(y.columns[0]) if isinstance(y, pd.DataFrame) else rows
        return self.forecaster.clone().fit(y, inputs, self._fh)

    @property
    def target_(self) -> Hashable:
        return self._history.columns.target

    @property
    def known_as_(self) -> Hashable:
        return self._history.known_as

    def _distribution(self, leads: np.ndarray, X: Any) -> Distribution:
        return self._walk(self._history.tables()[0], leads)

    def _walk(self, rows: pd.Series, leads: np.ndarray) -> Distribution:
        y = rows.dropna().to_numpy()
        last = y[-1] if len(y) else np.nan
        steps = np.append(np.diff(y), _FIRST_STEP * last)
        spread = student_factor(1 + len(steps)) * np.sqrt(np.mean(steps**2) * leads)[None]
        walks = np.random.default_rng(0).normal(size=(MOST_PATHS, leads.max())).cumsum(axis=1)
        support = Support(*check_bounds(getattr(self.forecaster, "bounds", None)))
        return Distribution(
            forecast=np.full(spread.shape, last),
            spread=spread,
            errors=Mixture.single(spread.shape),
            support=support,
            ranks=[ranks_of(walks[:, leads - 1])],
        )

    def _predict(self, fh: ForecastingHorizon, X: Any) -> pd.Series:
        rows = self._rows(fh, X)
        y = self._history.tables()[0].ffill()
        return pd.Series(np.where(rows.steps > 0, y.iloc[-1], np.nan), rows.index, name=y.name)

    def explain(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        return pd.DataFrame(self.predict(fh)).set_axis(["last value"], axis=1)

    def predict_scenario(
        self,
        X: pd.DataFrame,
        coverage: float | None = None,
        threshold: Any = None,
        side: Any = None,
    ) -> pd.Series | pd.DataFrame:
        leads = timegrid.steps_from(self.cutoff, X.index, "X")
        table = self._table(self._distribution(leads, None), X.index, coverage, threshold, side)
        return table["y_pred"].rename(self.target_) if table.shape[1] == 1 else table

    def forecast_origins(
        self, y: pd.Series, X: Any, origins: pd.Index, leads: Any, **asked: Any
    ) -> dict[str, np.ndarray]:
        """Forecast each origin as a random walk from there."""
        whole, _ = self._history.extended(y, X).tables()
        delay = asked.pop("target_delay", 0)
        asked.pop("update_params", None)
        asked["side"] = check_side(asked["side"], self.known_as_)
        rows = []
        for end in timegrid.locate(origins, whole.index) + 1 - delay:
            found = self._walk(whole.iloc[:end], leads + delay)
            rows.append({"y_pred": found.forecast} | found.columns(**asked))
        return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    def predict_components(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        return pd.DataFrame(index=self.predict(fh).index)

    def predict_residuals(self, y: Any = None, X: Any = None) -> pd.Series:
        return (self._history.tables()[0] if y is None else y).diff()
