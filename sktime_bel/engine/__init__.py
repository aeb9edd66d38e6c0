"""Forecasting reduced to regression, on arrays. Start at `_reduction`.

In the order in which data pass them, and imports point back up this list:

- `screen`: which values the models may see, and which a series can take
- `features`: choosing the columns of a row, and reading them
- `row_model`: filling the gaps in rows, and estimating a target that is late
- `guidance`: corrections by forecasts that others have issued
- `heads`: the regressors, their held-out forecasts, and learning online
- `correction`: under a structural anchor, the boosted rules that learn its errors
- `error_model`: the distribution of a forecast's error
- `_predictor`: those parts as one path; `_fitting` fits it, and `_forecasts` applies it
- `_state`: what is kept of each series
- `explain`: explanations, and rules as text

Each of these is decided in one place: `_policy` (an anchor or none, a pool or one series),
`_sample_sizes` (whether rows are enough for a kind of model) and `_durations` (how long is long).

The words that recur:

- *origin*: the last time that a forecast may see. A *lead* counts steps from it
- *anchor*: the structural model of scale, seasons and level, whose forecast the regressors correct
- *piece*: one kind of context, such as `Memory`. It makes *tracks*: series from which columns are
  read. The *bare* window is the lags with no piece at all
- *head*: the regressors of all leads. Their output, before the anchor is added, is an *answer*
- *pool*: several series that share one set of models
- *lattice*: the step to which a series is rounded, such as Kp's thirds
"""

from sktime_bel.engine._durations import Hours
from sktime_bel.engine._forecasts import UNSERVED, Forecasts, Request
from sktime_bel.engine._policy import Policy
from sktime_bel.engine._predictor import HIDDEN, Predictor
from sktime_bel.engine._reduction import Reduction
from sktime_bel.engine._settings import Settings
from sktime_bel.engine._state import REMEMBERED, SeriesState, undivided_runs
from sktime_bel.engine.error_model import (
    ActivityFactor,
    ErrorInputs,
    ErrorModel,
    NotCalibratedError,
    Standardiser,
)
from sktime_bel.engine.explain import explained, rules_in_brief, rules_in_full
from sktime_bel.engine.features import (
    Column,
    Features,
    Layout,
    TooShortError,
    TrackState,
    screen_new,
    whole_origins,
)
from sktime_bel.engine.guidance import Blend, Guide
from sktime_bel.engine.heads import Envelope, Head
from sktime_bel.engine.row_model import Dynamics, Gaussian, Innovations, RowModel
from sktime_bel.engine.screen import Domain, Screen, Screened, observations

__all__ = [
    "HIDDEN",
    "REMEMBERED",
    "UNSERVED",
    "ActivityFactor",
    "Blend",
    "Column",
    "Domain",
    "Dynamics",
    "Envelope",
    "ErrorInputs",
    "ErrorModel",
    "Features",
    "Forecasts",
    "Gaussian",
    "Guide",
    "Head",
    "Hours",
    "Innovations",
    "Layout",
    "NotCalibratedError",
    "Policy",
    "Predictor",
    "Reduction",
    "Request",
    "RowModel",
    "Screen",
    "Screened",
    "SeriesState",
    "Settings",
    "Standardiser",
    "TooShortError",
    "TrackState",
    "explained",
    "observations",
    "rules_in_brief",
    "rules_in_full",
    "screen_new",
    "undivided_runs",
    "whole_origins",
]
