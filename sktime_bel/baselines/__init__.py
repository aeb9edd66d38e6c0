"""The forecasters that ours are compared with."""

from sktime_bel.baselines._arima import ARIMABaseline
from sktime_bel.baselines._learners import BaselineRegressor, RBFNetwork
from sktime_bel.baselines._mcnish_lincoln import McNishLincolnBaseline
from sktime_bel.baselines._ring_current import OBrienMcPherronBaseline
from sktime_bel.baselines._rule import RuleBaseline
from sktime_bel.baselines._simple import ClimatologyBaseline, RecurrenceBaseline
from sktime_bel.baselines._windowed import (
    ARBaseline,
    BoostingBaseline,
    MLPBaseline,
    NetworkBaseline,
    PersistenceBaseline,
    RBFBaseline,
)

__all__ = [
    "ARBaseline",
    "ARIMABaseline",
    "BaselineRegressor",
    "BoostingBaseline",
    "ClimatologyBaseline",
    "MLPBaseline",
    "McNishLincolnBaseline",
    "NetworkBaseline",
    "OBrienMcPherronBaseline",
    "PersistenceBaseline",
    "RBFBaseline",
    "RBFNetwork",
    "RecurrenceBaseline",
    "RuleBaseline",
]
