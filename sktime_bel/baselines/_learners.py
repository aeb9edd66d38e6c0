"""The baselines' regressors, each scaled and trained as well as it can be by rule."""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from sktime_bel._threads import one_thread
from sktime_bel.regressors import BasolateralRegressor, BELFISRegressor, MixtureLearner, Network
from sktime_bel.state import Part

# With fewer rows than this, early stopping is too noisy, and settings are cross-validated.
_FEW_ROWS = 5000


class Scaler(Part, StandardScaler):
    """scikit-learn's, as a part that is saved without a pickle."""


class NoChange(Part, DummyRegressor):
    """Likewise."""


class Perceptron(Part, MLPRegressor):
    """Likewise, but without its optimiser, since it never learns again."""

    def to_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class RBFNetwork(Part, RegressorMixin, BaseEstimator):
    """Ridged Gaussian units at k-means centres, beside a linear part without a ridge.

    With no units it is least squares, at full precision: ``LinearRegression`` drops the small
    singular values, which a smooth series needs.
    """

    def __init__(self, n_units: int = 0, width: float = 1.0, ridge: float = 1.0) -> None:
        self.n_units = n_units
        self.width = width
        self.ridge = ridge

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.centres_ = X[:0].copy()
        if n_units := min(self.n_units, len(X) // 4):
            some = X[:: 1 + len(X) // 10_000]
            self.centres_ = KMeans(n_units, n_init=1, random_state=0).fit(some).cluster_centers_
        design = self._design(X)
        if len(design) >= _FEW_ROWS and len(self.centres_):  # Normal equations are far quicker.
            ridge = np.diag(self.ridge * (np.arange(design.shape[1]) < len(self.centres_)))
            self.coef_ = np.linalg.lstsq(design.T @ design + ridge, y @ design)[0]
            return self
        penalty = np.sqrt(self.ridge) * np.eye(design.shape[1])[: len(self.centres_)]
        self.coef_ = np.linalg.lstsq(np.vstack([design, penalty]), np.pad(y, (0, len(penalty))))[0]
        return self

    def _design(self, X: np.ndarray) -> np.ndarray:
        units = X[:, :0]
        if len(self.centres_):
            units = rbf_kernel(X, self.centres_, gamma=1 / (self.width**2 * X.shape[1]))
        return np.column_stack([units, np.ones(len(X)), X])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._design(X) @ self.coef_


def _learner(kind: str, n_rows: int) -> tuple[Any, dict[str, list[Any]]]:
    """Return a learner, and the settings to choose among on the fitting rows."""
    few = n_rows < _FEW_ROWS
    if kind == "mlp" and few:
        mlp = Perceptron(hidden_layer_sizes=(32,), activation="tanh", solver="lbfgs", tol=1e-8)
        return mlp.set_params(max_iter=500, random_state=0), {"alpha": [1e-5, 0.3, 1.0, 3.0, 10.0]}
    if kind == "mlp":
        mlp = Perceptron(hidden_layer_sizes=(32,), early_stopping=True, n_iter_no_change=10)
        return mlp.set_params(random_state=0), {}
    if kind == "boosting" and few:
        trees = HistGradientBoostingRegressor(max_iter=150, min_samples_leaf=5, random_state=0)
        return trees, {"max_leaf_nodes": [4, 16], "learning_rate": [0.03, 0.15]}
    if kind == "boosting":
        trees = HistGradientBoostingRegressor(max_iter=1000, learning_rate=0.05, random_state=0)
        return trees.set_params(early_stopping=True, n_iter_no_change=20), {}
    if kind == "rbf":
        ridges = [1e-9, 1e-4, 0.01, 1.0] if few else [1e-3, 1.0]
        return RBFNetwork(50), {"width": [1.0, 2.0, 4.0] if few else [1.0, 2.0], "ridge": ridges}
    return {"ar": RBFNetwork(), "persistence": NoChange(strategy="constant", constant=0)}[kind], {}


class BaselineRegressor(Part, RegressorMixin, BaseEstimator):
    """A standard learner on standardised windows, fitted to the standardised change.

    Trees and networks are much weaker when they must learn the level itself.
    """

    chosen: dict[str, Any] | None = None

    def __init__(
        self, kind: str = "ar", n_lags: int | None = None, chosen: dict[str, Any] | None = None
    ) -> None:
        self.kind = kind
        self.n_lags = n_lags
        self.chosen = chosen

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        change = y - self._last(X)
        self.scaler_ = Scaler().fit(X)
        self.scale_ = float(change.std()) or 1.0
        # A change that never varies needs no learner but least squares, which gets it exactly.
        kind = self.kind if np.ptp(change) or self.kind == "persistence" else "ar"
        learner, grid = _learner(kind, len(y))
        if grid and self.chosen and self.chosen.keys() == grid.keys():
            learner = learner.set_params(**self.chosen)
            grid = {}
        if grid:
            folds = list(KFold(min(4, len(y))).split(X))
            # Where rows are plenty, the latest quarter alone decides.
            folds = folds if len(y) < 1000 else folds[-1:]
            learner = GridSearchCV(learner, grid, scoring="neg_mean_squared_error", cv=folds)
        threads = one_thread() if len(y) < _FEW_ROWS else nullcontext()
        with threads, warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            # The MLP turns Ctrl-C into a warning, and would be scored half trained.
            warnings.filterwarnings("error", "Training interrupted")
            try:
                learner.fit(self._standardised(X), change / self.scale_)
            except UserWarning as warning:
                raise (warning.__context__ or warning) from None
        self.learner_ = learner.best_estimator_ if grid else learner
        self.chosen_ = learner.best_params_ if grid else None
        return self

    def with_chosen_settings(self) -> Self:
        """Return an unfitted copy that searches no more."""
        return clone(self).set_params(chosen=self.chosen_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._last(X) + self.scale_ * self.learner_.predict(self._standardised(X))

    def _standardised(self, X: np.ndarray) -> np.ndarray:
        # The scaler's own `transform` spends longer on checking a few rows than on scaling them.
        return (X - self.scaler_.mean_) / self.scaler_.scale_

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only pickles of format 1 come this way. They hold scikit-learn's own classes."""
        self.__dict__.update(state)
        for part in (Scaler, NoChange, Perceptron):
            for name in [name for name in state if type(state[name]) is part.__bases__[1]]:
                setattr(self, name, part.from_state(vars(state[name])))

    def _last(self, X: np.ndarray) -> np.ndarray:
        return X[:, (self.n_lags or 0) - 1]


class NetworkRegressor(BaselineRegressor):
    """The MLP, which gives way to a network for all leads where BELFIS gives way to its rules."""

    def amygdala(self) -> BasolateralRegressor:
        """Return least squares: one rule that may say nothing of its own."""
        return BasolateralRegressor(n_rules=1, n_directions=1, max_iter=0, ridge=1e12)

    def orbitofrontal(self) -> MixtureLearner:
        """Return BELFIS's optimiser and loss, more gently, or a network learns the noise."""
        learner = BELFISRegressor().orbitofrontal()
        return replace(learner, body=Network, n_passes=6, rate=learner.rate / 2)
