"""BELFIS: three fuzzy systems, wired as the fear circuit. Equation numbers are Parsapoor's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from sktime_bel._docs import documented
from sktime_bel._threads import one_thread
from sktime_bel.regressors._anfis import ANFISRegressor
from sktime_bel.regressors._band import Band
from sktime_bel.regressors._base import all_or_nothing, check_stops
from sktime_bel.regressors._basolateral import BasolateralRegressor, format_basolateral, relayed
from sktime_bel.regressors._boosted import Booster
from sktime_bel.regressors._fuzzy.least_squares import folds_of
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.summary import Rule
from sktime_bel.regressors._fuzzy.system import FuzzySystem, Training
from sktime_bel.regressors._fuzzy.text import format_rules
from sktime_bel.regressors._fuzzy.wide import System, WideSystem
from sktime_bel.regressors._fuzzy.wide_fit import WideFit
from sktime_bel.regressors._mixture.training import MixtureLearner
from sktime_bel.regressors._neurofuzzy import FuzzyRegressor, weighted_rows
from sktime_bel.regressors._scaling import Affine, spread
from sktime_bel.regressors._settings import Allowed, one_of

# CM has too little to find for cross-validation to choose its ridge. This one, in rows, keeps it
# near 0 on a short series, and leaves it about half of what it finds on a long one.
_CM_RIDGE = 50
_CM_RIDGE_A_ROW = 0.3
# CM's slope on r_a would be set by the few storms among its rows, so r_a is divided by this.
_R_A_SHRINKAGE = 5
# One wild error among those rows would shift every forecast, so errors are clipped at so many times
# their 90% quantile.
_LARGEST_ERRORS = 4
# An r_o that is nearly 0 may grow online. So that it is not then magnified, CM standardises its
# inputs by no less than this share of the errors' deviation.
_LEAST_SPREAD = 0.1
# Learning by likelihood, MO gets so many rules and directions at most, so many passes over the rows
# for each epoch, and this share of the learning rate.
_MO_RULES = 20
_MO_DIRECTIONS = 14
_MO_PASSES = 2
_MO_RATE = 1 / 3

# Its answer is the mean of so many systems, which start apart.
_MO_MEMBERS = 2

# Under a structural anchor, MO is a sum of small systems: at most so many for each epoch, each a
# grid of the paper's 16 rules, and each learning so many times the learning rate of what is left.
_MO_SYSTEMS = 40
_MO_GRID = 16
_MO_MOST_INPUTS = 6
_MO_BOOSTING_RATE = 10

Respond = Callable[[np.ndarray | slice], np.ndarray]
_System = TypeVar("_System", FuzzySystem, WideSystem)


@documented(ANFISRegressor)
class BELFISRegressor(FuzzyRegressor):
    """Brain emotional learning based fuzzy inference system (Parsapoor, 2018).

    The thalamus adds the extremes of the lags to the window. The amygdala's basolateral part (BL)
    gives a first response r_a. The medial orbitofrontal cortex (MO) learns the amygdala's error
    and answers r_o. The amygdala's centromedial part (CM) makes the forecast r_f of the two.

    The paper gives no training procedure. Here BL and MO learn from four fifths of the rows and
    CM from their responses to the rest, after which they take in those rows too.

    Parameters
    ----------
    thalamus : {"max_min", "max"}
        Whether the rules also see the window's largest and smallest value, or only the largest.
        With ``"max"``, ``partition="grid"`` and a window of 2, the model has the paper's 16 rules.

    Attributes
    ----------
    n_rules_ : int
        The number of rules in all three systems.
    basolateral_ : FuzzySystem
        The first response, BL.
    medial_orbitofrontal_ : FuzzySystem
        Its correction, MO.
    centromedial_ : FuzzySystem
        What joins the two, CM.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_bel.regressors import BELFISRegressor
    >>> X = np.random.default_rng(0).uniform(-2, 2, size=(500, 2))
    >>> BELFISRegressor().fit(X, X[:, 0] * X[:, 1]).predict([[1.0, 2.0]]).round()
    array([2.])

    References
    ----------
    Parsapoor, M. (2018). An introduction to brain emotional learning inspired models (BELiMs) with
    an example of BELiMs' applications. Artificial Intelligence Review.
    doi:10.1007/s10462-018-9638-y
    """

    _allowed: ClassVar[dict[str, Allowed]] = {
        **FuzzyRegressor._allowed,
        "thalamus": one_of("max_min", "max"),
    }
    _CM_INPUTS: ClassVar[tuple[str, ...]] = ("r_a", "r_o")
    #: Which components are values of the target, and which are changes to it.
    level_components: ClassVar[tuple[str, ...]] = ("r_a", "r_f")
    change_components: ClassVar[tuple[str, ...]] = ("r_o",)

    basolateral_: Any
    medial_orbitofrontal_: Any

    def __init__(
        self,
        *,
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
        n_lags: int | None = None,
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
        self.n_lags = n_lags
        self.random_state = random_state

    def amygdala(self) -> BasolateralRegressor | None:
        """Return BL, to give the response of a forecaster that learns all leads at once."""
        self.check_settings()
        if self.partition == "grid":
            return None
        settings = BasolateralRegressor().get_params()
        return BasolateralRegressor(**{name: getattr(self, name) for name in settings})

    def orbitofrontal(self) -> MixtureLearner:
        """Return how MO learns the distribution of that response's errors."""
        return MixtureLearner(
            corrects=True,
            n_members=_MO_MEMBERS,
            n_rules=self.n_rules or _MO_RULES,
            n_directions=self.n_directions or _MO_DIRECTIONS,
            n_passes=_MO_PASSES * self.max_iter,
            rate=self.learning_rate * _MO_RATE,
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )

    def booster(self) -> Booster:
        """Return how MO learns the errors of a structural anchor."""
        return Booster(
            n_systems=_MO_SYSTEMS * self.max_iter,
            n_inputs=int(np.clip(np.log2(self.n_rules or _MO_GRID), 1, _MO_MOST_INPUTS)),
            rate=min(self.learning_rate * _MO_BOOSTING_RATE, 1.0),
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the three systems to rows in time order. Only the ratios of the weights count."""
        X, y = self._check_rows(X, y, reset=True)
        X, y, weight = weighted_rows(sample_weight, X, y)
        self._fit_rows(X, y, weight, np.arange(len(y)))
        return self

    def _fit_rows(
        self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, origins: np.ndarray
    ) -> None:
        if self._is_wide(*X.shape):
            with one_thread():  # BL and MO learn side by side, and idle BLAS threads would spin.
                self._fit_wide([self], replace(Band.single(X, y), times=origins), weight)
            return
        training = self._training()
        held = self._fit_responses(X, y, weight, training)
        inputs = self._centromedial_inputs(X, lambda rows: self._respond(X[rows]), y, origins, held)
        self._fit_centromedial(inputs, y[held], weight[held], training)
        self._absorb(X[held], y[held], weight[held])

    def _fit_wide(self, models: list[Self], band: Band, weight: np.ndarray) -> None:
        training = self._training()
        shape = self._shape(len(weight))
        fit = WideFit(replace(band, X=self._thalamus(band.X)), weight, self.n_lags_)
        # MO finds directions of its own to the same errors, so the two are a small ensemble.
        choices = [np.arange(len(fit.visible)), np.arange(len(band.shared))]
        of_bl, of_mo = fit.steering.premises(choices, shape, training)
        bl = fit.solve(of_bl, self.ridge, thalamus=True)
        bl.systems = list(map(_shrunk, bl.systems))
        fitted, unseen = fit.corrections(bl)
        mo = fit.solve(of_mo, self.ridge, errors=fit.residuals - fitted)
        r_a = band.Y - fit.residuals + np.where(fit.held[:, None], unseen, fitted)
        r_o = np.where(fit.held[:, None], *fit.corrections(mo)[::-1])
        responses = np.stack([r_a.T, r_o.T], axis=2)
        lags = band.X[:, : self.n_lags_]
        held = fit.held
        for at, (model, y) in enumerate(zip(models, band.Y.T, strict=True)):
            model.basolateral_ = bl.systems[at]
            model.medial_orbitofrontal_ = mo.systems[at]
            inputs = model._centromedial_inputs(
                lags, responses[at].__getitem__, y, band.times, held
            )
            model._fit_centromedial(inputs, y[held], weight[held], training)

    def _centromedial_inputs(
        self, s: np.ndarray, respond: Respond, y: np.ndarray, origins: np.ndarray, held: np.ndarray
    ) -> np.ndarray:
        """Return what CM is shown for the held rows, given r_a and r_o for any choice of rows."""
        return respond(held)

    def _fit_responses(
        self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, training: Training
    ) -> np.ndarray:
        """Fit BL and MO, and return which rows they have not seen."""
        if len(y) < 2:
            raise ValueError("n_samples=1 is too few: CM needs a row that BL and MO have not seen.")
        folds = folds_of(len(y))
        held = folds.labels == folds.middle
        shown = self._thalamus(X[~held])
        y = y[~held]
        weight = weight[~held]
        s = shown[:, : X.shape[1]]
        # On a smooth series the extremes differ from the window's ends at turning points only.
        # Whitened, those would be spikes, so they then enter the premises alone.
        cortex = Affine.whitening(shown, self.n_lags_, shown.shape[1] - s.shape[1])
        premises = self._premises(shown, training.rng)
        self.basolateral_ = _shrunk(FuzzySystem.fit(shown, y, weight, cortex, premises, training))

        p_a = y - self.basolateral_.predict(shown)
        cortex = Affine.whitening(s, self.n_lags_)
        premises = self._premises(s, training.rng, cluster_in=cortex)
        self.medial_orbitofrontal_ = _shrunk(
            FuzzySystem.fit(s, p_a, weight, cortex, premises, training)
        )
        return held

    def _fit_centromedial(
        self, responses: np.ndarray, y: np.ndarray, weight: np.ndarray, training: Training
    ) -> None:
        """Fit CM as a correction to r_a + r_o, shrunk toward none."""
        p_o = self._lateral_orbitofrontal(responses, y)
        self.largest_punishment_ = _LARGEST_ERRORS * float(np.quantile(np.abs(p_o), 0.9))
        p_o = np.clip(p_o, -self.largest_punishment_, self.largest_punishment_)
        floor = np.zeros(responses.shape[1])
        floor[:2] = _LEAST_SPREAD * spread(p_o)
        scaling = Affine.standardising(responses, floor)
        premises = Premises.grid(responses, scaling, 2, self.membership == "bell")
        training = replace(training, ridge=_CM_RIDGE + _CM_RIDGE_A_ROW * len(y))
        cortex = Affine(scaling.origin, scaling.matrix.copy())
        cortex.matrix[0] /= _R_A_SHRINKAGE
        self.centromedial_ = FuzzySystem.fit(
            responses, p_o, weight, cortex, premises, training, linear_model=False
        )
        systems = (self.basolateral_, self.medial_orbitofrontal_, self.centromedial_)
        self.n_rules_ = sum(system.premises.n_rules for system in systems)
        self.n_iter_ = self.max_iter

    def _absorb(self, s: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
        shown = self._thalamus(s)
        self.basolateral_ = self.basolateral_.absorb(shown, y, weight)
        p_a = y - self.basolateral_.predict(shown)
        self.medial_orbitofrontal_ = self.medial_orbitofrontal_.absorb(s, p_a, weight)

    def _thalamus(self, s: np.ndarray) -> np.ndarray:
        """Return the window with the extremes of its lags (Eq. 14)."""
        return relayed(s, self.n_lags_, self.thalamus)

    def _respond(self, s: np.ndarray) -> np.ndarray:
        """Return r_a and r_o. The sensory cortex passes the window on as it is (Eq. 17)."""
        r_a = self.basolateral_.predict(self._thalamus(s))  # Eq. 18
        r_o = self.medial_orbitofrontal_.predict(s)  # Eq. 20
        return np.column_stack([r_a, r_o])

    @staticmethod
    def _lateral_orbitofrontal(responses: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return p_o: what r_o leaves of the amygdala's punishment p_a = y - r_a."""
        return y - responses[:, 0] - responses[:, 1]

    def _components(self, responses: np.ndarray) -> dict[str, np.ndarray]:
        r_f = responses[:, 0] + responses[:, 1] + self.centromedial_.predict(responses)  # Eq. 19
        return {**dict(zip(self._CM_INPUTS, responses.T, strict=True)), "r_f": r_f}

    def predict_components(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Return BL's response ``r_a``, MO's correction ``r_o`` and the prediction ``r_f``."""
        X = self._check_windows(X)
        return self._components(self._respond(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target of each row."""
        return self.predict_components(X)["r_f"]

    def partial_fit_path(self, X: ArrayLike, y: ArrayLike, stops: ArrayLike = ()) -> Self:
        X, y = self._check_rows(X, y, reset=False)
        ends = check_stops(stops, len(y))
        responses, paths = self._adapt_responses(X, y, ends)
        return self._with(**paths, centromedial_=self._adapt_centromedial(responses, y, ends))

    def _adapt_responses(
        self, s: np.ndarray, y: np.ndarray, stops: np.ndarray
    ) -> tuple[np.ndarray, dict[str, System]]:
        """Adapt BL and MO; return their responses from before each row, and their paths."""
        online = (np.ones(len(y)), self.forgetting, stops)
        self.basolateral_, bl, r_a = self.basolateral_.adapt(self._thalamus(s), y, *online)
        self.medial_orbitofrontal_, mo, r_o = self.medial_orbitofrontal_.adapt(s, y - r_a, *online)
        return np.column_stack([r_a, r_o]), {"basolateral_": bl, "medial_orbitofrontal_": mo}

    def _adapt_centromedial(
        self, responses: np.ndarray, y: np.ndarray, stops: np.ndarray
    ) -> FuzzySystem:
        p_o = self._lateral_orbitofrontal(responses, y)
        p_o = np.clip(p_o, -self.largest_punishment_, self.largest_punishment_)
        self.centromedial_, path, _ = self.centromedial_.adapt(
            responses, p_o, np.ones(len(y)), self.forgetting, stops
        )
        return path

    def rules(self, X: np.ndarray) -> list[Rule]:
        """Return the rules of BL and MO, as they act on these rows. CM's only adjust their sum."""
        first = Rule.all_of(self.basolateral_, self._thalamus(X), "Amygdala")
        return first + Rule.all_of(self.medial_orbitofrontal_, X, "Orbitofrontal", corrects=True)

    def format_rules(self, feature_names: Sequence[str] | None = None, target: str = "y") -> str:
        """Return the rules of BL, MO and CM as if-then text, in the units of the data."""
        names = self._names(feature_names)
        return "\n".join(
            [
                format_basolateral(self.basolateral_, names, self.thalamus),
                "\nMedial orbitofrontal cortex (MO)",
                format_rules(self.medial_orbitofrontal_, names, "r_o"),
                f"\nCentromedial amygdala (CM): {target} = r_a + r_o + correction",
                format_rules(self.centromedial_, self._CM_INPUTS, "correction"),
            ]
        )


def _shrunk(system: _System) -> _System:
    """Shrink the rules' correction: not at all if they explain everything, by half if nothing.

    MO then learns what BL has left out. On noisy data the forecast is thus nearly the mean of two
    systems with different rules, whose errors partly cancel.
    """
    return replace(system, share=1 - float(np.clip(min(system.loss_curve), 0, 1)) ** 2 / 2)
