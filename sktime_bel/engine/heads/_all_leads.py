"""Fitting one model for all leads: an amygdala whose leads share their rules' premises.

Its held-out errors come from the same normal equations as its fit, with each fold left out.
"""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from sktime_bel.engine._sample_sizes import LONG, SHORT, PerColumn, sample
from sktime_bel.engine._settings import Settings
from sktime_bel.engine._workers import Job, Workers
from sktime_bel.engine.features import Features, gain_of_curves
from sktime_bel.engine.heads._head import Head
from sktime_bel.engine.heads._held_out import HeldOut
from sktime_bel.engine.heads._leads import KNOTS, LADDER, MOST_MODELS, USUAL_HORIZON, with_examples
from sktime_bel.engine.heads._reward import reward, reward_from_errors
from sktime_bel.engine.heads._trainer import MOST_IN_BAND, Trained, Trainer
from sktime_bel.engine.heads._weights import anchor_weights
from sktime_bel.protocols import CorrectsAnchor, LearnsAllLeads, offers
from sktime_bel.regressors import Booster, MixtureLearner

# A series must be so many times as long as a lead that is fitted without being asked for.
_LEADS_IN_SERIES = 8
# Where the rows hold no more values than this, the whole ladder is cheap, up to this lead.
_FEW_VALUES = 1e6
_LAST_UNASKED = 768
# Products of lags must save this share of the squared error, for an anchor's amygdala to get rules.
_CURVED = 0.1
# So many values that are known ahead are held in memory at most.
_MOST_KNOWN_VALUES = 20_000_000


def serves_all_leads(features: Features, settings: Settings) -> bool:
    """Tell whether one model can serve all leads."""
    layout = features.layout
    if settings.strategy != "auto" or layout.is_bare or features.origins.n_examples < SHORT:
        return False
    if layout.known and not layout.policy.is_structural:
        return False
    regressor = settings.regressor
    return offers(regressor, LearnsAllLeads) and regressor.amygdala() is not None


