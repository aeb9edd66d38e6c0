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

from sktime_bel.context import Piece
from sktime_bel.distributions import Distribution
from sktime_bel.engine import UNSERVED, Forecasts, Request, Settings
from sktime_bel.forecasters import _in_sample, _panels, _settings
from sktime_bel.forecasters._doubts import warn_of_doubtful_inputs
from sktime_bel.forecasters._fitted import Fitted
from sktime_bel.forecasters._history import GapError, History, as_series
from sktime_bel.forecasters._horizon import Horizon, steps_by_series
from sktime_bel.forecasters._readable import ReadableForecaster
from sktime_bel.forecasters._refits import Refit, leads_to_refit
from sktime_bel.forecasters._short import ShortSeriesForecaster
from sktime_bel.forecasters._sktime import IN_PANEL
from sktime_bel.forecasters._unseen import Unseen, attributes_of
from sktime_bel.protocols import ChecksSettings, LearnsOnline, offers
from sktime_bel.quantities import check_side, is_known, parse_event

KnownAhead = Sequence[Hashable] | bool | None
Context = Sequence[Piece] | str | None
Periods = Sequence[int] | int | str | None
OptionalBounds = tuple[float | None, float | None] | None

SEEDED = {"capability:random_state": True, "property:randomness": "derandomized"}

_HOOKS = ("_regressor", "_fit", "_update", "_predict")


