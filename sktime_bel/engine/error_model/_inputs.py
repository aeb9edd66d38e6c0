"""What the error model is shown: the row, how much it has been moving, and the forecast.

Each input is free of the series' unit, and compressed so that a storm stays of order 1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.engine._sample_sizes import sample
from sktime_bel.engine.features import Layout
from sktime_bel.engine.guidance import Blend
from sktime_bel.engine.row_model import Gaussian, Rows
from sktime_bel.state import Part

# Added to a step's size, as a share of the usual one, so that a step of 0 has a logarithm.
_STILL = 0.3
# So that a flat stretch cannot leave the intervals with no width at all.
_LEAST_ACTIVITY = 0.2
# The deviation of a normal step's size, over its mean.
_STEP_VARIATION = np.sqrt(np.pi / 2 - 1)
# After the noise had tripled, 90% intervals covered 0.852 with none of these and 0.885 with 4.
_STANDARD_ERRORS = 4.0
# A column is nearly as it stands up to so many deviations, and its logarithm counts beyond.
_KNEE = 2.0
# Inputs are of order 1. One that hardly varies must not be magnified until it matters.
_LEAST_DEVIATION = 0.3
# An input is held within this share of its fitted range beyond that range.
_MARGIN = 0.25
# Guidance that is so many deviations above its mean forecasts a storm.
_VERY_HIGH = 1.5
# So many rows give means and deviations to about a hundredth.
_ENOUGH_ROWS = 20_000
# Regressors leave out a column that follows from the others, so it must not count as far out.
_LEAST_VARIANCE = 0.01


@dataclass
class Standardiser(Part):
    """Centres and scales the inputs along the last axis, and holds them near what was seen."""

    mean: np.ndarray
    deviation: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, inputs: np.ndarray) -> Self:
        # The origins go first, since NumPy is slow to reduce many short rows.
        low = np.fmin.reduce(np.fmin.reduce(inputs).reshape(-1, inputs.shape[-1]))
        high = np.fmax.reduce(np.fmax.reduce(inputs).reshape(-1, inputs.shape[-1]))
        inputs = inputs.reshape(-1, inputs.shape[-1])
        margin = _MARGIN * (high - low)
        odd_stride = 1 + len(inputs) // _ENOUGH_ROWS // 2 * 2
        some = np.nan_to_num(inputs[::odd_stride])
        deviation = np.maximum(some.std(axis=0), _LEAST_DEVIATION)
        return cls(some.mean(axis=0), deviation, low - margin, high + margin)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Standardise in place. An unknown input counts as average."""
        np.maximum(inputs, self.low, out=inputs)
        np.minimum(inputs, self.high, out=inputs)
        inputs -= self.mean
        inputs /= self.deviation
        np.copyto(inputs, 0.0, where=np.isnan(inputs))
        return inputs


@dataclass
class ActivityFactor(Part):
    """A factor on the errors, from the running sizes of the target's steps.

        factor = max(constant + weights · (running sizes / usual sizes), least)

    It is not learned, so it also holds where errors are too few to learn from.
    """

    usual_sizes: np.ndarray
    weights: np.ndarray
    constant: float = 0.0
    least: float = 0.0
    #: A factor whose logarithm is this counts half. A smaller one is mostly chance, which the
    #: mixture would learn to undo, and would then also undo a part of a lasting change.
    chance: float = 0.0

    @classmethod
    def of(cls, layout: Layout, usual_sizes: np.ndarray) -> Self:
        n_sizes = len(layout.activity.half_lives)
        if not layout.policy.corrects_anchor:  # The slowest size alone. The rest is learned.
            rate = np.log(2) / layout.activity.half_lives[-1]
            standard_error = _STEP_VARIATION * np.sqrt(rate / 2)
            chance = _STANDARD_ERRORS * standard_error
            return cls(usual_sizes, np.eye(n_sizes)[-1], least=_LEAST_ACTIVITY, chance=chance)
        if layout.policy.is_structural:
            return cls(np.ones(n_sizes), np.zeros(n_sizes), constant=1.0)
        # The mean of all sizes and of the usual one, which is 1 in an anchor's unit.
        total = layout.policy.usual_step_weight + n_sizes
        ones = np.ones(n_sizes)
        return cls(ones, ones / total, constant=layout.policy.usual_step_weight / total)

    def log(self, rows: Rows) -> np.ndarray:
        """Return the factor's logarithm for each origin."""
        relative = np.nan_to_num(rows.features.activity(rows.latest) / self.usual_sizes, nan=1.0)
        found = np.log(np.maximum(self.constant + relative @ self.weights, self.least))
        return found * found**4 / np.maximum(found**4 + self.chance**4, 1e-300)


