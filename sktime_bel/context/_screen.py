"""Keeping glitches from the models, and following an event that they have never seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sktime_bel.context._calendar import CYCLES
from sktime_bel.context._detail import parts_of
from sktime_bel.context._limits import fitted_limits, open_limits
from sktime_bel.context._piece import Alarms, Stretch
from sktime_bel.kernels import screen
from sktime_bel.state import Part

# A lone value is a yearly one, such as a sales day, if one of like size lies a year from it.
_YEAR_SLACK_DAYS, _LIKE_SIZE = 7, 3.0


@dataclass
class Screen(Part):
    """What each column of a series can be believed to do, judged by its fitting rows."""

    #: A row for each column, laid out as `kernels.screen` says.
    limits: np.ndarray
    #: The same for the state before the first row that the forecaster keeps.
    state: np.ndarray
    #: The inputs that are known ahead. They are believed, and a rare jump in one of them, such as
    #: a promotion, excuses a jump of the target.
    known: list[int]
    #: The length of a step in days. Without dates it is taken for one.
    step: float = 1.0
    #: The target's lone values of the last year, or of all fitting rows: step number and jump.
    spikes: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    #: The inputs whose limits are physical, so that a jump past them is hardly ever real.
    physical: list[int] = field(default_factory=list)
    #: If so, every value stands as it is, and the screen only raises its alarms.
    passive: bool = False

    @classmethod
    def fit(cls, series: Stretch, known: Sequence[int] = (), active: bool = True) -> Self:
        """Return the screen before the first of these rows. Unless ``active``, it believes all."""
        if not active:
            limits = np.array([open_limits()] * len(series.names))
            return cls(limits, _first_state(series, limits), list(known))
        limits, physical = fitted_limits(series, _wholes(series))
        found = cls(limits, _first_state(series, limits), list(known), series.step or 1.0)
        found.physical = [at for at in physical if at]
        return found.past(series, keep_spikes=True).restarted(series)

    @classmethod
    def from_format_2(cls, state: dict[str, Any]) -> Self:
        """That kept no extremes, so they are put a range either side of the last level."""
        old, before = state["limits"], state["state"]
        limits = np.column_stack([old, np.zeros((len(old), screen.N_LIMITS - old.shape[1]))])
        now = np.column_stack([before, np.zeros((len(old), screen.STATE_SIZE - before.shape[1]))])
        level = np.nan_to_num(now[:, screen.LAST] - now[:, screen.OFFSET])
        limits[:, screen.LOW] = level - old[:, screen.RANGE]
        limits[:, screen.HIGH] = level + old[:, screen.RANGE]
        limits[1:, screen.STICKS] = old[1:, screen.USUAL] > 0
        physical = [at for at in range(1, len(old)) if np.isfinite(old[at, screen.MOST])]
        return cls(limits, now, state["known"], physical=physical)

    def restarted(self, series: Stretch) -> Self:
        """Return the screen with its state begun anew at the first of these rows."""
        return replace(self, state=_first_state(series, self.limits))

    def __call__(self, series: Stretch) -> Stretch:
        """Return the rows with NaN for what is set aside, and the target less any shift."""
        verdicts, tracks = self._judge(series, self.state.copy())
        offsets, jumps, surprise = tracks[0, 0], tracks[:, 1].T, tracks[0, 2]
        if not (verdicts.any() or offsets.any() or jumps.any() or surprise.any()):
            return series
        # No shift and no widening may take a series below 0 that has never been there.
        least = np.minimum(tracks[0, 3] + np.minimum(jumps[:, 0], 0), self.limits[0, screen.LOW])
        disturbed = (offsets != 0) | (surprise != 0) | jumps.any(axis=1)
        floor = np.where(disturbed & (least >= 0), 0.0, -np.inf)
        if self.passive:  # The other reading of a jump is then the level before it.
            return replace(series, alarms=Alarms(-jumps, surprise, floor))
        wild = verdicts >= screen.FALSE
        for part, whole in _wholes(series).items():
            wild[:, whole] |= wild[:, part]
        values = np.where(wild, np.nan, series.values)
        values[:, 0] -= offsets
        alarms = Alarms(jumps, surprise, floor)
        return replace(series, values=values, wild=wild, offsets=offsets, alarms=alarms)

    def past(self, series: Stretch, keep_spikes: bool = False) -> Self:
        """Return the screen with its state moved past these rows."""
        state = self.state.copy()
        spikes = np.vstack([self.spikes, _spikes(series, *self._scan(series, state))])
        if not keep_spikes:
            oldest = series.start + len(series.values) - 2 * CYCLES["year"] / self.step
            spikes = spikes[spikes[:, 0] >= oldest]
        return replace(self, state=state, spikes=np.unique(spikes, axis=0))

    def verdicts(self, series: Stretch) -> np.ndarray:
        """Return each value's verdict from `kernels.screen`, as (row, column)."""
        if self.passive:
            return np.zeros(series.values.shape, dtype=np.int8)
        return self._judge(series, self.state.copy())[0]

    def _judge(self, series: Stretch, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the verdicts, and the tracks as (column, track, row)."""
        verdicts, tracks = self._scan(series, state)
        tracks[self.physical, 1] = 0.0
        spikes = _spikes(series, verdicts, tracks)
        year, slack = CYCLES["year"] / self.step, max(_YEAR_SLACK_DAYS / self.step, 0.5)
        for at, (step, jump) in enumerate(spikes if self.limits[0, screen.SHIFTS] else ()):
            others = np.vstack([self.spikes, spikes[:at]])
            apart, ratio = np.abs(others[:, 0] - step), others[:, 1] / jump
            alike = (ratio > 1 / _LIKE_SIZE) & (ratio < _LIKE_SIZE)
            if (alike & (np.abs(apart - year) <= slack)).any():
                row = int(step) - series.start
                verdicts[row, 0], tracks[0, 1, row] = screen.BELIEVED, 0.0
        return verdicts, tracks

    def _scan(self, series: Stretch, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_rows, n_columns = series.values.shape
        verdicts = np.zeros((n_columns, n_rows), dtype=np.int8)
        tracks = np.zeros((n_columns, len(screen.TRACKED), n_rows))
        excused, never = np.zeros(n_rows, dtype=bool), np.zeros(n_rows, dtype=bool)
        for at in reversed(range(n_columns)):
            values = series.column(at)
            if at in self.known:
                jumps = np.abs(np.diff(values, prepend=state[at, screen.LAST]))
                excused |= jumps > self.limits[at, screen.USUAL]
                state[at, screen.LAST] = values[-1] if n_rows else state[at, screen.LAST]
                continue
            own = never if at else excused
            screen.judge(values, own, self.limits[at], state[at], verdicts[at], tracks[at])
            if at:  # An input's real jump may be the cause of the target's.
                excused |= verdicts[at] == screen.CONFIRMS
        return verdicts.T, tracks


def _spikes(series: Stretch, verdicts: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    """Return the step number and the jump of each of the target's values that stands alone."""
    rows = np.flatnonzero((verdicts[:, 0] >= screen.LONE) & (tracks[0, 1] != 0))
    return np.column_stack([series.start + rows, tracks[0, 1, rows]])


def _first_state(series: Stretch, limits: np.ndarray) -> np.ndarray:
    """Start each column at the median of its first values, since the very first may be wild."""
    state = np.zeros((len(limits), screen.STATE_SIZE))
    for at, own in enumerate(limits):
        first = screen.without_marks(series.column(at), own[screen.LOW], own[screen.HIGH])[:5]
        start = np.median(first) if len(first) else np.nan
        state[at, [screen.LAST, screen.LEVEL, *range(screen.LATEST, screen.LATEST + 3)]] = start
    state[:, screen.SUSPECT], state[:, screen.AGE] = np.nan, 1.0
    return state


def _wholes(series: Stretch) -> dict[int, int]:
    """Return, for the column of each finer part, that of its input."""
    at = series.names.index
    return {at(p, 1): at(name, 1) for name, own in parts_of(series.names[1:]).items() for p in own}
