"""From a table of observations to a table of forecasts: what ``sktime-bel forecast`` does."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster

from sktime_bel import registry, storage, timegrid
from sktime_bel.context import Trend
from sktime_bel.datasets import align
from sktime_bel.datasets.toolkit import (
    align_after,
    standard_name,
    with_earlier_flux,
    with_guidance,
    with_smoothed,
)
from sktime_bel.evaluation import predict_columns
from sktime_bel.forecasters import (
    BaseWindowForecaster,
    NotCalibratedError,
    leads_of,
    load,
    with_our_rules,
)
from sktime_bel.outlook._extreme import Extreme, next_extremes, shows_cycle
from sktime_bel.panels import guidance_of, without_parts
from sktime_bel.quantities import check_side, parse_event, parse_threshold, quantity
from sktime_bel.timegrid import as_published


def choose_target(data: pd.DataFrame, target: str | None) -> str:
    """Return the target, which may be left out where the data have one quantity, or Kp and ap."""
    if target is not None:
        return target
    columns = [name for name in data if not (name == "ap" and "kp" in data)]
    if len(columns) != 1:
        raise ValueError(f"Choose what to forecast with --target: {', '.join(map(str, data))}.")
    return columns[0]


def target_and_inputs(
    data: pd.DataFrame, target: str, inputs: Sequence[str]
) -> tuple[pd.Series, pd.DataFrame | None]:
    """Align as the commands do: with finer parts, and making a smoothed target if need be."""
    data = with_smoothed(data, standard_name(target))
    return align(data, target, list(inputs) or None, detail=True)


def model_for(
    model: str | BaseForecaster, X: pd.DataFrame | None, window_length: int
) -> BaseForecaster:
    """Build a spec to suit a series: with this window, and never holding inputs still."""
    if isinstance(model, str):
        spec, model = model, registry.build(model, window_length=window_length)
        if X is not None and getattr(model, "strategy", None) == "recursive":
            model = registry.build(spec, window_length=window_length, strategy="direct")
    return with_our_rules(model)


def storm_event(
    name: Hashable, threshold: float | str | None, side: str | None
) -> tuple[float | None, str]:
    """Return the threshold and its side, by default those of the quantity's mildest storm."""
    known = quantity(name)
    level = known.threshold if threshold is None else parse_threshold(threshold, name)
    return level, check_side(side, name)


def open_forecaster(path: Path, allow_pickle: bool) -> BaseForecaster:
    """Load a saved forecaster that is fitted."""
    forecaster = load(path, allow_pickle=allow_pickle)
    if not (getattr(forecaster, "is_fitted", False) and with_our_rules(forecaster) is forecaster):
        raise ValueError(f"{path} does not hold a fitted forecaster of this package.")
    return forecaster


def _observed(y: pd.Series, X: pd.DataFrame | None) -> tuple[pd.Series, pd.DataFrame | None]:
    """Drop the rows after the target's last observation."""
    if (last := y.last_valid_index()) is None:
        raise ValueError(f"{y.name} has no observation, and this model cannot nowcast it.")
    return y.loc[:last], None if X is None else X.loc[:last]


def ahead_for(forecaster: Any, X: pd.DataFrame | None) -> pd.DataFrame | None:
    """Return the inputs, with their later rows, if the forecaster takes any as known ahead."""
    return X if getattr(forecaster, "known_ahead", None) else None


def _can_nowcast(forecaster: Any, y: pd.Series, X: pd.DataFrame | None) -> bool:
    """Tell whether a forecaster can start from the last of these rows."""
    if ahead_for(forecaster, X) is not None:  # Rows after the target's last are then the future.
        return False
    if X is None or not getattr(forecaster, "longest_delay_", 0):
        return False
    wanders = any(isinstance(piece, Trend) for piece in forecaster.context_)
    return not wanders or y.iloc[-forecaster.longest_delay_ - 1 :].notna().any()


