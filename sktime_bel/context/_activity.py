"""How the series have lately been moving. This is for the error model, and no regressor sees it."""

from dataclasses import dataclass

import numpy as np

from sktime_bel.context._piece import BatchedPiece, Sources
from sktime_bel.kernels.running import MEAN_STATE, exponential_mean
from sktime_bel.panels import Ragged


@dataclass(frozen=True, repr=False)
class Activity(BatchedPiece):
    """Exponential means of the size of the target's steps, which hold through gaps.

    The state is that of each mean, and last the latest value.
    """

    #: In steps: one that follows a storm, and one that follows a lasting change.
    half_lives: tuple[float, ...] = (6.0, 100.0)

    def start_all(self, sources: Sources) -> np.ndarray:
        return np.tile(_first_state(len(self.half_lives)), (sources.rows.n_series, 1))

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        offsets = sources.rows.offsets
        target = Ragged(sources.with_outliers, offsets)
        sizes = _step_sizes(target, states[:, -1])
        return [
            exponential_mean(sizes, offsets, half_life, 0.0, states, k * MEAN_STATE)
            for k, half_life in enumerate(self.half_lives)
        ]


@dataclass(frozen=True, repr=False)
class InputActivity(BatchedPiece):
    """For each input, exponential means of its values, and last one of the size of its steps.

    Each input's state is that of each mean, and last its latest value.
    """

    half_lives: tuple[float, ...] = (3.0, 24.0)
    step_half_life: float = 6.0

    @property
    def reads_target(self) -> bool:
        return False

    @property
    def tracks_per_input(self) -> int:
        return len(self.half_lives) + 1

    def start_all(self, sources: Sources) -> np.ndarray:
        shape = sources.rows.n_series, len(sources.rows.schema.inputs)
        return np.tile(_first_state(self.tracks_per_input), shape)

    def run(self, sources: Sources, states: np.ndarray) -> list[np.ndarray]:
        offsets = sources.rows.offsets
        tracks = []
        at = 0
        for column in sources.rows.schema.inputs:
            values = sources.rows.column(column)
            for half_life in self.half_lives:
                tracks.append(exponential_mean(values.values, offsets, half_life, 0.0, states, at))
                at += MEAN_STATE
            sizes = _step_sizes(values, states[:, at + MEAN_STATE])
            tracks.append(exponential_mean(sizes, offsets, self.step_half_life, 0.0, states, at))
            at += MEAN_STATE + 1
        return tracks


def _first_state(n_means: int) -> np.ndarray:
    return np.append(np.zeros(MEAN_STATE * n_means), np.nan)


def _step_sizes(series: Ragged, latest: np.ndarray) -> np.ndarray:
    """Return the size of the step to each value, and move each series' ``latest`` on in place."""
    sizes = np.abs(series.values - series.previous(latest))
    latest[:] = series.values[series.offsets[1:] - 1]
    return sizes
