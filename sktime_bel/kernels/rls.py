"""Recursive least squares for the consequents of a fuzzy system.

The covariance is kept as ``root @ root.T`` (Potter's form), so rounding cannot make it
indefinite, however small the ridge or long the run.
"""

import numpy as np

from sktime_bel.kernels._compile import vectorised


@vectorised
def _measure(
    theta: np.ndarray,
    root: np.ndarray,
    projected: np.ndarray,
    noise: float,
    error: float,
    growth: float,
    variances: np.ndarray,
) -> None:
    """Take in one measurement along x, given ``projected = x @ root``."""
    size = len(theta)
    total = noise
    for j in range(size):
        total += projected[j] * projected[j]
    shrink = 1.0 / (total + np.sqrt(total * noise))
    for i in range(size):
        gain = 0.0
        for j in range(size):
            gain += root[i, j] * projected[j]
        theta[i] += gain * error / total
        variance = 0.0
        for j in range(size):
            root[i, j] = growth * (root[i, j] - shrink * gain * projected[j])
            variance += root[i, j] * root[i, j]
        variances[i] = variance


@vectorised
def learn(
    strengths: np.ndarray,
    z: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    theta: np.ndarray,
    root: np.ndarray,
    forgetting: float,
    anchor: np.ndarray,
    ceiling: float,
    largest_error: float,
    stops: np.ndarray,
    snapshots: np.ndarray,
) -> np.ndarray:
    """Learn the rows in order, in place, and return each output from before its row was learned.

    Errors are capped at ``largest_error``, so that one fill value does no lasting harm.
    With forgetting, the variance of a consequent that the data never excite would grow without
    bound, and the next storm would throw it anywhere. One that passes ``ceiling`` is therefore
    measured again at its ``anchor``. ``snapshots[k]`` receives ``theta`` as it is after
    ``stops[k]`` rows; rows past the last stop are not learned.
    """
    size, width = len(theta), z.shape[1]
    projected, variances = np.empty(size), np.empty(size)
    before = np.empty(len(target))
    growth = 1.0 / np.sqrt(forgetting)
    start = 0
    for k in range(len(stops)):
        for row in range(start, stops[k]):
            projected.fill(0.0)
            output = 0.0
            for i in range(size):
                x = strengths[row, i // width] * z[row, i % width]
                output += theta[i] * x
                for j in range(size):
                    projected[j] += x * root[i, j]
            before[row] = output
            if weight[row] == 0.0:
                continue
            noise = forgetting / weight[row]
            error = min(max(target[row] - output, -largest_error), largest_error)
            _measure(theta, root, projected, noise, error, growth, variances)
            for i in range(size):
                if variances[i] > ceiling:
                    for j in range(size):
                        projected[j] = root[i, j]
                    _measure(theta, root, projected, ceiling, anchor[i] - theta[i], 1.0, variances)
        start = stops[k]
        for i in range(size):
            snapshots[k, i] = theta[i]
    return before
