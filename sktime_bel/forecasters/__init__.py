"""The sktime adapter around the engine, and the named forecasters as thin layers on it."""

from typing import Any

from sktime_bel.engine import NotCalibratedError
from sktime_bel.forecasters._base import (
    BaseWindowForecaster,
    Context,
    KnownAhead,
    OptionalBounds,
    Periods,
)
from sktime_bel.forecasters._emotional import AmygdalaForecaster, DBELForecaster
from sktime_bel.forecasters._fitted import trimmed
from sktime_bel.forecasters._foreign import ForeignForecaster, distribution_of, with_our_rules
from sktime_bel.forecasters._fuzzy import ANFISForecaster, ELFISForecaster, LOLIMOTForecaster
from sktime_bel.forecasters._history import GapError, History, known_as
from sktime_bel.forecasters._index import PanelIndex
from sktime_bel.forecasters._limbic import BELFISForecaster, BELRFSForecaster
from sktime_bel.forecasters._panels import split
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.forecasters._readable import ReadableForecaster
from sktime_bel.forecasters._set_aside import count_set_aside, warn_of_set_aside
from sktime_bel.forecasters._settings import (
    check_bounds,
    check_count,
    check_flag,
    leads_of,
    steps_for,
)
from sktime_bel.forecasters._short import ShortSeriesForecaster
from sktime_bel.forecasters._stream import StreamForecaster
from sktime_bel.forecasters._window import WindowForecaster
from sktime_bel.state import FORMAT_VERSION
from sktime_bel.storage import PICKLED_PARTS, Pickled, load

__all__ = [
    "FORMAT_VERSION",
    "ANFISForecaster",
    "AmygdalaForecaster",
    "BELFISForecaster",
    "BELRFSForecaster",
    "BaseWindowForecaster",
    "Context",
    "DBELForecaster",
    "ELFISForecaster",
    "ForeignForecaster",
    "GapError",
    "History",
    "KnownAhead",
    "LOLIMOTForecaster",
    "NotCalibratedError",
    "OptionalBounds",
    "PanelIndex",
    "Periods",
    "ProbabilisticForecaster",
    "ReadableForecaster",
    "ShortSeriesForecaster",
    "StreamForecaster",
    "WindowForecaster",
    "check_bounds",
    "check_count",
    "check_flag",
    "count_set_aside",
    "distribution_of",
    "known_as",
    "leads_of",
    "load",
    "split",
    "steps_for",
    "trimmed",
    "warn_of_set_aside",
    "with_our_rules",
]


def __getattr__(name: str) -> Any:
    if name in PICKLED_PARTS:  # Pickles of format 1 look for their parts here.
        return Pickled
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
