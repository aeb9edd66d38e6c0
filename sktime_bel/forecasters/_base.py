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

from sktime_bel.context import Piece, Season, without_parts
from sktime_bel.forecasters import _panels, _settings
from sktime_bel.forecasters._distribution import Distribution
from sktime_bel.forecasters._history import History
from sktime_bel.forecasters._in_sample import past_rows, residuals
from sktime_bel.forecasters._nowcast import LONGEST
from sktime_bel.forecasters._plan import Plan
from sktime_bel.forecasters._pool import Pool, histories_of
from sktime_bel.forecasters._readable import ReadableForecaster
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._rows import Rows
from sktime_bel.forecasters._tiers import Forecasts
from sktime_bel.protocols import LearnsOnline
from sktime_bel.quantities import check_side, is_known

KnownAhead = Sequence[Hashable] | None
Context = Sequence[Piece] | str | None
Periods = Sequence[int] | int | str | None
OptionalBounds = tuple[float | None, float | None] | None

SEEDED = {"capability:random_state": True, "property:randomness": "derandomized"}

_HOOKS = ("_regressor", "_fit", "_update", "_predict")
_STRATEGIES = ("auto", "recursive", "direct")


class BaseWindowForecaster(ReadableForecaster):
    """A regressor on lag windows as a forecaster; `WindowForecaster` describes the parameters.

    A named forecaster sets ``_regressor_class``, and takes that class's settings as parameters.
    """

    _regressor_class: ClassVar[Any]
    _anchoring: ClassVar[bool] = True
    _screens_origin: ClassVar[bool] = True
    _tags: ClassVar[dict[str, Any]] = {
        "capability:exogenous": True,
        "capability:categorical_in_X": False,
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
        if isinstance(y, pd.Series):
            history = History.of(y, X)
            self._reduction = Reduction.fit(history, self._plan([history], fh))
        else:
            histories = histories_of(y, X)
            plan = self._plan(list(histories.values()), fh)
            self._reduction = Pool.fit(histories, plan, list(y.index.names))
        self._said_fixed = False
        self._said_unused: set[Hashable] = set()
        return self

    def _plan(self, histories: list[History], fh: ForecastingHorizon | None) -> Plan:
        if self.pooling not in ("local", "global"):
            raise ValueError(f"pooling must be 'local' or 'global', got {self.pooling!r}.")
        if self.strategy not in _STRATEGIES:
            raise ValueError(f"strategy must be one of {_STRATEGIES}, got {self.strategy!r}.")
        steps = [_settings.steps_of(fh, history.index) for history in histories if fh is not None]
        told = {lead for own in steps for lead in own[own > 0].tolist()}
        told = told or ({1} if self.strategy == "direct" else set())
        if self.max_lead is not None:
            longest = _settings.check_count(self.max_lead, "max_lead", _settings.MAX_LEAD)
            told |= set() if self.strategy == "direct" else set(range(1, longest + 1))
        regressor, context = self._regressor(), _settings.check_context(self.context)
        if context == "auto" and getattr(regressor, "partition", None) == "grid":
            context = []  # A grid doubles its rules with each column.
        periods = _settings.check_periods(self.sp)
        if periods and context != "auto" and not any(isinstance(p, Season) for p in context or []):
            context = [*(context or []), Season()]
        if isinstance(context, list):
            context = [
                replace(p, periods=periods) if isinstance(p, Season) and p.periods is None else p
                for p in context
            ]
        return Plan(
            regressor,
            _settings.check_count(self.window_length, "window_length"),
            self.strategy,
            context,
            periods,
            sorted(told),
            _settings.known_columns(self.known_ahead, histories[0].inputs),
            None if self.bounds is None else _settings.check_bounds(self.bounds),
            _settings.check_flag(self.calibrate, "calibrate"),
            self._anchoring,
            _settings.check_flag(self.screen, "screen"),
            not self._screens_origin,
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
    def known_as_(self) -> Hashable:
        return self._reduction.history.known_as

    @property
    def inputs_(self) -> list[Hashable]:
        """The columns of X that ``update`` must be given."""
        return list(self._reduction.history.inputs)

    @property
    def longest_delay_(self) -> int:
        """For how many steps a nowcast draws on the last observation; 0 if it makes none."""
        return LONGEST if self._reduction.fitted.nowcasters else 0

    def _update(self, y: Any, X: pd.DataFrame | None, update_params: bool = True) -> Self:
        if isinstance(y, pd.Series) == isinstance(self._reduction, Pool):
            raise ValueError("update needs what fit had: one series, or a panel.")
        self._reduction = self._reduction.updated(*self._with_times(y, X), update_params)
        if isinstance(y, pd.Series):
            self._set_cutoff(self._reduction.history.index[-1:])
        self._say_if_fixed(update_params)
        return self

    def _say_if_fixed(self, update_params: bool) -> None:
        if (
            update_params
            and not self._said_fixed
            and not self._reduction.tiers[0].offers(LearnsOnline)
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
        target_delay: int = 0,
        alpha: ArrayLike | None = None,
    ) -> dict[str, np.ndarray]:
        """Forecast from many origins at once, as if updated up to each, and stay unchanged.

        ``y`` and ``X`` continue the fitted series, and ``origins`` are increasing times from the
        cutoff on. Returns arrays of (origin, lead), NaN where the window is empty: ``y_pred``,
        with ``lower`` and ``upper`` for a coverage and ``probability`` for a threshold. A
        ``target_delay`` of up to ``longest_delay_`` hides so many of each origin's last targets.
        Probabilities ``alpha`` add their ``quantiles``, as (origin, lead, probability).
        """
        self.check_is_fitted()
        side, reduction = check_side(side, self.known_as_), self._reduction
        if isinstance(reduction, Pool):
            raise TypeError(
                "forecast_origins takes one series. For a panel, use sktime's evaluate."
            )
        history = reduction.history.extended(y, X)
        positions, leads = history.index.get_indexer(origins), np.asarray(leads, dtype=np.int64)
        if not 0 <= target_delay <= self.longest_delay_:
            raise ValueError(f"target_delay must be from 0 to {self.longest_delay_}.")
        if (np.diff(positions - target_delay, prepend=len(reduction.history.index) - 1) < 0).any():
            raise ValueError(f"origins must be increasing times of y, from {self.cutoff[0]} on.")
        _settings.check_count(int(leads.min()), "Each lead")
        steps = _settings.steps_for(leads, within)
        probable = not (coverage is None and threshold is None and alpha is None)
        if not probable:
            # So that none is kept up to date.
            reduction = replace(reduction, fitted=replace(reduction.fitted, calibrators=[]))
        runs = []
        for found in reduction.from_origins(history, positions, steps, update_params, target_delay):
            runs.append({"y_pred": found.parts["y_pred"]})
            if probable:
                distribution = reduction.fitted.distribution(found)
                runs[-1] |= distribution.columns(coverage, threshold, side, within, alpha)
        copy(self)._say_if_fixed(update_params)
        result = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        return {name: values[:, leads - 1] for name, values in result.items()} if within else result

    def _rows(self, fh: ForecastingHorizon) -> Rows:
        indexes = {key: member.history.index for key, member in self._reduction.members.items()}
        return Rows.of(fh, indexes, getattr(self._reduction, "levels", None))

    def _forecast(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        if X is not None:
            self._say_if_unused(X)
        return self._reduction.from_cutoff(leads, X, components)

    def _say_if_unused(self, X: pd.DataFrame) -> None:
        """Warn, once, of future values that the user may take for part of the forecast."""
        known = {self.inputs_[column - 1] for column in self._reduction.tiers[0].layout.known}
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
        return self._reduction.fitted.distribution(self._forecast(leads, X))

    def _nowcast(self) -> tuple[pd.Index, Distribution | None]:
        if self._is_vectorized or isinstance(self._reduction, Pool):
            raise TypeError("A nowcast takes a forecaster of one series.")
        return self._reduction.nowcast()

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> Any:
        rows = self._rows(fh)
        future = rows.steps > 0
        values = np.empty(len(future)) if future.all() else past_rows(self._reduction, rows)
        if future.any():
            values[future] = rows.pick(self._forecast(rows.leads, X).parts["y_pred"])[future]
        y_pred = pd.Series(values, rows.index, name=self.target_)
        return y_pred.to_frame(self.target_) if isinstance(self._reduction, Pool) else y_pred

    def predict_residuals(self, y: Any = None, X: Any = None) -> Any:
        """Return each observation less its forecast: up to the cutoff, that from the step before.

        ``y`` may hold any rows of the series. None takes the latest 500, which the forecaster
        keeps. The series' first rows, which lack a window, are NaN.
        """
        self.check_is_fitted()
        if y is None and self.get_config()["remember_data"]:
            y, X = self._y, getattr(self, "_X", None)
        if self._is_vectorized:
            return _panels.residuals(self.forecasters_, self._y_metadata["scitype"], y, X)
        if isinstance(y, np.ndarray):  # Rows without times are those of the horizon, as in sktime.
            return super().predict_residuals(y, X)
        table = isinstance(y, pd.DataFrame) and not isinstance(self._reduction, Pool)
        errors = residuals(self._reduction, y.iloc[:, 0] if table else y, X)
        return errors.to_frame(y.columns[0]) if table else errors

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
