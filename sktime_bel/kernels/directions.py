"""Learning the few directions, among many columns, along which fuzzy rules should look.

The model is ``x @ slopes + rules(x @ directions)``, for several targets at once: they share the
directions and the premises, and each has its own slopes and consequents. The premises read the
asinh of the projections. A row costs time in proportion to its columns.
"""

import numpy as np

from sktime_bel.kernels._compile import compiled, vectorised
from sktime_bel.kernels.fuzzy import adam_step, by_premises, fire, scratch


@vectorised
def gradient(
    x: np.ndarray,
    targets: np.ndarray,
    weight: np.ndarray,
    maps: np.ndarray,
    consequents: np.ndarray,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
    delta: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradient of one block's mean Huber loss by the maps, consequents and premises.

    The rows of ``maps`` are the directions, then each target's slopes. ``consequents`` has a row
    for each target and rule: a slope for each direction, then a constant.
    """
    n, n_rules, n_directions = len(x), uses.shape[1], consequents.shape[1] - 1
    mapped = maps @ x.T
    d_mapped = np.zeros(mapped.shape)
    d_consequents, d_premises = np.empty(consequents.shape), np.zeros(premises.shape)
    u, d_u, strengths = scratch(n_directions), scratch(n_directions), scratch(n_rules)
    outputs, by_strength, forecast = scratch(n_rules), scratch(n_rules), np.empty(n)
    for k in range(n_directions):
        for b in range(n):
            # asinh by Borchardt's formula for the logarithm, as libm's does not vectorise.
            v = mapped[k, b]
            root = np.sqrt(np.sqrt(abs(v) + np.sqrt(1.0 + v * v)))
            size = 24.0 * (root - 1.0) / (root + 1.0 + 4.0 * np.sqrt(root))
            u[k, b] = size if v > 0 else -size
    fire(u, n, premises, axes, uses, bell, strengths)

    for t in range(targets.shape[1]):
        forecast.fill(0.0)
        for r in range(n_rules):
            theta = consequents[t * n_rules + r]
            outputs[r].fill(theta[n_directions])
            for k in range(n_directions):
                slope = theta[k]
                for b in range(n):
                    outputs[r, b] += slope * mapped[k, b]
            for b in range(n):
                forecast[b] += strengths[r, b] * outputs[r, b]
        error = d_mapped[n_directions + t]
        for b in range(n):
            miss = forecast[b] + mapped[n_directions + t, b] - targets[b, t]
            error[b] = weight[b] / n * min(max(miss, -delta), delta)
        for r in range(n_rules):
            total = 0.0
            for b in range(n):
                share = error[b] * strengths[r, b]
                by_strength[r, b] += share * (outputs[r, b] - forecast[b])
                outputs[r, b] = share
                total += share
            d_consequents[t * n_rules + r, n_directions] = total
            for k in range(n_directions):
                slope, total = consequents[t * n_rules + r, k], 0.0
                for b in range(n):
                    total += outputs[r, b] * mapped[k, b]
                    d_mapped[k, b] += outputs[r, b] * slope
                d_consequents[t * n_rules + r, k] = total

    by_premises(u, n, premises, axes, uses, bell, by_strength, d_premises, d_u)
    for k in range(n_directions):
        for b in range(n):
            d_mapped[k, b] += d_u[k, b] / np.sqrt(1.0 + mapped[k, b] ** 2)
    return d_mapped @ x, d_consequents, d_premises


@compiled
def descend(
    x: np.ndarray,
    targets: np.ndarray,
    weight: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    map_rate: float,
    allowed: np.ndarray,
    maps: np.ndarray,
    consequents: np.ndarray,
    premises: np.ndarray,
    axes: np.ndarray,
    uses: np.ndarray,
    bell: bool,
    delta: float,
) -> None:
    """Take an Adam step, in place, on each batch of rows.

    The maps take ``map_rate`` of a step, and only in the columns where ``allowed`` is 1.
    """
    adam_maps = np.zeros((2, *maps.shape))
    adam_consequents = np.zeros((2, *consequents.shape))
    adam_premises = np.zeros((2, *premises.shape))
    size = batches.shape[1]
    block, wanted, weights = np.empty((size, x.shape[1])), targets[:size].copy(), np.empty(size)
    for step in range(len(batches)):
        for b in range(size):
            row = batches[step, b]
            weights[b], source, into = weight[row], x[row], block[b]
            for j in range(x.shape[1]):
                into[j] = source[j]
            for t in range(targets.shape[1]):
                wanted[b, t] = targets[row, t]
        d_maps, d_consequents, d_premises = gradient(
            block, wanted, weights, maps, consequents, premises, axes, uses, bell, delta
        )
        adam_step(maps, d_maps * allowed, adam_maps, map_rate * rates[step])
        adam_step(consequents, d_consequents, adam_consequents, rates[step])
        adam_step(premises, d_premises, adam_premises, rates[step])


@compiled
def rule_terms(strengths: np.ndarray, z: np.ndarray, matrix: np.ndarray) -> None:
    """Write each rule's strength times each of ``z`` into the first columns of ``matrix``."""
    width = z.shape[1]
    for i in range(len(z)):
        for r in range(strengths.shape[1]):
            strength, part = strengths[i, r], matrix[i, r * width : (r + 1) * width]
            for j in range(width):
                part[j] = strength * z[i, j]


@vectorised
def standardised(X: np.ndarray, mean: np.ndarray, scale: np.ndarray, limit: float) -> np.ndarray:
    """Return the scaled rows, each shortened to a sum of squares of at most ``limit``."""
    x = np.empty(X.shape)
    for i in range(len(X)):
        square = 0.0
        for j in range(X.shape[1]):
            x[i, j] = (X[i, j] - mean[j]) * scale[j]
            square += x[i, j] * x[i, j]
        if square > limit:
            for j in range(X.shape[1]):
                x[i, j] *= np.sqrt(limit / square)
    return x
