from sktime.utils.estimator_checks import check_estimator, parametrize_with_checks

import sktime_bel
from sktime_bel import baselines

OURS = [getattr(sktime_bel, name) for name in sktime_bel.__all__ if name.endswith("Forecaster")]

# The other windowed baselines differ from ARBaseline only in a scikit-learn learner that is slow.
BASELINES = ["AR", "ARIMA", "Climatology", "McNishLincoln", "OBrienMcPherron", "Recurrence"]


@parametrize_with_checks(OURS + [getattr(baselines, f"{name}Baseline") for name in BASELINES])
def test_sktime_checks(obj, test_name):
    check_estimator(obj, tests_to_run=test_name, raise_exceptions=True, verbose=False)