def forecast_columns(
    forecaster: Any,
    name: Hashable,
    horizon: int | None,
    coverage: float | None,
    threshold: float | str | None,
    side: str | None,
    X: pd.DataFrame | None,
) -> dict[str, Any]:
    """Return ``y_pred`` and, as far as the model can give them, the interval and probability."""
    fh, side = forecaster.fh, check_side(side, name)
    if threshold is not None:
        threshold, side = parse_event(threshold, side, name)
    if horizon is not None and horizon > (longest := leads_of(fh, forecaster.cutoff)[-1]):
        raise ValueError(f"The model reaches {longest} steps ahead. Fit a new one for more.")
    if not forecaster.get_tag("capability:pred_int"):
        coverage = threshold = None
    try:
        return predict_columns(forecaster, fh, X, coverage, threshold, side)
    except NotCalibratedError:
        warnings.warn(
            "There are no intervals: the series is too short, or the model has calibrate=False.",
            stacklevel=3,
        )
        return predict_columns(forecaster, fh, X, None, None, side)


def explained(forecaster: Any, horizon: int | None, X: pd.DataFrame | None) -> pd.DataFrame:
    """Return a forecaster's ``explain`` up to a lead."""
    if not isinstance(forecaster, BaseWindowForecaster):
        raise ValueError("Only a window forecaster, such as BELFIS, can explain its forecast.")
    parts, leads = forecaster.explain(X=X), leads_of(forecaster.fh, forecaster.cutoff)
    return parts[np.resize(leads, len(parts)) <= (horizon or leads[-1])]


