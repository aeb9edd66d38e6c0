"""A pool's weakest members: the short, the constant, the incomplete and the unseen."""

import numpy as np
import pandas as pd
import pytest

from sktime_bel import BELFISForecaster

MONTHS = pd.period_range("2015-01", periods=63, freq="M", name="month")


def panel(parts):
    return pd.concat(parts, names=["item"]).to_frame("y")


def items(n, seed=0):
    rng = np.random.default_rng(seed)
    levels = rng.uniform(50, 500, n)
    return {f"i{k}": pd.Series(levels[k] * rng.lognormal(0, 0.1, 63), MONTHS) for k in range(n)}


def intervals(parts):
    """Fit to all but the last three months, and return those with their intervals."""
    past = panel({key: y[:-3] for key, y in parts.items()})
    found = BELFISForecaster(pooling="global").fit(past, fh=3).predict_interval()
    return found.set_axis(["lower", "upper"], axis=1).join(panel(parts))


def coverage(table):
    return table["y"].between(table["lower"], table["upper"]).mean()


@pytest.mark.filterwarnings("ignore:The series .* too short")
def test_items_with_a_few_values_are_covered():
    short = {f"s{k}": y[-(5 + k % 7) :] for k, y in enumerate(items(140, seed=1).values())}
    assert coverage(intervals(items(40) | short).loc[list(short)]) > 0.8


def test_constant_series_and_a_burst_leave_the_others_intervals_alone():
    usual = items(8)
    burst = items(1, seed=2)["i0"]
    burst.iloc[40:44] *= 30
    constants = {f"c{k}": pd.Series(3.0 + k, MONTHS) for k in range(20)}
    alone = intervals(usual)
    for others in (constants, {"burst": burst}):
        beside = intervals(usual | others).loc[list(usual)]
        ratios = (beside["upper"] - beside["lower"]) / (alone["upper"] - alone["lower"])
        assert ratios.mean() == pytest.approx(1, abs=0.15)


@pytest.mark.filterwarnings("ignore:The series .* too short")
def test_a_new_item_beside_constant_ones_and_an_empty_window_have_intervals():
    parts = items(3) | {f"c{k}": pd.Series(3.0, MONTHS) for k in range(6)}
    parts["new"] = pd.Series(400.0, MONTHS[-4:])
    parts["i0"].iloc[-12:-3] = np.nan
    found = intervals(parts)
    assert (found.loc["new", "upper"] > 420).all()
    assert coverage(found.loc["i0"]) > 0.5


@pytest.mark.filterwarnings("ignore:Some future values")
def test_a_member_that_lacks_an_input_is_not_biased():
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2022", periods=130, freq="W")
    index = pd.MultiIndex.from_product([list("abc"), weeks])
    X = pd.DataFrame({"warmth": rng.normal(size=390), "promotion": rng.random(390) // 0.7}, index)
    X.loc["c", "promotion"] = np.nan
    truth = 100 + 10 * X["warmth"] + 30 * X["promotion"].fillna(0)
    is_past = index.get_level_values(1) < weeks[-6]
    y = (truth + rng.normal(size=390)).to_frame()[is_past]
    f = BELFISForecaster(pooling="global", known_ahead=True).fit(y, X[is_past], fh=6)
    np.testing.assert_allclose(f.predict(X=X).loc["c"].squeeze(), truth[~is_past]["c"], atol=2)


def test_the_paths_of_a_total_have_the_spread_that_the_series_share():
    rng = np.random.default_rng(0)
    values = 100 + 3 * rng.normal(size=(200, 1)) + 2 * rng.normal(size=(200, 20))
    y = panel(dict(pd.DataFrame(values, pd.date_range("2020", periods=200)).items()))
    paths = BELFISForecaster(pooling="global").fit(y, fh=[1]).sample_paths(4000, random_state=0)
    assert paths.sum().std() == pytest.approx(np.sqrt(60**2 + 20 * 2**2), rel=0.15)


def test_a_product_that_is_only_in_X_is_forecast_from_its_like():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(21), MONTHS], names=["item", "month"])
    item = index.get_level_values("item")
    X = pd.DataFrame({"is_large": item % 2 == 0}, index)
    y = pd.DataFrame({"y": np.where(X["is_large"], 500, 50) * rng.lognormal(0, 0.1, len(X))}, index)
    is_future = index.get_level_values("month") >= MONTHS[-3]
    is_fitted = ~is_future & (item < 19)
    f = BELFISForecaster(pooling="global", known_ahead=True).fit(y[is_fitted], X[is_fitted], fh=3)
    found = f.predict(X=X[is_future])["y"]
    np.testing.assert_allclose(found[19], 50, rtol=0.1)
    np.testing.assert_allclose(found[20], 500, rtol=0.1)
    assert f.predict_interval(X=X[is_future]).index.equals(found.index)


@pytest.mark.parametrize("shape", [panel, pd.DataFrame])
def test_a_local_panel_and_several_targets_have_a_distribution(shape):
    f = BELFISForecaster().fit(shape(items(3)), fh=2)
    found = f.predict_proba()
    np.testing.assert_allclose(found.mean(), f.predict(), rtol=1e-3)
    np.testing.assert_allclose(found.quantile([0.9]), f.predict_quantiles(alpha=[0.9]), rtol=1e-3)


def test_residuals_of_the_last_rows_alone_say_so():
    y = pd.Series(np.random.default_rng(0).normal(size=900))
    f = BELFISForecaster().fit(y)
    with pytest.warns(UserWarning, match="500"):
        assert len(f.predict_residuals()) == 500
    assert f.predict_residuals(y).count() > 890


def test_a_pool_of_noise_learns_little_of_a_yearly_wave():
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2020", periods=149, freq="W")
    y = pd.concat({k: pd.Series(rng.normal(100, 8, 149), weeks) for k in range(30)}).to_frame()
    forecasts = BELFISForecaster(pooling="global").fit(y, fh=13).predict()
    assert np.abs(forecasts - 100).mean(axis=None) < 1.9
