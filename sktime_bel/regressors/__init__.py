"""The models, as scikit-learn regressors.

Each takes the target's own lags in its first ``n_lags`` columns, oldest first.
"""

from sktime_bel._public import publish
from sktime_bel.regressors._amygdala import AmygdalaRegressor
from sktime_bel.regressors._anfis import ANFISRegressor
from sktime_bel.regressors._belfis import BELFISRegressor
from sktime_bel.regressors._belrfs import BELRFSRegressor
from sktime_bel.regressors._dbel import DBELRegressor
from sktime_bel.regressors._elfis import ELFISRegressor
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.system import FuzzySystem
from sktime_bel.regressors._fuzzy.wide import WideSystem
from sktime_bel.regressors._lolimot import LOLIMOTRegressor
from sktime_bel.regressors._reward import ErrorLog, RewardStore
from sktime_bel.regressors._scaling import Affine

__all__ = [
    "ANFISRegressor",
    "AmygdalaRegressor",
    "BELFISRegressor",
    "BELRFSRegressor",
    "DBELRegressor",
    "ELFISRegressor",
    "LOLIMOTRegressor",
]

publish(__name__, *(globals()[name] for name in __all__))
publish(__name__, Affine, ErrorLog, FuzzySystem, Premises, RewardStore, WideSystem)
