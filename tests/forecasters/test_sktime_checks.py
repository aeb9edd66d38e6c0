import pickle
from functools import partial

from sktime.forecasting.tests import test_all_forecasters as checks
from sktime.utils.estimator_checks import check_estimator, parametrize_with_checks

import sktime_bel
from sktime_bel import baselines
from sktime_bel.forecasters import _reduction

OURS = [getattr(sktime_bel, name) for name in sktime_bel.__all__ if name.endswith("Forecaster")]

# The other windowed baselines differ from ARBaseline only in a scikit-learn learner that is slow.
BASELINES = ["AR", "ARIMA", "Climatology", "McNishLincoln", "OBrienMcPherron", "Recurrence"]

# These fit hundreds of times, to try each kind of index with each kind of horizon.
SWEEPS = ("test_predict_", "test_update_predict_", "test_update_with_", "test_score")


def once_for_equal_arrays(fit_tiers):
    """Fit each distinct problem once. By this depth the index has become plain arrays."""
    fitted = {}

    def fit(prepare, plan, n_rows, lattice):
        trainings = prepare()
        arrays = [(t.tier, t.examples, t.frame.tracks, t.frame.series.values) for t in trainings]
        if (key := pickle.dumps((arrays, plan, lattice))) not in fitted:
            fitted[key] = fit_tiers(lambda: trainings, plan, n_rows, lattice)
        return fitted[key]

    return fit


@parametrize_with_checks(OURS + [getattr(baselines, f"{name}Baseline") for name in BASELINES])
def test_sktime_checks(obj, test_name, monkeypatch):
    if test_name.startswith(SWEEPS):
        for seed, name in enumerate(("_make_series", "make_forecasting_problem")):
            monkeypatch.setattr(checks, name, partial(getattr(checks, name), random_state=seed))
        monkeypatch.setattr(_reduction, "fit_tiers", once_for_equal_arrays(_reduction.fit_tiers))
    check_estimator(obj, tests_to_run=test_name, raise_exceptions=True, verbose=False)
