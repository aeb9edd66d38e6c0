"""Joint futures of the solar cycle, as 13-month means."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from sktime_bel.datasets.toolkit import thirteen_month_means
from sktime_bel.quantities import quantity

# Each lead is drawn from its own distribution, so a path is rougher than a 13-month mean.
_EVENED_OVER = 7
# In months. A minimum is the lowest value within so many on each side.
_AROUND = 48


def cycle_paths(
    forecaster: Any, y: pd.Series, horizon: int, n_paths: int, rng: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """Return the known 13-month means of a monthly series, and the next ones as (lead, path)."""
    past = y.loc[: forecaster.cutoff[0]].interpolate().dropna().to_numpy()
    paths = forecaster.sample_paths(n_paths, range(1, horizon + 1), random_state=rng).to_numpy()
    last_year = np.repeat(past[-12:, None], n_paths, axis=1)
    if quantity(y.name).known_after:
        paths = uniform_filter1d(np.vstack([last_year, paths]), _EVENED_OVER, 0, mode="nearest")
        paths = paths[len(last_year) :]
    else:
        past, paths = (thirteen_month_means(m) for m in (past, np.vstack([last_year, paths])))
    # Low paths would all lie on the quantity's bound, which the Sun seldom reaches. So each goes no
    # deeper than one of those earlier minima that lie below the expected path.
    is_minimum = past == minimum_filter1d(past, 2 * _AROUND + 1, mode="constant", cval=-np.inf)
    if len(minima := past[is_minimum & (past <= paths.mean(axis=1).min())]):
        depths = np.sort(rng.choice(minima, n_paths))
        lowest_first = np.argsort(paths.mean(axis=0))
        paths[:, lowest_first] = np.maximum(paths[:, lowest_first], depths)
    return past, paths
