"""The anchor's kernels against slow and obvious references."""

import numpy as np
import pytest
from scipy.stats import norm

from sktime_bel.anchor import BANK, Regression
from sktime_bel.anchor._bank import Bank, Filter, Horizon
from sktime_bel.anchor._level import Level
from sktime_bel.kernels import anchor, effects, filters, ridge, terms, zeros

FILTERS = [
    Filter(0.12),
    Filter(0.4, first_slope=1.0),
    Filter(0.03, turning=0.3, first_slope=2.0, damping=0.8),
    Filter(0.03, passing=0.7, first_slope=0.5, damping=0.6),
]


def design_of(x):
    """Return the design of one series whose terms are the columns of x."""
    n_rows, n_terms = x.shape
    linear = [[k, terms.LINEAR, 0, 1, -np.inf, np.inf, 0] for k in range(n_terms)]
    nothing = np.empty(0, dtype=np.int64)
    return terms.Design(
        offsets=np.array([0, n_rows]),
        first_steps=np.array([0]),
        time_zeros=np.array([0]),
        inputs=np.ascontiguousarray(x),
        readings=np.empty((1, 0), dtype=np.int64),
        periods=nothing,
        tables=np.empty(0),
        starts=nothing,
        widths=nothing,
        glides=np.empty(0, dtype=bool),
        day_waves=np.ones((1, 4)),
        input_terms=np.array(linear, dtype=float).reshape(-1, 7),
    )


def matrices(own):
    """Return a filter's transition, the covariance of its moves, and the noise's variance."""
    transition = np.array([[1, own.damping], [0, own.damping]])
    passing = np.array([1, 1 - 1 / own.damping])
    moves = np.diag([own.lasting, own.turning]) + own.passing * np.outer(passing, passing)
    return transition, moves, 1 - own.lasting - own.passing


def covariance_of_errors(own, n_rows):
    """Return the covariance of level + noise, given the first row's level."""
    transition, moves, noise = matrices(own)
    state = np.diag([0.0, own.first_slope])
    found = noise * np.eye(n_rows)
    for first in range(n_rows):
        across = state
        for second in range(first, n_rows):
            found[second, first] += across[0, 0]
            found[first, second] = found[second, first]
            across = transition @ across
        state = transition @ state @ transition.T + moves
    return found


def regression_case(n_rows, true_effects, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, len(true_effects)))
    z = 5 + x @ true_effects + 0.3 * rng.normal(size=n_rows).cumsum() + rng.normal(size=n_rows)
    z[[0, 1, 10, 11, 12, 25]] = np.nan
    return x, z


def differences(x, z, own):
    """Return the rows less the first that was seen, which takes off the level, and their errors."""
    seen = np.flatnonzero(~np.isnan(z))
    steps = seen - seen[0]
    covariance = covariance_of_errors(own, steps[-1] + 1)[np.ix_(steps, steps)]
    less_first = np.eye(len(seen))[1:] - np.eye(len(seen))[0]
    return less_first @ x[seen], less_first @ z[seen], less_first @ covariance @ less_first.T


def fitted(x, z, own, priors, numbers=None, n_steps=0):
    n_terms = x.shape[1]
    numbers = np.arange(n_terms) if numbers is None else np.array(numbers)
    own_filters = np.array([own[:-1]])
    found = effects.products(design_of(x), z[None], np.zeros(len(z)), own_filters, n_terms)
    groups = ridge.Groups(
        numbers=numbers,
        partners=numbers,
        admissions=np.full(n_terms, ridge.ALWAYS),
        is_basic=np.zeros(n_terms, dtype=bool),
        usual=np.zeros(n_terms),
        usual_weight=np.zeros(n_terms),
    )
    return ridge.ridge(*found, np.array([priors]), groups, n_steps)


def followed(x, z, bank, regression, fitted_until=np.inf):
    level = Level.start(bank, [], 1, np.array([len(z)]))
    level.settings[:, anchor.KEEP] = 1.0
    level.settings[:, anchor.FITTED_UNTIL] = fitted_until
    level.settings[:, anchor.NOISE] = 1.0
    tracks = anchor.follow(
        design_of(x), z, bank.for_forecasts, level.arrays(), regression.arrays(), 1.0
    )
    assert not tracks.main[:, anchor.T_SURPLUS].any(), "The references know no outliers."
    return level


@pytest.mark.parametrize("own", FILTERS)
def test_a_filter_is_the_textbook_s(own):
    _, z = regression_case(40, [])
    transition, moves, noise = matrices(own)
    mean = np.array([z[2], 0.0])
    covariance = np.diag([noise, own.first_slope])
    squares = 0.0
    logs = 0.0
    for value in z[3:]:
        mean = transition @ mean
        covariance = transition @ covariance @ transition.T + moves
        if np.isnan(value):
            continue
        variance = covariance[0, 0] + noise
        gain = covariance[0] / variance
        squares += (value - mean[0]) ** 2 / variance
        logs += np.log(variance)
        mean = mean + gain * (value - mean[0])
        covariance = covariance - np.outer(gain, covariance[0])

    bank = Bank.of([own], [Horizon(1, 1, np.inf, 0.0)])
    nothing = Regression.known(np.array([own[:-1]]), np.empty((1, 0)))
    state = followed(np.empty((40, 0)), z, bank, nothing).filters[0, :, 0]

    np.testing.assert_allclose(state[[filters.LEVEL, filters.SLOPE]], mean)
    own_covariance = state[[filters.P_LEVEL, filters.P_BOTH, filters.P_SLOPE]]
    np.testing.assert_allclose(own_covariance, covariance[np.triu_indices(2)])
    np.testing.assert_allclose(state[[filters.SQUARES, filters.LOGS]], [squares, logs], rtol=1e-6)


