"""The coronal mass ejections that are on their way, and what they add to Kp's distribution.

Their predicted times are too rough to improve the mean, but they do make a strong storm likelier.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sktime_bel.datasets.toolkit import donki
from sktime_bel.distributions import Distribution, with_tail
from sktime_bel.outlook.live._wind import HOUR
from sktime_bel.quantities import G_SCALE

# A CME comes within about this long of its predicted time, and its storm peaks so long after it.
_TIMING = 12 * HOUR
_TO_PEAK = 6 * HOUR
# The chance that an interval at that peak has about the predicted Kp, beyond the model's own
# chance. It was set by the log score of G1 and G3 in 2016-2021.
_CHANCE = 0.04


class Arrival(NamedTuple):
    time: pd.Timestamp
    kp: float


def expected(runs: pd.DataFrame, time: pd.Timestamp) -> pd.DataFrame:
    """Return each CME's newest run, if by that it is still to come. A run may join several CMEs."""
    rows = []
    seen = set[str]()
    for run in runs.sort_values("issued")[::-1].to_dict("records") if len(runs) else []:
        names = set(run.pop("cmes").split()) or {str(run["time"])}
        if not names <= seen and run["time"] > time - _TIMING:
            rows.append(run)
        seen |= names
    return pd.DataFrame(rows, columns=["issued", "time", donki.CME_KP]).sort_values("time")


def next_strong(cmes: pd.DataFrame) -> Arrival | None:
    """Return the first of those that is expected to bring G2 or more, as its Kp is shown."""
    strong = cmes[cmes[donki.CME_KP].astype(float).round() >= G_SCALE["G2"]]
    return Arrival(*strong[["time", donki.CME_KP]].iloc[0]) if len(strong) else None


def with_arrivals(kp: Distribution, middles: pd.Index, cmes: pd.DataFrame) -> Distribution:
    """Give the intervals around each arrival a chance of its Kp. NaT marks one that is over."""
    cmes = cmes.dropna()
    if cmes.empty or kp.warp:
        return kp
    distances = np.array([(middles - time - _TO_PEAK) / _TIMING for time in cmes["time"]])
    nearness = np.nan_to_num(np.exp(-(distances**2) / 2))
    rises = np.maximum(cmes[[donki.CME_KP]].to_numpy(float) - kp.forecast, 0.0)
    # CMEs that come together make one storm.
    leading = np.nan_to_num(nearness * rises).argmax(axis=0), np.arange(len(middles))
    return with_tail(kp, _CHANCE * nearness[leading], rises[leading])
