"""Scores that do not flatter a forecast for trailing the storm (after Liemohn et al., 2018).

Each takes the table of `backtest`, and by default its threshold and side. ``y`` is the observed
series. It may be left out if the table has every origin, since the table then holds it.
"""

import numpy as np
import pandas as pd

from sktime_bel import metrics, timegrid
from sktime_bel.quantities import parse_event, quantity

# The shares of origins, from the calmest on, at which the classes of activity end.
_ACTIVITY = {"quiet": 0.5, "moderate": 0.9, "active": 0.99, "extreme": 1.0}


def storm_scores(
    table: pd.DataFrame,
    y: pd.Series | None = None,
    threshold: float | str | None = None,
    side: str | None = None,
    cut: float | None = None,
) -> pd.DataFrame:
    """Score storms from ``"all"`` origins, and from ``"onset"`` origins, which have no storm yet.

    A row for each lead and kind of origin has their number ``n``; the number of ``events``, which
    are targets in a storm; ``storm_rmse`` and ``storm_bias`` over those; ``pod``, ``far`` and
    ``heidke``; and ``roc_area``. An alert is a forecast that reaches the threshold or, with
    ``cut``, a probability that reaches the cut.
    """
    level, side = _event(table, y, threshold, side)
    rows = table.dropna(subset=["y_true", "y_pred"])
    own = "probability" in rows and (level, side) == (
        table.attrs.get("threshold"),
        table.attrs.get("side"),
    )
    rows = rows.assign(
        event=metrics.is_event(rows["y_true"], level, side),
        alert=_alerts(rows, level, side, cut),
        warning=rows["probability"] if own else rows["y_pred"] * _sign(side),
        calm=metrics.is_event(_at_origins(rows, _observed(table, y)), level, side) == 0,
    )
    found = []
    for lead, at in rows.groupby("lead"):
        for origins, part in (("all", at), ("onset", at[at["calm"]])):
            storm = part[part["event"] == 1]
            counts = metrics.Contingency.of(part["event"], part["alert"])
            found.append(
                {
                    **{"lead": lead, "origins": origins, "n": len(part), "events": len(storm)},
                    "storm_rmse": metrics.rmse(storm["y_true"], storm["y_pred"]),
                    "storm_bias": metrics.bias(storm["y_true"], storm["y_pred"]),
                    **{name: getattr(counts, name) for name in ("pod", "far", "heidke")},
                    "roc_area": metrics.roc_area(part["y_true"], part["warning"], level, side),
                }
            )
    return pd.DataFrame(found)


