"""The saved format, and the conversions of the earlier ones."""

from sktime_bel.storage._archive import write
from sktime_bel.storage._format_1 import PICKLED_PARTS, Pickled, from_format_1
from sktime_bel.storage._format_2 import reduction_from, series_from
from sktime_bel.storage._loading import load
from sktime_bel.storage._tables import (
    index_from,
    index_state,
    step_from,
    step_state,
    table_from,
    table_state,
)

__all__ = [
    "PICKLED_PARTS",
    "Pickled",
    "from_format_1",
    "index_from",
    "index_state",
    "load",
    "reduction_from",
    "series_from",
    "step_from",
    "step_state",
    "table_from",
    "table_state",
    "write",
]
