"""What a fitted forecaster keeps of one series."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel import timegrid
from sktime_bel.context import Frame, Layout, Screen
from sktime_bel.forecasters._history import History
from sktime_bel.kernels.screen import CONFIRMS
from sktime_bel.state import Part

#: So many of the latest rows can be forecast in sample without being given again.
REMEMBERED = 500


@dataclass
class Member(Part):
    """The latest rows, with the state before them of the screen and of each tier's layout."""

    history: History
    screen: Screen
    layouts: list[Layout]
    #: The rows just before those, which only in-sample forecasts read.
    older: np.ndarray

    @classmethod
    def of(cls, history: History, screen: Screen, layouts: list[Layout]) -> Self:
        return cls(history, screen, layouts, history.values[:0].copy())

    def frames(self, history: History | None = None) -> list[Frame]:
        """Return each tier's frame of the kept rows, or of a history that extends them."""
        series = self.screen((history or self.history).stretch())
        return [Frame(layout, series) for layout in self.layouts]

    def keeping(self, history: History, n_rows: int) -> Self:
        """Move on to the last rows of a history that is, or extends, the kept one."""
        kept = history.tail(n_rows)
        dropped = history.stretch().cut(0, kept.start - history.start)
        # A kept row may decide about a dropped one.
        believed = self.screen(history.stretch()).cut(0, len(dropped.values))
        screen = self.screen.past(dropped)
        older = np.concatenate([self.older, dropped.values[-REMEMBERED:]])
        older = older[max(len(older) + len(kept.values) - REMEMBERED, 0) :].copy()
        return type(self)(kept, screen, [layout.past(believed) for layout in self.layouts], older)

    def as_known(
        self, history: History, origins: np.ndarray, n_ahead: int = 0, delay: int = 0
    ) -> Iterator[tuple[History, np.ndarray]]:
        """Yield runs of increasing origins, each with the history as it stood at the run's last.

        A value can decide about the one before it. A run ends before any that does, so that its
        origins all see the same past. ``delay`` hides so many of the target's last values, and what
        is known ahead goes on for ``n_ahead`` rows.
        """
        rows, columns = np.nonzero(self.screen.verdicts(history.stretch()) == CONFIRMS)
        ends = np.unique(np.searchsorted(origins, rows + delay * (columns == 0)))
        unknown = [at for at in range(history.values.shape[1]) if at not in self.screen.known]
        for run in np.split(origins, ends):
            if len(run):
                known = history.cut(0, run[-1] + 1 + n_ahead)
                known.values[run[-1] + 1 :, unknown] = np.nan
                known.values[run[-1] + 1 - delay :, 0] = np.nan
                yield known, run

    def remembered(self) -> History:
        """Return all the rows that are still at hand."""
        history, n_older = self.history, len(self.older)
        index = timegrid.steps_before(history.index, n_older)
        values = np.concatenate([self.older, history.values])
        return replace(history, index=index, values=values, start=history.start - n_older)

    def restarted(self, history: History) -> Self:
        """Return the member of any stretch of the series, with its state begun anew there."""
        first = timegrid.steps_from(self.history.index, history.index[:1])[0]
        history = replace(history, start=self.history.start + len(self.history.index) - 1 + first)
        screen = self.screen.restarted(history.stretch())
        series = screen(history.stretch())
        return self.of(history, screen, [layout.restarted(series) for layout in self.layouts])
