"""The amygdala's response at every lead, from one set of rules."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from sktime_bel.regressors._band import Band
from sktime_bel.regressors._base import check_size, check_stops, extreme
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
_N_TEACHERS = 4
_MOST_WITHHELD = 0.6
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
    partition, n_memberships = "cluster", 2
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

    def fit_leads(
        self, bands: Iterable[Band], knots: list[int]
    ) -> tuple[dict[int, Self], np.ndarray]:
        """Return a model for each lead, and held-out forecasts at the knots as (row, knot).

        The bands have the same rows, and the first begins with the knots. Those alone decide the
        premises and the ridges, so that no other lead depends on which ones are there.
        """
        systems: dict[int, System] = {}
        held_out, premises = [], None
        for band in bands:
            check_size(band.X, np.nan_to_num(band.Y))
            self.n_features_in_ = len(band.columns[0])
            self.n_lags_ = self.n_lags or self.n_features_in_
            wide = self.shares_work(len(band.X), self.n_features_in_)
            fit = self._fit_directed if wide else self._fit_narrow
            premises, unseen = fit(band, premises, knots, systems)
            held_out.append(unseen)
        fitted = {"n_features_in_": self.n_features_in_, "n_lags_": self.n_lags_}
        models = {
            lead: clone(self)._with(**fitted, system_=system, n_rules_=system.premises.n_rules)
            for lead, system in systems.items()
        }
        return models, held_out[0][:, : len(knots)]

    def _ridge(self, lead: int, knots: list[int], systems: Sequence[System]) -> float | None:
        if self.ridge is not None or lead in knots:
            return self.ridge
        return float(np.exp(_between(lead, knots, [np.log(s.ridge) for s in systems])))

    def _fit_directed(
        self, band: Band, premises: Premises | None, knots: list[int], systems: dict[int, Any]
    ) -> tuple[Premises, np.ndarray]:
        """Add the band's systems, whose rules look along learned directions."""
        band, weight = replace(band, X=self._relayed(band.X)), np.ones(len(band.X))
        fit = WideFit(band, weight, self.n_lags_, min(_N_TEACHERS, len(knots)))
        if premises is None:
            columns = [np.arange(len(fit.visible))]
            (premises,) = fit.steering.premises(columns, self._shape(len(weight)), self._training())
        earlier = list(systems.values())
        solved = fit.solve(
            premises, lambda lead, new: self._ridge(lead, knots, earlier + new), thalamus=True
        )
        for lead, system in zip(band.leads, solved.systems, strict=True):
            system.withheld = _withheld(lead, knots, earlier + solved.systems)
            systems[lead] = system.with_fixed_rules() if len(weight) >= _SETTLED else system
        return premises, band.Y - fit.residuals + fit.corrections(solved)[1]

    def _fit_narrow(
        self, band: Band, premises: Premises | None, knots: list[int], systems: dict[int, Any]
    ) -> tuple[Premises, np.ndarray]:
        """Add the band's systems, whose rules see every column. Lead 1 moves the premises."""
        held_out = np.full(band.Y.shape, np.nan)
        for at, lead in enumerate(band.leads):
            (s, y), training = band.examples(at), self._training()
            X = self._relayed(s)
            training.ridge = self._ridge(lead, knots, list(systems.values()))
            # On a smooth series the extremes differ from the window's ends at turning points only.
            # Whitened, those would be spikes, so they are left out unless they add much.
            cortex = Affine.whitening(X, self.n_lags_, X.shape[1] - s.shape[1])
            if premises is None:
                premises = self._premises(X, training.rng, cluster_in=cortex)
            else:
                training.max_iter = 0
            # A lead between the knots takes its settings from them.
            radius = None if lead in knots else systems[max(k for k in knots if k < lead)].radius
            system = FuzzySystem.fit(
                X, y, np.ones(len(y)), cortex, premises, training, radius=radius
            )
            systems[lead], premises = system, system.premises
            system.withheld = _withheld(lead, knots, list(systems.values()))
            if lead in knots:
                held_out[~np.isnan(band.Y[:, at]), at] = system.held_out(X, y)
        assert premises is not None
        return premises, held_out

    def _relayed(self, s: np.ndarray) -> np.ndarray:
        return relayed(s, self.n_lags_, self.thalamus)

    def settled(self) -> Self:
        """Return the model without what it needs to go on learning, which is most of its size."""
        return self._with(system_=replace(self.system_, root=np.empty((0, 0))))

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


def _withheld(lead: int, knots: list[int], systems: Sequence[System]) -> float:
    """Return the share of their correction that the rules hold back, for MO to learn in its way.

    It is none if they explain all of the linear model's error, and most if they explain nothing.
    """
    left = [min(*system.loss_curve, 1.0) for system in systems]
    return _MOST_WITHHELD * _between(lead, knots[: len(left)], left) ** 2


def _between(lead: int, knots: list[int], values: Sequence[float]) -> float:
    """Interpolate the first values, which are the knots'."""
    return float(np.interp(np.log(lead), np.log(knots), values[: len(knots)]))
