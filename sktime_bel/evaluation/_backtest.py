"""The forecasts of sktime's ``evaluate``, without its cost for each fold."""

import warnings
from copy import copy
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster
from sktime.split import CutoffSplitter, ExpandingWindowSplitter, SlidingWindowSplitter
from sktime.split.base import BaseSplitter

from sktime_bel import metrics, timegrid
from sktime_bel.evaluation._columns import predict_columns
from sktime_bel.forecasters import known_as
from sktime_bel.protocols import ForecastsOrigins, offers
from sktime_bel.quantities import check_side, parse_event

_STRATEGIES = ("no-update_params", "update", "refit")
_CRPS_LEVELS = [(k + 0.5) / 20 for k in range(20)]


@dataclass
class _Folds:
    """A splitter's folds, as positions."""

    #: The first and the last training row of each fold.
    starts: np.ndarray
    cutoffs: np.ndarray
    leads: np.ndarray
    #: How many of each fold's last targets are not yet known.
    delay: int = 0


def backtest(
    forecaster: BaseForecaster,
    cv: BaseSplitter,
    y: pd.Series,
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
        As in ``evaluate``, for one series. The forecaster is cloned.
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
        A row for each origin and lead: ``cutoff``, ``time``, ``lead``, ``y_true``, ``y_pred``,
        and if asked ``lower``, ``upper``, ``probability`` and ``crps``. An origin that cannot be
        forecast has NaN. ``attrs`` holds ``fit_time`` and ``forecast_time`` in seconds, and the
        ``threshold``, ``side`` and ``within`` that the table was made for.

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
    y, X = _regular(y, X)
    level, side = None, check_side(side, known_as(y))
    if threshold is not None:
        level, side = parse_event(threshold, side, known_as(y))
    asked: dict[str, Any] = {"coverage": coverage, "threshold": level, "side": side}
    if within:  # Passed on only if asked for, since a plugin's forecast_origins need not know it.
        asked["within"] = True
    if crps:
        asked["alpha"] = _CRPS_LEVELS
    forecaster = forecaster.clone()
    if "calibrate" in forecaster.get_params(deep=False):
        forecaster.set_params(calibrate=coverage is not None or level is not None or crps)

    folds = replace(_folds(cv, y), delay=int(target_delay))
    if (folds.cutoffs - folds.delay < folds.starts).any():
        raise ValueError(f"A target_delay of {target_delay} leaves a fold without training rows.")
    if strategy != "refit" and (np.diff(folds.cutoffs) < 0).any():
        raise ValueError("A forecaster that is updated needs the splitter's cutoffs in time order.")
    # Rows between two sliding windows never reach the forecaster, so such folds go one by one.
    unbroken = (folds.starts[1:] <= folds.cutoffs[:-1] + 1 - folds.delay).all()
    if strategy != "refit" and unbroken and offers(forecaster, ForecastsOrigins):
        run = _all_at_once
    else:
        run = _one_by_one
    began = perf_counter()
    columns, fit_time = run(forecaster, folds, y, X, strategy, asked)
    forecast_time = perf_counter() - began - fit_time
    cutoffs = np.repeat(folds.cutoffs, len(folds.leads))
    leads = np.tile(folds.leads, len(folds.cutoffs))
    if crps:
        quantiles = columns.pop("quantiles").reshape(len(leads), -1)
        columns["crps"] = metrics.crps(y.to_numpy()[cutoffs + leads], quantiles, _CRPS_LEVELS)
    table = pd.DataFrame(
        {
            "cutoff": y.index[cutoffs],
            "time": y.index[cutoffs + leads],
            "lead": leads,
            "y_true": y.to_numpy()[cutoffs + leads],
            **{name: values.ravel() for name, values in columns.items()},
        }
    )
    table.attrs = {"fit_time": fit_time, "forecast_time": forecast_time}
    table.attrs |= {"threshold": level, "side": side, "within": within}
    table.attrs |= {
        "target_delay": folds.delay,
        "name": y.name if isinstance(y.name, str) else None,
    }
    return table


def _regular(y: Any, X: Any) -> tuple[pd.Series, pd.DataFrame | None]:
    if isinstance(y, np.ndarray):
        y, X = pd.DataFrame(y), None if X is None else pd.DataFrame(X)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if not isinstance(y, pd.Series) or y.index.nlevels > 1:
        raise TypeError("backtest takes one series as y. For a panel, use sktime's evaluate.")
    y = timegrid.regularize(y).astype(np.float64)
    if X is not None:
        X = pd.DataFrame(X)
        timegrid.check_order(X.index, "X")
        timegrid.check_kind(X.index, y.index, "X")
        timegrid.check_covers(X.index, y.index)
        timegrid.locate(X.loc[y.index[0] : y.index[-1]].index, y.index, "X")
        X = X.reindex(y.index)
    return y, X


def _folds(cv: BaseSplitter, y: pd.Series) -> _Folds:
    """Read the folds. Iterating over a splitter is slow, so the usual ones are asked directly."""
    splits = cv.split(y)
    train, test = next(splits, (np.empty(0), np.empty(0)))
    if len(train) == 0 or len(test) == 0:
        raise ValueError("The splitter's first fold has no training rows or no test rows.")
    leads = test - train[-1]
    if leads.min() < 1:
        raise ValueError("backtest forecasts the future only: each lead of fh must be 1 or more.")
    window = getattr(cv, "window_length", None)
    if type(cv) in (ExpandingWindowSplitter, SlidingWindowSplitter, CutoffSplitter) and isinstance(
        window, int
    ):
        cutoffs = np.asarray(cv.get_cutoffs(y))
        capped = getattr(cv, "max_expanding_window_length", np.inf) < np.inf
        if cutoffs.dtype.kind == "i" and cutoffs[0] == train[-1] and not capped:
            expanding = isinstance(cv, ExpandingWindowSplitter)
            starts = np.zeros_like(cutoffs) if expanding else np.maximum(cutoffs - window + 1, 0)
            starts[0] = train[0]
            return _Folds(starts, cutoffs, leads)
    edges = [(train[0], train[-1])]
    for train, test in splits:
        if not np.array_equal(test - train[-1], leads) or train[-1] - train[0] >= len(train):
            raise ValueError(
                "backtest needs unbroken training rows and the same leads in all folds."
            )
        edges.append((train[0], train[-1]))
    starts, cutoffs = np.array(edges).T
    return _Folds(starts, cutoffs, leads)


def _all_at_once(
    forecaster: Any,
    folds: _Folds,
    y: pd.Series,
    X: pd.DataFrame | None,
    strategy: str,
    asked: dict[str, Any],
) -> tuple[dict[str, np.ndarray], float]:
    first = slice(folds.starts[0], folds.cutoffs[0] + 1 - folds.delay)
    began = perf_counter()
    forecaster, back = _fitted(forecaster, folds, y.iloc[first], _rows(X, first), asked)
    fit_time = perf_counter() - began
    if folds.delay and not back:
        if folds.delay > forecaster.longest_delay_:
            return _one_by_one(forecaster.clone(), folds, y, X, strategy, asked)
        asked = asked | {"target_delay": folds.delay}
    later = slice(first.stop - 1, None)
    columns = forecaster.forecast_origins(
        y.iloc[later],
        _rows(X, later),
        y.index[folds.cutoffs - back],
        folds.leads + back,
        update_params=strategy == "update",
        **asked,
    )
    return columns, fit_time


def _rows(X: pd.DataFrame | None, rows: slice | np.ndarray) -> pd.DataFrame | None:
    return None if X is None else X.iloc[rows]


def _fitted(
    forecaster: Any, folds: _Folds, y: pd.Series, X: pd.DataFrame | None, asked: dict[str, Any]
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
    forecaster: BaseForecaster,
    folds: _Folds,
    y: pd.Series,
    X: pd.DataFrame | None,
    strategy: str,
    asked: dict[str, Any],
) -> tuple[dict[str, np.ndarray], float]:
    columns: dict[str, np.ndarray] = {}
    failures: list[Exception] = []
    fit_time = 0.0
    sparse = forecaster.get_tag("capability:non_contiguous_X")
    back = 0
    for fold, (start, cutoff) in enumerate(zip(folds.starts, folds.cutoffs, strict=True)):
        known = slice(start, cutoff + 1 - folds.delay)
        learn = strategy == "update"
        try:
            if strategy == "refit" or not forecaster.is_fitted:
                began = perf_counter()
                forecaster, back = _fitted(forecaster, folds, y.iloc[known], _rows(X, known), asked)
                fit_time += perf_counter() - began
            else:
                forecaster.update(y.iloc[known], _rows(X, known), update_params=learn)
            issuing, origin, leads = forecaster, cutoff - back, folds.leads + back
            if back < folds.delay:
                newer = slice(known.stop, cutoff + 1)
                issuing = copy(forecaster).update(y.iloc[newer] * np.nan, _rows(X, newer), False)
            steps = leads if sparse else np.arange(1, leads.max() + 1)
            X_test = _rows(X, np.append(np.arange(start, origin + 1), origin + steps))
            row = predict_columns(issuing, leads, X_test, **asked)
        except Exception as error:  # Whatever a foreign forecaster raises costs one origin only.
            if strategy != "refit" and not forecaster.is_fitted:
                raise
            failures.append(error)
            continue
        for name, values in row.items():
            if name not in columns:
                columns[name] = np.full((len(folds.cutoffs), *values.shape), np.nan)
            columns[name][fold] = values
    if not columns:
        raise failures[0]
    if failures:
        warnings.warn(
            f"{len(failures)} of {len(folds.cutoffs)} origins have no forecast. "
            f"The first failed with: {failures[0]}",
            stacklevel=3,
        )
    return columns, fit_time
