"""Products for people on duty: a forecast from files, the live outlook, the drag file."""

from sktime_bel.outlook._drag.figure import draw_drag
from sktime_bel.outlook._drag.product import DragFile
from sktime_bel.outlook._drag.record import DragRecord
from sktime_bel.outlook._extreme import Extreme
from sktime_bel.outlook._outlook import (
    Outlook,
    choose_target,
    model_for,
    open_forecaster,
    storm_event,
    target_and_inputs,
)
from sktime_bel.outlook._panel import PanelOutlook
from sktime_bel.outlook.live._bulletin import Bulletin
from sktime_bel.outlook.live._index_outlook import COVERAGE, WINDOWS
from sktime_bel.outlook.live._run import LiveRun, now
from sktime_bel.outlook.live._wording import percent

__all__ = [
    "COVERAGE",
    "WINDOWS",
    "Bulletin",
    "DragFile",
    "DragRecord",
    "Extreme",
    "LiveRun",
    "Outlook",
    "PanelOutlook",
    "choose_target",
    "draw_drag",
    "model_for",
    "now",
    "open_forecaster",
    "percent",
    "storm_event",
    "target_and_inputs",
]