@dataclass
class ErrorInputs(Part):
    """The sizes that free the inputs of the series' unit."""

    #: The mean, the deviation and the mean size of a step, each for every windowed column.
    window_scales: np.ndarray
    #: The mean of each running size of the target's steps.
    usual_activity: np.ndarray
    #: The mean and the deviation of each common column, with the lags as changes from the newest.
    column_scales: np.ndarray
    #: Stands in for those inputs of the `_state` that a gap has taken.
    state_filler: Gaussian
    #: Turns the standard columns into some whose sum of squares is a regression's leverage.
    to_leverage: np.ndarray
    blend: Blend | None = None

    @classmethod
    def fit(cls, rows: Rows, blend: Blend | None, passive: bool) -> Self:
        """If the screen is ``passive``, glitches stay in the running sizes, so none is used."""
        layout = rows.layout
        n_rows = len(rows.origins)
        rows = rows.take(sample(np.arange(n_rows), _ENOUGH_ROWS))
        windows = _windows(rows)
        newest = windows[:, :, -1]
        step = _movement(windows).mean(axis=0)
        # An anchor may follow the target so closely that its distance from it hardly varies.
        scales = np.stack([newest.mean(axis=0), np.maximum(newest.std(axis=0), step / 2), step])
        scales[1:] = np.where(scales[1:] > 1e-14 * np.abs(scales[0]), scales[1:], 1.0)
        running = rows.features.activity(rows.latest)
        usual_activity = np.nan_to_num(running).mean(axis=0)
        usual_activity[(usual_activity <= 0) | passive] = np.nan

        changes = _changes(layout, rows.common)
        mean = changes.mean(axis=0)
        deviation = changes.std(axis=0)
        if layout.relative:
            deviation[layout.newest] = scales[1, 0]
        deviation[deviation <= 1e-12 * np.abs(rows.common).max(axis=0)] = np.inf
        to_leverage: np.ndarray = np.empty((len(mean), 0))
        if (
            not layout.policy.corrects_anchor
        ):  # The weights already allow for a correction's errors.
            z = (changes - mean) / deviation
            precision = np.linalg.inv(z.T @ z / len(z) + _LEAST_VARIANCE * np.eye(len(mean)))
            to_leverage = np.linalg.cholesky(precision / n_rows)
        return cls(
            window_scales=scales,
            usual_activity=usual_activity,
            column_scales=np.stack([mean, deviation]),
            state_filler=Gaussian.fit(_state(windows, scales, running / usual_activity)),
            to_leverage=to_leverage,
            blend=blend,
        )

    def common(self, rows: Rows, ignoring_gaps: bool = False) -> np.ndarray:
        """Return the inputs that all leads share: the state, the columns, and the inputs' past.

        A filled row looks calm. So unless rows are taken ``ignoring_gaps``, the movement that rests
        on filled values is estimated, and what a row does show is the least that there has been.
        """
        running = rows.features.activity(rows.latest)[:, : len(self.usual_activity)]
        state = _state(_windows(rows), self.window_scales, running / self.usual_activity)
        if rows.missing.any() and not ignoring_gaps:
            estimate = np.where(_rests_on_gaps(rows, running.shape[1]), np.nan, state)
            self.state_filler.fill(estimate)
            state = np.maximum(estimate, state)
        columns = _KNEE * np.arcsinh(self._standard_columns(rows) / _KNEE)
        mean, deviation, step = self.window_scales[:, 1:, None]
        of_inputs = rows.features.input_activity(rows.origins)
        of_inputs[..., :-1] = np.arcsinh((of_inputs[..., :-1] - mean) / deviation)
        of_inputs[..., -1:] = np.log(of_inputs[..., -1:] / step + _STILL)
        return np.column_stack([state, columns, of_inputs.reshape(len(state), -1)])

    def common_names(self, layout: Layout) -> list[str]:
        target, *inputs = windowed = layout.names[: len(layout.windowed)]
        names = [f"{kind}({n})" for kind in ("level", "extremity", "movement") for n in windowed]
        names += [f"{kind}({target})" for kind in ("step", "activity", "slow_activity")]
        for column, base in zip(layout.common, _bases(layout), strict=True):
            names.append(column.name if base < 0 else f"{column.name}-{layout.common[base].name}")
        return names + [
            f"{kind}({n})" for n in inputs for kind in ("recent", "earlier", "activity")
        ]

    def per_lead(
        self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray, reward: np.ndarray | None
    ) -> np.ndarray:
        """Return each lead's inputs as (origin, lead, input), given standardised forecasts."""
        mean, deviation, _ = self.window_scales[:, 0]
        newest = _windows(rows)[:, 0, -1:]
        level = np.arcsinh((forecasts - mean) / deviation)
        change = np.arcsinh(4 * (forecasts - newest) / deviation)
        inputs = [level, np.abs(level), level**2, change, np.abs(change)]
        for guide in self.blend.guides if self.blend else ():
            readings = list(guide.read(rows, leads, all_terms=False))
            cover = np.column_stack([reading.cover for reading in readings])
            value = cover * np.column_stack([reading.terms[0] for reading in readings])
            high = np.maximum(value, 0.0)
            inputs += [cover, value, high, high * level, np.maximum(value - _VERY_HIGH, 0.0)]
        if reward is not None:
            inputs.append(np.broadcast_to(np.arcsinh(reward - 1), level.shape))
        return np.stack(inputs, axis=2)

    def per_lead_names(self, rewarded: bool) -> list[str]:
        of_response = "level", "extremity", "squared_level", "change", "size_of_change"
        of_guidance = "guided", "guidance", "high", "level(r_a)*high", "very_high"
        names = [f"{kind}(r_a)" for kind in of_response]
        for guide in self.blend.guides if self.blend else ():
            names += [f"{kind}({guide.name})" for kind in of_guidance]
        return [*names, "rew"] if rewarded else names

    def log_narrowing(self, rows: Rows, leads: np.ndarray) -> np.ndarray:
        """Return, as (origin, lead), the logarithm of the factor that guidance puts on errors."""
        if self.blend is None:
            return np.zeros((len(rows.origins), 1))
        return self.blend.log_narrowing(rows, leads)

    def leverage(self, rows: Rows) -> np.ndarray:
        """Return the variance that a linear fit adds, at each row, to an error of 1."""
        terms = self._standard_columns(rows) @ self.to_leverage
        return np.einsum("ij,ij->i", terms, terms)

    def _standard_columns(self, rows: Rows) -> np.ndarray:
        mean, deviation = self.column_scales
        return (_changes(rows.layout, rows.common) - mean) / deviation


