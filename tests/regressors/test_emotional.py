import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LinearRegression

from sktime_bel.datasets import load_kp
from sktime_bel.metrics import rmse
from sktime_bel.regressors import AmygdalaRegressor, DBELRegressor


@pytest.fixture(scope="module")
def kp():
    rows = sliding_window_view(load_kp().to_numpy()[:60_000], 5)
    return rows[:, :4], rows[:, 4]


def published_with(v, w, **params):
    """The published model on data that span 0 to 1, so that scaling changes nothing."""
    model = DBELRegressor.published(validation_fraction=None, max_iter=1, **params)
    model.fit([[0, 1], [1, 0]], [0, 1])
    model.weights_ = model.averaged_weights_ = np.array([v, w], dtype=float)
    return model


@pytest.mark.parametrize(
    ("target", "v", "w"),
    [
        # s = (0.5, 1): E'_a = 0.25, E_a = 0.55, E_o = 0.1.
        # T = 0.8: v = 0.99 v + 0.8 * 0.25 s, and R_0 = 0 - 0.1.
        (0.8, [0.199, 0.398, 0.497], [0.09, 0.03, 0]),
        # T = 0.05: v only decays, and R_0 = (0.25 - 0.05) - 0.1.
        (0.05, [0.099, 0.198, 0.297], [0.11, 0.07, 0]),
        # T = 0: R_0 = max(0.25 - 0.1, 0).
        (0.0, [0.099, 0.198, 0.297], [0.115, 0.08, 0]),
    ],
)
def test_published_update_worked_by_hand(target, v, w):
    model = published_with([0.1, 0.2, 0.3], [0.1, 0.05, 0])
    assert model.predict([[0.5, 1]]) == pytest.approx(0.55 - 0.1)
    np.testing.assert_allclose(model.partial_fit([[0.5, 1]], [target]).weights_, [v, w])


def test_without_reward_inhibition_never_falls():
    model = published_with([0.1, 0.2, 0.3], [0.5, 0.5, 0]).partial_fit([[0.5, 1]], [0])
    np.testing.assert_allclose(model.weights_[1], [0.5, 0.5, 0])


def test_printed_reading_leaves_the_thalamus_out_of_the_error():
    model = published_with([0.1, 0.2, 0.3], [0.1, 0.05, 0], thalamus="output")
    # T - E_a = 0.8 - 0.25
    np.testing.assert_allclose(
        model.partial_fit([[0.5, 1]], [0.8]).weights_[0], [0.319, 0.638, 0.737]
    )


def test_published_model_stops_three_epochs_after_its_best(kp):
    model = DBELRegressor.published().fit(*kp)
    assert model.n_iter_ == len(model.validation_curve_) < 10
    held = round(len(kp[1]) * 15 / 85)
    error = rmse(kp[1][-held:], model.predict(kp[0][-held:]))
    assert error == pytest.approx(model.validation_curve_[-4]) == min(model.validation_curve_)


def test_default_matches_least_squares_wherever_training_stops(kp):
    X, y = kp
    reference = rmse(y[50_000:], LinearRegression().fit(X[:50_000], y[:50_000]).predict(X[50_000:]))
    for end in range(48_000, 50_001, 500):
        error = rmse(y[50_000:], DBELRegressor().fit(X[:end], y[:end]).predict(X[50_000:]))
        assert error == pytest.approx(reference, rel=0.005)


def test_divergence_is_an_error_and_leaves_the_weights(kp):
    with pytest.raises(ValueError, match="diverged"):
        DBELRegressor(alpha=2, beta=2, max_step=None).fit(*kp)
    model = published_with([0.1, 0.2, 0.3], [0.1, 0.05, 0])
    with pytest.raises(ValueError, match="diverged"):
        model.partial_fit(np.full((500, 2), 100), np.ones(500))
    assert model.weights_[0].tolist() == [0.1, 0.2, 0.3]


@pytest.mark.parametrize("model", [DBELRegressor(), DBELRegressor.published(), AmygdalaRegressor()])
def test_components_add_up(model, kp):
    parts = model.fit(*kp).predict_components(kp[0][:50])
    np.testing.assert_allclose(sum(parts.values()), model.predict(kp[0][:50]))
    assert np.ptp(parts["amygdala"]) > 0.1
    assert np.ptp(parts["orbitofrontal"]) > 0.01


A, B, AB = [1, 0], [0, 1], [1, 1]


def trials(model, n, *schedule):
    stimuli, rewards = zip(*schedule * n, strict=True)
    return model.partial_fit(stimuli, rewards)


@pytest.fixture
def animal():
    return AmygdalaRegressor(thalamus=False)


def test_acquisition_is_gradual(animal):
    responses = [trials(animal, 1, (A, 1)).predict([A])[0] for _ in range(60)]
    np.testing.assert_allclose(responses, 1 - 0.9 ** np.arange(1, 61))


def test_extinction_inhibits_without_unlearning_and_reacquisition_is_fast(animal):
    v = trials(animal, 100, (A, 1)).weights_[0].copy()
    assert trials(animal, 100, (A, 0)).predict([A]) == pytest.approx(0, abs=1e-3)
    np.testing.assert_array_equal(animal.weights_[0], v)
    # With a slow amygdala, only a memory that was kept can come back this soon.
    animal.set_params(alpha=0.01, beta=0.5)
    naive = AmygdalaRegressor(alpha=0.01, beta=0.5, thalamus=False)
    assert (
        trials(animal, 5, (A, 1)).predict([A]) > 0.9 > 0.1 > trials(naive, 5, (A, 1)).predict([A])
    )


def test_blocking(animal):
    trials(trials(animal, 100, (A, 1)), 100, (AB, 1))
    assert animal.predict([B]) < 0.01
    assert trials(AmygdalaRegressor(thalamus=False), 100, (AB, 1)).predict([B]) > 0.45


def test_conditioned_inhibition(animal):
    trials(animal, 300, (A, 1), (AB, 0))
    np.testing.assert_allclose(animal.predict([A, AB, B]), [1, 0, -1], atol=0.02)


def test_amygdala_weights_never_fall_even_on_negative_data():
    rng = np.random.default_rng(0)
    model = AmygdalaRegressor().fit(rng.normal(size=(20, 3)), rng.normal(size=20))
    path = model.partial_fit_path(
        3 * rng.normal(size=(200, 3)), 3 * rng.normal(size=200), range(200)
    )
    growth = np.diff(path.averaged_weights_[:, 0], axis=0)
    assert growth.min() > -1e-15
    assert growth.max() > 0.01


def test_reward_signal_replaces_the_target():
    model = AmygdalaRegressor(reward=lambda X, y: y / 2).fit(np.ones((5, 1)), np.ones(5))
    assert model.predict([[1]]) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="one finite number for each row"):
        AmygdalaRegressor(reward=lambda X, y: 1.0).fit(np.ones((5, 1)), np.ones(5))
