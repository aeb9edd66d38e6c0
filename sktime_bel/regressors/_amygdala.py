"""The original amygdala-orbitofrontal model, whose amygdala never unlearns."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from sktime_bel._docs import documented
from sktime_bel.regressors._base import Signal, all_or_nothing, check_signal, extreme
from sktime_bel.regressors._emotional import EmotionalRegressor, unit_range
from sktime_bel.regressors._settings import FLAG, FUNCTION, NONE, Allowed, number, whole


@documented()
class AmygdalaRegressor(EmotionalRegressor):
    """Morén and Balkenius's monotonic model of emotional conditioning.

    The amygdala's weights only grow, and the orbitofrontal cortex learns to inhibit what they
    overshoot. It cannot inhibit the thalamic term, so forecasts run high: this is a model of
    conditioning and a controller's core more than a forecaster.

    Stimuli and rewards are divided by their largest value. They are shifted only if some are
    negative, so that 0 still means no stimulus, or no reward.

    Parameters
    ----------
    alpha : float
        How fast the model learns from forecasts that were too low: the amygdala's rate.
    beta : float
        How fast it learns to hold back: the orbitofrontal cortex's rate.
    thalamus : bool
        Give the amygdala the largest stimulus as one more input. It answers to any stimulus,
        so turn it off to tell stimuli apart, as in blocking.
    reward : callable or None
        ``reward(X, y)`` gives each row's reward, in the target's unit. None rewards with ``y``.
    max_step : float or None
        The largest share of an error that one step may correct.
    max_iter : int or None
        Epochs of ``fit``. None takes as many as make 20,000 steps.
    n_lags : int or None
        How many leading columns are the target's lags. None means all.

    Attributes
    ----------
    weights_ : ndarray of shape (2, n_features + 1)
        The amygdala's v and the orbitofrontal w, thalamic weight last.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_bel.regressors import AmygdalaRegressor
    >>> bell, food = np.ones((100, 1)), np.ones(100)
    >>> dog = AmygdalaRegressor(thalamus=False).partial_fit(bell, food)
    >>> dog.predict([[1.0]]).round(2), dog.partial_fit(bell, 0 * food).predict([[1.0]]).round(2)
    (array([1.]), array([0.]))

    References
    ----------
    Morén, J. and Balkenius, C. (2000). A computational model of emotional learning in the
    amygdala. From Animals to Animats 6.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        "alpha": number("[0, inf)"),
        "beta": number("[0, inf)"),
        "thalamus": FLAG,
        "reward": FUNCTION | NONE,
        "max_step": number("(0, inf)") | NONE,
        "max_iter": whole(1) | NONE,
        "n_lags": whole(1) | NONE,
    }

    def __init__(
        self,
        *,
        alpha: float = 0.1,
        beta: float = 0.1,
        thalamus: bool = True,
        reward: Signal | None = None,
        max_step: float | None = 0.5,
        max_iter: int | None = None,
        n_lags: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.thalamus = thalamus
        self.reward = reward
        self.max_step = max_step
        self.max_iter = max_iter
        self.n_lags = n_lags

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the scaling and the weights to trials in order."""
        X, y = self._check_rows(X, y, reset=True)
        self.cortex_, self.target_offset_, self.target_scale_ = unit_range(
            X, y, self.n_lags_, keep_zero=True
        )
        self._start(np.zeros((2, X.shape[1] + 1)))
        stimuli = self._stimuli(X)
        rewards = self._rewards(X, y)
        self.n_iter_ = self._n_epochs(len(y))
        self._learn(stimuli, rewards, np.array([len(y)]), self.n_iter_)
        return self

    def _rewards(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.reward is not None:
            y = check_signal(self.reward(X, y), len(y), "reward")
        return super()._rewards(X, y)

    def _stimuli(self, X: np.ndarray) -> np.ndarray:
        # A negative stimulus would make the amygdala's weights fall.
        stimuli = np.maximum(self.cortex_(X), 0.0)
        thalamic = extreme(np.maximum, stimuli[:, : self.n_lags_]) * self.thalamus
        return np.column_stack([stimuli, thalamic])

    def _baseline(self, X: np.ndarray) -> np.ndarray:
        return np.full(len(X), self.target_offset_)

    def _rule(self) -> tuple[tuple[float, float, float], tuple[float, float, bool], float, float]:
        rates = (float(self.alpha), float(self.beta), 0.0)
        return rates, (1.0, 0.0, True), float(self.max_step or 0.0), 1.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
