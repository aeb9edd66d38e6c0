"""The chance that an amount is 0.

A series is either *running* or *stopped*, as before a launch or in a closure. While it is stopped
every value is 0. While it runs, the chance is a probit regression on the terms, with an intercept.
Each effect has a normal distribution of its own, which every row corrects by matching moments
(Graepel et al., 2010). Several *experts* do so under different priors, and are averaged by how well
each has forecast.
"""

import math
from typing import NamedTuple

import numpy as np

from sktime_bel.kernels._compile import inner, scalar, stepwise
from sktime_bel.kernels.terms import Design, fill

# An expert is a row: its terms' prior variance, what each row adds to the intercept's variance, the
# share of the way by which each row takes a term's variance back to its prior, the likelihood under
# which a value makes it learn that row's terms anew, 1 if it learns nothing from a stop, and its
# log prior.
TERM_VARIANCE, DRIFT, FORGETTING, SURPRISE, HEEDS_STOPS, LOG_PRIOR = range(6)
# A series' running numbers: the chance that it is stopped, and since how many values; how often it
# has started again; how many values it has had since its launch; and the longest run of zeros that
# has ended.
STOPPED, STOPPED_FOR, N_RESTARTS, N_VALUES, LONGEST_RUN = range(5)
N_RUNNING = 5
MEAN, VARIANCE = range(2)

# What is kept of an expert's record at each value.
_KEEP = 0.995
# A series is expected to stop about once in so many times its age.
_AGES_PER_STOP = 4.0
# The chance that a first stop is for good. Of any other, the share that lasts for d days or more is
# d to this power: a holiday is likelier than a rebuilding.
_FOR_GOOD = 0.05
_LASTING = -1.5


class Zeros(NamedTuple):
    """Each series' state, along a first axis."""

    running: np.ndarray
    #: As (expert, 2, term), with the intercept last.
    effects: np.ndarray
    #: By expert: its fading log likelihood.
    records: np.ndarray
    #: Whether it has a zero yet. Until then its values are only counted.
    is_active: np.ndarray


@inner(scalar, inline="always")
def _normal_cdf(x: float) -> float:
    return max(0.5 * math.erfc(-x / math.sqrt(2)), 1e-300)


@inner(stepwise)
def _moments(effects: np.ndarray, row: np.ndarray) -> tuple[float, float]:
    """Return the mean and the deviation of the probit's argument, with its own noise."""
    mean = 0.0
    variance = 1.0
    for j in range(len(row)):
        mean += effects[MEAN, j] * row[j]
        variance += effects[VARIANCE, j] * row[j] ** 2
    return mean, np.sqrt(variance)


@inner(scalar)
def _chance(
    experts: np.ndarray, effects: np.ndarray, records: np.ndarray, row: np.ndarray
) -> float:
    """Return the chance of a zero in a running series."""
    best = -np.inf
    for record in records:
        best = max(best, record)
    total = 0.0
    chance = 0.0
    for k in range(len(experts)):
        weight = np.exp(records[k] - best + experts[k, LOG_PRIOR])
        mean, deviation = _moments(effects[k], row)
        chance += weight * _normal_cdf(mean / deviation)
        total += weight
    return chance / total


@inner(stepwise)
def _correct(
    expert: np.ndarray, effects: np.ndarray, row: np.ndarray, sign: float, weight: float
) -> float:
    """Take in a value that is 0 if the sign is positive, and return its log likelihood."""
    mean, deviation = _moments(effects, row)
    likelihood = _normal_cdf(sign * mean / deviation)
    if likelihood < weight * expert[SURPRISE]:
        for j in range(len(row) - 1):
            if row[j] == 1:
                effects[VARIANCE, j] = expert[TERM_VARIANCE]
        mean, deviation = _moments(effects, row)
    z = max(sign * mean / deviation, -30.0)
    pull = np.exp(-z * z / 2) / math.sqrt(2 * np.pi) / _normal_cdf(z)
    move = weight * sign * pull / deviation
    narrowing = weight * pull * (pull + z) / deviation**2
    means = effects[MEAN]
    variances = effects[VARIANCE]
    of_intercept = variances[-1]
    for j in range(len(row)):
        means[j] += move * variances[j] * row[j]
        variances[j] -= narrowing * (variances[j] * row[j]) ** 2
        variances[j] += weight * expert[FORGETTING] * (expert[TERM_VARIANCE] - variances[j])
    variances[-1] = of_intercept - narrowing * of_intercept**2 + weight * expert[DRIFT]
    variances[-1] = min(variances[-1], 1.0)
    return np.log(max(likelihood, 1e-4))