def storm_table(
    table: pd.DataFrame,
    y: pd.Series | None = None,
    threshold: float | str | None = None,
    side: str | None = None,
    cut: float | None = None,
    lead: int | None = None,
    apart: int = 12,
) -> pd.DataFrame:
    """Return a row for each storm. One ends once ``apart`` steps have been below the threshold.

    ``peak_error``, ``peak_delay`` and ``onset_delay`` are those of the forecasts at ``lead``, by
    default the longest, within half of ``apart`` around the storm. ``warning`` is the time from
    the first alert for any of the storm's steps, at any lead, to the storm's start; an alert is
    issued when its origin's interval ends. Times are in hours, or in steps without dates. A delay
    is positive if the forecast is late, a warning negative, and either is NaN without an alert.
    ``warned`` is whether the alert came before the start: a warning of zero is none.
    """
    (level, side), observed = _event(table, y, threshold, side), _observed(table, y)
    sign, times, values = _sign(side), observed.index, observed.to_numpy()
    rows = table.dropna(subset="y_pred")
    at, origin = times.get_indexer(rows["time"]), times.get_indexer(rows["cutoff"])
    alerts, shown = _alerts(rows, level, side, cut) == 1, _at_lead(rows, lead)
    forecast, called, earliest = np.full((3, len(times)), np.nan)
    forecast[at[shown]], called[at[shown]] = rows["y_pred"][shown], alerts[shown]
    np.fmin.at(earliest, at[alerts], origin[alerts] + 1)

    def hours(later: float, sooner: int) -> float:
        return (later - sooner) * _hours_a_step(times)

    stormy, found = np.flatnonzero(metrics.is_event(values, level, side) == 1), []
    for run in np.split(stormy, np.flatnonzero(np.diff(stormy) > apart) + 1):
        if not len(run) or np.isnan(forecast[run]).all():
            continue
        peak = run[np.argmax(sign * values[run])]
        near = np.arange(max(run[0] - apart // 2, 0), min(run[-1] + apart // 2 + 1, len(times)))
        top = near[np.nanargmax(sign * forecast[near])]
        found.append(
            [
                *(times[run[0]], times[run[-1]], times[peak], values[peak], forecast[top]),
                *(forecast[top] - values[peak], hours(top, peak)),
                hours(next(iter(near[called[near] == 1]), np.nan), run[0]),
                -hours(np.fmin.reduce(earliest[run[0] : run[-1] + 1]), run[0]) + 0.0,
            ]
        )
    columns = ["start", "end", "peak_time", "peak", "forecast_peak", "peak_error", "peak_delay"]
    storms = pd.DataFrame(found, columns=[*columns, "onset_delay", "warning"])
    return storms.assign(warned=storms["warning"] > 0)


def best_lag(table: pd.DataFrame, y: pd.Series | None = None) -> pd.DataFrame:
    """Return, by lead, the ``lag`` in steps at which the forecasts fit the observations best.

    A forecast that only repeats the past fits best as far back as its lead, which is
    ``persistence_lag``. ``rmse`` is at no lag, and ``shifted_rmse`` at the best one.
    """
    observed, found = _observed(table, y), []
    for lead, rows in table.dropna(subset=["y_true", "y_pred"]).groupby("lead"):
        padded = np.pad(observed.to_numpy(float), 2 * lead, constant_values=np.nan)
        at, lags = observed.index.get_indexer(rows["time"]) + 2 * lead, np.arange(-2, 2 * lead + 1)
        errors = [metrics.rmse(padded[at - lag], rows["y_pred"]) for lag in lags]
        best = int(np.nanargmin(errors))
        found.append([lead, lags[best], lead, errors[2], errors[best]])
    return pd.DataFrame(found, columns=["lead", "lag", "persistence_lag", "rmse", "shifted_rmse"])


def coverage_by_activity(
    table: pd.DataFrame, y: pd.Series | None = None, side: str | None = None
) -> pd.DataFrame:
    """Return what the intervals cover, and their mean width, by lead and by activity at the origin.

    The calmest half of the origins are ``quiet``, and the classes ``moderate``, ``active`` and
    ``extreme`` end at 90%, 99% and 100%.
    """
    if "lower" not in table:
        raise ValueError("The table has no intervals: give backtest a coverage.")
    rows = table.dropna(subset=["y_true", "lower"])
    sign = _sign(side or table.attrs.get("side") or quantity(getattr(y, "name", None)).side)
    shares = pd.Series(sign * _at_origins(rows, _observed(table, y)), rows.index).rank(pct=True)
    rows = rows.assign(
        activity=pd.cut(shares, [0, *_ACTIVITY.values()], labels=list(_ACTIVITY)),
        covered=rows["y_true"].between(rows["lower"], rows["upper"]),
        width=rows["upper"] - rows["lower"],
    )
    groups = rows.groupby(["lead", "activity"], observed=True)
    found = groups.agg(n=("covered", "size"), coverage=("covered", "mean"), width=("width", "mean"))
    return found.reset_index()


def _sign(side: object) -> int:
    return 1 if side == "above" else -1


def _event(
    table: pd.DataFrame, y: pd.Series | None, threshold: float | str | None, side: str | None
) -> tuple[float, str]:
    name = table.attrs.get("name") or getattr(y, "name", None)
    choices = (threshold, table.attrs.get("threshold"), quantity(name).threshold)
    if (threshold := next((one for one in choices if one is not None), None)) is None:
        raise ValueError("Neither the table nor its quantity has a threshold: give one.")
    return parse_event(threshold, side or table.attrs.get("side"), name)


def _alerts(rows: pd.DataFrame, level: float, side: str, cut: float | None) -> np.ndarray:
    if cut is None:
        return metrics.is_event(rows["y_pred"], level, side)
    if "probability" not in rows or rows.attrs.get("threshold", level) != level:
        raise ValueError("A cut needs probabilities of this threshold: give it to backtest.")
    return (rows["probability"] >= cut).to_numpy(float)


def _observed(table: pd.DataFrame, y: pd.Series | None) -> pd.Series:
    """Return the observations on a regular index."""
    if y is None:
        y = table.groupby("time")["y_true"].first()
        y = y.reindex(y.index.union(pd.Index(table["cutoff"].unique())))
        if y.reindex(table["cutoff"]).isna().mean() > 0.5:
            raise ValueError("This table does not hold the values at its origins: give y.")
    return timegrid.regularize(y.reindex(y.index.union(pd.Index(table["time"].unique()))))


def _at_origins(rows: pd.DataFrame, observed: pd.Series) -> np.ndarray:
    return observed.reindex(rows["cutoff"]).to_numpy()


def _at_lead(rows: pd.DataFrame, lead: int | None) -> np.ndarray:
    shown = (rows["lead"] == (rows["lead"].max() if lead is None else lead)).to_numpy()
    if not shown.any():
        raise ValueError(f"The table has the leads {rows['lead'].unique().tolist()}, not {lead}.")
    return shown


def _hours_a_step(times: pd.Index) -> float:
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if not isinstance(times, pd.DatetimeIndex):
        return 1.0
    return (times[-1].timestamp() - times[0].timestamp()) / 3600 / (len(times) - 1)
