"""A bank of Kalman filters for a level and its slope, averaged by how well each has forecast.

A filter is a row of ``bank``: the share of the noise that moves the level, the variance of the
slope's own noise, the slope's damping, its variance at the start, the filter's log prior, and
the share of a move of the level that the slope sets out to undo.
Variances are in units of the noise, which is estimated along the way.
"""

import numpy as np

from sktime_bel.kernels._compile import compiled

# A filter's state: level and slope, their covariance, its sums of squared errors and of log
# variances, and the weight in those sums, which is NaN until the first value.
LEVEL, SLOPE, P_LEVEL, P_BOTH, P_SLOPE, SQUARES, LOGS, COUNT = range(8)
STATE_SIZE = 8

# Likelihoods count to this power, since no filter is quite true, and fade over about 500 values.
_TEMPERING, _KEEP = 0.6, 0.998


@compiled
def _predict(filter_: np.ndarray, s: np.ndarray) -> None:
    moving, turning, phi, undoing = filter_[0], filter_[1], filter_[2], filter_[5]
    s[SLOPE] *= phi
    s[LEVEL] += s[SLOPE]
    s[P_LEVEL] += 2 * phi * s[P_BOTH] + phi * phi * s[P_SLOPE] + moving
    s[P_BOTH] = phi * s[P_BOTH] + phi * phi * s[P_SLOPE] - undoing * moving
    s[P_SLOPE] = phi * phi * s[P_SLOPE] + turning + undoing * undoing * moving


@compiled
def _weigh(bank: np.ndarray, state: np.ndarray, weights: np.ndarray) -> None:
    for k in range(len(bank)):
        misfit = state[k, COUNT] * np.log(state[k, SQUARES] + 1e-20) + state[k, LOGS]
        weights[k] = bank[k, 4] - 0.5 * _TEMPERING * misfit
    best, total = weights.max(), 0.0
    for k in range(len(bank)):
        weights[k] = np.exp(weights[k] - best)
        total += weights[k]
    weights /= total


@compiled
def follow(values: np.ndarray, bank: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Return the level, the lasting slope and the damped slope after each value; NaN is a gap."""
    tracks, weights = np.zeros((3, len(values))), np.empty(len(bank))
    for t in range(len(values)):
        if np.isnan(state[0, COUNT]) and np.isnan(values[t]):
            tracks[:, t] = np.nan
            continue
        for k in range(len(bank)):
            s, noise = state[k], 1.0 - bank[k, 0]
            if np.isnan(s[COUNT]):
                s[LEVEL], s[P_LEVEL], s[P_SLOPE], s[COUNT] = values[t], noise, bank[k, 3], 0.0
                continue
            _predict(bank[k], s)
            if not np.isnan(values[t]):
                error, variance = values[t] - s[LEVEL], s[P_LEVEL] + noise
                s[SQUARES] = _KEEP * s[SQUARES] + error * error / variance
                s[LOGS], s[COUNT] = _KEEP * s[LOGS] + np.log(variance), _KEEP * s[COUNT] + 1.0
                s[LEVEL] += s[P_LEVEL] / variance * error
                s[SLOPE] += s[P_BOTH] / variance * error
                s[P_SLOPE] -= s[P_BOTH] ** 2 / variance
                s[P_BOTH] *= noise / variance
                s[P_LEVEL] *= noise / variance
        _weigh(bank, state, weights)
        for k in range(len(bank)):
            tracks[0, t] += weights[k] * state[k, LEVEL]
            tracks[1 if bank[k, 2] == 1.0 else 2, t] += weights[k] * state[k, SLOPE]
    return tracks


@compiled
def variances(bank: np.ndarray, state: np.ndarray, n_steps: int) -> np.ndarray:
    """Return the error's variance at each lead: within the filters, and between them."""
    state, weights, result = state.copy(), np.empty(len(bank)), np.zeros(n_steps)
    _weigh(bank, state, weights)
    for step in range(n_steps):
        mean = 0.0
        for k in range(len(bank)):
            _predict(bank[k], state[k])
            mean += weights[k] * state[k, LEVEL]
        for k in range(len(bank)):
            s = state[k]
            own = (s[P_LEVEL] + 1.0 - bank[k, 0]) * (s[SQUARES] + 1e-20) / max(s[COUNT], 1.0)
            result[step] += weights[k] * (own + (s[LEVEL] - mean) ** 2)
    return result
