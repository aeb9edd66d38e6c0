from copy import deepcopy

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from sktime_bel import regressors

CLASSES = [getattr(regressors, name) for name in regressors.__all__]
EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Rows are a time series: repeating one changes which rows CM gets, and a weight does not."
    )
}


def exempt(estimator):
    return EXEMPT if isinstance(estimator, regressors.BELFISRegressor) else {}


@parametrize_with_checks([cls() for cls in CLASSES], expected_failed_checks=exempt)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(params=CLASSES)
def fitted(request):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = np.sin(2 * X[:, 2]) + X[:, 0] + 0.1 * rng.normal(size=400)
    return request.param().fit(X[:300], y[:300]), X[300:], y[300:] + 1


def test_partial_fit_in_chunks_equals_all_at_once(fitted):
    model, X, y = fitted
    before, chunked = model.predict(X), deepcopy(model)
    for rows in np.array_split(np.arange(100), 9):
        chunked.partial_fit(X[rows], y[rows])
    after = model.partial_fit(X, y).predict(X)
    np.testing.assert_allclose(chunked.predict(X), after, atol=1e-9)
    assert np.abs(after - before).max() > 1e-3


def test_path_holds_the_model_at_each_stop(fitted):
    model, X, y = fitted
    stops = [0, 40, 40, 100]
    expected = [
        (deepcopy(model).partial_fit(X[:n], y[:n]) if n else model).predict(X[:1]) for n in stops
    ]
    path = model.partial_fit_path(X, y, stops)
    np.testing.assert_allclose(path.predict(X[[0] * 4]), np.ravel(expected), atol=1e-9)


@pytest.mark.parametrize("stops", [[101], [-1], [5, 3]])
def test_stops_outside_the_rows_are_refused(fitted, stops):
    model, X, y = fitted
    with pytest.raises(ValueError, match="stops"):
        model.partial_fit_path(X, y, stops)
