"""The bank of filters that follow a level. It is saved with an anchor, whose state indexes it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sktime_bel.kernels import anchor, filters
from sktime_bel.state import Part

# The errors' variance is also tracked at this lead, from which it grows on as theory says.
_FAR_LEAD = 500
# The regression takes the filter that is best at this horizon. With the best for one step, which
# leans to a random walk, the loss on 17 real tasks is 3% higher.
REGRESSION_HORIZON = 1


class Filter(NamedTuple):
    """`kernels.filters` explains the first five."""

    lasting: float
    passing: float = 0.0
    turning: float = 0.0
    first_slope: float = 0.0
    damping: float = 1.0
    log_prior: float = 0.0


class Horizon(NamedTuple):
    """`kernels.anchor` explains these."""

    held_for: float
    lead: float
    most_near: float
    far: float
    theory: float = 5.0


@dataclass
class Bank(Part):
    #: As (field, filter), and as (horizon, field).
    table: np.ndarray
    horizons: np.ndarray

    @classmethod
    def of(cls, members: list[Filter], horizons: list[Horizon]) -> Self:
        return cls(np.array(members).T.copy(), np.array(horizons, dtype=np.float64))

    @property
    def filters(self) -> np.ndarray:
        return self.table[:-1]

    @property
    def log_priors(self) -> np.ndarray:
        return self.table[-1]

    @cached_property
    def dampings(self) -> np.ndarray:
        return np.unique(self.filters[filters.DAMPING])

    @cached_property
    def leads(self) -> np.ndarray:
        """Those at which the errors' variance is tracked."""
        return np.append(self.horizons[:, anchor.LEAD], _FAR_LEAD).astype(np.int64)

    @cached_property
    def for_forecasts(self) -> anchor.Bank:
        lasting, passing, turning, _, phi = self.filters
        powers = phi ** np.arange(1, _FAR_LEAD + 1)[:, None]
        ramps = np.vstack([0 * phi, powers.cumsum(axis=0)])
        undone = (1 - phi) / phi * ramps
        of_each_step = lasting + turning * ramps**2 + passing * (1 - undone) ** 2
        added = of_each_step.cumsum(axis=0)[self.leads - 1] + (1 - lasting - passing)
        return anchor.Bank(self.filters, self.dampings, self.horizons, ramps[self.leads], added)

    @cached_property
    def for_trials(self) -> anchor.Bank:
        """The bank for a pass from which no forecast is made."""
        whole = self.for_forecasts
        return whole._replace(ramps=whole.ramps[:0], added=whole.added[:0])


def _returning(lasting: float, passing: float, damping: float, log_prior: float) -> Filter:
    """Return a level whose passing moves fade, as an autoregression's do."""
    first_slope = passing * ((1 - damping) / damping) ** 2 / (1 - damping**2)
    return Filter(lasting, passing, 0.0, first_slope, damping, log_prior)


def _with_slopes(lasting: float) -> list[Filter]:
    """No slope; a faint, a clear or a steep drift; a slope that turns slowly; a passing one."""
    return [
        Filter(lasting),
        Filter(lasting, first_slope=0.02),
        Filter(lasting, first_slope=1.0, log_prior=1.0),
        Filter(lasting, first_slope=100.0, log_prior=-1.0),
        Filter(lasting, turning=0.001, first_slope=1.0, log_prior=-5.0),
        Filter(lasting, turning=0.3, first_slope=2.0, damping=0.8, log_prior=-3.0),
    ]


# Swings, as the weather's: their share of the moves, and how much of one is left after a step.
_SWINGS = ((0.1, 0.95), (0.3, 0.95), (0.25, 0.8), (0.9, 0.9), (0.7, 0.6))

BANK = Bank.of(
    [
        # From a level that hardly moves to a random walk.
        *(one for lasting in (0.002, 0.03, 0.12, 0.4, 1.0) for one in _with_slopes(lasting)),
        # Levels that return, to their mean or to a slow walk.
        _returning(0.0, 0.4, 0.8, -0.5),
        _returning(0.0, 1.0, 0.8, -0.5),
        _returning(0.03, 0.97, 0.95, -2.0),
        _returning(0.03, 0.97, 0.8, -2.0),
        # Smooth curves, whose slope does most of the moving.
        Filter(1.0, turning=0.3, first_slope=10.0, damping=0.95, log_prior=-2.0),
        Filter(1.0, turning=2.0, first_slope=100.0, damping=0.95, log_prior=-2.0),
        # What only a long series can show: swings around a level that is nearly still.
        *(_returning(lasting, *swing, -3.0) for lasting in (0.0005, 0.01) for swing in _SWINGS),
        _returning(0.1, 0.7, 0.6, -3.0),
        Filter(0.0001, log_prior=-1.0),
    ],
    # The lengths fit no day or week, so the held forecasts start at every time of those. Their
    # errors overlap, so each counts less the longer they are.
    [
        Horizon(held_for=1, lead=1, most_near=np.inf, far=0.0),
        *(
            Horizon(held_for, lead, most_near=50, far=0.5 / np.sqrt(held_for))
            for held_for, lead in ((9, 4), (47, 20), (239, 100))
        ),
    ],
)
