"""From Kp and the flux to all the columns of a row, by the indices' own definitions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sktime_bel.outlook._drag.layout import AP, DAILY, EXTRAPOLATED, KIND, KP
from sktime_bel.quantities import AP_OF_THIRDS, FIRST_ROTATION, QUIET_SUN, SOLAR_ROTATION_DAYS

_FLUXES = ("F10.7_OBS", "F10.7_ADJ")
# The text has three digits for the flux.
_MOST_FLUX = 950
#: A centred 81-day mean reaches so many days ahead.
HALF_MEAN = 40
# Bartels's Cp rises by 0.1 past each of these sums of a day's ap, and C9 by 1 at each of these Cp.
_CP_SUMS = (
    *(22, 34, 44, 55, 66, 78, 90, 104, 120, 139, 164, 190, 228),
    *(273, 320, 379, 453, 561, 729, 1119, 1399, 1699, 1999, 2399, 3199),
)
_C9_TENTHS = (2, 4, 6, 8, 10, 12, 15, 19, 20)
# The sunspot number is a straight line in the flux, fitted to so many of the last days.
_SUNSPOT_DAYS = 4000


def thirds_for(ap: np.ndarray) -> np.ndarray:
    """Return Kp in thirds for expected ap, as (..., interval), so that each day keeps its mean."""
    thirds, owed = np.empty(ap.shape, dtype=np.int64), np.zeros(ap.shape[:-1])
    halfway = np.convolve(AP_OF_THIRDS, [0.5, 0.5], "valid")
    for interval in range(ap.shape[-1]):
        owed += ap[..., interval]
        thirds[..., interval] = np.searchsorted(halfway, owed)
        owed -= np.take(AP_OF_THIRDS, thirds[..., interval])
    return thirds


def squared_distance(days: pd.DatetimeIndex) -> np.ndarray:
    """Return that of the Sun at 20 UT, in AU², by the Astronomical Almanac's short formula."""
    since_2000 = (days - pd.Timestamp("1999-12-31 16:00")) / pd.Timedelta(days=1)
    anomaly = np.radians(357.529 + 0.98560028 * since_2000.to_numpy())
    return (1.00014 - 0.01671 * np.cos(anomaly) - 0.00014 * np.cos(2 * anomaly)) ** 2


def predicted_rows(
    observed: pd.DataFrame, dates: pd.DatetimeIndex, thirds: np.ndarray, flux: np.ndarray
) -> Iterator[pd.DataFrame]:
    """Yield each path's days after the observed ones, from Kp and the flux at 1 AU.

    ``thirds`` is (path, date, interval), and ``flux`` is (path, date).
    """
    rotation, day = np.divmod((dates - pd.Timestamp(FIRST_ROTATION)).days, SOLAR_ROTATION_DAYS)
    recent = observed[["F10.7_ADJ", "ISN"]].iloc[-_SUNSPOT_DAYS:].dropna()
    line = np.polyfit(recent["F10.7_ADJ"], recent["ISN"], 1) if len(recent) > 1 else [np.nan]
    distance = squared_distance(dates)
    past = observed.iloc[-2 * HALF_MEAN :]
    days = _day_numbers(past.index.append(dates))
    kinds = pd.Series(DAILY, dates)
    for own, adjusted in zip(thirds, flux.clip(QUIET_SUN, _MOST_FLUX), strict=True):
        own = np.ascontiguousarray(own.T, np.int64)
        ap = np.take(AP_OF_THIRDS, own)
        sums = ap.sum(axis=0)
        tenths = np.searchsorted(_CP_SUMS, sums)
        columns = dict(zip(KP + AP, [*np.round(10 * own / 3), *ap], strict=True))
        columns |= {
            "BSRN": rotation + 1,
            "ND": day + 1,
            "KP_SUM": np.round(10 * own.sum(axis=0) / 3),
            "AP_AVG": np.round(sums / 8),
            "CP": tenths / 10,
            "C9": np.searchsorted(_C9_TENTHS, tenths, "right"),
            "ISN": np.polyval(line, adjusted).clip(0).round(),
            "Q": np.full(len(dates), EXTRAPOLATED),
        }
        for label, values in zip(_FLUXES, (adjusted / distance, adjusted), strict=True):
            columns[label] = values.round(1)
            means = _means(days, np.append(past[label], columns[label]))[:, len(past) :]
            columns[f"{label}_CENTER81"], columns[f"{label}_LAST81"] = means
        rows = pd.DataFrame(np.array(list(columns.values())).T, dates, list(columns), copy=False)
        rows[KIND] = kinds
        yield rows


def last_observed(observed: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """Return the observed days whose centred means reach into these predicted ones."""
    rows = pd.concat([observed.iloc[-2 * HALF_MEAN :], predicted.iloc[:HALF_MEAN]])
    for label in _FLUXES:
        rows[f"{label}_CENTER81"] = _means(_day_numbers(rows.index), rows[label].to_numpy())[0]
    return rows.iloc[HALF_MEAN : 2 * HALF_MEAN]


def _day_numbers(dates: pd.DatetimeIndex) -> np.ndarray:
    return (dates - dates[0]).days.to_numpy()


def _means(days: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """Return the centred and the last 81-day means. Over absent days the flux is a line."""
    seen = ~np.isnan(flux)
    sums = np.append(0, np.interp(np.arange(days[-1] + 1), days[seen], flux[seen]).cumsum())
    ends = days + np.array([[HALF_MEAN + 1], [1]])
    starts = (ends - 2 * HALF_MEAN - 1).clip(0)
    ends = ends.clip(max=days[-1] + 1)
    return ((sums[ends] - sums[starts]) / (ends - starts)).round(1)
