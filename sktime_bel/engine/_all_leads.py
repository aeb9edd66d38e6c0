"""Fitting one model for all leads: an amygdala that responds, and the errors that it makes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sktime_bel.engine._error_fitting import HeldOut
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._row_model import Dynamics
from sktime_bel.engine._rows import sample
from sktime_bel.engine._training import MOST_IN_BAND, Training
from sktime_bel.engine._weights import anchor_weights
from sktime_bel.regressors import MEMORY, MixtureLearner, reward_of

# Neighbouring rows say much the same, so more than these teach little. They are held in memory.
# An anchor leaves little to learn, and fewer rows show it.
_MOST_ROWS, _MOST_ANCHORED, _MOST_AHEAD = 400_000, 100_000, 20_000_000


@dataclass
class AllLeadsTraining(Training):
    """``examples`` names the leads that were asked for. The knots are fitted whatever those are."""

    knots: list[int] = field(default_factory=list)
    #: Further leads that get a response, so that less is left to interpolation.
    more: list[int] = field(default_factory=list)
    #: The amygdala's held-out answers at the knots, once its job has run.
    answers: np.ndarray = field(default_factory=lambda: np.empty(0))

    @cached_property
    def _origins(self) -> np.ndarray:
        n_ahead = len(self.frame.layout.known) * self.knots[-1]
        most = _MOST_ANCHORED if self.frame.layout.follows else _MOST_ROWS
        return sample(self.frame.served(), min(most, _MOST_AHEAD // max(n_ahead, 1)))

    def jobs(self) -> list[Callable[[], dict[int, Any]]]:
        return [self._fit]

    def _fit(self) -> dict[int, Any]:
        leads = list(dict.fromkeys([*self.knots, *self.more, *self.examples]))
        firsts = range(0, len(leads), MOST_IN_BAND)
        bands = (self.band(leads[first : first + MOST_IN_BAND], self._origins) for first in firsts)
        amygdala = self.regressor.amygdala().set_params(n_lags=self.frame.layout.length)
        models, self.answers = amygdala.fit_leads(bands, self.knots)
        return models

    def finished(self, dynamics: Dynamics, *fitted: dict[int, Any]) -> Predictor:
        (models,) = fitted
        predictor = super().finished(dynamics, {lead: models[lead] for lead in self.examples})
        predictor.head.spare = {
            k: own.settled() for k, own in models.items() if k not in self.examples
        }
        return predictor

    def own_steps(self, predictor: Predictor, origins: np.ndarray) -> int:
        """Return 1: the leads' own responses are better than a recursion, and would not join it."""
        return 1

    def learner(self, main: bool) -> MixtureLearner:
        """Return how the errors are learned. A predictor that only stands by gets less time."""
        learner = self.regressor.orbitofrontal()
        if not main:
            learner = MixtureLearner(learner.body, learner.corrects, learner.rewarded)
        # By squared error, a panel's wildest series would rule.
        return replace(learner, squares=0.0) if self.frame.layout.pooled else learner

    def held_out(self, final: Predictor) -> HeldOut:
        """Return the response at the knots. Around an anchor, first settle how far it counts."""
        knots, origins = np.array(self.knots), self._origins
        rows, head = final.row_model.rows(self.frame, origins, knots[-1]), final.head
        transform = rows.transform(knots)
        if final.layout.anchor is not None:
            weights = anchor_weights(rows, knots, transform.back(self.answers))
            head.weights = np.interp(np.log(np.arange(1, knots[-1] + 1)), np.log(knots), weights)
        response = head.in_units(self.answers, transform, final.row_model.dynamics, knots)
        held = HeldOut(rows, knots, rows.support.clip(response))
        if self.regressor.orbitofrontal().rewarded:
            errors = (
                transform.standard(rows.observed(knots))[0] - transform.standard(held.forecasts)[0]
            )
            held.reward_unit = float(np.nanstd(errors[:, 0])) or 1.0
            held.reward = self._reward(final, held, errors[:, 0])
        return held

    def _reward(self, final: Predictor, held: HeldOut, errors: np.ndarray) -> np.ndarray:
        """Return the reward from held-out errors at lead 1 or, if rows were thinned, from any."""
        assert held.reward_unit is not None
        origins = held.rows.origins
        if len(origins) < len(self.frame.served()):
            reward = final.reward(held.rows, held.reward_unit)
        else:
            by_origin = np.full(len(self.frame.panel.values) + MEMORY, np.nan)
            by_origin[origins] = errors / held.reward_unit
            reward = reward_of(by_origin[origins - np.arange(1, MEMORY + 1)[:, None]])[:, None]
        return np.nan_to_num(reward, nan=1.0)
