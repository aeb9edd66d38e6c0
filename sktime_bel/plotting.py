"""Figures from forecasts and backtests.

Each function draws on ``ax``, or on a new figure, and returns the axes. A ``table`` is the result
of `backtest`, and ``name`` the quantity's, which gives the axis its unit and storm levels.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sktime_bel import metrics
from sktime_bel._text import printable
from sktime_bel.forecasters import ProbabilisticForecaster
from sktime_bel.quantities import parse_event, quantity

__all__ = [
    "plot_components",
    "plot_fan",
    "plot_reliability",
    "plot_scatter",
    "plot_skill",
    "plot_storm",
]

Tables: TypeAlias = pd.DataFrame | Mapping[str, pd.DataFrame]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
_OBSERVED, _LEVEL = "#222222", "#B2182B"


def plot_fan(
    forecaster: Any,
    y: pd.Series,
    fh: Any = None,
    X: pd.DataFrame | None = None,
    coverages: Sequence[float] = (0.5, 0.9),
    ax: Axes | None = None,
) -> Axes:
    """Draw the end of ``y``, then a fitted forecaster's forecast, intervals and storm levels."""
    ax = _axes(ax)
    forecast = forecaster.predict(fh, X)
    past = y.loc[: forecaster.cutoff[0]].iloc[-max(4 * len(forecast), 36) :]
    _line(ax, past, color=_OBSERVED, marker=".", label="observed")
    # The fan opens from the last observation.
    start = past.iloc[-1:]
    if start.isna().all() and isinstance(forecaster, ProbabilisticForecaster):
        nowcasts = forecaster.nowcast()["y_pred"]
        if len(nowcasts):
            start, joined = nowcasts[-1:], pd.concat([past.dropna()[-1:], nowcasts])
            _line(ax, joined, color=COLOURS[0], linestyle=":", label="nowcast")
    for coverage in sorted(coverages, reverse=True):
        limits = forecaster.predict_interval(fh, X, coverage)
        lower, upper = (pd.concat([start, limits.iloc[:, k]]) for k in (0, 1))
        shade: dict[str, Any] = {
            "color": COLOURS[0],
            "alpha": 0.55 - 0.4 * coverage,
            "linewidth": 0,
        }
        ax.fill_between(
            _times(lower.index), lower, upper, label=f"{coverage:.0%} interval", **shade
        )
    joined = pd.concat([start, forecast])
    _line(ax, joined, color=COLOURS[0], marker=".", markevery=slice(1, None), label="forecast")
    return _finish_series(ax, past.index, y.name)


def plot_storm(
    table: Tables,
    name: Hashable = None,
    lead: int | None = None,
    around: Any = None,
    steps: int = 48,
    ax: Axes | None = None,
) -> Axes:
    """Draw observed against forecast for ``steps`` either side of a time, by default the peak."""
    ax = _axes(ax)
    tables = {
        label: _at_lead(rows, lead).set_index("time") for label, rows in _named(table).items()
    }
    observed = next(iter(tables.values()))["y_true"]
    if around is None:
        around = observed.idxmin() if quantity(name).side == "below" else observed.idxmax()
    centre = int(observed.index.searchsorted(around))
    observed = observed.iloc[max(centre - steps, 0) : centre + steps + 1]
    _line(ax, observed, color=_OBSERVED, linewidth=1.8, label="observed")
    for k, (label, rows) in enumerate(tables.items()):
        rows = rows.reindex(observed.index)
        dashes = "--" if k % 2 else "-"  # Close forecasts would hide each other.
        _line(ax, rows["y_pred"], lw=1.2, label=label, **_style(k) | {"linestyle": dashes})
        if k == 0 and "lower" in rows:
            band = _times(rows.index), rows["lower"], rows["upper"]
            ax.fill_between(*band, color=COLOURS[0], alpha=0.2, linewidth=0, label="its interval")
    return _finish_series(ax, observed.index, name)


