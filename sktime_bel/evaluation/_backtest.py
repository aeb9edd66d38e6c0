"""The forecasts of sktime's ``evaluate``, without its cost for each fold."""

import warnings
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster
from sktime.split.base import BaseSplitter

from sktime_bel import metrics
from sktime_bel.evaluation._columns import predict_columns
from sktime_bel.evaluation._folds import Data, Folds, folds_of
from sktime_bel.forecasters import known_as, split
from sktime_bel.kernels import working_clock
from sktime_bel.protocols import ForecastsOrigins, offers
from sktime_bel.quantities import check_side, parse_event

_STRATEGIES = ("no-update_params", "update", "refit")
_CRPS_LEVELS = [(k + 0.5) / 20 for k in range(20)]


def backtest(
    forecaster: BaseForecaster,
    cv: BaseSplitter,
    y: pd.Series | pd.DataFrame,
    X: pd.DataFrame | None = None,
    strategy: str = "no-update_params",
    coverage: float | None = None,
    threshold: float | str | None = None,
    side: str | None = None,
    within: bool = False,
    target_delay: int = 0,
    crps: bool = False,
) -> pd.DataFrame:
    """Forecast from every origin of a splitter.

    The forecasts are those of sktime's ``evaluate`` with the same arguments. Absent rows are
    first made NaN. A forecaster with ``forecast_origins`` does all origins at once, unless it
    is refitted at each or the splitter skips rows; any other runs at sktime's speed.

    Parameters
    ----------
    forecaster, cv, y, X
        As in ``evaluate``, with one column in ``y``. The forecaster is cloned. A panel is split
        series by series, or on its common times if the series share a model.
    strategy : {"no-update_params", "update", "refit"}
        After the first fit: only see new rows, also learn from them, or fit anew at each origin.
    coverage : float or None
        Add the central interval that has this probability.
    threshold, side
        Add the probability of reaching the threshold, on the side ``"above"`` or ``"below"``;
        by default on that of the quantity's storms.
    within : bool
        Make that the probability at any step from lead 1 up to each lead.
    target_delay : int
        At each origin, so many of the target's last values are not yet known, but the inputs are.
        Leads still count from the origin. A forecaster that cannot nowcast those values forecasts
        that much further from the last one that it has.
    crps : bool
        Add each forecast's continuous ranked probability score, from 20 of its quantiles.

    Returns
    -------
    DataFrame
        A row for each origin and lead: a panel's levels, ``cutoff``, ``time``, ``lead``,
        ``y_true``, ``y_pred``, and if asked ``lower``, ``upper``, ``probability`` and ``crps``. An
        origin that cannot be forecast has NaN. ``attrs`` holds ``fit_time`` and ``forecast_time``
        in seconds without compiling, and the ``threshold``, ``side`` and ``within`` asked for.

    Examples
    --------
    >>> from sktime.split import ExpandingWindowSplitter
    >>> from sktime_bel import DBELForecaster
    >>> from sktime_bel.datasets import load_kp
    >>> kp = load_kp()
    >>> cv = ExpandingWindowSplitter(fh=1, initial_window=len(kp) - 20_000)
    >>> table = backtest(DBELForecaster(), cv, kp)
    >>> round(float((table.y_true - table.y_pred).std()), 1)
    0.8
    """
    if strategy not in _STRATEGIES:
        raise ValueError(f"strategy must be one of {_STRATEGIES}, got {strategy!r}.")
    if coverage is not None and not 0 < coverage < 1:
        raise ValueError(f"coverage must lie between 0 and 1, got {coverage!r}.")
    if not isinstance(target_delay, int | np.integer) or target_delay < 0:
        raise ValueError(f"target_delay must be a whole number of steps, got {target_delay!r}.")
    y, X = _one_column(y), None if X is None else pd.DataFrame(X)
    name = known_as(max(split(y).values(), key=len))
    level, side = None, check_side(side, name)
    if threshold is not None:
        level, side = parse_event(threshold, side, name)
    asked: dict[str, Any] = {"coverage": coverage, "threshold": level, "side": side}
    if within:  # Passed on only if asked for, since a plugin's forecast_origins need not know it.
        asked["within"] = True
    if crps:
        asked["alpha"] = _CRPS_LEVELS
    forecaster = forecaster.clone()
    if "calibrate" in forecaster.get_params(deep=False):
        forecaster.set_params(calibrate=coverage is not None or level is not None or crps)

    def run(y: pd.Series, X: pd.DataFrame | None) -> pd.DataFrame:
        return _table(forecaster, cv, Data.of(y, X), strategy, int(target_delay), asked)

    shares_models = "pd-multiindex" in forecaster.get_tag("y_inner_mtype")
    table = run(y, X) if y.index.nlevels == 1 or shares_models else _series_by_series(run, y, X)
    if "series" in table:
        keys, names = pd.Index(table.pop("series").tolist()), y.index.names[:-1]
        for level_number, label in enumerate(names):
            label = f"level_{level_number}" if label is None else label
            table.insert(level_number, label, keys.get_level_values(level_number))
    table.attrs |= {"threshold": level, "side": side, "within": within}
    table.attrs |= {
        "target_delay": int(target_delay),
        "name": y.name if isinstance(y.name, str) else None,
    }
    return table


