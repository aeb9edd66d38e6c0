"""Any number of series as plain arrays. Here and in the engine, a series is an integer."""

from sktime_bel.panels._labels import (
    guidance_columns,
    guidance_names,
    guidance_of,
    part_names,
    without_parts,
)
from sktime_bel.panels._panel import Panel
from sktime_bel.panels._per_series import PerSeries
from sktime_bel.panels._ragged import Ragged, offsets_of
from sktime_bel.panels._schema import Schema
from sktime_bel.panels._stretch import Stretch
from sktime_bel.panels._timetable import Timetable

__all__ = [
    "Panel",
    "PerSeries",
    "Ragged",
    "Schema",
    "Stretch",
    "Timetable",
    "guidance_columns",
    "guidance_names",
    "guidance_of",
    "offsets_of",
    "part_names",
    "without_parts",
]
