"""How the series have lately been moving. This is for the error model, and no regressor sees it."""

import numpy as np

from sktime_bel.context._detail import without_parts
from sktime_bel.context._piece import Piece, Stretch
from sktime_bel.kernels import running
from sktime_bel.kernels.anchor import T_SIZE, T_VALUE

#: Half-lives in steps: of the sizes of the target's steps, of an input's values, and of its steps.
OF_TARGET, OF_INPUTS, _OF_INPUT_STEPS = (6.0, 100.0), (3.0, 24.0), 6.0


class Activity(Piece):
    """Exponential means of the size of the target's steps, which hold through gaps."""

    def start(self, series: Stretch) -> np.ndarray:
        return np.append(np.zeros(3 * len(OF_TARGET)), np.nan)  # Last comes the latest value.

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        if series.anchor is None:
            steps = _steps(series.column(0), state)
        else:  # With the wild steps too, which a model is not shown.
            steps = _steps(series.anchor[T_VALUE], state) / series.anchor[T_SIZE]
        pairs = zip(OF_TARGET, state[:-1].reshape(-1, 3), strict=True)
        return [running.exponential_mean(steps, half_life, 0.0, own) for half_life, own in pairs]


class InputActivity(Piece):
    """For each input, exponential means of its values and last of the size of its steps."""

    @property
    def reads_target(self) -> bool:
        return False

    def start(self, series: Stretch) -> np.ndarray:
        one = np.append(np.zeros(3 * (len(OF_INPUTS) + 1)), np.nan)
        return np.tile(one, (len(without_parts(series.names[1:])), 1))

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        tracks = []
        for column, own in enumerate(state, 1):
            values, means = series.column(column), own[:-1].reshape(-1, 3)
            for half_life, mean in zip(OF_INPUTS, means, strict=False):
                tracks.append(running.exponential_mean(values, half_life, 0.0, mean))
            steps = _steps(values, own)
            tracks.append(running.exponential_mean(steps, _OF_INPUT_STEPS, 0.0, means[-1]))
        return tracks


def _steps(values: np.ndarray, state: np.ndarray) -> np.ndarray:
    steps = np.abs(values - np.append(state[-1], values[:-1]))
    state[-1] = values[-1]
    return steps
