"""The Kp that is already known of the day after CelesTrak's last observed one.

That day's row is marked as predicted. It begins with GFZ's nowcast, whose last value may be of an
unfinished interval, and goes on with a forecast. No column says where one ends. The forecast is
SWPC's three-hourly one, a copy of the next day's end, or one value repeated. The first kind looks
like observations, and only the time at which the file was made tells them apart.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sktime_bel.outlook._drag.layout import DAILY, KIND, KP

_INTERVAL = pd.Timedelta(hours=3)
_DAY = pd.Timedelta(days=1)
# Kp times ten, from 0 to 9 in thirds. A forecast may have values in between.
_CODES = np.round(np.arange(28) * 10 / 3)


class RunningDay(NamedTuple):
    """What had been observed of the day when the file was made."""

    #: Kp in thirds, from the day's first interval on.
    observed: tuple[int, ...] = ()

    @classmethod
    def of(cls, rows: pd.DataFrame, day: pd.Timestamp, updated: pd.Timestamp | None) -> Self:
        """Take a day from a file's rows. ``updated`` is when it says that it was made, in UTC."""
        daily = rows.loc[rows[KIND] == DAILY, KP]
        codes, next_day = daily[~daily.index.duplicated()].reindex([day, day + _DAY]).to_numpy()
        n_repeated = _n_leading(codes[::-1] == codes[-1])
        n_copied = _n_leading((codes == next_day)[::-1])
        n_given = min(len(KP) - max(n_repeated, n_copied), _n_leading(np.isin(codes, _CODES)))
        # If the day is still predicted long after its end, the observations have stopped coming.
        if updated is not None and updated < day + _DAY + _INTERVAL:
            n_ended = (updated - day) // _INTERVAL
        elif n_repeated > 1 and (next_day == next_day[0]).all():
            # The forecast has one value a day, so all before it is nowcast.
            n_ended = len(KP) - n_repeated - 1
        else:
            n_ended = 0
        n_observed = max(min(n_given, n_ended), 0)
        return cls(tuple(np.searchsorted(_CODES, codes[:n_observed]).tolist()))

    def imposed_on(self, thirds: np.ndarray) -> np.ndarray:
        """Return forecasts as (..., day, interval) with what is known of their first day."""
        thirds = thirds.copy()
        thirds[..., 0, : len(self.observed)] = self.observed
        return thirds


def _n_leading(marks: np.ndarray) -> int:
    return int(np.cumprod(marks).sum())
