"""The effects of the anchor's terms: a regression whose errors wander as a level does.

One Kalman filter turns the series and every term into innovations. Those are independent, so least
squares on them is the exact regression under such errors. `products` does that for many rows at
once, and `learn` for one more. Variances are in units of the filter's noise.
"""

from typing import NamedTuple

import numpy as np

from sktime_bel.kernels import filters
from sktime_bel.kernels._compile import compiled, inner, scalar, stepwise
from sktime_bel.kernels.terms import Design, dot, fill

# The filter's state is the covariance of its level and its slope, which all columns share, and how
# many rows `learn` has seen.
P_LEVEL, P_BOTH, P_SLOPE, N_LEARNED = range(4)
STATE_SIZE = 4
# And it has a level and a slope for each column.
LEVEL, SLOPE = range(2)
# A term's prior: its mean and its variance, and the share of its evidence that each row forgets.
MEAN, VARIANCE, FORGETTING = range(3)


class Regression(NamedTuple):
    """One series' regression, or along a first axis each series'."""

    #: Its filter, as a column of a bank.
    filter: np.ndarray
    state: np.ndarray
    #: As (2, column), for the terms and last the series.
    columns: np.ndarray
    effects: np.ndarray
    covariance: np.ndarray
    #: As (3, term).
    priors: np.ndarray


@inner(scalar, inline="always")
def of_series(every: Regression, k: int) -> Regression:
    return Regression(
        every.filter[k],
        every.state[k],
        every.columns[k],
        every.effects[k],
        every.covariance[k],
        every.priors[k],
    )


@inner(stepwise)
def begin(own: np.ndarray, state: np.ndarray, columns: np.ndarray, row: np.ndarray) -> None:
    """Start the filter at a series' first row."""
    state[P_LEVEL] = 1.0 - own[filters.LASTING] - own[filters.PASSING]
    state[P_BOTH] = 0.0
    state[P_SLOPE] = own[filters.FIRST_SLOPE]
    for j in range(len(row)):
        columns[LEVEL, j] = row[j]
        columns[SLOPE, j] = 0.0


@inner(stepwise)
def predict(own: np.ndarray, state: np.ndarray, columns: np.ndarray) -> None:
    """Move the filter on by a step."""
    phi = own[filters.DAMPING]
    state[P_LEVEL], state[P_BOTH], state[P_SLOPE] = filters.predicted_covariance(
        own[filters.LASTING],
        own[filters.PASSING],
        own[filters.TURNING],
        phi,
        state[P_LEVEL],
        state[P_BOTH],
        state[P_SLOPE],
    )
    levels = columns[LEVEL]
    slopes = columns[SLOPE]
    for j in range(len(levels)):
        slopes[j] *= phi
        levels[j] += slopes[j]


@inner(stepwise)
def innovate(columns: np.ndarray, row: np.ndarray) -> None:
    """Turn a row into its innovations, in place."""
    levels = columns[LEVEL]
    for j in range(len(row)):
        row[j] -= levels[j]


@inner(stepwise)
def correct(
    own: np.ndarray, state: np.ndarray, columns: np.ndarray, innovations: np.ndarray, surplus: float
) -> float:
    """Take in a row's innovations, and return their variance.

    A positive ``surplus`` is an outlier's further variance, as a share of the usual one. A negative
    one is that of a shift, which the level follows.
    """
    noise = 1.0 - own[filters.LASTING] - own[filters.PASSING]
    usual = state[P_LEVEL] + noise
    if surplus < 0:
        state[P_LEVEL] -= surplus * usual
    else:
        noise += surplus * usual
    variance = state[P_LEVEL] + noise
    level_gain = state[P_LEVEL] / variance
    slope_gain = state[P_BOTH] / variance
    state[P_SLOPE] -= state[P_BOTH] * slope_gain
    state[P_BOTH] = noise * slope_gain
    state[P_LEVEL] = noise * level_gain
    levels = columns[LEVEL]
    slopes = columns[SLOPE]
    for j in range(len(innovations)):
        levels[j] += level_gain * innovations[j]
        slopes[j] += slope_gain * innovations[j]
    return variance