class AllLeadsTrainer(Trainer):
    def __init__(self, features: Features, settings: Settings, is_main: bool) -> None:
        super().__init__(features, settings)
        self.is_main = is_main
        longest = max(features.rows.usual_size / _LEADS_IN_SERIES, USUAL_HORIZON)
        knots = [knot for knot in KNOTS if knot <= longest]
        self.all_origins = features.origins.partly_seen()
        n_known = max(len(self.layout.known) * knots[-1], 1)
        most = min(self.layout.policy.most_rows, _MOST_KNOWN_VALUES // n_known)
        self.origins = sample(self.all_origins, most)
        if features.rows.n_series > 1 and features.rows.days is not None:
            # Series share their dates' luck, so the folds must hold out times, and not series.
            self.origins = self.origins[features.rows.days[self.origins].argsort(kind="stable")]
        self._is_taken = np.zeros(len(features.rows.values), dtype=bool)
        self._is_taken[self.origins] = True

        asked = settings.leads or range(1, USUAL_HORIZON + 1)
        #: The leads that get a model of their own because they were asked for.
        self.requested = self._with_enough([lead for lead in asked if lead <= MOST_MODELS])
        self.knots = self._with_enough(knots)

        # The waypoints are the knots, and the ladder as far as it is cheap or needed.
        last = 1
        if features.origins.n_examples * self.layout.width <= _FEW_VALUES:
            last = min(int(longest), _LAST_UNASKED)
        if not set(asked) <= set(self.requested):
            last = max(last, LADDER[bisect_left(LADDER, max(asked))])
        ladder = self._with_enough([lead for lead in LADDER if lead <= last])
        self.waypoints = sorted({*self.knots, *ladder})

    def _with_enough(self, leads: list[int]) -> list[int]:
        """With opening hours, a lead's examples may all be origins that were not taken."""
        examples = with_examples(self.features, leads)
        fewest = PerColumn.TO_JUDGE_A_FIT.needs(self.layout.width + 1)
        return sorted(
            {1, *(k for k, own in examples.items() if self._is_taken[own].sum() >= fewest)}
        )

    def jobs(self) -> list[Job]:
        return [self._fit_dynamics, self._fit_amygdala]

    def _fit_dynamics(self) -> None:
        origins = self.features.origins.examples(1)
        self.with_dynamics = self.row_model.with_dynamics(self.features, origins)

    def _fit_amygdala(self) -> None:
        amygdala = self.settings.regressor.amygdala().set_params(n_lags=self.layout.window_length)
        has_little_to_add = self._booster() or not self.is_main
        if has_little_to_add and amygdala.n_rules is None and not self._is_curved():
            # One rule is a linear model. MO's rules find what else there is, and far sooner.
            amygdala.set_params(n_rules=1, max_iter=0)
        fit = amygdala.start_fit(self.knots, self.requested)
        head = replace(self.empty_head, waypoints=self.waypoints, interpolates=True)
        knots = np.array(self.knots)
        others = [lead for lead in self.waypoints + self.requested if lead not in self.knots]
        others = list(dict.fromkeys(others))

        # The other leads share the knots' band, unless they must wait to hear whether they count.
        n_joining = 0 if self.layout.policy.corrects_anchor else MOST_IN_BAND - len(knots)
        self.answers = fit.add(self.band(self.knots + others[:n_joining], self.origins))
        others = others[n_joining:]
        self.rows = self.row_model.rows(self.features, self.origins, knots[-1])
        if self.layout.policy.corrects_anchor:
            weights = anchor_weights(self.rows, knots, self.rows.baseline(knots).back(self.answers))
            head.weights = np.interp(np.log(np.arange(1, knots[-1] + 1)), np.log(knots), weights)
            if not weights[-1]:  # From some knot on, no answer counts.
                last = knots[np.flatnonzero(weights).max(initial=-1) + 1]
                others = [lead for lead in others if lead < last]
                head.waypoints = [lead for lead in self.waypoints if lead <= last]
        for first in range(0, len(others), MOST_IN_BAND):
            fit.add(self.band(others[first : first + MOST_IN_BAND], self.origins))

        models = sorted(fit.models().items())
        head.models = {lead: model for lead, model in models if lead in self.requested}
        head.unrequested = {lead: model for lead, model in models if lead not in self.requested}
        self.head = head

    def _is_curved(self) -> bool:
        """Tell whether the next value is a smooth and clearly curved function of the latest."""
        origins = sample(self.features.origins.examples(1), LONG)
        lags = self.features.common(origins)[:, : self.layout.window_length]
        return gain_of_curves(lags, self.features.targets(origins, 1)) > _CURVED

    def finish(self, workers: Workers) -> Trained:
        rows = self.rows
        knots = np.array(self.knots)
        baseline = rows.baseline(knots)
        response = self.head.in_units(self.answers, baseline, self.with_dynamics.dynamics, knots)
        held_out = HeldOut(rows, knots, rows.support.clip(response))
        learner = self._learner()
        if learner.rewarded:
            errors = baseline.standard(rows.observed(knots)) - baseline.standard(held_out.forecasts)
            held_out.reward_unit = float(np.nanstd(errors[:, 0])) or 1.0
            held_out.reward = self._reward(self.head, errors[:, 0], held_out.reward_unit)
        return Trained(self.with_dynamics, self.head, held_out, learner, self._booster())

    def _learner(self) -> MixtureLearner:
        """Return how the orbitofrontal rules learn. Those that only stand by get less time."""
        learner = self.settings.regressor.orbitofrontal()
        if self._booster():  # The mixture then has only the errors' shape left to learn.
            learner = MixtureLearner(rewarded=learner.rewarded, n_rules=1)
        elif not self.is_main:
            learner = MixtureLearner(learner.body, learner.corrects, learner.rewarded)
        elif self.layout.policy.is_structural:  # It leaves little for a second member to add.
            learner = replace(learner, n_members=1)
        return replace(learner, squares=0.0) if self.layout.policy.robust else learner

    def _booster(self) -> Booster | None:
        regressor = self.settings.regressor
        is_boosted = self.layout.policy.is_structural and offers(regressor, CorrectsAnchor)
        return regressor.booster() if is_boosted else None

    def _reward(self, head: Head, errors: np.ndarray, unit: float) -> np.ndarray:
        """Return the reward from held-out errors at lead 1 or, if rows were thinned, from any."""
        if len(self.origins) < len(self.all_origins):
            return reward(head, self.with_dynamics, self.rows, unit)
        return reward_from_errors(self.rows, errors / unit)
