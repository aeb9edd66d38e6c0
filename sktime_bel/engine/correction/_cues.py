"""The *cues*: what the rules that correct an anchor are shown of an origin and a lead.

A value of the target is shown as its distance from the anchor, in the anchor's deviations at that
lead, which is also the unit of the error that is learned. So one set of rules serves every lead and
every series of a pool. A cue that is unknown is 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sktime_bel.anchor import Clock, LinkedBaseline, StructuralRun
from sktime_bel.engine.correction._shared import SharedErrors
from sktime_bel.engine.features import Features
from sktime_bel.engine.row_model import Rows
from sktime_bel.kernels import running
from sktime_bel.state import Part

# Means are taken over so many rows, as far as the series is so many times as long. A longer mean
# would mostly tell which part of the fitting rows an origin is in.
_LENGTHS = (4, 12, 36, 108, 324, 700)
_LENGTHS_IN_SERIES = 3
# The same phase is read in so many earlier cycles. A series must have as many: with fewer, the
# anchor's season has been fitted to the very errors that would seem to repeat.
_N_CYCLES = 4
# So many of the latest values are shown one by one.
_N_LATEST = 3
# Within single precision.
_LARGEST = 1e30

#: A name, and values that broadcast to (origin, lead).
Cue = tuple[str, Any]
_NOW = np.zeros(1, dtype=np.int64)


@dataclass
class Cues(Part):
    #: The lengths of the means, and the periods whose earlier cycles are read.
    lengths: np.ndarray
    periods: list[int]
    clocks: list[Clock]
    shared: SharedErrors | None
    #: Whether BELRFS's reward is one.
    is_rewarded: bool

    @classmethod
    def of(cls, features: Features, is_rewarded: bool) -> Self:
        run = features.anchor
        assert isinstance(run, StructuralRun)
        n_rows = features.rows.usual_size
        longest = max(n_rows / _LENGTHS_IN_SERIES, _LENGTHS[1])
        periods, clocks = run.cycles()
        return cls(
            lengths=np.array([length for length in _LENGTHS if length <= longest]),
            periods=[period for period in periods if n_rows >= _N_CYCLES * period],
            clocks=clocks,
            shared=SharedErrors.of(run) if periods else None,
            is_rewarded=is_rewarded,
        )

    @property
    def lookback(self) -> int:
        """How many rows before an origin are read."""
        return int(max([self.lengths[-1], *(_N_CYCLES * period for period in self.periods)]))

    def names(self, rows: Rows) -> list[str]:
        return [name for name, _ in _Reader(self, rows, _NOW + 1).cues(None)]

    def read(self, rows: Rows, leads: np.ndarray, reward: np.ndarray | None) -> np.ndarray:
        """Return the cues as (cue, origin, lead)."""
        values = [own for _, own in _Reader(self, rows, leads).cues(reward)]
        found = np.empty((len(values), len(rows.origins), len(leads)), dtype=np.float32)
        for at, own in enumerate(values):
            np.clip(own, -_LARGEST, _LARGEST, out=found[at])
        np.copyto(found, 0.0, where=np.isnan(found))
        return found


class _Reader:
    def __init__(self, own: Cues, rows: Rows, leads: np.ndarray) -> None:
        run = rows.features.anchor
        baseline = rows.baseline(leads)
        assert isinstance(run, StructuralRun)
        assert isinstance(baseline, LinkedBaseline)
        self.own = own
        self.rows = rows
        self.leads = leads
        self.run = run
        self.past = run.past
        self.baseline = baseline
        self.latest = rows.latest
        self.steps = rows.steps[:, None] + leads
        self.n_before = rows.features.rows.rows_before(self.latest)
        self.effects = baseline.term - baseline.level
        # The past is seen as if each shift of level had been there from the start.
        self.level = baseline.level - run.past.shifts[self.latest, None]

    def cues(self, reward: np.ndarray | None) -> Iterator[Cue]:
        yield from self._of_forecast()
        yield from self._of_calendar()
        yield from self._of_known_inputs()
        yield from self._of_past_inputs()
        per_deviation = np.reshape(self.rows.past_shown, (-1, 1)) / self.baseline.deviation
        for name, distance in self._of_past():
            yield name, distance * per_deviation
        if self.own.is_rewarded:
            yield "rew", 1.0 if reward is None else reward[:, :1]

    def _of_forecast(self) -> Iterator[Cue]:
        baseline = self.baseline
        usual_error = baseline.factor
        over_long_mean = self.level - self._means(self.past.adjusted, self.own.lengths[-1:])[0]
        rise = self.level - self.past.levels[self.latest, None]
        yield "lead", self.steps
        yield "the anchor's deviation", baseline.deviation / usual_error
        yield "the anchor's trend", rise / baseline.deviation
        yield "the anchor's effects", self.effects / usual_error
        yield "the anchor's level", over_long_mean / usual_error
        yield "the anchor's forecast", (over_long_mean + self.effects) / usual_error

    def _of_calendar(self) -> Iterator[Cue]:
        for clock in self.own.clocks:
            yield clock.label, self.run.readings(clock, self.latest, self.steps)
        if self.own.shared:
            yield from self.own.shared.in_other_years(self.run.days(self.latest, self.steps))

    def _of_known_inputs(self) -> Iterator[Cue]:
        rows = self.rows
        lengths = np.unique([self._shortest_cycle, self.own.lengths[-2]])
        for at, window in enumerate(rows.layout.known_windows):
            name = rows.layout.names[window]
            track = rows.features.tracks[window]
            path = np.column_stack([rows.windows[:, window, -1], rows.known_ahead[..., at]])
            value = path[:, self.leads]
            yield f"{name}", value
            yield f"{name} less its last step's", value - path[:, np.maximum(self.leads - 1, 0)]
            yield f"{name} less the origin's", value - path[:, :1]
            for length, mean in zip(lengths, self._means(track, lengths), strict=True):
                yield f"{name} less its mean of {length}", value - mean
            for period in self.own.periods:
                before = self._at(track, self._same_phase(period))
                yield f"{name} less its last cycle's of {period}", value - before

    def _of_past_inputs(self) -> Iterator[Cue]:
        layout = self.rows.layout
        for at, column in enumerate(layout.common):
            if not column.reads_target and column.track not in layout.known_windows:
                yield column.name, self.rows.common[:, [at]]

    def _of_past(self) -> Iterator[Cue]:
        """Yield distances on the scale. An *adjusted* value is without the seasons and effects."""
        past = self.past
        term = self.baseline.term
        lengths = self.own.lengths
        yield "last value", self._at(past.scaled, _NOW) - term
        for back in range(_N_LATEST):
            yield f"adjusted value {back} back", self._at(past.adjusted, _NOW - back) - self.level
        for length, mean in zip(lengths, self._means(past.adjusted, lengths), strict=True):
            yield f"adjusted mean of {length}", mean - self.level
        for length, mean in zip(lengths, self._means(past.scaled, lengths[:4]), strict=False):
            yield f"mean of {length}", mean - term
        for length, size in zip(lengths, self._means(past.error_sizes, lengths[:4]), strict=False):
            yield f"size of the last {length} errors", size
        latest_effects = self._means(past.effects, _NOW + self._shortest_cycle)[0]
        yield "change in the effects", self.effects - latest_effects
        for period in self.own.periods:
            yield from self._of_earlier_cycles(period)
        for period in self.own.periods[:1]:
            whole = self._at(past.scaled, -np.arange(period))
            yield f"highest of {period}", np.fmax.reduce(whole, axis=1, keepdims=True) - term
            yield f"lowest of {period}", np.fmin.reduce(whole, axis=1, keepdims=True) - term

    def _of_earlier_cycles(self, period: int) -> Iterator[Cue]:
        """Yield what has come in the target's phase."""
        past = self.past
        term = self.baseline.term
        steps = self._same_phase(period) - period * np.arange(_N_CYCLES)[:, None, None]
        values = self._at(past.scaled, steps)
        adjusted = self._at(past.adjusted, steps)
        change = self._at(past.scaled, _NOW) - self._at(past.scaled, _NOW - period)
        yield f"value in the last cycle of {period}", values[0] - term
        yield f"value in the last cycle of {period}, moved on", values[0] + change - term
        yield f"mean in the cycles of {period}", _mean(values) - term
        yield f"adjusted value in the last cycle of {period}", adjusted[0] - self.level
        yield f"adjusted mean in the cycles of {period}", _mean(adjusted) - self.level
        yield f"error in the cycles of {period}", _mean(self._at(past.departures, steps))

    @property
    def _shortest_cycle(self) -> int:
        return min(self.own.periods, default=_LENGTHS[0])

    def _same_phase(self, period: int) -> np.ndarray:
        """Return the latest row in the phase of each target, in steps from the origin."""
        return -(-self.steps % period)

    def _at(self, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return values so many steps from each origin, which are 0 or fewer."""
        found = values.take(self.latest[:, None] + steps, mode="clip")
        return np.where(-steps <= self.n_before[:, None], found, np.nan)

    def _means(self, values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the means of so many latest values, as (length, origin, 1)."""
        return running.latest_means(values, self.latest, self.n_before, lengths)[..., None]


def _mean(values: np.ndarray) -> np.ndarray:
    """Return the mean along the first axis, and NaN where nothing is known."""
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(is_known, values, 0.0).sum(axis=0) / is_known.sum(axis=0)
