"""The times of a panel's steps, past and future, which its series share."""

from dataclasses import dataclass

import numpy as np

from sktime_bel.state import Part


@dataclass
class Timetable(Part):
    #: In days since 1970, on the series' own clock.
    days: np.ndarray
    #: By id: where the series' step 0 stands among those days, or would.
    zeros: np.ndarray
