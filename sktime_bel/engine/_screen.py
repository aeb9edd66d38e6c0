"""Keeping glitches from the models, and following an event that they have never seen."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from sktime_bel.context import CYCLES, Stretch, guidance_columns, parts_of
from sktime_bel.distributions import Support
from sktime_bel.engine._limits import fitted_limits, open_limits
from sktime_bel.kernels import screen
from sktime_bel.state import Part

# A lone value is a yearly one, such as a sales day, if one of like size lies a year from it.
_YEAR_SLACK_DAYS, _LIKE_SIZE = 7, 3.0


class Findings(NamedTuple):
    """What the screen found at each row."""

    #: As (row, column): the verdicts of `kernels.screen`.
    verdicts: np.ndarray
    #: The shift of level that is taken off the target.
    offsets: np.ndarray
    #: As (row, column): how far off the value that the models see is, if an undecided jump is real.
    jumps: np.ndarray
    #: During an event, the size of the target's recent moves, with their sign; else 0.
    surprise: np.ndarray
    #: Whether any of that disturbs a series that has never been negative.
    positive: np.ndarray

    @property
    def set_aside(self) -> np.ndarray:
        return self.verdicts >= screen.FALSE

    def floored(self, support: Support, rows: np.ndarray) -> Support:
        """Return the support at some rows: no shift or widening takes a series below 0."""
        return replace(
            support, low=np.maximum(support.low, np.where(self.positive[rows], 0, -np.inf))
        )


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
    #: The target's lone values of the last two years, or of all fitting rows: step number and jump.
    spikes: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    #: The inputs whose limits are physical, so that a jump past them is hardly ever real.
    physical: list[int] = field(default_factory=list)
    #: If so, every value stands as it is, and the screen only raises its alarms.
    passive: bool = False
    #: Whether a shift of level is taken off the target, for models without an anchor.
    shifts: bool = True
    #: The step number of the target's launch, if the zeros before it are set aside.
    launch: int | None = None

    @classmethod
    def fit(cls, series: Stretch, known: Sequence[int], active: bool, launch: int = 0) -> Self:
        """Return the screen before the first of these rows. Unless ``active``, it believes all."""
        if not active:
            limits = np.array([open_limits()] * len(series.names))
            return cls(limits, _first_state(series, limits), list(known), series.step or 1.0)
        step = series.start + launch if launch else None
        series = _since(step, series)
        limits, physical = fitted_limits(series, _wholes(series))
        found = cls(limits, _first_state(series, limits), list(known), series.step or 1.0)
        return found.but(physical=[at for at in physical if at], launch=step)

    def with_hindsight(self, series: Stretch) -> tuple[Self, Stretch, Findings]:
        """Screen the fitting rows. Also return the screen that knows all their lone values."""
        found = self._scan(series, self.state.copy())
        own = self.but(spikes=_spikes(series, found)) if self.limits[0, screen.SHIFTS] else self
        return own, *own._applied(series, found)

    def restarted(self, series: Stretch) -> Self:
        """Return the screen with its state begun anew at the first of these rows."""
        return self.but(state=_first_state(_since(self.launch, series), self.limits))

    def __call__(self, series: Stretch) -> tuple[Stretch, Findings]:
        """Return the rows with NaN for what is set aside, and the target less any shift."""
        return self._applied(series, self._scan(series, self.state.copy()))

    def _applied(self, series: Stretch, found: Findings) -> tuple[Stretch, Findings]:
        self._believe_yearly(series, found)
        if self.passive:  # The other reading of a jump is then the level before it.
            zeros = {"verdicts": 0 * found.verdicts, "offsets": 0 * found.offsets}
            return series, found._replace(jumps=-found.jumps, **zeros)
        series = _since(self.launch, series)
        if not self.shifts:
            found = found._replace(offsets=0 * found.offsets)
        if not (found.verdicts.any() or found.offsets.any()):
            return series, found
        wild = found.set_aside
        for part, whole in _wholes(series).items():
            wild[:, whole] |= wild[:, part]
        values = np.where(wild, np.nan, series.values)
        values[:, 0] -= found.offsets
        return series.but(values=values), found

    def past(self, series: Stretch) -> Self:
        """Return the screen with its state moved past these rows."""
        state = self.state.copy()
        spikes = np.vstack([self.spikes, _spikes(series, self._scan(series, state))])
        oldest = series.start + len(series.values) - 2 * CYCLES["year"] / self.step
        spikes = spikes[spikes[:, 0] >= oldest]
        return self.but(state=state, spikes=np.unique(spikes, axis=0) if len(spikes) else spikes)

    def _believe_yearly(self, series: Stretch, found: Findings) -> None:
        spikes = _spikes(series, found) if self.limits[0, screen.SHIFTS] else ()
        year, slack = CYCLES["year"] / self.step, max(_YEAR_SLACK_DAYS / self.step, 0.5)
        for at, (step, jump) in enumerate(spikes):
            others = np.vstack([self.spikes, *spikes[:at]])
            apart, ratio = np.abs(others[:, 0] - step), others[:, 1] / jump
            alike = (ratio > 1 / _LIKE_SIZE) & (ratio < _LIKE_SIZE)
            if (alike & (np.abs(apart - year) <= slack)).any():
                row = int(step) - series.start
                found.verdicts[row, 0], found.jumps[row, 0] = screen.BELIEVED, 0.0

    def _scan(self, series: Stretch, state: np.ndarray) -> Findings:
        """Judge each column, the target last, and move the state past the rows in place."""
        series = _since(self.launch, series)
        n_rows, n_columns = series.values.shape
        verdicts, jumps = np.zeros((n_columns, n_rows), np.int8), np.zeros((n_columns, n_rows))
        tracks = np.empty((len(screen.TRACKED), n_rows))
        excused, never = np.zeros((2, n_rows), dtype=bool)
        guidance = guidance_columns(series.names[1:])
        for at in reversed(range(n_columns)):
            if at and series.names[at] in guidance:
                continue
            values = series.column(at)
            if at in self.known:
                moves = np.abs(np.diff(values, prepend=state[at, screen.LAST]))
                excused |= moves > self.limits[at, screen.USUAL]
                state[at, screen.LAST] = values[-1] if n_rows else state[at, screen.LAST]
                continue
            own = never if at else excused
            screen.judge(values, own, self.limits[at], state[at], verdicts[at], tracks)
            if at not in self.physical:
                jumps[at] = tracks[1]
            if at:  # An input's real jump may be the cause of the target's.
                excused |= verdicts[at] == screen.CONFIRMS
        offsets, jump, surprise, last = tracks
        positive = (offsets != 0) | (surprise != 0) | jumps.any(axis=0)
        positive &= np.minimum(last + np.minimum(jump, 0), self.limits[0, screen.LOW]) >= 0
        return Findings(verdicts.T, offsets, jumps.T, surprise, positive)


def _since(launch: int | None, series: Stretch) -> Stretch:
    """Return the rows with a gap for the target's zeros before its launch."""
    if launch is not None and launch > series.start:
        series = series.copy()
        before = series.values[: launch - series.start, 0]
        before[before == 0] = np.nan
    return series


def _spikes(series: Stretch, found: Findings) -> np.ndarray:
    """Return the step number and the jump of each of the target's values that stands alone."""
    rows = np.flatnonzero((found.verdicts[:, 0] >= screen.LONE) & (found.jumps[:, 0] != 0))
    return np.column_stack([series.start + rows, found.jumps[rows, 0]])


def _first_state(series: Stretch, limits: np.ndarray) -> np.ndarray:
    """Start each column at the median of its first values, since the very first may be wild."""
    state = np.zeros((len(limits), screen.STATE_SIZE))
    for at, own in enumerate(limits):
        first = screen.without_marks(series.column(at), own[screen.LOW], own[screen.HIGH])[:5]
        start = statistics.median(first.tolist() or [np.nan])
        state[at, [screen.LAST, screen.LEVEL, *range(screen.LATEST, screen.LATEST + 3)]] = start
    state[:, screen.SUSPECT], state[:, screen.AGE] = np.nan, 1.0
    return state


def _wholes(series: Stretch) -> dict[int, int]:
    """Return, for the column of each finer part, that of its input."""
    at = series.names.index
    return {at(p, 1): at(name, 1) for name, own in parts_of(series.names[1:]).items() for p in own}
