"""Keeping glitches from the models, and following an event that they have never seen."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sktime_bel.distributions import Support
from sktime_bel.engine.screen import _yearly
from sktime_bel.engine.screen._domain import Domain
from sktime_bel.engine.screen._limits import fitted_limits, open_limits, without_fill_values
from sktime_bel.kernels import screen as kernel
from sktime_bel.panels import Panel, PerSeries, Ragged

# A column starts at the median of so many values, since the very first may be a glitch.
_FIRST_VALUES = 5
# An input that is known ahead is far from a value at so many times that value, or its range.
_FAR_OUT = 4.0


class Findings(NamedTuple):
    """What the screen found at each position."""

    #: As (position, column): the verdicts of `kernels.screen`.
    verdicts: np.ndarray
    #: The shift of level that is taken off the target.
    offsets: np.ndarray
    #: As (position, column): how far off the value that is seen is, if an undecided jump is real.
    jumps: np.ndarray
    #: During an event, the size of the target's recent moves, with their sign; else 0.
    events: np.ndarray
    #: Whether any of that disturbs a series that has never been negative.
    stays_positive: np.ndarray

    @property
    def set_aside(self) -> np.ndarray:
        return self.verdicts >= kernel.FALSE

    @property
    def undecided(self) -> np.ndarray:
        return self.verdicts == kernel.UNDECIDED


@dataclass
class Screen(PerSeries):
    """What each column of each series can be believed to do, judged by its fitting rows."""

    #: As (series, column, part), laid out as `kernels.screen` says.
    limits: np.ndarray
    #: The same for the state before the first row that the screen is given.
    state: np.ndarray
    #: The target's lone values of the last two years, or of all fitting rows. See `_yearly`.
    spikes: np.ndarray
    domain: Domain
    #: The length of a step in days. Without dates it is taken for one.
    step_days: float
    #: The inputs whose limits are physical, so that a jump past them is hardly ever real.
    physical: list[int]
    #: If so, every value stands as it is, and the screen only raises its alarms.
    passive: bool = False
    #: Whether a shift of level is taken off the target.
    shifts: bool = True

    @classmethod
    def fit(
        cls,
        rows: Panel,
        *,
        active: bool = True,
        bounds: tuple[float, float] | None = None,
        amounts: bool = True,
    ) -> "Screened":
        """Screen new series. Unless ``active``, all is accepted. `Domain` explains the rest."""
        limits = open_limits(rows.n_series, len(rows.schema.names))
        physical: list[int] = []
        if active:
            limits, physical = fitted_limits(rows)
        screen = cls(
            limits=limits,
            state=_first_state(rows, limits),
            spikes=np.empty((rows.n_series, 0, 2)),
            domain=Domain(Support(), np.empty(0)),  # It rests on the findings.
            step_days=rows.step_days or 1.0,
            physical=physical,
        )
        findings = screen._scan(rows, screen.state.copy())
        # With hindsight, the first of two yearly values is accepted too.
        screen.spikes = screen._spike_table(rows, findings)
        screened = screen._applied(rows, findings)
        accepted = rows.column(0).where(~np.isnan(screened.rows.values[:, 0]))
        screen.domain = Domain.fit(accepted, rows.schema.quantity, bounds, amounts)
        return screened

    def apply(self, rows: Panel) -> "Screened":
        """Screen the rows that follow the state. The screen stays as it is."""
        return self._applied(rows, self._scan(rows, self.state.copy()))

    def past(self, rows: Panel) -> "Screen":
        """Return the screen with its state moved past these rows."""
        state = self.state.copy()
        findings = self._scan(rows, state)
        if not (findings.verdicts.any() or self.spikes.size):
            return self.but(state=state)
        new = self._spike_table(rows, findings)
        spikes = _yearly.joined(self.spikes, new, rows.last_steps + 1, self.step_days)
        return replace(self, state=state, spikes=spikes)

    def restarted(self, rows: Panel) -> "Screen":
        """Return the screen with its state begun anew at the first of these rows."""
        return replace(self, state=_first_state(rows, self.limits))

    def _scan(self, rows: Panel, state: np.ndarray) -> Findings:
        """Judge each column, the target last, and move the state past the rows in place."""
        schema = rows.schema
        n_rows, n_columns = rows.values.shape
        verdicts = np.zeros((n_columns, n_rows), np.int8)
        jumps = np.zeros((n_columns, n_rows))
        tracks = np.empty((len(kernel.TRACKED), n_rows))
        offsets, open_jumps, events, last_values = tracks
        # An input's real jump, such as a promotion, may be the cause of the target's.
        target_excused = np.zeros(n_rows, dtype=bool)
        never = np.zeros(n_rows, dtype=bool)
        for at in reversed(range(n_columns)):
            if at in schema.guidance_columns:
                continue
            column = rows.column(at)
            if at in schema.known:  # A plan may jump, so only a lone value far out is set aside.
                previous = column.previous(state[:, at, kernel.LAST])
                verdicts[at, _is_typo(column, previous, self.limits[:, at])] = kernel.FALSE
                moves = np.abs(column.values - previous)
                target_excused |= moves > column.each(self.limits[:, at, kernel.USUAL])
                state[:, at, kernel.LAST] = column.values[rows.lasts]
                continue
            excused = never if at else target_excused
            kernel.judge(
                column.values, rows.offsets, excused, self.limits, state, at, verdicts[at], tracks
            )
            if at not in self.physical:
                jumps[at] = open_jumps
            target_excused |= verdicts[at] == kernel.CONFIRMS

        is_disturbed = (offsets != 0) | (events != 0) | jumps.any(axis=0)
        lowest = np.minimum(
            last_values + np.minimum(open_jumps, 0), rows.each(self.limits[:, 0, kernel.LOW])
        )
        return Findings(verdicts.T, offsets, jumps.T, events, is_disturbed & (lowest >= 0))

    def _applied(self, given: Panel, findings: Findings) -> "Screened":
        if findings.verdicts.any():
            self._accept_yearly(given, findings)
        if self.passive or not self.shifts:
            findings = findings._replace(offsets=np.zeros_like(findings.offsets))
        if self.passive:  # The other reading of a jump is then the level before it.
            verdicts = np.zeros_like(findings.verdicts)
            return Screened(
                given, given, findings._replace(verdicts=verdicts, jumps=-findings.jumps), self
            )
        rows = given
        if findings.verdicts.any() or findings.offsets.any():
            set_aside = findings.set_aside
            for part, parent in rows.schema.parents.items():
                set_aside[:, parent] |= set_aside[:, part]
            rows = rows.with_values(np.where(set_aside, np.nan, rows.values))
            rows.values[:, 0] -= findings.offsets
        return Screened(given, rows, findings, self)

    def _spike_table(self, rows: Panel, findings: Findings) -> np.ndarray:
        positions, spikes = self._spikes(rows, findings)
        return _yearly.spike_table(rows.n_series, rows.series_at(positions), spikes)

    def _accept_yearly(self, rows: Panel, findings: Findings) -> None:
        positions, spikes = self._spikes(rows, findings)
        if len(positions):
            recurs = _yearly.recurs(rows.series_at(positions), spikes, self.spikes, self.step_days)
            findings.verdicts[positions[recurs], 0] = kernel.ACCEPTED
            findings.jumps[positions[recurs], 0] = 0.0

    def _spikes(self, rows: Panel, findings: Findings) -> tuple[np.ndarray, np.ndarray]:
        """Return where an ordinary series has a lone value, and each one's step and jump."""
        is_lone = (findings.verdicts[:, 0] >= kernel.LONE) & (findings.jumps[:, 0] != 0)
        positions = np.flatnonzero(is_lone)
        positions = positions[self.limits[rows.series_at(positions), 0, kernel.SHIFTS] > 0]
        return positions, np.column_stack([rows.steps(positions), findings.jumps[positions, 0]])


