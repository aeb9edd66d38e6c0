"""The sktime adapter: one reduction, and the named forecasters as thin layers on it.

The parts that are imported but not in ``__all__`` are where pickles of format 1 look for them.
"""

from sktime_bel.forecasters._base import BaseWindowForecaster
from sktime_bel.forecasters._calibration import Calibrator as Calibrator
from sktime_bel.forecasters._calibration import NotCalibratedError
from sktime_bel.forecasters._distribution import Lattice
from sktime_bel.forecasters._emotional import AmygdalaForecaster, DBELForecaster
from sktime_bel.forecasters._errors import LeadErrors as LeadErrors
from sktime_bel.forecasters._foreign import ForeignForecaster, distribution_of, with_our_rules
from sktime_bel.forecasters._fuzzy import ANFISForecaster, ELFISForecaster, LOLIMOTForecaster
from sktime_bel.forecasters._history import GapError, History, known_as
from sktime_bel.forecasters._leads import LeadModels as LeadModels
from sktime_bel.forecasters._limbic import BELFISForecaster, BELRFSForecaster
from sktime_bel.forecasters._loading import load
from sktime_bel.forecasters._migration import OutageFiller as OutageFiller
from sktime_bel.forecasters._migration import Windows as Windows
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.forecasters._readable import ReadableForecaster
from sktime_bel.forecasters._recursion import Envelope as Envelope
from sktime_bel.forecasters._reduction import Reduction as Reduction
from sktime_bel.forecasters._settings import check_bounds, check_flag, leads_of
from sktime_bel.forecasters._stream import StreamForecaster
from sktime_bel.forecasters._wild import count_set_aside
from sktime_bel.forecasters._window import WindowForecaster
from sktime_bel.state import FORMAT_VERSION

__all__ = [
    "FORMAT_VERSION",
    "ANFISForecaster",
    "AmygdalaForecaster",
    "BELFISForecaster",
    "BELRFSForecaster",
    "BaseWindowForecaster",
    "DBELForecaster",
    "ELFISForecaster",
    "ForeignForecaster",
    "GapError",
    "History",
    "LOLIMOTForecaster",
    "Lattice",
    "NotCalibratedError",
    "ProbabilisticForecaster",
    "ReadableForecaster",
    "StreamForecaster",
    "WindowForecaster",
    "check_bounds",
    "check_flag",
    "count_set_aside",
    "distribution_of",
    "known_as",
    "leads_of",
    "load",
    "with_our_rules",
]
