"""Which values the models may see, and which values a series can take."""

from sktime_bel.engine.screen._domain import Domain
from sktime_bel.engine.screen._limits import observations
from sktime_bel.engine.screen._screen import Findings, Screen, Screened

__all__ = ["Domain", "Findings", "Screen", "Screened", "observations"]