@dataclass
class Screened:
    """Rows as they were given, and as the models may see them."""

    given: Panel
    #: With NaN for what is set aside, and the target less any shift.
    rows: Panel
    findings: Findings
    #: The screen before the first row.
    screen: Screen

    def with_screen(self, screen: Screen) -> "Screened":
        """Return the same rows from a screen that differs only in how it uses its findings."""
        changes_shifts = screen.shifts != self.screen.shifts
        if screen.passive or (changes_shifts and (screen.shifts or self.findings.offsets.any())):
            return screen.apply(self.given)
        return replace(self, screen=screen)

    def support(self, positions: np.ndarray, window_length: int) -> Support:
        """Return the support at each position. An assumed bound that its window breaks is open."""
        series = self.rows.series_at(positions)
        domain = self.screen.domain
        support = domain.support.take(series)
        is_assumed = domain.is_assumed[series]
        if is_assumed.any():
            window = positions - np.arange(window_length)[:, None]
            window = np.maximum(window, self.rows.firsts[series])
            lags = self.rows.values[window, 0] + self.findings.offsets[window]
            support.low[is_assumed & (lags < support.low).any(axis=0)] = -np.inf
            support.high[is_assumed & (lags > support.high).any(axis=0)] = np.inf
        # No shift and no widening takes a series below 0.
        support.low[self.findings.stays_positive[positions] & (support.low < 0)] = 0.0
        return support

    def decisions(self, n_known: np.ndarray, delay: int = 0) -> np.ndarray:
        """Return when a value after each series' known rows shows that the last was real."""
        positions, columns = np.nonzero(self.findings.verdicts == kernel.CONFIRMS)
        is_new = self.rows.rows_before(positions) >= n_known[self.rows.series_at(positions)]
        return (self.rows.arrivals(positions) + delay * (columns == 0))[is_new]


def _is_typo(column: Ragged, previous: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Mark the values that no plan would hold: far from the fitted ones, and from the last."""
    # Nothing is known of an input that has hardly moved.
    usual_range = column.each(np.where(limits[:, kernel.RANGE], limits[:, kernel.RANGE], np.inf))
    nearest = np.clip(
        column.values, *(column.each(limits[:, end]) for end in (kernel.LOW, kernel.HIGH))
    )
    is_typo = np.ones(len(previous), dtype=bool)
    for other in (nearest, np.where(np.isnan(previous), nearest, previous)):
        is_typo &= np.abs(column.values - other) > _FAR_OUT * np.maximum(usual_range, np.abs(other))
    return is_typo


def _first_state(rows: Panel, limits: np.ndarray) -> np.ndarray:
    state = np.zeros((*limits.shape[:2], kernel.STATE_SIZE))
    start_at = [kernel.LAST, kernel.LEVEL, *range(kernel.LATEST, kernel.LATEST + 3)]
    for at in range(limits.shape[1]):
        low = limits[:, at, kernel.LOW]
        high = limits[:, at, kernel.HIGH]
        values = without_fill_values(rows.column(at).observed(), low, high)
        first = values.head(np.full(rows.n_series, _FIRST_VALUES))
        state[:, at, start_at] = first.median()[:, None]
    state[..., kernel.SUSPECT] = np.nan
    state[..., kernel.AGE] = 1.0
    return state
