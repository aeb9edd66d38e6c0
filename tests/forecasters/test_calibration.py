import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.neighbors import KNeighborsRegressor
from sktime.split import ExpandingWindowSplitter

from sktime_bel import (
    AmygdalaForecaster,
    BELFISForecaster,
    DBELForecaster,
    WindowForecaster,
    backtest,
)
from sktime_bel.datasets import load_kp, read
from sktime_bel.forecasters import NotCalibratedError


def covered(table):
    return table.y_true.between(table.lower, table.upper)


@pytest.fixture(scope="module")
def kp():
    return load_kp()[:40_000]


@pytest.mark.parametrize("strategy", ["recursive", "direct"])
def test_gaussian_noise_gets_the_gaussian_answer(strategy):
    y = pd.Series(3 * np.random.default_rng(0).normal(size=20_000))
    y.iloc[-4:] = [1.0, -2.0, 2.0, -1.0]
    f = DBELForecaster(strategy=strategy).fit(y, fh=[1, 2])
    np.testing.assert_allclose(f.predict_interval(coverage=0.9), [[-4.93, 4.93]] * 2, atol=0.35)
    np.testing.assert_allclose(f.predict_var(), 9, rtol=0.1)
    np.testing.assert_allclose(f.predict_exceedance(3), norm.sf(1), atol=0.025)
    np.testing.assert_allclose(f.predict_exceedance(3) + f.predict_exceedance(3, "below"), 1)


def test_all_views_are_one_distribution(driven):
    f = DBELForecaster().fit(driven(1000)[0], fh=[1, 2])
    alpha = [0.001, 0.05, 0.2, 0.5, 0.95, 0.999]
    quantiles = f.predict_quantiles(alpha=alpha)
    assert (np.diff(quantiles) > 0).all()
    np.testing.assert_allclose(f.predict_interval(coverage=0.9), quantiles.iloc[:, [1, 4]])
    assert f.predict_exceedance(quantiles.iloc[0, 2], "below").iloc[0] == pytest.approx(0.2)
    np.testing.assert_allclose(f.predict_proba().quantile([0.2]), quantiles.iloc[:, [2]], atol=0.02)
    np.testing.assert_allclose(f.predict_proba().var(), f.predict_var(), rtol=1e-3)
    assert f.predict_exceedance(0).index.equals(f.predict().index)


def test_width_follows_the_state():
    rng, y = np.random.default_rng(0), np.zeros(12_000)
    for t in range(1, len(y)):
        y[t] = 0.9 * y[t - 1] + (0.3 + 0.3 * min(abs(y[t - 1]), 6)) * rng.normal()
    y = pd.Series(y)
    table = backtest(DBELForecaster(), ExpandingWindowSplitter(1, 6000), y, coverage=0.9)
    stormy, width = y.abs()[table.cutoff].to_numpy() > 2, table.upper - table.lower
    assert width[stormy].mean() > 2 * width[~stormy].mean()
    assert covered(table).groupby(stormy).mean().between(0.86, 0.94).all()


def test_errors_come_from_rows_that_the_model_did_not_train_on(driven):
    memoriser = WindowForecaster(KNeighborsRegressor(1))  # Its training error is 0.
    table = backtest(memoriser, ExpandingWindowSplitter(1, 1000), driven(2000)[0], coverage=0.9)
    assert covered(table).mean() == pytest.approx(0.9, abs=0.04)


def test_stale_window_has_a_wider_interval(driven):
    y, _ = driven(500)
    f = DBELForecaster().fit(y[:-2], fh=1)
    fresh = np.ptp(f.predict_interval())
    assert np.ptp(f.update(y[-2:] * np.nan).predict_interval()) > 1.3 * fresh


def test_every_lead_has_a_distribution_unless_none_was_wanted(driven, forecaster_class):
    y, _ = driven()
    lower, upper = forecaster_class().fit(y).predict_interval([1, 5, 12, 500]).to_numpy().T
    widths = upper - lower
    # Far ahead, only the series' own spread is known.
    np.testing.assert_allclose(widths[1:], 2 * norm.ppf(0.95) * y.std(), rtol=0.25)
    if forecaster_class is not AmygdalaForecaster:  # That cannot follow a series from step to step.
        assert 2 < widths[0] < 0.85 * widths[1:].min()
    with pytest.raises(NotCalibratedError, match="calibrate=True"):
        DBELForecaster(calibrate=False).fit(y).predict_exceedance(1, fh=1)


def test_calibration_does_not_change_the_point_forecast(driven, forecaster_class):
    with_, without = (forecaster_class(calibrate=c).fit(*driven(), [1, 3]) for c in (True, False))
    pd.testing.assert_series_equal(with_.predict(), without.predict(), check_exact=True)


def test_bounds_hold_everywhere():
    y = pd.Series(np.linspace(9, 0.01, 200) + np.random.default_rng(0).normal(0, 0.1, 200)).abs()
    assert WindowForecaster().fit(y).predict([30]).item() < -0.5
    f = WindowForecaster(bounds=(0, 9)).fit(y, fh=[1, 30])
    assert f.predict().iloc[-1] == 0
    assert f.predict_quantiles(alpha=[0.001]).min(axis=None) == 0
    assert f.predict_proba().ppf(1e-4).min(axis=None) == 0
    assert f.predict_exceedance(0).tolist() == f.predict_exceedance(9, "below").tolist() == [1, 1]
    assert f.predict_exceedance(-0.01, "below").tolist() == [0, 0]


def test_kp_probability_includes_the_threshold(kp):
    # Shuffled, every origin has the same probability: the share of 5- and above, a third more
    # than that of 5 and above.
    shuffled = pd.Series(np.random.default_rng(0).permutation(kp), name="kp")
    cv = ExpandingWindowSplitter(1, 30_000)
    table = backtest(DBELForecaster(bounds=(0, 9)), cv, shuffled, threshold="G1")
    assert table.probability.mean() == pytest.approx((kp >= 14 / 3).mean(), rel=0.1)
    f = DBELForecaster().fit(kp, fh=1)
    assert f.predict_exceedance("5-").item() == f.predict_exceedance(4.5).item()
    assert f.predict_exceedance(3).item() + f.predict_exceedance(
        8 / 3, "below"
    ).item() == pytest.approx(1)


def test_named_level_brings_its_side(driven):
    dst = driven()[0].rename("dst")
    assert DBELForecaster().fit(dst, fh=1).predict_exceedance("intense").item() < 1e-9
    table = backtest(DBELForecaster(), ExpandingWindowSplitter(1, 150), dst, threshold="intense")
    assert table.probability.max() < 1e-9


def test_long_recursion_on_a_skewed_index_keeps_its_coverage(data_dir):
    ap = read(data_dir / "celestrak/SW-All.csv", "ap")[-9000:]
    table = backtest(BELFISForecaster(), ExpandingWindowSplitter([12, 48], 6300), ap, coverage=0.9)
    assert covered(table).groupby(table.lead).mean().between(0.86, 0.94).all()
