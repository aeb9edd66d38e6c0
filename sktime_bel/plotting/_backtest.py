"""Figures of backtests."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sktime_bel import metrics, timegrid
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
from sktime_bel.quantities import parse_event, quantity

_N_BINS = 10
_NORMAL_95 = 1.96

Tables: TypeAlias = pd.DataFrame | Mapping[str, pd.DataFrame]


def plot_storm(
    table: Tables,
    name: Hashable = None,
    lead: int | None = None,
    around: Any = None,
    steps: int = 48,
    ax: Axes | None = None,
    models: Sequence[str] = (),
) -> Axes:
    """Draw observed against forecast for ``steps`` either side of a time, by default the peak.

    Persistence is drawn too, so that a forecast that only trails the storm can be seen to.
    """
    ax = axes_for(ax)
    tables = {
        label: _at_lead(rows, lead).set_index("time") for label, rows in _named(table).items()
    }
    first = next(iter(tables.values()))
    observed = first["y_true"]
    held = observed.reindex(first["cutoff"]).set_axis(first.index).to_frame("y_pred")
    if not any(label.lower() == "persistence" for label in tables):
        tables["Persistence"] = held
    if around is None:
        around = observed.idxmin() if quantity(name).side == "below" else observed.idxmax()
    centre = int(observed.index.searchsorted(around))
    observed = observed.iloc[max(centre - steps, 0) : centre + steps + 1]
    draw_observed(ax, observed, name, linewidth=1.8)
    for k, (label, rows) in enumerate(tables.items()):
        rows = rows.reindex(observed.index)
        style = _style(label, tables, models)
        # Close forecasts would hide each other, so the first is the wider.
        draw_line(ax, rows["y_pred"], name, lw=1.1 if k else 2, label=label, **style)
        if k == 0 and "lower" in rows:
            band = times_of(rows.index, name), rows["lower"], rows["upper"]
            ax.fill_between(
                *band, color=style["color"], alpha=0.2, linewidth=0, label="its interval"
            )
    return finish_series(ax, observed.index, name)


def plot_scatter(
    table: pd.DataFrame, name: Hashable = None, lead: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw forecasts against observations, with the diagonal and their correlation."""
    ax = axes_for(ax, (4.5, 4.5))
    rows = _at_lead(table, lead)
    y, f = rows["y_true"], rows["y_pred"]
    alpha = float(np.clip(30 / np.sqrt(len(rows)), 0.2, 0.9))
    ax.scatter(y, f, s=8, color=COLOURS[0], alpha=alpha, linewidths=0, rasterized=True)
    ends = [min(y.min(), f.min()), max(y.max(), f.max())]
    ax.plot(ends, ends, color=OBSERVED, linewidth=0.8)
    scores = f"r = {metrics.correlation(y, f):.3f}\nRMSE = {metrics.rmse(y, f):.3g}"
    ax.text(0.04, 0.96, scores, transform=ax.transAxes, va="top")
    title = plain(quantity(name).title)
    ax.set(xlabel=f"Observed {title}", ylabel=f"Forecast {title}", aspect="equal")
    return ax


