"""The baselines that share our reduction, and with it our windows, inputs and calibration."""

from typing import ClassVar

from sktime_bel.benchmark._learners import BaselineRegressor
from sktime_bel.forecasters import BaseWindowForecaster


class _Baseline(BaseWindowForecaster):
    _kind: ClassVar[str]

    def _regressor(self) -> BaselineRegressor:
        return BaselineRegressor(self._kind)


class PersistenceBaseline(_Baseline):
    """The last observation, at every lead.

    >>> from sktime_bel.benchmark import PersistenceBaseline
    >>> forecaster = PersistenceBaseline(window_length=9)
    """

    _kind = "persistence"


class ARBaseline(_Baseline):
    """Least squares on the window.

    >>> from sktime_bel.benchmark import ARBaseline
    >>> forecaster = ARBaseline(window_length=9)
    """

    _kind = "ar"


class MLPBaseline(_Baseline):
    """A multilayer perceptron of 32 units.

    >>> from sktime_bel.benchmark import MLPBaseline
    >>> forecaster = MLPBaseline(window_length=9)
    """

    _kind = "mlp"


class RBFBaseline(_Baseline):
    """A network of 50 radial basis functions and a linear part.

    >>> from sktime_bel.benchmark import RBFBaseline
    >>> forecaster = RBFBaseline(window_length=9)
    """

    _kind = "rbf"


class BoostingBaseline(_Baseline):
    """Gradient-boosted trees.

    >>> from sktime_bel.benchmark import BoostingBaseline
    >>> forecaster = BoostingBaseline(window_length=9)
    """

    _kind = "boosting"
