"""The amygdala's response at every lead, from one set of rules."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sktime_bel.regressors._band import Band
from sktime_bel.regressors._base import check_size, check_stops, extreme
from sktime_bel.regressors._fuzzy.narrow_fit import NarrowFit
from sktime_bel.regressors._fuzzy.premises import Premises
from sktime_bel.regressors._fuzzy.summary import Rule
from sktime_bel.regressors._fuzzy.system import FuzzySystem
from sktime_bel.regressors._fuzzy.text import format_rules
from sktime_bel.regressors._fuzzy.wide import System
from sktime_bel.regressors._fuzzy.wide_fit import WideFit
from sktime_bel.regressors._neurofuzzy import FuzzyRegressor
from sktime_bel.regressors._scaling import Affine
from sktime_bel.regressors._settings import Allowed

_THALAMUS = {"max": np.maximum, "min": np.minimum}
# So many of the nearest leads teach the directions.
_N_TEACHERS = 5
# Rules along learned directions leave at most this share of their correction to MO's.
_MOST_WITHHELD = 0.6
# Errors overlap by their lead. Other rules hold back half if there are only so many separate ones,
# since cross-validation then flatters them. On four solar cycles that saves a quarter of the error.
_FEW_ERRORS = 50
# After so many rows, new ones hardly move a rule's own slopes. To let them is most of a file.
_SETTLED = 20_000


def relayed(s: np.ndarray, n_lags: int, thalamus: str) -> np.ndarray:
    """Return the window with the extremes of its lags (Eq. 14)."""
    picks = [_THALAMUS[name] for name in thalamus.split("_")]
    return np.column_stack([s, *(extreme(pick, s[:, :n_lags]) for pick in picks)])


def format_basolateral(system: System, names: list[str], thalamus: str) -> str:
    """Write BL's rules, given the names of the window's columns."""
    extremes = [f"{pick}(lags)" for pick in thalamus.split("_")]
    return f"Basolateral amygdala (BL)\n{format_rules(system, names + extremes, 'r_a')}"


class BasolateralRegressor(FuzzyRegressor):
    """BL at one lead of a forecaster whose leads share their premises.

    Its parameters are those of `BELFISRegressor`, whose ``amygdala`` makes it.
    """

    _allowed: ClassVar[dict[str, Allowed]] = {}
    partition = "cluster"
    n_memberships = 2
    system_: System

    def __init__(
        self,
        *,
        thalamus: str = "max_min",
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
        self.n_rules = n_rules
        self.n_directions = n_directions
        self.membership = membership
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.ridge = ridge
        self.forgetting = forgetting
        self.n_lags = n_lags
        self.random_state = random_state

    def start_fit(self, knots: list[int], learning: Collection[int]) -> "BasolateralFit":
        """Begin to fit a model for each lead. Only those of the ``learning`` leads learn online."""
        return BasolateralFit(self, knots, learning)

    def _relayed(self, s: np.ndarray) -> np.ndarray:
        return relayed(s, self.n_lags_, self.thalamus)

    def frozen(self) -> Self:
        """Return the model without what it needs to go on learning, which is most of its size."""
        system = replace(self.system_, root=np.empty((0, 0)))
        if isinstance(system, FuzzySystem):
            system.information = None
        return self._with(system_=system)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the response r_a (Eq. 18)."""
        return self.system_.predict(self._relayed(self._check_windows(X)))

    def partial_fit_path(self, X: ArrayLike, y: ArrayLike, stops: ArrayLike = ()) -> Self:
        X, y = self._check_rows(X, y, reset=False)
        online = np.ones(len(y)), self.forgetting, check_stops(stops, len(y))
        self.system_, path, _ = self.system_.adapt(self._relayed(X), y, *online)
        return self._with(system_=path)

    def rules(self, X: np.ndarray) -> list[Rule]:
        """Return the rules as they act on these rows."""
        return Rule.all_of(self.system_, self._relayed(X), "Amygdala")

    def format_rules(self, feature_names: Sequence[str] | None = None, target: str = "y") -> str:
        """Return the rules as if-then text, in the units of the data."""
        return format_basolateral(self.system_, self._names(feature_names), self.thalamus)


