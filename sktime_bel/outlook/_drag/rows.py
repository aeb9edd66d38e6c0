"""From Kp and the observed flux to all the columns of a day, by the indices' own definitions."""

import numpy as np
import pandas as pd

from sktime_bel.outlook._drag.layout import AP, DAILY, KIND, KP
from sktime_bel.quantities import AP_OF_THIRDS, FIRST_ROTATION, SOLAR_ROTATION_DAYS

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
    """Return Kp in thirds for expected ap, as (day, interval), so that each day keeps its mean."""
    thirds, owed = np.empty(ap.shape, dtype=np.int64), np.zeros(len(ap))
    for interval in range(ap.shape[1]):
        owed += ap[:, interval]
        thirds[:, interval] = np.abs(np.subtract.outer(owed, AP_OF_THIRDS)).argmin(axis=1)
        owed -= np.take(AP_OF_THIRDS, thirds[:, interval])
    return thirds


def squared_distance(days: pd.DatetimeIndex) -> np.ndarray:
    """Return that of the Sun at 20 UT, in AU², by the Astronomical Almanac's short formula."""
    since_2000 = (days - pd.Timestamp("1999-12-31 16:00")) / pd.Timedelta(days=1)
    anomaly = np.radians(357.529 + 0.98560028 * since_2000.to_numpy())
    return (1.00014 - 0.01671 * np.cos(anomaly) - 0.00014 * np.cos(2 * anomaly)) ** 2


def predicted_rows(observed: pd.DataFrame, thirds: np.ndarray, flux: np.ndarray) -> pd.DataFrame:
    """Return the days after the observed ones. The flux runs `HALF_MEAN` days past Kp's last."""
    days = pd.date_range(observed.index[-1], periods=len(flux) + 1)[1:]
    ap = np.take(AP_OF_THIRDS, thirds)
    rows = pd.DataFrame(np.hstack([np.round(10 * thirds / 3), ap]), days[: len(ap)], KP + AP)
    rotation, day = np.divmod((rows.index - pd.Timestamp(FIRST_ROTATION)).days, SOLAR_ROTATION_DAYS)
    tenths = np.searchsorted(_CP_SUMS, ap.sum(axis=1))
    rows["BSRN"], rows["ND"], rows["Q"], rows[KIND] = rotation + 1, day + 1, np.nan, DAILY
    rows["KP_SUM"], rows["AP_AVG"] = np.round(10 * thirds.sum(axis=1) / 3), ap.mean(axis=1).round()
    rows["CP"], rows["C9"] = tenths / 10, np.searchsorted(_C9_TENTHS, tenths, "right")
    for label, values in (("F10.7_OBS", flux), ("F10.7_ADJ", flux * squared_distance(days))):
        series = pd.concat(
            [observed[label].iloc[-2 * HALF_MEAN :], pd.Series(values, days).round(1)]
        )
        means = series.rolling(2 * HALF_MEAN + 1, min_periods=1).mean()
        rows[label], rows[f"{label}_LAST81"] = series, means
        rows[f"{label}_CENTER81"] = means.shift(-HALF_MEAN)
    recent = observed[["F10.7_ADJ", "ISN"]].iloc[-_SUNSPOT_DAYS:].dropna()
    line = np.polyfit(recent["F10.7_ADJ"], recent["ISN"], 1)
    return rows.assign(ISN=np.polyval(line, rows["F10.7_ADJ"]).clip(0).round())
