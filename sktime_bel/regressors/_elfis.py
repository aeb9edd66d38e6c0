"""ELFIS: ANFIS with an emotional loss."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from sktime_bel._docs import documented
from sktime_bel.regressors._anfis import ANFISRegressor
from sktime_bel.regressors._band import Band
from sktime_bel.regressors._base import Signal, check_signal
from sktime_bel.regressors._fuzzy.system import FuzzySystem
from sktime_bel.regressors._neurofuzzy import SingleSystemRegressor
from sktime_bel.regressors._scaling import spread
from sktime_bel.regressors._settings import (
    FUNCTION,
    Allowed,
    number,
    one_of,
)

# The built-in signal stops growing here, so that no single storm becomes the whole loss.
_SATURATION = 3.0


@documented(ANFISRegressor)
class ELFISRegressor(SingleSystemRegressor):
    """Emotional learning fuzzy inference system (Lucas et al., 2003).

    Each squared error is weighted by ``1 + intensity * signal``. That buys a lower error where
    the signal is strong with a higher one overall.

    Parameters
    ----------
    emotion : {"auto", "peaks", "troughs"} or callable
        Which errors count more. The built-in signal is how many deviations the target lies
        beyond one deviation from its mean, up to 3: above it for peaks, below for troughs.
        ``"auto"`` takes the side of the longer tail.
        ``emotion(X, y)`` gives a signal of your own, not negative, for each row.
    intensity : float
        How much more they count. At 0 the model is ANFIS.

    Attributes
    ----------
    emotion_ : {"peaks", "troughs"} or callable
        The signal in use.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_bel.regressors import ELFISRegressor
    >>> X = np.random.default_rng(0).uniform(-2, 2, size=(500, 2))
    >>> ELFISRegressor().fit(X, X[:, 0] * X[:, 1]).predict([[1.0, 2.0]]).round()
    array([2.])

    References
    ----------
    Lucas, C., Abbaspour, A., Gholipour, A., Araabi, B. N. and Fatourechi, M. (2003). Enhancing the
    performance of neurofuzzy predictors by emotional learning algorithm. Informatica 27(2),
    137-145.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        **SingleSystemRegressor._allowed,
        "emotion": one_of("auto", "peaks", "troughs") | FUNCTION,
        "intensity": number("[0, inf)"),
    }

    def __init__(
        self,
        *,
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
        n_lags: int | None = None,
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
        self.n_lags = n_lags
        self.random_state = random_state

    def _fit_system(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> FuzzySystem:
        return super()._fit_system(X, y, self._fit_emotion(X, y, weight))

    def _fit_wide(self, models: list[Self], band: Band, weight: np.ndarray) -> None:
        # The weights follow each lead's own targets, so the leads cannot share equations.
        for at, model in enumerate(models):
            X, y = band.examples(at)
            own = replace(Band.single(X, y), leads=band.leads[-1:])
            super()._fit_wide([model], own, model._fit_emotion(X, y, weight))

    def _fit_emotion(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Settle the signal, and return the weights with it."""
        self.target_mean_ = float(y.mean())
        self.target_scale_ = spread(y)
        self.emotion_ = self.emotion
        if self.emotion == "auto":
            skewness = np.mean(((y - self.target_mean_) / self.target_scale_) ** 3)
            self.emotion_ = "troughs" if skewness < -1e-6 else "peaks"
        weight = weight * self._emotional_weight(X, y)
        self.mean_weight_ = float(weight.mean())
        return weight / self.mean_weight_

    def _online_weight(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._emotional_weight(X, y) / self.mean_weight_

    def _emotional_weight(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if callable(self.emotion_):
            signal = check_signal(self.emotion_(X, y), len(y), "emotion")
            if signal.min() < 0:
                raise ValueError("emotion(X, y) must not be negative.")
        else:
            sign = 1.0 if self.emotion_ == "peaks" else -1.0
            signal = np.clip(
                sign * (y - self.target_mean_) / self.target_scale_ - 1, 0, _SATURATION
            )
        return 1 + self.intensity * signal