def plot_scatter(
    table: pd.DataFrame, name: Hashable = None, lead: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw forecasts against observations, with the diagonal and their correlation."""
    ax = _axes(ax, (4.5, 4.5))
    rows = _at_lead(table, lead)
    y, f = rows["y_true"], rows["y_pred"]
    alpha = float(np.clip(30 / np.sqrt(len(rows)), 0.2, 0.9))
    ax.scatter(y, f, s=8, color=COLOURS[0], alpha=alpha, linewidths=0, rasterized=True)
    ends = [min(y.min(), f.min()), max(y.max(), f.max())]
    ax.plot(ends, ends, color=_OBSERVED, linewidth=0.8)
    scores = f"r = {metrics.correlation(y, f):.3f}\nRMSE = {metrics.rmse(y, f):.3g}"
    ax.text(0.04, 0.96, scores, transform=ax.transAxes, va="top")
    title = plain(quantity(name).title)
    ax.set(xlabel=f"Observed {title}", ylabel=f"Forecast {title}", aspect="equal")
    return ax


def plot_skill(table: Tables, y: pd.Series, ax: Axes | None = None) -> Axes:
    """Draw skill against persistence by lead, for one backtest of ``y`` or several by name."""
    ax = _axes(ax)
    held = y.ffill()
    for k, (label, rows) in enumerate(_named(table).items()):
        skill = {
            lead: metrics.skill(
                at["y_true"], at["y_pred"], held.reindex(at["cutoff"], method="pad")
            )
            for lead, at in rows.groupby("lead")
        }
        ax.plot(list(skill), list(skill.values()), marker="o", ms=4, label=label, **_style(k))
    ax.axhline(0, color=_OBSERVED, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Lead (steps)", ylabel="Skill against persistence")
    return _legend(ax)


def plot_reliability(
    table: Tables,
    threshold: float | str | None = None,
    side: str | None = None,
    name: Hashable = None,
    lead: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often the event came against its forecast probability; area shows the count.

    The event is the one that the table was made for. Naming another is an error.
    """
    tables = _named(table)
    for rows in tables.values():
        level, side = _event(rows, threshold, side, name)
        threshold = level
    ax = _axes(ax, (4.5, 4.8))
    ax.plot([0, 1], [0, 1], color=_OBSERVED, linewidth=0.8)
    for k, (label, rows) in enumerate(tables.items()):
        if rows.attrs.get("within"):
            rows = rows.assign(y_true=_extreme_so_far(rows, side))
        rows = _at_lead(rows, lead)
        bins = metrics.reliability(rows["y_true"], rows["probability"], level, side)
        ax.plot(bins["probability"], bins["frequency"], label=label, **_style(k))
        area = 4 + 8 * np.log10(bins["count"]) ** 2
        ax.scatter(bins["probability"], bins["frequency"], area, color=_style(k)["color"])
    event = f"{plain(quantity(name).label)} {'≥' if side == 'above' else '≤'} {level:.3g}".strip()
    ax.set(xlabel=f"Forecast probability of {event}", ylabel="Observed frequency", aspect="equal")
    return _legend(ax, columns=3)


def _event(
    table: pd.DataFrame, threshold: float | str | None, side: str | None, name: Hashable
) -> tuple[float, str]:
    """Return the threshold and side of a table's probabilities."""
    if "probability" not in table:
        raise ValueError("The table has no probabilities: give backtest a threshold.")
    own = table.attrs.get("threshold"), table.attrs.get("side")
    threshold = own[0] if threshold is None else threshold
    if threshold is None:
        raise ValueError("This table does not say what its probabilities are of: give a threshold.")
    level, side = parse_event(threshold, own[1] if side is None else side, name)
    if own[0] is not None and not (np.isclose(level, own[0], rtol=1e-3) and side == own[1]):
        raise ValueError(
            f"The table's probabilities are for the threshold {own[0]:g} and the side {own[1]!r}, "
            f"not {level:g} and {side!r}. Run backtest again with those."
        )
    return level if own[0] is None else own[0], side


def _extreme_so_far(table: pd.DataFrame, side: str | None) -> pd.Series:
    """Return the stormiest observation of each origin, up to each lead."""
    if table["lead"].nunique() < table["lead"].max():
        raise ValueError("To verify within=True, the table needs every lead from 1 on.")
    observed = table.groupby("cutoff")["y_true"]
    return observed.cummax(skipna=False) if side == "above" else observed.cummin(skipna=False)


def plot_components(
    components: pd.DataFrame, name: Hashable = None, ax: Axes | None = None
) -> Axes:
    """Draw the result of ``predict_components``, and the parts' sum where they are parts."""
    ax = _axes(ax)
    shown = components.drop(columns="rew", errors="ignore")  # It is not in the target's unit.
    if "r_f" not in shown:
        shown = shown.assign(forecast=shown.sum(axis=1))
    for k, column in enumerate(shown.columns[:-1]):
        _line(ax, shown[column], marker=".", label=column, **_style(k))
    _line(ax, shown.iloc[:, -1], color=_OBSERVED, linestyle="--", label=shown.columns[-1])
    return _finish_series(ax, shown.index, name, levels=False)


def plain(text: object) -> str:
    """Keep a user's text from being typeset as mathematics, or hidden for its underscore."""
    escaped = printable(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def _axes(ax: Axes | None, size: tuple[float, float] = (8, 4)) -> Axes:
    ax = ax or plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    return ax


def _named(table: Tables) -> dict[str, pd.DataFrame]:
    if isinstance(table, pd.DataFrame):
        return {"forecast": table}
    return {plain(label): rows for label, rows in table.items()}


def _at_lead(table: pd.DataFrame, lead: int | None) -> pd.DataFrame:
    rows = table[table["lead"] == (table["lead"].min() if lead is None else lead)]
    if rows.empty:
        raise ValueError(f"The table has the leads {table['lead'].unique().tolist()}, not {lead}.")
    return rows


def _style(k: int) -> dict[str, Any]:
    dashes = ("-", "--", ":")[k // len(COLOURS) % 3]
    return {"color": COLOURS[k % len(COLOURS)], "linestyle": dashes}


def _times(index: pd.Index) -> np.ndarray:
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    return (index.tz_localize(None) if isinstance(index, pd.DatetimeIndex) else index).to_numpy()


def _line(ax: Axes, series: pd.Series, **style: Any) -> None:
    ax.plot(_times(series.index), series.to_numpy(), **style)


def _finish_series(ax: Axes, index: pd.Index, name: Hashable, levels: bool = True) -> Axes:
    known = quantity(name)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        locator = dates.AutoDateLocator(minticks=4, maxticks=9)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    zone = getattr(index, "tz", None)
    hourly = zone is not None and index[-1] - index[0] < pd.Timedelta(days=60)
    ax.set(xlabel=f"Time ({zone})" if hourly else "", ylabel=plain(known.title))
    low, high = ax.get_ylim()
    for k, (label, level) in enumerate(known.levels.items() if levels else ()):
        # The mildest level is always shown: its distance is what a quiet forecast says.
        if k == 0 or low <= level <= high:
            ax.axhline(level, color=_LEVEL, linewidth=0.8, linestyle=":")
            edge = ax.get_yaxis_transform()
            ax.text(1.005, level, label, transform=edge, color=_LEVEL, va="center", size="small")
    return _legend(ax)


def _legend(ax: Axes, columns: int = 5) -> Axes:
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize="small"
    )
    return ax
