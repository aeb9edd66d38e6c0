"""The 13-month mean in which the solar cycle is stated, and the flux before it was measured."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from sktime_bel.datasets import _steps
from sktime_bel.datasets._base import DataError
from sktime_bel.quantities import QUIET_SUN

#: Each smoothed quantity, and those that it can be made from.
SMOOTHED = {"sunspots_smoothed": ("sunspots",), "f107_smoothed": ("f107_observed", "f107")}
_WEIGHTS = np.array([0.5, *[1.0] * 11, 0.5]) / 12
_FLUX, _SPOTS = "f107_smoothed", "sunspots_smoothed"
# Months whose sunspot numbers differ by less do not show how the flux follows them.
_LEAST_RANGE = 30
_POWERS = np.linspace(1, 1.3, 7)


def thirteen_month_means(months: np.ndarray) -> np.ndarray:
    """Return the means along the first axis, with half weight on the first and last month."""
    return np.lib.stride_tricks.sliding_window_view(months, len(_WEIGHTS), axis=0) @ _WEIGHTS


def with_smoothed(data: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return monthly means with this smoothed quantity, if the data lack it but have its source."""
    sources = [source for source in SMOOTHED.get(name, ()) if source in data]
    if name in data or not sources or not isinstance(data.index, pd.DatetimeIndex):
        return data
    monthly = monthly_means(data)
    if sources[0] not in monthly or len(monthly) < len(_WEIGHTS):
        raise DataError(f"{name} needs at least 13 months of daily or monthly {sources[0]}.")
    means = thirteen_month_means(monthly[sources[0]].to_numpy())
    monthly[name] = pd.Series(means, monthly.index[len(_WEIGHTS) - 1 :])
    monthly.attrs["steps"][name] = "MS"
    return monthly


def monthly_means(data: pd.DataFrame) -> pd.DataFrame:
    """Return the monthly means of the columns whose steps are no longer."""
    steps, month = data.attrs.get("steps", {}), pd.offsets.MonthBegin()
    like = pd.date_range("2000", periods=1, freq=month, tz=data.index.tz, unit="us")
    work, columns = data.set_axis(data.index.as_unit("us")), {}
    for column in work.columns[work.notna().any()]:
        own = _steps.on_own_steps(work[column], steps.get(column))
        if _steps.seconds(own.index.freq) <= 1.01 * _steps.seconds(month):
            columns[column] = own if own.index.freq == month else _steps.coarsen(own, like)
    monthly = pd.DataFrame(columns, None if columns else like[:0]).asfreq(month)
    monthly.attrs = data.attrs | {"steps": dict.fromkeys(monthly, "MS")}
    return monthly


def with_earlier_flux(
    data: pd.DataFrame, target: str, until: pd.Timestamp | None = None
) -> pd.DataFrame:
    """For the smoothed flux, return monthly means whose flux goes back as far as their sunspots.

    The flux was measured in seven cycles, and the sunspot number in 25. The curve from one to the
    other is fitted up to ``until``. For any other target, or without older sunspots, the data are
    returned as they are.
    """
    if target != _FLUX or not isinstance(data.index, pd.DatetimeIndex):
        return data
    months = monthly_means(with_smoothed(data, _FLUX))
    if "sunspots" in months and len(months) >= len(_WEIGHTS):
        months = with_smoothed(months, _SPOTS)
    if not {_FLUX, _SPOTS} <= set(months):
        return data
    both = months.loc[:until, [_SPOTS, _FLUX]].dropna()
    if both.empty or np.ptp(both[_SPOTS]) < _LEAST_RANGE:
        return data
    curve, extended = _flux_curve(*both.to_numpy().T), months.copy()
    for flux, spots in [(_FLUX, _SPOTS), *((name, "sunspots") for name in SMOOTHED[_FLUX])]:
        if flux in months and spots in months:
            first = months[flux].first_valid_index()
            earlier = curve(months.loc[:first, spots])
            # The curve's error at the first measurement fades out, or a smooth series would jump.
            fading = 1 - np.arange(len(earlier))[::-1] / len(_WEIGHTS)
            error = np.nan_to_num(months.loc[first, flux] - earlier[first]) * (flux == _FLUX)
            extended[flux] = months[flux].fillna(earlier + error * fading.clip(0))
    return extended if extended[_FLUX].count() > months[_FLUX].count() else data


def _flux_curve(spots: np.ndarray, flux: np.ndarray) -> Callable[[pd.Series], pd.Series]:
    """Fit a line in a power of the sunspot number. A straight one is too low at minima."""
    power = max(_POWERS, key=lambda power: np.corrcoef(spots**power, flux)[0, 1])
    slope, intercept = np.polyfit(spots**power, flux, 1)
    return lambda spots: (intercept + slope * spots**power).clip(QUIET_SUN)
