"""The forecasters that are one fuzzy system."""

from typing import Any, ClassVar

from sktime_bel._docs import documented
from sktime_bel.forecasters._base import (
    SEEDED,
    BaseWindowForecaster,
    Context,
    KnownAhead,
    OptionalBounds,
    Periods,
)
from sktime_bel.regressors import ANFISRegressor, ELFISRegressor, LOLIMOTRegressor, Signal


@documented(BaseWindowForecaster, ANFISRegressor)
class ANFISForecaster(BaseWindowForecaster):
    """Jang's adaptive neuro-fuzzy inference system.

    Examples
    --------
    >>> from sktime_bel import ANFISForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = ANFISForecaster(window_length=2, context=None).fit(load_sunspots(), fh=[1, 2])
    >>> f.format_rules().count("IF")
    4
    """

    _regressor_class = ANFISRegressor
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
        n_memberships: int = 2,
        partition: str = "auto",
        n_rules: int | None = None,
        n_directions: int | None = None,
        membership: str = "gaussian",
        max_iter: int = 5,
        learning_rate: float = 0.03,
        ridge: float | None = None,
        forgetting: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_memberships = n_memberships
        self.partition = partition
        self.n_rules = n_rules
        self.n_directions = n_directions
        self.membership = membership
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.ridge = ridge
        self.forgetting = forgetting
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


@documented(BaseWindowForecaster, ELFISRegressor)
class ELFISForecaster(BaseWindowForecaster):
    """ANFIS that weighs the errors of peaks or troughs more.

    Examples
    --------
    >>> from sktime_bel import ELFISForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = ELFISForecaster().fit(load_sunspots(), fh=[1, 2])
    >>> f.regressors_[1].emotion_
    'peaks'
    """

    _regressor_class = ELFISRegressor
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
        emotion: str | Signal = "auto",
        intensity: float = 2.0,
        n_memberships: int = 2,
        partition: str = "auto",
        n_rules: int | None = None,
        n_directions: int | None = None,
        membership: str = "gaussian",
        max_iter: int = 5,
        learning_rate: float = 0.03,
        ridge: float | None = None,
        forgetting: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.emotion = emotion
        self.intensity = intensity
        self.n_memberships = n_memberships
        self.partition = partition
        self.n_rules = n_rules
        self.n_directions = n_directions
        self.membership = membership
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.ridge = ridge
        self.forgetting = forgetting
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


@documented(BaseWindowForecaster, LOLIMOTRegressor)
class LOLIMOTForecaster(BaseWindowForecaster):
    """Local linear models on a tree of halved boxes.

    Examples
    --------
    >>> from sktime_bel import LOLIMOTForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = LOLIMOTForecaster(n_rules=3).fit(load_sunspots(), fh=[1, 2])
    >>> f.regressors_[1].n_rules_
    3
    """

    _regressor_class = LOLIMOTRegressor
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
        n_rules: int | None = None,
        n_directions: int | None = None,
        ridge: float | None = None,
        forgetting: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_rules = n_rules
        self.n_directions = n_directions
        self.ridge = ridge
        self.forgetting = forgetting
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
