"""The baselines that share our reduction, and with it our rows, strategy and calibration."""

from typing import ClassVar

from sktime_bel.baselines._learners import BaselineRegressor
from sktime_bel.forecasters import BaseWindowForecaster
from sktime_bel.forecasters._base import Context, KnownAhead, OptionalBounds, Periods


class _Baseline(BaseWindowForecaster):
    _kind: ClassVar[str]

    def _regressor(self) -> BaselineRegressor:
        return BaselineRegressor(self._kind)


class _Learned(_Baseline):
    """A baseline with the defaults of our own forecasters, and so with their context."""

    def __init__(
        self,
        window_length: int = 4,
        strategy: str = "auto",
        known_ahead: KnownAhead = None,
        bounds: OptionalBounds = None,
        calibrate: bool = True,
        max_lead: int | None = None,
        context: Context = "auto",
        sp: Periods = "auto",
        pooling: str = "local",
    ) -> None:
        super().__init__(
            window_length, strategy, known_ahead, bounds, calibrate, max_lead, context, sp, pooling
        )


class PersistenceBaseline(_Baseline):
    """The last observation, at every lead.

    >>> from sktime_bel.baselines import PersistenceBaseline
    >>> forecaster = PersistenceBaseline(window_length=9)
    """

    _kind = "persistence"


class ARBaseline(_Learned):
    """Least squares.

    >>> from sktime_bel.baselines import ARBaseline
    >>> forecaster = ARBaseline(window_length=9)
    """

    _kind = "ar"


class MLPBaseline(_Learned):
    """A multilayer perceptron of 32 units.

    >>> from sktime_bel.baselines import MLPBaseline
    >>> forecaster = MLPBaseline(window_length=9)
    """

    _kind = "mlp"


class RBFBaseline(_Learned):
    """A network of 50 radial basis functions and a linear part.

    >>> from sktime_bel.baselines import RBFBaseline
    >>> forecaster = RBFBaseline(window_length=9)
    """

    _kind = "rbf"


class BoostingBaseline(_Learned):
    """Gradient-boosted trees.

    >>> from sktime_bel.baselines import BoostingBaseline
    >>> forecaster = BoostingBaseline(window_length=9)
    """

    _kind = "boosting"
