"""The reduction around any regressor."""

from typing import Any

from sklearn.linear_model import LinearRegression

from sktime_bel._docs import documented
from sktime_bel.forecasters._base import (
    BaseWindowForecaster,
    Context,
    KnownAhead,
    OptionalBounds,
    Periods,
)
from sktime_bel.protocols import Regressor, offers
from sktime_bel.state import Part


class LeastSquares(Part, LinearRegression):
    """The default regressor. As a part of ours, it is saved without a pickle."""


@documented(BaseWindowForecaster)
class WindowForecaster(BaseWindowForecaster):
    """Forecast with any scikit-learn regressor on lag windows.

    On data without gaps its forecasts are those of sktime's ``make_reduction``. Unlike that, it
    skips gaps, learns in ``update``, keeps no history, aligns ``X`` by time, reads it only up to
    the origin, and gives calibrated intervals and probabilities.

    Parameters
    ----------
    regressor : scikit-learn regressor or None
        None is least squares. With ``partial_fit`` it learns in ``update``. A parameter called
        ``n_lags`` is set to the window's length, and one called ``lead`` to the lead.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sktime_bel import WindowForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = WindowForecaster(Ridge(), window_length=9).fit(load_sunspots())
    >>> f.predict(fh=[1, 2, 3]).round().tolist()
    [31.0, 63.0, 90.0]

    References
    ----------
    Bontempi, G., Ben Taieb, S. and Le Borgne, Y.-A. (2013). Machine learning strategies for time
    series forecasting. Business Intelligence, 62-77.
    """

    def __init__(
        self,
        regressor: Any = None,
        window_length: int = 4,
        strategy: str = "recursive",
        *,
        context: Context = None,
        sp: Periods = "auto",
        pooling: str = "local",
        screen: bool = True,
        known_ahead: KnownAhead = None,
        bounds: OptionalBounds = None,
        calibrate: bool = True,
        max_lead: int | None = None,
    ) -> None:
        self.regressor = regressor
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

    def _regressor(self) -> Any:
        if self.regressor is None:
            return LeastSquares()
        if isinstance(self.regressor, type) or not offers(self.regressor, Regressor):
            raise TypeError(f"regressor must be a scikit-learn regressor, got {self.regressor!r}.")
        return self.regressor
