"""Is one forecast really better than another?"""

import numpy as np
from numpy.typing import ArrayLike


def diebold_mariano(y_true: ArrayLike, first: ArrayLike, second: ArrayLike, lead: int = 1) -> float:
    """Return the two-sided p-value of equal squared error, for forecasts in time order.

    Errors ``lead`` steps ahead overlap, so the variance allows for their autocorrelation, and
    Harvey's correction for short samples is applied. Rows with a NaN are left out. With too few
    rows for the lead the result is NaN.
    """
    from statsmodels.tsa.stattools import diebold_mariano_test  # Slow to import.

    columns = np.array([y_true, first, second], dtype=np.float64)
    y, a, b = columns[:, ~np.isnan(columns).any(axis=0)]
    if len(y) <= 2 * lead + 1:
        return np.nan
    difference = (y - a) ** 2 - (y - b) ** 2
    if np.ptp(difference) == 0:
        return float(difference[0] == 0)
    # Bartlett's weights halve the correlations that `lead - 1` lags reach, so take twice as many.
    lags = max(2 * (lead - 1), int(np.ceil(len(y) ** (1 / 3))))
    return float(diebold_mariano_test(y, a, b, lags=lags, harvey_adj=True, horizon=lead).pvalue)
