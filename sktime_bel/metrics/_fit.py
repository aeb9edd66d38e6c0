"""How close forecasts are."""

import numpy as np
from numpy.typing import ArrayLike


def paired(*columns: ArrayLike) -> np.ndarray:
    """Return the columns without the rows in which any of them is NaN."""
    arrays = [np.ravel(np.asarray(column, dtype=np.float64)) for column in columns]
    if len({len(array) for array in arrays}) > 1:
        raise ValueError(f"The arrays differ in length: {[len(array) for array in arrays]}.")
    table = np.array(arrays)
    return table[:, ~np.isnan(table).any(axis=0)]


def ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else np.nan


def _centred(values: np.ndarray) -> np.ndarray:
    shifted = values - values[:1]  # Exactly 0 for a constant, which the mean alone is not.
    return shifted - ratio(shifted.sum(), len(shifted))


def rmse(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the root of the mean squared error."""
    y, f = paired(y_true, y_pred)
    return ratio(((f - y) ** 2).sum(), len(y)) ** 0.5


def bias(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the mean of forecast minus observation."""
    y, f = paired(y_true, y_pred)
    return ratio((f - y).sum(), len(y))


def nmse(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return the mean squared error over the observations' variance (Parsapoor's Eq. 22)."""
    y, f = paired(y_true, y_pred)
    return ratio(((f - y) ** 2).sum(), (_centred(y) ** 2).sum())


def correlation(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Return Pearson's correlation."""
    y, f = map(_centred, paired(y_true, y_pred))
    return ratio(y @ f, np.sqrt(y @ y) * np.sqrt(f @ f))


def skill(y_true: ArrayLike, y_pred: ArrayLike, reference: ArrayLike) -> float:
    """Return 1 minus the mean squared error over that of a reference forecast."""
    y, f, r = paired(y_true, y_pred, reference)
    return 1 - ratio(((f - y) ** 2).sum(), ((r - y) ** 2).sum())
