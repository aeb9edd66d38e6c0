"""The scikit-learn side of the neuro-fuzzy models."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted

from sktime_bel.regressors._band import Band
from sktime_bel.regressors._base import OnlineRegressor, all_or_nothing, check_size, check_stops
from sktime_bel.regressors._fuzzy.least_squares import N_FOLDS
from sktime_bel.regressors._fuzzy.premises import MAX_RULES, Premises, default_n_rules, uses_grid
from sktime_bel.regressors._fuzzy.steering import Shape
from sktime_bel.regressors._fuzzy.summary import Rule
from sktime_bel.regressors._fuzzy.system import FuzzySystem, Training
from sktime_bel.regressors._fuzzy.text import format_rules
from sktime_bel.regressors._fuzzy.wide import System
from sktime_bel.regressors._fuzzy.wide_fit import WideFit
from sktime_bel.regressors._scaling import Affine
from sktime_bel.regressors._settings import (
    NONE,
    SEED,
    Allowed,
    number,
    one_of,
    whole,
)

_N_DIRECTIONS = 8
# Rules on every column cost the square of their number. Past this many they get directions.
_MOST_COLUMNS = 32
# With this many rows, learned directions are as accurate, so a band takes them much sooner.
_MANY_ROWS = 10_000
_MOST_COLUMNS_OF_MANY_ROWS = 12


class FuzzyRegressor(OnlineRegressor):
    """A model made of fuzzy systems, with the settings that all of them take."""

    n_rules: int | None
    n_directions: int | None = None
    partition: str
    n_memberships: int
    membership: str
    max_iter: int
    learning_rate: float
    ridge: float | None
    forgetting: float
    random_state: int | None

    #: Fed its own output, a fuzzy system can leave the region where it knows anything. This asks
    #: the forecaster to hold a recursion within this share of the series' range beyond that range.
    recursion_margin: ClassVar[float] = 0.25

    _allowed: ClassVar[dict[str, Allowed]] = {
        "n_rules": whole(1, MAX_RULES) | NONE,
        "n_directions": whole(1) | NONE,
        "partition": one_of("auto", "grid", "cluster"),
        "n_memberships": whole(1, MAX_RULES),
        "membership": one_of("gaussian", "bell"),
        "max_iter": whole(0),
        "learning_rate": number("(0, 1]"),
        "ridge": number("[0, inf)") | NONE,
        "forgetting": number("[0.5, 1]"),
        "n_lags": whole(1) | NONE,
        "random_state": SEED,
    }

    def shares_work(self, n_rows: int, n_columns: int) -> bool:
        """Tell whether leads with this many examples and columns should go to `fit_band`."""
        self.check_settings()
        most = _MOST_COLUMNS_OF_MANY_ROWS if n_rows >= _MANY_ROWS else _MOST_COLUMNS
        return self._is_wide(n_rows, n_columns, most)

    @classmethod
    def fit_band(cls, models: list[Self], band: Band) -> None:
        """Fit these copies of the model, one to each lead, with directions that they share."""
        check_size(band.X, band.Y)
        for model, columns in zip(models, band.columns, strict=True):
            model.n_features_in_ = len(columns)
            model.n_lags_ = model.n_lags or len(columns)
        models[0]._fit_wide(models, band, np.ones(len(band.X)))

    def _is_wide(self, n_rows: int, n_columns: int, most: int = _MOST_COLUMNS) -> bool:
        """Tell whether the rules look along learned directions, and not at every column."""
        on_grid = getattr(self, "partition", None) == "grid"
        return not on_grid and n_rows >= N_FOLDS and n_columns > (self.n_directions or most)

    def _fit_wide(self, models: list[Self], band: Band, weight: np.ndarray) -> None:
        """Fit these models, one for each lead of the band."""
        raise NotImplementedError

    def _shape(self, n_rows: int) -> Shape:
        n_rules = self.n_rules or default_n_rules(n_rows)
        bell = self.membership == "bell"
        return Shape(self.n_directions or _N_DIRECTIONS, n_rules, bell)

    def _training(self) -> Training:
        rng = check_random_state(self.random_state)
        return Training(self.max_iter, self.learning_rate, self.ridge, rng)

    def _premises(
        self, X: np.ndarray, rng: np.random.RandomState, cluster_in: Affine | None = None
    ) -> Premises:
        """Place the rules, on the standardised inputs unless ``cluster_in`` is another space."""
        bell = self.membership == "bell"
        if uses_grid(self.partition, self.n_memberships, X.shape[1], self.n_rules):
            return Premises.grid(X, Affine.standardising(X), self.n_memberships, bell)
        scaling = cluster_in or Affine.standardising(X)
        return Premises.clustered(X, scaling, self.n_rules or default_n_rules(len(X)), bell, rng)

    def _names(self, feature_names: Sequence[str] | None) -> list[str]:
        check_is_fitted(self)
        if feature_names is None:
            numbered = [f"x{j}" for j in range(self.n_features_in_)]
            return list(getattr(self, "feature_names_in_", numbered))
        if len(feature_names) != self.n_features_in_:
            raise ValueError(f"Give {self.n_features_in_} feature names, not {len(feature_names)}.")
        return list(feature_names)


class SingleSystemRegressor(FuzzyRegressor):
    """A model that is one fuzzy system."""

    system_: System

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the rules to rows in time order. Only the ratios of the weights count."""
        X, y = self._check_rows(X, y, reset=True)
        X, y, weight = weighted_rows(sample_weight, X, y)
        if self._is_wide(*X.shape):
            self._fit_wide([self], Band.single(X, y), weight)
        else:
            self._adopt(self._fit_system(X, y, weight))
        return self

    def _fit_wide(self, models: list[Self], band: Band, weight: np.ndarray) -> None:
        fit = WideFit(band, weight, self.n_lags_)
        solved = fit.solve(self._wide_premises(fit), self.ridge)
        for model, system in zip(models, solved.systems, strict=True):
            model._adopt(system)

    def _wide_premises(self, fit: WideFit) -> Premises:
        shape = self._shape(len(fit.weight))
        return fit.steering.premises([np.arange(len(fit.visible))], shape, self._training())[0]

    def _adopt(self, system: System) -> None:
        self.system_ = system
        self.n_rules_ = system.premises.n_rules
        self.ridge_ = system.ridge
        self.loss_curve_ = system.loss_curve
        self.n_iter_ = getattr(self, "max_iter", 0)

    def _fit_system(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> FuzzySystem:
        training = self._training()
        premises = self._premises(X, training.rng)
        return FuzzySystem.fit(X, y, weight, Affine.whitening(X, self.n_lags_), premises, training)

    def _online_weight(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.ones(len(y))

    def partial_fit_path(self, X: ArrayLike, y: ArrayLike, stops: ArrayLike = ()) -> Self:
        X, y = self._check_rows(X, y, reset=False)
        self.system_, path, _ = self.system_.adapt(
            X, y, self._online_weight(X, y), self.forgetting, check_stops(stops, len(y))
        )
        return self._with(system_=path)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target of each row."""
        X = self._check_windows(X)
        return self.system_.predict(X)

    def format_rules(self, feature_names: Sequence[str] | None = None, target: str = "y") -> str:
        """Return the rules as if-then text, in the units of the data."""
        names = self._names(feature_names)
        return format_rules(self.system_, names, target)

    def rules(self, X: np.ndarray) -> list[Rule]:
        """Return the rules as they act on these rows."""
        return Rule.all_of(self.system_, X)


def weighted_rows(sample_weight: ArrayLike | None, *columns: np.ndarray) -> tuple[np.ndarray, ...]:
    """Leave out the rows of weight 0, and append the weights of the rest, scaled to mean 1."""
    if sample_weight is None:
        return (*columns, np.ones(len(columns[0])))
    given = np.full(len(columns[0]), sample_weight) if np.isscalar(sample_weight) else sample_weight
    weight = check_array(given, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weight.shape != (len(columns[0]),) or (weight < 0).any():
        raise ValueError("sample_weight needs one weight for each row, and none may be negative.")
    kept = weight > 0
    if not kept.any():
        raise ValueError("Every sample weight is zero.")
    return (*(column[kept] for column in columns), weight[kept] / weight[kept].mean())
