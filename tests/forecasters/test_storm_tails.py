"""In a storm the range grows on the storm's side."""

import numpy as np
import pandas as pd
import pytest

from sktime_bel import BELFISForecaster
from sktime_bel.datasets import align, load_kp, read
from sktime_bel.distributions import with_tail

WIND = ["b", "by", "bz", "density", "speed", "pressure"]


def test_dst_s_ranges_are_physical_in_greater_storms_than_the_fitted_ones(data_dir):
    hours = read(
        [data_dir / f"omni2/omni2_{year}.dat" for year in (2001, 2003, *range(2011, 2018))]
    )
    y, X = align(hours, "dst", WIND)
    leads = np.array([1, 3, 6, 12])
    forecaster = BELFISForecaster().fit(y["2011":], X["2011":], leads)
    # The forecaster only goes forward, so the earlier years are dated after its own.
    y, X = y[:"2003"], X[:"2003"]
    later = pd.date_range("2018", periods=len(y), freq="h", tz="UTC")
    y, X = y.set_axis(later), X.set_axis(later)
    at = np.flatnonzero(y.notna() & ((X["b"] >= 20) | (y < -100)))
    found = forecaster.forecast_origins(y, X, later[at], leads, coverage=0.9)
    now = y.to_numpy()[at]
    assert found["upper"].max() < 100
    assert found["upper"][now < -150].max() < 0
    is_under = y.to_numpy()[at[:, None] + leads] < found["lower"]
    assert is_under[now > -50].mean() < 0.12


@pytest.fixture(scope="module")
def after_9():
    """Kp's distribution just after the first 9- of May 2024."""
    kp = load_kp()["2005":"2024-05-10 18:00"]
    forecaster = BELFISForecaster().fit(kp[:"2017"], fh=8).update(kp["2018":], update_params=False)
    return forecaster.distribution_since_observed(8)[1]


def test_kp_is_not_calm_just_after_a_great_storm(after_9):
    lower = after_9.quantiles(np.array([0.05]))[0, :, 0]
    assert lower[:3].min() > 2.5
    assert lower.min() > 0


def test_a_tail_keeps_the_mean_and_lies_on_one_side(after_9):
    usual = with_tail(after_9, np.zeros(8), np.full(8, -9.0))
    tailed = with_tail(after_9, np.full(8, 0.2), np.full(8, -9.0))
    np.testing.assert_allclose(tailed.mixture.moments()[0], usual.mixture.moments()[0], atol=1e-6)
    levels = np.array([0.05, 0.5])
    moved = (tailed.quantiles(levels) - usual.quantiles(levels))[0, 0]
    assert moved[0] < -2
    assert moved[1] >= 0
