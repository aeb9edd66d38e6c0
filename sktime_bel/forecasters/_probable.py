"""The probabilistic methods of a forecaster that can give a `Distribution`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.forecasters import _panels, _settings
from sktime_bel.forecasters._distribution import N_OUTCOMES, Distribution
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

    def _distribution(self, leads: np.ndarray, X: pd.DataFrame | None) -> Distribution:
        """Return the distribution of these leads from the cutoff."""
        raise NotImplementedError

    def _leads(self, fh: ForecastingHorizon) -> tuple[np.ndarray, pd.Index]:
        """Return a horizon in steps, and as times."""
        leads = _settings.leads_of(fh, self.cutoff)
        times = timegrid.steps_after(self.cutoff, leads.max())
        return leads, times if len(leads) == len(times) else times[leads - 1]

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: Any, alpha: list[float]
    ) -> pd.DataFrame:
        leads, times = self._leads(fh)
        quantiles = self._distribution(leads, X).quantiles(np.array(alpha))[0]
        return pd.DataFrame(quantiles, times, self._get_columns("predict_quantiles", alpha=alpha))

    def _predict_var(
        self, fh: ForecastingHorizon, X: Any = None, cov: bool = False
    ) -> pd.DataFrame:
        if cov:
            raise NotImplementedError("For a covariance, take that of sample_paths().")
        leads, times = self._leads(fh)
        variance = self._distribution(leads, X).sample(N_OUTCOMES)[0].var(axis=1)
        return pd.DataFrame(variance, times, self._get_columns("predict_var"))

    def _predict_proba(self, fh: ForecastingHorizon, X: Any, marginal: bool = True) -> Any:
        from sktime_bel.forecasters._proba import Predictive

        leads, times = self._leads(fh)
        found = self._distribution(leads, X)
        quantiles = found.forecast.T + found.spread.T * found.shapes[found.table[0]]
        low, high = found.bounds.ravel()
        rows, columns = np.arange(len(leads))[:, None], pd.Index(self._get_columns("predict"))
        return Predictive(rows, quantiles, (low, high), found.lattice, times, columns)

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
            return self._each("predict_exceedance", fh, X, **asked)
        level, side = parse_event(threshold, side, self.target_)
        leads, times = self._leads(fh)
        steps = _settings.steps_for(leads, within)
        chances = self._distribution(steps, self._check_X(X)[0]).exceedance(level, side, within)
        return pd.Series(chances[0, np.isin(steps, leads)], times, name="probability")

    def sample_paths(
        self, n_paths: int = 1000, fh: Any = None, X: Any = None, *, random_state: Any = None
    ) -> pd.DataFrame:
        """Return equally likely futures: a column for each, with the rows of ``predict``.

        Each lead has the distribution of ``predict_quantiles``, and the leads go together as the
        held-out errors did.
        """
        fh, rng = self._horizon(fh), check_random_state(random_state)
        _settings.check_count(n_paths, "n_paths", _MOST_VALUES // len(fh))
        if self._is_vectorized:
            return self._each("sample_paths", fh, X, n_paths=n_paths, random_state=rng)
        leads, times = self._leads(fh)
        paths = self._distribution(leads, self._check_X(X)[0]).paths(n_paths, rng)
        return pd.DataFrame(paths, times).rename_axis(columns="path")

    def _each(self, method: str, fh: ForecastingHorizon, X: Any, **kwargs: Any) -> Any:
        is_panel = self._y_metadata["scitype"] != "Series"
        return _panels.each(self.forecasters_, is_panel, method, X, fh=fh, **kwargs)

    def _horizon(self, fh: Any) -> ForecastingHorizon:
        self.check_is_fitted()
        return self._check_fh(fh)