def _one_column(y: Any) -> pd.Series:
    y = pd.DataFrame(y) if isinstance(y, np.ndarray) else y
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series):
        raise TypeError("backtest takes one series, or a panel with one column, as y.")
    return y


def _series_by_series(run: Any, y: pd.Series, X: pd.DataFrame | None) -> pd.DataFrame:
    """Backtest each series of a panel. One that cannot be, such as a short one, is left out."""
    tables, failures, inputs = [], {}, split(X)
    for key, own in split(y).items():
        try:
            tables.append(table := run(own, inputs.get(key)))
            table["series"] = [key] * len(table)
        except ValueError as error:
            failures[key] = error
    if not tables:
        raise next(iter(failures.values()))
    for key, failure in list(failures.items())[:1]:
        warnings.warn(f"{len(failures)} series are left out. In {key!r}: {failure}", stacklevel=3)
    joined = pd.concat(tables, ignore_index=True)
    joined.attrs = {name: sum(table.attrs[name] for table in tables) for name in tables[0].attrs}
    return joined


def _table(
    forecaster: BaseForecaster,
    cv: BaseSplitter,
    data: Data,
    strategy: str,
    delay: int,
    asked: dict[str, Any],
) -> pd.DataFrame:
    folds = replace(folds_of(cv, pd.Series(0.0, data.times)), delay=delay)
    if (folds.cutoffs - delay < folds.starts).any():
        raise ValueError(f"A target_delay of {delay} leaves a fold without training rows.")
    if strategy != "refit" and (np.diff(folds.cutoffs) < 0).any():
        raise ValueError("A forecaster that is updated needs the splitter's cutoffs in time order.")
    # Rows between two sliding windows never reach the forecaster, and a series that begins later
    # must come in an update. Such folds go one by one.
    unbroken = (folds.starts[1:] <= folds.cutoffs[:-1] + 1 - delay).all()
    unbroken &= data.spans[-1, 0] <= folds.cutoffs[0] - delay
    at_once = strategy != "refit" and unbroken and offers(forecaster, ForecastsOrigins)
    began = working_clock()
    columns, fit_time = (_all_at_once if at_once else _one_by_one)(
        forecaster, folds, data, strategy, asked
    )
    forecast_time = working_clock() - began - fit_time

    grid = np.meshgrid(np.arange(len(data.keys)), folds.cutoffs, folds.leads, indexing="ij")
    series, cutoffs, leads = (axis.ravel() for axis in grid)
    found = {name: values.reshape(len(leads), -1) for name, values in columns.items()}
    if data.is_panel:
        kept = (data.spans[series, 0] <= cutoffs - delay) & (
            cutoffs + leads <= data.spans[series, 1]
        )
        series, cutoffs, leads = series[kept], cutoffs[kept], leads[kept]
        found = {name: values[kept] for name, values in found.items()}
    y_true = data.values(series, cutoffs + leads)
    if "quantiles" in found:
        found["crps"] = metrics.crps(y_true, found.pop("quantiles"), _CRPS_LEVELS)
    table = pd.DataFrame(
        {
            "cutoff": data.times[cutoffs],
            "time": data.times[cutoffs + leads],
            "lead": leads,
            "y_true": y_true,
            **{name: values.ravel() for name, values in found.items()},
            **({"series": [data.keys[at] for at in series]} if data.is_panel else {}),
        }
    )
    table.attrs = {"fit_time": fit_time, "forecast_time": forecast_time}
    return table


