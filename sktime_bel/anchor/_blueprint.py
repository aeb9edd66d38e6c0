"""What all series of a structural anchor share. A new series is fitted under it."""

from dataclasses import dataclass

import numpy as np

from sktime_bel.anchor._bank import Bank
from sktime_bel.anchor._terms import Terms
from sktime_bel.anchor._zeros import ZeroModel
from sktime_bel.state import Part


@dataclass
class Usual(Part):
    """What the series of a pool have in common. Each one's estimate starts from it."""

    #: By term: the effect, and the prior variance of a series' difference from it.
    effects: np.ndarray
    priors: np.ndarray
    #: By power: its log likelihood in the mean series.
    evidence: np.ndarray
    #: The mean size of an error of one step, on the scale.
    error_size: float


@dataclass
class Blueprint(Part):
    terms: Terms
    zero_model: ZeroModel
    bank: Bank
    #: The scales among which each series chooses.
    powers: tuple[float, ...]
    #: In steps: the periods that were given or that a test confirms, and the longest with terms.
    periods: tuple[int, ...]
    longest_period: int
    #: How many rows the calendar's effects remember at least.
    calendar_memory: float
    #: None for one series.
    usual: Usual | None
