"""The anchor's forecasts from any rows of its pass. ``steps`` is always (origin, lead)."""

import numpy as np

from sktime_bel.kernels import anchor, effects, filters, seasons
from sktime_bel.kernels._compile import compiled, inner, scalar, stepwise
from sktime_bel.kernels.anchor import Level, Tracks
from sktime_bel.kernels.effects import Regression
from sktime_bel.kernels.terms import Design, dot, fill


@inner(scalar, inline="always")
def _ramp(phi: float, steps: float) -> float:
    """Return how far a slope of 1 with this damping rises in so many steps."""
    return steps if phi == 1 else phi * (1 - phi**steps) / (1 - phi)


@compiled
def levels(
    tracks: Tracks, dampings: np.ndarray, leads: np.ndarray, origins: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the level, and the logarithm of the error's variance, so many steps on.

    Both are interpolated between the tracked ``leads``. Past the last, the variance grows on.
    """
    found = np.empty(steps.shape)
    variances = np.empty(steps.shape)
    n_horizons = tracks.horizons.shape[1]
    ramps = np.empty(len(dampings))
    step = -1
    h = 0
    share = 0.0
    for lead in range(steps.shape[1]):
        for at, origin in enumerate(origins):
            if steps[at, lead] != step:
                step = steps[at, lead]
                h = min(max(np.searchsorted(leads, step) - 1, 0), n_horizons - 1)
                share = np.log(max(step, 1) / leads[h]) / np.log(leads[h + 1] / leads[h])
                for k, phi in enumerate(dampings):
                    ramps[k] = _ramp(phi, float(step))
            level = 0.0
            later = min(h + 1, n_horizons - 1)
            for own, weight in ((h, 1 - share), (later, share)):
                level += weight * tracks.horizons[origin, own, anchor.H_LEVEL]
                for k in range(len(ramps)):
                    level += weight * ramps[k] * tracks.horizons[origin, own, anchor.H_SLOPES + k]
            found[at, lead] = level
            near = tracks.horizons[origin, h, anchor.H_VARIANCE]
            far = tracks.horizons[origin, later, anchor.H_VARIANCE]
            if later == h:
                far = max(tracks.main[origin, anchor.T_FAR_VARIANCE], near)
            variances[at, lead] = near + share * (far - near)
    return found, variances


@inner(stepwise)
def _repeat_row(r: Regression, track: np.ndarray, is_new: bool, room: np.ndarray) -> None:
    """Do to the regression what `anchor.follow` did at an observed row: the room's first."""
    row = room[0]
    if np.isnan(track[anchor.T_ERROR]):
        effects.begin(r.filter, r.state, r.columns, row)
        return
    effects.innovate(r.columns, row)
    variance = effects.correct(r.filter, r.state, r.columns, row, track[anchor.T_SURPLUS])
    if is_new:
        unsure = effects.parameter_variance(r.covariance, row, room[1])
        effects.learn(r, row, room[1, :-1], variance + unsure)


@stepwise
def write_effects(
    design: Design,
    z: np.ndarray,
    tracks: Tracks,
    level: Level,
    every: Regression,
    origins: np.ndarray,
    steps: np.ndarray,
    inputs: np.ndarray,
    room: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Write terms · effects + seasons so many steps from increasing origins, and its variance.

    ``inputs`` has a last axis for what is known of those times. The ``room`` holds two rows.
    Each series' pass is repeated on the way, since its effects at every row would fill the memory.
    So ``level`` and the regression stand before the first row, and are moved on in place.
    """
    row = room[0]
    series = 0
    seasons_at = 0
    regression_at = 0
    for at, origin in enumerate(origins):
        while origin >= design.offsets[series + 1]:
            series += 1
            seasons_at = regression_at = design.offsets[series]
        r = effects.of_series(every, series)
        tables = level.seasons[series]
        to_step = design.first_steps[series] - design.offsets[series]
        last_fitted = level.settings[series, anchor.FITTED_UNTIL] - to_step
        for t in range(seasons_at, origin + 1):
            seasons.move(design, tables, series, t + to_step, tracks.season_moves[t])
        seasons_at = origin + 1

        for lead in range(steps.shape[1]):
            target = origin + steps[at, lead]
            means[at, lead] = seasons.total(design, tables, series, target + to_step)
            if target <= last_fitted and target < design.offsets[series + 1]:
                means[at, lead] += tracks.main[target, anchor.T_EXPLAINED]
                variances[at, lead] = 0.0
                continue
            for t in range(regression_at, origin + 1):
                effects.predict(r.filter, r.state, r.columns)
                if not np.isnan(z[t]):
                    fill(design, series, t + to_step, design.inputs[t], row)
                    row[-1] = z[t]
                    _repeat_row(r, tracks.main[t], t > last_fitted, room)
            regression_at = origin + 1
            fill(design, series, target + to_step, inputs[at, lead], row)
            means[at, lead] += dot(r.effects, row) - tracks.main[origin, anchor.T_PASSED_ON]
            # An effect matters only for that part of its term which the level has not taken up.
            rise = _ramp(r.filter[filters.DAMPING], float(steps[at, lead]))
            for j in range(len(row)):
                row[j] -= r.columns[effects.LEVEL, j] + rise * r.columns[effects.SLOPE, j]
            variances[at, lead] = effects.parameter_variance(r.covariance, row, room[1])
