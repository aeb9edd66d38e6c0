"""Products for people on duty: a forecast from files, the live outlook, the drag file."""

from sktime_bel.outlook._bulletin import Bulletin
from sktime_bel.outlook._drag.product import DragFile
from sktime_bel.outlook._extreme import Extreme
from sktime_bel.outlook._live import now
from sktime_bel.outlook._outlook import (
    Outlook,
    choose_target,
    model_for,
    storm_event,
    target_and_inputs,
)

__all__ = [
    "Bulletin",
    "DragFile",
    "Extreme",
    "Outlook",
    "choose_target",
    "model_for",
    "now",
    "storm_event",
    "target_and_inputs",
]
