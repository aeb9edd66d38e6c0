"""What a regressor or a forecaster of your own may offer, and what that gains it.

Nothing need inherit from these: it is enough to have the members.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike


class Regressor(Protocol):
    """A scikit-learn regressor. Parameters named ``n_lags`` and ``lead`` are set for it."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self: ...
    def predict(self, X: ArrayLike) -> np.ndarray: ...
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


class ChecksSettings(Protocol):
    """A regressor whose settings are refused in ``fit``, also where an anchor leaves it no work."""

    def check_settings(self) -> None: ...


class LearnsOnline(Protocol):
    """A regressor that learns in ``update``."""

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self: ...


class LearnsAlongPath(Protocol):
    """A regressor that learns in ``backtest`` without a loop over origins.

    It returns a model that predicts row k as it stood after ``stops[k]`` rows. It must replace its
    arrays, not write into them, and it is fitted in threads.
    """

    def partial_fit_path(self, X: ArrayLike, y: ArrayLike, stops: ArrayLike = ()) -> Self: ...


class WatchesErrors(Protocol):
    """A regressor that is shown each row whose target arrives. Its methods get the rows' times."""

    def observe(self, X: ArrayLike, y: ArrayLike, times: ArrayLike | None = None) -> Self: ...


class ChoosesSettings(Protocol):
    """A regressor that searches among settings. The fits that calibrate it reuse what it found."""

    def with_chosen_settings(self) -> Self: ...


class FitsBands(Protocol):
    """A regressor whose neighbouring leads are fitted together, given a context."""

    def shares_work(self, n_rows: int, n_columns: int) -> bool: ...
    def fit_band(self, models: list[Any], band: Any) -> None: ...


class LearnsAllLeads(Protocol):
    """A regressor that gives way, where rows are enough, to one model for all leads.

    The amygdala gives each lead's response, or is None if the settings rule that out. The
    orbitofrontal cortex learns the distribution of its errors, and corrects it by their mean.
    """

    def amygdala(self) -> Any: ...
    def orbitofrontal(self) -> Any: ...


class CorrectsAnchor(Protocol):
    """A regressor for all leads whose orbitofrontal cortex, under an anchor, is boosted rules."""

    def booster(self) -> Any: ...


class HasComponents(Protocol):
    """A regressor with which the forecaster's ``predict_components`` works."""

    def predict_components(self, X: ArrayLike) -> dict[str, np.ndarray]: ...


class HasUnits(Protocol):
    """A regressor whose components of these names are brought back into the series' unit."""

    #: Those that are values of the target, and those that are changes to it.
    level_components: tuple[str, ...]
    change_components: tuple[str, ...]


class HasRules(Protocol):
    """A regressor with which the forecaster's ``format_rules`` works."""

    def format_rules(
        self, feature_names: Sequence[str] | None = None, target: str = "y"
    ) -> str: ...


class SummarisesRules(Protocol):
    """A regressor whose rules can be given in brief, and by ``active_rules``."""

    def rules(self, X: np.ndarray) -> list[Any]: ...


class LimitsRecursion(Protocol):
    """A regressor whose recursion on the bare window is held. Any other's runaway only warns."""

    #: How far beyond the fitted range it may go, as a share of that range.
    recursion_margin: float


class ForecastsOrigins(Protocol):
    """A forecaster that ``backtest`` asks for all origins at once, and trusts not to look ahead."""

    def forecast_origins(
        self, y: Any, X: Any, origins: Any, leads: ArrayLike, **asked: Any
    ) -> dict[str, np.ndarray]: ...


class GivesExceedance(Protocol):
    """A forecaster with storm probabilities of its own. Any other's come from its quantiles."""

    def predict_exceedance(
        self, threshold: float, side: str, fh: Any, X: Any, **within: bool
    ) -> Any: ...


def offers(thing: object, ability: type) -> bool:
    """Tell whether something has all the members of a protocol.

    ``isinstance`` would look at the class, where scikit-learn keeps methods such as
    ``partial_fit`` even when an estimator's settings rule them out.
    """
    return all(hasattr(thing, member) for member in _members(ability))


@cache
def _members(ability: type) -> list[str]:
    names = [*vars(ability), *vars(ability).get("__annotations__", ())]
    return [name for name in names if not name.startswith("_")]
