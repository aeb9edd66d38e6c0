"""What the error model is shown: the row, how much it has been moving, and the forecast."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sktime_bel.context import Layout
from sktime_bel.engine._blend import Blend
from sktime_bel.engine._frame import Frame
from sktime_bel.engine._gaussian import Gaussian
from sktime_bel.engine._guidance import VALUE
from sktime_bel.engine._rows import Rows, sample
from sktime_bel.state import Part

# Added to a step's size, as a share of the usual one, so that a step of 0 has a logarithm.
_STILL = 0.3
# The usual step counts so much in the unit of a panel's errors, and 1 in one series'.
_USUAL_IN_PANEL = 0.1
# So that a flat stretch cannot leave the intervals with no width at all.
_LEAST_UNIT = 0.2
# A column is nearly as it stands up to so many deviations, and its logarithm counts beyond.
_KNEE = 2.0
# Features are of order 1. One that hardly varies must not be magnified until it matters.
_LEAST_DEVIATION = 0.3
# A feature is held within this share of its fitted range beyond that range.
_MARGIN = 0.25
_VERY_HIGH = 1.5  # In deviations of the guidance.
_ENOUGH_ROWS = 20_000
# Regressors leave out a column that follows from the others, so it must not count as far out.
_LEAST_VARIANCE = 0.01
_OF_GUIDANCE = "guided", "guidance", "high", "level(r_a)*high", "very_high"


@dataclass
class Standardiser(Part):
    """Centres and scales the features along the last axis, and holds them near what was seen."""

    mean: np.ndarray
    deviation: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Self:
        features = features.reshape(-1, features.shape[-1])
        low, high = np.fmin.reduce(features), np.fmax.reduce(features)
        some = np.nan_to_num(features[:: 1 + len(features) // _ENOUGH_ROWS // 2 * 2])
        deviation, margin = np.maximum(some.std(axis=0), _LEAST_DEVIATION), _MARGIN * (high - low)
        return cls(some.mean(axis=0), deviation, low - margin, high + margin)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Standardise in place. An unknown feature counts as average."""
        np.minimum(np.maximum(features, self.low, out=features), self.high, out=features)
        features -= self.mean
        features /= self.deviation
        np.copyto(features, 0.0, where=np.isnan(features))
        return features


