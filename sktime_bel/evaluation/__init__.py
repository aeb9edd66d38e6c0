"""Forecasts from many origins, and whether two sets of them really differ."""

from sktime_bel.evaluation._backtest import backtest
from sktime_bel.evaluation._columns import predict_columns
from sktime_bel.evaluation._significance import diebold_mariano

__all__ = ["backtest", "diebold_mariano", "predict_columns"]
