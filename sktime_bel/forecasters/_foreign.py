"""Other packages' forecasters, held to the rules that ours keep."""

import warnings
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.distributions import LOG_ODDS, Distribution, Support, Tabulated
from sktime_bel.forecasters._base import OptionalBounds
from sktime_bel.forecasters._history import known_as
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.forecasters._settings import check_bounds, leads_of
from sktime_bel.forecasters._stream import StreamForecaster
from sktime_bel.panels import Ragged, without_parts
from sktime_bel.protocols import ForecastsOrigins, offers
from sktime_bel.quantities import quantity

# The log-odds of the quantiles that are asked for. Asking for all of `LOG_ODDS` would be slower.
_ODDS = np.linspace(LOG_ODDS[0], LOG_ODDS[-1], 89)


class ForeignForecaster(ProbabilisticForecaster):
    """Makes any sktime forecaster see each new observation, and no input after the origin.

    Many sktime forecasters ignore new rows in ``update``, and most read the future of ``X``.
    Here the inputs are held at their last observation, and the forecaster is refitted on the
    whole history unless ``update_params`` is False and its own ``update`` really works. Its
    forecasts are kept within ``bounds``, by default those of the series' quantity.
    """

    _tags: ClassVar[dict[str, Any]] = {
        "capability:insample": False,
        "capability:pred_int:insample": False,
    }

    def __init__(self, forecaster: BaseForecaster, bounds: OptionalBounds = None) -> None:
        self.forecaster = forecaster
        self.bounds = bounds
        super().__init__()

    def __dynamic_tags__(self) -> None:
        shared = ["capability:exogenous", "capability:missing_values", "capability:pred_int"]
        self.clone_tags(self.forecaster, [*shared, "requires-fh-in-fit"])

    def _fit(self, y: pd.Series, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        timegrid.check_leaps(y.index)
        self._refit(timegrid.regularize(y), None if X is None else X[without_parts(X)])
        self.follows_ = self._follows()
        return self

    def _refit(self, y: pd.Series, X: pd.DataFrame | None) -> None:
        self._remember(y, X)
        self.forecaster_ = self.forecaster.clone().fit(y, self._inputs, self._fh)

    def _remember(self, y: pd.Series, X: pd.DataFrame | None) -> None:
        self._series = y
        self._inputs = None if X is None else X.reindex(y.index)
        self._set_cutoff(y.index[-1:])
        self.inputs_ = [] if X is None else list(X)

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._series.name

    @property
    def known_as_(self) -> Hashable:
        return known_as(self._series)

    @property
    def _bounds(self) -> tuple[float, float]:
        if self.bounds is not None:
            return check_bounds(self.bounds)
        support = Support.of_quantity(quantity(self.known_as_), self._observations)
        return support.low[0], support.high[0]

    @property
    def _observations(self) -> Ragged:
        return Ragged.of(self._series.dropna().to_numpy(np.float64))

    def _follows(self) -> bool:
        """Tell whether two different next values, passed to ``update``, give two forecasts."""
        times = timegrid.steps_after(self.cutoff, 1)
        forecasts = []
        fh = self._fh or ForecastingHorizon([1])
        held = self._held(1 + leads_of(fh, self.cutoff).max())
        try:
            with warnings.catch_warnings(action="ignore"):
                for value in (self._series.min(), self._series.max()):
                    y = pd.Series(value, times, name=self.target_)
                    probe = deepcopy(self.forecaster_)
                    probe.update(y, None if held is None else held.iloc[:1], update_params=False)
                    forecasts.append(probe.predict(fh, None if held is None else held.iloc[1:]))
        except Exception:  # Whatever it raises, it will be refitted instead.
            return False
        return not np.array_equal(forecasts[0], forecasts[1], equal_nan=True)

    def _update(self, y: pd.Series, X: pd.DataFrame | None, update_params: bool = True) -> Self:
        y, X = self._with_times(y, X)
        n_known = len(self._series)
        grid = timegrid.continued(self._series.index, y.index)
        y = y.combine_first(self._series).reindex(grid).rename(self.target_)
        X = None if X is None else X.combine_first(self._inputs)[self.inputs_]
        if update_params or not self.follows_:
            self._refit(y, X)
        elif len(y) > n_known:
            self._remember(y, X)
            new = None if self._inputs is None else self._inputs.iloc[n_known:]
            self.forecaster_ = deepcopy(self.forecaster_).update(y.iloc[n_known:], new, False)
        return self

    def _held(self, n_steps: int) -> pd.DataFrame | None:
        if self._inputs is None:
            return None
        last = self._inputs.ffill().iloc[[-1] * n_steps]
        return last.set_axis(timegrid.steps_after(self.cutoff, n_steps))

    def _predict(self, fh: ForecastingHorizon, X: Any) -> pd.Series:
        held = self._held(leads_of(fh, self.cutoff).max())
        return self.forecaster_.predict(fh, held).clip(*self._bounds)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: Any, alpha: list[float]
    ) -> pd.DataFrame:
        held = self._held(leads_of(fh, self.cutoff).max())
        return self.forecaster_.predict_quantiles(fh, held, alpha).clip(*self._bounds)

    def _distribution(self, leads: np.ndarray, X: Any) -> Distribution:
        found = distribution_of(self.forecaster_, leads, self._held(leads.max()))
        return replace(found, support=Support(*self._bounds).with_lattice(self._observations))


def distribution_of(forecaster: BaseForecaster, fh: Any, X: pd.DataFrame | None) -> Distribution:
    """Return any forecaster's distribution from its cutoff, as its quantiles give it.

    Its ``predict_proba`` would need skpro, and has a wrong cdf in some pipelines.
    """
    quantiles = np.sort(forecaster.predict_quantiles(fh, X, expit(_ODDS).tolist()).to_numpy())
    table = np.array([np.interp(LOG_ODDS, _ODDS, row) for row in quantiles])
    ones = np.ones((1, len(quantiles)))
    return Distribution(0 * ones, ones, Tabulated(table), Support())


def with_our_rules(forecaster: BaseForecaster, bounds: OptionalBounds = None) -> BaseForecaster:
    """Return a forecaster that keeps our rules: itself, or wrapped in `ForeignForecaster`."""
    keeps_them = isinstance(forecaster, StreamForecaster) or offers(forecaster, ForecastsOrigins)
    return forecaster if keeps_them else ForeignForecaster(forecaster, bounds)