def plot_skill(
    table: Tables, y: pd.Series, ax: Axes | None = None, models: Sequence[str] = ()
) -> Axes:
    """Draw skill against persistence by lead, for one backtest of ``y`` or several by name."""
    ax = axes_for(ax)
    held, tables = y.ffill(), _named(table)
    length, unit = timegrid.step_in_units(y.index) or (1, "steps")
    for label, rows in tables.items():
        skill = {
            lead: metrics.skill(
                at["y_true"], at["y_pred"], held.reindex(at["cutoff"], method="pad")
            )
            for lead, at in rows.groupby("lead")
        }
        ax.plot(
            length * np.array(list(skill)),
            list(skill.values()),
            marker="o",
            ms=4,
            label=label,
            **_style(label, tables, models),
        )
    ax.axhline(0, color=OBSERVED, linewidth=0.8)
    best = max(np.nanmax(line.get_ydata()) for line in ax.lines[:-1])
    if ax.get_ylim()[0] < -1 < best:  # One model that is far worse would flatten the others.
        ax.set_ylim(min(best, 0) - 0.3, max(1.1 * best, 0.1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel=f"Lead ({unit})", ylabel="Skill against persistence")
    return with_legend(ax)


def plot_reliability(
    table: Tables,
    threshold: float | str | None = None,
    side: str | None = None,
    name: Hashable = None,
    lead: int | None = None,
    ax: Axes | None = None,
    models: Sequence[str] = (),
) -> Axes:
    """Draw how often the event came against its forecast probability; area shows the count.

    The bars are Wilson's 95% intervals. Forecasts for one day go together, so they count as one.
    The event is the one that the table was made for. Naming another is an error.
    """
    tables = _named(table)
    for rows in tables.values():
        level, side = _event(rows, threshold, side, name)
        threshold = level
    ax = axes_for(ax, (4.5, 4.8))
    ax.plot([0, 1], [0, 1], color=OBSERVED, linewidth=0.8)
    for label, rows in tables.items():
        style = _style(label, tables, models)
        if rows.attrs.get("within"):
            rows = rows.assign(y_true=_extreme_so_far(rows, side))
        rows = _at_lead(rows, lead)
        bins = metrics.reliability(rows["y_true"], rows["probability"], level, side, _N_BINS)
        ax.plot(bins["probability"], bins["frequency"], label=label, **style)
        ends = _wilson(bins["frequency"].to_numpy(), _days_by_bin(rows))
        ax.vlines(bins["probability"], *ends, color=style["color"], linewidth=0.8, alpha=0.7)
        area = 4 + 8 * np.log10(bins["count"]) ** 2
        ax.scatter(bins["probability"], bins["frequency"], area, color=style["color"])
    event = f"{plain(quantity(name).label)} {'≥' if side == 'above' else '≤'} {level:.3g}".strip()
    ax.set(xlabel=f"Forecast probability of {event}", ylabel="Observed frequency", aspect="equal")
    return with_legend(ax, columns=3)


def _days_by_bin(rows: pd.DataFrame) -> np.ndarray:
    rows = rows.dropna(subset=["y_true", "probability"])
    days = rows["time"].dt.normalize() if rows["time"].dtype.kind == "M" else rows["time"]
    bins = np.minimum(rows["probability"] * _N_BINS, _N_BINS - 1).astype(int)
    return days.groupby(bins).nunique().to_numpy()


def _wilson(shares: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pull = _NORMAL_95**2 / counts
    middle = (shares + pull / 2) / (1 + pull)
    half = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return middle - half, middle + half


def plot_roc(
    table: Tables,
    lead: int | None = None,
    ax: Axes | None = None,
    models: Sequence[str] = (),
) -> Axes:
    """Draw detections against false detections, as the cut on a table's probability falls."""
    ax, tables = axes_for(ax, (4.5, 4.8)), _named(table)
    ax.plot([0, 1], [0, 1], color=OBSERVED, linewidth=0.8)
    for label, rows in tables.items():
        level, side = _event(rows, None, None, None)
        if rows.attrs.get("within"):
            rows = rows.assign(y_true=_extreme_so_far(rows, side))
        rows = _at_lead(rows, lead)
        event = (rows["y_true"], rows["probability"], level, side)
        curve, named = metrics.roc_curve(*event), f"{label}: {metrics.roc_area(*event):.3f}"
        ax.plot(curve["pofd"], curve["pod"], label=named, **_style(label, tables, models))
    ax.set(xlabel="Probability of false detection", ylabel="Probability of detection")
    ax.set_aspect("equal")
    ax.legend(title="Area", loc="lower right", frameon=False, fontsize="small")
    return ax


def _style(label: str, tables: Mapping[str, Any], models: Sequence[str]) -> dict[str, Any]:
    return style_of(label, [*map(plain, models), *tables])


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


def _named(table: Tables) -> dict[str, pd.DataFrame]:
    if isinstance(table, pd.DataFrame):
        return {"forecast": table}
    return {plain(label): rows for label, rows in table.items()}


def _at_lead(table: pd.DataFrame, lead: int | None) -> pd.DataFrame:
    rows = table[table["lead"] == (table["lead"].min() if lead is None else lead)]
    if rows.empty:
        raise ValueError(f"The table has the leads {table['lead'].unique().tolist()}, not {lead}.")
    return rows
