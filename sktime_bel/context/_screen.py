"""Keeping wild values from the models, and following a true shift of level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sktime_bel.context._detail import parts_of
from sktime_bel.context._piece import Stretch
from sktime_bel.kernels import running, screen
from sktime_bel.quantities import Quantity, quantity
from sktime_bel.state import Part

# A burst lasts hours, so it stands out in steps of a day or less.
_BURST_DAYS = 1.5
_PART_JUMP = 1.75
# A series is steady if its level kept within so many usual jumps. With so many values, a later
# level well outside that range is a shift.
_STEADY_JUMPS, _BAND_ROWS = 3, 200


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

    @classmethod
    def fit(cls, series: Stretch, known: Sequence[int] = ()) -> Self:
        names, wholes = series.names, _wholes(series)
        columns = [screen.without_nines(series.column(at)) for at in range(len(names))]
        limits = [_limits(v, quantity(names[wholes.get(at, at)])) for at, v in enumerate(columns)]
        for part in wholes:  # Other parts lie between its values, so it can move further.
            limits[part][screen.JUMP] *= _PART_JUMP
        centre, band = _band(columns[0], limits[0][screen.USUAL])
        # With inputs, a moderate shift may be one that they explain.
        sure = len(names) == 1 and len(columns[0]) >= _BAND_ROWS
        limits[0][[screen.CENTRE, screen.BAND]] = centre, band if sure else np.inf
        return cls.starting(series, np.array(limits), [v[:5] for v in columns], known)

    @classmethod
    def starting(
        cls, series: Stretch, limits: np.ndarray, first: Sequence[np.ndarray], known: Sequence[int]
    ) -> Self:
        """Return a screen whose columns start at the medians of these values."""
        state = np.zeros((len(limits), screen.STATE_SIZE))
        # The first value could be the wild one, and after an empty start anything is believed.
        medians = np.array([np.median(values) if len(values) else np.nan for values in first])
        for at in (screen.LAST, screen.LEVEL, *range(screen.LATEST, screen.STATE_SIZE)):
            state[:, at] = medians
        state[:, screen.SUSPECT], state[:, screen.AGE] = np.nan, 1.0
        limits[0, screen.SHIFTS] = not series.quantity.solar  # An index's extremes pass.
        limits[:, screen.BURSTS] *= (series.step or 1.0) < _BURST_DAYS
        return cls(limits, state, list(known))

    def restarted(self, series: Stretch) -> Self:
        """Return the screen with its state begun anew at the first of these rows."""
        first = [screen.without_nines(series.column(at))[:5] for at in range(len(self.limits))]
        return replace(
            self, state=self.starting(series, self.limits.copy(), first, self.known).state
        )

    @property
    def offset(self) -> float:
        """The target's shift of level, as the state stands."""
        return float(self.state[0, screen.OFFSET])

    def __call__(self, series: Stretch) -> Stretch:
        """Return the rows with NaN for wild values, and the target less any shift of level."""
        return self.past(series)[0]

    def past(self, series: Stretch) -> tuple[Stretch, Self]:
        """Return those rows, and the screen with its state moved past them."""
        after = replace(self, state=self.state.copy())
        verdicts, offsets = self._judge(series, after.state)
        if not (verdicts.any() or offsets.any()):
            return series, after
        wild = verdicts.T == screen.WILD
        for part, whole in _wholes(series).items():
            wild[:, whole] |= wild[:, part]
        values = np.where(wild, np.nan, series.values)
        values[:, 0] -= offsets
        return replace(series, values=values, wild=wild, offsets=offsets), after

    def unconfirmed(self, series: Stretch) -> np.ndarray:
        """Mark the wild values, apart from those that the next value has shown to be real."""
        verdicts = self._judge(series, self.state.copy())[0].T
        wild = verdicts == screen.WILD
        wild[:-1] &= verdicts[1:] != screen.CONFIRMS
        return wild

    def _judge(self, series: Stretch, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_rows, n_columns = series.values.shape
        verdicts, offsets = np.zeros((n_columns, n_rows), dtype=np.int8), np.empty(n_rows)
        excused, never = np.zeros(n_rows, dtype=bool), np.zeros(n_rows, dtype=bool)
        for at in reversed(range(n_columns)):
            values = series.column(at)
            if at in self.known:
                jumps = np.abs(np.diff(values, prepend=state[at, screen.LAST]))
                excused |= jumps > self.limits[at, screen.USUAL]
                state[at, screen.LAST] = values[-1] if n_rows else state[at, screen.LAST]
                continue
            own = never if at else excused
            screen.judge(values, own, self.limits[at], state[at], verdicts[at], offsets)
            if at:  # An input's real jump may be the cause of the target's.
                excused |= verdicts[at] == screen.CONFIRMS
        return verdicts, offsets


def _wholes(series: Stretch) -> dict[int, int]:
    """Return, for the column of each finer part, that of its input."""
    at = series.names.index
    return {at(p, 1): at(name, 1) for name, own in parts_of(series.names[1:]).items() for p in own}


def _band(values: np.ndarray, usual_jump: float) -> tuple[float, float]:
    """Return the centre of a steady series' running level, and how far it may stray from there.

    A series that wanders or swings has no such limit: its models follow it by themselves.
    """
    if len(values) < 2 * screen.LEVEL_VALUES:
        return np.nan, np.inf
    half_life = np.log(0.5) / np.log(1 - 2 / (screen.LEVEL_VALUES + 1))
    levels = running.exponential_mean(values, half_life, 0.0, np.zeros(3))
    levels = levels[int(screen.LEVEL_VALUES) :]
    extent = np.ptp(levels)
    return (levels.mean(), extent) if 0 < extent <= _STEADY_JUMPS * usual_jump else (np.nan, np.inf)


def _limits(values: np.ndarray, known: Quantity) -> np.ndarray:
    """Return a column's limits, given its observed values."""
    if len(values) < 4:
        return limits_of(np.inf, np.inf, np.inf, 0.0, Quantity(""))
    changes = np.diff(values)
    jumps, n = np.sort(np.abs(changes))[::-1], len(changes)
    # The largest jump of a short series says less about the next one.
    factor = 2 + 20 / np.sqrt(n)
    # A few jumps that stand far above all others are those to and from wild values. Any more
    # often, and they are what the series does.
    most = min(2 * min(max(n // 100, 1), 3 + n // 2000), n // 2 - 1)
    apart = np.flatnonzero(jumps[:most] > factor * jumps[1 : most + 1])
    n_wild = apart[-1] + 1 if len(apart) else 0
    ordinary = changes[np.abs(changes) <= jumps[n_wild]]
    # Steps that never vary give nothing to judge by.
    largest = factor * jumps[n_wild] if np.ptp(ordinary) > 1e-9 * jumps[n_wild] else np.inf
    n_left_out = max(n_wild, n // 100)
    low, high = np.sort(values)[[n_left_out, -1 - n_left_out]]
    # Physics applies if the values are those of the quantity: someone's speed may be a car's.
    if known.jump is None or not known.possible[0] <= low <= high <= known.possible[1]:
        known = Quantity("")
    else:
        largest = max(known.jump, 2 * jumps[n_wild + n // 1000])
    return limits_of(largest, jumps[n_wild + n // 20], high - low, abs(ordinary.mean()), known)


def limits_of(
    jump: float, usual: float, extent: float, drift: float, known: Quantity
) -> np.ndarray:
    return np.array(
        [jump, usual, extent, drift, *known.possible, known.bursts, 0.0, np.nan, np.inf]
    )
