"""Figures of one forecast."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sktime_bel.forecasters import ProbabilisticForecaster
from sktime_bel.plotting._style import (
    COLOURS,
    OBSERVED,
    axes_for,
    draw_line,
    draw_observed,
    finish_series,
    plain,
    style_of,
    times_of,
    with_legend,
)
from sktime_bel.quantities import quantity
from sktime_bel.timegrid import format_time


def plot_fan(
    forecaster: Any,
    y: pd.Series,
    fh: Any = None,
    X: pd.DataFrame | None = None,
    coverages: Sequence[float] = (0.5, 0.9),
    ax: Axes | None = None,
    issued: pd.Timestamp | None = None,
) -> Axes:
    """Draw the end of ``y``, then a fitted forecaster's forecast, intervals and storm levels.

    The title gives the time ``issued``, by default that at which the cutoff's interval ended.
    """
    ax = axes_for(ax)
    forecast = forecaster.predict(fh, X)
    past = y.loc[: forecaster.cutoff[0]].iloc[-max(4 * len(forecast), 36) :]
    draw_observed(ax, past, y.name, marker=".")
    # The fan opens from the last observation.
    start = past.iloc[-1:]
    if start.isna().all() and isinstance(forecaster, ProbabilisticForecaster):
        nowcasts = forecaster.nowcast()["y_pred"]
        if len(nowcasts):
            start, joined = nowcasts[-1:], pd.concat([past.dropna()[-1:], nowcasts])
            draw_line(ax, joined, y.name, color=COLOURS[0], linestyle=":", label="nowcast")
    for coverage in sorted(coverages, reverse=True):
        limits = forecaster.predict_interval(fh, X, coverage)
        lower, upper = (pd.concat([start, limits.iloc[:, k]]) for k in (0, 1))
        shade: dict[str, Any] = {
            "color": COLOURS[0],
            "alpha": 0.55 - 0.4 * coverage,
            "linewidth": 0,
        }
        ax.fill_between(
            times_of(lower.index, y.name), lower, upper, label=f"{coverage:.0%} interval", **shade
        )
    joined = pd.concat([start, forecast])
    draw_line(
        ax, joined, y.name, color=COLOURS[0], marker=".", markevery=slice(1, None), label="forecast"
    )
    _add_title(ax, forecaster.cutoff, y.name, issued)
    return finish_series(ax, past.index, y.name)


def plot_panel(table: pd.DataFrame, y: pd.Series, most: int = 12) -> Figure:
    """Draw the first series of a panel, each with its rows of ``PanelOutlook.table``."""
    keys = table["series"].unique()
    n_columns = min(len(keys), 3)
    n_rows = -(-min(len(keys), most) // n_columns)
    figure = Figure((4.2 * n_columns, 2.6 * n_rows + 0.4), layout="constrained")
    for at, key in enumerate(keys[:most], 1):
        own = table[table["series"] == key].set_index("time")
        past = y[y.index.get_level_values(0) == key].droplevel(0).iloc[-max(4 * len(own), 36) :]
        ax = axes_for(figure.add_subplot(n_rows, n_columns, at))
        draw_observed(ax, past, None, marker=".")
        draw_line(ax, own["forecast"], None, color=COLOURS[0], marker=".", label="forecast")
        if "lower" in own:
            times = times_of(own.index, None)
            ax.fill_between(times, own["lower"], own["upper"], color=COLOURS[0], alpha=0.2, lw=0)
        finish_series(ax, past.index, None).legend([], [], frameon=False)
        ax.set_title(plain(key), loc="left")
    more = f", the first {most} of {len(keys):,} series" if len(keys) > most else ""
    figure.suptitle(plain(y.name) + more)
    return figure


def _add_title(ax: Axes, cutoff: pd.Index, name: Hashable, issued: pd.Timestamp | None) -> None:
    when = f"after {cutoff[0]}"
    if isinstance(cutoff, pd.DatetimeIndex) and cutoff.freq is not None:
        issued = issued or cutoff[0] + cutoff.freq
        when = f"as of {format_time(issued, cutoff)} {issued.tz or ''}"
    title = f"{plain(quantity(name).label)} forecast {when}".strip()
    ax.set_title(title[0].upper() + title[1:], loc="left", pad=24)


def plot_explanation(parts: pd.DataFrame, name: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw the result of ``explain``: at each lead, bars that lead from the start to the forecast.

    The six largest parts are named, and the rest are added up.
    """
    ax, start, moves = axes_for(ax), parts.iloc[:, 0], parts.iloc[:, 1:]
    ranked = moves.abs().mean().sort_values(ascending=False, kind="stable").index
    shown = moves[ranked[: len(COLOURS) - 1]]
    if len(ranked) > shown.shape[1]:
        shown = shown.assign(**{"the rest": moves.drop(columns=shown.columns).sum(axis=1)})
    times, ends = times_of(parts.index, name), {1: start, -1: start}
    places = np.arange(len(times))
    ax.use_sticky_edges = False  # Or the axis would end at a bar's foot, and cut the line.
    for colour, (label, part) in zip(COLOURS, shown.items(), strict=False):
        bottom = ends[1].where(part >= 0, ends[-1])
        ax.bar(places, part, 0.7, bottom, color=colour, label=plain(label))
        ends = {1: ends[1] + part.clip(lower=0), -1: ends[-1] + part.clip(upper=0)}
    ax.plot(places, start, color=OBSERVED, linestyle=":", label=parts.columns[0])
    ax.plot(places, parts.sum(axis=1), color=OBSERVED, marker="o", ms=4, label="forecast")
    ticks = places[:: 1 + len(places) // 7]
    ax.set_xticks(ticks, _labels(times)[ticks], size="small")
    ax.set_ylabel(plain(quantity(name).title))
    return with_legend(ax)


def _labels(times: np.ndarray) -> np.ndarray:
    if times.dtype.kind != "M":
        return times.astype(str)
    index = pd.DatetimeIndex(times)
    daily = (index == index.normalize()).all()
    return index.strftime("%Y-%m-%d" if daily else "%d %b\n%H:%M").to_numpy()


def plot_components(
    components: pd.DataFrame, name: Hashable = None, ax: Axes | None = None
) -> Axes:
    """Draw the result of ``predict_components``, and the parts' sum where they are parts."""
    ax = axes_for(ax)
    shown = components.drop(columns="rew", errors="ignore")  # It is not in the target's unit.
    if "r_f" not in shown:
        shown = shown.assign(forecast=shown.sum(axis=1))
    for column in shown.columns[:-1]:
        draw_line(
            ax, shown[column], name, marker=".", label=column, **style_of(column, shown.columns)
        )
    draw_line(ax, shown.iloc[:, -1], name, color=OBSERVED, linestyle="--", label=shown.columns[-1])
    return finish_series(ax, shown.index, name, levels=False)