def _all_at_once(
    forecaster: Any, folds: Folds, data: Data, strategy: str, asked: dict[str, Any]
) -> tuple[dict[str, np.ndarray], float]:
    last, began = folds.cutoffs[0] - folds.delay, working_clock()
    forecaster, back = _fitted(forecaster, folds, *data.between(folds.starts[0], last + 1), asked)
    fit_time = working_clock() - began
    if folds.delay and not back:
        if folds.delay > forecaster.longest_delay_:
            return _one_by_one(forecaster.clone(), folds, data, strategy, asked)
        asked = asked | {"target_delay": folds.delay}
    columns = forecaster.forecast_origins(
        *data.between(last),
        data.times[folds.cutoffs - back],
        folds.leads + back,
        update_params=strategy == "update",
        **asked,
    )
    return columns, fit_time


def _fitted(
    forecaster: Any, folds: Folds, y: Any, X: pd.DataFrame | None, asked: dict[str, Any]
) -> tuple[Any, int]:
    """Return a fitted clone, and how many steps before each origin it must forecast from."""
    if not folds.delay or (X is not None and forecaster.get_params().get("context") is not None):
        fitted = forecaster.clone().fit(y, X, fh=folds.leads)
        if not folds.delay or getattr(fitted, "longest_delay_", False):
            return fitted, 0
    if "within" in asked:
        raise ValueError("With target_delay, within needs a forecaster that nowcasts from inputs.")
    return forecaster.clone().fit(y, X, fh=folds.leads + folds.delay), folds.delay


def _one_by_one(
    forecaster: BaseForecaster, folds: Folds, data: Data, strategy: str, asked: dict[str, Any]
) -> tuple[dict[str, np.ndarray], float]:
    """Return arrays of (series, fold, lead), and the time that fitting took."""
    columns: dict[str, np.ndarray] = {}
    failures: list[Exception] = []
    fit_time, back, n_leads = 0.0, 0, len(folds.leads)
    sparse = forecaster.get_tag("capability:non_contiguous_X")
    for fold, (start, cutoff) in enumerate(zip(folds.starts, folds.cutoffs, strict=True)):
        end = cutoff + 1 - folds.delay
        try:
            if strategy == "refit" or not forecaster.is_fitted:
                began = working_clock()
                forecaster, back = _fitted(forecaster, folds, *data.between(start, end), asked)
                fit_time += working_clock() - began
            else:
                forecaster.update(*data.between(start, end), update_params=strategy == "update")
            issuing, origin, leads = forecaster, cutoff - back, folds.leads + back
            if back < folds.delay:
                X = data.inputs_at(np.arange(end, cutoff + 1), end - 1)
                assert X is not None
                issuing = copy(forecaster).update(data.y.loc[X.index] * np.nan, X, False)
            steps = leads if sparse else np.arange(1, leads.max() + 1)
            X_test = data.inputs_at(
                np.append(np.arange(start, origin + 1), origin + steps), end - 1
            )
            row = predict_columns(issuing, leads, X_test, **asked)
        except Exception as error:  # Whatever a foreign forecaster raises costs one origin only.
            if strategy != "refit" and not forecaster.is_fitted:
                raise
            failures.append(error)
            continue
        for name, values in row.items():
            by_series = values.reshape(-1, n_leads, *values.shape[1:])
            if name not in columns:
                shape = len(data.keys), len(folds.cutoffs), *by_series.shape[1:]
                columns[name] = np.full(shape, np.nan)
            columns[name][: len(by_series), fold] = by_series  # The others have not begun.
    if not columns:
        raise failures[0]
    if failures:
        warnings.warn(
            f"{len(failures)} of {len(folds.cutoffs)} origins have no forecast. "
            f"The first failed with: {failures[0]}",
            stacklevel=3,
        )
    return columns, fit_time
