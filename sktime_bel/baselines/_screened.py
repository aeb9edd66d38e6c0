"""What the baselines without a reduction share: one series' kept rows, and its screen."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from sktime_bel import storage, timegrid
from sktime_bel.engine import Panel, Screened, SeriesState
from sktime_bel.forecasters import History, StreamForecaster, check_flag, warn_of_wild


class ScreenedBaseline(StreamForecaster):
    """It sees the rows that our own models would see."""

    screen: bool
    _history: History
    _kept: SeriesState

    def _start(
        self, y: pd.Series, X: pd.DataFrame | None, bounds: Any = None
    ) -> tuple[History, Screened]:
        history, active = History.of(y, X), check_flag(self.screen, "screen")
        member = SeriesState.fit(history.rows, bounds=bounds, screen=active)
        warn_of_wild([(None, history, member)])
        return history, member

    def _extended(self, y: pd.Series, X: pd.DataFrame | None) -> tuple[History, Screened]:
        history = self._history.extended(y, X if self.inputs_ else None)
        member = self._kept.screened(history.rows)
        warn_of_wild([(None, history, member)])
        return history, member

    def _keep(self, history: History, member: Screened, n_rows: int) -> None:
        self._kept = member.state.keeping(member, n_rows)
        self._history = history.kept_by(self._kept)
        self._set_cutoff(self._history.index[-1:])

    def _runs(
        self, y: pd.Series, X: pd.DataFrame | None, origins: pd.Index
    ) -> Iterator[tuple[Screened, np.ndarray]]:
        """Yield runs of increasing origins' positions, each with the series as it then stood."""
        history, member = self._extended(y, X)
        at = timegrid.locate(origins, history.index)
        for run in Panel([member]).runs(at):
            yield self._kept.as_known(history.rows, at[run[-1]]), at[run]

    def _convert(self) -> None:
        if old := self.__dict__.pop("_member", None):
            index, self._kept = storage.series_from(old)
            self._history = History(index, self._kept.rows)

    @property
    def target_(self) -> Hashable:
        """The name of the fitted series."""
        return self._history.name

    @property
    def known_as_(self) -> Hashable:
        """The name of the series' quantity; None if its step or values are not that quantity's."""
        return self._history.known_as

    @property
    def inputs_(self) -> list[Hashable]:
        """The columns of X that ``update`` must be given."""
        return list(self._history.inputs)
