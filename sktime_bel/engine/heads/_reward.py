"""BELRFS's reward (Eq. 13) in a model for all leads: it is made of the latest errors at lead 1."""

import numpy as np

from sktime_bel.engine.heads._head import Head
from sktime_bel.engine.row_model import RowModel, Rows
from sktime_bel.regressors import MEMORY, reward_of


def reward(head: Head, row_model: RowModel, rows: Rows, unit: float) -> np.ndarray:
    """Return it as (origin, 1), by forecasting the latest rows again. ``unit`` is the errors'."""
    features = rows.features
    first_lead = np.array([1])
    n_earlier_origins = features.rows.rows_before(rows.latest) - features.layout.lookback
    errors = []
    for back in range(1, MEMORY + 1):
        exists = n_earlier_origins >= back
        earlier = row_model.rows(features, rows.latest - back * exists, 1)
        response = head.forecast(earlier, row_model.dynamics, first_lead)["y_pred"]
        baseline = earlier.baseline(first_lead)
        error = baseline.standard(earlier.observed(first_lead)) - baseline.standard(response)
        errors.append(np.where(exists, error[:, 0] / unit, np.nan))
    return _or_neutral(reward_of(np.array(errors)))


def reward_from_errors(rows: Rows, errors: np.ndarray) -> np.ndarray:
    """Return it as (origin, 1), given the errors at lead 1 from all origins, over their unit."""
    panel = rows.features.rows
    by_position = np.full(len(panel.values), np.nan)
    by_position[rows.origins] = errors
    back = np.arange(1, MEMORY + 1)[:, None]
    latest = by_position.take(rows.origins - back, mode="clip")
    latest[back > panel.rows_before(rows.origins)] = np.nan
    return _or_neutral(reward_of(latest))


def _or_neutral(rewards: np.ndarray) -> np.ndarray:
    return np.nan_to_num(rewards, nan=1.0)[:, None]