def _windows(rows: Rows) -> np.ndarray:
    """Return the windows, with the target's in the unit in which errors are measured."""
    windows = rows.windows
    lags = windows[:, 0]
    target = rows.features.anchor.in_error_unit(lags, rows.latest)
    return windows if target is lags else np.concatenate([target[:, None], windows[:, 1:]], axis=1)


def _state(windows: np.ndarray, scales: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Describe each windowed column by its level, and by how much it has been moving.

    The inputs are each level, its size, each window's mean step, the target's latest step, and the
    ``running`` sizes of the target's steps.
    """
    mean, deviation, step = scales
    level = np.arcsinh((windows[:, :, -1] - mean) / deviation)
    latest = _movement(windows[:, :1, -2:]) / step[0]
    moves = np.column_stack([_movement(windows) / step, latest, np.nan_to_num(running, nan=1.0)])
    return np.column_stack([level, np.abs(level), np.log(moves + _STILL)])


def _rests_on_gaps(rows: Rows, n_running: int) -> np.ndarray:
    """Mark the inputs of the `_state` that filled values make too small."""
    gaps = rows.layout.windows(rows.missing)
    level = np.zeros(gaps.shape[:2], dtype=bool)
    size_of_level = gaps[:, :, -1]
    mean_step = gaps.any(axis=2)
    latest_step = gaps[:, :1, -2:].any(axis=2)
    running = np.zeros((len(gaps), n_running), dtype=bool)
    return np.column_stack([level, size_of_level, mean_step, latest_step, running])


def _movement(windows: np.ndarray) -> np.ndarray:
    """Return the mean size of the steps in each window."""
    total = np.zeros(windows.shape[:2])
    for lag in range(1, windows.shape[2]):
        total += np.abs(windows[:, :, lag] - windows[:, :, lag - 1])
    return total / max(windows.shape[2] - 1, 1)


def _changes(layout: Layout, common: np.ndarray) -> np.ndarray:
    """Lags are nearly collinear, and gradient steps would be slow to find their differences."""
    bases = _bases(layout)
    return common - common.take(bases, axis=1) * (bases >= 0)


def _bases(layout: Layout) -> np.ndarray:
    """Return the column that each is seen as a change from, or -1: the newest of its series."""
    columns = np.arange(len(layout.common))
    in_window = columns < layout.window_length * len(layout.windowed)
    newest = np.where(in_window, columns - columns % layout.window_length + layout.newest, -1)
    newest[layout.levels] = layout.newest
    return np.where(newest == columns, -1, newest)
