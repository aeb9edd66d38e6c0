"""Futures of the smoothed flux that are made of real cycles.

A forecaster's paths have the right spread at each lead, but years ahead one path is no cycle: its
minima are filled in and its peaks are too high. So the record's cycles are spliced into a long
invented record, and each path goes on as that stretch of it which it resembles most.
"""

from itertools import pairwise

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.signal import lfilter
from scipy.special import ndtr

from sktime_bel.outlook._drag.scales import excess, flux_of

# In months. A minimum is the lowest value within so many on each side.
_AROUND = 48
_N_CYCLES = 600
# A cycle's length and height are varied by about these shares, to fill the gaps between real ones.
_STRETCH = 0.05
_SWELL = 0.08
#: A path is compared at these months after the last known one. Its past tells the phase.
COMPARED = np.array([-36, -24, -12, -6, 0, 6, 12, 18, 24, 30, 36, 48, 60, 72])
# A difference counts less by the factor e for so many months that it lies from the last known one.
_MATTERS = 48
# Over about so many months a path passes from the forecaster's own to the stretch.
_HANDOVER = 18
# The stretches that the past allows, of which each path takes one.
_N_CANDIDATES = 6000


def as_real_cycles(
    past: np.ndarray, paths: np.ndarray, n_months: int, lowest: float, rng: np.random.RandomState
) -> np.ndarray:
    """Return so many months of each path, as (path, month). ``lowest`` is the lowest measured."""
    own = np.pad(paths, [(0, 0), (0, max(n_months - paths.shape[1], 0))], mode="edge")
    minima = _minima(past)
    if len(minima) < 2:
        return own[:, :n_months]
    # The sunspot number reaches 0, and so cannot tell how deep the minima before the flux's were.
    floor = min(lowest, float(np.median(past[minima])))
    invented = excess(_spliced(past, minima, floor, rng))
    own = excess(np.maximum(own, min(floor, past[-1])))

    weights = np.exp(-np.abs(COMPARED) / _MATTERS)
    is_past = COMPARED <= 0
    stretches = weights * invented.take(np.arange(len(invented))[:, None] + COMPARED, mode="wrap")
    known = weights[is_past] * excess(past[COMPARED[is_past] - 1])
    misfit = ((stretches[:, is_past] - known) ** 2).sum(axis=1)
    candidates = np.argsort(misfit)[:_N_CANDIDATES]
    ahead = stretches[candidates][:, ~is_past]
    wanted = weights[~is_past] * own[:, COMPARED[~is_past] - 1]
    distances = misfit[candidates] + (ahead**2).sum(axis=1) - 2 * wanted @ ahead.T
    starts = candidates[distances.argmin(axis=1)]

    leads = np.arange(1, n_months + 1)
    kept = np.exp(-((leads / _HANDOVER) ** 2))
    real = invented.take(starts[:, None] + leads, mode="wrap")
    return flux_of(kept * own[:, :n_months] + (1 - kept) * real)


def _minima(past: np.ndarray) -> np.ndarray:
    at = np.flatnonzero(past == minimum_filter1d(past, 2 * _AROUND + 1, mode="nearest"))
    at = at[(at >= _AROUND // 2) & (at < len(past) - _AROUND // 2)]
    return at[np.diff(at, prepend=-np.inf) > _AROUND]  # A flat minimum is one.


def _spliced(
    past: np.ndarray, minima: np.ndarray, floor: float, rng: np.random.RandomState
) -> np.ndarray:
    """Return a long record of cycles, in which strong ones follow strong ones as they have."""
    cycles = [past[start : end + 1] for start, end in pairwise(minima)]
    heights = np.array([cycle.max() for cycle in cycles])
    swings = heights - heights.mean()
    memory = np.clip(swings[1:] @ swings[:-1] / (swings @ swings + 1e-9), 0, 0.9)
    scores = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=_N_CYCLES))
    ranks = np.minimum(ndtr(scores) * len(cycles), len(cycles) - 1).astype(int)
    chosen = [cycles[at] for at in np.argsort(heights)[ranks]]
    # Most minima are estimated from the sunspots, and scatter twice as widely as the measured ones.
    usual_minimum = np.median(past[minima])
    parts = []
    for cycle, following in zip(chosen, [*chosen[1:], chosen[0]], strict=True):
        stretch, swell = np.exp(rng.normal(0, [_STRETCH, _SWELL]))
        hump = np.maximum(cycle - np.linspace(cycle[0], cycle[-1], len(cycle)), 0.0)
        phases = np.linspace(0, 1, round(stretch * (len(cycle) - 1)), endpoint=False)
        ends = (np.array([cycle[0], following[0]]) + usual_minimum) / 2
        ground = np.interp(phases, [0, 1], np.maximum(ends, floor))
        parts.append(ground + swell * np.interp(phases, np.linspace(0, 1, len(cycle)), hump))
    return np.concatenate(parts)
