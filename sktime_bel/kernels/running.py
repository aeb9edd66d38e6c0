"""Running statistics of series that lie end to end, and that may have gaps.

Series k has the values from ``offsets[k]`` up to ``offsets[k + 1]``. A kernel that has a state goes
on from ``states[k, at:]``, and changes those numbers in place.
"""

import numpy as np

from sktime_bel.kernels._compile import compiled

#: How many numbers the state of an `exponential_mean` has, and that of an `agreement`.
MEAN_STATE = 3
AGREEMENT_STATE = 4


@compiled
def exponential_mean(
    values: np.ndarray,
    offsets: np.ndarray,
    half_life: float,
    least: float,
    states: np.ndarray,
    at: int,
) -> np.ndarray:
    """Return the mean up to each value, or NaN once a gap leaves only ``least`` of its weight.

    The state is the mean, its weight, and the share of that weight left by the present gap.
    Weights fade in gaps too, so the first values after a long one take over at once.
    """
    keep = 0.5 ** (1.0 / half_life)
    means = np.empty(len(values))
    for series in range(len(states)):
        mean = states[series, at]
        weight = states[series, at + 1]
        left = states[series, at + 2]
        for t in range(offsets[series], offsets[series + 1]):
            if np.isnan(values[t]):
                left = max(left * keep, 1e-30)
            else:
                weight = weight * left * keep + 1.0
                # Written so that the division need not wait for the mean.
                mean += (values[t] - mean) * (1.0 / weight)
                left = 1.0
            means[t] = mean if weight > 0.0 and left > least else np.nan
        states[series, at] = mean
        states[series, at + 1] = weight
        states[series, at + 2] = left
    return means


@compiled
def profile(
    values: np.ndarray,
    offsets: np.ndarray,
    first_steps: np.ndarray,
    period: int,
    half_life: float,
    states: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, at each value, the latest cycle's mean, and its phase's profile before and after it.

    The profile is the exponential mean, over the cycles, of how far that phase lay from its cycle's
    mean. The state begins with every phase's latest value, then its profile, and then its weight.
    """
    keep = 0.5 ** (1.0 / half_life)
    means = np.empty(len(values))
    before = np.empty(len(values))
    after = np.empty(len(values))
    for series in range(len(states)):
        latest = states[series, :period]
        levels = states[series, period : 2 * period]
        weights = states[series, 2 * period : 3 * period]
        phase = first_steps[series] % period
        mean = 0.0
        for value in latest:
            mean += value / period
        for t in range(offsets[series], offsets[series + 1]):
            before[t] = levels[phase]
            weights[phase] = max(weights[phase] * keep, 1e-30)
            if not np.isnan(values[t]):
                mean += (values[t] - latest[phase]) / period
                latest[phase] = values[t]
                weights[phase] += 1.0
                levels[phase] += (values[t] - mean - levels[phase]) / weights[phase]
            means[t] = mean
            after[t] = levels[phase]
            phase = phase + 1 if phase + 1 < period else 0
    return means, before, after


@compiled
def agreement(
    observed: np.ndarray,
    expected: np.ndarray,
    offsets: np.ndarray,
    smoothing: float,
    memory: float,
    states: np.ndarray,
    at: int,
) -> np.ndarray:
    """Return the running slope, from 0 to 1, of what was observed on what had been expected.

    Both are first smoothed. ``smoothing`` and ``memory`` are half-lives. The state holds the two
    smoothed values and the two sums of the slope.
    """
    rate = 1.0 - 0.5 ** (1.0 / smoothing)
    keep = 0.5 ** (1.0 / memory)
    slopes = np.empty(len(observed))
    for series in range(len(states)):
        came = states[series, at]
        due = states[series, at + 1]
        product = states[series, at + 2]
        square = states[series, at + 3]
        for t in range(offsets[series], offsets[series + 1]):
            if not np.isnan(observed[t]):
                came += rate * (observed[t] - came)
                due += rate * (expected[t] - due)
                product = keep * product + came * due
                square = keep * square + due * due
            slopes[t] = min(max(product / square, 0.0), 1.0) if square > 0.0 else 0.0
        states[series, at] = came
        states[series, at + 1] = due
        states[series, at + 2] = product
        states[series, at + 3] = square
    return slopes


@compiled
def trailing_mean(values: np.ndarray, offsets: np.ndarray, width: int) -> np.ndarray:
    """Return the mean of the ``width`` values up to each; those before the first count as 0."""
    means = np.empty(len(values))
    for series in range(len(offsets) - 1):
        total = 0.0
        for t in range(offsets[series], offsets[series + 1]):
            total += values[t] - (values[t - width] if t - width >= offsets[series] else 0.0)
            means[t] = total / width
    return means


@compiled
def minimum(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the least value up to each."""
    lowest = np.empty(len(values))
    for series in range(len(offsets) - 1):
        least = np.inf
        for t in range(offsets[series], offsets[series + 1]):
            least = min(least, values[t])
            lowest[t] = least
    return lowest


@compiled
def read_tracks(
    tracks: np.ndarray, origins: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, taps: np.ndarray
) -> np.ndarray:
    """Return a row for each origin and a column for each (track, delay).

    An origin's series has the positions from its entry in ``firsts`` to that in ``lasts``. Outside
    them a column is NaN.
    """
    rows = np.empty((len(origins), len(taps)))
    for block in range(0, len(origins), 64):  # A few rows at a time stay in the cache.
        for j in range(len(taps)):
            track = tracks[taps[j, 0]]
            delay = taps[j, 1]
            for i in range(block, min(block + 64, len(origins))):
                t = origins[i] - delay
                rows[i, j] = track[t] if firsts[i] <= t <= lasts[i] else np.nan
    return rows


@compiled
def latest_means(
    values: np.ndarray, positions: np.ndarray, n_before: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Return the means of the values up to each position, as (length, position).

    The lengths increase. A position has only so many rows before it, and NaN are left out.
    """
    means = np.empty((len(lengths), len(positions)))
    for at, position in enumerate(positions):
        total = 0.0
        count = 0.0
        n_read = 0
        for k, length in enumerate(lengths):
            while n_read < min(length, n_before[at] + 1):
                if not np.isnan(values[position - n_read]):
                    total += values[position - n_read]
                    count += 1.0
                n_read += 1
            means[k, at] = total / count
    return means
