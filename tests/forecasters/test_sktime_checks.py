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


POOLED = sktime_bel.DBELForecaster(2, pooling="global", max_lead=3, max_iter=1)


@parametrize_with_checks(
    [*OURS, POOLED, *(getattr(baselines, f"{name}Baseline") for name in BASELINES)]
)
def test_sktime_checks(obj, test_name, monkeypatch):
    if test_name.startswith(SWEEPS):
        for seed, name in enumerate(("_make_series", "make_forecasting_problem")):
            monkeypatch.setattr(checks, name, partial(getattr(checks, name), random_state=seed))
    check_estimator(obj, tests_to_run=test_name, raise_exceptions=True, verbose=False)
