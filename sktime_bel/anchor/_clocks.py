"""Clocks: each reads a whole number off a row's local date and time, or off its step."""

from dataclasses import dataclass

import numpy as np

from sktime_bel.state import Part

TIME_OF_DAY = "time of day"
TIME_OF_WEEK = "time of week"
MONTH = "month"
WEEK_OF_YEAR = "week of year"
DAY_OF_YEAR = "day of year"
DAY_OF_MONTH = "day of month"
STEP = "step"

#: Where each month begins in a leap year, so that a date reads the same in every year.
MONTH_STARTS = np.array([0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335])
# The first day of 1970 was a Thursday, and weeks begin on Monday.
_THURSDAY = 3
# In days: more than the rounding of a time, and less than a second.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Clock(Part):
    name: str
    #: How many readings a cycle has.
    size: int

    @property
    def label(self) -> str:
        """What a reading is, for a user."""
        if self.name == TIME_OF_WEEK and self.size == 7:
            return "weekday (Monday is 0)"
        return f"{self.name} (0 to {self.size - 1})"

    def read(self, days: np.ndarray) -> np.ndarray:
        """Return the readings at these days since 1970. Steps are counted by the kernels."""
        days = days + _ROUNDING
        if self.name == STEP:
            return np.zeros(len(days), dtype=np.int64)
        if self.name == TIME_OF_DAY:
            return (days % 1 * self.size).astype(np.int64)
        if self.name == TIME_OF_WEEK:
            return ((days + _THURSDAY) % 7 / 7 * self.size).astype(np.int64)
        dates = np.floor(days).astype(np.int64).astype("datetime64[D]")
        months = dates.astype("datetime64[M]")
        month = months.astype(np.int64) % 12
        if self.name == MONTH:
            return month * self.size // 12
        day = (dates - months).astype(np.int64)
        if self.name == DAY_OF_MONTH:  # The last day has a reading of its own.
            return np.where((dates + 1).astype("datetime64[M]") > months, self.size - 1, day)
        if self.name == WEEK_OF_YEAR:  # Counted back from the year's end, where the feasts are.
            return np.maximum(self.size - 1 - (365 - MONTH_STARTS[month] - day) // 7, 0)
        return MONTH_STARTS[month] + day
