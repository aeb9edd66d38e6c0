"""Forecasting reduced to regression, on arrays. Start at `_reduction`.

In the order in which data pass them, and imports point back up this list:

- `screen`: which values the models may see, and which a series can take
- `features`: choosing the columns of a row, and reading them
- `rows`: making rows whole, and moving them on
- `guidance`: corrections by forecasts that others have issued
- `heads`: the regressors, their held-out forecasts, and learning online
- `errors`: the distribution of a forecast's error
- `_predictor`: those parts as one path; `_fitting` fits it, and `_forecasts` applies it
- `_state`: what is kept of each series
- `reading`: explanations, and rules as text

Each of these is decided in one place: `_policy` (an anchor or none, a pool or one series),
`_enough` (whether there are enough rows) and `_durations` (how long is long).
"""

from sktime_bel.engine._durations import Hours
from sktime_bel.engine._forecasts import UNSERVED, Forecasts, Request
from sktime_bel.engine._policy import Policy
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._reduction import Reduction
from sktime_bel.engine._settings import Settings
from sktime_bel.engine._state import REMEMBERED, SeriesState, undivided_runs
from sktime_bel.engine.errors import (
    ActivityFactor,
    ErrorInputs,
    ErrorModel,
    NotCalibratedError,
    Standardiser,
)
from sktime_bel.engine.features import (
    Column,
    Layout,
    TooShortError,
    TrackState,
    screen_new,
    whole_origins,
)
from sktime_bel.engine.guidance import Blend, Guide
from sktime_bel.engine.heads import Envelope, Head
from sktime_bel.engine.reading import explained, rules_in_brief, rules_in_full
from sktime_bel.engine.rows import Dynamics, Gaussian, Innovations, RowModel
from sktime_bel.engine.screen import Domain, Screen, Screened, observations

__all__ = [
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
