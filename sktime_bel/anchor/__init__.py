"""The anchor: what is taken off a series before any rules see it.

For an ordinary series that is the `StructuralAnchor`, one regression with a moving level:

    scale(y) = terms · effects + evolving seasons + level + noise

- `_scales`, `_scale_choice`: the scale, from the logarithm to the plain one
- `_clocks`, `_calendar`, `_special_days`, `_inputs`: the `Terms` that are offered
- `_bank`, `_level`, `_regression`, `_zeros`: the parts that follow the rows
- `_estimate`, `_fitting`: fitting them; `_run`: forecasting; `_report`: what a user reads

The `FixedAnchor` stands still, and `Anchor` itself is the identity. The engine sees only `Anchor`,
its `AnchorRun` over a panel, and the `Baseline` of a forecast.
"""

from sktime_bel.anchor._anchor import Anchor, AnchorRun
from sktime_bel.anchor._bank import BANK, Bank
from sktime_bel.anchor._baseline import Baseline, LinkedBaseline
from sktime_bel.anchor._blueprint import Blueprint
from sktime_bel.anchor._building import fit_anchor
from sktime_bel.anchor._calendar import calendar_periods, chosen_cycles, cycle_groups
from sktime_bel.anchor._clocks import Clock
from sktime_bel.anchor._fixed import FixedAnchor, SeriesError
from sktime_bel.anchor._level import Level
from sktime_bel.anchor._regression import Regression
from sktime_bel.anchor._report import Report, report
from sktime_bel.anchor._run import StructuralRun
from sktime_bel.anchor._scales import POWERS, Scales
from sktime_bel.anchor._structural import StructuralAnchor
from sktime_bel.anchor._terms import InputGroup, Terms
from sktime_bel.anchor._transforms import TRANSFORMS, Transforms
from sktime_bel.anchor._zeros import ZeroModel, Zeros

__all__ = [
    "BANK",
    "POWERS",
    "TRANSFORMS",
    "Anchor",
    "AnchorRun",
    "Bank",
    "Baseline",
    "Blueprint",
    "Clock",
    "FixedAnchor",
    "InputGroup",
    "Level",
    "LinkedBaseline",
    "Regression",
    "Report",
    "Scales",
    "SeriesError",
    "StructuralAnchor",
    "StructuralRun",
    "Terms",
    "Transforms",
    "ZeroModel",
    "Zeros",
    "calendar_periods",
    "chosen_cycles",
    "cycle_groups",
    "fit_anchor",
    "report",
]
