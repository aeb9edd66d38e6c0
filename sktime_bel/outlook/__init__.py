"""Products for people on duty: a forecast from files, and the live storm outlook."""

from sktime_bel.outlook._bulletin import Bulletin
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
    "Outlook",
    "choose_target",
    "model_for",
    "now",
    "storm_event",
    "target_and_inputs",
]
