"""The forecasters that ours are compared with."""

from sktime_bel._public import publish
from sktime_bel.baselines._arima import ARIMABaseline
from sktime_bel.baselines._learners import BaselineRegressor, RBFNetwork
from sktime_bel.baselines._windowed import (
    ARBaseline,
    BoostingBaseline,
    MLPBaseline,
    PersistenceBaseline,
    RBFBaseline,
)

__all__ = [
    "ARBaseline",
    "ARIMABaseline",
    "BaselineRegressor",
    "BoostingBaseline",
    "MLPBaseline",
    "PersistenceBaseline",
    "RBFBaseline",
    "RBFNetwork",
]

publish(__name__, *(globals()[name] for name in __all__))
