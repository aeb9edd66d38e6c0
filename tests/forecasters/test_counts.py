"""An intermittent count has a rate, and a distribution on whole numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom, poisson

from sktime_bel import BELFISForecaster
from sktime_bel.distributions import count_errors, count_parameters
from sktime_bel.panels import Ragged


@pytest.mark.parametrize("truth", [poisson(0.3), poisson(1), nbinom(0.3, 0.3), nbinom(0.2, 0.005)])
def test_the_distribution_has_the_mean_and_the_tails_of_the_counts(truth):
    counts = Ragged(truth.rvs(50_000, random_state=0).astype(float), np.array([0, 50_000]))
    errors = count_errors(np.array([[truth.mean()]]), count_parameters(counts))
    mean, variance = errors.moments()
    assert abs(mean.item()) < 0.05 * truth.mean()
    assert variance.item() == pytest.approx(truth.var(), rel=0.15)
    for count in (0, truth.ppf(0.9)):
        chance = errors.beyond(np.array([[count + 0.5 - truth.mean()]]), 1).item()
        assert chance == pytest.approx(truth.sf(count), abs=0.015)


def test_rare_sales_have_their_chance_at_any_lead():
    chances, uppers = [], []
    for seed in range(30):
        y = pd.Series(np.random.default_rng(seed).poisson(0.4, 48).astype(float))
        f = BELFISForecaster().fit(y, fh=[1, 12, 100])
        chances.append(f.predict_exceedance(1))
        uppers.append(f.predict_quantiles(alpha=0.97).iloc[:, 0])
    np.testing.assert_allclose(np.mean(chances, axis=0), poisson(0.4).sf(0), atol=0.04)
    np.testing.assert_array_equal(np.median(uppers, axis=0), poisson(0.4).ppf(0.97))


def test_a_rate_follows_a_part_that_stops_selling():
    y = pd.Series(np.r_[np.random.default_rng(0).poisson(1.0, 60), np.zeros(30)])
    f = BELFISForecaster().fit(y[:60], fh=1)
    assert f.predict_exceedance(1).item() > 0.4
    assert 0 <= f.update(y).predict().item() < 0.2
    assert f.predict_exceedance(1).item() < 0.2
