"""The forecasters on the emotional-learning kernel."""

from typing import Any, ClassVar, Self

from sktime_bel._docs import documented
from sktime_bel.forecasters._base import (
    SEEDED,
    BaseWindowForecaster,
    Context,
    KnownAhead,
    OptionalBounds,
    Periods,
)
from sktime_bel.regressors import PUBLISHED, AmygdalaRegressor, DBELRegressor, Signal


@documented(BaseWindowForecaster, DBELRegressor)
class DBELForecaster(BaseWindowForecaster):
    """Brain emotional decayed learning: linear, tiny, and the fastest to fit and update.

    Examples
    --------
    >>> from sktime_bel import DBELForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = DBELForecaster(window_length=9).fit(load_sunspots(), fh=[1, 2])
    >>> list(f.predict_components())
    ['baseline', 'amygdala', 'orbitofrontal']
    """

    _regressor_class = DBELRegressor
    _tags: ClassVar[dict[str, Any]] = SEEDED

    def __init__(
        self,
        window_length: int = 4,
        strategy: str = "auto",
        *,
        context: Context = "auto",
        sp: Periods = "auto",
        pooling: str = "local",
        screen: bool = True,
        known_ahead: KnownAhead = None,
        bounds: OptionalBounds = None,
        calibrate: bool = True,
        max_lead: int | None = None,
        alpha: float = 0.002,
        beta: float = 0.002,
        gamma: float = 1e-06,
        scaling: str = "whiten",
        thalamus: str = "shared",
        max_step: float | None = 0.1,
        average: bool = True,
        init: str = "zeros",
        max_iter: int | None = None,
        validation_fraction: float | None = None,
        shuffle: bool | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.scaling = scaling
        self.thalamus = thalamus
        self.max_step = max_step
        self.average = average
        self.init = init
        self.max_iter = max_iter
        self.validation_fraction = validation_fraction
        self.shuffle = shuffle
        self.random_state = random_state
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

    def _regressor(self) -> DBELRegressor:
        regressor = super()._regressor()
        if self.shuffle is None and self.context is not None:
            regressor.set_params(shuffle=True)
        return regressor

    @classmethod
    def published(cls, **params: Any) -> Self:
        """Return the paper's model: its rates, min-max scaling, random start and stopping rule."""
        bare: dict[str, Any] = {"context": None, "strategy": "recursive"}
        return cls(**PUBLISHED | bare | params)


@documented(BaseWindowForecaster, AmygdalaRegressor)
class AmygdalaForecaster(BaseWindowForecaster):
    """The original monotonic model. Its forecasts run high.

    Examples
    --------
    >>> from sktime_bel import AmygdalaForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = AmygdalaForecaster().fit(load_sunspots(), fh=[1, 2])
    >>> f.predict().index.year.tolist()
    [2009, 2010]
    """

    _regressor_class = AmygdalaRegressor
    _anchoring = False  # An anchor would forecast in its place, and it is here to be studied.

    def __init__(
        self,
        window_length: int = 4,
        strategy: str = "auto",
        *,
        context: Context = "auto",
        sp: Periods = "auto",
        pooling: str = "local",
        screen: bool = True,
        known_ahead: KnownAhead = None,
        bounds: OptionalBounds = None,
        calibrate: bool = True,
        max_lead: int | None = None,
        alpha: float = 0.1,
        beta: float = 0.1,
        thalamus: bool = True,
        reward: Signal | None = None,
        max_step: float | None = 0.5,
        max_iter: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.thalamus = thalamus
        self.reward = reward
        self.max_step = max_step
        self.max_iter = max_iter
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