@inner(stepwise)
def _write_innovations(
    design: Design,
    series: int,
    versions: np.ndarray,
    surplus: np.ndarray,
    own: np.ndarray,
    state: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Write one series' standardised innovations into the first ``rows``, and return how many."""
    n_terms = rows.shape[1] - len(versions)
    first = design.offsets[series]
    n = -1
    for t in range(first, design.offsets[series + 1]):
        if n >= 0:
            predict(own, state, columns)
        if np.isnan(versions[0, t]):
            continue
        row = rows[max(n, 0)]
        fill(design, series, design.first_steps[series] + t - first, design.inputs[t], row)
        for version in range(len(versions)):
            row[n_terms + version] = versions[version, t]
        if n < 0:
            begin(own, state, columns, row)
        else:
            innovate(columns, row)
            weight = 1 / np.sqrt(correct(own, state, columns, row, surplus[t]))
            for j in range(len(row)):
                # Far smaller numbers would multiply to ones that processors are very slow at.
                row[j] = weight * row[j] if abs(row[j]) > 1e-30 else 0.0
        n += 1
    return max(n, 0)


@compiled
def products(
    design: Design, versions: np.ndarray, surplus: np.ndarray, own_filters: np.ndarray, n_terms: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each series' sums of products of standardised innovations, and their number.

    The columns are the terms, and then the ``versions`` of the series, as (version, position).
    """
    width = n_terms + len(versions)
    found = np.zeros((len(own_filters), width, width))
    counts = np.zeros(len(own_filters))
    state = np.zeros(STATE_SIZE)
    columns = np.zeros((2, width))
    longest = 0
    for series in range(len(own_filters)):
        longest = max(longest, design.offsets[series + 1] - design.offsets[series])
    rows = np.empty((longest, width))
    for series, own in enumerate(own_filters):
        n = _write_innovations(design, series, versions, surplus, own, state, columns, rows)
        if n:
            np.dot(rows[:n].T, rows[:n], found[series])
        counts[series] = n
    return found, counts


@inner(stepwise)
def parameter_variance(covariance: np.ndarray, row: np.ndarray, direction: np.ndarray) -> float:
    """Return the variance of row · effects, and write covariance · row into ``direction``."""
    for i in range(len(covariance)):
        direction[i] = dot(covariance[i], row) if covariance[i, i] else 0.0
    return max(dot(direction[: len(covariance)], row), 0.0)


@inner(stepwise)
def _observe(r: Regression, direction: np.ndarray, error: float, variance: float) -> None:
    for i in range(len(direction)):
        gain = direction[i] / variance
        r.effects[i] += gain * error
        line = r.covariance[i]
        for j in range(len(direction) if gain else 0):
            line[j] -= direction[i] * direction[j] / variance


@inner(stepwise)
def _forget(r: Regression, room: np.ndarray) -> None:
    """Let the evidence fade, but not the prior: that is observed anew, one term at a time."""
    n_terms = len(r.effects)
    for i in range(n_terms):
        room[i] = 1 + r.priors[FORGETTING, i] / 2
    for i in range(n_terms):
        line = r.covariance[i]
        for j in range(n_terms):
            line[j] *= room[i] * room[j]
    at = int(r.state[N_LEARNED]) % n_terms
    r.state[N_LEARNED] += 1
    if r.priors[VARIANCE, at] > 0:
        for i in range(n_terms):
            room[i] = r.covariance[at, i]
        noise = r.priors[VARIANCE, at] / (n_terms * r.priors[FORGETTING, at])
        _observe(r, room, r.priors[MEAN, at] - r.effects[at], room[at] + noise)


@inner(stepwise)
def learn(r: Regression, innovations: np.ndarray, direction: np.ndarray, variance: float) -> None:
    """Take a step of recursive least squares, given `parameter_variance`'s direction.

    The ``variance`` is that of the innovations and that of the parameters together.
    """
    if len(r.effects):
        _observe(r, direction, innovations[-1] - dot(r.effects, innovations), variance)
        _forget(r, direction)
