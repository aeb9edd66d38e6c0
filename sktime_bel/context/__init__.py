"""What a model is shown: the window, and pieces of context that compose.

Give a forecaster a list of pieces as ``context``. A setting left at None is worked out in ``fit``.
"""

from sktime_bel.context._anchoring import SHORT
from sktime_bel.context._auto import choose, pooled
from sktime_bel.context._calendar import Calendar
from sktime_bel.context._coupling import Coupling
from sktime_bel.context._cycle import Cycle
from sktime_bel.context._detail import Detail, part_names, without_parts
from sktime_bel.context._filler import Filler
from sktime_bel.context._frame import Frame, whole_origins
from sktime_bel.context._layout import Layout
from sktime_bel.context._limits import observations
from sktime_bel.context._memory import Memory
from sktime_bel.context._panel import PanelFrame
from sktime_bel.context._piece import Alarms, Piece, Stretch, Tap
from sktime_bel.context._recurrence import Recurrence
from sktime_bel.context._scale import Scale
from sktime_bel.context._screen import Screen
from sktime_bel.context._season import Season
from sktime_bel.context._trend import Trend
from sktime_bel.context._window import Window, bridge

__all__ = [
    "SHORT",
    "Alarms",
    "Calendar",
    "Coupling",
    "Cycle",
    "Detail",
    "Filler",
    "Frame",
    "Layout",
    "Memory",
    "PanelFrame",
    "Piece",
    "Recurrence",
    "Scale",
    "Screen",
    "Season",
    "Stretch",
    "Tap",
    "Trend",
    "Window",
    "bridge",
    "choose",
    "observations",
    "part_names",
    "pooled",
    "whole_origins",
    "without_parts",
]
