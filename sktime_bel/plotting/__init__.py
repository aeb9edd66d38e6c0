"""Figures from forecasts and backtests.

Each function draws on ``ax``, or on a new figure, and returns the axes. A ``table`` is the result
of `backtest`, and ``name`` the quantity's, which gives the axis its unit and storm levels.
A model's place in ``models``, by default that among the tables, sets its colour.
"""

from sktime_bel.plotting._backtest import (
    plot_reliability,
    plot_roc,
    plot_scatter,
    plot_skill,
    plot_storm,
)
from sktime_bel.plotting._forecast import plot_components, plot_explanation, plot_fan, plot_panel
from sktime_bel.plotting._style import COLOURS, plain, style_of

__all__ = [
    "COLOURS",
    "plain",
    "plot_components",
    "plot_explanation",
    "plot_fan",
    "plot_panel",
    "plot_reliability",
    "plot_roc",
    "plot_scatter",
    "plot_skill",
    "plot_storm",
    "style_of",
]