def test_the_variance_that_each_filter_adds_by_a_lead_is_the_textbook_s():
    for at, column in enumerate(BANK.table.T):
        transition, moves, noise = matrices(Filter(*column))
        covariance = np.zeros((2, 2))
        added = []
        for _ in range(BANK.leads[-1]):
            covariance = transition @ covariance @ transition.T + moves
            added.append(covariance[0, 0] + noise)
        expected = np.array(added)[BANK.leads - 1]
        np.testing.assert_allclose(BANK.for_forecasts.added[:, at], expected)


@pytest.mark.parametrize("own", FILTERS)
def test_the_regression_is_generalised_least_squares(own):
    x, z = regression_case(50, [2.0, -1.0, 0.0])
    priors = np.array([10.0, 0.5, 2.0])
    dx, dz, errors = differences(x, z, own)
    covariance = np.linalg.inv(dx.T @ np.linalg.solve(errors, dx) + np.diag(1 / priors))
    expected = covariance @ dx.T @ np.linalg.solve(errors, dz)
    noise = dz @ np.linalg.solve(errors + dx @ np.diag(priors) @ dx.T, dz) / len(dz)

    fit = fitted(x, z, own, priors)

    np.testing.assert_allclose(fit.effects[0, 0], expected)
    np.testing.assert_allclose(fit.root[0].T @ fit.root[0], covariance)
    assert fit.variances.item() == pytest.approx(noise)


def test_the_priors_come_to_a_maximum_of_the_evidence():
    x, z = regression_case(80, [2.0, -1.0, 3.0, 0.4, -0.5, 0.3])
    numbers = np.array([0, 0, 0, 1, 1, 1])
    dx, dz, errors = differences(x, z, FILTERS[0])

    def log_evidence(priors):
        covariance = errors + dx @ np.diag(priors) @ dx.T
        squares = dz @ np.linalg.solve(covariance, dz)
        return -(len(dz) * np.log(squares) + np.linalg.slogdet(covariance)[1]) / 2

    priors = fitted(x, z, FILTERS[0], np.full(6, 10.0), numbers, n_steps=50).priors[0]

    for group in (0, 1):
        for factor in (0.98, 1.02):
            assert log_evidence(priors * factor ** (numbers == group)) < log_evidence(priors)


@pytest.mark.parametrize("own", FILTERS)
def test_effects_that_are_learned_row_by_row_are_those_of_all_rows_at_once(own):
    x, z = regression_case(70, [1.0, -0.5, 0.0])
    priors = np.array([10.0, 0.5, 2.0])
    first = fitted(x[:30], z[:30], own, priors)
    regression = Regression.known(np.array([own[:-1]]), first.effects[:, 0])
    regression.covariance[0] = first.root[0].T @ first.root[0]
    regression.priors[0, effects.VARIANCE] = priors
    regression.priors[0, effects.FORGETTING] = 1e-14

    followed(x, z, BANK, regression, fitted_until=29)

    whole = fitted(x, z, own, priors)
    np.testing.assert_allclose(regression.effects, whole.effects[:, 0])
    np.testing.assert_allclose(regression.covariance[0], whole.root[0].T @ whole.root[0])


def test_forgetting_takes_an_effect_that_is_no_longer_seen_back_to_its_prior():
    z = np.random.default_rng(0).uniform(size=3000)
    regression = Regression.known(np.array([FILTERS[0][:-1]]), np.array([[3.0, 3.0]]))
    regression.covariance[0] = 0.01 * np.eye(2)
    regression.priors[0, effects.MEAN] = 1.0
    regression.priors[0, effects.VARIANCE] = [4.0, 0.5]
    regression.priors[0, effects.FORGETTING] = 0.01

    followed(np.zeros((3000, 2)), z, BANK, regression, fitted_until=-1)

    np.testing.assert_allclose(regression.effects, 1.0)
    np.testing.assert_allclose(regression.covariance[0].diagonal(), [4.0, 0.5], rtol=0.03)


def test_a_sale_moves_the_chance_of_a_zero_as_worked_by_hand():
    # The probit's argument has the mean 0.5 * 2 - 1 = 0 and the variance 1 + 0.5 * 2² + 1 = 2².
    # Given that it is negative, its standard score has the mean -√(2/π) and loses 2/π of variance.
    state = zeros.Zeros(
        running=np.zeros((1, zeros.N_RUNNING)),
        effects=np.array([[[[0.5, -1.0], [0.5, 1.0]]]]),
        records=np.zeros((1, 1)),
        is_active=np.array([True]),
    )
    state.running[0, zeros.N_VALUES] = 10
    experts = np.zeros((1, zeros.LOG_PRIOR + 1))
    experts[0, zeros.TERM_VARIANCE] = 0.5
    chances = np.zeros((1, 1))

    zeros.follow(
        design_of(np.array([[2.0]])),
        np.array([7.0]),
        experts,
        1.0,
        state,
        np.array([0]),
        np.array([[1]]),
        np.array([[[1.0]]]),
        np.ones(2),
        chances,
    )

    means = np.array([0.5, -1.0]) - np.sqrt(2 / np.pi) / 2
    variances = np.array([0.5, 1.0]) - 2 / np.pi / 4
    np.testing.assert_allclose(state.effects[0, 0], [means, variances])
    assert state.records.item() == pytest.approx(np.log(0.5))
    assert chances.item() == pytest.approx(norm.cdf(means.sum() / np.sqrt(1 + variances.sum())))
