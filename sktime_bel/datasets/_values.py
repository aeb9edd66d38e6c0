"""Turn fill values into gaps and Kp's codes into thirds; refuse impossible values."""

from dataclasses import replace

import numpy as np

from sktime_bel.datasets._base import DataError
from sktime_bel.datasets._names import KP_CODES
from sktime_bel.quantities import Quantity, quantity

_NINES = np.array([round(10**i - 10.0**-j, j) for i in range(1, 9) for j in range(7)])


def is_nines(values: np.ndarray) -> np.ndarray:
    """Mark 99, -999.9 and their like, and the 1e31 of CDF files."""
    size = np.abs(values)
    # In single precision, since Parquet and CDF files may store 999.9 that way.
    return (size >= 1e30) | np.isin(np.minimum(size, 1e30).astype("f4"), _NINES.astype("f4"))


def clean(
    name: str, values: np.ndarray, numbers: np.ndarray, published: bool, days: float = 0
) -> tuple[str, np.ndarray]:
    """Return a column's final name and values.

    ``published`` is false for a user's table, whose rows are usually ``days`` apart.
    """
    values = np.array(values, float)
    if np.isinf(values).any():
        row = numbers[np.argmax(np.isinf(values))]
        raise DataError(f"Row {row}: {name} is infinite. Leave a missing value empty.")
    if not published and _is_namesake(quantity(name), values, days):
        return name, values
    if name == "kp" and not published and _is_times_ten(values, numbers):
        name = KP_CODES
    known, factor = (quantity("kp"), 10) if name == KP_CODES else (quantity(name), 1)
    if known.least_fill:
        values[_wind_fills(known, known.least_fill, values, published)] = np.nan
    if known.readable is None:
        return name, values
    low, high = (factor * limit for limit in known.readable)
    for_sure = np.isin(values, known.fills)
    if not published and name != "kp":
        # Among whole numbers 999.9 can only be a fill, although an AE of 999 is real.
        fractional = values > np.floor(values)
        if (is_nines(values[fractional]) & (np.abs(values[fractional]) > 999)).all():
            for_sure |= fractional
    values[for_sure] = np.nan
    outside = np.flatnonzero((values < low) | (values > high))
    wrong = outside[~_is_fill(values[outside])]
    if len(wrong):
        scale = " If it holds Kp times ten, name it kp_x10." if name == "kp" else ""
        raise DataError(
            f"Row {numbers[wrong[0]]}: {name} is {values[wrong[0]]:g}, outside {low} to {high}. "
            f"Correct or empty the cell, or rename the column if it is another quantity.{scale}"
        )
    values[outside] = np.nan
    return "kp" if name == KP_CODES else name, _thirds(values / factor) if known.thirds else values


def _is_namesake(known: Quantity, values: np.ndarray, days: float) -> bool:
    """Tell whether neither the step nor the values are the index's, as with monthly sales in AU."""
    if days <= 1.01 * known.longest_step:
        return False
    scale = 10 if known.thirds else 1  # Kp may be coded times ten.
    real = values[~np.isnan(values) & ~_is_fill(values)] / scale
    # A true index's monthly means need have no lull, and among very few values none is a glitch.
    return len(real) > 3 and not replace(known, lull=np.inf).has_values(real)


def _is_fill(values: np.ndarray) -> np.ndarray:
    return is_nines(values) | (values == -1)


def _wind_fills(known: Quantity, least: float, values: np.ndarray, published: bool) -> np.ndarray:
    fills = np.abs(values) >= least - 1e-4
    fills[fills] = is_nines(values[fills])
    others = np.abs(values[~fills & ~np.isnan(values)])
    if not published and len(others):
        # Other fields use these names too: an air pressure of 999 hPa is no fill.
        fills &= np.abs(values) > 5 * np.median(others)
    negative = (values < 0) & ~fills
    if known.bounds and _is_fill(values[negative]).all():
        fills |= negative
    return fills


def _is_times_ten(kp: np.ndarray, numbers: np.ndarray) -> bool:
    real = ~np.isnan(kp) & ~(_is_fill(kp) & (kp != 9))
    seen = np.unique(kp[real])
    if not len(seen) or not np.isin(seen % 10, (0, 3, 7)).all():
        return False
    if seen[-1] < 10 and len(seen) > 1:
        at = np.argmax(kp == seen[-1])
        raise DataError(
            f"Row {numbers[at]}: kp is {kp[at]:g}, and no value tells whether that is Kp or Kp "
            f"times ten. Name the column kp_x10, or write plain Kp as {kp[at]:g}o."
        )
    return bool(seen[-1] >= 10)


def _thirds(kp: np.ndarray) -> np.ndarray:
    """Make 2.7, 2.67 and 2.667 exact, unless the column holds averages."""
    exact = np.round(3 * kp) / 3
    near = np.abs(kp - exact) < 0.04
    return np.where(near, exact, kp) if near.sum() >= 0.9 * np.isfinite(kp).sum() else kp