@inner(scalar)
def _take_in(
    experts: np.ndarray, zeros: Zeros, series: int, row: np.ndarray, is_zero: bool
) -> None:
    running = zeros.running[series]
    effects = zeros.effects[series]
    records = zeros.records[series]
    if is_zero:
        stops = 1 / (_AGES_PER_STOP * (running[N_VALUES] + 10))
        stopped = running[STOPPED] + (1 - running[STOPPED]) * stops
        by_chance = (1 - stopped) * _chance(experts, effects, records, row)
        running[STOPPED] = stopped / (stopped + by_chance)
        running[STOPPED_FOR] += 1
    else:
        is_record = running[STOPPED_FOR] > running[LONGEST_RUN]
        running[N_RESTARTS] += running[STOPPED] * (is_record and running[N_VALUES] > 0)
        running[LONGEST_RUN] = max(running[LONGEST_RUN], running[STOPPED_FOR])
        running[STOPPED] = 0.0
        running[STOPPED_FOR] = 0.0
    # Runs that come again may be the terms', as the nights are.
    weight = 1.0 if running[STOPPED_FOR] <= running[LONGEST_RUN] else 1 - running[STOPPED]
    for k in range(len(experts)):
        own_weight = weight if experts[k, HEEDS_STOPS] else 1.0
        found = _correct(experts[k], effects[k], row, 1.0 if is_zero else -1.0, own_weight)
        if running[N_VALUES]:  # No expert could know when the series would be launched.
            records[k] += weight * (found - (1 - _KEEP) * records[k])
    running[N_VALUES] += running[N_VALUES] > 0 or not is_zero


@inner(scalar)
def _activate(zeros: Zeros, series: int) -> None:
    """Set the intercept to what the counted values say: that is near the probit of 1 / (n + 2)."""
    zeros.is_active[series] = True
    n_values = zeros.running[series, N_VALUES]
    for k in range(zeros.effects.shape[1]):
        zeros.effects[series, k, MEAN, -1] = -np.sqrt(1.4 * np.log(1 + n_values / 2))
        zeros.effects[series, k, VARIANCE, -1] = 1 / (1 + np.log(1 + n_values) / 2)


@inner(scalar)
def _still_stopped(running: np.ndarray, steps: int, step_days: float) -> float:
    """Return the chance that the series is stopped now, and still is so many steps later."""
    for_good = _FOR_GOOD / (1 + running[N_RESTARTS])
    so_far = max(running[STOPPED_FOR] * step_days, min(step_days, 1.0))
    by_then = so_far + steps * step_days
    passing = (1 - for_good) * max(so_far, 1.0) ** _LASTING
    return (
        running[STOPPED]
        * (for_good + passing * (by_then / so_far) ** _LASTING)
        / (for_good + passing)
    )


@scalar
def follow(
    design: Design,
    y: np.ndarray,
    experts: np.ndarray,
    step_days: float,
    zeros: Zeros,
    origins: np.ndarray,
    steps: np.ndarray,
    inputs: np.ndarray,
    row: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Move the state past the rows in place, and write the chances from increasing origins.

    ``steps`` and ``inputs`` are as in `anchor_forecasts`. The ``row`` ends with the intercept's 1.
    """
    at = 0
    for series in range(len(zeros.running)):
        running = zeros.running[series]
        to_step = design.first_steps[series] - design.offsets[series]
        for t in range(design.offsets[series], design.offsets[series + 1]):
            if y[t] == 0 and not zeros.is_active[series]:
                _activate(zeros, series)
            if np.isnan(y[t]):
                pass
            elif zeros.is_active[series]:
                fill(design, series, t + to_step, design.inputs[t], row)
                _take_in(experts, zeros, series, row, y[t] == 0)
            else:
                running[N_VALUES] += 1
                running[STOPPED] = 0.0
            while at < len(origins) and origins[at] == t:
                for lead in range(steps.shape[1] if zeros.is_active[series] else 0):
                    fill(design, series, t + to_step + steps[at, lead], inputs[at, lead], row)
                    chance = _chance(experts, zeros.effects[series], zeros.records[series], row)
                    stopped = _still_stopped(running, steps[at, lead], step_days)
                    chances[at, lead] = stopped + (1 - stopped) * chance
                at += 1
