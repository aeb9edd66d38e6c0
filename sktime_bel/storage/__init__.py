"""The saved format, and the conversions of the earlier ones.

The conversions of formats 1 and 2 take and give plain data, and so never change again. Only that
of format 3 knows today's parts.
"""

from sktime_bel.storage._archive import write
from sktime_bel.storage._format_1 import PICKLED_PARTS, Pickled, from_format_1
from sktime_bel.storage._format_2 import from_format_2
from sktime_bel.storage._format_3 import reduction_from
from sktime_bel.storage._format_3_series import series_state_from, stretch_from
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
    "from_format_2",
    "index_from",
    "index_state",
    "load",
    "reduction_from",
    "series_state_from",
    "step_from",
    "step_state",
    "stretch_from",
    "table_from",
    "table_state",
    "write",
]
