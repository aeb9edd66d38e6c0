"""The drag file's forecast as a picture."""

from typing import Any

import numpy as np

from sktime_bel.outlook._drag.product import DragFile
from sktime_bel.outlook._drag.rows import N_DAYS

_PAST_DAYS, _PAST_YEARS, _PATHS, _PATHS_DRAWN = 81, 12, 500, 3
_PANELS = {"F10.7_OBS": "Observed F10.7 (sfu)", "AP_AVG": "Ap"}


def draw_drag(file: DragFile, with_paths: bool) -> Any:
    """Draw the days beside the months, each after its past, with the range of 90% of the paths."""
    # These are slow to import, and most runs draw nothing.
    from matplotlib import dates
    from matplotlib.figure import Figure

    from sktime_bel.plotting import COLOURS

    figure = Figure((12, 6), layout="constrained")
    axes = figure.subplots(2, 2, sharex="col")
    observed, forecast, paths = file.observed[list(_PANELS)], file.predicted(), file.paths(_PATHS)
    months = observed.iloc[-365 * _PAST_YEARS :].resample("MS").mean()
    spans = [(observed.iloc[-_PAST_DAYS:], slice(N_DAYS)), (months, slice(N_DAYS, None))]
    for row, (label, title) in zip(axes, _PANELS.items(), strict=True):
        outcomes = np.array([path[label] for path in paths])
        for ax, (past, part) in zip(row, spans, strict=True):
            times, expected = forecast.index[part], forecast[label].iloc[part]
            ax.plot(past.index, past[label], color="#222222", label="observed")
            low, high = np.quantile(outcomes[:, part], [0.05, 0.95], axis=0)
            ax.fill_between(times, low, high, alpha=0.2, linewidth=0, label="90% interval")
            for k, path in enumerate(outcomes[: _PATHS_DRAWN * with_paths, part]):
                ax.plot(times, path, color=COLOURS[1], lw=0.6, label=None if k else "paths")
            ax.plot(times, expected, color=COLOURS[0], lw=2, label="forecast")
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
