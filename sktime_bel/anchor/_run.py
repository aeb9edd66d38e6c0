"""The structural anchor over the rows of a panel, and its forecasts from any of them."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from sktime_bel.anchor._anchor import AnchorRun
from sktime_bel.anchor._baseline import LinkedBaseline
from sktime_bel.anchor._calendar import Steps, chosen_cycles, date_clocks
from sktime_bel.anchor._clocks import STEP, Clock
from sktime_bel.anchor._estimate import share_of_guess
from sktime_bel.anchor._structure import Structure
from sktime_bel.context import Sources
from sktime_bel.kernels import anchor as kernel
from sktime_bel.kernels import anchor_forecasts
from sktime_bel.kernels.terms import CENTRE
from sktime_bel.panels import Panel, Schema

# On the logarithm, a deviation grows with the lead by this much at most.
_MOST_GROWTH = 1.5
# The level for this horizon of the bank hardly follows a single value.
_SLOW_HORIZON = 2


class Past(NamedTuple):
    """What the anchor has made of each row, on its scale. Where there is no amount, it is NaN."""

    scaled: np.ndarray
    #: The sum of the shifts of level so far. The next two are without it.
    shifts: np.ndarray
    levels: np.ndarray
    adjusted: np.ndarray
    #: The seasons and effects, which an adjusted value is without.
    effects: np.ndarray
    #: The distance from those and a slow level.
    departures: np.ndarray
    #: Of one step.
    error_sizes: np.ndarray


class StructuralRun(AnchorRun):
    anchor: Structure

    def __init__(self, anchor: Structure, rows: Panel) -> None:
        super().__init__(anchor, rows)
        own = self.anchor
        self.scaled = own.scales.forward(rows.column(0))
        self.design = own.blueprint.terms.design(rows)
        self._learns = bool((rows.last_steps > own.level.settings[:, kernel.FITTED_UNTIL]).any())
        self._level_after = own.level.copied()
        self._regression_after = own.regression.copied(self._learns)
        self.tracks = kernel.follow(
            self.design,
            self.scaled,
            own.blueprint.bank.for_forecasts,
            self._level_after.arrays(),
            self._regression_after.arrays(),
            1 / own.blueprint.longest_period,
        )

    @cached_property
    def after(self) -> Structure:
        nowhere = np.empty((0, 0), dtype=np.int64)
        _, zeros = self.anchor.zeros.follow(
            self.rows, self._of_amounts, nowhere.ravel(), nowhere, np.empty((0, 0, 0))
        )
        return self.anchor.but(
            level=self._level_after, regression=self._regression_after, zeros=zeros
        )

    @cached_property
    def _of_amounts(self) -> np.ndarray:
        """The target, in those series whose zeros have a model of their own."""
        return np.where(
            self.rows.each(self.anchor.scales.is_amount), self.rows.values[:, 0], np.nan
        )

    @cached_property
    def past(self) -> Past:
        main = self.tracks.main
        shifts = main[:, kernel.T_SHIFTS]
        values = main[:, kernel.T_VALUE]
        return Past(
            scaled=self.scaled,
            shifts=shifts,
            levels=self.tracks.horizons[:, 0, kernel.H_LEVEL] - shifts,
            adjusted=values - shifts,
            effects=self.scaled - values,
            departures=values - self.tracks.horizons[:, _SLOW_HORIZON, kernel.H_LEVEL],
            error_sizes=np.abs(main[:, kernel.T_ERROR]),
        )

    def cycles(self) -> tuple[list[int], list[Clock]]:
        """Return the periods of the seasons in steps, and the clocks on which those depend."""
        blueprint = self.anchor.blueprint
        steps = Steps.of(self.rows)
        cycles = chosen_cycles(steps, blueprint.periods, self.rows.sizes.max())
        cycles = [cycle for cycle in cycles if cycle.clock in blueprint.terms.seasons]
        return [cycle.period for cycle in cycles], date_clocks(cycles, steps)

    def readings(self, clock: Clock, positions: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return what a clock reads so many steps on, as (position, lead)."""
        if clock.name == STEP:
            return (self.rows.steps(positions)[:, None] + steps) % clock.size
        days, of_step = np.unique(self.days(positions, steps), return_inverse=True)
        return clock.read(days)[of_step].reshape(steps.shape)

    def days(self, positions: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return the times so many steps on, in days since 1970."""
        rows = self.rows
        assert rows.timetable is not None
        places = rows.timetable.zeros[rows.ids[rows.series_at(positions)]] + rows.steps(positions)
        return rows.timetable.days.take(places[:, None] + steps, mode="clip")

    def share_of_terms(self) -> float:
        """Return the share of the variance on the scale that the regression's terms explain."""
        is_seen = ~np.isnan(self.scaled)
        if is_seen.sum() < 2:
            return 0.0
        explained = self.tracks.main[is_seen, kernel.T_EXPLAINED]
        return float(explained.var() / max(self.scaled[is_seen].var(), 1e-300))

    def sources(self, columns: list[int], schema: Schema) -> Sources:
        sources = super().sources(columns, schema)
        units = self.rows.each(self.anchor.answer_units)
        main = self.tracks.main
        level = self.tracks.horizons[:, 0, kernel.H_LEVEL]
        slopes = self.tracks.horizons[:, 0, kernel.H_SLOPES :]
        # A zero says nothing of the amounts, so the models see the level in its place.
        accepted = np.where(self._of_amounts == 0, level, main[:, kernel.T_ACCEPTED])
        shifts = main[:, kernel.T_SHIFTS]
        sources.rows.values[:, 0] = (accepted - shifts) / units
        next_rise = slopes @ self.anchor.blueprint.bank.dampings
        return sources._replace(
            with_outliers=main[:, kernel.T_VALUE] / units,
            trend=((level - shifts) / units, next_rise / units),
        )

    def baseline(
        self,
        positions: np.ndarray,
        steps: np.ndarray,
        leads: np.ndarray,
        inputs: np.ndarray,
        shift: Any,
        offset: Any,
    ) -> LinkedBaseline:
        own = self.anchor
        series = self.rows.series_at(positions)[:, None]
        units = own.answer_units[series]
        level, log_variance = self._levels(positions, steps)
        effects, of_effects = self._effects(positions, steps, inputs)
        term = level + effects + units * shift
        if (steps != leads).any():  # The row model knows what the estimated steps leave unknown.
            _, log_variance = self._levels(positions, np.broadcast_to(leads, steps.shape))

        variance = self._with_few_errors(
            positions, steps, leads, self._levelled_off(positions, term, log_variance)
        )
        # The effects' error counts twice: the fitting rows' errors were smaller by as much.
        variance += 2 * of_effects * own.level.settings[series, kernel.NOISE]

        record = self.tracks.main[positions, kernel.T_RECORD, None]
        return LinkedBaseline(
            term=term,
            level=level + units * shift,
            factor=units,
            link=own.scales.link(series, np.maximum(record, term)),
            deviation=np.sqrt(variance) + 1e-12,
            find_chance_of_zero=partial(self._chance_of_zero, positions, steps, inputs),
        )

    def targets(self, origins: np.ndarray, leads: Any) -> np.ndarray:
        positions = origins.ravel()
        steps = np.broadcast_to(leads, (len(positions), np.size(leads)))
        steps = np.minimum(steps, self.rows.rows_after(positions)[:, None])
        targets = positions[:, None] + steps
        inputs = np.empty((*steps.shape, 0))
        if self._learns:  # Else every target's effects are in the tracks.
            inputs = self.design.inputs[targets]
        forecasts = self._levels(positions, steps)[0] + self._effects(positions, steps, inputs)[0]
        units = self.anchor.answer_units[self.rows.series_at(positions), None]
        answers = (self.scaled[targets] - forecasts) / units
        has_no_level = self.tracks.main[positions, kernel.T_N_SEEN, None] < 0
        is_blank = has_no_level | self._is_flat(positions)[:, None]
        answers[(self._of_amounts[targets] == 0) | (is_blank & ~np.isnan(answers))] = 0.0
        return answers.reshape(np.broadcast(origins, leads).shape)

    def amounts(self, values: np.ndarray, positions: np.ndarray) -> np.ndarray:
        is_amount = self.anchor.scales.is_amount[self.rows.series_at(positions)]
        has_no_level = self.tracks.main[positions, kernel.T_N_SEEN] < 0
        is_blank = (values.T == 0) & is_amount | has_no_level | self._is_flat(positions)
        return np.where(is_blank, np.nan, values.T).T

    def _is_flat(self, positions: np.ndarray) -> np.ndarray:
        """Mark the rows of a pool's series that have never moved. They teach nothing of errors."""
        is_pool = self.anchor.blueprint.usual is not None
        return is_pool & (self.anchor.naive_sizes[self.rows.series_at(positions)] == 0)

    def held_back(self, positions: np.ndarray) -> np.ndarray:
        tracks = self.tracks.main[positions]
        is_outlier = tracks[:, kernel.T_SURPLUS] != 0
        return np.where(is_outlier, tracks[:, kernel.T_VALUE] - tracks[:, kernel.T_ACCEPTED], 0.0)

    def has_begun(self, positions: np.ndarray) -> np.ndarray:
        series = self.rows.series_at(positions)
        n_zeros = np.append(0, np.cumsum(self._of_amounts == 0))
        has_zero = n_zeros[positions + 1] > n_zeros[self.rows.firsts[series]]
        return has_zero | (self.tracks.main[positions, kernel.T_N_SEEN] >= 0)

    def rise(self, positions: np.ndarray, steps: Any) -> np.ndarray:
        later = self._levels(positions, np.broadcast_to(steps, positions.shape)[:, None])[0][:, 0]
        now = self.tracks.horizons[positions, 0, kernel.H_LEVEL]
        return (later - now) / self.anchor.answer_units[self.rows.series_at(positions)]

    def answer_bounds(self, low: np.ndarray, high: np.ndarray) -> tuple[Any, Any]:
        return -np.inf, np.inf

    def neutral_inputs(self, usual: np.ndarray) -> np.ndarray:
        neutral = usual.copy()
        for group in self.anchor.blueprint.zero_model.terms.inputs:
            neutral[group.input] = group.terms[0, CENTRE]
        return neutral

    def _levelled_off(
        self, positions: np.ndarray, term: np.ndarray, log_variance: np.ndarray
    ) -> np.ndarray:
        """Return the variance. On a curved scale it levels off, at a few times the level.

        Any more would put nearly all outcomes at 0, and the mean far above them.
        """
        powers = self.anchor.scales.powers[self.rows.series_at(positions), None]
        first = np.exp(self.tracks.horizons[positions, 0, kernel.H_VARIANCE, None] / 2)
        most = _MOST_GROWTH * np.maximum(1 + powers * term, 0.1) / np.maximum(1 - powers, 1e-9)
        return (first + most * np.tanh((np.exp(log_variance / 2) - first) / most)) ** 2

    def _with_few_errors(
        self, positions: np.ndarray, steps: np.ndarray, leads: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """Return the filters' variance with what makes up for their having seen few errors."""
        own = self.anchor
        series = self.rows.series_at(positions)[:, None]
        n_errors = np.maximum(self.tracks.main[positions, kernel.T_N_SEEN, None], 0)
        fitted = kernel.SQUARE_OF_SIZE * own.answer_units[series] ** 2
        share = share_of_guess(n_errors)
        growth = (1 + np.maximum(leads, 1)) / 2  # Midway between noise and a random walk.
        variance = (1 - share) * variance + share * fitted * growth
        variance *= 1 + 1 / (n_errors + 1)  # The size itself is unsure.

        naive = kernel.SQUARE_OF_SIZE * own.naive_sizes[series] ** 2
        share = share_of_guess(np.maximum(n_errors - own.freedom[series], 0))
        last_fitted = own.level.settings[series, kernel.FITTED_UNTIL]
        is_new = self.rows.steps(positions)[:, None] + steps > last_fitted
        return variance + is_new * share * np.maximum(naive - fitted, 0.0) * np.sqrt(growth)

    def _levels(self, positions: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the level so many steps on, and the logarithm of the error's variance."""
        bank = self.anchor.blueprint.bank
        levels, log_variances = anchor_forecasts.levels(
            self.tracks, bank.dampings, bank.leads, _whole(positions), _whole(steps)
        )
        # Past the series' record, a trend goes on straight in its own unit.
        now = self.tracks.horizons[positions, 0, kernel.H_LEVEL]
        top = np.maximum(self.tracks.main[positions, kernel.T_RECORD], now)
        origins, at = np.nonzero(levels > top[:, None])
        if len(origins):
            series = self.rows.series_at(positions[origins])
            link = self.anchor.scales.link(series, top[origins])
            levels[origins, at] = self.anchor.scales.link(series).forward(
                link.back(levels[origins, at])
            )
        return levels, log_variances

    def _effects(self, positions: np.ndarray, steps: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Return the effects and the seasons so many steps on, and then the effects' variance."""
        own = self.anchor
        order = positions.argsort(kind="stable")
        found = np.empty((2, *steps.shape))
        anchor_forecasts.write_effects(
            self.design,
            self.scaled,
            self.tracks,
            replace(own.level, seasons=own.level.seasons.copy()).arrays(),
            own.regression.copied(self._learns).arrays(),
            *_in_order(order, positions, steps, inputs),
            np.zeros((2, own.regression.columns.shape[2])),
            found[0],
            found[1],
        )
        return found[:, order.argsort()]

    def _chance_of_zero(self, positions: np.ndarray, steps: np.ndarray, inputs: np.ndarray) -> Any:
        y = self._of_amounts
        if not (self.anchor.zeros.is_active.any() or (y == 0).any()):
            return 0.0
        order = positions.argsort(kind="stable")
        chances, _ = self.anchor.zeros.follow(
            self.rows, y, *_in_order(order, positions, steps, inputs)
        )
        has_no_amount = self.tracks.main[positions, kernel.T_N_SEEN, None] < 0
        return np.where(has_no_amount, 1.0, chances[order.argsort()])


def _whole(numbers: np.ndarray) -> np.ndarray:
    """Return the one kind of array that the kernels are compiled for."""
    return np.array(numbers, dtype=np.int64, order="C")


def _in_order(
    order: np.ndarray, positions: np.ndarray, steps: np.ndarray, inputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    inputs = inputs[order] if inputs.size else np.empty((*steps.shape, 0))
    return _whole(positions[order]), _whole(steps[order]), np.ascontiguousarray(inputs)
