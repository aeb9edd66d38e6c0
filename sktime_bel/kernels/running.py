"""Running means that skip gaps. Each goes on from a state, which it changes in place."""

import numpy as np

from sktime_bel.kernels._compile import compiled


@compiled
def exponential_mean(
    values: np.ndarray, half_life: float, least: float, state: np.ndarray
) -> np.ndarray:
    """Return the mean up to each value, or NaN once a gap leaves only ``least`` of its weight.

    ``state`` is the mean, its weight, and the share of that weight left by the present gap.
    Weights fade in gaps too, so the first values after a long one take over at once.
    """
    keep = 0.5 ** (1.0 / half_life)
    mean, weight, left = state[0], state[1], state[2]
    means = np.empty(len(values))
    for t in range(len(values)):
        if np.isnan(values[t]):
            left = max(left * keep, 1e-30)
        else:
            weight = weight * left * keep + 1.0
            mean += (values[t] - mean) * (1.0 / weight)  # The division need not wait for the mean.
            left = 1.0
        means[t] = mean if weight > 0.0 and left > least else np.nan
    state[0], state[1], state[2] = mean, weight, left
    return means


@compiled
def profile(
    values: np.ndarray, first_step: int, half_life: float, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, at each value, the latest turn's mean, and its phase's profile before and after it.

    The profile is the exponential mean, over the turns, of how far that phase lay from its turn's
    mean. ``state`` has a column for each phase: its latest value, its profile and its weight.
    """
    latest, levels, weights = state[0], state[1], state[2]
    period, keep = len(latest), 0.5 ** (1.0 / half_life)
    means, before, after = np.empty(len(values)), np.empty(len(values)), np.empty(len(values))
    mean, phase = 0.0, first_step % period
    for value in latest:
        mean += value / period
    for t in range(len(values)):
        before[t], weights[phase] = levels[phase], max(weights[phase] * keep, 1e-30)
        if not np.isnan(values[t]):
            mean += (values[t] - latest[phase]) / period
            latest[phase] = values[t]
            weights[phase] += 1.0
            levels[phase] += (values[t] - mean - levels[phase]) / weights[phase]
        means[t], after[t] = mean, levels[phase]
        phase = phase + 1 if phase + 1 < period else 0
    return means, before, after


@compiled
def agreement(
    observed: np.ndarray, expected: np.ndarray, smoothing: float, memory: float, state: np.ndarray
) -> np.ndarray:
    """Return the running slope, from 0 to 1, of what was observed on what had been expected.

    Both are first smoothed. ``smoothing`` and ``memory`` are half-lives, and ``state`` holds the
    two smoothed values and the two sums of the slope.
    """
    rate, keep = 1.0 - 0.5 ** (1.0 / smoothing), 0.5 ** (1.0 / memory)
    a, b, product, square = state[0], state[1], state[2], state[3]
    slopes = np.empty(len(observed))
    for t in range(len(observed)):
        if not np.isnan(observed[t]):
            a, b = a + rate * (observed[t] - a), b + rate * (expected[t] - b)
            product, square = keep * product + a * b, keep * square + b * b
        slopes[t] = min(max(product / square, 0.0), 1.0) if square > 0.0 else 0.0
    state[0], state[1], state[2], state[3] = a, b, product, square
    return slopes


@compiled
def trailing_mean(values: np.ndarray, width: int) -> np.ndarray:
    """Return the mean of the ``width`` values up to each; those before the first count as 0."""
    means, total = np.empty(len(values)), 0.0
    for t in range(len(values)):
        total += values[t] - (values[t - width] if t >= width else 0.0)
        means[t] = total / width
    return means


@compiled
def read_tracks(tracks: np.ndarray, origins: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Return a row for each origin and a column for each (track, delay); NaN past either end."""
    rows = np.empty((len(origins), len(taps)))
    for first in range(0, len(origins), 64):  # A few rows at a time stay in the cache.
        for j in range(len(taps)):
            track, delay = tracks[taps[j, 0]], taps[j, 1]
            for i in range(first, min(first + 64, len(origins))):
                t = origins[i] - delay
                rows[i, j] = track[t] if 0 <= t < len(track) else np.nan
    return rows
