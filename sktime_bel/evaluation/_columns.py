"""One origin's forecast from any sktime forecaster, in the columns of a backtest."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_bel.forecasters import distribution_of
from sktime_bel.protocols import GivesExceedance, offers
from sktime_bel.quantities import check_side


def predict_columns(
    forecaster: Any,
    fh: Any,
    X: pd.DataFrame | None,
    coverage: float | None,
    threshold: float | None,
    side: str,
    within: bool = False,
    alpha: list[float] | None = None,
) -> dict[str, np.ndarray]:
    """Return ``y_pred``, and ``lower``, ``upper``, ``probability`` and ``quantiles`` if asked."""
    columns = {"y_pred": forecaster.predict(fh, X)}
    if coverage is not None:
        limits = forecaster.predict_interval(fh, X, coverage)
        columns["lower"], columns["upper"] = limits.to_numpy().T
    if threshold is not None and offers(forecaster, GivesExceedance):
        joint = {"within": True} if within else {}
        columns["probability"] = forecaster.predict_exceedance(threshold, side, fh, X, **joint)
    elif threshold is not None and within:
        raise ValueError(f"within needs joint paths, which {type(forecaster).__name__} lacks.")
    elif threshold is not None:
        distribution = distribution_of(forecaster, fh, X)
        columns["probability"] = distribution.exceedance(threshold, check_side(side))
    found = {name: np.ravel(values) for name, values in columns.items()}
    if alpha is not None:
        found["quantiles"] = forecaster.predict_quantiles(fh, X, alpha).to_numpy()
    return found
