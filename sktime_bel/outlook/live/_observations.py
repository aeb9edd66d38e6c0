"""The feeds' rows, kept from run to run because the feeds themselves hold only a few days."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from sktime_bel._files import replacing
from sktime_bel.outlook.live import _quality
from sktime_bel.outlook.live._feeds import STEPS, Reply, at_spacecraft, combined
from sktime_bel.outlook.live._wind import (
    DAY,
    HOUR,
    LONGEST_TRANSIT,
    MINUTE,
    WIND,
    Running,
    at_earth,
)

#: The feeds revise and fill in values for so long.
REVISED_FOR = 7 * DAY
_FROM_SWPC = ["dst", "kp_swpc", *WIND]
_COLUMNS = [*_FROM_SWPC, "kp_gfz"]
# The index that each of these feeds brings. The kept column has the feed's name.
_INDICES = {"dst": "dst", "kp_swpc": "kp", "kp_gfz": "kp"}
# Longer than any feed reaches back, so that no hour is averaged again from a part of its minutes.
_MINUTES_KEPT = 10 * DAY


def _revised(kept: pd.DataFrame, reply: Reply) -> pd.DataFrame:
    """Return the kept rows with those of a reply.

    A reply's first equal values fill no old gap. They may be the end of a freeze whose start the
    feed no longer holds.
    """
    new = reply.rows
    if len(new) and len(kept) and kept.index[0] < new.index[0]:
        first = (new.eq(new.bfill().iloc[0]) | new.isna()).cummin()
        first.loc[first.index > kept.index[-1]] = False
        new = new.mask(first & kept.reindex(new.index).isna())
    return combined([new, kept], list(kept))


def _sound(kept: pd.DataFrame, replies: list[Reply]) -> pd.DataFrame:
    """Return kept rows without the values that they, or today's replies, show to be wrong."""
    kept = _quality.possible(kept)
    frozen = _quality.freezes(kept) + [freeze for reply in replies for freeze in reply.frozen]
    # The standbys' rows are kept under their time at Earth.
    return _quality.thawed(kept, frozen, LONGEST_TRANSIT if "speed" in kept else 0 * MINUTE)


@dataclass
class Observations:
    #: The indices in the first hour of their intervals, and the wind's hourly means.
    hours: pd.DataFrame
    #: The wind of the last days, at its time at Earth.
    minutes: pd.DataFrame

    @classmethod
    def none(cls) -> Self:
        return cls(combined([], _COLUMNS), combined([], WIND))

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

    @property
    def indices_until(self) -> pd.Timestamp | None:
        """The end of the last interval with an observed index."""
        lasts = [(self.hours[feed].last_valid_index(), name) for feed, name in _INDICES.items()]
        return max((last + STEPS[name] for last, name in lasts if last), default=None)

    def merged(self, replies: dict[str, Reply], time: pd.Timestamp) -> Self:
        """Take in new and revised values, and drop those that have proved wrong.

        Rows after the present are wrong only if a feed that is up to date vouches for the clock.
        """
        vouched = any(reply.state == "ok" for reply in replies.values())
        hours = self.hours[WIND].dropna(how="all")
        # An hour that had minutes is worked out again, since they may be gone.
        hours = _quality.possible(hours[~hours.index.isin(self.minutes.index.floor("h"))])
        if vouched:
            hours = hours[hours.index < time]
        minutes = self._merged_minutes(replies, time, vouched)
        tables = [minutes.groupby(minutes.index.floor("h")).mean(), hours]
        for feed, name in _INDICES.items():
            kept = _sound(self.hours[feed].to_frame(name), [replies[feed]])
            if vouched:
                kept = kept[kept.index + STEPS[name] <= time]
            tables.append(_revised(kept, replies[feed]).set_axis([feed], axis=1))
        if vouched:
            minutes = minutes[minutes.index >= time.floor("h") - _MINUTES_KEPT]
        return type(self)(combined(tables, _COLUMNS), minutes)

    def _merged_minutes(
        self, replies: dict[str, Reply], time: pd.Timestamp, vouched: bool
    ) -> pd.DataFrame:
        winds = [reply for name, reply in replies.items() if name not in _INDICES]
        minutes = _sound(self.minutes, winds)
        if vouched:  # The wind that is still on its way is taken anew, if it can be had.
            renewed = any(reply.state == "ok" for reply in winds)
            minutes = minutes[minutes.index < (time if renewed else time + LONGEST_TRANSIT)]
        if "field" in replies:
            minutes = combined([at_earth(at_spacecraft(replies)), minutes], WIND)
        minutes = _revised(minutes, replies["wind"])
        # A stray minute must not stand for an old hour whose other minutes are no longer kept.
        old = minutes.index < time.floor("h") - _MINUTES_KEPT
        return minutes[~old | minutes.index.isin(self.minutes.index)]

    def known_at(self, time: pd.Timestamp) -> Self:
        """Return the rows without the wind that cannot have been measured yet."""
        return type(self)(self.hours, self.minutes[self.minutes.index < time + LONGEST_TRANSIT])

    def with_record(
        self, record: pd.DataFrame, time: pd.Timestamp, running: Running
    ) -> pd.DataFrame:
        """Return Dst, Kp and the wind by the hour. OMNI's ``record`` stands before the feeds."""
        feeds_begin = max(self.hours[_FROM_SWPC].first_valid_index() or time, time - REVISED_FOR)
        known = record[(record.index + HOUR <= time) & (record.index < feeds_begin)]
        known = known.assign(kp=known["kp"].where(known.index + 3 * HOUR <= time))
        hours = self.hours.assign(kp=self.hours["kp_gfz"].fillna(self.hours["kp_swpc"]))
        unfinished = running.hours.index.min() if len(running.hours) else time.floor("h")
        hours.loc[hours.index >= unfinished, WIND] = float("nan")
        return combined([running.hours, hours, known], list(known))
