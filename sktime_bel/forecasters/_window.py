"""The reduction around any regressor."""

from typing import Any

from sklearn.linear_model import LinearRegression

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
    window_length : int
        Lags of the target, and of each input.
    strategy : {"auto", "recursive", "direct"}
        ``"auto"`` fits a model for lead 1 and for each lead that ``fit`` is told of, and continues
        linearly to any other. ``"recursive"`` fits lead 1 alone, and ``"direct"`` forecasts only
        the leads of the ``fh`` given to ``fit``. The named forecasters default to ``"auto"``.
    context : "auto", None or list of pieces
        What the regressor is shown beside the windows: nothing, pieces from `sktime_bel.context`,
        or those that help on the fitting rows. The named forecasters default to ``"auto"``.
    sp : "auto", int, list of int or None
        The periods of the season to take out. With ``"auto"`` the context tests those that the
        index suggests, and None takes out none.
    pooling : {"local", "global"}
        On a panel or hierarchy: a forecaster for each series, or one set of models for them all.
    screen : bool
        Set glitches aside, and follow events that the fitting rows never showed. False takes each
        value as it stands.
    known_ahead : list of column names, True or None
        Columns of ``X`` that really are known in advance, such as a calendar; True is all of them.
        ``predict`` needs their values at the times it forecasts. Any input may be boolean, or hold
        names.
    bounds : (low, high) or None
        The target's physical range, with None for an open end. Forecasts and intervals stay in it.
        None takes that of the quantity that the series is named as, or a floor of 0 for amounts
        that have sat near it, for as long as the values keep it.
    calibrate : bool
        Prepare intervals and probabilities in ``fit``, which for most models then takes two to five
        times as long. The point forecasts are the same either way.
    max_lead : int or None
        Fit as if ``fh`` held every lead up to this one. The direct strategy ignores it.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sktime_bel import WindowForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = WindowForecaster(Ridge(), window_length=9).fit(load_sunspots())
    >>> f.predict(fh=[1, 2, 3]).round().tolist()
    [31.0, 63.0, 90.0]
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
