"""The drag file's forecast as a picture."""

from typing import Any

import numpy as np

from sktime_bel.outlook._drag.product import DragFile

_PAST_DAYS, _PATHS, _PATHS_DRAWN = 81, 300, 5


def draw_drag(file: DragFile, with_paths: bool) -> Any:
    """Draw the last three rotations, then the forecast with the range that holds 90% of paths."""
    # These are slow to import, and most runs draw nothing.
    from matplotlib import dates
    from matplotlib.figure import Figure

    from sktime_bel.plotting import COLOURS

    figure = Figure((9, 6), layout="constrained")
    past, forecast, paths = file.observed[-_PAST_DAYS:], file.predicted(), file.paths(_PATHS)
    panels = {"F10.7_OBS": "Observed F10.7 (sfu)", "AP_AVG": "Daily Ap"}
    for ax, (label, title) in zip(figure.subplots(2, sharex=True), panels.items(), strict=True):
        low, high = np.quantile([path[label] for path in paths], [0.05, 0.95], axis=0)
        ax.plot(past.index, past[label], color="#222222", label="observed")
        ax.fill_between(forecast.index, low, high, alpha=0.2, linewidth=0, label="90% interval")
        for k, path in enumerate(paths[: _PATHS_DRAWN * with_paths]):
            ax.plot(path.index, path[label], color=COLOURS[1], lw=0.6, label=None if k else "paths")
        ax.plot(forecast.index, forecast[label], color=COLOURS[0], lw=2, label="forecast")
        ax.set_ylabel(title)
        ax.grid(alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
    figure.axes[0].legend(frameon=False, ncols=4, loc="lower left", bbox_to_anchor=(0, 1))
    figure.suptitle(f"Drag indices, forecast from {file.kp_until:%Y-%m-%d %H:%M} UTC")
    return figure
