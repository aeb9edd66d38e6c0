import os
from functools import partial

import pytest
from sktime.forecasting.tests import test_all_forecasters as checks
from sktime.utils.estimator_checks import check_estimator, parametrize_with_checks

import sktime_bel
from sktime_bel import baselines

OURS = [getattr(sktime_bel, name) for name in sktime_bel.__all__ if name.endswith("Forecaster")]

# The other windowed baselines differ from ARBaseline only in a scikit-learn learner that is slow.
BASELINES = ["AR", "ARIMA", "Climatology", "McNishLincoln", "OBrienMcPherron", "Recurrence"]

# These fit hundreds of times, to try each kind of index with each kind of horizon.
SWEEPS = ("test_predict_", "test_update_", "test_score", "test_hierarchical_", "test_unequal_")
# Indexes and horizons never reach a regressor, and that is all in which these differ from the rest.
ALIKE = ("Amygdala", "ANFIS", "BELRFS", "ELFIS", "LOLIMOT", "Window", "ARBaseline")
# These differ from ClimatologyBaseline only in their rule.
ALIKE += ("McNishLincoln", "OBrienMcPherron", "Recurrence")
# These share one adapter, below which no index is seen. So they share out the kinds of index, and
# each still tries every horizon.
SHARING = ["BELFISForecaster", "DBELForecaster"]

POOLED = sktime_bel.DBELForecaster(2, pooling="global", max_lead=3, max_iter=1)


def keep_share_of_indexes(check, share, monkeypatch):
    marks = []
    for mark in check.pytestmark:
        if mark.args[:1] == ("index_fh_comb",):
            kinds = mark.args[1][share :: len(SHARING)]
            marks.append(pytest.mark.parametrize("index_fh_comb", kinds).mark)
        else:
            marks.append(mark)
    monkeypatch.setattr(check, "pytestmark", marks)


@parametrize_with_checks(
    [*OURS, POOLED, *(getattr(baselines, f"{name}Baseline") for name in BASELINES)]
)
def test_sktime_checks(obj, test_name, monkeypatch):
    if test_name.startswith(SWEEPS):
        name = getattr(obj, "__name__", "")
        sweeps_all = os.environ.get("SKTIME_BEL_TEST_ALL")
        if name.startswith(ALIKE) and not sweeps_all:
            pytest.skip("Set SKTIME_BEL_TEST_ALL to sweep this model too.")
        if name in SHARING and test_name.startswith("test_predict_time_index") and not sweeps_all:
            check = getattr(checks.TestAllForecasters, test_name)
            keep_share_of_indexes(check, SHARING.index(name), monkeypatch)
        for seed, maker in enumerate(("_make_series", "make_forecasting_problem")):
            monkeypatch.setattr(checks, maker, partial(getattr(checks, maker), random_state=seed))
    check_estimator(obj, tests_to_run=test_name, raise_exceptions=True, verbose=False)
