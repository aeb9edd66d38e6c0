"""The solar wind on its way from the spacecraft: its arrival, its shocks, its running hour."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sktime_bel.outlook.live._quality import step_of
from sktime_bel.quantities import quantity

WIND = ["b", "by", "bz", "density", "speed", "pressure"]
MINUTE = pd.Timedelta(minutes=1)
HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)
# From the spacecraft to the Earth, in km.
_L1_DISTANCE = 1.5e6
# In km/s, where none was measured.
_USUAL_SPEED = 400.0
#: No wind is so slow that it arrives longer than this after it was measured.
LONGEST_TRANSIT = pd.Timedelta(seconds=_L1_DISTANCE // quantity("speed").possible[0])
# The wind at a moment is the median of so long a time, so that one bad minute does not count.
_MOMENT = 5 * MINUTE
# Wind is swept up if later wind arrives this much before it.
_OVERTAKEN = MINUTE
# A moment is compared with so long a time before it.
_BEFORE = 15 * MINUTE
#: A shock hides any other for this long.
SHOCK_LASTS = 30 * MINUTE


class Shock(NamedTuple):
    at_l1: pd.Timestamp
    at_earth: pd.Timestamp


class Running(NamedTuple):
    """The hour of which only a part has been measured, and after a shock the next one."""

    #: Their expected means, and the deviation of the true mean of Bz from those.
    hours: pd.DataFrame
    bz_deviation: pd.Series


def transit(speed: pd.Series) -> pd.TimedeltaIndex:
    """Return each minute's time from L1 to Earth. One wrong speed does not move a median."""
    steady = speed.dropna().rolling(5, min_periods=1, center=True).median().reindex(speed.index)
    return pd.to_timedelta(_L1_DISTANCE // steady.ffill().bfill().fillna(_USUAL_SPEED).values, "s")


def at_earth(measured: pd.DataFrame) -> pd.DataFrame:
    """Average the wind by the minute of its ``arrival``, without what faster wind has swept up."""
    seconds = (measured["arrival"] - measured.index).dt.total_seconds()
    steady = seconds.rolling(5, min_periods=1, center=True).median()
    due = pd.Series(measured.index + pd.to_timedelta(steady.to_numpy(), "s"))
    kept = measured[(due <= due[::-1].cummin()[::-1] + _OVERTAKEN).to_numpy()]
    minutes = pd.DatetimeIndex(kept["arrival"]).floor("min").as_unit("us").rename(None)
    return kept[WIND].groupby(minutes).mean()


def shocks(measured: pd.DataFrame) -> list[Shock]:
    """Find the sudden rises in wind that is by its time at the spacecraft, with its ``arrival``.

    The limits were chosen on the fitting storms of the SYM-H task.
    """
    if len(measured) < 3:
        return []
    wind = measured[WIND]
    step = step_of(measured.index)
    n_needed = int(_MOMENT / step) // 2 + 1
    now = wind.rolling(max(_MOMENT, step), min_periods=n_needed).median()
    before = wind.rolling(_BEFORE).median().reindex(wind.index - _MOMENT, method="ffill", limit=5)
    before = before.set_axis(wind.index)
    rise = now - before
    ratio = now / before
    fast = (
        (rise["speed"] >= 30) & (ratio["b"] >= 1.2) & (rise["b"] >= 2) & ~(ratio["density"] < 1.1)
    )
    push = (now["pressure"] ** 0.5 - before["pressure"] ** 0.5 >= 1.5) & (rise["speed"] >= 15)
    # The plasma instrument is often blind in the very events that matter.
    field = rise["speed"].isna() & (ratio["b"] >= 1.5) & (rise["b"] >= 7)
    seen = wind.index[fast | push | field]
    transits = measured["arrival"] - measured.index
    found = []
    for time in seen[~(seen.diff() <= SHOCK_LASTS)]:
        first = time - (n_needed - 1) * step
        found.append(
            Shock(first, (first + transits[first : first + _MOMENT].median()).round("min"))
        )
    return found


def running(minutes: pd.DataFrame, passed: list[Shock]) -> Running:
    """Complete the last hour of wind at Earth, as if its rest were like its last moment."""
    step = step_of(minutes.index)
    n_latest = max(int(_MOMENT / step), 1)
    if len(minutes) < n_latest:
        return Running(minutes[:0], minutes["bz"][:0])
    # A minute that stands far after all others has a wrong time.
    end = min(minutes.index[-1], minutes.index[-1 - n_latest // 2] + _MOMENT) + step
    minutes = minutes[minutes.index < end]
    hour = (end - step).floor("h")
    latest = minutes[-n_latest:].median()
    left = max(hour + HOUR - end, 0 * MINUTE)
    so_far = minutes[minutes.index >= hour].mean()
    hours = {hour: so_far + left / HOUR * (latest - so_far).fillna(0.0)}
    spans = {hour: (0 * MINUTE, left)}
    # A mean of the calm and the shock does not show that the hour ends in the shock.
    if any(hour + _MOMENT < shock.at_earth < end + _MOMENT for shock in passed):
        hours[hour + HOUR] = latest
        spans[hour + HOUR] = (left, HOUR)
    deviation = {
        time: latest["b"] * _straying(minutes, step, *span) for time, span in spans.items()
    }
    return Running(hours=pd.DataFrame(hours).T, bz_deviation=pd.Series(deviation).fillna(0.0))


def _straying(
    minutes: pd.DataFrame, step: pd.Timedelta, after: pd.Timedelta, length: pd.Timedelta
) -> float:
    """Return how far such an unmeasured span has lately moved an hour's Bz, over B."""
    if (n_rows := int(length / step)) == 0:
        return 0.0
    field = minutes[["b", "bz"]][minutes.index > minutes.index[-1] - 3 * DAY]
    moment = field.rolling(max(int(_MOMENT / step), 1)).median()
    later = field["bz"].rolling(n_rows).mean().shift(-n_rows - int(after / step))
    shares = ((later - moment["bz"]) / moment["b"]).clip(-2, 2).dropna()
    # Without a past, the field may point anywhere.
    return length / HOUR * float(np.sqrt(((shares**2).sum() + 1 / 3) / (len(shares) + 1)))
