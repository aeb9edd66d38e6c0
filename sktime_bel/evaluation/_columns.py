"""One origin's forecast from any sktime forecaster, in the columns of a backtest."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_bel.metrics import exceedance


def predict_columns(
    forecaster: Any,
    fh: Any,
    X: pd.DataFrame | None,
    coverage: float | None,
    threshold: float | None,
    side: str,
) -> dict[str, np.ndarray]:
    """Return ``y_pred``, and ``lower``, ``upper`` and ``probability`` as far as they are asked."""
    columns = {"y_pred": forecaster.predict(fh, X)}
    if coverage is not None:
        limits = forecaster.predict_interval(fh, X, coverage)
        columns["lower"], columns["upper"] = limits.to_numpy().T
    if threshold is not None and hasattr(forecaster, "predict_exceedance"):
        columns["probability"] = forecaster.predict_exceedance(threshold, side, fh, X)
    elif threshold is not None:
        columns["probability"] = exceedance(forecaster.predict_proba(fh, X), threshold, side)
    return {name: np.ravel(values) for name, values in columns.items()}