@dataclass
class Outlook:
    """A fitted forecaster, with the series that it last saw."""

    forecaster: BaseForecaster
    y: pd.Series
    X: pd.DataFrame | None
    #: The inputs with their later rows, if the forecaster takes any as known ahead.
    ahead: pd.DataFrame | None = None

    @classmethod
    def fit(
        cls,
        data: pd.DataFrame,
        target: str | None = None,
        inputs: Sequence[str] = (),
        horizon: int = 1,
        model: str = "BELFISForecaster",
        window_length: int = 4,
        guidance: pd.DataFrame | None = None,
    ) -> Self:
        """Fit a model, given by name or spec, to the results of ``read`` and ``read_issued``."""
        target = choose_target(data, target)
        y, X = target_and_inputs(with_earlier_flux(data, standard_name(target)), target, inputs)
        X = X if guidance is None else with_guidance(y, X, guidance)
        forecaster = model_for(model, X, window_length)
        observed = _observed(y, X)
        forecaster.fit(*observed, fh=range(1, horizon + 1))
        if len(observed[0]) == len(y) or not _can_nowcast(forecaster, y, X):
            return cls(forecaster, *observed, ahead_for(forecaster, X))
        newer = slice(len(observed[0]), None)
        assert X is not None
        return cls(forecaster.update(y.iloc[newer], X.iloc[newer], update_params=False), y, X)

    @classmethod
    def resume(
        cls,
        path: Path,
        data: pd.DataFrame,
        target: str | None = None,
        inputs: Sequence[str] = (),
        *,
        allow_pickle: bool = False,
        guidance: pd.DataFrame | None = None,
    ) -> Self:
        """Open a saved forecaster, as `sktime_bel.load` does, and update it with the newer rows."""
        return cls.continued(open_forecaster(path, allow_pickle), data, target, inputs, guidance)

    @classmethod
    def continued(
        cls,
        forecaster: BaseForecaster,
        data: pd.DataFrame,
        target: str | None = None,
        inputs: Sequence[str] = (),
        guidance: pd.DataFrame | None = None,
    ) -> Self:
        """Update a fitted forecaster with the newer rows."""
        saved = getattr(forecaster, "target_", None) or choose_target(data, target)
        data = with_smoothed(data, saved)
        columns = getattr(forecaster, "inputs_", list(inputs))
        names: list[Any] = without_parts(columns)
        asked = {name.lower() for name in inputs}
        if (target or saved).lower() != saved.lower() or (
            asked and asked != {n.lower() for n in names}
        ):
            raise ValueError(f"The model forecasts {saved} from the inputs {names}. Fit a new one.")

        # An input without a single value in these files is an outage, which the model can bear.
        present = [name for name in names if name not in data or data[name].notna().any()]
        own = [name for name in data if str(name).lower() == saved.lower()]
        if present and data[own].isna().all(axis=None):
            y, X = align_after(forecaster.cutoff, data, saved, present)
        else:
            y, X = align(data, saved, present or None, detail=True)
        if getattr(y.index, "tz", None) and (zone := getattr(forecaster.cutoff, "tz", None)):
            y = y.tz_convert(zone)  # A few new rows may not show the zone that the fit's did.
            X = None if X is None else X.tz_convert(zone)
        if guidance is not None and not guidance_of(columns):
            raise ValueError("The model was fitted without guidance. Fit a new one.")
        if guidance is not None:
            X = with_guidance(y, X, guidance)
        elif guidance_of(columns):
            warnings.warn("The model was fitted with guidance, and now has none.", stacklevel=2)
        if columns:
            X = pd.DataFrame(X, index=y.index).reindex(columns=columns).astype(float)
        ahead = ahead_for(forecaster, X)
        if not _can_nowcast(forecaster, y, X):
            y, X = _observed(y, X)
        step, saved_step = timegrid.infer_step(y.index), getattr(forecaster.cutoff, "freq", None)
        if step != saved_step:
            raise ValueError(f"The model has steps of {saved_step}, but these data of {step}.")
        if y.index[-1] < forecaster.cutoff[0]:
            warnings.warn(
                f"The data end at {y.index[-1]}, but the model has seen up to "
                f"{forecaster.cutoff[0]}, and forecasts from there.",
                stacklevel=2,
            )
        return cls(forecaster.update(y, X), y, X, ahead)

    @property
    def known_as(self) -> Hashable:
        """The name of the series' quantity; None if its step or values are not that quantity's."""
        return getattr(self.forecaster, "known_as_", self.y.name)

    def steps_behind(self, time: pd.Timestamp) -> int:
        """Return how many whole steps after the origin had passed by a time; 0 without dates."""
        cutoff = self.forecaster.cutoff
        if not isinstance(cutoff, pd.DatetimeIndex):
            return 0
        length = (timegrid.steps_after(cutoff, 1)[0] - cutoff[0]).total_seconds()
        return int((time.timestamp() - cutoff[0].timestamp()) // length) - 1

    def nowcasts(
        self,
        coverage: float | None = 0.9,
        threshold: float | str | None = None,
        side: str | None = None,
    ) -> pd.DataFrame:
        """Return the rows, as in `table`, of the missing values that newer inputs tell of."""
        if not getattr(self.forecaster, "longest_delay_", 0):
            return pd.DataFrame()
        asked = (coverage, threshold, side) if self.forecaster.calibrate else ()
        rows = self.forecaster.nowcast(*asked).rename(columns={"y_pred": "forecast"})
        rows.index = as_published(rows.index, self.y.name)
        rows.insert(0, "lead", range(1 - len(rows), 1))
        return rows.rename_axis("time").reset_index().dropna()

    def explanation(self, horizon: int | None = None) -> pd.DataFrame:
        """Return the forecaster's ``explain`` for the rows of `table`."""
        return explained(self.forecaster, horizon, self.ahead)

    def next_extremes(self, horizon: int | None = None, coverage: float = 0.9) -> list[Extreme]:
        """Return the solar cycle's next minimum and maximum, the earlier first.

        They are those that a forecast of the monthly sunspots or flux reaches.
        """
        if not shows_cycle(self.y) or not isinstance(self.forecaster, BaseWindowForecaster):
            return []
        horizon = horizon or int(leads_of(self.forecaster.fh, self.forecaster.cutoff)[-1])
        return next_extremes(self.forecaster, self.y, horizon, coverage)

    def next_extreme(self, horizon: int | None = None, coverage: float = 0.9) -> Extreme | None:
        """Return the first of `next_extremes`, if there is one."""
        return next(iter(self.next_extremes(horizon, coverage)), None)

    def save(self, path: Path) -> None:
        """Save the forecaster under exactly this name, without the series."""
        storage.write(self.forecaster, Path(path))

    def table(
        self,
        horizon: int | None = None,
        coverage: float | None = 0.9,
        threshold: float | str | None = None,
        side: str | None = None,
    ) -> pd.DataFrame:
        """Return, for each lead, the time, forecast, interval and probability of the threshold.

        A 13-month mean is dated at its centre, as SILSO does.
        """
        cutoff = self.forecaster.cutoff
        leads = leads_of(self.forecaster.fh, cutoff)
        columns = forecast_columns(
            self.forecaster, self.known_as, horizon, coverage, threshold, side, self.ahead
        )
        times = timegrid.steps_after(cutoff, leads[-1])[leads - 1]
        times = as_published(times, self.y.name)
        table = pd.DataFrame({"time": times, "lead": leads, **columns})
        return table.rename(columns={"y_pred": "forecast"})[leads <= (horizon or leads[-1])]
