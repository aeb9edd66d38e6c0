import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from sktime.split import ExpandingWindowSplitter

from sktime_bel import backtest, metrics
from sktime_bel.baselines import ARIMABaseline
from sktime_bel.evaluation import (
    best_lag,
    bootstrap,
    coverage_by_activity,
    storm_scores,
    storm_table,
)

# Two storms, of three intervals and of one.
KP = pd.Series([1, 1, 1, 2, 5, 7, 6, 3, *[1] * 20, 6, 2, 1, 1], name="kp", dtype=float)
KP.index = pd.date_range("2020", periods=len(KP), freq="3h")


def table_of(y, forecast, leads=(2,)):
    """``forecast`` maps a lead to the series of its forecasts, by their own times."""
    parts = [
        pd.DataFrame(
            {"cutoff": y.index[:-k], "time": y.index[k:], "lead": k, "y_true": y.to_numpy()[k:]}
        ).assign(y_pred=forecast(k).to_numpy()[k:])
        for k in leads
    ]
    return pd.concat(parts, ignore_index=True)


def test_persistence_detects_storms_but_no_onset():
    scores = storm_scores(table_of(KP, KP.shift), KP).set_index("origins")
    assert scores["events"].tolist() == [4, 3]
    assert scores["pod"].tolist() == [0.25, 0]
    assert scores.loc["onset", "storm_bias"] == pytest.approx(-14 / 3)
    assert best_lag(table_of(KP, KP.shift)).iloc[0][["lag", "shifted_rmse"]].tolist() == [2, 0]


def test_each_storm_gets_its_timing_and_warning():
    columns = ["peak_error", "peak_delay", "onset_delay", "warning"]
    trailing = storm_table(table_of(KP, KP.shift, [1, 2]), KP)
    assert trailing["peak_time"].tolist() == list(KP.index[[5, 28]])
    assert_allclose(trailing[columns], [[0, 6, 6, -3], [0, 6, 6, nan]])
    foreseeing = storm_table(table_of(KP, lambda lead: KP - 1, [1, 2]), KP)
    assert_allclose(foreseeing[columns], [[-1, 0, 3, 0], [-1, 0, 0, 3]])
    # An alert that is issued as the storm starts has warned nobody.
    assert foreseeing["warned"].tolist() == [False, True]
    assert not trailing["warned"].any()


def test_roc_area_is_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    y = rng.normal(size=500)
    warning = (y + rng.normal(size=500)).round()
    assert metrics.roc_area(y, warning, 1) == pytest.approx(roc_auc_score(y >= 1, warning))
    assert np.isnan(metrics.roc_area(y, warning, 99))


@pytest.mark.parametrize("strategy", ["no-update_params", "refit"])
def test_crps_is_that_of_a_normal_distribution(strategy, driven):
    y = driven(104)[0]
    cv = ExpandingWindowSplitter([1, 2], 100)
    t = backtest(ARIMABaseline((1, 0, 0)), cv, y, strategy=strategy, coverage=0.9, crps=True)
    sigma = (t["upper"] - t["y_pred"]) / norm.ppf(0.95)
    z = (t["y_true"] - t["y_pred"]) / sigma
    assert_allclose(
        t["crps"], sigma * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5), rtol=0.02
    )


def test_coverage_by_activity_finds_intervals_that_fail_in_storms():
    y = pd.Series(np.arange(201.0))
    table = table_of(y, y.shift, [1]).assign(lower=0.0, upper=180.0)
    found = coverage_by_activity(table, y)
    assert found["n"].tolist() == [100, 80, 18, 2]
    assert found["coverage"].tolist() == [1, 1, 0, 0]


def test_bootstrap_intervals_hold_although_errors_run_together():
    rng, y, held = np.random.default_rng(0), pd.Series(np.zeros(2001)), []
    for _ in range(150):
        errors = pd.Series(lfilter([0.6], [1, -0.8], rng.normal(size=2001)))
        table = table_of(y, lambda lead, errors=errors: errors, [1])
        row = bootstrap(table).iloc[0]
        held.append(row["lower"] < 1 < row["upper"])
    assert 0.85 <= np.mean(held) < 1
    assert row["value"] == pytest.approx(metrics.rmse(table["y_true"], table["y_pred"]))
    # The same blocks are drawn for both, so a small but steady difference is certain.
    difference = bootstrap(table, other=table.assign(y_pred=1.01 * table["y_pred"])).iloc[0]
    assert -0.012 < difference["lower"] < difference["upper"] < -0.008
