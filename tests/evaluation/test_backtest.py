import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDRegressor
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.naive import NaiveForecaster
from sktime.performance_metrics.forecasting.probabilistic import EmpiricalCoverage
from sktime.split import (
    CutoffSplitter,
    ExpandingGreedySplitter,
    ExpandingWindowSplitter,
    SingleWindowSplitter,
    SlidingWindowSplitter,
)

from sktime_bel import BELRFSForecaster, DBELForecaster, WindowForecaster, backtest
from sktime_bel.benchmark import ARIMABaseline, PersistenceBaseline
from sktime_bel.evaluation import diebold_mariano
from sktime_bel.metrics import Bias

pytestmark = pytest.mark.filterwarnings("ignore:.*has no partial_fit")


def assert_as_evaluate(f, cv, y, X, strategy):
    folds = evaluate(f, cv, y, X, strategy, Bias(), return_data=True, error_score="raise")
    table = backtest(f, cv, y, X, strategy)
    expected = pd.concat(folds["y_pred"].tolist())
    np.testing.assert_allclose(table.y_pred, np.ravel(expected), rtol=1e-8)
    np.testing.assert_array_equal(table.y_true, np.ravel(pd.concat(folds["y_test"].tolist())))
    assert table.time.tolist() == expected.index.tolist()
    assert table.cutoff.unique().tolist() == folds["cutoff"].tolist()


@pytest.mark.parametrize("strategy", ["no-update_params", "update"])
@pytest.mark.parametrize("reduction", ["auto", "recursive", "direct"])
def test_forecasts_are_evaluate_s(driven, quick, reduction, strategy):
    y, X = driven(150, gaps=0.02)
    X.iloc[125:133, 0] = X.iloc[128:139, 1] = np.nan
    f = quick(strategy=reduction, calibrate=False)
    assert_as_evaluate(f, ExpandingWindowSplitter([1, 3], 120, 3), y, X, strategy)


@pytest.mark.parametrize("strategy", ["no-update_params", "update", "refit"])
@pytest.mark.parametrize(
    "cv",
    [
        SlidingWindowSplitter([1, 2], 60, 25),
        SlidingWindowSplitter(2, 40, 55),  # It skips rows.
        SlidingWindowSplitter(1, 20, 30, initial_window=90),
        SlidingWindowSplitter(pd.Timedelta("2h"), pd.Timedelta("60h"), pd.Timedelta("25h")),
        CutoffSplitter([100, 105, 190], [1, 2], 50),
        SingleWindowSplitter([1, 2, 3]),
        ExpandingGreedySplitter(3, 4),
    ],
    ids=repr,
)
def test_any_splitter(driven, cv, strategy):
    f = BELRFSForecaster(2, calibrate=False, n_rules=2, max_iter=1)
    assert_as_evaluate(f, cv, *driven(), strategy)


@pytest.mark.parametrize("strategy", ["no-update_params", "update"])
@pytest.mark.parametrize(
    "f",
    [
        ARIMABaseline((2, 0, 1)),
        ARIMABaseline((1, 1, 0)),
        PersistenceBaseline(),
        NaiveForecaster("mean").set_config(remember_data=True),
        WindowForecaster(SGDRegressor(eta0=1e-3, random_state=0)),
        DBELForecaster(known_ahead=["b"]),
    ],
    ids=repr,
)
def test_other_forecasters(driven, f, strategy):
    assert_as_evaluate(f, ExpandingWindowSplitter([1, 2], 180, 3), *driven(), strategy)


@pytest.mark.parametrize("f", [BELRFSForecaster(), ARIMABaseline((1, 0, 1))], ids=repr)
def test_bounds_and_probabilities_are_those_of_single_origins(driven, f):
    y, X = driven(gaps=0.02)
    cv = ExpandingWindowSplitter([1, 2], 170, 4)
    table = backtest(f, cv, y, X, "update", coverage=0.8, threshold=10.5, side="below")
    assert list(table) == [
        "cutoff",
        "time",
        "lead",
        "y_true",
        "y_pred",
        "lower",
        "upper",
        "probability",
    ]
    f = f.clone().fit(y[:170], X[:170], [1, 2])
    for cutoff, rows in table.groupby("cutoff"):
        f.update(y[:cutoff], X[:cutoff])
        np.testing.assert_allclose(rows[["lower", "upper"]], f.predict_interval(coverage=0.8))
        below = np.ravel(f.predict_proba().cdf(10.5))
        np.testing.assert_allclose(rows.probability, below, atol=1e-3)


def test_foreign_forecaster_gets_bounds_and_probabilities(driven):
    y, _ = driven(40)
    cv = ExpandingWindowSplitter(1, 37)
    table = backtest(NaiveForecaster(), cv, y, None, "refit", coverage=0.5, threshold=y.iloc[36])
    folds = evaluate(
        NaiveForecaster(), cv, y, scoring=EmpiricalCoverage(coverage=0.5), return_data=True
    )
    np.testing.assert_allclose(table[["lower", "upper"]], pd.concat(folds.iloc[:, -1].tolist()))
    assert table.probability[0] == pytest.approx(0.5)


@pytest.mark.filterwarnings("ignore:.*origins have no forecast")
@pytest.mark.parametrize("strategy", ["no-update_params", "update", "refit"])
def test_absent_rows_are_gaps_and_empty_windows_give_nan(driven, strategy):
    y, _ = driven(120)
    f = DBELForecaster(context=[])  # An anchor would run through the gap.
    table = backtest(f, ExpandingWindowSplitter(1, 100), y.drop(y.index[105:111]), None, strategy)
    assert table.time.tolist() == y.index[100:].tolist()
    assert table.cutoff[table.y_pred.isna()].tolist() == y.index[108:111].tolist()
    assert table.y_true.isna().sum() == 6


def test_forecaster_is_not_touched_and_not_calibrated_unasked(driven, monkeypatch):
    monkeypatch.delattr("sktime_bel.engine._fitting.fit_errors")
    f = DBELForecaster()
    assert backtest(f, ExpandingWindowSplitter(1, 150), driven()[0]).y_pred.notna().all()
    assert (f.is_fitted, f.calibrate) == (False, True)


@pytest.mark.parametrize(
    "bad", [{"strategy": "online"}, {"coverage": 90}, {"side": "up"}, {"threshold": "G1"}]
)
def test_bad_arguments_are_named(driven, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        backtest(DBELForecaster(), ExpandingWindowSplitter(1, 150), driven()[0], **bad)


def test_diebold_mariano_keeps_its_level_when_errors_overlap():
    rng, lead = np.random.default_rng(0), 12

    def errors():
        return np.convolve(rng.normal(size=500), np.ones(lead), "valid")

    pairs = [(np.zeros(489), errors(), errors()) for _ in range(300)]
    rejected = [np.mean([diebold_mariano(*p, lead=h) < 0.05 for p in pairs]) for h in (lead, 1)]
    assert rejected[0] < 0.09
    assert rejected[0] < rejected[1]
    zero, first, second = pairs[0]
    assert diebold_mariano(zero, first, 3 * second, lead) < 0.01
    assert diebold_mariano(zero, first, first) == 1
    assert np.isnan(diebold_mariano(zero[:20], first[:20], second[:20], lead))
