"""Lengths of time, and the one place where they become steps."""

from enum import IntEnum

# On steps shorter than a minute, so many more rows would cost more than they give.
_MOST_PER_HOUR = 60


class Hours(IntEnum):
    """So many hours, and at least so many steps: `LATE` is 24 months in a monthly series.

    They follow the feeds, whose values are revised for a day, and whose outages last days.
    """

    #: Leads up to this one count alike in what a model for all leads learns.
    NEAR = 1
    #: A value this late is still learned, and a nowcast lists so many missing values.
    LATE = 24
    #: A row is propagated so long through a gap in the target. In a longer one it starts there.
    PROPAGATED = 48
    #: From this length of gap on, the target's long memories mislead, and the inputs stand alone.
    FORGOTTEN = 192

    def steps(self, step_days: float) -> int:
        """Return the duration in steps of so many days. It has a step for each hour at least.

        Two days of daily data would be too few rows to learn or to propagate anything.
        """
        per_hour = 1 / (24 * step_days)
        return round(self.value * min(max(per_hour, 1), _MOST_PER_HOUR))
