from functools import partial

from sktime.forecasting.tests import test_all_forecasters as checks
from sktime.utils.estimator_checks import check_estimator, parametrize_with_checks

import sktime_bel
from sktime_bel import baselines

OURS = [getattr(sktime_bel, name) for name in sktime_bel.__all__ if name.endswith("Forecaster")]

# The other windowed baselines differ from ARBaseline only in a scikit-learn learner that is slow.
BASELINES = ["AR", "ARIMA", "Climatology", "McNishLincoln", "OBrienMcPherron", "Recurrence"]

# These fit hundreds of times, to try each kind of index with each kind of horizon.
SWEEPS = ("test_predict_", "test_update_", "test_score")
# These look at what fitting does, so each of their fits must be a real one.
OF_FITTING = ("test_fit_", "test_multiprocessing_", "test_methods_have_no_side_effects")


@parametrize_with_checks(OURS + [getattr(baselines, f"{name}Baseline") for name in BASELINES])
def test_sktime_checks(obj, test_name, monkeypatch, request):
    if not test_name.startswith(OF_FITTING):
        request.getfixturevalue("equal_fits_once")
    if test_name.startswith(SWEEPS):
        for seed, name in enumerate(("_make_series", "make_forecasting_problem")):
            monkeypatch.setattr(checks, name, partial(getattr(checks, name), random_state=seed))
    check_estimator(obj, tests_to_run=test_name, raise_exceptions=True, verbose=False)
