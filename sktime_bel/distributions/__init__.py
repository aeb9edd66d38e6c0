"""A forecast's quantiles, probabilities and paths."""

from sktime_bel.distributions._distribution import Distribution
from sktime_bel.distributions._events import N_CASES, jump_cases, with_cases, with_events, with_tail
from sktime_bel.distributions._link import FAR_ABOVE, Link
from sktime_bel.distributions._ranks import MOST_PATHS, Ranks, ranks_of
from sktime_bel.distributions._shapes import LOG_ODDS, Mixture, Tabulated, student_factor
from sktime_bel.distributions._support import Support
from sktime_bel.distributions._warp import Warp

__all__ = [
    "FAR_ABOVE",
    "LOG_ODDS",
    "MOST_PATHS",
    "N_CASES",
    "Distribution",
    "Link",
    "Mixture",
    "Ranks",
    "Support",
    "Tabulated",
    "Warp",
    "jump_cases",
    "ranks_of",
    "student_factor",
    "with_cases",
    "with_events",
    "with_tail",
]
