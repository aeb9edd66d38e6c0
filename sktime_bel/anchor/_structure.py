"""What the structural anchor holds: the blueprint, and a row of each part for each series."""

from dataclasses import dataclass

import numpy as np

from sktime_bel.anchor._anchor import Anchor
from sktime_bel.anchor._blueprint import Blueprint
from sktime_bel.anchor._level import Level
from sktime_bel.anchor._regression import Regression
from sktime_bel.anchor._scales import Scales
from sktime_bel.anchor._zeros import Zeros


@dataclass
class Structure(Anchor):
    blueprint: Blueprint
    scales: Scales
    level: Level
    regression: Regression
    zeros: Zeros
    #: On the scale: the mean size of the fitting rows' errors, which is the unit of an answer.
    answer_units: np.ndarray
    #: How many degrees of freedom the effects took from those errors, and the mean size of the
    #: naive forecast's. That stands in while they are few: a season that was seen once fits
    #: perfectly.
    freedom: np.ndarray
    naive_sizes: np.ndarray
