"""The baselines that share our reduction, and with it our rows, strategy and calibration."""

from typing import Any, ClassVar

from sktime_bel._docs import documented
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


@documented(BaseWindowForecaster)
class PersistenceBaseline(_Baseline):
    """The last observation, at every lead.

    Examples
    --------
    >>> from sktime_bel.baselines import PersistenceBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = PersistenceBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> f.predict().tolist()
    [38.0]

    References
    ----------
    Hyndman, R. J. and Athanasopoulos, G. (2021). Forecasting: Principles and Practice, 3rd
    edition. OTexts.
    """

    _kind = "persistence"
    _screens_origin = False  # The screen still keeps glitches out of its intervals.

    def predict_scenario(self, *args: Any, **kwargs: Any) -> Any:
        """Raise: no input moves this forecast."""
        raise NotImplementedError("Persistence uses no inputs, so every scenario gives `predict`.")


@documented(BaseWindowForecaster)
class ARBaseline(_Learned):
    """Least squares.

    Examples
    --------
    >>> from sktime_bel.baselines import ARBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = ARBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True

    References
    ----------
    Hyndman, R. J. and Athanasopoulos, G. (2021). Forecasting: Principles and Practice, 3rd
    edition. OTexts.
    """

    _kind = "ar"


@documented(BaseWindowForecaster)
class MLPBaseline(_Learned):
    """A multilayer perceptron of 32 units.

    Examples
    --------
    >>> from sktime_bel.baselines import MLPBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = MLPBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True

    References
    ----------
    Bishop, C. M. (1995). Neural Networks for Pattern Recognition. Oxford University Press.
    """

    _kind = "mlp"


@documented(BaseWindowForecaster)
class NetworkBaseline(_Learned):
    """Least squares, corrected by networks of two layers that learn its errors by likelihood.

    They have the features, the mixture, the loss and the optimiser of BELFIS's rules.

    Examples
    --------
    >>> from sktime_bel.baselines import NetworkBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = NetworkBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True

    References
    ----------
    Bishop, C. M. (1994). Mixture density networks. Technical report, Aston University.
    """

    def _regressor(self) -> BaselineRegressor:
        return NetworkRegressor("mlp")


@documented(BaseWindowForecaster)
class RBFBaseline(_Learned):
    """A network of 50 radial basis functions and a linear part.

    Examples
    --------
    >>> from sktime_bel.baselines import RBFBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = RBFBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True

    References
    ----------
    Moody, J. and Darken, C. J. (1989). Fast learning in networks of locally-tuned processing
    units. Neural Computation 1(2), 281-294.
    """

    _kind = "rbf"


@documented(BaseWindowForecaster)
class BoostingBaseline(_Learned):
    """Gradient-boosted trees.

    Examples
    --------
    >>> from sktime_bel.baselines import BoostingBaseline
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = BoostingBaseline(calibrate=False).fit(load_sunspots()[:"1955"], fh=[1])
    >>> bool(60 < f.predict().iloc[0] < 142)  # It rose from 38 to 142.
    True

    References
    ----------
    Friedman, J. H. (2001). Greedy function approximation: a gradient boosting machine. Annals of
    Statistics 29(5), 1189-1232.
    """

    _kind = "boosting"
