import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, cohen_kappa_score
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting.probabilistic import CRPS, EmpiricalCoverage
from sktime.split import ExpandingWindowSplitter

from sktime_bel import DBELForecaster, backtest
from sktime_bel import metrics as m
from sktime_bel.datasets import load_kp

Y = pd.Series([1.0, 5.0, 6.0, 2.0, 7.0, 3.0], range(10, 16))
F = pd.Series([2.0, 5.0, 4.0, 5.0, 8.0, 6.0], range(10, 16))


# Errors 1, 0, -2, 3, 1, 3. At 5: two hits, one miss, two false alarms, one correct negative.
@pytest.mark.parametrize(
    ("metric", "expected", "lower_is_better"),
    [
        (m.NMSE(), 24 / 28, True),
        (m.PredictionEfficiency(), 4 / 28, False),
        (m.Correlation(), np.corrcoef(Y, F)[0, 1], False),
        (m.Bias(), 1, True),
        (m.PersistenceSkill(), 1 - 24 / 34, False),
        (m.POD(5), 2 / 3, False),
        (m.FAR(5), 2 / 4, True),
        (m.POFD(5), 2 / 3, True),
        (m.FrequencyBias(5), 4 / 3, True),
        (m.HeidkeSkill(5), 0, False),
        (m.POD(2, "below"), 1 / 2, False),
        (m.DetectionRate((1.5, 4.5), "false"), 100, True),
    ],
    ids=repr,
)
def test_worked_by_hand(metric, expected, lower_is_better):
    assert metric(Y, F, y_train=pd.Series([9, 3, np.nan])) == pytest.approx(expected)
    assert metric.get_tag("lower_is_better") == lower_is_better


@pytest.mark.parametrize(
    "metric",
    [
        m.NMSE(),
        m.Correlation(),
        m.PersistenceSkill(),
        m.POD(9),
        m.FAR(9),
        m.POFD(0),
        m.HeidkeSkill(9),
    ],
    ids=repr,
)
def test_undefined_is_nan(metric):
    flat = pd.Series([0.1] * 3)
    assert np.isnan(metric(flat, flat + 1, y_train=flat))


def test_gaps_are_left_out():
    assert m.rmse([1, np.nan, 3], [2, 2, np.nan]) == 1
    assert m.contingency([np.nan, 6], [6, 6], 5) == m.Contingency(1, 0, 0, 0)
    assert np.isnan(m.rmse([np.nan], [1]))


def test_every_5_minus_is_a_g1():
    assert m.is_event([14 / 3, 14 * (1 / 3), 13 / 3], m.G_SCALE["G1"]).tolist() == [1, 1, 0]
    kp = pd.Series([14 / 3], name="kp")
    assert m.POD("G1")(kp, kp) == m.POD(4.67)(kp, kp) == 1


def test_detection_table_reads_thresholds_as_classes():
    observed, forecast = [-30, -30, -30, -30, -60, -25], [-30, -50, -51, -25, -200, -30]
    table = m.detection_table(observed, forecast, [-25, -50, -100], "below")
    np.testing.assert_array_equal(table, [[50, 25, 25], [0, 100, 0], [np.nan] * 3])
    assert table.index.tolist() == [-25, -50, -100]


def test_probability_scores_match_references():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 4, 300).round(2)
    events = (rng.random(300) < p).astype(float)
    reference = brier_score_loss(events, np.full(300, events.mean()))
    assert m.brier_skill(events, p, 1) == pytest.approx(1 - brier_score_loss(events, p) / reference)
    kappas = {cut: cohen_kappa_score(events, p >= cut) for cut in np.unique(p)}
    cut = m.best_alert_probability(events, p, 1)
    assert (
        kappas[cut]
        == max(kappas.values())
        == pytest.approx(m.Contingency.of(events, p >= cut).heidke)
    )
    assert np.isnan(m.best_alert_probability(0 * events, p, 1))
    bins = m.reliability([0, 1, 1], [0.0, 0.05, 1.0], 1)
    assert bins.to_numpy().tolist() == [[0.025, 0.5, 2], [1, 1, 1]]


def test_metrics_work_in_evaluate():
    y, f = load_kp()[:1000], DBELForecaster(bounds=(0, 9))
    cv = ExpandingWindowSplitter(range(1, 9), 976, 8)
    scoring = [
        m.NMSE(),
        m.PersistenceSkill(),
        m.POD(9),
        m.POD(0),
        m.BrierSkill(3),
        CRPS(),
        EmpiricalCoverage(),
    ]
    folds = evaluate(f, cv, y, strategy="update", scoring=scoring, error_score="raise")
    first = backtest(f, cv, y, threshold=3)[:8]
    assert folds["test_NMSE"][0] == pytest.approx(m.nmse(first.y_true, first.y_pred))
    assert folds["test_PersistenceSkill"][0] == pytest.approx(
        m.skill(first.y_true, first.y_pred, [y.iloc[975]] * 8)
    )
    brier = m.brier_skill(first.y_true, first.probability, 3, climatology=(y[:976] >= 3).mean())
    assert folds["test_BrierSkill_3"][0] == pytest.approx(brier, abs=0.01)
    assert folds["test_POD_9"].isna().all()
    assert folds["test_POD_0"].eq(1).all()
    assert folds["test_CRPS"].astype(float).between(0.1, 3).all()


def test_named_levels_and_single_precision():
    assert m.is_event(np.float32([14 / 3]), 14 / 3) == 1
    dst = pd.Series([-120.0, -110.0, -60.0], name="dst")
    assert m.POD("intense")(dst, dst + 15) == 0.5
    assert m.DetectionRate(["moderate", "intense"], "missed")(dst, dst + 15) == 100
