import re
from copy import deepcopy

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from sktime_bel.datasets import load_kp, load_sunspots, make_lorenz
from sktime_bel.metrics import nmse, rmse
from sktime_bel.regressors import (
    ANFISRegressor,
    BELFISRegressor,
    BELRFSRegressor,
    ELFISRegressor,
    ErrorLog,
    LOLIMOTRegressor,
)

FAMILY = [ANFISRegressor, BELFISRegressor, BELRFSRegressor, ELFISRegressor, LOLIMOTRegressor]


def windows(series, length=4):
    rows = sliding_window_view(np.asarray(series), length + 1)
    return rows[:, :-1], rows[:, -1]


@pytest.fixture(scope="module")
def ridge_surface():
    X = np.random.default_rng(0).uniform(-3, 3, size=(3000, 2))
    return X, np.tanh(4 * (X[:, 0] - 1.3)) * X[:, 1]


@pytest.mark.parametrize("membership", ["gaussian", "bell"])
@pytest.mark.parametrize("partition", ["grid", "cluster"])
def test_training_the_premises_lowers_the_error(ridge_surface, membership, partition):
    X, y = ridge_surface
    model = ANFISRegressor(membership=membership, partition=partition, n_rules=4, ridge=1.0)
    untrained = 1 - model.set_params(max_iter=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
    trained = 1 - model.set_params(max_iter=30).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
    assert trained < untrained / 2


def test_partition_is_chosen_by_size_and_a_huge_grid_is_refused():
    X = np.random.default_rng(0).normal(size=(300, 40))
    assert ANFISRegressor().fit(X[:, :4], X[:, 0]).n_rules_ == 16
    assert ANFISRegressor().fit(X[:, :5], X[:, 0]).n_rules_ == 12
    with pytest.raises(ValueError, match=r"2\^40 rules.*partition='cluster'"):
        ANFISRegressor(partition="grid").fit(X, X[:, 0])


def test_ridge_follows_the_noise():
    clean = ANFISRegressor().fit(*windows(make_lorenz()[:1500]))
    noisy = ANFISRegressor().fit(*windows(load_sunspots()[:221]))
    assert clean.ridge_ < 1e-3 < 0.05 < noisy.ridge_


@pytest.mark.parametrize("cls", FAMILY)
def test_sample_weights_choose_between_two_populations(cls):
    X = np.random.default_rng(0).normal(size=(600, 2))
    first = np.arange(600) % 2 == 0
    y = np.where(first, X[:, 0], -X[:, 0])
    model = cls().fit(X, y, sample_weight=np.where(first, 99.0, 1.0))
    assert model.predict([[1.0, 0.0]]) == pytest.approx(0.98, abs=0.1)
    ignoring = cls().fit(X, np.where(first, y, 1e6), sample_weight=first)
    assert ignoring.predict([[1.0, 0.0]]) == pytest.approx(1.0)


def test_printed_rules_are_the_model_in_the_user_s_units():
    X = np.random.default_rng(0).uniform([100, -5], [300, 5], size=(500, 2))
    model = ANFISRegressor().fit(X, X[:, 0] * np.abs(X[:, 1]))
    text = model.format_rules(["speed", "bz"], "dst")
    point = {"speed": 180.0, "bz": 1.0}
    strengths, outputs = [], []
    for rule in text.split("Rule ")[1:]:
        clauses = re.findall(r"(\w+) is near (\S+) \((\S+) to (\S+)\)", rule)
        distances = [(point[n] - float(c)) / (float(b) - float(a)) * 2 for n, c, a, b in clauses]
        strengths.append(np.exp(-np.square(distances).sum() / 2))
        outputs.append(eval(re.sub(r"(\d) (\w)", r"\1*\2", rule.split("dst = ")[1]), dict(point)))
    expected = model.predict([list(point.values())])[0]
    assert np.average(outputs, weights=strengths) == pytest.approx(expected, rel=0.01)


def test_paper_s_rule_counts():
    X, y = windows(load_sunspots(), 2)
    assert BELFISRegressor(partition="grid", thalamus="max").fit(X, y).n_rules_ == 16
    assert BELRFSRegressor(partition="grid", thalamus="max").fit(X, y).n_rules_ == 20


def test_belfis_s_orbitofrontal_response_corrects_the_amygdala():
    X = np.random.default_rng(0).normal(size=(6000, 2)) @ [[1.0, 0.9], [0.0, 0.4]]
    y = np.abs(X[:, 0]) + np.abs(2 * (X[:, 1] - X[:, 0]))
    parts = BELFISRegressor(n_rules=3).fit(X[:4000], y[:4000]).predict_components(X[4000:])
    assert list(parts) == ["r_a", "r_o", "r_f"]
    errors = y[4000:] - parts["r_a"]
    assert np.corrcoef(errors, parts["r_o"])[0, 1] > 0.2
    # It has learned what BL's few rules cannot, and does not only make up for BL's shrinkage.
    design = np.column_stack([np.ones(2000), X[4000:], parts["r_a"]])
    rescaled = design @ np.linalg.lstsq(design, y[4000:])[0]
    assert rmse(errors, parts["r_o"]) < 0.98 * rmse(y[4000:], rescaled)


def test_belfis_s_cm_learns_from_rows_that_bl_and_mo_have_not_seen():
    # On their own rows, BL and MO seem to explain noise. Only other rows can tell CM to doubt them.
    rng, sizes = np.random.default_rng(0), []
    for _ in range(4):
        X, y = rng.normal(size=(3000, 4)), rng.normal(size=1000)
        parts = (
            BELFISRegressor(n_rules=16, ridge=1e-6).fit(X[:1000], y).predict_components(X[1000:])
        )
        sizes.append([parts["r_f"].std(), (parts["r_a"] + parts["r_o"]).std()])
    final, responses = np.mean(sizes, axis=0)
    assert final < 0.95 * responses


def test_one_wild_held_out_error_does_not_shift_belfis():
    X, y = windows(make_lorenz(60, 85))
    model = BELFISRegressor()
    spoilt = y[:1500].copy()
    spoilt[180] += 1.0  # In the third of twenty runs, which CM learns from.
    parts = model.fit(X[:1500], spoilt).predict_components(X[1500:])
    assert np.abs(parts["r_f"] - parts["r_a"] - parts["r_o"]).max() < 1e-3


def test_reward_is_equation_13_with_forgetting():
    log = ErrorLog(np.array([3, 4, 5, 6]), np.array([0.1, 0.2, -0.4, 9.0]))
    first, second = 0.16 / 2 + 0.04 / 4 + 0.01 / 8, 0.04 / 2 + 0.01 / 4
    np.testing.assert_allclose(log.reward(np.array([5, 7])), [1 + 0.4 + first + second, np.nan])


@pytest.fixture(scope="module")
def moving_average():
    """One lag cannot describe it, but the last error can."""
    return windows(lfilter([1, 0.9], [1, -0.9], np.random.default_rng(0).normal(size=6000)), 1)


def test_observed_errors_improve_belrfs_and_predict_is_stateless(moving_average):
    X, y = moving_average
    model = BELRFSRegressor(store_size=100).fit(X[:4000], y[:4000])
    stateless, times = model.predict(X[4000:]), np.arange(4000, len(y))
    informed = model.observe(X[4000:], y[4000:], times).predict(X[4000:], times)
    assert rmse(y[4000:], informed) < 0.96 * rmse(y[4000:], stateless)
    np.testing.assert_array_equal(model.predict(X[4000:]), stateless)
    assert len(model.store_.rewards) <= 100
    assert len(model.errors_.times) < 20


@pytest.mark.parametrize("lead", [1, 3])
def test_reward_has_only_the_errors_observed_by_the_origin(moving_average, lead):
    X, y = moving_average
    model, times = BELRFSRegressor(lead=lead).fit(X[:1000], y[:1000]), np.arange(1000, 1020)
    changed = y[times] + 5 * (times == 1010)
    first, second = (deepcopy(model).observe(X[times], t, times) for t in (y[times], changed))
    differs = first.predict(X[times], times) != second.predict(X[times], times)
    assert times[differs][0] == 1010 + lead


@pytest.mark.parametrize("sign", [1, -1])
def test_elfis_trades_overall_error_for_storms(sign):
    X, y = windows(sign * load_kp()[:30_000])
    plain, emotional = (m.fit(X[:20_000], y[:20_000]) for m in (ANFISRegressor(), ELFISRegressor()))
    assert emotional.emotion_ == ("peaks" if sign > 0 else "troughs")
    X, y = X[20_000:], y[20_000:]
    storm = np.abs(y) >= 14 / 3
    assert rmse(y[storm], emotional.predict(X[storm])) < 0.9 * rmse(
        y[storm], plain.predict(X[storm])
    )
    assert rmse(y, emotional.predict(X)) > rmse(y, plain.predict(X))


def test_elfis_s_own_signal_is_a_sample_weight():
    X, y = windows(load_sunspots())
    own = ELFISRegressor(emotion=lambda X, y: X[:, -1] < 20, intensity=3).fit(X, y)
    weighted = ANFISRegressor().fit(X, y, sample_weight=1 + 3 * (X[:, -1] < 20))
    np.testing.assert_allclose(own.predict(X), weighted.predict(X))
    with pytest.raises(ValueError, match="negative"):
        ELFISRegressor(emotion=lambda X, y: -y).fit(X, y)


def test_lolimot_halves_the_axis_that_matters():
    X = np.random.default_rng(0).uniform(-1, 1, size=(1000, 3))
    model = LOLIMOTRegressor(n_rules=2).fit(X, np.abs(X[:, 1]) + X[:, 2])
    centres = model.system_.premises.params[0].reshape(2, 3)
    assert (centres[0] != centres[1]).tolist() == [False, True, False]


@pytest.mark.parametrize("cls", FAMILY)
def test_input_far_beyond_the_training_range_gives_a_sensible_forecast(cls):
    X, y = windows(load_sunspots())
    peak = 10 * X[X[:, -1].argmax()]
    assert 0.3 * peak[-1] < cls().fit(X, y).predict([peak])[0] < 2 * peak[-1]


@pytest.mark.parametrize("cls", FAMILY)
@pytest.mark.parametrize("forgetting", [1.0, 0.99])
def test_storms_are_still_forecast_after_100_000_quiet_steps(cls, forgetting):
    X, y = windows(load_kp()[:6000], 2)
    model = cls(forgetting=forgetting).fit(X[:5000], y[:5000])
    before = rmse(y[5000:], model.predict(X[5000:]))
    model.partial_fit(*windows(1 + 1e-3 * np.random.default_rng(0).normal(size=100_002), 2))
    # Each storm row is forecast, then learned: a wound-up covariance would throw the weights.
    after = model.partial_fit_path(X[5000:], y[5000:], range(len(y) - 5000)).predict(X[5000:])
    assert rmse(y[5000:], after) < 1.25 * before


@pytest.mark.parametrize("cls", FAMILY)
def test_forgetting_follows_a_change(cls):
    X = np.random.default_rng(0).normal(size=(3000, 2))
    y = X[:, 1] * np.where(np.arange(3000) < 2000, 1, -1) + 0.3 * np.sin(7 * X[:, 0])
    scores = [
        cls(forgetting=f)
        .fit(X[:2000], y[:2000])
        .partial_fit(X[2000:2800], y[2000:2800])
        .score(X[2800:], y[2800:])
        for f in (1.0, 0.99)
    ]
    assert scores[0] < 0.5 < 0.75 < scores[1]


@pytest.mark.parametrize("cls", FAMILY)
def test_online_learning_keeps_the_precision_of_a_clean_fit(cls):
    X, y = windows(make_lorenz(60, 100))
    model = cls().fit(X[:1500], y[:1500]).partial_fit(X[1500:3000], y[1500:3000])
    assert nmse(y[3000:], model.predict(X[3000:])) < 3e-9
