"""The mixture model's gradients against numerical ones, and what its optimiser finds."""

import numpy as np
import pytest
from scipy.stats import logistic

from sktime_bel.regressors import Errors, MixtureLearner, MixtureModel, Network, Rules, likelihood

N_LEADS, N_ROWS = 2, 7


def slope_of(function, array):
    """Central differences of a number by each entry of an array that it reads."""
    found = np.empty(array.shape)
    for at in np.ndindex(array.shape):
        kept, ends = array[at], []
        for step in (1e-6, -1e-6):
            array[at] = kept + step
            ends.append(function())
        array[at], found[at] = kept, (ends[0] - ends[1]) / 2e-6
    return found


def log_density(main, shape, errors, bounds):
    found = likelihood.Components.of(main, shape, bounds)
    means, scales = found.centre + found.scale * found.offsets, found.scale * found.widths
    return np.log((found.weights * logistic.pdf(errors, means, scales)).sum(axis=0))


def test_the_gradient_is_that_of_the_likelihood():
    rng = np.random.default_rng(0)
    main, shape = (0.3 * rng.normal(size=(n, N_LEADS, N_ROWS)) for n in (3, 9))
    given = main, shape, rng.normal(size=(N_LEADS, N_ROWS)), np.empty((0, N_LEADS, N_ROWS))
    for array, slope in zip((main, shape), likelihood.gradient(*given), strict=True):
        expected = slope_of(lambda: -log_density(*given).sum(), array)
        np.testing.assert_allclose(slope, expected, atol=1e-6)


def test_a_scale_levels_off_above_its_usual_one_and_the_slope_is_that_of_it():
    outputs = np.array([[0.0] * 3, [-1.0, 0.5, 3.0]])

    def levelled():
        main = outputs.copy()
        return likelihood.level_off(main), main[1]

    slope, log_scale = levelled()
    np.testing.assert_allclose(np.exp(log_scale), [np.exp(-1), 1.5, 4.0])
    np.testing.assert_allclose(slope, slope_of(lambda: levelled()[1].sum(), outputs)[1], atol=1e-6)


def test_a_mass_learns_as_a_classifier_and_is_made_up_for():
    rng = np.random.default_rng(0)
    main, shape = (0.3 * rng.normal(size=(n, N_LEADS, N_ROWS)) for n in (4, 9))
    bounds, landed = np.full((1, N_LEADS, N_ROWS), -0.5), rng.random((N_LEADS, N_ROWS)) < 0.5
    d_main, d_shape = likelihood.gradient(main, shape, np.where(landed, -0.5, 1.0), bounds)

    def loss():
        (mass,) = likelihood.Components.of(main, shape, bounds).masses
        return -np.log(np.where(landed, mass, 1 - mass)).sum()

    np.testing.assert_allclose(d_main[3], slope_of(loss, main[3]), atol=1e-6)
    assert not d_shape[:, landed].any()
    found = likelihood.Components.of(main, shape, bounds)
    inside = (found.weights * (found.centre + found.scale * found.offsets)).sum(axis=0)
    rest = 1 - found.masses[0]
    np.testing.assert_allclose(-0.5 * found.masses[0] + rest * inside, rest * main[0])


@pytest.mark.parametrize("body", [Rules, Network])
def test_the_way_back_gives_each_weight_s_gradient(body):
    rng = np.random.default_rng(0)
    start = np.zeros((3, N_LEADS)), np.zeros((9, N_LEADS))
    model = MixtureModel.constant(body.start(4, 3, 2, rng), 2, *start)
    model = model.with_weights([w + 0.3 * rng.normal(size=w.shape) for w in model.weights])
    x, own = rng.normal(size=(4, N_ROWS)), rng.normal(size=(N_LEADS, 2, N_ROWS))
    main, shape, backward = model.outputs(x, own)
    on_main, on_shape = rng.normal(size=main.shape), rng.normal(size=shape.shape)

    def loss():
        main, shape, _ = model.outputs(x, own)
        return (main * on_main).sum() + (shape * on_shape).sum()

    for weights, slope in zip(model.weights, backward(on_main, on_shape), strict=True):
        np.testing.assert_allclose(slope, slope_of(loss, weights), atol=1e-6)


def learned(n_rows, signal, **settings):
    """Fit errors whose mean is signal·|x| and whose log scale is signal·z/2; return a grid's."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 5))
    values = signal * abs(x[:, :1]) + np.exp(signal * x[:, 1:2] / 2) * rng.normal(size=(n_rows, 1))
    one, none = np.ones(1), np.empty((n_rows, 0, 1))
    errors = Errors(one, one, x, none.swapaxes(1, 2), values, none, 0 * values)
    learner = MixtureLearner(n_rules=8, n_passes=8, **settings)
    (model,) = learner.fit(errors, np.zeros((3, 1)), likelihood.first_shape(np.zeros(1)))
    grid = np.pad([[-1.5, 0, 1.5, 0], [0, -1, 0, 1]], [(0, 3), (0, 0)])
    return model.outputs(grid, np.empty((1, 0, 4)))[0][:2, 0]


@pytest.mark.parametrize("body", [Rules, Network])
def test_a_bent_mean_and_a_changing_scale_are_found(body):
    mean, log_scale = learned(30_000, 1.0, body=body, corrects=True)
    np.testing.assert_allclose(mean, [1.5, 0, 1.5, 0], atol=0.35)
    assert log_scale[3] - log_scale[1] == pytest.approx(1, abs=0.35)


def test_few_rows_of_noise_teach_next_to_nothing_and_a_fixed_location_stays():
    assert np.ptp(learned(60, 0.0, corrects=True), axis=1).max() < 0.05
    assert not learned(3000, 1.0)[0].any()
