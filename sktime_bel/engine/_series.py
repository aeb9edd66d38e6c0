"""What a fitted forecaster keeps of one series."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from sktime_bel.context import INTERMITTENT, Context, Stretch
from sktime_bel.distributions import Support, count_habits
from sktime_bel.engine._screen import Findings, Screen
from sktime_bel.state import Part

#: So many of the latest rows can be forecast in sample without being given again.
REMEMBERED = 500


class Screened(NamedTuple):
    """A series' rows as given and as the models may see them, with the findings and its state."""

    rows: Stretch
    series: Stretch
    findings: Findings
    state: "SeriesState"

    def unshifted(self) -> "Screened":
        """Return the same from a screen that leaves shifts of level to an anchor."""
        state = replace(self.state, screen=replace(self.state.screen, shifts=False))
        return (
            state.screened(self.rows) if self.findings.offsets.any() else self._replace(state=state)
        )


@dataclass
class SeriesState(Part):
    """The latest rows, with the state before them of the screen and of each predictor's context."""

    rows: Stretch
    screen: Screen
    support: Support = field(default_factory=Support)
    #: Whether the bounds come from the series' name alone. Such a one is open while it is broken.
    assumed: bool = False
    contexts: list[Context] = field(default_factory=list)
    #: The rows just before the latest, which only in-sample forecasts read.
    older: np.ndarray | None = None
    #: For an intermittent count: its `count_habits`.
    habits: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        rows: Stretch,
        known: list[int] | None = None,
        bounds: tuple[float, float] | None = None,
        screen: bool = True,
        amounts: bool = True,
        launch: int = 0,
    ) -> Screened:
        """Screen a new series. ``bounds`` of None are those of its quantity, if it keeps them.

        Any other series that has sat on top of 0 stays there, if it is taken for ``amounts`` or
        has been 0. The target counts from the row ``launch`` on.
        """
        own, series, findings = Screen.fit(rows, known or [], screen, launch).with_hindsight(rows)
        found = Screened(rows, series, findings, cls(rows, own))
        believed = rows.values[~np.isnan(found.series.values[:, 0]), 0]
        support = Support(*bounds or ()).counting(believed)
        if bounds is None and len(believed):
            support.low, support.high = rows.quantity.bounds_for(believed)
            if (
                rows.quantity.readable is None
                and rows.quantity.bounds is None
                and (amounts or believed.min() == 0)
            ):
                support = support.of_amounts(believed)
            found.state.assumed = (support.low, support.high) != (-np.inf, np.inf)
        found.state.support = support
        if support.whole and np.mean(believed == 0) >= INTERMITTENT and believed.any():
            found.state.habits = count_habits(believed)
        return found

    def screened(self, rows: Stretch | None = None, n_supposed: int = 0) -> Screened:
        """Screen the kept rows, or rows that extend them. Supposed last rows stand as they are."""
        rows = judged = rows or self.rows
        if n_supposed:
            judged = rows.copy()
            judged.values[-n_supposed:] = np.nan
        series, findings = self.screen(judged)
        if n_supposed:
            series.values[-n_supposed:] = rows.values[-n_supposed:]
        return Screened(rows, series, findings, self)

    def keeping(self, member: Screened, n_rows: int) -> Self:
        """Move on to the last of rows that are, or extend, the kept ones."""
        rows, screened = member.rows, member.series
        n_dropped = max(len(rows.values) - n_rows, 0)
        if n_dropped == 0:
            return self.but(rows=rows)
        kept, dropped = rows.cut(n_dropped).copy(), rows.cut(0, n_dropped)
        older = dropped.values[-REMEMBERED:]
        older = older if self.older is None else np.concatenate([self.older, older])
        return self.but(
            rows=kept,
            screen=self.screen.past(dropped),
            contexts=[context.run(screened.cut(0, n_dropped)).after for context in self.contexts],
            older=older[max(len(older) + n_rows - REMEMBERED, 0) :].copy(),
        )

    def restarted(self, rows: Stretch) -> Screened:
        """Screen any stretch of the series, with all state begun anew there."""
        found = self.but(rows=rows, screen=self.screen.restarted(rows)).screened()
        found.state.contexts = [context.restarted(found.series) for context in self.contexts]
        return found

    def as_known(self, rows: Stretch, last: int, n_ahead: int = 0, delay: int = 0) -> Screened:
        """Screen rows as they stood at a position, with the target ``delay`` steps late.

        What is known ahead goes on for ``n_ahead`` rows.
        """
        n_kept = len(self.rows.values)
        known = rows.cut(0, max(last + 1 + n_ahead, n_kept)).copy()
        unknown = [at for at in range(len(rows.names)) if at not in self.screen.known]
        known.values[max(last + 1, n_kept) :, unknown] = np.nan
        known.values[max(last + 1 - delay, n_kept) :, 0] = np.nan
        return self.screened(known)
