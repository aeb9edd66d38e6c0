"""What all the figures share: colours, axes, legends and storm levels."""

from collections.abc import Hashable, Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes

from sktime_bel._text import printable
from sktime_bel.quantities import quantity
from sktime_bel.timegrid import as_published

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
OBSERVED, LEVEL = "#222222", "#B2182B"


def plain(text: object) -> str:
    """Keep a user's text from being typeset as mathematics, or hidden for its underscore."""
    escaped = printable(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def axes_for(ax: Axes | None, size: tuple[float, float] = (8, 4)) -> Axes:
    ax = ax or plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    return ax


def style_of(label: str, labels: Iterable[str]) -> dict[str, Any]:
    """Return the colour and dashes of one among these labels. Grey is kept for persistence."""
    if label.lower() == "persistence":
        return {"color": COLOURS[-1], "linestyle": ":"}
    others = [other for other in dict.fromkeys([*labels, label]) if other.lower() != "persistence"]
    turn, colour = divmod(others.index(label), len(COLOURS) - 1)
    return {"color": COLOURS[colour], "linestyle": ("-", "--", "-.")[turn % 3]}


def times_of(index: pd.Index, name: Hashable) -> np.ndarray:
    index = as_published(index, name)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    return (index.tz_localize(None) if isinstance(index, pd.DatetimeIndex) else index).to_numpy()


def draw_line(ax: Axes, series: pd.Series, name: Hashable, **style: Any) -> None:
    ax.plot(times_of(series.index, name), series.to_numpy(), **style)


def draw_observed(ax: Axes, series: pd.Series, name: Hashable, **style: Any) -> None:
    """Draw a line or, for Kp and its kin, the bars that people expect."""
    times = times_of(series.index, name)
    if quantity(name).thirds and len(times) > 1:
        ax.bar(times, series, 0.85 * (times[1] - times[0]), color="#c4c9cf", label="observed")
    else:
        ax.plot(times, series.to_numpy(), color=OBSERVED, label="observed", **style)


def finish_series(ax: Axes, index: pd.Index, name: Hashable, levels: bool = True) -> Axes:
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
            ax.axhline(level, color=LEVEL, linewidth=0.8, linestyle=":")
            edge = ax.get_yaxis_transform()
            ax.text(1.005, level, label, transform=edge, color=LEVEL, va="center", size="small")
    return with_legend(ax)


def with_legend(ax: Axes, columns: int = 5) -> Axes:
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize="small"
    )
    return ax