class BaseWindowForecaster(ReadableForecaster):
    """A regressor on lag windows as a forecaster.

    A named forecaster sets ``_regressor_class``, and takes that class's settings as parameters.

    Parameters
    ----------
    window_length : int
        How many of the latest values of the target, and of each input, the model sees.
    strategy : {"auto", "recursive", "direct"}
        How later leads are forecast. ``"auto"`` fits each lead that ``fit`` is told of, and can
        forecast any other too. ``"recursive"`` fits lead 1 alone, and ``"direct"`` forecasts only
        the leads of the ``fh`` given to ``fit``.
    context : "auto", None or list of pieces
        The features beside those latest values, such as running means and the calendar. ``"auto"``
        takes those that help on held-out rows, and models any trend and season. None adds nothing.
        The pieces are in `sktime_bel.context`.
    sp : "auto", int, list of int or None
        The seasonal periods, in steps. ``"auto"`` finds them, and None has no season.
    pooling : {"local", "global"}
        On a panel or hierarchy: a model for each series, or one for them all. Pool series that are
        short and alike.
    screen : bool
        Treat glitches as missing, and follow a jump once the next value confirms it. False takes
        each value as it stands.
    known_ahead : list of column names, True or None
        Columns of ``X`` whose future is known, such as planned promotions; True is all of them.
        ``predict`` needs their values at the times it forecasts. Other columns are read only up to
        the cutoff. Any input may be boolean, or hold names.
    bounds : (low, high) or None
        The target's physical range, with None for an open end. Forecasts and intervals stay in it.
        None takes that of the quantity that the series is named as, or a floor of 0 for amounts.
    calibrate : bool
        Prepare intervals and probabilities in ``fit``. False can be several times faster, and the
        point forecasts are the same.
    max_lead : int or None
        Fit as if ``fh`` held every lead up to this one. The direct strategy ignores it.

    Attributes
    ----------
    target_ : hashable
        The series' name.
    inputs_ : list
        The columns of ``X`` that are used.
    known_as_ : hashable or None
        The quantity, such as ``"kp"``, whose physics the series was given.
    context_ : list of pieces or None
        The features that were chosen or given.
    anchor_ : DataFrame or None
        The trend, seasons and input effects that the model corrects, if the series has any.
    rules_weight_ : Series
        By lead, how far that correction counts: 0 is the anchor alone.
    regressors_ : dict
        The fitted regressor of each lead.
    longest_delay_ : int
        For how many steps missing last values of the target can be estimated from the inputs.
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
                "capability:non_contiguous_X": direct or not self._knows_ahead,
            }
        )
        if self.pooling == "global":
            frames = ["pd-multiindex", "pd_multiindex_hier"]
            self.set_tags(
                y_inner_mtype=["pd.Series", *frames], X_inner_mtype=["pd.DataFrame", *frames]
            )

    @property
    def _knows_ahead(self) -> bool:
        return self.known_ahead is not None and self.known_ahead is not False

    def _regressor(self) -> Any:
        regressor = self._regressor_class()
        ours = self.get_params(deep=False)
        theirs = regressor.get_params().keys()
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
        history = History.of(y, X)
        steps = np.empty(0, dtype=np.int64)
        if fh is not None:
            steps = steps_by_series(fh, history.index, history.rows.last_steps)
        settings = self._settings(steps)
        known = _settings.known_columns(self.known_ahead, history.columns)
        # In a pipeline, HolidayFeatures makes a column only for the holidays among the rows at
        # hand.
        dummies = _settings.dummies_among(known, history.rows) if self.known_ahead is True else []
        self._fitted = Fitted.fit(history.with_schema(known=known, dummies=dummies), settings)
        self._set_cutoff(self._fitted.index.cutoff)
        self._said_fixed = False
        self._said_unused: set[Hashable] = set()
        return self

    def _stand_in(self) -> ShortSeriesForecaster:
        return ShortSeriesForecaster(self)

    def _settings(self, steps: np.ndarray) -> Settings:
        """Return the parameters, checked, for a horizon of these steps."""
        regressor = self._regressor()
        if offers(regressor, ChecksSettings):
            regressor.check_settings()
        periods = _settings.check_periods(self.sp)
        if self.pooling not in ("local", "global"):
            raise ValueError(f"pooling must be 'local' or 'global', got {self.pooling!r}.")
        return Settings(
            regressor=regressor,
            window_length=_settings.check_count(self.window_length, "window_length"),
            strategy=self.strategy,
            context=_settings.pieces_of(self.context, periods, regressor),
            periods=periods,
            leads=_settings.leads_to_fit(steps, self.strategy, self.max_lead),
            bounds=None if self.bounds is None else _settings.check_bounds(self.bounds),
            calibrate=_settings.check_flag(self.calibrate, "calibrate"),
            anchoring=self._anchoring,
            screen=_settings.check_flag(self.screen, "screen"),
            passive=not self._screens_origin,
        )

    @property
    def context_(self) -> list[Piece] | None:
        """The pieces of context in use, with their settings; None for the bare window."""
        return self._fitted.reduction.pieces()

    @property
    def regressors_(self) -> dict[int, Any]:
        """The fitted regressors by lead; in BELFIS's model for all leads, the amygdala's."""
        return dict(self._fitted.reduction.predictors[0].head.readable().models)

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._fitted.columns.target

    @property
    def known_as_(self) -> Hashable:
        return self._fitted.columns.schema.known_as

    @property
    def inputs_(self) -> list[Hashable]:
        """The columns of X that ``update`` must be given."""
        return self._fitted.columns.inputs

    @property
    def longest_delay_(self) -> int:
        """For how many steps a nowcast draws on the last observation; 0 if it makes none."""
        return self._fitted.reduction.longest_delay

    def _update(self, y: Any, X: pd.DataFrame | None, update_params: bool = True) -> Self:
        fitted = self._fitted
        if fitted.index.levels is not None and y.index.nlevels > 1:
            fitted = fitted.with_newcomers(y, X, self._settings(np.empty(0, dtype=np.int64)))
        y, X = self._with_times(y, X)
        if update_params and fitted.doublings():
            fitted = fitted.refitted(y, X, self._settings(leads_to_refit(self, fitted)))
        self._fitted = fitted.updated(y, X, learn=update_params)
        self._set_cutoff(self._fitted.index.cutoff)
        self._say_if_fixed(update_params)
        return self

    def freeze_after(self, lead: int) -> Self:
        """Let ``update`` teach a model for all leads only up to this one. Its file shrinks."""
        self.check_is_fitted()
        reduction = self._fitted.reduction.frozen_after(_settings.check_count(lead, "lead"))
        self._fitted = replace(self._fitted, reduction=reduction)
        return self

    def _say_if_fixed(self, update_params: bool) -> None:
        learns_online = self._fitted.reduction.predictors[0].head.offers(LearnsOnline)
        if update_params and not (learns_online or self._said_fixed):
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
        threshold: float | str | None = None,
        side: str | None = None,
        within: bool = False,
        target_delay: int = 0,
        alpha: ArrayLike | None = None,
    ) -> dict[str, np.ndarray]:
        """Forecast from many origins at once, as if updated up to each, and stay unchanged.

        ``y`` and ``X`` continue the fitted series, and ``origins`` are increasing times from the
        cutoff on. Returns arrays of (origin, lead), NaN where there is no forecast: ``y_pred``,
        with ``lower`` and ``upper`` for a coverage and ``probability`` for a threshold. A
        ``target_delay`` of up to ``longest_delay_`` hides so many of each origin's last targets.
        Probabilities ``alpha`` add their ``quantiles``, as (origin, lead, probability).

        For a panel, ``origins`` is an index like that of ``y``, or times that every series has.
        The origins then follow one another series by series.
        """
        self.check_is_fitted()
        leads = np.asarray(leads, dtype=np.int64)
        _settings.check_count(int(leads.min()), "Each lead")
        asked: dict[str, Any] = {
            "coverage": coverage,
            "threshold": threshold,
            "within": within,
            "alpha": alpha,
        }
        if self._is_vectorized:
            asked |= {"side": side, "update_params": update_params, "target_delay": target_delay}
            return _panels.forecast_origins(self.forecasters_, y, X, origins, leads, **asked)
        if not 0 <= target_delay <= self.longest_delay_:
            raise ValueError(f"target_delay must be from 0 to {self.longest_delay_}.")
        if update_params and (refit := Refit.by(origins, self._fitted, target_delay)):
            asked |= {"side": side, "update_params": True, "target_delay": target_delay}
            return refit.forecast_origins(self, y, X, origins, leads, **asked)
        asked["side"] = check_side(side, self.known_as_)
        if threshold is not None:
            asked["threshold"], asked["side"] = parse_event(threshold, side, self.known_as_)
        fitted = self._fitted
        probable = not (coverage is None and threshold is None and alpha is None)
        if not probable:
            fitted = replace(fitted, reduction=fitted.reduction.without_intervals())
        request = Request(
            _settings.steps_for(leads, within), learn=update_params, delay=target_delay
        )
        places = []
        chunks = []
        for run_places, run in fitted.from_origins(y, X, origins, request):
            places.append(run_places)
            for found in run.in_chunks() if probable else [run]:
                columns = found.distribution().columns(**asked) if probable else {}
                chunks.append({"y_pred": found.parts["y_pred"], **columns})
        order = np.concatenate(places).argsort(kind="stable")
        result = {name: np.concatenate([own[name] for own in chunks])[order] for name in chunks[0]}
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

    def _rows(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> Horizon:
        fitted = self._fitted
        horizon = Horizon.of(fh, fitted.index, fitted.last_steps)
        if horizon.steps.min() > 0 and (unseen := self._unseen(X)):
            fitted = unseen.fitted
            horizon = Horizon.of(fh, fitted.index, fitted.last_steps)
        return self._checked(fitted, horizon, X)

    def _unseen(self, X: pd.DataFrame | None) -> Unseen | None:
        """Return those series of a pool that only X has, if there are any."""
        if X is None or self._fitted.index.levels is None:
            return None
        return Unseen.of(self._fitted, X, self._settings(np.empty(0, dtype=np.int64)))

    def _checked(self, fitted: Fitted, horizon: Horizon, X: pd.DataFrame | None) -> Horizon:
        """See that X has the rows that the horizon needs. In a panel, only some series must."""
        lacking = fitted.lacks_known_inputs(horizon.series, horizon.steps, X)
        if not lacking.any():
            return horizon
        is_pooled = fitted.index.levels is not None
        if is_pooled and not lacking[horizon.steps > 0].all():
            _panels.warn_of_lacking_inputs(horizon.index[lacking > 0])
        elif IN_PANEL not in self.get_config():  # Otherwise the panel's forecaster warns.
            first = lacking.nonzero()[0][:1]
            series = horizon.series[first]
            (time,) = fitted.index.times(series, fitted.last_steps[series] + lacking[first])
            known = fitted.columns.owners_of(fitted.reduction.layouts[0].known)
            raise _panels.lacking_inputs_error(time, known)
        return replace(horizon, is_blank=lacking > 0)

    def _check_forecasts(self, forecasts: Any, X: Any) -> None:
        if not self._knows_ahead or X is None:
            return
        is_blank = pd.DataFrame(forecasts).isna().all(axis=1) & ~forecasts.index.isin(X.index)
        if is_blank.all():
            raise _panels.lacking_inputs_error(
                forecasts.index[0][-1], list(X) if self.known_ahead is True else self.known_ahead
            )
        if is_blank.any():
            _panels.warn_of_lacking_inputs(forecasts.index[is_blank])

    def _forecast(
        self, leads: np.ndarray, X: pd.DataFrame | None, components: bool = False
    ) -> Forecasts:
        if X is not None:
            self._say_if_unused(X)
        unseen = self._unseen(X)
        fitted = unseen.fitted if unseen else self._fitted
        found = fitted.from_cutoff(leads, X, components)
        warn_of_doubtful_inputs(found, fitted.columns)
        # In a panel, a series with an empty window gets NaN.
        is_alone = fitted.index.levels is None
        if is_alone and found.served_by[0] == UNSERVED and IN_PANEL not in self.get_config():
            window = fitted.index.grids[0][-fitted.reduction.layouts[0].window_length :]
            raise GapError(
                f"The latest window, {window[0]} to {window[-1]}, is a gap: it has no "
                "observation to forecast from."
            )
        return found

    def _say_if_unused(self, X: pd.DataFrame) -> None:
        """Warn, once, of future values that the user may take for part of the forecast."""
        columns = self._fitted.columns
        said = {*columns.owners_of(self._fitted.reduction.layouts[0].known), *self._said_unused}
        inputs = [name for name in columns.owners_of(columns.schema.inputs) if name in X]
        # The future of a measured quantity is there by accident, as in sktime's `evaluate`.
        names = [name for name in inputs if name not in said and not is_known(name)]
        if not names:
            return
        future = X.loc[X.index.get_level_values(-1) > self.cutoff[0], names]
        unused = [name for name in names if future[name].notna().any()]
        if unused and self._fitted.index.levels is not None:  # An attribute has no future to tell.
            attributes = columns.owners_of(attributes_of(self._fitted.reduction.state.rows))
            unused = [name for name in unused if name not in attributes]
        if unused:
            self._said_unused.update(unused)
            warnings.warn(
                f"The future values of {unused} in X are not used. If they really are known "
                f"in advance, fit with known_ahead={unused}.",
                stacklevel=5,
            )

    def _distribution(self, leads: np.ndarray, X: pd.DataFrame | None) -> Distribution:
        found = self._forecast(leads, X).distribution()
        unseen = self._unseen(X) if len(found.forecast) > len(self._fitted.last_steps) else None
        return unseen.widened(found) if unseen else found

    def _nowcast(self) -> tuple[pd.Index, Forecasts | None]:
        return self._fitted.nowcast()

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> Any:
        horizon = self._rows(fh, X)
        values = np.empty(len(horizon.steps))
        if (horizon.steps <= 0).any():
            values = _in_sample.past_rows(self._fitted, horizon)
        return self._like_y(pd.Series(self._with_future(values, horizon, X), horizon.index))

    def _with_future(self, values: np.ndarray, horizon: Horizon, X: Any) -> np.ndarray:
        """Put the forecasts from the cutoff into the horizon's future rows."""
        if len(horizon.leads) == 0:
            return values
        y_pred = horizon.pick(self._forecast(horizon.leads, X).parts["y_pred"])
        return np.where(horizon.steps > 0, y_pred, values)

    def _like_y(self, values: pd.Series) -> Any:
        values.name = self.target_
        return values if self._fitted.index.levels is None else values.to_frame(self.target_)

    def predict_residuals(self, y: Any = None, X: Any = None) -> Any:
        """Return each observation less its forecast: up to the cutoff, that from the step before.

        ``y`` may hold any rows of the series. None takes those that the forecaster keeps: the
        latest 500 or more, with a warning if that is not all.
        The series' first rows, which lack a window, are NaN.
        """
        self.check_is_fitted()
        if y is None and self.get_config()["remember_data"]:
            y = self._y
            X = getattr(self, "_X", None)
        if self._is_vectorized:
            table = pd.DataFrame(self._each("predict_residuals", {"y": y, "X": X}))
            return table if y is None else table.reindex(y.index)
        if isinstance(y, np.ndarray):  # Rows without times are those of the horizon, as in sktime.
            return super().predict_residuals(y, X)
        if y is None:
            return self._like_y(_in_sample.remembered_residuals(self._fitted))
        observed = as_series(y).astype(np.float64)
        horizon = self._checked(self._fitted, _in_sample.horizon_of(self._fitted, y.index), X)
        past = _in_sample.past_forecasts(self._fitted, horizon, observed, X)
        errors = observed - self._with_future(past, horizon, X)
        if isinstance(y, pd.DataFrame):
            return errors.to_frame(y.columns[0])
        return errors if self._fitted.index.levels is None else self._like_y(errors)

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
