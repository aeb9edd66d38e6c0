"""The probabilistic methods of a forecaster that can give a `Distribution`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.distributions import LOG_ODDS, Distribution
from sktime_bel.engine import Forecasts
from sktime_bel.forecasters import _settings
from sktime_bel.forecasters._horizon import Horizon
from sktime_bel.forecasters._stream import StreamForecaster
from sktime_bel.quantities import parse_event

# Values in one call of `sample_paths`, so that a mistyped number cannot fill the memory.
_MOST_VALUES = 100_000_000


class ProbabilisticForecaster(StreamForecaster):
    """Quantiles, densities, storm probabilities and joint paths, all of one distribution."""

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        raise NotImplementedError

    @property
    def known_as_(self) -> Hashable:
        """The name of the series' quantity; None if its step or values are not that quantity's."""
        raise NotImplementedError

    def _distribution(self, leads: np.ndarray, X: pd.DataFrame | None) -> Distribution:
        """Return the distribution of these leads from the cutoff."""
        raise NotImplementedError

    def _nowcast(self) -> tuple[pd.Index, Forecasts | None]:
        """Return the times whose target is estimated from newer inputs, and those estimates."""
        return self.cutoff[:0], None

    def _rows(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> Horizon:
        return Horizon.after(fh, self.cutoff)

    def _future(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> Horizon:
        rows = self._rows(fh, X)
        if rows.steps.min() < 1:
            raise NotImplementedError(
                f"{type(self).__name__} can not perform in-sample prediction but of point values."
            )
        return rows

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: Any, alpha: list[float]
    ) -> pd.DataFrame:
        rows = self._future(fh, X)
        quantiles = rows.pick(self._distribution(rows.leads, X).quantiles(np.array(alpha)))
        columns = self._get_columns("predict_quantiles", alpha=alpha)
        return pd.DataFrame(quantiles, rows.index, columns)

    def _predict_var(
        self, fh: ForecastingHorizon, X: Any = None, cov: bool = False
    ) -> pd.DataFrame:
        if cov:
            raise NotImplementedError("For a covariance, take that of sample_paths().")
        rows = self._future(fh, X)
        variance = rows.pick(self._distribution(rows.leads, X).variance())
        return pd.DataFrame(variance, rows.index, self._get_columns("predict_var"))

    def predict_proba(self, fh: Any = None, X: Any = None, marginal: bool = True) -> Any:
        """Return the distribution of each forecast as an skpro object."""
        fh = self._horizon(fh)
        if not self._is_vectorized:
            return super().predict_proba(fh, X, marginal)
        from sktime_bel.distributions.proba import Predictive

        return Predictive.of(self._each_forecast("_proba_table", X, fh=fh))

    def _predict_proba(self, fh: ForecastingHorizon, X: Any, marginal: bool = True) -> Any:
        from sktime_bel.distributions.proba import Predictive

        return Predictive.of(self._proba_table(fh, X))

    def _proba_table(self, fh: ForecastingHorizon, X: Any = None) -> pd.DataFrame:
        """Return what `Predictive.of` takes, in a table that can be joined with other series'."""
        rows = self._future(self._horizon(fh), X)
        found = self._distribution(rows.leads, X)
        support = np.broadcast_arrays(rows.series, *vars(found.support.take(rows.series)).values())
        values = np.column_stack([rows.pick(found.unbounded(LOG_ODDS)), *support[1:]])
        columns = pd.MultiIndex.from_product([self._get_columns("predict"), range(values.shape[1])])
        return pd.DataFrame(values, rows.index, columns)

    def predict_exceedance(
        self,
        threshold: float | str,
        side: str | None = None,
        fh: Any = None,
        X: Any = None,
        *,
        within: bool = False,
    ) -> pd.Series:
        """Return the probability of reaching the threshold or going beyond it, at each lead.

        ``side`` is ``"above"`` or ``"below"``; None is where the quantity's storms lie, and
        otherwise above. A series named ``kp`` or ``dst`` also takes thresholds such as ``"G1"``,
        ``"5-"`` or ``"intense"``, and a named level has its own side. With ``within`` it is the
        probability at any step from lead 1 up to each lead.
        """
        fh = self._horizon(fh)
        if self._is_vectorized:
            asked = {"threshold": threshold, "side": side, "within": within}
            return self._each_forecast("predict_exceedance", X, fh=fh, **asked)
        level, side = parse_event(threshold, side, self.known_as_)
        X = self._check_X(X)[0]
        rows = self._future(fh, X)
        steps = _settings.steps_for(rows.leads, within)
        chances = self._distribution(steps, X).exceedance(level, side, within)
        return pd.Series(rows.pick(chances, steps), rows.index, name="probability")

    def nowcast(
        self,
        coverage: float | None = None,
        threshold: float | str | None = None,
        side: str | None = None,
    ) -> pd.DataFrame:
        """Return the target's missing values up to the cutoff, as newer inputs tell them.

        These are at most the last 24, or a day of shorter steps, and none if the cutoff's own value
        is known. The column ``y_pred`` is joined by ``lower`` and ``upper`` for a coverage, and by
        ``probability`` for a threshold.
        """
        self.check_is_fitted()
        if self._is_vectorized:
            return self._each("nowcast", {}, coverage=coverage, threshold=threshold, side=side)
        return self._estimates(*self._nowcast(), coverage, threshold, side)

    def _estimates(
        self,
        index: pd.Index,
        found: Forecasts | None,
        coverage: float | None,
        threshold: float | str | None,
        side: str | None,
    ) -> pd.DataFrame:
        """Return the table of forecasts that have one lead each."""
        if found is None or (coverage is None and threshold is None):
            return pd.DataFrame({"y_pred": found.parts["y_pred"][:, 0] if found else []}, index)
        return self._table(found.distribution(), index, coverage, threshold, side)

    def _table(
        self,
        found: Distribution,
        index: pd.Index,
        coverage: float | None,
        threshold: float | str | None,
        side: str | None,
    ) -> pd.DataFrame:
        level = None
        if threshold is not None:
            level, side = parse_event(threshold, side, self.known_as_)
        columns = {"y_pred": found.forecast} | found.columns(coverage, level, side or "", False)
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)

    def distribution_since_observed(self, n_leads: int) -> tuple[pd.Index, Distribution]:
        """Return the times of any nowcasts and of so many leads, and their joint distribution."""
        past, nowcasts = self._nowcast()
        ahead = timegrid.steps_after(self.cutoff, n_leads)
        forecasts = self._distribution(np.arange(1, n_leads + 1), None)
        if not nowcasts:
            return ahead, forecasts
        return past.append(ahead), forecasts.after(nowcasts.distribution())

    def sample_paths(
        self, n_paths: int = 1000, fh: Any = None, X: Any = None, *, random_state: Any = None
    ) -> pd.DataFrame:
        """Return equally likely futures: a column for each, with the rows of ``predict``.

        Each lead has the distribution of ``predict_quantiles``, and the leads go together as the
        held-out errors did. So do the series of a pool.
        """
        fh = self._horizon(fh)
        rng = check_random_state(random_state)
        if self._is_vectorized:
            return self._each_forecast("sample_paths", X, fh=fh, n_paths=n_paths, random_state=rng)
        X = self._check_X(X)[0]
        rows = self._future(fh, X)
        _settings.check_count(n_paths, "n_paths", _MOST_VALUES // len(rows.steps))
        paths = self._distribution(rows.leads, X).paths(n_paths, rng)
        return pd.DataFrame(rows.pick(paths), rows.index).rename_axis(columns="path")

    def _horizon(self, fh: Any) -> ForecastingHorizon:
        self.check_is_fitted()
        return self._check_fh(fh)
