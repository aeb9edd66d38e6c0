"""The amygdala-orbitofrontal learner that DBEL and the monotonic model share."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sktime_bel.kernels import emotional
from sktime_bel.regressors._base import OnlineRegressor, check_stops
from sktime_bel.regressors._scaling import Affine

# Weights act on scaled data, so none this large can be meant.
_DIVERGED = 1e6


class EmotionalRegressor(OnlineRegressor):
    """A model whose output is the amygdala's response less the orbitofrontal inhibition.

    A subclass says how rows become stimuli and rewards, and with which settings they are learned.
    """

    #: Which components are values of the target, and which are changes to it.
    level_components: ClassVar[tuple[str, ...]] = ("baseline",)
    change_components: ClassVar[tuple[str, ...]] = ("amygdala", "orbitofrontal")

    #: Asks the forecaster to hold a recursion within so many of the series' ranges beyond it.
    recursion_margin: ClassVar[float] = 3.0

    max_iter: int | None
    target_scale_: float
    weights_: np.ndarray
    averaged_weights_: np.ndarray

    def _stimuli(self, X: np.ndarray) -> np.ndarray:
        """Return the cortex's signals, with the thalamic one in the last column."""
        raise NotImplementedError

    def _baseline(self, X: np.ndarray) -> np.ndarray:
        """Return what the model forecasts with all weights at 0."""
        raise NotImplementedError

    def _rule(self) -> tuple[tuple[float, float, float], tuple[float, float, bool], float, float]:
        """Return the kernel's rates, wiring, largest step and averaging length."""
        raise NotImplementedError

    def _rewards(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (y - self._baseline(X)) / self.target_scale_

    def _start(self, weights: np.ndarray) -> None:
        self.weights_ = weights
        self.averaged_weights_ = weights.copy()
        self.n_seen_ = 0

    def _n_epochs(self, n_rows: int) -> int:
        # Small rates need about 20,000 steps, whether from one long pass or many short ones.
        return self.max_iter or min(-(-20_000 // n_rows), 1000)

    def _learn(
        self, stimuli: np.ndarray, rewards: np.ndarray, stops: np.ndarray, n_epochs: int = 1
    ) -> np.ndarray:
        weights = self.weights_.copy()
        averaged = self.averaged_weights_.copy()
        path = np.empty((len(stops), *weights.shape))
        rule = self._rule()
        for epoch in range(n_epochs):
            n_seen = self.n_seen_ + epoch * len(rewards)
            emotional.learn(stimuli, rewards, weights, averaged, n_seen, *rule, stops, path)
        if not np.abs(weights).max() < _DIVERGED * max(1.0, rewards.max(), -rewards.min()):
            raise ValueError(
                f"{type(self).__name__} diverged: its rates are too large for these inputs. "
                "Lower alpha and beta, or set max_step."
            )
        self.weights_ = weights
        self.averaged_weights_ = averaged
        self.n_seen_ += n_epochs * len(rewards)
        return path

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn each row once, in order. On an unfitted model they also set the scaling."""
        if hasattr(self, "n_lags_"):
            return super().partial_fit(X, y)
        self.__dict__.update(vars(self._with(max_iter=1).fit(X, y)), max_iter=self.max_iter)
        return self

    def partial_fit_path(self, X: ArrayLike, y: ArrayLike, stops: ArrayLike = ()) -> Self:
        X, y = self._check_rows(X, y, reset=False)
        path = self._learn(self._stimuli(X), self._rewards(X, y), check_stops(stops, len(y)))
        return self._with(averaged_weights_=path[:-1])

    def predict_components(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Return the three parts that add up to the prediction, in the target's unit.

        ``baseline`` is the offset that scaling took away, ``amygdala`` the excitation with its
        thalamic term, and ``orbitofrontal`` the inhibition, with its minus sign (Eq. 8).
        """
        X = self._check_windows(X)
        responses = np.einsum("...j,...kj->k...", self._stimuli(X), self.averaged_weights_)
        return {
            "baseline": self._baseline(X),
            "amygdala": self.target_scale_ * responses[0],
            "orbitofrontal": -self.target_scale_ * responses[1],
        }

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target of each row."""
        baseline, amygdala, orbitofrontal = self.predict_components(X).values()
        return baseline + (amygdala + orbitofrontal)


def unit_range(
    X: np.ndarray, y: np.ndarray, n_lags: int, *, keep_zero: bool
) -> tuple[Affine, float, float]:
    """Return the map of the columns onto 0 to 1, and the target's offset and scale.

    The lags and the target are one quantity, so they share a range. With ``keep_zero`` a column
    that is never negative is not shifted.
    """
    low = X.min(axis=0)
    high = X.max(axis=0)
    low[:n_lags] = min(low[:n_lags].min(), y.min())
    high[:n_lags] = max(high[:n_lags].max(), y.max())
    if keep_zero:
        low = np.minimum(low, 0.0)
    size = np.where(high > low, high - low, 1.0)
    return Affine(low, np.diag(1 / size)), float(low[0]), float(size[0])