@dataclass
class Features(Part):
    """The sizes that make features free of the series' unit."""

    #: Mean, deviation and mean absolute step of each windowed column.
    scales: np.ndarray
    #: The mean of each running size of the target's steps. The last is the slowest.
    activity: np.ndarray
    #: Mean and deviation of each shared column, with the lags as changes from the newest.
    columns: np.ndarray
    #: Stands in for the features of the state that a gap has taken.
    filler: Gaussian
    #: Turns those columns into some whose sum of squares is a regression's leverage. With None,
    #: as in formats 1 and 2, errors without an anchor have no unit of their own.
    leverage: np.ndarray | None = None
    blend: Blend | None = None

    @classmethod
    def fit(cls, rows: Rows, passive: bool) -> Self:
        """If the screen is ``passive``, glitches stay in the running sizes, so none is used."""
        frame, n_rows = rows.frame, len(rows.origins)
        rows = rows.take(sample(np.arange(n_rows), _ENOUGH_ROWS))
        windows, running = _windows(frame, rows.latest, rows.shared), frame.activity(rows.latest)
        last, changes = windows[:, :, -1], _changes(frame.layout, rows.shared)
        scales = np.stack([last.mean(axis=0), last.std(axis=0), _movement(windows).mean(axis=0)])
        # An anchor may follow the target so closely that its distance from it hardly varies.
        scales[1] = np.maximum(scales[1], scales[2] / 2)
        scales[1:] = np.where(scales[1:] > 1e-14 * np.abs(scales[0]), scales[1:], 1.0)
        activity = np.nan_to_num(running).mean(axis=0)
        activity[(activity <= 0) | passive] = np.nan
        columns = np.stack([changes.mean(axis=0), changes.std(axis=0)])
        if frame.layout.anchor is not None:
            columns[1, frame.layout.newest] = scales[1, 0]
        columns[1, columns[1] <= 1e-12 * np.abs(rows.shared).max(axis=0)] = np.inf
        z = (changes - columns[0]) / columns[1]
        precision = np.linalg.inv(z.T @ z / len(z) + _LEAST_VARIANCE * np.eye(z.shape[1]))
        filler = Gaussian.fit(_state(windows, scales, running / activity))
        return cls(scales, activity, columns, filler, np.linalg.cholesky(precision / n_rows))

    def shared(self, rows: Rows, as_they_stand: bool = False) -> np.ndarray:
        """Return the features that all leads share: the state, the columns, and the inputs' past.

        A filled row looks calm. So unless rows are taken ``as_they_stand``, the movement that rests
        on filled values is estimated, and what a row does show is the least that there has been.
        """
        frame, positions, shared, lost = rows.frame, rows.latest, rows.shared, rows.lost
        running = frame.activity(positions)[:, : len(self.activity)] / self.activity
        state = _state(_windows(frame, positions, shared), self.scales, running)
        if lost.any() and not as_they_stand:
            gaps = frame.layout.windows(lost)
            level, moves = gaps[:, :, -1], [gaps.any(axis=2), gaps[:, :1, -2:].any(axis=2)]
            never = np.zeros(running.shape, dtype=bool)
            unknown = np.column_stack([np.zeros_like(level), level, *moves, never])
            estimate = np.where(unknown, np.nan, state)
            self.filler.fill(estimate)
            state = np.maximum(estimate, state)
        columns = self._columns(rows) / _KNEE
        inputs, (mean, deviation, step) = (
            frame.input_activity(rows.origins),
            self.scales[:, 1:, None],
        )
        inputs[..., :-1] = np.arcsinh((inputs[..., :-1] - mean) / deviation)
        inputs[..., -1:] = np.log(inputs[..., -1:] / step + _STILL)
        return np.column_stack([state, _KNEE * np.arcsinh(columns), inputs.reshape(len(state), -1)])

    def own(
        self, rows: Rows, leads: np.ndarray, forecasts: np.ndarray, reward: np.ndarray | None
    ) -> np.ndarray:
        """Return each lead's features as (origin, lead, feature), given standard forecasts."""
        mean, deviation, _ = self.scales[:, 0]
        last = _windows(rows.frame, rows.latest, rows.shared)[:, 0, -1:]
        level = np.arcsinh((forecasts - mean) / deviation)
        change = np.arcsinh(4 * (forecasts - last) / deviation)
        own = [level, np.abs(level), level**2, change, np.abs(change)]
        for guide in self.blend.guides if self.blend else ():
            each = [
                (cover, cover * terms[VALUE]) for cover, terms in guide.read(rows, leads, False)
            ]
            cover, value = np.array(each).transpose(1, 2, 0)
            high = np.maximum(value, 0.0)
            own += [cover, value, high, high * level, np.maximum(value - _VERY_HIGH, 0.0)]
        if reward is not None:
            own.append(np.broadcast_to(np.arcsinh(reward - 1), level.shape))
        return np.stack(own, axis=2)

    def own_names(self, rewarded: bool) -> list[str]:
        kinds = "level", "extremity", "squared_level", "change", "size_of_change"
        names = [f"{kind}(r_a)" for kind in kinds]
        for guide in self.blend.guides if self.blend else ():
            names += [f"{kind}({guide.name})" for kind in _OF_GUIDANCE]
        return names + ["rew"] * rewarded

    def log_unit(self, rows: Rows) -> np.ndarray:
        """Return the logarithm of a factor on the errors, from the running sizes of the steps.

        It holds before anything is learned, so also where errors are too few to learn from. It
        is the slowest one, or with an anchor the mean of them all and of the usual step, 1 here.
        """
        frame, running = rows.frame, rows.frame.activity(rows.latest)
        if frame.layout.anchor is not None:
            # In a panel the usual step holds the very steps that were being forecast.
            usual = _USUAL_IN_PANEL if frame.layout.pooled else 1.0
            total = np.nan_to_num(running, nan=1.0).sum(axis=1)
            return np.log((usual + total) / (usual + running.shape[1]))
        if self.leverage is None:
            return np.zeros(len(running))
        slow = np.nan_to_num(running[:, -1] / self.activity[-1], nan=1.0)
        return np.log(np.maximum(slow, _LEAST_UNIT))

    def narrowing(self, rows: Rows, leads: np.ndarray) -> np.ndarray:
        """Return, as (origin, lead), what any guidance adds to `log_unit`."""
        if self.blend is None:
            return np.zeros((len(rows.origins), 1))
        return self.blend.log_unit(rows, leads)

    def novelty(self, rows: Rows) -> np.ndarray:
        """Return each row's leverage: the variance that a linear fit adds to an error of 1."""
        if self.leverage is None or rows.frame.layout.anchor is not None:
            return np.zeros(len(rows.origins))
        return (self._columns(rows) @ self.leverage) ** 2 @ np.ones(len(self.leverage))

    def _columns(self, rows: Rows) -> np.ndarray:
        mean, deviation = self.columns
        return (_changes(rows.frame.layout, rows.shared) - mean) / deviation

    def names(self, layout: Layout) -> list[str]:
        """Return what each shared feature describes."""
        windowed, target = layout.source_names[: len(layout.windowed)], layout.source_names[0]
        names = [
            f"{kind}({name})" for kind in ("level", "extremity", "movement") for name in windowed
        ]
        names += [f"{kind}({target})" for kind in ("step", "activity", "slow_activity")]
        pairs = zip(layout.shared, _bases(layout), strict=True)
        names += [c.name + (f"-{layout.shared[at].name}" if at >= 0 else "") for c, at in pairs]
        kinds = "recent", "earlier", "activity"
        return names + [f"{kind}({name})" for name in windowed[1:] for kind in kinds]


