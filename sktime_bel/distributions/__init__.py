"""A forecast's quantiles, probabilities and paths."""

from sktime_bel.distributions._counts import INTERMITTENT, count_errors, count_parameters
from sktime_bel.distributions._distribution import Distribution
from sktime_bel.distributions._events import N_CASES, jump_cases, with_cases, with_events
from sktime_bel.distributions._ranks import MOST_PATHS, Ranks, ranks_of
from sktime_bel.distributions._shapes import LOG_ODDS, Mixture, Tabulated, student_factor
from sktime_bel.distributions._support import Support

__all__ = [
    "INTERMITTENT",
    "LOG_ODDS",
    "MOST_PATHS",
    "N_CASES",
    "Distribution",
    "Mixture",
    "Ranks",
    "Support",
    "Tabulated",
    "count_errors",
    "count_parameters",
    "jump_cases",
    "ranks_of",
    "student_factor",
    "with_cases",
    "with_events",
]
