"""Periods that a series may have."""

import numpy as np

# A period counts only if the series holds so many turns of it.
FEWEST_TURNS = 6
_LONGEST = 2000


def find_periods(y: np.ndarray) -> list[int]:
    """Return where the autocorrelation rebounds most: that of the values, and of their changes."""
    longest = min(len(y) // FEWEST_TURNS, _LONGEST)
    found = [_rebound(series, longest) for series in (y, np.diff(y))] if longest >= 2 else []
    return sorted({period for period in found if period})


def autocorrelation(y: np.ndarray, longest: int) -> np.ndarray:
    """Return it for the lags from 0 to ``longest``, with gaps counted as the mean."""
    # Importing statsmodels' `acf` would add a third to a first fit.
    seen = ~np.isnan(y)
    centred = np.where(seen, y - y[seen].sum() / max(seen.sum(), 1), 0.0)
    size = 1 << (len(y) + longest).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(centred, size)) ** 2)[: longest + 1]
    return products / (products[0] or 1.0)


def _rebound(y: np.ndarray, longest: int) -> int | None:
    correlation = autocorrelation(y, longest)
    # A rise out of a negative dip counts from 0: the dip itself says nothing about a period.
    rise = correlation - np.maximum(np.minimum.accumulate(correlation), 0.0)
    best = int(np.argmax(rise))
    if rise[best] < 3 / np.sqrt(len(y)):
        return None
    # Noise can lift a multiple of the period above the period itself.
    fractions = [round(best / k) for k in range(best // 2, 0, -1)]
    return next((lag for lag in fractions if rise[lag] > 0.8 * rise[best]), None)
