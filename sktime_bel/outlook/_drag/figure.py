"""The drag file's forecast as a picture."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_bel.outlook._drag.futures import N_DAYS
from sktime_bel.outlook._drag.product import DragFile

_PAST_DAYS = 81
_PAST_YEARS = 12
_PATHS_DRAWN = 3
_PANELS = {"F10.7_OBS": "Observed F10.7 (sfu)", "AP_AVG": "Ap"}


def draw_drag(file: DragFile, with_paths: bool) -> Any:
    """Draw the days beside the months, each after its past, with the range of 90% of the paths."""
    # These are slow to import, and most runs draw nothing.
    from matplotlib import dates
    from matplotlib.figure import Figure

    from sktime_bel.plotting import COLOURS

    figure = Figure((12, 6), layout="constrained")
    axes = figure.subplots(2, 2, sharex="col")
    observed = file.observed[list(_PANELS)]
    futures = [file.predicted(), file.percentile(5), file.percentile(95)]
    futures += file.paths(_PATHS_DRAWN) if with_paths else []
    futures = [rows[list(_PANELS)] for rows in futures]
    by_day = [observed.iloc[-_PAST_DAYS:], *(rows.iloc[:N_DAYS] for rows in futures)]
    by_month = [observed.iloc[-365 * _PAST_YEARS :], *(rows.iloc[N_DAYS:] for rows in futures)]
    for row, (label, title) in zip(axes, _PANELS.items(), strict=True):
        for ax, tables in zip(row, (by_day, map(_months, by_month)), strict=True):
            past, expected, low, high, *paths = (rows[label] for rows in tables)
            ax.plot(past, color="#222222", label="observed")
            ax.fill_between(low.index, low, high, alpha=0.2, linewidth=0, label="90% interval")
            for k, path in enumerate(paths):
                ax.plot(path, color=COLOURS[1], lw=0.6, label=None if k else "paths")
            ax.plot(expected, color=COLOURS[0], lw=2, label="forecast")
            ax.grid(alpha=0.25)
            ax.spines[["top", "right"]].set_visible(False)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
        row[0].set_ylabel(title)
    for ax, title in zip(axes[0], ("By the day", "By the month"), strict=True):
        ax.set_title(title, loc="left")
    legend = axes[0, 0].get_legend_handles_labels()
    figure.legend(*legend, frameon=False, ncols=4, loc="outside lower center")
    figure.suptitle(f"Drag indices, forecast from {file.kp_until:%Y-%m-%d %H:%M} UTC")
    return figure


def _months(days: pd.DataFrame) -> pd.DataFrame:
    """Return the means of the months that have most of their days."""
    months = days.resample("MS")
    return months.mean()[np.asarray(months.size() > 20)]
