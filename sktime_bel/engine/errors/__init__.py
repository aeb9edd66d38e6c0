"""The distribution of a forecast's error. `_variance` lists every term of its width."""

from sktime_bel.engine.errors._fitting import fit_errors
from sktime_bel.engine.errors._inputs import ActivityFactor, ErrorInputs, Standardiser
from sktime_bel.engine.errors._model import ErrorModel, NotCalibratedError, Scales, Shown
from sktime_bel.engine.errors._variance import ErrorCase, variance_ratio, variance_terms

__all__ = [
    "ActivityFactor",
    "ErrorCase",
    "ErrorInputs",
    "ErrorModel",
    "NotCalibratedError",
    "Scales",
    "Shown",
    "Standardiser",
    "fit_errors",
    "variance_ratio",
    "variance_terms",
]
