"""What a fitted forecaster keeps of its series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.engine.features import Features, Layout, TrackState
from sktime_bel.engine.screen import Screen, Screened
from sktime_bel.panels import Panel, PerSeries

#: So many of the latest rows can be forecast in sample without being given again.
REMEMBERED = 500


@dataclass
class SeriesState(PerSeries):
    """Each series' latest rows, and the screen's and the tracks' state before the *recent* ones.

    The recent rows are screened and run again at each call, so a late or revised value among them
    reaches every track. Methods that take rows want them from the first recent one on.
    """

    #: The remembered rows, as they were given. They end with the recent ones.
    rows: Panel
    n_recent: np.ndarray
    screen: Screen
    #: One for each predictor.
    tracks: list[TrackState]

    @classmethod
    def before(cls, screened: Screened, tracks: Sequence[TrackState] = ()) -> Self:
        """Return the state before new series' first rows."""
        none = np.zeros(screened.given.n_series, dtype=np.int64)
        return cls(screened.given.head(none), none, screened.screen, list(tracks))

    def of(self, ids: np.ndarray) -> Self:
        """Return the state of these series, given in increasing order."""
        return self if len(ids) == self.rows.n_series else self.take(ids)

    def with_series(self, ids: np.ndarray, other: Self) -> Self:
        """Return the state in which these of its series have the other's."""
        return other if len(ids) == self.rows.n_series else self.put(ids, other)

    @property
    def recent(self) -> Panel:
        return self.rows.tail(self.n_recent)

    def features(self, layouts: Sequence[Layout], screened: Screened) -> list[Features]:
        """Return each predictor's features of the rows."""
        pairs = zip(layouts, self.tracks, strict=True)
        return [Features(layout, screened, state) for layout, state in pairs]

    def advanced(
        self, screened: Screened, n_recent: np.ndarray | int, layouts: Sequence[Layout] = ()
    ) -> Self:
        """Return the state that has taken in these rows, and has so many of them as its recent."""
        given = screened.given
        n_recent = np.minimum(n_recent, given.sizes)
        n_remembered = np.maximum(n_recent, REMEMBERED)
        older = self.rows.head(self.rows.sizes - self.n_recent)
        rows = older.append(given.tail(n_remembered)).tail(n_remembered)
        # A copy, so that no view keeps a long series in memory.
        rows = replace(
            rows, values=rows.values.copy(), first_steps=given.last_steps + 1 - rows.sizes
        )
        state = replace(self, rows=rows, n_recent=n_recent)

        # The screen and the tracks move past the rows that are no longer recent.
        n_passed = given.sizes - n_recent
        if n_passed.all():
            return state._past(given.head(n_passed), screened.rows.head(n_passed), layouts)
        moving = np.flatnonzero(n_passed)
        if len(moving) == 0:
            return state
        passed = given.take(moving).head(n_passed[moving])
        passed_screened = screened.rows.take(moving).head(n_passed[moving])
        moved = state.take(moving)._past(passed, passed_screened, layouts)
        state.screen = state.screen.put(moving, moved.screen)
        pairs = zip(state.tracks, moved.tracks, strict=True)
        state.tracks = [own.put(moving, new) for own, new in pairs]
        return state

    def _past(self, given: Panel, screened: Panel, layouts: Sequence[Layout]) -> Self:
        pairs = zip(layouts, self.tracks, strict=True)
        tracks = [own.past(layout, screened) for layout, own in pairs]
        return self.but(screen=self.screen.past(given), tracks=tracks)

    def restarted(self, rows: Panel, layouts: Sequence[Layout]) -> list[Features]:
        """Return the features of any stretch of each series, with all state begun anew there."""
        screened = self.screen.restarted(rows).apply(rows)
        return [
            Features(
                layout, screened, TrackState.start(layout, old.anchor.restarted(), screened.rows)
            )
            for layout, old in zip(layouts, self.tracks, strict=True)
        ]

    def supposing(self, rows: Panel) -> Screened:
        """Screen the recent rows, and take the supposed rows after them as they stand."""
        is_supposed = ~rows.in_head(self.n_recent)[:, None]
        screened = self.screen.apply(rows.with_values(np.where(is_supposed, np.nan, rows.values)))
        values = np.where(is_supposed, rows.values, screened.rows.values)
        return replace(screened, given=rows, rows=rows.with_values(values))

    def as_known(self, rows: Panel, time: int, n_ahead: int = 0, delay: int = 0) -> Screened:
        """Screen the rows as they stood at a time of their clock, with the target ``delay`` late.

        What is known ahead goes on for ``n_ahead`` rows.
        """
        n_arrived = time - rows.arrivals(rows.firsts) + 1
        rows = rows.head(np.maximum(n_arrived + n_ahead, self.n_recent))
        values = rows.values.copy()
        is_known_ahead = np.isin(np.arange(values.shape[1]), rows.schema.known)
        is_future = ~rows.in_head(np.maximum(n_arrived, self.n_recent))
        values[np.ix_(is_future, ~is_known_ahead)] = np.nan
        values[~rows.in_head(np.maximum(n_arrived - delay, self.n_recent)), 0] = np.nan
        return self.screen.apply(rows.with_values(values))


def undivided_runs(times: np.ndarray, decisions: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the places of origins in the order of their times, in runs that no decision divides.

    A value can decide about the one before it, which earlier origins must not know.
    """
    order = times.argsort(kind="stable")
    ends = np.unique(times[order].searchsorted(decisions))
    return (run for run in np.split(order, ends) if len(run))
