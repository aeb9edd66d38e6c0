"""What the baselines without a reduction share: one series' recent rows, and its screen."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import timegrid
from sktime_bel.engine import Screen, Screened, SeriesState, undivided_runs
from sktime_bel.forecasters import (
    History,
    PanelIndex,
    StreamForecaster,
    check_flag,
    trimmed,
    warn_of_set_aside,
)


class ScreenedBaseline(StreamForecaster):
    """It sees the rows that our own models would see."""

    screen: bool
    _kept: SeriesState
    _index: PanelIndex
    _categories: dict[Hashable, list[str]]

    @property
    def _recent(self) -> History:
        return History(self._index, self._categories, self._kept.recent)

    def _start(
        self, y: pd.Series, X: pd.DataFrame | None, bounds: Any = None
    ) -> tuple[History, Screened]:
        history = History.of(y, X)
        screened = Screen.fit(history.rows, active=check_flag(self.screen, "screen"), bounds=bounds)
        warn_of_set_aside(history, screened)
        self._kept = SeriesState.before(screened)
        self._categories = history.categories
        return history, screened

    def _extended(self, y: pd.Series, X: pd.DataFrame | None) -> tuple[History, Screened]:
        history = self._recent.extended(y, X if self.inputs_ else None)
        screened = self._kept.screen.apply(history.rows)
        warn_of_set_aside(history, screened, self._kept)
        return history, screened

    def _keep(self, history: History, screened: Screened, n_rows: int) -> None:
        self._kept = self._kept.advanced(screened, n_rows)
        self._index = trimmed(history.index, self._kept)
        self._set_cutoff(self._index.cutoff)

    def _at_cutoff(self) -> tuple[Screened, np.ndarray]:
        """Return the recent rows, and the position of the last."""
        rows = self._recent.dated().rows
        return self._kept.screen.apply(rows), rows.lasts

    def _runs(
        self, y: pd.Series, X: pd.DataFrame | None, origins: pd.Index
    ) -> Iterator[tuple[Screened, np.ndarray]]:
        """Yield the series as it stood in each run of increasing origins, and their positions."""
        history, screened = self._extended(y, X)
        timegrid.check_kind(origins, self.cutoff, "origins")
        positions = timegrid.locate(origins, history.times())
        times = history.rows.arrivals(positions)
        for run in undivided_runs(times, screened.decisions(self._kept.n_recent)):
            yield self._kept.as_known(history.rows, times[run[-1]]), positions[run]

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._kept.rows.schema.names[0]

    @property
    def known_as_(self) -> Hashable:
        """The name of the series' quantity; None if its step or values are not that quantity's."""
        return self._kept.rows.schema.known_as

    @property
    def inputs_(self) -> list[Hashable]:
        """The columns of X that ``update`` must be given."""
        return self._recent.columns.inputs
