"""The rows that are forecast from, and the one model through which all that is missing goes."""

from sktime_bel.engine.row_model._dynamics import Dynamics, Innovations
from sktime_bel.engine.row_model._gaussian import Gaussian
from sktime_bel.engine.row_model._model import RowModel
from sktime_bel.engine.row_model._rows import Rows

__all__ = ["Dynamics", "Gaussian", "Innovations", "RowModel", "Rows"]
