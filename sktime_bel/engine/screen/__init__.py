"""Which values the models may see, and which values a series can take.

With one value of each monthly M3 series 100 times too large, the scaled pinball loss is 0.49 with
the screen, and 20 without it.
"""

from sktime_bel.engine.screen._domain import Domain
from sktime_bel.engine.screen._limits import observations
from sktime_bel.engine.screen._screen import Findings, Screen, Screened

__all__ = ["Domain", "Findings", "Screen", "Screened", "observations"]
