"""The distribution of a forecast's error. `_variance` lists every term of its width."""

from sktime_bel.engine.error_model._fitting import fit_errors
from sktime_bel.engine.error_model._inputs import ActivityFactor, ErrorInputs, Standardiser
from sktime_bel.engine.error_model._model import (
    ErrorModel,
    MixtureInputs,
    NotCalibratedError,
    Scales,
)
from sktime_bel.engine.error_model._variance import ForecastErrors, variance_ratio, variance_terms

__all__ = [
    "ActivityFactor",
    "ErrorInputs",
    "ErrorModel",
    "ForecastErrors",
    "MixtureInputs",
    "NotCalibratedError",
    "Scales",
    "Standardiser",
    "fit_errors",
    "variance_ratio",
    "variance_terms",
]
