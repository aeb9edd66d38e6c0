"""The reduction, on arrays and step numbers. `docs/architecture.md` follows a series through it."""

from sktime_bel.engine._durations import Hours
from sktime_bel.engine._error_model import ErrorModel, NotCalibratedError
from sktime_bel.engine._explanation import explained
from sktime_bel.engine._features import Features, Standardiser
from sktime_bel.engine._forecasts import Forecasts, Request
from sktime_bel.engine._frame import Frame, whole_origins
from sktime_bel.engine._gaussian import Gaussian
from sktime_bel.engine._head import Envelope, Head
from sktime_bel.engine._limits import observations, open_limits
from sktime_bel.engine._panel import Panel
from sktime_bel.engine._plan import Plan, SeriesError, TooShortError
from sktime_bel.engine._predictor import Predictor
from sktime_bel.engine._reduction import Reduction
from sktime_bel.engine._row_model import Dynamics, News, RowModel
from sktime_bel.engine._rule_text import rules_in_brief, rules_in_full
from sktime_bel.engine._screen import Findings, Screen
from sktime_bel.engine._series import REMEMBERED, Screened, SeriesState

__all__ = [
    "REMEMBERED",
    "Dynamics",
    "Envelope",
    "ErrorModel",
    "Features",
    "Findings",
    "Forecasts",
    "Frame",
    "Gaussian",
    "Head",
    "Hours",
    "News",
    "NotCalibratedError",
    "Panel",
    "Plan",
    "Predictor",
    "Reduction",
    "Request",
    "RowModel",
    "Screen",
    "Screened",
    "SeriesError",
    "SeriesState",
    "Standardiser",
    "TooShortError",
    "explained",
    "observations",
    "open_limits",
    "rules_in_brief",
    "rules_in_full",
    "whole_origins",
]
