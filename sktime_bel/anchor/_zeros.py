"""The chance that an amount is 0. `kernels.zeros` has the model."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from sktime_bel.anchor._terms import Terms
from sktime_bel.kernels import zeros
from sktime_bel.panels import Panel, PerSeries, Ragged
from sktime_bel.state import Part


class Expert(NamedTuple):
    """`kernels.zeros` explains these."""

    term_variance: float = 0.0
    drift: float = 0.0
    forgetting: float = 0.0
    surprise: float = 0.0
    heeds_stops: bool = True
    log_prior: float = -1.0


# Those two count as so many series in a pool's.
_PRIOR_SERIES = 5
_EXPERTS = [
    # A rate alone: from the first row on, from the launch on, and drifting.
    Expert(heeds_stops=False, log_prior=0.5),
    Expert(drift=0.0005, log_prior=0.0),
    Expert(drift=0.02),
    # Terms that tilt the chance.
    Expert(0.05, drift=0.002, forgetting=0.0005),
    # Terms that decide: as a closed season does, and as opening hours do until they are changed.
    Expert(25.0, forgetting=0.0002, heeds_stops=False),
    Expert(100.0, forgetting=0.0002, surprise=0.1),
]


@dataclass
class ZeroModel(Part):
    """What all series share."""

    terms: Terms
    #: The length of a step in days. Without dates it is taken for one.
    step_days: float
    experts: np.ndarray = field(default_factory=lambda: np.array(_EXPERTS))
    #: Before a series' first value: the chance that it has not been launched yet, and the intercept
    #: of one that has. Alone, it is expected to sell.
    not_launched: float = 0.5
    first_intercept: float = -1.5

    @classmethod
    def of(cls, terms: Terms, step_days: float | None) -> Self:
        """Take the plainer of the amounts' terms: yes or no tells less than an amount does."""
        calendar = [own for own in terms.calendar if not own.is_fine_wave]
        inputs = [own for own in terms.inputs if own.is_basic]
        return cls(replace(terms, calendar=calendar, inputs=inputs, seasons=[]), step_days or 1.0)

    def in_pool(self, y: Ragged) -> Self:
        """Return the model that starts as these series did. One series alone tells too little."""
        y = y.observed()
        is_zero = y.values == 0
        first_amount = y.like(np.where(is_zero, np.inf, y.places())).min()
        later = y.like(1.0 * is_zero).where(y.places() > y.each(first_amount))
        is_told = (later.sizes > 0) & (y.count(is_zero) > 0)
        if is_told.sum() < 2:
            return self
        # Zeros at the start, beyond the share that the series have later, were before a launch.
        zero_share = np.clip(later.mean()[is_told].mean(), 0.01, 0.99)
        not_launched = (np.mean(first_amount[is_told] > 0) - zero_share) / (1 - zero_share)
        weight = is_told.sum() / (is_told.sum() + _PRIOR_SERIES)
        # The intercept has a variance of 1, as the probit's own noise has.
        intercept = np.sqrt(2) * ndtri(zero_share)
        return replace(
            self,
            not_launched=self.not_launched + weight * (max(not_launched, 0) - self.not_launched),
            first_intercept=self.first_intercept + weight * (intercept - self.first_intercept),
        )


@dataclass
class Zeros(PerSeries):
    model: ZeroModel
    #: The fields of `kernels.zeros.Zeros`.
    running: np.ndarray
    effects: np.ndarray
    records: np.ndarray
    is_active: np.ndarray

    @classmethod
    def start(cls, model: ZeroModel, is_active: np.ndarray) -> Self:
        """Return the state before the first row, given which series have a zero among theirs."""
        n_series = len(is_active)
        running = np.zeros((n_series, zeros.N_RUNNING))
        running[:, zeros.STOPPED] = model.not_launched
        effects = np.zeros((n_series, len(model.experts), 2, len(model.terms) + 1))
        effects[:, :, zeros.VARIANCE] = model.experts[:, [zeros.TERM_VARIANCE]]
        effects[:, :, zeros.VARIANCE, -1] = 1.0
        effects[:, :, zeros.MEAN, -1] = model.first_intercept * model.experts[:, zeros.HEEDS_STOPS]
        return cls(model, running, effects, np.zeros(effects.shape[:2]), is_active)

    def follow(
        self, rows: Panel, y: np.ndarray, origins: np.ndarray, steps: np.ndarray, inputs: np.ndarray
    ) -> tuple[np.ndarray, Self]:
        """Return the chances so many steps from increasing origins, and the state at the end."""
        state = zeros.Zeros(
            self.running.copy(), self.effects.copy(), self.records.copy(), self.is_active.copy()
        )
        design = self.model.terms.design(rows)
        chances = np.zeros(steps.shape)
        row = np.ones(self.effects.shape[3])
        model = self.model
        zeros.follow(
            design, y, model.experts, model.step_days, state, origins, steps, inputs, row, chances
        )
        return chances, self.but(**state._asdict())
