"""The forecasters that wire three fuzzy systems as the fear circuit."""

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
from sktime_bel.regressors import BELFISRegressor, BELRFSRegressor


@documented(BaseWindowForecaster, BELFISRegressor)
class BELFISForecaster(BaseWindowForecaster):
    """Brain emotional learning based fuzzy inference system: the default for real forecasts.

    It needs no settings. It finds any trend and season, bears gaps and glitches, and gives
    intervals, probabilities and joint paths at any lead. Fuzzy rules make a first response (the
    amygdala), and others learn the distribution of its errors and correct it (the orbitofrontal
    cortex).

    Parameters
    ----------
    n_rules : int or None
        How much the model can bend. None takes 12 rules for the first response, and up to 20 for
        its correction, or fewer on a short series.
    max_iter : int
        How long it learns: the time of a fit grows with it.
    learning_rate : float
        The size of its learning steps.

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


@documented(BaseWindowForecaster, BELFISForecaster, BELRFSRegressor)
class BELRFSForecaster(BaseWindowForecaster):
    """BELFIS that also takes a reward made of the errors observed by the origin.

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
