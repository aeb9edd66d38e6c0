"""DBEL: supervised brain emotional learning with a decaying amygdala."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from sktime_bel._docs import documented
from sktime_bel.regressors._amygdala import AmygdalaRegressor
from sktime_bel.regressors._base import all_or_nothing, extreme
from sktime_bel.regressors._emotional import EmotionalRegressor, unit_range
from sktime_bel.regressors._scaling import Affine, blocks, spread
from sktime_bel.regressors._settings import FLAG, NONE, SEED, Allowed, number, one_of, whole

PUBLISHED: dict[str, Any] = {
    "alpha": 0.8,
    "beta": 0.2,
    "gamma": 0.01,
    "scaling": "minmax",
    "thalamus": "amygdala",
    "max_step": None,
    "average": False,
    "init": "random",
    "max_iter": 1000,
    "validation_fraction": 15 / 85,  # The paper's 70% and 15%, without its test rows.
}

# Is the thalamic term in E_a, and is it in E'_a and shown to the orbitofrontal cortex?
_WIRING = {"shared": (1.0, 1.0), "amygdala": (1.0, 0.0), "output": (0.0, 0.0)}
_WHITENING_ROWS = 40_000
_RUN = 1009
_PATIENCE = 3


@documented(AmygdalaRegressor)
class DBELRegressor(EmotionalRegressor):
    """Brain emotional decayed learning (Lotfi and Akbarzadeh-T, 2012).

    The defaults keep the paper's two update rules, and depart from it in all that surrounds
    them: whitened inputs, small capped steps, a thalamic signal that the orbitofrontal cortex can
    cancel, and averaged weights. `published` gives the paper's model.

    Parameters
    ----------
    gamma : float
        How fast it forgets: the decay of the amygdala's weights at each step.
    scaling : {"whiten", "minmax"}
        ``"whiten"`` decorrelates the inputs, adds a constant, and learns the change from the
        last lag where that varies less than the target. ``"minmax"`` maps the data onto 0 to 1.
    thalamus : {"shared", "amygdala", "output"}
        Where the thalamic term enters: in both sums and the orbitofrontal cortex; in E_a alone,
        as the paper's text has it; or in the output alone, as Eq. 4 and 6 are printed.
    average : bool
        Predict with a running mean of the weights, about one epoch long (1,000 to 50,000 steps).
    init : {"zeros", "random"}
        Starting weights.
    max_iter : int or None
        Epochs. None takes as many as make 20,000 steps.
    validation_fraction : float or None
        Hold out this last share of the rows, stop after three epochs that do not improve on
        it, and keep the best epoch.
    shuffle : bool or None
        Fit on the rows in random order, and go on in ``partial_fit`` with rates no larger than
        the running mean's. Columns that change slowly need this: in time order, their weights
        chase the latest errors. None is False, but True in a forecaster that has context.
    random_state : int, RandomState or None
        Seed of the random start and order.

    Attributes
    ----------
    weights_ : ndarray of shape (2, n_stimuli)
        The amygdala's v and the orbitofrontal w, thalamic weight last.
    averaged_weights_ : ndarray of shape (2, n_stimuli)
        The running mean of those, which predictions use.
    n_iter_ : int
        Epochs run.
    validation_curve_ : list of float
        RMSE on the held-out rows after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_bel.regressors import DBELRegressor
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> DBELRegressor().fit(X, X @ [1.0, 2.0]).predict([[1.0, 1.0]]).round(1)
    array([3.])

    References
    ----------
    Lotfi, E. and Akbarzadeh-T, M.-R. (2012). Supervised brain emotional learning. International
    Joint Conference on Neural Networks.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        "alpha": number("[0, inf)"),
        "beta": number("[0, inf)"),
        "gamma": number("[0, 1)"),
        "scaling": one_of("whiten", "minmax"),
        "thalamus": one_of(*_WIRING),
        "max_step": number("(0, inf)") | NONE,
        "average": FLAG,
        "init": one_of("zeros", "random"),
        "max_iter": whole(1) | NONE,
        "validation_fraction": number("(0, 1)") | NONE,
        "shuffle": FLAG | NONE,
        "n_lags": whole(1) | NONE,
        "random_state": SEED,
    }

    shuffle: bool | None = None
    #: What the rates are multiplied by once `fit` is over.
    slowing_ = 1.0

    def __init__(
        self,
        *,
        alpha: float = 0.002,
        beta: float = 0.002,
        gamma: float = 1e-6,
        scaling: str = "whiten",
        thalamus: str = "shared",
        max_step: float | None = 0.1,
        average: bool = True,
        init: str = "zeros",
        max_iter: int | None = None,
        validation_fraction: float | None = None,
        shuffle: bool | None = None,
        n_lags: int | None = None,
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
        self.n_lags = n_lags
        self.random_state = random_state

    @classmethod
    def published(cls, **params: Any) -> Self:
        """Return the paper's model: its rates, min-max scaling, random start and stopping rule."""
        return cls(**PUBLISHED | params)

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the scaling and the weights to rows in time order."""
        X, y = self._check_rows(X, y, reset=True)
        self._fit_scaling(X, y)
        n_train = len(y) - round(len(y) * (self.validation_fraction or 0.0))
        if self.validation_fraction and not 0 < n_train < len(y):
            raise ValueError(f"n_samples={len(y)} is too few to hold out a validation set.")
        self.averaging_ = float(np.clip(n_train, 1000, 50_000)) if self.average else 1.0

        rng = check_random_state(self.random_state)
        self.slowing_ = 1.0
        order = np.arange(len(y))
        if self.shuffle:
            order[:n_train] = rng.permutation(n_train)
        first = self._stimuli(X[:1])
        stimuli = np.empty((len(y), first.shape[1]))
        rewards = self._rewards(X, y)[order]
        for rows in blocks(X):  # Whole copies of a long series would take most of the time.
            stimuli[rows] = self._stimuli(X.take(order[rows], axis=0))

        weights = np.zeros((2, stimuli.shape[1]))
        if self.init == "random":
            weights = rng.uniform(size=weights.shape)
            weights[1, -1] *= _WIRING[self.thalamus][1]
        self._start(weights)

        self.validation_curve_: list[float] = []
        self.n_iter_ = self._n_epochs(n_train)
        if n_train < len(y):
            self._learn_until_stale(stimuli, rewards, n_train)
        else:
            self._learn(stimuli, rewards, np.array([n_train]), self.n_iter_)
        if self.shuffle:
            self.weights_ = self.averaged_weights_.copy()
            self.slowing_ = 1 / max(1.0, self.alpha * self.averaging_, self.beta * self.averaging_)
        return self

    def _learn_until_stale(self, stimuli: np.ndarray, rewards: np.ndarray, n_train: int) -> None:
        """Apply the paper's stopping rule. An epoch must improve by more than rounding."""
        curve = self.validation_curve_
        best = 0
        for epoch in range(self.n_iter_):
            self._learn(stimuli[:n_train], rewards[:n_train], np.array([n_train]))
            v, w = self.averaged_weights_
            error = stimuli[n_train:] @ (v - w) - rewards[n_train:]
            curve.append(self.target_scale_ * float(np.mean(error**2)) ** 0.5)
            if epoch == 0 or curve[-1] < curve[best] * (1 - 1e-9):
                best = epoch
                kept = (self.weights_, self.averaged_weights_, self.n_seen_)
            elif epoch - best == _PATIENCE:
                break
        self.n_iter_ = len(curve)
        self.weights_, self.averaged_weights_, self.n_seen_ = kept

    def _fit_scaling(self, X: np.ndarray, y: np.ndarray) -> None:
        if self.scaling == "minmax":
            self.learns_change_ = False
            self.cortex_, self.target_offset_, self.target_scale_ = unit_range(
                X, y, self.n_lags_, keep_zero=False
            )
            return
        change = y - X[:, self.n_lags_ - 1]
        self.learns_change_ = bool(change.var() <= y.var())
        target = change if self.learns_change_ else y
        self.target_offset_ = float(target.mean())
        self.target_scale_ = spread(target)

        # The thalamic signal is whitened with the window. One matrix then gives all stimuli:
        # the window's, an empty column for the constant, and the thalamic one, which may be empty.
        # Of many rows, runs from all over do as well.
        some = np.arange(len(X)) % _RUN < _RUN * _WHITENING_ROWS / len(X)
        cortex = Affine.whitening(self._with_thalamus(X[some]), self.n_lags_)
        matrix = cortex.matrix
        if not matrix[-1].any():
            matrix = np.column_stack([matrix, np.zeros(len(matrix))])
        self.cortex_ = Affine(cortex.origin, np.insert(matrix, -1, 0.0, axis=1))

    def _with_thalamus(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([X, extreme(np.maximum, X[:, : self.n_lags_])])

    def _stimuli(self, X: np.ndarray) -> np.ndarray:
        if self.scaling == "minmax":
            return self._with_thalamus(self.cortex_(X))
        stimuli = self.cortex_(self._with_thalamus(X))
        stimuli[:, -2] = 1.0
        return stimuli

    def _baseline(self, X: np.ndarray) -> np.ndarray:
        if self.learns_change_:
            return X[:, self.n_lags_ - 1] + self.target_offset_
        return np.full(len(X), self.target_offset_)

    def _rule(self) -> tuple[tuple[float, float, float], tuple[float, float, bool], float, float]:
        # A centred target of exactly 0 is a value like any other, not a missing reward.
        wiring = (*_WIRING[self.thalamus], self.scaling == "minmax")
        alpha, beta, gamma = (self.slowing_ * float(r) for r in (self.alpha, self.beta, self.gamma))
        return (alpha, beta, gamma), wiring, float(self.max_step or 0.0), self.averaging_
