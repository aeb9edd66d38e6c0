"""The models, as scikit-learn regressors.

Each takes the target's own lags in its first ``n_lags`` columns, oldest first. Imported beside them
are what other packages build on, and the parts that pickles of format 1 look for here.
"""

from sktime_bel.regressors._amygdala import AmygdalaRegressor
from sktime_bel.regressors._anfis import ANFISRegressor
from sktime_bel.regressors._band import Band as Band
from sktime_bel.regressors._base import Signal as Signal
from sktime_bel.regressors._base import check_size as check_size
from sktime_bel.regressors._base import extreme as extreme
from sktime_bel.regressors._basolateral import BasolateralRegressor as BasolateralRegressor
from sktime_bel.regressors._belfis import BELFISRegressor
from sktime_bel.regressors._belrfs import BELRFSRegressor
from sktime_bel.regressors._boosted import BoostedRules as BoostedRules
from sktime_bel.regressors._boosted import Booster as Booster
from sktime_bel.regressors._boosted import Examples as Examples
from sktime_bel.regressors._dbel import PUBLISHED as PUBLISHED
from sktime_bel.regressors._dbel import DBELRegressor
from sktime_bel.regressors._elfis import ELFISRegressor
from sktime_bel.regressors._folds import Folds as Folds
from sktime_bel.regressors._fuzzy.premises import Premises as Premises
from sktime_bel.regressors._fuzzy.summary import Rule as Rule
from sktime_bel.regressors._fuzzy.system import FuzzySystem as FuzzySystem
from sktime_bel.regressors._lolimot import LOLIMOTRegressor
from sktime_bel.regressors._mixture import likelihood as likelihood
from sktime_bel.regressors._mixture.bodies import Network as Network
from sktime_bel.regressors._mixture.bodies import Rules as Rules
from sktime_bel.regressors._mixture.model import MixtureModel as MixtureModel
from sktime_bel.regressors._mixture.text import format_mixture as format_mixture
from sktime_bel.regressors._mixture.text import rules_of as rules_of
from sktime_bel.regressors._mixture.training import Errors as Errors
from sktime_bel.regressors._mixture.training import MixtureLearner as MixtureLearner
from sktime_bel.regressors._reward import MEMORY as MEMORY
from sktime_bel.regressors._reward import SERIES_APART as SERIES_APART
from sktime_bel.regressors._reward import ErrorLog as ErrorLog
from sktime_bel.regressors._reward import RewardStore as RewardStore
from sktime_bel.regressors._reward import reward_of as reward_of
from sktime_bel.regressors._scaling import Affine as Affine
from sktime_bel.regressors._scaling import mean_and_covariance as mean_and_covariance

__all__ = [
    "ANFISRegressor",
    "AmygdalaRegressor",
    "BELFISRegressor",
    "BELRFSRegressor",
    "DBELRegressor",
    "ELFISRegressor",
    "LOLIMOTRegressor",
]
