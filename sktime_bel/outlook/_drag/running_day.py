"""The Kp that is already known of the day after CelesTrak's last observed one.

That day's row is marked as predicted. It begins with GFZ's nowcast and goes on with a filler, and
no column says where one ends. The filler is one value repeated, or a copy of the next day's end.
Against any other kind, the only guard is the time at which the file was made.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sktime_bel.outlook._drag.layout import DAILY, KIND, KP

_INTERVAL, _DAY = pd.Timedelta(hours=3), pd.Timedelta(days=1)
# Kp times ten, from 0 to 9 in thirds. A filler may have values in between.
_CODES = np.round(np.arange(28) * 10 / 3)


class RunningDay(NamedTuple):
    """Kp in thirds, from the day's first interval on."""

    #: The intervals that had ended when the file was made.
    observed: tuple[int, ...] = ()
    #: Those after them that are no filler. Kp measures a range, so an unfinished one can only rise.
    at_least: tuple[int, ...] = ()

    @classmethod
    def of(cls, rows: pd.DataFrame, day: pd.Timestamp, made: pd.Timestamp) -> Self:
        """Take a day from the rows of a file that was made no later than a time in UTC."""
        daily = rows.loc[rows[KIND] == DAILY, KP]
        codes, next_day = daily[~daily.index.duplicated()].reindex([day, day + _DAY]).to_numpy()
        n_filled = max(_n_leading(codes[::-1] == codes[-1]), _n_leading((codes == next_day)[::-1]))
        n_given = min(len(KP) - n_filled, _n_leading(np.isin(codes, _CODES)))
        thirds = tuple(np.searchsorted(_CODES, codes[:n_given]).tolist())
        n_ended = max((made - day) // _INTERVAL, 0)
        return cls(thirds[:n_ended], thirds[n_ended:])

    def imposed_on(self, thirds: np.ndarray) -> np.ndarray:
        """Return forecasts as (..., day, interval) with what is known of their first day."""
        thirds, n = thirds.copy(), len(self.observed)
        unfinished = thirds[..., 0, n : n + len(self.at_least)]
        thirds[..., 0, :n] = self.observed
        unfinished[:] = np.maximum(unfinished, self.at_least)
        return thirds


def _n_leading(marks: np.ndarray) -> int:
    return int(np.cumprod(marks).sum())
