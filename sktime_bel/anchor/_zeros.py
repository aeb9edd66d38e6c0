"""The chance that an amount is 0. `kernels.zeros` has the model."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from sktime_bel.anchor._terms import Terms
from sktime_bel.kernels import zeros
from sktime_bel.panels import Panel, PerSeries
from sktime_bel.state import Part


class Expert(NamedTuple):
    """`kernels.zeros` explains these."""

    term_variance: float = 0.0
    drift: float = 0.0
    forgetting: float = 0.0
    surprise: float = 0.0
    heeds_stops: bool = True
    log_prior: float = -1.0


_LAUNCHED = -1.5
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

    @classmethod
    def of(cls, terms: Terms, step_days: float | None) -> Self:
        """Take the plainer of the amounts' terms: yes or no tells less than an amount does."""
        calendar = [own for own in terms.calendar if not own.is_fine_wave]
        inputs = [own for own in terms.inputs if own.is_basic]
        return cls(replace(terms, calendar=calendar, inputs=inputs, seasons=[]), step_days or 1.0)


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
        running[:, zeros.STOPPED] = 0.5  # It may not have been launched yet.
        effects = np.zeros((n_series, len(model.experts), 2, len(model.terms) + 1))
        effects[:, :, zeros.VARIANCE] = model.experts[:, [zeros.TERM_VARIANCE]]
        effects[:, :, zeros.VARIANCE, -1] = 1.0
        # One that has been launched is expected to sell.
        effects[:, :, zeros.MEAN, -1] = _LAUNCHED * model.experts[:, zeros.HEEDS_STOPS]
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
