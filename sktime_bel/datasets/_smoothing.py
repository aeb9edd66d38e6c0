"""The 13-month mean in which the solar cycle is stated."""

import numpy as np
import pandas as pd

from sktime_bel.datasets import _steps
from sktime_bel.datasets._base import DataError

#: Each smoothed quantity, and those that it can be made from.
SMOOTHED = {"sunspots_smoothed": ("sunspots",), "f107_smoothed": ("f107_observed", "f107")}
_WEIGHTS = np.array([0.5, *[1.0] * 11, 0.5]) / 12


def thirteen_month_means(months: np.ndarray) -> np.ndarray:
    """Return the means along the first axis, with half weight on the first and last month."""
    return np.lib.stride_tricks.sliding_window_view(months, len(_WEIGHTS), axis=0) @ _WEIGHTS


def with_smoothed(data: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return monthly means with this smoothed quantity, if the data lack it but have its source."""
    sources = [source for source in SMOOTHED.get(name, ()) if source in data]
    if name in data or not sources or not isinstance(data.index, pd.DatetimeIndex):
        return data
    steps, month = data.attrs.get("steps", {}), pd.offsets.MonthBegin()
    like = pd.date_range("2000", periods=1, freq=month, tz=data.index.tz, unit="us")
    work, columns = data.set_axis(data.index.as_unit("us")), {}
    for column in work.columns[work.notna().any()]:
        own = _steps.on_own_steps(work[column], steps.get(column))
        if _steps.seconds(own.index.freq) <= 1.01 * _steps.seconds(month):
            columns[column] = own if own.index.freq == month else _steps.coarsen(own, like)
    monthly = pd.DataFrame(columns).asfreq(month)
    if sources[0] not in monthly or len(monthly) < len(_WEIGHTS):
        raise DataError(f"{name} needs at least 13 months of daily or monthly {sources[0]}.")
    means = thirteen_month_means(monthly[sources[0]].to_numpy())
    monthly[name] = pd.Series(means, monthly.index[len(_WEIGHTS) - 1 :])
    monthly.attrs = data.attrs | {"steps": dict.fromkeys(monthly, "MS")}
    return monthly
