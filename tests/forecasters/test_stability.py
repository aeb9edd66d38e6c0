"""No forecast explodes, whatever mixture of seasons, zeros and inputs a long series has."""

import numpy as np
import pandas as pd
import pytest

from sktime_bel import BELFISForecaster

HORIZON = 48


def busy_place(seed):
    """Return visits with two seasons and closed times, and inputs that repeat those seasons."""
    rng = np.random.default_rng(seed)
    if seed % 2:
        times = pd.date_range("2021-01-04", periods=rng.integers(3000, 7000), freq="h")
        peak = rng.uniform(8, 18)
        short_season = 0.02 + np.exp(-(((times.hour - peak) / rng.uniform(2, 6)) ** 2))
        long_season = np.where(times.day_of_week > 4, rng.uniform(0.05, 0.8), 1.0)
        is_open = times.hour >= rng.integers(0, 8)
    else:
        times = pd.date_range("2015-01-05", periods=rng.integers(700, 1800), freq="D")
        short_season = rng.uniform(0.3, 1.5, 7)[times.day_of_week]
        long_season = 1 + rng.uniform(0.2, 0.9) * np.sin(2 * np.pi * times.day_of_year / 365.25)
        is_open = times.day_of_week < rng.integers(5, 8)
    n_rows = len(times)
    is_open = is_open & (rng.random(n_rows) > 0.03)
    promotion = np.arange(n_rows) // 7 % 2
    level = 300 * np.exp(rng.normal(0, 0.6 / np.sqrt(n_rows), n_rows).cumsum())
    noise = rng.lognormal(0, rng.uniform(0.05, 0.5), n_rows)
    mean = level * short_season * long_season * (1 + 0.4 * promotion) * noise * is_open
    y = pd.Series(rng.poisson(mean).astype(float), times)
    inputs = {"weekday": times.day_of_week, "open": is_open, "promotion": promotion}
    inputs["closed"] = ~is_open
    X = pd.DataFrame(inputs, times).astype(float)
    return y, X.iloc[:, : seed // 2 % 5]


@pytest.mark.parametrize("seed", range(10))
def test_every_quantile_stays_within_a_sane_multiple_of_the_data(seed):
    y, X = busy_place(seed)
    X = X if X.shape[1] else None
    n_fitted = len(y) * 2 // 3
    f = BELFISForecaster(known_ahead=None if X is None else list(X), max_iter=1)
    f.fit(y[:n_fitted], X, fh=range(1, HORIZON + 1))
    for end in (n_fitted, len(y) - HORIZON):
        f.update(y[:end], X)
        quantiles = f.predict_quantiles(X=X, alpha=[0.01, 0.5, 0.99])
        assert np.abs(quantiles.to_numpy()).max() < 5 * y[:end].max()
