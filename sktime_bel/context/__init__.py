"""What a model is shown: the window, and pieces of context that compose.

Give a forecaster a list of pieces as ``context``. A setting left at None is worked out in ``fit``.
"""

from sktime_bel.context._activity import Activity, InputActivity
from sktime_bel.context._calendar import CYCLES, Calendar
from sktime_bel.context._coupling import Coupling
from sktime_bel.context._cycle import Cycle
from sktime_bel.context._detail import Detail
from sktime_bel.context._indices import LEAST_FACTOR
from sktime_bel.context._memory import Memory
from sktime_bel.context._periods import FEWEST_TURNS, find_periods
from sktime_bel.context._piece import Piece, Sources, Tap, at_lag
from sktime_bel.context._recurrence import Recurrence
from sktime_bel.context._scale import Scale
from sktime_bel.context._season import Season, without_season
from sktime_bel.context._trend import Trend
from sktime_bel.context._window import Window
from sktime_bel.panels import Stretch

__all__ = [
    "CYCLES",
    "FEWEST_TURNS",
    "LEAST_FACTOR",
    "Activity",
    "Calendar",
    "Coupling",
    "Cycle",
    "Detail",
    "InputActivity",
    "Memory",
    "Piece",
    "Recurrence",
    "Scale",
    "Season",
    "Sources",
    "Stretch",
    "Tap",
    "Trend",
    "Window",
    "at_lag",
    "find_periods",
    "without_season",
]
