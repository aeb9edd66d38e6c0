"""ARIMA that sees every new observation, at the speed of statsmodels' own filter."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from scipy.special import expit, ndtri
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.baselines._arima_fit import Order, estimate, polynomials, state_space
from sktime_bel.context import Screen
from sktime_bel.forecasters import History, Lattice, ProbabilisticForecaster, check_bounds
from sktime_bel.forecasters._distribution import LOG_ODDS, MOST_PATHS, Distribution, ranks_of
from sktime_bel.forecasters._settings import steps_for
from sktime_bel.forecasters._wild import warn_of, wild_values
from sktime_bel.quantities import check_side, quantity

# The filter has long forgotten its start after this many rows.
_FILTER_ROWS = 5000


class ARIMABaseline(ProbabilisticForecaster):
    """statsmodels' ARIMA, with the order chosen on the fitting data.

    sktime's own wrapper ignores new observations in ``update``, which would flatter every other
    model. This one filters them, and keeps its coefficients. It does not use inputs.

    Parameters
    ----------
    order : (p, d, q) or None
        None takes the least AIC among p up to 9 (27 for a pure AR on a short series), d up to 1
        and q up to 2.
    bounds : (low, high) or None
        The target's physical range. None takes that of the quantity that the series is named as.

    Examples
    --------
    >>> from sktime_bel.baselines import ARIMABaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> ARIMABaseline().fit(load_sunspots()).order_
    (9, 0, 0)
    """

    _tags: ClassVar[dict[str, Any]] = {
        "capability:exogenous": False,
        "capability:insample": False,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
    }

    def __init__(
        self, order: Order | None = None, bounds: tuple[float | None, float | None] | None = None
    ) -> None:
        self.order = order
        self.bounds = bounds
        super().__init__()

    def _fit(self, y: pd.Series, X: None, fh: ForecastingHorizon | None) -> Self:
        history = History.of(y, None)
        screen = Screen.fit(history.stretch())
        series, self._screen = screen.past(history.stretch())
        values = series.values[:, 0]
        observed, believed = values[~np.isnan(values)], history.values[~np.isnan(values), 0]
        if len(observed) < 4:
            raise ValueError(f"The series is too short for ARIMA: {len(observed)} observations.")
        self.mean_, self.scale_ = observed.mean(), observed.std() or 1.0
        z = (values - self.mean_) / self.scale_
        self.order_, self.coefficients_, variance = estimate(z, self.order)
        self.sigma_, self._name = self.scale_ * np.sqrt(variance), y.name
        self._state_now = None
        self._state_now = self._latest(self._filter(values[-_FILTER_ROWS:]))
        self._lattice, self._bounds = Lattice.find(believed), check_bounds(self.bounds)
        if self.bounds is None:
            self._bounds = quantity(y.name).bounds_for(believed.min(), believed.max())
        warn_of(wild_values(screen, history))
        return self

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._name

    def _filter(self, values: np.ndarray) -> Any:
        """Filter on from the kept state. The noise variance is 1: the gains do not depend on it."""
        model = state_space((values - self.mean_) / self.scale_, self.order_)
        if self._state_now is not None:
            model.initialize_known(*self._state_now)
        return model.filter([*self.coefficients_, 1.0], return_ssm=True)

    @staticmethod
    def _latest(filtered: Any) -> tuple[np.ndarray, np.ndarray]:
        return filtered.predicted_state[:, -1].copy(), filtered.predicted_state_cov[..., -1].copy()

    def _after_cutoff(self, y: pd.Series) -> tuple[pd.Index, np.ndarray, np.ndarray, Screen]:
        """Screen the rows after the cutoff.

        Return the regular index from the cutoff on, the values after it as the model sees them,
        the offset of any shift of level at each time of that index, and the screen afterwards.
        """
        timegrid.check_kind(y.index, self.cutoff)
        grid, new = timegrid.extend(self.cutoff, y.index[-1]), y[y.index > self.cutoff[0]]
        values = np.full((len(grid), 1), np.nan)
        values[timegrid.locate(new.index, grid), 0] = timegrid.numbers(new, "y")
        history = History(grid[1:], values[1:], self._name, [])
        series, after = self._screen.past(history.stretch())
        warn_of(wild_values(self._screen, history))
        offsets = np.zeros(len(grid) - 1) if series.offsets is None else series.offsets
        return grid, series.values[:, 0], np.append(self._screen.offset, offsets), after

    def _update(self, y: pd.Series, X: None = None, update_params: bool = True) -> Self:
        grid, values, _, self._screen = self._after_cutoff(self._with_times(y, None)[0])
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
        side: str | None = None,
        within: bool = False,
        alpha: ArrayLike | None = None,
    ) -> dict[str, np.ndarray]:
        """Forecast from many origins at once, as `WindowForecaster` does."""
        side, leads = check_side(side, self._name), np.asarray(leads)
        grid, values, offsets, _ = self._after_cutoff(y)
        at, steps = timegrid.locate(origins, grid), steps_for(leads, within)
        mean, deviation = self._moments(values, at, steps)
        normal = self._normal(mean + offsets[at, None], deviation, steps, joint=within)
        result = {"y_pred": np.clip(normal.forecast, *self._bounds)}
        result |= normal.columns(None, threshold, side, within, alpha)
        if coverage is not None:
            reach = ndtri(0.5 + coverage / 2) * deviation
            limits = np.clip([normal.forecast - reach, normal.forecast + reach], *self._bounds)
            result = {"y_pred": result["y_pred"], "lower": limits[0], "upper": limits[1]} | result
        return {name: values[:, leads - 1] for name, values in result.items()} if within else result

    def _normal(
        self, mean: np.ndarray, deviation: np.ndarray, leads: np.ndarray, joint: bool
    ) -> Distribution:
        """Return the model's own distribution, on the series' lattice and within its bounds."""
        shapes = np.tile(ndtri(expit(LOG_ODDS)), (1, len(leads), 1))
        bounds = np.tile(np.reshape(self._bounds, (2, 1, 1)), (1, len(mean), 1))
        ranks = None
        if joint:
            ar, ma = polynomials(self.order_, self.coefficients_)
            shocks = np.random.default_rng(0).normal(size=(leads.max(), MOST_PATHS))
            errors = lfilter(ma, np.convolve(ar, np.poly(np.ones(self.order_[1]))), shocks, axis=0)
            ranks = [ranks_of(errors[leads - 1].T)]
        table = np.zeros(len(mean), dtype=np.int64)
        return Distribution(mean, deviation, shapes, table, bounds, self._lattice, ranks)

    def _from_cutoff(self, leads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, deviation = self._moments(np.empty(0), np.array([0]), leads)
        return mean + self._screen.offset, deviation

    def _distribution(self, leads: np.ndarray, X: Any) -> Distribution:
        return self._normal(*self._from_cutoff(leads), leads, joint=True)

    def _predict(self, fh: ForecastingHorizon, X: None) -> pd.Series:
        rows = self._rows(fh)
        leads, times = rows.leads, rows.index
        return pd.Series(self._from_cutoff(leads)[0][0].clip(*self._bounds), times, name=self._name)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: None, alpha: list[float]
    ) -> pd.DataFrame:
        rows = self._rows(fh)
        leads, times = rows.leads, rows.index
        mean, deviation = self._from_cutoff(leads)
        quantiles = np.clip(mean.T + deviation.T * ndtri(alpha), *self._bounds)
        return pd.DataFrame(quantiles, times, self._get_columns("predict_quantiles", alpha=alpha))

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks."""
        return [{"order": (1, 0, 0)}, {"order": (0, 1, 0), "bounds": (-1e6, None)}]
