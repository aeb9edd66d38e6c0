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

from sktime_bel import storage
from sktime_bel.context import Piece, without_parts
from sktime_bel.distributions import Distribution
from sktime_bel.engine import Forecasts, Plan, Request
from sktime_bel.forecasters import _panels, _settings
from sktime_bel.forecasters._fitted import Fitted, histories_of
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._horizon import Horizon
from sktime_bel.forecasters._in_sample import past_rows, residuals
from sktime_bel.forecasters._readable import ReadableForecaster
from sktime_bel.forecasters._sktime import IN_PANEL
from sktime_bel.protocols import LearnsOnline
from sktime_bel.quantities import check_side, is_known

KnownAhead = Sequence[Hashable] | None
Context = Sequence[Piece] | str | None
Periods = Sequence[int] | int | str | None
OptionalBounds = tuple[float | None, float | None] | None

SEEDED = {"capability:random_state": True, "property:randomness": "derandomized"}

_HOOKS = ("_regressor", "_fit", "_update", "_predict")


class BaseWindowForecaster(ReadableForecaster):
    """A regressor on lag windows as a forecaster; `WindowForecaster` describes the parameters.

    A named forecaster sets ``_regressor_class``, and takes that class's settings as parameters.
    """

    _regressor_class: ClassVar[Any]
    _anchoring: ClassVar[bool] = True
    _screens_origin: ClassVar[bool] = True
    _tags: ClassVar[dict[str, Any]] = {
        "capability:exogenous": True,
        "capability:categorical_in_X": True,
        "capability:insample": True,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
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
        sp: Periods = "auto",
        pooling: str = "local",
        screen: bool = True,
    ) -> None:
        self.screen = screen
        self.context = context
        self.sp = sp
        self.pooling = pooling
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
        if self.pooling == "global":
            frames = ["pd-multiindex", "pd_multiindex_hier"]
            self.set_tags(
                y_inner_mtype=["pd.Series", *frames], X_inner_mtype=["pd.DataFrame", *frames]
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

    def _fit(self, y: Any, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        levels, histories = (
            None if isinstance(y, pd.Series) else list(y.index.names),
            histories_of(y, X),
        )
        plan = self._plan(list(histories.values()), fh, pooled=levels is not None)
        self._fitted = Fitted.fit(histories, plan, levels)
        self._set_cutoff(self._fitted.cutoff)
        self._said_fixed = False
        self._said_unused: set[Hashable] = set()
        return self

    def _convert(self) -> None:
        if old := self.__dict__.pop("_reduction", None):
            reduction, indexes, levels = storage.reduction_from(
                old, _settings.check_periods(self.sp)
            )
            pairs = zip(indexes.items(), reduction.states, strict=True)
            self._fitted = Fitted(reduction, {k: History(i, s.rows) for (k, i), s in pairs}, levels)

    def _plan(self, histories: list[History], fh: ForecastingHorizon | None, pooled: bool) -> Plan:
        regressor, leads = (
            self._regressor(),
            _settings.leads_to_fit(fh, histories, self.strategy, self.max_lead),
        )
        periods = _settings.check_periods(self.sp)
        if self.pooling not in ("local", "global"):
            raise ValueError(f"pooling must be 'local' or 'global', got {self.pooling!r}.")
        return Plan(
            regressor,
            _settings.check_count(self.window_length, "window_length"),
            self.strategy,
            _settings.pieces_of(self.context, periods, regressor),
            periods,
            leads,
            _settings.known_columns(self.known_ahead, histories[0]),
            None if self.bounds is None else _settings.check_bounds(self.bounds),
            _settings.check_flag(self.calibrate, "calibrate"),
            self._anchoring,
            _settings.check_flag(self.screen, "screen"),
            not self._screens_origin,
            pooled,
        )

    @property
    def context_(self) -> list[Piece] | None:
        """The pieces of context in use, with their settings; None for the bare window."""
        pieces = self._fitted.reduction.states[0].contexts[0].pieces
        return None if pieces is None else list(pieces)

    @property
    def regressors_(self) -> dict[int, Any]:
        """The fitted regressors by lead; in BELFIS's model for all leads, the amygdala's."""
        return dict(self._fitted.reduction.predictors[0].head.models)

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._fitted.history.name

    @property
    def known_as_(self) -> Hashable:
        return self._fitted.history.known_as

    @property
    def inputs_(self) -> list[Hashable]:
        """The columns of X that ``update`` must be given."""
        return list(self._fitted.history.inputs)

    @property
    def longest_delay_(self) -> int:
        """For how many steps a nowcast draws on the last observation; 0 if it makes none."""
        return self._fitted.reduction.longest_delay

    def _update(self, y: Any, X: pd.DataFrame | None, update_params: bool = True) -> Self:
        fitted, plan = self._fitted, None
        if fitted.levels is not None and y.index.nlevels > 1:
            plan = self._plan([fitted.history], None, pooled=True)
        self._fitted = fitted.updated(*self._with_times(y, X), update_params, plan)
        self._set_cutoff(self._fitted.cutoff)
        self._say_if_fixed(update_params)
        return self

    def freeze_after(self, lead: int) -> Self:
        """Let ``update`` teach a model for all leads only up to this one. Its file shrinks."""
        self.check_is_fitted()
        reduction = self._fitted.reduction.frozen_after(_settings.check_count(lead, "lead"))
        self._fitted = replace(self._fitted, reduction=reduction)
        return self

    def _say_if_fixed(self, update_params: bool) -> None:
        if (
            update_params
            and not self._said_fixed
            and not self._fitted.reduction.predictors[0].head.offers(LearnsOnline)
        ):
            self._said_fixed = True
            warnings.warn(
                f"{type(self._regressor()).__name__} has no partial_fit, so it stays as it was "
                "fitted. To refit it on new data, use sktime's UpdateRefitsEvery.",
                stacklevel=4,
            )

    def forecast_origins(
        self,
        y: Any,
        X: pd.DataFrame | None,
        origins: pd.Index,
        leads: ArrayLike,
        *,
        update_params: bool = False,
        coverage: float | None = None,
        threshold: float | None = None,
        side: str | None = None,
        within: bool = False,
        target_delay: int = 0,
        alpha: ArrayLike | None = None,
    ) -> dict[str, np.ndarray]:
        """Forecast from many origins at once, as if updated up to each, and stay unchanged.

        ``y`` and ``X`` continue the fitted series, and ``origins`` are increasing times from the
        cutoff on. Returns arrays of (origin, lead), NaN where the window is empty: ``y_pred``,
        with ``lower`` and ``upper`` for a coverage and ``probability`` for a threshold. A
        ``target_delay`` of up to ``longest_delay_`` hides so many of each origin's last targets.
        Probabilities ``alpha`` add their ``quantiles``, as (origin, lead, probability).

        For a panel, ``origins`` is an index like that of ``y``, or times that every series has.
        The origins then follow one another series by series.
        """
        self.check_is_fitted()
        leads, by_series = np.asarray(leads, dtype=np.int64), _panels.origins_by_series(y, origins)
        _settings.check_count(int(leads.min()), "Each lead")
        asked: dict[str, Any] = {
            "coverage": coverage,
            "threshold": threshold,
            "within": within,
            "alpha": alpha,
        }
        if self._is_vectorized:
            asked |= {"side": side, "update_params": update_params, "target_delay": target_delay}
            return _panels.forecast_origins(self.forecasters_, y, X, by_series, leads, **asked)
        if not 0 <= target_delay <= self.longest_delay_:
            raise ValueError(f"target_delay must be from 0 to {self.longest_delay_}.")
        asked["side"], fitted = check_side(side, self.known_as_), self._fitted
        probable = not (coverage is None and threshold is None and alpha is None)
        if not probable:
            fitted = replace(fitted, reduction=fitted.reduction.without_intervals())
        request = Request(
            _settings.steps_for(leads, within), learn=update_params, delay=target_delay
        )
        result: dict[str, np.ndarray] = {}
        n_origins = sum(map(len, by_series.values()))
        for places, run in fitted.from_origins(y, X, by_series, request):
            for chunk, found in run.in_chunks():
                columns = found.distribution().columns(**asked) if probable else {}
                for name, values in {"y_pred": found.parts["y_pred"], **columns}.items():
                    if name not in result:
                        result[name] = np.empty((n_origins, *values.shape[1:]))
                    result[name][places[chunk]] = values
        copy(self)._say_if_fixed(update_params)
        return {name: values[:, leads - 1] for name, values in result.items()} if within else result

    def predict_scenario(
        self,
        X: pd.DataFrame,
        coverage: float | None = None,
        threshold: float | str | None = None,
        side: str | None = None,
    ) -> pd.Series | pd.DataFrame:
        """Forecast each row of supposed inputs after the cutoff, and stay unchanged.

        An input that ``X`` leaves out stays as it was last observed, but the solar wind's
        ``b`` and ``pressure`` follow the others. A NaN is unknown. With a coverage or a threshold
        the result is a table, as from `nowcast`.
        """
        self.check_is_fitted()
        X = pd.DataFrame(X)
        if self._is_vectorized:
            asked = {"coverage": coverage, "threshold": threshold, "side": side}
            return self._each("predict_scenario", {"X": X}, **asked)
        table = self._estimates(*self._fitted.scenario(X), coverage, threshold, side)
        return table["y_pred"].rename(self.target_) if table.shape[1] == 1 else table

    def _rows(self, fh: ForecastingHorizon) -> Horizon:
        indexes = {key: history.index for key, history in self._fitted.histories.items()}
        return Horizon.of(fh, indexes, self._fitted.levels)

    def _forecast(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        if X is not None:
            self._say_if_unused(X)
        return self._fitted.from_cutoff(leads, X, components, IN_PANEL in self.get_config())

    def _say_if_unused(self, X: pd.DataFrame) -> None:
        """Warn, once, of future values that the user may take for part of the forecast."""
        owners = self._fitted.history.owners
        known = {owners[column - 1] for column in self._fitted.reduction.predictors[0].layout.known}
        inputs = [name for name in without_parts(self.inputs_) if name in X]
        # The future of a measured quantity is there by accident, as in sktime's `evaluate`.
        names = [n for n in inputs if n not in known | self._said_unused and not is_known(n)]
        if names:
            future = X.loc[X.index.get_level_values(-1) > self.cutoff[0], names]
            if unused := [name for name in names if future[name].notna().any()]:
                self._said_unused.update(unused)
                warnings.warn(
                    f"The future values of {unused} in X are not used. If they really are known "
                    f"in advance, fit with known_ahead={unused}.",
                    stacklevel=5,
                )

    def _distribution(self, leads: np.ndarray, X: pd.DataFrame | None) -> Distribution:
        return self._forecast(leads, X).distribution()

    def _nowcast(self) -> tuple[pd.Index, Forecasts | None]:
        return self._fitted.nowcast()

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> Any:
        rows = self._rows(fh)
        future = rows.steps > 0
        values = np.empty(len(future)) if future.all() else past_rows(self._fitted, rows)
        if future.any():
            values[future] = rows.pick(self._forecast(rows.leads, X).parts["y_pred"])[future]
        y_pred = pd.Series(values, rows.index, name=self.target_)
        return y_pred if self._fitted.levels is None else y_pred.to_frame(self.target_)

    def predict_residuals(self, y: Any = None, X: Any = None) -> Any:
        """Return each observation less its forecast: up to the cutoff, that from the step before.

        ``y`` may hold any rows of the series. None takes the latest 500, which the forecaster
        keeps. The series' first rows, which lack a window, are NaN.
        """
        self.check_is_fitted()
        if y is None and self.get_config()["remember_data"]:
            y, X = self._y, getattr(self, "_X", None)
        if self._is_vectorized:
            table = pd.DataFrame(self._each("predict_residuals", {"y": y, "X": X}))
            return table if y is None else table.reindex(y.index)
        if isinstance(y, np.ndarray):  # Rows without times are those of the horizon, as in sktime.
            return super().predict_residuals(y, X)
        if isinstance(y, pd.DataFrame):
            return residuals(self._fitted, y.iloc[:, 0], X).to_frame(y.columns[0])
        errors = residuals(self._fitted, y, X)
        return errors if self._fitted.levels is None else errors.to_frame(self.target_)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return settings for sktime's checks: one set with context, and one without."""
        defaults = cls.get_param_defaults()
        quick = {name: 1 for name in ("max_iter", "n_rules", "ridge") if name in defaults}
        other = (
            {"context": None if defaults["context"] else "auto"} if "context" in defaults else {}
        )
        return [
            {"window_length": 2, "max_lead": 3, **quick},
            {"window_length": 1, "strategy": "direct", **other, **quick},
        ]
