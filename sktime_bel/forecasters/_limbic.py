"""The forecasters that wire three fuzzy systems as the fear circuit."""

from typing import Any, ClassVar

from sktime_bel.forecasters._base import (
    SEEDED,
    BaseWindowForecaster,
    Context,
    KnownAhead,
    OptionalBounds,
    Periods,
)
from sktime_bel.regressors import BELFISRegressor, BELRFSRegressor


class BELFISForecaster(BaseWindowForecaster):
    """Brain emotional learning based fuzzy inference system: the default for real forecasts.

    The amygdala responds at every lead, and the orbitofrontal cortex learns the distribution of its
    errors and corrects it. Takes the parameters of `WindowForecaster` and of `BELFISRegressor`.

    Examples
    --------
    >>> from sktime_bel import BELFISForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = BELFISForecaster(bounds=(0, None)).fit(load_sunspots(), fh=[1, 2])
    >>> bool(f.predict_exceedance(100).max() < 0.05)
    True
    """

    _regressor_class = BELFISRegressor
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
        thalamus: str = "max_min",
        n_memberships: int = 2,
        partition: str = "cluster",
        n_rules: int | None = None,
        n_directions: int | None = None,
        membership: str = "gaussian",
        max_iter: int = 4,
        learning_rate: float = 0.03,
        ridge: float | None = None,
        forgetting: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.thalamus = thalamus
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


class BELRFSForecaster(BaseWindowForecaster):
    """BELFIS that also takes a reward made of the errors observed by the origin.

    Takes the parameters of `WindowForecaster` and of `BELRFSRegressor`.

    Examples
    --------
    >>> from sktime_bel import BELRFSForecaster
    >>> from sktime_bel.datasets import load_sunspots
    >>> f = BELRFSForecaster().fit(load_sunspots(), fh=[1, 2])
    >>> list(f.predict_components())
    ['r_a', 'r_o', 'rew', 'r_f']
    """

    _regressor_class = BELRFSRegressor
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
        n_neighbors: int = 20,
        store_size: int = 1000,
        thalamus: str = "max_min",
        n_memberships: int = 2,
        partition: str = "cluster",
        n_rules: int | None = None,
        n_directions: int | None = None,
        membership: str = "gaussian",
        max_iter: int = 4,
        learning_rate: float = 0.03,
        ridge: float | None = None,
        forgetting: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.store_size = store_size
        self.thalamus = thalamus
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
