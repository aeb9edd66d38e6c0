"""Fair comparisons: tasks, baselines, the report, and the papers' own protocols."""

from sktime_bel._public import publish
from sktime_bel.benchmark._arima import ARIMABaseline
from sktime_bel.benchmark._baselines import (
    ARBaseline,
    BoostingBaseline,
    MLPBaseline,
    PersistenceBaseline,
    RBFBaseline,
)
from sktime_bel.benchmark._belim_paper import reproduce_belim
from sktime_bel.benchmark._dbel_paper import reproduce_dbel
from sktime_bel.benchmark._document import Document, Section
from sktime_bel.benchmark._learners import BaselineRegressor, RBFNetwork
from sktime_bel.benchmark._results import Results
from sktime_bel.benchmark._run import DEFAULT_MODELS, benchmark, run
from sktime_bel.benchmark._tasks import Task, make_tasks

__all__ = [
    "DEFAULT_MODELS",
    "ARBaseline",
    "ARIMABaseline",
    "BoostingBaseline",
    "Document",
    "MLPBaseline",
    "PersistenceBaseline",
    "RBFBaseline",
    "Results",
    "Section",
    "Task",
    "benchmark",
    "make_tasks",
    "reproduce_belim",
    "reproduce_dbel",
    "run",
]

publish(__name__, *(globals()[name] for name in __all__ if name.endswith("Baseline")))
publish(__name__, BaselineRegressor, RBFNetwork)
