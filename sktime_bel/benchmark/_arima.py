"""ARIMA that sees every new observation, at the speed of statsmodels' own filter."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import norm
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.benchmark._arima_fit import Order, estimate, state_space
from sktime_bel.forecasters import StreamForecaster, check_bounds, leads_of

# The filter has long forgotten its start after this many rows.
_FILTER_ROWS = 5000


class ARIMABaseline(StreamForecaster):
    """statsmodels' ARIMA, with the order chosen on the fitting data.

    sktime's own wrapper ignores new observations in ``update``, which would flatter every other
    model. This one filters them, and keeps its coefficients. It does not use inputs.

    Parameters
    ----------
    order : (p, d, q) or None
        None takes the least AIC among p up to 9 (27 for a pure AR on a short series), d up to 1
        and q up to 2.
    bounds : (low, high) or None
        The target's physical range.

    Examples
    --------
    >>> from sktime_bel.benchmark import ARIMABaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> ARIMABaseline().fit(load_sunspots()).order_
    (9, 0, 0)
    """

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "sktime_bel developers",
        "maintainers": "sktime_bel developers",
        "capability:exogenous": False,
        "capability:insample": False,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
        "requires-fh-in-fit": False,
    }

    def __init__(
        self, order: Order | None = None, bounds: tuple[float | None, float | None] | None = None
    ) -> None:
        self.order = order
        self.bounds = bounds
        super().__init__()

    def _fit(self, y: pd.Series, X: None, fh: ForecastingHorizon | None) -> Self:
        values = timegrid.numbers(timegrid.regularize(y), "y")
        observed = values[~np.isnan(values)]
        if len(observed) < 4:
            raise ValueError(f"The series is too short for ARIMA: {len(observed)} observations.")
        self.mean_, self.scale_ = observed.mean(), observed.std() or 1.0
        z = (values - self.mean_) / self.scale_
        self.order_, self.coefficients_, variance = estimate(z, self.order)
        self.sigma_, self._name = self.scale_ * np.sqrt(variance), y.name
        self._state_now = None
        self._state_now = self._latest(self._filter(values[-_FILTER_ROWS:]))
        return self

    def _filter(self, values: np.ndarray) -> Any:
        """Filter on from the kept state. The noise variance is 1: the gains do not depend on it."""
        model = state_space((values - self.mean_) / self.scale_, self.order_)
        if self._state_now is not None:
            model.initialize_known(*self._state_now)
        return model.filter([*self.coefficients_, 1.0], return_ssm=True)

    @staticmethod
    def _latest(filtered: Any) -> tuple[np.ndarray, np.ndarray]:
        return filtered.predicted_state[:, -1].copy(), filtered.predicted_state_cov[..., -1].copy()

    def _after_cutoff(self, y: pd.Series) -> tuple[pd.Index, np.ndarray]:
        """Return the regular index from the cutoff on, and the values after the cutoff."""
        timegrid.check_kind(y.index, self.cutoff)
        grid, new = timegrid.extend(self.cutoff, y.index[-1]), y[y.index > self.cutoff[0]]
        values = np.full(len(grid), np.nan)
        values[timegrid.locate(new.index, grid)] = timegrid.numbers(new, "y")
        return grid, values[1:]

    def _update(self, y: pd.Series, X: None = None, update_params: bool = True) -> Self:
        grid, values = self._after_cutoff(y)
        if len(values):
            self._state_now = self._latest(self._filter(values))
            self._set_cutoff(grid[-1:])
        return self

    def _moments(self, values: np.ndarray, at: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return mean and deviation, as (origin, lead), from ``at`` rows after the cutoff."""
        filtered = self._filter(np.append(values, np.nan))
        states, covariances = filtered.predicted_state[:, at], filtered.predicted_state_cov[..., at]
        reading, noise, steps = filtered.design[0, :, 0], 0.0, []
        for _ in range(leads.max()):
            variance = np.einsum("i,ijn,j->n", reading, covariances, reading) + noise
            steps.append([self.mean_ + self.scale_ * reading @ states, self.sigma_ * variance**0.5])
            noise += (reading @ filtered.selection[:, 0, 0]) ** 2
            reading = reading @ filtered.transition[..., 0]
        return np.array(steps)[leads - 1].transpose(1, 2, 0)

    def forecast_origins(
        self,
        y: pd.Series,
        X: pd.DataFrame | None,
        origins: pd.Index,
        leads: ArrayLike,
        *,
        update_params: bool = False,
        coverage: float | None = None,
        threshold: float | None = None,
        side: str = "above",
    ) -> dict[str, np.ndarray]:
        """Forecast from many origins at once, as `WindowForecaster` does."""
        grid, values = self._after_cutoff(y)
        mean, deviation = self._moments(values, timegrid.locate(origins, grid), np.asarray(leads))
        result = {"y_pred": self._clip(mean)}
        if coverage is not None:
            reach = norm.ppf(0.5 + coverage / 2) * deviation
            result["lower"], result["upper"] = self._clip(mean - reach), self._clip(mean + reach)
        if threshold is not None:
            sign = 1 if side == "above" else -1
            result["probability"] = norm.cdf(sign * (mean - threshold) / deviation)
        return result

    def _from_cutoff(self, fh: ForecastingHorizon) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        leads = leads_of(fh, self.cutoff)
        mean, deviation = self._moments(np.empty(0), np.array([0]), leads)[:, 0]
        return timegrid.steps_after(self.cutoff, leads.max())[leads - 1], mean, deviation

    def _predict(self, fh: ForecastingHorizon, X: None) -> pd.Series:
        times, mean, _ = self._from_cutoff(fh)
        return pd.Series(self._clip(mean), times, name=self._name)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: None, alpha: list[float]
    ) -> pd.DataFrame:
        times, mean, deviation = self._from_cutoff(fh)
        quantiles = self._clip(mean[:, None] + np.outer(deviation, norm.ppf(alpha)))
        return pd.DataFrame(quantiles, times, self._get_columns("predict_quantiles", alpha=alpha))

    def _predict_var(
        self, fh: ForecastingHorizon, X: None = None, cov: bool = False
    ) -> pd.DataFrame:
        times, _, deviation = self._from_cutoff(fh)
        return pd.DataFrame(deviation**2, times, self._get_columns("predict_var"))

    def _clip(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values, *check_bounds(self.bounds))

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks."""
        return [{"order": (1, 0, 0)}, {"order": (0, 1, 0), "bounds": (-1e6, None)}]