def _windows(frame: Frame, positions: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Return the windows, with the target's in the unit in which errors are measured."""
    windows, scale = frame.layout.windows(shared), frame.scale(positions)
    if scale is None or frame.layout.anchor is not None:
        return windows
    return np.concatenate([scale.back(windows[:, 0])[:, None], windows[:, 1:]], axis=1)


def _bases(layout: Layout) -> np.ndarray:
    """Return the column that each is seen as a change from, or -1: the newest of its series."""
    at = np.arange(len(layout.shared))
    newest = np.where(
        at < layout.length * len(layout.windowed), at - at % layout.length + layout.newest, -1
    )
    newest[layout.levels] = layout.newest
    return np.where(newest == at, -1, newest)


def _changes(layout: Layout, shared: np.ndarray) -> np.ndarray:
    """Lags are nearly collinear, and gradient steps would be slow to find their differences."""
    bases = _bases(layout)
    return shared - shared.take(bases, axis=1) * (bases >= 0)


def _state(windows: np.ndarray, scales: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Describe each column by its level and by how much it has been moving."""
    mean, deviation, step = scales
    level = np.arcsinh((windows[:, :, -1] - mean) / deviation)
    latest = _movement(windows[:, :1, -2:]) / step[0]
    moves = np.column_stack([_movement(windows) / step, latest, np.nan_to_num(running, nan=1.0)])
    return np.column_stack([level, np.abs(level), np.log(moves + _STILL)])


def _movement(windows: np.ndarray) -> np.ndarray:
    total = np.zeros(windows.shape[:2])
    for lag in range(1, windows.shape[2]):
        total += np.abs(windows[:, :, lag] - windows[:, :, lag - 1])
    return total / max(windows.shape[2] - 1, 1)
