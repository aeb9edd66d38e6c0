"""Quantiles of mixtures."""

import math

import numpy as np

from sktime_bel.kernels._compile import compiled

#: A logistic distribution's deviation, over its scale.
LOGISTIC_DEVIATION = math.pi / math.sqrt(3)
# Newton's method doubles the digits with each step, so one as small as this is the last.
_SMALL_STEP, _MOST_STEPS = 1e-4, 200


@compiled
def quantiles(
    weights: np.ndarray, means: np.ndarray, deviations: np.ndarray, odds: np.ndarray, normal: bool
) -> np.ndarray:
    """Return, as (mixture, quantile), where each mixture reaches its row of increasing log-odds.

    The components are ``normal`` or else logistic. A single row of ``odds`` serves all mixtures.
    Newton's method works on the log-odds, which are nearly straight, and halves where it strays.
    """
    found = np.full((len(weights), odds.shape[1]), np.nan)
    for i in range(len(weights)):
        x, reach = 0.0, 0.0
        for k in range(weights.shape[1]):
            x += weights[i, k] * means[i, k]
            reach += weights[i, k] * deviations[i, k]
        if not np.isfinite(x + reach):
            continue
        reached, slope = 0.0, LOGISTIC_DEVIATION / reach
        for j in range(odds.shape[1]):
            wanted, low, high = odds[i % len(odds), j], -np.inf, np.inf
            if np.isinf(wanted):
                found[i, j] = wanted
                continue
            x += min(max((wanted - reached) / slope, -10 * reach), 10 * reach)
            for n_steps in range(_MOST_STEPS):
                below, above, density = 1e-300, 1e-300, 1e-300
                for k in range(weights.shape[1]):
                    if weights[i, k] == 0:
                        continue
                    z = (x - means[i, k]) / deviations[i, k]
                    if normal:
                        tail = 0.5 * math.erfc(abs(z) / math.sqrt(2.0))
                        height = math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
                    else:
                        tail = 1 / (1 + math.exp(min(LOGISTIC_DEVIATION * abs(z), 700.0)))
                        height = LOGISTIC_DEVIATION * tail * (1 - tail)
                    below += weights[i, k] * (tail if z < 0 else 1 - tail)
                    above += weights[i, k] * (1 - tail if z < 0 else tail)
                    density += weights[i, k] * height / deviations[i, k]
                miss, slope = wanted - math.log(below / above), density / (below * above)
                if abs(miss) < _SMALL_STEP:
                    x += miss / slope if abs(miss) < slope * reach else 0.0
                    break
                low, high = (x, high) if miss > 0 else (low, x)
                farthest = reach * 2.0 ** (n_steps + 1)
                x += min(max(miss / slope, -farthest), farthest)
                if not low < x < high or (n_steps % 4 == 3 and np.isfinite(low + high)):
                    x = (low + high) / 2 if np.isfinite(low + high) else x
            reached = wanted
            found[i, j] = x if j == 0 else max(x, found[i, j - 1])
    return found
