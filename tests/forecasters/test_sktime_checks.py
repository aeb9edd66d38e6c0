"""Set SKTIME_BEL_ALL_CHECKS=1 to run every check on every set of test parameters."""

import os

from sktime.utils.estimator_checks import check_estimator, parametrize_with_checks

import sktime_bel
from sktime_bel import DBELForecaster, WindowForecaster, baselines
from sktime_bel.forecasters import BaseWindowForecaster

OURS = [getattr(sktime_bel, name) for name in sktime_bel.__all__ if name.endswith("Forecaster")]

# The other windowed baselines differ from ARBaseline only in a scikit-learn learner that is slow.
# The fixed rules share one interface, so one with inputs and one without stand for all.
BASELINES = ["AR", "ARIMA", "OBrienMcPherron", "Recurrence"]

# These sweep kinds of index and horizon with hundreds of fits. No regressor sees either, so two
# window forecasters take them under both strategies, and the others under one.
SWEEPS = ("test_predict_", "test_update_predict_", "test_score", "test_hierarchical_")
IN_FULL = (DBELForecaster, WindowForecaster)


@parametrize_with_checks(OURS + [getattr(baselines, f"{name}Baseline") for name in BASELINES])
def test_sktime_checks(obj, test_name):
    shared = issubclass(obj, BaseWindowForecaster) and obj not in IN_FULL
    if shared and test_name.startswith(SWEEPS) and not os.environ.get("SKTIME_BEL_ALL_CHECKS"):
        obj = obj.create_test_instance()
    check_estimator(obj, tests_to_run=test_name, raise_exceptions=True, verbose=False)
