"""The time zone of a table whose offsets change, so that its daily cycle keeps the local clock."""

from zoneinfo import available_timezones

import numpy as np
import pandas as pd

_OFFSET = r":\d\d(?:\.\d+)? ?(?P<hours>[-+]\d\d):?(?P<minutes>\d\d)?$"
# Many zones share one rule. These go first, since their names are known.
_FAMILIAR = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Australia/Sydney", "Pacific/Auckland"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)
# A zone is first tried on so many changes of offset, which is quick.
_FIRST_CHANGES = 4


def local_zone(stamps: pd.Series, utc: pd.Index) -> str | None:
    """Return a zone that has each stamp's offset at its time, if the offsets change.

    >>> stamps = pd.Series(["2024-03-31 01:00+01:00", "2024-03-31 03:00+02:00"])
    >>> local_zone(stamps, pd.to_datetime(["2024-03-31 00:00", "2024-03-31 01:00"]))
    'Europe/Berlin'
    """
    if not isinstance(utc, pd.DatetimeIndex) or (offsets := _offsets(stamps)) is None:
        return None
    changes = np.flatnonzero(np.diff(offsets))[:_FIRST_CHANGES]
    if len(changes) == 0:
        return None
    around = np.append(changes, changes + 1)
    for zone in (*_FAMILIAR, *sorted(available_timezones())):
        if _has(zone, utc[around], offsets[around]) and _has(zone, utc, offsets):
            return zone
    return None


def _offsets(stamps: pd.Series) -> np.ndarray | None:
    """Return each stamp's offset in minutes, if all have one."""
    if isinstance(stamps.dtype, pd.DatetimeTZDtype):
        return _minutes_ahead(pd.DatetimeIndex(stamps))
    if not pd.api.types.is_string_dtype(stamps) or stamps[:1].str.extract(_OFFSET).isna().iat[0, 0]:
        return None
    parts = stamps.str.extract(_OFFSET)
    if parts["hours"].isna().any():
        return None
    hours = parts["hours"].astype(float).to_numpy()
    return 60 * hours + np.copysign(parts["minutes"].astype(float).fillna(0).to_numpy(), hours)


def _minutes_ahead(times: pd.DatetimeIndex) -> np.ndarray:
    return (times.tz_localize(None) - times.tz_convert(None)).total_seconds().to_numpy() / 60


def _has(zone: str, utc: pd.DatetimeIndex, offsets: np.ndarray) -> bool:
    try:
        local = utc.tz_localize("UTC").tz_convert(zone)
    except KeyError:  # The system lists some zones that pandas does not know.
        return False
    return np.array_equal(_minutes_ahead(local), offsets)