class BasolateralFit:
    """Fits BL band by band. All bands have the same rows, and the first begins with the knots.

    Those alone decide the premises and the ridges, so no lead depends on which others are there.
    """

    def __init__(
        self, amygdala: BasolateralRegressor, knots: list[int], learning: Collection[int]
    ) -> None:
        self.amygdala = amygdala
        self.knots = knots
        self.learning = learning
        self.premises: Premises | None = None
        self.systems: dict[int, Any] = {}

    def add(self, band: Band) -> np.ndarray:
        """Fit a band's leads. Return held-out forecasts at any knots in it, as (row, knot)."""
        amygdala = self.amygdala
        check_size(band.X, np.nan_to_num(band.Y))
        amygdala.n_features_in_ = len(band.columns[0])
        amygdala.n_lags_ = amygdala.n_lags or amygdala.n_features_in_
        is_wide = amygdala.shares_work(len(band.X), amygdala.n_features_in_)
        held_out = self._add_wide(band) if is_wide else self._add_narrow(band)
        return held_out[:, np.isin(band.leads, self.knots)]

    def models(self) -> dict[int, BasolateralRegressor]:
        found = {}
        for lead, system in self.systems.items():
            model = self.amygdala._with(system_=system, n_rules_=system.premises.n_rules)
            found[lead] = model if lead in self.learning else model.frozen()
        return found

    def _add_wide(self, band: Band) -> np.ndarray:
        """Fit systems whose rules look along learned directions."""
        amygdala = self.amygdala
        n_rows = len(band.X)
        band = replace(band, X=amygdala._relayed(band.X))
        fit = WideFit(band, np.ones(n_rows), amygdala.n_lags_, min(_N_TEACHERS, len(self.knots)))
        if self.premises is None:
            columns = [np.arange(len(fit.visible))]
            shape = amygdala._shape(n_rows)
            (self.premises,) = fit.steering.premises(columns, shape, amygdala._training())
        earlier = list(self.systems.values())
        solved = fit.solve(
            self.premises, lambda lead, new: self._ridge(lead, earlier + new), thalamus=True
        )
        for lead, system in zip(band.leads, solved.systems, strict=True):
            system.withheld = _MOST_WITHHELD * self._noise(lead, earlier + solved.systems)
            self.systems[lead] = system.with_fixed_rules() if n_rows >= _SETTLED else system
        return band.Y - fit.residuals + fit.corrections(solved)[1]

    def _add_narrow(self, band: Band) -> np.ndarray:
        """Fit systems whose rules see every column."""
        held_out = np.full(band.Y.shape, np.nan)
        has_per_lead_columns = len(band.columns[0]) > len(band.shared)
        fit = None
        for at, lead in enumerate(band.leads):
            y = band.Y[:, at]
            if fit is None or has_per_lead_columns:
                fit = self._narrow_fit(band.X[:, band.columns[at]], y)
            earlier = list(self.systems.values())
            ridge = self._ridge(lead, earlier)
            if lead in self.knots:
                solved = fit.cross_validated(y, ridge, guess=earlier[-1].ridge if earlier else None)
            else:
                knot_before = max(knot for knot in self.knots if knot < lead)
                solved = fit.with_settings(y, self.systems[knot_before].radius, ridge)
            most = 1 / (1 + (len(y) / lead / _FEW_ERRORS) ** 2)
            solved.system.withheld = most * self._noise(lead, [*earlier, solved.system])
            self.systems[lead] = solved.system
            if lead in self.knots:
                held_out[:, at] = fit.held_out(solved)
        return held_out

    def _narrow_fit(self, windows: np.ndarray, y: np.ndarray) -> NarrowFit:
        """Return the equations of these rows. The first lead's targets place the premises."""
        amygdala = self.amygdala
        X = amygdala._relayed(windows)
        n_columns = windows.shape[1]
        cortex = Affine.whitening(X, amygdala.n_lags_, n_optional=X.shape[1] - n_columns)
        if self.premises is None:
            seen = np.flatnonzero(~np.isnan(y))
            training = amygdala._training()
            # Not in the cortex's variables: on a smooth series, whitening magnifies the noise.
            scaling = Affine.standardising(X[seen])
            if not cortex.matrix[n_columns:].any():  # The extremes only repeat the window's ends.
                scaling = Affine(scaling.origin, scaling.matrix[:, :n_columns])
            start = amygdala._premises(X[seen], training.rng, cluster_in=scaling)
            weight = np.ones(len(seen))
            system = FuzzySystem.fit(X[seen], y[seen], weight, cortex, start, training)
            self.premises = system.premises
        return NarrowFit(X, cortex, self.premises)

    def _ridge(self, lead: int, systems: Sequence[System]) -> float | None:
        """Return None for a knot, whose ridge is cross-validated. Other leads interpolate."""
        if self.amygdala.ridge is not None or lead in self.knots:
            return self.amygdala.ridge
        return float(np.exp(self._between(lead, [np.log(system.ridge) for system in systems])))

    def _noise(self, lead: int, systems: Sequence[System]) -> float:
        """Return 0 if the rules explain all of the linear model's error, and 1 if none of it."""
        return self._between(lead, [min(*system.loss_curve, 1.0) for system in systems]) ** 2

    def _between(self, lead: int, values: Sequence[float]) -> float:
        """Interpolate the first values, which are those of the knots so far."""
        knots = self.knots[: len(values)]
        return float(np.interp(np.log(lead), np.log(knots), values[: len(knots)]))
