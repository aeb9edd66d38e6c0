"""The sktime adapter: one reduction, and the named forecasters as thin layers on it."""

from sktime_bel._public import publish
from sktime_bel.forecasters._base import BaseWindowForecaster
from sktime_bel.forecasters._calibration import Calibrator, NotCalibratedError
from sktime_bel.forecasters._distribution import Lattice
from sktime_bel.forecasters._emotional import AmygdalaForecaster, DBELForecaster
from sktime_bel.forecasters._errors import LeadErrors
from sktime_bel.forecasters._foreign import ForeignForecaster, fair
from sktime_bel.forecasters._fuzzy import ANFISForecaster, ELFISForecaster, LOLIMOTForecaster
from sktime_bel.forecasters._history import GapError, History
from sktime_bel.forecasters._leads import LeadModels
from sktime_bel.forecasters._limbic import BELFISForecaster, BELRFSForecaster
from sktime_bel.forecasters._member import Member
from sktime_bel.forecasters._migration import OutageFiller, Windows
from sktime_bel.forecasters._nowcast import Nowcaster
from sktime_bel.forecasters._pool import Pool
from sktime_bel.forecasters._probable import ProbabilisticForecaster
from sktime_bel.forecasters._readable import ReadableForecaster
from sktime_bel.forecasters._recursion import Envelope, LinearRecursion
from sktime_bel.forecasters._reduction import Reduction
from sktime_bel.forecasters._settings import check_bounds, leads_of
from sktime_bel.forecasters._stream import FORMAT_VERSION, StreamForecaster
from sktime_bel.forecasters._tiers import Tiers
from sktime_bel.forecasters._widening import Widening
from sktime_bel.forecasters._window import WindowForecaster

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
    "fair",
    "leads_of",
]

publish(__name__, *(globals()[name] for name in __all__ if name.endswith("Forecaster")))
publish(__name__, Calibrator, History, Lattice, LeadErrors, LeadModels, LinearRecursion)
publish(
    __name__,
    Envelope,
    Member,
    Nowcaster,
    Widening,
    Pool,
    Reduction,
    Tiers,
    GapError,
    NotCalibratedError,
)
publish(__name__, OutageFiller, Windows)  # Files of format 1 name these.
