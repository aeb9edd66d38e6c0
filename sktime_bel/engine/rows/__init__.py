"""The rows that are forecast from, and the one model through which all that is missing goes."""

from sktime_bel.engine.rows._dynamics import Dynamics, Innovations
from sktime_bel.engine.rows._gaussian import Gaussian
from sktime_bel.engine.rows._row_model import RowModel, jitter
from sktime_bel.engine.rows._rows import Rows

__all__ = ["Dynamics", "Gaussian", "Innovations", "RowModel", "Rows", "jitter"]
