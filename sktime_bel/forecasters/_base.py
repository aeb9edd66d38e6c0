"""The reduction behind sktime's interface."""

import warnings
from collections.abc import Hashable, Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.context import Piece
from sktime_bel.forecasters import _panels, _settings
from sktime_bel.forecasters._calibration import Distribution
from sktime_bel.forecasters._fitting import fit_reduction
from sktime_bel.forecasters._history import GapError, History
from sktime_bel.forecasters._plan import Plan
from sktime_bel.forecasters._reduction import Forecasts
from sktime_bel.forecasters._stream import StreamForecaster
from sktime_bel.quantities import parse_event

KnownAhead = Sequence[Hashable] | None
Context = Sequence[Piece] | str | None
OptionalBounds = tuple[float | None, float | None] | None

SEEDED = {"capability:random_state": True, "property:randomness": "derandomized"}

_STRATEGIES = ("auto", "recursive", "direct")
# Equally likely outcomes that stand for a predictive distribution.
_N_OUTCOMES = 1000


class BaseWindowForecaster(StreamForecaster):
    """A regressor on lag windows as a forecaster; `WindowForecaster` describes the parameters.

    A named forecaster sets ``_regressor_class``, and takes that class's settings as parameters.
    """

    _regressor_class: ClassVar[Any]
    _tags: ClassVar[dict[str, Any]] = {
        "authors": "sktime_bel developers",
        "maintainers": "sktime_bel developers",
        "capability:exogenous": True,
        "capability:categorical_in_X": False,
        "capability:insample": False,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
        "requires-fh-in-fit": False,
        "X-y-must-have-same-index": False,
    }

    def __init__(
        self,
        window_length: int = 4,
        strategy: str = "recursive",
        known_ahead: KnownAhead = None,
        bounds: OptionalBounds = None,
        calibrate: bool = True,
        max_lead: int | None = None,
        context: Context = None,
    ) -> None:
        self.context = context
        self.window_length = window_length
        self.strategy = strategy
        self.known_ahead = known_ahead
        self.bounds = bounds
        self.calibrate = calibrate
        self.max_lead = max_lead
        super().__init__()

    def __dynamic_tags__(self) -> None:
        direct = self.strategy == "direct"
        self.set_tags(
            **{
                "requires-fh-in-fit": direct,
                "capability:non_contiguous_X": direct or self.known_ahead is None,
            }
        )

    def _regressor(self) -> Any:
        regressor = self._regressor_class()
        shared = regressor.get_params().keys() & self.get_params(deep=False).keys()
        return regressor.set_params(**{name: getattr(self, name) for name in shared})

    def _fit(self, y: pd.Series, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        history = History.of(y, X)
        self._reduction = fit_reduction(history, self._plan(history, fh))
        self._said_fixed = False
        return self

    def _plan(self, history: History, fh: ForecastingHorizon | None) -> Plan:
        if self.strategy not in _STRATEGIES:
            raise ValueError(f"strategy must be one of {_STRATEGIES}, got {self.strategy!r}.")
        if not isinstance(self.calibrate, bool | np.bool_):
            raise ValueError(f"calibrate must be True or False, got {self.calibrate!r}.")
        told = set() if fh is None else set(_settings.leads_of(fh, history.index).tolist())
        if self.max_lead is not None:
            longest = _settings.check_count(self.max_lead, "max_lead", _settings.MAX_LEAD)
            told |= set() if self.strategy == "direct" else set(range(1, longest + 1))
        regressor, context = self._regressor(), _settings.check_context(self.context)
        if context == "auto" and getattr(regressor, "partition", None) == "grid":
            context = []  # A grid doubles its rules with each column.
        return Plan(
            regressor,
            _settings.check_count(self.window_length, "window_length"),
            self.strategy,
            context,
            sorted(told),
            _settings.known_columns(self.known_ahead, history.inputs),
            _settings.check_bounds(self.bounds),
            self.calibrate,
        )

    @property
    def context_(self) -> list[Piece] | None:
        """The pieces of context in use, with their settings; None for the bare window."""
        pieces = self._reduction.tiers[0].layout.pieces
        return None if pieces is None else list(pieces)

    @property
    def regressors_(self) -> dict[int, Any]:
        """The fitted regressors by lead; the recursive strategy has lead 1 only."""
        return dict(self._reduction.tiers[0].models)

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._reduction.history.name

    @property
    def inputs_(self) -> list[Hashable]:
        """The columns of X that ``update`` must be given."""
        return list(self._reduction.history.inputs)

    def _update(self, y: pd.Series, X: pd.DataFrame | None, update_params: bool = True) -> Self:
        history = self._reduction.history.extended(*self._with_times(y, X))
        self._reduction = self._reduction.updated(history, update_params)
        self._set_cutoff(self._reduction.history.index[-1:])
        self._say_if_fixed(update_params)
        return self

    def _say_if_fixed(self, update_params: bool) -> None:
        if (
            update_params
            and not self._said_fixed
            and not self._reduction.tiers[0].offers("partial_fit")
        ):
            self._said_fixed = True
            warnings.warn(
                f"{type(self._regressor()).__name__} has no partial_fit, so it stays as it was "
                "fitted. To refit it on new data, use sktime's UpdateRefitsEvery.",
                stacklevel=4,
            )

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
        """Forecast from many origins at once, as if updated up to each, and stay unchanged.

        ``y`` and ``X`` continue the fitted series, and ``origins`` are increasing times from the
        cutoff on. Returns arrays of (origin, lead), NaN where the window is empty: ``y_pred``,
        with ``lower`` and ``upper`` for a coverage and ``probability`` for a threshold.
        """
        self.check_is_fitted()
        history = self._reduction.history.extended(y, X)
        positions, leads = history.index.get_indexer(origins), np.asarray(leads, dtype=np.int64)
        if (np.diff(positions, prepend=len(self._reduction.history.index) - 1) < 0).any():
            raise ValueError(f"origins must be increasing times of y, from {self.cutoff[0]} on.")
        _settings.check_count(int(leads.min()), "Each lead")
        forecasts = self._reduction.forecast(history, positions, leads, learn=update_params)
        copy(self)._say_if_fixed(update_params)
        result = {"y_pred": forecasts.parts["y_pred"]}
        if coverage is not None or threshold is not None:
            distribution = self._reduction.distribution(forecasts)
        if coverage is not None:
            limits = distribution.quantiles(0.5 + np.array([-coverage, coverage]) / 2)
            result["lower"], result["upper"] = limits[..., 0], limits[..., 1]
        if threshold is not None:
            result["probability"] = distribution.exceedance(threshold, side)
        return result

    def _forecast(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, components: bool = False
    ) -> tuple[pd.Index, Forecasts]:
        """Forecast from the cutoff alone."""
        history, first = self._reduction.history, self._reduction.tiers[0]
        leads = _settings.leads_of(fh, history.index)
        times = timegrid.steps_after(history.index, leads.max())
        ahead = np.full((1, len(times), len(first.layout.known)), np.nan)
        if first.layout.known:
            steps = leads - 1 if set(leads) <= set(first.models) else np.arange(len(times))
            ahead[0, steps] = history.ahead(X, first.layout.known, times[steps])
        origin = np.array([len(history.index) - 1])
        forecasts = self._reduction.forecast(history, origin, leads, ahead, components=components)
        if forecasts.tier[0] < 0:
            raise GapError(
                f"The latest window, {history.index[-first.layout.length]} to "
                f"{history.index[-1]}, is a gap: it has no observation to forecast from."
            )
        return times if len(leads) == len(times) else times[leads - 1], forecasts

    def _distribution(self, fh: ForecastingHorizon, X: Any) -> tuple[pd.Index, Distribution]:
        times, forecasts = self._forecast(fh, X)
        return times, self._reduction.distribution(forecasts)

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.Series:
        times, forecasts = self._forecast(fh, X)
        return pd.Series(forecasts.parts["y_pred"][0], times, name=self._reduction.history.name)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: Any, alpha: list[float]
    ) -> pd.DataFrame:
        times, distribution = self._distribution(fh, X)
        columns = self._get_columns(method="predict_quantiles", alpha=alpha)
        return pd.DataFrame(distribution.quantiles(np.array(alpha))[0], times, columns)

    def _predict_var(
        self, fh: ForecastingHorizon, X: Any = None, cov: bool = False
    ) -> pd.DataFrame:
        if cov:
            raise NotImplementedError("Each lead is calibrated alone, so there is no covariance.")
        times, distribution = self._distribution(fh, X)
        variance = distribution.sample(_N_OUTCOMES)[0].var(axis=1)
        return pd.DataFrame(variance, times, self._get_columns(method="predict_var"))

    def _predict_proba(self, fh: ForecastingHorizon, X: Any, marginal: bool = True) -> Any:
        from skpro.distributions import Empirical

        times, distribution = self._distribution(fh, X)
        columns = pd.Index(self._get_columns(method="predict"))
        rows = pd.MultiIndex.from_product([range(_N_OUTCOMES), times])
        outcomes = pd.DataFrame(distribution.sample(_N_OUTCOMES)[0].T.ravel(), rows, columns)
        return Empirical(outcomes, index=times, columns=columns)

    def predict_exceedance(
        self, threshold: float | str, side: str = "above", fh: Any = None, X: Any = None
    ) -> pd.Series:
        """Return the probability of reaching the threshold or going beyond it, at each lead.

        ``side`` is ``"above"`` or ``"below"``. A series named ``kp`` or ``dst`` also takes
        thresholds such as ``"G1"``, ``"5-"`` or ``"intense"``. A named level has its own side.
        """
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._each("predict_exceedance", fh, X, threshold=threshold, side=side)
        level, side = parse_event(threshold, side, self.target_)
        times, distribution = self._distribution(fh, self._check_X(X)[0])
        return pd.Series(distribution.exceedance(level, side)[0], times, name="probability")

    def predict_components(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Return the regressor's ``predict_components`` at each lead, before ``bounds``."""
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._each("predict_components", fh, X)
        if not self._reduction.tiers[0].offers("predict_components"):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no components.")
        times, forecasts = self._forecast(fh, self._check_X(X)[0], components=True)
        return pd.DataFrame({k: v[0] for k, v in forecasts.parts.items() if k != "y_pred"}, times)

    def format_rules(self, lead: int = 1) -> str:
        """Return a neuro-fuzzy regressor's rules for one lead as if-then text."""
        self.check_is_fitted()
        if self._is_vectorized:
            raise ValueError("Each series has rules of its own: ask one of forecasters_.")
        first = self._reduction.tiers[0]
        if not first.offers("format_rules"):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no rules.")
        if lead not in first.models:
            raise ValueError(f"There are rules for the leads {sorted(first.models)}, not {lead}.")
        target = f"{first.layout.series_names[0]}[t+{lead}]"
        text = first.models[lead].format_rules(first.layout.names(lead), target)
        if scale := first.layout.scale:
            return f"{first.layout.series_names[0]} stands for its {scale.kind} here.\n{text}"
        return text

    def _each(self, method: str, fh: ForecastingHorizon, X: Any, **kwargs: Any) -> Any:
        is_panel = self._y_metadata["scitype"] != "Series"
        return _panels.each(self.forecasters_, is_panel, method, X, fh=fh, **kwargs)

    def _horizon(self, fh: Any) -> ForecastingHorizon:
        self.check_is_fitted()
        return self._check_fh(fh)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks, whose series are very short."""
        quick = {name: 1 for name in ("max_iter", "n_rules") if name in cls.get_param_names()}
        return [
            {"window_length": 2, "max_lead": 3, **quick},
            {"window_length": 1, "strategy": "direct", **quick},
        ]
