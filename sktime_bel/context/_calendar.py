"""The time of day, week and year."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.context._piece import BatchedPiece, Sources, Tap, check_whole
from sktime_bel.panels import Stretch

#: The length of each cycle in days.
CYCLES = {"day": 1.0, "week": 7.0, "year": 365.2425}


@dataclass(frozen=True, repr=False)
class Calendar(BatchedPiece):
    """So many harmonics of the time of day, of week and of year; by default two of day and year.

    They are read at the origin, which for one lead says as much as the target's time does. The
    clock is UTC for a known quantity, and otherwise that of the index.

    With ``joint``, the daily wave may also change with the season, as the Earth's tilt makes it.
    """

    day: int | None = None
    week: int | None = None
    year: int | None = None
    joint: bool = False

    def settled(self, series: Stretch) -> Self:
        if series.step is None:
            raise ValueError("Calendar needs dates or periods as the index.")
        if self.day is None and self.week is None and self.year is None:
            day = 2 if series.step < 1 / 4 else None
            return type(self)(day=day, year=2, joint=self.joint)
        for cycle in CYCLES:
            check_whole(getattr(self, cycle) or 0, f"Calendar's {cycle}", 0)
        return self

    @property
    def reads_target(self) -> bool:
        return False

    def _waves(self) -> dict[str, float]:
        """Return each wave's frequency, in cycles a day."""
        waves = {
            f"{cycle}/{k}" if k > 1 else cycle: k / days
            for cycle, days in CYCLES.items()
            for k in range(1, 1 + (getattr(self, cycle) or 0))
        }
        if self.joint:
            waves |= {"day+year": 1 + 1 / CYCLES["year"], "day-year": 1 - 1 / CYCLES["year"]}
        return waves

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        assert sources.rows.days is not None, "The piece must be settled first."
        tracks = []
        for frequency in self._waves().values():
            phase = frequency * sources.rows.days
            phase -= np.floor(phase)
            # Rounded to a ten-millionth of a cycle, so that equal phases give equal numbers, and a
            # wave that these steps cannot show is constant.
            angle = np.rint(phase * 1e7, out=phase).astype(np.float32) * np.float32(2e-7 * np.pi)
            tracks += [np.sin(angle).round(5), np.cos(angle).round(5)]
        return tracks

    def taps(self, series: Stretch, window_length: int) -> list[Tap]:
        names = [f"{part}({wave})" for wave in self._waves() for part in ("sin", "cos")]
        return [Tap(k, 0, name, "calendar") for k, name in enumerate(names)]
