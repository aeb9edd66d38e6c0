"""From Kp and the flux to all the columns of a row, by the indices' own definitions."""

import numpy as np
import pandas as pd

from sktime_bel.outlook._drag.layout import AP, DAILY, EXTRAPOLATED, KIND, KP, MONTHLY
from sktime_bel.quantities import AP_OF_THIRDS, FIRST_ROTATION, QUIET_SUN, SOLAR_ROTATION_DAYS

#: So many days have a row each. After them, the first of each month has one.
N_DAYS = 45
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
) -> list[pd.DataFrame]:
    """Return each path's rows after the observed ones, from Kp and the flux at 1 AU.

    ``thirds`` is (path, date, interval), and ``flux`` is (path, date).
    """
    rotation, day = np.divmod((dates - pd.Timestamp(FIRST_ROTATION)).days, SOLAR_ROTATION_DAYS)
    kinds = np.where(np.arange(len(dates)) < N_DAYS, DAILY, MONTHLY).astype(object)
    recent = observed[["F10.7_ADJ", "ISN"]].iloc[-_SUNSPOT_DAYS:].dropna()
    line = np.polyfit(recent["F10.7_ADJ"], recent["ISN"], 1) if len(recent) > 1 else [np.nan]
    distance = squared_distance(dates)
    past, paths = observed.iloc[-2 * HALF_MEAN :], []
    every_date = past.index.append(dates)
    for own, adjusted in zip(thirds, flux.clip(QUIET_SUN, _MOST_FLUX), strict=True):
        ap = np.take(AP_OF_THIRDS, own)
        tenths = np.searchsorted(_CP_SUMS, ap.sum(axis=1))
        columns = dict(zip(KP + AP, [*np.round(10 * own.T / 3), *ap.T], strict=True))
        columns |= {
            "BSRN": rotation + 1,
            "ND": day + 1,
            "KP_SUM": np.round(10 * own.sum(axis=1) / 3),
            "AP_AVG": ap.mean(axis=1).round(),
            "CP": tenths / 10,
            "C9": np.searchsorted(_C9_TENTHS, tenths, "right"),
            "ISN": np.polyval(line, adjusted).clip(0).round(),
            "Q": np.full(len(dates), EXTRAPOLATED),
        }
        for label, values in zip(_FLUXES, (adjusted / distance, adjusted), strict=True):
            columns[label] = values.round(1)
            means = _means(every_date, np.append(past[label], columns[label]))[:, len(past) :]
            columns[f"{label}_CENTER81"], columns[f"{label}_LAST81"] = means
        rows = pd.DataFrame(np.column_stack(list(columns.values())), dates, list(columns))
        rows[KIND] = kinds
        paths.append(rows)
    return paths


def with_last_observed(observed: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """Put the observed days whose centred means reach into predicted rows before those."""
    rows, n = pd.concat([observed.iloc[-2 * HALF_MEAN :], predicted]), len(predicted) + HALF_MEAN
    for label in _FLUXES:
        rows[f"{label}_CENTER81"] = _means(rows.index, rows[label].to_numpy())[0]
    return rows.iloc[-n:]


def _means(dates: pd.DatetimeIndex, flux: np.ndarray) -> np.ndarray:
    """Return the centred and the last 81-day means. Between rows the flux is a straight line."""
    at = (dates.to_numpy() - dates.to_numpy()[0]) // np.timedelta64(1, "D")
    seen = ~np.isnan(flux)
    sums = np.append(0, np.interp(np.arange(at[-1] + 1), at[seen], flux[seen]).cumsum())
    ends = at + np.array([[HALF_MEAN + 1], [1]])
    starts, ends = (ends - 2 * HALF_MEAN - 1).clip(0), ends.clip(max=at[-1] + 1)
    return ((sums[ends] - sums[starts]) / (ends - starts)).round(1)
