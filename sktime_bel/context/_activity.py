"""How much the target has lately been moving."""

import numpy as np

from sktime_bel.context._piece import Piece, Stretch
from sktime_bel.kernels import running

_HALF_LIVES = (6.0, 100.0)


class Activity(Piece):
    """Exponential means of the size of the target's steps, which hold through gaps.

    They are for the width of an interval, and no model is shown them.
    """

    def start(self, series: Stretch) -> np.ndarray:
        return np.append(np.zeros(3 * len(_HALF_LIVES)), np.nan)  # Last comes the latest value.

    def tracks(self, series: Stretch, state: np.ndarray) -> list[np.ndarray]:
        y = series.values[:, 0]
        steps = np.abs(y - np.append(state[-1], y[:-1]))
        state[-1] = y[-1]
        return [
            running.exponential_mean(steps, half_life, 0.0, own)
            for half_life, own in zip(_HALF_LIVES, state[:-1].reshape(-1, 3), strict=True)
        ]
