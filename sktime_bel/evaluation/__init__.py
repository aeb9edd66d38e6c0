"""Forecasts from many origins, their verification in storms, and whether two sets differ."""

from sktime_bel.evaluation._backtest import backtest
from sktime_bel.evaluation._bootstrap import bootstrap
from sktime_bel.evaluation._columns import predict_columns
from sktime_bel.evaluation._days import DayAlert
from sktime_bel.evaluation._significance import diebold_mariano
from sktime_bel.evaluation._storms import best_lag, coverage_by_activity, storm_scores, storm_table

__all__ = [
    "DayAlert",
    "backtest",
    "best_lag",
    "bootstrap",
    "coverage_by_activity",
    "diebold_mariano",
    "predict_columns",
    "storm_scores",
    "storm_table",
]
