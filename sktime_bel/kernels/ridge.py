"""Ridge regression in which the evidence sets each group of terms' prior variance (MacKay, 1992).

Prior variances are in units of the noise's.
"""

from typing import NamedTuple

import numpy as np

from sktime_bel.kernels._compile import compiled, inner, stepwise
from sktime_bel.kernels.terms import dot

# How a group is admitted: always; only if its effect is clear; term by term, if each stands out;
# and with a wide prior that no evidence narrows.
ALWAYS, IF_CLEAR, IF_IT_STANDS_OUT, WIDELY = range(4)
#: The prior variance of an effect that nothing is known of: half of the series' size.
WIDE = 0.25
#: No series is taken to be more exact than this, so that the prior stays within the digits.
LEAST_VARIANCE = 1e-10

# An effect of three standard errors has so many degrees of freedom.
_CLEAR = 0.88
# In squared standard errors. Of a year's dates, chance lets one stand out in every third series.
_STANDS_OUT = 11.0
# A group with fewer degrees of freedom than this is left out.
_NEGLIGIBLE = 0.05


class Groups(NamedTuple):
    """Each field has an entry for each term."""

    numbers: np.ndarray
    #: The number of a group that is admitted together with its own, which is mostly its own.
    partners: np.ndarray
    admissions: np.ndarray
    #: Whether the term gets the wide prior if the rows never show it.
    is_basic: np.ndarray
    #: The prior variance that other series suggest, and as how many degrees of freedom it counts.
    usual: np.ndarray
    usual_weight: np.ndarray


class Ridge(NamedTuple):
    """Each series' fit, along a first axis."""

    #: As (version, term).
    effects: np.ndarray
    #: A root of the effects' covariance, as (direction, term).
    root: np.ndarray
    priors: np.ndarray
    #: By version: the noise's variance.
    variances: np.ndarray


@inner(stepwise)
def _invert_factor(matrix: np.ndarray, inverse: np.ndarray, size: int) -> None:
    """Replace a matrix' first rows by their Cholesky factor, and write that one's inverse."""
    for i in range(size):
        row = matrix[i]
        for j in range(i):
            row[j] = (row[j] - dot(row[:j], matrix[j])) / matrix[j, j]
        row[i] = np.sqrt(max(row[i] - dot(row[:i], row), 1e-14 * row[i]))
        target = inverse[i]
        for j in range(i):
            target[j] = 0.0
        for k in range(i):
            source = inverse[k]
            share = row[k] / row[i]
            for j in range(k + 1):
                target[j] -= share * source[j]
        target[i] = 1 / row[i]


@inner(stepwise)
def _solve(
    products: np.ndarray, count: float, fit: Ridge, used: np.ndarray, room: np.ndarray
) -> None:
    """Fit the ``used`` terms under their priors. The ``room`` has two matrices to work in."""
    size = len(used)
    n_terms = len(fit.priors)
    matrix = room[0]
    inverse = room[1]
    for i in range(size):
        for j in range(i + 1):
            matrix[i, j] = products[used[i], used[j]]
        matrix[i, i] += 1 / fit.priors[used[i]]
    _invert_factor(matrix, inverse, size)

    # The factor is no longer needed, so its first rows serve as vectors.
    moments = matrix[0]
    solution = matrix[1]
    for version in range(len(fit.effects)):
        column = products[n_terms + version]
        left = column[n_terms + version]
        for i in range(size):
            moments[i] = column[used[i]]
            solution[i] = 0.0
        for i in range(size):
            source = inverse[i]
            along = dot(moments[: i + 1], source)
            left -= along**2
            for j in range(i + 1):
                solution[j] += along * source[j]
        for j in range(n_terms):
            fit.effects[version, j] = 0.0
        for i in range(size):
            fit.effects[version, used[i]] = solution[i]
        fit.variances[version] = max(left / max(count, 1.0), LEAST_VARIANCE)


@inner(stepwise)
def _set_priors(
    products: np.ndarray,
    fit: Ridge,
    groups: Groups,
    used: np.ndarray,
    room: np.ndarray,
    prunes: bool,
) -> None:
    """Take one of MacKay's steps. The versions of a series count alike."""
    n_terms = len(fit.priors)
    # The room's first rows are free, and its second matrix is the inverse that `_solve` left.
    freedom = room[0, 0]
    squares = room[0, 1]
    posterior = room[0, 2]
    for j in range(n_terms):
        freedom[j] = squares[j] = posterior[j] = 0.0
    for i in range(len(used)):
        source = room[1, i]
        for j in range(i + 1):
            posterior[j] += source[j] ** 2
    for i, term in enumerate(used):
        freedom[groups.numbers[term]] += 1 - posterior[i] / fit.priors[term]
        for version, variance in enumerate(fit.variances):
            square = fit.effects[version, term] ** 2 / variance
            squares[groups.numbers[term]] += square / len(fit.variances)

    for term in range(n_terms):
        group = groups.numbers[term]
        admission = groups.admissions[term]
        weight = groups.usual_weight[term]
        information = products[term, term]
        prior = (squares[group] + weight * groups.usual[term]) / (freedom[group] + weight + 1e-3)
        if information == 0 and groups.is_basic[term]:
            prior = prior if weight and groups.usual[term] else WIDE / fit.variances[0]
        elif weight:  # In a pool the other series have admitted the group, or not.
            pass
        elif admission == WIDELY:
            prior = max(prior, WIDE / fit.variances[0])
        elif admission == IF_IT_STANDS_OUT:
            left = products[n_terms, term] - dot(fit.effects[0], products[term])
            alone = (fit.effects[0, term] + left / (information + 1e-12)) ** 2 / fit.variances[0]
            prior = alone if alone * information > _STANDS_OUT else 0.0
        elif prunes and freedom[group] < _NEGLIGIBLE:
            prior = 0.0
        elif prunes and admission == IF_CLEAR:
            partner = groups.partners[term]
            prior *= freedom[group] + freedom[partner] * (partner != group) > _CLEAR
        fit.priors[term] = prior if prior > 1e-12 else 0.0


@compiled
def ridge(
    products: np.ndarray, counts: np.ndarray, priors: np.ndarray, groups: Groups, n_steps: int
) -> Ridge:
    """Fit each series to its `effects.products`, with so many steps from these priors."""
    n_series, n_terms = priors.shape
    n_versions = products.shape[1] - n_terms
    found = Ridge(
        np.zeros((n_series, n_versions, n_terms)),
        np.zeros((n_series, n_terms, n_terms)),
        priors.copy(),
        np.zeros((n_series, n_versions)),
    )
    room = np.zeros((2, n_terms + 3, n_terms + 3))
    places = np.zeros(n_terms, dtype=np.int64)
    for k in range(n_series):
        fit = Ridge(found.effects[k], found.root[k], found.priors[k], found.variances[k])
        used = places[:0]
        for step in range(n_steps + 1):
            if step:  # The first steps are too far from the answer to leave a group out.
                _set_priors(products[k], fit, groups, used, room, step > n_steps // 2)
            size = 0
            for term in range(n_terms):
                places[size] = term
                size += fit.priors[term] > 0
            used = places[:size]
            _solve(products[k], counts[k], fit, used, room)
        for i in range(len(used)):
            for j in range(i + 1):
                fit.root[i, used[j]] = room[1, i, j]
    return found
