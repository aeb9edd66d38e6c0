"""The baselines that share our reduction, and with it our rows, strategy and calibration."""

from typing import Any, ClassVar

from sktime_bel.baselines._learners import BaselineRegressor, NetworkRegressor
from sktime_bel.forecasters import (
    BaseWindowForecaster,
    Context,
    KnownAhead,
    OptionalBounds,
    Periods,
)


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
        screen: bool = True,
    ) -> None:
        super().__init__(
            window_length,
            strategy,
            known_ahead,
            bounds,
            calibrate,
            max_lead,
            context,
            sp,
            pooling,
            screen,
        )


class PersistenceBaseline(_Baseline):
    """The last observation, at every lead.

    >>> from sktime_bel.baselines import PersistenceBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = PersistenceBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> f.predict().tolist()
    [38.0]
    """

    _kind = "persistence"
    _screens_origin = False  # The screen still keeps glitches out of its intervals.

    def predict_scenario(self, *args: Any, **kwargs: Any) -> Any:
        """Raise: no input moves this forecast."""
        raise NotImplementedError("Persistence uses no inputs, so every scenario gives `predict`.")


class ARBaseline(_Learned):
    """Least squares.

    >>> from sktime_bel.baselines import ARBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = ARBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True
    """

    _kind = "ar"


class MLPBaseline(_Learned):
    """A multilayer perceptron of 32 units.

    >>> from sktime_bel.baselines import MLPBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = MLPBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True
    """

    _kind = "mlp"


class NetworkBaseline(_Learned):
    """Least squares, corrected by networks of two layers that learn its errors by likelihood.

    They have the features, the mixture, the loss and the optimiser of BELFIS's rules.

    >>> from sktime_bel.baselines import NetworkBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = NetworkBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True
    """

    def _regressor(self) -> BaselineRegressor:
        return NetworkRegressor("mlp")


class RBFBaseline(_Learned):
    """A network of 50 radial basis functions and a linear part.

    >>> from sktime_bel.baselines import RBFBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = RBFBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True
    """

    _kind = "rbf"


class BoostingBaseline(_Learned):
    """Gradient-boosted trees.

    >>> from sktime_bel.baselines import BoostingBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = BoostingBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True
    """

    _kind = "boosting"
