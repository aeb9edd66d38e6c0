"""The reduction behind sktime's interface."""

import warnings
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sktime.forecasting.base import ForecastingHorizon

from sktime_bel import timegrid
from sktime_bel.context import Piece
from sktime_bel.forecasters import _settings
from sktime_bel.forecasters._distribution import Distribution
from sktime_bel.forecasters._fitting import fit_reduction
from sktime_bel.forecasters._history import GapError, History
from sktime_bel.forecasters._plan import Plan
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.forecasters._reduction import Forecasts
from sktime_bel.quantities import check_side

KnownAhead = Sequence[Hashable] | None
Context = Sequence[Piece] | str | None
OptionalBounds = tuple[float | None, float | None] | None

SEEDED = {"capability:random_state": True, "property:randomness": "derandomized"}

_HOOKS = ("_regressor", "_fit", "_update", "_predict")
_STRATEGIES = ("auto", "recursive", "direct")


class BaseWindowForecaster(ProbabilisticForecaster):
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
        ours, theirs = self.get_params(deep=False), regressor.get_params().keys()
        # Unless a subclass makes its own use of them, other parameters would have no effect.
        own_use = any(
            getattr(type(self), m) is not getattr(BaseWindowForecaster, m) for m in _HOOKS
        )
        unknown = sorted(ours.keys() - theirs - set(BaseWindowForecaster.get_param_names()))
        if unknown and not own_use:
            raise ValueError(
                f"{type(self).__name__} has the parameter {unknown[0]!r}, but "
                f"{type(regressor).__name__} takes only {', '.join(theirs)}."
            )
        return regressor.set_params(**{name: ours[name] for name in theirs & ours.keys()})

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
            None if self.bounds is None else _settings.check_bounds(self.bounds),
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
        side: str | None = None,
        within: bool = False,
    ) -> dict[str, np.ndarray]:
        """Forecast from many origins at once, as if updated up to each, and stay unchanged.

        ``y`` and ``X`` continue the fitted series, and ``origins`` are increasing times from the
        cutoff on. Returns arrays of (origin, lead), NaN where the window is empty: ``y_pred``,
        with ``lower`` and ``upper`` for a coverage and ``probability`` for a threshold.
        """
        self.check_is_fitted()
        side, reduction = check_side(side, self.target_), self._reduction
        history = reduction.history.extended(y, X)
        positions, leads = history.index.get_indexer(origins), np.asarray(leads, dtype=np.int64)
        if (np.diff(positions, prepend=len(reduction.history.index) - 1) < 0).any():
            raise ValueError(f"origins must be increasing times of y, from {self.cutoff[0]} on.")
        _settings.check_count(int(leads.min()), "Each lead")
        steps = _settings.steps_for(leads, within)
        if coverage is None and threshold is None:
            reduction = replace(reduction, calibrators=[])  # So none is kept up to date.
        forecasts = reduction.forecast(history, positions, steps, learn=update_params)
        copy(self)._say_if_fixed(update_params)
        result = {"y_pred": forecasts.parts["y_pred"]}
        if coverage is not None or threshold is not None:
            result |= reduction.distribution(forecasts).columns(coverage, threshold, side, within)
        return {name: values[:, leads - 1] for name, values in result.items()} if within else result

    def _forecast(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        """Forecast from the cutoff alone."""
        history, first = self._reduction.history, self._reduction.tiers[0]
        ahead = np.full((1, leads.max(), len(first.layout.known)), np.nan)
        if first.layout.known:
            times = timegrid.steps_after(history.index, leads.max())
            steps = leads - 1 if set(leads) <= set(first.models) else np.arange(len(times))
            ahead[0, steps] = history.ahead(X, first.layout.known, times[steps])
        origin = np.array([len(history.index) - 1])
        forecasts = self._reduction.forecast(history, origin, leads, ahead, components=components)
        if forecasts.tier[0] < 0:
            raise GapError(
                f"The latest window, {history.index[-first.layout.length]} to "
                f"{history.index[-1]}, is a gap: it has no observation to forecast from."
            )
        return forecasts

    def _distribution(self, leads: np.ndarray, X: pd.DataFrame | None) -> Distribution:
        return self._reduction.distribution(self._forecast(leads, X))

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.Series:
        leads, times = self._leads(fh)
        return pd.Series(self._forecast(leads, X).parts["y_pred"][0], times, name=self.target_)

    def predict_components(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Return the regressor's ``predict_components`` at each lead, before ``bounds``."""
        fh = self._horizon(fh)
        if self._is_vectorized:
            return self._each("predict_components", fh, X)
        if not self._reduction.tiers[0].offers("predict_components"):
            raise NotImplementedError(f"{type(self._regressor()).__name__} has no components.")
        leads, times = self._leads(fh)
        forecasts = self._forecast(leads, self._check_X(X)[0], components=True)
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

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks, whose series are very short."""
        quick = {name: 1 for name in ("max_iter", "n_rules") if name in cls.get_param_names()}
        return [
            {"window_length": 2, "max_lead": 3, **quick},
            {"window_length": 1, "strategy": "direct", **quick},
        ]
