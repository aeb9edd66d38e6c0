"""Series that need no network."""

import lzma
from functools import lru_cache
from importlib.resources import files

import numpy as np
import pandas as pd


def load_kp() -> pd.Series:
    """Load the observed Kp index, every three hours from October 1957 to July 2025.

    The index is GFZ's (CC BY 4.0, https://doi.org/10.5880/Kp.0001).

    Returns
    -------
    pandas.Series
        Kp in exact thirds, stamped in UTC at the start of each interval.

    Examples
    --------
    >>> kp = load_kp()
    >>> len(kp), float(kp["1989-03-13 21:00"])
    (198120, 9.0)
    """
    packed = (files("sktime_bel.datasets") / "data" / "kp_thirds.xz").read_bytes()
    thirds = np.frombuffer(lzma.decompress(packed), np.uint8)
    index = pd.date_range("1957-10-01", periods=len(thirds), freq="3h", tz="UTC", name="time")
    return pd.Series(thirds / 3, index, name="kp")


def load_sunspots() -> pd.Series:
    """Load the yearly sunspot number from 1700 to 2008, as statsmodels ships it.

    This is version 1 of the series, which the papers used. SILSO's version 2 is higher.

    Returns
    -------
    pandas.Series
        The sunspot number on a yearly ``PeriodIndex``.

    Examples
    --------
    >>> float(load_sunspots()["1957"])
    190.2
    """
    from statsmodels.datasets import sunspots  # Slow to import, and only needed here.

    table = sunspots.load_pandas().data
    index = pd.period_range(str(int(table["YEAR"].iloc[0])), periods=len(table), freq="Y")
    return pd.Series(table["SUNACTIVITY"].to_numpy(), index.rename("time"), name="sunspots")


def make_lorenz(start: float = 30.0, end: float = 55.0, step: float = 0.01) -> pd.Series:
    """Integrate the Lorenz system from (-15, 0, 0), with sigma 10, rho 28 and beta 8/3.

    Parameters
    ----------
    start, end : float
        The span in seconds; ``end`` itself is left out.
    step : float
        Seconds between values.

    Returns
    -------
    pandas.Series
        The x coordinate, on a ``RangeIndex`` from 0.

    Examples
    --------
    >>> make_lorenz(0, 0.03).round(2).tolist()
    [-15.0, -13.77, -13.01]
    """
    if not (0 <= start < end < np.inf and 0 < step <= end - start):
        raise ValueError(f"Need 0 <= start < start + step <= end, got {start=}, {end=}, {step=}.")
    return pd.Series(_lorenz(start, end, step), name="lorenz", copy=True)


@lru_cache(maxsize=4)  # Integrating this precisely takes about a second.
def _lorenz(start: float, end: float, step: float) -> np.ndarray:
    from scipy.integrate import solve_ivp

    def slope(_: float, state: np.ndarray) -> list[float]:
        x, y, z = state
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    times = start + step * np.arange(round((end - start) / step))
    path = solve_ivp(slope, (0, end), [-15, 0, 0], "DOP853", times, rtol=1e-12, atol=1e-12)
    return path.y[0]
