"""ARIMA that sees every new observation, at the speed of statsmodels' own filter."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel._docs import documented
from sktime_bel.baselines._arima_fit import Order, estimate, polynomials, state_space
from sktime_bel.baselines._screened import ScreenedBaseline
from sktime_bel.distributions import (
    MOST_PATHS,
    Distribution,
    Mixture,
    jump_cases,
    ranks_of,
    with_cases,
    with_events,
)
from sktime_bel.engine import Screened, TooShortError
from sktime_bel.forecasters import (
    BaseWindowForecaster,
    History,
    ProbabilisticForecaster,
    ShortSeriesForecaster,
    check_bounds,
    steps_for,
)
from sktime_bel.quantities import check_side

# The filter has long forgotten its start after this many rows.
_FILTER_ROWS = 5000


@documented(BaseWindowForecaster)
class ARIMABaseline(ScreenedBaseline, ProbabilisticForecaster):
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

    Attributes
    ----------
    order_ : (p, d, q)
        The order that is used.

    Examples
    --------
    >>> from sktime_bel.baselines import ARIMABaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> ARIMABaseline().fit(load_sunspots()).order_
    (9, 0, 0)

    References
    ----------
    Box, G. E. P. and Jenkins, G. M. (1970). Time Series Analysis: Forecasting and Control. Holden-
    Day.
    """

    _tags: ClassVar[dict[str, Any]] = {
        "capability:exogenous": False,
        "capability:insample": False,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
    }

    def __init__(
        self,
        order: Order | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        screen: bool = True,
    ) -> None:
        self.order = order
        self.bounds = bounds
        self.screen = screen
        super().__init__()

    def _fit(self, y: pd.Series, X: None, fh: ForecastingHorizon | None) -> Self:
        if (n_observed := y.count()) < 4:
            raise TooShortError(f"The series is too short for ARIMA: {n_observed} observations.")
        history, screened = self._start(
            y, None, None if self.bounds is None else check_bounds(self.bounds)
        )
        values = screened.rows.values[:, 0]
        self.mean_ = np.nanmean(values)
        self.scale_ = np.nanstd(values) or 1.0
        z = (values - self.mean_) / self.scale_
        self.order_, self.coefficients_, variance = estimate(z, self.order)
        self.sigma_ = self.scale_ * np.sqrt(variance)
        # The filter's state stands after the first of the kept rows.
        self._state_now: tuple[np.ndarray, np.ndarray] | None = None
        self._move_on(history, screened, max(len(values) - _FILTER_ROWS, 0))
        return self

    def _stand_in(self) -> ShortSeriesForecaster:
        return ShortSeriesForecaster(self)

    def _filter(self, values: np.ndarray) -> Any:
        """Filter on from the kept state. The noise variance is 1: the gains do not depend on it."""
        model = state_space((values - self.mean_) / self.scale_, self.order_)
        if self._state_now is not None:
            model.initialize_known(*self._state_now)
        return model.filter([*self.coefficients_, 1.0], return_ssm=True)

    def _move_on(self, history: History, screened: Screened, first: int) -> None:
        """Filter from a row on, up to any undecided jump: that must wait for the next value."""
        waiting = np.flatnonzero(screened.findings.undecided[:, 0])
        end = max(waiting[0], 1) if len(waiting) else len(screened.rows.values)
        if end > first:
            filtered = self._filter(screened.rows.values[first:end, 0])
            state = filtered.predicted_state[:, -1].copy()
            self._state_now = state, filtered.predicted_state_cov[..., -1].copy()
        self._keep(history, screened, len(screened.rows.values) - end + 1)

    def _update(self, y: pd.Series, X: None = None, update_params: bool = True) -> Self:
        self._move_on(*self._extended(*self._with_times(y, None)), 1)
        return self

    def _moments(self, values: np.ndarray, at: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return mean and deviation, as (origin, lead), after ``at`` of these values."""
        filtered = self._filter(np.append(values, np.nan))
        states = filtered.predicted_state[:, at]
        covariances = filtered.predicted_state_cov[..., at]
        reading = filtered.design[0, :, 0]
        noise = 0.0
        steps = []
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
        side = check_side(side, self.known_as_)
        leads = np.asarray(leads)
        steps = steps_for(leads, within)
        runs = []
        for screened, at in self._runs(y, None, origins):
            found = self._forecast(screened, at, steps, joint=within)
            runs.append({"y_pred": found.support.clip(found.forecast)})
            runs[-1] |= found.columns(coverage, threshold, side, within, alpha)
        result = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        return {name: values[:, leads - 1] for name, values in result.items()} if within else result

    def _forecast(
        self, screened: Screened, at: np.ndarray, leads: np.ndarray, joint: bool
    ) -> Distribution:
        """Return the model's own distribution, on the series' lattice and within its bounds."""
        findings = screened.findings
        mean, deviation = self._moments(screened.rows.values[1:, 0], at, leads)
        mean += findings.offsets[at, None]
        ranks = None
        if joint:
            ar, ma = polynomials(self.order_, self.coefficients_)
            shocks = np.random.default_rng(0).normal(size=(leads.max(), MOST_PATHS))
            errors = lfilter(ma, np.convolve(ar, np.poly(np.ones(self.order_[1]))), shocks, axis=0)
            ranks = [ranks_of(errors[leads - 1].T)]
        support = screened.support(at, window_length=0)
        normal = Distribution(mean, deviation, Mixture.single(mean.shape, True), support, ranks)
        in_doubt = np.flatnonzero(findings.jumps[at, 0])
        cases = jump_cases(findings.jumps[at[in_doubt]] + np.zeros(len(leads)))
        return with_cases(with_events(normal, findings.events[at], leads), in_doubt, cases)

    def _distribution(self, leads: np.ndarray, X: Any, joint: bool = True) -> Distribution:
        return self._forecast(*self._at_cutoff(), leads, joint)

    def _predict(self, fh: ForecastingHorizon, X: None) -> pd.Series:
        rows = self._rows(fh, X)
        found = self._distribution(rows.leads, X, joint=False)
        return pd.Series(found.support.clip(found.forecast)[0], rows.index, name=self.target_)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks."""
        return [{"order": (1, 0, 0)}, {"order": (0, 1, 0), "bounds": (-1e6, None)}]
