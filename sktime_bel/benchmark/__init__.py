"""Fair comparisons: tasks, the report, and the papers' own protocols."""

from sktime_bel.baselines import (
    ARBaseline,
    ARIMABaseline,
    BaselineRegressor,
    BoostingBaseline,
    ClimatologyBaseline,
    McNishLincolnBaseline,
    MLPBaseline,
    NetworkBaseline,
    OBrienMcPherronBaseline,
    PersistenceBaseline,
    RBFBaseline,
    RBFNetwork,
    RecurrenceBaseline,
)
from sktime_bel.benchmark._belim_paper import reproduce_belim
from sktime_bel.benchmark._dbel_paper import reproduce_dbel
from sktime_bel.benchmark._document import Document, Section
from sktime_bel.benchmark._results import Results
from sktime_bel.benchmark._run import DEFAULT_MODELS, benchmark, run
from sktime_bel.benchmark._tasks import Task, make_tasks

__all__ = [
    "DEFAULT_MODELS",
    "ARBaseline",
    "ARIMABaseline",
    "BaselineRegressor",
    "BoostingBaseline",
    "ClimatologyBaseline",
    "Document",
    "MLPBaseline",
    "McNishLincolnBaseline",
    "NetworkBaseline",
    "OBrienMcPherronBaseline",
    "PersistenceBaseline",
    "RBFBaseline",
    "RBFNetwork",
    "RecurrenceBaseline",
    "Results",
    "Section",
    "Task",
    "benchmark",
    "make_tasks",
    "reproduce_belim",
    "reproduce_dbel",
    "run",
]
