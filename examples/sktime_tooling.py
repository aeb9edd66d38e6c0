"""sktime's own tools on our forecasters, data sets and metrics, with no glue."""

from sktime.benchmarking.forecasting import ForecastingBenchmark
from sktime.forecasting.compose import EnsembleForecaster, make_reduction
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingGridSearchCV
from sktime.performance_metrics.forecasting import MeanSquaredError
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.exponent import SqrtTransformer

from sktime_bel import ANFISForecaster, BELFISForecaster, DBELForecaster
from sktime_bel.datasets import load_sunspots
from sktime_bel.metrics import NMSE, HeidkeSkill, PersistenceSkill
from sktime_bel.regressors import DBELRegressor

y = load_sunspots()
cycle = list(range(1, 12))
cv = ExpandingWindowSplitter(fh=cycle, initial_window=221, step_length=11)

scoring = [NMSE(), PersistenceSkill(), HeidkeSkill(100)]
folds = evaluate(
    BELFISForecaster(9, calibrate=False),
    cv,
    y,
    strategy="update",
    scoring=scoring,
    error_score="raise",
)
print("evaluate:", folds.filter(like="test_").round(2), sep="\n")

benchmark = ForecastingBenchmark()
benchmark.add_estimator(DBELForecaster(9))
benchmark.add_estimator(BELFISForecaster(9, calibrate=False))
benchmark.add_task(load_sunspots, cv, [NMSE()])
table = benchmark.run()
print("ForecastingBenchmark:", table[["model_id", "NMSE_mean"]].round(3), sep="\n")

grid = {"window_length": [2, 4, 9]}
search = ForecastingGridSearchCV(
    DBELForecaster(context=None, calibrate=False), cv, grid, MeanSquaredError()
)
print("ForecastingGridSearchCV:", search.fit(y).best_params_)

composites = {
    "pipeline": SqrtTransformer() * BELFISForecaster(9, context=None, calibrate=False),
    "ensemble": EnsembleForecaster(
        [("anfis", ANFISForecaster(9, calibrate=False)), ("dbel", DBELForecaster(9))]
    ),
    "make_reduction": make_reduction(DBELRegressor(), window_length=9),
}
peaks = {name: f.fit(y, fh=cycle).predict().max() for name, f in composites.items()}
for name, peak in peaks.items():
    print(f"{name}: the cycle after 2008 peaks at {peak:.0f}")
