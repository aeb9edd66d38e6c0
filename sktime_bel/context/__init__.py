"""What a model is shown: the window, and pieces of context that compose.

Give a forecaster a list of pieces as ``context``. A setting left at None is worked out in ``fit``.
"""

from sktime_bel.context._activity import OF_INPUTS as OF_INPUTS
from sktime_bel.context._activity import OF_TARGET as OF_TARGET
from sktime_bel.context._anchor import Anchor, terms_of
from sktime_bel.context._anchor_fitting import INTERMITTENT
from sktime_bel.context._calendar import CYCLES, Calendar
from sktime_bel.context._context import TRANSFORMS, Context, Run
from sktime_bel.context._coupling import Coupling
from sktime_bel.context._cycle import Cycle
from sktime_bel.context._detail import Detail, part_names, parts_of, without_parts
from sktime_bel.context._guidance import guidance_columns, guidance_names, guidance_of
from sktime_bel.context._layout import Column, Layout
from sktime_bel.context._memory import Memory
from sktime_bel.context._pause import launch
from sktime_bel.context._periods import FEWEST_TURNS, find_periods
from sktime_bel.context._piece import Piece, Stretch, Tap
from sktime_bel.context._recurrence import Recurrence
from sktime_bel.context._scale import Scale
from sktime_bel.context._season import Season
from sktime_bel.context._trend import Trend, rise
from sktime_bel.context._window import Window

__all__ = [
    "CYCLES",
    "FEWEST_TURNS",
    "INTERMITTENT",
    "TRANSFORMS",
    "Anchor",
    "Calendar",
    "Column",
    "Context",
    "Coupling",
    "Cycle",
    "Detail",
    "Layout",
    "Memory",
    "Piece",
    "Recurrence",
    "Run",
    "Scale",
    "Season",
    "Stretch",
    "Tap",
    "Trend",
    "Window",
    "find_periods",
    "guidance_columns",
    "guidance_names",
    "guidance_of",
    "launch",
    "part_names",
    "parts_of",
    "rise",
    "terms_of",
    "without_parts",
]
