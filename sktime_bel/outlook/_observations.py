"""The feeds' rows, kept from run to run because the feeds themselves hold only a few days."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.outlook._feeds import DAY, HOUR, MINUTE, WIND, Reply, at_earth

_FROM_SWPC = ["dst", "kp_swpc", *WIND]
# Longer than any feed reaches back, so that no hour is averaged again from a part of its minutes.
_MINUTES_KEPT = 10 * DAY
# The wind's running hour stands for that hour once so much of it has been measured.
_ENOUGH_OF_HOUR = 15 * MINUTE


def _empty(columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns=columns, index=pd.DatetimeIndex([], tz="UTC"), dtype=float)


def _overlaid(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of both, with the columns of ``old``. A gap erases nothing."""
    if new.empty:
        return old
    new = new.reindex(columns=old.columns)
    return (new.combine_first(old) if len(old) else new)[old.columns].dropna(how="all")


@dataclass
class Observations:
    #: The indices in the first hour of their intervals, and the wind's hourly means.
    hours: pd.DataFrame
    #: The wind of the last days, at its time at Earth.
    minutes: pd.DataFrame

    @classmethod
    def none(cls) -> Self:
        return cls(_empty([*_FROM_SWPC, "kp_gfz"]), _empty(WIND))

    @classmethod
    def open(cls, path: Path) -> tuple[Self, pd.Timestamp]:
        """Return the kept rows, and the time of the run that wrote them."""
        table = pd.read_parquet(path)
        by_minute = table.pop("by_minute")
        return cls(table[~by_minute], table.loc[by_minute, WIND]), pd.Timestamp(table.attrs["time"])

    def save(self, path: Path, time: pd.Timestamp) -> None:
        table = pd.concat([self.hours.assign(by_minute=False), self.minutes.assign(by_minute=True)])
        table.attrs = {"time": time.isoformat()}
        with replacing(path) as draft:
            table.to_parquet(draft)

    def merged(self, replies: dict[str, Reply], time: pd.Timestamp) -> Self:
        """Take in new and revised values."""
        minutes, hours = _overlaid(replies["wind"].rows, self.minutes), self.hours
        if "field" in replies:
            shifted = at_earth(replies["field"].rows, replies["plasma"].rows)
            minutes = _overlaid(minutes, _overlaid(shifted, _empty(WIND)))
        hours = _overlaid(minutes.groupby(minutes.index.floor("h")).mean(), hours)
        for name in ("dst", "kp_swpc", "kp_gfz"):
            hours = _overlaid(replies[name].rows.rename(columns={"kp": name}), hours)
        return type(self)(hours, minutes[minutes.index >= time.floor("h") - _MINUTES_KEPT])

    def with_record(self, record: pd.DataFrame, time: pd.Timestamp) -> pd.DataFrame:
        """Return Dst, Kp and the wind by the hour. OMNI's ``record`` stands before the feeds."""
        feeds_begin = self.hours[_FROM_SWPC].first_valid_index() or time
        known = record[(record.index + HOUR <= time) & (record.index < feeds_begin)]
        known = known.assign(kp=known["kp"].where(known.index + 3 * HOUR <= time))
        hours = self.hours.assign(kp=self.hours["kp_gfz"].fillna(self.hours["kp_swpc"]))
        hours = _overlaid(hours, known)
        if (running := self.running_hour()) and running[1] < _ENOUGH_OF_HOUR:
            hours = hours.copy()
            hours.loc[hours.index == running[0], WIND] = float("nan")
        return hours

    def running_hour(self) -> tuple[pd.Timestamp, pd.Timedelta] | None:
        """Return the hour within which the wind ends, and how much of it has been measured."""
        times = self.minutes.index
        if len(times) < 2:
            return None
        end = times[-1] + times[-100:].diff().median()
        return (
            None if end >= times[-1].floor("h") + HOUR else (end.floor("h"), end - end.floor("h"))
        )
