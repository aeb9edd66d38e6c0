"""The structural model of ordinary series: scale, seasons, known inputs' effects, and level.

The engine sees only `Anchor`, its `AnchorRun` over a panel, and the `Baseline` of a forecast.
"""

from sktime_bel.anchor._anchor import Anchor, AnchorRun
from sktime_bel.anchor._baseline import Baseline
from sktime_bel.anchor._building import (
    TRANSFORMS,
    SeriesError,
    fit_anchor,
    settled,
    standing_anchor,
    with_usual_effects,
)
from sktime_bel.anchor._launch import launches
from sktime_bel.anchor._series import BANK, SeriesAnchor
from sktime_bel.anchor._structural import StructuralAnchor

__all__ = [
    "BANK",
    "TRANSFORMS",
    "Anchor",
    "AnchorRun",
    "Baseline",
    "SeriesAnchor",
    "SeriesError",
    "StructuralAnchor",
    "fit_anchor",
    "launches",
    "settled",
    "standing_anchor",
    "with_usual_effects",
]
